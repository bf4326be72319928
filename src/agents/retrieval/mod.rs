//! Retrieval: the text that a prompt needs from a memory, within a budget.
//!
//! It runs in stages, under one `Filter`: `cues` reads the question, `rank_facts` and `rank_talk` score what could
//! answer it, and `pack` fills the budget with the best, in the wording of `pieces`.
//!
//! Only the agent asks a language model.

pub mod agent;
pub mod context;
mod cues;
mod filter;
mod intent;
mod nearness;
mod need;
mod pack;
mod pieces;
pub mod plan;
mod question;
mod rank_facts;
mod rank_talk;

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use self::cues::Cues;
use self::filter::Searched;
use self::pack::Packer;
use self::plan::Plan;
use self::question::FRAMED_FROM;
pub use self::question::{Moment, Question};
use crate::agents::meaning::Prepared;
use crate::base::ids::{FactId, SessionId, UserId};
use crate::base::text;
use crate::document::inert;
use crate::document::turn::{RECALL_CLOSE, RECALL_OPEN};
use crate::state::{View, turn_hash};

/// The budget is divided by these for always-loaded facts, the rest of the profile's core, well-matching facts and
/// summaries. Talk takes what is left.
const ALWAYS_LOAD_SHARE: usize = 2;
const CORE_SHARE: usize = 8;
const FACT_SHARE: usize = 2;
const SUMMARY_SHARE: usize = 12;
/// A profile that takes no more than this share is recalled whole.
const WHOLE_PROFILE_SHARE: usize = 4;
/// In quarters of a token. It bounds how many passages are worth sorting.
const SHORTEST_LINE: usize = 40;

/// How a result was made.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// By words and, where the embedder could be used, by meaning.
    Fast,
    /// By words alone, as was asked.
    Keywords,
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
    /// Says if meaning could not be used, or not for every text.
    #[serde(default)]
    pub warnings: Vec<String>,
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
    /// How well it matches the question, from 0 to 1. It is 0 for what is shown whatever is asked.
    #[serde(default)]
    pub score: f64,
    /// When it was said, if that is known.
    pub date: Option<NaiveDate>,
    /// The session in which it was said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// The fact that it shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact_id: Option<FactId>,
    /// Whose memory it is from, if shared ones were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<UserId>,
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
            score: 0.0,
            date: None,
            session_id: None,
            fact_id: None,
            memory: None,
            reason: None,
        }
    }
}

/// One question, put to one state of a memory, and of any shared ones.
pub struct Search {
    /// As the question may see it.
    pub view: Arc<View>,
    shared: Vec<Arc<View>>,
    pub question: Question,
    cues: Cues,
    /// For the user's memory and then each shared one. Until it is set, the search is by words alone.
    pub by_meaning: Vec<Prepared>,
}

impl Search {
    pub fn new(view: &Arc<View>, shared: &[Arc<View>], question: Question, clock: DateTime<Utc>) -> Self {
        let view = question.narrowed(view, clock);
        let shared: Vec<Arc<View>> = shared.iter().map(|view| question.narrowed(view, clock)).collect();
        let today = question.today(&view.settings, clock);
        let views: Vec<&View> = [&view].into_iter().chain(&shared).map(Arc::as_ref).collect();
        let mut cues = Cues::of(&question.conversation, &views, today, question.filter(&view).said);
        if question.is_in_prompt {
            cues.in_prompt = question.conversation.iter().map(|it| turn_hash(&it.own_words())).collect();
            // Fewer words, such as "yes", are said in many chats.
            let last = question
                .conversation
                .last()
                .map(|it| it.own_words())
                .filter(|words| words.split_whitespace().count() > 2);
            cues.being_answered = last.map(|words| turn_hash(&words));
        }
        Self { view, shared, question, cues, by_meaning: Vec::new() }
    }

    /// What to look for by meaning. There is nothing for a greeting, or for a question that names only a time.
    pub fn texts_to_embed(&self) -> &[String] {
        if self.question.keywords_only { &[] } else { &self.cues.texts }
    }

    pub fn run(&self) -> Recall {
        self.pack(&self.question, Vec::new())
    }

    /// The blocks that the agent chose, which fit the question's budget, and what search finds for the rest of it.
    fn pack(&self, question: &Question, chosen: Vec<Block>) -> Recall {
        let Self { view, cues, .. } = self;
        let memories = [view].into_iter().chain(&self.shared).enumerate().map(|(at, view)| Searched {
            filter: question.filter(view),
            meaning: self.by_meaning.get(at).and_then(|prepared| prepared.meaning.as_ref()),
        });
        let memories: Vec<Searched> = memories.collect();
        let mut packer = Packer::new(&memories, question.room(), !question.shared.is_empty());
        let left = packer.add_chosen(chosen);
        let facts = rank_facts::rank(&memories, cues, left / WHOLE_PROFILE_SHARE);
        let passages = rank_talk::rank(&memories, cues, left / SHORTEST_LINE + 100);
        let best = facts.strong.iter().chain(&passages).chain(&facts.weak).find(|scored| match scored.item {
            pack::Item::Fact(entity, fact) => memories[scored.memory].filter.shows_fact(entity, fact),
            _ => true,
        });
        packer.add_or_cut(best, &cues.query);
        packer.add_within(left / ALWAYS_LOAD_SHARE, &facts.always_loaded);
        packer.add_within(if facts.is_profile_whole { left } else { left / CORE_SHARE }, &facts.core);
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
            mode: if question.keywords_only { Method::Keywords } else { Method::Fast },
            blocks,
            plan: None,
            warnings: Vec::from_iter(BTreeSet::from_iter(
                self.by_meaning.iter().flat_map(|it| it.warnings.clone()),
            )),
        }
    }
}
