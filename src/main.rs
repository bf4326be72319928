//! The `diffmem` command.

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use diffmem::{Config, Memory, Server};
use tracing_subscriber::EnvFilter;

/// Git-backed memory for AI agents. Settings come from the environment and from `.env`.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Start the HTTP server (the default)
    Serve,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Command::Serve = Arguments::parse().command.unwrap_or(Command::Serve);
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "diffmem=info".into());
    let log =
        tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    log.with_ansi(std::io::stderr().is_terminal()).init();
    match serve().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("diffmem: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve() -> diffmem::Result<()> {
    let config = Config::from_env()?;
    let memory = Memory::open(&config).await?;
    tracing::info!("data is in {}", memory.repository().display());
    match memory.model_name() {
        Some(model) => tracing::info!("sessions are distilled by {model}"),
        None => tracing::info!("no model is set, so sessions are archived and searchable but stay pending"),
    }
    let server = Server::bind(memory, &config).await?;
    tracing::info!("listening on http://{0}, with the API at http://{0}/docs", server.address());
    server.run(stop_signal()).await
}

async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}
