//! Failing tests for PHPUnit. Each goes on the real test's last line, so that no line moves.

use crate::canary::{Anchor, Canaries, Frame, NAME, arguments, camel_case};
use crate::tree::{Node, Parsed, descendants};

const ASSERTIONS: &[(&str, &str)] = &[
    ("assertSame assertEquals", "<want>, <got>"),
    ("assertNotSame assertNotEquals assertGreaterThan assertLessThan", "<got>, <got>"),
    ("assertTrue", "<got> === <want>"),
    ("assertFalse", "<got> !== <want>"),
    ("assertNull assertEmpty", "<got>"),
    ("assertNotNull assertNotEmpty", "null"),
    ("assertCount assertContains assertArrayHasKey", "<want>, [<got>]"),
    ("assertStringContainsString", "'x<want>', 'x<got>'"),
    ("assertInstanceOf", r"\Countable::class, <got>"),
    ("expectException", r"\LogicException::class"),
];

impl Canaries for super::Php {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        let methods = descendants(file.root()).filter(|node| node.kind() == "method_declaration");
        methods.filter_map(|method| anchor(file, method)).collect()
    }

    /// A test that is marked by an attribute or an annotation gets a neighbour that needs neither.
    fn name(&self, real: &str, words: &[&str]) -> String {
        camel_case(&if real.starts_with("test") { real.into() } else { format!("test_{real}") }, words)
    }
}

fn anchor(file: &Parsed, method: Node) -> Option<Anchor> {
    let (name, body) = (file.field(method, "name"), method.child_by_field_name("body")?);
    let frame = Frame(format!(" public function {NAME}(): void {{ "), "; }".into());
    let styles = descendants(body).filter(|node| node.kind().ends_with("call_expression")).filter_map(|call| {
        let callee = file.source.get(call.start_byte()..call.child_by_field_name("arguments")?.start_byte())?;
        let own = ["$this->", "self::", "static::", "Assert::", ""].iter().find_map(|it| callee.strip_prefix(it))?;
        Some(frame.style(own, &format!("{callee}({})", arguments(ASSERTIONS, own)?)))
    });
    let anchor =
        Anchor::new(name, method, styles.collect(), frame.style("assertSame", "$this->assertSame(<want>, <got>)"));
    let class = method.parent()?.parent().map(|class| file.field(class, "name").to_owned());
    Some(Anchor { class, is_evident: name.starts_with("test"), ..anchor })
}
