//! A conversation on its way in: what a caller gives, how it is dated, and archiving many at once.

use std::collections::HashSet;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::Memory;
use crate::agents::writer::documents::Versions;
use crate::agents::writer::resends;
use crate::base::dates::check_not_ahead;
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, UserId, digest};
use crate::base::masking::Masker;
use crate::base::text;
use crate::base::threads::{blocking, joined};
use crate::document::conversation::Conversation;
use crate::document::metadata::Metadata;
use crate::document::plain_text::{self, Layout, chat_log};
use crate::document::session::{Record, Session};
use crate::state::{Draft, SessionState, Written};
use crate::store::Operation;

const MAX_SESSIONS: usize = 1000;

/// A conversation to remember.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewSession {
    /// Its key. Sending the same id again adds only the turns that are new.
    pub id: SessionId,
    /// What was said.
    pub conversation: Conversation,
    /// When it was said. The default is the time that the conversation gives, or else today. A session's first date stands.
    pub date: Option<NaiveDate>,
    /// When on that date it began. Of two sessions on one day with no time, the one that arrives later counts as later.
    pub time: Option<DateTime<Utc>>,
    /// Which of its named speakers is the user.
    pub user_name: Option<String>,
    /// For filters. The facts that are drawn from it have it too.
    pub metadata: Metadata,
}

/// A session for [`Memory::archive_sessions`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToArchive {
    /// The conversation.
    pub session: NewSession,
    /// Any key that all versions of one document share, such as a note's path. A changed one replaces the one before.
    pub document: Option<String>,
}

impl From<NewSession> for ToArchive {
    fn from(session: NewSession) -> Self {
        Self { session, document: None }
    }
}

/// The result of archiving sessions.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Archived {
    /// One for each that was given, in that order.
    pub sessions: Vec<ArchivedSession>,
    /// The documents' earlier versions, which were undone.
    pub replaced: Vec<SessionId>,
    /// The commit that holds the transcripts. There is none if nothing was new.
    pub commit: Option<String>,
    /// How many credentials in the request were masked.
    pub secrets_masked: usize,
}

/// What became of one session.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct ArchivedSession {
    /// The id under which it is stored.
    pub session_id: SessionId,
    /// How far it has come.
    pub state: SessionState,
    /// Whether any of its words were new.
    pub is_new: bool,
}

impl NewSession {
    /// A conversation that took place today.
    pub fn new(id: SessionId, conversation: impl Into<Conversation>) -> Self {
        Self {
            id,
            conversation: conversation.into(),
            date: None,
            time: None,
            user_name: None,
            metadata: Metadata::default(),
        }
    }

    pub(super) fn check_and_mask(&mut self, masker: &mut Masker) -> Result<()> {
        if self.conversation.is_blank() {
            let is_text = matches!(self.conversation, Conversation::Text(_));
            return Err(Error::invalid(if is_text { "memory_input" } else { "messages" }, "holds no text"));
        }
        self.conversation.mask(masker);
        self.metadata.mask(masker);
        // Only a name that is in the transcript is kept, as it is written there.
        if let Some(given) = self.user_name.take() {
            let turns = Session::of(&self.conversation).turns;
            let mut names = turns.into_iter().filter_map(|turn| turn.name);
            self.user_name = names.find(|name| text::fold(name) == text::fold(&given));
        }
        Ok(())
    }

    /// Its record, and the conversation with its times in the user's zone.
    pub(super) fn dated(&self, draft: &Draft) -> Result<(Record, Conversation)> {
        let today = draft.today();
        let unclear = |why| Error::invalid("session_date", format!("is needed, since {why}"));
        let (mut conversation, mut date) = (self.conversation.clone(), self.date);
        if let (Conversation::Text(source), None) = (&self.conversation, date) {
            match Layout::of(source) {
                Layout::ChatLog => {
                    conversation = chat_log::messages(source, None, today).map_err(unclear)?.into()
                }
                _ => date = plain_text::date(source, None).map_err(unclear)?,
            }
            // A meeting's heading may name a day that is still to come.
            date = date.filter(|date| *date <= today);
        }
        if let Conversation::Messages(messages) = &mut conversation {
            draft.settings.localise(messages);
        }
        let (field, days) =
            date.map_or_else(|| ("messages", conversation.days()), |day| ("session_date", vec![day]));
        days.iter().try_for_each(|day| check_not_ahead(field, *day, today))?;
        let mut record = Record::new(self.id.clone(), days.iter().copied().min().unwrap_or(today));
        record.is_dated_by_messages = date.is_none() && !days.is_empty();
        record.time = self.time.filter(|_| self.date.is_some());
        record.metadata = self.metadata.clone();
        record.user_name.clone_from(&self.user_name);
        Ok((record, conversation))
    }
}

impl Memory {
    /// Stores up to 1,000 transcripts in one commit, all or none, and creates the user if need be. They are left pending.
    pub async fn archive_sessions(&self, user: &UserId, mut given: Vec<ToArchive>) -> Result<Archived> {
        let mut masker = self.masker();
        let (given, masker) = blocking(move || {
            check_distinct(&given)?;
            given.iter_mut().try_for_each(|it| it.session.check_and_mask(&mut masker))?;
            Ok((given, masker))
        })
        .await?;
        let (memory, user) = (self.clone(), user.clone());
        // The old versions must go even if the caller goes away.
        joined(tokio::spawn(async move {
            memory.create_user(&user).await?;
            let secrets_masked = masker.count();
            let written =
                memory.catalog.write_naming_commit(&user, move |draft| archive_all(draft, &given, &masker));
            let Written { value: stored, view, commit } = written.await?;
            let replaced = Versions::new(&view).outdated();
            for id in replaced.clone() {
                let catalog = memory.catalog.clone();
                memory.catalog.write(&user, move |draft| catalog.undo_session(draft, &id)).await?;
            }
            let sessions = stored.into_iter().map(|(session_id, is_new)| {
                let session =
                    view.sessions.get(&session_id).ok_or_else(|| Error::not_found("Session", &session_id))?;
                Ok(ArchivedSession { state: view.state(&session.record), session_id, is_new })
            });
            Ok(Archived { sessions: sessions.collect::<Result<_>>()?, replaced, commit, secrets_masked })
        }))
        .await
    }
}

fn check_distinct(given: &[ToArchive]) -> Result<()> {
    if !(1..=MAX_SESSIONS).contains(&given.len()) {
        return Err(Error::invalid("sessions", format!("must hold from 1 to {MAX_SESSIONS} sessions")));
    }
    let (mut ids, mut documents) = (HashSet::new(), HashSet::new());
    for ToArchive { session, document } in given {
        if !ids.insert(&session.id) || document.as_ref().is_some_and(|key| !documents.insert(key)) {
            return Err(Error::invalid(
                "sessions",
                format!("has the id or the document of {} twice", session.id),
            ));
        }
    }
    Ok(())
}

/// Gives the id under which each is stored, and whether it had new words.
fn archive_all(draft: &mut Draft, given: &[ToArchive], masker: &Masker) -> Result<Vec<(SessionId, bool)>> {
    draft.profile().ok_or_else(|| Error::UnknownUser(draft.user.clone()))?;
    let versions = Versions::new(draft);
    let mut taken: HashSet<SessionId> = given.iter().map(|it| it.session.id.clone()).collect();
    let mut stored = Vec::new();
    for ToArchive { session, document } in given {
        let (mut record, conversation) = session.dated(draft)?;
        record.document = document.as_deref().map(digest);
        let id = match document {
            Some(_) => versions.archive(draft, record, &conversation, masker, &taken)?,
            None => resends::archive(draft, record, &conversation, masker)?,
        };
        let is_new = draft.sessions.get(&id).is_none_or(|old| draft.has_put(&old.record.transcript_path()));
        taken.insert(id.clone());
        stored.push((id, is_new));
    }
    let count = stored.iter().filter(|(_, is_new)| *is_new).count();
    if count != 1 || given.len() > 1 {
        draft.describe(Operation::Transcript, format!("Transcripts of {count} session(s)"));
        draft.commit.session = None;
        draft.commit.date = draft.today();
    }
    Ok(stored)
}
