//! What the Python runners share: the `sitecustomize` that loads their probes, and care over stale bytecode.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use super::environment::import_root;
use crate::run::rig::Rig;
use crate::run::site::Site;

pub(super) fn arm(site: &Site, rig: &mut Rig) -> io::Result<()> {
    if site.work.join("python").exists() {
        return Ok(());
    }
    rig.file("python/sitecustomize.py", include_str!("probes/sitecustomize.py"))?;
    rig.file("python/proofrun_probe/__init__.py", include_str!("probes/proofrun_probe/__init__.py"))?;
    rig.file("python/proofrun_probe/session.py", include_str!("probes/proofrun_probe/session.py"))?;
    rig.file("python/proofrun_probe/mutants.py", include_str!("probes/proofrun_probe/mutants.py"))?;
    rig.prepend("PYTHONPATH", ':', rig.path("python"));
    for program in ["python", "python3", "pytest", "coverage", "uv", "poetry"] {
        rig.shim(program, include_str!("probes/python.sh"))?;
    }
    rig.plan["imports"] = import_root(&site.dir).as_deref().map(Path::to_string_lossy).into();
    // No shim stands in front of `PYTHONPATH=src .venv/bin/python`.
    let own_path = regex!(r"(^|[\s;&|(])PYTHONPATH=");
    rig.command = own_path.replace_all(&rig.command, "${1}PYTHONPATH=\"$$PROOFRUN_PROBE/python\":").into();
    remove_doubtful_bytecode(&site.root);
    Ok(())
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
