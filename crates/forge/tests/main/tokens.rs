//! Which host a remote or a ticket names, and which token that host may get. Nothing here makes a request to it.

use proofrun_forge::{ForgeError, TicketName};
use serde_json::json;

use crate::server::{Server, TOKEN, on, services};

const GITEA: &str = "[forge]\nkind = 'gitea'\nurl = 'https://git.example/tea/'\nssh_host = 'Work'\n";

#[test]
fn remotes_in_every_spelling_name_their_project() {
    let services = services(GITEA, &[]);
    for (remote, project) in [
        ("https://github.com/team/app", "https://github.com/team/app"),
        ("https://user:password@GitHub.com/team/app.git/", "https://github.com/team/app"),
        ("git@github.com:team/app.git", "https://github.com/team/app"),
        ("ssh://git@ssh.github.com:443/team/app.git", "https://github.com/team/app"),
        ("git@gitlab.com:group/sub/app.git", "https://gitlab.com/group/sub/app"),
        ("https://git.example/tea/team/app.git", "https://git.example/tea/team/app"),
        ("ssh://git@git.example:2222/team/app.git", "https://git.example/tea/team/app"),
        ("work:team/app", "https://git.example/tea/team/app"),
    ] {
        assert_eq!(services.project(remote).unwrap().to_string(), project);
    }
    for remote in [
        "/srv/app.git",
        "./a:b/c",
        "file:///team/app",
        "https://github.com.example/team/app",
        "https://git.example/team/app",
        "git@github.com:../app",
    ] {
        assert_eq!(services.project(remote), None, "{remote}");
    }
}

#[test]
fn a_tickets_url_is_taken_only_from_a_known_host() {
    let services = services("[tracker]\nkind = 'jira'\nurl = 'https://acme.example'\nemail = 'a@b'", &[]);
    let locate = |text| services.locate(&TicketName::parse(text).unwrap(), None).map(|ticket| ticket.to_string());
    for (url, ticket) in [
        ("https://github.com/team/app/issues/3#issuecomment-1", "team/app#3"),
        ("https://gitlab.com/group/sub/app/-/work_items/3", "group/sub/app#3"),
        ("https://linear.app/acme/issue/ENG-1/add-it", "ENG-1"),
        ("https://acme.example/jira/software/projects/ENG/boards/1?selectedIssue=ENG-2", "ENG-2"),
    ] {
        assert_eq!(locate(url).unwrap(), ticket);
    }
    for text in [
        "https://other.example/browse/ENG-1",
        "https://github.com@other.example/team/app/issues/3",
        "https://github.com:8443/team/app/issues/3",
        "#3",
    ] {
        assert!(matches!(locate(text), Err(ForgeError::Unusable(_))), "{text}");
    }
}

#[test]
fn a_token_that_serves_the_configured_forge_is_not_offered_to_the_public_one() {
    for config in
        ["[forge]\nkind = 'github'\nurl = 'https://git.example'", &format!("{GITEA}token_env = 'GITHUB_TOKEN'")]
    {
        let services = services(config, &[("GITHUB_TOKEN", TOKEN)]);
        let forge = |remote| services.forge(&services.project(remote).unwrap());
        assert!(forge("git@git.example:team/app").is_ok());
        assert!(matches!(forge("git@github.com:team/app"), Err(ForgeError::NoToken { .. })));
    }
}

#[test]
fn jiras_token_is_not_offered_to_linear() {
    let services = services(
        "[tracker]\nkind = 'jira'\nurl = 'https://acme.example'\nemail = 'a@b'\ntoken_env = 'MINE'",
        &[("MINE", TOKEN)],
    );
    let ticket = services.locate(&TicketName::parse("https://linear.app/acme/issue/ENG-1").unwrap(), None).unwrap();
    assert!(matches!(services.tracker(&ticket), Err(ForgeError::NoToken { .. })));
}

#[test]
fn the_gh_login_is_asked_for_that_host_alone_and_then_counts_as_a_secret() {
    let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/main/programs");
    let server = Server::start(None, [on("GET /issues/3", 200, json!({"title": "Add it", "html_url": "u"}))]);
    let environment = [("PATH", programs), ("GH_TOKEN", "meant-for-another-host")];
    let services = services(&format!("[forge]\nkind = 'github'\nurl = '{}'", server.url), &environment);
    services.forge(&services.project(&format!("{}/team/app", server.url)).unwrap()).unwrap().ticket("3").unwrap();
    let login = server.url.replace("http://", "login-for-");
    assert_eq!(server.seen()[0].authorization, Some(format!("Bearer {login}")));
    assert_eq!(services.secrets().mask(&login), "[redacted]");
}
