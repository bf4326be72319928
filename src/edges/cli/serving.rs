//! The commands that run until they are stopped.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::header::{AUTHORIZATION, IF_MATCH, IF_NONE_MATCH};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use futures_util::FutureExt;
use rmcp::ServiceExt;
use subtle::ConstantTimeEq;

use super::{Result, print};
use crate::edges::chat::converse;
use crate::edges::client::{Api, Call, CallError, Client};
use crate::edges::http::OwnerAddress;
use crate::edges::mcp::Tools;
use crate::edges::owner::take_over;
use crate::{Config, Error, Server, UserId};

pub async fn serve(config: Config) -> crate::Result<()> {
    // The usual 1,024 would let connections take the descriptors that a commit needs.
    let _ = rlimit::increase_nofile_limit(2 * config.server.max_connections as u64 + 1024);
    // It listens from here on, since the first process of a container would otherwise ignore the signal.
    let stop = stop_signal().boxed().shared();
    let memory = tokio::select! {
        biased;
        () = stop.clone() => return Ok(()),
        memory = take_over(&config) => memory?,
    };
    tracing::info!("data is in {}", memory.repository().display());
    match memory.model_name() {
        Some(model) => tracing::info!("sessions are distilled by {model}"),
        None => tracing::info!("no model is set, so sessions are archived and searchable but stay pending"),
    }
    let server = Server::bind(memory.clone(), &config).await?;
    tracing::info!(
        "listening on http://{0}, with the API at http://{0}/docs and a page at http://{0}/ui",
        server.address()
    );
    let closed = stop.clone().then(|()| memory.close()).map(Ok);
    tokio::try_join!(server.run(stop), closed).map(drop)
}

pub async fn chat(config: Config, user: UserId) -> Result<()> {
    // A log would run through the conversation, which shows the warnings itself.
    if std::env::var_os("RUST_LOG").is_some() {
        crate::log_to_stderr(&config);
    }
    let (thread, client) = (config.chat.thread.clone(), Client::local(config)?);
    let input = tokio::io::BufReader::new(tokio::io::stdin());
    let ended = tokio::select! {
        ended = converse(&client, &user, thread, input, tokio::io::stdout()) => ended,
        () = stop_signal() => Ok(()),
    };
    let closed = client.close().await;
    Ok(ended.and(closed)?)
}

pub async fn mcp(client: Client, user: UserId) -> Result<()> {
    let api = Arc::new(client);
    let served = async {
        let failed = |cause: String| CallError::new("mcp_failed", cause);
        let tools = Tools { api: api.clone(), user, read_only: false };
        let running =
            tools.serve(rmcp::transport::stdio()).await.map_err(|cause| failed(cause.to_string()))?;
        running.waiting().await.map(drop).map_err(|cause| failed(cause.to_string()))
    };
    let ended = tokio::select! {
        ended = served => ended,
        () = stop_signal() => Ok(()),
    };
    ended.and(api.close().await.map_err(CallError::from))
}

/// Gives the Python package one address that outlasts the folder's owners.
pub async fn relay(client: Client) -> Result<()> {
    let (client, listener) =
        (Arc::new(client), tokio::net::TcpListener::bind("127.0.0.1:0").await.map_err(Error::from)?);
    let owner_address = OwnerAddress::new(listener.local_addr().map_err(Error::from)?);
    client.ask(Call::new(Method::GET, "/health")).await?;
    print(format!("{}\n", serde_json::json!(owner_address)).as_bytes())?;
    let (api, expected) = (client.clone(), format!("Bearer {}", owner_address.key));
    let pass_on = async move |method: Method, uri: Uri, given: HeaderMap, body: Bytes| {
        if !given.get(AUTHORIZATION).is_some_and(|key| key.as_bytes().ct_eq(expected.as_bytes()).into()) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let headers = [IF_MATCH, IF_NONE_MATCH]
            .into_iter()
            .filter_map(|name| Some((name.clone(), given.get(name)?.clone())));
        match api.send(Call { method, path: uri.to_string(), headers: headers.collect(), body }).await {
            Ok(answer) => answer.map(axum::body::Body::from),
            Err(failure) => (StatusCode::BAD_GATEWAY, axum::Json(failure.to_json())).into_response(),
        }
    };
    let router = axum::Router::new().fallback(pass_on).layer(DefaultBodyLimit::disable());
    let (mut input, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
    tokio::select! {
        _ = axum::serve(listener, router).into_future() => {}
        _ = tokio::io::copy(&mut input, &mut nowhere) => {}
        () = stop_signal() => {}
    }
    Ok(client.close().await?)
}

pub async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}
