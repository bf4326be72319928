//! What is to be done about a finding.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::drift::Finding;
use crate::document::ledger::Citation;
use crate::document::snapshot::Entry;

/// A gap in confidence this wide decides between two sources of one kind.
const DECISIVE_CONFIDENCE: f64 = 0.3;

/// What a repair does to an entry or a fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RepairAction {
    /// It gets another text.
    Rewrite,
    /// It goes.
    Delete,
    /// It stays, marked as doubtful.
    Annotate,
    /// It stays as it is.
    Keep,
}

/// A finding, and the entry that would bear its repair.
#[derive(Clone, Debug)]
pub struct Case {
    pub entry: usize,
    /// Its `other` is the entry on the other side.
    pub finding: Finding,
    /// What the rules would do.
    pub usual: RepairAction,
    /// What a model may choose instead. With none, it is not asked.
    pub allowed: &'static [RepairAction],
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub case: Case,
    pub action: RepairAction,
    /// For a rewrite.
    pub text: String,
    /// The model's `assessment`, `action`, `confidence` and `rationale`, if it was asked.
    pub opinion: Map<String, Value>,
    pub citations: Vec<Citation>,
}

impl RepairAction {
    pub(super) const ALL: &[Self] = &[Self::Rewrite, Self::Delete, Self::Annotate, Self::Keep];

    pub(super) fn named(word: &str) -> Option<Self> {
        Some(match word.trim().to_lowercase().as_str() {
            "rewrite" | "update" => Self::Rewrite,
            "delete" | "remove" => Self::Delete,
            "annotate" | "flag" => Self::Annotate,
            "keep" | "keep_new" => Self::Keep,
            _ => return None,
        })
    }
}

impl Verdict {
    pub fn by_rule(case: Case) -> Self {
        Self { action: case.usual, case, text: String::new(), opinion: Map::new(), citations: Vec::new() }
    }

    /// Whether the rules were unsure and no model decided, so that it is only reported.
    pub fn is_undecided(&self) -> bool {
        self.case.usual == RepairAction::Keep && self.opinion.is_empty()
    }

    pub fn reason(&self) -> String {
        let rationale =
            self.opinion.get("rationale").and_then(Value::as_str).filter(|rationale| !rationale.is_empty());
        rationale.map_or_else(
            || self.case.finding.reason.clone(),
            |rationale| format!("{}. {rationale}", self.case.finding.reason),
        )
    }
}

/// Whether the first has the better source: not a model where the other is, or else clearly more confidence.
pub fn outranks(a: &Entry, b: &Entry) -> bool {
    let is_surer = a.confidence().zip(b.confidence()).is_some_and(|(a, b)| a - b >= DECISIVE_CONFIDENCE);
    if a.is_by_a_model() == b.is_by_a_model() { is_surer } else { b.is_by_a_model() }
}
