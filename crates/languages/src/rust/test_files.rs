//! Whether a file is built for tests alone, or only under some other condition.

use crate::language::{Read, ReportedFile};
use crate::paths::{folders_above, join};

/// It is declared under `#[cfg(test)]`, or its manifest names it as a test.
pub(super) fn is_only_tests(ReportedFile { path, read, .. }: &ReportedFile) -> bool {
    let names_it = |folder: &str| {
        let manifest = read(&join(folder, "Cargo.toml"))?.parse::<toml::Table>().ok()?;
        let mut paths = manifest.get("test")?.as_array()?.iter().filter_map(|target| target.get("path")?.as_str());
        Some(paths.any(|own| join(folder, own) == *path))
    };
    is_declared_with(path, read, "#[cfg(test)]") || folders_above(path).find_map(names_it) == Some(true)
}

/// It, or a module that it is in, is declared under a `cfg`.
pub(super) fn is_conditional(path: &str, read: Read) -> bool {
    folders_above(path).chain([path]).any(|module| is_declared_with(module, read, "#[cfg("))
}

/// Whether the `mod` item of a file or folder has this among its attributes.
fn is_declared_with(path: &str, read: Read, attribute: &str) -> bool {
    let module = path.trim_end_matches(".rs").trim_end_matches("/mod");
    let (folder, name) = module.rsplit_once('/').unwrap_or(("", module));
    let parents = [join(folder, "lib.rs"), join(folder, "main.rs"), join(folder, "mod.rs"), format!("{folder}.rs")];
    let declares = |text: String| {
        let statements = text.split(';').filter(|statement| statement.ends_with(&format!("mod {name}")));
        statements.filter_map(|it| it.rsplit('}').next()).any(|attributes| attributes.contains(attribute))
    };
    parents.iter().filter_map(|parent| read(parent)).any(declares)
}
