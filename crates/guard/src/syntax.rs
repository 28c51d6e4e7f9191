//! Languages, parsing, and the few ways of walking a tree that every guard needs.

pub use tree_sitter::Node;
use tree_sitter::{Parser, Tree};

use crate::Snapshot;

/// The most bytes of a file that are parsed. A larger one has an empty tree, and counts as broken.
pub const MAX_PARSED: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
    PowerShell,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "ps1" | "psm1" => Self::PowerShell,
            _ => return None,
        })
    }

    /// JavaScript or a dialect of it. Their grammars name their shared nodes alike.
    pub fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::PowerShell => tree_sitter_powershell::LANGUAGE,
        }
        .into()
    }
}

/// A file's text and its syntax tree.
pub struct Parsed {
    pub language: Language,
    pub source: String,
    tree: Tree,
}

impl Parsed {
    pub fn new(language: Language, source: impl Into<String>) -> Self {
        let source = source.into();
        let mut parser = Parser::new();
        parser.set_language(&language.grammar()).expect("the grammars are built for this tree-sitter");
        let read = if source.len() > MAX_PARSED { "" } else { &source };
        let tree = parser.parse(read, None).expect("a parser with a language and no time limit gives a tree");
        Self { language, source, tree }
    }

    /// `None` if the file is missing, is not text, or is in no language known here.
    pub fn read(snapshot: &dyn Snapshot, path: &str) -> Option<Self> {
        Some(Self::new(Language::of(path)?, snapshot.text(path)?))
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node) -> &str {
        &self.source[node.byte_range()]
    }

    /// The text of a node's field, or nothing if it has no such field.
    pub fn field(&self, node: Node, name: &str) -> &str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    /// Where the grammar first lost its way. What such a file holds is unknown, which is not the same as nothing.
    pub fn error_line(&self) -> Option<u32> {
        let root = self.root();
        (root.has_error() || self.source.len() > MAX_PARSED)
            .then(|| descendants(root).find(|node| node.is_error() || node.is_missing()).map_or(1, line))
    }
}

/// The line on which a node starts, counted from 1.
pub fn line(node: Node) -> u32 {
    u32::try_from(node.start_position().row + 1).unwrap_or(u32::MAX)
}

pub fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

/// A node's named children, less comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor)
        .filter(|child| !is_comment(*child) && child.kind() != "line_continuation")
        .collect()
}

/// A node and everything under it, in the order of the text. It does not recurse, so any depth is safe.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    let mut done = false;
    std::iter::from_fn(move || {
        if done {
            return None;
        }
        let current = cursor.node();
        if !cursor.goto_first_child() {
            while !done && !cursor.goto_next_sibling() {
                done = !cursor.goto_parent();
            }
        }
        Some(current)
    })
}

/// A node's parent, its parent, and so on up to the root.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}
