//! What a recall may show. Ranking and packing both ask this, so that they cannot disagree.

use chrono::NaiveDate;

use super::BlockKind;
use super::pieces::passage_day;
use crate::agents::meaning::Meaning;
use crate::document::ledger::{Fact, FactStatus};
use crate::document::timeline::Entry;
use crate::search::Days;
use crate::state::{IndexedEntity, IndexedSession, View};

#[derive(Clone, Copy)]
pub struct Filter<'a> {
    pub view: &'a View,
    /// Nothing that was said later is known.
    pub as_of: Option<NaiveDate>,
    /// Only what was said on these days.
    pub said: Option<Days>,
    pub types: Option<&'a [BlockKind]>,
}

/// One of the memories that a recall reads. The user's own comes first.
#[derive(Clone, Copy)]
pub struct Searched<'a> {
    pub filter: Filter<'a>,
    pub meaning: Option<&'a Meaning>,
}

impl<'a> Filter<'a> {
    /// One that keeps out only what no recall may show on that day.
    pub fn on(view: &'a View, as_of: Option<NaiveDate>) -> Self {
        Self { view, as_of, said: None, types: None }
    }

    /// Whether the fact may lead to a result: itself, or the fact that took its place.
    pub fn searches_fact(&self, fact: &Fact) -> bool {
        fact.is_searchable(self.as_of)
    }

    pub fn shows_fact(&self, entity: &IndexedEntity, fact: &Fact) -> bool {
        let is_current = fact.status(self.as_of) == Some(FactStatus::Current);
        let mut days = fact.provenances().filter_map(|provenance| provenance.date);
        self.shows_kind(if is_current { BlockKind::Fact } else { BlockKind::Superseded })
            && (self.said.is_none() || days.any(|day| self.shows_day(day)))
            && fact.is_recallable(self.as_of)
            && !self.view.withdrawals().hides_fact(&entity.path, fact)
    }

    pub fn shows_summary(&self, entry: &Entry) -> bool {
        self.shows_kind(BlockKind::Timeline)
            && self.shows_day(entry.date)
            && !self.view.withdrawals().hides_summary(self.view, entry)
    }

    /// Whether any of its passages may be shown. [`View::talk`] has left out what was undone or withdrawn.
    pub fn searches_session(&self, session: &IndexedSession) -> bool {
        self.shows_kind(BlockKind::Transcript) && self.as_of.is_none_or(|as_of| session.record.date <= as_of)
    }

    pub fn shows_passage(&self, session: &IndexedSession, passage: usize) -> bool {
        self.shows_any_day() || self.shows_day(passage_day(session, passage))
    }

    pub fn shows_any_day(&self) -> bool {
        self.as_of.is_none() && self.said.is_none()
    }

    fn shows_day(&self, day: NaiveDate) -> bool {
        self.as_of.is_none_or(|as_of| day <= as_of) && self.said.is_none_or(|days| days.holds(day))
    }

    fn shows_kind(&self, kind: BlockKind) -> bool {
        self.types.is_none_or(|types| types.contains(&kind))
    }
}
