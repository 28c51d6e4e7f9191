//! The user's home is hidden but for the toolchains in it, and commands get one of their own.

use std::env;

use proofrun_sandbox::{Command, Network, Policy};

use crate::harness::claims;
use crate::site::{SCRATCH, Site};

claims! {
    nothing_in_the_home_folder_can_be_read: Promise(|it| it.hidden_files),
    the_private_home_takes_writes_and_lasts_as_long_as_scratch: Promise(|it| it.hidden_files),
    toolchains_work_and_the_users_files_beside_them_stay_hidden: Promise(|it| it.hidden_files),
    packages_of_pip_install_user_are_found: Promise(|it| it.hidden_files),
    a_borrowed_environment_finds_its_python: Promise(|it| it.hidden_files),
    only_an_installer_gets_a_mirrors_password: Promise(|it| it.hidden_files),
    no_command_gets_a_secret_that_the_base_does_not_need: Promise(|it| it.hidden_files),
    other_projects_on_path_keep_their_secrets: Promise(|it| it.hidden_files),
    cargo_works_in_a_worktree_below_its_settings: Toolchains,
}

pub(crate) fn set(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: each claim has a process of its own, which has started no thread yet.
    unsafe { env::set_var(name, value) };
}

fn put_on_path(site: &Site, folders: &[&str]) {
    let rest = env::var_os("PATH").unwrap();
    set("PATH", env::join_paths(folders.iter().map(|it| site.path(it)).chain(env::split_paths(&rest))).unwrap());
}

#[track_caller]
fn assert_no_secret(site: &Site, policy: &Policy) {
    let line = "grep -RhIs 'dummy secret' $ROOT/home $ROOT/state $ROOT/elsewhere ~; env | grep dummy.secret; true";
    assert_eq!(site.ok(policy, line), "");
}

fn nothing_in_the_home_folder_can_be_read(site: &Site) {
    set("XDG_CONFIG_HOME", site.path("elsewhere/config"));
    for file in [
        "home/.bashrc",
        "home/projects/other/.env",
        "home/.config/tool/settings",
        "state/proofrun/keys/signing.key",
        "elsewhere/config/tool/settings",
        "elsewhere/ssh/id_ed25519",
    ] {
        site.write(file, "dummy secret\n");
    }
    site.link("home/.ssh", site.path("elsewhere/ssh"));
    for network in [Network::Private, Network::Host] {
        assert_no_secret(site, &site.policy().network(network));
    }
}

fn the_private_home_takes_writes_and_lasts_as_long_as_scratch(site: &Site) {
    site.script("home/.local/bin/tool", "");
    site.ok(&site.policy(), "mkdir -p ~/.local/share/app ~/.config/app && echo kept > ~/.apprc");
    assert_eq!(site.ok(&site.policy(), "cat ~/.apprc"), "kept\n");
    assert_eq!(site.outside("find home -type f"), "home/.local/bin/tool\n");
    proofrun_sandbox::remove_tree(&site.path(SCRATCH)).unwrap();
    site.fails(&site.policy(), "cat ~/.apprc");
}

/// Each tool is laid out as its installer does it, and finds its files as the real one does.
fn toolchains_work_and_the_users_files_beside_them_stay_hidden(site: &Site) {
    let beside = |relative: &str| format!("cat \"$(dirname \"$(realpath \"$0\")\")/{relative}\"");
    let tools = [
        ("rustup", ".cargo/bin", "cat ~/.rustup/data".into(), ".rustup/data"),
        ("pyenv", ".pyenv/shims", "cat ~/.pyenv/versions/data".into(), ".pyenv/versions/data"),
        ("asdf", ".asdf/shims", "cat ~/.tool-versions".into(), ".tool-versions"),
        (
            "mise",
            ".local/share/mise/shims",
            "cat ~/.local/share/mise/installs/data".into(),
            ".local/share/mise/installs/data",
        ),
        ("volta", ".volta/bin", "cat $VOLTA_HOME/tools/data".into(), ".volta/tools/data"),
        ("nvm", ".nvm/versions/node/v22/bin", beside("../lib/data"), ".nvm/versions/node/v22/lib/data"),
        ("fnm", ".local/share/fnm/v22/bin", beside("../lib/data"), ".local/share/fnm/v22/lib/data"),
        ("sdkman", ".sdkman/candidates/java/21/bin", beside("../lib/data"), ".sdkman/candidates/java/21/lib/data"),
        ("conda", "miniconda/condabin", beside("../lib/data"), "miniconda/lib/data"),
        ("golang", "sdk/go/bin", beside("../src/data"), "sdk/go/src/data"),
        ("installed", "go/bin", "echo installed".into(), "go/bin/data"),
        ("own", "projects/tool/bin", beside("../lib/data"), "projects/tool/lib/data"),
        ("user", ".local/bin", beside("../lib/data"), ".local/lib/data"),
    ];
    for (name, folder, script, data) in &tools {
        site.script(format!("home/{folder}/{name}"), script);
        site.write(format!("home/{data}"), &format!("{name}\n"));
    }
    for mark in ["sdk/go/lib/time", "projects/tool/.git/HEAD", ".pyenv/.git/HEAD"] {
        site.write(format!("home/{mark}"), "");
    }
    for file in [".cargo/credentials.toml", "go/src/other/.env", "projects/tool/.env", ".local/share/keyrings/login"] {
        site.write(format!("home/{file}"), "dummy secret\n");
    }
    site.link("home/.local/state/fnm/shell", site.path("home/.local/share/fnm/v22"));
    site.link("home/.sdkman/candidates/java/current", "21");
    let folders = tools.each_ref().map(|(name, folder, ..)| match *name {
        "fnm" => "home/.local/state/fnm/shell/bin".into(),
        "sdkman" => "home/.sdkman/candidates/java/current/bin".into(),
        _ => format!("home/{folder}"),
    });
    put_on_path(site, &folders.each_ref().map(String::as_str));
    set("VOLTA_HOME", site.path("home/.volta"));

    let names = tools.map(|(name, ..)| name);
    assert_eq!(site.ok(&site.policy(), &names.join(" && ")).lines().collect::<Vec<_>>(), names);
    assert_no_secret(site, &site.policy());
}

fn packages_of_pip_install_user_are_found(site: &Site) {
    site.outside("site=$(python3 -m site --user-site || true); mkdir -p $site; echo 'print(1)' > $site/installed.py");
    assert_eq!(site.ok(&site.policy(), "python3 -m installed"), "1\n");
}

fn a_borrowed_environment_finds_its_python(site: &Site) {
    let python = site.script("home/pythons/3/bin/python3", "cat $ROOT/home/pythons/3/lib/data");
    site.write("home/pythons/3/lib/data", "found");
    let secret = site.write("home/keys/bin/key", "dummy secret");
    for (folder, target) in [("checkout/.venv", python), ("checkout/forged", secret)] {
        site.write(format!("{folder}/pyvenv.cfg"), "");
        site.link(format!("{folder}/bin/python"), target);
    }
    let policy = site.policy().read(site.path("checkout/.venv")).read(site.path("checkout/forged"));
    assert_eq!(site.ok(&policy, "$ROOT/checkout/.venv/bin/python"), "found");
    assert_no_secret(site, &policy);
}

fn installer(site: &Site, prepare: &str) -> Policy {
    let mut policy = Policy { mirror_logins: true, ..site.policy() };
    let lock = r#""resolved": "https://public.example/a.tgz""#;
    policy
        .registries
        .add(".", prepare, &["package-lock.json".into()], |path| path.ends_with("lock.json").then(|| lock.into()));
    policy
}

fn no_command_gets_a_secret_that_the_base_does_not_need(site: &Site) {
    let named = site.write("home/.env.global", "dummy secret\n");
    let mise = format!("[env]\nA = 'dummy secret'\n_.file = {named:?}\n[tools]\nnode = '22'\n");
    site.write("home/.config/mise/config.toml", &mise);
    site.write("home/.npmrc", "//public.example/:_authToken=dummy secret\n");
    site.write("home/.yarnrc", "# _authToken=dummy secret\n");
    site.write("home/.yarnrc.yml", "npmRegistries:\n  //public.example:\n    npmAuthToken: >-\n      dummy secret\n");
    site.write("home/.composer/config.json", "{\"config\": {\n\"bearer\": {\n\"r.example\": \"dummy secret\"\n}}}\n");
    site.write("home/.config/pypoetry/auth.toml", "[pypi-token]\npypi = 'dummy secret'\n");
    site.write("home/.bundle/config", "BUNDLE_GEMS__EXAMPLE: 'me:dummy secret'\n");
    set("GOPROXY", "https://me:dummy-secret@r.example");
    let work = site.write("home/work/file", "").with_file_name("");
    let line = "cat ~/.config/mise/config.toml; grep -RhIs 'dummy secret' ~ ..; env | grep dummy.secret";
    for policy in [installer(site, "npm ci && poetry install"), site.policy()] {
        let output = site.run(&policy.write(&work), &Command::shell(line, &work)).output;
        assert_eq!(output, "[tools]\nnode = '22'\n");
    }
}

fn other_projects_on_path_keep_their_secrets(site: &Site) {
    site.script("home/work/scripts/one", "echo 1");
    site.link("home/.local/bin/two", site.script("home/work/mono/api/bin/two", "echo 2"));
    site.script("home/.nvm/versions/v22/bin/three", "cat $ROOT/home/.nvm/versions/v22/include/data");
    for file in ["work/mono/.git/HEAD", "work/mono/api/lib/a", ".nvm/.git/HEAD", ".nvm/versions/v22/lib/a"] {
        site.write(format!("home/{file}"), "");
    }
    site.write("home/.nvm/versions/v22/include/data", "3\n");
    for file in ["work/scripts/.env", "work/mono/api/config/master.key", ".nvm/versions/v22/etc/npmrc"] {
        site.write(format!("home/{file}"), "//r.example/:_authToken=dummy secret\n");
    }
    put_on_path(site, &["home/work/scripts", "home/.local/bin", "home/.nvm/versions/v22/bin"]);
    assert_eq!(site.ok(&site.policy(), "one && two && three"), "1\n2\n3\n");
    assert_no_secret(site, &site.policy());
}

fn only_an_installer_gets_a_mirrors_password(site: &Site) {
    let authority = site.write("home/certificates/company.pem", "authority\n");
    let cafile = format!("cafile={}\n", authority.display());
    let npmrc = site.write("home/.npmrc", &format!("{cafile}//r.example/:_authToken=dummy secret\n"));
    site.write("home/.cargo/config.toml", "[registries.r]\ntoken = \"dummy secret\"\n");
    set("PIP_CONFIG_FILE", site.write("elsewhere/pip.conf", "index-url = https://me:dummy-secret@r.example\n"));
    set("UV_DEFAULT_INDEX", "https://me:dummy-secret@r.example");
    let line = "cat ~/.npmrc $CARGO_HOME/config.toml $PIP_CONFIG_FILE $ROOT/home/certificates/company.pem; echo $UV_DEFAULT_INDEX";
    let installer = installer(site, "npm ci --registry https://r.example && cargo fetch && pip install .");
    let cleaned = format!("{cafile}[registries.r]\nindex-url = https://r.example\nauthority\nhttps://r.example\n");
    for _ in 0..2 {
        assert_eq!(site.ok(&installer, line).matches("secret").count(), 4);
        assert_eq!(site.ok(&site.policy(), line), cleaned);
        assert_no_secret(site, &site.policy());
    }
    assert!(site.ok(&site.policy().read(npmrc), "cat ~/.npmrc").contains("dummy secret"));
}

/// By default worktrees are in `~/.local/state`, and Cargo looks for `.cargo` in each folder above a project.
fn cargo_works_in_a_worktree_below_its_settings(site: &Site) {
    site.write(
        "home/.cargo/config.toml",
        "registry.global-credential-providers = ['cargo:token']\nalias.mine = ['locate-project']\n",
    );
    let manifest = site.write("home/.local/state/proofrun/work/Cargo.toml", "[package]\nname = \"a\"\n");
    let work = manifest.parent().unwrap();
    let output = site.run(&site.policy().write(work), &Command::shell("cargo mine", work)).output;
    assert!(output.starts_with("{\"root\""), "{output}");

    let file = site.write("home/.cargo/config.toml", "[registries.r]\ntoken = 'dummy secret'\n");
    let output = format!("failed to read configuration file `{}`\n\nPermission denied", file.display());
    assert!(proofrun_sandbox::explain_denial(&output, &site.policy()).unwrap().contains("CARGO_REGISTRIES_"));
}
