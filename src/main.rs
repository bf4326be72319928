//! The `diffmem` command.

use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use diffmem::{Config, Memory, Server, UserId};
use futures_util::FutureExt;

/// For a commit that is being written. A push to a silent remote is not waited for.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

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
    /// Chat in the terminal, with memory
    Chat {
        /// Whose memory to use [default: USER_ID, or else local_user]
        #[arg(long)]
        user: Option<String>,
    },
}

fn main() -> ExitCode {
    let command = Arguments::parse().command.unwrap_or(Command::Serve);
    let served = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let served = match command {
            Command::Serve => runtime.block_on(serve()),
            Command::Chat { user } => runtime.block_on(chat(user)),
        };
        runtime.shutdown_timeout(EXIT_PATIENCE);
        served
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("diffmem: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve() -> diffmem::Result<()> {
    let config = Config::from_env()?;
    diffmem::log_to_stderr(&config);
    // It listens from here on, since the first process of a container would otherwise ignore the signal.
    let stop = stop_signal().boxed().shared();
    let memory = tokio::select! {
        biased;
        () = stop.clone() => return Ok(()),
        memory = Memory::open(&config) => memory?,
    };
    tracing::info!("data is in {}", memory.repository().display());
    match memory.model_name() {
        Some(model) => tracing::info!("sessions are distilled by {model}"),
        None => tracing::info!("no model is set, so sessions are archived and searchable but stay pending"),
    }
    let server = Server::bind(memory.clone(), &config).await?;
    tracing::info!("listening on http://{0}, with the API at http://{0}/docs", server.address());
    let closed = stop.clone().then(|()| memory.close()).map(Ok);
    tokio::try_join!(server.run(stop), closed).map(drop)
}

async fn chat(user: Option<String>) -> diffmem::Result<()> {
    let (config, user) = (Config::from_env()?, user.map(UserId::new).transpose()?);
    // A log would run through the conversation, which shows the warnings itself.
    if std::env::var_os("RUST_LOG").is_some() {
        diffmem::log_to_stderr(&config);
    }
    let memory = Memory::open(&config).await?;
    let input = tokio::io::BufReader::new(tokio::io::stdin());
    let ended = tokio::select! {
        ended = diffmem::chat(&memory, &config, user.as_ref(), input, tokio::io::stdout()) => ended,
        () = stop_signal() => Ok(()),
    };
    memory.close().await;
    ended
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
