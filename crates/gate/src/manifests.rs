//! Tells which part of a manifest a change touches.

use proofrun_guard::Snapshot;
use serde_json::Value;

/// Keys that say what is installed for everyone, or what code a package exposes.
const SHIPPED: &[&str] = &[
    "/dependencies",
    "/peerDependencies",
    "/optionalDependencies",
    "/main",
    "/exports",
    "/imports",
    "/bin",
    "/lib",
    "/build-dependencies",
    "/patch",
    "/project/dependencies",
    "/project/scripts",
    "/tool/poetry/dependencies",
];

/// The other keys that decide what an installed folder holds.
const INSTALLED: &[&str] = &[
    "/devDependencies",
    "/overrides",
    "/resolutions",
    "/workspaces",
    "/pnpm",
    "/build-system",
    "/dependency-groups",
    "/project/optional-dependencies",
    "/project/entry-points",
    "/project/requires-python",
    "/tool/uv",
    "/tool/pdm",
    "/tool/poetry/group",
    "/tool/poetry/dev-dependencies",
];

fn parse(path: &str, text: &str) -> Option<Value> {
    match path.rsplit('/').next()? {
        "package.json" | "package-lock.json" => serde_json::from_str(text).ok(),
        "pyproject.toml" | "Cargo.toml" => toml::from_str(text).ok(),
        _ => None,
    }
}

/// Whether a folder that was installed for one version of a manifest or lock file suits the other.
pub(crate) fn install_alike(path: &str, one: Option<&str>, other: Option<&str>) -> bool {
    let parsed = |text: Option<&str>| parse(path, text?);
    let Some((mut one, mut other)) = parsed(one).zip(parsed(other)) else { return one == other };
    if !path.ends_with("package-lock.json") {
        return SHIPPED.iter().chain(INSTALLED).all(|key| one.pointer(key) == other.pointer(key));
    }
    for lock in [&mut one, &mut other] {
        for own_version in ["/version", "/packages//version"] {
            lock.pointer_mut(own_version).map(Value::take);
        }
    }
    one == other
}

/// Whether a manifest that both trees have differs in what the package ships, rather than in how it is developed.
pub(crate) fn ships_differently(path: &str, base: &dyn Snapshot, head: &dyn Snapshot) -> bool {
    let parsed = |tree: &dyn Snapshot| parse(path, &tree.text(path)?);
    parsed(base)
        .zip(parsed(head))
        .is_some_and(|(old, new)| SHIPPED.iter().any(|key| old.pointer(key) != new.pointer(key)))
}

#[cfg(test)]
mod tests {
    use proofrun_guard::Memory;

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
        let base = Memory::of(&[("Cargo.toml", "[package]\nname = 'a'\n")]);
        let with = |table: &str| Memory::of(&[("Cargo.toml", &format!("[package]\nname = 'a'\n[{table}]\nb = '1'"))]);
        assert!(!ships_differently("Cargo.toml", &base, &with("dev-dependencies")));
        assert!(ships_differently("Cargo.toml", &base, &with("dependencies")));
    }
}
