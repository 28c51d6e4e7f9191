//! Paths from the repository's root, with `/` between their parts.

use crate::Language;

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `cart` for `shop/cart.test.js`.
pub fn stem(path: &str) -> &str {
    name_of(path).split('.').next().unwrap_or_default()
}

/// The name that other files import this one by: its own or, where it stands for its folder, the folder's.
pub fn module_of(path: &str) -> &str {
    let is_package = Language::of(path).is_some_and(|language| (language.conventions.is_imported_as_folder)(path));
    if is_package { name_of(folder_of(path)) } else { stem(path) }
}

/// `relative` as seen from `folder`, with `.` and `..` resolved.
pub fn join(folder: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// How the file `from` names the file `to`, starting with `./` or `../`.
pub(crate) fn relative(from: &str, to: &str) -> String {
    let (from, to): (Vec<&str>, Vec<&str>) = (folder_of(from).split_terminator('/').collect(), to.split('/').collect());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let up = if shared == from.len() { "./".to_owned() } else { "../".repeat(from.len() - shared) };
    up + &to[shared..].join("/")
}

/// A file's folder and each one above it, the nearest first.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}
