//! Changes to a view, gathered in memory. Ledgers, `index.md` and `followups.md` follow from them by themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;

use super::indexed::IndexedEntity;
use super::view::{FORMAT, State, View};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, SessionId, random_id};
use crate::base::text::encoding;
use crate::document::edit::Changes;
use crate::document::entity::Entity;
use crate::document::layout::{FileKind, SETTINGS_FILE, STATE_FILE};
use crate::document::ledger::{Provenance, Source};
use crate::document::ontology::GUIDE_FILE;
use crate::document::session::{Aside, Outcome, Record, Session};
use crate::document::time_of_day::TimeOfDay;
use crate::document::user_settings::UserSettings;
use crate::document::{index, tasks, timeline};
use crate::store::{Commit, Files, Operation, Transaction};

const STEMS_IN_SUBJECT: usize = 8;

/// What a write does about staged sessions.
#[derive(Clone, Debug, PartialEq)]
pub enum Staging {
    /// They are published first if the write changes memory files, and otherwise stay.
    AsNeeded,
    /// This write is staged after them.
    Stage,
    PublishUpTo(SessionId),
    Discard,
    /// They stay, since this write changes nothing that they mean.
    Leave,
}

/// Reads as the view with its entity edits applied.
pub struct Draft {
    base: Arc<View>,
    view: View,
    now: DateTime<Utc>,
    files: Files,
    /// Commits that were set apart. A draft that has any writes those alone.
    pub(super) checkpoints: Vec<(Commit, Files)>,
    edited: BTreeSet<MemoryPath>,
    last_arrival: Option<usize>,
    /// Edited entities whose file is not ours to render.
    by_hand: BTreeSet<MemoryPath>,
    /// The changed files' stems are added to a subject that ends in `|`.
    pub commit: Commit,
    pub staging: Staging,
}

impl Draft {
    pub fn new(base: Arc<View>, now: DateTime<Utc>) -> Self {
        let commit = Commit {
            subject: String::new(),
            operation: None,
            op: random_id(),
            session: None,
            date: base.settings.day_at(now),
            undoes: Vec::new(),
        };
        Self {
            view: View::clone(&base),
            base,
            now,
            files: Files::new(),
            checkpoints: Vec::new(),
            edited: BTreeSet::new(),
            last_arrival: None,
            by_hand: BTreeSet::new(),
            commit,
            staging: Staging::AsNeeded,
        }
    }

    pub fn base(&self) -> &Arc<View> {
        &self.base
    }

    /// Drops every change.
    pub fn reset(&mut self) {
        *self = Self::new(self.base.clone(), self.now);
    }

    /// In the user's time zone.
    pub fn today(&self) -> NaiveDate {
        self.settings.day_at(self.now)
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.now
    }

    /// For what a caller states or does in this very write.
    pub fn said_now(&self, source: Source) -> Provenance {
        let time = TimeOfDay { said: Some(self.now), received: Some(self.now) };
        Provenance { time, ..Provenance::new(&self.commit.op, Some(self.today()), source) }
    }

    pub fn describe(&mut self, operation: Operation, subject: impl Into<String>) {
        self.commit.operation = Some(operation);
        self.commit.subject = subject.into();
    }

    pub fn belongs_to(&mut self, session: &Record) {
        self.commit.session = Some(session.session_id.clone());
        self.commit.date = session.date;
    }

    pub fn entity_mut(&mut self, path: &MemoryPath) -> &mut Entity {
        self.edited.insert(path.clone());
        let blank = || Arc::new(IndexedEntity::new(Entity::open(path.clone(), None, "")));
        Arc::make_mut(self.view.entities.entry(path.clone()).or_insert_with(blank)).edit()
    }

    /// The entity at the path, begun from its type's template if it has no file. The first fact makes it exist.
    pub fn start_entity(&mut self, path: &MemoryPath, name: &str) -> &mut Entity {
        if self.entity(path).is_none() {
            *self.entity_mut(path) = self.begun_entity(path, name);
        }
        self.entity_mut(path)
    }

    pub fn ensure_profile(&mut self) {
        if self.profile().is_none() {
            let path = self.profile_path.clone();
            let name = self.user.to_string();
            self.start_entity(&path, &name).exists = true;
        }
    }

    /// The `arrival` for a new session.
    pub fn take_arrival(&mut self) -> usize {
        let next = self.last_arrival.map_or_else(|| self.next_arrival(), |last| last + 1);
        *self.last_arrival.insert(next)
    }

    pub fn has_put(&self, path: &MemoryPath) -> bool {
        self.files.contains_key(path)
    }

    pub fn put_session(&mut self, session: &Session) {
        self.put(session.record.transcript_path(), session.transcript.clone());
        self.put_record(&session.record);
    }

    pub fn put_record(&mut self, record: &Record) {
        self.put_json(record.path(), record);
    }

    /// Notes that this operation distilled the session up to a line.
    pub fn mark_distilled(&mut self, session: &SessionId, lines: usize, changes: Changes, asides: &[Aside]) {
        self.mark_distilled_by(&self.commit.op.clone(), session, lines, changes, asides);
    }

    pub(super) fn mark_distilled_by(
        &mut self,
        op: &str,
        session: &SessionId,
        lines: usize,
        changes: Changes,
        asides: &[Aside],
    ) {
        let mut outcome = Outcome {
            session_id: session.clone(),
            lines,
            operations: Vec::new(),
            changes,
            asides: asides.to_vec(),
        };
        if let Some(earlier) = self.outcomes.get(session) {
            outcome.operations.clone_from(&earlier.operations);
            outcome.changes.add(earlier.changes);
            outcome.asides.extend(&earlier.asides);
        }
        outcome.operations.push(op.to_owned());
        self.put_json(Outcome::path(session), &outcome);
    }

    pub fn add_to_timeline(&mut self, entry: &timeline::Entry) {
        let path = timeline::path(entry.date);
        let before = self.timeline.get(&path).map_or("", |month| month.text.trim_end());
        let text = format!("{before}\n\n{}\n", entry.text);
        self.put(path, text.trim_start_matches('\n').to_owned());
    }

    /// Passes each month, with what this draft has added to it, through `change`.
    pub(super) fn rewrite_timeline(&mut self, change: &dyn Fn(&str) -> String) {
        let mut months: BTreeMap<_, _> =
            self.timeline.iter().map(|(path, month)| (path.clone(), month.text.clone())).collect();
        for (path, bytes) in self.files.iter().filter(|(path, _)| self.kind_of(path) == FileKind::Timeline) {
            months.extend(bytes.as_deref().map(|bytes| (path.clone(), encoding::read_history(bytes))));
        }
        for (path, old) in months {
            let new = change(&old);
            if new != old {
                self.put(path, new);
            }
        }
    }

    pub fn set_other_items(&mut self, items: Vec<String>) {
        self.view.other_items = items;
    }

    /// Writes or removes a file as it is.
    pub fn put_file(&mut self, path: MemoryPath, content: Option<Vec<u8>>) {
        self.files.insert(path, content);
    }

    /// Writes the entity and its ledger exactly as they are. The listings are left for [`Self::render_listings`].
    pub fn put_entity(&mut self, entity: Entity) {
        self.put_file(entity.path.clone(), entity.exists.then(|| entity.file.render().into()));
        self.put_events(&entity.path, entity.ledger.text());
        self.view.entities.insert(entity.path.clone(), Arc::new(IndexedEntity::new(entity)));
    }

    fn put_events(&mut self, entity: &MemoryPath, events: &str) {
        self.put_file(Entity::ledger_path(entity), (!events.is_empty()).then(|| events.into()));
    }

    pub(super) fn put_state(&mut self, epoch: u64) {
        let utf8 = self.is_utf8 || self.not_text.is_empty();
        let state = State { format: FORMAT, user_id: self.user.clone(), epoch, utf8 };
        self.put_json(MemoryPath::known(STATE_FILE), &state);
    }

    pub fn put_settings(&mut self, settings: UserSettings) {
        if settings != self.settings {
            self.put_json(MemoryPath::known(SETTINGS_FILE), &settings);
            self.view.settings = settings;
        }
    }

    pub(super) fn mark_as_utf8(&mut self) {
        self.view.is_utf8 = true;
        self.put_state(self.epoch);
    }

    /// Removes a file with its ledger, whose events must have moved elsewhere.
    pub fn remove_entity(&mut self, path: &MemoryPath) {
        self.files.extend([(path.clone(), None), (Entity::ledger_path(path), None)]);
        self.view.entities.remove(path);
    }

    /// Sets the files that were put so far apart as a commit of their own, and gives its operation's id.
    pub fn checkpoint(&mut self, operation: Operation, subject: String) -> String {
        self.describe(operation, subject);
        self.checkpoints.push((self.commit.clone(), std::mem::take(&mut self.files)));
        std::mem::replace(&mut self.commit.op, random_id())
    }

    /// Stores the ledger of an entity whose file is not ours to render.
    pub(super) fn put_ledger(&mut self, entity: Entity) {
        let path = entity.path.clone();
        if self.is_entity(&path) {
            *self.entity_mut(&path) = entity;
            self.by_hand.insert(path);
        } else if !entity.ledger.text().is_empty() {
            self.put(Entity::ledger_path(&path), entity.ledger.text().to_owned());
        }
    }

    /// Takes files as a person left them in the worktree, byte for byte, and dates what they committed themselves.
    pub fn take_hand_edits(&mut self, edits: Files) {
        self.describe(Operation::Edit, "Edit by hand |");
        let committed = self.entities.values().filter(|entity| entity.has_unsaved_events());
        let mut texts: BTreeMap<_, _> = committed
            .map(|entity| (entity.path.clone(), entity.exists.then(|| entity.file.render())))
            .collect();
        for (path, bytes) in edits.iter().filter(|(path, _)| self.is_entity(path) || self.is_note(path)) {
            texts.insert(path.clone(), bytes.as_deref().map(encoding::read_history));
        }
        self.record_hand_edits(texts);
        self.files.extend(edits);
    }

    pub(super) fn write_to(mut self, transaction: &mut Transaction) -> Result<()> {
        if !self.checkpoints.is_empty() {
            transaction.publish(None)?;
            return self.checkpoints.iter().try_for_each(|(commit, files)| transaction.commit(commit, files));
        }
        self.render_entities()?;
        if !self.has_state && !self.files.is_empty() {
            self.put_state(transaction.first_epoch(&self.user)?);
            if self.git_state.is_none() {
                self.put(MemoryPath::known(GUIDE_FILE), self.ontology.guide.clone());
            }
        }
        self.name_changed_files();
        let is_archive = |path: &MemoryPath| self.kind_of(path).is_archive();
        match &self.staging {
            Staging::Stage if !self.files.is_empty() => return transaction.stage(&self.commit, &self.files),
            Staging::Discard => return transaction.discard_staged(&self.commit, &self.files),
            Staging::Leave => {}
            _ if !self.files.keys().all(is_archive) => transaction.publish(None)?,
            Staging::PublishUpTo(session) => transaction.publish(Some(session))?,
            Staging::AsNeeded | Staging::Stage => {}
        }
        transaction.commit(&self.commit, &self.files)
    }

    fn render_entities(&mut self) -> Result<()> {
        let base = self.base.clone();
        let ontology = self.ontology.clone();
        let mut any_changed = self.other_items != base.other_items;
        for path in self.edited.clone() {
            let by_hand = self.by_hand.contains(&path);
            let entity = self.entity_mut(&path);
            let state =
                |entity: &Entity| (entity.exists.then(|| entity.file.render()), entity.ledger.text().len());
            if !by_hand && state(entity) == base.entities.get(&path).map_or((None, 0), |old| state(old)) {
                continue;
            }
            any_changed = true;
            let ledger = entity.ledger.text().to_owned();
            if entity.exists && !by_hand {
                if let Some(why) = base.not_text.get(&path) {
                    return Err(Error::Conflict(format!("{path} {why}; save it as UTF-8, and try again")));
                }
                entity.file.complete(&entity.name(), &ontology.type_of(&path).index_type);
                let file = entity.file.render();
                self.put(path.clone(), file);
            }
            if !ledger.is_empty() || by_hand {
                self.put_events(&path, &ledger);
            }
        }
        if any_changed {
            self.render_listings();
        }
        Ok(())
    }

    pub fn render_listings(&mut self) {
        let mut listings = vec![(index::INDEX_FILE, self.index(self.today()))];
        if self.ontology.followups_enabled {
            let text = tasks::render_followups(
                &self.with_tasks(),
                &self.ontology.task_statuses,
                &self.other_items,
                self.now,
            );
            listings.push((tasks::FOLLOWUPS_FILE, text));
        }
        for (path, text) in listings {
            self.files.entry(MemoryPath::known(path)).or_insert(Some(text.into()));
        }
    }

    /// The entities that have Open Items: in the ontology's folder order, and the profile last.
    pub fn with_tasks(&self) -> Vec<&Entity> {
        let all = self.others().chain(self.profile()).filter(|entity| entity.card().has_tasks);
        let mut entities: Vec<&Entity> = all.map(Deref::deref).collect();
        let types = &self.ontology.types;
        entities.sort_by_key(|entity| {
            types.iter().take_while(|kind| !entity.path.is_under(&kind.folder)).count()
        });
        entities
    }

    fn name_changed_files(&mut self) {
        if let Some(subject) = self.commit.subject.strip_suffix(" |") {
            let is_generated =
                |path: &str| path.starts_with('.') || [index::INDEX_FILE, GUIDE_FILE].contains(&path);
            let paths = self.files.keys().filter(|path| !is_generated(path.as_str()));
            let stems: Vec<&str> = paths.take(STEMS_IN_SUBJECT).map(MemoryPath::stem).collect();
            let stems = if stems.is_empty() { "no file changed".to_owned() } else { stems.join(", ") };
            self.commit.subject = format!("{subject} | {stems}");
        }
    }

    fn put(&mut self, path: MemoryPath, text: String) {
        self.files.insert(path, Some(text.into()));
    }

    fn put_json(&mut self, path: MemoryPath, value: &impl Serialize) {
        self.put(path, json_file(value));
    }
}

pub fn json_file(value: &impl Serialize) -> String {
    format!("{}\n", serde_json::json!(value))
}

impl Deref for Draft {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}
