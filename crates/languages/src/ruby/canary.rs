//! Failing tests for RSpec and minitest. Each goes on the real test's last line, so that no line moves.

use crate::canary::{Anchor, Canaries, Frame, Model, NAME, Style, arguments, expected};
use crate::tree::{Node, Parsed, children, descendants};

const ASSERTIONS: &[(&str, &str)] = &[
    ("assert_equal assert_same", "<want>, <got>"),
    ("refute_equal", "<got>, <got>"),
    ("assert", "<got> == <want>"),
    ("refute assert_not", "<got> != <want>"),
    ("assert_nil", "<got>"),
    ("refute_nil", "nil"),
    ("assert_empty", "[<got>]"),
    ("assert_includes", "[<got>], <want>"),
    ("assert_match", "/x<want>/, \"x<got>\""),
    ("assert_in_delta", "<want>, <got>, 1"),
];
const MATCHERS: &[(&str, &str)] = &[
    ("eq eql equal be", "(<got>).to MATCHER(<want>)"),
    ("be_nil be_falsey be_falsy", "(<got>).to MATCHER"),
    ("be_truthy", "(nil).to MATCHER"),
    ("include contain_exactly", "([<got>]).to MATCHER(<want>)"),
    ("match", "(\"x<got>\").to MATCHER(/x<want>/)"),
    ("raise_error", " { <got> }.to MATCHER(ArgumentError)"),
];

impl Canaries for super::Ruby {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        descendants(file.root()).filter_map(|node| anchor(file, node)).collect()
    }

    fn models<'a>(&self, file: &'a Parsed) -> Vec<Model<'a>> {
        descendants(file.root()).filter_map(|node| model(file, node)).collect()
    }

    fn name(&self, real: &str, words: &[&str]) -> String {
        let plain = real.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        plain.chain(words.iter().copied()).collect::<Vec<_>>().join(if real.starts_with("test_") { "_" } else { " " })
    }
}

fn anchor(file: &Parsed, node: Node) -> Option<Anchor> {
    let word = file.field(node, "method");
    let (name, opening) = match node.kind() {
        "method" if file.field(node, "name").starts_with("test_") => (file.field(node, "name"), format!("def {NAME};")),
        "call" if ["it", "specify", "example", "scenario", "test"].contains(&word) => {
            node.child_by_field_name("block").filter(|_| node.child_by_field_name("receiver").is_none())?;
            let title = first_argument(node);
            let title = title.filter(|title| title.kind() == "string").and_then(|title| title.named_child(0));
            (title.map_or(word, |title| file.text(title).trim()), format!("{word} \"{NAME}\" do"))
        }
        _ => return None,
    };
    node.parent().filter(|outer| ["body_statement", "block_body"].contains(&outer.kind()))?;
    let frame = Frame(format!("; {opening} "), "; end".into());
    let calls = descendants(node).filter(|inner| inner.kind() == "call");
    let styles = calls.filter_map(|call| style(file, &frame, call)).collect();
    let fallback = frame.style("raise", "raise \"got <got>, expected <want>\"");
    Some(Anchor::new(name, node, styles, fallback))
}

fn model<'a>(file: &Parsed, test: Node<'a>) -> Option<Model<'a>> {
    anchor(file, test)?;
    let title =
        || first_argument(test).filter(|it| it.kind() == "string" && it.named_child_count() == 1)?.named_child(0);
    let name = test.child_by_field_name("name").or_else(title)?;
    let body = test.child_by_field_name("block").unwrap_or(test).child_by_field_name("body")?;
    let comparison = |call: Node<'a>| {
        let (actual, wanted) = match file.field(call, "method") {
            "assert_equal" => (*children(call.child_by_field_name("arguments")?).get(1)?, first_argument(call)?),
            "to" if file.field(first_argument(call)?, "method") == "eq" => {
                (first_argument(call.child_by_field_name("receiver")?)?, first_argument(first_argument(call)?)?)
            }
            _ => return None,
        };
        let is_plain = |node: Node| ["integer", "float", "string", "string_content", "array"].contains(&node.kind());
        Some((call, expected(file, [&[actual], &[wanted]], is_plain)?))
    };
    let comparisons = children(body).into_iter().filter_map(comparison).collect();
    Some(Model { whole: test.byte_range(), name, comparisons, fits_a_line: false })
}

fn first_argument(call: Node) -> Option<Node> {
    children(call.child_by_field_name("arguments")?).first().copied()
}

fn style(file: &Parsed, frame: &Frame, call: Node) -> Option<Style> {
    let method = file.field(call, "method");
    let check = match method {
        "to" => {
            let given = first_argument(call)?;
            let matcher = if given.kind() == "call" { file.field(given, "method") } else { file.text(given) };
            return Some(
                frame.style(matcher, &format!("expect{}", arguments(MATCHERS, matcher)?.replace("MATCHER", matcher))),
            );
        }
        "must_equal" => "_(<got>).must_equal(<want>)".into(),
        "assert_raises" => "assert_raises(ArgumentError) { <got> }".into(),
        _ if call.child_by_field_name("receiver").is_some() => return None,
        _ => format!("{method}({})", arguments(ASSERTIONS, method)?),
    };
    Some(frame.style(method, &check))
}
