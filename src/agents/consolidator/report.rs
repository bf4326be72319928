//! What a run did.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Tool;
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::model::Usage;
use crate::state::{Catalog, View};

/// The most reasons that one tool lists.
const MAX_NOTES: usize = 50;

/// What a consolidation did, or would do.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct ConsolidationReport {
    /// `ok`, or `partial` if the model left a question unanswered. Another run asks it again.
    pub status: String,
    /// In the order in which they ran.
    pub tools_run: Vec<Tool>,
    /// By tool.
    pub results: BTreeMap<String, ToolReport>,
    /// The ids of its commits, oldest first.
    pub commits: Vec<String>,
    /// For a dry run, the changes to the Markdown as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// What it asked of the model.
    pub usage: Usage,
    /// When it ended, in local time.
    pub timestamp: String,
    /// Whose memory it was.
    pub user_id: UserId,
}

/// What one tool did.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct ToolReport {
    /// `ok` or `partial`.
    pub status: String,
    /// The tool.
    pub tool: Tool,
    /// The ids of its commits.
    pub commits: Vec<String>,
    /// In a sentence.
    pub summary: String,
    /// What it left alone, and why: there is no model, or the change would have lost a fact.
    pub skipped: Vec<String>,
    /// The questions that got no answer, and why.
    pub errors: Vec<String>,
    /// The tool's own counts, such as `merges_performed`.
    #[serde(flatten)]
    pub counts: BTreeMap<String, usize>,
    /// The ids of its commits' operations, until the commits are made.
    #[serde(skip)]
    pub(super) operations: Vec<String>,
}

impl ToolReport {
    pub(super) fn new(tool: Tool) -> Self {
        let (commits, summary, skipped, errors, counts, operations) = Default::default();
        Self { status: "ok".into(), tool, commits, summary, skipped, errors, counts, operations }
    }

    pub(super) fn sum_up<const N: usize>(&mut self, counts: [(&str, usize); N], summary: String) {
        self.counts = counts.into_iter().map(|(name, count)| (name.to_owned(), count)).collect();
        self.summary = summary;
        for (notes, word) in [(&mut self.skipped, "skipped"), (&mut self.errors, "unanswered")] {
            notes.sort();
            notes.dedup();
            if !notes.is_empty() {
                self.summary.push_str(&format!(" {} {word}.", notes.len()));
            }
            notes.truncate(MAX_NOTES);
        }
        if !self.errors.is_empty() {
            self.status = "partial".into();
        }
    }
}

impl ConsolidationReport {
    /// Whether the model answered every question.
    pub fn is_complete(&self) -> bool {
        self.results.values().all(|tool| tool.errors.is_empty())
    }

    /// `view` is the state right after the run. It blocks.
    pub(super) fn new(
        catalog: &Catalog,
        view: &View,
        mut tools: Vec<ToolReport>,
        diff: Option<String>,
        usage: Usage,
    ) -> Result<Self> {
        if let Some(tip) = view.git_state.as_ref().filter(|_| diff.is_none()) {
            let made = tools.iter().map(|tool| tool.operations.len()).sum();
            let ids = catalog.store.branch(&view.user)?.last_operations(tip, made)?;
            for tool in &mut tools {
                tool.commits = tool.operations.iter().filter_map(|op| ids.get(op).cloned()).collect();
            }
        }
        let status = tools.iter().map(|tool| tool.status.as_str()).find(|status| *status != "ok");
        Ok(Self {
            status: status.unwrap_or("ok").to_owned(),
            tools_run: tools.iter().map(|tool| tool.tool).collect(),
            commits: tools.iter().flat_map(|tool| tool.commits.clone()).collect(),
            results: tools.into_iter().map(|tool| (tool.tool.name().to_owned(), tool)).collect(),
            diff,
            usage,
            timestamp: crate::base::dates::local_stamp(catalog.now()),
            user_id: view.user.clone(),
        })
    }
}
