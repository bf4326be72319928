//! Onboarding and sessions. A transcript is committed before its job is accepted, and before any model is asked.

use std::sync::Arc;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::jobs::{Job, Submitter};
use super::{Memory, NewSession};
use crate::agents::writer::retries::{Outlook, Retries};
use crate::agents::writer::{Report, resends};
use crate::base::dates::check_not_ahead;
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, UserId};
use crate::base::threads::joined;
use crate::document::conversation::Conversation;
use crate::document::edit::Changes;
use crate::document::metadata::{Filters, Metadata};
use crate::document::session::{Onboarding, Record};
use crate::model::Usage;
use crate::services::jobs::{Intake, Payload, Ticket};
use crate::state::{Draft, IndexedSession, SessionState, Staging, View, Written};
use crate::store::Operation;

/// What a user's memory starts from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewUser {
    /// What is known about them, in prose.
    pub user_info: String,
    /// A profile in Markdown, kept as it is. It takes the place of `user_info`.
    pub template: Option<String>,
    /// The id of the onboarding session. The default is `onboard-YYYYMMDD-HHMMSS`.
    pub session_id: Option<SessionId>,
    /// When it was true. With no date it is a starting point, which a session of any date may change.
    pub date: Option<NaiveDate>,
}

impl NewUser {
    /// Starts from a description of the user.
    pub fn new(user_info: impl Into<String>) -> Self {
        Self { user_info: user_info.into(), template: None, session_id: None, date: None }
    }
}

/// A stored session.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct SessionRecord {
    /// Its key.
    pub session_id: SessionId,
    /// When it was said.
    pub date: NaiveDate,
    /// How far it has come.
    pub state: SessionState,
    /// The caller's own labels.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    #[schema(value_type = Option<HashMap<String, serde_json::Value>>)]
    pub metadata: Metadata,
    /// Why the last attempt to distil it failed, while it is pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// It cannot succeed as it is, so it is tried again only on request, with new turns, or with another model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub given_up: bool,
}

/// A stored session with its text.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct SessionDetails {
    /// Its key, date and state.
    #[serde(flatten)]
    pub record: SessionRecord,
    /// The transcript's file.
    pub path: String,
    /// The transcript, whose lines the facts' evidence counts.
    pub transcript: String,
    /// What distilling it has changed so far.
    pub changes: Changes,
}

/// The result of committing a session.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Committed {
    /// The session.
    pub session_id: SessionId,
    /// Its state now; `None` if there is no such session.
    pub state: Option<SessionState>,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// What the session has changed.
    pub changes: Changes,
    /// Always zero, since committing asks no model.
    pub usage: Usage,
}

/// The result of distilling all pending sessions.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Reprocessed {
    /// One report for each session that was pending, oldest first.
    pub sessions: Vec<Report>,
    /// `pending` if any of them still is, and else `distilled`.
    pub state: SessionState,
    /// The last commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// The sum of their changes.
    pub changes: Changes,
    /// The sum of their usage.
    pub usage: Usage,
}

impl Memory {
    /// Creates a user. If the model fails, the introduction is kept and onboarding can be asked for again.
    pub async fn onboard(&self, user: &UserId, mut new: NewUser) -> Result<Report> {
        let mut template = new.template.filter(|template| !template.trim().is_empty());
        let mut masker = self.masker();
        masker.mask(template.as_mut().unwrap_or(&mut new.user_info));
        let introduction = Conversation::Text(template.clone().unwrap_or(new.user_info));
        if introduction.is_blank() {
            return Err(Error::invalid("user_info", "must not be empty unless there is a template"));
        }
        let fresh_id = SessionId::new(self.now().format("onboard-%Y%m%d-%H%M%S").to_string())?;
        let accepted = self.submitter(user, None).accept(masker.count(), move |draft| {
            not_onboarded(draft)?;
            let date = new.date.unwrap_or(draft.today());
            check_not_ahead("session_date", date, draft.today())?;
            let begun = draft
                .sessions
                .values()
                .find(|session| session.record.onboarding.is_some() && session.record.withdrawn.is_none());
            let session =
                new.session_id.as_ref().or(begun.map(|session| session.id())).unwrap_or(&fresh_id).clone();
            let mut record = Record::new(session, date);
            record.onboarding = Some(Onboarding { baseline: new.date.is_none(), template: template.clone() });
            let session = resends::archive(draft, record, &introduction, &masker)?;
            Ok(Job::Onboard { session })
        });
        accepted.await?.wait().await
    }

    /// Archives a conversation, and queues a job that distils it and commits what was learned.
    pub async fn process_and_commit(&self, user: &UserId, session: NewSession) -> Result<Ticket<Report>> {
        self.submitter(user, None).process_and_commit(session).await
    }

    /// Archives a conversation, and queues a job that distils it and stages what was learned.
    ///
    /// Staged edits are durable and visible to reads. Any other change to the memory's files commits them first.
    pub async fn process_session(&self, user: &UserId, session: NewSession) -> Result<Ticket<Report>> {
        self.submitter(user, None).process_session(session).await
    }

    /// Queues a job that commits the staged sessions up to this one, if it is staged.
    pub async fn commit_session(&self, user: &UserId, session: &SessionId) -> Result<Ticket<Committed>> {
        self.submitter(user, None).commit_session(session).await
    }

    /// Queues a job that distils a pending session. It changes nothing if the session is distilled.
    pub async fn retry_session(&self, user: &UserId, session: &SessionId) -> Result<Ticket<Report>> {
        self.submitter(user, None).retry_session(session).await
    }

    /// Queues a job that distils every pending session, oldest first.
    pub async fn reprocess(&self, user: &UserId) -> Result<Ticket<Reprocessed>> {
        self.submitter(user, None).reprocess().await
    }

    /// Drops all staged edits. Gives the sessions that are pending again, and the commit if there were any.
    pub async fn discard_staged(&self, user: &UserId) -> Result<(Vec<SessionId>, Option<String>)> {
        let written = self.catalog.write_naming_commit(user, |draft| {
            let mut sessions: Vec<SessionId> = draft.tip()?.staged().cloned().collect();
            sessions.dedup();
            for id in &sessions {
                let session = draft.session(id)?.clone();
                let mut record = session.record.clone();
                record.discarded_at = Some(session.record.line_count());
                draft.put_record(&record);
            }
            draft.describe(Operation::Discard, "Discard staged edits");
            draft.staging = Staging::Discard;
            Ok(sessions)
        });
        written.await.map(|written| (written.value, written.commit))
    }

    /// The user's sessions, oldest first.
    pub async fn sessions(&self, user: &UserId) -> Result<Vec<SessionRecord>> {
        self.sessions_matching(user, Filters::default()).await
    }

    /// Those of them whose metadata the filters let through.
    pub async fn sessions_matching(&self, user: &UserId, filters: Filters) -> Result<Vec<SessionRecord>> {
        let retries = self.writer.retries.clone();
        let list = move |view: &Arc<View>| {
            let matching =
                view.sessions_by_date().into_iter().filter(|it| filters.matches(&it.record.metadata));
            Ok(matching.map(|session| record(view, session, &retries)).collect())
        };
        self.catalog.read(user, None, list).await
    }

    /// One session, with its transcript.
    pub async fn session(&self, user: &UserId, id: &SessionId) -> Result<SessionDetails> {
        let view = self.catalog.view(user).await?;
        let session = view.session(id)?;
        let path = session.record.transcript_path().to_string();
        let transcript = session.transcript.clone();
        Ok(SessionDetails {
            record: record(&view, session, &self.writer.retries),
            path,
            transcript,
            changes: changes(&view, id),
        })
    }
}

impl Submitter<'_> {
    pub async fn process_and_commit(self, session: NewSession) -> Result<Ticket<Report>> {
        self.take_in(session, |session| Job::ProcessAndCommit { session }).await
    }

    pub async fn process_session(self, session: NewSession) -> Result<Ticket<Report>> {
        self.take_in(session, |session| Job::Process { session }).await
    }

    pub async fn commit_session(self, session: &SessionId) -> Result<Ticket<Committed>> {
        let view = self.memory.catalog.view(self.user).await?;
        let stored = view.stored_session_id(session)?;
        let session = if view.sessions.contains_key(&stored) { stored } else { session.clone() };
        self.submit(Job::Commit { session }).await
    }

    pub async fn retry_session(self, session: &SessionId) -> Result<Ticket<Report>> {
        self.memory.catalog.view(self.user).await?.session(session)?;
        self.submit(Job::ProcessAndCommit { session: session.clone() }).await
    }

    pub async fn reprocess(self) -> Result<Ticket<Reprocessed>> {
        self.memory.catalog.view(self.user).await?;
        self.submit(Job::Reprocess { by_operator: false }).await
    }

    pub(super) async fn take_in<T: 'static>(
        self,
        mut session: NewSession,
        job: impl Fn(SessionId) -> Job + Send + 'static,
    ) -> Result<Ticket<T>> {
        let mut masker = self.memory.masker();
        session.check_and_mask(&mut masker)?;
        let accepted = self.accept(masker.count(), move |draft| {
            let (record, conversation) = session.dated(draft)?;
            draft.profile().ok_or_else(|| Error::UnknownUser(draft.user.clone()))?;
            Ok(job(resends::archive(draft, record, &conversation, &masker)?))
        });
        accepted.await
    }

    /// Commits a transcript and then submits its job, in a task that goes on if the caller goes away.
    async fn accept<T: 'static>(
        self,
        secrets_masked: usize,
        archive: impl Fn(&mut Draft) -> Result<Job> + Send + 'static,
    ) -> Result<Ticket<T>> {
        let reservation = self.memory.jobs.reserve(self.user)?;
        let memory = self.memory.clone();
        let user = self.user.clone();
        joined(tokio::spawn(async move {
            let Written { value: job, commit, .. } =
                memory.catalog.write_naming_commit(&user, archive).await?;
            let payload = Payload::from(job).after(Intake { commit, secrets_masked });
            memory.jobs.submit(reservation, payload, self.callback).await
        }))
        .await
    }
}

pub(super) fn not_onboarded(view: &View) -> Result<()> {
    view.profile().map_or(Ok(()), |_| Err(Error::AlreadyOnboarded(view.user.clone())))
}

pub(super) fn changes(view: &View, session: &SessionId) -> Changes {
    view.outcomes.get(session).map(|outcome| outcome.changes).unwrap_or_default()
}

fn record(view: &View, session: &IndexedSession, retries: &Retries) -> SessionRecord {
    let state = view.state(&session.record);
    SessionRecord {
        session_id: session.id().clone(),
        date: session.record.date,
        state,
        metadata: session.record.metadata.clone(),
        error: view.failure(&session.record).map(|failure| failure.error.clone()),
        given_up: state == SessionState::Pending && retries.outlook(view, session) == Outlook::GivenUp,
    }
}
