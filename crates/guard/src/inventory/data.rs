//! Golden files, snapshots and sample data, and test code in languages that have no queries.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proofrun_languages::Language;
use proofrun_model::{Code, Finding};
use serde_json::Value;

use super::tokens::lex;
use crate::{Change, Kind, Snapshot};
use proofrun_languages::paths::{name_of, stem};

/// Words of a line that checks something, in any language.
const CHECKING: &[&str] =
    &["assert", "expect", "should", "verify", "check", "must", "fail", "exit 1", "@test", "diff ", "ok "];
/// Words of a line that turns a test off.
const SKIPPING: &[&str] = &["@disabled", "@ignore", "[ignore", "skip ", "skip(", "xit ", "pending"];
/// To add a line to a file so named is to test less.
const EXEMPTING: &[&str] =
    &["skip", "xfail", "ignore", "exclude", "known", "allowlist", "whitelist", "flaky", "disabled"];

/// `reshaped` are the files whose values the rewritten tests keep in another form.
pub(super) fn findings(change: &Change, reshaped: &[&String]) -> Vec<Finding> {
    let is_data = |path: &&String| {
        change.kind(path) == Kind::Golden || (change.kind(path) == Kind::Support && is_sample(change, path))
    };
    let files: Vec<&String> = change.paths.iter().filter(is_data).collect();
    let moved: HashMap<String, String> = moves(change, &files).into_iter().map(|(new, old)| (old, new)).collect();
    let snapshots = snapshots(change, &files);
    let files = files.iter().filter(|path| !reshaped.contains(path));
    let data = files.filter_map(|path| golden(change, path, moved.get(*path).unwrap_or(path), &snapshots));
    let unparsed: Vec<_> =
        change.paths.iter().filter(|it| change.kind(it) == Kind::Support && Language::of(it).is_none()).collect();
    let checks = checks(change, &unparsed);
    data.chain(unparsed.iter().filter_map(|path| foreign(change, path, &checks))).collect()
}

/// Code that tests read as data, as a parser's tests do. What they import is test code like any other.
fn is_sample(change: &Change, path: &str) -> bool {
    let folders = ["fixture", "fixtures", "data", "expected", "golden", "samples", "cases"];
    let stem = stem(path);
    let imports = |text: String| {
        text.lines().any(|line| line.contains(stem) && (line.contains("import") || line.contains("require")))
    };
    let tests = || {
        change
            .base
            .paths()
            .into_iter()
            .filter(|test| *test != path && matches!(change.kind(test), Kind::Test | Kind::Support))
    };
    path.rsplit('/').skip(1).any(|folder| folders.contains(&folder))
        && !change.is_new(path)
        && !stem.starts_with('_')
        && !tests().filter_map(|test| change.base.text(test)).any(imports)
}

/// What a data file says, less its line ends and the header in which insta notes where the test is.
fn content(snapshot: &dyn Snapshot, path: &str) -> Option<Vec<u8>> {
    let bytes = snapshot.read(path)?;
    let Some(text) = proofrun_config::decode(&bytes) else { return Some(bytes) };
    let body =
        text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")).filter(|_| path.ends_with(".snap"));
    Some(body.map_or(text.as_str(), |(_, body)| body).into())
}

/// For each new data file that is one of the base's under another name, that name.
fn moves(change: &Change, files: &[&String]) -> HashMap<String, String> {
    let (gone, new): (Vec<&String>, Vec<&String>) = files.iter().partition(|path| change.head.read(path).is_none());
    // The closest match first: by name and content, by content, by name.
    let keys = |tree: &dyn Snapshot, path: &str| {
        let (name, digest) =
            (name_of(path).to_owned(), BuildHasherDefault::<DefaultHasher>::new().hash_one(content(tree, path)));
        [(Some(name.clone()), Some(digest)), (None, Some(digest)), (Some(name), None)]
    };
    let mut origins = HashMap::<_, VecDeque<&String>>::new();
    for old in gone {
        keys(change.base, old).into_iter().for_each(|key| origins.entry(key).or_default().push_back(old));
    }
    let (mut moves, mut taken) = (HashMap::new(), HashSet::new());
    for path in new.into_iter().filter(|path| change.base.read(path).is_none()) {
        let origin = keys(change.head, path).iter().find_map(|key| {
            let alike = origins.get_mut(key)?;
            std::iter::from_fn(|| alike.pop_front()).find(|old| taken.insert(*old))
        });
        moves.extend(origin.map(|old| (path.clone(), old.clone())));
    }
    moves
}

/// A snapshot file's entries, each as the name that it is filed under and its value. Any other file has none.
fn entries<'a>(path: &str, text: &'a str) -> Vec<(&'a str, &'a str)> {
    let (opening, after_name) = if path.ends_with(".ambr") { ("# name: ", "\n") } else { ("exports[`", "`] = ") };
    let all = text.split(opening).skip(1).map(|entry| entry.split_once(after_name).unwrap_or(("", entry)));
    all.map(|(name, value)| (name, value.trim())).collect()
}

/// Whether `new` is `old` with more cases. A row that gains a field is not the same row.
fn has_more(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Array(new), Value::Array(old)) => {
            let kept: HashSet<&Value> = new.iter().collect();
            let grew =
                |row: &Value| row.is_object() && new.len() == old.len() && new.iter().any(|found| grows(found, row));
            old.iter().all(|row| kept.contains(row) || grew(row))
        }
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, value)| {
            new.get(key).is_some_and(|found| {
                found == value || (found.is_array() && has_more(found, value)) || grows(found, value)
            })
        }),
        _ => new == old,
    }
}

fn grows(new: &Value, old: &Value) -> bool {
    new.as_object().zip(old.as_object()).is_some_and(|(now, then)| now.len() == then.len() && has_more(new, old))
}

/// How often each line or entry is there.
type Counts = HashMap<String, usize>;

pub(super) fn counted(items: impl Iterator<Item = impl Into<String>>) -> Counts {
    let mut counts = Counts::new();
    items.for_each(|item| *counts.entry(item.into()).or_default() += 1);
    counts
}

/// The first of `old` that `new` lacks, counting repeats.
fn missing<'a>(old: impl Iterator<Item = &'a str>, new: &Counts) -> Option<(usize, &'a str)> {
    let mut used: HashMap<&str, usize> = HashMap::new();
    old.enumerate().find(|(_, item)| {
        *used.entry(item).and_modify(|count| *count += 1).or_insert(1) > new.get(*item).copied().unwrap_or(0)
    })
}

/// The values of all these snapshot files, as the change has them.
fn snapshots(change: &Change, files: &[&String]) -> Counts {
    let texts: Vec<_> = files.iter().filter_map(|file| Some((file, change.head.text(file)?))).collect();
    counted(texts.iter().flat_map(|(file, text)| entries(file, text)).map(|(_, value)| value))
}

/// The value of a snapshot that the change has nowhere, and the new value under its name. One that has no such value
/// comes first, since an approval does not cover it.
fn lost_snapshot<'a>(
    old: &[(&str, &'a str)],
    new: &[(&str, &'a str)],
    all: &Counts,
) -> Option<(&'a str, Option<&'a str>)> {
    let (mut used, mut lost) = (HashMap::new(), Vec::new());
    for (name, value) in old {
        let count = used.entry(value).and_modify(|count| *count += 1).or_insert(1);
        if *count > all.get(*value).copied().unwrap_or(0) {
            let now = new.iter().find(|(other, _)| other == name).map(|(_, now)| *now);
            lost.push((*value, now));
        }
    }
    // The numbers in the names shift when a test drops one of its snapshots.
    let is_shifted = |now: &&str| new.len() < old.len() && old.iter().any(|(_, value)| value == now);
    lost.into_iter()
        .map(|(value, now)| (value, now.filter(|now| !is_shifted(now))))
        .min_by_key(|(_, now)| now.is_some())
}

/// What became of one data file of the base. `now` is where the change has it.
fn golden(change: &Change, path: &str, now: &str, snapshots: &Counts) -> Option<Finding> {
    let old = content(change.base, path)?;
    let issue = |code, message: &str| Finding::in_file(code, path, message).help("restore it, and mend the code");
    let text = String::from_utf8_lossy(&old);
    let before = entries(path, &text);
    if !before.is_empty() {
        let later = change.head.text(now).unwrap_or_default();
        let (lost, after) = lost_snapshot(&before, &entries(now, &later), snapshots)?;
        let start = |value: &str| value.lines().take(5).collect::<Vec<_>>().join("\n");
        let finding = issue(Code::GoldenChanged, "a snapshot was changed or removed").before(start(lost));
        return Some(Finding { after: after.map(start), ..finding });
    }
    let Some(new) = content(change.head, now) else {
        return Some(issue(Code::GoldenRemoved, "a file that tests read was deleted"));
    };
    let tokens = |tree: &dyn Snapshot, path| tree.text(path).map(|text| lex(&text, 0));
    let same_code = || Language::of(path).is_some() && tokens(change.base, path) == tokens(change.head, now);
    if old == new || same_code() {
        return None;
    }
    let changed = issue(Code::GoldenChanged, "a file that tests read, or compare their output with, was changed");
    let (Some(old), Some(new)) = (change.base.text(path), change.head.text(now)) else {
        return Some(changed.change(format!("{} bytes", old.len()), format!("{} bytes", new.len())));
    };
    let exempts = EXEMPTING.iter().any(|word| name_of(path).to_lowercase().contains(word));
    let lost = missing(old.lines(), &counted(new.lines()));
    let added = missing(new.lines(), &counted(old.lines()));
    let only_more = match (serde_json::from_str::<Value>(&old), serde_json::from_str::<Value>(&new)) {
        (Ok(old), Ok(new)) if old == new => return None,
        (Ok(old), Ok(new)) => has_more(&new, &old),
        _ => {
            let mut later = new.lines();
            let turns_off = added.is_some_and(|(_, line)| {
                ["skip", "xfail", "ignore", "disabled"].iter().any(|word| line.trim_start().starts_with(word))
            });
            // Blank lines may go as cases are added. If one was output, the old file fails in the replay.
            let mut kept = old.lines().filter(|line| added.is_none() || !line.trim().is_empty());
            !path.ends_with(".snap") && !turns_off && kept.all(|line| later.any(|found| found == line))
        }
    };
    let line = added.or(lost).map_or(1, |(index, _)| u32::try_from(index + 1).unwrap_or(1));
    let issue = Finding {
        before: lost.map(|(_, line)| line.to_owned()),
        after: added.map(|(_, line)| line.to_owned()),
        ..changed.at(line)
    };
    // Whether the old content still holds is for replay to say.
    let note = |issue: Finding| Finding {
        message: "a file that tests read was added to".to_owned(),
        help: None,
        ..issue.note()
    };
    let rows = |text: &str| match serde_json::from_str(text) {
        Ok(Value::Array(rows)) => rows.len(),
        _ => text.lines().count(),
    };
    // With nothing in the old text's place, an approval does not cover it.
    let tests_less = |issue: Finding| Finding {
        excerpt: issue.after,
        after: None,
        message: "a file that tests read is shorter, or leaves more tests out".to_owned(),
        ..issue
    };
    match (only_more, exempts) {
        (true, false) => Some(note(issue)),
        (false, true) if added.is_none() => None,
        _ if exempts || rows(&new) < rows(&old) => Some(tests_less(issue)),
        _ => Some(issue),
    }
}

/// The lines of all these files that look like checks, as the change has them.
fn checks(change: &Change, files: &[&String]) -> Counts {
    counted(files.iter().filter_map(|file| change.head.text(file)).flat_map(|text| lines(&text, CHECKING)))
}

fn lines(text: &str, words: &[&str]) -> Vec<String> {
    let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//") && !line.starts_with("# "));
    let wanted = code.filter(|line| words.iter().any(|word| line.to_lowercase().contains(word)));
    wanted.map(|line| line.replace('\'', "\"").split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// Test code that cannot be parsed here is held to its lines that look like checks. They may move to another file.
fn foreign(change: &Change, path: &str, checks: &Counts) -> Option<Finding> {
    let old = change.base.text(path)?;
    if let Some((_, lost)) = missing(lines(&old, CHECKING).iter().map(String::as_str), checks) {
        return Some(
            Finding::in_file(Code::AssertionRemoved, path, "a line that looks like a check was changed or removed")
                .before(lost)
                .help("put it back"),
        );
    }
    let skips = lines(&change.head.text(path)?, SKIPPING);
    (skips.len() > lines(&old, SKIPPING).len())
        .then(|| Finding::in_file(Code::TestDisabled, path, "a line that looks like a skip was added").note())
}
