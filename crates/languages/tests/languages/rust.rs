use expect_test::expect;
use proofrun_languages::{Edits, Lines};

use crate::project::{Project, outline};

const SOURCE: &str = r#"//! Prices.
#![no_std]
#![deny(warnings, unused)]
#![forbid(unsafe_code)]
pub const fn base() -> u32 { 270 }
pub fn postage(grams: u32) -> u32 {
    if grams > 500 {
        690
    } else if let Some(0) = grams.checked_sub(7) {
        unreachable!()
    } else {
        base()
    }
}
pub mod stock {
    pub fn kind(count: &mut (u8, bool)) -> &'static str {
        #[cfg(windows)]
        let _path = 1;
        count.0 += 1;
        match count.0 {
            1 if count.1 => "first",
            _ => [255u8].iter().map(|_| "later").next().unwrap_or(""),
        }
    }
}
pub fn is_heavy(grams: u8) -> bool { 9 < grams as u32 }
#[cfg(test)]
mod tests {
    #[test]
    fn weighs() { assert_eq!((super::postage(500), super::postage(501)), (270, 690)); }
    #[test]
    fn counts() { assert_eq!(super::stock::kind(&mut (0, true)), "first"); }
}
"#;

#[test]
fn a_strict_crate_builds_in_old_and_new_editions() {
    let project = Project::new("lib.rs", SOURCE, &[]);
    let build = "rustc --edition 2015 --crate-type lib --emit metadata lib.rs && rustc --edition 2024 --test lib.rs";
    expect![[r#"
        - tests::counts: {16, 19, 20, 21}
        - tests::weighs: {6, 7, 8, 9, 12}
        unrun: {22, 26}
    "#]]
    .assert_eq(&project.hits(&format!("{build} && ./lib --test-threads 1")));
    expect![[r#"
        caught 6: pub fn postage(grams: u32) -> u32 { 0 }
        caught 16: pub fn kind(count: &mut (u8, bool)) -> &'static str { Default::default() }
        missed 26: pub fn is_heavy(grams: u8) -> bool { false }
        caught 7: if grams >= 500 {
        caught 8: 689
        caught 19:
        caught 21: 1 if !count.1 => "first",
        missed 22: _ => [254u8].iter().map(|_| "later").next().unwrap_or(""),
        missed 26: pub fn is_heavy(grams: u8) -> bool { 9 <= grams as u32 }
    "#]]
    .assert_eq(&project.mutants("./lib"));
}

#[test]
fn the_values_of_a_vector_get_mutants_but_not_its_fields_or_filling() {
    let source = "fn rows(pair: (u8, u8)) -> Rows {\n    let spare = vec![0; 8];\n    vec![\n        Row { count: 12 },\n        \
                  Row::from(\"bolt\"),\n        Row::from(pair.1),\n    ]\n}\n";
    expect![[r#"
        lines [1, 2, 3, 4, 5, 6]
        4: Row { count: 11 },
        5: Row::from("boltX"),
    "#]]
    .assert_eq(&outline("a.rs", source, Lines::ChangedFrom("", &mut Default::default())));
}

#[test]
fn code_is_not_new_for_losing_a_mark_that_left_it_out() {
    let source = "fn one() -> u32 {\n    1\n}\nfn ten() -> u32 {\n    10\n}\n";
    let old = format!("#![cfg(feature = \"alloc\")]\n{}", source.replace("10", "9"));
    for old in [&old, &source.replace("fn ", "#[cfg(feature = \"alloc\")]\nfn ").replace("10", "9")] {
        let found = outline("a.rs", source, Lines::ChangedFrom(old, &mut Default::default()));
        assert_eq!(found.lines().next(), Some("lines [4, 5]"));
    }
    let strictly = outline("a.rs", source, Lines::ChangedFrom(&old, &mut Edits::new(true)));
    assert_eq!(strictly.lines().next(), Some("lines [1, 2, 4, 5]"));
}
