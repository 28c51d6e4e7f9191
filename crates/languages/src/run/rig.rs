//! Sets up the work folder and the variables through which probes reach a runner behind any wrapper.

use std::fmt::Write;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::TestName;
use crate::run::environment::{import_root, venv_programs};
use crate::run::site::Site;

pub(crate) struct Rig<'a> {
    site: &'a Site,
    /// A variable, what separates its items, and the item to put first. A runner takes these out again when it starts.
    additions: Vec<(&'static str, char, String)>,
}

impl<'a> Rig<'a> {
    pub(crate) fn new(site: &'a Site) -> io::Result<Self> {
        if site.work.to_string_lossy().contains([':', '\n', '"', '\\']) {
            let problem = format!(
                "{} cannot go on PATH; set XDG_STATE_HOME and XDG_CACHE_HOME to folders with plainer names",
                site.work.display()
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        fs::create_dir(site.work.join("out"))?;
        let mut rig = Self { site, additions: Vec::new() };
        rig.file("shim.sh", include_str!("shim.sh"))?;
        rig.prepend("PATH", ':', rig.path("bin"));
        Ok(rig)
    }

    /// The absolute path of something in the work folder.
    pub(crate) fn path(&self, name: &str) -> String {
        self.site.work.join(name).display().to_string()
    }

    pub(crate) fn file(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.site.work.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.site.work))?;
        fs::write(path, text)
    }

    pub(crate) fn program(&self, name: &str, text: &str) -> io::Result<()> {
        self.file(name, text)?;
        fs::set_permissions(self.site.work.join(name), fs::Permissions::from_mode(0o755))
    }

    /// Stands `text` in front of a program, if there is one: a script that asks whether it exists must get the truth.
    pub(crate) fn shim(&self, program: &str, text: &str) -> io::Result<()> {
        let in_project =
            [".venv/bin", "node_modules/.bin"].iter().any(|bin| self.site.dir.join(bin).join(program).exists());
        if in_project || which::which(program).is_ok() { self.program(&format!("bin/{program}"), text) } else { Ok(()) }
    }

    pub(crate) fn prepend(&mut self, variable: &'static str, separator: char, item: String) {
        if !self.additions.iter().any(|(name, _, known)| *name == variable && *known == item) {
            self.additions.push((variable, separator, item));
        }
    }

    /// Writes what the probes share, and returns the command that runs `test` with them armed.
    pub(crate) fn finish(self, test: &str) -> io::Result<String> {
        let site = self.site;
        let imports = import_root(&site.dir);
        let files =
            site.selection.files().map(|files| files.iter().map(|file| site.root.join(file)).collect::<Vec<_>>());
        let located = |test: &TestName| {
            let file = test.file.as_ref().map(|file| site.root.join(file).to_string_lossy().into_owned());
            json!({ "file": file, "name": test.name.trim() })
        };
        let plan = json!({
            "root": site.root.to_string_lossy(),
            "imports": imports.as_deref().map(Path::to_string_lossy),
            "files": files.as_ref().map(|files| files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>()),
            "names": site.selection.names(),
            "tests": site.selection.tests().map(|tests| tests.iter().map(located).collect::<Vec<_>>()),
            "pattern": site.selection.title_pattern(),
            "additions": self.additions,
        });
        self.file("plan.json", &plan.to_string())?;

        let mut arm = format!("export PROOFRUN_PROBE={}\n", quote(&site.work.to_string_lossy()));
        let mut disarm = String::new();
        let lasting = [("PATH", venv_programs(&site.dir)), ("PYTHONPATH", imports)];
        let lasting = lasting.into_iter().filter_map(|(name, path)| Some((name, ':', path?.display().to_string())));
        for (name, separator, item) in lasting.chain(self.additions.iter().cloned()) {
            let _ = writeln!(arm, "export {name}={}\"${{{name}:+{separator}${name}}}\"", quote(&item));
        }
        for (name, separator, item) in &self.additions {
            let _ = writeln!(disarm, "without \"${{{name}-}}\" '{separator}' {}", quote(item));
            let _ = writeln!(disarm, "if [ -n \"$rest\" ]; then {name}=$rest; else unset {name}; fi");
        }
        self.file("arm.sh", &arm)?;
        self.file("disarm.sh", &disarm)?;

        // No shim stands in front of `PYTHONPATH=src .venv/bin/python`.
        let test = regex!(r"(^|[\s;&|(])PYTHONPATH=").replace_all(test, "${1}PYTHONPATH=\"$$PROOFRUN_PROBE/python\":");
        Ok(format!(". {} || exit\n{test}", quote(&self.path("arm.sh"))))
    }
}

/// One word for a shell.
pub(crate) fn quote(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).map(String::from).unwrap_or_default()
}
