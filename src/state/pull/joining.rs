//! Building the commits that join two histories of one user. It takes no lock, and moves no ref.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::clashes::Clashes;
use super::settling::{OnConflict, Versions, settle};
use crate::base::error::{Error, Result};
use crate::base::ids::MemoryPath;
use crate::document::layout::STATE_FILE;
use crate::state::{Draft, View};
use crate::store::{Branch, GitState, Head, Operation, Transaction};

pub struct Joining<'a> {
    pub branch: &'a Branch<'a>,
    pub ours: Arc<View>,
    pub on_conflict: OnConflict,
    pub now: DateTime<Utc>,
}

impl Joining<'_> {
    /// Adds their commits to a transaction that began at ours. If it gives files in conflict, drop the transaction.
    pub fn join(&self, transaction: &mut Transaction, theirs: Head) -> Result<Vec<String>> {
        let theirs = self.branch.state_of(theirs)?;
        let common = match &self.ours.git_state {
            Some(ours) => self.branch.common(ours, &theirs)?,
            None => None,
        };
        let is_one_ahead = match (&self.ours.git_state, &common) {
            (Some(ours), Some(common)) => common.is_same(ours) || common.is_same(&theirs),
            (Some(_), None) => false,
            (None, _) => true,
        };
        let conflicts = if is_one_ahead {
            self.merge(transaction, theirs.head(), self.on_conflict)?
        } else {
            self.join_parted(transaction, common, theirs.clone())?
        };
        let Some(head) = transaction.head().filter(|_| conflicts.is_empty()) else { return Ok(conflicts) };
        if self.ours.has_state && self.branch.blob(head, &MemoryPath::known(STATE_FILE))?.is_none() {
            return Err(Error::Conflict(format!("the remote has deleted {STATE_FILE}")));
        }
        if !head.is_same(&theirs) && head.staged().next().is_none() {
            let mut draft =
                self.draft(self.ours.advanced(self.branch, head.clone())?, "Bring the index up to date");
            draft.render_listings();
            draft.write_to(transaction)?;
        }
        Ok(conflicts)
    }

    /// Each side has commits that the other lacks.
    fn join_parted(
        &self,
        transaction: &mut Transaction,
        common: Option<GitState>,
        theirs: GitState,
    ) -> Result<Vec<String>> {
        let common_view = common.clone().map(|common| self.ours.advanced(self.branch, common)).transpose()?;
        let their_view = common_view.as_ref().unwrap_or(&self.ours).advanced(self.branch, theirs.clone())?;
        let clashes = Clashes::find(common_view.as_ref(), &self.ours, &their_view)?;

        // A staged file lies over the merged one, and would hide the other side's changes to it.
        let mut their_side = self.branch.transaction(Some(theirs.clone()), self.now);
        if !clashes.is_empty() || common.is_none() || theirs.has_staged_since(common.as_ref()) {
            their_side.publish(None)?;
            transaction.publish(None)?;
        }
        let mut draft = self.draft(View::clone(&self.ours), "Make way for sessions from the remote");
        clashes.make_way(self.branch, &mut draft)?;
        draft.write_to(transaction)?;

        // A user who was created again while the restore was failing has two memories, and both are true.
        let on_conflict = if common.is_some() { self.on_conflict } else { OnConflict::KeepBoth };
        let conflicts = self.merge(transaction, their_side.head().unwrap_or(&theirs).head(), on_conflict)?;
        if let Some(merged) = transaction.head().filter(|_| conflicts.is_empty() && !clashes.is_empty()) {
            let merged = self.ours.advanced(self.branch, merged.clone())?;
            let mut draft = self.draft(merged, "Join the sessions that both sides added to");
            clashes.append(&mut draft);
            draft.write_to(transaction)?;
        }
        Ok(conflicts)
    }

    fn merge(
        &self,
        transaction: &mut Transaction,
        theirs: Head,
        on_conflict: OnConflict,
    ) -> Result<Vec<String>> {
        let draft = self.draft(View::clone(&self.ours), "Merge edits from the remote");
        transaction.pull(theirs, &draft.commit, &|path, common, ours, theirs| {
            settle(&self.ours, on_conflict, path, Versions { common, ours, theirs })
        })
    }

    fn draft(&self, view: View, subject: &str) -> Draft {
        let mut draft = Draft::new(Arc::new(view), self.now);
        draft.describe(Operation::Merge, subject);
        draft
    }
}
