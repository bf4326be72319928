//! The two routes that consolidate.

use axum::http::StatusCode;
use axum::response::Response;
use serde_json::Value;
use utoipa::ToSchema;

use super::error::ApiError;
use super::input::{Body, Fields, Input, Parsed, UserPath, input, read_strictly};
use super::jobs::{JobReply, Submission, Waiting};
use super::reply::Success;
use super::sessions::SessionRequest;
use crate::{Consolidated, Consolidation, Tool};

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"dry_run": true}))]
    pub struct ConsolidateRequest {
        /// Of `reabsorb`, `dedupe`, `redistribute` and `link`, which run in that order. The default is the last three.
        tools: Option<Vec<String>>,
        /// Changes nothing, and gives the diff.
        dry_run: Option<bool>,
        /// How many recent commits the model looks for links in. The default is 3.
        window: Option<usize>,
        /// A file over this size is slimmed. The default is 32000.
        soft_cap_tokens: Option<usize>,
        /// Gets the job as a POST when it ends.
        callback_url: Option<String>,
    }
}

input! {
    #[derive(ToSchema)]
    pub struct Afterwards {
        /// As `tools` for `consolidate`.
        consolidate_tools: Option<Vec<String>>,
        window: Option<usize>,
        soft_cap_tokens: Option<usize>,
        /// Refused, since the session would be stored all the same.
        #[schema(ignore)]
        dry_run: Option<bool>,
    }
}

#[derive(ToSchema)]
pub struct CombinedRequest {
    #[serde(flatten)]
    session: SessionRequest,
    #[serde(flatten)]
    afterwards: Afterwards,
}

impl Input for CombinedRequest {
    fn read(value: &Value) -> Parsed<Self> {
        read_strictly(value)
    }
}

impl Fields for CombinedRequest {
    fn names() -> Vec<&'static str> {
        [SessionRequest::names(), Afterwards::names()].concat()
    }

    fn read_known(value: &Value) -> Parsed<Self> {
        match (SessionRequest::read_known(value), Afterwards::read_known(value)) {
            (Ok(session), Ok(afterwards)) => Ok(Self { session, afterwards }),
            (Err(faults), _) if !value.is_object() => Err(faults),
            (first, second) => Err(first.err().into_iter().chain(second.err()).flatten().collect()),
        }
    }
}

fn consolidation(
    tools: Option<Vec<String>>,
    window: Option<usize>,
    cap: Option<usize>,
) -> Result<Consolidation, ApiError> {
    let known =
        |name: &String| Tool::ALL.into_iter().find(|tool| name.trim().eq_ignore_ascii_case(tool.name()));
    let unknown: Vec<_> =
        tools.iter().flatten().filter(|name| known(name).is_none()).map(|name| format!("'{name}'")).collect();
    if !unknown.is_empty() {
        let detail =
            format!("Unknown consolidator tool(s): [{}]", crate::base::text::clip(&unknown.join(", "), 1000));
        return Err(ApiError::new(StatusCode::BAD_REQUEST, "unknown_tool", detail));
    }
    let usual = Consolidation::default();
    Ok(Consolidation {
        tools: tools.map_or(usual.tools, |names| names.iter().filter_map(known).collect()),
        window: window.unwrap_or(usual.window),
        soft_cap_tokens: cap.unwrap_or(usual.soft_cap_tokens),
        dry_run: false,
    })
}

/// Merges duplicates, slims large files and adds links
#[utoipa::path(
    post, path = "/memory/{user_id}/consolidate", tag = "consolidation", params(UserPath, Waiting),
    request_body = ConsolidateRequest,
    responses((status = OK, description = "What each tool did", body = inline(Success<JobReply<Consolidated>>))),
)]
pub async fn consolidate(
    submission: Submission,
    Body(request): Body<ConsolidateRequest>,
) -> Result<Response, ApiError> {
    let asked = consolidation(request.tools, request.window, request.soft_cap_tokens)?;
    let asked = Consolidation { dry_run: request.dry_run == Some(true), ..asked };
    let submitter = submission.submitter(request.callback_url.as_deref())?;
    submission.reply(submitter.consolidate(asked).await?).await
}

/// Distils and commits a conversation, and then consolidates
#[utoipa::path(
    post, path = "/memory/{user_id}/process-commit-and-consolidate", tag = "consolidation",
    params(UserPath, Waiting), request_body = CombinedRequest,
    responses((status = OK, description = "What both did", body = inline(Success<JobReply<Consolidated>>))),
)]
pub async fn process_commit_and_consolidate(
    submission: Submission,
    Body(request): Body<CombinedRequest>,
) -> Result<Response, ApiError> {
    let Afterwards { consolidate_tools, window, soft_cap_tokens, dry_run } = request.afterwards;
    if dry_run == Some(true) {
        return Err(crate::Error::invalid(
            "dry_run",
            "is for consolidate alone; here the session would be stored",
        )
        .into());
    }
    let asked = consolidation(consolidate_tools, window, soft_cap_tokens)?;
    let (submitter, session) = request.session.open(&submission)?;
    submission.reply(submitter.process_commit_and_consolidate(session, asked).await?).await
}
