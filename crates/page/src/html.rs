//! Fills the templates in `templates/`. Every value is escaped, and only the crate's own style and script may run.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, UndefinedBehavior, Value, escape_formatter};
use proofrun_display::{count, legible, plural};
use sha2::{Digest, Sha256};

macro_rules! templates {
    ($($name:literal),*) => { [$((concat!($name, ".html"), include_str!(concat!("../templates/", $name, ".html")))),*] };
}

const TEMPLATES: [(&str, &str); 10] =
    templates!["base", "cost", "criteria", "findings", "list", "parts", "plan", "problem", "run", "timeline"];
const STYLE: &str = concat!(include_str!("../templates/base.css"), include_str!("../templates/run.css"));
const SCRIPT: &str = include_str!("../templates/live.js");

/// The Content-Security-Policy. The only image is the icon, which is part of the page.
pub(crate) static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [style, script] = [STYLE, SCRIPT].map(|text| STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'"
    )
});

static ENVIRONMENT: LazyLock<Environment> =
    LazyLock::new(|| environment().unwrap_or_else(|error| panic!("a template of the page is faulty: {error:#}")));

pub(crate) fn render(template: &str, values: &serde_json::Value) -> String {
    let page = ENVIRONMENT.get_template(template).and_then(|template| template.render(Serde(values)));
    page.unwrap_or_else(|error| panic!("the template {template} is faulty: {error:#}"))
}

fn environment() -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &legible(text).into()),
        _ if value.is_none() => Ok(()),
        _ => escape_formatter(out, state, value),
    });
    environment.add_filter("plural", |number: u64, noun: &str| plural(number, noun));
    environment.add_filter("thousands", count);
    environment.add_global("policy", POLICY.as_str());
    environment.add_global("style", Value::from_safe_string(STYLE.into()));
    environment.add_global("script", Value::from_safe_string(SCRIPT.into()));
    TEMPLATES.iter().try_for_each(|(name, source)| environment.add_template(name, source))?;
    Ok(environment)
}
