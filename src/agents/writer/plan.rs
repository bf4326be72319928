//! What the model decided, as data that can be applied to whatever the newest state turns out to be.

use std::collections::HashMap;

use serde_json::Map;

use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;
use crate::document::descriptor::Descriptor;
use crate::document::edit::{Changes, Edit, EditOutcome, Stale};
use crate::document::entity::Entity;
use crate::document::ledger::{Fact, Provenance, fact_key};
use crate::document::names::name_key;
use crate::document::session::{Aside, Record};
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
    pub new_name: Option<NewName>,
    pub dropped_aliases: Vec<String>,
    /// A person asked to have the entity itself forgotten, so its file goes with its facts.
    pub is_forgotten: bool,
    /// Create the file even with no facts.
    pub keep_empty: bool,
}

#[derive(Clone, Debug)]
pub struct NewName {
    pub name: String,
    /// The old one stays as an alias.
    pub keeps_old: bool,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// The operation, session and date that its facts carry.
    pub provenance: Provenance,
    pub files: Vec<FilePlan>,
    pub summaries: Vec<String>,
    pub asides: Vec<Aside>,
    /// From the ontology's own prompts, if it has them.
    pub timeline: Option<String>,
    pub other_items: Option<Vec<String>>,
}

/// What applying a plan did.
#[derive(Default)]
pub struct Effects {
    pub changes: Changes,
    pub files: Vec<Touched>,
    /// With the topics; see [`Fact::is_topic`].
    pub withdrawn: Vec<Fact>,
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
            new_name: None,
            dropped_aliases: Vec::new(),
            is_forgotten: false,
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
        self.change_names(entity);
        let withdrawn = self.edits.iter().filter_map(|edit| entity.ledger.get(edit.withdraws()?));
        for fact in withdrawn.filter(|fact| fact.is_withdrawn()) {
            effects.changes.withdrawn += usize::from(!fact.is_topic());
            effects.withdrawn.push(fact.clone());
        }
        outcomes.iter().for_each(|outcome| effects.changes.count(outcome));
        effects.changes.unplaced += self.unplaced;
        let mut lines: Vec<_> =
            outcomes.iter().filter_map(|outcome| before_and_after(entity, outcome)).collect();
        lines.extend(self.new_name.as_ref().map(|new| (None, Some(format!("Is called {}", new.name)))));
        let name = self.new_name.as_ref().map_or(name, |new| &new.name).clone();
        match effects.files.iter_mut().find(|file| file.target.path == *path) {
            Some(file) => file.lines.extend(lines),
            None if lines.is_empty() && entity.exists == existed => {}
            None => effects
                .files
                .push(Touched { target: Target { name, is_new: !existed, ..self.target.clone() }, lines }),
        }
        Ok(())
    }

    fn change_names(&self, entity: &mut Entity) {
        if let Some(NewName { name, keeps_old }) = &self.new_name {
            let old = entity.name();
            entity.file.rename(&old, name);
            if *keeps_old {
                entity.file.describe(&Descriptor(Map::from_iter([("aliases".to_owned(), old.into())])), &[]);
            } else {
                entity.file.drop_alias(&old);
            }
        }
        self.dropped_aliases.iter().for_each(|alias| entity.file.drop_alias(alias));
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
    let text = |id: &FactId| entity.ledger.get(id).filter(|it| !it.is_withdrawn()).map(|it| it.marked(None));
    let change = match outcome {
        EditOutcome::Added(new) => (None, text(new)),
        EditOutcome::Replaced { old, new } => (text(old), text(new)),
        EditOutcome::Removed(old) => (text(old), None),
        _ => (None, None),
    };
    (change != (None, None)).then_some(change)
}

impl Plan {
    pub fn new(provenance: Provenance) -> Self {
        Self {
            provenance,
            files: Vec::new(),
            summaries: Vec::new(),
            asides: Vec::new(),
            timeline: None,
            other_items: None,
        }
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
        // A model's account of a request to forget would name the topic.
        let text = match &self.timeline {
            _ if !effects.withdrawn.is_empty() => effects.summary("").render(),
            Some(entry) => entry.clone(),
            None => effects.summary(&self.summaries.join(" ")).render(),
        };
        if !text.is_empty() {
            let tag = if session.onboarding.is_some() { " [Onboarding]" } else { "" };
            draft.add_to_timeline(&Entry::new(session.last_day(), &session.session_id, tag, &text));
        }
        for Target { path, .. } in self.files.iter().filter(|file| file.is_forgotten).map(|file| &file.target)
        {
            if draft.entity(path).is_some_and(|entity| entity.current().next().is_none()) {
                draft.entity_mut(path).exists = false;
                draft.put_file(path.clone(), None);
            }
        }
        for file in self.files.iter().filter(|file| file.new_name.is_some()) {
            draft.move_to_its_name(&file.target.path);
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
