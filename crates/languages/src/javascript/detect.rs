//! JavaScript and TypeScript packages, under npm, pnpm, yarn or bun.

use globset::{GlobBuilder, GlobSetBuilder};
use proofrun_config::Component;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::detect::folder::{Folder, split};
use crate::detect::{Detected, has_install_script, spaced, values};

pub(super) const LOCK_FILES: &[&str] =
    &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];
/// Runners that have no probe, and print TAP when their output is no terminal.
const TAP_RUNNERS: [&str; 5] = ["tap", "qunit", "zora", "pta", "brittle"];
/// A program that scripts run, and the package that brings it.
const TOOLS: [(&str, &str); 8] = [
    ("tsc", "typescript"),
    ("eslint", "eslint"),
    ("biome", "@biomejs/biome"),
    ("prettier", "prettier"),
    ("oxlint", "oxlint"),
    ("standard", "standard"),
    ("xo", "xo"),
    ("jshint", "jshint"),
];

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    // With no closing slash, since a borrowed folder is a link.
    let anywhere = ["node_modules", ".nyc_output/", ".eslintcache", "*.tsbuildinfo"].map(String::from).into();
    let own = folder.untracked(&["coverage/", ".yarn/install-state.gz", ".pnp.cjs", ".pnp.loader.mjs"]);
    [anywhere, own, folder.untracked(LOCK_FILES)].concat()
}

pub(super) fn covers(outer: &Folder, inner: &Folder) -> bool {
    members(outer).iter().any(|member| member.prefix == inner.prefix)
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Detected {
    if !folder.has("package.json") {
        return Detected::default();
    }
    let package = Package::new(folder);
    let (test, report) = package.test().map_or((None, None), |(test, report)| (Some(test), report));
    let installs = package.installs();
    // Links between a workspace's packages would lead back to the checkout.
    let linked = package.home.prefix != folder.prefix || !package.members.is_empty() || package.depends_on_folders();
    let runners = ["jest", "vitest", "mocha"].into_iter().filter(|runner| package.has(runner));
    // A build whose output is committed would change tracked files.
    let builds = installs && !folder.has_starting("dist/") && !folder.has_starting("build/");
    let configured = |starts: &[&str]| starts.iter().any(|start| folder.has_starting(start));
    let biome = configured(&["biome.json"]);
    let mut sources = Vec::new();
    let manifest = format!("{}package.json", folder.prefix);
    sources.extend(package.test_script().map(|_| ("test", manifest.clone())));
    // A script of one of these names, or else a tool on the paths that the project gives it, or else its usual command.
    let mut command = |key, names: &[&str], tools: &[(&str, bool)]| {
        let script = package.script(names, key == "format").map(|command| (command, Some(manifest.clone())));
        let (command, file) =
            script.or_else(|| tools.iter().find_map(|(tool, is_set_up)| package.tool(tool, *is_set_up)))?;
        sources.extend(file.map(|file| (key, file)));
        Some(command)
    };
    let types = ["typecheck", "type-check", "check-types", "check:types", "test:types"];
    let eslint = configured(&["eslint.config.", ".eslintrc"]);
    let component = Component {
        prepare: installs.then(|| package.install()),
        build: command("build", &["build"], &[]).filter(|_| builds),
        test,
        report,
        typecheck: command("typecheck", &types, &[("tsc --noEmit", folder.has("tsconfig.json"))]),
        lint: command("lint", &["lint"], &[("eslint .", eslint), ("biome lint .", biome)]),
        // Settings for prettier do not say which files it is for.
        format: command(
            "format",
            &["format", "fmt"],
            &[("prettier --write .", false), ("biome format --write .", biome)],
        ),
        ..Component::default()
    };
    let borrowable =
        (installs && !linked).then(|| ("node_modules", runners.map(|runner| format!(".bin/{runner}")).collect()));
    Detected { has_tests: component.test.is_some(), component, sources, borrowable }
}

struct Package<'a> {
    folder: &'a Folder<'a>,
    manifest: Value,
    /// The workspace that it belongs to, or else its own folder.
    home: Folder<'a>,
    members: Vec<Folder<'a>>,
    manager: &'static str,
}

impl<'a> Package<'a> {
    fn new(folder: &'a Folder<'a>) -> Self {
        let home = folder.upwards().skip(1).find(|above| covers(above, folder)).unwrap_or_else(|| folder.clone());
        let named = home.data("package.json")["packageManager"].as_str().unwrap_or_default().to_owned();
        let marks: [(_, &[_]); 4] = [
            ("pnpm", &["pnpm-lock.yaml", "pnpm-workspace.yaml"]),
            ("bun", &["bun.lock", "bun.lockb"]),
            ("npm", &["package-lock.json"]),
            ("yarn", &["yarn.lock"]),
        ];
        let by_name = marks.iter().find(|(manager, _)| named.starts_with(&format!("{manager}@")));
        let manager =
            by_name.or_else(|| marks.iter().find(|(_, files)| home.has_any(files))).map_or("npm", |mark| mark.0);
        Self { folder, manifest: folder.data("package.json"), members: members(folder), home, manager }
    }

    fn has(&self, package: &str) -> bool {
        [&self.manifest, &self.home.data("package.json")]
            .into_iter()
            .flat_map(dependencies)
            .any(|(name, _)| name == package)
    }

    fn installs(&self) -> bool {
        !self.members.is_empty()
            || self.home.prefix != self.folder.prefix
            || dependencies(&self.manifest).next().is_some()
            || has_install_script("package.json", || self.manifest.clone())
    }

    fn depends_on_folders(&self) -> bool {
        dependencies(&self.manifest)
            .any(|(_, from)| regex!(r"^(file:|link:|portal:|\.)").is_match(from.as_str().unwrap_or_default()))
    }

    fn is_modern_yarn(&self) -> bool {
        self.manager == "yarn" && (self.home.has(".yarnrc.yml") || self.home.text("yarn.lock").contains("__metadata:"))
    }

    /// Each leaves a lock file alone unless the manifest has moved on from it, and writes none where there is none.
    fn install(&self) -> String {
        let command = match (self.manager, self.home.has_any(LOCK_FILES)) {
            ("pnpm", true) => "pnpm install --no-frozen-lockfile",
            ("pnpm", false) => "pnpm install --no-lockfile",
            ("bun", true) => "bun install",
            ("bun", false) => "bun install --no-save",
            ("yarn", _) if self.is_modern_yarn() => "yarn install --no-immutable",
            ("yarn", true) => "yarn install --frozen-lockfile || yarn install",
            ("yarn", false) => "yarn install --no-lockfile",
            (_, true) => "npm ci --no-audit --no-fund || npm install --no-audit --no-fund",
            // With nothing locked, newer releases may disagree about peers that the project never had to settle.
            (_, false) => {
                "set -- --no-package-lock --no-audit --no-fund; npm install \"$@\" || npm install --legacy-peer-deps \"$@\""
            }
        };
        let up = "../".repeat(self.folder.prefix[self.home.prefix.len()..].matches('/').count());
        if up.is_empty() { command.into() } else { format!("cd {up} || exit; {command}") }
    }

    /// The command, and where its report is if no probe knows the runner.
    fn test(&self) -> Option<(String, Option<String>)> {
        let has_tested_members = self.members.iter().any(|member| test_script(&member.data("package.json")).is_some());
        // These filter variables and replay cached results, so the members' scripts are called without them.
        let delegates =
            |name: &&str| has_tested_members && regex!(r"\b(turbo|nx|lerna) ").is_match(&self.reached(name));
        if let Some(name) = self.test_script().filter(|name| !delegates(name)) {
            // `bun test` is bun's own runner, whatever the script says.
            let verb = if self.manager == "bun" || name != "test" { " run" } else { "" };
            let scripts = self.reached(name);
            let probed = regex!(r"\b(jest|vitest|mocha|ava|uvu)\b|--test\b|bun test").is_match(&scripts);
            let is_started =
                |runner: &&str| self.has(runner) || scripts.split([' ', '\n', '/']).any(|word| word == *runner);
            let prints_tap = !probed && !scripts.contains("tape") && TAP_RUNNERS.iter().any(is_started);
            return Some((format!("{}{verb}{}", self.manager, spaced([name])), prints_tap.then(|| "-".into())));
        }
        let command = if has_tested_members {
            match self.manager {
                "pnpm" => "pnpm --recursive --no-bail test",
                "bun" => "bun run --filter '*' test",
                "yarn" if self.is_modern_yarn() => "yarn workspaces foreach --all run test",
                _ => "npm test --workspaces --if-present",
            }
            .into()
        } else if let Some(runner) =
            ["vitest run", "jest", "mocha", "ava"].iter().find(|runner| self.has(runner.trim_end_matches(" run")))
        {
            self.exec(runner)
        } else {
            let tests = self
                .folder
                .files()
                .filter(|file| regex!(r"(^|/)test/.*\.[cm]?[jt]s$|[._-](test|spec)\.[cm]?[jt]sx?$").is_match(file));
            let mut tests = tests.peekable();
            // bun's runner needs no import.
            let by_manager = (self.manager == "bun" && tests.peek().is_some()).then_some(true);
            let mut imports = tests.take(20).filter_map(|file| {
                Some(regex!(r#"["'](node|bun):test["']"#).captures(&self.folder.text(file))?[1] == *"bun")
            });
            if imports.next().or(by_manager)? { "bun test" } else { "node --test" }.into()
        };
        Some((command, None))
    }

    /// `test`, or else a script such as `test:unit` that starts a runner and ends by itself.
    fn test_script(&self) -> Option<&str> {
        let runs_once = |name: &&str| {
            let text = self.reached(name);
            regex!(r"\b(jest|vitest|mocha|ava|uvu|tape?)\b|--test\b").is_match(&text) && !text.contains("watch")
        };
        let others = ["test:unit", "test-unit", "test:ci", "test-ci", "tests", "unit"];
        test_script(&self.manifest).map(|_| "test").or_else(|| others.into_iter().find(runs_once))
    }

    /// The text of a script, and of those that it calls in turn.
    fn reached(&self, name: &str) -> String {
        let mut names = vec![name];
        let mut texts = Vec::new();
        while let Some(name) = names.get(texts.len()) {
            let text = self.manifest["scripts"][name].as_str().unwrap_or_default();
            texts.push(text);
            for word in text.split_whitespace().filter(|word| self.manifest["scripts"][word].is_string()) {
                names.extend((!names.contains(&word)).then_some(word));
            }
        }
        texts.join("\n")
    }

    /// The first of these scripts that ends by itself, uses only installed tools, and edits files only if it should.
    fn script(&self, names: &[&str], edits: bool) -> Option<String> {
        let usable = |name: &&&str| {
            let text = self.reached(name);
            let uses = |tool: &str| text.split([' ', '\n', '/', ';', '&']).any(|word| word == tool);
            let installed = TOOLS.iter().all(|(tool, package)| !uses(tool) || self.has(package));
            let writes = regex!(r"--(fix|write|apply)\b|prettier.* -w\b").is_match(&text);
            !text.is_empty() && installed && writes == edits && !text.contains("--watch")
        };
        names.iter().find(usable).map(|name| format!("{} run {name}", self.manager))
    }

    /// `usual` is for a tool that is configured. Its `.` gives way to the paths that the project gives the tool.
    fn tool(&self, usual: &str, is_configured: bool) -> Option<(String, Option<String>)> {
        let (tool, _) =
            TOOLS.iter().find(|(tool, package)| usual.split(' ').next() == Some(tool) && self.has(package))?;
        let own = self.folder.invocations().find_map(|run| {
            let words = run.after(tool).filter(|_| !run.has("install"))?;
            if *tool == "tsc" {
                let project = spaced(["--project", values(words, &["-p", "--project"]).pop()?]);
                return Some((self.exec(&format!("{usual}{project}")), Some(run.file.clone())));
            }
            let is_path = |word: &&String| {
                let exists =
                    self.folder.has_starting(word.trim_start_matches("./")) || word.contains('*') || *word == ".";
                exists && !word.starts_with('-') && !word.contains('$')
            };
            let is_setting = |word: &String| {
                regex!("^--.*(config|path|location|pattern|ext)$").is_match(word) || *tool == "eslint" && word == "-c"
            };
            let operands = (0..words.len()).filter(|at| *at == 0 || !is_setting(&words[at - 1])).map(|at| &words[at]);
            let paths = spaced(operands.filter(is_path));
            let command = usual.strip_suffix(" .").filter(|_| !paths.is_empty())?;
            Some((self.exec(&format!("{command}{paths}")), Some(run.file.clone())))
        });
        own.or_else(|| is_configured.then(|| (self.exec(usual), None)))
    }

    fn exec(&self, command: &str) -> String {
        match self.manager {
            "npm" => format!("npx --no-install {command}"),
            "pnpm" => format!("pnpm exec {command}"),
            manager => format!("{manager} run {command}"),
        }
    }
}

fn test_script(manifest: &Value) -> Option<&str> {
    manifest["scripts"]["test"]
        .as_str()
        .map(str::trim)
        .filter(|script| !regex!(r"^(echo [^&;|]*(&& exit \d)?|exit \d|true|)$").is_match(script))
}

fn dependencies(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let kinds = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    kinds.into_iter().filter_map(|kind| manifest[kind].as_object()).flatten()
}

fn members<'a>(workspace: &Folder<'a>) -> Vec<Folder<'a>> {
    let manifest = workspace.data("package.json");
    let listed = manifest["workspaces"].as_array().or(manifest["workspaces"]["packages"].as_array());
    let pnpm = YamlLoader::load_from_str(&workspace.text("pnpm-workspace.yaml")).unwrap_or_default();
    let packages = pnpm.iter().filter_map(|document| document["packages"].as_vec()).flatten();
    let patterns = listed.into_iter().flatten().filter_map(Value::as_str).chain(packages.filter_map(Yaml::as_str));
    let mut globs = GlobSetBuilder::new();
    for pattern in patterns.filter(|pattern| !pattern.starts_with('!')) {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        GlobBuilder::new(pattern).literal_separator(true).build().map(|glob| globs.add(glob)).ok();
    }
    let Some(globs) = globs.build().ok().filter(|globs| !globs.is_empty()) else { return Vec::new() };
    let packages = workspace
        .files()
        .map(split)
        .filter(|(path, name)| *name == "package.json" && *path != "." && globs.is_match(path));
    packages.map(|(path, _)| workspace.child(path)).collect()
}
