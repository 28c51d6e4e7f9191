//! Go modules. `./...` stops at a module's edge, so each module of a workspace is a component.

use std::collections::BTreeSet;

use proofrun_config::Component;

use crate::detect::folder::{Folder, split};
use crate::detect::{Detected, spaced, values};

const ALL: &str = "./...";

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    folder.upwards().filter(|above| above.has("go.work")).flat_map(|above| above.untracked(&["go.work.sum"])).collect()
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Detected {
    if !folder.has("go.mod") {
        return Detected::default();
    }
    let runs = |command: &str| folder.invocations().find(|run| run.after(command).is_some() && !run.has("install"));
    let downloads =
        regex!(r"(?m)^(require|toolchain)\b").is_match(&folder.text("go.mod")) && !folder.has("vendor/modules.txt");
    let mut sources = Vec::new();
    let (vet, fmt) = (runs("go vet"), runs("gofmt").or_else(|| runs("go fmt")));
    let vetted = format!("go vet{}", spaced(packages(vet.and_then(|run| run.after("go vet")).into_iter())));
    let lint = if folder.upwards().any(|above| above.has_starting(".golangci.")) {
        Some(format!("if command -v golangci-lint >/dev/null; then golangci-lint run; else {vetted}; fi"))
    } else {
        sources.extend(vet.map(|run| ("lint", run.file.clone())));
        vet.map(|_| vetted)
    };
    sources.extend(fmt.map(|run| ("format", run.file.clone())));

    let is_partial = |word: &String| regex!("^--?(bench|fuzz|run|c)(=|$)").is_match(word);
    let own = folder
        .invocations()
        .filter_map(|run| Some((run, ["go test", "richgo test", "gotestsum"].iter().find_map(|it| run.after(it))?)));
    let own: Vec<_> = own.filter(|(_, words)| !words.iter().any(is_partial)).collect();
    sources.extend(own.first().map(|(run, _)| ("test", run.file.clone())));
    let each = || own.iter().map(|(_, words)| *words);
    // An option is kept if the project never tests without it.
    let tags = each().map(|words| values(words, &["-tags", "--tags"]).pop()).min().flatten();
    let is_short = !own.is_empty() && own.iter().all(|(run, _)| run.has("-short"));
    let options = tags.map(|tags| format!("-tags={tags}")).into_iter().chain(is_short.then(|| "-short".into()));
    // Commands that leave out most of the tests are for some other purpose.
    let mut tested = packages(each());
    let is_tested = |file: &&str| {
        let package = format!("./{}/", split(file).0).replace("././", "./");
        tested.iter().any(|it| {
            it.strip_suffix("...")
                .map_or(package.trim_end_matches('/') == it.trim_end_matches('/'), |above| package.starts_with(above))
        })
    };
    let files = || folder.files().filter(|file| file.ends_with("_test.go"));
    if files().filter(is_tested).count() * 2 <= files().count() {
        tested = [ALL].into();
    }
    let component = Component {
        prepare: downloads.then(|| "go mod download".into()),
        test: Some(format!("go test{}{}", spaced(options), spaced(tested))),
        lint,
        format: fmt.map(|_| "go fmt ./...".into()),
        ..Component::default()
    };
    Detected { component, sources, has_tests: files().next().is_some(), borrowable: None }
}

/// The packages that these commands name between them. With only options, that is the folder's own. Another word may stand for any.
fn packages<'a>(commands: impl Iterator<Item = &'a [String]>) -> BTreeSet<&'a str> {
    let is_option = |word: &String| regex!(r"^-\w").is_match(word);
    let named = |words: &'a [String]| {
        let paths = words.iter().map(String::as_str).filter(|word| regex!(r"^\.(/[\w/-]*(\.\.\.)?)?$").is_match(word));
        Some(Vec::from_iter(paths)).filter(|paths| !paths.is_empty()).unwrap_or(vec![if words.iter().all(is_option) {
            "."
        } else {
            ALL
        }])
    };
    let all: BTreeSet<_> = commands.flat_map(named).collect();
    if all.is_empty() || all.contains(ALL) { [ALL].into() } else { all }
}
