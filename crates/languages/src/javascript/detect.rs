//! JavaScript and TypeScript packages, under npm, pnpm, yarn or bun.

use globset::{GlobBuilder, GlobSetBuilder};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::detect::folder::{Folder, split};
use crate::detect::{Commands, has_install_script};

pub(super) const LOCK_FILES: &[&str] =
    &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];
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
    let mut outputs: Vec<String> =
        ["node_modules", ".nyc_output/", ".eslintcache", "*.tsbuildinfo"].map(String::from).into();
    let untracked = ["coverage/", ".yarn/install-state.gz", ".pnp.cjs", ".pnp.loader.mjs"].iter().chain(LOCK_FILES);
    outputs.extend(untracked.filter(|name| !folder.has_starting(name)).map(|name| format!("/{}{name}", folder.prefix)));
    outputs
}

pub(super) fn covers(outer: &Folder, inner: &Folder) -> bool {
    members(outer).iter().any(|member| member.prefix == inner.prefix)
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Commands {
    if !folder.has("package.json") {
        return Commands::default();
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
    Commands {
        prepare_inputs: None,
        prepare: installs.then(|| package.install()),
        build: package.script(&["build"], false).filter(|_| builds),
        has_tests: test.is_some(),
        test,
        report,
        typecheck: package
            .script(&["typecheck", "type-check", "check-types", "check:types", "test:types"], false)
            .or_else(|| package.tool("tsc --noEmit", folder.has("tsconfig.json"))),
        lint: package
            .script(&["lint"], false)
            .or_else(|| package.tool("eslint .", configured(&["eslint.config.", ".eslintrc"])))
            .or_else(|| package.tool("biome lint .", biome)),
        format: package
            .script(&["format", "fmt"], true)
            .or_else(|| {
                package.tool(
                    "prettier --write .",
                    configured(&[".prettierrc", "prettier.config."]) || !package.manifest["prettier"].is_null(),
                )
            })
            .or_else(|| package.tool("biome format --write .", biome)),
        borrowable: (installs && !linked)
            .then(|| ("node_modules", runners.map(|runner| format!(".bin/{runner}")).collect())),
    }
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
        if let Some(script) = test_script(&self.manifest) {
            // `bun test` is bun's own runner, whatever the script says.
            let run = if self.manager == "bun" { "bun run test".into() } else { format!("{} test", self.manager) };
            let scripts = self.reached("test");
            let probed = regex!(r"\b(jest|vitest|mocha)\b|--test\b|bun test").is_match(&scripts);
            return Some(if !probed && regex!(r"(^|[\s/])tape?(\s|$)").is_match(&scripts) {
                (run, Some("-".into()))
            } else if !probed && regex!(r"(^|[ /])ava$").is_match(script) {
                (format!("{run}{} --tap", if self.manager == "npm" { " --" } else { "" }), Some("-".into()))
            } else {
                (run, None)
            });
        }
        let command = if self.members.iter().any(|member| test_script(&member.data("package.json")).is_some()) {
            match self.manager {
                "pnpm" => "pnpm --recursive --no-bail test",
                "bun" => "bun run --filter '*' test",
                "yarn" if self.is_modern_yarn() => "yarn workspaces foreach --all run test",
                _ => "npm test --workspaces --if-present",
            }
            .into()
        } else if let Some(runner) =
            ["vitest run", "jest", "mocha"].iter().find(|runner| self.has(runner.trim_end_matches(" run")))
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

    /// The text of a script, and of those that it names.
    fn reached(&self, name: &str) -> String {
        let own = self.manifest["scripts"][name].as_str().unwrap_or_default();
        let named = own.split_whitespace().filter_map(|word| self.manifest["scripts"][word].as_str());
        std::iter::once(own).chain(named).collect::<Vec<_>>().join("\n")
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

    fn tool(&self, command: &str, configured: bool) -> Option<String> {
        let (_, package) = TOOLS.iter().find(|(tool, _)| command.split(' ').next() == Some(tool))?;
        (configured && self.has(package)).then(|| self.exec(command))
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
