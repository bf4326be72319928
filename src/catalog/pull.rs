//! Taking in what was committed elsewhere: on the backup remote, or in a worktree that nobody has read since.

use std::collections::HashSet;

use super::{Catalog, Draft, SWAP_ATTEMPTS, keeps_changing};
use crate::document::entity::Entity;
use crate::document::index::INDEX_FILE;
use crate::error::{Error, Result, lock};
use crate::ids::{MemoryPath, UserId};
use crate::store::Head;

impl Catalog {
    /// Brings the remote's commits into the user's branch, which is created if there is none. It blocks.
    ///
    /// If the two sides conflict, or the result could not be read, that is the error and nothing changes.
    pub fn pull(&self, user: &UserId, theirs: Head) -> Result<()> {
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let branch = self.store.branch(user)?;
        for _ in 0..SWAP_ATTEMPTS {
            let view = self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?;
            let mut draft = Draft::new(view.clone(), self.now());
            draft.describe("merge", "Merge edits from the backup");
            let mut transaction = branch.transaction(view.snapshot.clone(), self.now());
            let conflicts = transaction.pull(theirs, &draft.commit, settle)?;
            if !conflicts.is_empty() {
                return Err(Error::Conflict(format!("both sides changed {}", conflicts.join(", "))));
            }
            let is_merge = transaction
                .head()
                .is_some_and(|head| head.id() != theirs.id() && head.staged().next().is_none());
            if is_merge && let Some(mut draft) = self.draft_after(&branch, &view, &transaction)? {
                draft.describe("merge", "Bring the index up to date");
                draft.render_listings();
                draft.write_to(&mut transaction)?;
            }
            // A restored memory is parsed on first use, so that a restore costs no more than the download.
            if view.snapshot.is_none() {
                if transaction.finish()? {
                    return Ok(());
                }
            } else if self.land(&branch, &slot, &view, &transaction)?.is_some() {
                return self.take_in_hand_edits(user, &branch, &slot, &mut scanned).map(drop);
            }
        }
        Err(keeps_changing(user))
    }

    /// Commits the edits in every user's worktree. Trouble with one worktree does not stop it.
    pub fn look_for_all_hand_edits(&self) -> Result<()> {
        for user in self.store.heads()?.keys() {
            if let Err(error) = self.look_for_hand_edits(user) {
                tracing::warn!(%user, %error, "the worktree could not be checked for edits");
            }
        }
        Ok(())
    }

    /// Commits what a person changed in the worktree, without parsing the memory if that is nothing. It blocks.
    pub fn look_for_hand_edits(&self, user: &UserId) -> Result<()> {
        let branch = self.store.branch(user)?;
        if !branch.was_checked_out() {
            return Ok(());
        }
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let Some(tip) = branch.tip()? else { return Ok(()) };
        branch.check_out(&tip)?;
        if !branch.hand_edits(&tip, *scanned, &user.profile_path())?.is_empty() {
            self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?;
        }
        Ok(())
    }
}

/// The index is generated, and a ledger is a set of events. Any other conflict needs a person.
fn settle(path: &MemoryPath, [common, ours, theirs]: [&str; 3]) -> Option<String> {
    if path.as_str() == INDEX_FILE {
        return Some(ours.to_owned());
    }
    Entity::of_ledger(path)?;
    let [in_common, in_ours, in_theirs] =
        [common, ours, theirs].map(|text| text.lines().collect::<HashSet<_>>());
    let kept = ours.lines().filter(|line| in_theirs.contains(line) || !in_common.contains(line));
    let added = theirs.lines().filter(|line| !in_ours.contains(line) && !in_common.contains(line));
    Some(kept.chain(added).flat_map(|line| [line, "\n"]).collect())
}
