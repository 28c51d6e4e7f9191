//! Failing tests for JUnit 3, 4 and 5, with its own assertions, AssertJ's, Truth's or Hamcrest's.

use crate::canary::{Anchor, Canaries, Frame, NAME, Style, arguments, camel_case};
use crate::tree::{Node, Parsed, ancestors, children, descendants};

const ASSERTIONS: &[(&str, &str)] = &[
    ("assertEquals", "<want>, <got>"),
    ("assertNotEquals", "<got>, <got>"),
    ("assertTrue", "<got> == <want>"),
    ("assertFalse", "<got> != <want>"),
    ("assertNull", "\"<got>\""),
    ("assertNotNull", "(Object) null"),
    ("assertSame", "\"<want>\", \"<got>\""),
    ("assertArrayEquals", "new int[] {<want>}, new int[] {<got>}"),
    ("assertThrows", "IllegalStateException.class, () -> {}"),
];

impl Canaries for super::Java {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        let methods = descendants(file.root()).filter(|node| node.kind() == "method_declaration");
        methods.filter_map(|method| anchor(file, method)).collect()
    }

    fn name(&self, real: &str, words: &[&str]) -> String {
        camel_case(real, words)
    }
}

fn anchor(file: &Parsed, method: Node) -> Option<Anchor> {
    let name = file.field(method, "name");
    let class = ancestors(method).nth(1).filter(|class| class.kind() == "class_declaration")?;
    let modifiers = children(method).into_iter().find(|node| node.kind() == "modifiers")?;
    let mut annotations = children(modifiers).into_iter().map(|annotation| file.field(annotation, "name"));
    let indent = file.indent(method);
    let annotation = match annotations.find(|name| regex!("Test(Factory|Template)?$").is_match(name)) {
        Some(own) if own == "Test" || own.ends_with(".Test") => format!("@{own}\n{indent}"),
        Some(_) => format!("@org.junit.jupiter.api.Test\n{indent}"),
        None if name.starts_with("test") => String::new(),
        None => return None,
    };
    let public = if file.text(modifiers).split_whitespace().any(|word| word == "public") { "public " } else { "" };
    let body = method.child_by_field_name("body")?;
    let inner = children(body).first().map_or(indent, |statement| file.indent(*statement));
    let frame = Frame(format!("\n\n{indent}{annotation}{public}void {NAME}() {{\n{inner}"), format!(";\n{indent}}}"));
    let styles = descendants(body).filter_map(|node| style(file, &frame, node)).collect();
    let anchor = Anchor::new(name, method, styles, frame.style("throw", "throw new AssertionError(<got>)"));
    Some(Anchor { class: Some(file.field(class, "name").into()), ..anchor })
}

fn style(file: &Parsed, frame: &Frame, node: Node) -> Option<Style> {
    if node.kind() == "assert_statement" {
        return Some(frame.style("assert", "assert <got> == <want>"));
    }
    let given = node.child_by_field_name("arguments").filter(|_| node.kind() == "method_invocation")?;
    let (receiver, method) = (file.field(node, "object"), file.field(node, "name"));
    let callee = match receiver {
        "" => method.to_owned(),
        _ if regex!(r"^([a-z]+\.)*(Assert|Assertions|MatcherAssert|Truth)$").is_match(receiver) => {
            format!("{receiver}.{method}")
        }
        _ => return None,
    };
    let call = match method {
        "assertThat" if children(given).len() == 1 => format!("{callee}(<got>).isEqualTo(<want>)"),
        "assertThat" => format!("{callee}(<got>, org.hamcrest.CoreMatchers.is(<want>))"),
        _ => format!("{callee}({})", arguments(ASSERTIONS, method)?),
    };
    Some(frame.style(&callee, &call))
}
