//! A forgiving reading of the model's two kinds of reply.

use chrono::NaiveDate;
use serde_json::{Map, Value, json};

use crate::base::text;
use crate::document::descriptor::{Descriptor, phrase};
use crate::document::ledger::Reason;
use crate::document::session::AsideKind;
use crate::model::lenient;

const MAX_NAME_CHARS: usize = 200;

/// The reply to the first step.
#[derive(Debug)]
pub struct Identified {
    pub entities: Vec<Named>,
    pub profile: bool,
    pub summary: String,
    pub updates: Vec<Update>,
    pub asides: Vec<QuotedAside>,
}

#[derive(Debug)]
pub struct Named {
    pub name: String,
    pub kind: String,
    pub summary: String,
    pub is_to_create: bool,
    /// A file of this name is about someone or something else.
    pub is_namesake: bool,
    /// The day on which it happens.
    pub date: Option<NaiveDate>,
    pub index: Descriptor,
}

#[derive(Debug)]
pub struct QuotedAside {
    pub kind: AsideKind,
    /// Its first and last words.
    pub ends: [String; 2],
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
    Forget,
    Move,
    Rename,
    DropAlias,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub operation: UpdateKind,
    /// The name of its file. `None` is the profile.
    pub entity: Option<String>,
    pub reason: Option<Reason>,
    pub section: Option<String>,
    /// The label of the target, as the prompt printed it.
    pub fact: Option<String>,
    pub search_text: Option<String>,
    pub replacement_text: Option<String>,
    pub quotes: Vec<String>,
}

impl Identified {
    pub fn read(reply: &str) -> Result<Self, String> {
        let keys = ["entities_to_create", "entities_to_update", "profile", "summary", "updates"];
        let reply = lenient::object(reply, &keys)?;
        let mut entities = Vec::new();
        for key in &keys[..2] {
            for item in items(&reply, key)? {
                let named = Named::read(item, *key == keys[0]);
                entities.push(named.ok_or(format!("an item of {key} has no name"))?);
            }
        }
        let field = |key: &str| reply.get(key).and_then(phrase);
        // A prompt that asks for neither leaves the profile to a call of its own.
        let profile =
            field("profile").and_then(|it| text::boolean(&it)).unwrap_or(!reply.contains_key("updates"));
        Ok(Self {
            entities,
            profile,
            summary: field("summary").unwrap_or_default(),
            updates: updates(&reply)?,
            asides: items(&reply, "asides")?.iter().filter_map(QuotedAside::read).collect(),
        })
    }
}

impl Named {
    fn read(item: &Value, is_to_create: bool) -> Option<Self> {
        let name = phrase(item.get("name").unwrap_or(item))?;
        let [kind, summary] = ["type", "summary"].map(|key| phrase(&item[key]).unwrap_or_default());
        let mut index = item.as_object().cloned().unwrap_or_default();
        index.shift_remove("name");
        index.insert("hard_cues".into(), item["cues"].clone());
        let fields = item["fields"].as_array().into_iter().flatten();
        index.extend(fields.filter_map(|field| Some((phrase(&field["key"])?, field["value"].clone()))));
        Some(Self {
            name: text::clip(&name, MAX_NAME_CHARS),
            kind,
            summary: if summary.is_empty() { phrase(&item["role"]).unwrap_or_default() } else { summary },
            is_to_create,
            is_namesake: item["namesake"] == true,
            date: item["date"].as_str().and_then(|day| crate::base::dates::parse_date(day).ok()),
            index: Descriptor(index),
        })
    }
}

impl QuotedAside {
    fn read(item: &Value) -> Option<Self> {
        let first = phrase(&item["from"])?;
        let last = phrase(&item["to"]).unwrap_or_else(|| first.clone());
        Some(Self { kind: serde_json::from_value(item["kind"].clone()).ok()?, ends: [first, last] })
    }
}

impl Updates {
    pub fn read(reply: &str) -> Result<Self, String> {
        let reply = lenient::object(reply, &["updates", "index"])?;
        let index = reply.get("index").and_then(Value::as_object).cloned().unwrap_or_default();
        Ok(Self { updates: updates(&reply)?, index: Descriptor(index) })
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
            "forget" => UpdateKind::Forget,
            "move" => UpdateKind::Move,
            "rename" => UpdateKind::Rename,
            "drop alias" | "drop_alias" => UpdateKind::DropAlias,
            other => return Err(format!("{other:?} is not an operation; use append, replace or delete")),
        };
        let quotes = match update.get("quote").unwrap_or(&update["quotes"]) {
            Value::Array(quotes) => quotes.iter().filter_map(Value::as_str).collect(),
            quote => Vec::from_iter(quote.as_str()),
        };
        let quotes = quotes.into_iter().filter(|quote| !quote.trim().is_empty()).map(str::to_owned).collect();
        let section = phrase(&update["section"]);
        let replacement_text = written("replacement_text");
        let entity = phrase(&update["entity"]).map(|name| text::unlink(&name).into_owned());
        let reason =
            phrase(&update["reason"]).and_then(|word| serde_json::from_value(json!(text::fold(&word))).ok());
        Ok(Self { operation, entity, reason, section, fact, search_text, replacement_text, quotes })
    }

    /// The place of its fact among those that the prompt labelled `f1`, `f2` and so on.
    pub fn label(&self) -> Option<usize> {
        let written =
            self.fact.as_deref().or(self.search_text.as_deref().filter(|it| it.contains(['f', 'F'])))?;
        written.trim().trim_matches(['[', ']', 'f', 'F']).parse::<usize>().ok()?.checked_sub(1)
    }
}

fn updates(reply: &Map<String, Value>) -> Result<Vec<Update>, String> {
    // Small models repeat themselves.
    let mut seen = std::collections::HashSet::new();
    items(reply, "updates")?.iter().filter(|update| seen.insert(*update)).map(Update::read).collect()
}

fn items<'a>(reply: &'a Map<String, Value>, key: &str) -> Result<&'a [Value], String> {
    match reply.get(key) {
        None | Some(Value::Null) => Ok(&[]),
        Some(Value::Array(items)) => Ok(items),
        Some(_) => Err(format!("{key} must be a list")),
    }
}
