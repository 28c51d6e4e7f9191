//! Tells whether one tool's settings ask less of the code than they did.

use std::collections::{BTreeMap, BTreeSet};

use proofrun_languages::Language;
use proofrun_languages::settings::{Clue, Effect, Role, Tool, key_of};
use regex::Regex;

use super::folder::Folder;
use super::patterns::{Pattern, hidden};
use super::setting::Setting;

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

pub(super) fn losses<'a>(
    tool: &'static Tool,
    old: &[&'a Setting],
    new: &[&'a Setting],
    folder: &Folder,
) -> Vec<Loss<'a>> {
    let files = folder.checked_files(tool, old);
    let mut found = Vec::from_iter(narrowed(old, new, &files, false));
    // The first settings for coverage take nothing away.
    if tool.measures || old.iter().any(|setting| setting.key.contains("cov") || setting.key.starts_with("failunder")) {
        found.extend(narrowed(old, new, &folder.measured_files(tool), true));
    }
    for group in scope_groups(old.iter().chain(new).copied(), &files) {
        let applies = |setting: &&Setting| setting.scope.is_empty() || group.contains(&setting.scope.as_slice());
        let [old, new] = [old, new].map(|all| Side { tool, settings: all.iter().copied().filter(applies).collect() });
        let all = old.settings.iter().chain(&new.settings);
        let latest: BTreeMap<&str, &Setting> = all.map(|setting| (setting.key.as_str(), *setting)).collect();
        for (key, Setting { name, effect, .. }) in latest {
            let Some(effect) = effect else { continue };
            let Some(how) = (Comparison { key, name, effect, old: &old, new: &new, folder }).loss() else { continue };
            let (before, after) = (old.last(key), new.last(key));
            // What is set for some files only may have come from the settings of their own folder.
            let is_restated = before.is_some() && after.is_some_and(|setting| setting.scope.is_empty());
            let is_one_rule =
                **effect == Effect::Checks || (matches!(effect, Effect::Level | Effect::Strict) && !is_restated);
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

    fn switch(&self, key: &str) -> Option<bool> {
        self.word(key).map(|word| !["false", "0", "no", "off"].contains(&word.as_str()))
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.word(key)?.trim_end_matches('%').parse().ok()
    }

    fn level(&self, key: &str) -> Option<u8> {
        match self.word(key)?.as_str() {
            "off" | "0" | "allow" | "none" | "false" => Some(0),
            "warn" | "1" | "warning" | "information" | "info" => Some(1),
            "error" | "2" | "deny" | "forbid" | "true" => Some(2),
            _ => None,
        }
    }

    /// The entries of every list that has this effect.
    fn entries(&self, wanted: &Effect) -> BTreeSet<&'a str> {
        let by_line = matches!(wanted, Effect::Filter | Effect::Marks(_) | Effect::OmitsLines | Effect::ChecksLines(_));
        let separators: &[char] = if by_line { &['\n'] } else { &['\n', ',', ' '] };
        let lists = self.settings.iter().filter(|setting| setting.effect == Some(wanted));
        let entries = lists.flat_map(|setting| &setting.values).flat_map(|value| value.split(separators));
        entries.map(str::trim).filter(|entry| !entry.is_empty()).collect()
    }

    /// The presets that it builds on, whose content is not known.
    fn presets(&self) -> BTreeSet<&'a String> {
        let named = self.settings.iter().filter(|setting| setting.key == "extends").flat_map(|setting| &setting.values);
        let keys = self.settings.iter().map(|setting| &setting.key).filter(|key| self.tool.presets.has(key));
        named.filter(|name| !name.starts_with('.')).chain(keys).collect()
    }

    /// Whether any rule whose code starts with `code` is checked. The longest prefix decides.
    fn enables(&self, code: &str) -> bool {
        let (mut selected, ignored) = (self.entries(&Effect::Selects), self.entries(&Effect::Ignores));
        if self.last("select").is_none() {
            selected.extend(self.tool.default_codes.iter());
        }
        let covers = |prefix: &str, code: &str| {
            let is_family = self.tool.code_families.has(prefix);
            prefix == ALL
                || code.strip_prefix(prefix).is_some_and(|rest| is_family || !rest.starts_with(char::is_alphabetic))
        };
        let longest = |list: &BTreeSet<&str>, code: &str| {
            list.iter().filter(|prefix| covers(prefix, code)).map(|prefix| prefix.trim_start_matches(ALL).len()).max()
        };
        let mut codes = selected.iter().copied().filter(|narrower| covers(code, narrower)).chain([code]);
        !ignored.contains(ALL) && codes.any(|code| longest(&selected, code) > longest(&ignored, code))
    }
}

/// One key, before and after the change.
struct Comparison<'a> {
    key: &'a str,
    name: &'a str,
    effect: &'a Effect,
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    folder: &'a Folder<'a>,
}

impl<'a> Comparison<'a> {
    /// What the tool does now, if that is less.
    fn loss(&self) -> Option<String> {
        let Self { key, name, old, new, .. } = *self;
        let is_new = old.last(key).is_none();
        let said = |holds: bool, how: &str| holds.then(|| how.replace("{}", &format!("`{name}`")));
        match self.effect {
            Effect::Strict | Effect::Measuring => self.turned_off(|_| false),
            Effect::PartOfStrict => self.turned_off(|side| side.switch("strict") == Some(true)),
            Effect::OnByDefault => self.turned_off(|_| true),
            Effect::Runs(text, default) => self.turned_off(|_| *default).filter(|_| self.had(text)),
            Effect::Lax => said(new.switch(key) == Some(true) && old.switch(key) != Some(true), "now has {} on"),
            Effect::Bypass => said(is_new, "now has {} set"),
            Effect::Floor => said(self.is_below(old.number(key)), "has a lower {}"),
            Effect::FloorInsteadOf(general) => {
                let general = old.number(&key_of(&format!("{general}.{}", key.rsplit('.').next()?)));
                said(self.is_below(old.number(key).or(general)), "has a lower {}")
            }
            Effect::Ceiling(default) => said(self.is_raised(*default), "has a higher {}"),
            Effect::CeilingOf(code, default) => {
                said(self.is_raised(*default) && old.enables(code) && new.enables(code), "has a higher {}")
            }
            Effect::Mode(words, default) => {
                let place = |word: &str| words.iter().position(|known| known == word);
                let rank = |side: &Side| side.word(key).and_then(|word| place(&word)).or(place(default));
                said(rank(new) < rank(old), "has a weaker {}")
            }
            Effect::Level => {
                let rule = name.rsplit('.').next()?;
                self.has_lower_level(rule).then(|| format!("has a lower level for `{rule}`"))
            }
            Effect::Checks => self.unchecked(""),
            Effect::ChecksLines(start) => self.unchecked(start),
            Effect::Waives => listed("now lets off", self.only_in(new, old)),
            Effect::Selects => listed("no longer checks", self.unselected()),
            Effect::Ignores => listed(
                "no longer checks",
                self.only_in(new, old).filter(|code| old.enables(code) && !new.enables(code)),
            ),
            Effect::Filter => self.filtered(""),
            Effect::Marks(start) => self.filtered(start),
            Effect::Redirects => {
                let is_elsewhere = new.last(key)?.values.iter().any(|path| self.folder.bypasses(new.tool, path));
                said(is_new && is_elsewhere, "now takes its settings from elsewhere")
            }
            Effect::OmitsLines => self.unmeasured_line(),
            _ => None,
        }
    }

    fn had(&self, text: &str) -> bool {
        self.folder.had(self.old.tool, text)
    }

    /// What is left to a new preset may still be checked, and a new preset's rules may be tuned.
    fn has_new_preset(&self) -> bool {
        !self.new.presets().is_subset(&self.old.presets())
    }

    /// The entries of this key's list on one side that no list with its effect has on the other.
    fn only_in(&self, side: &Side<'a>, other: &Side<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
        let (others, own) = (other.entries(self.effect), side.last(self.key).map_or(&[][..], |it| &it.values));
        let is_own = move |entry: &&str| own.iter().any(|value| value.contains(entry));
        side.entries(self.effect).into_iter().filter(move |entry| !others.contains(entry)).filter(is_own)
    }

    fn turned_off(&self, default: impl Fn(&Side) -> bool) -> Option<String> {
        let on = |side: &Side| side.switch(self.key).unwrap_or_else(|| default(side));
        let is_left_to_preset = self.has_new_preset() && self.new.last(self.key).is_none();
        (on(self.old) && !on(self.new) && !is_left_to_preset).then(|| format!("no longer has `{}` on", self.name))
    }

    /// A negative floor counts what may be missed.
    fn is_below(&self, before: Option<f64>) -> bool {
        let floor =
            |number: Option<f64>| number.map_or(0.0, |number| if number < 0.0 { 1.0 / -number } else { number });
        floor(self.new.number(self.key)) < floor(before)
    }

    /// A negative ceiling is none.
    fn is_raised(&self, default: f64) -> bool {
        let limit = |side: &Side| side.number(self.key).map_or(default, |it| if it < 0.0 { f64::INFINITY } else { it });
        limit(self.new) > limit(self.old)
    }

    fn has_lower_level(&self, rule: &str) -> bool {
        let Self { key, old, new, .. } = *self;
        match (old.level(key), new.level(key)) {
            (Some(1), Some(0)) => old.tool.warnings_fail_with.as_ref().is_none_or(|it| old.last(&key_of(it)).is_some()),
            (Some(was), Some(now)) => now < was,
            (None, Some(now)) => {
                let usual = if old.tool.preset_errors.has(rule) && !old.presets().is_empty() { 2 } else { 1 };
                // A rule may give way to a plugin's of the same name, and one that the source allowed may move here.
                let twin = format!("/{}", key_of(rule));
                let has_twin = new.settings.iter().any(|it| it.key.ends_with(&twin) && new.level(&it.key) != Some(0));
                let was_in_source = || self.had(&format!("{rule})")) || self.had(&format!("{rule},"));
                now < usual && !self.has_new_preset() && !has_twin && !was_in_source()
            }
            // A warning fails nothing, and what takes its place is most often a preset's error.
            (Some(was), None) => was > 1 && !self.has_new_preset() && new.last(key).is_none(),
            (None, None) => false,
        }
    }

    fn unchecked(&self, start: &str) -> Option<String> {
        let checks_all = self.new.entries(self.effect).iter().any(|entry| ["error", "warnings"].contains(entry));
        let dropped = self.only_in(self.old, self.new).filter(|entry| entry.starts_with(start));
        listed("no longer has", dropped).filter(|_| !checks_all && !self.has_new_preset())
    }

    fn unselected(&self) -> impl Iterator<Item = &'a str> {
        let Self { key, old, new, .. } = *self;
        let defaults = old.tool.default_codes.iter().filter(move |_| key == "select" && old.last(key).is_none());
        let is_kept = |code: &str| new.entries(self.effect).iter().any(|kept| *kept == ALL || code.starts_with(kept));
        let is_lost = move |code: &str| !new.enables(code) || (new.last("select").is_some() && !is_kept(code));
        self.only_in(old, new).chain(defaults).filter(move |code| old.enables(code) && is_lost(code))
    }

    /// To leave out only what is new takes nothing from the base's tests.
    fn filtered(&self, start: &str) -> Option<String> {
        let excludes = ["skip", "deselect", "exclude"].iter().any(|word| self.key.contains(word));
        let takes_old_tests = |filter: &&str| {
            let words = filter.rsplit("::").next().unwrap_or(filter).split(|c: char| !c.is_alphanumeric() && c != '_');
            let mut names = words.filter(|word| !["", "not", "and", "or"].contains(word));
            !(excludes || filter.starts_with("not "))
                || Language::of(filter).is_some()
                || names.any(|name| self.had(&format!("{start}{name}")))
        };
        listed(
            &format!("now picks its tests by `{}`", self.name),
            self.only_in(self.new, self.old).filter(takes_old_tests),
        )
    }

    fn unmeasured_line(&self) -> Option<String> {
        let then: Vec<_> = self.old.entries(self.effect).into_iter().flat_map(Regex::new).collect();
        let now: Vec<_> = self.only_in(self.new, self.old).flat_map(Regex::new).collect();
        let is_lost = |line: &&str| {
            let omits = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(line));
            omits(&now) && !omits(&then) && !Clue::NeverRun.is_in(line) && !line.contains("pragma: no")
        };
        now.first()?;
        self.folder.measured_files(self.new.tool).into_iter().find_map(|file| {
            Some(format!("no longer measures `{}` in {file}", self.folder.text(file)?.lines().find(is_lost)?.trim()))
        })
    }
}

fn listed<'a>(verb: &str, entries: impl Iterator<Item = &'a str>) -> Option<String> {
    let entries: Vec<_> = entries.collect();
    (!entries.is_empty()).then(|| format!("{verb} `{}`", entries.join("`, `")))
}
