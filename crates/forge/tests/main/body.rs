//! The pull request's description, and what other people's text cannot do in it.

use proofrun_engine::{Claim, Criterion, Proof, ProofKind, Who};
use proofrun_forge::{DraftReason, Report, Secrets, Suite};
use proofrun_model::{Counts, Declaration, TestId};
use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Regex;

use crate::server::TOKEN;

fn secrets() -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add("MY_TOKEN", TOKEN);
    secrets
}

/// A report with `text` in every place where an agent, a ticket or a repository has a say.
fn report(text: &str) -> Report {
    let text = || text.to_owned();
    let excused = vec![Declaration { path: text(), reason: text() }];
    let author = Who { name: text(), kind: text(), model: Some(text()), provider: None };
    let counts = |passed| Some(Counts { passed, failed: 0, skipped: 1 });
    let criterion = |proof, tests| Criterion {
        number: 1,
        text: text(),
        proof: Some(Proof { criterion: 1, proof, why: text() }),
        tests,
    };
    let claim = |held_out, guard| Claim { criterion: 1, id: TestId::new(text(), text()), held_out, guard };
    Report {
        title: text(),
        summary: text(),
        closes: Some("#3".into()),
        draft: vec![DraftReason::TestsChanged],
        test_changes: excused.clone(),
        unplanned: excused,
        criteria: vec![
            criterion(ProofKind::Review, vec![claim(true, false), claim(false, true)]),
            criterion(ProofKind::Mutants, Vec::new()),
        ],
        mutants_caught: 2,
        suites: vec![Suite {
            component: text(),
            check: "test".into(),
            before: counts(4),
            after: counts(5),
            green: (Some(true), true),
        }],
        proof: Some("2 of 3 changed lines run".into()),
        gaps: vec![text()],
        notes: vec![text()],
        writers: vec![author.clone()],
        reviewers: vec![author],
        tokens: 1200,
        cost: Some(0.5),
        run: "r1".into(),
        commit: "abc".into(),
        base: "main".into(),
        ..Report::default()
    }
}

/// The elements of the page, without their text.
fn outline(body: &str) -> Vec<String> {
    let (mut outline, mut quoted) = (Vec::new(), false);
    for event in Parser::new_ext(body, Options::all()) {
        match event {
            Event::Start(Tag::Paragraph) if quoted => {}
            Event::Start(tag) => {
                quoted = matches!(tag, Tag::BlockQuote(_));
                outline.push(format!("{tag:?}"));
            }
            Event::End(pulldown_cmark::TagEnd::BlockQuote(_)) => quoted = false,
            Event::End(_) | Event::Text(_) | Event::Code(_) => {}
            other => outline.push(format!("{other:?}")),
        }
    }
    outline
}

#[test]
fn the_description_puts_what_needs_a_look_first_and_ends_with_how_to_verify() {
    assert_eq!(report("x").body(&secrets()), include_str!("body.md"));
}

#[test]
fn no_text_can_mention_close_command_link_or_change_the_shape_of_the_page() {
    #[rustfmt::skip]
    let pieces = [
        "@", "admin", "#", "12", "!", "Fixes ", "GH-", "ENG-", "team/app", "https://", "www.", "host.example/issues/", "\n", "\n\n",
        "\r", "/merge", "/", " ", "    ", "`", "``", "```", "~~~", "\\", "*", "_", "## Evidence", "<!--", "<h2>", "</details>", "|",
        "[", "](", ")", "![", "&#64;", "&num;", "---", "===", "- [x] ", "1. ", ">", "$$", "\u{202e}", "\u{2060}", "\u{2028}", "[^1]: ",
        TOKEN, "token_01234", "56789",
    ];
    let live = Regex::new(r"@\w|[#!]\d|(GH|ENG)-\d|://|www\.\w|(?m:^/)|token_0123456789|\u{202e}").unwrap();
    let secrets = secrets();
    let shape = outline(&report("x").body(&secrets));
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..1500 {
        let text = (0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>() + "\nx";
        let report = report(&text);
        let body = report.body(&secrets);
        assert_eq!(outline(&body), shape, "{text:?}\n{body}");
        let body = body.replacen("\nCloses #3\n", "", 1);
        let shown = Parser::new(&body).map(|event| match event {
            Event::Text(text) | Event::Code(text) => text.into_string(),
            _ => " ".into(),
        });
        for form in [shown.collect(), body.clone(), format!("title {}", report.title(&secrets))] {
            assert_eq!(live.find(&form), None, "{text:?}\n{form}");
        }
    }
}

#[test]
fn honest_text_still_reads_as_it_was_written() {
    let body = report("Use `a_b<T>` when size > 2 * n, für größere Dateien").body(&secrets());
    assert!(body.contains("> Use `a_b<T>` when size \\> 2 \\* n, für größere Dateien\n"), "{body}");
}

#[test]
fn a_huge_report_shrinks_to_fit_and_keeps_every_section() {
    let mut report = report(&"🙂<".repeat(3000));
    report.test_changes = vec![report.test_changes[0].clone(); 100];
    report.criteria = vec![report.criteria[0].clone(); 100];
    let body = report.body(&secrets());
    assert!(body.len() <= 65_536 && report.title(&secrets()).chars().count() <= 200);
    assert!(body.contains("## Evidence") && body.contains(" more\n") && body.contains("proofrun verify"));
}

#[test]
fn a_follow_up_replaces_the_evidence_and_keeps_the_summaries_the_ticket_and_what_people_added() {
    let first =
        format!("Look at the rounding.\n\n{}\nDeploy on Monday.\n- not Friday\n", report("first").body(&secrets()));
    let follow_up = |earlier: &str| {
        let earlier = Some(earlier.replace('\n', "\r\n"));
        Report { earlier, closes: None, draft: Vec::new(), run: "r2".into(), commit: "def".into(), ..report("later") }
            .body(&secrets())
    };
    let second = follow_up(&first);
    let kept = "Look at the rounding.\n\n## What changed, in the agent's words\n\n> first\n\nCloses #3\n\n\
                Deploy on Monday.\n- not Friday\n\n## Follow-up `r2`, in the agent's words\n\n> later\n\n## Evidence";
    assert!(second.starts_with("## Existing tests") && second.contains(kept), "{second}");
    assert_eq!(["first", "draft", "--rev abc", "--rev def"].map(|words| second.matches(words).count()), [1, 0, 0, 1]);
    assert_eq!(follow_up(&second), second);
    assert!(follow_up(&"A long line.\n".repeat(5_000)).len() < 60_000);
}
