//! Whether a file in which a run reported tests is for tests alone.

use crate::language::ReportedFile;
use crate::paths::{folders_above, join};

/// With `python_files = *.py`, a module may test what it defines itself.
pub(super) fn is_only_tests(file: &ReportedFile) -> bool {
    let ReportedFile { text, is_test_name, .. } = file;
    let functions =
        || regex!(r"(?m)^\s*(?:async )?def (\w+)").captures_iter(text).map(|found| found.extract::<1>().1[0]);
    let is_tested_here = |name: &str| !is_test_name(name) && text.contains(&format!("assert {name}("));
    functions().any(is_test_name) && !(file.is_among_source && functions().any(is_tested_here) && !imports_source(file))
}

fn imports_source(ReportedFile { path, text, read, .. }: &ReportedFile) -> bool {
    let lines = text.lines().filter_map(|line| line.strip_prefix("from ").or(line.strip_prefix("import ")));
    lines.filter_map(|line| line.split([' ', '.', ',']).next()).any(|module| {
        let stems = folders_above(path).chain(["src"]).map(|folder| join(folder, module));
        stems.flat_map(|stem| [format!("{stem}.py"), format!("{stem}/__init__.py")]).any(|own| read(&own).is_some())
    })
}
