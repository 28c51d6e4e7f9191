//! Ruby. Only Bundler's settings are known: no project is detected, and no code is parsed.

use crate::ecosystem::*;

pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "ruby",
        settings: include_str!("settings.toml"),
        projects: Projects { lock_files: &["Gemfile.lock"], ..Projects::default() },
        paths: Paths { other_code: &["rb"], in_spec_folders: &["*.rb"], newline_only: &["*.rb"], ..Paths::default() },
        packages: Packages {
            variables: &["RBENV_ROOT", "RBENV_VERSION", "GEM_HOME", "GEM_PATH"],
            version_files: &[".ruby-version"],
            settings: &[".bundle/config", ".gemrc"],
            ..Packages::default()
        },
        logins: Logins {
            files: &["Gemfile*", "gems.rb*"],
            programs: &["bundle", "gem"],
            prefixes: &["BUNDLE_"],
            // A login for a server is `BUNDLE_GEMS__EXAMPLE__COM: "user:password"`.
            variables: &["BUNDLE_*__*", "BUNDLE__*"],
            lines: &["bundle_*__*", "bundle__*"],
            hidden: &[".gem/credentials"],
            ..Logins::default()
        },
        ..Ecosystem::default()
    }
}
