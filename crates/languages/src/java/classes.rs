//! Ties the classes that a runner names to the files that declare them.

use std::collections::{BTreeSet, HashMap};

use walkdir::WalkDir;

use crate::Ecosystem;
use crate::run::context::{Context, read_text};

pub(super) fn is_code(path: &str) -> bool {
    [".java", ".kt", ".groovy", ".scala"].iter().any(|ending| path.ends_with(ending))
}

struct Source {
    /// From the repository's root.
    path: String,
    /// With their package, and dots.
    classes: Vec<String>,
    /// Whether it has tests, and runs those of no other file.
    has_only_own_tests: bool,
}

pub(super) struct Classes {
    sources: Vec<Source>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Classes {
    /// Those of a component, but for its shipped code.
    pub(super) fn of(context: &Context) -> Self {
        let walk = WalkDir::new(&context.dir).min_depth(1).into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let is_in_source =
                || entry.path().strip_prefix(&context.dir).is_ok_and(|it| it.iter().any(|it| it == "src"));
            let is_output = matches!(&*name, "target" | "build") && !is_in_source();
            !(is_output
                || name.starts_with('.')
                || entry.path().ends_with("src/main")
                || Ecosystem::is_package_folder(&*name))
        });
        let paths = walk.flatten().filter_map(|entry| context.locate(&context.dir, entry.path()));
        let sources: Vec<_> = paths.filter(|path| is_code(path)).map(|path| source(context, path)).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, source) in sources.iter().enumerate() {
            source.classes.iter().for_each(|class| by_name.entry(class.clone()).or_default().push(index));
        }
        Self { sources, by_name }
    }

    /// The file of `shop.CartTest$Empty`. Of several, it is the one in the module of the path `near`.
    pub(super) fn file(&self, class: &str, near: &str) -> Option<String> {
        let found = self.by_name.get(class.split('$').next()?)?.iter().map(|index| &self.sources[*index].path);
        let shared =
            |path: &&String| path.split('/').zip(near.split('/')).take_while(|(one, other)| one == other).count();
        let most = found.clone().map(|path| shared(&path)).max()?;
        let mut nearest = found.filter(|path| shared(path) == most);
        nearest.next().filter(|_| nearest.next().is_none()).cloned()
    }

    /// Patterns for the compiled tests of all files but these, one on each line.
    pub(super) fn all_but(&self, files: &[&str]) -> String {
        let is_kept = |source: &Source| !source.has_only_own_tests || files.contains(&source.path.as_str());
        let left_out =
            self.by_name.iter().filter(|(_, homes)| !homes.iter().any(|index| is_kept(&self.sources[*index])));
        let paths: BTreeSet<_> = left_out.map(|(class, _)| class.replace('.', "/")).collect();
        paths.iter().flat_map(|path| ["**/", path, ".*\n**/", path, "$*\n"]).collect()
    }
}

fn source(context: &Context, path: String) -> Source {
    let text = read_text(&context.root.join(&path)).unwrap_or_default();
    let package = regex!(r"(?m)^\s*package\s+([\w.]+)").captures(&text).map(|found| format!("{}.", &found[1]));
    let declared = regex!(r"(?m)^(?:[\w@][^\n/*]*? )?(?:class|object) +(\w+)").captures_iter(&text);
    let stem = crate::paths::name_of(&path).split('.').next().unwrap_or_default();
    let names: BTreeSet<_> = declared.map(|found| found.extract::<1>().1[0]).chain([stem]).collect();
    Source {
        classes: names.iter().map(|name| format!("{}{name}", package.as_deref().unwrap_or_default())).collect(),
        has_only_own_tests: regex!(r"@[\w.]*Test|\bextends \w*Test").is_match(&text)
            && !regex!(r"@Suite\b|SuiteClasses|\bsuite\(\)").is_match(&text),
        path,
    }
}

/// `CartTest::Empty::adds[2]`, for the class `shop.CartTest$Empty` and the method `adds(int)[2]`.
pub(super) fn test_name(class: &str, method: &str) -> String {
    let method = regex!(r"^([^\[({]*)(?:\([^)]*\)|\{[^}]*\}) ?").replace(method, "$1");
    format!("{}::{method}", class.rsplit('.').next().unwrap_or(class).replace('$', "::"))
}
