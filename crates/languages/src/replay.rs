//! What a language provides for running the base's tests on source that a change has renamed or moved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::tree::{Node, Parsed, ancestors};

/// Parts of a text, and what takes their place.
pub type Edits = Vec<(Range<usize>, String)>;

type ReadText<'a> = dyn Fn(&str) -> Option<String> + 'a;

/// What a name stands for. A rename keeps this.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Value,
    Type,
    Module,
    Member,
    Parameter,
}

/// Where a change has put files and names.
pub struct Moves<'a> {
    /// Old path to new.
    pub files: &'a BTreeMap<String, String>,
    /// For a file of the base and a name that it no longer has, the file that now defines it.
    pub homes: &'a BTreeMap<(String, String), String>,
    pub base: BTreeSet<&'a str>,
    pub head: BTreeSet<&'a str>,
    /// The change's version of a file.
    pub text: Box<ReadText<'a>>,
}

impl Moves<'_> {
    /// Where a name of that file now is, unless the file still offers it.
    pub(crate) fn home(&self, file: &str, name: &str) -> Option<&String> {
        self.homes.get(&(file.to_owned(), name.to_owned())).or(self.files.get(file))
    }
}

/// A comment or a string that documents something, and may hold examples that a runner executes.
pub struct Documentation {
    /// The names of what it documents, from the inside out.
    pub owner: Vec<String>,
    pub bytes: Range<usize>,
    /// Without their white space.
    pub examples: Vec<String>,
}

pub trait Replay: Sync {
    /// What a node defines: its sort, its name, and the node by whose tokens it is known again under another name.
    fn definition<'a>(&self, file: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)>;

    /// The edits that point a test file's imports at where things have moved to. No line may move.
    /// `None` if the language's imports are not followed, so that tests which name what moved cannot be replayed.
    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits>;

    /// Where a test file has to be, if it must move along with the source beside it.
    fn new_path(&self, _test: &str, _moves: &Moves) -> Option<String> {
        None
    }

    /// Whether the text of a string is code, in which names are renamed.
    fn is_code(&self, _file: &Parsed, _string: Node) -> bool {
        false
    }

    fn is_in_names(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_'
    }

    /// The name by which tests import the package, if the file is its manifest.
    fn package(&self, _path: &str, _text: &dyn Fn() -> Option<String>) -> Option<String> {
        None
    }

    /// Whether a word between these two texts is the name of a package.
    fn names_package(&self, _before: &str, _after: &str) -> bool {
        false
    }

    /// Whether a new test file, or with `is_support` a helper, takes effect on old tests with no edit to them.
    fn acts_unasked(&self, text: &str, is_support: bool) -> bool {
        is_support && !text.trim().is_empty()
    }

    /// What takes the place of a new file of the suite, where a build lists its files and fails if one is gone.
    fn stand_in(&self, _text: &str) -> Option<String> {
        None
    }

    /// A folder that is searched for modules only if a setting says so.
    fn source_folder(&self) -> Option<&'static str> {
        None
    }

    /// Whether test functions can be in source files. Such a file may also declare test files as its modules.
    fn has_inline_tests(&self) -> bool {
        false
    }

    /// Whether a source file may have tests or examples in it. It spares parsing those that do not.
    fn may_hold_tests(&self, _text: &str) -> bool {
        false
    }

    /// The tests directly inside a file or a module.
    fn test_items(&self, _file: &Parsed, _container: Node) -> Vec<Range<usize>> {
        Vec::new()
    }

    /// The name and the body of each module directly inside a file or a module, tests excepted.
    fn modules<'a>(&self, _file: &'a Parsed, _container: Node<'a>) -> Vec<(&'a str, Node<'a>)> {
        Vec::new()
    }

    fn documentation(&self, _file: &Parsed) -> Vec<Documentation> {
        Vec::new()
    }
}

/// Whether a node is inside a function.
pub fn is_local(node: Node) -> bool {
    ancestors(node).any(|outer| outer.kind().contains("function") || outer.kind().starts_with("method_"))
}

/// The names of a node and of the definitions around it.
pub(crate) fn owners(file: &Parsed, node: Node) -> Vec<String> {
    let items = std::iter::once(node).chain(ancestors(node));
    let names = items.filter_map(|item| item.child_by_field_name("name").or(item.child_by_field_name("type")));
    names.filter_map(|name| file.text(name).split('<').next()).map(String::from).collect()
}

/// A replacement that takes up as many lines as what it replaces.
pub(crate) fn in_place(file: &Parsed, node: Node, text: String) -> (Range<usize>, String) {
    (node.byte_range(), text + &"\n".repeat(file.text(node).matches('\n').count()))
}
