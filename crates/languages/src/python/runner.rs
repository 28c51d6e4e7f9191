//! pytest, unittest and the runners that are built on unittest's suites, such as Django's. A `sitecustomize` loads a probe
//! for each. Where a wrapper keeps pytest's out, its JUnit report is read.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use super::environment::import_root;
use crate::reports::junit;
use crate::run::context::{Context, read_text};
use crate::run::session::Session;
use crate::run::setup::{Setup, quote};
use crate::run::{Runner, records};

const FALLBACK: &str = "pytest.xml";

pub(super) struct Python;

impl Runner for Python {
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()> {
        setup.file("python/sitecustomize.py", include_str!("probes/sitecustomize.py"))?;
        for (name, text) in [
            ("__init__", include_str!("probes/proofrun_probe/__init__.py")),
            ("session", include_str!("probes/proofrun_probe/session.py")),
            ("mutants", include_str!("probes/proofrun_probe/mutants.py")),
            ("on_pytest", include_str!("probes/proofrun_probe/on_pytest.py")),
            ("on_unittest", include_str!("probes/proofrun_probe/on_unittest.py")),
        ] {
            setup.file(&format!("python/proofrun_probe/{name}.py"), text)?;
        }
        setup.prepend("PYTHONPATH", ':', setup.path("python"));
        // The plugin takes these options away again before pytest reads them.
        let report = quote(&setup.path(FALLBACK));
        setup.prepend("PYTEST_ADDOPTS", ' ', format!("--continue-on-collection-errors --junitxml={report}"));
        for program in ["python", "python3", "pytest", "coverage", "uv", "poetry"] {
            setup.shim(program, include_str!("probes/python.sh"))?;
        }
        setup.plan["imports"] = import_root(&context.dir).as_deref().map(Path::to_string_lossy).into();
        // No shim stands in front of `PYTHONPATH=src .venv/bin/python`.
        let own_path = regex!(r"(^|[\s;&|(])PYTHONPATH=");
        setup.command = own_path.replace_all(&setup.command, "${1}PYTHONPATH=\"$$PROOFRUN_PROBE/python\":").into();
        remove_doubtful_bytecode(&context.root);
        Ok(())
    }

    fn read(&self, context: &Context, _: &Path) -> Vec<Session> {
        let mut sessions = records::sessions(context, "pytest", "pytest");
        sessions.extend(
            read_text(&context.work.join(FALLBACK)).map(|xml| junit::read(context, &context.dir, &xml, "pytest")),
        );
        sessions.extend(records::sessions(context, "unittest", "unittest"));
        sessions
    }
}

/// Python trusts bytecode whose source has the same size and second, which an edit made at once also has.
fn remove_doubtful_bytecode(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            continue;
        }
        match entry.file_name().to_str() {
            Some(".git" | ".venv" | "node_modules" | "target" | "site-packages") => {}
            Some("__pycache__") => {
                for compiled in entry.path().read_dir().into_iter().flatten().flatten() {
                    let name = compiled.file_name().to_string_lossy().into_owned();
                    let source = folder.join(format!("{}.py", name.split('.').next().unwrap_or_default()));
                    if let (Ok(source), Ok(own)) = (source.metadata(), compiled.metadata())
                        && (source.ctime(), source.ctime_nsec()) >= (own.mtime(), own.mtime_nsec())
                    {
                        let _ = fs::remove_file(compiled.path());
                    }
                }
            }
            _ => remove_doubtful_bytecode(&entry.path()),
        }
    }
}
