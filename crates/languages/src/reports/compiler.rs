//! A compiler that stops the test command before any runner starts, as in `tsc && node --test dist`.

use std::collections::BTreeMap;
use std::path::Path;

use crate::output::cause;
use crate::run::context::{Context, read_text};
use crate::run::session::Session;
use crate::{Cause, Ecosystem, diagnostics};

/// Its errors, as load errors. A linter's findings in the same output are not among them.
pub(crate) fn compile_errors(context: &Context, log: &Path) -> Option<Session> {
    let folder = context.locate(&context.dir, ".").unwrap_or_default();
    let mut by_file: BTreeMap<String, String> = BTreeMap::new();
    for found in diagnostics(&read_text(log)?, &context.root, &folder) {
        let (rule, message) = (found.rule.unwrap_or_default(), found.message);
        let text = format!("{rule} {message}\n");
        let is_compilers = regex!(&Ecosystem::either(|it| it.output.compiler_rules)).is_match(&rule)
            || rule.is_empty() && cause(&text) != Cause::Other;
        if is_compilers && context.root.join(&found.file).is_file() {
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
