//! Giving an entity's file another path, with its ledger and the links to it.

use super::Draft;
use crate::base::ids::MemoryPath;
use crate::document::entity::Entity;
use crate::document::links::{self, leads_to};

impl Draft {
    /// Moves the file to the path that its title gives. It stays where a link to it could not follow.
    pub fn move_to_its_name(&mut self, from: &MemoryPath) {
        let Some(entity) = self.entity(from).filter(|_| *from != self.profile_path) else { return };
        let day = from.stem().get(..10).and_then(|start| start.parse().ok()).unwrap_or(self.today());
        let to = self.free_path(&entity.name(), self.ontology.type_of(from), day, &[]);
        let is_there_already = to.stem().strip_prefix(from.stem()).is_some_and(|rest| rest == "_2");
        if is_there_already || self.entities.contains_key(&to) || !self.can_repoint(from, &to) {
            return;
        }
        let mut moved = Entity::clone(entity);
        moved.path = to.clone();
        self.remove_entity(from);
        *self.entity_mut(&to) = moved;

        let repoint = |text: &str| links::repoint(text, |key| leads_to(key, from), &to);
        let referrers = self.entities.values().filter(|entity| entity.refers_to(from));
        for path in referrers.map(|entity| entity.path.clone()).collect::<Vec<_>>() {
            self.entity_mut(&path).file.rewrite_references(&repoint, Some((from.stem(), to.stem())));
        }
        self.set_other_items(self.other_items.iter().map(|item| repoint(item)).collect());
        self.rewrite_timeline(&repoint);
    }

    /// A person's own notes are not ours to change, nor is a `[text](file)` link, nor one that may mean another file.
    fn can_repoint(&self, from: &MemoryPath, to: &MemoryPath) -> bool {
        let stem = from.stem().to_lowercase();
        let pins = |entity: &Entity| {
            (entity.path != *from && entity.path.stem().to_lowercase() == stem)
                || entity.current().any(|fact| links::plainly_linked(&fact.text).any(|linked| linked == stem))
        };
        self.notes.is_empty()
            && links::can_be_linked(to.link())
            && !self.entities.values().any(|entity| pins(entity))
    }
}
