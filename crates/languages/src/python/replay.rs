//! Python's definitions, imports and doctests, for a replay.

use std::ops::Range;

use crate::paths::{folder_of, join};
use crate::replay::{Documentation, Edits, Moves, Replay, Sort, in_place, is_local, owners};
use crate::tree::{Node, Parsed, ancestors, descendants, is_comment};

impl Replay for super::Python {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let field = |name| node.child_by_field_name(name);
        Some(match node.kind() {
            "function_definition" => (Sort::Value, field("name")?, node),
            "class_definition" => (Sort::Type, field("name")?, node),
            "assignment" => match field("left")? {
                left if left.kind() == "identifier" && !is_local(node) => (Sort::Value, left, node),
                left => (Sort::Member, left.child_by_field_name("attribute")?, node),
            },
            "parameters" | "lambda_parameters" => return None,
            _ if node.kind().ends_with("parameter") => (Sort::Parameter, node.named_child(0)?, node.parent()?),
            "identifier" if node.parent()?.kind() == "parameters" => (Sort::Parameter, node, node.parent()?),
            _ => return None,
        })
    }

    fn redirect(&self, file: &Parsed, moves: &Moves) -> Option<Edits> {
        Some(descendants(file.root()).filter_map(|node| Imports { file, moves }.redirect(node)).collect())
    }

    fn is_code(&self, file: &Parsed, string: Node) -> bool {
        file.text(string).contains(">>>") || is_patch_target(file, string)
    }

    fn source_folder(&self) -> Option<&'static str> {
        Some("src")
    }

    fn may_hold_tests(&self, text: &str) -> bool {
        text.contains(">>>")
    }

    fn documentation(&self, file: &Parsed) -> Vec<Documentation> {
        let is_docstring = |node: &Node| {
            let statement = node.parent().filter(|parent| parent.kind() == "expression_statement");
            statement.is_some_and(|it| {
                std::iter::successors(it.prev_named_sibling(), Node::prev_named_sibling).all(is_comment)
            })
        };
        let documentation = |string: Node| {
            // An example runs from its prompt to the next blank line.
            let example = |text: &str| {
                text.lines().take_while(|line| !line.trim().is_empty()).flat_map(str::split_whitespace).collect()
            };
            let session = file.text(string).trim_end_matches(['"', '\'']).split(">>>").skip(1).map(example);
            let session: Vec<String> = session.collect();
            let examples = (!session.is_empty()).then(|| session.join(">>>")).into_iter().collect();
            Documentation { owner: owners(file, string), bytes: string.byte_range(), examples }
        };
        descendants(file.root())
            .filter(|node| node.kind() == "string")
            .filter(is_docstring)
            .map(documentation)
            .collect()
    }
}

fn is_patch_target(file: &Parsed, node: Node) -> bool {
    let call = ancestors(node).take(3).find(|outer| outer.kind() == "call");
    call.is_some_and(|call| {
        ["patch", "object", "setattr"].iter().any(|name| file.field(call, "function").ends_with(name))
    })
}

fn dotted(path: &str) -> String {
    path.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

/// What a file is now imported as, given what the file that it replaces was imported as.
fn module_name(file: &str, old_file: &str, old_name: &str) -> String {
    let (old, new) = (dotted(old_file), dotted(file));
    let root = old.strip_suffix(old_name).filter(|root| !root.is_empty() && new.starts_with(root)).unwrap_or("src.");
    new.strip_prefix(root).unwrap_or(&new).to_owned()
}

struct Imports<'a> {
    file: &'a Parsed,
    moves: &'a Moves<'a>,
}

impl Imports<'_> {
    /// The file that a module was in, if that file or a name in it has moved.
    fn origin(&self, module: &str) -> Option<&String> {
        let name = module.trim_start_matches('.');
        let up =
            (module.len() - name.len()).checked_sub(1).map(|levels| "../".repeat(levels) + &name.replace('.', "/"));
        let relative = up.map(|path| dotted(&join(folder_of(&self.file.path), &path)));
        // A package's folder is not on the import path, so its `json.py` is not what `import json` finds.
        let is_root = |root: &str| {
            root.is_empty()
                || (root.ends_with('.')
                    && !self.moves.base.contains(join(&root.replace('.', "/"), "__init__.py").as_str()))
        };
        let mut moved = self.moves.files.keys().chain(self.moves.homes.keys().map(|(file, _)| file));
        moved.find(|path| {
            let own = dotted(path);
            path.ends_with(".py")
                && relative.as_ref().map_or_else(|| own.strip_suffix(name).is_some_and(is_root), |it| *it == own)
        })
    }

    fn moved_module(&self, module: &str) -> Option<String> {
        let origin = self.origin(module)?;
        Some(module_name(self.moves.files.get(origin)?, origin, module))
    }

    fn redirect(&self, node: Node) -> Option<(Range<usize>, String)> {
        let file = self.file;
        let items = || {
            let items: Vec<Node> = node.children_by_field_name("name", &mut node.walk()).collect();
            items.into_iter().map(|item| match file.field(item, "alias") {
                "" => (file.text(item), file.text(item)),
                alias => (file.field(item, "name"), alias),
            })
        };
        let aliased = |name: &str, alias: &str| if name == alias { name.into() } else { format!("{name} as {alias}") };
        let statements: Vec<(bool, String)> = match node.kind() {
            "import_from_statement" => {
                let module = file.field(node, "module_name");
                let statement = |(name, alias): (&str, &str)| {
                    let home = self
                        .origin(module)
                        .and_then(|origin| Some(module_name(self.moves.home(origin, name)?, origin, module)));
                    match self.moved_module(&format!("{module}.{name}")) {
                        Some(inner) => (true, format!("import {inner} as {alias}")),
                        None => (
                            home.is_some(),
                            format!("from {} import {}", home.as_deref().unwrap_or(module), aliased(name, alias)),
                        ),
                    }
                };
                items().chain(file.text(node).ends_with('*').then_some(("*", "*"))).map(statement).collect()
            }
            "import_statement" => {
                let statement = |(name, alias): (&str, &str)| match self.moved_module(name) {
                    Some(new) if alias.contains('.') => (true, format!("import {new}")),
                    Some(new) => (true, format!("import {new} as {alias}")),
                    None => (false, format!("import {}", aliased(name, alias))),
                };
                items().map(statement).collect()
            }
            "attribute" => {
                let new = self.moved_module(file.text(node))?;
                return file
                    .source
                    .contains(&format!("import {}\n", file.text(node)))
                    .then_some((node.byte_range(), new));
            }
            "string_content" if is_patch_target(file, node) => {
                let text = file.text(node);
                let (at, new) =
                    text.rmatch_indices('.').find_map(|(at, _)| Some((at, self.moved_module(&text[..at])?)))?;
                return Some((node.byte_range(), format!("{new}{}", &text[at..])));
            }
            _ => return None,
        };
        let text = statements.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("; ");
        statements.iter().any(|(moved, _)| *moved).then(|| in_place(file, node, text))
    }
}
