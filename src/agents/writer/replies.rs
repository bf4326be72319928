//! The model's two kinds of reply: their JSON schemas, and a forgiving reading of each.

use serde_json::{Map, Value, json};

use crate::base::text;
use crate::document::descriptor::{Descriptor, phrase};
use crate::document::ontology::{EntityType, Ontology};
use crate::model::lenient;
use crate::model::schema::{list, object};

const MAX_NAME_CHARS: usize = 200;
const MAX_PHRASES: usize = 6;
/// Even a bare list of items takes more of a transcript for each fact.
const BYTES_PER_UPDATE: usize = 10;

#[derive(Debug)]
pub struct Identified {
    pub entities: Vec<Named>,
    pub profile: bool,
    pub summary: String,
}

#[derive(Debug)]
pub struct Named {
    pub name: String,
    pub kind: String,
    pub summary: String,
}

#[derive(Debug, Default)]
pub struct Updates {
    pub updates: Vec<Update>,
    pub index: Descriptor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UpdateKind {
    Append,
    InsertAfter,
    Replace,
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub operation: UpdateKind,
    pub section: Option<String>,
    /// The label of the target, as the prompt printed it.
    pub fact: Option<String>,
    pub search_text: Option<String>,
    pub replacement_text: Option<String>,
    pub quotes: Vec<String>,
}

impl Identified {
    pub fn schema(ontology: &Ontology) -> Value {
        let kind = json!({"type": "string", "enum": ontology.types.iter().map(|kind| &kind.name).collect::<Vec<_>>()});
        let string = json!({"type": "string"});
        object(json!({
            "summary": string,
            "profile": {"type": "boolean"},
            "entities_to_update": list(object(json!({"name": string, "type": kind}))),
            "entities_to_create": list(object(json!({"name": string, "type": kind, "summary": string}))),
        }))
    }

    pub fn read(reply: &str) -> Result<Self, String> {
        let reply =
            lenient::object(reply, &["entities_to_create", "entities_to_update", "profile", "summary"])?;
        let mut entities = Vec::new();
        for key in ["entities_to_create", "entities_to_update"] {
            for item in items(&reply, key)? {
                let name = phrase(item.get("name").unwrap_or(item))
                    .ok_or(format!("an item of {key} has no name"))?;
                let [kind, summary] = ["type", "summary"].map(|key| phrase(&item[key]).unwrap_or_default());
                entities.push(Named { name: text::clip(&name, MAX_NAME_CHARS), kind, summary });
            }
        }
        let field = |key: &str| reply.get(key).and_then(phrase);
        let profile = field("profile").and_then(|value| text::boolean(&value)).unwrap_or(true);
        Ok(Self { entities, profile, summary: field("summary").unwrap_or_default() })
    }
}

impl Updates {
    /// Small models misuse any field that they are offered and repeat themselves without end, so an empty file
    /// can only be appended to, and lists are bounded. There are few variants, since providers cache each schema.
    pub fn schema(kind: &EntityType, has_facts: bool, transcript_bytes: usize) -> Value {
        let (string, optional) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
        let phrases = json!({"type": "array", "items": string, "maxItems": MAX_PHRASES});
        let mut index = json!({
            "aliases": phrases,
            "role": string,
            "hard_cues": phrases,
            "soft_cues": phrases,
            "related_entities": phrases,
        });
        for key in &kind.fields {
            index[key] = optional.clone();
        }
        // The quote comes first, so that the model finds its evidence before it writes the fact.
        let update = if has_facts {
            json!({
                "quote": phrases,
                "operation": {"type": "string", "enum": ["append", "replace", "delete"]},
                "fact": optional,
                "section": optional,
                "replacement_text": optional,
            })
        } else {
            let append = json!({"type": "string", "enum": ["append"]});
            json!({"quote": phrases, "operation": append, "section": string, "replacement_text": string})
        };
        let mut updates = list(object(update));
        if let Some(most) = [16, 64].into_iter().find(|most| transcript_bytes <= most * BYTES_PER_UPDATE) {
            updates["maxItems"] = most.into();
        }
        object(json!({"updates": updates, "index": object(index)}))
    }

    pub fn read(reply: &str) -> Result<Self, String> {
        let reply = lenient::object(reply, &["updates", "index"])?;
        // Small models repeat themselves.
        let mut seen = std::collections::HashSet::new();
        let distinct = items(&reply, "updates")?.iter().filter(|update| seen.insert(*update));
        let updates = distinct.map(Update::read).collect::<Result<_, _>>()?;
        let index = reply.get("index").and_then(Value::as_object).cloned().unwrap_or_default();
        Ok(Self { updates, index: Descriptor(index) })
    }
}

impl Update {
    fn read(update: &Value) -> Result<Self, String> {
        if !update.is_object() {
            return Err("each item of updates must be an object".into());
        }
        let written = |key: &str| update[key].as_str().map(str::to_owned).or_else(|| phrase(&update[key]));
        let fact = phrase(&update["fact"]);
        let search_text = written("search_text").filter(|text| !text.trim().is_empty());
        let operation = match text::fold(&written("operation").unwrap_or_default()).as_str() {
            "" if fact.is_none() && search_text.is_none() => UpdateKind::Append,
            "append" | "add" => UpdateKind::Append,
            "insert after" | "insert" => UpdateKind::InsertAfter,
            "" | "replace" | "update" => UpdateKind::Replace,
            "delete" | "remove" => UpdateKind::Delete,
            other => return Err(format!("{other:?} is not an operation; use append, replace or delete")),
        };
        let quotes = match update.get("quote").unwrap_or(&update["quotes"]) {
            Value::Array(quotes) => quotes.iter().filter_map(Value::as_str).collect(),
            quote => Vec::from_iter(quote.as_str()),
        };
        let quotes = quotes.into_iter().filter(|quote| !quote.trim().is_empty()).map(str::to_owned).collect();
        let section = phrase(&update["section"]);
        let replacement_text = written("replacement_text");
        Ok(Self { operation, section, fact, search_text, replacement_text, quotes })
    }
}

fn items<'a>(reply: &'a Map<String, Value>, key: &str) -> Result<&'a [Value], String> {
    match reply.get(key) {
        None | Some(Value::Null) => Ok(&[]),
        Some(Value::Array(items)) => Ok(items),
        Some(_) => Err(format!("{key} must be a list")),
    }
}
