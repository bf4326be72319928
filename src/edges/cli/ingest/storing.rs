//! Sends what was read to the memory: facts, then all transcripts, and only then the model's work on them.

use std::collections::HashMap;

use axum::http::Method;
use serde_json::{Value, json};

use super::progress_bar;
use super::sameness::{follow_renames, is_same, transcript};
use super::spool::{Spool, Spooled};
use super::talk::comparable;
use super::tally::{Stored, Tally};
use crate::base::ids::digest;
use crate::document::ledger::fact_key;
use crate::edges::cli::{Result, about};
use crate::edges::client::{Api, Call, Client, encoded, parsed};
use crate::{Archived, Metadata, Report, SessionState, UserId};

const FACTS_AT_ONCE: usize = 500;
const SESSIONS_AT_ONCE: usize = 200;
const BYTES_AT_ONCE: usize = 2 << 20;
/// The model is then probably down. The sessions are archived, and a second run distils them.
const FAILURES_IN_A_ROW: usize = 3;
/// These errors are a session's own, and say nothing of the others.
const REFUSALS: [&str; 3] = ["invalid_request", "body_too_large", "conflict"];

/// Leaves out those that the memory has or had, so that a second run brings back none that was replaced or retracted.
pub async fn store_facts(
    client: &Client,
    user: &UserId,
    mut facts: Vec<Value>,
    tally: &mut Tally,
) -> Result<()> {
    if facts.is_empty() {
        return Ok(());
    }
    let reply = match client
        .ask(Call::to(user, Method::GET, &format!("facts?status=all&limit={}", u32::MAX)))
        .await
    {
        Err(failure) if failure.is_unknown_user() => Value::Null,
        reply => reply?,
    };
    let key = |fact: &Value| fact_key(&comparable(fact["content"].as_str().unwrap_or_default()));
    let known: HashMap<String, &Value> =
        reply["facts"].as_array().into_iter().flatten().map(|fact| (key(fact), fact)).collect();
    facts.retain(|fact| known.get(&key(fact)).is_none_or(|known| is_for_another_agent(fact, known)));
    let progress = progress_bar("Storing facts", facts.len());
    for batch in facts.chunks(FACTS_AT_ONCE) {
        let reply = client.ask(Call::to(user, Method::POST, "facts").json(&json!({"facts": batch}))).await?;
        tally.facts_added += reply["changes"]["added"].as_u64().unwrap_or_default();
        tally.secrets_masked += reply["secrets_masked"].as_u64().unwrap_or_default() as usize;
        progress.inc(batch.len() as u64);
    }
    Ok(())
}

/// A current fact is told again if that gives it more metadata, or a filter would not find it.
fn is_for_another_agent(fact: &Value, known: &Value) -> bool {
    let [new, old] = [fact, known].map(|fact| Metadata::new(fact["metadata"].clone()).unwrap_or_default());
    known["status"] == "current" && Metadata::union([&old, &new].into_iter()) != old
}

pub async fn archive(client: &Client, user: &UserId, mut spool: Spool, tally: &mut Tally) -> Result<()> {
    follow_renames(client, user, &mut spool.talks).await?;
    let mut batch = Batch { client, user, spool: &spool, tally, waiting: Vec::new() };
    let progress = progress_bar("Storing", spool.talks.len());
    for talk in progress.wrap_iter(spool.talks.iter()) {
        let bytes = talk.bytes + batch.waiting.iter().map(|(_, other)| other.bytes).sum::<usize>();
        if batch.waiting.len() == SESSIONS_AT_ONCE || bytes > BYTES_AT_ONCE {
            batch.send().await?;
        }
        let id = batch.id_for(talk).await?;
        batch.waiting.push((id, talk));
    }
    batch.send().await
}

struct Batch<'a> {
    client: &'a Client,
    user: &'a UserId,
    spool: &'a Spool,
    tally: &'a mut Tally,
    waiting: Vec<(String, &'a Spooled)>,
}

impl Batch<'_> {
    /// The talk's id, or a longer one if that is another conversation's.
    async fn id_for(&mut self, talk: &Spooled) -> Result<String> {
        let (mut id, mut tries) = (talk.session_id.clone(), 0);
        loop {
            if self.waiting.iter().any(|(other, _)| *other == id) {
                self.send().await?;
            }
            if !talk.naming.is_shared()
                || transcript(self.client, self.user, &id).await?.is_none_or(|it| is_same(&it, talk))
            {
                return Ok(id);
            }
            tries += 1;
            let opening = format!("{}{tries}", talk.opening.first().map_or("", String::as_str));
            id = format!("{}-{}", talk.session_id, &digest(&opening)[..8]);
        }
    }

    /// A request goes in whole or not at all, so one that is refused is halved until the cause stands alone.
    async fn send(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let mut groups = Vec::from_iter(Some(waiting.as_slice()).filter(|all| !all.is_empty()));
        while let Some(group) = groups.pop() {
            let mut sessions = Vec::new();
            for (id, talk) in group {
                let mut request =
                    self.spool.request(talk).map_err(|cause| about(&std::env::temp_dir(), cause))?;
                request["session_id"] = id.as_str().into();
                sessions.push(request);
            }
            let call = Call::to(self.user, Method::POST, "sessions").json(&json!({"sessions": sessions}));
            match (self.client.ask(call).await, group) {
                (Ok(reply), _) => {
                    self.tally.add(parsed::<Archived>(&reply)?, group.iter().map(|(_, talk)| talk.date))
                }
                (Err(failure), _) if !REFUSALS.contains(&failure.code.as_str()) => return Err(failure),
                (Err(failure), [(id, _)]) => self.tally.remarks.errors.push(format!("{id}: {failure}")),
                (Err(_), _) => groups.extend([&group[group.len() / 2..], &group[..group.len() / 2]]),
            }
        }
        Ok(())
    }
}

/// Has the pending sessions distilled, oldest first.
pub async fn distil(client: &Client, user: &UserId, tally: &mut Tally) {
    let pending: Vec<&mut Stored> =
        tally.sessions.iter_mut().filter(|it| it.state == SessionState::Pending).collect();
    let (progress, mut in_a_row) = (progress_bar("Distilling", pending.len()), 0);
    for session in progress.wrap_iter(pending.into_iter()) {
        let route = format!("sessions/{}/retry?sync=true", encoded(session.session_id.as_str()));
        match client
            .ask(Call::to(user, Method::POST, &route))
            .await
            .and_then(|reply| parsed::<Report>(&reply))
        {
            // There is no model, or it may be asked no more today.
            Ok(report) if report.state == SessionState::Pending => break,
            Ok(report) => (session.state, session.changes, in_a_row) = (report.state, report.changes, 0),
            Err(failure) => {
                tally.remarks.errors.push(format!("{}: {failure}", session.session_id));
                in_a_row += 1;
            }
        }
        if in_a_row == FAILURES_IN_A_ROW {
            tally.remarks.errors.push("no more were distilled; run it again once that is mended".into());
            break;
        }
    }
}
