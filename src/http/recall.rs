//! `retrieve` and `context`.

use std::time::Instant;

use axum::extract::State;
use chrono::NaiveDate;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::App;
use super::input::{Body, Input, Reading, User, UserPath, choice, input};
use super::messages::{WireMessage, messages};
use super::reply::{Reply, Success, success};
use crate::{Context, Error, Excerpt, Message, Method, Question, Recall, Role};

const CONTEXT_TOKENS: usize = 20_000;

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"query": "What colour is my kayak?"}))]
    pub struct RetrieveRequest {
        /// The question.
        query: Option<String>,
        /// In place of `query`, or as what led up to it.
        conversation: Option<Vec<WireMessage>>,
        /// The budget. The default is 2000.
        max_tokens: Option<usize>,
        /// The default is `fast`.
        mode: Option<Mode>,
        /// A commit of this user's history.
        at: Option<String>,
        /// Recalls what was known on this day.
        as_of: Option<NaiveDate>,
    }
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"conversation": [{"role": "user", "content": "What colour is my kayak?"}]}))]
    pub struct ContextRequest {
        /// The conversation so far.
        conversation: Vec<WireMessage>,
        /// The budget for what is recalled. The default is 20000.
        max_tokens: Option<usize>,
        /// Gives only the profile and the recent timeline.
        baseline_only: Option<bool>,
        /// The default is `fast`.
        mode: Option<Mode>,
        /// A commit of this user's history.
        at: Option<String>,
        /// Recalls what was known on this day.
        as_of: Option<NaiveDate>,
    }
}

#[derive(Clone, Copy, PartialEq, ToSchema)]
#[schema(rename_all = "snake_case")]
enum Mode {
    Fast,
    Agent,
}

impl Input for Mode {
    fn read(value: &Value) -> Reading<Self> {
        choice(value, &[("fast", Self::Fast), ("agent", Self::Agent)])
    }
}

fn method(mode: Option<Mode>, as_of: Option<NaiveDate>) -> Result<Method, Error> {
    match (mode, as_of) {
        (Some(Mode::Agent), Some(_)) => Err(Error::invalid("as_of", "cannot be used with mode agent")),
        (Some(Mode::Agent), None) => Ok(Method::Fallback),
        _ => Ok(Method::Fast),
    }
}

/// Recalls what a question needs, as text for a prompt
#[utoipa::path(post, path = "/memory/{user_id}/retrieve", tag = "recall", params(UserPath), request_body = RetrieveRequest,
    responses((status = OK, description = "What was recalled", body = inline(Success<Recall>))))]
pub async fn retrieve(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<RetrieveRequest>,
) -> Reply<Recall> {
    let RetrieveRequest { query, conversation, max_tokens, mode, at, as_of } = request;
    let (mode, query) = (method(mode, as_of)?, query.filter(|query| !query.trim().is_empty()));
    if query.is_none() && conversation.as_ref().is_none_or(Vec::is_empty) {
        return Err(Error::invalid("query", "or conversation is required, and must not be empty").into());
    }
    let mut conversation = messages(conversation.unwrap_or_default());
    conversation.extend(query.map(|query| Message::new(Role::User, query)));
    let defaults = Question::from_conversation(conversation);
    let question = Question { max_tokens: max_tokens.unwrap_or(defaults.max_tokens), at, as_of, ..defaults };
    success(Recall { mode, ..app.memory.retrieve(&user, question).await? })
}

#[derive(Serialize, ToSchema)]
pub struct ContextReply {
    context: WireContext,
    metadata: Value,
}

#[derive(Serialize, ToSchema)]
struct WireContext {
    #[serde(flatten)]
    context: Context,
    /// `{synthesis, entities_identified, pointers, agent_turns, agent_elapsed_ms}`
    retrieval_plan: Value,
    /// `{user_id, retrieval_version, max_tokens, timestamp}` and the token counts.
    session_metadata: Value,
}

/// Gives the profile, the recent timeline and what the conversation needs
#[utoipa::path(post, path = "/memory/{user_id}/context", tag = "recall", params(UserPath), request_body = ContextRequest,
    responses((status = OK, description = "The context", body = inline(Success<ContextReply>))))]
pub async fn context(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<ContextRequest>,
) -> Reply<ContextReply> {
    let ContextRequest { conversation, max_tokens, baseline_only, mode, at, as_of } = request;
    let (mode, started) = (method(mode, as_of)?, Instant::now());
    let max_tokens = if baseline_only == Some(true) { 0 } else { max_tokens.unwrap_or(CONTEXT_TOKENS) };
    let context = app
        .memory
        .context(&user, Question { conversation: messages(conversation), max_tokens, at, as_of })
        .await?;
    let elapsed = context.mode.map_or(0, |_| started.elapsed().as_millis() as u64);
    let tokens = |excerpts: &[Excerpt]| excerpts.iter().map(|excerpt| excerpt.tokens).sum::<usize>();
    let baseline = context.user_entity.tokens + tokens(&context.recent_timeline);
    let (recalled, always) = (tokens(&context.agent_context), tokens(&context.always_load_blocks));
    let retrieval_plan = json!({
        "synthesis": "",
        "entities_identified": context.entities,
        "pointers": [],
        "agent_turns": 0,
        "agent_elapsed_ms": elapsed,
    });
    let session_metadata = json!({
        "user_id": user,
        "retrieval_version": context.mode.map_or(json!("baseline_only"), |_| json!(mode)),
        "max_tokens": max_tokens,
        "baseline_tokens": baseline,
        "agent_tokens": recalled,
        "always_load_tokens": always,
        "total_tokens": baseline + recalled + always,
        "agent_ms": elapsed,
        "timestamp": app.timestamp(),
    });
    success(ContextReply {
        context: WireContext { context, retrieval_plan, session_metadata },
        metadata: app.metadata(&user),
    })
}
