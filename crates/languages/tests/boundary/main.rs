//! No source outside a language's folder names that language, its extensions or its tools.
//!
//! The names come from the registrations. Comments may give examples, and tests may name anything.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use proofrun_languages::Language;
use proofrun_languages::ecosystem::{Ecosystem, matches};
use regex::Regex;
use tree_sitter::{Node, Parser};
use walkdir::WalkDir;

/// Files from `crates/`, the names that they may use, and why.
const EXCEPTIONS: &[(&str, &str, &str)] = &[
    ("languages/src/lib.rs", "*", "the registration"),
    ("cli/src/commands/demo.rs", "*", "the demo's sample project"),
    ("cli/src/commands/fleet/absent.rs", "cargo", "help: how to install proofrun itself"),
    ("cli/src/commands/check/inspection.rs", ".py", "help: a sample path"),
    ("config/src/agent.rs", "*py*", "help: a sample command"),
    ("sandbox/src/denial.rs", "C*", "help: a sample variable"),
    ("agents/src/programs/opencode.rs", "*", "that agent's own settings and plug-ins"),
    ("bench/src/names.rs", "unittest*", "how SWE-bench's data spells a test"),
    ("guard/src/classify.rs", "unittest", "an ending of test files' names in any language"),
];

/// These are also plain English, so they count only as a whole string, or before `test`.
const ORDINARY: [&str; 5] = ["go", "node", "bundle", "gem", "others"];

struct Names {
    in_text: Regex,
    extensions: BTreeSet<&'static str>,
    /// In lower case.
    words: BTreeSet<String>,
}

impl Names {
    fn registered() -> Self {
        let programs = Ecosystem::list(|it| it.projects.programs).chain(Ecosystem::list(|it| it.logins.programs));
        let names = Ecosystem::all().map(|it| it.name).chain(programs).map(str::to_lowercase);
        let mut words: BTreeSet<_> = names.chain(language_folders()).collect();
        words.retain(|word| !ORDINARY.contains(&word.as_str()));

        let files = Ecosystem::all().flat_map(|Ecosystem { projects, paths, packages, builds, logins, .. }| {
            let of_projects = [projects.manifests, projects.lock_files, paths.settings, paths.setup, paths.hooks];
            let of_tools = [packages.variables, packages.settings, packages.folders, builds.selectors, logins.files];
            let marks = packages.environment.iter().map(|it| &it.mark);
            of_projects.into_iter().chain(of_tools).chain([paths.litter]).flatten().chain(marks)
        });
        // What is left of `requirements*` is a plain word.
        let pieces = files.filter_map(|pattern| pattern.split('*').max_by_key(|piece| piece.len()));
        let files = pieces.filter(|piece| !piece.chars().all(|letter| letter.is_ascii_lowercase()));
        let files: Vec<_> = files.map(|piece| regex::escape(piece.trim_end_matches('/'))).collect();

        let own = Ecosystem::all().filter(|it| it.name != "others");
        let extensions: BTreeSet<_> = own.flat_map(Ecosystem::extensions).collect();
        let pattern = format!(
            r"(?-u)\b(?i:{})\b|{}|\.(?:{})\b|\b(?:{}) (?:--)?test\b",
            Vec::from_iter(words.iter().cloned()).join("|"),
            files.join("|"),
            Vec::from_iter(extensions.iter().copied()).join("|"),
            ORDINARY.join("|"),
        );
        Self { in_text: Regex::new(&pattern).unwrap(), extensions, words }
    }

    fn in_text<'a>(&self, text: &'a str) -> Vec<&'a str> {
        if self.extensions.contains(text) || ORDINARY.contains(&text) {
            return vec![text];
        }
        self.in_text.find_iter(text).map(|found| found.as_str()).collect()
    }

    /// `PowerShell`, `cargo_caches` and `is_pytest` each name one.
    fn is_in_identifier(&self, identifier: &str) -> bool {
        let parts = identifier.split('_').flat_map(|part| {
            let starts = part.match_indices(char::is_uppercase).map(|(at, _)| at).chain([0, part.len()]);
            let starts = Vec::from_iter(BTreeSet::from_iter(starts));
            Vec::from_iter(starts.windows(2).map(|ends| &part[ends[0]..ends[1]]).chain([part]))
        });
        identifier == "Go" || parts.chain([identifier]).any(|part| self.words.contains(&part.to_lowercase()))
    }

    /// Each name that a file uses, with its line.
    fn in_file<'a>(&self, path: &str, text: &'a str) -> Vec<(usize, &'a str)> {
        if !path.ends_with(".rs") {
            let lines = text.lines().enumerate().filter(|(_, line)| !line.starts_with([';', '#']));
            return lines.flat_map(|(at, line)| self.in_text(line).into_iter().map(move |it| (at + 1, it))).collect();
        }
        let mut parser = Parser::new();
        parser.set_language(&(Language::of(path).unwrap().grammar)()).unwrap();
        let mut found = Vec::new();
        self.visit(parser.parse(text, None).unwrap().root_node(), text, &mut found);
        found
    }

    fn visit<'a>(&self, node: Node, text: &'a str, found: &mut Vec<(usize, &'a str)>) {
        let (source, line) = (&text[node.byte_range()], node.start_position().row + 1);
        match node.kind() {
            // It names a file of proofrun's own.
            "macro_invocation" if source.starts_with("include_str!") => {}
            "string_literal" | "raw_string_literal" => {
                let content = source.trim_start_matches(['b', 'r', '#']).trim_end_matches('#').trim_matches('"');
                found.extend(self.in_text(content).into_iter().map(|name| (line, name)));
            }
            kind if kind.ends_with("identifier") && self.is_in_identifier(source) => found.push((line, source)),
            _ => {
                let mut is_test = false;
                for child in node.named_children(&mut node.walk()) {
                    if child.kind() == "attribute_item" {
                        is_test |= &text[child.byte_range()] == "#[cfg(test)]";
                    } else if !std::mem::take(&mut is_test) {
                        self.visit(child, text, found);
                    }
                }
            }
        }
    }
}

fn crates() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folders of `src/` that define an `Ecosystem` or a `Language`.
fn language_folders() -> Vec<String> {
    let defines = Regex::new(r"\(\) -> Ecosystem \{|static \w+: Language =").unwrap();
    let files = WalkDir::new(crates().join("languages/src")).min_depth(2).max_depth(2).into_iter().flatten();
    let defining = files.filter(|file| fs::read_to_string(file.path()).is_ok_and(|text| defines.is_match(&text)));
    defining.map(|file| file.path().parent().unwrap().file_name().unwrap().to_str().unwrap().into()).collect()
}

#[test]
fn nothing_outside_a_languages_folder_names_it() {
    let (names, folders) = (Names::registered(), language_folders());
    let (mut faults, mut scanned) = (Vec::new(), 0);
    for file in WalkDir::new(crates()).sort_by_file_name().into_iter().flatten().filter(|it| it.path().is_file()) {
        let path = file.path().strip_prefix(crates()).unwrap().to_str().unwrap();
        let is_own = folders.iter().any(|folder| path.starts_with(&format!("languages/src/{folder}/")));
        if is_own || !matches!(path.split('/').nth(1), Some("src" | "prompts")) || path.ends_with("/tests.rs") {
            continue;
        }
        scanned += 1;
        for (line, name) in names.in_file(path, &fs::read_to_string(file.path()).unwrap()) {
            if !EXCEPTIONS.iter().any(|(files, names, _)| matches(files, path) && matches(names, name)) {
                faults.push(format!("crates/{path}:{line}: {name}"));
            }
        }
    }
    assert!(scanned > 100, "only {scanned} files were found");
    assert!(faults.is_empty(), "ask `Ecosystem` or `Language` in place of these:\n{}", faults.join("\n"));
}

#[test]
fn names_are_found_in_code_and_not_in_comments_or_tests() {
    let names = Names::registered();
    for code in [
        r#"fn f() { path.ends_with(".py") }"#,
        r#"fn f() { matches!(extension, "rs") }"#,
        r#"fn f() { which("go") }"#,
        r#"const A: &str = "then go test ./...";"#,
        r#"const A: &str = r"\bpnpm\b install, or npm ci";"#,
        r#"fn f() { has("web/package.json") }"#,
        r#"fn f() { var("UV_INDEX_URL") }"#,
        "fn f() { kind == Kind::PowerShell }",
        "fn f() { kind == Kind::Go }",
        "struct A { cargo_caches: u8 }",
    ] {
        assert!(!names.in_file("a.rs", code).is_empty(), "{code}");
    }
    for code in [
        "// As pytest does.\nfn trust(node: Node) {}",
        r#"const A: &str = "go on with a.json";"#,
        "#[cfg(test)]\nmod tests { const A: &str = \"a.py\"; }",
    ] {
        assert_eq!(names.in_file("a.rs", code), [], "{code}");
    }
}
