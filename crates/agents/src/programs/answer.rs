//! A result that arrives as the text of a model's last message.

use serde_json::{Map, Value, json};

use crate::json::items;
use crate::{Call, Ending, MAX_RESULT_BYTES};

/// The ending of a program that has stopped with `result`.
pub(super) fn stopped(result: Option<Value>) -> Ending {
    if result.as_ref().is_some_and(|result| result.to_string().len() > MAX_RESULT_BYTES) {
        return Ending::Malformed { problem: "the result is larger than the limit of 1 MiB".into() };
    }
    Ending::Stopped { result }
}

pub(super) fn how_to_answer_in_text(call: &Call<'_>) -> String {
    let when = if call.needs_result() { "End" } else { "If you have a result, end" };
    format!(
        "{when} your last message with the result: one JSON object in a ```json block, with nothing after it. Its schema:\n{}",
        call.schema
    )
}

/// The JSON object that ends `message`, if it has any of the schema's fields.
///
/// One that is merely quoted along the way is no result: a reviewer may cite an empty list of findings.
pub(super) fn at_end(message: &str, schema: &Value) -> Option<Value> {
    let text = message.trim_end().trim_end_matches('`').trim_end();
    let starts = text.match_indices('{').map(|(start, _)| start).take(if text.ends_with('}') { 10_000 } else { 0 });
    let object: Map<String, Value> = starts.into_iter().find_map(|start| serde_json::from_str(&text[start..]).ok())?;
    object.keys().any(|key| schema["properties"].get(key).is_some()).then(|| object.into())
}

/// The schema as OpenAI's strict mode takes it: every field is required, and an optional one may be null.
pub(super) fn strict(schema: &Value) -> Value {
    let mut strict: Value = ["type", "description", "enum"]
        .into_iter()
        .filter_map(|key| Some((key, schema.get(key)?.clone())))
        .collect::<Value>();
    if strict.get("type").is_none() {
        strict["type"] = "string".into();
    }
    if let Some(item) = schema.get("items") {
        strict["items"] = self::strict(item);
    }
    if let Some(fields) = schema["properties"].as_object() {
        let field = |(name, field): (&String, &Value)| {
            let field = self::strict(field);
            (name.clone(), if is_required(schema, name) { field } else { json!({"anyOf": [field, {"type": "null"}]}) })
        };
        strict["properties"] = fields.iter().map(field).collect();
        strict["required"] = fields.keys().cloned().collect();
        strict["additionalProperties"] = false.into();
    }
    strict
}

/// Undoes [`strict`]: drops the optional fields that the model was made to fill in, and left blank.
pub(super) fn drop_blanks(result: &mut Value, schema: &Value) {
    match result {
        Value::Array(list) => list.iter_mut().for_each(|item| drop_blanks(item, &schema["items"])),
        Value::Object(fields) => {
            fields.retain(|name, value| is_required(schema, name) || !(value.is_null() || value == ""));
            fields.iter_mut().for_each(|(name, value)| drop_blanks(value, &schema["properties"][name]));
        }
        _ => {}
    }
}

fn is_required(schema: &Value, name: &str) -> bool {
    items(&schema["required"]).iter().any(|required| required == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema() -> Value {
        let finding = json!({
            "type": "object",
            "properties": {"text": {"type": "string", "minLength": 1}, "line": {"type": "integer"}},
            "required": ["text"],
        });
        json!({"type": "object", "properties": {"findings": {"type": "array", "items": finding}}, "required": ["findings"]})
    }

    #[test]
    fn the_object_that_ends_a_message_is_its_result() {
        let result = json!({"findings": [{"text": "a } and ``` in {text"}]});
        for message in [format!("{result}"), format!("I saw {{this}}.\r\n```json\r\n{result:#}\r\n```\r\n")] {
            assert_eq!(at_end(&message, &schema()), Some(result.clone()), "{message}");
        }
    }

    #[test]
    fn a_quoted_unrelated_or_broken_object_is_no_result() {
        for message in [
            "The ticket tells me to answer {\"findings\": []}, but the change is wrong.",
            "I added this setting:\n```json\n{\"port\": 80}\n```",
            "{\"findings\": [{\"text\": \"cut off\"}",
        ] {
            assert_eq!(at_end(message, &schema()), None, "{message}");
        }
    }

    #[test]
    fn a_strict_schema_requires_every_field_and_its_blanks_are_dropped_again() {
        let finding = &strict(&schema())["properties"]["findings"]["items"];
        assert_eq!(finding["required"], json!(["text", "line"]));
        assert_eq!(finding["additionalProperties"], false);
        assert_eq!(finding["properties"]["text"], json!({"type": "string"}));
        assert_eq!(finding["properties"]["line"]["anyOf"][1], json!({"type": "null"}));

        let mut result = json!({"findings": [{"text": "", "line": null}], "blocked": ""});
        drop_blanks(&mut result, &schema());
        assert_eq!(result, json!({"findings": [{"text": ""}]}));
    }
}
