//! The manual stays true: its command reference is generated, and whatever it links to or names exists.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;

use crate::stage::{Done, Stage};

fn describe(stage: &Stage, words: &[&str], page: &mut String) {
    let help = stage.proofrun(&[words, &["--help"]].concat()).expect(0).stdout;
    let lines: Vec<_> = help.lines().map(str::trim_end).collect();
    writeln!(page, "\n## {}\n\n```text\n{}\n```", [&["proofrun"], words].concat().join(" "), lines.join("\n")).unwrap();
    let listed = lines.iter().skip_while(|line| **line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").for_each(|name| describe(stage, &[words, &[name]].concat(), page));
}

#[test]
fn the_reference_of_commands_has_not_drifted() {
    let mut page =
        "# Commands\n\nThis page is generated from `--help`: `UPDATE_EXPECT=1 scripts/test reference`.\n".to_owned();
    describe(&Stage::new(), &[], &mut page);
    expect_file!["../../../../docs/commands.md"].assert_eq(&page);
}

#[test]
fn bash_completes_a_flag_and_each_command_has_a_man_page() {
    let stage = Stage::new();
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(proofrun resume --no); COMP_CWORD=2
        _proofrun proofrun --no resume; echo "${COMPREPLY[@]}""#;
    let completed = stage.command("bash").args(["-c", script, env!("CARGO_BIN_EXE_proofrun")]).output().unwrap();
    assert_eq!(Done::from(completed).expect(0).stdout, "--note\n");

    stage.proofrun(&["man", "man/man1"]).expect(0);
    let page = |name| fs::read_to_string(stage.repo.join("man/man1").join(name)).unwrap();
    assert!(page("proofrun.1").contains(r"proofrun\-check(1)") && page("proofrun-check.1").contains(r"\-\-strict"));
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let kept = |heading: &str| heading.replace(|c: char| !(c.is_alphanumeric() || " -_".contains(c)), "");
    headings.map(|heading| kept(heading).to_lowercase().replace(' ', "-")).collect()
}

#[test]
fn every_link_and_every_path_of_the_project_in_the_manual_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = ["docs", "docs/design"].into_iter().flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let pages = entries.map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect();
    let mut missing = Vec::new();
    for page in pages.into_iter().chain(["README.md", "CHANGELOG.md"].map(|name| root.join(name))) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor)) {
                missing.push(format!("{}: {link}", page.display()));
            }
        }
        let words = text.split(['`', ' ', '\n']).map(|word| word.trim_end_matches(['.', ',', ':', ';']));
        let paths = words.filter(|word| ["crates/", "scripts/", "bench/"].iter().any(|top| word.starts_with(top)));
        let gone = paths.filter(|path| !path.contains('*') && !root.join(path).exists());
        missing.extend(gone.map(|path| format!("{}: {path}", page.display())));
    }
    assert_eq!(missing, Vec::<String>::new());
}
