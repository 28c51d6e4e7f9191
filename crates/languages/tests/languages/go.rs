use expect_test::expect;
use proofrun_languages::Lines;

use crate::project::{Project, outline};

const SOURCE: &str = r#"package prices // Prices.

import "strconv"

type Cents int

func Postage(grams int) Cents {
	if grams > 500 {
		return 690
	} else if grams != 7 && grams != 8 {
		return 270
	} else {
		panic("unlucky")
	}
}

func Parse(text string) (map[string]int, error) {
	count, err := strconv.Atoi(text)
	if err != nil {
		return nil, err
	}
	spare := 2
	for i := 0; i < 5000; i++ {
		count++
	}
	return map[string]int{
		"count": count,
		"spare": spare - 1,
	}, nil
}

func Nothing() {}
"#;

const TESTS: &str = r#"package prices

import "testing"

func TestPostage(t *testing.T) {
	t.Run("edge", func(t *testing.T) {
		if Postage(500) != 270 || Postage(501) != 690 { t.Fail() }
	})
}

func TestParse(t *testing.T) {
	if got, _ := Parse("1"); got["count"] != 5001 { t.Fail() }
}

func FuzzPostage(f *testing.F) {
	f.Add(900)
	f.Fuzz(func(t *testing.T, grams int) { Postage(grams) })
}

func ExampleNothing() {
	Nothing()
	// Output:
}
"#;

#[test]
fn a_package_passes_vet_and_names_its_tests() {
    let others = [("prices/prices_test.go", TESTS), ("go.mod", "module example.test/shop\n\ngo 1.12\n")];
    let project = Project::new("prices/prices.go", SOURCE, &others);
    expect![[r#"
        prices ?: {24}
        prices ExampleNothing: {32}
        prices FuzzPostage: {7, 8, 9}
        prices TestParse: {17, 18, 22, 23, 24, 26, 27, 28, 29}
        prices TestPostage: {7, 8, 9, 10, 11}
        unrun: {}
    "#]]
    .assert_eq(&project.hits("go test -count=1 -o prices.test ./prices"));
    expect![[r#"
        caught 7: func Postage(grams int) Cents { return /* zero values */ }
        caught 17: func Parse(text string) (map[string]int, error) { return /* zero values */ }
        caught 8: if grams >= 500 {
        caught 9: return 689
        caught 10: } else if !(grams != 7 && grams != 8) {
        caught 11: return 269
        missed 22: spare := 1
        caught 24:
        missed 28: "spare": spare + 1,
    "#]]
    .assert_eq(&project.mutants("./prices.test"));
}

#[test]
fn helpers_for_tests_are_not_proved() {
    let source = "package pricetest\n\nfunc Check(t *testing.T, got int) {\n\tif got != 2 {\n\t\tt.Fail()\n\t}\n}\n";
    assert_eq!(outline("pricetest/check.go", source, Lines::ChangedFrom("", &mut Default::default())), "lines []\n");
}

#[test]
fn a_value_that_is_returned_with_an_error_gets_no_mutant() {
    let source = "package a\n\nfunc Has(key string) (bool, error) {\n\tif key == \"\" {\n\t\t\
                  return false, errors.New(\"empty\")\n\t}\n\treturn true, rows.Err()\n}\n";
    let found = outline("a.go", source, Lines::ChangedFrom("", &mut Default::default()));
    assert!(found.contains("return false, rows.Err()") && !found.contains("return true, errors"), "{found}");
}
