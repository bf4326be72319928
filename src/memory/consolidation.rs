//! Consolidating on request.

use serde::{Deserialize, Serialize};

use super::jobs::{Job, Submitter};
use super::{Memory, NewSession};
use crate::agents::consolidator::{Consolidation, ConsolidationReport};
use crate::agents::writer::Report;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::services::jobs::Ticket;

/// The result of a job that consolidates.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Consolidated {
    /// The session that was distilled first, if there was one.
    #[serde(flatten)]
    pub session: Option<Report>,
    /// What the consolidation did.
    pub consolidate: ConsolidationReport,
}

impl Memory {
    /// Queues a job that tidies the memory. No fact or evidence is lost, and running it again changes nothing.
    pub async fn consolidate(
        &self,
        user: &UserId,
        consolidation: Consolidation,
    ) -> Result<Ticket<Consolidated>> {
        self.submitter(user, None).consolidate(consolidation).await
    }

    /// As [`Self::process_and_commit`], and then [`Self::consolidate`], in one job.
    pub async fn process_commit_and_consolidate(
        &self,
        user: &UserId,
        session: NewSession,
        consolidation: Consolidation,
    ) -> Result<Ticket<Consolidated>> {
        self.submitter(user, None).process_commit_and_consolidate(session, consolidation).await
    }
}

impl Submitter<'_> {
    pub async fn consolidate(self, consolidation: Consolidation) -> Result<Ticket<Consolidated>> {
        if !self.memory.is_onboarded(self.user).await? {
            return Err(Error::UnknownUser(self.user.clone()));
        }
        self.submit(Job::Consolidate { session: None, consolidation }).await
    }

    pub async fn process_commit_and_consolidate(
        self,
        session: NewSession,
        consolidation: Consolidation,
    ) -> Result<Ticket<Consolidated>> {
        let job = move |id| Job::Consolidate { session: Some(id), consolidation: consolidation.clone() };
        self.take_in(session, job).await
    }
}
