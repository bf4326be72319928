//! Turns as they are spoken, and the preferences heard in them.

use axum::extract::State;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::input::{Body, Params, User, UserPath, input};
use super::labels::{self, Labels};
use super::messages::{WireMessage, messages};
use super::reply::{Reply, Success, success};
use crate::{AddedTurns, Preference, ThreadId};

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
    success(PreferenceList { preferences: app.memory.preferences(&user, asked.query.as_deref()).await? })
}
