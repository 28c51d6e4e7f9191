use proofrun_languages::{Cause, Outcome};

use crate::project::Project;

const SETTINGS: &str = r#"<phpunit bootstrap="boot.php" stopOnFailure="true">
  <testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites>
</phpunit>"#;

const CART: &str = r#"<?php
namespace Shop;
class CartTest extends \PHPUnit\Framework\TestCase {
    public function testFails(): void { $this->assertSame(2, 1950); }
    public function testAdds(): void {
        $this->assertStringEndsWith("CartTest.php\tCartTest::testAdds", getenv('PROOFRUN_TEST'));
        $this->assertSame([false, 1], [getenv('PROOFRUN_PROBE'), booted()]);
    }
    public function testWaits(): void { $this->markTestIncomplete('too slow'); }
    /** @dataProvider rows */
    #[\PHPUnit\Framework\Attributes\DataProvider('rows')]
    public function testRows(int $cents): void { $this->assertSame(1, $cents); }
    public static function rows(): array { return [[1], 'é two' => [2]]; }
    /** @runInSeparateProcess */
    public function testApart(): void { $this->assertSame(1, booted()); }
}
"#;

const SHELF: &str = r#"<?php
class ShelfTest extends PHPUnit\Framework\TestCase {
    protected function setUp(): void { throw new LogicException('no shelf'); }
    public function testHolds(): void {}
}
"#;

fn project() -> Project {
    let boot = ("boot.php", "<?php function booted() { return 1; }");
    Project::new(
        &["phpunit"],
        &[("phpunit.xml", SETTINGS), boot, ("tests/CartTest.php", CART), ("tests/ShelfTest.php", SHELF)],
    )
}

#[test]
fn phpunit_behind_composer_shows_each_test_and_keeps_its_bootstrap() {
    let project = project();
    project.write("composer.json", r#"{"scripts": {"test": "phpunit --stop-on-error"}}"#);
    project
        .run("composer --no-interaction test")
        .shows(&[
            "Passed tests/CartTest.php::CartTest::testAdds",
            "Passed tests/CartTest.php::CartTest::testApart",
            "Failed tests/CartTest.php::CartTest::testFails",
            "Passed tests/CartTest.php::CartTest::testRows[0]",
            "Failed tests/CartTest.php::CartTest::testRows[é two]",
            "Skipped tests/CartTest.php::CartTest::testWaits",
            "Errored tests/ShelfTest.php::ShelfTest::testHolds",
        ])
        .says("CartTest::testFails", "1950")
        .exits(false);
}

#[test]
fn phpunit_runs_a_file_or_a_test_alone_and_can_stop_at_a_failure() {
    let mut project = project();
    project.run_file("phpunit", "tests/ShelfTest.php").shows(&["Errored tests/ShelfTest.php::ShelfTest::testHolds"]);
    project
        .run_test("phpunit --no-configuration --bootstrap boot.php tests", "tests/CartTest.php", "testAdds")
        .shows(&["Passed tests/CartTest.php::CartTest::testAdds"])
        .exits(true);
    project.fails_fast = true;
    assert_eq!(project.run("phpunit").exits(false).is_cut_off().report.tests.len(), 1);
}

#[test]
fn a_test_whose_dependency_is_gone_has_not_passed() {
    let project = project();
    let test = "<?php class TillTest extends PHPUnit\\Framework\\TestCase {\n/** @depends testGone */\n\
                public function testRings(): void { $this->assertSame(1, 2); } }";
    project.write("tests/TillTest.php", test);
    project.run_file("phpunit", "tests/TillTest.php").shows(&["Skipped tests/TillTest.php::TillTest::testRings"]);
}

#[test]
fn a_phpunit_that_exits_early_or_cannot_load_is_not_a_pass() {
    let project = project();
    project.write("tests/CartTest.php", &CART.replace("$this->assertSame(2, 1950)", "exit(0)"));
    assert_eq!(project.run("phpunit").is_cut_off().test("CartTest::testFails").outcome, Outcome::Failed);
    project.write("tests/CartTest.php", &CART.replace("return [[1]", "return [[Discount::OFF]"));
    assert!(project.run("phpunit").test("CartTest::testRows").outcome.is_red());
    project.write("tests/CartTest.php", "<?php class CartTest {");
    project.run("phpunit").could_not_load(&[("tests/CartTest.php", Cause::Syntax)]).exits(false);
}
