//! A read-only imitation of a shell, a few text tools and git, over one snapshot of one user's memory.
//!
//! No program is started and the file system is never touched: files come from the snapshot, and commits from its
//! history. Whatever is not implemented is refused by name, and never answered differently.

mod awk;
mod files;
mod filters;
mod find;
mod git;
mod grep;
mod ls;
mod options;
mod pattern;
mod sed;
mod shell;
mod sort;

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde::Serialize;

use self::files::Files;
use self::shell::{Command, Join, Pipeline, Sink};
use crate::base::error::Error;
use crate::store::History;

pub const TIME_LIMIT: Duration = Duration::from_secs(10);
/// For what one command hands to the next.
const MAX_STREAM_BYTES: usize = 32 << 20;
const OUT_OF_TIME: &str = "out of time; name fewer files or commits";
const SHOWN_LINES: usize = 150;
const SHOWN_BYTES: usize = 30_000;

type Tool = fn(&mut Process, &[String]) -> Run<i32>;

const TOOLS: [(&str, Tool); 13] = [
    ("awk", awk::run),
    ("cat", filters::cat),
    ("cut", filters::cut),
    ("find", find::run),
    ("git", git::run),
    ("grep", grep::run),
    ("head", filters::head),
    ("ls", ls::run),
    ("sed", sed::run),
    ("sort", sort::run),
    ("tail", filters::tail),
    ("uniq", filters::uniq),
    ("wc", filters::wc),
];

/// What a command line printed.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct CommandOutput {
    /// Its output, cut at 150 lines or 30,000 bytes; its errors, if it failed; and `[exit:N | Mms]`.
    pub output: String,
    /// As a shell would give it. A refusal is 1.
    pub exit_code: i32,
    /// How long it ran.
    pub elapsed_ms: u64,
}

/// Why a command ended early.
enum Stop {
    /// It fails as the real tool would, with this status and message. The line goes on.
    Failed(i32, String),
    /// We cannot do as the real tool would. The whole line ends, whatever it redirects.
    Refused(String),
}

type Run<T> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error.to_string())
    }
}

fn refuse<T>(why: impl Into<String>) -> Run<T> {
    Err(Stop::Refused(why.into()))
}

pub struct Sandbox<'a> {
    history: History<'a>,
    files: Files,
    now: DateTime<Utc>,
    deadline: Instant,
}

/// All that a command line printed.
#[derive(Default)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub status: i32,
}

/// One running command.
struct Process<'a> {
    sandbox: &'a Sandbox<'a>,
    name: &'a str,
    stdin: Option<String>,
    stdout: String,
    stderr: String,
    /// The next command reads no more lines than this.
    wanted_lines: Option<usize>,
}

impl CommandOutput {
    /// For a line that is still inside one long step when its time is up.
    pub(crate) fn timed_out(elapsed: Duration) -> Self {
        Self::new(
            Printed { stderr: format!("[error] {OUT_OF_TIME}"), status: 1, ..Printed::default() },
            elapsed,
        )
    }

    fn new(Printed { stdout, stderr, status }: Printed, elapsed: Duration) -> Self {
        let mut output = shortened(&stdout);
        if status != 0 && !stderr.is_empty() {
            output.push_str(&format!("\n[stderr] {}", crate::base::text::clip(stderr.trim_end(), 2000)));
        }
        let elapsed_ms = elapsed.as_millis() as u64;
        Self { output: format!("{output}\n[exit:{status} | {elapsed_ms}ms]"), exit_code: status, elapsed_ms }
    }
}

impl<'a> Sandbox<'a> {
    /// Everything that it runs must end by `deadline`.
    pub fn new(
        history: History<'a>,
        now: DateTime<Utc>,
        deadline: Instant,
    ) -> crate::base::error::Result<Self> {
        Ok(Self { files: Files::of(&history, crate::store::Version::Working)?, history, now, deadline })
    }

    /// A file's text, by a path as a command would give it.
    pub fn read(&self, path: &str) -> Option<String> {
        self.history.text(self.files.blob(path)?).ok()
    }

    /// Runs a line, and gives its output in the form for a model or a person.
    pub fn run(&self, line: &str) -> CommandOutput {
        let started = Instant::now();
        CommandOutput::new(self.execute(line), started.elapsed())
    }

    pub fn execute(&self, line: &str) -> Printed {
        let mut printed = Printed::default();
        if let Err(Stop::Refused(why) | Stop::Failed(_, why)) = self.list(line, &mut printed) {
            (printed.stderr, printed.status) = (format!("[error] {why}"), 1);
        }
        printed
    }

    fn list(&self, line: &str, printed: &mut Printed) -> Run<()> {
        let pipelines = shell::parse(line)?;
        pipelines
            .iter()
            .flat_map(|pipeline| &pipeline.commands)
            .try_for_each(|command| tool(command).map(drop))?;
        for Pipeline { join, commands } in &pipelines {
            if matches!((join, printed.status), (Join::And, 1..) | (Join::Or, 0)) {
                continue;
            }
            let mut piped = None;
            for (at, command) in commands.iter().enumerate() {
                let next = commands.get(at + 1).map(|next| next.arguments(&self.files)).transpose()?;
                piped = Some(self.command(
                    command,
                    piped,
                    next.as_deref().and_then(filters::lines_read_by),
                    printed,
                )?);
            }
            printed.stdout.extend(piped);
            within_limit(printed.stdout.len())?;
        }
        Ok(())
    }

    /// Gives the command's output, and leaves its status and errors in `printed`.
    fn command(
        &self,
        command: &Command,
        stdin: Option<String>,
        wanted_lines: Option<usize>,
        printed: &mut Printed,
    ) -> Run<String> {
        let ((name, tool), arguments) = (tool(command)?, command.arguments(&self.files)?);
        let mut process = Process {
            sandbox: self,
            name,
            stdin,
            stdout: String::new(),
            stderr: String::new(),
            wanted_lines,
        };
        printed.status = match process.tick().and_then(|()| tool(&mut process, &arguments[1..])) {
            Ok(status) => status,
            Err(Stop::Failed(status, why)) => {
                process.stderr.push_str(&format!("{why}\n"));
                status
            }
            Err(refused) => return Err(refused),
        };
        let mut output = String::new();
        for (text, sink) in [(process.stderr, command.stderr), (process.stdout, command.stdout)] {
            match sink {
                Sink::Stdout => output.push_str(&text),
                Sink::Stderr => printed.stderr.push_str(&text),
                Sink::Nowhere => {}
            }
        }
        Ok(output)
    }
}

fn tool(command: &Command) -> Run<(&'static str, Tool)> {
    let name = command.name();
    TOOLS.into_iter().find(|(known, _)| *known == name).ok_or_else(|| {
        Stop::Refused(format!(
            "unknown command: {name}. Available: {}",
            TOOLS.map(|(name, _)| name).join(", ")
        ))
    })
}

fn within_limit(bytes: usize) -> Run<()> {
    if bytes > MAX_STREAM_BYTES { refuse("over 32 MiB of text; name fewer files or commits") } else { Ok(()) }
}

fn shortened(output: &str) -> String {
    let lines: usize = output.split_inclusive('\n').take(SHOWN_LINES).map(str::len).sum();
    let shown = &output[..output.floor_char_boundary(lines.min(SHOWN_BYTES))];
    if shown.len() == output.len() {
        return output.to_owned();
    }
    format!(
        "{}\n\n--- output truncated ({} lines, {:.1}KB) ---\nNarrow it down with grep, head, tail or sed -n.",
        shown.strip_suffix('\n').unwrap_or(shown),
        output.lines().count(),
        output.len() as f64 / 1024.0
    )
}

impl Process<'_> {
    /// Every loop whose length a caller decides must come through here.
    fn tick(&self) -> Run<()> {
        if Instant::now() > self.sandbox.deadline { refuse(OUT_OF_TIME) } else { Ok(()) }
    }

    fn write(&mut self, text: &str) -> Run<()> {
        self.tick()?;
        within_limit(self.stdout.len() + text.len())?;
        self.stdout.push_str(text);
        Ok(())
    }

    fn line(&mut self, text: &str) -> Run<()> {
        self.write(text)?;
        self.write("\n")
    }

    fn complain(&mut self, message: &str) {
        self.stderr.push_str(&format!("{}: {message}\n", self.name));
    }

    /// Each operand with its text; with none, the standard input. One that cannot be read is reported and left out.
    fn inputs(&mut self, operands: &[String]) -> Run<Vec<(String, String)>> {
        let (mut inputs, mut bytes) = (Vec::new(), 0);
        for operand in operands.iter().map(String::as_str).chain(operands.is_empty().then_some("-")) {
            self.tick()?;
            let text = match self.sandbox.files.blob(operand) {
                _ if operand == "-" => self.stdin.take().unwrap_or_default(),
                Some(blob) => self.sandbox.history.text(blob)?,
                None => {
                    let is_folder = self.sandbox.files.folder(operand).is_some();
                    self.complain(&format!(
                        "{operand}: {}",
                        if is_folder { "Is a directory" } else { files::MISSING }
                    ));
                    continue;
                }
            };
            bytes += text.len();
            within_limit(bytes)?;
            inputs.push((operand.to_owned(), text));
        }
        Ok(inputs)
    }

    /// 0, or `failure` if anything was complained of.
    fn status(&self, failure: i32) -> Run<i32> {
        Ok(if self.stderr.is_empty() { 0 } else { failure })
    }
}

/// Unlike `str::lines`, it keeps a carriage return, as the tools do.
fn lines(text: &str) -> std::str::SplitTerminator<'_, char> {
    text.split_terminator('\n')
}
