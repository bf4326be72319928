//! Committing what a person changed in the worktree, before anything else reads or writes the memory.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::{Catalog, Draft, SWAP_ATTEMPTS, Slot, View, keeps_changing};
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::base::threads::lock;
use crate::store::{Branch, GitState, HandEdits, Operation};

/// What to do about a file that was saved a moment ago.
#[derive(Clone, Copy, PartialEq)]
enum JustSaved {
    Wait,
    /// The others are left too, since a moved line must be seen in both of its files at once.
    Leave,
}

impl Catalog {
    /// The newest state, after committing what a person changed in the worktree or following the cluster.
    ///
    /// It needs the commit lock, and may wait a second for a save to settle.
    pub(super) fn take_in_hand_edits(
        &self,
        user: &UserId,
        branch: &Branch,
        slot: &Slot,
        scanned: &mut Option<SystemTime>,
    ) -> Result<Arc<View>> {
        self.take_in(user, branch, slot, scanned, JustSaved::Wait)
    }

    /// The same for a read. Only the first waits, since a command that runs once gets no second look.
    pub(super) fn take_in_settled_edits(
        &self,
        user: &UserId,
        branch: &Branch,
        slot: &Slot,
        scanned: &mut Option<SystemTime>,
    ) -> Result<Arc<View>> {
        let just_saved = if scanned.is_none() { JustSaved::Wait } else { JustSaved::Leave };
        self.take_in(user, branch, slot, scanned, just_saved)
    }

    /// Commits the finished edits, and says in sentences what else differs in the worktree. It blocks.
    pub fn edits_left_alone(&self, user: &UserId) -> Result<Vec<String>> {
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let branch = self.store.branch_to_write(user)?;
        let view = self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?;
        let edits = match branch.hand_edits(view.tip()?, *scanned, &view.profile_path) {
            Ok(edits) => edits,
            Err(error) => return Ok(vec![format!("The worktree could not be checked for edits: {error}")]),
        };
        let whole = edits.away.map(|why| format!("The worktree {why}, so it is neither read nor refreshed"));
        let files =
            edits.left_alone.iter().map(|(path, why)| format!("{path} {why}, so its edit is not taken in"));
        Ok(whole.into_iter().chain(files).collect())
    }

    fn take_in(
        &self,
        user: &UserId,
        branch: &Branch,
        slot: &Slot,
        scanned: &mut Option<SystemTime>,
        just_saved: JustSaved,
    ) -> Result<Arc<View>> {
        for _ in 0..SWAP_ATTEMPTS {
            branch.follow()?;
            let Some(tip) = branch.tip()? else { return Ok(self.empty_view(user)) };
            let view = self.view_of(user, branch, tip.clone())?;
            if !view.has_state {
                self.adopt(branch, slot, &view)?;
                continue;
            }
            let known = lock(&slot.tip).replace((tip.clone(), Instant::now()));
            if known.is_some_and(|(known, _)| !known.is_same(&tip)) {
                self.announce(Some(user));
            }
            let Some(view) = self.recover_unseen(branch, slot, &view)? else { continue };
            let Some(view) = self.migrate(branch, slot, view)? else { continue };
            // The worktree is only a copy, so trouble with it must not stop the memory from working.
            let mut edits = match search(branch, view.tip()?, &view, *scanned, just_saved) {
                Ok(edits) => edits,
                Err(error) => {
                    tracing::warn!(%user, %error, "the worktree could not be checked for edits");
                    return Ok(view);
                }
            };
            if just_saved == JustSaved::Leave && edits.settles_in.is_some() {
                return Ok(view);
            }
            let mut draft = Draft::new(view, self.now());
            draft.take_hand_edits(std::mem::take(&mut edits.files));
            let Some(view) = self.commit(branch, slot, draft)? else { continue };
            *scanned = edits.next_since;
            if let Err(error) = branch.note_taken(view.tip()?, &edits) {
                tracing::warn!(%user, %error, "the worktree could not be refreshed");
            }
            return Ok(view);
        }
        Err(keeps_changing(user))
    }

    /// `None` if the branch has moved since `base`.
    fn recover_unseen(&self, branch: &Branch, slot: &Slot, base: &Arc<View>) -> Result<Option<Arc<View>>> {
        let mut draft = Draft::new(base.clone(), self.now());
        draft.describe(Operation::Merge, "Keep what was stored during a merge or rebase in the worktree");
        let mut transaction = branch.transaction(base.git_state.clone(), self.now());
        transaction.recover_unseen(&draft.commit)?;
        let view = self.finish(branch, slot, base, &transaction)?;
        if view.is_some() {
            branch.release_unseen()?;
        }
        Ok(view)
    }
}

fn search(
    branch: &Branch,
    tip: &GitState,
    view: &View,
    since: Option<SystemTime>,
    just_saved: JustSaved,
) -> Result<HandEdits> {
    branch.check_out(tip)?;
    let edits = branch.hand_edits(tip, since, &view.profile_path)?;
    match edits.settles_in {
        Some(wait) if just_saved == JustSaved::Wait => {
            std::thread::sleep(wait);
            branch.hand_edits(tip, since, &view.profile_path)
        }
        _ => Ok(edits),
    }
}
