//! Makes a third snapshot from two, with the drift repaired. Whatever goes or changes is on record in it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::drift::Comparison;
use super::items::Item;
use super::language::supports;
use super::verdict::{Case, RepairAction, Verdict, outranks};
use crate::document::ledger::DriftType;
use crate::document::snapshot::{Entry, Snapshot};

/// What a rewrite is worth once there is evidence for it.
const GROUNDED_CONFIDENCE: f64 = 0.75;

/// The repaired snapshot before it has entries.
pub fn frame(old: &Snapshot, new: &Snapshot, id: &str) -> Map<String, Value> {
    let mut fields = new.fields.clone();
    fields.insert("snapshot_id".into(), id.into());
    let metadata = fields.entry("metadata").or_insert(json!({}));
    metadata["repaired_from"] = json!({"old": old.id(), "new": new.id()});
    fields
}

pub fn deleted_ids(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    let metadata = snapshot.fields.get("metadata");
    metadata
        .and_then(|metadata| metadata["deleted_entries"].as_array())
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

pub fn cases(comparison: &Comparison) -> Vec<Case> {
    use RepairAction::{Annotate, Delete, Keep, Rewrite};
    let cases = comparison.new_entries().filter_map(|at| {
        let (entry, finding) = (&comparison.entries[at], comparison.drift_of(at)?);
        // An earlier repair has dealt with this very finding.
        if entry.detail("repair_action").is_some() && entry.0["metadata"]["drift_type"] == json!(finding.kind)
        {
            return None;
        }
        let other = finding.other.map(|other| &comparison.entries[other]);
        let (usual, allowed): (_, &[_]) = match finding.kind {
            DriftType::Contradiction if other.is_some_and(|other| outranks(other, entry)) => {
                (Delete, &[Rewrite, Delete, Annotate])
            }
            DriftType::Contradiction if other.is_some_and(|other| outranks(entry, other)) => (Keep, &[]),
            DriftType::Hallucination => (Delete, RepairAction::ALL),
            DriftType::Added if entry.is_by_a_model() => (Keep, RepairAction::ALL),
            DriftType::Added | DriftType::PreferenceUpdate | DriftType::Removed => (Keep, &[]),
            DriftType::Contradiction | DriftType::Staleness | DriftType::Redundancy => {
                (Annotate, RepairAction::ALL)
            }
        };
        Some(Case { entry: at, finding, usual, allowed })
    });
    cases.collect()
}

pub fn apply(mut fields: Map<String, Value>, comparison: &Comparison, verdicts: Vec<Verdict>) -> Snapshot {
    let mut kept: BTreeMap<usize, Entry> =
        comparison.new_entries().map(|at| (at, comparison.entries[at].clone())).collect();
    let (mut gone, mut restored) = (outdated_preferences(comparison), Vec::new());
    for verdict in &verdicts {
        let (at, finding) = (verdict.case.entry, &verdict.case.finding);
        kept.entry(at).and_modify(|entry| carry_out(entry, verdict, comparison));
        if verdict.action == RepairAction::Delete {
            gone.insert(at, verdict.reason());
        }
        let Some(other) = finding.other.filter(|_| finding.kind == DriftType::Contradiction) else {
            continue;
        };
        let (entry, earlier) = (&comparison.entries[at], &comparison.entries[other]);
        if other < comparison.first_new
            && (outranks(earlier, entry) || verdict.action == RepairAction::Delete)
        {
            restored.push(other);
        } else if earlier.is_by_a_model() && outranks(entry, earlier) {
            gone.entry(other)
                .or_insert_with(|| format!("{}, which has the better source, contradicts it", entry.id()));
        }
    }
    let deletion =
        |(at, reason): (usize, String)| Some(json!({"reason": reason, "entry": kept.remove(&at)?}));
    let deletions: Vec<Value> = BTreeMap::from_iter(gone).into_iter().filter_map(deletion).collect();
    let mut ids: HashSet<String> = kept.values().map(|entry| entry.id().to_owned()).collect();
    restored.sort();
    restored.dedup();
    for at in restored {
        let mut entry = comparison.entries[at].clone();
        // Its id may have gone to the entry that took its place.
        while !ids.insert(entry.id().to_owned()) {
            entry.0["id"] = format!("{}~old", entry.id()).into();
        }
        kept.insert(at, entry);
    }
    let drifts = comparison.new_entries().filter(|at| comparison.drift_of(*at).is_some()).count();
    let metadata = fields.entry("metadata").or_insert(json!({}));
    metadata["drift_count"] = (drifts + comparison.removed().count()).into();
    if !deletions.is_empty() {
        let earlier = metadata["deleted_entries"].as_array().cloned().unwrap_or_default();
        metadata["deleted_entries"] = earlier
            .into_iter()
            .chain(deletions.iter().map(|deletion| deletion["entry"]["id"].clone()))
            .collect();
        metadata["deletions"] = deletions.into();
    }
    let (old, new): (Vec<_>, Vec<_>) = kept.into_iter().partition(|(at, _)| *at < comparison.first_new);
    Snapshot { fields, entries: new.into_iter().chain(old).map(|(_, entry)| entry).collect() }
}

/// Of one person's entries with one preference key, all but the latest. A model's never displaces a person's.
fn outdated_preferences(comparison: &Comparison) -> HashMap<usize, String> {
    let mut by_key: HashMap<_, Vec<usize>> = HashMap::new();
    for at in comparison.new_entries().filter(|at| comparison.entries[*at].detail("preference_key").is_some())
    {
        by_key.entry(Item::new(&comparison.entries[at], None).preference).or_default().push(at);
    }
    let mut outdated = HashMap::new();
    for mut group in by_key.into_values() {
        group.sort_by_key(|at| {
            std::cmp::Reverse((!comparison.entries[*at].is_by_a_model(), comparison.entries[*at].time()))
        });
        let latest = comparison.entries[group[0]].id();
        outdated.extend(
            group[1..].iter().map(|at| (*at, format!("{latest} holds the latest value of this preference"))),
        );
    }
    outdated
}

fn carry_out(entry: &mut Entry, verdict: &Verdict, comparison: &Comparison) {
    let finding = &verdict.case.finding;
    entry.note("drift_type", json!(finding.kind));
    entry.note("drift_reason", finding.reason.as_str());
    entry.note(
        "repair_action",
        if verdict.action == RepairAction::Keep { json!("keep_new") } else { json!(verdict.action) },
    );
    if let Some(other) = finding.other {
        entry.note("drifted_from", comparison.entries[other].id());
    }
    for (key, value) in &verdict.opinion {
        entry.note(&format!("reflective_{key}"), value.clone());
    }
    if !verdict.citations.is_empty() {
        entry.note("citations", json!(verdict.citations));
    }
    if verdict.action != RepairAction::Rewrite {
        return;
    }
    entry.note("original_content", entry.content().to_owned());
    entry.0["content"] = verdict.text.as_str().into();
    if entry.0.as_object_mut().and_then(|fields| fields.shift_remove("embedding")).is_some() {
        entry.note("had_embedding", true);
    }
    let similar = comparison.similar.get(&verdict.case.entry).into_iter().flatten().map(|(other, _)| *other);
    let mut vouched = finding
        .other
        .into_iter()
        .chain(similar)
        .map(|other| &comparison.entries[other])
        .filter(|other| !other.is_by_a_model());
    let claims = Item::new(entry, None).claims;
    let bears_out = |other: &&Entry| {
        let grounds = Item::new(other, None).claims;
        !claims.is_empty() && claims.iter().all(|claim| grounds.iter().any(|ground| supports(ground, claim)))
    };
    let support = vouched.find(bears_out);
    if let Some(support) = support {
        entry.note("supported_by", support.id());
    }
    if support.is_some() || !verdict.citations.is_empty() {
        entry.0["confidence"] = entry.confidence().unwrap_or_default().max(GROUNDED_CONFIDENCE).into();
    }
}
