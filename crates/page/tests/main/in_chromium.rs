//! What only a browser can tell.

use std::fs;

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::shelf::Shelf;

const MARKUP: &str =
    r#""'></title></pre></td><img class=planted src=x onerror="planted=1"><script>planted=1</script>{{ 1 }}&lt;<!--"#;

/// The texts whose contrast with what is behind them is under WCAG's 4.5.
const FAINT_TEXTS: &str = r#"
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (colour) => {
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
            .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
    };
    all("body *:not(script)").filter((element) => {
        if (![...element.childNodes].some((child) => child.data?.trim())) return false;
        const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map((element) => element.outerHTML)
"#;

/// A delivered, a stopped and a running run.
fn stocked(text: &str) -> (Shelf, crate::shelf::Run) {
    let shelf = Shelf::new();
    let pull_request = format!("https://forge.example/{text}");
    shelf
        .start("delivered", text)
        .design()
        .implement(1)
        .verify(1, &[2])
        .implement(1)
        .verify(1, &[])
        .deliver(&pull_request);
    shelf.start("stopped", text).design().implement(0).verify(0, &[1]).halt("stopped", "attempts-exhausted");
    let mut running = shelf.start("running", text);
    running.design().implement(0);
    (shelf, running)
}

#[test]
fn markup_in_any_field_shows_as_text_when_served_when_updated_and_in_a_file() {
    let (shelf, mut running) = stocked(&format!("{MARKUP}\u{202e} `{MARKUP}\u{202e}`"));
    let file = shelf.host.dirs.state.join("page.html");
    fs::write(&file, shelf.standalone("delivered")).unwrap();
    let mut browser = Browser::start();
    // Escaping has to hold without the policy's help.
    browser.call("Page.setBypassCSP", json!({"enabled": true}));
    let holds = |browser: &mut Browser, places: &[&str]| {
        for place in places {
            let text = browser.eval(&format!("one({}).textContent", json!(place)));
            assert!(text.as_str().unwrap().contains(&format!("{MARKUP}\u{fffd}")), "{place}: {text}");
        }
        let planted = "[all('.planted, img, main script').length, typeof planted, all('[onerror]').length]";
        assert_eq!(browser.eval(planted), json!([0, "undefined", 0]));
    };
    let places = [
        "title",
        "h1",
        "#facts a[rel]",
        "[id='fact:branch']",
        ".tests",
        ".wish code",
        "#ticket",
        "#plan",
        "#declared",
        ".passage .text",
        "#in-step-5 .passage:last-child pre",
        ".finding pre",
        "#change .added",
        "#change summary",
    ];
    for url in [format!("{}delivered", shelf.address), format!("file://{}", file.display())] {
        browser.open(&url);
        holds(&mut browser, &places);
    }
    browser.open(&shelf.address);
    holds(&mut browser, &["#run-stopped .title"]);
    browser.open(&format!("{}running", shelf.address));
    running.verify(0, &[1]).halt("stopped", "same-failure");
    browser.wait_for("one('#detail')");
    holds(&mut browser, &["#detail", ".objection", ".finding", "#change .removed"]);
}

#[test]
fn the_list_and_a_run_follow_the_journal_and_keep_the_readers_place() {
    let shelf = Shelf::new();
    let mut browser = Browser::start();
    browser.open(&shelf.address);
    let mut run = shelf.start("abc", "Tax");
    run.summary["step"] = json!("implement");
    run.design().implement(0);
    browser.wait_for("/Running\\s+implement/.test(one('#run-abc')?.textContent)");

    browser.open(&format!("{}abc", shelf.address));
    browser.eval("window.unreloaded = true; one('#step-4 > summary').focus()");
    browser.press_enter();
    browser.eval("one('#step-4').scrollIntoView()");
    let place = "[all('#timeline [open]').filter((each) => each.checkVisibility()).map((each) => each.id),
        document.activeElement.parentNode.id, Math.abs(one('#step-4').getBoundingClientRect().top) < 2, unreloaded]";
    let kept = json!([["step-4"], "step-4", true, true]);
    assert_eq!(browser.eval(place), kept);
    let scrolled = browser.eval("scrollY");

    run.hear(json!({"type": "reply", "text": "Nearly there"}), Value::Null);
    browser.wait_for("one('#step-4').textContent.includes('Nearly there')");
    run.verify(0, &[]).implement(1).verify(1, &[]).deliver("https://forge.example/1");
    browser.wait_for("document.title.startsWith('Delivered') && one('#step-10')");
    assert_eq!(browser.eval(place), kept);
    assert_ne!(browser.eval("scrollY"), scrolled, "nothing above the reader has grown");
    assert_eq!(browser.complaints, [] as [Value; 0]);

    let words = "one('main').textContent.replace(/\\s+/g, ' ')";
    let updated = browser.eval(words);
    browser.open(&format!("{}abc?afresh", shelf.address));
    assert_eq!(browser.eval(words), updated);
    browser.eval("one('#criterion-2 .good.mark').click()");
    browser.wait_for("one('#step-7').open");
    browser.wait_for("one('#contact').textContent === 'Live'");
    run.push(json!({"event": "from-a-later-version"}));
    browser.wait_for("one('#contact').textContent === 'Not updating'");
}

#[test]
fn a_diff_that_grows_above_the_reader_keeps_their_line_and_selection_and_a_reload_keeps_steps_open() {
    let shelf = Shelf::new();
    let mut run = shelf.start("abc", "Tax");
    let patch = |first| {
        let lines: String = (first..90).map(|number| format!("+line {number}\n+\n")).collect();
        json!({"patch": format!("diff --git a/a.py b/a.py\n@@ -0,0 +1,180 @@\n{lines}")})
    };
    run.design().implement(0).note("diff", patch(30));
    let mut browser = Browser::start();
    browser.open(&format!("{}abc", shelf.address));
    let line = "all('#change td').find((cell) => cell.textContent === 'line 50')";
    browser.eval(&format!(
        "one('#step-2').open = true; {line}.scrollIntoView(); getSelection().selectAllChildren({line})"
    ));
    let place = format!("[Math.abs({line}.getBoundingClientRect().top) < 2, String(getSelection()).trim()]");
    for first in [10, 40] {
        run.note("diff", patch(first));
        browser.wait_for(&format!("one('#change .added td:last-child').textContent === 'line {first}'"));
        assert_eq!(browser.eval(&place), json!([true, "line 50"]));
    }
    browser.eval("window.unreloaded = true");
    browser.call("Page.reload", json!({}));
    browser.wait_for("!window.unreloaded && document.readyState === 'complete'");
    assert_eq!(browser.eval("all('.step[open]').map((each) => each.id)"), json!(["step-2"]));
    assert_eq!(browser.complaints, [] as [Value; 0]);
}

#[test]
fn every_text_is_legible_in_both_themes_and_fits_a_narrow_screen() {
    let (shelf, _running) = stocked(&"long".repeat(30));
    let mut browser = Browser::start();
    for page in ["", "delivered", "stopped", "running"] {
        browser.resize(1200, 500);
        browser.open(&format!("{}{page}", shelf.address));
        browser.eval("all('details').forEach((each) => (each.open = true))");
        let grounds = ["light", "dark"].map(|theme| {
            let features = json!([{"name": "prefers-color-scheme", "value": theme}]);
            browser.call("Emulation.setEmulatedMedia", json!({"features": features}));
            assert_eq!(browser.eval(FAINT_TEXTS), json!([]), "{page} in {theme}");
            browser.eval("getComputedStyle(one('html')).backgroundColor")
        });
        assert_ne!(grounds[0], grounds[1]);
        browser.resize(360, 500);
        let outside = "all('html, .card').filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.outerHTML.slice(0, 99))";
        assert_eq!(browser.eval(outside), json!([]), "{page}");
    }
    assert_eq!(browser.complaints, [] as [Value; 0]);
}
