//! What an erasure found, as its last commit keeps it. A job that runs again after a crash has nothing else to report from.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Found;
use crate::base::error::Result;
use crate::base::ids::{FactId, MemoryPath};
use crate::document::traces::{TRACES_FILE, Traces};
use crate::state::{Draft, View, json_file};
use crate::store::Branch;

/// Numbers only, since a later erasure leaves this file as it is.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    matches: usize,
    commits_rewritten: usize,
    facts_erased: usize,
    /// By their places among all of that commit's facts.
    successors: Vec<usize>,
}

#[derive(Default, Serialize, Deserialize)]
struct TracesFile {
    #[serde(flatten)]
    traces: Traces,
    #[serde(default)]
    tally: Tally,
}

pub fn put(draft: &mut Draft, traces: &Traces, found: &Found) {
    let successors: HashSet<&FactId> = found.successors.iter().collect();
    let places = fact_ids(draft).enumerate().filter(|(_, id)| successors.contains(id));
    let Found { matches, commits_rewritten, facts_erased, .. } = *found;
    let tally =
        Tally { matches, commits_rewritten, facts_erased, successors: places.map(|(at, _)| at).collect() };
    let file = json_file(&TracesFile { traces: traces.clone(), tally });
    draft.put_file(MemoryPath::known(TRACES_FILE), Some(file.into()));
}

/// `view` is of the commit that ended the erasure.
pub fn read(branch: &Branch, view: &View) -> Result<Found> {
    let file = view.read(branch, &MemoryPath::known(TRACES_FILE))?.unwrap_or_default();
    let Tally { matches, commits_rewritten, facts_erased, successors } =
        serde_json::from_str::<TracesFile>(&file).unwrap_or_default().tally;
    let ids = Vec::from_iter(fact_ids(view));
    let successors = successors.iter().filter_map(|at| ids.get(*at).copied().cloned()).collect();
    Ok(Found { matches, commits_rewritten, facts_erased, successors, ..Found::default() })
}

fn fact_ids(view: &View) -> impl Iterator<Item = &FactId> {
    view.entities.values().flat_map(|entity| entity.ledger.facts()).map(|fact| &fact.id)
}
