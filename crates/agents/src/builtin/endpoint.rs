//! An agent of the kind `openai` or `anthropic`: where its model is, and what it costs.

use std::path::Path;
use std::time::Duration;

use proofrun_config::{AgentConfig, AgentKind, Price};
use proofrun_sandbox::Sandbox;
use ureq::RequestBuilder;
use url::Url;

use super::anthropic::MESSAGES;
use super::client::Client;
use super::dialect::Dialect;
use super::openai::CHAT_COMPLETIONS;
use super::responses::RESPONSES;
use super::turns;
use crate::transcript::Transcript;
use crate::{Agent, AgentError, Call, Ending, Environment, Identity, Record, Sink, SinkError, prices};

struct Service {
    provider: &'static str,
    base_url: &'static str,
    key_variable: &'static str,
    model: &'static str,
}

const OPENAI: Service = Service {
    provider: "openai",
    base_url: "https://api.openai.com/v1",
    key_variable: "OPENAI_API_KEY",
    model: "gpt-5.5",
};

const ANTHROPIC: Service = Service {
    provider: "anthropic",
    base_url: "https://api.anthropic.com",
    key_variable: "ANTHROPIC_API_KEY",
    model: "claude-opus-5-5",
};

pub(crate) struct Endpoint {
    identity: Identity,
    pub(super) config: AgentConfig,
    service: &'static Service,
    key: Option<String>,
}

impl Endpoint {
    pub(crate) fn new(name: &str, mut config: AgentConfig, environment: &Environment) -> Self {
        let service = if config.kind == AgentKind::Anthropic { &ANTHROPIC } else { &OPENAI };
        // A service's usual key goes to another address only if the user says so.
        if config.base_url.is_none() {
            config.api_key_env.get_or_insert_with(|| service.key_variable.into());
            config.model.get_or_insert_with(|| service.model.into());
        }
        let identity = Identity::new(name, &config, config.base_url.is_none().then_some(service.provider));
        let key = config.api_key_env.as_ref().and_then(|name| environment.get(name)).map(Into::into);
        Self { identity, config, service, key }
    }

    /// The address of a route, once all that requests need is known to be there.
    fn url(&self, route: &str) -> Result<Url, AgentError> {
        let unusable = |problem: &str, advice: &str| AgentError::unusable(&self.identity.name, problem, advice);
        match (&self.config.api_key_env, self.key.as_deref()) {
            (Some(variable), None) => {
                return Err(unusable(&format!("{variable} is not set"), "export it with your key"));
            }
            (_, Some(key)) if !key.chars().all(|c| c.is_ascii_graphic()) => {
                return Err(unusable("its key holds a space or another stray character", &self.key_advice()));
            }
            _ => {}
        }
        if self.config.model.is_none() {
            return Err(unusable("it names no model", "set `model` in its table, or pass --model"));
        }
        let base = self.config.base_url.as_deref().unwrap_or(self.service.base_url);
        let mut url =
            Url::parse(base).map_err(|error| unusable(&format!("{error} in its `base_url`"), "correct it"))?;
        let api = url.path().trim_end_matches('/').trim_end_matches(self.dialect().route);
        let version = if self.config.kind == AgentKind::Anthropic && !api.ends_with("/v1") { "/v1" } else { "" };
        url.set_path(&format!("{api}{version}{route}"));
        Ok(url)
    }

    /// Few of the servers modelled on OpenAI's have the Responses API, so for them `base_url` has to name it.
    pub(super) fn dialect(&self) -> &'static Dialect {
        let url = self.config.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        let names = |route| url.as_ref().is_some_and(|url| url.path().trim_end_matches('/').ends_with(route));
        match self.config.kind {
            AgentKind::Anthropic => &MESSAGES,
            _ if names("/responses") || !(self.is_lookalike() || names("/chat/completions")) => &RESPONSES,
            _ => &CHAT_COMPLETIONS,
        }
    }

    pub(super) fn authorize<Body>(&self, request: RequestBuilder<Body>) -> RequestBuilder<Body> {
        let (request, name, scheme) = match self.config.kind {
            AgentKind::Anthropic => (request.header("anthropic-version", "2023-06-01"), "x-api-key", ""),
            _ => (request, "authorization", "Bearer "),
        };
        self.key.iter().fold(request, |request, key| request.header(name, format!("{scheme}{key}")))
    }

    pub(super) fn is_lookalike(&self) -> bool {
        self.config.base_url.as_ref().is_some_and(|url| !url.starts_with(self.service.base_url))
    }

    pub(super) fn model(&self) -> &str {
        self.config.model.as_deref().unwrap_or_default()
    }

    pub(super) fn price(&self) -> Option<Price> {
        prices::of(&self.config, Some(self.model()))
    }

    /// Every listed model holds at least 200,000 tokens, and some charge more not far beyond that.
    pub(super) fn context_tokens(&self) -> u64 {
        self.config.context_tokens.unwrap_or(if prices::listed(self.model()).is_some() { 200_000 } else { 128_000 })
    }

    /// A model that reasons, or a local one that reads a long prompt, is silent for minutes.
    pub(super) fn stall(&self) -> Duration {
        self.config.stall.unwrap_or(Duration::from_secs(300))
    }

    pub(super) fn key_advice(&self) -> String {
        match &self.config.api_key_env {
            Some(variable) => format!("set {variable} to a valid key"),
            None => {
                format!("name the variable that holds its key with `api_key_env` under [agents.{}]", self.identity.name)
            }
        }
    }

    /// Says whose words `detail` is. A server may quote the key that it refuses.
    pub(super) fn attribute(&self, url: &Url, detail: &str) -> String {
        let detail = self.key.as_deref().map_or(detail.into(), |key| detail.replace(key, "[key]"));
        format!("{}: {}", url.origin().ascii_serialization(), detail.trim_end_matches('.'))
    }
}

impl Agent for Endpoint {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn preflight(&self) -> Result<(), AgentError> {
        self.url("").map(drop)
    }

    /// Listing the models costs nothing, and shows whether the server is up and takes the key.
    fn examine(&self, _: &Sandbox, _: &Path) -> Result<String, AgentError> {
        let url = self.url("/models")?;
        let request = self.authorize(proofrun_http::agent(&url, Duration::from_secs(15)).get(url.as_str()));
        let unusable = |problem: &str, advice: &str| {
            AgentError::unusable(&self.identity.name, self.attribute(&url, problem), advice)
        };
        let response =
            request.call().map_err(|error| unusable(&error.to_string(), "check your network and its `base_url`"))?;
        let key = self.config.api_key_env.as_ref().map_or("no key".into(), |variable| format!("the key in {variable}"));
        let origin = url.origin().ascii_serialization();
        match response.status().as_u16() {
            200 => Ok(format!("{origin} answers, given {key}")),
            401 => Err(unusable("HTTP 401", &self.key_advice())),
            // A key may be allowed to call models and not to list them.
            status => Ok(format!("{origin} is up, but will not list its models (HTTP {status}), so {key} is unproven")),
        }
    }

    fn secrets(&self) -> Vec<String> {
        self.key.iter().cloned().collect()
    }

    fn call(&self, call: &Call<'_>, sink: &mut dyn Sink) -> Result<Ending, SinkError> {
        Transcript::keep(call, sink, |transcript| {
            turns::converse(&mut Client::new(self, self.url(self.dialect().route)?, call), call, transcript)
        })
    }

    fn concluded(&self, records: &[Record]) -> Option<Ending> {
        match records.last() {
            Some(Record::Ended { ending }) => Some(ending.clone()),
            _ => turns::conclusion(records),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_responses_api_is_for_openai_itself_and_for_an_address_that_names_it() {
        for (base_url, expected) in [
            (None, "https://api.openai.com/v1/responses"),
            (Some("https://api.openai.com/v1/"), "https://api.openai.com/v1/responses"),
            (Some("https://api.openai.com/v1/chat/completions"), "https://api.openai.com/v1/chat/completions"),
            (Some("https://gateway.example/v1"), "https://gateway.example/v1/chat/completions"),
            (Some("https://gateway.example/responses/?version=1"), "https://gateway.example/responses?version=1"),
        ] {
            let (base_url, model) = (base_url.map(Into::into), Some("m".into()));
            let config = AgentConfig { base_url, model, ..AgentConfig::of(AgentKind::Openai) };
            let endpoint = Endpoint::new("a", config, &Environment::from_iter([("OPENAI_API_KEY", "key")]));
            assert_eq!(endpoint.url(endpoint.dialect().route).unwrap().as_str(), expected);
        }
    }
}
