//! Retrieval: the text that a prompt needs from a memory, within a budget.
//!
//! The fast path asks no model, and the same question at the same commit gives the same bytes.

pub mod context;
mod cues;
mod pack;
mod rank;

use chrono::NaiveDate;
use serde::Serialize;

use self::cues::Cues;
use crate::catalog::View;
use crate::document::turn::{Message, Role};
use crate::ids::{FactId, SessionId};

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
}

impl Question {
    /// A single question, with a budget of 2,000 tokens.
    pub fn new(query: impl Into<String>) -> Self {
        Self::from_conversation(vec![Message::new(Role::User, query)])
    }

    /// Whatever the conversation's last user message needs, with a budget of 2,000 tokens.
    pub fn from_conversation(conversation: Vec<Message>) -> Self {
        Self { conversation, max_tokens: 2000, at: None, as_of: None }
    }
}

/// How a result was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// By search alone.
    Fast,
    /// By search alone, although the agent was asked for.
    Fallback,
}

/// What was recalled.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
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
}

/// One piece of recalled text.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Block {
    /// What it is.
    #[serde(rename = "type")]
    pub kind: BlockKind,
    /// The file that it comes from.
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
}

/// The kinds of recalled text, in the order in which they appear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BlockKind {
    /// A current fact.
    Fact,
    /// A fact that another has replaced.
    Superseded,
    /// A session's summary, which is unchecked model text.
    Timeline,
    /// Words from a conversation.
    Transcript,
}

pub fn fast(view: &View, question: &Question) -> Recall {
    let ranking = rank::rank(view, &Cues::of(&question.conversation), question.as_of);
    let (text, blocks) = pack::pack(view, &ranking, question.max_tokens.saturating_mul(4), question.as_of);
    Recall {
        tokens: crate::text::cost(&text).div_ceil(4),
        text,
        commit: view.commit(),
        mode: Method::Fast,
        blocks,
    }
}
