//! Listing, stating and retracting facts.

use axum::extract::State;
use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::input::{Body, Fields, Input, Params, Parsed, PathParams, User, UserPath, choice, fault, input};
use super::labels::{self, Labels};
use super::reply::{Paging, Reply, Success, success};
use super::unknown::unknown_fields;
use crate::{
    Error, FactFilter, FactId, FactRecord, FactStatus, NewFact, Reason, SessionId, Source, StoredFacts,
};

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct FactQuery {
        /// An entity's name, alias or file stem.
        entity: Option<String>,
        /// `current` (the default), `superseded`, `unsupported`, `retracted` or `all`.
        #[param(value_type = Option<String>)]
        status: Option<Statuses>,
        /// A commit of this user's history.
        at: Option<String>,
        /// Lists the facts as they stood on this day.
        as_of: Option<NaiveDate>,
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

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct FactPath {
        /// The fact's id.
        pub fact_id: FactId,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct RetractQuery {
        /// Why it is no longer current. The default is `withdrawn`.
        #[param(inline)]
        reason: Option<Reason>,
    }
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"content": "Is allergic to walnuts"}))]
    pub struct FactRequest {
        /// The fact.
        content: String,
        /// The entity that it is about, which is created if need be. The default is the profile.
        entity: Option<String>,
        /// The entity type of a new entity. The default is the ontology's first.
        r#type: Option<String>,
        /// The heading to put it under.
        section: Option<String>,
        /// The fact that it takes the place of.
        replaces: Option<FactId>,
        /// Why that fact is no longer current. The default is `changed`.
        reason: Option<Reason>,
        /// The default is `user`.
        source: Option<Source>,
        /// From 0 to 1.
        confidence: Option<f64>,
        /// When it was said. The default is its session's date, or today.
        date: Option<NaiveDate>,
        /// The words that it rests on, or a list of them. With a session, they must be in its transcript.
        #[schema(value_type = Option<Value>)]
        quote: Option<Quotes>,
        /// The stored session in which it was said.
        session_id: Option<SessionId>,
        /// A flat object of your own, for filters.
        metadata: Option<Labels>,
        /// Short for this key of `metadata`.
        agent_id: Option<String>,
        /// Short for this key of `metadata`.
        app_id: Option<String>,
        /// Short for this key of `metadata`.
        run_id: Option<String>,
        /// From this moment on it is no longer recalled. A date stands for its start in UTC.
        expires_at: Option<DateTime<Utc>>,
        /// A pending session that counts as distilled once this is stored.
        completes: Option<SessionId>,
    }
}

input! {
    #[derive(ToSchema)]
    pub struct FactsRequest {
        /// Stored in one commit, or not at all.
        facts: Vec<FactRequest>,
        /// A pending session that these facts were drawn from. It then counts as distilled.
        completes: Option<SessionId>,
    }
}

#[derive(ToSchema)]
#[serde(untagged)]
pub enum AddRequest {
    One(Box<FactRequest>),
    Many(FactsRequest),
}

/// Beside `facts`, the first are refused and the second are their defaults.
const OF_ONE_FACT: [&str; 4] = ["content", "replaces", "reason", "quote"];
const OF_ALL_FACTS: [&str; 12] = [
    "entity",
    "type",
    "section",
    "source",
    "confidence",
    "date",
    "session_id",
    "metadata",
    "agent_id",
    "app_id",
    "run_id",
    "expires_at",
];

#[derive(Clone, Copy)]
struct Statuses(Option<FactStatus>);

struct Quotes(Vec<String>);

impl Input for Statuses {
    fn read(value: &Value) -> Parsed<Self> {
        use FactStatus::{Current, Retracted, Superseded, Unsupported};
        let choices = [
            ("current", Some(Current)),
            ("superseded", Some(Superseded)),
            ("unsupported", Some(Unsupported)),
            ("retracted", Some(Retracted)),
            ("all", None),
        ];
        choice(value, &choices).map(Self)
    }
}

impl Input for Source {
    fn read(value: &Value) -> Parsed<Self> {
        choice(
            value,
            &[
                ("user", Self::User),
                ("assistant", Self::Assistant),
                ("llm", Self::Assistant),
                ("model", Self::Assistant),
                ("quoted", Self::Quoted),
                ("unverified", Self::Unverified),
                ("manual", Self::Manual),
                ("imported", Self::Imported),
            ],
        )
    }
}

impl Input for Reason {
    fn read(value: &Value) -> Parsed<Self> {
        let choices = [
            ("changed", Self::Changed),
            ("ended", Self::Ended),
            ("wrong", Self::Wrong),
            ("withdrawn", Self::Withdrawn),
            ("reworded", Self::Reworded),
        ];
        choice(value, &choices)
    }
}

impl Input for Quotes {
    fn read(value: &Value) -> Parsed<Self> {
        let quotes = if value.is_array() { Vec::read(value)? } else { vec![String::read(value)?] };
        Ok(Self(quotes.into_iter().filter(|quote| !quote.trim().is_empty()).collect()))
    }
}

impl Input for AddRequest {
    fn read(value: &Value) -> Parsed<Self> {
        let unknown = unknown_fields(value, &[FactRequest::names(), vec!["facts"]].concat());
        if !unknown.is_empty() {
            return Err(unknown);
        }
        if value["facts"].is_null() {
            return FactRequest::read_known(value).map(Box::new).map(Self::One);
        }
        if let Some(name) = OF_ONE_FACT.into_iter().find(|name| !value[name].is_null()) {
            return fault(
                "value_error",
                format!("With facts, give {name} inside the fact that it is for"),
                value,
            );
        }
        let mut request = value.clone();
        for fact in request["facts"].as_array_mut().into_iter().flatten().filter(|fact| fact.is_object()) {
            if !fact["completes"].is_null() {
                return fault("value_error", "Give completes beside facts, and not inside one of them", fact);
            }
            // A fact's own keys are added to those of all.
            if let (Some(own), Some(of_all)) = (fact["metadata"].as_object(), value["metadata"].as_object()) {
                fact["metadata"] = of_all.clone().into_iter().chain(own.clone()).collect();
            }
            for name in OF_ALL_FACTS {
                if fact[name].is_null() {
                    fact[name] = value[name].clone();
                }
            }
        }
        FactsRequest::read_known(&request).map(Self::Many)
    }
}

impl TryFrom<FactRequest> for NewFact {
    type Error = Error;

    fn try_from(request: FactRequest) -> Result<Self, Error> {
        Ok(Self {
            content: request.content,
            entity: request.entity,
            entity_type: request.r#type,
            section: request.section,
            replaces: request.replaces,
            reason: request.reason,
            source: request.source.unwrap_or(Source::User),
            confidence: request.confidence,
            date: request.date,
            quotes: request.quote.map(|quotes| quotes.0).unwrap_or_default(),
            session_id: request.session_id,
            metadata: labels::metadata(request.metadata, [request.agent_id, request.app_id, request.run_id])?,
            expires_at: request.expires_at,
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FactList {
    pub facts: Vec<FactRecord>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Stored {
    /// Present when the request was about one fact.
    #[serde(skip_serializing_if = "Option::is_none")]
    fact: Option<FactRecord>,
    #[serde(flatten)]
    all: StoredFacts,
}

/// Lists facts with their evidence
#[utoipa::path(
    get, path = "/memory/{user_id}/facts", operation_id = "list_facts", tag = "facts",
    params(UserPath, FactQuery, Paging),
    responses((status = OK, description = "One page", body = inline(Success<FactList>))),
)]
pub async fn list(
    State(app): State<App>,
    User(user): User,
    Params(query): Params<FactQuery>,
    Params(paging): Params<Paging>,
) -> Reply<FactList> {
    let FactQuery { entity, status, at, as_of, filters, agent_id, app_id, run_id } = query;
    let filters = labels::filters(filters, [agent_id, app_id, run_id])?;
    let filter = FactFilter {
        entity,
        status: status.map_or(Some(FactStatus::Current), |wanted| wanted.0),
        at,
        as_of,
        filters,
    };
    let (facts, next_cursor) =
        paging.page(app.memory.facts(&user, filter).await?, |fact| fact.id.as_str())?;
    success(FactList { facts, next_cursor })
}

/// Stores facts as they are, with no model. Creates the user if need be
#[utoipa::path(
    post, path = "/memory/{user_id}/facts", operation_id = "add_facts", tag = "facts", params(UserPath),
    request_body = AddRequest,
    responses((status = OK, description = "The facts as stored", body = inline(Success<Stored>))),
)]
pub async fn add(State(app): State<App>, User(user): User, Body(request): Body<AddRequest>) -> Reply<Stored> {
    let (single, completes, facts) = match request {
        AddRequest::One(fact) => (true, fact.completes.clone(), vec![*fact]),
        AddRequest::Many(FactsRequest { facts, completes }) => (false, completes, facts),
    };
    let facts = facts.into_iter().map(NewFact::try_from).collect::<Result<_, _>>()?;
    let all = app.memory.add_facts(&user, facts, completes).await?;
    success(Stored { fact: all.facts.first().filter(|_| single).cloned(), all })
}

/// Retracts a fact. History keeps it
#[utoipa::path(
    delete, path = "/memory/{user_id}/facts/{fact_id}", operation_id = "retract_fact", tag = "facts",
    params(UserPath, FactPath, RetractQuery),
    responses((status = OK, description = "The fact as it now stands", body = inline(Success<Stored>))),
)]
pub async fn retract(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<FactPath>,
    Params(query): Params<RetractQuery>,
) -> Reply<Stored> {
    let reason = query.reason.unwrap_or(Reason::Withdrawn);
    let all = app.memory.retire_fact(&user, &path.fact_id, reason).await?;
    success(Stored { fact: all.facts.first().cloned(), all })
}
