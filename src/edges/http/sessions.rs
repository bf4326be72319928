//! Sessions: storing, committing, retrying and reading them.

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::{ApiError, Fault};
use super::input::{Body, Dated, Params, PathParams, User, UserPath, input};
use super::jobs::{JobReply, JobRequest, Submission, Waiting};
use super::labels::{self, Labels};
use super::messages::{WireMessage, messages};
use super::reply::{Paging, Reply, Success, success};
use crate::memory::Submitter;
use crate::{
    Archived, Committed, Conversation, NewSession, Report, Reprocessed, SessionDetails, SessionId,
    SessionRecord, ToArchive,
};

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"session_id": "chat-1", "memory_input": "User: My kayak is orange."}))]
    pub struct SessionRequest {
        /// The session's key. Sending it again adds only the turns that are new.
        session_id: SessionId,
        /// Plain text: notes, `Speaker: …` lines, mail, a chat log, or a meeting's transcript.
        memory_input: Option<String>,
        /// In place of `memory_input`.
        messages: Option<Vec<WireMessage>>,
        /// A date or a timestamp. The default is the time that the conversation gives, or else today.
        #[schema(value_type = Option<String>)]
        session_date: Option<Dated>,
        /// Which of the named speakers is the user.
        user_name: Option<String>,
        /// A flat object of your own, for filters.
        metadata: Option<Labels>,
        /// Short for this key of `metadata`.
        agent_id: Option<String>,
        /// Short for this key of `metadata`.
        app_id: Option<String>,
        /// Short for this key of `metadata`.
        run_id: Option<String>,
        /// Gets the job as a POST when it ends.
        callback_url: Option<String>,
    }
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"sessions": [{"session_id": "chat-1", "memory_input": "User: My kayak is orange."}]}))]
    pub struct ArchiveRequest {
        /// Up to 1,000.
        sessions: Vec<SessionToArchive>,
    }
}

input! {
    #[derive(ToSchema)]
    pub struct SessionToArchive {
        /// The session's key. Sending it again adds only the turns that are new.
        session_id: SessionId,
        /// Plain text: notes, `Speaker: …` lines, mail, a chat log, or a meeting's transcript.
        memory_input: Option<String>,
        /// In place of `memory_input`.
        messages: Option<Vec<WireMessage>>,
        /// A date or a timestamp. The default is the time that the conversation gives, or else today.
        #[schema(value_type = Option<String>)]
        session_date: Option<Dated>,
        /// Which of the named speakers is the user.
        user_name: Option<String>,
        /// A flat object of your own, for filters.
        metadata: Option<Labels>,
        /// Short for this key of `metadata`.
        agent_id: Option<String>,
        /// Short for this key of `metadata`.
        app_id: Option<String>,
        /// Short for this key of `metadata`.
        run_id: Option<String>,
        /// Any key that all versions of one document share, such as a note's path. A changed one replaces the one before.
        document: Option<String>,
    }
}

input! {
    #[derive(ToSchema)]
    pub struct CommitRequest {
        /// Staged sessions are committed up to and including this one.
        session_id: SessionId,
        /// Gets the job as a POST when it ends.
        callback_url: Option<String>,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct SessionPath {
        /// The session's key.
        session_id: SessionId,
    }
}

impl SessionRequest {
    /// Who submits the job, and the session.
    pub fn open(self, submission: &Submission) -> Result<(Submitter<'_>, NewSession), ApiError> {
        let Self {
            session_id,
            memory_input,
            messages,
            session_date,
            user_name,
            metadata,
            agent_id,
            app_id,
            run_id,
            callback_url,
        } = self;
        let given = SessionToArchive {
            session_id,
            memory_input,
            messages,
            session_date,
            user_name,
            metadata,
            agent_id,
            app_id,
            run_id,
            document: None,
        };
        let ToArchive { session, .. } = given.open(|fault| fault.within("body"))?;
        Ok((submission.submitter(callback_url.as_deref())?, session))
    }
}

impl SessionToArchive {
    /// `placed` says where in the request a fault is.
    fn open(self, placed: impl Fn(Fault) -> Fault) -> Result<ToArchive, ApiError> {
        let (date, time) = self.session_date.map_or((None, None), |dated| (Some(dated.day), dated.time));
        let refuse = |kind, message| {
            Err(ApiError::invalid([placed(Fault::new(kind, message, &Value::Null).within("memory_input"))]))
        };
        let conversation = match (self.memory_input, self.messages) {
            (Some(text), Some(listed)) if !text.trim().is_empty() && !listed.is_empty() => {
                return refuse("value_error", "Give memory_input or messages, not both");
            }
            (Some(text), listed) if listed.as_ref().is_none_or(Vec::is_empty) => Conversation::Text(text),
            (_, Some(listed)) => Conversation::Messages(messages(listed)),
            (_, None) => return refuse("missing", "Field required: memory_input or messages"),
        };
        let metadata = labels::metadata(self.metadata, [self.agent_id, self.app_id, self.run_id])?;
        let session =
            NewSession { id: self.session_id, conversation, date, time, user_name: self.user_name, metadata };
        Ok(ToArchive { session, document: self.document })
    }
}

/// Archives many conversations in one commit, all or none, and leaves them pending
#[utoipa::path(
    post, path = "/memory/{user_id}/sessions", operation_id = "archive_sessions", tag = "sessions",
    params(UserPath), request_body = ArchiveRequest,
    responses((status = OK, description = "What became of each", body = inline(Success<Archived>))),
)]
pub async fn archive(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<ArchiveRequest>,
) -> Reply<Archived> {
    let numbered = request.sessions.into_iter().enumerate();
    let sessions =
        numbered.map(|(at, it)| it.open(|fault| fault.within(at).within("sessions").within("body")));
    success(app.memory.archive_sessions(&user, sessions.collect::<Result<_, _>>()?).await?)
}

/// Archives a conversation, distils it and commits the result
#[utoipa::path(
    post, path = "/memory/{user_id}/process-and-commit", tag = "sessions", params(UserPath, Waiting),
    request_body = SessionRequest,
    responses((status = OK, description = "What was learned", body = inline(Success<JobReply<Report>>))),
)]
pub async fn process_and_commit(
    submission: Submission,
    Body(request): Body<SessionRequest>,
) -> Result<Response, ApiError> {
    let (submitter, session) = request.open(&submission)?;
    submission.reply(submitter.process_and_commit(session).await?).await
}

/// Archives a conversation, distils it and stages the result
#[utoipa::path(
    post, path = "/memory/{user_id}/process-session", tag = "sessions", params(UserPath, Waiting),
    request_body = SessionRequest,
    responses((status = OK, description = "What was staged", body = inline(Success<JobReply<Report>>))),
)]
pub async fn process_session(
    submission: Submission,
    Body(request): Body<SessionRequest>,
) -> Result<Response, ApiError> {
    let (submitter, session) = request.open(&submission)?;
    submission.reply(submitter.process_session(session).await?).await
}

/// Commits staged sessions, up to this one
#[utoipa::path(
    post, path = "/memory/{user_id}/commit-session", tag = "sessions", params(UserPath, Waiting),
    request_body = CommitRequest,
    responses((status = OK, description = "Also when nothing was staged", body = inline(Success<JobReply<Committed>>))),
)]
pub async fn commit_session(
    submission: Submission,
    Body(request): Body<CommitRequest>,
) -> Result<Response, ApiError> {
    let submitter = submission.submitter(request.callback_url.as_deref())?;
    submission.reply(submitter.commit_session(&request.session_id).await?).await
}

/// Distils one pending session
#[utoipa::path(
    post, path = "/memory/{user_id}/sessions/{session_id}/retry", tag = "sessions",
    params(UserPath, SessionPath, Waiting), request_body = Option<JobRequest>,
    responses((status = OK, description = "What was learned", body = inline(Success<JobReply<Report>>))),
)]
pub async fn retry(
    submission: Submission,
    PathParams(path): PathParams<SessionPath>,
    Body(request): Body<Option<JobRequest>>,
) -> Result<Response, ApiError> {
    submission.reply(submission.submitter_for(request)?.retry_session(&path.session_id).await?).await
}

/// Distils every pending session, oldest first
#[utoipa::path(
    post, path = "/memory/{user_id}/reprocess", tag = "sessions", params(UserPath, Waiting),
    request_body = Option<JobRequest>,
    responses((status = OK, description = "What was learned", body = inline(Success<JobReply<Reprocessed>>))),
)]
pub async fn reprocess(
    submission: Submission,
    Body(request): Body<Option<JobRequest>>,
) -> Result<Response, ApiError> {
    submission.reply(submission.submitter_for(request)?.reprocess().await?).await
}

#[derive(Serialize, ToSchema)]
pub struct Discarded {
    /// The sessions that are pending again.
    discarded: Vec<SessionId>,
    commit: Option<String>,
}

/// Drops the staged edits. Their transcripts stay, pending
#[utoipa::path(
    delete, path = "/memory/{user_id}/staged", tag = "sessions", params(UserPath),
    responses((status = OK, description = "Also when nothing was staged", body = inline(Success<Discarded>))),
)]
pub async fn discard_staged(State(app): State<App>, User(user): User) -> Reply<Discarded> {
    let (discarded, commit) = app.memory.discard_staged(&user).await?;
    success(Discarded { discarded, commit })
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct SessionQuery {
        /// JSON. Only what was stated with such metadata. Every key must match; a list is any of its values, and `null` is none.
        #[param(value_type = Option<String>)]
        filters: Option<Labels>,
        /// Short for this key of `filters`.
        agent_id: Option<String>,
        /// Short for this key of `filters`.
        app_id: Option<String>,
        /// Short for this key of `filters`.
        run_id: Option<String>,
    }
}

#[derive(Serialize, ToSchema)]
pub struct SessionList {
    sessions: Vec<SessionRecord>,
    next_cursor: Option<String>,
}

/// Lists sessions, oldest first
#[utoipa::path(
    get, path = "/memory/{user_id}/sessions", operation_id = "list_sessions", tag = "sessions",
    params(UserPath, SessionQuery, Paging),
    responses((status = OK, description = "One page", body = inline(Success<SessionList>))),
)]
pub async fn list(
    State(app): State<App>,
    User(user): User,
    Params(query): Params<SessionQuery>,
    Params(paging): Params<Paging>,
) -> Reply<SessionList> {
    let filters = labels::filters(query.filters, [query.agent_id, query.app_id, query.run_id])?;
    let (sessions, next_cursor) = paging
        .page(app.memory.sessions_matching(&user, filters).await?, |session| session.session_id.as_str())?;
    success(SessionList { sessions, next_cursor })
}

#[derive(Serialize, ToSchema)]
pub struct OneSession {
    session: SessionDetails,
}

/// Shows one session with its transcript
#[utoipa::path(
    get, path = "/memory/{user_id}/sessions/{session_id}", operation_id = "get_session",
    tag = "sessions", params(UserPath, SessionPath),
    responses((status = OK, description = "The session", body = inline(Success<OneSession>))),
)]
pub async fn show(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<SessionPath>,
) -> Reply<OneSession> {
    success(OneSession { session: app.memory.session(&user, &path.session_id).await? })
}
