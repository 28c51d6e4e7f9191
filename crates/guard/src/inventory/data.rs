//! Golden files, snapshots and sample data, and test code in languages that have no grammar here.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proofrun_model::{Code, Finding};
use serde_json::Value;

use crate::syntax::{MAX_PARSED, Parsed, descendants, is_comment};
use crate::trace::{folder_of, name_of};
use crate::{Change, Snapshot};

/// Words of a line that checks something, in any language.
const CHECKING: &[&str] =
    &["assert", "expect", "should", "verify", "check", "must", "fail", "exit 1", "@test", "diff ", "ok "];
/// Words of a line that turns a test off.
const SKIPPING: &[&str] = &["@disabled", "@ignore", "[ignore", "skip ", "skip(", "xit ", "pending"];
/// To add a line to a file so named is to test less.
const EXEMPTING: &[&str] =
    &["skip", "xfail", "ignore", "exclude", "known", "allowlist", "whitelist", "flaky", "disabled"];

/// What a data file says, less its line ends and the header in which insta notes where the test is.
fn content(snapshot: &dyn Snapshot, path: &str) -> Option<Vec<u8>> {
    let bytes = snapshot.read(path)?;
    let Some(text) = proofrun_config::decode(&bytes) else { return Some(bytes) };
    let body =
        text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")).filter(|_| path.ends_with(".snap"));
    Some(body.map_or(text.as_str(), |(_, body)| body).into())
}

/// For each new data file that is one of the base's under another name, that name.
pub(super) fn moves(change: &Change, files: &[&String]) -> HashMap<String, String> {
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

/// For each folder that took all the data files of another, that other. Both lack the part of the path that stayed.
pub(super) fn folder_moves(change: &Change, moves: &HashMap<String, String>) -> BTreeMap<String, String> {
    let left = if moves.is_empty() { HashSet::new() } else { change.head.paths().into_iter().map(folder_of).collect() };
    let folders = moves.iter().map(|(new, old)| (folder_of(new), folder_of(old)));
    let emptied = folders.filter(|(_, old)| !left.contains(old));
    let differing = |(new, old): (&str, &str)| {
        let shared = new.split('/').zip(old.split('/')).take_while(|(new, old)| new == old).count();
        [new, old].map(|folder| folder.split('/').skip(shared).collect::<Vec<_>>().join("/"))
    };
    let mut pairs: Vec<(String, String)> =
        emptied.map(differing).filter(|both| !both.contains(&String::new())).map(Into::into).collect();
    pairs.sort();
    pairs.into_iter().collect()
}

/// A snapshot file's values, whatever the tests that they are filed under are called.
fn entries(path: &str, text: &str) -> Option<Vec<String>> {
    let (opening, after_name) = if path.ends_with(".ambr") { ("# name: ", "\n") } else { ("exports[`", "`] = ") };
    let pieces: Vec<&str> = text.split(opening).skip(1).collect();
    let value = |entry: &&str| entry.split_once(after_name).map_or(*entry, |(_, value)| value).trim().to_owned();
    (!pieces.is_empty()).then(|| pieces.iter().map(value).collect())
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
pub(super) type Counts = HashMap<String, usize>;

fn counted(items: impl Iterator<Item = impl Into<String>>) -> Counts {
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
pub(super) fn snapshots(change: &Change, files: &[&String]) -> Counts {
    counted(files.iter().filter_map(|file| entries(file, &change.head.text(file)?)).flatten())
}

/// The lines of all these files that look like checks, as the change has them.
pub(super) fn checks(change: &Change, files: &[&String]) -> Counts {
    counted(files.iter().filter_map(|file| change.head.text(file)).flat_map(|text| lines(&text, CHECKING)))
}

fn lines(text: &str, words: &[&str]) -> Vec<String> {
    let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//") && !line.starts_with("# "));
    let wanted = code.filter(|line| words.iter().any(|word| line.to_lowercase().contains(word)));
    wanted.map(|line| line.replace('\'', "\"").split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn tokens(parsed: &Parsed) -> Vec<&str> {
    let leaves = descendants(parsed.root()).filter(|node| node.child_count() == 0 && !is_comment(*node));
    leaves.map(|node| parsed.text(node)).collect()
}

/// What became of one data file of the base. `now` is where the change has it.
pub(super) fn golden(change: &Change, path: &str, now: &str, snapshots: &Counts) -> Option<Finding> {
    let old = content(change.base, path)?;
    let issue = |code, message: &str| Finding::in_file(code, path, message).help("restore it, and mend the code");
    let text = String::from_utf8_lossy(&old);
    if let Some(values) = entries(path, &text) {
        let (_, lost) = missing(values.iter().map(String::as_str), snapshots)?;
        return Some(
            issue(Code::GoldenChanged, "a snapshot was changed or removed")
                .before(lost.lines().take(5).collect::<Vec<_>>().join("\n")),
        );
    }
    let Some(new) = content(change.head, now) else {
        return Some(issue(Code::GoldenRemoved, "a file that tests read was deleted"));
    };
    let same_code = || {
        Parsed::read(change.base, path)
            .zip(Parsed::read(change.head, now))
            .is_some_and(|(old, new)| old.source.len() <= MAX_PARSED && tokens(&old) == tokens(&new))
    };
    if old == new || same_code() {
        return None;
    }
    let changed = issue(Code::GoldenChanged, "a file that tests read, or compare their output with, was changed");
    let (Some(old), Some(new)) = (change.base.text(path), change.head.text(now)) else { return Some(changed) };
    let exempts =
        EXEMPTING.iter().any(|word| path.rsplit('/').next().is_some_and(|name| name.to_lowercase().contains(word)));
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
            !path.ends_with(".snap") && !turns_off && old.lines().all(|line| later.any(|found| found == line))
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
    match (only_more, exempts) {
        (true, false) => Some(note(issue)),
        (false, true) if added.is_none() => None,
        _ => Some(issue),
    }
}

/// Test code that cannot be parsed here is held to its lines that look like checks. They may move to another file.
pub(super) fn foreign(change: &Change, path: &str, checks: &Counts) -> Option<Finding> {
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
