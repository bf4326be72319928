//! Gives new text the form and the place that the ontology has for it: sections, tasks and statuses.

use crate::base::ids::MemoryPath;
use crate::base::text;
use crate::document::body::{Place, section_key};
use crate::document::edit::{Action, status_of};
use crate::document::entity::{Entity, STATUS_SECTION, is_open_items};
use crate::document::file::INDEX_TITLE;
use crate::document::ledger::{Fact, fact_key};
use crate::document::ontology::{EntityType, Ontology};
use crate::document::tasks::{OPEN_ITEMS, Task, canonical_status};

#[derive(Clone, Copy)]
pub struct Wording<'a> {
    ontology: &'a Ontology,
    kind: &'a EntityType,
}

impl<'a> Wording<'a> {
    pub fn new(ontology: &'a Ontology, entity: &MemoryPath) -> Self {
        Self { ontology, kind: ontology.type_of(entity) }
    }

    pub fn place(&self, section: Option<&str>) -> Place {
        let title = text::one_line(section.unwrap_or_default().trim_start_matches(['#', ' ']));
        let key = section_key(&title);
        if key.is_empty() || key == section_key(INDEX_TITLE) || key == STATUS_SECTION {
            return Place::End;
        }
        Place::Section(self.kind.section(&title).map_or_else(|| text::clip(&title, 100), str::to_owned))
    }

    pub fn addition(&self, entity: &Entity, text: &str, place: &Place) -> Action {
        let has_status = || !self.kind.statuses.is_empty() || entity.status_fact().is_some();
        let among_tasks = match place {
            Place::Section(title) => is_open_items(title),
            Place::After(fact) => entity.ledger.get(fact).is_some_and(|fact| is_open_items(&fact.section)),
            Place::End => false,
        };
        let (text, place) = match self.status(text).filter(|_| has_status()) {
            Some(status) => (status, Place::Section(STATUS_SECTION.to_owned())),
            None if among_tasks => (self.task(text), place.clone()),
            None if Task::is_task(text) => (self.task(text), Place::Section(OPEN_ITEMS.to_owned())),
            None => (text.to_owned(), place.clone()),
        };
        Action::Add { text, place }
    }

    pub fn replacement(&self, old: &Fact, text: &str) -> Action {
        let text = if old.section == STATUS_SECTION {
            let bare = canonical_status(text, &self.kind.statuses).filter(|_| text.split(' ').count() <= 3);
            self.status(text)
                .or_else(|| Some(format!("status: {}", bare?)))
                .unwrap_or_else(|| text.to_owned())
        } else if Task::is_task(&old.text) || Task::is_task(text) {
            self.task(text)
        } else {
            text.to_owned()
        };
        Action::Replace { target: old.id.clone(), text }
    }

    /// Whether an addition needs no target: it is there already, or it is the status, or news of a known task.
    pub fn has_one_place(&self, entity: &Entity, action: &Action) -> bool {
        let Action::Add { text, place } = action else { return true };
        let key = fact_key(text);
        *place == Place::Section(STATUS_SECTION.to_owned())
            || entity.current().any(|fact| fact.key == key)
            || entity.ledger.lines_of_task(text).any(Fact::is_current)
    }

    fn status(&self, text: &str) -> Option<String> {
        let written = status_of(text)?;
        Some(format!("status: {}", canonical_status(written, &self.kind.statuses).unwrap_or(written)))
    }

    fn task(&self, text: &str) -> String {
        Task::canonical(text, &self.ontology.task_statuses)
    }
}
