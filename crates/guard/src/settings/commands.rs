//! Reads a shell command as the programs that it starts, with their options, and whether their failure counts.

use super::rules::{Effect, effect};
use super::setting::{MEASURES, OPERANDS, Setting, key_of};
use super::tools::Tool;
use crate::syntax::Language;

/// Programs that check nothing.
const INERT: &[&str] = &[
    "echo", "printf", "true", ":", "exit", "cd", "rm", "mkdir", "cp", "mv", "cat", "tee", "tail", "head", "set",
    "export", "sleep", "touch", "ls", "fi", "done", "then", "rimraf", "false", "source", ".", "test", "[", "[[", "}",
    "trap",
];
/// Options that take no value, though no rule is about them.
const SWITCHES: &[&str] = &[
    "q",
    "qq",
    "v",
    "vv",
    "x",
    "s",
    "ra",
    "verbose",
    "quiet",
    "recursive",
    "noemit",
    "coverage",
    "runinband",
    "exit",
    "bail",
    "cache",
    "locked",
    "offline",
    "nofailfast",
    "nocapture",
    "cover",
    "json",
    "fix",
    "color",
    "pretty",
];
/// Words that pick what a tool does, rather than what it does it to.
const VERBS: &[&str] = &["run", "check", "ci", "lint", "discover"];
const INTERPRETERS: &[&str] = &["python", "node", "tsx", "bun", "sh", "bash", "pwsh", "uv", "go"];
const UPDATE_VARIABLES: &[&str] =
    &["INSTA_UPDATE", "INSTA_FORCE_PASS", "UPDATE_EXPECT", "UPDATE_SNAPSHOTS", "TAP_SNAPSHOT"];

/// How far a list of commands is followed.
const LONGEST_LIST: usize = 50;

/// One program that a command starts.
#[derive(Clone, Default)]
pub(super) struct Step {
    pub(super) words: Vec<String>,
    /// Whether the command fails if this does.
    pub(super) counts: bool,
    /// The shell's conditions under which it is started.
    pub(super) when: Vec<String>,
}

impl Step {
    /// Makes it part of a task or script that `caller` starts.
    pub(super) fn run_by(&mut self, caller: &Self) {
        self.counts &= caller.counts;
        self.when.extend(caller.when.iter().cloned());
    }

    /// The words from the program's name on.
    pub(super) fn program(&self) -> &[String] {
        let start = self.words.iter().position(|word| {
            !word.contains('=')
                && !["exec", "if", "!", "{", "then", "else", "do", "time", "env", "cross-env"].contains(&word.as_str())
        });
        &self.words[start.unwrap_or(self.words.len())..]
    }

    /// The file that it runs, itself or through an interpreter.
    pub(super) fn script(&self) -> Option<&str> {
        let is_code = |word: &&String| word.ends_with(".sh") || Language::of(word).is_some();
        let program = self.program();
        let interpreted = program.first().is_some_and(|first| INTERPRETERS.iter().any(|name| first.starts_with(name)));
        program.iter().take(if interpreted { 4 } else { 1 }).find(is_code).map(String::as_str)
    }

    /// The words after the program, or after the file that it runs.
    pub(super) fn arguments(&self) -> &[String] {
        let program = self.program();
        let at = program.iter().position(|word| Some(word.as_str()) == self.script());
        program.get(at.unwrap_or(0) + 1..).unwrap_or_default()
    }

    pub(super) fn is_inert(&self) -> bool {
        self.program().first().is_none_or(|name| INERT.contains(&name.as_str()))
    }

    /// Each tool that it starts, with the settings that it gives it. One may start the next, as `nyc mocha` does.
    pub(super) fn tools(&self, file: &str) -> Vec<(Tool, Vec<Setting>)> {
        let words = &self.words;
        let installs = words.iter().any(|word| ["install", "add", "sync"].contains(&word.as_str()));
        let started = |at: usize| {
            let named = at > 0
                && ["--with", "--from", "--group", "--extra", "-p", "-c", "--config"].contains(&words[at - 1].as_str());
            Tool::started_by(&words[at], &words[at + 1..])
                .filter(|_| !named && !installs && !self.is_inert())
                .map(|(tool, verb)| (at, tool, verb))
        };
        let mut starts: Vec<_> = (0..words.len()).filter_map(started).collect();
        starts.truncate(if starts.first().is_some_and(|(_, tool, _)| tool.measures()) { 2 } else { 1 });
        let read = |(index, (at, tool, verb)): (usize, &(usize, Tool, Option<&str>))| {
            let end = starts.get(index + 1).map_or(words.len(), |next| next.0);
            let own = words[at + 1..end].iter().filter(|word| {
                Some(word.as_str()) != *verb && !VERBS.contains(&word.as_str()) && !word.starts_with('+')
            });
            let mut settings = options(*tool, &own.cloned().collect::<Vec<_>>(), file);
            settings.extend(words[..*at].iter().flat_map(|word| surroundings(*tool, word, file)));
            let starts_measuring =
                *tool == Tool::Nyc && !words.iter().any(|word| word == "report") || *verb == Some("run");
            settings.extend(starts_measuring.then(|| Setting {
                key: MEASURES.into(),
                ..Setting::new(*tool, &words[*at], vec!["true".into()], file)
            }));
            // The options of pytest-cov are coverage.py's.
            let (own, other): (Vec<_>, Vec<_>) = settings.into_iter().partition(|setting| setting.tool == *tool);
            (!other.is_empty()).then_some((Tool::Coverage, other)).into_iter().chain([(*tool, own)])
        };
        starts.iter().enumerate().flat_map(read).collect()
    }
}

/// What a variable, or an option of the interpreter, sets for the tool that follows it.
fn surroundings(tool: Tool, word: &str, file: &str) -> Vec<Setting> {
    let switch = |key: &str| vec![Setting { key: key.into(), ..Setting::new(tool, word, vec!["true".into()], file) }];
    match word.split_once('=').unwrap_or((word, "")) {
        ("PYTEST_ADDOPTS" | "RUSTFLAGS" | "GOFLAGS" | "NODE_OPTIONS", line) => {
            options(tool, &shlex::split(line).unwrap_or_default(), file)
        }
        ("-O" | "-OO" | "PYTHONOPTIMIZE", _) => switch("optimize"),
        (name, value) if UPDATE_VARIABLES.contains(&name) && !["no", "0"].contains(&value) => switch("updatesnapshots"),
        _ => Vec::new(),
    }
}

/// A tool's arguments as settings. An option that nothing is known of is taken to have a value, if a word follows it.
pub(super) fn options(tool: Tool, words: &[String], file: &str) -> Vec<Setting> {
    let (mut settings, mut operands) = (Vec::new(), Vec::new());
    let mut words = words
        .iter()
        .filter(|word| *word != "--" && !word.contains(['>', '$']) || word.starts_with('^') || word.ends_with('$'))
        .peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            operands.push(word.clone());
            continue;
        }
        let is_short = |name: &str| {
            !word.starts_with("--")
                && ["-k", "-m", "-W", "-D", "-A"].contains(&name)
                && matches!(tool, Tool::Pytest | Tool::Clippy)
        };
        let joined = word.split_at_checked(2).filter(|(name, value)| is_short(name) && !value.is_empty());
        let (name, given) =
            joined.or_else(|| word.split_once('=')).map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
        let key = key_of(name);
        let (tool, key) =
            match key.strip_prefix("cov").or((key == "nocov").then_some("nocov")).filter(|_| tool == Tool::Pytest) {
                Some(rest) => (Tool::Coverage, if rest.is_empty() { "source".into() } else { rest.to_owned() }),
                None => (tool, key),
            };
        let is_switch = effect(tool, &key).map_or(SWITCHES.contains(&key.as_str()), Effect::is_switch);
        let value = given.or_else(|| {
            words
                .next_if(|next| {
                    if is_switch {
                        ["true", "false"].contains(&next.as_str())
                    } else {
                        !next.starts_with('-') || next.parse::<f64>().is_ok()
                    }
                })
                .map(String::as_str)
        });
        settings.push(
            match value
                .and_then(|value| value.split_once(['=', ':']))
                .filter(|_| ["o", "overrideini", "rule"].contains(&key.as_str()))
            {
                Some((inner, value)) if key == "rule" => {
                    Setting::new(tool, &format!("rules.{inner}"), vec![value.trim().into()], file)
                }
                Some((inner, value)) => Setting::new(tool, inner, vec![value.into()], file),
                None if name == "--cov" => {
                    Setting { key, ..Setting::new(tool, name, vec![value.unwrap_or(".").into()], file) }
                }
                None => Setting { key, ..Setting::new(tool, name, vec![value.unwrap_or("true").into()], file) },
            },
        );
        settings.extend(
            (name == "--cov")
                .then(|| Setting { key: MEASURES.into(), ..Setting::new(tool, name, vec!["true".into()], file) }),
        );
    }
    settings.extend((!operands.is_empty()).then(|| Setting::new(tool, OPERANDS, operands, file)));
    settings
}

/// The simple commands of a script, each with the operator that follows it.
fn pieces(script: &str) -> Vec<(String, &str)> {
    let (mut found, mut current, mut quote) = (Vec::new(), String::new(), None);
    let mut rest = script;
    while let Some(next) = rest.chars().next() {
        let redirects = current.ends_with('>') || rest.starts_with("&>");
        let operator = ["&&", "||", ";", "|", "&", "\n"]
            .into_iter()
            .find(|operator| quote.is_none() && !redirects && rest.starts_with(operator));
        let mut length = operator.map_or(next.len_utf8(), str::len);
        match (operator, next) {
            (Some(operator), _) => found.push((std::mem::take(&mut current), operator)),
            (_, '#') if quote.is_none() && !current.ends_with(|last: char| !last.is_whitespace()) => {
                length = rest.find('\n').unwrap_or(rest.len())
            }
            (_, '(' | ')') if quote.is_none() => current.push(' '),
            _ => {
                current.push(next);
                if ['"', '\''].contains(&next) && quote.is_none_or(|open| open == next) {
                    quote = quote.xor(Some(next));
                }
            }
        }
        rest = &rest[length..];
    }
    found.push((current, ""));
    found.retain(|(text, _)| !text.trim().is_empty());
    found
}

pub(super) fn steps(script: &str) -> Vec<Step> {
    let script = script.replace("\\\n", " ");
    let split = |text: &str| shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
    let commands: Vec<(Vec<String>, &str)> =
        pieces(&script).into_iter().map(|(text, operator)| (split(&text), operator)).collect();
    let is = |words: &[String], program: &str| {
        words.iter().find(|word| !["{", "then", "do"].contains(&word.as_str())).is_some_and(|first| first == program)
    };
    let fails = |words: &[String]| {
        is(words, "false")
            || (words.iter().take(2).any(|word| word == "exit") && words.last().is_some_and(|status| status != "0"))
    };
    // `status=$?` may be used later. `echo $?` is not.
    let keeps_status = |words: &[String]| {
        !is(words, "echo") && words.iter().any(|word| word.contains("$?") || word.contains("PIPESTATUS"))
    };
    let last_failure = commands.iter().rposition(|(words, _)| fails(words) || is(words, "test") || is(words, "["));
    let last_kept = commands.iter().rposition(|(words, _)| keeps_status(words));
    let last_work =
        commands.iter().rposition(|(words, _)| !["fi", "done", "esac", "}"].iter().any(|end| is(words, end)));
    let masks = |words: &[String]| is(words, "trap") && words.iter().any(|word| word.ends_with("exit 0"));
    let mut stops = script.starts_with("#!") && script.lines().next().is_some_and(|line| line.contains(" -e"));
    let (mut pipefail, mut reached) = (false, true);
    // The open `if`s, and the conditions under which the script has not yet left with success.
    let (mut open, mut stayed): (Vec<String>, Vec<String>) = Default::default();
    let mut found = Vec::new();
    for (index, (words, _)) in commands.iter().enumerate() {
        if is(words, "set") {
            let sets = |sign: char| words.iter().any(|word| word.starts_with(sign) && word.contains('e'));
            let names =
                |option: &str| words.windows(2).rfind(|pair| pair[1] == option).map(|pair| pair[0].starts_with('-'));
            stops = names("errexit").unwrap_or((stops || sets('-')) && !sets('+'));
            pipefail = names("pipefail").unwrap_or(pipefail);
        }
        // A failure runs along `&&`, and under `pipefail` along `|`, to whatever ends the list.
        let carries = |operator: &str| operator == "&&" || (operator == "|" && pipefail);
        let list = &commands[index..commands.len().min(index + LONGEST_LIST)];
        let end = index + list.iter().position(|(_, operator)| !carries(operator)).unwrap_or(list.len() - 1);
        let after = &commands[end + 1..];
        let is_asked =
            words.first().is_some_and(|first| ["if", "elif", "!", "while", "until"].contains(&first.as_str()));
        let is_last = last_work.is_none_or(|last| last <= end)
            || (after.len() < LONGEST_LIST
                && after.first().is_some_and(|(words, _)| is(words, "else"))
                && after.last().is_some_and(|(words, _)| is(words, "fi")));
        let counts = match commands[end].1 {
            _ if is_asked => last_failure > Some(index),
            "|" if end == index => false,
            "&" => after.iter().take(LONGEST_LIST).any(|(words, _)| is(words, "wait") && words.len() > 1),
            "||" => {
                let is_noted = after.first().is_some_and(|(words, _)| words.iter().any(|word| word.contains('=')));
                after.iter().take(3).any(|(words, _)| fails(words)) || (is_noted && last_failure > Some(end))
            }
            // `set -e` passes over a failure that is not the last of its list.
            last => {
                is_last || last == "|" || (stops && commands[index..end].iter().all(|(_, operator)| *operator == "|"))
            }
        };
        let (before, joined) = index.checked_sub(1).map_or((&[][..], ""), |at| (&commands[at].0[..], commands[at].1));
        let is_question = ["test", "[", "[[", "false", "command", "grep"].iter().any(|program| is(before, program));
        let skipped = joined == "||" && (is(before, "true") || is(before, "echo"));
        if is(words, "fi") || is(words, "esac") {
            open.pop();
        } else if is(words, "else") || is(words, "elif") {
            open.last_mut().into_iter().for_each(|condition| condition.insert_str(0, "not "));
        }
        let mut when = open.clone();
        when.extend(
            (joined == "||" || (joined == "&&" && is_question)).then(|| format!("{} {joined}", before.join(" "))),
        );
        let is_kept = last_kept > Some(index) && last_failure >= last_kept;
        let all = when.iter().chain(stayed.iter().take(LONGEST_LIST)).cloned().collect();
        found.push(Step { words: words.clone(), counts: (counts || is_kept) && reached && !skipped, when: all });
        if (is(words, "if") || is(words, "case")) && open.len() < LONGEST_LIST {
            open.push(words.join(" "));
        }
        reached &= !(masks(words) || (is(words, "exit") && when.is_empty() && joined != "&&"));
        stayed.extend((is(words, "exit") && !fails(words)).then(|| format!("not {}", when.join(" "))));
    }
    found
}
