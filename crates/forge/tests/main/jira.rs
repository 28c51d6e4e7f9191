//! Jira Cloud, with routes and documents as its documentation gives them.

use proofrun_forge::{ForgeError, Labelled, Notice, Secrets, TicketName, Tracker, notify};
use serde_json::{Value, json};

use crate::server::{Server, Step, commented, comments_in, on, services};

const ISSUE: &str = "GET /rest/api/3/issue/ENG-1?fields=summary%2Cdescription%2Creporter";

fn jira(script: impl IntoIterator<Item = Step>) -> (Server, Box<dyn Tracker>) {
    let server = Server::start(None, script);
    let config = format!("[tracker]\nkind = 'jira'\nurl = '{}'\nemail = 'a@b'", server.url);
    let services = services(&config, &[("JIRA_API_TOKEN", "c")]);
    let ticket = services.locate(&TicketName::parse(&format!("{}/browse/ENG-1", server.url)).unwrap(), None).unwrap();
    (server, services.tracker(&ticket).unwrap())
}

fn me() -> Step {
    on("GET /rest/api/3/myself", 200, json!({"accountId": "me"}))
}

fn node(kind: &str, attrs: Value, content: impl IntoIterator<Item = Value>) -> Value {
    json!({"type": kind, "attrs": attrs, "content": Vec::from_iter(content)})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn plain(kind: &str, content: impl IntoIterator<Item = Value>) -> Value {
    node(kind, json!({}), content)
}

fn paragraph(words: &str) -> Value {
    plain("paragraph", [text(words)])
}

#[test]
fn a_description_keeps_its_task_lists_code_and_everything_else() {
    let marked = |words, mark| json!({"type": "text", "text": words, "marks": [mark]});
    let task = |state, content: Vec<Value>| node("taskItem", json!({"state": state}), content);
    let code = node("codeBlock", json!({"language": "md"}), [text("```\n  - [ ] not a task\n```")]);
    let row = |a, b| plain("tableRow", [plain("tableCell", [paragraph(a)]), plain("tableCell", [paragraph(b)])]);
    let description = plain(
        "doc",
        [
            node("heading", json!({"level": 2}), [text("Größe")]),
            plain(
                "paragraph",
                [
                    marked("Bold ", json!({"type": "strong"})),
                    marked("spec", json!({"type": "link", "attrs": {"href": "https://docs.example"}})),
                    text(" by "),
                    json!({"type": "date", "attrs": {"timestamp": "86400000"}}),
                ],
            ),
            plain(
                "taskList",
                [
                    task(
                        "TODO",
                        vec![
                            text("call "),
                            marked("f(`x`)", json!({"type": "code"})),
                            json!({"type": "hardBreak"}),
                            text("twice"),
                        ],
                    ),
                    plain("taskList", [task("DONE", vec![json!({"type": "status", "attrs": {"text": "nested"}})])]),
                ],
            ),
            node("orderedList", json!({"order": 3}), [plain("listItem", [paragraph("run"), code])]),
            plain("table", [row("in", "out"), row("a|b", "2")]),
            plain("panel", [paragraph("Careful")]),
            plain("someFutureNode", [paragraph("kept")]),
        ],
    );
    let (server, tracker) =
        jira([on(ISSUE, 200, json!({"fields": {"summary": "Add it", "description": description}}))]);
    let ticket = tracker.ticket("ENG-1").unwrap();
    let expected = [
        "## Größe",
        "**Bold** [spec](https://docs.example) by 1970-01-02",
        "- [ ] call `` f(`x`) ``\n  twice\n  - [x] nested",
        "3. run\n   ````md\n   ```\n     - [ ] not a task\n   ```\n   ````",
        "| in | out |\n| --- | --- |\n| a\\|b | 2 |",
        "> Careful",
        "kept",
    ];
    assert_eq!(ticket.body, expected.join("\n\n"));
    assert_eq!(ticket.url, format!("{}/browse/ENG-1", server.url));
    assert_eq!(server.seen()[0].authorization.as_deref(), Some("Basic YUBiOmM="));
}

#[test]
fn a_wrong_token_is_told_from_a_missing_ticket_though_both_get_404() {
    let hidden =
        || on(ISSUE, 404, json!({"errorMessages": ["Issue does not exist or you do not have permission to see it."]}));
    let (_server, tracker) =
        jira([hidden(), me(), hidden(), on("GET /myself", 401, "Client must be authenticated".into())]);
    assert!(tracker.ticket("ENG-1").unwrap_err().to_string().starts_with("the ticket ENG-1 was not found"));
    assert!(matches!(tracker.ticket("ENG-1"), Err(ForgeError::WrongToken { .. })));
}

#[test]
fn a_missing_permission_is_named() {
    let granted = json!({"permissions": {"ADD_COMMENTS": {"havePermission": true}, "EDIT_OWN_COMMENTS": {"havePermission": false}}});
    let (_server, tracker) = jira([
        me(),
        on("GET /mypermissions?issueKey=ENG-1&permissions=ADD_COMMENTS%2CEDIT_OWN_COMMENTS", 200, granted),
    ]);
    assert!(
        matches!(tracker.check_commenting("ENG-1"), Err(ForgeError::MissingScope { needed, .. }) if needed == "EDIT_OWN_COMMENTS")
    );
}

#[test]
fn the_comment_is_found_on_a_later_page_and_rewritten_as_a_document() {
    let comment = |id, author| json!({"id": id, "author": {"accountId": author}, "body": plain("doc", [paragraph("proofrun: old")])});
    let (server, tracker) = jira([
        me(),
        on("GET /comment?startAt=0&maxResults=100", 200, json!({"total": 2, "comments": [comment("10", "stranger")]})),
        on("GET /comment?startAt=1&maxResults=100", 200, json!({"total": 2, "comments": [comment("11", "me")]})),
        on("PUT /issue/ENG-1/comment/11", 200, json!({})),
    ]);
    notify(&*tracker, "ENG-1", &Notice::new("stopped.", None, "[~admin] *why*\n\n", &Secrets::default())).unwrap();
    let line = |words| json!({"type": "paragraph", "content": [text(words)]});
    let content = json!([line("proofrun: stopped."), {"type": "blockquote", "content": [line("[~admin] *why*")]}]);
    assert_eq!(server.body(3), json!({"body": {"version": 1, "type": "doc", "content": content}}));
}

#[test]
fn a_ticket_takes_the_transition_that_leads_to_the_state_unless_it_is_there() {
    let status = |name| on("GET /issue/ENG-1?fields=status", 200, json!({"fields": {"status": {"name": name}}}));
    let transitions =
        json!({"transitions": [{"id": "1", "to": {"name": "Done"}}, {"id": "2", "to": {"name": "In Review"}}]});
    let (server, tracker) = jira([
        status("To Do"),
        on("GET /transitions", 200, transitions),
        on("POST /transitions", 204, Value::Null),
        status("In Review"),
    ]);
    for _ in 0..2 {
        tracker.move_to("ENG-1", "in review", &[]).unwrap();
    }
    assert_eq!(server.body(2), json!({"transition": {"id": "2"}}));
}

#[test]
fn a_label_stays_one_string_in_the_search_and_every_page_is_read() {
    let text =
        json!({"type": "doc", "content": [{"type": "paragraph", "content": [{"type": "text", "text": "Soon"}]}]});
    let issue = |key| json!({"key": key, "fields": {"summary": "Add it", "description": text}});
    let (server, tracker) = jira([
        me(),
        on(
            "GET &fields=summary%2Cdescription&maxResults=100",
            200,
            json!({"issues": [issue("ENG-1")], "nextPageToken": "next"}),
        ),
        on("GET &nextPageToken=next", 200, json!({"issues": [issue("ENG-4")], "isLast": true})),
    ]);
    assert_eq!(
        tracker.labelled("a\" OR b").unwrap(),
        ["ENG-1", "ENG-4"].map(|key| Labelled::new(key, "Add it", "Soon"))
    );
    assert!(
        server.seen()[1].url.starts_with("/rest/api/3/search/jql?jql=labels+%3D+%22a%5C%22+OR+b%22+AND+statusCategory")
    );
}

#[test]
fn a_ticket_without_a_comment_gets_one() {
    let (server, tracker) = jira([
        me(),
        on("GET /comment?startAt=0&maxResults=100", 200, json!({"total": 0, "comments": []})),
        on("POST /issue/ENG-1/comment", 201, json!({})),
    ]);
    notify(&*tracker, "ENG-1", &crate::server::notice()).unwrap();
    assert!(server.body(2)["body"]["content"].to_string().contains("https://forge.example/pull/7"));
}

#[test]
fn a_ticket_has_the_unrestricted_comments_of_its_reporter_and_of_staff_from_every_page() {
    let comment =
        |id, kind| json!({"author": {"accountId": id, "accountType": kind}, "body": plain("doc", [paragraph(id)])});
    let mut restricted = comment("admin", "atlassian");
    restricted["visibility"] = json!({"type": "role", "value": "Administrators"});
    let page = |start: u32, comments: [Value; 2]| {
        on(&format!("GET /comment?startAt={start}&maxResults=100"), 200, json!({"total": 4, "comments": comments}))
    };
    let (_server, tracker) = jira([
        on(ISSUE, 200, json!({"fields": {"summary": "Add it", "reporter": {"accountId": "reporter"}}})),
        page(0, [comment("reporter", "customer"), comment("other", "customer")]),
        page(2, [restricted, comment("staff", "atlassian")]),
    ]);
    assert_eq!(comments_in(&commented(&*tracker, "ENG-1", 1000)), ["reporter", "staff"]);
}
