//! `reprocess`. It waits for its jobs, since on a local folder they run in this process.

use std::time::Duration;

use axum::http::Method;
use serde_json::{Value, json};

use super::{Output, Result};
use crate::edges::client::{Api, Call, CallError, Client, parsed};
use crate::edges::http::ReprocessingAll;
use crate::memory::Reprocessing;
use crate::{Reprocessed, SessionState, UserId};

pub async fn for_one(client: &Client, user: &UserId) -> Result<Output> {
    let queued = client.ask(Call::to(user, Method::POST, "reprocess?sync=false")).await?;
    output(client.job_result(user, queued["job_id"].as_str().unwrap_or_default(), Duration::MAX).await?)
}

pub async fn for_all(client: &Client) -> Result<Output> {
    let ReprocessingAll { jobs } = parsed(&client.ask(Call::new(Method::POST, "/server/reprocess")).await?)?;
    let mut all = Output::new(json!({"users": {}}), String::new());
    if jobs.is_empty() {
        all.text.push_str("Nothing is pending.");
    }
    for Reprocessing { user_id, job_id, .. } in jobs {
        let result = match job_id {
            Some(id) => client.job_result(&user_id, &id, Duration::MAX).await,
            None => Err(CallError::new("queue_full", "the queue is full; run this again")),
        };
        let one = result.and_then(output).unwrap_or_else(|error| Output {
            has_failed: true,
            ..Output::new(error.to_json(), error.detail)
        });
        all.json["users"][user_id.as_str()] = one.json;
        all.text.push_str(&format!("{user_id}: {}\n", one.text));
        all.has_failed |= one.has_failed;
    }
    Ok(all)
}

fn output(result: Option<Value>) -> Result<Output> {
    let json = result.unwrap_or_default();
    let Reprocessed { sessions, .. } = parsed(&json)?;
    let left = sessions.iter().filter(|report| report.state == SessionState::Pending).count();
    let mut text = format!("Distilled {} session(s).", sessions.len() - left);
    if left > 0 {
        let is_limited = sessions.iter().any(|report| report.deferred);
        let why = if is_limited { "the daily token limit is reached" } else { "no model is set" };
        text.push_str(&format!(" {left} stay pending, since {why}."));
    }
    Ok(Output { json, text, has_failed: left > 0 })
}
