//! The same recall in the shape of the `context` route, beside the profile and the recent timeline.

use std::collections::HashSet;

use chrono::{Days, NaiveDate};
use serde::Serialize;

use super::filter::Filter;
use super::{BlockKind, Recall};
use crate::base::ids::MemoryPath;
use crate::base::text;
use crate::document::body::{ALWAYS_LOAD, Body, Kind};
use crate::document::file::EntityFile;
use crate::document::timeline;
use crate::state::View;

pub const RECENT_DAYS: u64 = 30;
const RECENT_FILES: usize = 5;
const RECENT_CHARS: usize = 1000;
/// Always-loaded sections get at least this many tokens, even when the search has spent the budget.
const ALWAYS_LOAD_TOKENS: usize = 1000;
/// The profile may be as long as the budget, and at least this many tokens.
const LEAST_PROFILE_TOKENS: usize = 2000;
/// What it may take where there is no budget.
const BASELINE_PROFILE_TOKENS: usize = 20_000;
const CUT: &str = "\n... [truncated]";

/// Everything that a prompt may need.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Context {
    /// The profile. It is outside the budget, but no longer than that or 2,000 tokens, whichever is more.
    pub user_entity: Excerpt,
    /// The last 30 days, newest month first. It is outside the budget.
    pub recent_timeline: Vec<Excerpt>,
    /// What was recalled for the conversation, by file.
    pub agent_context: Vec<Excerpt>,
    /// The `[ALWAYS_LOAD]` sections of the entities that came up.
    pub always_load_blocks: Vec<Excerpt>,
    /// Says if the profile was cut, or if meaning could not be used.
    pub warnings: Vec<String>,
    /// The file stems of those entities.
    #[serde(skip)]
    pub entities: Vec<String>,
    /// How the recall was made; `None` if only the profile and timeline were asked for.
    #[serde(skip)]
    pub mode: Option<super::Method>,
    /// What the agent decided, or why it failed.
    #[serde(skip)]
    pub plan: Option<super::Plan>,
}

/// Text from one file.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Excerpt {
    /// The file.
    pub source: String,
    /// `user_entity`, `timeline`, `always_load`, or for what was recalled `file`, `file_section` or a `git_` kind.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The text.
    pub content: String,
    /// Its characters divided by four, and at least 1.
    pub tokens: usize,
    /// For a timeline file, midnight of the day that its name gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// Why it was recalled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For an always-loaded section, its heading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    /// Part of the file was left out, to keep it within bounds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

impl Excerpt {
    fn new(source: impl ToString, kind: &'static str, content: String) -> Self {
        let tokens = (content.chars().count() / 4).max(1);
        Self {
            source: source.to_string(),
            kind,
            content,
            tokens,
            date: None,
            reason: None,
            header: None,
            truncated: false,
        }
    }
}

impl Context {
    /// The profile and the recent timeline alone.
    pub(crate) fn baseline(
        view: &View,
        max_tokens: usize,
        as_of: Option<NaiveDate>,
        today: NaiveDate,
    ) -> Self {
        let most =
            if max_tokens == 0 { BASELINE_PROFILE_TOKENS } else { max_tokens.max(LEAST_PROFILE_TOKENS) };
        let mut user_entity = profile(view, as_of);
        let mut warnings = Vec::new();
        if user_entity.tokens > most {
            warnings
                .push(format!("The profile was cut from {} tokens to at most {most}", user_entity.tokens));
            let content = shortened(&user_entity.content, most * 4 - CUT.len()) + CUT;
            user_entity =
                Excerpt { truncated: true, ..Excerpt::new(&view.profile_path, "user_entity", content) };
        }
        Self {
            user_entity,
            warnings,
            recent_timeline: recent_timeline(view, today, RECENT_DAYS, as_of),
            agent_context: Vec::new(),
            always_load_blocks: Vec::new(),
            entities: Vec::new(),
            mode: None,
            plan: None,
        }
    }

    pub(crate) fn with(
        mut self,
        recall: &Recall,
        view: &View,
        max_tokens: usize,
        as_of: Option<NaiveDate>,
    ) -> Self {
        let mut left = max_tokens;
        let mut groups: Vec<_> =
            recall.blocks.chunk_by(|a, b| (a.kind, &a.source) == (b.kind, &b.source)).collect();
        // Existing clients expect the agent's picks first.
        groups.sort_by_key(|blocks| blocks[0].reason.is_none());
        for blocks in groups {
            let (kind, reason, prefix) = match blocks[0].kind {
                BlockKind::Fact => ("file_section", "current facts that match the conversation", "- "),
                BlockKind::Superseded => (
                    "file_section",
                    "earlier values of those facts",
                    "- Earlier, and since changed or ended: ",
                ),
                BlockKind::Timeline => {
                    ("file_section", "unchecked summaries that match the conversation", "- ")
                }
                BlockKind::Transcript => ("file_section", "words from an earlier conversation", ""),
                BlockKind::File => ("file", "", ""),
                BlockKind::FileSection => ("file_section", "", ""),
                BlockKind::GitDiff => ("git_diff", "", ""),
                BlockKind::GitShow => ("git_show", "", ""),
                BlockKind::GitLog => ("git_log", "", ""),
            };
            let reason = blocks[0].reason.as_deref().unwrap_or(reason);
            let lines =
                blocks.iter().map(|block| match block.date.filter(|_| block.kind != BlockKind::Transcript) {
                    Some(date) => format!("{prefix}{} (said {date})", block.content),
                    None => format!("{prefix}{}", block.content),
                });
            let excerpt = Excerpt::new(&blocks[0].source, kind, lines.collect::<Vec<_>>().join("\n"));
            if let Some(rest) = left.checked_sub(excerpt.tokens) {
                left = rest;
                self.agent_context.push(Excerpt { reason: Some(reason.to_owned()), ..excerpt });
            }
        }
        left = left.max(ALWAYS_LOAD_TOKENS);
        let named = recall
            .plan
            .iter()
            .flat_map(|plan| &plan.entities_identified)
            .filter_map(|name| view.named(name, None));
        let sources = recall.blocks.iter().filter(|block| block.kind == BlockKind::Fact);
        let found = sources.filter_map(|block| view.entity(&MemoryPath::new(&block.source).ok()?));
        // The profile is there already.
        let mut seen = HashSet::from([&view.profile_path]);
        for entity in named.chain(found).filter(|entity| seen.insert(&entity.path)) {
            self.entities.push(entity.path.stem().to_owned());
            let body = as_of.map_or_else(|| entity.file.body.clone(), |_| Body::parse(&entity.render(as_of)));
            for (header, content) in body.always_loaded() {
                let excerpt = Excerpt {
                    header: Some(header.to_owned()),
                    ..Excerpt::new(&entity.path, "always_load", content)
                };
                if let Some(rest) = left.checked_sub(excerpt.tokens) {
                    left = rest;
                    self.always_load_blocks.push(excerpt);
                }
            }
        }
        self.warnings.extend(recall.warnings.iter().cloned());
        Self { mode: Some(recall.mode), plan: recall.plan.clone(), ..self }
    }
}

pub fn profile(view: &View, as_of: Option<NaiveDate>) -> Excerpt {
    let text = view
        .profile()
        .map(|profile| view.withdrawals().entity(profile).as_ref().unwrap_or(profile).render(as_of));
    Excerpt::new(&view.profile_path, "user_entity", text.unwrap_or_default())
}

/// The file with as many of its facts as fit `room`, those that are always loaded before the others.
fn shortened(source: &str, room: usize) -> String {
    let mut file = EntityFile::parse(source);
    let mut facts = Vec::new();
    let mut is_always_loaded = false;
    for (at, block) in file.body.blocks.iter().enumerate() {
        match &block.kind {
            Kind::Heading { title, .. } => is_always_loaded = title.contains(ALWAYS_LOAD),
            Kind::Fact { .. } => facts.push((is_always_loaded, at)),
            _ => {}
        }
    }
    facts.sort_by_key(|(is_always_loaded, _)| !is_always_loaded);
    let mut cost = text::cost(source);
    while let Some((_, at)) = facts.pop().filter(|_| cost > room) {
        cost = cost.saturating_sub(text::cost(&std::mem::take(&mut file.body.blocks[at].raw)));
    }
    text::within_cost(&file.render(), room).to_owned()
}

/// Of each month, the newest entries that fit.
pub fn recent_timeline(view: &View, today: NaiveDate, days: u64, as_of: Option<NaiveDate>) -> Vec<Excerpt> {
    let first = as_of.unwrap_or(today).checked_sub_days(Days::new(days)).unwrap_or(NaiveDate::MIN);
    let months = view.timeline.iter().rev().filter_map(|(path, month)| {
        let filter = Filter::on(view, as_of);
        let mut entries: Vec<_> =
            month.entries.iter().filter(|entry| entry.date >= first && filter.shows_summary(entry)).collect();
        entries.sort_by_key(|entry| entry.date);
        let newest = entries.pop()?;
        let mut content: String = newest.text.chars().take(RECENT_CHARS).collect();
        let mut whole = content.len() == newest.text.len();
        for entry in entries.iter().rev() {
            let longer = format!("{}\n\n{content}", entry.text);
            whole &= longer.chars().count() <= RECENT_CHARS;
            if !whole {
                break;
            }
            content = longer;
        }
        content.push_str(if whole { "" } else { CUT });
        let date = timeline::date_of(path).unwrap_or(newest.date);
        Some(Excerpt { date: Some(format!("{date}T00:00:00")), ..Excerpt::new(path, "timeline", content) })
    });
    months.take(RECENT_FILES).collect()
}
