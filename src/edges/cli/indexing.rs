//! A command that owns the data folder stays for the embedder, which would otherwise end with it.

use std::time::{Duration, Instant};

use axum::http::Method;

use crate::UserId;
use crate::edges::client::{Api, Call, Client, parsed};
use crate::model::{EmbedderHealth, EmbedderState};

const POLL: Duration = Duration::from_millis(100);
/// How long it works in silence, at first and between reports.
const FIRST_REPORT: Duration = Duration::from_secs(2);
const NEXT_REPORT: Duration = Duration::from_secs(10);

/// Returns when the user's texts are embedded, or `patience` is up, or the embedder fails. A recall says if it has.
pub async fn wait(client: &Client, user: &UserId, patience: Duration) {
    let started = Instant::now();
    let mut report_at = FIRST_REPORT;
    while let Some(progress) = progress(client, user).await.filter(|_| started.elapsed() < patience) {
        if started.elapsed() >= report_at {
            eprintln!("diffmem: {progress}");
            report_at += NEXT_REPORT;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// `None` if there is nothing to wait for.
async fn progress(client: &Client, user: &UserId) -> Option<String> {
    if !client.owns_folder().await {
        return None;
    }
    let status = client.ask(Call::to(user, Method::GET, "status")).await.ok()?;
    let waiting = status["repo_status"]["unindexed"].as_u64().filter(|waiting| *waiting > 0)?;
    let health = client.ask(Call::new(Method::GET, "/health")).await.ok()?;
    let embedder: EmbedderHealth = parsed(&health["embedder"]).ok()?;
    (embedder.state != EmbedderState::Failed)
        .then(|| embedder.detail.unwrap_or(format!("{waiting} texts are still to be embedded")))
}
