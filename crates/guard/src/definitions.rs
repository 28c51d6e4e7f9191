//! The names that a source file defines, which tests may use and a change may rename or move.

use crate::lower::is_test_item;
use crate::syntax::{Language, Node, Parsed, ancestors, children, descendants};

pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) top_level: bool,
    /// For a class, the names of those that it derives from.
    pub(crate) bases: Vec<String>,
}

fn is_function(node: Node) -> bool {
    node.kind().contains("function") || node.kind().starts_with("method_") || node.kind() == "lambda"
}

pub(crate) fn definitions(parsed: &Parsed) -> Vec<Definition> {
    let for_tests: Vec<_> = match parsed.language {
        Language::Rust => children(parsed.root())
            .into_iter()
            .filter(|item| is_test_item(parsed, *item))
            .map(|item| item.byte_range())
            .collect(),
        _ => Vec::new(),
    };
    let shipped = descendants(parsed.root())
        .filter(|node| node.is_named() && !for_tests.iter().any(|tests| tests.contains(&node.start_byte())));
    shipped.filter_map(|node| definition(parsed, node)).collect()
}

fn definition(parsed: &Parsed, node: Node) -> Option<Definition> {
    let field = |name| node.child_by_field_name(name);
    let local = || ancestors(node).any(is_function);
    let (sort, name) = match node.kind() {
        "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_item"
        | "function_signature_item"
        | "method_definition"
        | "method_declaration"
        | "macro_definition" => ("value", field("name")?),
        "function_statement" => ("value", node.named_child(0)?),
        "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "struct_item"
        | "enum_item"
        | "trait_item"
        | "type_item"
        | "type_spec"
        | "interface_declaration"
        | "type_alias_declaration"
        | "enum_declaration" => ("type", field("name")?),
        "mod_item" => ("module", field("name")?),
        "field_declaration" | "enum_variant" | "public_field_definition" | "property_signature" => {
            ("member", field("name")?)
        }
        "pair" if parsed.language.is_script() => ("member", field("key")?),
        "const_item" | "static_item" | "const_spec" | "var_spec" | "variable_declarator" if !local() => {
            ("value", field("name")?)
        }
        "assignment" | "assignment_expression" => match field("left")? {
            left if left.kind() == "identifier" && !local() => ("value", left),
            left => ("member", left.child_by_field_name("attribute").or(left.child_by_field_name("property"))?),
        },
        "default_parameter" | "typed_default_parameter" => ("parameter", field("name")?),
        "typed_parameter" => ("parameter", node.named_child(0)?),
        "identifier" if parsed.language == Language::Python && node.parent()?.kind() == "parameters" => {
            ("parameter", node)
        }
        _ => return None,
    };
    let heritage =
        field("superclasses").or_else(|| children(node).into_iter().find(|part| part.kind() == "class_heritage"));
    let bases = heritage.into_iter().flat_map(descendants).filter(|part| part.kind() == "identifier");
    Some(Definition {
        name: parsed.text(name).to_owned(),
        top_level: sort != "parameter"
            && sort != "member"
            && !ancestors(node)
                .any(|outer| is_function(outer) || outer.kind().contains("class") || outer.kind() == "impl_item"),
        bases: bases.map(|base| parsed.text(base).to_owned()).collect(),
    })
}
