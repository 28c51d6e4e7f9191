//! The user's settings for toolchains and package managers. One file often holds both a mirror's address and its
//! password, so only `prepare` gets it whole, and every other command gets a copy without the second.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::environment::{Variables, allowed, path_in, without_logins};
use crate::layout::{Access, Layout, resolve};
use crate::{Folder, Policy, home};

/// Places in the home folder, for files that have one setting a line.
#[rustfmt::skip]
const PLACES: &[&str] = &[
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".config/pnpm/config.yaml",
    ".pip/pip.conf", ".config/pip/pip.conf", ".config/uv/uv.toml", ".config/pypoetry/config.toml",
    ".config/pdm/config.toml", ".config/go/env", ".cargo/config", ".cargo/config.toml", ".bundle/config", ".gemrc",
    "Library/Application Support/pip/pip.conf", "Library/Application Support/go/env",
    ".tool-versions", ".asdfrc", ".config/mise/config.toml", ".python-version", ".node-version", ".nvmrc",
    ".ruby-version", ".editorconfig",
];

/// Files whose passwords cannot be taken out line by line. Only `prepare` gets them.
const LOGINS: &[&str] = &[".condarc", ".m2/settings.xml", ".config/pypoetry/auth.toml"];

/// Variables that name another file than the usual one, and the place of its copy.
const NAMED_BY: &[(&str, &str)] = &[
    ("npm_config_userconfig", ".config/named/npmrc"),
    ("NPM_CONFIG_USERCONFIG", ".config/named/npmrc"),
    ("PIP_CONFIG_FILE", ".config/named/pip.conf"),
    ("UV_CONFIG_FILE", ".config/named/uv.toml"),
    ("GOENV", ".config/named/go.env"),
];

const SECRET_WORDS: &[&str] = &["token", "password", "secret", "auth", "key", "client-cert"];
const LARGEST: usize = 1 << 20;

struct File {
    place: &'static str,
    variable: Option<&'static str>,
    path: PathBuf,
}

fn found() -> impl Iterator<Item = File> {
    let usual =
        PLACES.iter().chain(LOGINS).filter_map(|place| Some(File { place, variable: None, path: home::users(place)? }));
    let named =
        NAMED_BY.iter().filter_map(|(name, place)| Some(File { place, variable: Some(name), path: path_in(name)? }));
    usual.chain(named).filter(|file| file.path.is_file())
}

/// The user's files that exist.
pub(crate) fn files() -> impl Iterator<Item = PathBuf> {
    found().map(|file| file.path)
}

/// The user's settings that hold a password, each with the name of its file or variable. `prepare` is given them, so
/// they must be masked in what it prints and writes.
pub fn mirror_logins() -> Vec<(String, String)> {
    let installer = Policy { mirror_logins: true, ..Policy::new("") };
    let variables = allowed(std::env::vars_os(), &installer).into_iter();
    let variables =
        variables.map(|(name, value)| (name.display().to_string(), format!("{}={}", name.display(), value.display())));
    let files = found().filter_map(|file| {
        let text = fs::read_to_string(&file.path).ok()?;
        let lines = text
            .lines()
            .filter(|line| LOGINS.contains(&file.place) || is_secret(line) || without_logins(line) != *line);
        Some((file.path.display().to_string(), lines.collect::<Vec<_>>().join("\n")))
    });
    variables.filter(|(_, line)| without_logins(line) != *line).chain(files).collect()
}

/// Puts each file where a command in `dir` looks for it. `hides_names` is false where a hidden file still seems to exist.
pub(crate) fn provide(policy: &Policy, dir: &Path, hides_names: bool, layout: &mut Layout, env: &mut Variables) {
    for File { place, variable, path } in found() {
        let (Some(real), Ok(bytes)) = (resolve(&path), fs::read(&path)) else { continue };
        let whole = String::from_utf8_lossy(&bytes);
        let cleaned = (!LOGINS.contains(&place)).then(|| without_secrets(&whole));
        let has_secret = cleaned.as_ref().is_none_or(|cleaned| cleaned.lines().ne(settings_in(&whole)));
        // Many tools also look in each folder above the project, and stop at a file that they can see and not read.
        let is_above =
            std::env::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|home| dir.starts_with(home));
        let is_shown = layout.access(&real.path).visible()
            || if has_secret { policy.mirror_logins } else { is_above && !hides_names };
        if is_shown {
            layout.set(&real, Access::Read);
        }
        let given = if is_shown { &whole } else { cleaned.as_deref().unwrap_or_default() };
        for named in files_named_in(given).filter_map(resolve).filter(|named| !named.folder) {
            if !layout.access(&named.path).visible() && !layout.rules.contains_key(&named.path) {
                layout.set(&named, Access::Read);
            }
        }
        let (root, name) = match place.strip_prefix(".cargo/") {
            Some(name) => (policy.caches().dir().into(), Path::new("cargo").join(name)),
            None => (policy.scratch.clone(), Path::new(home::NAME).join(place)),
        };
        env.extend(variable.map(|variable| (variable.into(), root.join(&name).into())));
        // Cargo would read the file twice, and join each list in it with itself.
        let is_read_anyway =
            is_shown && dir.ancestors().any(|above| above.join(place) == path) && name.starts_with("cargo");
        // A command that has spoilt the place goes without the file.
        let _ = Folder::create(root).and_then(|folder| match cleaned {
            _ if is_read_anyway => folder.remove(&name),
            _ if is_shown && has_secret => folder.remove(&name).and_then(|()| folder.link(&name, &real.path)),
            Some(cleaned) => copy(&folder, &name, &cleaned),
            None => folder.remove(&name),
        });
    }
}

/// Leaves a copy that is right already, since a folder that has not changed is quicker to put back.
fn copy(folder: &Folder, name: &Path, text: &str) -> io::Result<()> {
    if folder.read(name, LARGEST).is_ok_and(|there| there == text.as_bytes()) {
        Ok(())
    } else {
        folder.write(name, text)
    }
}

/// The lines that are not comments, which often hold an old password.
fn settings_in(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim_start().starts_with(['#', ';']))
}

fn without_secrets(text: &str) -> String {
    settings_in(text).filter(|line| !is_secret(line)).map(|line| without_logins(line) + "\n").collect()
}

/// Whether a line gives a value to a name such as `_authToken`. An address or a table may have any word in it.
fn is_secret(line: &str) -> bool {
    let line = line.trim().to_ascii_lowercase().replace("keyring", "");
    let opens_block = line.starts_with('[') || line.ends_with([':', '[', '{']);
    let values = line.split("://").enumerate();
    let mut outside_addresses = values.map(|(index, part)| match index {
        0 => part,
        _ => part.split_once(char::is_whitespace).map_or("", |(_, rest)| rest),
    });
    // Bundler's login for a server is `BUNDLE_GEMS__EXAMPLE__COM: "user:password"`.
    let is_bundlers = line.starts_with("bundle_") && line.contains("__") && !line.contains("://");
    !opens_block
        && (is_bundlers
            || line.starts_with("//")
            || outside_addresses.any(|part| SECRET_WORDS.iter().any(|word| part.contains(word))))
}

/// Absolute paths among the values, such as a certificate authority's file or a linker.
fn files_named_in(text: &str) -> impl Iterator<Item = &Path> {
    let words = settings_in(text).flat_map(|line| line.split(|c: char| c.is_whitespace() || "=\"',".contains(c)));
    words.filter(|word| word.starts_with('/') && !word.starts_with("//")).map(Path::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_mirrors_and_drops_logins() {
        for (theirs, ours) in [
            (
                "\u{feff}//r.example/:_authToken=one\r\nregistry=https://me:two@r.example/\r\n_auth = three\r\n; four\r\n",
                "registry=https://r.example/\n",
            ),
            (
                "[registries.authors]\nindex = \"sparse+https://auth.example/keys/\"\ntoken = \"one\"\n",
                "[registries.authors]\nindex = \"sparse+https://auth.example/keys/\"\n",
            ),
            (
                "[global]\nextra-index-url =\n    https://me:one@r.example/simple\nkeyring-provider = import\n",
                "[global]\nextra-index-url =\n    https://r.example/simple\nkeyring-provider = import\n",
            ),
            ("[install]\nregistry = { url = \"https://r.example\", token = \"one\" }\n", "[install]\n"),
            ("npmRegistries:\n  //r.example:\n    npmAuthToken: one\n", "npmRegistries:\n  //r.example:\n"),
            ("BUNDLE_GEMS__EXAMPLE__COM: \"me:one\"\nBUNDLE_JOBS: \"2\"\n", "BUNDLE_JOBS: \"2\"\n"),
        ] {
            assert_eq!(without_secrets(theirs), ours);
        }
    }
}
