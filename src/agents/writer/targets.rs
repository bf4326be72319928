//! The files that the model's names stand for.

use super::plan::{FilePlan, Target};
use super::replies::{Identified, Named};
use crate::base::ids::MemoryPath;
use crate::document::names::name_key;
use crate::document::session::Record;
use crate::state::{IndexedEntity, View};

pub const NAMES_OF_THE_PROFILE: [&str; 4] = ["user", "the user", "profile", "the profile"];

/// The files that a reply names, each under the name that it used.
pub struct Targets<'a> {
    view: &'a View,
    record: &'a Record,
    reply: &'a Identified,
    named: Vec<(&'a Named, Target)>,
}

impl Target {
    pub fn existing(entity: &IndexedEntity) -> Self {
        Self { path: entity.path.clone(), name: entity.name(), summary: String::new(), is_new: false }
    }

    pub fn profile(view: &View) -> Self {
        view.profile().map(Self::existing).unwrap_or_else(|| Self {
            path: view.profile_path.clone(),
            name: view.user.to_string(),
            summary: String::new(),
            is_new: true,
        })
    }
}

impl<'a> Targets<'a> {
    /// A name that exists is an update and any other a new file, whichever list it was in.
    pub fn new(view: &'a View, record: &'a Record, reply: &'a Identified) -> Self {
        let mut targets = Self { view, record, reply, named: Vec::new() };
        for named in &reply.entities {
            let target = targets.target_of(named);
            targets.named.push((named, target));
        }
        targets
    }

    /// With the model's description of each. A file may come twice.
    pub fn listed(&self) -> &[(&'a Named, Target)] {
        &self.named
    }

    /// The file that an update's `entity` means. A shared name means the new file, unless the reply tells the two apart.
    pub fn find(&self, name: &str) -> Option<Target> {
        let key = name_key(name);
        let is_used = |name: &str| self.reply.updates.iter().any(|it| it.entity.as_deref() == Some(name));
        let listed = self.named.iter().filter(|(named, target)| {
            name_key(&target.name) == key || (name_key(&named.name) == key && !is_used(&target.name))
        });
        let listed = listed.min_by_key(|(_, target)| !target.is_new).map(|(_, target)| target.clone());
        listed
            .or_else(|| self.view.named(name, None).map(Target::existing))
            .or_else(|| self.profile_named(name))
    }

    /// Gives the plan what the reply said of its file, where a later call has said nothing else.
    pub fn describe(&self, file: &mut FilePlan) {
        let described = self.named.iter().filter(|(_, target)| target.path == file.target.path);
        for (key, value) in described.flat_map(|(named, _)| &named.index.0) {
            file.index.0.entry(key).or_insert_with(|| value.clone());
        }
    }

    /// A profile that was given as a template stays as it is.
    pub fn is_closed(&self, path: &MemoryPath) -> bool {
        *path == self.view.profile_path
            && self.record.onboarding.as_ref().is_some_and(|it| it.template.is_some())
    }

    fn target_of(&self, named: &Named) -> Target {
        let kind = self.view.ontology.type_named(&named.kind);
        let existing = |name: &str| match named.is_to_create {
            // With an alias, the model means the entity that it was shown, whatever type it gives.
            true => (self.view.named_of_kind(name, kind))
                .or_else(|| self.view.named(name, kind).filter(|entity| entity.keys()[0] != name_key(name))),
            false => self.view.named(name, kind),
        };
        let is_another = |entity: &IndexedEntity| {
            let is_dated = self.view.ontology.type_of(&entity.path).dated;
            let is_another_day =
                named.date.is_some_and(|day| !entity.path.stem().starts_with(&day.to_string()));
            let is_told_apart_already = named.name.ends_with(')');
            named.is_to_create
                && ((named.is_namesake && !is_told_apart_already) || (is_dated && is_another_day))
        };
        let name = match existing(&named.name) {
            Some(entity) if is_another(entity) => self.name_apart(named),
            Some(entity) => return Target::existing(entity),
            None => named.name.clone(),
        };
        let is_of_kind =
            |target: &Target| !named.is_to_create || kind.is_none_or(|it| target.path.is_under(&it.folder));
        let earlier =
            self.named.iter().find(|(_, it)| name_key(&it.name) == name_key(&name) && is_of_kind(it));
        let same = earlier.map(|(_, target)| target.clone());
        let same = same.or_else(|| existing(&name).map(Target::existing));
        same.or_else(|| self.profile_named(&name)).unwrap_or_else(|| {
            let kind = kind.unwrap_or(&self.view.ontology.types[0]);
            let taken: Vec<_> = self.named.iter().map(|(_, target)| target.path.clone()).collect();
            // The path of a dated file has the day already.
            let stem = if kind.dated { &named.name } else { &name };
            let path = self.view.free_path(stem, kind, named.date.unwrap_or(self.record.date), &taken);
            Target { path, name, summary: named.summary.clone(), is_new: true }
        })
    }

    fn name_apart(&self, named: &Named) -> String {
        let detail = named.date.map(|day| day.to_string()).or_else(|| named.index.text("role"));
        format!("{} ({})", named.name, detail.unwrap_or_else(|| self.record.date.to_string()))
    }

    fn profile_named(&self, name: &str) -> Option<Target> {
        let (key, profile) = (name_key(name), Target::profile(self.view));
        let is_its_heading = key.starts_with("the profile, of ");
        (key == name_key(&profile.name) || NAMES_OF_THE_PROFILE.contains(&key.as_str()) || is_its_heading)
            .then_some(profile)
    }
}
