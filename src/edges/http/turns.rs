//! Turns as they are spoken, and the preferences heard in them.

use axum::extract::State;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::input::{Body, Params, PathParams, User, UserPath, input};
use super::labels::{self, Labels};
use super::messages::{WireMessage, messages};
use super::reply::{Reply, Success, success};
use crate::{AddedTurns, Preference, Role, ThreadId};

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"thread_id": "chat", "messages": [{"role": "user", "content": "My favourite colour is teal."}]}))]
    pub struct TurnsRequest {
        /// Names the conversation.
        thread_id: ThreadId,
        /// The new ones. One whose `id` the thread has seen is ignored.
        messages: Vec<WireMessage>,
        /// A flat object of your own, for filters.
        metadata: Option<Labels>,
        /// Short for this key of `metadata`.
        agent_id: Option<String>,
        /// Short for this key of `metadata`.
        app_id: Option<String>,
        /// Short for this key of `metadata`.
        run_id: Option<String>,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct PreferenceQuery {
        /// A question or a key. The default is all of them.
        query: Option<String>,
    }
}

#[derive(Serialize, ToSchema)]
pub struct PreferenceList {
    /// The key that `query` asks for, if it asks for a favourite.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    preferences: Vec<Preference>,
}

/// Adds messages to a thread. They can be recalled at once
#[utoipa::path(
    post, path = "/memory/{user_id}/turns", operation_id = "add_turns", tag = "sessions", params(UserPath), request_body = TurnsRequest,
    responses((status = OK, description = "They are stored", body = inline(Success<AddedTurns>))),
)]
pub async fn add(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<TurnsRequest>,
) -> Reply<AddedTurns> {
    let metadata = labels::metadata(request.metadata, [request.agent_id, request.app_id, request.run_id])?;
    success(app.memory.add_turns_with(&user, &request.thread_id, messages(request.messages), metadata).await?)
}

/// Gives the latest value of the user's favourites
#[utoipa::path(
    get, path = "/memory/{user_id}/preferences", tag = "recall", params(UserPath, PreferenceQuery),
    responses((status = OK, description = "By key", body = inline(Success<PreferenceList>))),
)]
pub async fn preferences(
    State(app): State<App>,
    User(user): User,
    Params(asked): Params<PreferenceQuery>,
) -> Reply<PreferenceList> {
    let (key, preferences) = app.memory.asked_preferences(&user, asked.query.as_deref()).await?;
    success(PreferenceList { key, preferences })
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct ThreadPath {
        /// As it was given to `turns`.
        thread_id: ThreadId,
    }
}

#[derive(Serialize, ToSchema)]
pub struct ThreadMessages {
    messages: Vec<SpokenMessage>,
}

#[derive(Serialize, ToSchema)]
pub struct SpokenMessage {
    /// `user` or `assistant`.
    #[schema(value_type = String)]
    role: Role,
    content: String,
}

/// Gives what the user and the assistant have said in a thread, without what was withdrawn
#[utoipa::path(
    get, path = "/memory/{user_id}/threads/{thread_id}", operation_id = "get_thread", tag = "sessions",
    params(UserPath, ThreadPath),
    responses((status = OK, description = "None for an unknown thread", body = inline(Success<ThreadMessages>))),
)]
pub async fn thread(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<ThreadPath>,
) -> Reply<ThreadMessages> {
    let said = app.memory.thread(&user, &path.thread_id).await?.into_iter();
    success(ThreadMessages {
        messages: said.map(|it| SpokenMessage { role: it.role, content: it.content }).collect(),
    })
}
