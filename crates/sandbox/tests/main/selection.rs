//! Choosing a back end.

use std::env;

use proofrun_sandbox::{Backend, Sandbox};

use crate::harness::claims;
use crate::site::Site;

claims! {
    the_variable_forces_a_back_end: Promise(|it| it.backend != Backend::None),
    an_unknown_or_absent_back_end_is_refused_with_the_cure: Any,
    a_bubblewrap_that_fails_or_pretends_is_passed_over: Promise(|it| it.backend == Backend::Landlock),
    a_sandbox_that_breaks_name_lookup_is_found_out: Promise(|it| it.hidden_files && cfg!(target_os = "linux")),
    a_set_up_that_fails_once_is_tried_again: Promise(|it| it.backend == Backend::Bubblewrap),
    landlock_takes_a_network_namespace_only_where_it_may: Promise(|it| it.backend == Backend::Bubblewrap),
    a_receipt_records_what_an_old_landlock_lacks: Promise(|it| it.landlock_abi == Some(4)),
}

fn select(forced: &str) -> Result<Backend, String> {
    // SAFETY: each claim has a process of its own, and this one starts no threads.
    unsafe { env::set_var("PROOFRUN_SANDBOX", forced) };
    Sandbox::select().map(|sandbox| sandbox.enforcement().backend).map_err(|error| error.to_string())
}

fn the_variable_forces_a_back_end(site: &Site) {
    if let Some(program) = serde_json::to_value(&site.sandbox).unwrap()["program"].as_str() {
        site.link("home/.local/bin/bwrap", program);
    }
    let backend = site.sandbox.enforcement().backend;
    assert_eq!(select(&backend.to_string()), Ok(backend));
    assert_eq!(Sandbox::select().unwrap().fallback_warning(), None);
}

fn an_unknown_or_absent_back_end_is_refused_with_the_cure(_: &Site) {
    assert!(select("none").unwrap_err().contains("set it to bubblewrap, landlock or seatbelt"));
    let error = select(if cfg!(target_os = "macos") { "landlock" } else { "seatbelt" }).unwrap_err();
    assert!(error.contains("exists only on") && error.contains("--no-sandbox"), "{error}");
}

fn a_bubblewrap_that_fails_or_pretends_is_passed_over(site: &Site) {
    for (script, why) in [
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "setting up uid map"),
        ("while [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"", "wrote outside its folder"),
    ] {
        site.script("home/.local/bin/bwrap", script);
        assert_eq!(select(""), Ok(Backend::Landlock));
        let warning = Sandbox::select().unwrap().fallback_warning().unwrap();
        assert!(warning.contains(why) && warning.contains("weaker"), "{warning}");
        let error = select("bubblewrap").unwrap_err();
        assert!(error.contains(why), "{error}");
    }
}

fn a_sandbox_that_breaks_name_lookup_is_found_out(site: &Site) {
    let hidden = site.write("home/hosts", "");
    site.script("home/.local/bin/getent", "true");
    assert_eq!(site.sandbox.try_system_services(), Ok(()));
    site.script("home/.local/bin/getent", &format!("cat {}", hidden.display()));
    assert!(site.sandbox.try_system_services().unwrap_err().contains("cannot look up a name"));
}

fn a_set_up_that_fails_once_is_tried_again(site: &Site) {
    let mut described = serde_json::to_value(&site.sandbox).unwrap();
    let script = format!("mkdir $ROOT/home/failed 2>&- && exit 1; exec {} \"$@\"", described["program"]);
    described["program"] = site.script("fickle", &script).to_str().into();
    let site = Site::new(site.root.clone(), serde_json::from_value(described).unwrap());
    site.fails(&site.policy(), "echo ran >> runs; exit 1");
    assert_eq!(site.read(site.work.join("runs")), "ran\n");
    assert!(site.path("home/failed").exists());
}

fn landlock_takes_a_network_namespace_only_where_it_may(site: &Site) {
    let has_own_network = Sandbox::try_backend(Backend::Landlock).unwrap().enforcement().private_network;
    assert_eq!(has_own_network, env::var_os("NO_NAMESPACES").is_none());
    if has_own_network {
        let options = "--dev-bind / / --unshare-user --disable-userns --cap-drop ALL --setenv NO_NAMESPACES 1";
        site.outside(&format!("bwrap {options} {}", env::current_exe().unwrap().display()));
    }
}

fn a_receipt_records_what_an_old_landlock_lacks(site: &Site) {
    let expected = serde_json::json!({
        "backend": "landlock", "landlock_abi": 4, "confined_writes": true, "confined_metadata": false,
        "hidden_files": true, "hidden_names": false, "protected_files": false, "private_tmp": false,
        "private_network": false, "hidden_sockets": false, "isolated_processes": false, "ended_processes": false,
        "listed_hosts": false, "listed_ports": true,
    });
    assert_eq!(serde_json::to_value(site.sandbox.enforcement()).unwrap(), expected);
}
