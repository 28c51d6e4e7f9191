//! bubblewrap: a read-only view of the machine in fresh namespaces, with mounts for each rule.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_model::entries;

use crate::child::readable;
use crate::environment::Variables;
use crate::error::At;
use crate::layout::{Access, Layout, Rule, resolve};
use crate::trees::real_folder;
use crate::{Deadline, Network, Policy, SandboxError, remove_tree};

const TMP: &str = "/tmp";
/// Each costs a mount, and mounts get slower as they add up.
const MOST_ENTRIES: usize = 500;

/// Readies the folder that becomes `/tmp`, and returns bubblewrap's options.
pub(crate) fn prepare(
    mut layout: Layout,
    policy: &Policy,
    dir: &Path,
    env: &mut Variables,
) -> Result<Vec<OsString>, SandboxError> {
    if policy.network != Network::Private {
        leave_out_hidden_files(&mut layout);
    }
    hide_sockets(&mut layout);
    let tmp = real_folder(&policy.scratch, "tmp").at(&policy.scratch)?;
    // bubblewrap makes its mount points in there, and would follow a link that an earlier command left.
    for (top, folder) in entries_of_tmp(&layout) {
        let name = top.file_name().unwrap_or_default();
        if folder {
            real_folder(&tmp, name).at(&tmp)?;
        } else if layout.links.contains_key(&top) || !fs::symlink_metadata(tmp.join(name)).is_ok_and(|it| it.is_file())
        {
            remove_tree(&tmp.join(name)).at(&tmp)?;
        }
    }
    let mut options = arguments(&layout, policy.network, &tmp, dir);
    // These would choose the libraries of bubblewrap itself, which starts outside the sandbox.
    for (name, value) in env.extract_if(.., |name, _| name.as_encoded_bytes().starts_with(b"LD_")) {
        options.extend(["--setenv".into(), name, value]);
    }
    Ok(options)
}

/// A mount that covers a file falls off when the file is replaced, as git does to `.git-credentials` at each login.
/// So the file's whole folder is hidden instead, and its other entries are shown one by one.
fn leave_out_hidden_files(layout: &mut Layout) {
    let covered = layout.changes().filter(|(path, rule)| {
        *rule == Rule { access: Access::Hidden, folder: false } && layout.around(path) == Access::Read
    });
    let folders: BTreeSet<PathBuf> = covered.filter_map(|(path, _)| path.parent().map(Into::into)).collect();
    for folder in folders.into_iter().filter(|folder| folder.parent().is_some()) {
        let others: Vec<_> =
            entries(&folder).filter(|path| layout.access(path).visible()).take(MOST_ENTRIES + 1).collect();
        if !(1..=MOST_ENTRIES).contains(&others.len()) {
            continue;
        }
        layout.rules.insert(folder, Rule { access: Access::Hidden, folder: true });
        for path in others {
            if let Ok(target) = fs::read_link(&path) {
                layout.links.insert(path, target);
            } else if let Ok(found) = fs::metadata(&path) {
                layout.rules.entry(path).or_insert(Rule { access: Access::Read, folder: found.is_dir() });
            }
        }
    }
}

/// A read-only mount does not stop a connection, so each socket that is listening gets covered.
fn hide_sockets(layout: &mut Layout) {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let bound: BTreeSet<_> = table.lines().filter_map(|line| line.find(" /").map(|at| &line[at + 1..])).collect();
    for found in bound.into_iter().filter_map(|path| resolve(Path::new(path))) {
        if layout.access(&found.path) == Access::Read
            && !found.path.starts_with("/dev")
            && fs::metadata(&found.path).is_ok_and(|it| it.file_type().is_socket())
        {
            layout.set(&found, Access::Hidden);
        }
    }
}

/// The entries of `/tmp` that rules and links need, and whether each is a folder.
fn entries_of_tmp(layout: &Layout) -> BTreeSet<(PathBuf, bool)> {
    if layout.access(Path::new(TMP)) != Access::Temporary {
        return BTreeSet::new();
    }
    let rules = layout.changes().map(|(path, rule)| (path, rule.folder));
    let needed = rules.chain(layout.links.keys().map(|link| (link.as_path(), false)));
    needed
        .filter_map(|(path, folder)| {
            let top = path.ancestors().find(|above| above.parent() == Some(Path::new(TMP)))?;
            Some((top.into(), folder || top != path))
        })
        .collect()
}

/// Later mounts cover earlier ones, so a folder's mount must come before the mounts inside it.
fn arguments(layout: &Layout, network: Network, tmp: &Path, dir: &Path) -> Vec<OsString> {
    let mut all: Vec<OsString> = Vec::new();
    let mut add = |option: &str, values: &[&dyn AsRef<OsStr>]| {
        all.push(option.into());
        all.extend(values.iter().map(Into::into));
    };
    for flag in ["--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session"] {
        add(flag, &[]);
    }
    if !network.is_open() {
        add("--unshare-net", &[]);
    }
    // Root would otherwise keep the right to unmount what hides a secret.
    add("--cap-drop", &[&"ALL"]);
    add(if layout.access(Path::new("/")) == Access::Write { "--bind" } else { "--ro-bind" }, &[&"/", &"/"]);
    add("--dev", &[&"/dev"]);
    add("--proc", &[&"/proc"]);

    let mut covers = Vec::new();
    for (path, rule) in layout.changes().filter(|(path, _)| path.parent().is_some()) {
        match rule.access {
            Access::Temporary if path == Path::new(TMP) => {
                add("--bind", &[&tmp, &TMP]);
                // Under mounts of their own, the ways to deeper mounts cannot be renamed or redirected.
                for (top, _) in entries_of_tmp(layout).iter().filter(|(_, folder)| *folder) {
                    add("--tmpfs", &[top]);
                }
            }
            Access::Temporary => add("--tmpfs", &[&path]),
            Access::Hidden if rule.folder => {
                add("--tmpfs", &[&path]);
                covers.push(path);
            }
            Access::Hidden => add("--dev-bind", &[&"/dev/null", &path]),
            Access::Read => add("--ro-bind-try", &[&path, &path]),
            Access::Write if path.starts_with("/dev") => add("--dev-bind", &[&path, &path]),
            Access::Write => add("--bind", &[&path, &path]),
        }
    }
    for (link, target) in layout.links.iter().filter(|(link, _)| !layout.access(link).visible()) {
        add("--symlink", &[target, link]);
    }
    // Last, since mount points had to be made in them. A write there should fail, not vanish.
    for cover in covers {
        add("--remount-ro", &[&cover]);
    }
    add("--chdir", &[&dir]);
    all
}

/// The process in the new namespaces, from the first line of bubblewrap's report. None if it failed before that.
pub(crate) fn first_process(mut status: &PipeReader) -> Option<u64> {
    readable([status.as_fd()], Deadline::after(Duration::from_secs(30))).ok().filter(|[ready]| *ready)?;
    let (mut line, mut byte) = (Vec::new(), [0]);
    while status.read_exact(&mut byte).is_ok() && byte != *b"\n" {
        line.extend(byte);
    }
    serde_json::from_slice::<serde_json::Value>(&line).ok()?["child-pid"].as_u64()
}

/// bubblewrap exits with 1 when it fails itself, and reports an exit code only for a command that ran.
pub(crate) fn command_started(mut status: PipeReader) -> bool {
    let mut report = [0; 4096];
    let _ = rustix::io::ioctl_fionbio(&status, true);
    let length = status.read(&mut report).unwrap_or(0);
    String::from_utf8_lossy(&report[..length]).contains("\"exit-code\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mounts(layout: &Layout) -> String {
        let all = arguments(layout, Network::Private, Path::new("/scratch/tmp"), Path::new("/dir"));
        let line = all.join(OsStr::new(" ")).into_string().unwrap();
        line.split_once("--proc /proc ").unwrap().1.replace(" --", "\n--")
    }

    #[test]
    fn mounts_go_from_the_outside_in_and_covers_are_sealed_last() {
        let mut layout = Layout::example(&[
            ("/state/work/git.file", Access::Read),
            ("/state/work", Access::Write),
            ("/state", Access::Hidden),
            ("/state/keys", Access::Hidden),
            ("/home/netrc.file", Access::Hidden),
            ("/usr", Access::Read),
        ]);
        layout.links = [("/state/link".into(), "work".into()), ("/bin".into(), "usr/bin".into())].into();
        let expected = "--dev-bind /dev/null /home/netrc.file\n--tmpfs /state\n--bind /state/work /state/work\n\
            --ro-bind-try /state/work/git.file /state/work/git.file\n--symlink work /state/link\n--remount-ro /state\n\
            --chdir /dir";
        assert_eq!(mounts(&layout), expected);
    }

    #[test]
    fn a_mount_under_tmp_is_not_made_in_the_commands_own_folder() {
        let layout = Layout::example(&[("/tmp", Access::Temporary), ("/tmp/a/work", Access::Write)]);
        let expected = "--bind /scratch/tmp /tmp\n--tmpfs /tmp/a\n--bind /tmp/a/work /tmp/a/work\n--chdir /dir";
        assert_eq!(mounts(&layout), expected);
    }
}
