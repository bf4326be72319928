//! What a run has done.

use chrono::NaiveDate;
use serde::Serialize;
use serde_json::json;

use crate::edges::cli::Output;
use crate::{Archived, Changes, SessionId, SessionState, UserId};

#[derive(Default, Serialize)]
pub struct Remarks {
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub sessions: Vec<Stored>,
    /// The earlier versions of documents.
    pub replaced: Vec<SessionId>,
    pub facts_read: usize,
    pub facts_added: u64,
    pub secrets_masked: usize,
    #[serde(flatten)]
    pub remarks: Remarks,
}

#[derive(Serialize)]
pub struct Stored {
    pub session_id: SessionId,
    pub date: Option<NaiveDate>,
    pub state: SessionState,
    pub is_new: bool,
    pub changes: Changes,
}

impl Remarks {
    /// Puts them under the lines of a result. Any error fails the command.
    pub fn under(&self, lines: Vec<String>, json: serde_json::Value) -> Output {
        let warnings = self.warnings.iter().map(|it| format!("Warning: {it}"));
        let errors = self.errors.iter().map(|it| format!("Error: {it}"));
        let text = Vec::from_iter(lines.into_iter().chain(warnings).chain(errors)).join("\n");
        Output { json, text, has_failed: !self.errors.is_empty() }
    }
}

impl Tally {
    pub fn add(&mut self, archived: Archived, dates: impl Iterator<Item = Option<NaiveDate>>) {
        self.secrets_masked += archived.secrets_masked;
        self.replaced.extend(archived.replaced);
        self.sessions.extend(archived.sessions.into_iter().zip(dates).map(|(it, date)| Stored {
            session_id: it.session_id,
            date,
            state: it.state,
            is_new: it.is_new,
            changes: Changes::default(),
        }));
    }

    pub fn output(&self, user: &UserId) -> Output {
        let mut lines = Vec::new();
        if !self.sessions.is_empty() {
            let new = self.sessions.iter().filter(|session| session.is_new).count();
            let known = self.sessions.len() - new;
            lines.push(format!("Conversations for {user}: {new} stored, {known} there already."));
        }
        if self.facts_read > 0 {
            lines
                .push(format!("Facts for {user}: {} stored, of {} read.", self.facts_added, self.facts_read));
        }
        if self.secrets_masked > 0 {
            lines.push(format!("Credentials masked: {}.", self.secrets_masked));
        }
        let count = |state| self.sessions.iter().filter(|session| session.state == state).count();
        for (count, meaning) in [
            (self.replaced.len(), "replaced an older version"),
            (count(SessionState::Pending), "can be recalled, and wait for a model to distil them"),
            (count(SessionState::Undone), "were undone, and stay so"),
            (count(SessionState::Forgotten), "were forgotten, and stay so"),
        ] {
            lines.extend((count > 0).then(|| format!("{count} {meaning}.")));
        }
        self.remarks.under(lines, json!(self))
    }
}
