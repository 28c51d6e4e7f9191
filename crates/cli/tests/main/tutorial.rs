//! The commands of the tutorial and of the README work as they are written, and print what the pages show.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::stage::{Done, Stage};

/// The run's id in the tutorial's sample output.
const SAMPLE_ID: &str = "tnb72jqc";
const NEXT_BLOCK: &str = "-- next block --";

/// A page's block of commands, and the lines that the page shows of their output.
struct Block {
    commands: String,
    shown: String,
}

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn blocks(page: &str) -> Vec<Block> {
    let text = fs::read_to_string(project().join(page)).unwrap();
    let mut blocks: Vec<Block> = Vec::new();
    for fenced in text.split("```").skip(1).step_by(2) {
        match fenced.split_once('\n').unwrap() {
            ("sh", commands) => blocks.push(Block { commands: commands.into(), shown: String::new() }),
            (_, output) => blocks.last_mut().unwrap().shown += output,
        }
    }
    blocks
}

/// Types the blocks into one shell, with `RUN` taken from the last summary. Returns each block's output, and the commands
/// that failed.
fn type_in(stage: &Stage, blocks: &[Block]) -> (Vec<String>, String) {
    fs::create_dir(stage.root.join("bin")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_proofrun"), stage.root.join("bin/proofrun")).unwrap();
    let mut script = r#"PATH="$0/bin:$PATH"; exec >"$0/terminal" 2>&1
        trap 'echo "$? $BASH_COMMAND" >>"$0/failed"' ERR
        last_run() { sed -n 's/^  proofrun follow-up \([^ ]*\) .*/\1/p' "$0/terminal" | tail -n 1; }
        "#
    .to_owned();
    for block in blocks {
        writeln!(script, "{}echo '{NEXT_BLOCK}'", block.commands.replace(" RUN ", " $(last_run) ")).unwrap();
    }
    let shell = stage.command("bash").current_dir(project()).args(["-c", &script]).arg(&stage.root).output().unwrap();
    Done::from(shell).expect(0);
    let read = |name| fs::read_to_string(stage.root.join(name)).unwrap();
    (read("terminal").split(NEXT_BLOCK).map(str::to_owned).collect(), read("failed"))
}

fn assert_revised_and_merged(stage: &Stage) {
    let shop = stage.root.join("home/proofrun-tutorial/shop");
    assert!(fs::read_to_string(shop.join("cart.py")).unwrap().contains("if percent_off > 100:"));
    Done::from(stage.proofrun_command(&["verify", "--rev", "main"]).current_dir(shop).output().unwrap()).expect(0);
}

#[test]
fn the_tutorial_goes_from_a_ticket_to_a_merge() {
    let stage = Stage::new();
    let blocks = blocks("docs/tutorial.md");
    let (outputs, failed) = type_in(&stage, &blocks);
    let terminal = outputs.concat();
    assert_eq!(failed, "1 proofrun run ../ticket.md\n", "{terminal}");

    let id = terminal.split_once("proofrun resume ").unwrap().1.split_once(' ').unwrap().0;
    for (block, output) in blocks.iter().zip(&outputs) {
        let mut printed = output.lines();
        for shown in block.shown.replace(SAMPLE_ID, id).lines().filter(|line| !line.is_empty()) {
            assert!(printed.any(|line| line.starts_with(shown)), "{shown:?} is not in its place in:\n{output}");
        }
    }
    assert_revised_and_merged(&stage);
    let page = fs::read_to_string(stage.root.join("home/proofrun-tutorial/run.html")).unwrap();
    assert!(page.contains("Let a basket take a discount"));
}

#[test]
fn the_readme_alone_leads_to_a_revised_branch() {
    let stage = Stage::new();
    // The tutorial's project and script stand in for the reader's repository and agent.
    let set_up = blocks("docs/tutorial.md").into_iter().take(2);
    let first_ticket = blocks("README.md").into_iter().filter(|block| block.commands.contains("follow-up RUN"));
    let (outputs, failed) = type_in(&stage, &set_up.chain(first_ticket).collect::<Vec<_>>());
    assert_eq!(failed, "1 proofrun run -m \"Let a basket take a discount\"\n", "{}", outputs.concat());
    assert_revised_and_merged(&stage);
}
