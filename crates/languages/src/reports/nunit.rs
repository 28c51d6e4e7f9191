//! NUnit XML, versions 2.5 and 3, which Pester writes.

use roxmltree::Node;

use super::junit;
use crate::Outcome;
use crate::run::context::Context;
use crate::run::session::Session;

pub(super) fn read(context: &Context, xml: &str) -> Session {
    let mut session = Session::new("NUnit report");
    let Some(document) = junit::parse(xml, &mut session) else { return session };
    for node in document.descendants() {
        if node.has_tag_name("test-case") {
            let (file, titles) = place(context, node);
            session.test(file, titles.join(" > "), outcome(node), &message(node));
        } else if node.has_tag_name("test-suite") && is_broken(node) {
            session.load_error(place(context, node).0, &message(node));
        }
    }
    session
}

fn outcome(node: Node) -> Outcome {
    match node.attribute("result").unwrap_or_default() {
        "Success" | "Passed" | "Warning" => Outcome::Passed,
        "Ignored" | "Skipped" | "Inconclusive" => Outcome::Skipped,
        "" if node.attribute("executed") == Some("False") => Outcome::Skipped,
        _ => Outcome::Failed,
    }
}

/// A suite that failed although nothing in it did, as a file does that cannot be parsed.
fn is_broken(suite: Node) -> bool {
    let failed = |node: Node| node.attribute("result").is_some() && outcome(node).is_red();
    failed(suite) && !suite.descendants().skip(1).any(failed)
}

fn message(node: Node) -> String {
    let why = node.children().filter(|child| child.has_tag_name("failure") || child.has_tag_name("reason"));
    let texts = why.flat_map(|why| why.children()).filter(|child| child.has_tag_name("message"));
    texts.filter_map(|message| message.text()).collect()
}

/// The file, if a suite around the node is named for one, and the titles from there down.
fn place(context: &Context, node: Node) -> (Option<String>, Vec<String>) {
    let full = |node: Node| node.attribute("fullname").or(node.attribute("name")).unwrap_or_default().to_owned();
    let mut names = Vec::new();
    for level in node.ancestors().filter(|level| level.has_tag_name("test-suite") || *level == node) {
        let name = full(level);
        if let Some(file) = context.locate_upwards(&context.dir, &name).filter(|_| level.has_tag_name("test-suite")) {
            return (Some(file), titles(&names));
        }
        if !level.attribute("type").is_some_and(|kind| kind.starts_with("Parameterized")) {
            names.insert(0, name);
        }
    }
    (None, vec![full(node)])
}

/// Each name repeats the one before it, with a dot between. A title may hold dots of its own.
fn titles(names: &[String]) -> Vec<String> {
    let outer = std::iter::once("").chain(names.iter().map(String::as_str));
    let own = |(name, outer): (&String, &str)| name.strip_prefix(&format!("{outer}.")).unwrap_or(name).to_owned();
    names.iter().zip(outer).map(own).collect()
}
