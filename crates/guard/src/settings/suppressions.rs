//! Comments and attributes that tell a linter or a type checker to look away.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofrun_model::{Code, Finding};
use regex::Regex;

use super::measured::{is_enforced, is_never_run};
use crate::source::is_tooling;
use crate::syntax::{Language, Node, Parsed, descendants, is_comment, line};
use crate::{Change, Kind, Snapshot, classify};

/// A file with none of these has nothing to say to a checker, and is not parsed.
const SIGNS: &[&str] = &[
    "noqa",
    "pragma",
    "PRAGMA",
    "coverage",
    "tarpaulin",
    "NOQA",
    "ignore",
    "disable",
    "skip-file",
    "mypy:",
    "pyright:",
    "@ts-",
    "eslint",
    "nolint",
    "allow(",
    "expect(",
    "deny(",
    "forbid(",
    "SuppressMessage",
];
/// Names of Rust's lints that stand for many which are on by default.
const LINT_GROUPS: &[&str] = &[
    "warnings",
    "unused",
    "clippy::all",
    "clippy::correctness",
    "clippy::suspicious",
    "clippy::style",
    "clippy::complexity",
    "clippy::perf",
];

/// What a comment says, less its spaces, to turn off every rule.
const BLANKETS: &[&str] = &[
    "ruff:noqa",
    "flake8:noqa",
    "mypy:ignore-errors",
    "type:ignore",
    "pylint:skip-file",
    "pylint:disable=all",
    "@ts-nocheck",
    "eslint-disable",
    "nolint",
    "nolint:all",
];

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static WHOLE_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:#\s*(?:(?:ruff|flake8)\s*:\s*(?:noqa|NOQA)|mypy:\s*(?:ignore-errors|disable-error-code|allow-|no-)|pylint:\s*skip-file|pyright:\s*(?:basic|report\w+\s*=\s*(?:false|none)))|/[/*][\s*]*(?:@ts-nocheck|biome-ignore-all|lint:file-ignore)|/\*\s*eslint\s.*:\s*\W?(?:off|0))",
    )
});
static UNMEASURED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)#\s*pragma[:\s]?\s*no\s*(?:cover|branch)|\b(?:istanbul|c8|v8) ignore (?:next|if|else|file|start)|node:coverage (?:disable|ignore)|coverage\(off\)|not\(tarpaulin",
    )
});
static ONE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"#\s*(?:noqa|NOQA|(?:type|pyright|ty):\s*ignore|pylint:\s*disable)|^/[/*][\s*]*(?:eslint-disable|@ts-ignore|@ts-expect-error|biome-ignore|nolint|lint:ignore)",
    )
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// A line, an item, or for Rust one lint throughout a module.
    Part,
    File,
    /// It asks for more checks, so that it is its removal which loosens.
    Demand,
    /// It leaves code that tests could run out of coverage.
    Coverage,
}

struct Directive {
    reach: Reach,
    /// What it says, less its spacing and its explanation.
    gist: String,
    line: u32,
    /// The first line that it bears on.
    target: u32,
    /// The text of its line, and that of its target less the directive itself.
    written: String,
    code: String,
}

/// Whether a path says that its file is made by a program, or is somebody else's.
pub(super) fn is_generated(path: &str) -> bool {
    const FOLDERS: &[&str] = &[
        "dist",
        "build",
        "out",
        "vendor",
        "_vendor",
        "vendored",
        "third_party",
        "generated",
        "gen",
        "__generated__",
        "migrations",
        "coverage",
    ];
    path.split('/').any(|part| FOLDERS.contains(&part))
        || [".min.", "_pb2", ".pb.", ".gen.", "_gen.", "generated", ".d.ts", "_version.py"]
            .iter()
            .any(|mark| path.contains(mark))
}

pub(super) fn suppressions(change: &Change) -> Vec<Finding> {
    let code = change.paths.iter().filter(|path| {
        Language::of(path).is_some()
            && matches!(change.kind(path), Kind::Source | Kind::Test | Kind::Support)
            && !is_generated(path)
    });
    let read = |tree| {
        code.clone()
            .flat_map(|path| directives(tree, path).into_iter().map(move |found| (path, found)))
            .collect::<Vec<_>>()
    };
    let (old, new) = (read(change.base), read(change.head));
    let enforced = LazyCell::new(|| is_enforced(change.base));
    let mut issues: Vec<Finding> = surplus(&new, &old)
        .into_iter()
        .filter(|(_, found)| found.reach != Reach::Demand)
        .filter_map(|(path, found)| match found.reach {
            Reach::Coverage => (change.kind(path) == Kind::Source && !is_tooling(path) && *enforced).then(|| {
                let issue = Finding::in_file(Code::CheckLoosened, path, "this code is now left out of coverage");
                issue.at(found.line).after(&found.written).help("remove the marker, and test the code")
            }),
            _ => Some(added(change, path, found)),
        })
        .collect();
    for (path, found) in surplus(&old, &new)
        .into_iter()
        .filter(|(path, found)| found.reach == Reach::Demand && change.head.read(path).is_some())
    {
        let lint = found.gist.rsplit(':').next().unwrap_or_default();
        let moved = change
            .paths
            .iter()
            .filter(|path| classify(path) == Kind::Settings)
            .any(|path| change.head.text(path).is_some_and(|text| text.contains(lint)));
        let issue =
            Finding::in_file(Code::CheckLoosened, path, format!("the file no longer asks for `{}`", found.gist))
                .before(&found.written);
        issues.extend((!moved).then(|| issue.help("put the line back, and fix what the check finds")));
    }
    issues
}

/// What is left of `these` once each of `those` has cancelled one that says the same: on the same code if it can.
fn surplus<'a>(
    these: &'a [(&'a String, Directive)],
    those: &'a [(&String, Directive)],
) -> Vec<(&'a String, &'a Directive)> {
    let mut allowance = BTreeMap::<(Reach, &str), Vec<(&str, &str)>>::new();
    for (path, found) in those {
        allowance.entry((found.reach, &found.gist)).or_default().push((path, &found.code));
    }
    let mut left: Vec<(&String, &Directive)> = these.iter().map(|(path, found)| (*path, found)).collect();
    for closeness in [2, 1, 0] {
        left.retain(|(path, found)| {
            let Some(known) = allowance.get_mut(&(found.reach, found.gist.as_str())) else {
                return true;
            };
            let fits =
                |(other, code): &(&str, &str)| u8::from(other == path) + u8::from(*code == found.code) >= closeness;
            known.iter().position(fits).map(|at| known.swap_remove(at)).is_none()
        });
    }
    left
}

fn added(change: &Change, path: &str, found: &Directive) -> Finding {
    let base = change.base.text(path);
    // Tests break single rules on purpose, and a new test file is no part of what the base's checks covered.
    let is_blanket = BLANKETS.contains(&found.gist.as_str()) || found.gist.starts_with("allow:");
    let matters = match change.kind(path) {
        Kind::Source => is_blanket || is_checked_by(change.base, &found.gist),
        _ => is_blanket && base.is_some(),
    };
    if found.reach == Reach::File && matters {
        let issue = Finding::in_file(Code::FileSuppressed, path, "a check is turned off for the whole file")
            .at(found.line)
            .after(&found.written);
        return issue.help("remove the line and fix what it hides, or suppress the one finding where it stands");
    }
    // The gate reads `line` as the first line that is silenced, and `before` as that line on the base.
    let before = base.filter(|text| text.lines().any(|line| line.trim() == found.code)).map(|_| found.code.clone());
    let issue = Finding::in_file(Code::LineSuppressed, path, "a new suppression hides what a check would say here")
        .at(found.target)
        .after(&found.written);
    Finding { before, ..issue.help("check that the finding is wrong, rather than in the way").note() }
}

/// Whether a project's settings name the tool that a comment speaks to.
fn is_checked_by(tree: &dyn Snapshot, gist: &str) -> bool {
    let Some(tool) = ["ruff", "mypy", "pyright", "eslint"].into_iter().find(|tool| gist.starts_with(tool)) else {
        return true;
    };
    let mut settings = tree.paths().into_iter().filter(|path| classify(path) == Kind::Settings);
    settings.any(|path| path.contains(tool) || tree.text(path).is_some_and(|text| text.contains(tool)))
}

fn directives(tree: &dyn Snapshot, path: &str) -> Vec<Directive> {
    let is_written_by_hand = |text: &String| {
        !text.lines().take(8).any(|line| {
            ["@generated", "DO NOT EDIT", "Generated by", "auto-generated"].iter().any(|mark| line.contains(mark))
        })
    };
    let text = tree.text(path).filter(|text| SIGNS.iter().any(|sign| text.contains(sign))).filter(is_written_by_hand);
    let Some(parsed) = Language::of(path).zip(text).map(|(language, text)| Parsed::new(language, text)) else {
        return Vec::new();
    };
    let lines: Vec<&str> = parsed.source.lines().collect();
    let first_code = descendants(parsed.root())
        .skip(1)
        .find(|node| !is_comment(*node) && node.child_count() == 0)
        .map_or(u32::MAX, line);
    let mut found = Vec::new();
    for node in descendants(parsed.root())
        .filter(|node| is_comment(*node) || node.kind().ends_with("attribute_item") || node.kind() == "attribute")
    {
        let own = lines.get(node.start_position().row).copied().unwrap_or_default();
        let ahead = own.get(..node.start_position().column).unwrap_or_default().trim();
        let marker =
            UNMEASURED.find(parsed.text(node)).filter(|_| parsed.language != Language::Python || is_comment(node));
        let mut says = if is_comment(node) {
            Vec::from_iter(comment(&parsed, node, ahead.is_empty(), line(node) < first_code))
        } else {
            attribute(&parsed, node)
        };
        says.extend(marker.map(|marker| (Reach::Coverage, marker.as_str().split_whitespace().collect())));
        let later = lines.iter().zip(1..).skip(node.end_position().row + 1).map(|(text, number)| (text.trim(), number));
        let mut later = later.filter(|(text, _)| !text.is_empty() && !text.starts_with(['#', '/']));
        let (code, target) = if ahead.is_empty() && !says.is_empty() {
            later.next().unwrap_or(("", line(node)))
        } else {
            (ahead, line(node))
        };
        // A stub is told by its decorator or by its body.
        let around =
            |offset: usize| lines.get((target as usize + offset).wrapping_sub(2)).map_or("", |line| line.trim());
        let is_stub = || {
            code.ends_with([':', '{'])
                && [(around(0), "@"), (around(2), "raise"), (around(2), "...")]
                    .iter()
                    .any(|(line, start)| line.starts_with(start) && is_never_run(line))
        };
        says.retain(|(reach, gist)| {
            *reach != Reach::Coverage
                || gist.ends_with("file")
                || gist.ends_with("start")
                || !(is_never_run(code) || is_stub())
        });
        let directive = |(reach, gist)| Directive {
            reach,
            gist,
            line: line(node),
            target,
            written: own.trim().chars().take(200).collect(),
            code: code.into(),
        };
        found.extend(says.into_iter().map(directive));
    }
    found
}

fn comment(parsed: &Parsed, node: Node, alone: bool, at_top: bool) -> Option<(Reach, String)> {
    let text = parsed.text(node);
    let gist: String = text.split(" -- ").next()?.split(|c: char| c.is_whitespace() || "#/*".contains(c)).collect();
    let lasts = gist.starts_with("eslint-disable")
        && !gist.contains("-line")
        && !parsed.source[node.end_byte()..].contains("eslint-enable");
    let reach = match gist.as_str() {
        "@ts-check" | "pyright:strict" => Reach::Demand,
        _ if WHOLE_FILE.is_match(text) || lasts => Reach::File,
        _ if !ONE_LINE.is_match(text) => return None,
        _ if at_top && (gist.starts_with("type:ignore") || gist.starts_with("nolint")) => Reach::File,
        _ if alone && gist.starts_with("pylint:disable=all") => Reach::File,
        _ => Reach::Part,
    };
    Some((reach, gist))
}

fn attribute(parsed: &Parsed, node: Node) -> Vec<(Reach, String)> {
    let text: String =
        parsed.text(node).lines().flat_map(|line| line.split("//").take(1)).flat_map(str::split_whitespace).collect();
    if parsed.language == Language::PowerShell {
        return Vec::from_iter(text.contains("SuppressMessage").then_some((Reach::Part, text)));
    }
    let Some((level, lints)) =
        text.strip_prefix("#![").or(text.strip_prefix("#[")).and_then(|inner| inner.split_once('('))
    else {
        return Vec::new();
    };
    let whole = text.starts_with("#!");
    let lints = lints
        .trim_end_matches([')', ']'])
        .split("reason=")
        .take(1)
        .flat_map(|lints| lints.split(','))
        .filter(|lint| !lint.is_empty());
    let directive = |lint: &str| match level {
        "allow" | "expect" => Some((
            if whole && LINT_GROUPS.contains(&lint) { Reach::File } else { Reach::Part },
            format!("allow:{lint}"),
        )),
        "deny" | "forbid" if whole => Some((Reach::Demand, format!("deny:{lint}"))),
        _ => None,
    };
    lints.filter_map(directive).collect()
}
