//! Failing tests for GoogleTest and Catch2. A program with a `main` of its own gets none, since it has one result.

use crate::canary::{Anchor, Canaries, Frame, NAME, arguments, camel_case};
use crate::tree::{Node, Parsed, children, descendants};

const ASSERTIONS: &[(&str, &str)] = &[
    ("EQ DOUBLE_EQ FLOAT_EQ GT GE", "<got>, <want>"),
    ("LT LE", "<want>, <got>"),
    ("NE", "<got>, <got>"),
    ("NEAR", "<got>, <want>, 1"),
    ("TRUE CHECK REQUIRE", "<got> == <want>"),
    ("FALSE", "<got> != <want>"),
    ("STREQ", "\"<got>\", \"<want>\""),
    ("THROW THROWS_AS", "static_cast<void>(<got>), int"),
    ("ANY_THROW THROWS", "static_cast<void>(<got>)"),
];

impl Canaries for super::Cpp {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        descendants(file.root()).filter_map(|node| anchor(file, node)).collect()
    }

    /// Discovery passes a title on a command line, where most punctuation means something.
    fn name(&self, real: &str, words: &[&str]) -> String {
        camel_case(&real.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "_"), words)
    }
}

/// The new test goes on the real one's last line, so that no line moves.
fn anchor(file: &Parsed, test: Node) -> Option<Anchor> {
    let (name, class, head, fallback) = match test.kind() {
        "function_definition" => {
            let declarator = test.child_by_field_name("declarator")?;
            let kind = Some(file.field(declarator, "declarator")).filter(|it| ["TEST", "TEST_F"].contains(it))?;
            let [suite, name] = children(declarator.child_by_field_name("parameters")?)[..] else { return None };
            let suite = file.text(suite);
            (file.text(name), Some(suite.into()), format!("{kind}({suite}, {NAME})"), "FAIL()")
        }
        "if_statement" if regex!(r"^(TEST_CASE|SCENARIO)(_METHOD)?\s*\(").is_match(file.text(test)) => {
            let title = descendants(test).find(|node| node.kind() == "string_content")?;
            (file.text(title), None, format!("TEST_CASE(\"{NAME}\")"), "FAIL(\"<got>\")")
        }
        _ => return None,
    };
    let frame = Frame(format!(" {head} {{ "), "; }".into());
    let styles = descendants(test).filter(|node| node.kind() == "call_expression").filter_map(|call| {
        let used = file.field(call, "function");
        let found = regex!(r"^(?:(?:EXPECT|ASSERT|CHECK|REQUIRE)_(\w+)|CHECK|REQUIRE)$").captures(used)?;
        let arguments = arguments(ASSERTIONS, found.get(1).map_or(used, |rest| rest.as_str()))?;
        Some(frame.style(used, &format!("{used}({arguments})")))
    });
    Some(Anchor { class, ..Anchor::new(name, test, styles.collect(), frame.style("FAIL", fallback)) })
}
