//! Finds the settings that one folder's files give each tool.

use serde_json::Value;

use super::commands::options;
use super::formats::parse;
use super::setting::{Setting, key_of};
use super::tools::Tool;
use crate::Snapshot;
use crate::trace::{folder_of, folders_above, join};

const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "ts", "mts", "cts", "json", "jsonc", "yaml", "yml", "toml"];

const PYTEST: &[(&str, &str)] = &[
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", ""),
    (".pytest.ini", ""),
    ("pyproject.toml", "tool/pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
];

/// Where each tool looks, in its order: a file, and the part of it that is the tool's. The first that is there is
/// the only one read. A name that ends in a dot takes any ending, and a part that ends in `*` takes any section.
const PLACES: &[(Tool, &[(&str, &str)])] = &[
    // Before pytest, whose options for coverage win.
    (
        Tool::Coverage,
        &[
            (".coveragerc", ""),
            (".coveragerc.toml", ""),
            ("setup.cfg", "coverage:*"),
            ("tox.ini", "coverage:*"),
            ("pyproject.toml", "tool/coverage"),
        ],
    ),
    (Tool::Codecov, &[("codecov.", ""), (".codecov.", ""), (".github/codecov.", ""), (".github/.codecov.", "")]),
    (Tool::Pytest, PYTEST),
    (Tool::Pytest, &[("conftest.py", "")]),
    (Tool::Ruff, &[(".ruff.toml", ""), ("ruff.toml", ""), ("pyproject.toml", "tool/ruff")]),
    (
        Tool::Flake8,
        &[("setup.cfg", "flake8"), ("tox.ini", "flake8"), (".flake8", "flake8"), ("pyproject.toml", "tool/flake8")],
    ),
    (Tool::Pylint, &[("pylintrc", ""), (".pylintrc", ""), ("pyproject.toml", "tool/pylint")]),
    (
        Tool::Mypy,
        &[("mypy.ini", "mypy*"), (".mypy.ini", "mypy*"), ("pyproject.toml", "tool/mypy"), ("setup.cfg", "mypy*")],
    ),
    (Tool::Pyright, &[("pyrightconfig.json", ""), ("pyproject.toml", "tool/pyright")]),
    (Tool::Jest, &[("jest.config.", ""), ("package.json", "jest")]),
    (Tool::Vitest, &[("vitest.config.", ""), ("vite.config.", "")]),
    (Tool::Mocha, &[(".mocharc.", ""), ("package.json", "mocha")]),
    (Tool::Ava, &[("ava.config.", ""), ("package.json", "ava")]),
    (Tool::Bun, &[("bunfig.toml", "test")]),
    (
        Tool::Nyc,
        &[
            (".nycrc", ""),
            (".nycrc.", ""),
            ("nyc.config.", ""),
            (".c8rc", ""),
            (".c8rc.", ""),
            ("package.json", "nyc"),
            ("package.json", "c8"),
        ],
    ),
    (Tool::Eslint, &[("eslint.config.", ""), (".eslintrc.", ""), (".eslintrc", ""), ("package.json", "eslintConfig")]),
    (Tool::Eslint, &[(".eslintignore", "")]),
    (Tool::Biome, &[("biome.", "")]),
    (Tool::Tsc, &[("tsconfig.json", ""), ("jsconfig.json", "")]),
    (Tool::Npm, &[(".npmrc", "")]),
    (Tool::CargoTest, &[("Cargo.toml", "")]),
    (Tool::CargoTest, &[(".config/nextest.toml", "")]),
    (Tool::CargoTest, &[(".cargo/config", ""), (".cargo/config.toml", "")]),
    (Tool::Clippy, &[("Cargo.toml", "")]),
    (Tool::Clippy, &[("clippy.toml", ""), (".clippy.toml", "")]),
    (Tool::Clippy, &[(".cargo/config", ""), (".cargo/config.toml", "")]),
    (Tool::Golangci, &[(".golangci.", "")]),
    (Tool::Pester, &[("PesterConfiguration.psd1", "")]),
    (Tool::ScriptAnalyzer, &[("PSScriptAnalyzerSettings.psd1", "")]),
    (
        Tool::Linter,
        &[
            ("lint.config.", ""),
            (".lintrc.", ""),
            (".lintrc", ""),
            ("lint.json", ""),
            ("lint.toml", ""),
            ("lint.ini", ""),
            ("lint.cfg", ""),
            ("setup.cfg", "lint"),
            ("tox.ini", "lint"),
            ("pyproject.toml", "tool/lint"),
            ("package.json", "lint"),
        ],
    ),
    (Tool::Proofrun, &[("proofrun.toml", "")]),
];

/// Keys that only group others, and are left out of the names.
const GROUPS: &[&str] = &[
    "",
    "pytest",
    "inioptions",
    "lint",
    "compileroptions",
    "overrides",
    "override",
    "workspace",
    "linter",
    "messagescontrol",
    "main",
    "master",
    "profile",
    "default",
    "component",
    "build",
    "executionenvironments",
];
/// Keys that say for which files the rest of their object holds.
const SCOPES: &[&str] = &["files", "module", "includes", "root", "path"];
/// How many files may extend one another.
const EXTENSIONS: usize = 5;

#[derive(Default)]
pub(super) struct Configs {
    pub(super) settings: Vec<Setting>,
    /// Each file that configures a tool, even with nothing.
    pub(super) files: Vec<(Tool, String)>,
    /// The tools whose file cannot be read.
    pub(super) broken: Vec<Tool>,
}

pub(super) fn configs(tree: &dyn Snapshot, folder: &str) -> Configs {
    let mut found = Configs::default();
    for (tool, places) in PLACES {
        let named = places.iter().flat_map(|(name, part)| {
            let endings = if name.ends_with('.') { SCRIPTS } else { &[""] };
            endings.iter().map(move |ending| (join(folder, &format!("{name}{ending}")), *part))
        });
        for (path, part) in named {
            let Some(text) = tree.text(&path) else { continue };
            let Some(whole) = parse(&path, &text) else {
                found.broken.push(*tool);
                break;
            };
            if let Some(own) = section(&whole, part) {
                let mut reader = Reader { tool: *tool, file: &path, settings: &mut found.settings };
                reader.extended(tree, &own, &path, EXTENSIONS);
                found.files.push((*tool, path));
                break;
            }
        }
    }
    found
}

/// The values of one of pytest's options, from the nearest folder at or above `folder` that sets it.
pub(crate) fn pytest_option(tree: &dyn Snapshot, folder: &str, option: &str) -> Vec<String> {
    let sets_it = |folder: &&str| {
        PYTEST.iter().any(|(name, _)| tree.text(&join(folder, name)).is_some_and(|text| text.contains(option)))
    };
    let inner = join(folder, "file");
    let settings = folders_above(&inner).find(sets_it).map(|folder| configs(tree, folder).settings).unwrap_or_default();
    settings
        .into_iter()
        .rfind(|setting| setting.key == key_of(option))
        .map(|setting| setting.values)
        .unwrap_or_default()
}

fn section(whole: &Value, part: &str) -> Option<Value> {
    let Some(start) = part.strip_suffix('*') else {
        return if part.is_empty() { Some(whole) } else { whole.pointer(&format!("/{part}")) }.cloned();
    };
    let sections = whole.as_object()?.iter().filter_map(|(name, values)| {
        let mut values = values.clone();
        if let Some(modules) = name.strip_prefix(start)?.strip_prefix('-') {
            values["module"] = modules.split(',').map(str::trim).collect();
        }
        Some(values)
    });
    Some(sections.collect::<Vec<_>>()).filter(|sections| !sections.is_empty()).map(Value::from)
}

struct Reader<'a> {
    tool: Tool,
    file: &'a str,
    settings: &'a mut Vec<Setting>,
}

impl Reader<'_> {
    /// Reads a file's settings, after those of any file of the project that it extends.
    fn extended(&mut self, tree: &dyn Snapshot, own: &Value, path: &str, room: usize) {
        let parents = ["extends", "extend"].iter().filter_map(|key| own.get(key)).flat_map(leaves);
        for parent in parents.filter(|_| room > 0).flat_map(|parent| [format!("{parent}.json"), parent]) {
            let path = join(folder_of(path), &parent);
            if let Some(whole) = tree.text(&path).and_then(|text| parse(&path, &text)) {
                Reader { tool: self.tool, file: &path, settings: self.settings }.extended(
                    tree,
                    &whole,
                    &path,
                    room - 1,
                );
            }
        }
        self.read("", own, &[]);
    }

    fn read(&mut self, name: &str, value: &Value, scope: &[String]) {
        let key = key_of(name);
        match value {
            Value::Object(files) if key.ends_with("perfileignores") => {
                files
                    .iter()
                    .for_each(|(pattern, codes)| self.read("extend-ignore", codes, std::slice::from_ref(pattern)));
            }
            Value::String(lines) if key == "perfileignores" => {
                let entries = lines.replace(": ", ":").replace(", ", ",");
                for (pattern, codes) in entries.split_whitespace().filter_map(|entry| entry.split_once(':')) {
                    self.read("extend-ignore", &codes.into(), &[pattern.into()]);
                }
            }
            // A lint's level may stand in a table, beside its options.
            Value::Object(members) if members.contains_key("level") => self.read(name, &members["level"], scope),
            Value::Object(members) => {
                members.iter().for_each(|(member, inner)| self.member(name, member, inner, scope))
            }
            Value::Array(blocks) if blocks.iter().any(Value::is_object) && !key.starts_with("rules.") => {
                blocks.iter().filter(|block| block.is_object()).for_each(|block| self.block(name, block, scope));
            }
            _ if key == "addopts" || key.ends_with("rustflags") => {
                let words = value.as_str().map_or_else(|| leaves(value), |line| shlex::split(line).unwrap_or_default());
                self.settings.extend(options(self.tool, &words, self.file));
            }
            _ => self
                .settings
                .push(Setting { scope: scope.to_vec(), ..Setting::new(self.tool, name, leaves(value), self.file) }),
        }
    }

    fn member(&mut self, outer: &str, member: &str, value: &Value, scope: &[String]) {
        let groups = GROUPS.contains(&key_of(member).as_str())
            || (self.tool == Tool::Vitest && member == "test")
            || (self.tool == Tool::Coverage && ["tool", "coverage", "run", "report"].contains(&member));
        match outer {
            "" if groups && (value.is_object() || value[0].is_object()) => self.read("", value, scope),
            "" => self.read(member, value, scope),
            _ => self.read(&format!("{outer}.{member}"), value, scope),
        }
    }

    /// One object of a list, which may hold for some files only.
    fn block(&mut self, name: &str, block: &Value, outer: &[String]) {
        let limited = !matches!(self.tool, Tool::Proofrun | Tool::CargoTest | Tool::Ava | Tool::Coverage)
            && (self.tool != Tool::Mypy || block.get("module").is_some());
        let by = SCOPES.iter().copied().find(|key| limited && block.get(key).is_some());
        let module = |module: String| {
            let path = module.replace('.', "/");
            let plain = path.trim_end_matches("/*");
            [
                format!("**/{plain}.py"),
                format!("**/{plain}/__init__.py"),
                format!("**/{path}.py"),
                format!("**/{}", path.replace("/*", "/**")),
            ]
        };
        let scope = match by {
            Some("module") => leaves(&block["module"]).into_iter().flat_map(module).collect(),
            Some(key) => leaves(&block[key]),
            None => outer.to_vec(),
        };
        for (member, value) in block.as_object().into_iter().flatten().filter(|(member, _)| Some(member.as_str()) != by)
        {
            self.member(name, member, value, &scope);
        }
    }
}

pub(super) fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null | Value::Object(_) => Vec::new(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::String(text) => vec![text.trim().to_owned()],
        other => vec![other.to_string()],
    }
}
