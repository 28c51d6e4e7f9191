//! Finds the examples in documentation that runners execute, and spells each as an ordinary test.

use std::ops::Range;

use crate::syntax::{Language, Node, Parsed, ancestors, descendants, is_comment, line};
use crate::trace::name_of;

/// The examples of one docstring, or one fenced example of a Rust comment.
pub(crate) struct Doctest {
    /// What it documents, from the outside in.
    pub(crate) path: Vec<String>,
    pub(crate) line: u32,

    /// A test function in the file's language, whose lines are those of the example.
    pub(crate) code: Parsed,
}

/// The doctests of a Python or Rust file, or of a text file that one of them runs.
pub(crate) fn doctests(path: &str, text: &str, parsed: Option<&Parsed>) -> Vec<Doctest> {
    let whole = |code, line| Doctest { path: vec![name_of(path).to_owned()], line, code };
    match parsed {
        Some(parsed) if parsed.language == Language::Python && text.contains(">>>") => docstrings(parsed),
        Some(parsed) if parsed.language == Language::Rust && (text.contains("```") || text.contains("~~~")) => {
            let examples = rust_comments(parsed).into_iter().flat_map(|(path, first, bytes)| {
                let lines = uncommented(&text[bytes.clone()]);
                let example = move |(offset, code)| Doctest { path: path.clone(), line: first + offset, code };
                fenced(&lines).into_iter().map(example)
            });
            examples.collect()
        }
        Some(_) => Vec::new(),
        None if text.contains(">>>") => vec![whole(session(text), 1)],
        None => fenced(text).into_iter().map(|(offset, code)| whole(code, offset + 1)).collect(),
    }
}

fn owners(parsed: &Parsed, node: Node) -> Vec<String> {
    let name = |item: Node| match item.kind() {
        "impl_item" => parsed.field(item, "type").split('<').next().map(str::to_owned),
        _ => item.child_by_field_name("name").map(|name| parsed.text(name).to_owned()),
    };
    let mut names: Vec<String> = std::iter::once(node).chain(ancestors(node)).filter_map(name).collect();
    names.reverse();
    names
}

fn docstrings(parsed: &Parsed) -> Vec<Doctest> {
    let strings =
        descendants(parsed.root()).filter(|node| node.kind() == "string" && parsed.text(*node).contains(">>>"));
    let opens_a_body = |string: &Node| {
        let statement = string.parent().filter(|parent| parent.kind() == "expression_statement");
        statement.is_some_and(|statement| {
            std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling).all(is_comment)
        })
    };
    let doctest = |string: Node| {
        let text = parsed.text(string);
        let inner = text.trim_start_matches(['r', 'u', 'R', 'U']);
        let quote = inner.get(..3).unwrap_or_default();
        let inner = inner.trim_start_matches(quote).trim_end_matches(quote);
        let inner = if text.starts_with(['r', 'R']) { inner.to_owned() } else { inner.replace("\\\\", "\\") };
        Doctest { path: owners(parsed, string), line: line(string), code: session(&inner) }
    };
    strings.filter(opens_a_body).map(doctest).collect()
}

/// An interactive session as a function. An example with output asserts that it gives that output.
fn session(text: &str) -> Parsed {
    let lines: Vec<&str> = text.lines().map(str::trim_start).collect();
    let mut code = vec![String::new(); lines.len()];
    for start in (0..lines.len()).filter(|index| lines[*index].starts_with(">>>")) {
        let more = lines[start + 1..].iter().take_while(|line| line.starts_with("... ") || **line == "...").count();
        let source: Vec<&str> =
            lines[start..=start + more].iter().map(|line| line.get(4..).unwrap_or_default()).collect();
        let output = lines[start + more + 1..]
            .iter()
            .take_while(|line| !line.is_empty() && !line.starts_with(">>>") && !line.starts_with("```"));
        let mut output: Vec<&str> = output.map(|line| line.trim_end()).collect();
        if output.first().is_some_and(|first| first.starts_with("Traceback")) {
            output.drain(..output.len() - 1);
        }
        let joined = source.join("\n");
        let options = joined.split_once("doctest:").map_or("", |(_, options)| options);
        if options.contains("+SKIP") {
            continue;
        }
        for (offset, line) in source.iter().enumerate() {
            code[start + offset] = format!(" {line}");
        }
        if !output.is_empty() {
            let expected = format!(
                "{:?}",
                format!("{}{}", output.join(" "), if options.contains("+IGNORE") { " (any detail)" } else { "" })
            );
            let statement = [
                "for ", "with ", "if ", "while ", "try:", "raise ", "del ", "assert ", "class ", "def ", "import ",
                "from ",
            ];
            let probe = Parsed::new(Language::Python, format!("[({joined}\n)]"));
            if statement.iter().any(|start| joined.starts_with(start)) || probe.error_line().is_some() {
                code[start + more + 1] =
                    format!(" assert shown({:?}) == {expected}", joined.split_whitespace().collect::<String>());
            } else if let Some(printed) = source[0].strip_prefix("print") {
                code[start] = format!(" assert shown(printed{printed}");
                code[start + more + 1] = format!(" ) == {expected}");
            } else if is_value(&output.join(" ")) && options.is_empty() {
                code[start] = format!(" assert ({}", source[0]);
                code[start + more + 1] = format!(" ) == {}", output.join(" "));
            } else {
                code[start] = format!(" assert shown({}", source[0]);
                code[start + more + 1] = format!(" ) == {expected}");
            }
        }
    }
    Parsed::new(Language::Python, format!("def test():\n{}\n pass\n", code.join("\n")))
}

/// Whether an example's output is a literal, which an ordinary test would compare with.
fn is_value(output: &str) -> bool {
    let parsed = Parsed::new(Language::Python, output);
    let plain = |node: Node| {
        !matches!(node.kind(), "identifier" | "ellipsis" | "comment" | "binary_operator" | "concatenated_string")
    };
    parsed.error_line().is_none() && !output.contains("...") && descendants(parsed.root()).all(plain)
}

/// Each run of doc comments: what it documents, its first line, and its bytes.
pub(crate) fn rust_comments(parsed: &Parsed) -> Vec<(Vec<String>, u32, Range<usize>)> {
    let style = |node: Node| {
        is_comment(node)
            .then(|| ["outer", "inner"].into_iter().find(|style| node.child_by_field_name(style).is_some()))
            .flatten()
    };
    let starts = descendants(parsed.root())
        .filter(|node| style(*node).is_some() && node.prev_sibling().and_then(style) != style(*node));
    let run = |first: Node| {
        let following = || std::iter::successors(Some(first), Node::next_sibling);
        let last = following().take_while(|node| style(*node) == style(first)).last().unwrap_or(first);
        let item = following().find(|node| !is_comment(*node) && node.kind() != "attribute_item");
        let owner = item.filter(|_| style(first) == Some("outer")).unwrap_or(first);
        (owners(parsed, owner), line(first), first.start_byte()..last.end_byte())
    };
    starts.map(run).collect()
}

fn uncommented(comment: &str) -> String {
    let strip = |line: &str| {
        let line = line.trim_start();
        let markers = ["///", "//!", "/**", "/*!", "*/", "* "];
        markers.iter().find_map(|marker| line.strip_prefix(marker)).unwrap_or(line).to_owned()
    };
    comment.lines().map(strip).collect::<Vec<_>>().join("\n")
}

/// Each fenced block that rustdoc would test, with the offset of its first line.
fn fenced(text: &str) -> Vec<(u32, Parsed)> {
    let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
    let mut lines = text.lines().map(str::trim).zip(0..);
    let mut examples = Vec::new();
    while let Some((fence, offset)) = lines.find(|(line, _)| is_fence(line)) {
        let body = lines.by_ref().map(|(line, _)| line).take_while(|line| !is_fence(line));
        let body: Vec<&str> =
            body.map(|line| if line == "#" { "" } else { line.strip_prefix("# ").unwrap_or(line) }).collect();
        let words = fence.trim_start_matches(['`', '~']).split([',', ' ']).filter(|word| !word.is_empty());
        let mut attributes = String::new();
        let mut runs = true;
        for word in words.filter(|word| *word != "rust" && !word.starts_with("edition") && !word.starts_with("E0")) {
            match word {
                "no_run" | "should_panic" | "compile_fail" => attributes.push_str(&format!("#[{word}] ")),
                _ => runs = false,
            }
        }
        let main = if body.iter().any(|line| line.contains("fn main(")) { "main()" } else { "" };
        let code = format!("#[test] {attributes}fn test() {{\n\n{}\n; {main} }}", body.join("\n"));
        examples.extend(runs.then(|| (offset, Parsed::new(Language::Rust, code))));
    }
    examples
}
