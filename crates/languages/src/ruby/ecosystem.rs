//! Bundler, Rake and the two runners.

use std::path::Path;

use super::{RUBY, detect, runner};
use crate::ecosystem::*;

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "ruby",
        settings: include_str!("settings.toml"),
        languages: vec![&RUBY],
        projects: Projects {
            manifests: &["Gemfile", "gems.rb"],
            dependency_lists: &["*.gemspec"],
            lock_files: &["Gemfile.lock", "gems.locked"],
            programs: &["ruby", "rspec", "rake", "bundle"],
            foreign_folders: &["spec", "gemfiles"],
            installer: &["bundle install"],
            commands: Some(detect::commands),
            outputs: Some(detect::outputs),
            ..Projects::default()
        },
        runners: Runners { all: Some(|| vec![Box::new(runner::Ruby)]), ..Runners::default() },
        output: Output {
            missing_name: &[r"uninitialized constant |undefined (local variable or )?method [`']|cannot load such file -- "],
            missing_runner: &["bundler: command not found: (rspec|rake)|Bundler::GemNotFound|(rspec|rake|bundle): (command )?not found"],
            varying: &[(r"(--seed|with seed) \d+", "$1")],
            ..Output::default()
        },
        paths: Paths {
            is_test: Some(|stem, is_among_tests| {
                let is_marked = stem.ends_with("_spec") || stem.ends_with("_test") || stem.starts_with("test_");
                is_among_tests && is_marked && !stem.contains("_helper")
            }),
            in_spec_folders: &["*.rb"],
            newline_only: &["*.rb"],
            setup: &["spec_helper.rb", "rails_helper.rb"],
            settings: &["Gemfile", "gems.rb", "*.gemspec", "Rakefile", ".rspec", ".rspec-local", ".rubocop*.yml", ".simplecov"],
            litter: &[".rspec_status"],
            ..Paths::default()
        },
        builds: Builds { runtime: Some("ruby"), selectors: &["RBENV_VERSION"], ..Builds::default() },
        packages: Packages {
            variables: &["RBENV_ROOT", "RBENV_VERSION", "GEM_HOME", "GEM_PATH"],
            version_files: &[".ruby-version"],
            settings: &[".bundle/config", ".gemrc"],
            archives: &[".gem"],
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
        caches: Caches { places: &[("GEM_HOME", "gems")], variables: Some(installed_gems), ..Caches::default() },
    }
}

/// New gems go to the cache, and the user's own stay in reach. The last colon stands for Ruby's default folders.
fn installed_gems(_: &Path, _: &Path) -> Variables {
    let own: String =
        ["GEM_HOME", "GEM_PATH"].iter().filter_map(|name| Some(std::env::var(name).ok()? + ":")).collect();
    if own.is_empty() { Vec::new() } else { vec![("GEM_PATH", own)] }
}
