//! Whether a file is built for tests alone.

use crate::language::ReportedFile;
use crate::paths::{folders_above, join};

/// It is declared under `#[cfg(test)]`, or its manifest names it as a test.
pub(super) fn is_only_tests(ReportedFile { path, read, .. }: &ReportedFile) -> bool {
    let module = path.trim_end_matches(".rs").trim_end_matches("/mod");
    let (folder, name) = module.rsplit_once('/').unwrap_or(("", module));
    let parents = [join(folder, "lib.rs"), join(folder, "main.rs"), join(folder, "mod.rs"), format!("{folder}.rs")];
    let declares = |text: String| {
        let statements = text.split(';').filter(|statement| statement.ends_with(&format!("mod {name}")));
        statements.filter_map(|it| it.rsplit('}').next()).any(|attributes| attributes.contains("#[cfg(test)]"))
    };
    let names_it = |folder: &str| {
        let manifest = read(&join(folder, "Cargo.toml"))?.parse::<toml::Table>().ok()?;
        let mut paths = manifest.get("test")?.as_array()?.iter().filter_map(|target| target.get("path")?.as_str());
        Some(paths.any(|own| join(folder, own) == *path))
    };
    parents.iter().filter_map(|parent| read(parent)).any(declares)
        || folders_above(path).find_map(names_it) == Some(true)
}
