//! Taking in what was committed elsewhere: on the backup remote, or in a worktree that nobody has read since.

mod appending;
mod clashes;
mod joining;
mod settling;

use std::sync::Arc;

use self::joining::Joining;
use self::settling::OnConflict;
use super::{Catalog, SWAP_ATTEMPTS, Successor, keeps_changing};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::lock;
use crate::store::{Era, Head};

impl Catalog {
    /// Brings the remote's commits into the user's branch, which is created if there is none. It blocks.
    ///
    /// If the two sides conflict, or the result could not be read, that is the error and none is taken in.
    /// Histories from two sides of an erasure are never joined: then the era says which is the older.
    pub fn pull(&self, user: &UserId, theirs: Head) -> Result<Era> {
        self.pull_with(user, theirs, OnConflict::Stop)
    }

    /// The same, but a line that both sides changed is kept in both forms.
    pub fn pull_keeping_both(&self, user: &UserId, theirs: Head) -> Result<Era> {
        self.pull_with(user, theirs, OnConflict::KeepBoth)
    }

    fn pull_with(&self, user: &UserId, theirs: Head, on_conflict: OnConflict) -> Result<Era> {
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let branch = self.store.branch_to_write(user)?;
        for _ in 0..SWAP_ATTEMPTS {
            let view = self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?;
            if branch.is_placeholder(theirs)? {
                return Ok(if view.git_state.is_some() { Era::Before } else { Era::Same });
            }
            let mut ours = view.clone();
            match branch.era(user, theirs)? {
                Era::Same => {}
                // Ours is an old copy, such as a volume's snapshot, with nothing in it from after the erasure.
                Era::After(epoch) if branch.time_of(view.tip()?)?.unsigned_abs() <= epoch => {
                    let successor = Successor { tip: branch.state_of(theirs)?, strays: Vec::new() };
                    if self.install_history(&branch, &slot, &view, successor)?.is_some() {
                        return Ok(Era::Same);
                    }
                    continue;
                }
                // Ours was begun on an empty volume after their erasure, so it is no copy of what that erased.
                Era::After(epoch) if branch.start_of(view.tip()?)?.unsigned_abs() > epoch => {
                    let renewed = branch.with_epoch_of(view.tip()?, theirs)?;
                    ours = Arc::new(view.advanced(&branch, renewed)?);
                }
                other => return Ok(other),
            }
            let mut transaction = branch.transaction(view.git_state.clone(), self.now());
            transaction.go_on_from(ours.git_state.clone());
            let joining = Joining { branch: &branch, ours, on_conflict, now: self.now() };
            let conflicts = joining.join(&mut transaction, theirs)?;
            if !conflicts.is_empty() {
                // Staged edits that it published stay so, or a person would have no side of ours to merge.
                if transaction.head().is_some_and(|head| head.staged().next().is_none()) {
                    let mut publishing = branch.transaction(view.git_state.clone(), self.now());
                    publishing.publish(None)?;
                    self.finish(&branch, &slot, &view, &publishing)?;
                }
                return Err(Error::Conflict(format!("both sides changed {}", conflicts.join(", "))));
            }
            // A restored memory is parsed on first use, so that a restore costs no more than the download.
            // A side branch is parsed at once, or a damaged one would keep the user's own branch out.
            if view.git_state.is_none() && on_conflict == OnConflict::Stop {
                if transaction.finish()? {
                    return Ok(Era::Same);
                }
            } else if self.finish(&branch, &slot, &view, &transaction)?.is_some() {
                return self.take_in_hand_edits(user, &branch, &slot, &mut scanned).map(|_| Era::Same);
            }
        }
        Err(keeps_changing(user))
    }

    /// In a cluster, has the store join a node's history with the remote's where the two have parted.
    #[cfg(feature = "cluster")]
    pub fn join_parted_histories(&self) {
        use super::View;
        use crate::store::GitState;

        let (ontology, clock) = (self.ontology.clone(), self.clock.clone());
        self.store.on_parting(Box::new(move |branch, user, ours, theirs| {
            let empty = View::empty(user.clone(), ontology.clone());
            let view = Arc::new(empty.advanced(branch, branch.state_of(ours)?)?);
            let mut transaction = branch.transaction(view.git_state.clone(), clock());
            let joining = Joining { branch, ours: view, on_conflict: OnConflict::KeepBoth, now: clock() };
            let conflicts = joining.join(&mut transaction, theirs)?;
            let joined = transaction.head().filter(|_| conflicts.is_empty()).map(GitState::head);
            joined.ok_or_else(|| Error::Conflict(format!("both sides changed {}", conflicts.join(", "))))
        }));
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
        if !self.store.was_checked_out(user) {
            return Ok(());
        }
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let branch = self.store.branch_to_write(user)?;
        let Some(tip) = branch.tip()? else { return Ok(()) };
        branch.check_out(&tip)?;
        if !branch.hand_edits(&tip, *scanned, &user.profile_path())?.is_empty() {
            self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?;
        }
        Ok(())
    }
}
