//! Failing tests for `go test`. None of them panics, which would end the package's run.

use std::collections::BTreeSet;

use crate::canary::{Anchor, Canaries, Frame, NAME, Style, arguments, camel_case};
use crate::paths::folder_of;
use crate::tree::{Node, Parsed, children, descendants};

const METHODS: &[(&str, &str)] =
    &[("Errorf Fatalf", "\"got %d, want %d\", got, <want>"), ("Error Fatal", "got"), ("Fail FailNow", "")];
const TESTIFY: &[(&str, &str)] = &[
    ("Equal EqualValues Exactly Greater", "<got>, <want>"),
    ("NotEqual", "<got>, <got>"),
    ("True", "<got> == <want>"),
    ("False", "<got> != <want>"),
    ("Nil Empty Zero", "<got>"),
    ("NotNil Error NotEmpty", "nil"),
    ("Len", "[]int{<got>}, <want>"),
    ("Contains", "[]int{<got>}, <want>"),
    ("InDelta", "<got>, <want>, 1"),
];

impl Canaries for super::Go {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        let functions = children(file.root()).into_iter().filter(|node| node.kind() == "function_declaration");
        functions.filter_map(|function| anchor(file, function)).collect()
    }

    fn name(&self, real: &str, words: &[&str]) -> String {
        camel_case(real, words)
    }

    fn files_in(&self, paths: &BTreeSet<&str>, folder: &str) -> Vec<String> {
        let folder = if folder == "." { "" } else { folder.trim_end_matches('/') };
        let inside = paths.iter().filter(|path| path.ends_with("_test.go") && folder_of(path) == folder);
        inside.map(ToString::to_string).collect()
    }
}

fn anchor(file: &Parsed, function: Node) -> Option<Anchor> {
    let name = file.field(function, "name");
    let parameter = *children(function.child_by_field_name("parameters")?).first()?;
    let (t, kind) = (file.field(parameter, "name"), file.field(parameter, "type"));
    if !name.starts_with("Test") || !kind.ends_with('T') {
        return None;
    }
    // On the real test's last line, so that no line moves.
    let frame = Frame(format!("; func {NAME}(t {kind}) {{ "), " }".into());
    let calls = descendants(function).filter(|node| node.kind() == "call_expression");
    let styles = calls.filter_map(|call| {
        let (receiver, method) = file.field(call, "function").split_once('.')?;
        if receiver == t {
            return reporting(&frame, method);
        }
        let arguments = arguments(TESTIFY, method).filter(|_| is_testify(file, receiver))?;
        Some(frame.style(&format!("{receiver}.{method}"), &format!("{receiver}.{method}(t, {arguments})")))
    });
    Some(Anchor::new(name, function, styles.collect(), reporting(&frame, "Errorf")?))
}

fn reporting(frame: &Frame, method: &str) -> Option<Style> {
    let check = format!("if got := <got>; got != <want> {{ t.{method}({}) }}", arguments(METHODS, method)?);
    Some(frame.style(&format!("t.{method}"), &check))
}

fn is_testify(file: &Parsed, package: &str) -> bool {
    descendants(file.root()).filter(|node| node.kind() == "import_spec").any(|import| {
        let Some((_, own)) = file.field(import, "path").trim_matches('"').split_once("/testify/") else { return false };
        package == import.child_by_field_name("name").map_or(own, |alias| file.text(alias))
    })
}
