//! Failing tests for Pester.

use crate::canary::{Anchor, Canaries, Frame, NAME};
use crate::tree::{Node, Parsed, descendants};

/// An operator of `Should`, and an assertion in which it fails.
const OPERATORS: &[(&str, &str)] = &[
    ("-Be", "<got> | Should -Be <want>"),
    ("-BeExactly", "<got> | Should -BeExactly <want>"),
    ("-BeTrue", "$false | Should -BeTrue"),
    ("-BeFalse", "$true | Should -BeFalse"),
    ("-BeNullOrEmpty", "<got> | Should -BeNullOrEmpty"),
    ("-BeGreaterThan", "<got> | Should -BeGreaterThan <want>"),
    ("-BeLessThan", "<want> | Should -BeLessThan <got>"),
    ("-Contain", "@(<got>) | Should -Contain <want>"),
    ("-HaveCount", "@(<got>) | Should -HaveCount <want>"),
    ("-Match", "'<got>' | Should -Match '<want>'"),
    ("-Throw", "{ <got> } | Should -Throw"),
    ("-Not", "<got> | Should -Not -Be <got>"),
];

impl Canaries for super::PowerShell {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        descendants(file.root())
            .filter(|node| is_command(file, *node, "It"))
            .filter_map(|it| anchor(file, it))
            .collect()
    }
}

fn is_command(file: &Parsed, node: Node, name: &str) -> bool {
    node.kind() == "command" && file.field(node, "command_name").eq_ignore_ascii_case(name)
}

fn anchor(file: &Parsed, it: Node) -> Option<Anchor> {
    let title = descendants(it).find(|node| node.kind() == "string_literal")?;
    let outer = file.indent(it);
    let frame = Frame(format!("\n\n{outer}It '{NAME}' {{\n{outer}    "), format!("\n{outer}}}"));
    let styles = descendants(it).filter(|node| is_command(file, *node, "Should")).filter_map(|should| {
        let used = file.text(should).split_whitespace().nth(1)?;
        let (operator, assertion) = OPERATORS.iter().find(|(operator, _)| operator.eq_ignore_ascii_case(used))?;
        Some(frame.style(&format!("Should {operator}"), assertion))
    });
    let fallback = frame.style("throw", "throw 'Expected <want>, but got <got>.'");
    Some(Anchor::new(file.text(title).trim_matches(['\'', '"']), it, styles.collect(), fallback))
}
