//! The places that every policy hides: the user's own folders, and the stores that a variable has moved out of them.

use std::path::{Path, PathBuf};

use proofrun_languages::ecosystem::{Ecosystem, user_folder};

/// Each variable that moves a folder of the user's, and its default place in the home folder.
pub(crate) fn folders() -> impl Iterator<Item = (&'static str, &'static str)> {
    let common = [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CACHE_HOME", ".cache"),
    ];
    let homes = Ecosystem::all().filter_map(|it| it.packages.home.as_ref());
    common.into_iter().chain(homes.map(|home| (home.variable, home.default)))
}

/// Variables that name a store, or a socket that hands out credentials.
#[rustfmt::skip]
const NAMED_BY: &[&str] = &[
    "SSH_AUTH_SOCK", "GNUPGHOME", "NETRC", "GIT_CONFIG_GLOBAL", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "PGPASSFILE",
    "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR",
    "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "DOCKER_CONFIG", "CLAUDE_CONFIG_DIR",
    "CODEX_HOME", "XDG_RUNTIME_DIR",
];

/// Stores that lie elsewhere when their place in the home folder is a link, as on a volume that a container shares.
#[rustfmt::skip]
const OFTEN_LINKED: &[&str] =
    &[".ssh", ".gnupg", ".netrc", ".git-credentials", ".aws", ".azure", ".kube", ".docker", ".claude", ".codex", ".gemini"];

/// Stores that stay hidden when the folder around them is opened.
const NESTED: &[&str] = &[".config/gh", ".config/glab-cli", ".config/git", ".config/gcloud"];

/// Never hidden, since every command needs them. A container may have `HOME=/` or `XDG_DATA_HOME=/usr/share`.
const SYSTEM: &[&str] =
    &["/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/share", "/usr/share", "/etc", "/tmp", "/var/tmp"];

/// The stores that exist.
pub(crate) fn stores() -> Vec<PathBuf> {
    let mut stores: Vec<_> = std::env::home_dir().into_iter().collect();
    for folder in folders().filter_map(|(variable, default)| user_folder(variable, default)) {
        stores.extend([folder.join("proofrun"), folder]);
    }
    stores.extend(OFTEN_LINKED.iter().filter_map(crate::home::users).filter(|path| path.is_symlink()));
    stores.extend(Ecosystem::list(|it| it.logins.hidden).chain(NESTED.iter().copied()).filter_map(crate::home::users));
    let named = NAMED_BY.iter().filter_map(std::env::var_os);
    stores.extend(named.flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>()));
    stores.extend(crate::settings::files());
    stores.retain(|store| {
        // Most do not exist, which one system call shows.
        store.is_absolute() && store.exists() && store.canonicalize().is_ok_and(|real| !is_system(&real))
    });
    stores
}

/// A setting is often switched off by pointing it at /dev/null.
fn is_system(real: &Path) -> bool {
    let real = Path::new("/").join(real.strip_prefix("/private").unwrap_or(real));
    real.starts_with("/dev")
        || real.starts_with("/nix/store")
        || SYSTEM.iter().any(|system| Path::new(system).starts_with(&real))
}
