//! Turns rustc's errors into load errors.

use std::collections::BTreeMap;
use std::path::Path;

use crate::output::strip_colour;
use crate::run::context::{Context, read_text};
use crate::run::session::Session;

/// A test or example that `cargo-rustc.sh` replaced with an empty program.
pub(super) fn read_broken_target(context: &Context, broken: &Path, session: &mut Session) {
    let about = read_text(&broken.join("about")).unwrap_or_default();
    let Some((cwd, source)) = about.trim_end().split_once('\n') else { return };
    let lines = read_text(&broken.join("errors")).unwrap_or_default();
    let rendered = lines.lines().filter_map(|line| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?.get("rendered")?.as_str()?.to_owned())
    });
    let errors = by_file(context, Path::new(cwd), &strip_colour(&rendered.collect::<String>()));
    for (file, messages) in errors.iter().filter(|(file, _)| file.is_some()) {
        session.load_error(file.clone(), &messages.join("\n"));
    }
    // The target's own file failed to load too, even if the fault lies in a module of it.
    let all: Vec<_> = errors.into_values().flatten().collect();
    session.load_error(context.locate(Path::new(cwd), source), &all.join("\n"));
}

pub(super) fn read_failed_build(context: &Context, cwd: &Path, text: &str, session: &mut Session) {
    for (file, messages) in by_file(context, cwd, text) {
        session.load_error(file, &messages.join("\n"));
    }
}

fn by_file(context: &Context, cwd: &Path, text: &str) -> BTreeMap<Option<String>, Vec<String>> {
    let mut errors: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let pattern = regex!(r"(?m)^(error(?:\[E\d+\])?: .*)(?:\n *--> (.+):(\d+):\d+|\n\nCaused by:\n((?: .*\n)+))?");
    let summary = regex!(
        r"^error: (could not compile|aborting due to|command `|no tests to run|no test target named|no library targets)"
    );
    for found in pattern.captures_iter(text).filter(|found| !summary.is_match(&found[1])) {
        let file = found.get(2).and_then(|path| context.locate_upwards(cwd, path.as_str()));
        let message = match (&file, found.get(3), found.get(4)) {
            (Some(file), Some(line), _) => format!("{file}:{}: {}", line.as_str(), &found[1]),
            (_, _, Some(reason)) => format!("{}\n{}", &found[1], reason.as_str()),
            _ => found[1].to_owned(),
        };
        let messages = errors.entry(file).or_default();
        if !messages.contains(&message) {
            messages.push(message);
        }
    }
    errors
}
