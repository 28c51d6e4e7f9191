//! JUnit XML, in the many shapes that runners give it.

use std::collections::HashMap;
use std::path::Path;

use roxmltree::{Document, Node};

use crate::run::context::Context;
use crate::run::session::Session;
use crate::{Ecosystem, Outcome};

/// The elements in which Surefire, nextest, Gradle and others keep the tries before a test's last.
const FAILED_TRIES: &[&str] = &["flakyFailure", "flakyError", "rerunFailure", "rerunError"];

/// The folder from which a report's paths are given.
#[derive(Clone, Copy)]
struct Origin<'a> {
    context: &'a Context,
    cwd: &'a Path,
}

pub(crate) fn read(context: &Context, cwd: &Path, xml: &str, runner: &'static str) -> Session {
    let origin = Origin { context, cwd };
    let mut session = Session::new(runner);
    let Some(document) = parse(xml, &mut session) else { return session };
    let mut places = HashMap::new();
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let (outcome, message) = verdict(case);
        let title = case.attribute("name").unwrap_or_default();
        if message.starts_with("collection failure") {
            let causes: Vec<_> = message.lines().filter_map(|line| line.strip_prefix("E ")).map(str::trim).collect();
            session.load_error(module(origin, title).map(|(file, _)| file), &causes.join("\n"));
            continue;
        }
        let (file, name) = place(origin, case, title);
        if title == "(unhandled error)" {
            session.load_error(file, &message);
        } else if !message.starts_with("collection skipped") {
            let last = session.tests.len();
            let key = (case.parent().map(|suite| suite.id()), file.clone(), name.clone());
            let earlier = places.get(&key).copied();
            // Some runners list each try. A test that passed is not tried again, so its namesake is another test,
            // unless the runner's names are unique and its failed tries are written as bare cases.
            let mut suites = case.ancestors().filter_map(|suite| suite.attribute("name"));
            let is_unique =
                suites.any(|name| Ecosystem::list(|it| it.runners.junit_unique_suites).any(|it| it == name));
            let earlier = earlier.filter(|place: &usize| is_unique || session.tests[*place].outcome.is_red());
            let earlier = earlier.filter(|_| outcome != Outcome::Skipped);
            places.insert(key, earlier.unwrap_or(last));
            session.test(file, name, outcome, &message);
            match earlier {
                Some(place) => session.supersede(place),
                None => session.retried.extend(was_retried(case).then_some(last)),
            }
        }
    }
    // A suite that broke outside any test says so only in an element or a count of its own.
    for suite in document.descendants().filter(|node| node.has_tag_name("testsuite")) {
        let is_red = |node: &Node| node.has_tag_name("failure") || node.has_tag_name("error");
        let claimed = ["failures", "errors"]
            .iter()
            .any(|count| suite.attribute(*count).is_some_and(|n| n != "0" && !n.is_empty()));
        if let Some(problem) = suite.children().find(is_red) {
            session.load_error(file_of(origin, suite), &text(problem));
        } else if claimed && !suite.descendants().any(|node| is_red(&node)) {
            let name = suite.attribute("name").unwrap_or_default();
            session.gaps.push(format!("counts a failure in {name} that none of its tests shows"));
        }
    }
    session
}

/// A report that does not parse leaves a gap.
pub(crate) fn parse<'a>(xml: &'a str, session: &mut Session) -> Option<Document<'a>> {
    Document::parse(xml.trim_start())
        .map_err(|error| session.gaps.push(format!("left XML that is not whole: {error}")))
        .ok()
}

pub(crate) fn was_retried(case: Node) -> bool {
    case.children().any(|child| FAILED_TRIES.contains(&child.tag_name().name()))
}

pub(crate) fn verdict(case: Node) -> (Outcome, String) {
    let by_status = match case.attribute("status").map(str::to_lowercase).as_deref() {
        Some("failed" | "fail" | "failure" | "error") => Outcome::Failed,
        Some("skipped" | "notrun" | "disabled" | "pending" | "ignored" | "inconclusive") => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    let by_element = case.children().filter_map(|child| {
        let outcome = match child.tag_name().name() {
            // Most runners write <error> for any exception that is not an assertion.
            "error" if child.attribute("message").is_some_and(|text| text.starts_with("failed on setup")) => {
                Outcome::Errored
            }
            "failure" | "error" => Outcome::Failed,
            "skipped" => Outcome::Skipped,
            _ => return None,
        };
        Some((outcome, text(child)))
    });
    by_element.chain([(by_status, String::new())]).max().unwrap_or((by_status, String::new()))
}

fn text(problem: Node) -> String {
    let (summary, body) = (problem.attribute("message").unwrap_or_default(), problem.text().unwrap_or_default().trim());
    if summary.lines().count() > 1 || body.is_empty() {
        summary.into()
    } else if summary.is_empty() {
        body.into()
    } else if body.contains(summary) && !summary.starts_with("collection ") {
        summary.into()
    } else {
        format!("{summary}\n{body}")
    }
}

fn place(origin: Origin, case: Node, title: &str) -> (Option<String>, String) {
    let class = case.attribute("classname").unwrap_or_default();
    if let Some((file, mut parts)) = module(origin, class) {
        parts.push(title);
        return (Some(file), parts.join("::"));
    }
    let file = file_of(origin, case);
    let is_title = |name: &&str| !name.is_empty() && existing(origin, name).is_none();
    let suites = case.ancestors().filter(|node| node.has_tag_name("testsuite"));
    let mut parts: Vec<_> = suites.filter_map(|suite| suite.attribute("name")).filter(is_title).collect();
    parts.reverse();
    // With a file, its suites place a test. Without, the class is what tells two of one name apart.
    let repeated = parts.iter().any(|suite| class.contains(suite) && (file.is_some() || class == *suite));
    if is_title(&class) && !repeated && !title.starts_with(class) {
        parts.push(class);
    }
    parts.push(title);
    (file, parts.join(" > "))
}

fn file_of(origin: Origin, node: Node) -> Option<String> {
    let named = |node: Node| {
        let keys: &[&str] =
            if node.has_tag_name("testcase") { &["file", "classname"] } else { &["file", "filepath", "name"] };
        keys.iter().find_map(|key| existing(origin, node.attribute(*key)?))
    };
    node.ancestors().find_map(named)
}

fn existing(origin: Origin, path: &str) -> Option<String> {
    origin.context.locate_upwards(origin.cwd, path)
}

/// The file that a dotted name starts with, and the parts that are left.
fn module<'a>(origin: Origin, dotted: &'a str) -> Option<(String, Vec<&'a str>)> {
    let parts: Vec<_> = dotted.split('.').collect();
    let file = |end: usize| {
        let stem = parts[..end].join("/");
        Ecosystem::list(|it| it.runners.junit_modules).find_map(|ending| existing(origin, &format!("{stem}.{ending}")))
    };
    (1..=parts.len()).rev().find_map(|end| Some((file(end)?, parts[end..].to_vec())))
}
