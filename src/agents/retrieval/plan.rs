//! The agent's plan: pointers to text, which code resolves within the budget.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Block, BlockKind};
use crate::base::text;
use crate::document::descriptor::{Descriptor, phrase};
use crate::document::layout::HIDDEN_FOLDER;
use crate::document::session::TRANSCRIPT_FOLDER;
use crate::document::{inert, timeline};
use crate::model::lenient;
use crate::sandbox::Sandbox;

const MUST_INCLUDE: &str = "must_include";
const MAX_POINTERS: usize = 30;
const CUT: &str = "\n... [truncated to fit budget]";
/// In quarters of a token. With less room than this, an optional block that does not fit is left out and not cut.
const WORTH_CUTTING: usize = 400;

/// How long the Retrieval Agent may explore.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AgentLimits {
    /// After this many turns of commands, it is asked for its plan. The default is 6, and the most is 50.
    pub max_turns: usize,
    /// After this, the caller gets the fast result. The default is 30 seconds, and the most is 15 minutes.
    pub timeout: Duration,
}

impl Default for AgentLimits {
    fn default() -> Self {
        Self { max_turns: 6, timeout: Duration::from_secs(30) }
    }
}

/// What the Retrieval Agent decided.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Plan {
    /// Its own conclusion, which is unchecked model text; or `Agent failed: …` with the reason.
    pub synthesis: String,
    /// The entities that it took the question to be about.
    pub entities_identified: Vec<String>,
    /// The text that it asked for.
    pub pointers: Vec<Pointer>,
    /// How many times the model answered.
    pub agent_turns: usize,
}

/// Text that the agent asked for.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Pointer {
    /// `file`, `file_section`, `git_diff`, `git_show` or `git_log`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The file.
    pub path: String,
    /// The first line of a section, from 1.
    pub line_start: usize,
    /// Its last line; 0 is the end of the file.
    pub line_end: usize,
    /// The command, for the git kinds.
    pub git_cmd: String,
    /// Why it is wanted.
    pub reason: String,
    /// `must_include` or `if_budget_allows`.
    pub priority: String,
    /// The model's guess at its size, which nothing relies on.
    pub est_tokens: usize,
}

impl Plan {
    pub(super) fn read(reply: &str) -> Result<Self, String> {
        let plan = Descriptor(lenient::object(reply, &["pointers", "synthesis", "entities_identified"])?);
        let pointers = match plan.0.get("pointers") {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(items)) if items.iter().all(Value::is_object) => {
                items.iter().take(MAX_POINTERS).map(Pointer::read).collect()
            }
            Some(_) => return Err("pointers must be a list of objects".into()),
        };
        let synthesis = plan.text("synthesis").unwrap_or_default();
        let entities_identified = plan.list("entities_identified");
        Ok(Self { synthesis, entities_identified, pointers, agent_turns: 0 })
    }

    /// The blocks that the pointers lead to and that fit `room`, those that must be included first.
    pub(super) fn resolve(&self, sandbox: &Sandbox, mut room: usize) -> Vec<Block> {
        let (required, optional): (Vec<_>, Vec<_>) =
            self.pointers.iter().partition(|pointer| pointer.priority == MUST_INCLUDE);
        let mut blocks: Vec<Block> = Vec::new();
        for pointer in required.into_iter().chain(optional) {
            let is_new = |block: &Block| {
                !block.content.trim().is_empty() && blocks.iter().all(|known| known.source != block.source)
            };
            let Some(mut block) = pointer.follow(sandbox).filter(is_new) else { continue };
            let cost =
                |block: &Block| text::cost(&title(block)) + text::cost(&inert::document(&block.content)) + 2;
            if cost(&block) > room {
                let content = std::mem::replace(&mut block.content, CUT.to_owned());
                let worthwhile = room > WORTH_CUTTING || pointer.priority == MUST_INCLUDE;
                let Some(left @ 1..) = room.checked_sub(cost(&block)).filter(|_| worthwhile) else {
                    continue;
                };
                let kept = text::within_cost(&content, left);
                // Setting its headings off makes it longer.
                let added =
                    text::cost(&inert::document(&format!("{kept}."))).saturating_sub(text::cost(kept) + 1);
                block.content.insert_str(0, text::within_cost(kept, left.saturating_sub(added)));
            }
            room = room.saturating_sub(cost(&block));
            blocks.push(block);
        }
        blocks
    }
}

impl Pointer {
    fn read(pointer: &Value) -> Self {
        let text = |key: &str, default: &str| {
            pointer[key].as_str().filter(|text| !text.is_empty()).unwrap_or(default).to_owned()
        };
        let number =
            |key: &str| phrase(&pointer[key]).and_then(|number| number.parse().ok()).unwrap_or_default();
        Self {
            kind: text("type", "file"),
            path: text("path", ""),
            line_start: number("line_start"),
            line_end: number("line_end"),
            git_cmd: text("git_cmd", ""),
            reason: text("reason", ""),
            priority: text("priority", "if_budget_allows"),
            est_tokens: number("est_tokens"),
        }
    }

    /// `None` if it leads nowhere.
    fn follow(&self, sandbox: &Sandbox) -> Option<Block> {
        let run = |kind: BlockKind| {
            let printed = Some(sandbox.execute(&self.git_cmd)).filter(|printed| printed.status == 0)?;
            Some(Block::new(kind, &self.git_cmd, printed.stdout))
        };
        let block = match self.kind.as_str() {
            "file" => Block::new(BlockKind::File, &self.path, sandbox.read(&self.path)?),
            "file_section" => {
                let file = sandbox.read(&self.path)?;
                let first = self.line_start.max(1);
                let last = if self.line_end == 0 { file.lines().count() } else { self.line_end };
                let lines = file.split_inclusive('\n').take(last).skip(first - 1).collect();
                Block::new(BlockKind::FileSection, format!("{}:{first}-{last}", self.path), lines)
            }
            "git_diff" => run(BlockKind::GitDiff)?,
            "git_show" => run(BlockKind::GitShow)?,
            "git_log" => run(BlockKind::GitLog)?,
            _ => return None,
        };
        Some(Block { reason: Some(self.reason.clone()), ..block })
    }
}

/// The line above a chosen block. Conversations and history carry no marks of their own, so it warns of them.
pub fn title(block: &Block) -> String {
    let is_file = matches!(block.kind, BlockKind::File | BlockKind::FileSection);
    let is_past = !is_file
        || [TRANSCRIPT_FOLDER, timeline::FOLDER, HIDDEN_FOLDER]
            .iter()
            .any(|folder| block.source.contains(folder));
    format!(
        "## {}{}",
        if is_past { "From the past, and perhaps since changed: " } else { "From " },
        text::one_line(&block.source)
    )
}
