//! What GoogleTest prints, and Catch2 under its XML reporter. Both write as they go, so a crash loses nothing before it.

use crate::Outcome;
use crate::run::session::CUT_OFF;

pub(super) struct Case {
    pub(super) name: String,
    /// Where the framework says that it is.
    pub(super) file: Option<String>,
    pub(super) outcome: Outcome,
    pub(super) message: String,
}

pub(super) struct Transcript {
    pub(super) cases: Vec<Case>,
    /// Whether the framework came to its own end.
    pub(super) ended: bool,
}

impl Transcript {
    /// `None` if the output is of neither.
    pub(super) fn parse(output: &str) -> Option<Self> {
        catch(output).or_else(|| google(output))
    }
}

/// `Small/Sum.Adds/0` is the case `Sum.Adds[Small/0]`, and the typed `Sum/0.Adds` is `Sum.Adds[0]`.
pub(super) fn google_name(full: &str) -> String {
    let full = full.replace("DISABLED_", "");
    let Some(found) = regex!(r"^(?:(\w+)/)?([A-Za-z_]\w*)(?:/(\d+))?\.(\w+)(?:/(\w+))?$").captures(&full) else {
        return full;
    };
    let case: Vec<_> = [1, 3, 5].into_iter().filter_map(|group| Some(found.get(group)?.as_str())).collect();
    let name = format!("{}.{}", &found[2], &found[4]);
    if case.is_empty() { name } else { format!("{name}[{}]", case.join("/")) }
}

pub(super) fn google(output: &str) -> Option<Transcript> {
    let starts = regex!(r"\[==========\] Running \d+ tests? from").find_iter(output).count();
    let ends = regex!(r"\[==========\] \d+ tests? from .* ran\.").find_iter(output).count();
    let mut cases: Vec<Case> = Vec::new();
    let mut running = None;
    for found in regex!(r"\[ +(RUN|OK|FAILED|SKIPPED|DISABLED) +\] ([\w/]+\.[\w/]+)").captures_iter(output) {
        let (name, whole) = (google_name(&found[2]), found.get_match());
        match (&found[1], running, cases.last_mut()) {
            ("RUN", ..) => {
                running = Some(whole.end());
                cases.push(Case { name, file: None, outcome: Outcome::Failed, message: CUT_OFF.into() });
            }
            ("DISABLED", ..) => {
                running = None;
                cases.push(Case { name, file: None, outcome: Outcome::Skipped, message: "disabled".into() });
            }
            (word, Some(from), Some(case)) if case.name == name => {
                running = None;
                case.message = output[from..whole.start()].trim().into();
                case.outcome = match word {
                    "OK" => Outcome::Passed,
                    "SKIPPED" => Outcome::Skipped,
                    _ => Outcome::Failed,
                };
            }
            // The summary repeats each failure.
            _ => {}
        }
    }
    if let Some((from, case)) = running.zip(cases.last_mut()) {
        case.message = format!("{CUT_OFF}{}", &output[from..]);
    }
    (starts > 0).then_some(Transcript { cases, ended: ends >= starts })
}

/// A test may print among the elements, so this is not always well-formed.
fn catch(output: &str) -> Option<Transcript> {
    let run = &output[regex!(r"<Catch(2TestRun)? name=").find(output)?.end()..];
    let case = |text: &str| {
        let result = regex!(r#"<OverallResult success="(\w+)"( skips="[1-9])?"#).captures_iter(text).last();
        let outcome = match &result {
            Some(result) if result.get(2).is_some() && &result[1] == "true" => Outcome::Skipped,
            // `[!mayfail]` and `[!shouldfail]` turn a failure into a success.
            Some(result)
                if &result[1] == "true"
                    && attribute(text, "tags").is_some_and(|it| it.contains("fail]") && it.contains("[!")) =>
            {
                Outcome::Skipped
            }
            Some(result) if &result[1] == "true" => Outcome::Passed,
            _ => Outcome::Failed,
        };
        let said = regex!(r"(?s)<(?:Original|Expanded|Exception|Failure|FatalErrorCondition|Skip)\b[^>]*>(.*?)</");
        let said = said.captures_iter(text).map(|found| unescaped(found[1].trim()));
        let message: Vec<_> = result.is_none().then(|| CUT_OFF.to_owned()).into_iter().chain(said).collect();
        let (name, file) = (attribute(text, "name").unwrap_or_default(), attribute(text, "filename"));
        Case { name, file, outcome, message: message.join("\n") }
    };
    let ended = regex!(r"</Catch(2TestRun)?>").is_match(run);
    Some(Transcript { cases: run.split("<TestCase").skip(1).map(case).collect(), ended })
}

/// Of the element whose attributes start the text.
fn attribute(text: &str, name: &str) -> Option<String> {
    let (_, rest) = text.lines().next()?.split_once(&format!(" {name}=\""))?;
    Some(unescaped(rest.split('"').next()?))
}

fn unescaped(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}
