//! The user's programs work wherever they are installed, and show no more than they need.

use std::env;

use proofrun_sandbox::Command;

use crate::harness::claims;
use crate::site::Site;

claims! {
    a_virtual_environment_in_the_checkout_works: Promise(|it| it.hidden_files),
    a_folder_of_scripts_in_the_checkout_shows_only_itself: Promise(|it| it.hidden_files),
    links_on_path_lead_into_hidden_installations: Promise(|it| it.hidden_files),
    an_agent_script_is_shown_but_a_models_argument_is_not: Promise(|it| it.hidden_files),
    an_agent_off_path_finds_its_interpreter_and_packages: Promise(|it| it.hidden_files),
    proofruns_own_binary_is_visible: Promise(|it| it.hidden_files),
    a_link_planted_on_path_opens_nothing: Promise(|it| it.hidden_files),
}

fn virtual_environment(site: &Site, folder: &str) {
    site.outside(&format!(
        "python3 -m venv --without-pip {folder}; cd {folder}/lib/python*/site-packages; echo 'print(\"found\")' > installed.py"
    ));
}

fn a_virtual_environment_in_the_checkout_works(site: &Site) {
    virtual_environment(site, "checkout/.venv");
    assert_eq!(site.ok(&site.policy(), "python -m installed"), "found\n");
}

fn a_folder_of_scripts_in_the_checkout_shows_only_itself(site: &Site) {
    site.script("checkout/bin/tool", "echo ran");
    site.write("checkout/.env", "dummy secret");
    assert_eq!(site.ok(&site.policy(), "tool"), "ran\n");
    site.fails(&site.policy(), "cat $ROOT/checkout/.env");
}

fn links_on_path_lead_into_hidden_installations(site: &Site) {
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    let prefix = temporary.path();
    let beside = |relative| format!("cat \"$(dirname \"$(realpath \"$0\")\")/{relative}\"");
    site.script(prefix.join("conda-3/bin/one"), &beside("../lib/data"));
    site.write(prefix.join("conda-3/lib/data"), "1");
    site.link(prefix.join("conda"), "conda-3");
    site.link("home/.local/bin/one", prefix.join("conda/bin/one"));

    site.script("home/.claude/local/node_modules/@a/two/cli.js", &beside("../../dependency/data"));
    site.write("home/.claude/local/node_modules/dependency/data", "2");
    site.write("home/.claude/.credentials.json", "dummy secret");
    site.link("home/.local/bin/two", "../../.claude/local/node_modules/@a/two/cli.js");

    assert_eq!(site.ok(&site.policy(), "one && two"), "12");
    site.fails(&site.policy(), "cat $ROOT/home/.claude/.credentials.json");
}

fn an_agent_script_is_shown_but_a_models_argument_is_not(site: &Site) {
    let script = site.write("checkout/tools/agent.sh", "echo agent; cat \"${0%/*}/other\"");
    site.write("checkout/tools/other", "dummy secret");
    let argv = ["sh".as_ref(), script.as_os_str()];
    let output = site.run(&site.policy(), &Command::program(argv, &site.work)).output;
    assert!(output.starts_with("agent\n") && !output.contains("dummy secret"), "{output}");
    assert!(!site.run(&site.policy(), &Command::argv(argv, &site.work)).output.starts_with("agent\n"));
}

fn an_agent_off_path_finds_its_interpreter_and_packages(site: &Site) {
    virtual_environment(site, "checkout/agent-env");
    let python = site.path("checkout/agent-env/bin/python");
    let run = |argv: &[&str]| site.run(&site.policy(), &Command::program(argv, &site.work)).output;
    assert_eq!(run(&[python.to_str().unwrap(), "-m", "installed"]), "found\n");
    let script = site.script("checkout/agent", "");
    site.write(&script, &format!("#!{}\nimport installed\n", python.display()));
    assert_eq!(run(&[script.to_str().unwrap()]), "found\n");
}

fn proofruns_own_binary_is_visible(site: &Site) {
    let own = env::current_exe().unwrap();
    let policy = site.policy().hide(own.parent().unwrap());
    assert!(site.ok(&policy, &format!("{} --help", own.display())).contains("--test-threads"));
}

fn a_link_planted_on_path_opens_nothing(site: &Site) {
    let key = site.script("state/proofrun/keys/signing.key", "echo dummy secret");
    site.link("checkout/bin/tool", key);
    let output = site.fails(&site.policy().write(site.path("checkout/bin")), "cat $ROOT/checkout/bin/tool");
    assert!(!output.contains("dummy secret"));
}
