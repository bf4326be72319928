//! The snapshot format. Whatever else a snapshot or an entry holds is kept as it is.

use std::collections::HashSet;
use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::dates::parse_time;
use crate::base::error::{Error, Flaw, Result};
use crate::base::ids::digest;
use crate::base::masking::Masker;
use crate::base::text;

const MAX_FLAWS: usize = 100;

static SCHEMA: LazyLock<Result<Validator, String>> = LazyLock::new(|| {
    let schema = serde_json::from_str(include_str!("../../config/snapshot_schema.json"))
        .map_err(|cause| cause.to_string())?;
    jsonschema::validator_for(&schema).map_err(|cause| cause.to_string())
});

/// A memory at one time, as a list of entries. It fits `config/snapshot_schema.json`, and each entry has an id of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "Value")]
pub struct Snapshot {
    #[serde(flatten)]
    pub(crate) fields: Map<String, Value>,
    pub(crate) entries: Vec<Entry>,
}

/// One thing that a snapshot remembers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
#[schema(value_type = EntryFields)]
pub struct Entry(pub(crate) Value);

/// An entry may hold other fields too.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the JSON")]
struct EntryFields {
    id: Option<String>,
    content: String,
    /// `llm`, `model` and `assistant` mean a model.
    source: String,
    confidence: Option<f64>,
    timestamp: Option<String>,
    tags: Option<Vec<String>>,
    embedding: Option<Vec<f64>>,
    metadata: Option<Map<String, Value>>,
}

impl Snapshot {
    /// Checks the JSON, and names every field that is wrong.
    pub fn new(json: Value) -> Result<Self> {
        let schema = SCHEMA.as_ref().map_err(|why| Error::Internal(why.clone()))?;
        let flaws: Vec<Flaw> = schema.iter_errors(&json).take(MAX_FLAWS).map(|error| flaw(&error)).collect();
        let (Value::Object(mut fields), true) = (json, flaws.is_empty()) else {
            return Err(Error::InvalidSnapshot(flaws));
        };
        let Some(Value::Array(entries)) = fields.shift_remove("entries") else { return Ok(Self::default()) };
        let (mut entries, mut taken): (Vec<Entry>, _) =
            (entries.into_iter().map(Entry).collect(), HashSet::new());
        for entry in &mut entries {
            // From the text, so that an entry with no id has the same one in every snapshot.
            let given = [&entry.0["id"], &entry.0["entry_id"]]
                .into_iter()
                .filter_map(Value::as_str)
                .find(|id| !id.is_empty());
            let mut id = given.map_or_else(|| digest(entry.content()), str::to_owned);
            if taken.contains(&id) {
                id = format!("{id}~{}", &digest(&format!("{} {}", taken.len(), entry.content()))[..8]);
            }
            entry.0["id"] = id.as_str().into();
            taken.insert(id);
        }
        Ok(Self { fields, entries })
    }

    /// Its entries.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Ids stay, since they tie the entries of two snapshots together.
    pub(crate) fn mask(&mut self, masker: &mut Masker) {
        let entries = self.entries.iter_mut().filter_map(|entry| entry.0.as_object_mut());
        for (name, value) in entries.chain([&mut self.fields]).flatten() {
            if !["id", "entry_id", "snapshot_id"].contains(&name.as_str()) {
                masker.mask_field(name, value);
            }
        }
    }

    pub(crate) fn named(mut self, id: &str) -> Self {
        if self.id().is_empty() {
            self.fields.insert("snapshot_id".into(), id.into());
        }
        self
    }

    pub(crate) fn id(&self) -> &str {
        self.fields.get("snapshot_id").and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn time(&self) -> Option<DateTime<Utc>> {
        parse_time(self.fields.get("timestamp")?.as_str()?)
    }
}

impl TryFrom<Value> for Snapshot {
    type Error = Error;

    fn try_from(json: Value) -> Result<Self> {
        Self::new(json)
    }
}

fn flaw(error: &jsonschema::ValidationError) -> Flaw {
    let mut path: Vec<String> =
        error.instance_path().as_str().split('/').skip(1).map(str::to_owned).collect();
    if let ValidationErrorKind::Required { property } = error.kind() {
        path.extend(property.as_str().map(str::to_owned));
    }
    Flaw { path: path.join("."), reason: text::clip(&error.masked().to_string(), 200) }
}

impl Entry {
    /// Its id, which no other entry of the snapshot has.
    pub fn id(&self) -> &str {
        self.0["id"].as_str().unwrap_or_default()
    }

    /// Its text.
    pub fn content(&self) -> &str {
        self.0["content"].as_str().unwrap_or_default()
    }

    /// All of it.
    pub fn as_json(&self) -> &Value {
        &self.0
    }

    pub(crate) fn source(&self) -> &str {
        self.0["source"].as_str().unwrap_or_default()
    }

    pub(crate) fn confidence(&self) -> Option<f64> {
        self.0["confidence"].as_f64()
    }

    pub(crate) fn time(&self) -> Option<DateTime<Utc>> {
        parse_time(self.0["timestamp"].as_str()?)
    }

    pub(crate) fn embedding(&self) -> Option<Vec<f32>> {
        let numbers = self.0["embedding"].as_array().filter(|numbers| !numbers.is_empty())?;
        Some(numbers.iter().map(|number| number.as_f64().unwrap_or_default() as f32).collect())
    }

    /// A text in its metadata, if that is not blank.
    pub(crate) fn detail(&self, key: &str) -> Option<&str> {
        self.0["metadata"][key].as_str().map(str::trim).filter(|value| !value.is_empty())
    }

    pub(crate) fn note(&mut self, key: &str, value: impl Into<Value>) {
        self.0["metadata"][key] = value.into();
    }

    pub(crate) fn is_by_a_model(&self) -> bool {
        let names_model = |source: &str| {
            ["llm", "model", "assistant"].iter().any(|model| source.trim().eq_ignore_ascii_case(model))
        };
        names_model(self.source()) || self.detail("provenance").is_some_and(names_model)
    }
}
