//! JSON schemas of the strict kind that providers enforce.

use serde_json::{Map, Value, json};

/// OpenAI's strict mode wants every property required and no others allowed.
pub fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}
