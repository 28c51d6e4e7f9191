//! A compiler that stops the test command before any runner starts, as in `tsc && node --test dist`.

use std::collections::BTreeMap;
use std::path::Path;

use crate::output::cause;
use crate::run::session::Session;
use crate::run::site::{Site, read_text};
use crate::{Cause, Ecosystem, diagnostics};

/// Its errors, as load errors. A linter's findings in the same output are not among them.
pub(crate) fn compile_errors(site: &Site, log: &Path) -> Option<Session> {
    let folder = site.locate(&site.dir, ".").unwrap_or_default();
    let mut by_file: BTreeMap<String, String> = BTreeMap::new();
    for found in diagnostics(&read_text(log)?, &site.root, &folder) {
        let (rule, message) = (found.rule.unwrap_or_default(), found.message);
        let text = format!("{rule} {message}\n");
        let is_compilers = regex!(&Ecosystem::either(|it| it.output.compiler_rules)).is_match(&rule)
            || rule.is_empty() && cause(&text) != Cause::Other;
        if is_compilers && site.root.join(&found.file).is_file() {
            by_file.entry(found.file).or_default().push_str(&text);
        }
    }
    let mut session = Session::new("the compiler");
    session.gaps.push("failed before any test ran".into());
    for (file, message) in by_file {
        session.load_error(Some(file), &message);
    }
    (!session.load_errors.is_empty()).then_some(session)
}
