//! The tools that the chat's model may call. Files are read from the current folder and below, and nowhere else.

use serde_json::{Map, Value, json};

use crate::agents::reflection::deleted_ids;
use crate::agents::turns::preferences::normal_key;
use crate::base::error::{Error, Result};
use crate::base::ids::{SnapshotId, UserId};
use crate::base::text;
use crate::document::snapshot::{Entry, Snapshot};
use crate::memory::{Memory, SnapshotPair, SnapshotRef};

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

pub async fn run(memory: &Memory, user: &UserId, name: &str, arguments: &Value) -> Result<String> {
    let given = |key: &'static str| arguments[key].as_str().ok_or_else(|| Error::invalid(key, "is required"));
    let id = |key| SnapshotId::new(given(key)?);
    match name {
        "diff_snapshots_from_files" => {
            report(memory, user, file(given("old_path")?)?, file(given("new_path")?)?).await
        }
        "diff_snapshots" => {
            report(
                memory,
                user,
                memory.snapshot(user, &id("old_id")?).await?,
                memory.snapshot(user, &id("new_id")?).await?,
            )
            .await
        }
        "store_snapshot" => {
            let stored =
                memory.put_snapshot(user, &id("snapshot_id")?, file(given("snapshot_path")?)?).await?;
            Ok([vec![format!("Stored {}.", stored.snapshot_id)], stored.warnings].concat().join("\n"))
        }
        "repair_snapshot_llm" => {
            let pair =
                SnapshotPair::new(SnapshotRef::Named(id("old_id")?), SnapshotRef::Named(id("new_id")?));
            let done = memory.repair(user, pair, id("repaired_id")?).await?.wait().await?;
            let (kept, deleted) = (done.snapshot.entries.len(), deleted_ids(&done.snapshot).count());
            Ok([
                vec![format!("Stored {} with {kept} entries; {deleted} deleted.", done.snapshot.id())],
                done.warnings,
            ]
            .concat()
            .join("\n"))
        }
        "get_latest_preference" => {
            preference(memory, user, &normal_key(given("preference_key").unwrap_or("cuisine"))).await
        }
        _ => Err(Error::not_found("Tool", name)),
    }
}

pub async fn preference(memory: &Memory, user: &UserId, key: &str) -> Result<String> {
    let (name, known) = (key.replace('_', " "), memory.preferences(user, Some(key)).await?);
    Ok(known.first().map_or_else(
        || format!("I have no {name} on record."),
        |known| format!("Your {name} is {}.", known.value),
    ))
}

fn file(path: &str) -> Result<Snapshot> {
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

async fn report(memory: &Memory, user: &UserId, old: Snapshot, new: Snapshot) -> Result<String> {
    let size = |name: &str, snapshot: &Snapshot| {
        let confidence =
            snapshot.entries.iter().filter_map(Entry::confidence).fold(0.0, |sum, part| sum + part);
        format!("{name}: {} entries, confidence {confidence:.2}", snapshot.entries.len())
    };
    let mut lines = vec![size("Old", &old), size("New", &new)];
    let found =
        memory.drift(user, SnapshotPair::new(SnapshotRef::Whole(old), SnapshotRef::Whole(new))).await?;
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
