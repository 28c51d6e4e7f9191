//! The GitHub Actions workflow that runs a labelled issue.

use std::fs;
use std::path::Path;
use std::process::Command;

fn lint(workflow: &str) -> Result<(), String> {
    let tools = std::env::var_os("PROOFRUN_TOOLS").expect("run the tests through scripts/test");
    let file = tempfile::NamedTempFile::with_suffix(".yml").unwrap();
    fs::write(&file, workflow).unwrap();
    let output = Command::new(Path::new(&tools).join("bin/actionlint")).arg(file.path()).output();
    let output = output.expect("scripts/test installs actionlint");
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stdout).into()) }
}

#[test]
fn the_documented_workflow_passes_actionlint_and_would_not_with_a_title_in_its_script() {
    let workflow = include_str!("../../../../examples/workflows/ticket.yml");
    assert_eq!(lint(workflow), Ok(()));
    let careless = workflow.replace("$TICKET", "${{ github.event.issue.title }}");
    assert!(lint(&careless).unwrap_err().contains("potentially untrusted"));
}
