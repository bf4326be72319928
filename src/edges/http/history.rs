//! Commits, differences, undo and erasure.

use axum::extract::State;
use axum::response::Response;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::ApiError;
use super::input::{Body, Params, User, UserPath, input};
use super::jobs::{JobReply, JobRequest, Submission, Waiting};
use super::reply::{Paging, Reply, Success, success};
use crate::{
    CommitRecord, Difference, Erased, Error, FactId, Forget, Forgotten, HistoryFilter, SessionId, ThreadId,
    Undo, Undone,
};

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct HistoryQuery {
        /// Only commits that changed this file, or anything in this folder.
        path: Option<String>,
        /// Only this session's commits.
        session_id: Option<SessionId>,
        /// Only those of this day or later. A session's commits are of the session's date.
        since: Option<NaiveDate>,
        /// Only those of this day or earlier.
        until: Option<NaiveDate>,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct DiffQuery {
        /// A commit of this user's history. The default is the one before `to`.
        from: Option<String>,
        /// The default is the newest.
        to: Option<String>,
        /// A file or a folder.
        path: Option<String>,
    }
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"session_id": "chat-1"}))]
    pub struct UndoRequest {
        /// A session.
        session_id: Option<SessionId>,
        /// Or a commit.
        commit: Option<String>,
        /// Or several, such as all those of one consolidation.
        commits: Option<Vec<String>>,
        /// Changes nothing, and shows what would change.
        dry_run: Option<bool>,
    }
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"text": "quillfern", "dry_run": true}))]
    pub struct ForgetRequest {
        /// A text, in any case and with any accents, spacing and punctuation.
        text: Option<String>,
        /// Or a session.
        session_id: Option<SessionId>,
        /// Or a fact, with the words that it rests on.
        fact_id: Option<FactId>,
        /// Or every session of a thread.
        thread_id: Option<ThreadId>,
        /// Whether the text is left alone inside a longer word. By default it is.
        whole_words: Option<bool>,
        /// Changes nothing, and shows what would go.
        dry_run: Option<bool>,
        /// Gets the job as a POST when it ends.
        callback_url: Option<String>,
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CommitList {
    pub commits: Vec<CommitRecord>,
    pub next_cursor: Option<String>,
}

/// Lists commits, newest first
#[utoipa::path(
    get, path = "/memory/{user_id}/history", tag = "history", params(UserPath, HistoryQuery, Paging),
    responses((status = OK, description = "One page", body = inline(Success<CommitList>))),
)]
pub async fn history(
    State(app): State<App>,
    User(user): User,
    Params(HistoryQuery { path, session_id, since, until }): Params<HistoryQuery>,
    Params(paging): Params<Paging>,
) -> Reply<CommitList> {
    let limit = paging.limit()?;
    let filter =
        HistoryFilter { path, session_id, since, until, from: paging.cursor(), limit: limit.checked_add(1) };
    let mut commits = app.memory.history(&user, filter).await?;
    let next_cursor = commits.split_off(limit.min(commits.len())).pop().map(|next| next.commit);
    success(CommitList { commits, next_cursor })
}

/// Compares two commits, as a patch and as facts
#[utoipa::path(
    get, path = "/memory/{user_id}/diff", tag = "history", params(UserPath, DiffQuery),
    responses((status = OK, description = "How they differ", body = inline(Success<Difference>))),
)]
pub async fn diff(
    State(app): State<App>,
    User(user): User,
    Params(asked): Params<DiffQuery>,
) -> Reply<Difference> {
    success(app.memory.diff(&user, asked.from.as_deref(), asked.to.as_deref(), asked.path.as_deref()).await?)
}

/// Takes back one session or commit, and keeps everything later
#[utoipa::path(
    post, path = "/memory/{user_id}/undo", tag = "history", params(UserPath), request_body = UndoRequest,
    responses((status = OK, description = "The new commit, and what it changed", body = inline(Success<Undone>))),
)]
pub async fn undo(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<UndoRequest>,
) -> Reply<Undone> {
    let undo = match (request.session_id, request.commit, request.commits) {
        (Some(id), None, None) => Undo::Session(id),
        (None, Some(commit), None) => Undo::Commits(vec![commit]),
        (None, None, Some(commits)) => Undo::Commits(commits),
        _ => {
            return Err(Error::invalid(
                "session_id",
                "or commit or commits must be given, and only one of them",
            )
            .into());
        }
    };
    if request.dry_run == Some(true) {
        return success(app.memory.preview_undo(&user, undo).await?);
    }
    success(app.memory.undo(&user, undo).await?)
}

/// Erases a text, a fact, a session or a thread from all history. It cannot be undone
#[utoipa::path(
    post, path = "/memory/{user_id}/forget", tag = "history", params(UserPath, Waiting), request_body = ForgetRequest,
    responses((status = OK, description = "What went, or would", body = inline(Success<JobReply<Forgotten>>))),
)]
pub async fn forget(
    submission: Submission,
    Body(request): Body<ForgetRequest>,
) -> Result<Response, ApiError> {
    let mut forget = match (request.text, request.session_id, request.fact_id, request.thread_id) {
        (Some(text), None, None, None) => Forget::text(text),
        (None, Some(id), None, None) => Forget::session(id),
        (None, None, Some(id), None) => Forget::fact(id),
        (None, None, None, Some(id)) => Forget::thread(id),
        _ => {
            let why = "or session_id, fact_id or thread_id must be given, and only one of them";
            return Err(Error::invalid("text", why).into());
        }
    };
    (forget.whole_words, forget.dry_run) = (request.whole_words, request.dry_run == Some(true));
    let submitter = submission.submitter(request.callback_url.as_deref())?;
    submission.reply(submitter.forget(forget).await?).await
}

/// Erases the user from all storage. It cannot be undone
#[utoipa::path(
    delete, path = "/memory/{user_id}", tag = "history", params(UserPath, Waiting), request_body = Option<JobRequest>,
    responses((status = OK, description = "They are gone", body = inline(Success<JobReply<Erased>>))),
)]
pub async fn delete_user(
    submission: Submission,
    Body(request): Body<Option<JobRequest>>,
) -> Result<Response, ApiError> {
    let submitter = submission.submitter_for(request)?;
    submission.reply(submitter.delete_user().await?).await
}
