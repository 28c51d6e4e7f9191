//! The page of a real run that ended in a pull request, in a browser.

use serde_json::{Value, json};

use super::browser::Browser;
use super::gitea::GITEA;
use super::shop::Shop;
use crate::runs::cart::{FIXED, writing};

#[test]
fn a_delivered_run_shows_its_transcripts_and_costs_and_links_to_its_pull_request() {
    let shop = Shop::new(&[]);
    // Each model call then costs two cents.
    let price = |role| format!("[agents.{role}.price]\ninput = 100\noutput = 1000\n");
    shop.configure(&GITEA.url, "other", &["plan", "tests", "implement", "review"].map(price).concat());
    // The first attempt meets the criterion, and breaks the old test.
    shop.model
        .on("implement", [writing("def tax(cents, rate):\n    return max(cents * rate // 100, 1)\n"), writing(FIXED)]);
    let outcome = shop.proofrun(&["run", "#1"]).expect(0).json();
    shop.stage.proofrun(&["show", "--html", "../run.html"]).expect(0);

    let mut browser = Browser::start();
    browser.open(&format!("file://{}/run.html", shop.stage.root.display()));
    let mut read = |code: &str| browser.eval(code).as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    let marks = read("one('#criterion-1 .marks').innerText");
    assert!(
        marks.starts_with("red on the base") && marks.contains("green") && marks.matches('·').count() == 2,
        "{marks}"
    );
    assert!(read("one('#cost-Total').innerText").ends_with("550 $0.10"));
    let step = |name| format!("all('.step').findLast((step) => step.querySelector('b').textContent === '{name}')");
    let mut opened =
        |name| read(&format!("const step = {}; step.firstElementChild.click(); step.innerText", step(name)));
    let (implement, verify) = (opened("implement"), opened("verify"));
    for words in
        ["110 tokens · $0.02", "An agent makes the change.", "return cents * rate // 100", "The agent finished"]
    {
        assert!(implement.contains(words), "no {words} in {implement}");
    }
    let plan = opened("plan");
    assert!(plan.contains("summary: Multiply.") && !plan.contains("{\""), "{plan}");
    assert!(verify.contains("planted tests that must fail"), "{verify}");
    assert_eq!(browser.complaints, [] as [Value; 0]);

    shop.call("PATCH", "", json!({"private": false}));
    browser.eval("one('#facts a[rel]').focus()");
    browser.press_enter();
    browser.wait_for(&format!(
        "location.href === {} && document.title.includes('Tax is a share')",
        outcome["pull_request"]
    ));
}
