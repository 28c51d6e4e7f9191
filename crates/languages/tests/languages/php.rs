use expect_test::expect;

use crate::project::Project;

const SOURCE: &str = r#"<?php
declare(strict_types=1);
namespace Shop;
use LogicException;

final class Prices
{
    private const LIGHT = 270;
    private array $seen = [1];

    public function postage(int $grams, int $extra = 0): int
    {
        if ($grams < 0) throw new LogicException("too light");
        $this->seen[] = $grams;
        if ($grams > 500) {
            return 690;
        } elseif ($grams === 7) {
            return -1;
        } else return self::LIGHT + $extra;
    }

    public static function labels(array $names): array
    {
        foreach ($names as $key => $name)
            $names[$key] = "$name!";
        return array_map(fn ($name) => strlen($name) * 2, $names);
    }
}
?>
"#;

const TESTS: &str = r#"<?php
require 'Prices.php';
putenv("PROOFRUN_TEST=check.php\tpostage");
$prices = new Shop\Prices();
$prices->postage(500) === 270 && $prices->postage(501) === 690 or exit(1);
putenv("PROOFRUN_TEST=check.php\tlabels");
Shop\Prices::labels(['a']) === [4] or exit(1);
"#;

#[test]
fn a_class_keeps_its_types_and_names_its_tests() {
    let project = Project::new("Prices.php", SOURCE, &[("check.php", TESTS)]);
    expect![[r#"
        check.php labels: {22, 24, 25, 26}
        check.php postage: {11, 13, 14, 15, 16, 17, 19}
        unrun: {18}
    "#]]
    .assert_eq(&project.hits("php -n check.php"));
    expect![[r#"
        caught 11: public function postage(int $grams, int $extra = 0): int { return 0; }
        caught 22: public static function labels(array $names): array { return []; }
        caught 13: if ($grams >= 0) throw new LogicException("too light");
        missed 14:
        caught 15: if ($grams >= 500) {
        caught 16: return 689;
        caught 17: } elseif ($grams !== 7) {
        missed 18: return -2;
        missed 19: } else return self::LIGHT - $extra;
        caught 25: $names[$key] = "$name!X";
        caught 26: return array_map(fn ($name) => strlen($name) / 2, $names);
    "#]]
    .assert_eq(&project.mutants("php -n check.php"));
}

#[test]
fn a_namespace_in_braces_gets_the_runtime_inside_it() {
    let source = "<?php\nnamespace Shop {\n    function half($n) {\n        return $n / 2;\n    }\n    half(4);\n}\n";
    assert_eq!(Project::new("half.php", source, &[]).hits("php -n half.php"), "- -: {3, 4, 6}\nunrun: {}\n");
}
