//! Keeps only the servers that a project uses in Maven's settings.

/// The ids that a project uses, but for where it deploys to, one on each line.
pub(super) fn used_ids(pom: &str) -> String {
    ids_in(&without_elements(pom, "distributionManagement", |_| false)).collect::<Vec<_>>().join("\n")
}

pub(super) fn with_used_servers(settings: &str, ids: &str) -> String {
    let text = without_elements(settings, "gpg.passphrase", |_| false);
    let rest = without_elements(&text, "server", |_| false);
    let is_used = |id: &str| ids.lines().chain(ids_in(&rest)).any(|other| other == id);
    without_elements(&text, "server", |server| ids_in(server).any(is_used))
}

fn ids_in(xml: &str) -> impl Iterator<Item = &str> {
    xml.split("<id>").skip(1).filter_map(|rest| Some(rest.split_once('<')?.0.trim()))
}

/// Drops comments too.
fn without_elements(xml: &str, name: &str, keep: impl Fn(&str) -> bool) -> String {
    let cut = |text: &str, open: &str, close: &str, keep: &dyn Fn(&str) -> bool| {
        let mut parts = text.split(open);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |kept, part| match part.split_once(close).unwrap_or((part, "")) {
            (inside, _) if keep(inside) => kept + open + part,
            (_, after) => kept + after,
        })
    };
    cut(&cut(xml, "<!--", "-->", &|_| false), &format!("<{name}>"), &format!("</{name}>"), &keep)
}
