//! The JSON schemas of the model's replies. Small models repeat themselves without end, so lists are bounded.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::document::ontology::{EntityType, Ontology};
use crate::model::schema::{list, object};

/// A reply with so many updates may have had more to say, so its files each get a call of their own as well.
pub const MAX_UPDATES_AT_ONCE: usize = 32;
const MAX_ENTITIES_AT_ONCE: usize = 24;
const MAX_PHRASES: usize = 6;
/// Even a bare list of items takes more of a transcript for each fact.
const BYTES_PER_UPDATE: usize = 10;

/// It depends on the ontology alone, so that providers can cache it with the instructions.
pub fn single_step(ontology: &Ontology) -> Value {
    let mut entity =
        json!({"name": string(), "type": kinds(ontology), "role": optional(), "aliases": phrases()});
    let fields: BTreeSet<&str> =
        ontology.types.iter().flat_map(|kind| &kind.fields).map(String::as_str).collect();
    if !fields.is_empty() {
        let field = json!({"key": one_of(&Vec::from_iter(fields)), "value": string()});
        entity["fields"] = at_most(MAX_PHRASES, object(field));
    }
    let mut new_entity = entity.clone();
    new_entity["cues"] = phrases();
    new_entity["date"] = optional();
    new_entity["namesake"] = json!({"type": "boolean"});
    let update = json!({
        "quote": phrases(),
        "operation": one_of(&["append", "replace", "delete", "forget", "move", "rename", "drop_alias"]),
        "entity": optional(),
        "fact": optional(),
        "section": optional(),
        "replacement_text": optional(),
        "reason": reason(),
    });
    let aside =
        json!({"kind": one_of(&["pasted", "hypothetical", "play"]), "from": string(), "to": string()});
    object(json!({
        "entities_to_create": at_most(MAX_ENTITIES_AT_ONCE, object(new_entity)),
        "entities_to_update": at_most(MAX_ENTITIES_AT_ONCE, object(entity)),
        "updates": at_most(MAX_UPDATES_AT_ONCE, object(update)),
        "asides": at_most(MAX_PHRASES, object(aside)),
        "summary": string(),
    }))
}

pub fn identify(ontology: &Ontology) -> Value {
    object(json!({
        "summary": string(),
        "profile": {"type": "boolean"},
        "entities_to_update": list(object(json!({"name": string(), "type": kinds(ontology)}))),
        "entities_to_create": list(object(json!({"name": string(), "type": kinds(ontology), "summary": string()}))),
    }))
}

/// Small models misuse any field that they are offered, so an empty file can only be appended to. There are few
/// variants, since providers cache each schema.
pub fn one_file(kind: &EntityType, has_facts: bool, transcript_bytes: usize) -> Value {
    let mut index = json!({
        "aliases": phrases(),
        "role": string(),
        "hard_cues": phrases(),
        "soft_cues": phrases(),
        "related_entities": phrases(),
    });
    for key in &kind.fields {
        index[key] = optional();
    }
    // The quote comes first, so that the model finds its evidence before it writes the fact.
    let update = if has_facts {
        json!({
            "quote": phrases(),
            "operation": one_of(&["append", "replace", "delete"]),
            "fact": optional(),
            "reason": reason(),
            "section": optional(),
            "replacement_text": optional(),
        })
    } else {
        let append = one_of(&["append"]);
        json!({"quote": phrases(), "operation": append, "section": string(), "replacement_text": string()})
    };
    let mut updates = list(object(update));
    if let Some(most) = [16, 64].into_iter().find(|most| transcript_bytes <= most * BYTES_PER_UPDATE) {
        updates["maxItems"] = most.into();
    }
    object(json!({"updates": updates, "index": object(index)}))
}

fn reason() -> Value {
    json!({"type": ["string", "null"], "enum": ["changed", "ended", "wrong", "reworded", "withdrawn", null]})
}

fn kinds(ontology: &Ontology) -> Value {
    one_of(&ontology.types.iter().map(|kind| kind.name.as_str()).collect::<Vec<_>>())
}

fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

fn phrases() -> Value {
    at_most(MAX_PHRASES, string())
}

fn at_most(most: usize, item: Value) -> Value {
    json!({"type": "array", "items": item, "maxItems": most})
}

fn string() -> Value {
    json!({"type": "string"})
}

fn optional() -> Value {
    json!({"type": ["string", "null"]})
}
