//! The command line's grammar. The comments are its help.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::Metadata;
use crate::base::dates::DateOrder;

/// Git-backed memory for AI agents. Settings come from the environment, `--env-file` and your own `diffmem/settings.env`.
/// Only `serve` and `worker` read the current folder's `.env`.
#[derive(Parser)]
#[command(name = "diffmem", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "For every command")]
pub struct Options {
    /// Whose memory to use [default: USER_ID, or else local_user]
    #[arg(short, long, global = true, value_name = "ID")]
    pub user: Option<String>,
    /// The local data folder [default: DATA_DIR, or else the platform's]
    #[arg(long, global = true, value_name = "FOLDER")]
    pub data_dir: Option<PathBuf>,
    /// A file of settings, as in .env.example
    #[arg(long, global = true, env = "DIFFMEM_ENV_FILE", value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    /// A running server, in place of a local folder
    #[arg(long, global = true, env = "DIFFMEM_URL")]
    pub url: Option<String>,
    /// That server's admin key, or a user's token
    #[arg(long, global = true, env = "DIFFMEM_API_KEY", hide_env_values = true, value_name = "KEY")]
    pub api_key: Option<String>,
    /// Print the result, or the error, as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start the HTTP server (the default)
    Serve,
    #[command(flatten)]
    Memory(MemoryCommand),
    /// Run a cluster's jobs, with no HTTP server
    Worker,
    /// Copy a single node's data folder into a cluster
    Join,
    /// Serve MCP on standard input and output
    Mcp,
    /// Chat in the terminal, with memory
    Chat,
    /// Check an ontology, and list its types
    Ontology {
        /// A built-in one, or a folder [default: DIFFMEM_ONTOLOGY, or else personal]
        name: Option<String>,
        /// Also list the entity files in this folder that do not conform
        #[arg(long, value_name = "FOLDER")]
        check: Option<PathBuf>,
    },
    /// Fetch the embedding model now, as for an image or a machine that will be offline
    DownloadModel,
    /// Print a script that completes these commands
    Completions { shell: clap_complete::Shell },
    /// Print an address and a key for the local folder, and serve them until standard input closes
    #[command(hide = true)]
    Relay,
    /// Print the text of the PDF file on standard input
    #[command(hide = true)]
    PdfText,
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Store chats, meetings, mail, notes, documents, or an export of ChatGPT, Claude, WhatsApp, Slack or mem0. Safe to run again
    Ingest(Ingest),
    /// Recall what a question needs
    Recall {
        #[arg(required = true)]
        query: Vec<String>,
        /// The budget [default: 2000]
        #[arg(long, value_name = "N")]
        max_tokens: Option<usize>,
        /// Let the model explore files and history
        #[arg(long)]
        agent: bool,
        /// Search by words alone, and not by meaning
        #[arg(long, conflicts_with = "agent")]
        keywords: bool,
        /// What "last week" counts from [default: the present]
        #[arg(long, value_name = "TIME")]
        now: Option<String>,
        /// Only what was said on this day or later
        #[arg(long, value_name = "DATE")]
        since: Option<String>,
        /// Only what was said on this day or earlier
        #[arg(long, value_name = "DATE")]
        until: Option<String>,
        /// Only these kinds of text [default: all]
        #[arg(long, value_delimiter = ',', value_parser = ["fact", "superseded", "timeline", "transcript"])]
        types: Option<Vec<String>>,
        /// Another memory to read too, such as a team's. Give it once for each
        #[arg(long, value_name = "ID")]
        shared: Vec<String>,
        #[command(flatten)]
        scope: Scope,
    },
    /// List facts with their evidence
    Facts {
        /// Only this entity's
        #[arg(long, value_name = "NAME")]
        entity: Option<String>,
        #[arg(long, value_parser = ["current", "superseded", "unsupported", "retracted", "all"])]
        status: Option<String>,
        #[command(flatten)]
        scope: Scope,
    },
    /// List commits, newest first
    Log {
        /// Only those that changed this file or folder
        path: Option<String>,
        #[arg(short = 'n', long, default_value_t = 50, value_name = "N")]
        limit: usize,
    },
    /// Compare two commits, or find the drift between two snapshots
    Diff {
        /// A commit (its id, or as in HEAD~2), a snapshot file or a stored snapshot
        old: String,
        /// The same [default: the memory as it is now]
        new: Option<String>,
        /// For snapshots, the time against which entries age
        #[arg(long, value_name = "TIME")]
        now: Option<String>,
    },
    /// Take back a session or commits, and keep everything later
    #[command(group(ArgGroup::new("what").required(true)))]
    Undo {
        #[arg(group = "what", value_name = "COMMIT")]
        commits: Vec<String>,
        #[arg(long, group = "what", value_name = "ID")]
        session: Option<String>,
        /// Change nothing, and print what would change
        #[arg(long)]
        dry_run: bool,
    },
    /// Erase a text, session, fact or thread from all of history. It cannot be undone
    #[command(group(ArgGroup::new("what").required(true)))]
    Forget {
        #[arg(group = "what")]
        text: Vec<String>,
        #[arg(long, group = "what", value_name = "ID")]
        session: Option<String>,
        #[arg(long, group = "what", value_name = "ID")]
        fact: Option<String>,
        #[arg(long, group = "what", value_name = "ID")]
        thread: Option<String>,
        /// Erase the text inside longer words too
        #[arg(long, conflicts_with_all = ["session", "fact", "thread"])]
        inside_words: bool,
        /// Change nothing, and print what would go
        #[arg(long)]
        dry_run: bool,
    },
    /// Distil the pending sessions now, also those that were given up
    Reprocess {
        /// Of every user
        #[arg(long)]
        all: bool,
    },
    /// Issue, list and revoke users' tokens
    #[command(subcommand, alias = "token")]
    Tokens(TokenCommand),
    /// Merge duplicates, slim large files and add links
    Consolidate {
        /// [default: all but reabsorb]
        #[arg(long, value_delimiter = ',', value_parser = ["reabsorb", "dedupe", "redistribute", "link"])]
        tools: Option<Vec<String>>,
        /// Change nothing, and print the diff
        #[arg(long)]
        dry_run: bool,
    },
    /// Find and repair contradicted, stale and invented facts
    Reflect {
        /// A commit or a date
        #[arg(long)]
        since: Option<String>,
        /// Change nothing
        #[arg(long)]
        dry_run: bool,
        /// Make the repair of the finding with this id, and look for no others
        #[arg(long, value_name = "ID")]
        accept: Vec<String>,
        /// Let the facts of the finding with this id stand
        #[arg(long, value_name = "ID")]
        reject: Vec<String>,
    },
    /// Write the user's whole history as a git bundle
    Export {
        /// `-` is standard output
        file: PathBuf,
    },
    /// Create the user from a git bundle
    Import {
        /// `-` is standard input
        file: PathBuf,
    },
    /// Try the store, the model, the embedder and the backup
    Doctor,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token for --user. It is shown this once
    #[command(alias = "create")]
    Issue {
        #[arg(long)]
        read_only: bool,
        /// A shared memory that it may recall from. Give it once for each
        #[arg(long, value_name = "ID")]
        reads: Vec<String>,
        /// When it stops working [default: never]
        #[arg(long, value_name = "TIME")]
        expires_at: Option<String>,
    },
    /// List the tokens of --user or of all, without their secrets
    List,
    /// Revoke a token
    Revoke {
        /// As `list` shows it
        id: String,
    },
}

#[derive(Args)]
pub struct Scope {
    /// As the memory was at this commit
    #[arg(long, value_name = "COMMIT")]
    pub at: Option<String>,
    /// What was known on this day
    #[arg(long, value_name = "DATE")]
    pub as_of: Option<String>,
    /// Only what was stated with such metadata, as in '{"agent_id": "shop"}'
    #[arg(long, value_name = "JSON")]
    pub filters: Option<String>,
}

#[derive(Args)]
pub struct Ingest {
    /// Files, folders or zip archives. `-` is standard input
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    /// The id, for one conversation [default: its own, or else from the file's name]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// When it was said [default: its own time, a date in the file's name, or the file's time]
    #[arg(long)]
    pub date: Option<String>,
    /// The order in a date such as 03/04/2025, where the file does not settle it: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER", value_parser = |order: &str| order.parse::<DateOrder>().map_err(|_| "give dmy, mdy or ymd"))]
    pub date_order: Option<DateOrder>,
    /// The speaker who is the user. Give it once for each name that they go by
    #[arg(long, value_name = "NAME")]
    pub me: Vec<String>,
    /// For all that is stored, as in '{"app_id": "notes"}'
    #[arg(long, value_name = "JSON", value_parser = metadata)]
    pub metadata: Option<Metadata>,
    /// Show the sessions, their speakers and dates, and the model's likely cost, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Whose memories to take from a mem0 export of several users [default: --user]
    #[arg(long, value_name = "ID")]
    pub mem0_user: Option<String>,
    /// The files' encoding, such as windows-1252 or shift_jis
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = crate::base::text::encoding::named)]
    pub encoding: &'static encoding_rs::Encoding,
}

fn metadata(json: &str) -> Result<Metadata, String> {
    Metadata::new(serde_json::from_str(json).map_err(|cause| cause.to_string())?)
        .map_err(|error| error.to_string())
}
