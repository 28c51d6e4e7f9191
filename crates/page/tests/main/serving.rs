//! Who is answered, and with what headers.

use serde_json::json;

use crate::shelf::Shelf;

#[test]
fn only_a_read_with_the_token_and_this_hosts_name_is_answered() {
    let shelf = Shelf::new();
    shelf.start("abc", "Secret title");
    let (host, token) = shelf.parts();
    let port = host.strip_prefix("127.0.0.1:").unwrap();
    let (page, other) = (&format!("/{token}/abc"), Shelf::new());
    for (method, path, host, wanted) in [
        ("GET", page.as_str(), host, 200),
        ("GET", page, &format!("localhost:{port}"), 200),
        ("HEAD", page, host, 200),
        ("GET", &format!("/{token}"), host, 308),
        ("GET", &format!("{page}/"), host, 308),
        ("GET", "/", host, 403),
        ("GET", "/abc", host, 403),
        ("GET", &format!("/{}/abc", &token[..31]), host, 403),
        ("GET", &format!("/{token}0/abc"), host, 403),
        ("GET", &format!("/{}/abc", other.parts().1), host, 403),
        ("GET", page, &format!("other.example:{port}"), 403),
        ("GET", page, &format!("localhost.example:{port}"), 403),
        ("GET", page, "127.0.0.1", 403),
        ("GET", page, "", 403),
        ("POST", page, host, 405),
        ("DELETE", page, host, 405),
        ("OPTIONS", page, host, 405),
        ("GET", &format!("/{token}/abd"), host, 404),
        ("GET", &format!("/{token}/../journal.db"), host, 404),
        ("GET", &format!("/{token}/?outcome=won"), host, 404),
    ] {
        let (status, response) = shelf.send(method, path, &format!("Host: {host}\r\n"));
        assert_eq!(status, wanted, "{method} {path} at {host}");
        assert_eq!(response.contains("Secret title"), (method, wanted) == ("GET", 200));
        assert!(status != 403 || !response.contains(token));
        let head = response.split("\r\n\r\n").next().unwrap();
        for header in ["Policy: default-src 'none';", "frame-ancestors 'none'", "Policy: no-referrer", "no-store"] {
            assert!(head.contains(header) && !head.contains("unsafe"), "{head}");
        }
    }
}

#[test]
fn a_trailing_slash_leads_to_the_run_and_a_missing_page_to_the_list() {
    let shelf = Shelf::new();
    shelf.start("abc", "Tax");
    let token = shelf.parts().1;
    assert!(shelf.get("ab/").1.contains(&format!("Location: /{token}/abc\r\n")));
    assert!(shelf.get("abc/more").1.replace("&#x2f;", "/").contains(&format!("<a href=\"/{token}/\">All runs")));
}

#[test]
fn a_resting_run_is_sent_again_only_once_it_has_changed() {
    let shelf = Shelf::new();
    let mut run = shelf.start("abc", "Tax");
    run.halt("parked", "interrupted");
    let (host, token) = shelf.parts();
    let first = shelf.get("abc").1;
    let version = first.lines().find_map(|line| line.strip_prefix("ETag: ")).unwrap();
    let again =
        || shelf.send("GET", &format!("/{token}/abc"), &format!("Host: {host}\r\nIf-None-Match: {version}\r\n"));
    assert_eq!(again().0, 304);
    run.note("warning", json!("late news"));
    assert!(again().1.contains("late news"));
}

#[test]
fn a_run_that_cannot_be_read_gets_its_reason_and_the_others_are_still_served() {
    let shelf = Shelf::new();
    shelf.start("new", "Tax").push(json!({"event": "from-a-later-version"}));
    shelf.start("old", "Tax");
    let (status, page) = shelf.get("new");
    assert!(status == 500 && page.contains("upgrade proofrun"), "{page}");
    assert_eq!((shelf.get("old").0, shelf.get("").0), (200, 200));
}
