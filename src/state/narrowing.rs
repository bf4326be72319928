//! A view as one reader may see it: under their filters, and without the facts whose time is up.
//!
//! What is left out is not in it at all, so nothing that reads it can show, rank by or mark with any of that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};

use super::indexed::{IndexedEntity, IndexedTimeline};
use super::view::View;
use crate::base::threads::lock;
use crate::document::entity::Entity;
use crate::document::metadata::{Filters, Metadata};
use crate::document::timeline::Entry;

/// A memory is seldom read by more agents than this at a time.
const KEPT: usize = 4;

/// The last few narrowings of something, each by its filters and by how many expiries had passed.
pub struct Narrowings<T>(Mutex<Vec<(Filters, usize, Arc<T>)>>);

impl<T> Default for Narrowings<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Narrowings<T> {
    fn get_or_make(&self, filters: &Filters, expired: usize, make: impl FnOnce() -> T) -> Arc<T> {
        let mut kept = lock(&self.0);
        let known = kept.iter().position(|(of, count, _)| of == filters && *count == expired);
        let narrowed = known.map_or_else(|| Arc::new(make()), |at| kept.remove(at).2);
        kept.insert(0, (filters.clone(), expired, narrowed.clone()));
        kept.truncate(KEPT);
        narrowed
    }
}

impl View {
    /// It is for reading only.
    pub fn narrowed(self: &Arc<Self>, filters: &Filters, now: DateTime<Utc>) -> Arc<Self> {
        let expired = self.entities.values().map(|entity| entity.expiries_by(now)).sum();
        if filters.is_empty() && expired == 0 {
            return self.clone();
        }
        self.narrowings.get_or_make(filters, expired, || {
            // What was withdrawn stays out of sight, whoever withdrew it.
            self.withdrawals();
            let mut view = Self { narrowings: Arc::default(), ..Self::clone(self) };
            view.entities
                .values_mut()
                .for_each(|entity| *entity = self.narrowed_entity(entity, filters, now));
            if !filters.is_empty() {
                view.entities.retain(|path, it| *path == self.profile_path || !it.ledger.facts().is_empty());
                view.keep_talk_within(filters);
            }
            view
        })
    }

    fn narrowed_entity(
        &self,
        entity: &Arc<IndexedEntity>,
        filters: &Filters,
        now: DateTime<Utc>,
    ) -> Arc<IndexedEntity> {
        let expired = entity.expiries_by(now);
        if filters.is_empty() && expired == 0 {
            return entity.clone();
        }
        entity.narrowings.get_or_make(filters, expired, || {
            let mut narrowed =
                if filters.is_empty() { Entity::clone(entity) } else { entity.filtered(filters) };
            for fact in narrowed.ledger.expire(now, |time| self.settings.day_at(time)) {
                narrowed.take_out(&fact);
            }
            IndexedEntity::new(narrowed)
        })
    }

    fn keep_talk_within(&mut self, filters: &Filters) {
        let matching = self.sessions.iter().filter(|(_, session)| filters.matches(&session.record.metadata));
        let sessions: BTreeMap<_, _> = matching.map(|(id, session)| (id.clone(), session.clone())).collect();
        let is_within =
            |entry: &&Entry| match entry.session.as_ref().filter(|id| self.sessions.contains_key(id)) {
                Some(id) => sessions.contains_key(id),
                None => filters.matches(&Metadata::default()),
            };
        for month in self.timeline.values_mut() {
            let entries: Vec<Entry> = month.entries.iter().filter(is_within).cloned().collect();
            if entries.len() < month.entries.len() {
                *month = Arc::new(IndexedTimeline::new(String::new(), entries));
            }
        }
        self.sessions = Arc::new(sessions);
        self.talk = Arc::default();
    }
}
