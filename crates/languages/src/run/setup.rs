//! Sets up the work folder and the variables through which probes reach a runner behind any wrapper.

use std::fmt::Write;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use proofrun_config::Component;
use proofrun_model::TestId;
use serde_json::{Value, json};

use crate::Ecosystem;
use crate::run::context::{Context, folder};

pub(crate) struct Setup<'a> {
    context: &'a Context,
    /// A variable, what separates its items, and the item to put first. A runner takes these out again when it starts.
    additions: Vec<(&'static str, char, String)>,
    /// The test command, which a runner may amend.
    pub(crate) command: String,
    /// What the probes read from `plan.json`. A runner may add keys.
    pub(crate) plan: Value,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(context: &'a Context, command: &str) -> io::Result<Self> {
        if context.work.to_string_lossy().contains([':', '\n', '"', '\\']) {
            let problem = format!(
                "{} cannot go on PATH; set XDG_STATE_HOME and XDG_CACHE_HOME to folders with plainer names",
                context.work.display()
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        fs::create_dir(context.work.join("out"))?;
        let mut setup = Self { context, additions: Vec::new(), command: command.into(), plan: plan(context) };
        setup.file("shim.sh", include_str!("shim.sh"))?;
        setup.prepend("PATH", ':', setup.path("bin"));
        Ok(setup)
    }

    /// The absolute path of something in the work folder.
    pub(crate) fn path(&self, name: &str) -> String {
        self.context.work.join(name).display().to_string()
    }

    pub(crate) fn file(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.context.work.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.context.work))?;
        fs::write(path, text)
    }

    pub(crate) fn program(&self, name: &str, text: &str) -> io::Result<()> {
        self.file(name, text)?;
        fs::set_permissions(self.context.work.join(name), fs::Permissions::from_mode(0o755))
    }

    /// Stands `text` in front of a program, if there is one: a script that asks whether it exists must get the truth.
    pub(crate) fn shim(&self, program: &str, text: &str) -> io::Result<()> {
        let mut folders = Ecosystem::list(|it| it.runners.program_folders);
        let in_project = folders.any(|bin| self.context.dir.join(bin).join(program).exists());
        if in_project || which::which(program).is_ok() { self.program(&format!("bin/{program}"), text) } else { Ok(()) }
    }

    pub(crate) fn prepend(&mut self, variable: &'static str, separator: char, item: String) {
        if !self.additions.iter().any(|(name, _, known)| *name == variable && *known == item) {
            self.additions.push((variable, separator, item));
        }
    }

    /// Writes what the probes share, and returns the command that runs the tests with them armed.
    pub(crate) fn finish(mut self) -> io::Result<String> {
        let context = self.context;
        self.plan["additions"] = json!(self.additions);
        self.file("plan.json", &self.plan.to_string())?;

        let mut arm = format!("export PROOFRUN_PROBE={}\n", quote(&context.work.to_string_lossy()));
        let mut disarm = String::new();
        let lasting = search_paths(&context.dir).map(|(name, folder)| (name, ':', folder));
        for (name, separator, item) in lasting.chain(self.additions.iter().cloned()) {
            let _ = writeln!(arm, "export {name}={}\"${{{name}:+{separator}${name}}}\"", quote(&item));
        }
        for (name, separator, item) in &self.additions {
            let _ = writeln!(disarm, "without \"${{{name}-}}\" '{separator}' {}", quote(item));
            let _ = writeln!(disarm, "if [ -n \"$rest\" ]; then {name}=$rest; else unset {name}; fi");
        }
        self.file("arm.sh", &arm)?;
        self.file("disarm.sh", &disarm)?;

        Ok(format!(". {} || exit\n{}", quote(&self.path("arm.sh")), self.command))
    }
}

fn plan(context: &Context) -> Value {
    let files =
        context.selection.files().map(|files| files.iter().map(|file| context.root.join(file)).collect::<Vec<_>>());
    let located = |test: &TestId| {
        let file = test.file.as_ref().map(|file| context.root.join(file).to_string_lossy().into_owned());
        json!({ "file": file, "name": test.name.trim() })
    };
    json!({
        "root": context.root.to_string_lossy(),
        "files": files.as_ref().map(|files| files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>()),
        "names": context.selection.names(),
        "tests": context.selection.tests().map(|tests| tests.iter().map(located).collect::<Vec<_>>()),
        "pattern": context.selection.title_pattern(),
    })
}

/// Variables for any command of `component` in the tree at `root`, given the `PATH` that it would otherwise get.
///
/// Call it once dependencies are prepared or borrowed. [`crate::TestCommand`] does the same for tests by itself.
pub fn environment(component: &Component, root: &Path, path: &str) -> Vec<(String, String)> {
    let value = |name, folder| if name == "PATH" { format!("{folder}:{path}") } else { folder };
    search_paths(&folder(component, root)).map(|(name, folder)| (name.into(), value(name, folder))).collect()
}

fn search_paths(dir: &Path) -> impl Iterator<Item = (&'static str, String)> {
    Ecosystem::all().filter_map(|ecosystem| ecosystem.runners.search_paths).flat_map(move |paths| paths(dir))
}

/// One word for a shell.
pub(crate) fn quote(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).map(String::from).unwrap_or_default()
}
