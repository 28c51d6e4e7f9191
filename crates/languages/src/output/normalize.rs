//! Takes out of a failure's text whatever differs between two runs of the same failure.

use std::sync::LazyLock;

use regex::Regex;

use crate::Ecosystem;

/// Text less its times, addresses, temporary paths and line numbers. The values that a test compared stay.
pub fn normalize(text: &str) -> String {
    let rules = [
        (
            regex!(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?|\b\d\d?:\d\d:\d\d(?:\.\d+)?\b"),
            "<time>",
        ),
        (regex!(r"\b(?:\d+m ?)?\d+(?:\.\d+)?(?: ?(?:ns|µs|ms|secs?|seconds?)|s)\b"), "<time>"),
        (regex!(r"\b(duration_ms:?) [\d.]+"), "$1 <time>"),
        (regex!(r"\+0x[0-9a-f]+\b|\b0x[0-9a-fA-F]{9,}\b|\bat 0x[0-9a-fA-F]+\b"), "<address>"),
        (regex!(r#"\bid=['"]\d{6,}['"]"#), "id=<address>"),
        (regex!(r"\b(localhost|127\.0\.0\.1)(:|', )\d{4,5}\b"), "$1:<port>"),
        (regex!(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"), "<uuid>"),
        (
            regex!(
                r#"(^|[\s'"`(=\[]|file://)(?:(?:/[^\s'"`/]+)*/(?:tmp|\.tmp\w+)|(?:/private)?/var/folders)/[^\s'"`:,)\]]*"#
            ),
            "$1<temporary>",
        ),
        (regex!(r"\b(pid|PID)[ =:]+\d+"), "$1"),
        (regex!(r"(\.[A-Za-z]\w{0,5}|<temporary>|<anonymous>|<string>)(?::\d+){1,2}\b"), "$1"),
        (regex!(r"(\.[A-Za-z]\w{0,5})\(\d+,\d+\)"), "$1"),
        (regex!(r"\b([Ll]ine|[Cc]olumn) \d+"), "$1"),
        (regex!(r"(?m)^[ >]*\d+ +\|"), "|"),
        (regex!(r"[ \t]+"), " "),
    ];
    static OWN: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let compile = |(pattern, with)| (Regex::new(pattern).expect("the pattern is valid"), with);
        Ecosystem::list(|it| it.output.varying).map(compile).collect()
    });
    let rules = OWN.iter().map(|(pattern, with)| (pattern, *with)).chain(rules);
    let plain = rules.fold(strip_colour(text), |text, (pattern, with)| pattern.replace_all(&text, with).into_owned());
    plain.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

pub(crate) fn strip_colour(text: &str) -> String {
    if !text.contains('\x1b') {
        return text.into();
    }
    regex!(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])").replace_all(text, "").into_owned()
}
