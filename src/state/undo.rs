//! Taking back a session or commits, by fact: their events leave the ledgers, and the Markdown follows.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Catalog, Draft};
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, SessionId};
use crate::document::entity::Entity;
use crate::document::layout::{FileKind, STATE_FILE};
use crate::document::ledger::{Event, EventKind, Provenance, Review, Source};
use crate::document::revert::revert_lines;
use crate::document::session::Withdrawal;
use crate::document::{links, tasks, timeline};
use crate::store::{Branch, Files, GitState, History, LoggedCommit, Operation, is_editable};

/// Pairs of files whose merge was undone, one pair a line, with a tab between the paths.
pub const KEPT_APART_FILE: &str = ".diffmem/kept-apart.txt";
pub const LISTING_SUBJECT: &str = "rebuild master index.md";

/// One commit's change.
struct Step {
    before: GitState,
    after: GitState,
    /// Each entity that it changed, before and after.
    entities: Vec<[Entity; 2]>,
    files: Vec<MemoryPath>,
}

struct Undoing<'a> {
    draft: &'a mut Draft,
    branch: Branch<'a>,
    history: &'a History<'a>,
    entities: BTreeMap<MemoryPath, Entity>,
    /// Entities whose file stays even with no fact in it, or else goes.
    had_file: BTreeMap<MemoryPath, bool>,
    files: Files,
}

impl Catalog {
    /// Nothing changes if the session was undone before.
    pub fn undo_session(&self, draft: &mut Draft, id: &SessionId) -> Result<()> {
        let history = self.history(draft)?;
        let mut undoing = Undoing::new(self, draft, &history)?;
        undoing.session(id)?;
        undoing.finish()
    }

    /// Takes the ids of commits, or their starts. Those that were undone before are passed over.
    pub fn undo_commits(&self, draft: &mut Draft, ids: &[String]) -> Result<()> {
        let history = self.history(draft)?;
        let (commits, mut places) = (history.commits()?, BTreeSet::new());
        for id in ids {
            let at = history.position(id)?;
            // The last commit of a tool's run changes only the index, and stands for the run.
            let tool = commits[at].subject().strip_suffix(LISTING_SUBJECT).unwrap_or("\n");
            let earlier = std::iter::successors(Some(at), |at| commits[*at].parents.first().copied()).skip(1);
            let is_of_run =
                |subject: &str| subject.strip_prefix(tool).is_some_and(|rest| rest != LISTING_SUBJECT);
            places.extend(earlier.take_while(|at| is_of_run(commits[*at].subject())).chain([at]));
        }
        let (mut undoing, undone) = (Undoing::new(self, draft, &history)?, history.undone()?);
        for at in places.into_iter().filter(|at| !undone.contains(commits[*at].op())) {
            undoing.commit(at)?;
        }
        undoing.finish()
    }
}

impl<'a> Undoing<'a> {
    fn new(catalog: &'a Catalog, draft: &'a mut Draft, history: &'a History<'a>) -> Result<Self> {
        let (branch, (entities, had_file, files)) = (catalog.store.branch(&draft.user)?, Default::default());
        Ok(Self { draft, branch, history, entities, had_file, files })
    }

    fn session(&mut self, id: &SessionId) -> Result<()> {
        let mut record = self.draft.session(id)?.record.clone();
        if record.withdrawn.is_some() || self.files.contains_key(&record.path()) {
            return Ok(());
        }
        let ops = self.draft.outcomes.get(id).map(|outcome| outcome.operations.clone()).unwrap_or_default();
        self.drop_events(&|event| {
            event.provenance.session.as_ref() == Some(id) || ops.contains(&event.provenance.op)
        });
        let (commits, undone) = (self.history.commits()?, self.history.undone()?);
        let own =
            commits.iter().enumerate().filter(|(_, commit)| self.session_of(commit).as_ref() == Some(id));
        let mut renamed = Vec::new();
        for (at, commit) in own.collect::<Vec<_>>() {
            if commit.operation() != Some(Operation::Undo) && !undone.contains(commit.op()) {
                self.draft.commit.undoes.push(commit.op().to_owned());
                if !commit.parents.is_empty() {
                    let mut step = self.step(at, at)?;
                    renamed.extend(self.move_back(&mut step));
                    self.revert_entities(&step);
                    self.revert_other_items(&step)?;
                }
            }
        }
        for (origin, arrived) in &renamed {
            let repoint = |text: &str| links::repoint(text, |key| links::leads_to(key, arrived), origin);
            let base = self.draft.base().clone();
            for other in base.entities.values().filter(|it| it.path != *arrived && it.refers_to(arrived)) {
                self.entity(&other.path)
                    .file
                    .rewrite_references(&repoint, Some((arrived.stem(), origin.stem())));
            }
        }
        for path in self.draft.base().clone().timeline.keys() {
            let old = self.now(path)?.unwrap_or_default();
            let mut new =
                timeline::revised(&old, |session, line| (session != Some(id)).then(|| line.to_owned()));
            for (origin, arrived) in &renamed {
                new = links::repoint(&new, |key| links::leads_to(key, arrived), origin);
            }
            if new != old {
                self.files.insert(path.clone(), (!new.trim().is_empty()).then(|| new.into()));
            }
        }
        record.withdrawn = Some(Withdrawal::Undone);
        self.files.insert(record.path(), Some(super::draft::json_file(&record).into()));
        self.draft.describe(Operation::Undo, format!("Undo session {id}"));
        self.draft.commit.session = Some(id.clone());
        Ok(())
    }

    fn commit(&mut self, at: usize) -> Result<()> {
        let commits = self.history.commits()?;
        let (commit, operation) = (&commits[at], commits[at].operation());
        let refuse =
            |why: &str| Err(Error::Conflict(format!("Commit {} cannot be undone: {why}", commit.id)));
        if let Some(id) = self.session_of(commit).filter(|id| self.stands_for_session(commit, id)) {
            return self.session(&id);
        }
        if operation == Some(Operation::Transcript) && commit.session().is_none() {
            return self.sessions_archived_by(at);
        }
        if commit.parents.len() > 1 {
            return refuse("it is a merge; name the commits that it brought in");
        } else if matches!(
            operation,
            Some(
                Operation::Forget
                    | Operation::Import
                    | Operation::Adopt
                    | Operation::Migrate
                    | Operation::Discard
                    | Operation::Stage
            )
        ) {
            return refuse("it changed no fact itself");
        } else if self.branch.blob(&self.history.state_at(at)?, &MemoryPath::known(STATE_FILE))?.is_none() {
            return refuse("it is from before this memory had ledgers; name its session instead");
        }
        let recorder = self.recorder(at)?;
        let step = self.step(at, recorder)?;
        if operation == Some(Operation::Undo) {
            if !self.restore(&step)? {
                return refuse("it is an undo, and its files have changed since");
            }
        } else {
            self.unwind(&step, commits[recorder].op(), commits[recorder].operation())?;
        }
        self.draft
            .commit
            .undoes
            .extend(BTreeSet::from([at, recorder]).iter().map(|at| commits[*at].op().to_owned()));
        self.draft.describe(Operation::Undo, format!("Undo: {}", commit.subject()));
        Ok(())
    }

    /// Turns of several days arrive in one commit, as a session for each day.
    fn sessions_archived_by(&mut self, at: usize) -> Result<()> {
        let (base, changed) = (self.draft.base().clone(), self.step(at, at)?.files);
        let changed: HashSet<&MemoryPath> = changed.iter().collect();
        for session in base.sessions.values().filter(|session| !session.record.is_forgotten()) {
            if changed.contains(&session.record.path()) {
                self.session(session.id())?;
            }
        }
        if !self.files.is_empty() {
            let commit = &self.history.commits()?[at];
            self.draft.describe(Operation::Undo, format!("Undo: {}", commit.subject()));
            self.draft.commit.undoes.push(commit.op().to_owned());
            self.draft.commit.session = None;
        }
        Ok(())
    }

    /// A session that a merge renamed has its old id in its commits, and their operations in its outcome.
    fn session_of(&self, commit: &LoggedCommit) -> Option<SessionId> {
        let named = commit.session()?;
        let prefix = format!("{named}.");
        let later = self.draft.outcomes.range(named.clone()..).map(|(_, outcome)| outcome);
        let renamed = later
            .take_while(|outcome| outcome.session_id.as_str().starts_with(named.as_str()))
            .filter(|outcome| outcome.session_id.as_str().starts_with(&prefix))
            .find(|outcome| outcome.operations.iter().any(|op| op == commit.op()));
        Some(renamed.map_or(named, |outcome| outcome.session_id.clone()))
    }

    /// A transcript's commit does, and so does the one commit that distilled a session.
    fn stands_for_session(&self, commit: &LoggedCommit, id: &SessionId) -> bool {
        let parts = self.draft.outcomes.get(id).map_or(0, |outcome| outcome.operations.len());
        match commit.operation() {
            Some(Operation::Transcript) => self.draft.sessions.contains_key(id),
            Some(Operation::Session | Operation::Onboard | Operation::Stage) => parts == 1,
            _ => false,
        }
    }

    /// The commit that holds this one's events: itself, or for a person's own commit the next, if it did nothing else.
    fn recorder(&self, at: usize) -> Result<usize> {
        let commits = self.history.commits()?;
        let follows = |next: &usize| {
            commits[*next].parents == [at] && commits[*next].operation() == Some(Operation::Edit)
        };
        let Some(next) = (0..at).rfind(follows).filter(|_| commits[at].operation().is_none()) else {
            return Ok(at);
        };
        let changes =
            self.branch.changes(Some(&self.history.state_at(at)?), &self.history.state_at(next)?)?;
        let is_edit = |path: &MemoryPath| is_editable(path) && !self.draft.is_generated(path);
        Ok(if changes.iter().any(|change| is_edit(&change.path)) { at } else { next })
    }

    fn step(&self, first: usize, last: usize) -> Result<Step> {
        let before = self.history.state_before(first)?;
        let (after, mut entities, mut files) = (self.history.state_at(last)?, BTreeSet::new(), Vec::new());
        for path in self.branch.changes(Some(&before), &after)?.into_iter().map(|change| change.path) {
            match self.draft.kind_of(&path) {
                FileKind::Entity => drop(entities.insert(path)),
                FileKind::Ledger(entity) if self.draft.is_entity(&entity) => drop(entities.insert(entity)),
                FileKind::Index | FileKind::State | FileKind::Staged => {}
                _ => files.push(path),
            }
        }
        let open = |git_state, path| super::read_entity(&self.branch, git_state, path);
        let entities = entities.iter().map(|path| Ok([open(&before, path)?, open(&after, path)?]));
        Ok(Step { entities: entities.collect::<Result<_>>()?, before, after, files })
    }

    fn unwind(&mut self, step: &Step, op: &str, operation: Option<Operation>) -> Result<()> {
        let side = |side: usize| step.entities.iter().map(move |pair| &pair[side]);
        let known: HashSet<FactId> =
            side(0).flat_map(|entity| entity.ledger.events()).map(|event| event.fact).collect();
        let came = |id: &FactId| !known.contains(id) && side(1).any(|entity| entity.ledger.get(id).is_some());
        let is_current =
            |entity: &Entity, id: &FactId| entity.ledger.get(id).is_some_and(|fact| fact.is_current());
        let went = |id: &FactId| {
            side(0).any(|entity| is_current(entity, id)) && !side(1).any(|entity| is_current(entity, id))
        };
        // A person's own commit has no operation, and was recorded by a later one.
        self.drop_events(&|event| {
            let is_by_hand = operation.is_none() && event.provenance.source == Source::Manual;
            event.provenance.op == op
                || (event.begins() && came(&event.fact))
                || (is_by_hand && event.ends() && went(&event.fact))
        });
        for [origin, left] in &step.entities {
            for [_, arrived] in step.entities.iter().filter(|[other, _]| other.path != origin.path) {
                let moved = |id| left.ledger.get(id).is_none() && arrived.ledger.get(id).is_some();
                if origin.ledger.facts().iter().any(|fact| moved(&fact.id)) {
                    let events = self.entity(&arrived.path).ledger.give_back(&origin.ledger, &arrived.ledger);
                    self.entity(&origin.path).ledger.receive(&events);
                    if operation == Some(Operation::Consolidate) && !left.exists {
                        self.keep_apart(&origin.path, &arrived.path)?;
                    }
                }
            }
        }
        self.revert_entities(step);
        side(1).for_each(|entity| self.overrule_reviews(entity, op));
        self.revert_other_items(step)?;
        step.files.iter().try_for_each(|path| self.revert_file(step, path))
    }

    /// Gives each file that a session renamed its old path, with all that it has gained since, and takes it out of the step.
    fn move_back(&mut self, step: &mut Step) -> Vec<(MemoryPath, MemoryPath)> {
        let mut renamed = Vec::new();
        for [origin, _] in step.entities.iter().filter(|[before, after]| before.exists && !after.exists) {
            let has_its_facts =
                |it: &Entity| origin.ledger.facts().iter().any(|fact| it.ledger.get(&fact.id).is_some());
            let arrival = step.entities.iter().find(|[before, after]| !before.exists && has_its_facts(after));
            let Some([_, arrived]) = arrival else { continue };
            let is_in_place = self.entity(&arrived.path).exists && !self.entity(&origin.path).exists;
            renamed.push((origin.path.clone(), arrived.path.clone(), is_in_place));
            if is_in_place {
                let blank = Entity::open(arrived.path.clone(), None, "");
                let mut entity = std::mem::replace(self.entity(&arrived.path), blank);
                entity.path = origin.path.clone();
                entity.revert_file(origin, arrived);
                *self.entity(&origin.path) = entity;
            }
        }
        step.entities
            .retain(|[it, _]| renamed.iter().all(|(from, to, _)| it.path != *from && it.path != *to));
        renamed.into_iter().filter(|(.., is_moved)| *is_moved).map(|(from, to, _)| (from, to)).collect()
    }

    fn drop_events(&mut self, goes: &dyn Fn(&Event) -> bool) {
        let paths: BTreeSet<MemoryPath> =
            self.draft.entities.keys().chain(self.entities.keys()).cloned().collect();
        for path in paths {
            let stored = || self.draft.entities.get(&path).map(|entity| &entity.ledger);
            let ledger = self.entities.get(&path).map(|entity| &entity.ledger).or_else(stored);
            if let Some(rest) =
                ledger.filter(|it| it.events().any(|event| goes(&event))).map(|it| it.without(goes))
            {
                self.entity(&path).replace_ledger(rest);
            }
        }
    }

    fn revert_entities(&mut self, step: &Step) {
        for [before, after] in &step.entities {
            let entity = self.entity(&before.path);
            match (before.exists, after.exists, entity.exists) {
                (true, true, true) => entity.revert_file(before, after),
                // If it was deleted later, it comes back only for a fact that does.
                (true, _, false) => (entity.file, entity.exists) = (before.file.clone(), !after.exists),
                _ => {}
            }
            let was_empty = before.exists && before.ledger.facts().is_empty();
            if !before.exists || was_empty {
                self.had_file.insert(before.path.clone(), was_empty);
            }
        }
    }

    /// Keeps the next reflection from making the same repair.
    fn overrule_reviews(&mut self, after: &Entity, op: &str) {
        let provenance = Provenance::new(&self.draft.commit.op, Some(self.draft.today()), Source::Manual);
        for event in after.ledger.events().filter(|event| event.provenance.op == op) {
            let EventKind::Review { review: Some(review) } = event.kind else { continue };
            let entity = self.entity(&after.path);
            if entity.ledger.get(&event.fact).is_some_and(|fact| fact.doubt().is_none()) {
                let reason = "the repair was undone".to_owned();
                let review = Review { is_doubted: false, reason, citations: Vec::new(), ..review };
                entity.review(&event.fact, Some(review), &provenance);
            }
        }
    }

    fn keep_apart(&mut self, one: &MemoryPath, other: &MemoryPath) -> Result<()> {
        let file = MemoryPath::known(KEPT_APART_FILE);
        let pairs = format!("{}{one}\t{other}\n", self.now(&file)?.unwrap_or_default());
        self.files.insert(file, Some(pairs.into()));
        Ok(())
    }

    fn revert_other_items(&mut self, step: &Step) -> Result<()> {
        let path = MemoryPath::known(tasks::FOLLOWUPS_FILE);
        let items = |git_state| {
            self.branch.read(git_state, &path).map(|it| tasks::other_items(&it.unwrap_or_default()))
        };
        let sides = [items(&step.before)?, items(&step.after)?, self.draft.other_items.clone()];
        let [before, after, now] =
            sides.each_ref().map(|items| Vec::from_iter(items.iter().map(String::as_str)));
        self.draft
            .set_other_items(revert_lines(&before, &after, &now).into_iter().map(str::to_owned).collect());
        Ok(())
    }

    /// Markdown is reverted line by line. Any other file is put back only if it has not changed since.
    fn revert_file(&mut self, step: &Step, path: &MemoryPath) -> Result<()> {
        let (before, after) = (self.branch.read(&step.before, path)?, self.branch.read(&step.after, path)?);
        let reverted = match self.now(path)? {
            _ if self.draft.is_generated(path) => return Ok(()),
            now if now == after => {
                self.branch.blob(&step.before, path)?.map(|it| self.branch.bytes(it)).transpose()?
            }
            Some(now) if is_editable(path) && after.is_some() => {
                let sides = [before.unwrap_or_default(), after.unwrap_or_default(), now];
                let [before, after, now] =
                    sides.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
                let ended =
                    |line: &str| if line.ends_with('\n') { line.to_owned() } else { format!("{line}\n") };
                Some(revert_lines(&before, &after, &now).into_iter().map(ended).collect::<String>().into())
            }
            _ => return Ok(()),
        };
        self.files.insert(path.clone(), reverted);
        Ok(())
    }

    /// An undo has no events to drop, so it is undone by putting its files back. `false` if they have changed since.
    fn restore(&mut self, step: &Step) -> Result<bool> {
        let state =
            |entity: &Entity| (entity.exists.then(|| entity.file.render()), entity.ledger.text().to_owned());
        for [before, after] in &step.entities {
            if state(&std::mem::replace(self.entity(&before.path), before.clone())) != state(after) {
                return Ok(false);
            }
            self.had_file.insert(before.path.clone(), before.exists);
        }
        self.revert_other_items(step)?;
        step.files.iter().try_for_each(|path| self.revert_file(step, path)).map(|()| true)
    }

    fn entity(&mut self, path: &MemoryPath) -> &mut Entity {
        self.entities.entry(path.clone()).or_insert_with(|| self.draft.entity_or_blank(path))
    }

    fn now(&self, path: &MemoryPath) -> Result<Option<String>> {
        match self.files.get(path) {
            Some(file) => Ok(file.as_deref().map(crate::base::text::encoding::read_history)),
            None => self.draft.read(&self.branch, path),
        }
    }

    fn finish(self) -> Result<()> {
        if self.draft.commit.operation.is_none() {
            return Ok(());
        }
        for (path, mut entity) in self.entities {
            let has_facts = entity.current().next().is_some();
            if has_facts && entity.file.render().is_empty() {
                entity.file = self.draft.begun_entity(&path, &entity.name()).file;
            }
            entity.follow_ledger();
            let stays_empty = self.had_file.get(&path).copied().unwrap_or(!entity.ledger.facts().is_empty());
            let stays = has_facts || path == self.draft.profile_path || (entity.exists && stays_empty);
            let reread = Entity::open(
                path.clone(),
                stays.then(|| entity.file.render()).as_deref(),
                entity.ledger.text(),
            );
            if reread.has_unsaved_events() {
                return Err(Error::Conflict(format!(
                    "The undo would change other facts of {path}; edit that by hand"
                )));
            }
            self.draft.put_entity(reread);
        }
        self.files.into_iter().for_each(|(path, file)| self.draft.put_file(path, file));
        self.draft.render_listings();
        Ok(())
    }
}
