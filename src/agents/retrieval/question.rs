//! What a caller asks of a recall.

use std::sync::Arc;

use chrono::{DateTime, FixedOffset, NaiveDate, Utc};

use super::BlockKind;
use super::filter::Filter;
use super::plan::AgentLimits;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::document::metadata::Filters;
use crate::document::turn::{Message, RECALL_CLOSE, RECALL_OPEN, Role};
use crate::document::user_settings::UserSettings;
use crate::search::Days;
use crate::state::View;

/// Below this budget, the frame would take room that the answer needs.
pub(super) const FRAMED_FROM: usize = 50;
const MAX_SHARED: usize = 16;

/// What to recall, and how much.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// The last user message is the question. Those before it help to read a follow-up.
    pub conversation: Vec<Message>,
    /// The budget. A token is four characters, or fewer in scripts that cost more.
    pub max_tokens: usize,
    /// Reads this commit of the user's history instead of the newest.
    pub at: Option<String>,
    /// Leaves out later-dated sessions, and shows as current what was current on this day.
    pub as_of: Option<NaiveDate>,
    /// Lets the Retrieval Agent explore the files and their history. It goes with no field that limits or widens what is read.
    pub agent: Option<AgentLimits>,
    /// Searches by words alone, so that the same commit, question and `now` give the same bytes.
    pub keywords_only: bool,
    /// What "last week" counts from. The default is `as_of`, or else the present.
    pub now: Option<Moment>,
    /// Only what was said on this day or later.
    pub since: Option<NaiveDate>,
    /// Only what was said on this day or earlier.
    pub until: Option<NaiveDate>,
    /// Only blocks of these kinds.
    pub types: Option<Vec<BlockKind>>,
    /// Only what was stated with such metadata, in every memory that is read.
    pub filters: Filters,
    /// Other users' memories to read too, such as a team's. They are ranked with this one's, in the same budget.
    pub shared: Vec<UserId>,
    /// The conversation is in the prompt, so its stored turns are not recalled.
    pub is_in_prompt: bool,
}

/// When a question is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Moment {
    /// On this day, wherever the user is.
    On(NaiveDate),
    /// At this time. If the user has no time zone, an offset other than UTC's stands for it.
    At(DateTime<FixedOffset>),
}

impl Question {
    /// A single question, with a budget of 2,000 tokens.
    pub fn new(query: impl Into<String>) -> Self {
        Self::from_conversation(vec![Message::new(Role::User, query)])
    }

    /// Whatever the conversation's last user message needs, with a budget of 2,000 tokens.
    pub fn from_conversation(conversation: Vec<Message>) -> Self {
        Self {
            conversation,
            max_tokens: 2000,
            at: None,
            as_of: None,
            agent: None,
            keywords_only: false,
            now: None,
            since: None,
            until: None,
            types: None,
            filters: Filters::default(),
            shared: Vec::new(),
            is_in_prompt: false,
        }
    }

    /// Refuses fields that do not go together.
    pub(crate) fn check(&self) -> Result<()> {
        let limits = [
            ("as_of", self.as_of.is_some()),
            ("since", self.since.is_some()),
            ("until", self.until.is_some()),
            ("types", self.types.is_some()),
            ("filters", !self.filters.is_empty()),
            ("shared", !self.shared.is_empty()),
        ];
        if let Some((field, _)) = limits.into_iter().find(|(_, is_set)| *is_set && self.agent.is_some()) {
            return Err(Error::invalid(field, "cannot be used with mode agent"));
        }
        if self.since.zip(self.until).is_some_and(|(since, until)| since > until) {
            return Err(Error::invalid("since", "is later than until"));
        }
        if self.shared.len() > MAX_SHARED {
            return Err(Error::invalid("shared", format!("must name at most {MAX_SHARED} memories")));
        }
        if self.types.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("types", "must name a type; leave it out for all of them"));
        }
        Ok(())
    }

    /// The user's day when it is asked.
    pub(super) fn today(&self, settings: &UserSettings, clock: DateTime<Utc>) -> NaiveDate {
        match self.now {
            Some(Moment::On(day)) => day,
            Some(Moment::At(time)) if settings.zone().is_none() && time.offset().local_minus_utc() != 0 => {
                time.date_naive()
            }
            Some(Moment::At(time)) => settings.day_at(time.to_utc()),
            None => self.as_of.unwrap_or(settings.day_at(clock)),
        }
    }

    /// The view as this question may see it. A fact that expires on the day of `now` or `as_of` has expired.
    pub(crate) fn narrowed(&self, view: &Arc<View>, clock: DateTime<Utc>) -> Arc<View> {
        let end_of = |day: NaiveDate| day.and_hms_opt(23, 59, 59).map_or(clock, |time| time.and_utc());
        let now = match self.now {
            Some(Moment::At(time)) => time.to_utc(),
            Some(Moment::On(day)) => end_of(day),
            None => self.as_of.filter(|day| *day > clock.date_naive()).map_or(clock, end_of),
        };
        view.narrowed(&self.filters, now)
    }

    pub(super) fn filter<'a>(&'a self, view: &'a View) -> Filter<'a> {
        let days =
            Days { first: self.since.unwrap_or(NaiveDate::MIN), last: self.until.unwrap_or(NaiveDate::MAX) };
        let said = self.since.or(self.until).map(|_| days);
        Filter { view, as_of: self.as_of, said, types: self.types.as_deref() }
    }

    /// The budget inside the frame, in quarters of a token.
    pub(super) fn room(&self) -> usize {
        let frame =
            if self.max_tokens >= FRAMED_FROM { RECALL_OPEN.len() + RECALL_CLOSE.len() + 1 } else { 0 };
        self.max_tokens.saturating_mul(4) - frame
    }
}
