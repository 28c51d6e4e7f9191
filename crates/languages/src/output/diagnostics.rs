//! The findings of compilers, type checkers and linters, in the formats that they print by default.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::{normalize, strip_colour};
use crate::Ecosystem;
use crate::run::context::within;

static OWN_FORMATS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    Ecosystem::list(|it| it.output.findings).map(|format| Regex::new(format).expect("the pattern is valid")).collect()
});

/// One finding of a compiler, type checker or linter. Compare two runs by file, rule and message, counting repeats.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// From the repository's root. Empty where the tool names none, as `grep -n` does for a single file.
    pub file: String,
    pub line: Option<u32>,
    pub rule: Option<String>,
    /// Without line numbers.
    pub message: String,
}

/// The findings in the output of a command that ran in the folder `dir` (a component's `path`) of the tree at `root`.
pub fn diagnostics(output: &str, root: &Path, dir: &str) -> Vec<Diagnostic> {
    let mut plain = strip_colour(output);
    if let Ok(real) = root.canonicalize() {
        plain = plain.replace(&*real.to_string_lossy(), &root.to_string_lossy());
    }
    let (packages, lines): (Vec<_>, Vec<_>) =
        plain.lines().map(|line| unprefixed(line.trim_end(), &root.join(dir))).unzip();
    let mut reader = Reader { root, dir, package: "", found: Vec::new(), seen: HashSet::new() };
    let mut heading = "";
    for (index, line) in lines.iter().enumerate() {
        reader.package = packages[index];
        let arrow = regex!(r"^ *--> (?<file>.+?)(?::cell \d+)?:(?<line>\d+):(?<column>\d+)$");
        let indented =
            regex!(r"^ +(?<line>\d+):(?<column>\d+) +(?:error|warning) +(?<message>.+?)(?:  +(?<rule>[@\w/-]+))?$");
        let underlined = regex!(r"^(?<file>\S+?)(?::(?<line>\d+):(?<column>\d+))? (?<rule>[\w/]+) .*━{3}");
        let one_line = regex!(concat!(
            r"^(?:  |vet: )?(?<file>[^\s:|][^:|]*?)",
            r"(?::(?<line>\d+)(?::(?<column>\d+))?(?::\d+:\d+)?(?::| - )|\((?<row>\d+),(?<cell>\d+)\):) *(?<message>.+)$",
        ));
        if let Some(place) = arrow.captures(line) {
            // rustc and ruff put the place under the message. Under a note, it belongs to the finding above.
            let title = lines[index.saturating_sub(1)];
            if !regex!(r"^(note|help|info)\b|^\s|^$").is_match(title) {
                reader.add(&place["file"], &place, title);
            }
        } else if let Some(found) = indented.captures(line) {
            reader.add(heading, &found, &found["message"]);
        } else if let Some(found) = underlined.captures(line) {
            let text = lines[index + 1..].iter().map(|line| line.trim()).find(|line| !line.is_empty());
            reader.add(
                &found["file"],
                &found,
                text.unwrap_or_default().trim_start_matches(['×', '!', 'i', '✖', '⚠', 'ℹ']),
            );
        } else if let Some(found) = one_line.captures(line).filter(|found| reader.is_file(&found["file"])) {
            if !regex!(r"^(note|information|help):( |$)").is_match(&found["message"]) {
                let rest = lines[index + 1..].iter().take_while(|line| !one_line.is_match(line));
                reader.add(&found["file"], &found, &unwrapped(&found["message"], rest));
            }
        } else if let Some(found) = OWN_FORMATS.iter().find_map(|format| format.captures(line)) {
            reader.add(&found["file"], &found, found.name("message").map_or("is not formatted", |text| text.as_str()));
        } else if let Some(found) = regex!(r"^(?<line>\d+):(?<message>.*)$").captures(line) {
            if !regex!(r"^\d\d:\d\d\b").is_match(&found["message"]) {
                reader.add("", &found, &found["message"]);
            }
        } else if !line.is_empty() && !line.starts_with(' ') {
            heading = line;
        }
    }
    reader.found
}

/// mypy's `pretty` wraps a message, at places that move with its line number. The rule comes last.
fn unwrapped<'a>(first: &str, rest: impl Iterator<Item = &'a &'a str>) -> String {
    let rest: Vec<_> = rest.take_while(|line| !line.is_empty() && !line.starts_with(' ')).copied().collect();
    let whole = [&[first], &rest[..]].concat().join(" ");
    match regex!(r"^(error: .*?) +(\[[a-z-]+\])$").captures(&whole) {
        Some(found) => format!("{}  {}", &found[1], &found[2]),
        None => first.into(),
    }
}

/// pnpm puts a package's folder and script before each line of its output, and turbo its name and script.
fn unprefixed<'a>(line: &'a str, dir: &Path) -> (&'a str, &'a str) {
    let prefix = regex!(r"^(?:(?<folder>[\w@./-]+) [a-z][a-z:-]*|[\w@/-]+:[a-z][a-z:-]*):(?: |$)").captures(line);
    let Some(prefix) = prefix else { return ("", line) };
    match prefix.name("folder").map(|folder| folder.as_str()) {
        Some(folder) if !dir.join(folder).is_dir() => ("", line),
        folder => (folder.unwrap_or_default(), &line[prefix[0].len()..]),
    }
}

struct Reader<'a> {
    root: &'a Path,
    dir: &'a str,
    /// The folder, from `dir`, of the workspace's package that printed the current line.
    package: &'a str,
    found: Vec<Diagnostic>,
    /// cargo repeats a finding for each target that compiles its file.
    seen: HashSet<String>,
}

impl Reader<'_> {
    fn is_file(&self, text: &str) -> bool {
        regex!(r"^\S+\.[A-Za-z]\w*$").is_match(text) || self.root.join(self.dir).join(self.package).join(text).is_file()
    }

    fn add(&mut self, path: &str, place: &Captures, text: &str) {
        let number = |names: [&str; 2]| names.iter().find_map(|name| place.name(name)?.as_str().parse::<u32>().ok());
        let (line, column) = (number(["line", "row"]), number(["column", "cell"]));
        let file = if path.is_empty() { String::new() } else { self.locate(path) };
        let (rule, message) = split_rule(text.trim());
        let rule = place.name("rule").map(|rule| rule.as_str().to_owned()).or(rule);
        let message = normalize(&message.replace(&format!("{}/", self.root.display()), ""));
        if self.seen.insert(format!("{file}:{line:?}:{column:?}:{rule:?}:{message}")) {
            self.found.push(Diagnostic { file, line, rule, message });
        }
    }

    /// Tools print paths from where they run, but cargo from its workspace.
    fn locate(&self, path: &str) -> String {
        let start = self.root.join(self.dir).join(self.package);
        let mut folders = start.ancestors().take_while(|folder| folder.starts_with(self.root));
        let folder = folders.find(|folder| folder.join(path).exists()).unwrap_or(&start);
        within(self.root, &folder.join(path)).unwrap_or_else(|| path.into())
    }
}

fn split_rule(text: &str) -> (Option<String>, String) {
    let shapes = [
        // rustc and ty; tsc
        regex!(r"^(?:error|warning)(?:\[| )(?<rule>[\w:-]+)\]?: (?<message>.*)"),
        // pylint; ruff and flake8
        regex!(r"^(?<rule>[A-Z]\d{4}|invalid-syntax): (?<message>.*)"),
        regex!(r"^(?<rule>[A-Z]{1,5}\d{2,4}) (?:\[\*\] )?(?<message>.*)"),
        // mypy; pyright; golangci-lint
        regex!(r"^(?:error|warning): (?<message>.*?)(?:  \[| \()(?<rule>report\w+|[a-z-]+)[\])]$"),
        regex!(r"^(?:(?:error|warning): )?(?<message>.*)"),
    ];
    let found = shapes.iter().find_map(|shape| shape.captures(text));
    found.map_or((None, text.into()), |found| {
        (found.name("rule").map(|rule| rule.as_str().into()), found["message"].into())
    })
}
