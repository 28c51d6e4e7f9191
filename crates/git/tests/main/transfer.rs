//! Objects on their way to another machine.

use proofrun_git::{Checkout, Entry, Repo};

use crate::project::{Project, write};

#[test]
fn a_pack_holds_what_its_repository_only_borrows_and_nothing_of_the_base() {
    let large: String = (0..20_000u32).map(|number| number.wrapping_mul(2_654_435_761).to_string()).collect();
    let project = Project::new(&[("large", &large)]);
    project.git(&["clone", "--no-local", ".", "../other"]);
    let (repo, base) = (project.repo(), project.checkout().head().unwrap());
    // As when another run has delivered the same file from the same clone.
    write(&project.root, &[("shared", "only in this clone")]);
    project.commit("Another run");
    let blob = repo.write_blob(b"only in this clone").unwrap();
    let tree = repo.edit(&base, [("new", Some(Entry::file(blob)))]).unwrap();

    let wanted = repo.objects_among(["HEAD", &tree[..12], &tree, &"0".repeat(40)]);
    assert_eq!(wanted, [tree.as_str()]);
    let pack = repo.pack(&wanted, &[base.clone(), repo.tree_of(&base).unwrap()]).unwrap();
    assert!(pack.len() < 1000, "{}", pack.len());
    let other =
        Repo::create(&project.beside("other.git"), &Checkout::discover(&project.beside("other")).unwrap()).unwrap();
    other.add_pack(pack).unwrap();
    assert_eq!(other.read(&tree, "new").unwrap().unwrap(), b"only in this clone");
    assert_eq!(other.read(&tree, "large").unwrap().unwrap(), large.as_bytes());
}
