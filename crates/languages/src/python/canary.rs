//! Failing tests for pytest and unittest.

use crate::canary::{Anchor, Canaries, Frame, Model, NAME, Style, arguments, camel_case, expected};
use crate::tree::{Node, Parsed, children, descendants};

const ASSERTIONS: &[(&str, &str)] = &[
    ("assertEqual assertAlmostEqual assertIs assertGreater assertGreaterEqual", "<got>, <want>"),
    ("assert_equal assert_allclose assert_array_equal assert_almost_equal assert_array_almost_equal", "<got>, <want>"),
    ("assertLess assertLessEqual", "<want>, <got>"),
    ("assertNotEqual assertNotAlmostEqual", "<got>, <got>"),
    ("assertIsNot", "None, None"),
    ("assertTrue", "<got> == <want>"),
    ("assertFalse assertIsNone", "<got>"),
    ("assertIsNotNone", "None"),
    ("assertIn", "<got>, [<want>]"),
    ("assertNotIn", "<got>, [<got>]"),
    ("assertIsInstance", "<got>, str"),
    ("assertListEqual assertSequenceEqual assertCountEqual", "[<got>], [<want>]"),
    ("assertTupleEqual", "(<got>,), (<want>,)"),
    ("assertSetEqual", "{<got>}, {<want>}"),
    ("assertDictEqual", "{1: <got>}, {1: <want>}"),
    ("assertMultiLineEqual assertRegex", "\"<got>\", \"<want>\""),
    ("assertRaises raises", "ValueError, int, \"<got>\""),
    ("assertRaisesRegex", "ValueError, \"<want>\", int, \"<got>\""),
];
/// What a plain expected value is made of, apart from punctuation.
const VALUES: &str = "integer float string string_start string_content string_end escape_sequence true false none \
                      list tuple dictionary pair unary_operator";

impl Canaries for super::Python {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        let mut found = Vec::new();
        collect(file, file.root(), None, "", &mut found);
        found
    }

    fn models<'a>(&self, file: &'a Parsed) -> Vec<Model<'a>> {
        descendants(file.root())
            .filter(|node| node.kind() == "function_definition")
            .filter_map(|it| model(file, it))
            .collect()
    }

    fn name(&self, real: &str, words: &[&str]) -> String {
        match real.trim_end_matches('_') {
            // `python_functions` makes it a test, by how it starts or by how it ends.
            _ if !real.starts_with("test") => format!("{real}_{}_{real}", words.join("_")),
            plain if plain.contains('_') || plain == "test" => format!("{plain}_{}", words.join("_")),
            plain => camel_case(plain, words),
        }
    }
}

/// `marks` is the text of the decorators and `pytestmark` values that apply to every test of `scope`.
fn collect(file: &Parsed, scope: Node, class: Option<&str>, marks: &str, found: &mut Vec<Anchor>) {
    let statements = children(scope);
    let own = statements.iter().map(|node| file.text(*node)).filter(|text| text.starts_with("pytestmark"));
    let marks = own.fold(marks.to_string(), |all, mark| all + mark);
    for whole in statements {
        let definition = whole.child_by_field_name("definition").unwrap_or(whole);
        let Some(body) = definition.child_by_field_name("body") else { continue };
        let name = file.field(definition, "name");
        match definition.kind() {
            "class_definition" => {
                let decorators = &file.source[whole.start_byte()..definition.start_byte()];
                collect(file, body, Some(name), &format!("{marks}{decorators}"), found);
            }
            // unittest runs `runTest` under that name alone.
            "function_definition" if name != "runTest" => {
                let frame = frame(file, whole, definition, body, class.is_some(), &marks);
                found.push(Anchor {
                    name: name.into(),
                    class: class.map(String::from),
                    is_evident: name.starts_with("test"),
                    end: whole.end_byte(),
                    styles: descendants(body).filter_map(|node| style(file, definition, node, &frame)).collect(),
                    fallback: frame.style("assert", "assert <got> == <want>"),
                });
            }
            _ => {}
        }
    }
}

fn frame(file: &Parsed, whole: Node, definition: Node, body: Node, method: bool, marks: &str) -> Frame {
    let outer = file.indent(whole);
    let inner = Some(file.indent(body)).filter(|inner| inner.len() > outer.len());
    let inner = inner.map_or_else(|| format!("{outer}    "), String::from);
    // pytest refuses to collect a test that lacks a parameter which its class or module is parametrized by.
    let demanded = |name: &&str| {
        marks.contains("parametrize")
            && marks.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == *name)
    };
    let given = definition.child_by_field_name("parameters").map(children).unwrap_or_default();
    let names = given.iter().filter_map(|node| file.text(*node).split([':', '=']).next()).map(str::trim);
    let parameters: Vec<&str> = method.then_some("self").into_iter().chain(names.filter(demanded)).collect();

    let mut head = String::new();
    if file.text(definition).starts_with("async") {
        for decorator in children(whole).into_iter().map(|node| file.text(node)) {
            if decorator.starts_with('@') && ["asyncio", "anyio", "trio"].iter().any(|name| decorator.contains(name)) {
                head += &format!("{decorator}\n{outer}");
            }
        }
        // Without a mark, how it is awaited is unknown, and a plain function always runs.
        if !head.is_empty() || ["asyncio", "anyio", "trio"].iter().any(|name| marks.contains(name)) {
            head += "async ";
        }
    }
    Frame(format!("\n\n{outer}{head}def {NAME}({}):\n{inner}", parameters.join(", ")), String::new())
}

fn style(file: &Parsed, test: Node, node: Node, frame: &Frame) -> Option<Style> {
    if node.kind() == "assert_statement" {
        return Some(frame.style("assert", "assert <got> == <want>"));
    }
    let callee = (node.kind() == "call").then(|| file.field(node, "function"))?;
    let (root, method) = (callee.split('.').next()?, callee.rsplit('.').next()?);
    if !callee.chars().all(|c| c.is_alphanumeric() || "._".contains(c)) {
        return None;
    }
    let reachable = match root {
        "self" => callee.matches('.').count() == 1 && method.starts_with("assert") && !method.contains('_'),
        _ => is_imported_from_framework(file, root) && !file.field(test, "parameters").contains(root),
    };
    if !reachable {
        None
    } else if method == "approx" {
        Some(frame.style(callee, &format!("assert <got> == {callee}(<want>)")))
    } else {
        Some(frame.style(callee, &format!("{callee}({})", arguments(ASSERTIONS, method)?)))
    }
}

/// A helper of the project's own may share a name with an assertion and mean something else.
fn is_imported_from_framework(file: &Parsed, name: &str) -> bool {
    children(file.root()).into_iter().filter(|node| node.kind().starts_with("import")).any(|node| {
        let words: Vec<&str> = file.text(node).split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        words.contains(&name) && words.get(1).is_some_and(|module| ["pytest", "numpy"].contains(module))
    })
}

fn model<'a>(file: &'a Parsed, function: Node<'a>) -> Option<Model<'a>> {
    let (name, body) = (function.child_by_field_name("name")?, function.child_by_field_name("body")?);
    if descendants(body).any(|node| node.kind() == "return_statement") {
        return None;
    }
    let is_plain = |node: Node| VALUES.split_whitespace().any(|kind| kind == node.kind());
    let compared = |statement: Node<'a>| {
        let first = *children(statement).first()?;
        let sides = match (statement.kind(), first.kind()) {
            ("assert_statement", "comparison_operator")
                if first.child_count() == 3 && file.field(first, "operators") == "==" =>
            {
                children(first)
            }
            (_, "call") if file.field(first, "function") == "self.assertEqual" => {
                children(first.child_by_field_name("arguments")?)
            }
            _ => return None,
        };
        Some((statement, expected(file, [sides.get(..1)?, sides.get(1..2)?], is_plain)?))
    };
    let whole = function.parent().filter(|outer| outer.kind() == "decorated_definition").unwrap_or(function);
    Some(Model {
        whole: whole.byte_range(),
        name,
        comparisons: children(body).into_iter().filter_map(compared).collect(),
        fits_a_line: false,
    })
}
