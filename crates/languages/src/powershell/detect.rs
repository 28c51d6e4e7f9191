//! PowerShell scripts and modules that have Pester tests. They need no manifest.

use crate::detect::folder::Folder;
use crate::detect::{Commands, Ecosystem};

pub(crate) struct PowerShell;

impl Ecosystem for PowerShell {
    fn name(&self) -> &'static str {
        "powershell"
    }

    fn is_manifest(&self, _: &str) -> bool {
        false
    }

    fn lock_files(&self) -> &'static [&'static str] {
        &[]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["pwsh", "Pester"]
    }

    fn outputs(&self, folder: &Folder) -> Vec<String> {
        ["testResults.xml", "coverage.xml"].map(|name| format!("/{}{name}", folder.prefix)).into()
    }

    fn commands(&self, folder: &Folder, _: Option<&str>) -> Commands {
        let has_tests = folder.files().any(|file| file.to_lowercase().ends_with(".tests.ps1"));
        let test = has_tests.then(|| "pwsh -NoProfile -NonInteractive -Command 'Invoke-Pester -CI'".into());
        Commands { test, has_tests, ..Commands::default() }
    }
}
