//! `retrieve`, `context` and `run-command`.

use std::time::{Duration, Instant};

use axum::extract::State;
use axum::{Extension, Json};
use chrono::{DateTime, NaiveDate};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::error::ApiError;
use super::input::{Body, Input, Parsed, User, UserPath, choice, input};
use super::labels::{self, Labels};
use super::messages::{WireMessage, messages};
use super::reply::{Metadata, Reply, Success, success};
use super::{App, access};
use crate::services::accounts::Grant;
use crate::{
    AgentLimits, BlockKind, CommandOutput, Context, Error, Excerpt, Message, Moment, Plan, Question, Recall,
    Role, UserId,
};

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
        /// How many turns the agent may explore for. The default is 6.
        max_turns: Option<usize>,
        /// When to give up on the agent and answer with the fast result. The default is 30.
        timeout_seconds: Option<f64>,
        /// A commit of this user's history.
        at: Option<String>,
        /// Recalls what was known on this day.
        as_of: Option<NaiveDate>,
        /// What "last week" counts from: a date or a time. The default is `as_of`, or else the present in the user's zone.
        #[schema(value_type = Option<String>)]
        now: Option<Moment>,
        /// Only what was said on this day or later.
        since: Option<NaiveDate>,
        /// Only what was said on this day or earlier.
        until: Option<NaiveDate>,
        /// Only blocks of these types: `fact`, `superseded`, `timeline` or `transcript`.
        types: Option<Vec<BlockKind>>,
        /// Only what was stated with such metadata. Every key must match; a list is any of its values, and `null` is none.
        filters: Option<Labels>,
        /// Short for this key of `filters`.
        agent_id: Option<String>,
        /// Short for this key of `filters`.
        app_id: Option<String>,
        /// Short for this key of `filters`.
        run_id: Option<String>,
        /// Other memories to read too, such as a team's. A token needs them in its `reads`.
        shared: Option<Vec<UserId>>,
        /// `conversation` is in the prompt already, so its stored turns are not recalled. The default is false.
        in_prompt: Option<bool>,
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
        /// The default is `agent` if there is a model and neither `as_of` nor a filter, and else `fast`.
        mode: Option<Mode>,
        /// How many turns the agent may explore for. The default is 6.
        max_turns: Option<usize>,
        /// When to give up on the agent and answer with the fast result. The default is 30.
        timeout_seconds: Option<f64>,
        /// A commit of this user's history.
        at: Option<String>,
        /// Recalls what was known on this day.
        as_of: Option<NaiveDate>,
        /// What "last week" counts from: a date or a time. The default is `as_of`, or else the present in the user's zone.
        #[schema(value_type = Option<String>)]
        now: Option<Moment>,
        /// Only what was stated with such metadata. Every key must match; a list is any of its values, and `null` is none.
        filters: Option<Labels>,
        /// Short for this key of `filters`.
        agent_id: Option<String>,
        /// Short for this key of `filters`.
        app_id: Option<String>,
        /// Short for this key of `filters`.
        run_id: Option<String>,
    }
}

#[derive(Clone, Copy, PartialEq, ToSchema)]
#[schema(rename_all = "snake_case")]
enum Mode {
    /// By words and meaning.
    Fast,
    /// By words alone.
    Keywords,
    Agent,
}

impl Input for Mode {
    fn read(value: &Value) -> Parsed<Self> {
        choice(value, &[("fast", Self::Fast), ("keywords", Self::Keywords), ("agent", Self::Agent)])
    }
}

impl Input for BlockKind {
    fn read(value: &Value) -> Parsed<Self> {
        choice(
            value,
            &[
                ("fact", Self::Fact),
                ("superseded", Self::Superseded),
                ("timeline", Self::Timeline),
                ("transcript", Self::Transcript),
            ],
        )
    }
}

impl Input for Moment {
    fn read(value: &Value) -> Parsed<Self> {
        let with_offset = value.as_str().and_then(|time| DateTime::parse_from_rfc3339(time.trim()).ok());
        with_offset.map_or_else(|| NaiveDate::read(value).map(Self::On), |time| Ok(Self::At(time)))
    }
}

fn limits(max_turns: Option<usize>, timeout_seconds: Option<f64>) -> Result<AgentLimits, Error> {
    let defaults = AgentLimits::default();
    let timeout = timeout_seconds.map(Duration::try_from_secs_f64).transpose();
    let timeout = timeout.map_err(|_| Error::invalid("timeout_seconds", "is negative or too large"))?;
    Ok(AgentLimits {
        max_turns: max_turns.unwrap_or(defaults.max_turns),
        timeout: timeout.unwrap_or(defaults.timeout),
    })
}

/// Recalls what a question needs, as text for a prompt
#[utoipa::path(
    post, path = "/memory/{user_id}/retrieve", tag = "recall", params(UserPath),
    request_body = RetrieveRequest,
    responses((status = OK, description = "What was recalled", body = inline(Success<Recall>))),
)]
pub async fn retrieve(
    State(app): State<App>,
    User(user): User,
    grant: Option<Extension<Grant>>,
    Body(request): Body<RetrieveRequest>,
) -> Reply<Recall> {
    let RetrieveRequest {
        query,
        conversation,
        max_tokens,
        mode,
        max_turns,
        timeout_seconds,
        at,
        as_of,
        now,
        since,
        until,
        types,
        filters,
        agent_id,
        app_id,
        run_id,
        shared,
        in_prompt,
    } = request;
    let (filters, shared) =
        (labels::filters(filters, [agent_id, app_id, run_id])?, shared.unwrap_or_default());
    access::check_reads(grant.as_deref(), &shared)?;
    let agent = Some(limits(max_turns, timeout_seconds)?).filter(|_| mode == Some(Mode::Agent));
    let query = query.filter(|query| !query.trim().is_empty());
    if query.is_none() && conversation.as_ref().is_none_or(Vec::is_empty) {
        return Err(Error::invalid("query", "or conversation is required, and must not be empty").into());
    }
    let mut conversation = messages(conversation.unwrap_or_default());
    conversation.extend(query.map(|query| Message::new(Role::User, query)));
    let defaults = Question::from_conversation(conversation);
    let max_tokens = max_tokens.unwrap_or(defaults.max_tokens);
    let keywords_only = mode == Some(Mode::Keywords);
    let question = Question {
        max_tokens,
        at,
        as_of,
        agent,
        keywords_only,
        now,
        since,
        until,
        types,
        filters,
        shared,
        is_in_prompt: in_prompt == Some(true),
        ..defaults
    };
    success(app.memory.retrieve(&user, question).await?)
}

#[derive(Serialize, ToSchema)]
pub struct ContextReply {
    context: WireContext,
    metadata: Metadata,
}

#[derive(Serialize, ToSchema)]
struct WireContext {
    #[serde(flatten)]
    context: Context,
    retrieval_plan: RetrievalPlan,
    session_metadata: SessionMetadata,
}

#[derive(Serialize, ToSchema)]
struct RetrievalPlan {
    #[serde(flatten)]
    plan: Plan,
    agent_elapsed_ms: u64,
}

#[derive(Serialize, ToSchema)]
struct SessionMetadata {
    user_id: UserId,
    /// `fast`, `keywords`, `agent`, `fallback` or `baseline_only`.
    retrieval_version: &'static str,
    max_tokens: usize,
    /// Of the profile and the timeline.
    baseline_tokens: usize,
    agent_tokens: usize,
    always_load_tokens: usize,
    total_tokens: usize,
    agent_ms: u64,
    timestamp: String,
}

/// Gives the profile, the recent timeline and what the conversation needs
#[utoipa::path(
    post, path = "/memory/{user_id}/context", tag = "recall", params(UserPath),
    request_body = ContextRequest,
    responses((status = OK, description = "The context", body = inline(Success<ContextReply>))),
)]
pub async fn context(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<ContextRequest>,
) -> Reply<ContextReply> {
    let ContextRequest {
        conversation,
        max_tokens,
        baseline_only,
        mode,
        max_turns,
        timeout_seconds,
        at,
        as_of,
        now,
        filters,
        agent_id,
        app_id,
        run_id,
    } = request;
    let filters = labels::filters(filters, [agent_id, app_id, run_id])?;
    let explores = if as_of.is_some() || !filters.is_empty() {
        // Passed on so that it is refused.
        mode == Some(Mode::Agent)
    } else {
        matches!(mode, None | Some(Mode::Agent)) && app.memory.models.retrieval(&user).is_ok()
    };
    let agent = Some(limits(max_turns, timeout_seconds)?).filter(|_| explores);
    let started = Instant::now();
    let max_tokens = if baseline_only == Some(true) { 0 } else { max_tokens.unwrap_or(CONTEXT_TOKENS) };
    let keywords_only = mode == Some(Mode::Keywords);
    let defaults = Question::from_conversation(messages(conversation));
    let context = app
        .memory
        .context(&user, Question { max_tokens, at, as_of, agent, keywords_only, now, filters, ..defaults })
        .await?;
    let elapsed = context.mode.map_or(0, |_| started.elapsed().as_millis() as u64);
    let tokens = |excerpts: &[Excerpt]| excerpts.iter().map(|excerpt| excerpt.tokens).sum::<usize>();
    let baseline = context.user_entity.tokens + tokens(&context.recent_timeline);
    let recalled = tokens(&context.agent_context);
    let always = tokens(&context.always_load_blocks);
    let plan =
        Plan { entities_identified: context.entities.clone(), ..context.plan.clone().unwrap_or_default() };
    let retrieval_plan = RetrievalPlan { plan, agent_elapsed_ms: elapsed };
    let session_metadata = SessionMetadata {
        user_id: user.clone(),
        retrieval_version: context.mode.map_or("baseline_only", Into::into),
        max_tokens,
        baseline_tokens: baseline,
        agent_tokens: recalled,
        always_load_tokens: always,
        total_tokens: baseline + recalled + always,
        agent_ms: elapsed,
        timestamp: app.timestamp(),
    };
    success(ContextReply {
        context: WireContext { context, retrieval_plan, session_metadata },
        metadata: app.metadata(&user),
    })
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"command": "git log --oneline | head -5"}))]
    pub struct CommandRequest {
        /// A command line of `awk cat cut find git grep head ls sed sort tail uniq wc`.
        command: String,
        /// A commit of this user's history, to be `HEAD`.
        at: Option<String>,
    }
}

/// Runs a read-only command over the user's files and history
#[utoipa::path(
    post, path = "/memory/{user_id}/run-command", tag = "recall", params(UserPath),
    request_body = CommandRequest,
    responses((status = OK, description = "Also when the command fails or is refused", body = CommandOutput)),
)]
pub async fn run_command(
    State(app): State<App>,
    User(user): User,
    Body(request): Body<CommandRequest>,
) -> Result<Json<CommandOutput>, ApiError> {
    Ok(Json(app.memory.run_command(&user, &request.command, request.at.as_deref()).await?))
}
