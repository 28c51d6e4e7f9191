//! Manifests and lock files: which files they are, and which part of one a change touches.

use serde_json::Value;

use super::folder::{parse, split};
use crate::Ecosystem;
use crate::ecosystem::ManifestKeys;

/// Whether a file says what `prepare` installs. Lock files do.
pub fn is_manifest(path: &str) -> bool {
    Ecosystem::all().any(|ecosystem| ecosystem.installs_from(path))
}

pub fn is_lock_file(path: &str) -> bool {
    Ecosystem::lists(|it| it.projects.lock_files, path)
}

fn keys(path: &str) -> Option<&'static ManifestKeys> {
    Ecosystem::all().flat_map(|ecosystem| ecosystem.projects.keys).find(|keys| keys.file == split(path).1)
}

/// Whether a folder that was installed for one version of a manifest or lock file suits the other.
pub fn install_alike(path: &str, one: Option<&str>, other: Option<&str>) -> bool {
    let installed = |text: Option<&str>| {
        let (keys, mut data) = (keys(path)?, parse(path, text?)?);
        for key in keys.ignored {
            data.pointer_mut(key).map(Value::take);
        }
        Some(Vec::from_iter(keys.shipped.iter().chain(keys.installed).map(|key| data.pointer(key).cloned())))
    };
    installed(one).zip(installed(other)).map_or(one == other, |(one, other)| one == other)
}

/// Whether two versions of a manifest differ in what the package ships, rather than in how it is developed.
pub fn ships_differently(path: &str, one: &str, other: &str) -> bool {
    let Some(keys) = keys(path) else { return false };
    let versions = parse(path, one).zip(parse(path, other));
    versions.is_some_and(|(one, other)| keys.shipped.iter().any(|key| one.pointer(key) != other.pointer(key)))
}

pub(crate) fn has_install_script(name: &str, read: impl FnOnce() -> Value) -> bool {
    let Some(keys) = keys(name).filter(|keys| !keys.scripts.is_empty()) else { return false };
    let data = read();
    keys.scripts.iter().any(|key| data.pointer(key).is_some_and(Value::is_string))
}

/// Such as `npm ci`, or `python3 -m venv .venv && .venv/bin/pip install -r requirements.txt`.
pub(super) fn is_installer(line: &str) -> bool {
    let installer = regex!(&format!(r#"^({})( [\w .,/=:@'"\[\]-]*)?$"#, Ecosystem::either(|it| it.projects.installer)));
    line.split("&&").flat_map(|part| part.split("||")).all(|command| installer.is_match(command.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_or_a_script_does_not_change_what_is_installed() {
        let alike = |path, one, other| install_alike(path, Some(one), Some(other));
        assert!(alike("web/package.json", r#"{"version":"1","scripts":{}}"#, r#"{"version":"2"}"#));
        assert!(!alike("package.json", "{}", r#"{"devDependencies":{"a":"1"}}"#));
        assert!(alike(
            "package-lock.json",
            r#"{"packages":{"":{"version":"1"}}}"#,
            r#"{"packages":{"":{"version":"2"}}}"#
        ));
        assert!(!alike(
            "package-lock.json",
            r#"{"packages":{"a":{"version":"1"}}}"#,
            r#"{"packages":{"a":{"version":"2"}}}"#
        ));
        assert!(alike("pyproject.toml", "[project]\nversion = '1'", "[project]\nversion = '2'\n[tool.ruff]"));
        assert!(!alike("requirements.txt", "a==1", "a==2"));
    }

    #[test]
    fn a_dev_dependency_is_not_shipped() {
        let base = "[package]\nname = 'a'\n";
        assert!(!ships_differently("Cargo.toml", base, &format!("{base}[dev-dependencies]\nb = '1'")));
        assert!(ships_differently("Cargo.toml", base, &format!("{base}[dependencies]\nb = '1'")));
    }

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
