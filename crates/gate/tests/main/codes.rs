//! docs/findings.md against the codes that the source gives.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

claims![the_manual_lists_every_code_of_the_source_and_no_other];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The crates that make findings, less their tests.
fn source() -> String {
    let folders = ["gate", "guard", "driver"].map(|name| root().join(format!("crates/{name}/src")));
    let files = folders.into_iter().flat_map(walkdir::WalkDir::new).flatten().filter(|it| it.file_type().is_file());
    let texts = files.map(|file| fs::read_to_string(file.path()).unwrap());
    texts.map(|text| text.split("\n#[cfg(test)]").next().unwrap().to_owned()).collect()
}

fn matches<'a>(pattern: &str, text: &'a str) -> BTreeSet<&'a str> {
    let pattern = Regex::new(&pattern.replace("CODE", "([a-z]+(?:-[a-z]+)+)")).unwrap();
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

fn the_manual_lists_every_code_of_the_source_and_no_other() {
    let (source, manual) = (source(), fs::read_to_string(root().join("docs/findings.md")).unwrap());
    let listed = matches(r"(?m)^\| `CODE` \|", &manual);
    // A code is given to a constructor, or stands just before its message.
    let mut given = matches(r#"(?:Flag::new\(|Issue::new\(|issue\(|refusal\(|code(?::| =))[ \n]*"CODE""#, &source);
    given.extend(matches(r#""CODE",[ \n]+(?:format!\(|"[a-z]+ [a-z]+ [a-z])"#, &source));
    assert_eq!(given.difference(&listed).collect::<Vec<_>>(), [&""; 0], "add these to docs/findings.md");
    let spelled = matches(r#""CODE""#, &source);
    assert_eq!(listed.difference(&spelled).collect::<Vec<_>>(), [&""; 0], "the source has no such codes");
}
