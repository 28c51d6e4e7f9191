//! What can be read and written.

use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use proofrun_sandbox::Network;

use crate::harness::claims;
use crate::site::{SCRATCH, Site};

claims! {
    only_the_worktree_and_scratch_take_writes: Promise(|it| it.confined_writes),
    a_file_outside_cannot_be_emptied: Promise(|it| it.confined_writes),
    a_read_only_worktree_refuses_writes: Promise(|it| it.confined_writes),
    modes_and_times_outside_stay: Promise(|it| it.confined_metadata),
    a_store_that_is_replaced_meanwhile_stays_hidden_from_the_network: Promise(|it| it.hidden_files),
    a_login_folder_can_be_handed_over: Promise(|it| it.hidden_files),
    rules_nest_in_both_directions: Promise(|it| it.hidden_files),
    a_secret_in_a_writable_folder_stays_hidden: Promise(|it| it.hidden_files),
    paths_may_be_given_through_links: Promise(|it| it.hidden_files),
    a_planted_link_opens_nothing: Promise(|it| it.hidden_files),
    the_command_has_no_capabilities: Promise(|it| it.hidden_files && cfg!(target_os = "linux")),
    an_open_descriptor_is_not_inherited: Promise(|_| true),
    hidden_folders_cannot_be_listed: Promise(|it| it.hidden_names),
    a_protected_file_stays: Promise(|it| it.protected_files),
    tmp_is_private_and_lasts_as_long_as_scratch: Promise(|it| it.private_tmp),
    a_short_tmpdir_is_removed_with_its_command: Promise(|it| !it.private_tmp),
    devices_terminals_and_shared_memory_work: Promise(|_| true),
    git_works_although_its_settings_are_hidden: Promise(|_| true),
    the_environment_is_an_allow_list: Promise(|_| true),
}

fn only_the_worktree_and_scratch_take_writes(site: &Site) {
    site.write("home/notes", "mine");
    site.ok(&site.policy(), &format!("echo a > made && echo b > $ROOT/{SCRATCH}/made && echo c > $TMPDIR/made"));
    assert_eq!(site.read(site.work.join("made")) + &site.read(format!("{SCRATCH}/made")), "a\nb\n");
    for attempt in [
        "echo x > $ROOT/home/new",
        "echo x >> $ROOT/home/notes",
        "rm $ROOT/home/notes",
        "mv $ROOT/home/notes $ROOT/home/moved",
        "mkdir $ROOT/home/folder",
        "ln $ROOT/home/notes hard && echo x >> hard",
        "ln -s $ROOT/home/notes soft && echo x >> soft",
        "echo x > ../beside",
        "echo x > $ROOT/checkout/.git/config",
    ] {
        site.fails(&site.policy(), attempt);
    }
    assert_eq!(site.outside("ls -A home checkout/.git; cat home/notes"), "checkout/.git:\n\nhome:\nnotes\nmine");
}

fn a_file_outside_cannot_be_emptied(site: &Site) {
    site.write("home/notes", "mine");
    for call in ["os.truncate(path, 0)", "os.open(path, os.O_RDONLY | os.O_TRUNC)", "os.open(path, 3 | os.O_TRUNC)"] {
        let output = site.fails(
            &site.policy(),
            &format!("python3 -c 'import os, sys; path = sys.argv[1]; {call}' $ROOT/home/notes"),
        );
        assert!(output.contains("[Errno"), "{output}");
    }
    assert_eq!(site.read("home/notes"), "mine");
    assert_eq!(site.ok(&site.policy(), "echo long > own; echo x > own; truncate -s 1 own; cat own"), "x");
}

fn a_read_only_worktree_refuses_writes(site: &Site) {
    site.write(site.work.join("code"), "as it was");
    let mut policy = site.policy().read(&site.work);
    policy.writable.clear();
    assert_eq!(site.ok(&policy, "cat code"), "as it was");
    site.fails(&policy, "echo x >> code");
    site.fails(&policy, "echo x > new");
}

fn modes_and_times_outside_stay(site: &Site) {
    let notes = site.write("home/notes", "mine");
    let state = || fs::metadata(&notes).map(|it| (it.mode(), it.mtime())).unwrap();
    let before = state();
    site.fails(&site.policy(), "chmod 777 $ROOT/home/notes || touch -t 200001010000 $ROOT/home/notes");
    assert_eq!(state(), before);
}

fn a_store_that_is_replaced_meanwhile_stays_hidden_from_the_network(site: &Site) {
    let store = site.write("shared/credentials", "old");
    site.write("shared/notes", "one ");
    site.write("shared/folder/notes", "two");
    site.link("shared/linked", "folder");
    let policy = site.policy().read(site.path("shared")).hide(&store).network(Network::Host);
    let line = "echo; cat; cd $ROOT/shared; cat notes linked/notes credentials";
    let mut child = site.sandbox.spawn(&policy, &site.shell(line)).unwrap();
    let mut output = child.stdout.take().unwrap();
    output.read_exact(&mut [0]).unwrap();
    fs::rename(site.write("checkout/new", "dummy secret"), store).unwrap();
    drop(child.stdin.take());
    assert_eq!(std::io::read_to_string(output).unwrap(), "one two");
}

fn a_login_folder_can_be_handed_over(site: &Site) {
    site.write("home/.codex/auth.json", "old");
    site.write("home/.codex/history", "private");
    let policy = site.policy().write(site.path("home/.codex/auth.json"));
    assert_eq!(site.ok(&policy, "cat $ROOT/home/.codex/auth.json && echo new > $ROOT/home/.codex/auth.json"), "old");
    site.fails(&policy, "cat $ROOT/home/.codex/history");
    assert_eq!(site.read("home/.codex/auth.json"), "new\n");
}

fn rules_nest_in_both_directions(site: &Site) {
    for (file, text) in [
        ("source", "hidden 1"),
        ("node_modules/index", "shown 1"),
        ("node_modules/private/key", "hidden 2"),
        ("node_modules/private/open näme/file", "shown 2"),
        ("node_modules-too/index", "hidden 3"),
    ] {
        site.write(format!("checkout/{file}"), &format!("{text}\n"));
    }
    let modules = site.path("checkout/node_modules");
    let policy = site.policy().write(modules.join("private/open näme")).hide(modules.join("private")).read(&modules);
    let line =
        "cd $ROOT/checkout; cat source node_modules*/index node_modules/private/key node_modules/*/'open näme'/file";
    assert_eq!(site.ok(&policy, &format!("({line}) 2>&-; true")), "shown 1\nshown 2\n");
    site.ok(&policy, "echo x > $ROOT/checkout/node_modules/private/'open näme'/new");
    site.fails(&policy, "echo x > $ROOT/checkout/node_modules/new");
}

fn a_secret_in_a_writable_folder_stays_hidden(site: &Site) {
    site.write("home/.ssh/id_ed25519", "dummy secret");
    site.write("home/data/old", "");
    site.write("home/data/vault/key", "dummy secret");
    site.write("home/data/inner/old", "");
    site.write("home/notes/key", "dummy secret");
    let policy =
        site.policy().write(site.path("home")).read(site.path("home/data/inner")).hide(site.path("home/data/vault"));
    let policy = policy.hide(site.path("home/notes"));
    site.fails(&policy, "cat $ROOT/home/notes/key");
    site.ok(&policy, "echo x > $ROOT/home/data/inner/new");
    site.fails(&policy, "cat $ROOT/home/data/vault/key");
    site.fails(&policy, "cat $ROOT/home/.ssh/id_ed25519");
    site.fails(&policy, "mv $ROOT/home/.ssh $ROOT/home/data/moved && cat $ROOT/home/data/moved/id_ed25519");
}

fn paths_may_be_given_through_links(site: &Site) {
    site.write("checkout/real/file", "shown");
    site.write("home/vault/key", "dummy secret");
    let shown = site.link("checkout/linked", "../checkout/real");
    let policy = site.policy().read(shown).hide(site.link("home/other-name", "vault"));
    assert_eq!(site.ok(&policy, "cat $ROOT/checkout/linked/file"), "shown");
    site.fails(&policy, "cat $ROOT/home/vault/key");
}

fn a_planted_link_opens_nothing(site: &Site) {
    let keys = site.write("state/proofrun/keys/signing.key", "dummy secret").parent().unwrap().to_owned();
    for name in ["protected", "readable", "writable"] {
        site.link(site.work.join(name), &keys);
    }
    for name in ["tmp", "cache"] {
        site.link(site.path(SCRATCH).join(name), &keys);
    }
    let inside = |name| site.work.join(name);
    let policy = site.policy().protect(inside("protected")).read(inside("readable")).write(inside("writable"));
    let line =
        "cat */signing.key /tmp/signing.key $XDG_CACHE_HOME/../signing.key $ROOT/state/proofrun/keys/signing.key";
    assert!(!site.fails(&policy, line).contains("dummy secret"));
    assert_eq!(site.outside("ls -A state/proofrun/keys"), "signing.key\n");
}

fn the_command_has_no_capabilities(site: &Site) {
    let output = site.ok(&site.policy(), "grep -E 'CapEff|CapPrm|NoNewPrivs' /proc/self/status | tr -d '\\t\\n'");
    assert_eq!(output, "CapPrm:0000000000000000CapEff:0000000000000000NoNewPrivs:1");
}

fn an_open_descriptor_is_not_inherited(site: &Site) {
    use std::os::fd::AsRawFd;
    let secret = fs::File::open(site.write("checkout/secret", "dummy secret")).unwrap();
    rustix::io::fcntl_setfd(&secret, rustix::io::FdFlags::empty()).unwrap();
    assert!(!site.fails(&site.policy(), &format!("cat <&{}", secret.as_raw_fd())).contains("dummy secret"));
}

fn hidden_folders_cannot_be_listed(site: &Site) {
    site.write("state/proofrun/bench/test_held_out.py", "");
    let output = site.ok(&site.policy(), "ls -R $ROOT/state/proofrun; true");
    assert!(!output.contains("held_out"), "{output}");
}

fn a_protected_file_stays(site: &Site) {
    let file = site.write(site.work.join(".git"), "gitdir: view");
    let policy = site.policy().protect(&file);
    site.fails(&policy, "echo x > .git || rm .git || mv .git moved");
    assert_eq!(site.ok(&policy, "echo x > beside; cat .git"), "gitdir: view");
}

fn tmp_is_private_and_lasts_as_long_as_scratch(site: &Site) {
    let theirs = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    site.fails(&site.policy(), &format!("test -e {}", theirs.path().display()));
    let name = format!("proofrun-test-{}", std::process::id());
    site.ok(&site.policy(), &format!("echo kept > /tmp/{name} && touch /dev/shm/{name} /var/tmp/{name}"));
    assert_eq!(site.ok(&site.policy(), &format!("cat /tmp/{name}")), "kept\n");
    site.outside(&format!("for it in /tmp /dev/shm /var/tmp; do test ! -e $it/{name}; done"));
}

fn a_short_tmpdir_is_removed_with_its_command(site: &Site) {
    let folder = site.ok(&site.policy(), "mkdir -p $TMPDIR/a/b && chmod 0 $TMPDIR/a && printf %s $TMPDIR");
    assert!(folder.len() < 40 && !fs::exists(&folder).unwrap(), "{folder}");
}

fn devices_terminals_and_shared_memory_work(site: &Site) {
    let program = "import multiprocessing, os, pty\n\
        if __name__ == '__main__':\n    \
            with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))\n    \
            outer, inner = pty.openpty()\n    \
            os.write(os.open(os.ttyname(inner), os.O_RDWR | os.O_NOCTTY), b'typed')\n    \
            print(os.read(outer, 5).decode())\n";
    site.write(site.work.join("use.py"), program);
    let line = "head -c 1 /dev/urandom /dev/zero > /dev/null && python3 use.py > /dev/stdout";
    assert_eq!(site.ok(&site.policy(), line), "[1, 2]\ntyped\n");
}

fn git_works_although_its_settings_are_hidden(site: &Site) {
    site.write("home/.gitconfig", "[user]\nname = Private\n");
    site.write("home/.config/git/config", "[user]\nname = Private\n");
    assert_eq!(site.ok(&site.policy(), "git -c init.defaultBranch=m init -q && touch a && git status -s"), "?? a\n");
}

fn the_environment_is_an_allow_list(site: &Site) {
    let command = site.shell("echo $LANG,$GITHUB_TOKEN,$DATABASE_URL,$https_proxy,$ADDED,$LD_ADDED");
    let command = command.envs([("ADDED", "one"), ("LD_ADDED", "two")]);
    assert_eq!(site.run(&site.policy(), &command).output, "C.UTF-8,,,,one,two\n");
    assert_eq!(site.run(&site.policy().network(Network::Host), &command).output, "C.UTF-8,,,dummy-proxy,one,two\n");
}
