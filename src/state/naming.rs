//! Which entity a name means.

use std::collections::{BTreeSet, HashMap};

use super::{IndexedEntity, View};
use crate::base::ids::MemoryPath;
use crate::document::names::name_key;
use crate::document::ontology::EntityType;

impl View {
    /// The entity, or the profile, that a name means: by its name, then an alias, then its file's stem or path.
    pub fn named(&self, name: &str, kind: Option<&EntityType>) -> Option<&IndexedEntity> {
        best_named(self.profile().into_iter().chain(self.others()), name, kind)
    }

    /// The same, but never one of another type: Florence the person is not Florence the place. The profile has every type.
    pub fn named_of_kind(&self, name: &str, kind: Option<&EntityType>) -> Option<&IndexedEntity> {
        self.named(name, kind).filter(|entity| self.is_of_kind(entity, name, kind))
    }

    fn is_of_kind(&self, entity: &IndexedEntity, name: &str, kind: Option<&EntityType>) -> bool {
        kind.is_none_or(|kind| entity.path.is_under(&kind.folder))
            || entity.path == self.profile_path
            || name.contains('/')
    }
}

/// The files that each name may mean, for a write that looks up many names.
pub struct Directory(HashMap<String, BTreeSet<MemoryPath>>);

impl Directory {
    pub fn of(view: &View) -> Self {
        let mut directory = Self(HashMap::new());
        view.others().for_each(|entity| directory.add(entity));
        directory
    }

    pub fn add(&mut self, entity: &IndexedEntity) {
        let path = &entity.path;
        let of_file = [path.stem(), path.link(), path.as_str()].map(str::to_owned);
        for name in entity.keys().iter().cloned().chain(of_file) {
            self.0.entry(name).or_default().insert(path.clone());
        }
    }

    /// As [`View::named_of_kind`].
    pub fn named_of_kind<'a>(
        &self,
        view: &'a View,
        name: &str,
        kind: Option<&EntityType>,
    ) -> Option<&'a IndexedEntity> {
        let listed = [name_key(name).as_str(), name.trim()].map(|name| self.0.get(name));
        let paths: BTreeSet<&MemoryPath> = listed.into_iter().flatten().flatten().collect();
        let candidates =
            view.profile().into_iter().chain(paths.into_iter().filter_map(|path| view.entity(path)));
        best_named(candidates, name, kind).filter(|entity| view.is_of_kind(entity, name, kind))
    }
}

fn best_named<'a>(
    entities: impl Iterator<Item = &'a IndexedEntity>,
    name: &str,
    kind: Option<&EntityType>,
) -> Option<&'a IndexedEntity> {
    let key = name_key(name);
    let name = name.trim();
    let rank = |entity: &IndexedEntity| {
        let path = &entity.path;
        // Most are ruled out without finding their stem.
        let is_file = path.link().ends_with(name) && [path.stem(), path.link()].contains(&name);
        let by_file = (is_file || path.as_str() == name).then_some(2);
        let how = entity.keys().iter().position(|known| *known == key).map(|at| at.min(1)).or(by_file)?;
        Some((how, kind.is_some_and(|kind| !path.is_under(&kind.folder))))
    };
    let ranked = entities.filter_map(|entity| Some((rank(entity)?, entity)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, entity)| entity)
}
