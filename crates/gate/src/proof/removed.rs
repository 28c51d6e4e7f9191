//! Definitions that a change removes although other files still name them. The suite passes, so no test gets there.

use std::collections::BTreeSet;

use proofrun_guard::{Kind, Snapshot};
use proofrun_languages::paths::module_of;
use proofrun_languages::{definitions, is_supported, names, same_family};
use proofrun_model::{Code, Finding, some_of};

use super::sources::is_unshipped;
use crate::evaluation::JudgeInput;

pub(super) fn find(input: &JudgeInput, is_required: bool) -> Vec<Finding> {
    let is_source = |path: &str| is_supported(path) && input.change.kind(path) == Kind::Source;
    let mut removed = Vec::new();
    for path in input.change.paths.iter().filter(|path| is_source(path) && (is_required || !is_unshipped(path))) {
        let Some(before) = input.change.base.text(path) else { continue };
        // One that the file still names may be imported from its new place. One that it now quotes may be looked up.
        let now = input.tree.text(path).unwrap_or_default();
        let quoted = |text: &str| &names(path, text, None, true) - &names(path, text, None, false);
        let kept = &names(path, &now, None, false) | &(&quoted(&now) - &quoted(&before));
        let gone = definitions(path, &before).into_iter().filter(|it| it.is_top_level && !kept.contains(&it.name));
        removed.extend(gone.map(|definition| (path.as_str(), definition, Vec::new())));
    }
    let mut redefined = BTreeSet::new();
    for other in input.tree.files().filter(|path| !removed.is_empty() && is_supported(path)).collect::<Vec<_>>() {
        let text = input.tree.text(other).unwrap_or_default();
        if !removed.iter().any(|(_, definition, _)| text.contains(&definition.name)) || !is_source(other) {
            continue;
        }
        let (used, defined) = (names(other, &text, None, false), definitions(other, &text));
        for (path, definition, users) in removed.iter_mut().filter(|(path, ..)| same_family(path, other)) {
            if defined.iter().any(|it| it.name == definition.name) {
                redefined.extend(input.change.touches(other).then(|| definition.name.clone()));
            } else if used.contains(&definition.name)
                && used_before(input, other, &definition.name)
                && text.contains(module_of(path))
            {
                users.push(other);
            }
        }
    }
    removed.retain(|(_, definition, users)| !users.is_empty() && !redefined.contains(&definition.name));
    let finding = |(path, definition, users): (_, proofrun_languages::Definition, Vec<_>)| {
        let message = format!(
            "`{}` is removed and no test misses it, but it is still named in {}",
            definition.name,
            some_of(&users)
        );
        Finding::new(Code::UntestedCodeRemoved, message)
            .file(Some(path))
            .line(Some(definition.line))
            .help("put it back, or remove its uses")
    };
    removed.into_iter().map(finding).collect()
}

fn used_before(input: &JudgeInput, file: &str, name: &str) -> bool {
    input.change.base.text(file).is_some_and(|text| text.contains(name))
}
