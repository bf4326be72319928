//! What a person meant by changing a file: which lines they moved, reworded, replaced or took back.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::draft::Draft;
use super::rewording::Wording;
use super::view::note_keys;
use crate::base::ids::{FactId, MemoryPath};
use crate::document::entity::{Entity, STATUS_SECTION};
use crate::document::ledger::{EventKind, Fact, Provenance, Reason, Source};
use crate::document::revision::follow_moves;

/// A removed line is compared with this many new ones at most, so that a huge edit stays linear.
const CANDIDATES: usize = 16;

type Entities = BTreeMap<MemoryPath, Entity>;

impl Draft {
    /// Records the facts that came and went with these texts. A text of `None` is a file that was deleted.
    pub(super) fn record_hand_edits(&mut self, texts: BTreeMap<MemoryPath, Option<String>>) {
        if texts.is_empty() {
            return;
        }
        let provenance = self.said_now(Source::Manual);
        let (files, notes): (Vec<_>, Vec<_>) = texts.into_iter().partition(|(path, _)| self.is_entity(path));
        let ending = Provenance { heard: Some(self.heard()), ..provenance.clone() };
        let in_notes = self.keys_in_notes(&notes);
        let mut entities = Entities::new();
        for (path, _) in &files {
            let mut entity = self.entity_or_blank(path);
            entity.ledger = entity.saved_ledger();
            entities.insert(path.clone(), entity);
        }
        follow_moves(&mut entities, &files);
        for (path, text) in &files {
            let Some(entity) = entities.get_mut(path) else { continue };
            let known = entity.ledger.facts().len();
            for (id, kind) in endings(entity, text.as_deref(), &provenance, &in_notes) {
                if let EventKind::Replace { by, .. } = &kind {
                    entity.ledger.hand_down(&id, by);
                }
                entity.ledger.record(&id, kind, &ending);
            }
            let typed = entity.ledger.facts()[known..].to_vec();
            self.restore_evidence(&mut entities, path, &typed, &provenance);
        }
        for entity in entities.into_values() {
            self.put_ledger(entity);
        }
    }

    /// The keys of the lines in all Markdown files that are no entity's, once these are edited.
    fn keys_in_notes(&self, edited: &[(MemoryPath, Option<String>)]) -> HashSet<String> {
        let paths: HashSet<&MemoryPath> = edited.iter().map(|(path, _)| path).collect();
        let untouched = self.notes.iter().filter(|(path, _)| !paths.contains(path));
        let mut keys: HashSet<String> = untouched.flat_map(|(_, keys)| keys.iter().cloned()).collect();
        for (_, text) in edited.iter().filter(|(path, _)| self.is_note(path)) {
            keys.extend(text.iter().flat_map(|text| note_keys(text)));
        }
        keys
    }

    /// A line that was removed by hand and is typed or moved back is the fact that it was.
    fn restore_evidence(
        &self,
        entities: &mut Entities,
        path: &MemoryPath,
        typed: &[Fact],
        provenance: &Provenance,
    ) {
        let is_gone_namesake = |other: &Entity| !other.exists && other.path.stem() == path.stem();
        let origins = self.entities.values().filter(|other| other.ledger.has_removals_by_hand());
        for origin in origins.filter(|_| !typed.is_empty()) {
            let may_return = |old: &&Fact| {
                old.end.as_ref().is_some_and(|end| end.by.is_none() && end.cause.source == Source::Manual)
                    && (old.is_set_aside() || origin.path == *path || is_gone_namesake(origin))
            };
            let ledger = entities.get(&origin.path).map_or(&origin.ledger, |edited| &edited.ledger);
            let returning: Vec<(FactId, &Fact)> = typed
                .iter()
                .filter_map(|new| Some((ledger.with_key(&new.key).find(may_return)?.id.clone(), new)))
                .collect();
            let mut events = String::new();
            if origin.path != *path && !returning.is_empty() {
                let ids: Vec<FactId> = returning.iter().map(|(old, _)| old.clone()).collect();
                let origin = entities.entry(origin.path.clone()).or_insert_with(|| Entity::clone(origin));
                events = origin.ledger.take(&ids);
            }
            let Some(entity) = entities.get_mut(path) else { return };
            entity.ledger.receive(&events);
            for (old, new) in returning {
                let back = EventKind::Replace { by: new.id.clone(), reason: Some(Reason::Reworded) };
                entity.ledger.record(&old, back, provenance);
            }
        }
    }
}

/// Gives the entity its new text, and says how each line that went has ended.
fn endings(
    entity: &mut Entity,
    text: Option<&str>,
    provenance: &Provenance,
    in_notes: &HashSet<String>,
) -> Vec<(FactId, EventKind)> {
    let (before, known) = (entity.clone(), entity.ledger.facts().len());
    let gone = entity.take_lines(text, |_| provenance.clone());
    if gone.is_empty() {
        return Vec::new();
    }
    let typed: Vec<(&Fact, Wording)> =
        entity.ledger.facts()[known..].iter().map(|fact| (fact, Wording::of(&fact.text))).collect();
    let mut by_root: HashMap<&String, Vec<usize>> = HashMap::new();
    for (at, (_, wording)) in typed.iter().enumerate() {
        wording.roots.iter().for_each(|root| by_root.entry(root).or_default().push(at));
    }
    let staying: HashSet<&String> =
        entity.current().filter(|fact| gone.binary_search(&fact.id).is_err()).map(|fact| &fact.key).collect();
    let in_place = entity.lines_in_place_of(&before, &gone);
    let mut endings = Vec::new();
    for old in gone.iter().filter_map(|id| before.ledger.get(id)) {
        let wording = Wording::of(&old.text);
        let mut sharing: Vec<&Vec<usize>> =
            wording.roots.iter().filter_map(|root| by_root.get(root)).collect();
        sharing.sort_by_key(|lines| (lines.len(), lines[0]));
        let near = sharing.into_iter().flatten().copied().chain(0..typed.len());
        let candidates: Vec<&(&Fact, Wording)> = near.take(CANDIDATES).map(|at| &typed[at]).collect();
        let reworded = candidates.iter().find(|(_, new)| wording.says_the_same_as(new));
        let replaced = candidates.iter().find(|(fact, new)| {
            fact.section_title() == old.section_title()
                && (old.section == STATUS_SECTION || wording.shares_subject_with(new))
        });
        let kind = match (reworded, replaced) {
            _ if staying.contains(&old.key) => EventKind::Duplicate,
            (Some((new, _)), _) => EventKind::Replace { by: new.id.clone(), reason: Some(Reason::Reworded) },
            // Whether the old line was outdated or wrong, only the person knows.
            (None, Some((new, _))) => EventKind::Replace { by: new.id.clone(), reason: None },
            _ if in_notes.contains(&old.key) => EventKind::Retract { reason: Some(Reason::Reworded) },
            _ => match in_place.get(&old.id) {
                Some(new) => EventKind::Replace { by: new.clone(), reason: None },
                None => EventKind::Retract { reason: Some(Reason::Withdrawn) },
            },
        };
        endings.push((old.id.clone(), kind));
    }
    endings
}
