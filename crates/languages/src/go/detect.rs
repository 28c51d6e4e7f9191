//! Go modules. `./...` stops at a module's edge, so each module of a workspace is a component.

use crate::detect::Commands;
use crate::detect::folder::Folder;

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    let unlocked = folder.upwards().filter(|above| above.has("go.work") && !above.has("go.work.sum"));
    unlocked.map(|above| format!("/{}go.work.sum", above.prefix)).collect()
}

pub(super) fn commands(folder: &Folder, _: Option<&str>) -> Commands {
    if !folder.has("go.mod") {
        return Commands::default();
    }
    let automation = folder.automation();
    let downloads =
        regex!(r"(?m)^(require|toolchain)\b").is_match(&folder.text("go.mod")) && !folder.has("vendor/modules.txt");
    let lint = if folder.upwards().any(|above| above.has_starting(".golangci.")) {
        Some("if command -v golangci-lint >/dev/null; then golangci-lint run; else go vet ./...; fi".into())
    } else {
        automation.contains("go vet").then(|| "go vet ./...".into())
    };
    Commands {
        prepare: downloads.then(|| "go mod download".into()),
        test: Some("go test ./...".into()),
        lint,
        format: regex!(r"\bgo ?fmt\b").is_match(&automation).then(|| "go fmt ./...".into()),
        has_tests: folder.files().any(|file| file.ends_with("_test.go")),
        ..Commands::default()
    }
}
