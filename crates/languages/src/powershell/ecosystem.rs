//! PowerShell scripts and modules that have Pester tests. They need no manifest.

use proofrun_config::Component;

use super::POWERSHELL;
use super::runner::Pester;
use crate::detect::Detected;
use crate::detect::folder::Folder;
use crate::ecosystem::*;
use crate::reports::Reports;

/// Where `Invoke-Pester -CI` writes.
const REPORT: &str = "testResults.xml";

pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "powershell",
        settings: include_str!("settings.toml"),
        languages: vec![&POWERSHELL],
        projects: Projects {
            programs: &["pwsh", "Pester"],
            commands: Some(commands),
            outputs: Some(|folder| [REPORT, "coverage.xml"].map(|name| format!("/{}{name}", folder.prefix)).into()),
            ..Projects::default()
        },
        runners: Runners { all: Some(|| vec![Box::new(Pester(Reports::if_written(REPORT)))]), ..Runners::default() },
        output: Output { missing_name: &["CommandNotFoundException|is not recognized as"], ..Output::default() },
        paths: Paths {
            is_test: Some(|stem, _| stem.to_ascii_lowercase().ends_with(".tests")),
            settings: &["PSScriptAnalyzerSettings.psd1", "PesterConfiguration.psd1"],
            ..Paths::default()
        },
        ..Ecosystem::default()
    }
}

fn commands(folder: &Folder, _: Option<&str>) -> Detected {
    let has_tests = folder.files().any(|file| file.to_lowercase().ends_with(".tests.ps1"));
    let test = has_tests.then(|| "pwsh -NoProfile -NonInteractive -Command 'Invoke-Pester -CI'".into());
    Detected::new(Component { test, ..Component::default() }, has_tests)
}
