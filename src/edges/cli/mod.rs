//! The command line. Every command that uses a memory calls the HTTP API, on a local folder as on a server.

mod arguments;
#[cfg(feature = "cluster")]
mod cluster;
mod indexing;
mod ingest;
mod ontology;
mod operations;
mod printing;
mod reprocessing;
mod serving;

use std::io::{Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use serde_json::{Value, json};

use self::arguments::{Arguments, Command, MemoryCommand, Options};
use self::printing::Printable;
use crate::config::{Files, passed_over, user_file};
use crate::edges::client::{CallError, Client, parsed};
use crate::{Config, UserId};

/// For a commit that is being written. A push to a silent remote is not waited for.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

type Result<T> = std::result::Result<T, CallError>;

/// What a command has to say, in both forms.
struct Output {
    json: Value,
    text: String,
    has_failed: bool,
}

impl Output {
    fn new(json: Value, text: String) -> Self {
        Self { json, text, has_failed: false }
    }

    /// `json` is the API's reply, which is passed on whole.
    fn of<T: Printable>(json: Value) -> Result<Self> {
        let reply: T = parsed(&json)?;
        Ok(Self { text: reply.print(), has_failed: reply.has_failed(), json })
    }
}

/// All that the `diffmem` binary does. It is no part of the library's interface.
#[doc(hidden)]
pub fn run_command_line() -> ExitCode {
    let Arguments { command, options } = Arguments::parse();
    let outcome = tokio::runtime::Runtime::new().map_err(|cause| crate::Error::from(cause).into()).and_then(
        |runtime| {
            let outcome = runtime.block_on(run(command.unwrap_or(Command::Serve), &options));
            runtime.shutdown_timeout(EXIT_PATIENCE);
            outcome
        },
    );
    let shown = outcome.and_then(|output| {
        let Some(Output { json, text, has_failed }) = output else { return Ok(true) };
        let text = if options.json { format!("{json:#}") } else { printing::harmless(text.trim_end()) };
        print(format!("{text}\n").as_bytes()).map(|()| !has_failed)
    });
    if let Err(failure) = &shown {
        eprintln!("diffmem: {}", printing::harmless(&failure.detail));
        let _ = options.json.then(|| print(format!("{:#}\n", failure.to_json()).as_bytes()));
    }
    if matches!(shown, Ok(true)) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn run(command: Command, options: &Options) -> Result<Option<Output>> {
    if !matches!(command, Command::Completions { .. } | Command::PdfText) {
        options.tell_of_unread_files(&command);
    }
    match command {
        Command::Serve => serving::serve(options.servers_config()?).await?,
        #[cfg(feature = "cluster")]
        Command::Worker => cluster::work(options.servers_config()?).await?,
        #[cfg(feature = "cluster")]
        Command::Join => return Ok(Some(cluster::join(options.config()?).await?)),
        #[cfg(not(feature = "cluster"))]
        Command::Worker | Command::Join => {
            options.servers_config()?;
            return Err(no_cluster().into());
        }
        Command::Chat => serving::chat(options.visitors_config()?, options.user()?).await?,
        Command::Mcp => serving::mcp(options.client(false)?, options.user()?).await?,
        Command::Relay => serving::relay(Client::local(options.logging_config()?)?).await?,
        Command::Ontology { name, check } => {
            let ontology = match name {
                Some(name) => crate::config::ontology(&name)?.into(),
                None => options.config()?.ontology,
            };
            return ontology::describe(&ontology, check.as_deref()).map(Some);
        }
        Command::DownloadModel => {
            let config = options.config()?;
            crate::log_to_stderr(&config);
            let model = config.models.recall.download().await?;
            return Ok(Some(Output::new(json!({"model": model}), format!("{model} is ready"))));
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "diffmem", &mut script);
            print(&script)?;
        }
        Command::PdfText => {
            let text = ingest::pdf::text_of_standard_input();
            print(text.map_err(|why| CallError::new("invalid_file", why))?.as_bytes())?;
        }
        Command::Memory(operation) => {
            let (client, user) = (options.client(true)?, options.user()?);
            let stores_text = match &operation {
                MemoryCommand::Ingest(asked) => !asked.dry_run,
                other => matches!(other, MemoryCommand::Import { .. }),
            };
            let output = tokio::select! {
                output = operations::run(operation, &client, &user, options) => output,
                () = serving::stop_signal() => Err(CallError::new("stopped", "stopped; what was accepted is kept")),
            };
            if stores_text && output.is_ok() {
                tokio::select! {
                    () = indexing::wait(&client, &user, Duration::MAX) => {}
                    // The next command goes on with it.
                    () = serving::stop_signal() => {}
                }
            }
            if let Err(error) = client.close().await {
                eprintln!("diffmem: the memory is stored here, but is not backed up: {error}");
            }
            return output;
        }
    }
    Ok(None)
}

impl Options {
    /// Only a server was started in its folder on purpose. An MCP client starts `mcp` in whatever project is open.
    fn files(&self, is_server: bool) -> Files<'_> {
        match &self.env_file {
            Some(path) => Files::Named(path),
            None if is_server => Files::CurrentFolder,
            None => Files::None,
        }
    }

    fn config(&self) -> Result<Config> {
        Ok(Config::from_files(self.files(false), self.data_dir.as_deref())?)
    }

    /// It starts the log, and says there what was read and where memory will go.
    fn servers_config(&self) -> Result<Config> {
        let config = Config::from_files(self.files(true), self.data_dir.as_deref())?;
        crate::log_to_stderr(&config);
        for file in &config.files {
            tracing::info!("settings were read from {}", file.display());
        }
        let destinations = config.destinations();
        if destinations.is_empty() {
            tracing::info!("no model, backup or other service is set, so memory is sent nowhere");
        }
        for (receiver, address) in destinations {
            tracing::info!("memory is sent to {receiver} at {address}");
        }
        Ok(config)
    }

    fn tell_of_unread_files(&self, command: &Command) {
        let is_server = matches!(command, Command::Serve | Command::Worker);
        for name in passed_over(self.files(is_server)) {
            let own = user_file().map(|file| format!(", or move its settings to {}", file.display()));
            let own = own.unwrap_or_default();
            eprintln!("diffmem: this folder's {name} is not read; to use it, add --env-file {name}{own}");
        }
    }

    /// A passing command takes none of a cluster's jobs: it may have another model, or none.
    fn visitors_config(&self) -> Result<Config> {
        let config = self.config()?;
        #[cfg(feature = "cluster")]
        let config = cluster::taking_no_jobs(config);
        Ok(config)
    }

    /// A log would run through the command's own output, so there is one only if it is asked for.
    fn logging_config(&self) -> Result<Config> {
        let config = self.visitors_config()?;
        if std::env::var_os("RUST_LOG").is_some() {
            crate::log_to_stderr(&config);
        } else {
            config.warnings.iter().for_each(|warning| eprintln!("diffmem: {warning}"));
        }
        Ok(config)
    }

    fn client(&self, is_passing: bool) -> Result<Client> {
        if self.data_dir.is_some() && self.url != std::env::var("DIFFMEM_URL").ok() {
            return Err(crate::Error::invalid("--url", "does not go with --data-dir").into());
        }
        match self.url.as_deref().filter(|url| !url.is_empty() && self.data_dir.is_none()) {
            Some(url) => Client::remote(url, self.api_key.clone()),
            None => Client::local(Config { is_passing, ..self.logging_config()? }),
        }
    }

    fn user(&self) -> Result<UserId> {
        Ok(match &self.user {
            Some(id) => UserId::new(id)?,
            None => self.config()?.chat.user,
        })
    }
}

fn no_cluster() -> crate::Error {
    crate::Error::setting("EXECUTOR", "must be temporal for this command")
}

/// A reader that has had enough, such as `head`, is no failure.
fn print(bytes: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(about(Path::new("standard output"), cause))
        }
        _ => Ok(()),
    }
}

fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if is_standard_stream(path) {
        std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    read.map_err(|cause| about(path, cause))
}

fn about(path: &Path, why: impl std::fmt::Display) -> CallError {
    CallError::new("invalid_file", format!("{}: {why}", path.display()))
}
