//! Tells whether one tool's settings ask less of the code than they did.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::coverage::{Pattern, hidden};
use super::measured::is_never_run;
use super::rules::{Effect, effect};
use super::setting::Setting;
use super::tools::{Role, Tool};

/// Rules that the usual presets make errors, so that to ask for a warning is to ask for less.
const PRESET_ERRORS: &[&str] =
    &["nounusedvars", "noundef", "noempty", "noexplicitany", "nounreachable", "nodebugger", "preferconst"];
/// The rule codes that are on when none is selected.
const RUFF_DEFAULTS: &[&str] = &["E4", "E7", "E9", "F"];
const FLAKE8_DEFAULTS: &[&str] = &["E", "F", "W", "C90"];

/// One way in which a tool checks less.
pub(super) struct Loss<'a> {
    pub(super) before: Option<&'a Setting>,
    pub(super) after: Option<&'a Setting>,
    /// What the tool does now, said after its name.
    pub(super) how: String,
    /// Whether it is about one rule or preset, which may go by another name in another format.
    pub(super) is_detail: bool,
}

/// What a comparison needs to know about the project.
pub(super) struct Project<'a> {
    /// The files that the tool is there to check, from the folder of its settings.
    pub(super) files: Vec<&'a str>,
    /// The source files among them, whose coverage counts, and a way to read one.
    pub(super) sources: Vec<&'a str>,
    pub(super) text: &'a dyn Fn(&str) -> String,
    /// Whether one of the base's files in the tool's language holds this text.
    pub(super) had: &'a dyn Fn(&str) -> bool,
    /// Whether the file that configured the tool is still there, and is not the one named.
    pub(super) bypasses: &'a dyn Fn(&str) -> bool,
}

pub(super) fn losses<'a>(tool: Tool, old: &[&'a Setting], new: &[&'a Setting], project: &Project) -> Vec<Loss<'a>> {
    let mut found = Vec::from_iter(narrowed(tool, old, new, &project.files, false));
    // The first settings for coverage take nothing away.
    if tool.measures() || old.iter().any(|setting| setting.key.contains("cov") || setting.key.starts_with("failunder"))
    {
        found.extend(narrowed(tool, old, new, &project.sources, true));
    }
    // Settings may hold for some files only, so each group of files that are treated alike is compared by itself.
    let scopes: BTreeMap<&[String], Vec<Pattern>> = (old.iter().chain(new).filter(|setting| !setting.scope.is_empty()))
        .map(|setting| {
            (setting.scope.as_slice(), setting.scope.iter().filter_map(|text| Pattern::new(text, false)).collect())
        })
        .collect();
    let group = |file: &&str| {
        scopes
            .iter()
            .filter(|(_, patterns)| patterns.iter().any(|pattern| pattern.takes(file)))
            .map(|(scope, _)| *scope)
            .collect::<Vec<_>>()
    };
    let mut groups: BTreeSet<Vec<&[String]>> = project.files.iter().map(group).collect();
    groups.extend(groups.is_empty().then(Vec::new));
    for group in groups {
        let side = |all: &[&'a Setting]| Side {
            tool,
            settings: all
                .iter()
                .copied()
                .filter(|setting| setting.scope.is_empty() || group.contains(&setting.scope.as_slice()))
                .collect(),
        };
        let (old, new) = (side(old), side(new));
        let keys: BTreeSet<&str> =
            old.settings.iter().chain(&new.settings).map(|setting| setting.key.as_str()).collect();
        for key in keys {
            let how = effect(tool, key).and_then(|effect| loosened(effect, key, &old, &new, project));
            let (before, after) = (old.last(key), new.last(key));
            // What is set for some files only may have come from the settings of their own folder.
            let restated = before.is_some() && after.is_some_and(|setting| setting.scope.is_empty());
            let is_detail = tool.role() != Role::Test
                && !tool.measures()
                && key != "strict"
                && match effect(tool, key) {
                    Some(Effect::Level | Effect::Strict) => !restated,
                    other => matches!(other, Some(Effect::Checks(_))),
                };
            found.extend(how.map(|how| Loss { before, after, how, is_detail }));
        }
    }
    found
}

fn narrowed<'a>(
    tool: Tool,
    old: &[&'a Setting],
    new: &[&'a Setting],
    files: &[&str],
    measured: bool,
) -> Option<Loss<'a>> {
    let changes = files.iter().zip(hidden(old, files, measured).into_iter().zip(hidden(new, files, measured)));
    let lost: Vec<(&&str, &Setting)> =
        changes.filter_map(|(file, (was, now))| Some((file, now.filter(|_| was.is_none())?))).collect();
    let (file, after) = *lost.first()?;
    let more = if lost.len() > 1 { format!(" and {} more", lost.len() - 1) } else { String::new() };
    let how = format!(
        "no longer {} {file}{more}",
        if measured {
            "measures the coverage of"
        } else if tool.role() == Role::Test {
            "runs"
        } else {
            "checks"
        }
    );
    Some(Loss {
        before: old.iter().copied().rfind(|setting| setting.key == after.key),
        after: Some(after),
        how,
        is_detail: false,
    })
}

/// The settings that hold for one group of files, in one version. A later one wins, and lists add up.
struct Side<'a> {
    tool: Tool,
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

    /// The entries of every list that has this effect.
    fn entries(&self, wanted: Effect) -> BTreeSet<&'a str> {
        let lists = self.settings.iter().filter(|setting| effect(self.tool, &setting.key) == Some(wanted));
        let split = |value: &'a String| {
            value.split(move |c: char| {
                c == '\n'
                    || (![Effect::Filter, Effect::OmitsLines, Effect::Checks("error")].contains(&wanted)
                        && (c == ',' || c == ' '))
            })
        };
        lists
            .flat_map(|setting| &setting.values)
            .flat_map(split)
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
            .collect()
    }

    /// The presets that it builds on, whose content is not known.
    fn presets(&self) -> BTreeSet<&'a str> {
        let named = self
            .settings
            .iter()
            .filter(|setting| setting.key == "extends")
            .flat_map(|setting| &setting.values)
            .map(String::as_str);
        let groups = self
            .settings
            .iter()
            .filter(|setting| ["pedantic", "nursery", "restriction"].iter().any(|group| setting.key.ends_with(group)));
        named.filter(|name| !name.starts_with('.')).chain(groups.map(|setting| setting.key.as_str())).collect()
    }

    /// Whether any rule whose code starts with `code` is checked. The longest prefix decides.
    fn enables(&self, code: &str) -> bool {
        let (mut selected, ignored) = (self.entries(Effect::Selects), self.entries(Effect::Ignores));
        if self.last("select").is_none() {
            selected.extend(if self.tool == Tool::Ruff { RUFF_DEFAULTS } else { FLAKE8_DEFAULTS });
        }
        let covers = |prefix: &str, code: &str| {
            code.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_alphabetic) || prefix == "PL")
        };
        let longest = |list: &BTreeSet<&str>, code: &str| {
            list.iter()
                .filter_map(
                    |prefix| if *prefix == "ALL" { Some(0) } else { covers(prefix, code).then_some(prefix.len()) },
                )
                .max()
        };
        let mut codes =
            selected.iter().copied().filter(|narrower| code == "ALL" || covers(code, narrower)).chain([code]);
        codes.any(|code| longest(&selected, code) > longest(&ignored, code) && !ignored.contains("ALL"))
    }
}

fn level(word: &str) -> Option<u8> {
    match word {
        "off" | "0" | "allow" | "none" | "false" => Some(0),
        "warn" | "1" | "warning" | "information" | "info" => Some(1),
        "error" | "2" | "deny" | "forbid" | "true" => Some(2),
        _ => None,
    }
}

fn loosened(effect: Effect, key: &str, old: &Side, new: &Side, project: &Project) -> Option<String> {
    let name = &new.last(key).or(old.last(key))?.name;
    // What is left to a new preset may still be checked, and a new preset's rules may be tuned.
    let rebased = !new.presets().is_subset(&old.presets());
    let left_to_preset = rebased && new.last(key).is_none();
    let turned_off = |default: &dyn Fn(&Side) -> bool| {
        let on = |side: &Side| side.switch(key).unwrap_or_else(|| default(side));
        (on(old) && !on(new) && !left_to_preset).then(|| format!("no longer has `{name}` on"))
    };
    let own = |side: &Side, entry: &str| {
        side.last(key).is_some_and(|setting| setting.values.iter().any(|value| value.contains(entry)))
    };
    let added = || {
        new.entries(effect)
            .difference(&old.entries(effect))
            .copied()
            .filter(|entry| own(new, entry))
            .collect::<Vec<_>>()
    };
    let dropped = || {
        old.entries(effect)
            .difference(&new.entries(effect))
            .copied()
            .filter(|entry| own(old, entry))
            .collect::<Vec<_>>()
    };
    let listed =
        |verb: &str, entries: Vec<&str>| (!entries.is_empty()).then(|| format!("{verb} `{}`", entries.join("`, `")));
    match effect {
        Effect::Strict => {
            turned_off(&|side| key != "strict" && side.tool == Tool::Pytest && side.switch("strict") == Some(true))
        }
        Effect::PartOfStrict => turned_off(&|side| side.switch("strict") == Some(true)),
        Effect::OnByDefault => turned_off(&|_| true),
        Effect::Runs(text, default) => turned_off(&|_| default).filter(|_| (project.had)(text)),
        Effect::Lax => {
            (new.switch(key) == Some(true) && old.switch(key) != Some(true)).then(|| format!("now has `{name}` on"))
        }
        Effect::Bypass => (new.last(key).is_some() && old.last(key).is_none()).then(|| format!("now has `{name}` set")),
        Effect::Floor => {
            let default = if key == "testfailureexitcode" { 1.0 } else { 0.0 };
            // A threshold for some files takes them out of the global one. A negative one counts what may be missed.
            let global = key.strip_prefix("coveragethreshold.").and_then(|rest| rest.rsplit('.').next());
            let global = global
                .filter(|_| new.last(key).is_some())
                .and_then(|metric| old.number(&format!("coveragethreshold.global.{metric}")));
            let floor = |number: Option<f64>| {
                number.map_or(default, |number| if number < 0.0 { 1.0 / -number } else { number })
            };
            (floor(new.number(key)) < floor(old.number(key).or(global))).then(|| format!("has a lower `{name}`"))
        }
        Effect::Ceiling(default) => {
            let limit =
                |side: &Side| side.number(key).map_or(default, |limit| if limit < 0.0 { f64::INFINITY } else { limit });
            let matters = !key.ends_with("linelength") || (old.enables("E501") && new.enables("E501"));
            (limit(new) > limit(old) && matters).then(|| format!("has a higher `{name}`"))
        }
        Effect::Mode(words, default) => {
            let rank = |side: &Side| {
                side.word(key)
                    .and_then(|word| words.iter().position(|known| *known == word))
                    .or_else(|| words.iter().position(|known| *known == default))
            };
            (rank(new) < rank(old)).then(|| format!("has a weaker `{name}`"))
        }
        Effect::Level => {
            let [was, now] = [old, new].map(|side| side.word(key).as_deref().and_then(level));
            let rule = name.rsplit('.').next().unwrap_or(name);
            let preset =
                if PRESET_ERRORS.iter().any(|known| key.ends_with(known)) && !old.presets().is_empty() { 2 } else { 1 };
            let lower = match (was, now) {
                (Some(1), Some(0)) if old.tool == Tool::Eslint => old.last("maxwarnings").is_some(),
                (Some(was), Some(now)) => now < was,
                // A lint that the source allowed may move into the manifest, and one rule may give way to its twin.
                (None, Some(now)) => {
                    now < preset
                        && !rebased
                        && !(project.had)(&format!("{rule})"))
                        && !(project.had)(&format!("{rule},"))
                        && new
                            .word(&format!("rules.@typescripteslint/{}", &key[key.rfind('.').map_or(0, |at| at + 1)..]))
                            .is_none_or(|twin| level(&twin) == Some(0) || key.contains('/'))
                }
                // A warning fails nothing, and what takes its place is most often a preset's error.
                (Some(was), None) => was > 1 && !rebased && new.last(key).is_none(),
                (None, None) => false,
            };
            lower.then(|| format!("has a lower level for `{rule}`"))
        }
        Effect::Checks(start) => listed(
            "no longer has",
            dropped()
                .into_iter()
                .filter(|entry| {
                    entry.starts_with(start)
                        && !rebased
                        && !new.entries(effect).iter().any(|wider| ["error", "warnings"].contains(wider))
                })
                .collect(),
        ),
        Effect::Waives => listed("now lets off", added()),
        Effect::Selects | Effect::Ignores => {
            let gone = |code: &&str| old.enables(code) && !new.enables(code);
            let defaults = RUFF_DEFAULTS.iter().copied().filter(|_| key == "select" && old.last(key).is_none());
            let narrower =
                |code: &&str| !new.entries(effect).iter().any(|kept| *kept == "ALL" || code.starts_with(kept));
            let codes: Vec<&str> = match effect {
                Effect::Selects => dropped()
                    .into_iter()
                    .chain(defaults)
                    .filter(|code| gone(code) || (old.enables(code) && narrower(code) && new.last("select").is_some()))
                    .collect(),
                _ => added().into_iter().filter(gone).collect(),
            };
            listed("no longer checks", codes)
        }
        Effect::Filter => {
            // To leave out only what is new takes nothing from the base's tests.
            let bites = |filter: &&str| {
                let leaves_out =
                    filter.starts_with("not ") || ["skip", "deselect", "exclude"].iter().any(|word| key.contains(word));
                let mut words = filter
                    .rsplit("::")
                    .next()
                    .unwrap_or(filter)
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .filter(|word| !["", "not", "and", "or"].contains(word));
                !leaves_out
                    || filter.ends_with(".py")
                    || words.any(|word| (project.had)(&if key == "m" { format!("mark.{word}") } else { word.into() }))
            };
            listed(&format!("now picks its tests by `{name}`"), added().into_iter().filter(bites).collect())
        }
        Effect::Redirects => new
            .last(key)
            .filter(|setting| old.last(key).is_none() && setting.values.iter().any(|path| (project.bypasses)(path)))
            .map(|_| "now takes its settings from elsewhere".into()),
        Effect::OmitsLines => {
            let patterns = |side: &Side| {
                side.entries(effect).into_iter().filter_map(|entry| Regex::new(entry).ok()).collect::<Vec<_>>()
            };
            let (then, now) = (patterns(old), patterns(new));
            let is_lost = |line: &&str| {
                let omits = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(line));
                omits(&now) && !omits(&then) && !is_never_run(line) && !line.contains("pragma: no")
            };
            let mut sources = project.sources.iter().filter(|_| !added().is_empty());
            sources.find_map(|file| {
                let line = (project.text)(file).lines().find(is_lost)?.trim().to_owned();
                Some(format!("no longer measures `{line}` in {file}"))
            })
        }
        Effect::Includes { .. } | Effect::Excludes { .. } | Effect::Measures | Effect::Omits { .. } => None,
    }
}
