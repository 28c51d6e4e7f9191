//! Maven and Gradle, which download, build and test.

use std::ffi::OsString;
use std::path::Path;

use super::{JAVA, build_files, detect, logins, runner};
use crate::ecosystem::*;

const PROXY_OPTIONS: &str =
    " -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=$port -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=$port";
/// A build ends before the optimising compiler has paid for itself. Tests run in another process.
/// The quick compiler's frames are larger, so javac needs more stack for a long chain of calls.
const QUICK_START: &str = "-XX:TieredStopAtLevel=1 -Xss8m";

#[rustfmt::skip]
pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "java",
        settings: include_str!("settings.toml"),
        languages: vec![&JAVA],
        projects: Projects {
            manifests: &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
            dependency_lists: &["*.versions.toml", "gradle.properties"],
            lock_files: &["gradle.lockfile"],
            read_settings: Some(build_files::settings),
            programs: &["mvn", "mvnw", "gradle", "gradlew"],
            foreign_folders: &["buildSrc", "build-logic", "archetype-resources"],
            commands: Some(detect::commands),
            covers: Some(detect::covers),
            outputs: Some(detect::outputs),
            ..Projects::default()
        },
        runners: Runners {
            all: Some(|| vec![Box::new(runner::Build::default())]),
            naming: Naming::Cases,
            compiling: &["mvn", "gradle"],
            ..Runners::default()
        },
        output: Output {
            missing_name: &[
                r"cannot find symbol|package [\w.]+ does not exist|cannot be applied to given types|Unresolved reference",
                r"no suitable (method|constructor) found|does not override or implement a method|incompatible types: ",
            ],
            syntax_error: &[
                r"('.{1,3}'|<identifier>|or record|or enum) expected|illegal (start of|character)|not a statement",
                r"reached end of file while parsing|unclosed (string|character|comment)",
            ],
            findings: &[r"^\[(?:ERROR|WARN|WARNING)\] (?<file>[^\s\[][^:]*\.java):\[?(?<line>\d+)(?:[,:](?<column>\d+))?\]?:? (?<message>.+)$"],
            noise: &[r"\[INFO\]|\s+at (org\.junit|org\.apache\.maven|org\.gradle|java\.base)"],
            varying: &[(r"(\w)@[0-9a-f]{6,8}\b", "$1")],
            ..Output::default()
        },
        paths: Paths {
            other_code: &["kt", "kts", "scala", "groovy"],
            is_test: Some(|stem, in_suite| in_suite && regex!("^Test|(Tests?|TestCase|IT)$").is_match(stem)),
            layout: Some(source_set),
            settings: &[
                "pom.xml", "*.gradle", "*.gradle.kts", "gradle.properties", "*.versions.toml", ".mvn/*",
                "junit-platform.properties",
            ],
            ..Paths::default()
        },
        builds: Builds { runtime: Some("java"), selectors: &["JAVA_HOME"], rebuilds_future_files: true, ..Builds::default() },
        packages: Packages {
            variables: &["JAVA_HOME"],
            settings: &[".m2/settings.xml"],
            archives: &[".jar"],
            home_variables: Some(home_variables),
            proxy_options: &[
                ("GRADLE_OPTS", PROXY_OPTIONS),
                ("MAVEN_OPTS", PROXY_OPTIONS),
                ("MAVEN_OPTS", " -Daether.connector.http.useSystemProperties=true"),
            ],
            ..Packages::default()
        },
        logins: Logins {
            files: &["pom.xml*"],
            programs: &["mvn", "mvnw"],
            prefixes: &["MAVEN_"],
            whole_files: &[".m2/settings.xml"],
            project_files: &["pom.xml"],
            extract: Some(logins::used_ids),
            filter: Some(logins::with_used_servers),
            ..Logins::default()
        },
        caches: Caches {
            places: &[("MAVEN_USER_HOME", "maven"), ("GRADLE_USER_HOME", "gradle")],
            variables: Some(cache_variables),
            reusable: &["maven", "gradle/caches/modules-2", "gradle/wrapper"],
            ..Caches::default()
        },
    }
}

/// The place of `test` in `src/test/java`, and whether that source set is for tests.
pub(super) fn source_set(folders: &[&str]) -> Option<(usize, bool)> {
    let is_set = |it: &[&str]| it[0] == "src" && ["java", "kotlin", "groovy", "scala", "resources"].contains(&it[2]);
    let at = folders.windows(3).position(is_set)? + 1;
    Some((at, regex!("^test|Test|-test|^it$|^integration").is_match(folders[at])))
}

/// An option for Maven's own process. Its start script divides these at white space.
fn maven_option(name: &str, path: &Path) -> String {
    let plain = path.to_str().filter(|text| !text.contains(char::is_whitespace));
    plain.map(|plain| format!(" -D{name}={plain}")).unwrap_or_default()
}

/// Java takes the home folder from the user database.
fn home_variables(home: &Path) -> Vec<(&'static str, OsString)> {
    vec![("MAVEN_OPTS", maven_option("user.home", home).into())]
}

fn cache_variables(caches: &Path, _: &Path) -> Variables {
    let repository = maven_option("maven.repo.local", &caches.join("maven/repository"));
    // A daemon would not outlast its sandbox.
    vec![("MAVEN_OPTS", format!("{QUICK_START}{repository}")), ("GRADLE_OPTS", "-Dorg.gradle.daemon=false".into())]
}
