use std::fs;
use std::os::unix::fs::symlink;

use proofrun_languages::{Hit, Records, arm};

#[test]
fn links_that_a_run_leaves_are_not_followed() {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, other) = (scratch.path().join("records"), scratch.path().join("other"));
    fs::create_dir(&folder).unwrap();
    fs::write(&other, "1\t\t\n").unwrap();
    symlink(&other, folder.join("hits")).unwrap();
    symlink(&other, folder.join("mutant")).unwrap();
    assert_eq!(Records::read(&folder, scratch.path()).hits, []);
    arm(&folder, Some(3)).unwrap();
    assert_eq!(fs::read_to_string(other).unwrap(), "1\t\t\n");
}

#[test]
fn repeats_broken_lines_and_places_outside_the_tree_are_dropped() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().display();
    let lines = format!("1\t{root}/a.py\tone\n1\t{root}/a.py\tone\nhalf\n2\t{root}/../b.py\t\n");
    fs::write(scratch.path().join("hits"), lines).unwrap();
    let first = Hit { number: 1, place: Some("a.py".into()), test: Some("one".into()) };
    assert_eq!(Records::read(scratch.path(), scratch.path()).hits, [first, Hit { number: 2, place: None, test: None }]);
}
