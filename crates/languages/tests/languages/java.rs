use expect_test::expect;

use crate::project::Project;

const SOURCE: &str = r#"package shop;

public class Prices extends Exception {
    private static final long serialVersionUID = 1;
    private final int least;

    Prices(int least) {
        super("prices");
        this.least = least;
    }

    int postage(Object grams) {
        if (!(grams instanceof Integer weight)) throw new IllegalArgumentException("no weight");
        if (weight > 500)
            return 690;
        else if (weight == 7) {
            return least;
        }
        return switch (weight) {
            case 1 -> 10;
            default -> 270;
        };
    }

    static String count(java.util.List<String> all) {
        byte step = 2;
        int[] total = {0};
        all.forEach(text -> {
            total[0] += step;
        });
        return "n" + total[0];
    }
}
"#;

const TESTS: &str = r#"package shop;

public class PricesTest {
    public static void postage() { assert new Prices(1).postage(500) == 270 && new Prices(1).postage(501) == 690; }
    public static void count() { assert Prices.count(java.util.List.of("a")).equals("n2"); }
}
"#;

/// Calls tests as JUnit does. `runners/java.rs` has the real one.
const RUNNER: &str = r#"package junit;

public class Run {
    public static void main(String[] given) throws Exception {
        for (var test : shop.PricesTest.class.getDeclaredMethods()) test.invoke(null);
    }
}
"#;

#[test]
fn a_class_compiles_without_warnings_and_names_its_tests() {
    let project = Project::new("shop/Prices.java", SOURCE, &[("shop/PricesTest.java", TESTS), ("Run.java", RUNNER)]);
    let run = "java -XX:TieredStopAtLevel=1 -ea -cp out junit.Run";
    expect![[r#"
        - PricesTest::count: {25, 26, 27, 28, 29, 31}
        - PricesTest::postage: {7, 9, 12, 13, 14, 15, 16, 19, 20, 21}
        unrun: {17}
    "#]]
    .assert_eq(&project.hits(&format!("javac -Xlint:all -Werror -d out Run.java shop/*.java && {run}")));
    expect![[r#"
        caught 12: int postage(Object grams) { return 0; }
        caught 25: static String count(java.util.List<String> all) { return ""; }
        caught 14: if (weight >= 500)
        caught 15: return 689;
        caught 16: else if (weight != 7) {
        missed 20: case 1 -> 9;
        caught 21: default -> 269;
        caught 28:
        caught 29:
        caught 31: return "n" + total[1];
    "#]]
    .assert_eq(&project.mutants(run));
}
