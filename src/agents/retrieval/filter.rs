//! What a recall may show. Ranking and packing both ask this, so that they cannot disagree.

use chrono::NaiveDate;

use super::pieces::passage_day;
use crate::document::ledger::Fact;
use crate::document::timeline::Entry;
use crate::state::{IndexedEntity, IndexedSession, View};

#[derive(Clone, Copy)]
pub struct Filter<'a> {
    pub view: &'a View,
    /// Nothing that was said later is known.
    pub as_of: Option<NaiveDate>,
}

impl Filter<'_> {
    /// Whether the fact may lead to a result: itself, or the fact that took its place.
    pub fn searches_fact(&self, fact: &Fact) -> bool {
        fact.is_searchable(self.as_of)
    }

    pub fn shows_fact(&self, entity: &IndexedEntity, fact: &Fact) -> bool {
        fact.is_recallable(self.as_of) && !self.view.withdrawals().hides_fact(&entity.path, fact)
    }

    pub fn shows_summary(&self, entry: &Entry) -> bool {
        self.shows_day(entry.date) && !self.view.withdrawals().hides_summary(self.view, entry)
    }

    /// Whether any of its passages may be shown. [`View::talk`] has left out what was undone or withdrawn.
    pub fn searches_session(&self, session: &IndexedSession) -> bool {
        self.shows_day(session.record.date)
    }

    pub fn shows_passage(&self, session: &IndexedSession, passage: usize) -> bool {
        self.as_of.is_none() || self.shows_day(passage_day(session, passage))
    }

    fn shows_day(&self, day: NaiveDate) -> bool {
        self.as_of.is_none_or(|as_of| day <= as_of)
    }
}
