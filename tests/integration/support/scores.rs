//! Scores drift and repair against labelled cases. The benchmark uses it too.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use diffmem::{DriftType, Memory, Snapshot, SnapshotId, SnapshotPair, SnapshotRef, UserId};
use serde_json::{Value, json};

const KINDS: [&str; 5] = ["contradiction", "staleness", "redundancy", "hallucination", "preference_update"];

#[derive(Default)]
pub struct Scores {
    /// By the label and what was found.
    counts: BTreeMap<(String, String), usize>,
    /// Hallucinations by label that the repair removed or marked.
    caught: usize,
    /// Entries labelled `none` that it kept with no mark.
    kept: usize,
    /// Hallucinations by the detector's own count, before and after repair.
    found: [usize; 2],
    /// With no labels: entries that no model wrote, and how many of them were kept with no mark.
    vouched: [usize; 2],
    pub mistakes: Vec<String>,
}

/// A case's `old` and `new` are lists of entries or whole snapshots, and `expect` may be left out.
pub async fn score(memory: &Memory, user: &UserId, file: &Value) -> diffmem::Result<Scores> {
    let mut scores = Scores::default();
    for case in file["cases"].as_array().into_iter().flatten() {
        let side = |key: &str| {
            Snapshot::new(if case[key].is_array() {
                json!({"entries": case[key]})
            } else {
                case[key].clone()
            })
        };
        let (old, new) = (side("old")?, side("new")?);
        let against_old = |new: &Snapshot| {
            let mut pair =
                SnapshotPair::new(SnapshotRef::Whole(old.clone()), SnapshotRef::Whole(new.clone()));
            pair.now = file["now"].as_str().and_then(|now| now.parse().ok());
            pair
        };
        let repaired = memory
            .repair(user, against_old(&new), SnapshotId::new("repaired")?)
            .await?
            .wait()
            .await?
            .snapshot;
        let reports =
            [memory.drift(user, against_old(&new)).await?, memory.drift(user, against_old(&repaired)).await?];
        for (count, report) in scores.found.iter_mut().zip(&reports) {
            *count +=
                report.drifts.iter().filter(|drift| drift.drift_type == DriftType::Hallucination).count();
        }
        let found: HashMap<_, _> = reports[0]
            .drifts
            .iter()
            .filter_map(|drift| Some((drift.new_entry.as_ref()?.id(), json!(drift.drift_type))))
            .collect();
        for entry in new.entries() {
            let after = repaired
                .entries()
                .iter()
                .find(|after| after.id() == entry.id() && after.content() == entry.content());
            let is_unmarked = after.is_some_and(|after| {
                [Value::Null, json!("keep_new")].contains(&after.as_json()["metadata"]["repair_action"])
            });
            let mut labels = case["expect"].as_array().into_iter().flatten();
            let Some(label) = labels
                .find(|label| label["entry_id"] == entry.id())
                .and_then(|label| label["drift"].as_str())
            else {
                let is_vouched =
                    !["llm", "model", "assistant"].iter().any(|model| entry.as_json()["source"] == *model);
                scores.vouched = [
                    scores.vouched[0] + usize::from(is_vouched),
                    scores.vouched[1] + usize::from(is_vouched && is_unmarked),
                ];
                continue;
            };
            let kind = found
                .get(entry.id())
                .and_then(Value::as_str)
                .filter(|kind| KINDS.contains(kind))
                .unwrap_or("none");
            *scores.counts.entry((label.to_owned(), kind.to_owned())).or_default() += 1;
            scores.caught += usize::from(label == "hallucination" && !is_unmarked);
            scores.kept += usize::from(label == "none" && is_unmarked);
            scores.mistakes.extend(
                (kind != label)
                    .then(|| format!("{}: {label} taken for {kind}: {}", case["id"], entry.content())),
            );
        }
    }
    Ok(scores)
}

impl Scores {
    fn count(&self, label: Option<&str>, kind: Option<&str>) -> f64 {
        let fits = |wanted: Option<&str>, given: &str| wanted.is_none_or(|wanted| wanted == given);
        self.counts
            .iter()
            .filter(|((a, b), _)| fits(label, a) && fits(kind, b))
            .fold(0.0, |sum, (_, count)| sum + *count as f64)
    }

    fn f1(&self, kind: &str) -> f64 {
        2.0 * self.count(Some(kind), Some(kind))
            / (self.count(Some(kind), None) + self.count(None, Some(kind))).max(1.0)
    }

    pub fn macro_f1(&self) -> f64 {
        KINDS.iter().map(|kind| self.f1(kind)).sum::<f64>() / KINDS.len() as f64
    }

    pub fn false_alarms(&self) -> f64 {
        1.0 - self.count(Some("none"), Some("none")) / self.count(Some("none"), None)
    }

    pub fn hallucinations_caught(&self) -> f64 {
        self.caught as f64 / self.count(Some("hallucination"), None)
    }

    pub fn true_entries_kept(&self) -> f64 {
        self.kept as f64 / self.count(Some("none"), None)
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "hallucinations by the detector's own count: {} before repair, {} after",
            self.found[0], self.found[1]
        )?;
        if self.counts.is_empty() {
            return write!(
                f,
                "there are no labels; of {} entries that no model wrote, {} were kept unmarked",
                self.vouched[0], self.vouched[1]
            );
        }
        KINDS.iter().try_for_each(|kind| writeln!(f, "F1 {kind}: {:.2}", self.f1(kind)))?;
        writeln!(f, "macro-F1: {:.3}\nfalse alarms: {:.1}%", self.macro_f1(), 100.0 * self.false_alarms())?;
        let (caught, kept) = (100.0 * self.hallucinations_caught(), 100.0 * self.true_entries_kept());
        write!(f, "false claims removed or marked: {caught:.1}%\ntrue entries kept unmarked: {kept:.1}%")
    }
}
