//! What each role returns. A result that cannot be read is described in words for its author.

use proofrun_config::Role;
use proofrun_model::{Declaration, TestId};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ticket::{one_line, shorten};
use crate::{Answer, Plan};

/// The result of `plan-review` and `review`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub findings: Vec<Objection>,
}

/// A reviewer's finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Objection {
    pub blocking: bool,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// The result of `tests`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    pub tests: Vec<Claim>,
    #[serde(default)]
    pub test_changes: Vec<Declaration>,
}

/// A test that its author says proves a criterion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub criterion: u32,
    #[serde(flatten)]
    pub id: TestId<String>,
    #[serde(default)]
    pub held_out: bool,
    /// It passes before and after the change, so it holds old behaviour and proves no criterion.
    #[serde(default)]
    pub guard: bool,
}

/// The result of `implement`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Implemented {
    /// The commit's subject, where no planner has given one.
    pub title: Option<String>,
    pub summary: Option<String>,
    pub extra_files: Vec<Declaration>,
    pub test_changes: Vec<Declaration>,
    pub disputed: Vec<Dispute>,
    pub answers: Vec<Answer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dispute {
    pub criterion: u32,
    pub why: String,
}

impl Review {
    pub fn read(result: Value) -> Result<Self, String> {
        let mut review: Self = read(result)?;
        for finding in &mut review.findings {
            if finding.text.trim().is_empty() {
                return Err("every finding needs its `text`".into());
            }
            finding.file = finding.file.take().map(|file| repository_path(&file).unwrap_or(file));
        }
        Ok(review)
    }
}

impl Written {
    pub fn read(result: Value, plan: &Plan) -> Result<Self, String> {
        let mut written: Self = read(result)?;
        tidy(&mut written.test_changes)?;
        let tested = plan.tested();
        for claim in &mut written.tests {
            claim.id.file = repository_path(&claim.id.file)?;
            claim.id.name = claim.id.name.trim().into();
            if claim.id.name.is_empty() {
                return Err(format!("the test in {} needs its `name`", claim.id.file));
            }
            let is_guarded = claim.guard && plan.proof(claim.criterion).is_some();
            if !tested.contains(&claim.criterion) && !is_guarded {
                return Err(format!("criterion {} needs no test; those that do are {tested:?}", claim.criterion));
            }
        }
        let visible: Vec<_> = written.tests.iter().filter(|claim| !claim.held_out).collect();
        let proving: Vec<_> = visible.iter().copied().filter(|claim| !claim.guard).collect();
        if let Some(number) = tested.iter().find(|number| proving.iter().all(|claim| claim.criterion != **number)) {
            return Err(format!("criterion {number} has no test that fails today and that the implementer can see"));
        }
        let is_own =
            |claim: &Claim| proving.iter().all(|other| other.criterion == claim.criterion || other.id != claim.id);
        let has_its_own = |number: u32| proving.iter().any(|claim| claim.criterion == number && is_own(claim));
        if let Some(number) = tested.iter().find(|number| !has_its_own(**number)) {
            return Err(format!("criterion {number} shares its test with another; give each a test of its own"));
        }
        let shares = |claim: &&Claim| claim.held_out && visible.iter().any(|other| other.id.file == claim.id.file);
        match written.tests.iter().find(shares) {
            Some(claim) => {
                Err(format!("{} holds a visible test too; give a held-out test a file of its own", claim.id.file))
            }
            None => Ok(written),
        }
    }
}

impl Implemented {
    pub fn read(result: Option<Value>) -> Result<Self, String> {
        let mut implemented: Self = result.filter(|value| !value.is_null()).map(read).transpose()?.unwrap_or_default();
        implemented.title = implemented.title.map(|title| shorten(&one_line(&title))).filter(|title| !title.is_empty());
        tidy(&mut implemented.extra_files)?;
        tidy(&mut implemented.test_changes)?;
        Ok(implemented)
    }
}

pub fn is_declared(declaration: &Declaration, path: &str) -> bool {
    crate::plan::covers(vec![declaration.path.clone()])(path)
}

/// The words of an agent that gave up, if it did.
pub fn blocked(role: Role, result: Option<&Value>) -> Option<String> {
    let why = result?.get("blocked")?.as_str()?.trim();
    (!role.reviews() && !why.is_empty()).then(|| why.into())
}

fn tidy(excuses: &mut [Declaration]) -> Result<(), String> {
    for excuse in excuses {
        excuse.path = repository_path(&excuse.path)?;
        excuse.reason = one_line(&excuse.reason);
        if excuse.reason.is_empty() {
            return Err(format!("{} needs a `reason`", excuse.path));
        }
    }
    Ok(())
}

pub(crate) fn read<T: DeserializeOwned>(mut result: Value) -> Result<T, String> {
    if !result.is_object() {
        return Err("the result must be a JSON object".into());
    }
    drop_nulls(&mut result);
    serde_path_to_error::deserialize(result).map_err(|error| error.to_string())
}

/// Strict output modes make a model write `null` for each field that it would leave out.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub(crate) fn repository_path(path: &str) -> Result<String, String> {
    let parts: Vec<_> = path.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if path.trim().starts_with('/') || parts.is_empty() || parts.contains(&"..") || path.contains(char::is_control) {
        return Err(format!("{path:?} is not a path from the repository's root"));
    }
    Ok(parts.join("/"))
}

/// The JSON Schema of a role's result. A role that may answer `blocked` instead has no required field.
pub fn schema(role: Role) -> Value {
    let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = plain(
        match role {
            Role::Plan => generator.into_root_schema_for::<Plan>(),
            Role::PlanReview | Role::Review => generator.into_root_schema_for::<Review>(),
            Role::Tests => generator.into_root_schema_for::<Written>(),
            Role::Implement => generator.into_root_schema_for::<Implemented>(),
        }
        .as_value(),
    );
    if !role.reviews() {
        (schema["required"], schema["properties"]["blocked"]) = (json!([]), json!({"type": "string"}));
    }
    schema
}

/// The part of JSON Schema that every provider takes: one type for each value, and no annotations.
fn plain(schema: &Value) -> Value {
    if let Some(choices) = schema["oneOf"].as_array() {
        return json!({"type": "string", "enum": Value::from_iter(choices.iter().map(|it| it["const"].clone()))});
    }
    let keyword = |key: &'static str| match (key, schema.get(key)?) {
        ("type", Value::Array(or_null)) => Some((key, or_null[0].clone())),
        ("properties", Value::Object(fields)) => {
            Some((key, fields.iter().map(|(name, it)| (name, plain(it))).collect()))
        }
        ("items", item) => Some((key, plain(item))),
        (_, other) => Some((key, other.clone())),
    };
    ["type", "enum", "items", "properties", "required"].into_iter().filter_map(keyword).collect()
}
