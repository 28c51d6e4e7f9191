//! Tells a `prepare` that only installs packages from one that may do anything.

use proofrun_config::Component;

use super::Needs;
use super::folder::{Tree, split};
use crate::Files;

/// The scripts of a `package.json` that installing its dependencies runs.
const INSTALL_SCRIPTS: &[&str] = &[
    "pnpm:devPreinstall",
    "preinstall",
    "install",
    "postinstall",
    "prepublish",
    "preprepare",
    "prepare",
    "postprepare",
    "dependencies",
];

/// Whether the component's `prepare` is a known package manager, and no manifest gives it a script to run.
pub fn only_installs(component: &Component, needs: &Needs, files: &dyn Files) -> bool {
    let tree = Tree::new(files);
    let mut packages = needs.manifests.iter().map(|path| split(path)).filter(|(_, name)| *name == "package.json");
    let is_known = |line: &String| needs.prepare.as_ref() == Some(line) || is_installer(line);
    component.prepare.as_ref().is_some_and(is_known)
        && !packages.any(|(folder, name)| has_install_script(&tree.folder(folder).data(name)))
}

pub(crate) fn has_install_script(manifest: &serde_json::Value) -> bool {
    INSTALL_SCRIPTS.iter().any(|name| manifest["scripts"][name].is_string())
}

/// Such as `npm ci`, or `python3 -m venv .venv && .venv/bin/pip install -r requirements.txt`.
fn is_installer(line: &str) -> bool {
    let installer = regex!(
        r#"(?x)^(
            (npm|pnpm|bun)\ (ci|install|i) | yarn\ install | (poetry|pdm)\ (install|sync)
            | uv\ (sync|venv|pip\ install|pip\ sync) | (\S*/)?(python3?\ -m\ (pip\ install|venv)|pip3?\ install)
            | cargo\ fetch | go\ mod\ download
        )(\ [\w\ .,/=:@'"\[\]-]*)?$"#
    );
    line.split("&&").flat_map(|part| part.split("||")).all(|command| installer.is_match(command.trim()))
}

#[cfg(test)]
mod tests {
    use super::is_installer;

    #[test]
    fn only_package_managers_with_plain_arguments_are_known() {
        for line in ["npm ci", "uv sync --extra dev", "python3 -m venv .venv && .venv/bin/pip install -e '.[test]'"] {
            assert!(is_installer(line), "{line}");
        }
        for line in ["make deps", "npm ci && npm run gen", "npm ci; ./gen", "pip install $(cat x)", "npm ci\n./gen"] {
            assert!(!is_installer(line), "{line}");
        }
    }
}
