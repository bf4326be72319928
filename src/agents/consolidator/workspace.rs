//! The draft that the tools work on, and the one gate through which their changes pass.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::answers::{Answers, Question};
use super::{Consolidation, Tool, ToolReport, dedupe, link, reabsorb, redistribute};
use crate::base::error::{Error, Result};
use crate::base::ids::MemoryPath;
use crate::base::text;
use crate::document::entity::Entity;
use crate::document::index::INDEX_FILE;
use crate::document::ledger::Fact;
use crate::document::links::{self, leads_to};
use crate::document::tasks::FOLLOWUPS_FILE;
use crate::state::{Catalog, Draft, KEPT_APART_FILE, LISTING_SUBJECT};
use crate::store::Operation;

const OPERATION: Operation = Operation::Consolidate;

pub struct Workspace<'a> {
    pub draft: &'a mut Draft,
    pub asked: &'a Consolidation,
    answers: &'a Answers,
    /// Markdown that is neither an entity nor generated: the timeline, old commitments, and people's own notes.
    pub notes: BTreeMap<MemoryPath, String>,
    /// The ledgers of the old commitments.
    pub note_ledgers: HashMap<MemoryPath, String>,
    /// The entity files of each commit in the window.
    pub changed_together: Vec<Vec<MemoryPath>>,
    /// By a stem in lower case, the files that may refer to it, so that a merge need not read them all.
    referrers: HashMap<String, BTreeSet<MemoryPath>>,
    /// By a stem in lower case, the files that have it.
    namesakes: HashMap<String, BTreeSet<MemoryPath>>,
    /// The stems that ordinary Markdown links lead to. Those cannot be repointed without changing a fact's text.
    pinned: HashSet<String>,
    /// The lines of [`KEPT_APART_FILE`].
    kept_apart: HashSet<String>,
    pub report: ToolReport,
    pub open: Vec<Question>,
    /// No line may move out of these or into them.
    pub held: HashSet<MemoryPath>,
    settled: HashSet<String>,
}

/// One commit's worth of change.
#[derive(Default)]
pub struct Change {
    pub entities: Vec<Entity>,
    /// A file that goes, and where links to it lead from now on.
    pub removal: Option<(MemoryPath, MemoryPath)>,
}

impl<'a> Workspace<'a> {
    pub fn open(
        catalog: &Catalog,
        draft: &'a mut Draft,
        asked: &'a Consolidation,
        answers: &'a Answers,
    ) -> Result<Self> {
        let tip = draft.git_state.clone().filter(|_| draft.profile().is_some());
        let tip = tip.ok_or_else(|| Error::UnknownUser(draft.user.clone()))?;
        let branch = catalog.store.branch(&draft.user)?;
        let is_generated =
            |path: &str| path == INDEX_FILE || (path == FOLLOWUPS_FILE && draft.ontology.followups_enabled);
        let (mut notes, mut note_ledgers) = (BTreeMap::new(), HashMap::new());
        for (path, blob) in branch.markdown_files(&tip)? {
            if path.is_under(reabsorb::FOLDER) {
                note_ledgers.extend(
                    branch.read(&tip, &Entity::ledger_path(&path))?.map(|ledger| (path.clone(), ledger)),
                );
            }
            if !draft.is_entity(&path) && !is_generated(path.as_str()) {
                notes.insert(path, branch.text(blob)?);
            }
        }
        let window = if answers.has_model && asked.tools.contains(&Tool::Link) { asked.window } else { 0 };
        let changed_together =
            branch.recent_changes(&tip, window, &format!("{OPERATION}("), &|path| draft.is_entity(path))?;
        let (referrers, namesakes, pinned, open, held, settled) = Default::default();
        let kept_apart = branch.read(&tip, &MemoryPath::known(KEPT_APART_FILE))?.unwrap_or_default();
        let report = ToolReport::new(Tool::Link);
        let mut workspace = Self {
            draft,
            asked,
            answers,
            notes,
            note_ledgers,
            changed_together,
            referrers,
            namesakes,
            pinned,
            kept_apart: kept_apart.lines().map(str::to_owned).collect(),
            report,
            open,
            held,
            settled,
        };
        let files: Vec<_> = workspace.draft.entities.keys().chain(workspace.notes.keys()).cloned().collect();
        files.iter().for_each(|path| workspace.index(path));
        Ok(workspace)
    }

    pub fn run(&mut self, tool: Tool) -> ToolReport {
        self.report = ToolReport::new(tool);
        match tool {
            Tool::Reabsorb => reabsorb::run(self),
            Tool::Dedupe => dedupe::run(self),
            Tool::Redistribute => redistribute::run(self),
            Tool::Link => link::run(self),
        }
        if tool != Tool::Link && !self.report.operations.is_empty() {
            self.draft.render_listings();
            self.commit(LISTING_SUBJECT);
        }
        self.report.clone()
    }

    /// Whether a merge of the two was undone.
    pub fn keeps_apart(&self, [one, other]: &[MemoryPath; 2]) -> bool {
        [format!("{one}\t{other}"), format!("{other}\t{one}")]
            .iter()
            .any(|pair| self.kept_apart.contains(pair))
    }

    pub fn has_model(&self) -> bool {
        self.answers.has_model
    }

    /// Whether rules must do a model's work. One that is only out of tokens is waited for.
    pub fn is_unaided(&self) -> bool {
        !self.answers.is_model_set
    }

    /// The model's reply, if there is one to act on. Otherwise it notes why not, or that the question is open.
    ///
    /// The files of a question with no answer are held, so that the next run asks the same about them.
    pub fn answer(
        &mut self,
        key: String,
        files: &[MemoryPath],
        question: impl FnOnce(&Draft, String) -> Question,
    ) -> Option<&'a Value> {
        let about = &about(files);
        if self.answers.given.get(&key).map_or(!self.answers.settled.contains(&key), Result::is_err) {
            self.held.extend(files.iter().cloned());
        }
        match self.answers.given.get(&key) {
            Some(Ok(reply)) => {
                self.settled.insert(key);
                return Some(reply);
            }
            Some(Err(why)) => self.report.errors.push(format!("{about}: {why}")),
            None if self.answers.settled.contains(&key) => self.settle(key),
            None if !self.has_model() => {
                self.skip(about, "it needs a model, and there is none or its token limit is reached")
            }
            None => {
                self.report.errors.push(format!("{about}: the run ended before the model was asked"));
                self.open.push(question(self.draft, key));
            }
        }
        None
    }

    /// Keeps later runs from asking this.
    pub fn settle(&mut self, key: String) {
        self.settled.insert(key);
    }

    /// Has the next run ask this again.
    pub fn reopen(&mut self, key: &str) {
        self.settled.remove(key);
    }

    pub fn was_settled(&self, key: &str) -> bool {
        self.answers.settled.contains(key)
    }

    pub fn settled(self) -> HashSet<String> {
        self.settled
    }

    pub fn skip(&mut self, about: &str, why: &str) {
        self.report.skipped.push(format!("{about}: {why}"));
    }

    /// A copy of the entity to change, in the present format.
    pub fn checkout(&self, path: &MemoryPath) -> Option<Entity> {
        let mut entity = Entity::clone(self.draft.entity(path)?);
        entity.file.complete(&entity.name(), &self.draft.ontology.type_of(path).index_type);
        Some(entity)
    }

    /// Puts the change in the draft, unless reading it back shows a fact, its provenance or a link to be lost.
    pub fn apply(&mut self, about: &str, mut change: Change) -> bool {
        let notes = match &change.removal {
            Some((_, to)) if !links::can_be_linked(to.link()) => {
                self.skip(about, "no link can lead to a file of that name");
                return false;
            }
            Some((from, _)) if self.pinned.contains(&from.stem().to_lowercase()) => {
                self.skip(about, &format!("a [text](file) link leads to {from}; make it a wikilink first"));
                return false;
            }
            Some((from, to)) => self.repoint(from, to, &mut change.entities),
            None => Vec::new(),
        };
        let reread = |entity: &Entity| {
            Entity::open(entity.path.clone(), Some(&entity.file.render()), entity.ledger.text())
        };
        let after: Vec<Entity> = change.entities.iter().map(reread).collect();
        let paths =
            after.iter().map(|entity| &entity.path).chain(change.removal.as_ref().map(|(from, _)| from));
        let mut before =
            paths.filter_map(|path| self.draft.entities.get(path)).flat_map(|entity| entity.ledger.facts());
        let is_kept = |old: &Fact| {
            after.iter().filter_map(|entity| entity.ledger.get(&old.id)).any(|new| keeps(old, new))
        };
        if after.iter().any(Entity::has_unsaved_events) || !before.all(is_kept) {
            self.skip(about, "refused, since a fact would have been lost or changed");
            return false;
        }
        if let Some((from, _)) = &change.removal {
            self.notes.remove(from);
            self.namesakes.entry(from.stem().to_lowercase()).or_default().remove(from);
            self.draft.remove_entity(from);
        }
        for (path, text) in notes {
            self.draft.put_file(path.clone(), Some(text.clone().into()));
            self.notes.insert(path.clone(), text);
            self.index(&path);
        }
        for entity in after {
            let path = entity.path.clone();
            self.draft.put_entity(entity);
            self.index(&path);
        }
        true
    }

    /// Makes one commit of what has been applied since the last.
    pub fn commit(&mut self, subject: &str) {
        let subject = format!("{OPERATION}({}): {subject}", self.report.tool.name());
        self.report.operations.push(self.draft.checkpoint(OPERATION, subject));
    }

    /// Adds the entities that link to `from` to the change, and gives the notes that do, all repointed.
    fn repoint(
        &mut self,
        from: &MemoryPath,
        to: &MemoryPath,
        entities: &mut Vec<Entity>,
    ) -> Vec<(MemoryPath, String)> {
        let stem = from.stem().to_lowercase();
        let others: Vec<_> =
            self.namesakes.get(&stem).into_iter().flatten().filter(|path| *path != from).collect();
        let moves = |key: &str| leads_to(key, from) && !others.iter().any(|other| leads_to(key, other));
        let repointed = |text: &str| links::repoint(text, moves, to);
        let mut notes = Vec::new();
        for path in self.referrers.get(&stem).into_iter().flatten().filter(|path| *path != from) {
            match (self.notes.get(path), self.draft.entity(path)) {
                (Some(text), _) => notes.push((path.clone(), repointed(text))),
                (_, Some(entity)) if entities.iter().all(|own| own.path != *path) => {
                    entities.push(Entity::clone(entity))
                }
                _ => {}
            }
        }
        for entity in entities {
            entity.file.rewrite_references(&repointed, others.is_empty().then_some((from.stem(), to.stem())));
        }
        let other_items = self.draft.other_items.iter().map(|item| repointed(item)).collect();
        self.draft.set_other_items(other_items);
        notes
    }

    fn index(&mut self, path: &MemoryPath) {
        let entity = self.draft.entity(path);
        let Some(text) = entity.map(|entity| entity.file.render()).or_else(|| self.notes.get(path).cloned())
        else {
            return;
        };
        let linked = text::WIKILINK
            .captures_iter(&text)
            .map(|link| text::link_stem(&links::target_key(&link[1])).to_owned());
        let named =
            entity.into_iter().flat_map(|entity| entity.file.references()).map(|stem| stem.to_lowercase());
        for stem in linked.chain(named) {
            self.referrers.entry(stem).or_default().insert(path.clone());
        }
        self.pinned.extend(links::plainly_linked(&text));
        self.namesakes.entry(path.stem().to_lowercase()).or_default().insert(path.clone());
    }
}

pub fn about(files: &[MemoryPath]) -> String {
    files.iter().map(MemoryPath::as_str).collect::<Vec<_>>().join(" and ")
}

/// Whether `new` says what `old` did, stands as it did, and has all its evidence.
fn keeps(old: &Fact, new: &Fact) -> bool {
    let has_witness = |provenance| new.provenances().any(|kept| kept == provenance);
    new.key == old.key && new.status(None) == old.status(None) && old.provenances().all(has_witness)
}
