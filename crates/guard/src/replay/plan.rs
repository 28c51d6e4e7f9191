//! Decides, file by file, whose version a replay runs.

use proofrun_languages::Language;
use proofrun_languages::replay::Moves;

use super::inline;
use crate::renames::Renames;
use crate::text::saved_like;
use crate::{Change, Kind, Snapshot, base_settings};

/// A path, and its new content or `None` to delete it.
pub type Edit = (String, Option<Vec<u8>>);

#[derive(Default)]
struct Plan {
    /// Edits that undo something which could have turned a test of the base green.
    needed: Vec<Edit>,
    /// Edits that only clear away what is new, and could not load beside the others.
    tidying: Vec<Edit>,
}

/// The edits to the change's tree that bring back the base's tests, helpers, fixtures, golden files and runner
/// settings. Paths for which `declared` holds keep the change's version. `None` if there is nothing to bring back.
pub fn replay(change: &Change, declared: &dyn Fn(&str) -> bool) -> Option<Vec<Edit>> {
    let renames = Renames::of(change);
    let base = renames.applied(change);
    let moves = renames.moves(change);
    let stays = |path: &str| declared(path) || moves.as_ref().is_some_and(|moves| cannot_follow(change, moves, path));
    let has_inline_tests = |path: &str| Language::of(path).is_some_and(|it| it.replay.has_inline_tests());
    let is_code = |path: &str| matches!(change.kind(path), Kind::Test | Kind::Support);
    let keeps_tests = change.paths.iter().any(|path| stays(path) && (is_code(path) || has_inline_tests(path)));
    let mut plan = Plan::default();
    for path in change.paths.iter().filter(|path| !stays(path)) {
        let (old, new) = (base.read(path), change.head.read(path));
        match change.kind(path) {
            Kind::Settings => {
                let merged = base_settings(path, old.as_deref(), new.as_deref());
                plan.needed.extend((merged != new).then(|| (path.clone(), merged)));
            }
            // A test that stays as the change has it may need the helpers that came with it.
            Kind::Support if keeps_tests && only_gains(&base, change.head, path) => {}
            Kind::Golden if old.is_none() => {}
            Kind::Test | Kind::Support if old.is_none() => {
                let list = if acts_unasked(change, path) { &mut plan.needed } else { &mut plan.tidying };
                let stand_in = Language::of(path).and_then(|it| it.replay.stand_in(&change.head.text(path)?));
                list.push((path.clone(), stand_in.map(String::into_bytes)));
            }
            Kind::Test | Kind::Support | Kind::Golden if !is_saved_again(&base, change.head, path) => {
                let home = Language::of(path).and_then(|it| it.replay.new_path(path, moves.as_ref()?));
                plan.needed.push((home.unwrap_or_else(|| path.clone()), old));
            }
            Kind::Source | Kind::Other if new.is_some() => {
                let origin = renames.files.iter().find(|(_, new)| *new == path).map_or(path, |(old, _)| old);
                if let Some((text, undoes)) =
                    inline::restore(&base, origin, change.head, path).filter(|_| !declared(origin))
                {
                    let list = if undoes { &mut plan.needed } else { &mut plan.tidying };
                    list.push((path.clone(), Some(saved_like(&new.unwrap_or_default(), &text))));
                }
            }
            _ => {}
        }
    }
    let Plan { mut needed, mut tidying } = plan;
    // A module that a kept file declares has to be there.
    tidying.retain(|(path, content)| {
        let declared_module = keeps_tests && content.is_none() && has_inline_tests(path);
        !declared_module && needed.iter().all(|(restored, _)| restored != path)
    });
    needed.retain(|(path, content)| change.head.read(path) != *content);
    tidying.extend(out_of_source_folder(change, &needed));
    (!needed.is_empty()).then(|| needed.into_iter().chain(tidying).collect())
}

/// Code that moves into a folder such as `src` is found there by a new setting. If `edits` undo that, it is put where
/// it was too.
fn out_of_source_folder(change: &Change, edits: &[Edit]) -> Vec<Edit> {
    let home = |path: &str, folder: &str| {
        let (component, inner) = path.split_once(&format!("{folder}/"))?;
        Some([component, inner].concat()).filter(|home| change.head.read(home).is_none())
    };
    let moved_into = |path: &String| {
        let folder = Language::of(path)?.replay.source_folder()?;
        change.base.read(&home(path, folder)?).map(|_| folder)
    };
    let Some(folder) = change.paths.iter().find_map(moved_into) else { return Vec::new() };
    let names_it = |bytes: Option<&[u8]>| bytes.is_some_and(|bytes| String::from_utf8_lossy(bytes).contains(folder));
    let is_undone =
        edits.iter().any(|(path, old)| names_it(change.head.read(path).as_deref()) && !names_it(old.as_deref()));
    let paths = change.paths.iter().filter(|_| is_undone);
    paths.filter_map(|path| Some((home(path, folder)?, Some(change.head.read(path)?)))).collect()
}

/// Where imports are not rewritten, tests that name a moved item or module stay as the change has them.
fn cannot_follow(change: &Change, moves: &Moves, path: &str) -> bool {
    let Some(file) = change.base.parsed(path).filter(|it| it.language.replay.redirect(it, moves).is_none()) else {
        return false;
    };
    let text = if change.kind(path) == Kind::Source { inline::test_code(&file) } else { file.source.clone() };
    let modules = moves.files.keys().filter_map(|file| file.rsplit(['/', '.']).skip(1).find(|part| *part != "mod"));
    let mut moved = moves.homes.keys().map(|(_, name)| name.as_str()).chain(modules);
    moved.any(|name| text.split(|character| !file.language.replay.is_in_names(character)).any(|word| word == name))
}

/// Whether a file is the same but for its line endings and byte order mark.
fn is_saved_again(base: &dyn Snapshot, head: &dyn Snapshot, path: &str) -> bool {
    let [old, new] = [base, head].map(|tree| proofrun_config::decode(&tree.read(path)?).and(tree.text(path)));
    old.is_some() && old == new
}

fn only_gains(base: &dyn Snapshot, head: &dyn Snapshot, path: &str) -> bool {
    head.text(path).is_some_and(|new| {
        let mut later = new.lines();
        base.text(path).unwrap_or_default().lines().all(|line| later.any(|found| found == line))
    })
}

/// Whether a new file of the suite takes effect on old tests with no edit to them.
fn acts_unasked(change: &Change, path: &str) -> bool {
    let text = change.head.text(path).unwrap_or_default();
    Language::of(path).is_some_and(|it| it.replay.acts_unasked(&text, change.kind(path) == Kind::Support))
}
