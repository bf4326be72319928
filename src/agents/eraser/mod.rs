//! Forgetting: a user's history is made anew without a text, a fact, a session or a thread, and without the facts that rested on it.
//!
//! Each version of each file is treated by itself, so the new history is as sound at every commit as the old.

mod files;
mod letters;
mod needle;
mod past;
mod resend;
mod survey;
mod target;
mod words;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::files::Blanker;
use self::needle::Needle;
pub use self::resend::{Resent, repeats_forgotten};
pub use self::survey::Survey;
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, SessionId, ThreadId, UserId};
use crate::base::text;
use crate::document::session::Session;
use crate::document::traces::TRACES_FILE;
use crate::state::{Catalog, Draft, Successor, View, json_file};
use crate::store::{Branch, Operation};

/// Of each kind, in a dry run.
const SHOWN: usize = 1000;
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
        Self { text: None, session: None, fact: None, thread: None, whole_words: None, dry_run: false }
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
        let sessions = view.sessions.values().map(|session| &***session);
        sessions
            .filter(|session| session.record.thread.as_ref().is_some_and(|own| own.id == thread))
            .collect()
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

/// Also gives how many tags and other refs had to go. The old objects stay until the store is swept. It blocks.
///
/// With `is_blind`, the backup may have commits that were not searched, so the epoch rises even if nothing is found.
pub fn forget(catalog: &Catalog, user: &UserId, asked: &Forget, is_blind: bool) -> Result<(Found, usize)> {
    let (found, refs) =
        catalog.replace_history(user, |branch, view| rewrite(catalog, branch, view, asked, is_blind))?;
    // Even if no commit holds it, an object that a failed write left behind may.
    if found.matches == 0 && !asked.dry_run {
        catalog.store.owe_sweep()?;
    }
    Ok((found, refs))
}

fn rewrite(
    catalog: &Catalog,
    branch: &Branch,
    view: &Arc<View>,
    asked: &Forget,
    is_blind: bool,
) -> Result<(Found, Option<Successor>)> {
    let (survey, old) = (Survey::new(catalog, view.clone(), asked)?, view.tip()?);
    let mut published = branch.transaction(Some(old.clone()), catalog.now());
    published.publish(None)?;
    let blanker = Blanker::new(&survey);
    let rewritten = branch.rewrite(published.head().unwrap_or(old), &blanker)?;
    let holds = |name: &str, bytes: &[u8]| {
        let text = text::encoding::read_history(bytes);
        survey.is_in(name) || survey.is_in(&text) || text.lines().any(|line| survey.repeats(line))
    };
    let strays = branch.stray_files(old, &holds)?;
    let files: Vec<String> =
        blanker.files.take().iter().map(ToString::to_string).chain(strays.clone()).collect();
    let matches = files.len() + blanker.messages.take().len() + branch.count_aside(old, &holds)?;
    let found = Found {
        matches,
        commits_rewritten: if matches > 0 { rewritten.commits } else { 0 },
        facts_erased: survey.facts.len(),
        successors: survey.successors(),
        longer_words: blanker.longer_words.take().into_iter().take(SHOWN).collect(),
        preview: asked.dry_run.then(|| preview(&survey, files)),
    };
    if asked.dry_run || (matches == 0 && !is_blind) {
        return Ok((found, None));
    }
    let tip = catalog.close_epoch(branch, &view.user, rewritten.tip, view.epoch, |draft| {
        leave_traces(draft, &survey);
        draft.describe(Operation::Forget, asked.subject(&survey));
        draft.ensure_profile();
        draft.render_listings();
    })?;
    Ok((found, Some(Successor { tip, strays })))
}

/// Keeps what it takes to know a resend.
fn leave_traces(draft: &mut Draft, survey: &Survey) {
    draft.put_file(MemoryPath::known(TRACES_FILE), Some(json_file(&survey.traces).into()));
    let sessions = survey.target.sessions.iter().filter_map(|id| survey.view.sessions.get(id));
    for session in sessions.filter(|session| !session.record.is_forgotten()) {
        let mut record = session.record.forgotten();
        record.forgotten_lines = resend::line_checksums(&survey.traces, session);
        draft.put_record(&record);
    }
}

fn preview(survey: &Survey, mut files: Vec<String>) -> Preview {
    let facts = survey.view.entities.values().flat_map(|entity| {
        let doomed = entity.ledger.facts().iter().filter(|fact| survey.facts.contains(&fact.id));
        doomed.map(|fact| Doomed {
            path: entity.path.to_string(),
            content: fact.text.clone(),
            id: Some(fact.id.clone()),
            line: None,
        })
    });
    let lines =
        survey.view.sessions_by_date().into_iter().flat_map(|session| {
            let is_whole = survey.target.sessions.contains(session.id());
            let (path, blanked) = (session.record.transcript_path(), survey.blank_transcript(session));
            let lines = (1..).zip(session.transcript.lines().zip(blanked.lines()));
            let doomed = lines.filter(|(_, (old, new))| is_whole || old != new).map(|(line, (old, _))| {
                Doomed { path: path.to_string(), content: text::clip(old, 500), id: None, line: Some(line) }
            });
            doomed.collect::<Vec<_>>()
        });
    files.truncate(SHOWN);
    Preview { facts: facts.take(SHOWN).collect(), lines: lines.take(SHOWN).collect(), files }
}
