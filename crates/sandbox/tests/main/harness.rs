//! Turns claims into tests, and starts the sealed process that each one runs in.

use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use proofrun_sandbox::{Backend, Enforcement, Sandbox, remove_tree};

use crate::site::Site;

const NOBODY: u32 = 65534;

#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub(crate) name: &'static str,
    pub(crate) test: fn(&Site),
    pub(crate) on: On,
}

#[derive(Clone, Copy)]
pub(crate) enum On {
    /// Each back end, and each older Landlock, that makes this promise.
    Promise(fn(&Enforcement) -> bool),
    /// Each real back end, as the current user, with that user's toolchains and registries.
    Toolchains,
    /// The claim does not depend on a back end.
    Any,
}

macro_rules! claims {
    ($($test:ident: $on:expr,)*) => {
        pub(crate) const CLAIMS: &[crate::harness::Claim] = &[$(crate::harness::Claim {
            name: concat!(module_path!(), "::", stringify!($test)),
            test: $test,
            on: { use crate::harness::On::*; $on },
        }),*];
    };
}
pub(crate) use claims;

pub(crate) fn run(claims: &[Claim]) -> ExitCode {
    if let Ok(name) = env::var("CLAIM") {
        let sandbox = serde_json::from_str(&env::var("CLAIM_SANDBOX").unwrap()).unwrap();
        let test = claims.iter().find(|claim| claim.name == name).unwrap().test;
        test(&Site::new(env::current_dir().unwrap(), sandbox));
        return ExitCode::SUCCESS;
    }
    let users: &[bool] = if rustix::process::geteuid().is_root() { &[false, true] } else { &[false] };
    let mut trials = Vec::new();
    for (label, sandbox) in sandboxes() {
        let sandbox = match sandbox {
            Ok(sandbox) => sandbox,
            Err(why) => {
                let why = format!("{why}; scripts/test says what the tests need");
                trials.push(Trial::test(format!("{label}_works_here"), move || Err(why.into())));
                continue;
            }
        };
        for &claim in claims {
            let users = match claim.on {
                On::Promise(made) if made(&sandbox.enforcement()) => users,
                On::Toolchains if label != "none" && !label.contains("_abi") => &[false],
                On::Any if label == "none" => users,
                _ => &[],
            };
            for &nobody in users {
                let (name, sandbox) = (claim.name.trim_start_matches("main::"), sandbox.clone());
                let name = format!("{name}::{label}{}", if nobody { "_as_nobody" } else { "" });
                trials.push(Trial::test(name, move || sealed(claim, &sandbox, nobody)));
            }
        }
    }
    trials.sort_by(|one, other| one.name().cmp(other.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn sandboxes() -> Vec<(String, Result<Sandbox, String>)> {
    let real: &[_] =
        if cfg!(target_os = "macos") { &[Backend::Seatbelt] } else { &[Backend::Bubblewrap, Backend::Landlock] };
    let mut all: Vec<_> =
        real.iter().chain(&[Backend::None]).map(|&it| (it.to_string(), Sandbox::try_backend(it))).collect();
    // A kernel enforces only what a ruleset asks for, so asking for less is what an older kernel does.
    let newest = all.iter().find_map(|(_, sandbox)| sandbox.as_ref().ok()?.enforcement().landlock_abi);
    // These have no network namespace either, as in a container.
    for abi in [3, 4, 6].into_iter().filter(|abi| Some(*abi) < newest).chain(newest) {
        let older = serde_json::from_value(serde_json::json!({"backend": "landlock", "abi": abi})).unwrap();
        all.push((format!("landlock_abi{abi}"), Ok(older)));
    }
    all
}

fn sealed(claim: Claim, sandbox: &Sandbox, nobody: bool) -> Result<(), Failed> {
    let toolchains = matches!(claim.on, On::Toolchains);
    // `/tmp` is hidden and other places are read-only, so sites in both are covered.
    let parent = if nobody || toolchains { "/tmp" } else { env!("CARGO_TARGET_TMPDIR") };
    let root = tempfile::Builder::new().prefix("site").tempdir_in(parent)?.keep().canonicalize()?;
    let mut command = if nobody { as_nobody(&root)? } else { Command::new(env::current_exe()?) };
    let inside = |name: &str| root.join(name);
    if toolchains {
        let real_home = env::home_dir().unwrap();
        for (name, default) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
            command.env(name, env::var_os(name).map_or(real_home.join(default), PathBuf::from));
        }
        for name in ["CARGO_HOME", "GOPATH", "GOMODCACHE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env_remove(name);
        }
        // It would name npm's registry, which the sandbox is to find out by itself.
        command.env_remove("COREPACK_NPM_REGISTRY");
    } else {
        let own = ["checkout/.venv/bin", "checkout/bin", "home/.local/bin"].map(inside);
        let path = env::join_paths(own.into_iter().chain(["/usr/bin".into(), "/bin".into()]))?;
        command.env_clear().env("PATH", path).env("LANG", "C.UTF-8").env("SSH_AUTH_SOCK", inside("home/agent.sock"));
        command.envs([("GITHUB_TOKEN", "dummy-token"), ("DATABASE_URL", "dummy-url"), ("https_proxy", "dummy-proxy")]);
    }
    command.env("HOME", inside("home")).env("XDG_STATE_HOME", inside("state"));
    command.env("CLAIM", claim.name).env("CLAIM_SANDBOX", serde_json::to_string(sandbox)?);
    let output = command.current_dir(&root).output()?;
    remove_tree(&root)?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn as_nobody(root: &Path) -> Result<Command, Failed> {
    // The build folder may be closed to other users.
    let program = root.join("tests");
    if fs::hard_link(env::current_exe()?, &program).is_err() {
        Command::new("cp").arg(env::current_exe()?).arg(&program).status()?;
    }
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;
    chown(root, Some(NOBODY), Some(NOBODY))?;
    let mut command = Command::new("setpriv");
    command.args([&format!("--reuid={NOBODY}"), &format!("--regid={NOBODY}"), "--clear-groups"]).arg(program);
    Ok(command)
}
