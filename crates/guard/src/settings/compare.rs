//! Tells whether one tool's settings ask less of the code than they did.

use std::collections::{BTreeMap, BTreeSet};

use proofrun_languages::Language;
use proofrun_languages::settings::{Clue, Effect, Role, Tool, key_of};
use regex::Regex;

use super::patterns::{Pattern, hidden};
use super::setting::Setting;
use super::setup::Setup;

/// The rule code that stands for every rule.
const ALL: &str = "ALL";

/// One way in which a tool checks less.
pub(super) struct Loss<'a> {
    pub(super) before: Option<&'a Setting>,
    pub(super) after: Option<&'a Setting>,
    /// What the tool does now, said after its name.
    pub(super) how: String,
    /// Whether it is about one rule or preset, which may go by another name in another format.
    pub(super) is_detail: bool,
}

pub(super) fn losses<'a>(setup: &Setup, old: &[&'a Setting], new: &[&'a Setting]) -> Vec<Loss<'a>> {
    let (tool, files) = (setup.tool, setup.checked_files());
    let mut found = Vec::from_iter(narrowed(old, new, &files, false));
    // The first settings for coverage take nothing away.
    if tool.measures || old.iter().any(|setting| setting.key.contains("cov") || setting.key.starts_with("failunder")) {
        found.extend(narrowed(old, new, &setup.measured_files(), true));
    }
    for group in scope_groups(old.iter().chain(new).copied(), &files) {
        let applies = |setting: &&Setting| setting.scope.is_empty() || group.contains(&setting.scope.as_slice());
        let [old, new] = [old, new].map(|all| Side { tool, settings: all.iter().copied().filter(applies).collect() });
        let latest: BTreeMap<_, _> = old.settings.iter().chain(&new.settings).map(|it| (&it.key, *it)).collect();
        for Setting { key, name, effect, .. } in latest.into_values() {
            let Some(effect) = *effect else { continue };
            let Some(how) = (Comparison { key, name, effect, old: &old, new: &new, setup }).loss() else { continue };
            let (before, after) = (old.last(key), new.last(key));
            // What is set for some files only may have come from the settings of their own folder.
            let is_restated = before.is_some() && after.is_some_and(|setting| setting.scope.is_empty());
            let is_one_rule =
                *effect == Effect::Checks || (matches!(effect, Effect::Level | Effect::Strict) && !is_restated);
            let is_detail = is_one_rule && tool.role != Role::Test && !tool.measures && key != "strict";
            found.push(Loss { before, after, how, is_detail });
        }
    }
    found
}

/// Settings may hold for some files only. This gives each set of scopes that some file is in.
fn scope_groups<'a>(settings: impl Iterator<Item = &'a Setting>, files: &[&str]) -> BTreeSet<Vec<&'a [String]>> {
    let compile = |scope: &[String]| scope.iter().filter_map(|text| Pattern::new(text, false)).collect::<Vec<_>>();
    let scopes: BTreeMap<_, _> = settings.map(|setting| (&setting.scope[..], compile(&setting.scope))).collect();
    let group = |file: &&str| {
        let around = scopes.iter().filter(|(_, patterns)| patterns.iter().any(|pattern| pattern.takes(file)));
        around.map(|(scope, _)| *scope).collect()
    };
    if files.is_empty() { [Vec::new()].into() } else { files.iter().map(group).collect() }
}

/// The files that the tool is now kept from, or with `measured`, whose coverage it is.
fn narrowed<'a>(old: &[&'a Setting], new: &[&'a Setting], files: &[&str], measured: bool) -> Option<Loss<'a>> {
    let changes = files.iter().zip(hidden(old, files, measured)).zip(hidden(new, files, measured));
    let mut lost = changes.filter_map(|((file, was), now)| Some((file, now.filter(|_| was.is_none())?)));
    let ((file, after), more) = (lost.next()?, lost.count());
    let verb = match after.tool.role {
        _ if measured => "measures the coverage of",
        Role::Test => "runs",
        _ => "checks",
    };
    let how = format!("no longer {verb} {file}{}", if more > 0 { format!(" and {more} more") } else { String::new() });
    let before = old.iter().copied().rfind(|setting| setting.key == after.key);
    Some(Loss { before, after: Some(after), how, is_detail: false })
}

/// The settings that hold for one group of files, in one version. A later one wins, and lists add up.
struct Side<'a> {
    tool: &'static Tool,
    settings: Vec<&'a Setting>,
}

impl<'a> Side<'a> {
    fn last(&self, key: &str) -> Option<&'a Setting> {
        self.settings.iter().copied().rfind(|setting| setting.key == key)
    }

    fn word(&self, key: &str) -> Option<String> {
        self.last(key)?.values.first().map(|value| value.to_lowercase())
    }

    fn is_on(&self, key: &str, default: bool) -> bool {
        self.word(key).map_or(default, |word| !["false", "0", "no", "off"].contains(&word.as_str()))
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.word(key)?.trim_end_matches('%').parse().ok()
    }

    /// How much a setting with a single value asks for. More is stricter.
    fn strictness(&self, key: &str, effect: &Effect) -> Option<f64> {
        // A negative floor counts what may be missed, and a negative ceiling is none.
        let floor = |number: Option<f64>| number.map_or(0.0, |it| if it < 0.0 { 1.0 / -it } else { it });
        let ceiling = |number: f64| if number < 0.0 { f64::INFINITY } else { number };
        Some(match effect {
            Effect::Strict | Effect::Measuring => self.is_on(key, false).into(),
            Effect::PartOfStrict => self.is_on(key, self.is_on("strict", false)).into(),
            Effect::OnByDefault => self.is_on(key, true).into(),
            Effect::Runs(_, default) => self.is_on(key, *default).into(),
            Effect::Lax => (!self.is_on(key, false)).into(),
            Effect::Bypass | Effect::Redirects => self.last(key).is_none().into(),
            Effect::Floor => floor(self.number(key)),
            Effect::FloorInsteadOf(general) => {
                floor(self.number(key).or(self.number(&key_of(&format!("{general}.{}", key.rsplit('.').next()?)))))
            }
            Effect::Ceiling(default) | Effect::CeilingOf(_, default) => -ceiling(self.number(key).unwrap_or(*default)),
            Effect::Mode(words, default) => {
                let place = |word: &str| words.iter().position(|known| known == word);
                self.word(key).and_then(|word| place(&word)).or(place(default))? as f64
            }
            _ => return None,
        })
    }

    fn level(&self, key: &str) -> Option<u8> {
        match self.word(key)?.as_str() {
            "off" | "0" | "allow" | "none" | "false" => Some(0),
            "warn" | "1" | "warning" | "information" | "info" => Some(1),
            "error" | "2" | "deny" | "forbid" | "true" => Some(2),
            _ => None,
        }
    }

    /// The entries of the lists under one key.
    fn listed(&self, key: &str) -> BTreeSet<&'a str> {
        self.settings.iter().filter(|setting| setting.key == key).flat_map(|setting| setting.entries()).collect()
    }

    /// The entries of every list that has this effect.
    fn entries(&self, effect: &Effect) -> BTreeSet<&'a str> {
        self.settings.iter().filter(|it| it.effect == Some(effect)).flat_map(|setting| setting.entries()).collect()
    }

    /// The presets that it builds on, whose content is not known.
    fn presets(&self) -> BTreeSet<&'a str> {
        let named = self.listed("extends").into_iter().filter(|name| !name.starts_with('.'));
        let keys = self.settings.iter().map(|setting| setting.key.as_str());
        named.chain(keys.filter(|key| self.tool.presets.has(key))).collect()
    }

    /// Whether a rule code is checked. The longest prefix decides: selecting `E` and ignoring `E5` leaves `E4` on.
    fn enables(&self, code: &str) -> bool {
        let covers = |prefix: &&str| match code.strip_prefix(prefix) {
            Some(rest) => self.tool.code_families.has(prefix) || !rest.starts_with(char::is_alphabetic),
            None => *prefix == ALL,
        };
        let longest = |list: BTreeSet<&str>| list.into_iter().filter(covers).map(|it| it.replace(ALL, "").len()).max();
        let is_default = self.last("select").is_none() && self.tool.default_codes.iter().any(|it| covers(&it));
        let selected = longest(self.entries(&Effect::Selects)).or(is_default.then_some(0));
        let ignored = self.entries(&Effect::Ignores);
        !ignored.contains(ALL) && selected > longest(ignored)
    }
}

/// One key, before and after the change.
struct Comparison<'a> {
    key: &'a str,
    name: &'a str,
    effect: &'a Effect,
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    setup: &'a Setup<'a>,
}

impl<'a> Comparison<'a> {
    /// What the tool does now, if that is less.
    fn loss(&self) -> Option<String> {
        let Self { name, old, new, .. } = *self;
        let rule = name.rsplit('.').next()?;
        match self.effect {
            Effect::Level => self.has_lower_level(rule).then(|| format!("has a lower level for `{rule}`")),
            Effect::Checks => self.unchecked(""),
            Effect::ChecksLines(start) => self.unchecked(start),
            Effect::Waives => listed("now lets off", self.only_in(new, old)),
            Effect::Selects | Effect::Ignores => self.unselected(),
            Effect::Filter => self.filtered(""),
            Effect::Marks(start) => self.filtered(start),
            Effect::OmitsLines => self.unmeasured_line(),
            _ => self.weakened(),
        }
    }

    /// For a setting with a single value.
    fn weakened(&self) -> Option<String> {
        let Self { key, name, effect, old, new, setup } = *self;
        if new.strictness(key, effect)? >= old.strictness(key, effect)? {
            return None;
        }
        match effect {
            Effect::Lax | Effect::Bypass => Some(format!("now has `{name}` set")),
            Effect::Redirects => {
                let is_elsewhere = new.last(key)?.values.iter().any(|path| setup.bypasses(path));
                is_elsewhere.then(|| "now takes its settings from elsewhere".into())
            }
            Effect::Floor | Effect::FloorInsteadOf(_) => Some(format!("has a lower `{name}`")),
            Effect::CeilingOf(code, _) if !old.enables(code) || !new.enables(code) => None,
            Effect::Ceiling(_) | Effect::CeilingOf(..) => Some(format!("has a higher `{name}`")),
            Effect::Mode(..) => Some(format!("has a weaker `{name}`")),
            Effect::Runs(text, _) if !setup.had(text) => None,
            _ if self.has_new_preset() && new.last(key).is_none() => None,
            _ => Some(format!("no longer has `{name}` on")),
        }
    }

    /// What is left to a new preset may still be checked, and a new preset's rules may be tuned.
    fn has_new_preset(&self) -> bool {
        !self.new.presets().is_subset(&self.old.presets())
    }

    /// The entries of this key on one side that no list with its effect has on the other.
    fn only_in(&self, side: &Side<'a>, other: &Side<'a>) -> Vec<&'a str> {
        let entries = &side.listed(self.key) - &other.entries(self.effect);
        entries.into_iter().filter(|entry| !side.tool.retired.has(entry)).collect()
    }

    fn has_lower_level(&self, rule: &str) -> bool {
        let Self { key, old, new, setup, .. } = *self;
        match (old.level(key), new.level(key)) {
            (Some(1), Some(0)) => old.tool.warnings_fail_with.as_ref().is_none_or(|it| old.last(&key_of(it)).is_some()),
            (Some(was), Some(now)) => now < was,
            (None, Some(now)) => {
                let usual = if old.tool.preset_errors.has(rule) && !old.presets().is_empty() { 2 } else { 1 };
                // A rule may give way to a plugin's of the same name, and one that the source allowed may move here.
                let twin = format!("/{}", key_of(rule));
                let has_twin = new.settings.iter().any(|it| it.key.ends_with(&twin) && new.level(&it.key) != Some(0));
                let was_in_source = || setup.had(&format!("{rule})")) || setup.had(&format!("{rule},"));
                now < usual && !self.has_new_preset() && !has_twin && !was_in_source()
            }
            // A warning fails nothing, and what takes its place is most often a preset's error.
            (Some(was), None) => was > 1 && !self.has_new_preset() && new.last(key).is_none(),
            (None, None) => false,
        }
    }

    fn unchecked(&self, start: &str) -> Option<String> {
        let checks_all = self.new.entries(self.effect).iter().any(|entry| ["error", "warnings"].contains(entry));
        let dropped = self.only_in(self.old, self.new).into_iter().filter(|entry| entry.starts_with(start));
        if checks_all || self.has_new_preset() { None } else { listed("no longer has", dropped) }
    }

    /// Tries each rule code that either side names, under a key whose list has changed.
    fn unselected(&self) -> Option<String> {
        let Self { key, old, new, .. } = *self;
        if old.last(key).is_some() == new.last(key).is_some() && old.listed(key) == new.listed(key) {
            return None;
        }
        let mut codes = &old.entries(&Effect::Selects) | &new.entries(&Effect::Ignores);
        codes.extend(old.tool.default_codes.iter());
        listed("no longer checks", codes.into_iter().filter(|code| old.enables(code) && !new.enables(code)))
    }

    /// To leave out only what is new takes nothing from the base's tests, as `not network` where no test had that mark.
    fn filtered(&self, start: &str) -> Option<String> {
        let excludes = ["skip", "deselect", "exclude"].iter().any(|word| self.key.contains(word));
        let takes_old_tests = |filter: &&str| {
            let words = filter.rsplit("::").next().unwrap_or(filter).split(|c: char| !c.is_alphanumeric() && c != '_');
            let mut names = words.filter(|word| !["", "not", "and", "or"].contains(word));
            !(excludes || filter.starts_with("not "))
                || Language::of(filter).is_some()
                || names.any(|name| self.setup.had(&format!("{start}{name}")))
        };
        let added = self.only_in(self.new, self.old).into_iter().filter(takes_old_tests);
        listed(&format!("now picks its tests by `{}`", self.name), added)
    }

    fn unmeasured_line(&self) -> Option<String> {
        let then: Vec<_> = self.old.entries(self.effect).into_iter().flat_map(Regex::new).collect();
        let now: Vec<_> = self.only_in(self.new, self.old).into_iter().flat_map(Regex::new).collect();
        let is_lost = |line: &&str| {
            let omits = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(line));
            omits(&now) && !omits(&then) && !Clue::NeverRun.is_in(line) && !line.contains("pragma: no")
        };
        now.first()?;
        self.setup.measured_files().into_iter().find_map(|file| {
            Some(format!("no longer measures `{}` in {file}", self.setup.text(file).lines().find(is_lost)?.trim()))
        })
    }
}

fn listed<'a>(verb: &str, entries: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let entries = Vec::from_iter(entries);
    (!entries.is_empty()).then(|| format!("{verb} `{}`", entries.join("`, `")))
}
