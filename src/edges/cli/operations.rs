//! The commands that are one or a few calls to the API.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use axum::http::Method;
use serde_json::{Value, json};

use super::arguments::{MemoryCommand, Options, TokenCommand};
use super::{
    Output, Result, about, indexing, ingest, is_standard_stream, print, printing, read, reprocessing,
};
use crate::edges::client::{Api, Call, CallError, Client, encoded, parsed, succeeded};
use crate::edges::http::{CommitList, Diagnosis, FactList, Imported, Issued, Revoked, TokenList};
use crate::store::Revision;
use crate::{Consolidated, Difference, DriftReport, Forgotten, Recall, Reflected, Undone, UserId};

/// What a recall has not embedded by then, the next one goes on with.
const INDEXING_PATIENCE: Duration = Duration::from_secs(20);

pub async fn run(
    operation: MemoryCommand,
    client: &Client,
    user: &UserId,
    options: &Options,
) -> Result<Option<Output>> {
    let output = call(operation, client, user, options).await;
    output.map_err(|failure| match failure.is_unknown_user() {
        true => CallError {
            detail: format!("{user} has no memory here; name another with --user, or ingest something"),
            ..failure
        },
        false => failure,
    })
}

async fn call(
    operation: MemoryCommand,
    client: &Client,
    user: &UserId,
    options: &Options,
) -> Result<Option<Output>> {
    let get = |route| Call::to(user, Method::GET, route);
    let post = async |route, body: Value| client.ask(Call::to(user, Method::POST, route).json(&body)).await;
    let output = match operation {
        MemoryCommand::Ingest(asked) => ingest::run(asked, client, user).await,
        MemoryCommand::Recall {
            query,
            max_tokens,
            agent,
            keywords,
            now,
            since,
            until,
            types,
            shared,
            scope,
        } => {
            if !keywords {
                indexing::wait(client, user, INDEXING_PATIENCE).await;
            }
            let mode = if agent {
                "agent"
            } else if keywords {
                "keywords"
            } else {
                "fast"
            };
            let asked = json!({
                "query": query.join(" "), "max_tokens": max_tokens, "mode": mode, "types": types,
                "at": scope.at, "as_of": scope.as_of, "now": now, "since": since, "until": until,
                "filters": scope.filters, "shared": shared,
            });
            let reply = post("retrieve", asked).await?;
            for warning in parsed::<Recall>(&reply)?.warnings {
                eprintln!("diffmem: {}", printing::harmless(&warning));
            }
            Output::of::<Recall>(reply)
        }
        MemoryCommand::Facts { entity, status, scope } => {
            let all = Some(u32::MAX.to_string());
            let query = [
                ("entity", entity),
                ("status", status),
                ("at", scope.at),
                ("as_of", scope.as_of),
                ("filters", scope.filters),
                ("limit", all),
            ];
            Output::of::<FactList>(client.ask(get("facts").query(query)).await?)
        }
        MemoryCommand::Log { path, limit } => {
            let query = [("path", path), ("limit", Some(limit.to_string()))];
            Output::of::<CommitList>(client.ask(get("history").query(query)).await?)
        }
        MemoryCommand::Diff { old, new, .. } if is_commit(&old) && new.as_deref().is_none_or(is_commit) => {
            Output::of::<Difference>(client.ask(get("diff").query([("from", Some(old)), ("to", new)])).await?)
        }
        MemoryCommand::Diff { old, new, now } => {
            let (old, new) = (snapshot(&old)?, snapshot(new.as_deref().unwrap_or("current"))?);
            Output::of::<DriftReport>(post("drift", json!({"old": old, "new": new, "now": now})).await?)
        }
        MemoryCommand::Undo { commits, session, dry_run } => {
            let commits = Some(commits).filter(|commits| !commits.is_empty());
            let asked = json!({"commits": commits, "session_id": session, "dry_run": dry_run});
            Output::of::<Undone>(post("undo", asked).await?)
        }
        MemoryCommand::Forget { text, session, fact, thread, inside_words, dry_run } => {
            let asked = json!({
                "text": (!text.is_empty()).then(|| text.join(" ")), "session_id": session, "fact_id": fact, "thread_id": thread,
                "whole_words": inside_words.then_some(false), "dry_run": dry_run,
            });
            Output::of::<Forgotten>(post("forget", asked).await?)
        }
        MemoryCommand::Reprocess { all: false } => reprocessing::for_one(client, user).await,
        MemoryCommand::Reprocess { all: true } => reprocessing::for_all(client).await,
        MemoryCommand::Tokens(command) => tokens(command, client, options.user.clone()).await,
        MemoryCommand::Consolidate { tools, dry_run } => Output::of::<Consolidated>(
            post("consolidate", json!({"tools": tools, "dry_run": dry_run})).await?,
        ),
        MemoryCommand::Reflect { since, dry_run, accept, reject } => {
            let [accept, reject] = [accept, reject].map(|ids| (!ids.is_empty()).then_some(ids));
            let request = json!({"since": since, "dry_run": dry_run, "accept": accept, "reject": reject});
            Output::of::<Reflected>(post("reflect", request).await?)
        }
        MemoryCommand::Export { file } => {
            return write_bundle(&file, &succeeded(client.send(get("export")).await?)?);
        }
        MemoryCommand::Import { file } => {
            let call = Call { body: read(&file)?.into(), ..Call::to(user, Method::POST, "import") };
            let reply = client.ask(call).await?;
            let Imported { commit } = parsed(&reply)?;
            Ok(Output::new(reply, format!("Imported {user} at {}", printing::short(&commit))))
        }
        MemoryCommand::Doctor => {
            if !options.json && !client.owns_folder().await {
                eprintln!("diffmem: a running server is checked, with the settings that it started with");
            }
            Output::of::<Diagnosis>(client.ask(Call::new(Method::POST, "/server/doctor")).await?)
        }
    };
    output.map(Some)
}

async fn tokens(command: TokenCommand, client: &Client, user: Option<String>) -> Result<Output> {
    const PATH: &str = "/server/tokens";
    match command {
        TokenCommand::Issue { read_only, reads, expires_at } => {
            let user =
                user.ok_or_else(|| crate::Error::invalid("--user", "must say whose memory the token opens"))?;
            let asked =
                json!({"user_id": user, "read_only": read_only, "reads": reads, "expires_at": expires_at});
            let call = Call::new(Method::POST, PATH).json(&asked);
            let reply = client.ask(call).await?;
            eprintln!("diffmem: to revoke it, use the id {}", parsed::<Issued>(&reply)?.grant.id);
            Output::of::<Issued>(reply)
        }
        TokenCommand::List => {
            let call = Call::new(Method::GET, PATH)
                .query([("user_id", user), ("limit", Some(u32::MAX.to_string()))]);
            Output::of::<TokenList>(client.ask(call).await?)
        }
        TokenCommand::Revoke { id } => Output::of::<Revoked>(
            client.ask(Call::new(Method::DELETE, format!("{PATH}/{}", encoded(&id)))).await?,
        ),
    }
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
        Ok(Some(Output::new(written, format!("Wrote {} bytes to {}", bundle.len(), file.display()))))
    } else if std::io::stdout().is_terminal() {
        Err(about(file, "a bundle is not text; name a file, or redirect the output"))
    } else {
        print(bundle).map(|()| None)
    }
}
