//! Maven and Gradle builds. A build with all its modules is one component.

use std::collections::BTreeSet;

use proofrun_config::Component;

use super::ecosystem::source_set;
use crate::detect::Detected;
use crate::detect::folder::Folder;
use crate::paths::name_of;

const GRADLE_SETTINGS: &[&str] = &["settings.gradle", "settings.gradle.kts"];
const GRADLE_BUILDS: &[&str] = &["build.gradle", "build.gradle.kts"];

/// Maven downloads a plugin's parts only when it uses them, so the whole build is run, with no test chosen. Surefire
/// starts only for a class that is named like a test, and JUnit's own serve where the project's do not compile.
const MAVEN_DRY_RUN: &str = "-Dmaven.compiler.failOnError=false -Dmaven.test.failure.ignore -Dmaven.install.skip \
    '-Dtest=*Test*#none' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false \
    -DdependenciesToScan=junit:junit,org.junit.jupiter:junit-jupiter-api";
const FAILSAFE_DRY_RUN: &str =
    " '-Dit.test=*Test*#none' -Dfailsafe.failIfNoSpecifiedTests=false -Dit.failIfNoSpecifiedTests=false";
/// Gradle has no task that only downloads.
const GRADLE_DOWNLOAD: &str = "allprojects { tasks.register(\"downloadAll\") { doLast { \
    configurations.findAll { it.canBeResolved }.each { it.incoming.artifactView { lenient(true) }.files.files } } } }";
/// What decides the downloads, besides the manifests.
const PREPARE_INPUTS: &[&str] = &["**/.mvn", "**/*.gradle*", "**/gradle/wrapper", "**/buildSrc", "**/build-logic"];

pub(super) fn commands(folder: &Folder, test: Option<&str>) -> Detected {
    let has_gradle = folder.has_any(GRADLE_SETTINGS) || folder.has_any(GRADLE_BUILDS);
    let (prepare, own_test) = if folder.has("pom.xml") && !(has_gradle && test.is_some_and(|it| it.contains("gradle")))
    {
        maven(folder, test)
    } else if has_gradle && (test.is_some() || !is_for_android(folder)) {
        gradle(folder, test)
    } else {
        return Detected::default();
    };
    let is_test = |path: &str| {
        let folders: Vec<_> = path.split('/').collect();
        let is_in_tests = source_set(&folders).map_or(path.to_lowercase().contains("test"), |(_, is_test)| is_test);
        is_in_tests && super::classes::is_code(path)
    };
    let component = Component {
        prepare: Some(prepare),
        prepare_inputs: Some(PREPARE_INPUTS.iter().map(ToString::to_string).collect()),
        test: Some(own_test),
        ..Component::default()
    };
    Detected::new(component, folder.files().any(is_test))
}

/// The wrapper, unless the user's command does without it. It is often committed without its executable bit.
fn launcher(program: &str, wrapper: &str, has_wrapper: bool, test: Option<&str>) -> String {
    let is_passed_over = test.is_some_and(|test| test.contains(program) && !test.contains(wrapper));
    if has_wrapper && !is_passed_over { format!("sh {wrapper}") } else { program.into() }
}

fn maven(folder: &Folder, test: Option<&str>) -> (String, String) {
    let has_wrapper = folder.has("mvnw") && folder.has(".mvn/wrapper/maven-wrapper.properties");
    let maven = launcher("mvn", "mvnw", has_wrapper, test);
    let own = format!("{maven} -B test");
    // The user's goals and profiles may need other plugins.
    let is_plain = |test: &&str| regex!(r"^(sh |\./)?mvnw? [\w .,:=/!@-]+$").is_match(test);
    let build = test.map(str::trim).filter(is_plain).unwrap_or(&own);
    let failsafe = if regex!(r" (verify|install|integration-test)\b").is_match(build) { FAILSAFE_DRY_RUN } else { "" };
    (format!("{build} -q {MAVEN_DRY_RUN}{failsafe} && {maven} -B -q clean"), own)
}

fn gradle(folder: &Folder, test: Option<&str>) -> (String, String) {
    let has_wrapper = folder.has("gradlew") && folder.has("gradle/wrapper/gradle-wrapper.jar");
    let gradle = launcher("gradle", "gradlew", has_wrapper, test);
    let run = format!("{gradle} -q -Dorg.gradle.configuration-cache=false -I \"$init\" downloadAll");
    (format!("init=$(mktemp) && echo '{GRADLE_DOWNLOAD}' >\"$init\" && {run}"), format!("{gradle} test"))
}

/// Such a build needs an SDK, and is often only one target of an app in another language.
fn is_for_android(folder: &Folder) -> bool {
    folder.files().any(|path| path.ends_with("src/main/AndroidManifest.xml")) && !folder.prefix.is_empty()
}

/// A build inside `src` is a sample or test data.
pub(super) fn covers(outer: &Folder, inner: &Folder) -> bool {
    outer.has_any(GRADLE_SETTINGS)
        || outer.text("pom.xml").contains("<module>")
        || inner.prefix[outer.prefix.len()..].starts_with("src/")
}

/// Each module has a folder of output, unless the repository keeps files under that name.
pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    let has_gradle = folder.has_any(GRADLE_SETTINGS) || folder.has_any(GRADLE_BUILDS);
    let mut found = BTreeSet::new();
    for path in folder.files() {
        let (name, folders) = (name_of(path), path.split('/').collect::<Vec<_>>());
        let beside = &path[..path.len() - name.len()];
        if name == "pom.xml" {
            found.insert(format!("{beside}target/"));
        } else if GRADLE_BUILDS.contains(&name) || GRADLE_SETTINGS.contains(&name) {
            found.extend(["build", ".gradle", ".kotlin"].map(|output| format!("{beside}{output}/")));
        } else if let Some((at, _)) = source_set(&folders).filter(|_| has_gradle) {
            found.insert([&folders[..at - 1], &["build/"]].concat().join("/"));
        }
    }
    found
        .iter()
        .filter(|output| !folder.has_starting(output))
        .map(|output| format!("/{}{output}", folder.prefix))
        .collect()
}
