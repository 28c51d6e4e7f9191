//! Sorts the ways in which the five services say no.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use ureq::http::HeaderMap;

/// What GitHub asks of a client that meets a limit with no time given.
const UNTIMED_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    /// A rate limit. The request was not carried out.
    Limited(Option<Duration>),
    /// The service's own trouble. The request may have been carried out.
    Trouble(Option<Duration>),
    WrongToken,
    /// With the scope or permission that is needed, as far as the service tells.
    Forbidden(String),
    NotFound,
    Refused,
}

/// The fault that a reply reports, by its status or by a GraphQL error, which may come with any status.
pub(crate) fn classify(status: u16, headers: &HeaderMap, body: &Value, now: Timestamp) -> Option<Fault> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).filter(|value| !value.is_empty());
    let asked = proofrun_http::retry_after(headers, now);
    let reset = exhausted_until(headers).map(|time| time.duration_since(now).try_into().unwrap_or_default());
    let error = &body["errors"][0];
    let kinds = [&error["type"], &error["extensions"]["type"], &error["extensions"]["code"]];
    let is = |names: &[&str]| kinds.iter().filter_map(|kind| kind.as_str()).any(|kind| names.contains(&kind));
    let said = message(body);

    Some(if status < 300 && error.is_null() {
        return None;
    } else if is(&["RATE_LIMITED", "RATE_LIMIT", "RATELIMITED", "ratelimited"])
        || status == 429
        || (status == 403 && asked.or(reset).is_some())
    {
        Fault::Limited(asked.or(reset))
    } else if status == 403 && said.contains("secondary rate limit") {
        // GitHub documents no other sign of this one.
        Fault::Limited(Some(UNTIMED_LIMIT))
    } else if status == 409 && said.contains("update to this commit status is in progress") {
        // GitLab's other conflicts, such as a merge request that exists already, have the same status.
        Fault::Trouble(asked)
    } else if status == 401 && said.contains("scope does not match") {
        // Atlassian's gateway reports a missing scope as 401.
        Fault::Forbidden(said)
    } else if status == 401 || is(&["AUTHENTICATION_ERROR", "authentication error"]) {
        Fault::WrongToken
    } else if status == 403 || is(&["FORBIDDEN", "INSUFFICIENT_SCOPES", "forbidden"]) {
        let named = header("x-accepted-github-permissions").or(body["scope"].as_str());
        Fault::Forbidden(named.map_or_else(|| said.clone(), |name| format!("{name} ({said})")))
    } else if matches!(status, 404 | 410) || is(&["NOT_FOUND"]) || is_linear_not_found(error) {
        Fault::NotFound
    } else if proofrun_http::status_is_transient(status) || is(&["internal error", "lock timeout", "INTERNAL"]) {
        Fault::Trouble(asked)
    } else {
        Fault::Refused
    })
}

/// Linear gives this case no code of its own.
fn is_linear_not_found(error: &Value) -> bool {
    error["message"].as_str().is_some_and(|message| message.starts_with("Entity not found"))
}

/// When an allowance that is used up comes back.
fn exhausted_until(headers: &HeaderMap) -> Option<Timestamp> {
    let number = |name: String| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    // GitHub and GitLab count seconds, and Linear milliseconds.
    [("x-ratelimit", 1000), ("ratelimit", 1000), ("x-ratelimit-requests", 1), ("x-ratelimit-complexity", 1)]
        .into_iter()
        .filter(|(prefix, _)| number(format!("{prefix}-remaining")) == Some(0))
        .filter_map(|(prefix, unit)| {
            Timestamp::from_millisecond(number(format!("{prefix}-reset"))?.checked_mul(unit)?).ok()
        })
        .max()
}

/// The service's own words for an error.
pub(crate) fn message(body: &Value) -> String {
    let places = [
        &body["message"],
        &body["errors"][0]["message"],
        &body["errorMessages"][0],
        body.get("error_description").unwrap_or(&body["error"]),
    ];
    let words = places.into_iter().filter(|place| !place.is_null());
    words.map(|place| place.as_str().map_or_else(|| place.to_string(), Into::into)).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fault(status: u16, headers: &[(&'static str, &str)], body: Value) -> Option<Fault> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        classify(status, &headers, &body, Timestamp::from_second(1000).unwrap())
    }

    fn limited(seconds: u64) -> Option<Fault> {
        Some(Fault::Limited(Some(Duration::from_secs(seconds))))
    }

    #[test]
    fn each_services_rate_limit_gives_its_wait() {
        let github = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")];
        assert_eq!(fault(403, &github, json!({})), limited(30));
        assert_eq!(fault(200, &github, json!({"errors": [{"type": "RATE_LIMITED"}]})), limited(30));
        assert_eq!(fault(403, &[("retry-after", "5")], json!({})), limited(5));
        assert_eq!(fault(403, &[], json!({"message": "You have exceeded a secondary rate limit."})), limited(60));
        assert_eq!(fault(429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "1009")], Value::Null), limited(9));
        let linear = [("x-ratelimit-requests-remaining", "0"), ("x-ratelimit-requests-reset", "1002000")];
        assert_eq!(fault(400, &linear, json!({"errors": [{"extensions": {"code": "RATELIMITED"}}]})), limited(2));
    }

    #[test]
    fn the_last_request_of_an_allowance_still_counts() {
        assert_eq!(fault(200, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")], json!([])), None);
    }

    #[test]
    fn a_refusal_with_allowance_left_names_the_permission() {
        let headers = [
            ("x-ratelimit-remaining", "9"),
            ("x-ratelimit-reset", "1030"),
            ("x-accepted-github-permissions", "issues=write"),
        ];
        assert_eq!(fault(403, &headers, json!({"message": "No"})), Some(Fault::Forbidden("issues=write (No)".into())));
    }
}
