//! One state of a user's memory, parsed. A newer view shares every unchanged file with the one before it.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::indexed::{IndexedEntity, IndexedTimeline};
use super::indexed_session::IndexedSession;
use super::narrowing::Narrowings;
use super::talk::{LazyTalk, OlderTalk};
use super::vectors::SharedVectors;
use super::withdrawals::Withdrawals;
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, SessionId, UserId};
use crate::base::text;
use crate::base::text::encoding::NotText;
use crate::document::entity::Entity;
use crate::document::file::EntityFile;
use crate::document::index;
use crate::document::layout::FileKind;
use crate::document::ledger::{Fact, Heard, fact_key};
use crate::document::names::file_stem;
use crate::document::ontology::{EntityType, Ontology};
use crate::document::session::{Failure, Outcome, Record, Withdrawal};
use crate::document::traces::Traces;
use crate::document::user_settings::UserSettings;
use crate::store::{Branch, GitState, Log, is_editable};

pub const FORMAT: u32 = 1;
/// So many of the newest sessions are taken to be still going on.
const OPEN_SESSIONS: usize = 8;

/// How far a session has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SessionState {
    /// Archived and searchable, but no model has distilled all of it.
    Pending,
    /// Distilled. Its edits are visible and wait to be committed.
    Staged,
    /// Distilled and committed.
    Distilled,
    /// Taken back. Its transcript is kept, and is not recalled.
    Undone,
    /// Erased. Only its id is known.
    Forgotten,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    pub format: u32,
    pub user_id: UserId,
    /// Rises with each erasure. History from a lower epoch may hold erased text.
    pub epoch: u64,
    /// Without it, a file that is not UTF-8 is from a release that read Windows-1252.
    #[serde(default)]
    pub utf8: bool,
}

#[derive(Clone)]
pub struct View {
    pub user: UserId,
    pub profile_path: MemoryPath,
    pub ontology: Arc<Ontology>,
    /// `None` until the user's first commit.
    pub git_state: Option<GitState>,
    /// False for a memory that DiffMem wrote, until it is adopted.
    pub has_state: bool,
    pub epoch: u64,
    pub is_utf8: bool,
    /// The Markdown files that cannot be read for certain. A person may commit one with git.
    pub not_text: BTreeMap<MemoryPath, NotText>,
    pub traces: Arc<Traces>,
    pub settings: UserSettings,
    pub vectors: SharedVectors,
    /// With the profile, and with entities of which only the ledger is left.
    pub entities: BTreeMap<MemoryPath, Arc<IndexedEntity>>,
    pub sessions: Arc<BTreeMap<SessionId, Arc<IndexedSession>>>,
    pub(super) talk: Arc<LazyTalk>,
    pub(super) older_talk: OlderTalk,
    /// What has been read of the commits.
    pub log: Log,
    pub(super) withdrawals: Arc<OnceLock<Arc<Withdrawals>>>,
    pub(super) narrowings: Arc<Narrowings<Self>>,
    /// For each Markdown file that is no entity's, the keys of its lines. They tell a moved fact from a removed one.
    pub notes: BTreeMap<MemoryPath, Arc<HashSet<String>>>,
    pub outcomes: Arc<BTreeMap<SessionId, Arc<Outcome>>>,
    pub timeline: BTreeMap<MemoryPath, Arc<IndexedTimeline>>,
    /// The part of `followups.md` that is not generated.
    pub other_items: Vec<String>,
}

impl View {
    pub fn empty(user: UserId, ontology: Arc<Ontology>) -> Self {
        Self {
            profile_path: user.profile_path(),
            user,
            ontology,
            git_state: None,
            has_state: false,
            epoch: 0,
            is_utf8: false,
            not_text: BTreeMap::new(),
            traces: Arc::default(),
            settings: UserSettings::default(),
            vectors: SharedVectors::default(),
            entities: BTreeMap::new(),
            sessions: Arc::default(),
            talk: Arc::default(),
            older_talk: OlderTalk::default(),
            log: Log::default(),
            withdrawals: Arc::default(),
            narrowings: Arc::default(),
            notes: BTreeMap::new(),
            outcomes: Arc::default(),
            timeline: BTreeMap::new(),
            other_items: Vec::new(),
        }
    }

    /// Roughly the bytes of memory that the view takes once it is indexed.
    pub fn weight(&self) -> usize {
        let entities = self.entities.values().map(|entity| 4096 + 5 * entity.ledger.text().len());
        let sessions =
            self.sessions.values().map(|session| 2048 + 4 * session.bytes + 400 * session.turn_count);
        let timeline = self.timeline.values().map(|month| 3 * month.text.len());
        8192 + self.vectors.weight()
            + self.log.weight()
            + entities.chain(sessions).chain(timeline).sum::<usize>()
    }

    pub fn commit(&self) -> String {
        self.git_state.as_ref().map(GitState::id).unwrap_or_default()
    }

    pub(super) fn is_at(&self, state: &GitState) -> bool {
        self.git_state.as_ref().is_some_and(|own| own.is_same(state))
    }

    pub fn tip(&self) -> Result<&GitState> {
        self.git_state.as_ref().ok_or_else(|| Error::UnknownUser(self.user.clone()))
    }

    pub fn kind_of(&self, path: &MemoryPath) -> FileKind {
        FileKind::of(path, &self.profile_path, &self.ontology)
    }

    /// Whether writes make the file anew.
    pub fn is_generated(&self, path: &MemoryPath) -> bool {
        match self.kind_of(path) {
            FileKind::Index | FileKind::Guide => true,
            FileKind::Followups => self.ontology.followups_enabled,
            _ => false,
        }
    }

    /// A copy to change, whether or not it has a file or a ledger.
    pub fn entity_or_blank(&self, path: &MemoryPath) -> Entity {
        self.entities
            .get(path)
            .map_or_else(|| Entity::open(path.clone(), None, ""), |entity| Entity::clone(entity))
    }

    /// The text of any file, parsed or not.
    pub fn read(&self, branch: &Branch, path: &MemoryPath) -> Result<Option<String>> {
        self.git_state.as_ref().map_or(Ok(None), |git_state| branch.read(git_state, path))
    }

    pub fn is_entity(&self, path: &MemoryPath) -> bool {
        self.kind_of(path) == FileKind::Entity
    }

    /// Whether it is a person's Markdown file outside the entity folders.
    pub fn is_note(&self, path: &MemoryPath) -> bool {
        let may_be_anyones = matches!(self.kind_of(path), FileKind::Other | FileKind::Followups);
        may_be_anyones && is_editable(path) && !self.is_generated(path)
    }

    /// The notes that hold facts which were moved out of an entity's file.
    pub fn notes_with_facts(&self) -> Vec<&MemoryPath> {
        let facts = self.entities.values().flat_map(|entity| entity.ledger.facts());
        let set_aside: HashSet<&String> =
            facts.filter(|fact| fact.is_set_aside()).map(|fact| &fact.key).collect();
        let holding = self.notes.iter().filter(|(_, keys)| keys.iter().any(|key| set_aside.contains(key)));
        holding.map(|(path, _)| path).collect()
    }

    /// What must be kept out of recall and prompts.
    pub fn withdrawals(&self) -> &Arc<Withdrawals> {
        self.withdrawals.get_or_init(|| Arc::new(Withdrawals::of(self)))
    }

    pub(super) fn has_withdrawals(&self) -> bool {
        self.entities.values().any(|entity| entity.ledger.has_withdrawals())
    }

    pub fn entity(&self, path: &MemoryPath) -> Option<&IndexedEntity> {
        self.entities.get(path).map(Arc::as_ref).filter(|entity| entity.exists)
    }

    /// A user is onboarded once they have one.
    pub fn profile(&self) -> Option<&IndexedEntity> {
        self.entity(&self.profile_path)
    }

    /// The entities that have a file, without the profile.
    pub fn others(&self) -> impl Iterator<Item = &IndexedEntity> {
        self.entities
            .values()
            .map(Arc::as_ref)
            .filter(|entity| entity.exists && entity.path != self.profile_path)
    }

    /// The text of `index.md` on that day.
    pub fn index(&self, today: NaiveDate) -> String {
        let entries =
            self.others().map(|entity| (entity.memory_strength(today), entity.card().index_line.as_str()));
        index::render(&self.user, entries.collect(), today)
    }

    /// An entity with no file yet, from its type's template, with any ledger that is left at its path.
    pub fn begun_entity(&self, path: &MemoryPath, name: &str) -> Entity {
        let mut entity = self.entity_or_blank(path);
        let kind = self.ontology.type_of(path);
        entity.file =
            EntityFile::parse(&format!("{}\n", text::one_line(&format!("# {} {name}", kind.heading_prefix))));
        entity.file.complete(name, &kind.index_type);
        entity
    }

    /// A path for a new entity that no file has, and that is not `taken`.
    pub fn free_path(
        &self,
        name: &str,
        kind: &EntityType,
        date: NaiveDate,
        taken: &[MemoryPath],
    ) -> MemoryPath {
        let mut stem = file_stem(name);
        if kind.dated && stem.get(..10).is_none_or(|start| start.parse::<NaiveDate>().is_err()) {
            stem = format!("{date}_{stem}");
        }
        let mut path = MemoryPath::known(format!("{}/{stem}.md", kind.folder));
        let mut number = 1;
        while self.entity(&path).is_some() || taken.contains(&path) {
            number += 1;
            path = MemoryPath::known(format!("{}/{stem}_{number}.md", kind.folder));
        }
        path
    }

    pub fn fact(&self, id: &FactId) -> Result<(&IndexedEntity, &Fact)> {
        let found = self.entities.values().find_map(|entity| Some((entity.as_ref(), entity.ledger.get(id)?)));
        found.ok_or_else(|| Error::not_found("Fact", id))
    }

    /// Whether two facts are in one file, or one of them names the other's entity.
    pub fn may_be_about_the_same(&self, a: (&IndexedEntity, &Fact), b: (&IndexedEntity, &Fact)) -> bool {
        let names = |fact: &Fact, entity: &IndexedEntity| {
            let words = text::fold(&fact.key);
            let first_name = entity.card().mentions.first().and_then(|name| name.split(' ').next());
            let user = (entity.path == self.profile_path).then_some("user");
            let mut all = entity.card().mentions.iter().map(String::as_str).chain(first_name).chain(user);
            all.any(|name| text::find_phrase(&words, name).is_some())
                || text::links(&fact.text).any(|stem| stem == entity.path.stem())
        };
        a.0.path == b.0.path || names(a.1, b.0) || names(b.1, a.0)
    }

    pub fn session(&self, id: &SessionId) -> Result<&Arc<IndexedSession>> {
        self.sessions
            .get(id)
            .filter(|session| !session.record.is_forgotten())
            .ok_or_else(|| Error::not_found("Session", id))
    }

    /// In the order in which they were said. Onboarding with no date comes before all.
    pub fn sessions_by_date(&self) -> Vec<&Arc<IndexedSession>> {
        let mut sessions: Vec<_> = self.sessions.values().filter(|it| !it.record.is_forgotten()).collect();
        sessions.sort_by_cached_key(|session| {
            (!session.record.is_baseline(), session.record.date, session.record.place_in_day())
        });
        sessions
    }

    pub fn next_arrival(&self) -> usize {
        self.sessions.values().map(|session| session.record.arrival + 1).max().unwrap_or_default()
    }

    /// How far the conversations have come.
    pub fn heard(&self) -> Heard {
        let mut lines: Vec<_> = self.sessions.values().map(|it| (it.record.arrival, it)).collect();
        lines.sort_by_key(|(arrival, _)| std::cmp::Reverse(*arrival));
        let lines =
            lines.into_iter().take(OPEN_SESSIONS).map(|(arrival, it)| (arrival, it.record.line_count()));
        Heard { next_arrival: self.next_arrival(), lines: lines.collect() }
    }

    pub fn distilled_lines(&self, session: &SessionId) -> usize {
        self.outcomes.get(session).map_or(0, |outcome| outcome.lines)
    }

    pub fn pending_sessions(&self) -> impl Iterator<Item = &Arc<IndexedSession>> {
        self.sessions.values().filter(|session| self.state(&session.record) == SessionState::Pending)
    }

    /// Why the last attempt at what is pending of the session failed.
    pub fn failure<'a>(&self, session: &'a Record) -> Option<&'a Failure> {
        session
            .failure
            .as_ref()
            .filter(|failure| failure.after_line == self.distilled_lines(&session.session_id))
    }

    pub fn state(&self, session: &Record) -> SessionState {
        if let Some(withdrawal) = session.withdrawn {
            if withdrawal == Withdrawal::Undone { SessionState::Undone } else { SessionState::Forgotten }
        } else if self.distilled_lines(&session.session_id) < session.line_count() {
            SessionState::Pending
        } else if self.git_state.iter().flat_map(GitState::staged).any(|id| *id == session.session_id) {
            SessionState::Staged
        } else {
            SessionState::Distilled
        }
    }
}

#[cfg(test)]
impl View {
    /// The memory of a user `ada` that has these entity files, each given as its path and its text.
    pub fn of_files(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let ontology = Ontology::built_in("personal").unwrap();
        let mut view = Self::empty(UserId::new("ada").unwrap(), Arc::new(ontology));
        for (path, text) in files {
            let entity = Entity::open(MemoryPath::known(path.as_ref()), Some(text.as_ref()), "");
            view.entities.insert(entity.path.clone(), Arc::new(IndexedEntity::new(entity)));
        }
        view
    }
}

/// The [`fact_key`] of each line of a Markdown file.
pub(super) fn note_keys(text: &str) -> HashSet<String> {
    let file = EntityFile::parse(text);
    let status = file.status().map(|status| fact_key(&format!("status: {status}")));
    file.body.lines().map(|line| fact_key(line.text)).chain(status).collect()
}

/// Whether or not it has a file or a ledger there.
pub fn read_entity(branch: &Branch, git_state: &GitState, path: &MemoryPath) -> Result<Entity> {
    let ledger = branch.read(git_state, &Entity::ledger_path(path))?.unwrap_or_default();
    Ok(Entity::open(path.clone(), branch.read(git_state, path)?.as_deref(), &ledger))
}
