//! Retrieval: the text that a prompt needs from a memory, within a budget.
//!
//! It runs in stages, under one `Filter`: `cues` reads the question, `rank_facts` and `rank_talk` score what could
//! answer it, and `pack` fills the budget with the best, in the wording of `pieces`.
//!
//! The fast path asks no model, and the same question at the same commit gives the same bytes.

pub mod agent;
pub mod context;
mod cues;
mod filter;
mod pack;
mod period;
mod pieces;
pub mod plan;
mod rank_facts;
mod rank_talk;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use self::cues::Cues;
use self::filter::Filter;
use self::pack::Packer;
use self::plan::{AgentLimits, Plan};
use crate::base::ids::{FactId, SessionId};
use crate::base::text;
use crate::document::inert;
use crate::document::turn::{Message, RECALL_CLOSE, RECALL_OPEN, Role};
use crate::state::View;

/// Below this budget, the frame would take room that the answer needs.
const FRAMED_FROM: usize = 50;
/// The budget is divided by these for always-loaded facts, the rest of the profile's core, well-matching facts and
/// summaries. Talk takes what is left.
const ALWAYS_LOAD_SHARE: usize = 2;
const CORE_SHARE: usize = 8;
const FACT_SHARE: usize = 2;
const SUMMARY_SHARE: usize = 12;
/// In quarters of a token. It bounds how many passages are worth sorting.
const SHORTEST_LINE: usize = 40;

/// What to recall, and how much.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// The last user message is the question. Those before it help to read a follow-up.
    pub conversation: Vec<Message>,
    /// The budget. A token is four characters, or fewer in scripts that cost more.
    pub max_tokens: usize,
    /// Reads this commit of the user's history instead of the newest.
    pub at: Option<String>,
    /// Leaves out later-dated sessions, and shows as current what was current on this day.
    pub as_of: Option<NaiveDate>,
    /// Lets the Retrieval Agent explore the files and their history. It does not go with `as_of`.
    pub agent: Option<AgentLimits>,
}

impl Question {
    /// A single question, with a budget of 2,000 tokens.
    pub fn new(query: impl Into<String>) -> Self {
        Self::from_conversation(vec![Message::new(Role::User, query)])
    }

    /// Whatever the conversation's last user message needs, with a budget of 2,000 tokens.
    pub fn from_conversation(conversation: Vec<Message>) -> Self {
        Self { conversation, max_tokens: 2000, at: None, as_of: None, agent: None }
    }

    /// The budget inside the frame, in quarters of a token.
    fn room(&self) -> usize {
        let frame =
            if self.max_tokens >= FRAMED_FROM { RECALL_OPEN.len() + RECALL_CLOSE.len() + 1 } else { 0 };
        self.max_tokens.saturating_mul(4) - frame
    }
}

/// How a result was made.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// By search alone.
    Fast,
    /// By the agent, and by search with what was left of the budget.
    Agent,
    /// By search alone, because the agent failed or there is no model.
    Fallback,
}

/// What was recalled.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Recall {
    /// Ready for a prompt, and never over the budget.
    pub text: String,
    /// What the text costs.
    pub tokens: usize,
    /// The commit that was read.
    pub commit: String,
    /// How it was made.
    pub mode: Method,
    /// The text's pieces, in its order.
    pub blocks: Vec<Block>,
    /// What the agent decided, or why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
}

/// One piece of recalled text.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Block {
    /// What it is.
    #[serde(rename = "type")]
    pub kind: BlockKind,
    /// The file that it comes from, or the command that printed it.
    pub source: String,
    /// The text, with any mark that it is outdated or not a person's word.
    pub content: String,
    /// When it was said, if that is known.
    pub date: Option<NaiveDate>,
    /// The session in which it was said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// The fact that it shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact_id: Option<FactId>,
    /// Why the agent chose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The kinds of recalled text: facts first, then what the agent chose, then summaries and talk.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BlockKind {
    /// A current fact.
    Fact,
    /// A fact that has changed or ended.
    Superseded,
    /// A whole file that the agent chose.
    File,
    /// Lines of a file.
    FileSection,
    /// The output of `git diff`.
    GitDiff,
    /// The output of `git show`, or of another command.
    GitShow,
    /// The output of `git log`.
    GitLog,
    /// A session's summary, which is unchecked model text.
    Timeline,
    /// Words from a conversation.
    Transcript,
}

impl Block {
    fn new(kind: BlockKind, source: impl ToString, content: String) -> Self {
        Self {
            kind,
            source: source.to_string(),
            content,
            date: None,
            session_id: None,
            fact_id: None,
            reason: None,
        }
    }
}

pub fn fast(view: &View, question: &Question) -> Recall {
    with_chosen(view, question, Vec::new())
}

/// The blocks that the agent chose, which fit the budget, and what search finds for the rest of it.
fn with_chosen(view: &View, question: &Question, chosen: Vec<Block>) -> Recall {
    let cues = Cues::of(&question.conversation, view);
    let filter = Filter { view, as_of: question.as_of };
    let mut packer = Packer::new(filter, question.room());
    let left = packer.add_chosen(chosen);
    let facts = rank_facts::rank(filter, &cues);
    let passages = rank_talk::rank(filter, &cues, left / SHORTEST_LINE + 100);
    packer.add_or_cut(facts.strong.first().or(passages.first()).or(facts.weak.first()), &cues.query);
    packer.add_within(left / ALWAYS_LOAD_SHARE, &facts.always_loaded);
    packer.add_within(left / CORE_SHARE, &facts.core);
    packer.add_within(left / FACT_SHARE, &facts.strong);
    packer.add_within(left, &facts.always_loaded);
    packer.add_within(left / SUMMARY_SHARE, &facts.summaries);
    for items in [&passages, &facts.strong, &facts.weak, &facts.core] {
        packer.add_within(left, items);
    }
    let (lines, blocks) = packer.print();
    let mut text = inert::without_tags(&lines.join("\n"));
    if question.max_tokens >= FRAMED_FROM && !text.is_empty() {
        text = format!("{RECALL_OPEN}\n{text}\n{RECALL_CLOSE}");
    }
    Recall {
        tokens: text::cost(&text).div_ceil(4),
        text,
        commit: view.commit(),
        mode: Method::Fast,
        blocks,
        plan: None,
    }
}
