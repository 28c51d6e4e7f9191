//! The places that every policy hides.

use std::path::PathBuf;

use crate::environment::path_in;

#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    ".ssh", ".gnupg", ".netrc", ".git-credentials", ".gitconfig", ".password-store", ".pgpass", ".my.cnf",
    ".aws", ".azure", ".oci", ".kube", ".docker", ".boto", ".s3cfg", ".vault-token", ".fly", ".pulumi/credentials.json",
    ".terraform.d/credentials.tfrc.json", ".terraformrc", ".databrickscfg",
    ".npmrc", ".pypirc", ".gem/credentials", ".m2/settings-security.xml", ".huggingface/token",
    ".claude", ".claude.json", ".claude.json.backup", ".codex", ".gemini", ".qwen", ".copilot",
    ".bash_history", ".zsh_history", ".mozilla", ".thunderbird",
    "Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox", "Library/Application Support/pypoetry/auth.toml",
];

/// A variable that moves a folder, the folder's default place, and what to hide in it.
#[rustfmt::skip]
const IN_FOLDERS: &[(&str, &str, &[&str])] = &[
    ("XDG_CONFIG_HOME", ".config", &[
        "proofrun", "gh", "hub", "glab-cli", "tea", ".jira", "git/config", "git/credentials", "gcloud", "doctl", "op",
        "rclone", "sops", "containers/auth.json", "helm/registry", "pypoetry/auth.toml", "pnpm/auth.ini",
        "github-copilot", "claude", "anthropic", "opencode", "google-chrome", "chromium", "BraveSoftware", "mozilla",
    ]),
    ("XDG_DATA_HOME", ".local/share", &["keyrings", "kwalletd", "python_keyring", "uv/credentials", "opencode"]),
    ("XDG_STATE_HOME", ".local/state", &["proofrun"]),
    ("XDG_CACHE_HOME", ".cache", &["proofrun", "git/credential", "huggingface/token", "huggingface/stored_tokens"]),
    ("CARGO_HOME", ".cargo", &["credentials", "credentials.toml"]),
];

/// Variables that name a store, or a socket that hands out credentials.
#[rustfmt::skip]
const NAMED_BY: &[&str] = &[
    "SSH_AUTH_SOCK", "GNUPGHOME", "NETRC", "GIT_CONFIG_GLOBAL", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "PGPASSFILE",
    "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR",
    "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "DOCKER_CONFIG", "NPM_CONFIG_USERCONFIG",
    "npm_config_userconfig", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_RUNTIME_DIR",
];

/// The stores that exist. A default place is hidden even when a variable points elsewhere.
pub(crate) fn stores() -> Vec<PathBuf> {
    let home = std::env::home_dir();
    let mut stores: Vec<_> = home.iter().flat_map(|home| IN_HOME.iter().map(|name| home.join(name))).collect();
    for (variable, default, names) in IN_FOLDERS {
        for folder in path_in(variable).into_iter().chain(home.as_ref().map(|home| home.join(default))) {
            stores.extend(names.iter().map(|name| folder.join(name)));
        }
    }
    let named = NAMED_BY.iter().filter_map(std::env::var_os);
    stores.extend(named.flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>()));
    // A setting is often switched off by pointing it at /dev/null, or at the home folder itself.
    stores.retain(|store| {
        let holds_home = home.as_ref().is_some_and(|home| home.starts_with(store));
        // Most do not exist, which one system call shows.
        store.is_absolute()
            && !holds_home
            && store.exists()
            && store.canonicalize().is_ok_and(|real| !real.starts_with("/dev"))
    });
    stores
}
