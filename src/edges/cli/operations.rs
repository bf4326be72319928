//! The commands that are one or a few calls to the API.

use std::io::IsTerminal;
use std::path::Path;

use axum::http::Method;
use serde_json::{Value, json};

use super::arguments::MemoryCommand;
use super::{Output, Result, about, ingest, is_standard_stream, print, printing, read};
use crate::UserId;
use crate::edges::client::{Api, Call, Client, Failure, succeeded};
use crate::store::Revision;

pub async fn run(operation: MemoryCommand, client: &Client, user: &UserId) -> Result<Option<Output>> {
    let output = call(operation, client, user).await;
    output.map_err(|failure| match failure.is_unknown_user() {
        true => Failure {
            detail: format!("{user} has no memory here; name another with --user, or ingest something"),
            ..failure
        },
        false => failure,
    })
}

async fn call(operation: MemoryCommand, client: &Client, user: &UserId) -> Result<Option<Output>> {
    let get = |route| Call::to(user, Method::GET, route);
    let post = async |route, body: Value| client.ask(Call::to(user, Method::POST, route).json(&body)).await;
    Ok(Some(match operation {
        MemoryCommand::Ingest(asked) => ingest::run(asked, client, user).await?,
        MemoryCommand::Recall { query, max_tokens, agent, when } => {
            let (query, mode) = (query.join(" "), if agent { "agent" } else { "fast" });
            let asked = json!({"query": query, "max_tokens": max_tokens, "mode": mode, "at": when.at, "as_of": when.as_of});
            Output::new(post("retrieve", asked).await?, printing::recall)
        }
        MemoryCommand::Facts { entity, status, when } => {
            let all = Some(u32::MAX.to_string());
            let query = [
                ("entity", entity),
                ("status", status),
                ("at", when.at),
                ("as_of", when.as_of),
                ("limit", all),
            ];
            Output::new(client.ask(get("facts").query(query)).await?, printing::facts)
        }
        MemoryCommand::Log { path, limit } => {
            let query = [("path", path), ("limit", Some(limit.to_string()))];
            Output::new(client.ask(get("history").query(query)).await?, printing::log)
        }
        MemoryCommand::Diff { old, new, .. } if is_commit(&old) && new.as_deref().is_none_or(is_commit) => {
            Output::new(
                client.ask(get("diff").query([("from", Some(old)), ("to", new)])).await?,
                printing::diff,
            )
        }
        MemoryCommand::Diff { old, new, now } => {
            let (old, new) = (snapshot(&old)?, snapshot(new.as_deref().unwrap_or("current"))?);
            Output::new(post("drift", json!({"old": old, "new": new, "now": now})).await?, printing::drift)
        }
        MemoryCommand::Undo { commits, session, dry_run } => {
            let commits = Some(commits).filter(|commits| !commits.is_empty());
            Output::new(
                post("undo", json!({"commits": commits, "session_id": session, "dry_run": dry_run})).await?,
                printing::undo,
            )
        }
        MemoryCommand::Consolidate { tools, dry_run } => {
            let reply = post("consolidate", json!({"tools": tools, "dry_run": dry_run})).await?;
            Output {
                has_failed: reply["consolidate"]["status"] != "ok",
                ..Output::new(reply, printing::consolidation)
            }
        }
        MemoryCommand::Reflect { since, dry_run } => {
            let reply = post("reflect", json!({"since": since, "dry_run": dry_run})).await?;
            Output::new(reply, printing::reflection)
        }
        MemoryCommand::Export { file } => {
            return write_bundle(&file, &succeeded(client.send(get("export")).await?)?);
        }
        MemoryCommand::Import { file } => {
            let reply = client
                .ask(Call { body: read(&file)?.into(), ..Call::to(user, Method::POST, "import") })
                .await?;
            Output::new(reply, |reply| format!("Imported {user} at {}", printing::short(&reply["commit"])))
        }
        MemoryCommand::Doctor => {
            let reply = client.ask(Call::new(Method::POST, "/server/doctor")).await?;
            Output { has_failed: reply["healthy"] != true, ..Output::new(reply, printing::checks) }
        }
    }))
}

fn is_commit(name: &str) -> bool {
    Revision::parse(name).is_some_and(|revision| revision.is_unmistakable()) && !Path::new(name).exists()
}

/// The file's JSON, or else the name for the server to look up.
fn snapshot(name: &str) -> Result<Value> {
    let path = Path::new(name);
    if !path.exists() && !name.ends_with(".json") && !name.contains('/') && !is_standard_stream(path) {
        return Ok(name.into());
    }
    let bytes = read(path)?;
    let text = crate::base::text::encoding::read(&bytes).map_err(|why| about(path, why))?;
    let json: Value =
        serde_json::from_str(&text).map_err(|cause| about(path, format!("is not JSON: {cause}")))?;
    crate::Snapshot::new(json.clone()).map(|_| json).map_err(|error| about(path, error))
}

fn write_bundle(file: &Path, bundle: &[u8]) -> Result<Option<Output>> {
    if !is_standard_stream(file) {
        std::fs::write(file, bundle).map_err(|cause| about(file, cause))?;
        let written = json!({"file": file.to_string_lossy(), "bytes": bundle.len()});
        Ok(Some(Output::new(written, |_| format!("Wrote {} bytes to {}", bundle.len(), file.display()))))
    } else if std::io::stdout().is_terminal() {
        Err(about(file, "a bundle is not text; name a file, or redirect the output"))
    } else {
        print(bundle).map(|()| None)
    }
}
