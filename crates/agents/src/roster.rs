//! Which agent serves which role.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proofrun_config::{AgentConfig, AgentKind, Role, UserConfig};

use crate::catalog::{self, Catalog};
use crate::{Agent, AgentError, Environment};

/// The flags `--agent`, `--reviewer` and `--model`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub agent: Option<String>,
    pub reviewer: Option<String>,
    /// The model of the main agent, in every role that it serves.
    pub model: Option<String>,
}

#[derive(Clone)]
pub struct Roster(BTreeMap<Role, Arc<dyn Agent>>);

impl Roster {
    /// Flags win over `[roles]`, which wins over `agent` and `reviewer`, which win over what is detected.
    pub fn choose(user: &UserConfig, choice: &Choice, environment: &Environment) -> Result<Self, AgentError> {
        let catalog = Catalog::new(user, environment);
        let named = |role: Role| {
            let (flag, key) =
                if role.reviews() { (&choice.reviewer, &user.reviewer) } else { (&choice.agent, &user.agent) };
            flag.as_deref().or(user.roles.get(&role).map(String::as_str)).or(key.as_deref())
        };
        let main = match choice.agent.as_deref().or(user.agent.as_deref()).or(named(Role::Implement)) {
            Some(name) => name,
            None => default_author(&catalog, user, named(Role::Review))?,
        };
        let build = |name: &str| {
            let mut config = catalog.config(name)?;
            if name == main && choice.model.is_some() {
                config.model.clone_from(&choice.model);
            }
            Ok(catalog::build(name, config, environment))
        };
        let author = named(Role::Implement).unwrap_or(main);
        let reviewer = default_reviewer(&catalog, &*build(author)?, &catalog.config(author)?).unwrap_or(author);
        let agents = Role::ALL
            .map(|role| Ok((role, build(named(role).unwrap_or(if role.reviews() { reviewer } else { main }))?)));
        agents.into_iter().collect::<Result<_, _>>().map(Self)
    }

    pub fn agent(&self, role: Role) -> &dyn Agent {
        &*self.0[&role]
    }

    /// Checks every agent. It calls no model.
    pub fn preflight(&self) -> Result<(), AgentError> {
        self.0.values().try_for_each(|agent| agent.preflight())
    }

    /// Every key and token that the agents hold, for scrubbing from whatever is stored or published.
    pub fn secrets(&self) -> Vec<String> {
        // Servers that want no key are given a word such as `none`, and scrubbing that would mangle ordinary text.
        let secrets = self.0.values().flat_map(|agent| agent.secrets()).filter(|secret| secret.len() >= 8);
        secrets.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

fn default_author<'a>(
    catalog: &Catalog<'a>,
    user: &'a UserConfig,
    reviewer: Option<&str>,
) -> Result<&'a str, AgentError> {
    let described: Vec<_> = user.agents.keys().map(String::as_str).filter(|name| Some(*name) != reviewer).collect();
    if let [only] = described[..] {
        return Ok(only);
    }
    // Tables that only adjust the usual agents leave the usual order in force.
    if !described.iter().all(|name| catalog::is_well_known(name)) {
        return Err(AgentError::Ambiguous { names: described.into_iter().map(Into::into).collect() });
    }
    let mut present = catalog.present();
    present.sort_by_key(|(name, agent)| (agent.preflight().is_err(), Some(*name) == reviewer));
    present.first().map(|(name, _)| *name).ok_or(AgentError::NoneFound)
}

/// The first usable agent of another provider.
fn default_reviewer<'a>(catalog: &Catalog<'a>, author: &dyn Agent, config: &AgentConfig) -> Option<&'a str> {
    // Someone who keeps their code on a server of their own has not asked for it to be sent anywhere else.
    let is_private = config.kind == AgentKind::Command || config.base_url.is_some();
    let stays_home = is_private && catalog.is_described(&author.identity().name);
    let mut candidates = catalog.present().into_iter().filter(|(name, _)| !stays_home || catalog.is_described(name));
    candidates
        .find(|(_, agent)| agent.identity().is_independent_of(author.identity()) && agent.preflight().is_ok())
        .map(|(name, _)| name)
}
