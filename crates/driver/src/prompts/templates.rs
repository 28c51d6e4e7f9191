//! Fills the templates in `prompts/`. Text from tickets, agents and files is only ever a value, never a template.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

macro_rules! templates {
    ($($name:literal),*) => { [$((concat!($name, ".md"), include_str!(concat!("../../prompts/", $name, ".md")))),*] };
}

const TEMPLATES: [(&str, &str); 18] = templates![
    "arbitrate",
    "bare",
    "checks",
    "claims",
    "commits",
    "context",
    "earlier",
    "feedback",
    "files",
    "follow-up",
    "implement",
    "plan",
    "plan-review",
    "review",
    "setup",
    "tests",
    "units",
    "workplace"
];

pub(crate) fn render(template: &str, values: &Value) -> String {
    let rendered = || {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
        TEMPLATES.iter().try_for_each(|(name, source)| environment.add_template(name, source))?;
        environment.get_template(template)?.render(Serde(values))
    };
    rendered()
        .unwrap_or_else(|error: minijinja::Error| panic!("the prompt {template} is faulty: {error:#}"))
        .trim()
        .into()
}
