//! What only the history knows: facts that have left the ledgers, and what sessions wrote beside their facts.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::error::Result;
use crate::base::ids::{MemoryPath, SessionId};
use crate::document::entity::Entity;
use crate::document::timeline;
use crate::state::{Catalog, View, read_entity};
use crate::store::{GitState, Operation};

/// The operations that take events out of a ledger.
const REMOVING: [Operation; 4] =
    [Operation::Undo, Operation::Discard, Operation::Consolidate, Operation::Edit];

#[derive(Default)]
pub struct Past {
    /// Entities as they were just before they lost events.
    pub entities: Vec<Entity>,
    /// The aliases, roles and cues that the sessions gave, each with the files that it was given to.
    pub given: HashMap<String, HashSet<MemoryPath>>,
    /// Those that they found in each file.
    pub found: HashSet<(MemoryPath, String)>,
    /// The sessions' summaries, also if they have been undone.
    pub stories: Vec<String>,
}

impl Past {
    pub fn read(catalog: &Catalog, view: &View, sessions: &HashSet<SessionId>) -> Result<Self> {
        let (history, branch, mut past) =
            (catalog.history(view)?, catalog.store.branch(&view.user)?, Self::default());
        let open = |snapshot: &GitState, path: &MemoryPath| read_entity(&branch, snapshot, path);
        for (at, commit) in history.commits()?.iter().enumerate() {
            let session = commit.session();
            let is_own = session.as_ref().is_some_and(|id| sessions.contains(id));
            let is_removing = commit.operation().is_some_and(|operation| REMOVING.contains(&operation));
            if !is_own && !is_removing {
                continue;
            }
            let (before, after) = (history.state_before(at)?, history.state_at(at)?);
            let changed = branch.changes(Some(&before), &after)?.into_iter().map(|change| change.path);
            for path in changed.map(|path| Entity::of_ledger(&path).unwrap_or(path)).collect::<BTreeSet<_>>()
            {
                if path.is_under(timeline::FOLDER) && is_own {
                    let entries = timeline::parse(&path, &branch.read(&after, &path)?.unwrap_or_default());
                    past.stories
                        .extend(entries.iter().filter(|it| it.session == session).map(|it| it.story()));
                } else if view.is_entity(&path)
                    || branch.blob(&before, &Entity::ledger_path(&path))?.is_some()
                {
                    let (old, new) = (open(&before, &path)?, open(&after, &path)?);
                    if !is_removing {
                        let phrases = |entity: &Entity| {
                            let descriptor = entity.file.descriptor();
                            descriptor
                                .0
                                .keys()
                                .flat_map(|key| descriptor.list(key))
                                .map(|it| (path.clone(), it))
                                .collect()
                        };
                        let [old, new]: [HashSet<_>; 2] = [phrases(&old), phrases(&new)];
                        for (path, phrase) in new.difference(&old) {
                            past.given.entry(phrase.clone()).or_default().insert(path.clone());
                        }
                        past.found.extend(old);
                    } else if old.ledger.facts().iter().any(|fact| new.ledger.get(&fact.id).is_none()) {
                        past.entities.push(old);
                    }
                }
            }
        }
        past.found.retain(|(path, phrase)| past.given.get(phrase).is_none_or(|files| !files.contains(path)));
        Ok(past)
    }
}
