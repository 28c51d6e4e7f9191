//! Composer and PHPUnit.

use super::{PHP, detect, runner};
use crate::ecosystem::*;

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "php",
        settings: include_str!("settings.toml"),
        languages: vec![&PHP],
        projects: Projects {
            manifests: &["composer.json"],
            lock_files: &["composer.lock"],
            keys: &[ManifestKeys {
                file: "composer.json",
                shipped: &["/require", "/autoload", "/bin"],
                installed: &["/require-dev", "/autoload-dev", "/repositories", "/config", "/extra", "/replace", "/conflict", "/scripts"],
                ignored: &[],
                scripts: &[],
            }],
            programs: &["php", "phpunit", "composer"],
            foreign_folders: &["vendor-bin"],
            commands: Some(detect::commands),
            outputs: Some(detect::outputs),
            ..Projects::default()
        },
        runners: Runners { all: Some(|| vec![Box::new(runner::Php)]), naming: Naming::Cases, ..Runners::default() },
        output: Output {
            missing_name: &[r#"(Class|Interface|Trait|Enum) ["'][\w\\]+["'] not found|Call to undefined (method|function) |Undefined constant "#],
            syntax_error: &["Un(closed|matched) '[(\\[{}\\])]'"],
            missing_runner: &["phpunit: (command )?not found"],
            ..Output::default()
        },
        paths: Paths {
            is_test: Some(|stem, is_among_tests| is_among_tests && stem.ends_with("Test")),
            settings: &["composer.json", "phpunit*.xml", "phpunit.xml.dist", "phpstan*.neon*", "psalm.xml*", "phpcs.xml*"],
            litter: &[".phpunit.result.cache", ".phpunit.cache/"],
            ..Paths::default()
        },
        builds: Builds { runtime: Some("php"), ..Builds::default() },
        packages: Packages {
            settings: &[".config/composer/config.json", ".composer/config.json"],
            ..Packages::default()
        },
        logins: Logins {
            files: &["composer.json"],
            programs: &["composer"],
            prefixes: &["COMPOSER_"],
            variables: &["COMPOSER_AUTH"],
            whole_files: &[".config/composer/config.json", ".composer/config.json"],
            hidden: &[".config/composer/auth.json", ".composer/auth.json"],
            ..Logins::default()
        },
        caches: Caches { places: &[("COMPOSER_CACHE_DIR", "composer")], ..Caches::default() },
    }
}
