//! `proofrun ui` and `show --html`, on real runs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use crate::runs::cart::{Cart, FIXED, WRONG, writing};
use crate::stage::Stage;

struct Serving(Child);

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_real_run_is_served_and_written_whole_even_after_its_files_are_removed() {
    let cart = Cart::new();
    cart.model.on("implement", [writing(WRONG), writing(FIXED)]);
    let outcome = cart.run(&[]).expect(0).json();
    let id = outcome["id"].as_str().unwrap();
    cart.proofrun(&["clean", id]).expect(0);

    let mut ui = Serving(cart.proofrun_command(&["ui"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let address = BufReader::new(ui.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(address.starts_with("http://127.0.0.1:"), "{address}");
    let client = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let get = |page| client.get(format!("{address}{page}")).call().unwrap().body_mut().read_to_string().unwrap();
    assert!(get("").contains(&format!("<a href=\"./{id}\">Tax is a share</a>")));

    assert_eq!(cart.proofrun(&["show", id, "--html", "../run.html"]).expect(0).stdout, "");
    let written = fs::read_to_string(cart.root.join("run.html")).unwrap();
    for page in [get(id), written, cart.proofrun(&["show", "--html"]).expect(0).stdout] {
        for held in [
            "Delivered: Tax is a share",
            "proofrun verify --rev",
            "red on the base",
            "1 of 1 with tests are green",
            "<code>test-failed</code>",
            "Ran 2 tests",
            "Plan the change",
            "return cents * rate",
            "110 tokens · cost unknown",
        ] {
            assert!(page.contains(held), "no {held:?}");
        }
    }

    let misplaced = cart.proofrun(&["show", "--html", id]).expect(2);
    assert!(misplaced.stderr.contains(&format!("proofrun show {id} --html")) && !cart.repo.join(id).exists());
    assert!(cart.proofrun(&["show", "--html", "absent/run.html"]).expect(2).stderr.contains("absent/run.html"));
    cart.proofrun(&["show", "--html", "--json"]).expect(2);
}

#[test]
fn a_port_that_is_taken_is_refused_with_the_way_out() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let done = Stage::new().proofrun(&["ui", "--port", &port]).expect(2);
    assert!(done.stderr.contains(&port) && done.stderr.contains("--port") && done.stdout.is_empty());
}
