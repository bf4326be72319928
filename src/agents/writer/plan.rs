//! What the model decided, as data that can be applied to whatever the newest state turns out to be.

use std::collections::HashMap;

use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;
use crate::document::descriptor::Descriptor;
use crate::document::edit::{Changes, Edit, EditOutcome, Stale};
use crate::document::entity::Entity;
use crate::document::ledger::{Provenance, fact_key};
use crate::document::names::name_key;
use crate::document::session::Record;
use crate::document::timeline::{Entry, Summary};
use crate::state::Draft;

/// A file that a session writes to.
#[derive(Clone, Debug)]
pub struct Target {
    pub path: MemoryPath,
    pub name: String,
    pub summary: String,
    pub is_new: bool,
}

#[derive(Clone, Debug)]
pub struct FilePlan {
    pub target: Target,
    /// A new file that was written in one piece, with the provenance of each of its facts by key.
    pub whole: Option<(String, HashMap<String, Provenance>)>,
    pub edits: Vec<Edit>,
    pub unplaced: usize,
    pub index: Descriptor,
    /// Create the file even with no facts.
    pub keep_empty: bool,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// The operation, session and date that its facts carry.
    pub provenance: Provenance,
    pub files: Vec<FilePlan>,
    pub summaries: Vec<String>,
    /// From the ontology's own prompts, if it has them.
    pub timeline: Option<String>,
    pub other_items: Option<Vec<String>>,
}

/// What applying a plan did.
#[derive(Default)]
pub struct Effects {
    pub changes: Changes,
    pub files: Vec<Touched>,
}

pub struct Touched {
    pub target: Target,
    /// Each change as the text before and after it.
    pub lines: Vec<(Option<String>, Option<String>)>,
}

impl FilePlan {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            whole: None,
            edits: Vec::new(),
            unplaced: 0,
            index: Descriptor::default(),
            keep_empty: false,
        }
    }

    pub fn apply(
        &self,
        draft: &mut Draft,
        fallback: &Provenance,
        effects: &mut Effects,
    ) -> Result<(), Stale> {
        let Target { path, name, is_new, .. } = &self.target;
        let existed = draft.entity(path).is_some();
        let is_ours =
            *path == draft.profile_path || draft.named(name, None).is_some_and(|found| found.path == *path);
        if (existed && (self.whole.is_some() || (*is_new && !is_ours))) || (!existed && !is_new) {
            return Err(Stale);
        }
        let index = self.own_index(draft);
        let fields = draft.ontology.type_of(path).fields.clone();
        let entity = draft.start_entity(path, name);
        let mut outcomes = Vec::new();
        if let Some((text, provenances)) = &self.whole {
            entity.rewrite(Some(text), |fact| provenances.get(&fact_key(fact)).unwrap_or(fallback).clone());
            entity.mark_doubtful();
            entity.file.set_title(name);
            outcomes.extend(entity.in_order().map(|fact| EditOutcome::Added(fact.id.clone())));
        }
        for edit in &self.edits {
            outcomes.push(entity.apply(edit)?);
        }
        entity.exists |= self.keep_empty;
        entity.file.describe(&index, &fields);
        outcomes.iter().for_each(|outcome| effects.changes.count(outcome));
        effects.changes.unplaced += self.unplaced;
        let lines: Vec<_> = outcomes.iter().filter_map(|outcome| before_and_after(entity, outcome)).collect();
        match effects.files.iter_mut().find(|file| file.target.path == *path) {
            Some(file) => file.lines.extend(lines),
            None if lines.is_empty() && entity.exists == existed => {}
            None => effects
                .files
                .push(Touched { target: Target { is_new: !existed, ..self.target.clone() }, lines }),
        }
        Ok(())
    }

    /// The descriptor without aliases that are another entity's name, which would send its news here.
    fn own_index(&self, draft: &Draft) -> Descriptor {
        let mut index = self.index.clone();
        let mut aliases = index.list("aliases");
        aliases.extend(index.text("name"));
        aliases.retain(|alias| {
            let key = name_key(alias);
            !draft
                .others()
                .chain(draft.profile())
                .any(|other| other.path != self.target.path && other.keys()[0] == key)
        });
        index.0.insert("aliases".into(), aliases.into());
        index
    }
}

fn before_and_after(entity: &Entity, outcome: &EditOutcome) -> Option<(Option<String>, Option<String>)> {
    let text = |id: &FactId| entity.ledger.get(id).map(|fact| fact.marked(None));
    match outcome {
        EditOutcome::Added(new) => Some((None, text(new))),
        EditOutcome::Replaced { old, new } => Some((text(old), text(new))),
        EditOutcome::Removed(old) => Some((text(old), None)),
        _ => None,
    }
}

impl Plan {
    pub fn new(provenance: Provenance) -> Self {
        Self { provenance, files: Vec::new(), summaries: Vec::new(), timeline: None, other_items: None }
    }

    pub fn apply(&self, draft: &mut Draft, session: &Record) -> Result<Effects, Stale> {
        let mut effects = Effects::default();
        draft.commit.op.clone_from(&self.provenance.op);
        for file in &self.files {
            file.apply(draft, &self.provenance, &mut effects)?;
        }
        draft.ensure_profile();
        if let Some(items) = &self.other_items {
            draft.set_other_items(items.clone());
        }
        let text =
            self.timeline.clone().unwrap_or_else(|| effects.summary(&self.summaries.join(" ")).render());
        if !text.is_empty() {
            let tag = if session.onboarding.is_some() { " [Onboarding]" } else { "" };
            draft.add_to_timeline(&Entry::new(session.last_day(), &session.session_id, tag, &text));
        }
        Ok(effects)
    }
}

impl Effects {
    fn summary<'a>(&self, event: &'a str) -> Summary<'a> {
        let names = |is_new: bool| {
            let files = self.files.iter().filter(|file| file.target.is_new == is_new);
            files.map(|file| file.target.name.clone()).collect()
        };
        let changes = self.files.iter().flat_map(|file| {
            file.lines.iter().map(|(old, new)| {
                let change = match (old, new) {
                    (Some(old), Some(new)) => format!("{new} (was: {old})"),
                    (Some(old), None) => format!("removed: {old}"),
                    (None, new) => new.clone().unwrap_or_default(),
                };
                format!("{}: {}", file.target.name, text::clip(&change, 300))
            })
        });
        let links = self.files.iter().map(|file| format!("[[{}]]", file.target.path.link())).collect();
        Summary { event, created: names(true), updated: names(false), changes: changes.collect(), links }
    }

    /// The changes in the manner of a unified diff, for an ontology's own timeline prompt.
    pub fn diff(&self) -> String {
        let mut diff = String::new();
        for Touched { target, lines } in &self.files {
            let old = if target.is_new { "/dev/null".to_owned() } else { format!("a/{}", target.path) };
            diff.push_str(&format!("--- {old}\n+++ b/{}\n", target.path));
            for (old, new) in lines {
                diff.extend(
                    old.iter()
                        .map(|old| format!("-{old}\n"))
                        .chain(new.iter().map(|new| format!("+{new}\n"))),
                );
            }
        }
        diff
    }
}
