//! A tool's arguments, as clients and models really send them.

use serde_json::{Map, Value};

use crate::document::turn::RECALL_OPEN;
use crate::edges::client::CallError;

/// n8n adds these to every call.
const OF_THE_CLIENT: [&str; 4] = ["toolCallId", "sessionId", "action", "chatInput"];

/// Refuses an argument that a model made up, such as `user_id`, and a fact that it copied from a recall.
pub fn read(tool: &str, schema: &Value, mut given: Map<String, Value>) -> Result<Value, CallError> {
    given.retain(|name, _| !OF_THE_CLIENT.contains(&name.as_str()));
    // As `recall` and the HTTP API's replies name it.
    if let Some(id) = given.shift_remove("fact_id") {
        given.insert("id".into(), id);
    }
    let mut given = Value::from(given);
    tidy(schema, &mut given);
    check(tool, schema, &given).map(|()| given)
}

/// Reads a list or a number that came as text, and drops the optional arguments that were left empty.
fn tidy(schema: &Value, given: &mut Value) {
    if let Some(text) =
        given.as_str().filter(|_| schema["type"].as_str().is_some_and(|kind| kind != "string"))
        && let Ok(meant) = serde_json::from_str(text)
    {
        *given = meant;
    }
    match given {
        Value::Array(items) if schema["items"].is_object() => {
            items.iter_mut().for_each(|item| tidy(&schema["items"], item))
        }
        // In a filter, null and an empty list mean something.
        Value::Object(fields) if schema["properties"].is_object() => fields.retain(|name, value| {
            tidy(&schema["properties"][name], value);
            let is_empty = *value == "" || *value == "null" || value.as_array().is_some_and(Vec::is_empty);
            let is_required =
                schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
            !value.is_null() && (is_required || !is_empty)
        }),
        _ => {}
    }
}

fn check(tool: &str, schema: &Value, given: &Value) -> Result<(), CallError> {
    let refuse = |why: String| Err(CallError::new("invalid_request", why));
    if tool == "remember"
        && given["content"].as_str().is_some_and(|fact| fact.trim_start().starts_with(RECALL_OPEN))
    {
        return refuse("That is recalled memory, which is stored already.".into());
    }
    let names =
        Vec::from_iter(schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str));
    if let Some(name) =
        given.as_object().into_iter().flat_map(Map::keys).find(|name| !names.contains(&name.as_str()))
    {
        return refuse(format!("{tool} takes no {name:?}, only {}", names.join(", ")));
    }
    let mut facts = given["facts"].as_array().into_iter().flatten();
    facts.try_for_each(|fact| check(tool, &schema["properties"]["facts"]["items"], fact))
}
