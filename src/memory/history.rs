//! What changed and when: commits, the difference between two, and taking one back.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::facts::record;
use super::{FactRecord, Memory};
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, SessionId, UserId};
use crate::base::text;
use crate::document::layout::HIDDEN_FOLDER;
use crate::document::ledger::Fact;
use crate::state::{Draft, IndexedEntity, View};
use crate::store::{Reach, patch};

/// Beyond this many comparisons, reworded lines are left as one that went and one that came.
const MAX_COMPARISONS: usize = 250_000;

/// Which commits to list. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HistoryFilter {
    /// Only those that changed this file, or anything in this folder.
    pub path: Option<String>,
    /// Only those of this session.
    pub session_id: Option<SessionId>,
    /// Only those of this day or later. A session's commits are of the session's date.
    pub since: Option<NaiveDate>,
    /// Only those of this day or earlier.
    pub until: Option<NaiveDate>,
    /// Starts at this commit instead of the newest.
    pub from: Option<String>,
    /// The most to list.
    pub limit: Option<usize>,
}

/// One commit of a user's history.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct CommitRecord {
    /// Its id.
    pub commit: String,
    /// The commit before it.
    pub parent: Option<String>,
    /// When it was said: for a session, the session's date.
    pub date: NaiveDate,
    /// When it was stored, in RFC 3339.
    pub committed_at: String,
    /// Such as `session`, `transcript`, `facts`, `edit`, `consolidate`, `reflect` or `undo`; `git` if it is not ours.
    pub operation: String,
    /// The session that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// Its subject.
    pub message: String,
    /// The files that it changed, without those under `.diffmem`.
    pub files: Vec<String>,
    /// Whether a later undo took it back.
    pub undone: bool,
}

/// How the current facts of two commits differ. A fact that only moved to another file is in no list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct FactChanges {
    /// Those that only the second has.
    pub added: Vec<FactRecord>,
    /// Those that only the first has.
    pub removed: Vec<FactRecord>,
    /// Those that were replaced or reworded.
    pub changed: Vec<Reworded>,
    /// Those that stay, and that Reflection has marked or cleared. They are as the second has them.
    #[serde(default)]
    pub marked: Vec<FactRecord>,
}

/// A fact, and the one in its place.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Reworded {
    /// As the first commit has it.
    pub old: FactRecord,
    /// As the second has it.
    pub new: FactRecord,
}

/// How two commits differ.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Difference {
    /// As a unified diff.
    pub patch: String,
    /// As facts.
    #[serde(flatten)]
    pub facts: FactChanges,
}

/// What to take back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Undo {
    /// All that was learned from a session. Its transcript is kept, and no longer recalled.
    Session(SessionId),
    /// The changes of these commits, such as all those of one consolidation.
    Commits(Vec<String>),
}

/// The result of an undo.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Undone {
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// It only shows what would change.
    pub dry_run: bool,
    /// It had been undone before, so nothing was changed.
    pub already_undone: bool,
    /// The sessions that it takes out of recall, or brings back.
    #[serde(default)]
    pub sessions: Vec<SessionId>,
    /// What the undo itself did.
    #[serde(flatten)]
    pub facts: FactChanges,
}

impl Memory {
    /// The user's commits, newest first.
    pub async fn history(&self, user: &UserId, filter: HistoryFilter) -> Result<Vec<CommitRecord>> {
        let catalog = self.catalog.clone();
        let scope = Scope::new(filter.path.as_deref())?;
        let listed = self.catalog.read(user, None, move |view| {
            let (branch, tip) = (catalog.store.branch(&view.user)?, view.tip()?);
            let mut first =
                filter.from.as_deref().map(|from| branch.ancestor(tip, from)).transpose()?.map(|it| it.id());
            let shown = if scope.is_internal() { Reach::Everything } else { Reach::WithTranscripts };
            let (mut records, mut undone) = (Vec::new(), HashSet::new());
            view.log.walk(&branch, tip, |entry| {
                if filter.limit == Some(records.len()) {
                    return Ok(false);
                }
                let commit = &entry.commit;
                let is_undone = !undone.is_empty() && undone.contains(commit.op());
                undone.extend(commit.undoes().filter(|_| !is_undone).map(str::to_owned));
                first.take_if(|id| *id == commit.id);
                let day = commit.author.time.date_naive();
                let is_in_time =
                    filter.since.is_none_or(|it| it <= day) && filter.until.is_none_or(|it| day <= it);
                if first.is_some()
                    || !is_in_time
                    || (filter.session_id.is_some() && commit.session() != filter.session_id)
                {
                    return Ok(true);
                }
                if let Some(path) = &scope.0
                    && !view.log.files(&branch, entry, Reach::of(path))?.iter().any(|file| scope.holds(file))
                {
                    return Ok(true);
                }
                records.push(CommitRecord {
                    commit: commit.id.clone(),
                    parent: commit.parents.first().map(ToString::to_string),
                    date: day,
                    committed_at: crate::base::dates::stamp(commit.committer.time.to_utc()),
                    operation: commit.operation().map_or("git".to_owned(), |operation| operation.to_string()),
                    session_id: commit.session(),
                    message: commit.subject().to_owned(),
                    files: view.log.files(&branch, entry, shown)?.iter().map(ToString::to_string).collect(),
                    undone: is_undone,
                });
                Ok(true)
            })?;
            Ok(records)
        });
        listed.await
    }

    /// From one commit to another, or to the newest, in one file or folder if `path` names one.
    ///
    /// With no `from`, it is what the commit `to` itself changed. Both take git's names too, such as `HEAD~2`.
    pub async fn diff(
        &self,
        user: &UserId,
        from: Option<&str>,
        to: Option<&str>,
        path: Option<&str>,
    ) -> Result<Difference> {
        let catalog = self.catalog.clone();
        let scope = Scope::new(path)?;
        let (from, to) = (from.map(str::to_owned), to.map(str::to_owned));
        let compared = self.catalog.read(user, None, move |view| {
            let history = catalog.history(view)?;
            let branch = catalog.store.branch(&view.user)?;
            let position = |name: &str| history.position(name);
            let to = to.as_deref().map_or(Ok(0), position)?;
            let from = match &from {
                Some(from) => history.state_at(position(from)?)?,
                None => history.state_before(to)?,
            };
            let (old, new) = (view.advanced(&branch, from)?, view.advanced(&branch, history.state_at(to)?)?);
            let mut lines = String::new();
            for change in
                branch.changes(Some(old.tip()?), new.tip()?)?.iter().filter(|it| scope.holds(&it.path))
            {
                let [old, new] =
                    [change.old, change.new].map(|blob| blob.map(|blob| branch.text(blob)).transpose());
                lines.push_str(&patch(&change.path, old?.as_deref(), new?.as_deref())?);
            }
            Ok(Difference { patch: lines, facts: FactChanges::between(&old, &new, &scope) })
        });
        compared.await
    }

    /// Takes back one change in a new commit: what it added goes, what it replaced returns, and all that came later stays.
    pub async fn undo(&self, user: &UserId, undo: Undo) -> Result<Undone> {
        self.run_undo(user, undo, false).await
    }

    /// What [`Self::undo`] would change, or why it would be refused. Nothing is changed.
    pub async fn preview_undo(&self, user: &UserId, undo: Undo) -> Result<Undone> {
        self.run_undo(user, undo, true).await
    }

    async fn run_undo(&self, user: &UserId, undo: Undo, dry_run: bool) -> Result<Undone> {
        if matches!(&undo, Undo::Commits(commits) if commits.is_empty()) {
            return Err(Error::invalid("commits", "must not be empty"));
        }
        let catalog = self.catalog.clone();
        let change = move |draft: &mut Draft| {
            match &undo {
                Undo::Session(id) => catalog.undo_session(draft, id)?,
                Undo::Commits(commits) => catalog.undo_commits(draft, commits)?,
            }
            let already_undone = draft.commit.operation.is_none();
            let facts = FactChanges::between(draft.base(), draft, &Scope(None));
            let sessions = draft.sessions.values().filter(|it| draft.has_put(&it.record.path()));
            let sessions = sessions.map(|session| session.id().clone()).collect();
            if dry_run {
                draft.reset();
            }
            Ok(Undone { commit: None, dry_run, already_undone, sessions, facts })
        };
        let written = self.catalog.write_naming_commit(user, change).await?;
        Ok(Undone { commit: written.commit, ..written.value })
    }
}

/// A file or a folder, or else everything outside `.diffmem`.
struct Scope(Option<MemoryPath>);

impl Scope {
    fn new(path: Option<&str>) -> Result<Self> {
        path.map(|path| MemoryPath::new(path.trim_end_matches('/'))).transpose().map(Self)
    }

    fn is_internal(&self) -> bool {
        self.0.as_ref().is_some_and(|path| path.as_str().starts_with(HIDDEN_FOLDER))
    }

    fn holds(&self, path: &MemoryPath) -> bool {
        self.0
            .as_ref()
            .map_or(!path.is_under(HIDDEN_FOLDER), |own| path == own || path.is_under(own.as_str()))
    }
}

type Placed<'a> = (&'a IndexedEntity, &'a Fact);

impl FactChanges {
    fn between(old: &View, new: &View, scope: &Scope) -> Self {
        let mut went = only_in(old, new, scope);
        let mut came = only_in(new, old, scope);
        let mut changed = Vec::new();
        let mut comparisons = 0;
        let mut pair = |went: &mut Vec<Placed>, find: &mut dyn FnMut(&Placed, &[Placed]) -> Option<usize>| {
            went.retain(|old| {
                let Some(new) = find(old, &came).map(|at| came.remove(at)) else { return true };
                changed.extend(shown(*old).zip(shown(new)).map(|(old, new)| Reworded { old, new }));
                false
            });
        };
        // Either may be the earlier, and after an undo it is the first that knows of both.
        let latest = |view: &View, (entity, fact): &Placed| {
            let ledger = &view.entities.get(&entity.path)?.ledger;
            Some(ledger.latest(ledger.get(&fact.id)?, None).id.clone())
        };
        let mut affordable = |count: usize| {
            comparisons += count;
            comparisons <= MAX_COMPARISONS
        };
        pair(&mut went, &mut |was, came| {
            let successor = latest(new, was);
            let follows = |it: &Placed| {
                successor.as_ref() == Some(&it.1.id) || latest(old, it).as_ref() == Some(&was.1.id)
            };
            affordable(came.len()).then(|| came.iter().position(follows))?
        });
        pair(&mut went, &mut |was, came| {
            affordable(came.len()).then(|| came.iter().position(|it| is_reworded(was, it)))?
        });
        let [removed, added] = [went, came].map(|facts| facts.into_iter().filter_map(shown).collect());
        Self { added, removed, changed, marked: marked_anew(old, new, scope) }
    }
}

fn marked_anew(old: &View, new: &View, scope: &Scope) -> Vec<FactRecord> {
    let pairs = new.entities.values().filter_map(|entity| Some((old.entities.get(&entity.path)?, entity)));
    let differing =
        pairs.filter(|(before, entity)| !Arc::ptr_eq(before, entity) && scope.holds(&entity.path));
    let facts = differing.flat_map(|(before, entity)| {
        let had_other_mark = |fact: &&Fact| {
            before.ledger.get(&fact.id).is_some_and(|it| it.is_current() && it.doubt() != fact.doubt())
        };
        entity.current().filter(had_other_mark).filter_map(|fact| shown((entity, fact)))
    });
    facts.collect()
}

fn shown((entity, fact): Placed) -> Option<FactRecord> {
    record(entity, fact, None)
}

fn only_in<'a>(view: &'a View, other: &'a View, scope: &Scope) -> Vec<Placed<'a>> {
    let differing = |view: &'a View, other: &'a View| {
        let is_shared =
            |it: &&Arc<IndexedEntity>| other.entities.get(&it.path).is_some_and(|twin| Arc::ptr_eq(it, twin));
        let entities = view.entities.values().filter(move |entity| !is_shared(entity));
        entities.flat_map(|entity| entity.current().map(move |fact| (&**entity, fact)))
    };
    let (own, theirs): (Vec<Placed>, Vec<Placed>) =
        (differing(view, other).collect(), differing(other, view).collect());
    // A merge keeps one of two twins, which then answers to both ids.
    let twins: HashMap<&FactId, &FactId> = [view, other]
        .iter()
        .flat_map(|view| view.entities.values())
        .flat_map(|entity| entity.ledger.merged())
        .collect();
    let id = |fact: &'a Fact| twins.get(&fact.id).copied().unwrap_or(&fact.id);
    let ids: HashSet<&FactId> = theirs.iter().map(|(_, fact)| id(fact)).collect();
    // Commits from before the ledgers have no lasting ids.
    let lines: HashSet<_> = theirs.iter().map(|(entity, fact)| (&entity.path, &fact.key)).collect();
    let is_there =
        |(entity, fact): &Placed<'a>| ids.contains(id(fact)) || lines.contains(&(&entity.path, &fact.key));
    own.into_iter().filter(|placed| scope.holds(&placed.0.path) && !is_there(placed)).collect()
}

/// Whether two lines under one heading share at least half of their words, as after an edit by hand.
fn is_reworded((old_entity, old): &Placed, (new_entity, new): &Placed) -> bool {
    if old_entity.path != new_entity.path || old.section != new.section {
        return false;
    }
    let [old, new] = [old, new].map(|fact| text::fold(&fact.key));
    let [old, new] = [&old, &new].map(|words| words.split(' ').collect::<HashSet<_>>());
    2 * old.intersection(&new).count() >= old.len().max(new.len())
}
