//! Finds the file that a test is in, by following its module path from the crate's root.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::run::context::{Context, read_text};

/// The `mod name;` lines of a file, each with its `#[path]`.
type Declared = HashMap<String, Option<String>>;

pub(crate) struct Modules<'a> {
    context: &'a Context,
    declared: HashMap<PathBuf, Declared>,
}

impl<'a> Modules<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self { context, declared: HashMap::new() }
    }

    pub(crate) fn file_of(&mut self, crate_root: &str, test: &str) -> String {
        let parent = |path: &Path| path.parent().map(Path::to_owned).unwrap_or_default();
        let mut file = self.context.root.join(crate_root);
        let mut folder = parent(&file);
        for module in test.rsplit_once("::").into_iter().flat_map(|(modules, _)| modules.split("::")) {
            let module = module.trim_start_matches("r#");
            let declared = self.declared.entry(file.clone()).or_insert_with(|| declarations(&file));
            if let Some(Some(path)) = declared.get(module) {
                file = parent(&file).join(path);
                folder = parent(&file);
                continue;
            }
            // Not only declared modules: a macro may declare one.
            let inline = !declared.contains_key(module) && declared.contains_key(&format!("{module} {{"));
            let candidates = [folder.join(format!("{module}.rs")), folder.join(module).join("mod.rs")];
            if let Some(found) = candidates.into_iter().find(|candidate| !inline && candidate.is_file()) {
                file = found;
            }
            folder.push(module);
        }
        self.context.locate(&self.context.root, file).unwrap_or_else(|| crate_root.into())
    }
}

/// A module whose body is in the file is listed as `name {`.
fn declarations(file: &Path) -> Declared {
    let pattern = regex!(
        r#"(?:#\[path\s*=\s*"([^"]+)"\]\s*(?:#\[[^\]]*\]\s*)*(?:pub(?:\([^)]*\))?\s+)?)?\bmod\s+(?:r#)?(\w+)\s*([;{])"#
    );
    let text = read_text(file).unwrap_or_default();
    let entries = pattern.captures_iter(&text).map(|found| match &found[3] {
        ";" => (found[2].to_owned(), found.get(1).map(|path| path.as_str().to_owned())),
        _ => (format!("{} {{", &found[2]), None),
    });
    entries.collect()
}
