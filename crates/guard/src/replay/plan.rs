//! Decides, file by file, whose version a replay runs.

use super::inline;
use crate::renames::Renames;
use crate::syntax::Language;
use crate::text::saved_like;
use crate::trace::{folder_of, join, name_of};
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
    let is_code = |path: &str| matches!(change.kind(path), Kind::Test | Kind::Support);
    let keeps_tests = change.paths.iter().any(|path| {
        (declared(path) || cannot_follow(change, &renames, path)) && (is_code(path) || path.ends_with(".rs"))
    });
    let mut plan = Plan::default();
    for path in change.paths.iter().filter(|path| !declared(path) && !cannot_follow(change, &renames, path)) {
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
                list.push((path.clone(), None));
            }
            Kind::Test | Kind::Support | Kind::Golden if !is_saved_again(&base, change.head, path) => {
                let package = renames.package(change, folder_of(path)).filter(|_| path.ends_with(".go"));
                let home = package.map_or_else(|| path.clone(), |folder| join(&folder, name_of(path)));
                plan.needed.push((home, old));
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
    // A module that a kept Rust file declares has to be there.
    tidying.retain(|(path, content)| {
        let declared_module = keeps_tests && content.is_none() && path.ends_with(".rs");
        !declared_module && needed.iter().all(|(restored, _)| restored != path)
    });
    needed.retain(|(path, content)| change.head.read(path) != *content);
    tidying.extend(out_of_src(change, &needed));
    (!needed.is_empty()).then(|| needed.into_iter().chain(tidying).collect())
}

/// Python code that moves into `src` is found there by a new setting. If `edits` undo that, it is put where it was too.
fn out_of_src(change: &Change, edits: &[Edit]) -> Vec<Edit> {
    let names_src = |bytes: Option<&[u8]>| bytes.is_some_and(|bytes| String::from_utf8_lossy(bytes).contains("src"));
    let undone =
        edits.iter().any(|(path, old)| names_src(change.head.read(path).as_deref()) && !names_src(old.as_deref()));
    let homes = change.paths.iter().filter(|_| undone).filter_map(|path| {
        let (component, inner) = path.split_once("src/")?;
        let home = [component, inner].concat();
        change.head.read(&home).is_none().then_some((home, Some(change.head.read(path)?)))
    });
    let homes: Vec<Edit> = homes.collect();
    let moved = homes.iter().any(|(home, _)| home.ends_with(".py") && change.base.read(home).is_some());
    if moved { homes } else { Vec::new() }
}

/// Rust's paths are not rewritten, so tests that name a moved item or module stay as the change has them.
fn cannot_follow(change: &Change, renames: &Renames, path: &str) -> bool {
    if !path.ends_with(".rs") || (renames.homes.is_empty() && renames.files.is_empty()) {
        return false;
    }
    let text =
        if change.kind(path) == Kind::Source { inline::test_code(change.base, path) } else { change.base.text(path) };
    let modules = renames
        .files
        .keys()
        .filter_map(|file| file.trim_end_matches(".rs").trim_end_matches("/mod").rsplit('/').next());
    let mut moved = renames.homes.keys().map(|(_, name)| name.as_str()).chain(modules);
    text.is_some_and(|text| {
        moved.any(|name| {
            text.split(|character: char| !character.is_alphanumeric() && character != '_').any(|word| word == name)
        })
    })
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
    match Language::of(path) {
        Some(Language::Go) => text.contains("func TestMain(") || text.contains("func init("),
        Some(Language::Rust) | None => false,
        Some(_) => change.kind(path) == Kind::Support && !text.trim().is_empty(),
    }
}
