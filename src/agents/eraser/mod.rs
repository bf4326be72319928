//! Forgetting: a user's history is made anew without a text, a fact, a session or a thread, and without the facts that rested on it.
//!
//! Each version of each file is treated by itself, so the new history is as sound at every commit as the old.

mod files;
mod forgetting;
mod letters;
mod needle;
mod past;
mod precedent;
mod resend;
mod survey;
mod tally;
mod target;
mod words;

use serde::{Deserialize, Serialize};

pub use self::forgetting::{Erasure, forget};
use self::needle::Needle;
pub use self::resend::{Resent, repeats_forgotten};
pub use self::survey::Survey;
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, SessionId, ThreadId};
use crate::document::session::Session;
use crate::state::View;

/// Without these an entity's file would no longer be read as it was meant.
const STRUCTURE: [&str; 12] = [
    "type",
    "title",
    "name",
    "aliases",
    "status",
    "role",
    "hard_cues",
    "soft_cues",
    "related_entities",
    "Open Items",
    "SEMANTIC INDEX",
    "ALWAYS_LOAD",
];

/// What to erase.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Forget {
    text: Option<String>,
    session: Option<SessionId>,
    fact: Option<FactId>,
    thread: Option<ThreadId>,
    /// Whether the text is left alone inside a longer word. By default it is.
    pub whole_words: Option<bool>,
    /// Changes nothing, and shows what would go.
    pub dry_run: bool,
    /// Of the commit that ends it, by which a job that runs again knows that it is done.
    #[serde(default)]
    pub(crate) op: Option<String>,
}

/// What an erasure found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Found {
    /// The files and commit messages that held something of it, in any commit.
    pub matches: usize,
    /// The commits that have another id now, or are gone.
    pub commits_rewritten: usize,
    /// The facts that said it, or rested on nothing else.
    pub facts_erased: usize,
    /// The facts that had replaced erased ones. They stay, and may say some of the same.
    pub successors: Vec<FactId>,
    /// Up to 1,000 longer words that hold the text, and stay.
    #[serde(default)]
    pub longer_words: Vec<String>,
    /// In a dry run, what would go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
}

/// What an erasure would take, with at most 1,000 of each kind.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Preview {
    /// The facts, current or not.
    pub facts: Vec<Doomed>,
    /// The lines of transcripts that would be blanked.
    pub lines: Vec<Doomed>,
    /// The files that would be changed, renamed or removed.
    pub files: Vec<String>,
}

/// A fact or a line that would go.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Doomed {
    /// Its file.
    pub path: String,
    /// Its text.
    pub content: String,
    /// A fact's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<FactId>,
    /// A line's number, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl Forget {
    /// A text, in any case and with any accents, spacing and punctuation.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::nothing() }
    }

    /// A session, and all that was learned from it alone.
    pub fn session(id: SessionId) -> Self {
        Self { session: Some(id), ..Self::nothing() }
    }

    /// A fact, current or not, and the words that it rests on.
    pub fn fact(id: FactId) -> Self {
        Self { fact: Some(id), ..Self::nothing() }
    }

    /// Every session of a thread.
    pub fn thread(id: ThreadId) -> Self {
        Self { thread: Some(id), ..Self::nothing() }
    }

    fn nothing() -> Self {
        Self {
            text: None,
            session: None,
            fact: None,
            thread: None,
            whole_words: None,
            dry_run: false,
            op: None,
        }
    }

    pub(crate) fn check(&self, view: &View) -> Result<()> {
        if self.needle()?.is_some_and(|needle| needle.is_in(view.user.as_str())) {
            return Err(Error::invalid(
                "text",
                "is in the user's id, which only deleting the user can erase",
            ));
        }
        let types =
            view.ontology.types.iter().chain([&view.ontology.profile]).map(|kind| kind.index_type.as_str());
        if self
            .needle()?
            .is_some_and(|needle| STRUCTURE.into_iter().chain(types).any(|word| needle.is_in(word)))
        {
            return Err(Error::invalid(
                "text",
                "is a word of the files' own format; give more of the words around it",
            ));
        }
        if let Some(id) = &self.fact {
            view.fact(id)?;
        }
        match (&self.session, &self.thread, self.sessions(view).first()) {
            (Some(id), _, None) => Err(Error::not_found("Session", id)),
            (_, Some(id), None) => Err(Error::not_found("Thread", id)),
            (Some(id), _, Some(named)) => check_only_one_is_meant(view, id, named),
            _ => Ok(()),
        }
    }

    fn needle(&self) -> Result<Option<Needle>> {
        self.text.as_deref().map(|text| Needle::new(text, self.whole_words.unwrap_or(true))).transpose()
    }

    /// Those that go whole.
    fn sessions<'a>(&self, view: &'a View) -> Vec<&'a Session> {
        let Some(thread) = self.thread.as_ref().map(|id| view.stored_thread_id(id)) else {
            return Vec::from_iter(self.session.as_ref().and_then(|id| view.session_sent_as(id)));
        };
        let all = view.sessions.values();
        let of_thread =
            all.filter(|session| session.record.thread.as_ref().is_some_and(|own| own.id == thread));
        of_thread.map(|session| &***session).collect()
    }

    fn subject(&self, survey: &Survey) -> String {
        match (self.sessions(&survey.view).first(), &self.thread, &self.fact) {
            (_, Some(_), _) => "Forget a thread".into(),
            (_, _, Some(_)) => "Forget a fact".into(),
            (Some(session), ..) => format!("Forget session {}", session.id()),
            _ => "Forget a text".into(),
        }
    }
}

/// A caller may have sent a session under the id that a thread's session has, and erasing the wrong one is for good.
fn check_only_one_is_meant(view: &View, id: &SessionId, named: &Session) -> Result<()> {
    let other = view.stored_session_id(id)?;
    match &named.record.thread {
        Some(thread) if view.session(&other).is_ok() && !named.record.is_forgotten() => {
            Err(Error::Conflict(format!(
                "{id} may mean two sessions. Give the session_id {other} for the one that was sent under that id, or the \
             thread_id {} for the thread",
                thread.id
            )))
        }
        _ => Ok(()),
    }
}
