//! TRX, which VSTest writes.

use std::collections::HashMap;

use roxmltree::Node;

use super::junit;
use crate::Outcome;
use crate::run::session::Session;

pub(super) fn read(xml: &str) -> Session {
    let mut session = Session::new("TRX report");
    let Some(document) = junit::parse(xml, &mut session) else { return session };
    let all = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
    let classes: HashMap<_, _> = all("TestMethod")
        .filter_map(|method| {
            Some((method.parent()?.attribute("id")?, method.attribute("className")?.split(',').next()?))
        })
        .collect();
    for result in all("UnitTestResult") {
        let outcome = match result.attribute("outcome").unwrap_or_default() {
            "Passed" => Outcome::Passed,
            "NotExecuted" | "Inconclusive" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        // Only some frameworks put the class in the name.
        let name = result.attribute("testName").unwrap_or_default();
        let class =
            result.attribute("testId").and_then(|id| classes.get(id)).filter(|class| !name.starts_with(**class));
        let name = class.map_or_else(|| name.into(), |class| format!("{class}.{name}"));
        session.test(None, name, outcome, &text(result, "Message"));
    }
    // A crash of the test host shows only in the run's own messages.
    let is_red = session.tests.iter().any(|test| test.outcome.is_red());
    match all("ResultSummary").next().map(|it| (it.attribute("outcome").unwrap_or_default(), text(it, "Text"))) {
        Some(("Completed" | "Passed", _)) => {}
        Some(("Failed", said)) if is_red && !said.contains("run was aborted") => {}
        Some((outcome, said)) => session.gaps.push(format!("ended as {outcome}: {said}")),
        None => session.gaps.push("has no summary".into()),
    }
    session
}

fn text(node: Node, name: &str) -> String {
    node.descendants().filter(|it| it.has_tag_name(name)).filter_map(|it| it.text()).collect::<Vec<_>>().join("\n")
}
