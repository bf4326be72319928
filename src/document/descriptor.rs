//! The descriptor: what an entity is called and the cues that help to find it.

use serde_json::{Map, Value};

use crate::base::text;

/// Keys whose value is a list of short phrases. A model may rewrite these.
pub const CUE_KEYS: [&str; 4] = ["hard_cues", "soft_cues", "emotional_cues", "related_entities"];

/// Loosely typed, because people and models wrote it: any key may be absent or of another type.
#[derive(Clone, Debug, Default)]
pub struct Descriptor(pub Map<String, Value>);

impl Descriptor {
    pub fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).and_then(phrase)
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        fn collect(value: &Value) -> Vec<String> {
            match value {
                Value::Array(items) => items.iter().flat_map(collect).collect(),
                other => phrase(other).into_iter().collect(),
            }
        }
        self.0.get(key).map(collect).unwrap_or_default()
    }
}

/// A scalar as one line of text, if it is not empty.
pub fn phrase(value: &Value) -> Option<String> {
    match value {
        Value::String(words) => Some(text::one_line(words)).filter(|words| !words.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
