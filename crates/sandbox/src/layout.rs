//! A policy resolved against the disk: real paths, each with one kind of access. Every back end
//! translates this, so the rule that the most specific path wins is stated once.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::{Policy, home};

/// Where other programs keep temporary files and sockets.
const TEMPORARY: &[&str] = &["/tmp", "/var/tmp", "/run", "/var/run"];

/// Sockets through which the C library learns users' names on machines with a directory service.
const NAME_SERVICES: &[&str] =
    &["/run/nscd/socket", "/var/lib/sss/pipes/nss", "/run/systemd/userdb/io.systemd.Multiplexer"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Hidden because it is other programs' temporary space, not because it holds a known secret.
    Temporary,
    Hidden,
    Read,
    Write,
}

impl Access {
    pub(crate) fn visible(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) access: Access,
    pub(crate) folder: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layout {
    /// In this order a folder comes before what is in it. With no rule, a path is read-only.
    pub(crate) rules: BTreeMap<PathBuf, Rule>,
    /// The symbolic links by which visible paths were named, with their targets.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
}

/// A path with its symbolic links followed.
#[derive(Clone, Debug)]
pub(crate) struct Resolved {
    pub(crate) path: PathBuf,
    pub(crate) folder: bool,
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
}

impl Layout {
    pub(crate) fn of(policy: &Policy, temp: Option<&Path>, stores: &[PathBuf]) -> Self {
        let mut layout = Self::default();
        let user_temp = cfg!(target_os = "macos").then(std::env::temp_dir);
        for found in resolve_all(TEMPORARY.iter().map(Path::new).chain(user_temp.as_deref())) {
            layout.set(&found, Access::Temporary);
        }
        for found in resolve_all(NAME_SERVICES) {
            layout.set(&found, Access::Write);
        }
        let own = [policy.scratch.as_path()].into_iter().chain(temp);
        let writable = resolve_all(
            policy.writable.iter().flat_map(|path| home::opened(path, &policy.hidden)).chain(own.map(Into::into)),
        );
        // An earlier command could have planted a link in a writable folder, to have its target opened up.
        let unplanted = |found: &&Resolved| {
            !found.links.iter().any(|(link, _)| writable.iter().any(|folder| link.starts_with(&folder.path)))
        };
        for found in resolve_all(stores.iter().chain(&policy.hidden)) {
            layout.set(&found, Access::Hidden);
        }
        for found in writable.iter().filter(unplanted) {
            layout.set(found, Access::Write);
        }
        let mut readable = resolve_all(policy.readable.iter().flat_map(|path| home::opened(path, &policy.hidden)));
        readable.sort_by(|one, other| one.path.cmp(&other.path));
        for found in readable.iter().filter(unplanted) {
            let access = layout.access(&found.path);
            layout.set(found, if access == Access::Write { access } else { Access::Read });
        }
        for found in resolve_all(&policy.protected).iter().filter(unplanted) {
            layout.set(found, Access::Read);
        }
        layout
    }

    pub(crate) fn set(&mut self, found: &Resolved, access: Access) {
        self.rules.insert(found.path.clone(), Rule { access, folder: found.folder });
        if access.visible() {
            self.links.extend(found.links.iter().cloned());
        }
    }

    pub(crate) fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.rules.get(above)).map_or(Access::Read, |rule| rule.access)
    }

    /// The access that `path` would have without a rule of its own.
    pub(crate) fn around(&self, path: &Path) -> Access {
        path.parent().map_or(Access::Read, |parent| self.access(parent))
    }

    /// The rules that change something.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (&Path, Rule)> {
        self.rules.iter().map(|(path, rule)| (path.as_path(), *rule)).filter(|(path, rule)| {
            let around = self.around(path);
            around != rule.access && (around.visible() || self.shows_something_in(path))
        })
    }

    fn shows_something_in(&self, path: &Path) -> bool {
        self.rules_in(path).any(Access::visible)
    }

    pub(crate) fn hides_something_in(&self, path: &Path) -> bool {
        !self.rules_in(path).all(Access::visible)
    }

    fn rules_in<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = Access> + 'a {
        let from_here = self.rules.range(path.to_path_buf()..);
        from_here.take_while(move |(inside, _)| inside.starts_with(path)).map(|(_, rule)| rule.access)
    }

    #[cfg(test)]
    pub(crate) fn example(rules: &[(&str, Access)]) -> Self {
        let rule = |path: &str, access| (path.into(), Rule { access, folder: !path.ends_with(".file") });
        Self { rules: rules.iter().map(|&(path, access)| rule(path, access)).collect(), links: BTreeMap::new() }
    }
}

fn resolve_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Resolved> {
    paths.into_iter().filter_map(|path| resolve(path.as_ref())).collect()
}

/// Like `canonicalize`, but also tells which links were followed. None if the path does not exist.
pub(crate) fn resolve(path: &Path) -> Option<Resolved> {
    let mut found = Resolved { path: "/".into(), folder: true, links: Vec::new() };
    follow(&std::path::absolute(path).ok()?, &mut found)?;
    Some(found)
}

fn follow(path: &Path, found: &mut Resolved) -> Option<()> {
    const MOST_LINKS: usize = 40;
    for part in path.components() {
        match part {
            Component::RootDir => found.path = "/".into(),
            Component::ParentDir => drop(found.path.pop()),
            Component::CurDir | Component::Prefix(_) => {}
            Component::Normal(name) => {
                let next = found.path.join(name);
                let kind = fs::symlink_metadata(&next).ok()?.file_type();
                if !kind.is_symlink() {
                    (found.path, found.folder) = (next, kind.is_dir());
                } else if found.links.len() < MOST_LINKS {
                    let target = fs::read_link(&next).ok()?;
                    found.links.push((next, target.clone()));
                    follow(&target, found)?;
                } else {
                    return None;
                }
            }
        }
    }
    Some(())
}
