//! A syntax tree that is walked by hand, for jobs that edit a file and should not wait for a query to compile.

pub use tree_sitter::Node;
use tree_sitter::Tree;

use crate::Language;
use crate::syntax::parse;

/// A file's text and its syntax tree.
pub struct Parsed {
    pub language: &'static Language,
    pub path: String,
    pub source: String,
    tree: Tree,
}

impl Parsed {
    /// `None` if the file is too long, or is in no language known here.
    pub fn new(path: &str, source: String) -> Option<Self> {
        let language = Language::of(path)?;
        Some(Self { language, path: path.into(), tree: parse(language, &source)?, source })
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

    /// The white space that starts a node's line.
    pub(crate) fn indent(&self, node: Node) -> &str {
        let line = &self.source[self.source[..node.start_byte()].rfind('\n').map_or(0, |at| at + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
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
