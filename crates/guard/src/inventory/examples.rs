//! Whether the examples in documentation are run.

use crate::syntax::Language;
use crate::{Kind, Snapshot, classify};
use proofrun_languages::paths::name_of;

/// Whether the project has a runner execute the examples in this file's documentation.
pub(crate) fn runs_examples(snapshot: &dyn Snapshot, path: &str) -> bool {
    let text = snapshot.text(path).unwrap_or_default();
    let name = name_of(path);
    let any = |wanted: &dyn Fn(&str) -> bool, says: &dyn Fn(&str) -> bool| {
        snapshot
            .paths()
            .iter()
            .filter(|path| wanted(path))
            .filter_map(|path| snapshot.text(path))
            .any(|text| says(&text))
    };
    let configures =
        |path: &str| classify(path) == Kind::Settings || (path.ends_with(".py") && classify(path).is_suite());
    match Language::of(path) {
        Some(Language::Rust) => true,
        Some(Language::Python) => {
            let runs = |text: &str| {
                ["doctest-modules", "-m doctest", "import doctest", "from doctest"]
                    .iter()
                    .any(|sign| text.contains(sign))
            };
            text.contains(">>>") && (runs(&text) || any(&configures, &runs))
        }
        Some(_) => false,
        None if text.contains(">>>") => {
            let ending = name.rsplit('.').next().unwrap_or_default();
            let globbed = |line: &str| line.contains("doctest-glob") && line.contains(ending);
            any(&configures, &|text| (text.contains("doctest") && text.contains(name)) || text.lines().any(globbed))
        }
        None => {
            let includes = |text: &str| {
                text.lines().any(|line| line.contains("doc") && line.contains(name) && line.contains("!("))
            };
            text.contains("```") && any(&|path| path.ends_with("lib.rs"), &includes)
        }
    }
}
