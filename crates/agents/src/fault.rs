//! What a service's refusal means. Only its status and its error object are read, never what a model wrote.

use std::time::Duration;

use jiff::Timestamp;
use proofrun_model::elide;
use serde_json::Value;
use ureq::http::HeaderMap;

use crate::Ending;
use crate::json::text;
use crate::retries::LONGEST_WAIT;

const NO_CREDITS: &[&str] = &[
    "billing_error",
    "billing_hard_limit_reached",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
    "usage_limit_reached",
];
const BAD_KEY: &[&str] = &["API_KEY_INVALID", "authentication_error", "invalid_api_key", "permission_error"];
const TOO_LONG: &[&str] = &["context_length_exceeded", "exceed_context_size_error", "request_too_large"];
const FILTERED: &[&str] = &["content_filter", "content_policy_violation", "invalid_prompt"];

// Services answer these with a plain 400, which only the wording of their own message tells apart.
const NO_CREDITS_WORDING: &[&str] = &["credit balance is too low", "you have reached your specified"];
const TOO_LONG_WORDING: &[&str] =
    &["context length", "context limit", "context size", "context window", "prompt is too long", "input token count"];

/// Parameters that a request can do without, or can put another way.
const NEGOTIABLE: &[&str] = &["tool_choice", "stream_options", "reasoning_effort", "max_tokens"];

#[derive(Debug, PartialEq)]
pub(crate) struct Fault {
    pub(crate) kind: Kind,
    pub(crate) detail: String,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Kind {
    /// Worth another try. `throttled` means that a wait too long to sit out is a usage limit.
    Passing {
        wait: Option<Duration>,
        throttled: bool,
    },
    Limit {
        resets_at: Option<Timestamp>,
    },
    BadKey,
    TooLong,
    /// Thinking from an earlier turn is no longer accepted.
    StaleThinking,
    Parameter(&'static str),
    /// The server cannot be reached, and trying again at once will not change that.
    Blocked,
    /// The service's content filter stopped the reply.
    Declined,
    Rejected,
}

impl Fault {
    pub(crate) fn passing(detail: impl Into<String>) -> Self {
        Self { kind: Kind::Passing { wait: None, throttled: false }, detail: detail.into() }
    }

    /// How a call ends when this fault is not tried again. `advice` is what to do about a refused key.
    pub(crate) fn ending(self, advice: &str) -> Ending {
        let detail = self.detail;
        match self.kind {
            Kind::Passing { wait: Some(wait), throttled: true } if wait > LONGEST_WAIT => {
                Ending::Limit { resets_at: Timestamp::now().checked_add(wait).ok(), detail }
            }
            Kind::Passing { .. } | Kind::Blocked => Ending::Unreachable { detail },
            Kind::Limit { resets_at } => Ending::Limit { resets_at, detail },
            Kind::BadKey => Ending::AuthFailed { advice: format!("{detail}; {advice}") },
            Kind::TooLong => Ending::Crashed {
                detail: format!("{detail}; this needs a larger context, or a higher limit on tokens"),
            },
            Kind::Declined => Ending::Crashed { detail: format!("the service declined to answer: {detail}") },
            Kind::Parameter("reasoning_effort") => Ending::Crashed {
                detail: format!(
                    "{detail}; this model needs the Responses API, so end the agent's `base_url` with /responses"
                ),
            },
            Kind::StaleThinking | Kind::Parameter(_) | Kind::Rejected => {
                Ending::Crashed { detail: format!("{detail}; check the agent's `base_url` and `model`") }
            }
        }
    }

    pub(crate) fn of_transport(error: &ureq::Error) -> Self {
        let passing = Self::passing(error.to_string());
        if proofrun_http::error_is_transient(error) { passing } else { Self { kind: Kind::Blocked, ..passing } }
    }

    pub(crate) fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        let parsed = parsed.get(0).unwrap_or(&parsed);
        let now = Timestamp::now();
        let wait = proofrun_http::retry_after(headers, now);
        let mut fault = Self::of_error(Some(status), parsed.get("error").unwrap_or(parsed), wait);
        if let Kind::Limit { resets_at: unknown @ None } = &mut fault.kind {
            *unknown = wait.and_then(|wait| now.checked_add(wait).ok());
        }
        fault
    }

    /// An error that arrives inside a stream, after the status 200.
    pub(crate) fn of_event(event: &Value) -> Option<Self> {
        let nested = [&event["error"], &event["choices"][0]["error"], &event["response"]["error"]];
        let error = nested.into_iter().find(|error| !error.is_null()).or((event["type"] == "error").then_some(event))?;
        let status =
            error["code"].as_u64().and_then(|code| code.try_into().ok()).filter(|code| (400..600).contains(code));
        Some(Self::of_error(status, error, None))
    }

    pub(crate) fn of_error(status: Option<u16>, error: &Value, wait: Option<Duration>) -> Self {
        let message = error.as_str().or(error["message"].as_str()).map_or_else(|| error.to_string(), Into::into);
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"], &error["details"][0]["reason"]];
        let coded = |known: &[&str]| codes.iter().any(|code| known.contains(&text(code)));
        let invalid = matches!(status, Some(400 | 422)) || status.is_none() && coded(&["invalid_request_error"]);
        let wording = message.to_lowercase();
        let worded = |known: &[&str]| invalid && known.iter().any(|words| wording.contains(words));
        // OpenRouter answers 404 where no provider of the model takes a parameter.
        let is_named = |name: &&str| error["param"] == *name || wording.contains(*name);
        let parameter = NEGOTIABLE.iter().copied().find(is_named).filter(|_| invalid || status == Some(404));
        // This name is too common a word to look for in a message.
        let parameter = parameter.or((invalid && error["param"] == "include").then_some("include"));

        // One request that is larger than the account's tokens a minute gets a 429 which no wait ends.
        let never_fits = status == Some(429) && wording.starts_with("request too large");

        let kind = if status == Some(402) || coded(NO_CREDITS) || worded(NO_CREDITS_WORDING) {
            Kind::Limit { resets_at: error["resets_at"].as_i64().and_then(|time| Timestamp::from_second(time).ok()) }
        } else if matches!(status, Some(401 | 403)) || coded(BAD_KEY) {
            Kind::BadKey
        } else if status == Some(413) || never_fits || coded(TOO_LONG) || worded(TOO_LONG_WORDING) {
            Kind::TooLong
        } else if coded(FILTERED) {
            Kind::Declined
        } else if let Some(name) = parameter {
            Kind::Parameter(name)
        } else if worded(&["thinking"]) || coded(&["invalid_encrypted_content"]) {
            Kind::StaleThinking
        } else if !invalid && status.is_none_or(|status| status == 409 || proofrun_http::status_is_transient(status)) {
            Kind::Passing { wait, throttled: status == Some(429) }
        } else {
            Kind::Rejected
        };
        let message = elide(message.trim(), 600);
        Self { kind, detail: status.map_or(message.clone(), |status| format!("HTTP {status}: {message}")) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kind(status: u16, error: Value) -> Kind {
        Fault::of_response(status, &HeaderMap::new(), &json!({"error": error}).to_string()).kind
    }

    fn invalid(message: &str) -> Kind {
        kind(400, json!({"type": "invalid_request_error", "message": message}))
    }

    #[test]
    fn an_empty_account_is_told_from_a_busy_service_though_both_answer_429() {
        let limit = Kind::Limit { resets_at: None };
        assert_eq!(kind(429, json!({"type": "insufficient_quota", "code": "credit_balance_exhausted"})), limit);
        let capped = json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
        assert_eq!(kind(429, capped), limit);
        assert_eq!(invalid("Your credit balance is too low to access the API."), limit);
        assert_eq!(kind(402, Value::Null), limit);
        let busy = kind(429, json!({"type": "rate_limit_error", "message": "credit balance is too low"}));
        assert_eq!(busy, Kind::Passing { wait: None, throttled: true });
    }

    #[test]
    fn a_usage_limit_keeps_its_reset_time() {
        let limit = kind(429, json!({"type": "usage_limit_reached", "resets_at": 1_800_000_000}));
        assert_eq!(limit, Kind::Limit { resets_at: Timestamp::from_second(1_800_000_000).ok() });
    }

    #[test]
    fn each_services_overflow_is_recognised() {
        assert_eq!(kind(400, json!({"code": "context_length_exceeded"})), Kind::TooLong);
        assert_eq!(kind(400, json!({"code": 400, "type": "exceed_context_size_error"})), Kind::TooLong);
        assert_eq!(invalid("prompt is too long: 200001 tokens > 200000 maximum"), Kind::TooLong);
        assert_eq!(invalid("input length and `max_tokens` exceed context limit"), Kind::TooLong);
        let over_rate = json!({"code": "rate_limit_exceeded", "message": "Request too large for gpt-5.5: Limit 30000"});
        assert_eq!(kind(429, over_rate), Kind::TooLong);
        assert_eq!(invalid("unknown model"), Kind::Rejected);
    }

    #[test]
    fn a_bad_key_is_recognised_even_under_the_status_400() {
        let body = json!([{"error": {"code": 400, "details": [{"reason": "API_KEY_INVALID"}]}}]).to_string();
        assert_eq!(Fault::of_response(400, &HeaderMap::new(), &body).kind, Kind::BadKey);
        assert_eq!(Fault::of_response(401, &HeaderMap::new(), "<html>").kind, Kind::BadKey);
    }

    #[test]
    fn a_models_words_about_errors_are_no_error() {
        let chunk = json!({"error": null, "choices": [{"delta": {"content": "{\"error\": \"insufficient_quota\"}"}}]});
        assert_eq!(Fault::of_event(&chunk), None);
        let overloaded = Fault::of_event(&json!({"type": "error", "error": {"type": "overloaded_error"}}));
        assert_eq!(overloaded.unwrap().kind, Kind::Passing { wait: None, throttled: false });
    }
}
