//! The tools that the chat's model may call. Files are read from the current folder and below, and nowhere else.

use axum::http::Method;
use serde_json::{Map, Value, json};

use super::Result;
use crate::agents::reflection::deleted_ids;
use crate::agents::turns::preferences::normal_key;
use crate::base::text;
use crate::edges::client::{Api, Call, encoded, parsed};
use crate::{DriftReport, Entry, Error, Repaired, Snapshot, UserId};

const DRIFTS_SHOWN: usize = 8;
const TOOLS: [(&str, &str, &[&str]); 5] = [
    (
        "diff_snapshots_from_files",
        "Compares two snapshot files and reports their drift.",
        &["old_path", "new_path"],
    ),
    ("store_snapshot", "Stores a snapshot file under an id.", &["snapshot_id", "snapshot_path"]),
    (
        "diff_snapshots",
        "Compares two stored snapshots. The id current is the live memory.",
        &["old_id", "new_id"],
    ),
    (
        "repair_snapshot_llm",
        "Stores a repaired copy of the later of two stored snapshots.",
        &["old_id", "new_id", "repaired_id"],
    ),
    (
        "get_latest_preference",
        "Gives one of the user's favourites, such as favorite_cuisine.",
        &["preference_key"],
    ),
];

pub fn definitions() -> Value {
    let tool = |(name, description, arguments): (&str, &str, &[&str])| {
        let properties: Map<_, _> =
            arguments.iter().map(|name| ((*name).to_owned(), json!({"type": "string"}))).collect();
        let parameters = json!({"type": "object", "properties": properties, "required": arguments});
        json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
    };
    TOOLS.map(tool).into()
}

/// `function` is a call's name and arguments.
pub async fn run(api: &impl Api, user: &UserId, function: &Value) -> Result<String> {
    let arguments: Value =
        serde_json::from_str(function["arguments"].as_str().unwrap_or_default()).unwrap_or_default();
    let given = |key: &'static str| arguments[key].as_str().ok_or_else(|| Error::invalid(key, "is required"));
    let at = |method, id: &str| Call::to(user, method, &format!("snapshots/{}", encoded(id)));
    let stored = async |key| parsed::<Snapshot>(&api.ask(at(Method::GET, given(key)?)).await?);
    match function["name"].as_str().unwrap_or_default() {
        "diff_snapshots_from_files" => {
            report(api, user, file(given("old_path")?)?, file(given("new_path")?)?).await
        }
        "diff_snapshots" => report(api, user, stored("old_id").await?, stored("new_id").await?).await,
        "store_snapshot" => {
            let (id, snapshot) = (given("snapshot_id")?, json!(file(given("snapshot_path")?)?));
            let warnings: Vec<String> =
                parsed(&api.ask(at(Method::PUT, id).json(&snapshot)).await?["warnings"])?;
            Ok([vec![format!("Stored {id}.")], warnings].concat().join("\n"))
        }
        "repair_snapshot_llm" => {
            let asked = json!({"old": given("old_id")?, "new": given("new_id")?, "repaired_id": given("repaired_id")?});
            let done: Repaired =
                parsed(&api.ask(Call::to(user, Method::POST, "repair").json(&asked)).await?)?;
            let (kept, deleted) = (done.snapshot.entries.len(), deleted_ids(&done.snapshot).count());
            let summary = format!("Stored {} with {kept} entries; {deleted} deleted.", done.snapshot.id());
            Ok([vec![summary], done.warnings].concat().join("\n"))
        }
        "get_latest_preference" => {
            let key = normal_key(given("preference_key").unwrap_or("cuisine"));
            Ok(preference(api, user, &key).await?.unwrap_or_else(|| none_on_record(&key)))
        }
        name => Err(Error::not_found("Tool", name).into()),
    }
}

/// The memory's own answer, if the words ask for a favourite.
pub async fn preference(api: &impl Api, user: &UserId, words: &str) -> Result<Option<String>> {
    let asked = Call::to(user, Method::GET, "preferences").query([("query", Some(text::clip(words, 1000)))]);
    let reply = api.ask(asked).await?;
    Ok(reply["key"].as_str().map(|key| match reply["preferences"][0]["value"].as_str() {
        Some(value) => format!("Your {} is {value}.", key.replace('_', " ")),
        None => none_on_record(key),
    }))
}

fn none_on_record(key: &str) -> String {
    format!("I have no {} on record.", key.replace('_', " "))
}

fn file(path: &str) -> crate::Result<Snapshot> {
    let root = std::env::current_dir()?.canonicalize()?;
    let inside = root.join(path).canonicalize().ok().filter(|file| file.starts_with(&root) && file.is_file());
    let bytes = std::fs::read(inside.ok_or_else(|| {
        Error::invalid("path", format!("{path:?} is not a file inside the current folder"))
    })?)?;
    let json =
        text::encoding::read(&bytes).map_err(|why| Error::invalid("path", format!("{path:?} {why}")))?;
    let json = serde_json::from_str(&json);
    Snapshot::new(json.map_err(|cause| Error::invalid("path", format!("{path:?} is not JSON: {cause}")))?)
}

async fn report(api: &impl Api, user: &UserId, old: Snapshot, new: Snapshot) -> Result<String> {
    let size = |name: &str, snapshot: &Snapshot| {
        let confidence =
            snapshot.entries.iter().filter_map(Entry::confidence).fold(0.0, |sum, part| sum + part);
        format!("{name}: {} entries, confidence {confidence:.2}", snapshot.entries.len())
    };
    let mut lines = vec![size("Old", &old), size("New", &new)];
    let pair = json!({"old": old, "new": new});
    let found: DriftReport = parsed(&api.ask(Call::to(user, Method::POST, "drift").json(&pair)).await?)?;
    lines.push(format!(
        "Added: {}, removed: {}, changed: {}, drifts: {}",
        found.added.len(),
        found.removed.len(),
        found.changed.len(),
        found.drifts.len()
    ));
    for drift in found.drifts.iter().take(DRIFTS_SHOWN) {
        let entry = drift.new_entry.as_ref().or(drift.old_entry.as_ref()).map_or("", Entry::content);
        lines.push(format!(
            "- {}: {}",
            json!(drift.drift_type).as_str().unwrap_or_default(),
            text::clip(&text::one_line(entry), 120)
        ));
    }
    lines.extend(
        found
            .drifts
            .len()
            .checked_sub(DRIFTS_SHOWN)
            .filter(|rest| *rest > 0)
            .map(|rest| format!("… and {rest} more")),
    );
    Ok([lines, found.warnings].concat().join("\n"))
}
