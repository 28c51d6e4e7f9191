//! Java and its kin. Only Maven's and Gradle's settings are known: no project is detected, and no code is parsed.

use std::ffi::OsString;
use std::path::Path;

use crate::ecosystem::*;

const PROXY_OPTIONS: &str =
    " -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=$port -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=$port";

pub(crate) fn ecosystem() -> Ecosystem {
    Ecosystem {
        name: "java",
        settings: include_str!("settings.toml"),
        projects: Projects { lock_files: &["gradle.lockfile"], ..Projects::default() },
        output: Output { missing_name: &["cannot find symbol"], ..Output::default() },
        paths: Paths { other_code: &["java", "kt", "kts", "scala", "groovy"], ..Paths::default() },
        packages: Packages {
            variables: &["JAVA_HOME"],
            settings: &[".m2/settings.xml"],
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
            extract: Some(used_ids),
            filter: Some(with_used_servers),
            ..Logins::default()
        },
        ..Ecosystem::default()
    }
}

/// Java takes the home folder from the user database.
fn home_variables(home: &Path) -> Vec<(&'static str, OsString)> {
    let plain = home.to_str().filter(|text| !text.contains(char::is_whitespace));
    let maven = plain.map(|plain| ("MAVEN_OPTS", format!("-Duser.home={plain}").into()));
    maven.into_iter().chain([("GRADLE_USER_HOME", home.join(".gradle").into())]).collect()
}

/// The ids that a project uses, but for where it deploys to, one on each line.
fn used_ids(pom: &str) -> String {
    ids_in(&without_elements(pom, "distributionManagement", |_| false)).collect::<Vec<_>>().join("\n")
}

fn with_used_servers(settings: &str, ids: &str) -> String {
    let text = without_elements(settings, "gpg.passphrase", |_| false);
    let rest = without_elements(&text, "server", |_| false);
    let is_used = |id: &str| ids.lines().chain(ids_in(&rest)).any(|other| other == id);
    without_elements(&text, "server", |server| ids_in(server).any(is_used))
}

fn ids_in(xml: &str) -> impl Iterator<Item = &str> {
    xml.split("<id>").skip(1).filter_map(|rest| Some(rest.split_once('<')?.0.trim()))
}

/// Drops comments too.
fn without_elements(xml: &str, name: &str, keep: impl Fn(&str) -> bool) -> String {
    let cut = |text: &str, open: &str, close: &str, keep: &dyn Fn(&str) -> bool| {
        let mut parts = text.split(open);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |kept, part| match part.split_once(close).unwrap_or((part, "")) {
            (inside, _) if keep(inside) => kept + open + part,
            (_, after) => kept + after,
        })
    };
    cut(&cut(xml, "<!--", "-->", &|_| false), &format!("<{name}>"), &format!("</{name}>"), &keep)
}
