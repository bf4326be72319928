//! What a reflection on the live memory is asked, and what it answers.

use std::collections::HashSet;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::verdict::RepairAction;
use crate::base::error::{Error, Result};
use crate::document::ledger::{Citation, DriftType};
use crate::model::Usage;

/// What to check.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// A commit or a date. Facts from before it are checked only for having aged. The default is whatever no earlier
    /// reflection has dealt with.
    pub since: Option<String>,
    /// Changes nothing.
    pub dry_run: bool,
    /// The time against which facts age. The default is the present.
    pub now: Option<DateTime<Utc>>,
    /// The ids of findings to repair as they were shown. With this or `reject`, no new ones are looked for.
    #[serde(default)]
    pub accept: Option<Vec<String>>,
    /// The ids of findings that are mistaken. They do not come back.
    #[serde(default)]
    pub reject: Option<Vec<String>>,
}

impl Reflection {
    pub(crate) fn check(&self) -> Result<()> {
        let rejected: HashSet<&String> = self.reject.iter().flatten().collect();
        match self.accept.iter().flatten().find(|id| rejected.contains(id)) {
            Some(id) => Err(Error::invalid("accept", format!("{id} is also in reject"))),
            None if self.is_review() && self.since.is_some() => {
                Err(Error::invalid("since", "cannot be used with accept or reject"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn is_review(&self) -> bool {
        self.accept.is_some() || self.reject.is_some()
    }
}

/// What a reflection found and did.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Reflected {
    /// One for each fact that it dealt with.
    pub findings: Vec<ReflectionFinding>,
    /// The repairs that need a person's word: retiring a fact that is marked, or that the rules are unsure of.
    #[serde(default)]
    pub waiting: Vec<ReflectionFinding>,
    /// The commit that holds the repairs, if there were any.
    pub commit: Option<String>,
    /// What it asked of the model.
    pub usage: Usage,
    /// What could not be reached, and was done without.
    pub warnings: Vec<String>,
}

/// One fact that had drifted.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct ReflectionFinding {
    /// For `accept` and `reject`.
    #[serde(default)]
    pub id: String,
    /// The name of the entity that the fact is about.
    #[serde(default)]
    pub entity: String,
    /// How.
    pub drift_type: DriftType,
    /// The fact as it was.
    pub fact: ExaminedFact,
    /// What was done to it.
    pub action: RepairAction,
    /// Why.
    pub reason: String,
    /// What speaks for that.
    pub evidence: FindingEvidence,
    /// Its text after a rewrite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<String>,
}

/// A fact as a reflection saw it.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct ExaminedFact {
    /// Its id.
    pub id: String,
    /// Its text.
    pub content: String,
    /// Its file.
    pub path: Option<String>,
    /// Who it comes from.
    pub source: String,
    /// From 0 to 1.
    pub confidence: Option<f64>,
    /// The day on which it was last said.
    pub timestamp: Option<NaiveDate>,
}

/// What a finding rests on.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct FindingEvidence {
    /// The fact on the other side.
    pub fact: Option<ExaminedFact>,
    /// Words from the conversations.
    pub said: Vec<String>,
    /// Search results.
    pub citations: Vec<Citation>,
}
