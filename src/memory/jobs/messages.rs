//! What the result of each kind of job means, in words.

use crate::agents::reflection::Reflected;
use crate::agents::writer::Report;
use crate::memory::snapshots::Taken;
use crate::memory::{BackupErasure, Committed, Consolidated, Erased, Forgotten, Repaired, Reprocessed};
use crate::state::SessionState;

const PENDING: &str = "Archived and searchable, but pending until a model distils it";
const DEFERRED: &str =
    "Archived and searchable, but pending until tomorrow: the daily token limit is reached";

/// The result of a job.
pub trait JobResult {
    /// What it means, in words.
    fn message(&self) -> &'static str;
}

impl JobResult for Report {
    fn message(&self) -> &'static str {
        match self.state {
            SessionState::Pending if self.deferred => DEFERRED,
            SessionState::Pending => PENDING,
            SessionState::Staged => "Session processed and staged for commit",
            SessionState::Distilled => "Session processed and committed",
            SessionState::Undone => "Nothing was changed: this session was undone",
            SessionState::Forgotten => "Nothing was changed: this session was forgotten",
        }
    }
}

impl JobResult for Committed {
    fn message(&self) -> &'static str {
        if self.state == Some(SessionState::Pending) { PENDING } else { "Session committed" }
    }
}

impl JobResult for Reprocessed {
    fn message(&self) -> &'static str {
        self.sessions
            .iter()
            .find(|report| report.state == SessionState::Pending)
            .map_or("Job completed", Report::message)
    }
}

impl JobResult for Consolidated {
    fn message(&self) -> &'static str {
        match self.session.as_ref().filter(|report| report.state != SessionState::Distilled) {
            Some(report) => report.message(),
            None if self.consolidate.is_complete() => "Job completed",
            None => "Job completed in part: the model failed to answer some questions",
        }
    }
}

impl JobResult for Repaired {
    fn message(&self) -> &'static str {
        completed(&self.warnings)
    }
}

impl JobResult for Reflected {
    fn message(&self) -> &'static str {
        completed(&self.warnings)
    }
}

impl JobResult for Taken {
    fn message(&self) -> &'static str {
        completed(&self.warnings)
    }
}

impl JobResult for Forgotten {
    fn message(&self) -> &'static str {
        match (&self.found.preview, self.found.matches) {
            (Some(_), _) => "Nothing was changed: this is what would go",
            (None, 0) if self.erased.backup != BackupErasure::Pending => "The memory holds nothing of it",
            _ => self.erased.message(),
        }
    }
}

impl JobResult for Erased {
    fn message(&self) -> &'static str {
        match self.backup {
            BackupErasure::Pending => "Erased here, but not yet from the backup; the server keeps trying",
            _ => "Erased",
        }
    }
}

fn completed(warnings: &[String]) -> &'static str {
    if warnings.is_empty() { "Job completed" } else { "Job completed, with warnings" }
}
