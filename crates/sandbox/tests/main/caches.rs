//! The sandbox's caches draw on the user's, and never write them.

use crate::harness::claims;
use crate::site::{SCRATCH, Site};

claims! {
    the_users_caches_cannot_be_written: Promise(|it| it.confined_writes),
    seeding_follows_no_planted_link: Any,
}

const LOCK: &str = "[[package]]\nname = \"itoa\"\nversion = \"1.0.0\"\nsource = \"registry+example\"\n";

fn fill_cargo_home(site: &Site) {
    site.write("home/.cargo/registry/index/r-1/config.json", "{}");
    site.write("home/.cargo/registry/cache/r-1/itoa-1.0.0.crate", "crate ");
    site.write(site.work.join("Cargo.lock"), LOCK);
}

fn the_users_caches_cannot_be_written(site: &Site) {
    fill_cargo_home(site);
    site.write("home/.cargo/config.toml", "settings\n");
    site.write("home/.local/share/uv/python/cpython-3/bin/python", "python");
    let files = "$CARGO_HOME/registry/cache/*/* $CARGO_HOME/config.toml $UV_PYTHON_INSTALL_DIR/cpython-3/bin/python";
    assert_eq!(site.ok(&site.policy(), &format!("cat {files}")), "crate settings\npython");
    site.ok(
        &site.policy(),
        &format!("for file in {files}; do echo poison >> $file; done; mkdir $UV_PYTHON_INSTALL_DIR/new"),
    );
    assert_eq!(site.outside("grep -r poison home || true"), "");
}

fn seeding_follows_no_planted_link(site: &Site) {
    fill_cargo_home(site);
    site.write("home/.npmrc", "fund=false\n");
    let notes = site.write("home/target/notes", "mine");
    site.link(format!("{SCRATCH}/cache/cargo/registry"), site.path("home/target"));
    site.link(format!("{SCRATCH}/home/.npmrc"), notes);
    assert_eq!(site.ok(&site.policy(), "cat $CARGO_HOME/registry/cache/*/*"), "crate ");
    assert_eq!(site.outside("ls home/target; cat home/target/notes"), "notes\nmine");
}
