//! Generates the JSON Schemas and the page of settings. `UPDATE_EXPECT=1 scripts/test reference` writes them anew.

use std::fmt::Write;

use expect_test::expect_file;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::{RepoConfig, UserConfig};

fn schema<T: JsonSchema>(title: &str) -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["title"] = title.into();
    without_null(&mut schema);
    schema
}

/// TOML has no null: an optional key is left out.
fn without_null(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.retain(|_, value| !value.is_null());
            keywords.values_mut().for_each(without_null);
            for keyword in ["type", "anyOf"] {
                if let Some([only]) = keywords.get(keyword).and_then(Value::as_array).map(Vec::as_slice) {
                    match only.clone() {
                        Value::Object(inner) => {
                            keywords.shift_remove(keyword);
                            inner.into_iter().for_each(|(name, value)| _ = keywords.entry(name).or_insert(value));
                        }
                        name => keywords[keyword] = name,
                    }
                }
            }
        }
        Value::Array(items) => {
            items.retain(|item| !(item.is_null() || item == "null" || item["type"] == "null"));
            items.iter_mut().for_each(without_null);
        }
        _ => {}
    }
}

fn choices(schema: &Value) -> Vec<String> {
    let listed = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
    let nested = schema["oneOf"].as_array().into_iter().flatten().flat_map(choices);
    listed.map(|choice| format!("`{choice}`")).chain(nested).collect()
}

/// A table of the keys under `heading`, and then one for each table inside it.
fn tables(page: &mut String, heading: &str, prefix: &str, table: &Value) {
    writeln!(page, "\n{heading}\n\n| Key | Type | Meaning |\n| --- | --- | --- |").unwrap();
    let mut inner = Vec::new();
    for (key, value) in table["properties"].as_object().unwrap() {
        let path = format!("{prefix}{key}");
        let (header, path, nested) = match (&value["items"], &value["additionalProperties"]) {
            (items, _) if items.is_object() => (format!("[[{path}]]"), path, items),
            (_, named) if named.is_object() => (format!("[{path}.NAME]"), format!("{path}.NAME"), named),
            _ => (format!("[{path}]"), path, value),
        };
        let kind = match (choices(value), value["type"].as_str()) {
            (choices, _) if !choices.is_empty() => choices.join(", "),
            (_, Some("object")) => "table".into(),
            (_, Some("array")) => "list".into(),
            (_, kind) => kind.unwrap().into(),
        };
        let meaning = value["description"].as_str().unwrap_or_else(|| panic!("{path} has no doc comment"));
        let is_required = table["required"].as_array().is_some_and(|keys| keys.contains(&key.as_str().into()));
        let required = if is_required { " Required." } else { "" };
        writeln!(page, "| `{key}` | {kind} | {}{required} |", meaning.replace('\n', " ")).unwrap();
        let heading = format!("### `{header}`");
        if nested["properties"].is_object() && key != "roles" && !page.contains(&heading) {
            inner.push((heading, path, nested));
        }
    }
    inner.into_iter().for_each(|(heading, path, nested)| tables(page, &heading, &format!("{path}."), nested));
}

#[test]
fn the_schemas_and_the_reference_of_settings_have_not_drifted() {
    let (repo, user) = (schema::<RepoConfig>("proofrun.toml"), schema::<UserConfig>("proofrun's config.toml"));
    expect_file!["../../../schema/proofrun.schema.json"].assert_eq(&format!("{repo:#}\n"));
    expect_file!["../../../schema/config.schema.json"].assert_eq(&format!("{user:#}\n"));

    let mut page =
        "# Settings\n\nEvery key of [the two configuration files](configuration.md). This page is generated: \
                    `UPDATE_EXPECT=1 scripts/test reference`.\n"
            .to_owned();
    tables(&mut page, "## proofrun.toml", "", &repo);
    tables(&mut page, "## The user's config.toml", "", &user);
    expect_file!["../../../docs/settings.md"].assert_eq(&page);
}
