//! The Gitea client's less travelled paths, which need no run to reach.

use proofrun_forge::{
    Forge, Labelled, Notice, Proposal, PullState, Report, Retries, Secrets, Services, answer, feedback, notify,
    propose, reopen_unless_decided,
};
use serde_json::json;

use super::gitea::{GITEA, Hosted, eventually};
use crate::stage::Stage;

fn forge(hosted: &Hosted, token: &str) -> Box<dyn Forge> {
    let config = serde_json::from_value(json!({"forge": {"kind": "gitea", "url": GITEA.url}})).unwrap();
    let services = Services::new(&config, [("GITEA_TOKEN".into(), token.into())].into(), Retries::default()).unwrap();
    services.forge(&services.project(&format!("{}/{}", GITEA.url, hosted.path)).unwrap()).unwrap()
}

fn pushed(hosted: &Hosted, branch: &str) -> Proposal {
    hosted.stage.commit(&[("a.txt", &format!("one\ntwo\n{branch}\n"))]);
    hosted.git_as_owner(&["push", "origin", &format!("HEAD:refs/heads/{branch}")]);
    Proposal { branch: branch.into(), base: "main".into(), title: "Add it".into(), body: "Body".into(), draft: true }
}

#[test]
fn a_pull_request_is_found_on_any_page_made_ready_and_reopened() {
    let hosted = Hosted::new(&[("a.txt", "one\n")]);
    let forge = forge(&hosted, &GITEA.bot);
    let first = pushed(&hosted, "proofrun/first");
    let pull = propose(&*forge, &first).unwrap();
    assert_eq!(hosted.get("/pulls/1")["draft"], true);
    for branch in ["second", "third"] {
        propose(&*forge, &pushed(&hosted, branch)).unwrap();
    }
    assert_eq!(propose(&*forge, &Proposal { draft: false, ..first.clone() }).unwrap().number, 1);
    assert_eq!(hosted.get("/pulls/1")["draft"], false);

    hosted.call("PATCH", "/pulls/1", json!({"state": "closed"}));
    assert!(reopen_unless_decided(&*forge, &first.branch, "main", &pull.head).unwrap().is_some());
    assert_eq!(reopen_unless_decided(&*forge, &first.branch, "main", "new work").unwrap(), None);
    assert_eq!(forge.pull(1).unwrap().state, PullState::Open);
}

#[test]
fn comments_of_writers_are_answered_once_even_when_their_line_is_gone() {
    let hosted = Hosted::new(&[("a.txt", "one\n")]);
    let forge = forge(&hosted, &GITEA.bot);
    let pull = propose(&*forge, &pushed(&hosted, "work")).unwrap();
    hosted.review(&GITEA.reader, 1, "", &[("a.txt", 2, "a reader's idea")]);
    hosted.review(&GITEA.owner, 1, "", &[("a.txt", 3, "drop this line")]);
    hosted.review(&GITEA.owner, 1, "and add a title", &[]);
    let found = feedback(&*forge, &pull).unwrap();
    let asked: Vec<_> =
        found.threads.iter().map(|thread| (thread.remarks[0].body.as_str(), thread.remarks[0].line)).collect();
    assert_eq!(asked, [("drop this line", Some(3)), ("and add a title", None)]);
    assert_eq!(Vec::from_iter(&found.ignored), ["reader"]);

    let tip = hosted.push_as_owner("work", &[("a.txt", "title\n")]);
    eventually("the push is seen", || forge.pull(1).unwrap().head == tip);
    let answers: Vec<_> = found.threads.iter().map(|thread| (thread, "Done as asked.")).collect();
    for _ in 0..2 {
        answer(&*forge, &pull, "Changed.", &answers, &Secrets::default()).unwrap();
    }
    let replies: Vec<_> =
        forge.remarks(&pull).unwrap().into_iter().filter(|remark| remark.own && !remark.body.is_empty()).collect();
    assert_eq!(replies.iter().map(|reply| reply.line).collect::<Vec<_>>(), [Some(3), None]);
    assert_eq!(feedback(&*forge, &pull).unwrap().threads, []);
}

#[test]
fn an_agents_words_refer_to_no_issue_where_the_same_words_raw_would() {
    let hosted = Hosted::new(&[("a.txt", "one\n")]);
    let forge = forge(&hosted, &GITEA.bot);
    for title in ["Ours", "Somebody else's"] {
        hosted.call("POST", "/issues", json!({"title": title}));
    }
    let words = format!("Fixes #2 and closes {0}#2 and fixes {1}/{0}/issues/2", hosted.path, GITEA.url);
    let references = |issue| hosted.each(&format!("/issues/{issue}/timeline"), "ref_action");
    let report =
        Report { title: words.clone(), summary: words.clone(), closes: Some("#1".into()), ..Report::default() };
    let secrets = Secrets::default();
    let proposal = Proposal { title: report.title(&secrets), body: report.body(&secrets), ..pushed(&hosted, "work") };
    propose(&*forge, &proposal).unwrap();
    notify(&*forge, "1", &Notice::new("stopped.", None, &words, &secrets)).unwrap();
    assert!(references(1).contains(&json!("closes")));
    assert!(hosted.get("/issues/2/timeline").as_array().is_none_or(Vec::is_empty));
    propose(&*forge, &Proposal { body: words, ..proposal }).unwrap();
    assert_eq!(references(2), ["closes"]);
}

#[test]
fn a_label_lists_its_open_issues_and_an_unknown_label_lists_none() {
    let hosted = Hosted::empty(Stage::new());
    let label = hosted.call("POST", "/labels", json!({"name": "agents", "color": "#000000"}))["id"].clone();
    for (labelled, closed) in [(true, false), (false, false), (true, true), (true, false), (true, false)] {
        hosted.call(
            "POST",
            "/issues",
            json!({"title": "A", "closed": closed, "labels": Vec::from_iter(labelled.then_some(&label))}),
        );
    }
    let forge = forge(&hosted, &GITEA.bot);
    assert_eq!(forge.labelled("agents").unwrap(), [1, 4, 5].map(|number| Labelled::new(number, "A", "")));
    assert_eq!(forge.labelled("agnets").unwrap(), []);
}

#[test]
fn an_empty_repository_is_told_to_push_first() {
    let error = forge(&Hosted::empty(Stage::new()), &GITEA.bot).check_access().unwrap_err();
    assert!(error.to_string().ends_with("is empty; push its default branch first"), "{error}");
}
