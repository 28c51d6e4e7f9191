//! The tests that are planted beside real ones. The gate's tests run them.

use proofrun_guard::{Memory, Snapshot, canary, tests_in, twins};
use proofrun_languages::tree::Parsed;
use proofrun_model::TestId;

fn passed(file: &str, name: &str) -> [TestId; 1] {
    [TestId::new(file, name)]
}

#[test]
fn a_canary_is_a_well_formed_test_for_each_style_that_its_neighbour_uses() {
    let cases: &[(&str, &str, &str, &[&str])] = &[
        (
            "test_a.py",
            "A::test_a",
            "class A(TestCase):\r\n\tdef test_a(self):\r\n\t\tself.assertIn(1, f())\r\n\t\tassert f()\r\n",
            &["assert", "self.assertIn"],
        ),
        (
            "a.test.ts",
            "cart > adds",
            "describe('cart', () => {\n  it('adds', () => {\n    expect(f()).toBe(1);\n  });\n});\n",
            &["expect.toBe"],
        ),
        (
            "a.test.js",
            "adds",
            "test('adds', (t) => {\n  t.assert.ok(f());\n  assert.equal(f(), 1);\n});\n",
            &["assert.equal", "t.assert.ok"],
        ),
        (
            "src/lib.rs",
            "tests::adds",
            "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(f(), 1);\n    }\n}\n",
            &["assert_eq!"],
        ),
        ("a_test.go", "TestA/one", "package a\n\nfunc TestA(t *testing.T) {\n\tt.Fatal(f())\n}\n", &["t.Fatal"]),
        (
            "A.Tests.ps1",
            "A > adds",
            "Describe 'A' {\n    It 'adds' {\n        Add-It | Should -Be 1\n    }\n}\n",
            &["Should -Be"],
        ),
    ];
    for (file, name, text, styles) in cases {
        let planted = canary(&Memory::of(&[(file, text)]), &passed(file, name), 7);
        assert_eq!(planted.tests.iter().map(|test| &test.style).collect::<Vec<_>>(), styles.iter().collect::<Vec<_>>());
        let tree = Memory(planted.files.into_iter().collect());
        assert!(!Parsed::new(file, tree.text(file).unwrap()).unwrap().root().has_error(), "{file}");
        let spelled = tests_in(&tree, file).unwrap();
        assert!(planted.tests.iter().all(|test| spelled.iter().any(|found| found.name() == test.id.name)), "{file}");
        assert_eq!(tree.0[*file].ends_with(b"\r\n"), text.ends_with("\r\n"));
    }
}

/// What the twins of a test with this body assert.
fn twinned(file: &str, body: &str) -> Vec<String> {
    let text = match file {
        "test_a.py" => format!("class TestA:\n    @mark\n    def test_a(self):\n        {body}\n"),
        _ => format!("#[test]\nfn test_a() {{\n    {body}\n}}\n"),
    };
    let (files, twins) = twins(&Memory::of(&[(file, &text)]), &passed(file, "test_a"), 7);
    if !twins.is_empty() {
        assert_eq!(tests_in(&Memory(files.into_iter().collect()), file).map(|all| all.len()), Some(twins.len() + 1));
    }
    twins.into_iter().map(|twin| twin.assertions.1).collect()
}

#[test]
fn a_twin_expects_another_literal() {
    for (file, real, twin) in [
        ("test_a.py", "assert f(5) == 1500, 'why'", "assert f(5) == 113, 'why'"),
        ("test_a.py", "assert -100.5 == Cart(2).total()", "assert -13.5 == Cart(2).total()"),
        ("test_a.py", "self.assertEqual(f(), {'a': [None]})", "self.assertEqual(f(), {'a or so': [None]})"),
        ("tests/a.rs", "assert_eq!(f(1, 2), Some(1_500u32), \"why\");", "assert_eq!(f(1, 2), Some(113u32), \"why\");"),
        ("tests/a.rs", "assert_eq!(f(), vec![\"a\", \"b\"])", "assert_eq!(f(), vec![\"a or so\", \"b\"])"),
    ] {
        assert_eq!(twinned(file, real), [twin]);
    }
}

#[test]
fn a_test_that_might_rightly_pass_with_another_value_has_no_twin() {
    for (file, real) in [
        ("test_a.py", "assert f() == Percent(150)"),
        ("test_a.py", "assert f() == 5 * 0"),
        ("test_a.py", "assert f() == 5 or g()"),
        ("test_a.py", "assert f() != 5"),
        ("test_a.py", "assert match.ANY == 5"),
        ("test_a.py", "assert approx(f(), abs=500) == 5"),
        ("test_a.py", "if g(): assert f() == 5"),
        ("test_a.py", "if g(): return\n        assert f() == 5"),
        ("tests/a.rs", "assert_eq!(f(), 5 * 0);"),
        ("tests/a.rs", "if g() { return; } assert_eq!(f(), 5);"),
    ] {
        assert_eq!(twinned(file, real), [""; 0], "{real}");
    }
}

#[test]
fn a_canary_keeps_both_ends_of_a_name_that_only_the_runner_takes_for_a_test() {
    let tree = Memory::of(&[("test_a.py", "def adds_check():\n    assert f()\n\ndef helper():\n    assert g()\n")]);
    let [planted] = &canary(&tree, &passed("test_a.py", "adds_check[helper]"), 7).tests[..] else { panic!("one test") };
    assert!(planted.id.name.starts_with("adds_check_") && planted.id.name.ends_with("_adds_check"), "{planted:?}");
}
