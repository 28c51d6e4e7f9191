//! Which functions and which examples in documentation a project's settings make tests.

use std::cell::OnceCell;

use globset::Glob;
use proofrun_languages::Language;
use proofrun_languages::paths::{folder_of, name_of};

use crate::settings::option_of;
use crate::{Kind, Snapshot, classify};

/// Whether a function of this file is a test by its name. The settings are read when they are first needed.
pub(crate) fn is_test_name<'a>(tree: &'a dyn Snapshot, path: &'a str) -> impl Fn(&str) -> bool + 'a {
    let globs = OnceCell::new();
    let read = move || {
        let option = Language::of(path).and_then(|language| language.conventions.test_names_option);
        let values = option.map(|(tool, option)| option_of(tree, folder_of(path), tool, option)).unwrap_or_default();
        let glob =
            |word: &str| Glob::new(&if word.contains(['*', '?', '[']) { word.into() } else { format!("{word}*") });
        values
            .iter()
            .flat_map(|it| it.split_whitespace())
            .filter_map(|it| Some(glob(it).ok()?.compile_matcher()))
            .collect::<Vec<_>>()
    };
    move |name| name.starts_with("test") || globs.get_or_init(read).iter().any(|glob| glob.is_match(name))
}

/// Whether the project has a runner execute the examples in this file's documentation.
pub(crate) fn runs_examples(tree: &dyn Snapshot, path: &str) -> bool {
    let (text, name) = (|| tree.text(path).unwrap_or_default(), name_of(path));
    let any = |wanted: &dyn Fn(&str) -> bool, says: &dyn Fn(&str) -> bool| {
        tree.paths().iter().filter(|path| wanted(path)).filter_map(|path| tree.text(path)).any(|text| says(&text))
    };
    let has_signs = |path: &str| Language::of(path).is_some_and(|it| !it.conventions.doctest_signs.is_empty());
    let configures = |path: &str| classify(path) == Kind::Settings || (has_signs(path) && classify(path).is_suite());
    match Language::of(path) {
        Some(language) if language.conventions.always_runs_doctests => true,
        Some(language) => {
            let runs = |text: &str| language.conventions.doctest_signs.iter().any(|sign| text.contains(sign));
            has_signs(path) && text().contains(">>>") && (runs(&text()) || any(&configures, &runs))
        }
        None if text().contains(">>>") => {
            let ending = name.rsplit('.').next().unwrap_or_default();
            let globbed = |line: &str| line.contains("doctest-glob") && line.contains(ending);
            any(&configures, &|text| (text.contains("doctest") && text.contains(name)) || text.lines().any(globbed))
        }
        // A library's root may take its documentation from another file.
        None => {
            let is_root = |path: &str| {
                name_of(path).starts_with("lib.")
                    && Language::of(path).is_some_and(|it| it.conventions.always_runs_doctests)
            };
            let includes = |line: &str| line.contains("doc") && line.contains(name) && line.contains("!(");
            text().contains("```") && any(&is_root, &|text| text.lines().any(includes))
        }
    }
}
