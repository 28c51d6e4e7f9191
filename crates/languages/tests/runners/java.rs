use proofrun_config::RepoConfig;
use proofrun_languages::{Cause, Needs, Outcome, detect};

use crate::detection::tree;
use crate::project::Project;

const CART: &str = r#"package shop;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
@DisplayName("A cart") class CartTest {
    @Test @DisplayName("a title") void fails() { Assertions.assertEquals(1950, 1); }
    @ParameterizedTest(name = "with {0}") @ValueSource(ints = {1, 2}) void adds(int count) {}
    @Nested class Empty { @Test @Disabled void later() {} }
}
class SetUpTest { @BeforeAll static void start() { throw new Error("no database"); } @Test void never() {} }
"#;
const TAX: &str = "package shop;\npublic class TaxTest { @org.junit.Test public void taxes() {} }\n";
const CART_FILE: &str = "core/src/test/java/shop/CartTest.java";
const TAX_FILE: &str = "app/src/test/java/shop/TaxTest.java";
const RATE_FILE: &str = "app/src/test/java/shop/RateTest.java";

/// Downloads are kept beside the tools.
fn cache(name: &str) -> String {
    format!("{}/{name}", std::env::var("PROOFRUN_TOOLS").unwrap())
}

fn pom(name: &str, rest: &str) -> String {
    let parent = "<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>";
    let own = if name == "shop" {
        parent.into()
    } else {
        format!("<parent>{parent}</parent><artifactId>{name}</artifactId>")
    };
    format!("<project><modelVersion>4.0.0</modelVersion>{own}{rest}</project>")
}

fn dependencies(all: &[[&str; 3]]) -> String {
    let one = |[group, name, version]: &[&str; 3]| {
        format!(
            "<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"
        )
    };
    format!("<dependencies>{}</dependencies>", all.iter().map(one).collect::<String>())
}

/// `core` has JUnit 5, and `app`, which depends on it, JUnit 4.
fn reads_both_modules(program: &str, build: &[(&str, &str)], variables: Vec<(&'static str, String)>) {
    let rate = TAX.replace("TaxTest", "RateTest").replace("{}", "{ throw new Error(); }");
    let files = [build, &[(CART_FILE, CART), (TAX_FILE, TAX), (RATE_FILE, &rate)]].concat();
    let [component] = &detect(&tree(&files), &RepoConfig::default(), None).unwrap()[..] else {
        panic!("one component")
    };
    let mut project = Project::new(&[program], &files);
    project.variables = variables;
    let (exit, log) = project.shell(component.prepare.as_ref().unwrap());
    assert_eq!(exit, Some(0), "{log}");

    let test = format!("{} --offline", component.test.as_ref().unwrap());
    let run = project.run(&test);
    run.shows(&[
        "Failed app/src/test/java/shop/RateTest.java::RateTest::taxes",
        "Passed app/src/test/java/shop/TaxTest.java::TaxTest::taxes",
        "Skipped core/src/test/java/shop/CartTest.java::CartTest::Empty::later",
        "Passed core/src/test/java/shop/CartTest.java::CartTest::adds[1]",
        "Passed core/src/test/java/shop/CartTest.java::CartTest::adds[2]",
        "Failed core/src/test/java/shop/CartTest.java::CartTest::fails",
        "Errored core/src/test/java/shop/CartTest.java::SetUpTest::initializationError",
    ]);
    run.says("CartTest::fails", "1950").exits(false);
    // It runs again although nothing has changed, and the tests that fail do not.
    let alone = project.run_file(&test, TAX_FILE);
    assert_eq!(alone.exits(true).report.count(Outcome::Passed), 1);

    project.write(TAX_FILE, &TAX.replace("{}", "{ Tax.rate(); }"));
    project.run_file(&test, TAX_FILE).could_not_load(&[(TAX_FILE, Cause::MissingName)]).is_cut_off();
}

#[test]
#[ignore = "slow: run by scripts/test-languages"]
fn maven_reports_every_module_although_the_first_fails() {
    let root = "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>\
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>\
        <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>";
    let core = dependencies(&[["org.junit.jupiter", "junit-jupiter", "5.10.2"]])
        .replace("</version>", "</version><scope>test</scope>");
    let app = dependencies(&[["junit", "junit", "4.13.2"], ["shop", "core", "1"]]);
    let build =
        [("pom.xml", &*pom("shop", root)), ("core/pom.xml", &pom("core", &core)), ("app/pom.xml", &pom("app", &app))];
    let options = format!("-XX:TieredStopAtLevel=1 -Dmaven.repo.local={}", cache("maven"));
    reads_both_modules("mvn", &build, vec![("MAVEN_OPTS", options)]);
}

#[test]
#[ignore = "slow: run by scripts/test-languages"]
fn gradle_reports_every_module_and_never_from_its_cache() {
    let start = "plugins { id 'java' }\nrepositories { mavenCentral() }\n";
    let core = "dependencies { testImplementation 'org.junit.jupiter:junit-jupiter:5.10.2'\n\
        testRuntimeOnly 'org.junit.platform:junit-platform-launcher' }\ntest { useJUnitPlatform() }";
    let app = "dependencies { implementation project(':core')\ntestImplementation 'junit:junit:4.13.2' }";
    let settings =
        "org.gradle.caching=true\norg.gradle.configuration-cache=true\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1";
    let build = [
        ("settings.gradle", "include 'core', 'app'"),
        ("gradle.properties", settings),
        ("core/build.gradle", &format!("{start}{core}")),
        ("app/build.gradle", &format!("{start}{app}")),
    ];
    let options = "-XX:TieredStopAtLevel=1 -Dorg.gradle.daemon=false".into();
    reads_both_modules("gradle", &build, vec![("GRADLE_USER_HOME", cache("gradle")), ("GRADLE_OPTS", options)]);
}

#[test]
fn a_build_is_one_component_that_uses_its_wrapper() {
    let found = |files: &[(&str, &str)]| {
        let tree = tree(files);
        let [component] = &proofrun_languages::draft(&tree, None).unwrap().0[..] else { panic!("one component") };
        (component.test.clone().unwrap(), Needs::of(component, &tree).outputs.join(" "))
    };
    let wrapper = [("mvnw", ""), (".mvn/wrapper/maven-wrapper.properties", "")];
    let maven = [("pom.xml", "<module>app</module>"), ("app/pom.xml", ""), (TAX_FILE, TAX), wrapper[0], wrapper[1]];
    assert_eq!(found(&maven), ("sh mvnw -B test".into(), "/app/target/ /target/".into()));
    let kotlin = [("settings.gradle.kts", ""), ("build/release.sh", ""), ("app/src/test/kotlin/TaxTest.kt", "")];
    assert_eq!(found(&kotlin), ("gradle test".into(), "/.gradle/ /.kotlin/ /app/build/".into()));
}
