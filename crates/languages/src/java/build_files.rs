//! The settings in a pom or a Gradle script, as flat keys.

use roxmltree::{Document, Node};
use serde_json::{Map, Value};

/// `None` for any other file, or a pom that does not parse.
pub(super) fn settings(name: &str, text: &str) -> Option<Value> {
    let mut found = match name {
        "pom.xml" => pom(text)?,
        "build.gradle" | "build.gradle.kts" => script(text),
        _ => return None,
    };
    found.extend(text.contains("-Werror").then(|| ("Werror".into(), true.into())));
    Some(found.into())
}

/// Its properties, and each plugin's options as `surefire.skipTests`. A profile holds only when it is asked for.
fn pom(text: &str) -> Option<Map<String, Value>> {
    let document = Document::parse(text.trim_start()).ok()?;
    let is_by_default = |profile: Node| {
        child(profile, "activation").and_then(|it| child(it, "activeByDefault")?.text()) == Some("true")
    };
    let holds = |node: &Node| node.ancestors().filter(|it| it.has_tag_name("profile")).all(is_by_default);
    let mut found = Map::new();
    for group in document.descendants().filter(holds) {
        let plugin = || child(group.ancestors().find(|it| it.has_tag_name("plugin"))?, "artifactId")?.text();
        let prefix = match group.tag_name().name() {
            "properties" if plugin().is_none() => String::new(),
            "configuration" => {
                format!("{}.", plugin().unwrap_or_default().replace("maven-", "").replace("-plugin", ""))
            }
            _ => continue,
        };
        for option in group.children().filter(Node::is_element) {
            // What a property decides is judged where that is set.
            let value = option.text().map(str::trim).filter(|value| !value.is_empty() && !value.contains("${"));
            found.extend(value.map(|value| (format!("{prefix}{}", option.tag_name().name()), value.into())));
        }
    }
    Some(found)
}

fn child<'a, 'i>(node: Node<'a, 'i>, name: &str) -> Option<Node<'a, 'i>> {
    node.children().find(|child| child.has_tag_name(name))
}

/// Each switch or number that is set, whatever block it is in.
fn script(text: &str) -> Map<String, Value> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let set = code.flat_map(|line| regex!(r"(\w+)(?: *= *|\.set\(| +|\()(true|false|\d+)\b").captures_iter(line));
    set.map(|found| (found[1].to_owned(), found[2].into())).collect()
}
