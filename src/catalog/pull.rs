//! Taking in what was committed elsewhere: on the backup remote, or in a worktree that nobody has read since.

use std::collections::HashSet;

use super::{Catalog, Draft, SWAP_ATTEMPTS, Successor, keeps_changing};
use crate::document::entity::Entity;
use crate::document::index::INDEX_FILE;
use crate::document::tasks::FOLLOWUPS_FILE;
use crate::document::timeline;
use crate::error::{Error, Result, lock};
use crate::ids::{MemoryPath, UserId};
use crate::ontology::GUIDE_FILE;
use crate::store::{Era, Head, STATE_FILE};

impl Catalog {
    /// Brings the remote's commits into the user's branch, which is created if there is none. It blocks.
    ///
    /// If the two sides conflict, or the result could not be read, that is the error and none is taken in.
    /// Histories from two sides of an erasure are never joined: then the era says which is the older.
    pub fn pull(&self, user: &UserId, theirs: Head) -> Result<Era> {
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let branch = self.store.branch_to_write(user)?;
        for _ in 0..SWAP_ATTEMPTS {
            let view = self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?;
            if branch.is_placeholder(theirs)? {
                return Ok(if view.snapshot.is_some() { Era::Before } else { Era::Same });
            }
            match branch.era(user, theirs)? {
                Era::Same => {}
                // Ours is an old copy, such as a volume's snapshot, with nothing in it from after the erasure.
                Era::After(epoch) if branch.time_of(view.tip()?)?.unsigned_abs() <= epoch => {
                    let successor = Successor { tip: branch.snapshot_of(theirs)?, strays: Vec::new() };
                    if self.succeed(&branch, &slot, &view, successor)?.is_some() {
                        return Ok(Era::Same);
                    }
                    continue;
                }
                other => return Ok(other),
            }
            let mut draft = Draft::new(view.clone(), self.now());
            draft.describe("merge", "Merge edits from the backup");
            let mut transaction = branch.transaction(view.snapshot.clone(), self.now());
            let conflicts = transaction.pull(theirs, &draft.commit, settle)?;
            if !conflicts.is_empty() {
                // Staged edits that it published stay so, or a person would have no side of ours to merge.
                self.land(&branch, &slot, &view, &transaction)?;
                return Err(Error::Conflict(format!("both sides changed {}", conflicts.join(", "))));
            }
            let state = transaction
                .head()
                .map(|head| branch.read(head, &MemoryPath::known(STATE_FILE)))
                .transpose()?;
            if view.has_state && state.flatten().is_none() {
                return Err(Error::Conflict(format!("the remote has deleted {STATE_FILE}")));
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
                    return Ok(Era::Same);
                }
            } else if self.land(&branch, &slot, &view, &transaction)?.is_some() {
                return self.take_in_hand_edits(user, &branch, &slot, &mut scanned).map(|_| Era::Same);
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

/// The index is generated, and a ledger is a set of events. Any other conflict needs a person, unless nothing was
/// edited twice: a user who was created again while the restore was failing has two memories, and both are true.
fn settle(path: &MemoryPath, common: Option<&str>, ours: &str, theirs: &str) -> Option<String> {
    match path.as_str() {
        INDEX_FILE => Some(ours.to_owned()),
        _ if Entity::of_ledger(path).is_some() => {
            Some(united_events(common.unwrap_or_default(), ours, theirs))
        }
        name if common.is_some() || !name.ends_with(".md") => None,
        GUIDE_FILE | FOLLOWUPS_FILE => Some(theirs.to_owned()),
        _ if path.is_under(timeline::FOLDER) => Some(format!("{}\n\n{ours}", theirs.trim_end())),
        _ => {
            let mut entity = Entity::open(path.clone(), Some(theirs), "");
            entity.absorb(Entity::open(path.clone(), Some(ours), ""));
            Some(entity.file.render())
        }
    }
}

fn united_events(common: &str, ours: &str, theirs: &str) -> String {
    let [in_common, in_ours, in_theirs] =
        [common, ours, theirs].map(|text| text.lines().collect::<HashSet<_>>());
    let kept = theirs.lines().filter(|line| in_ours.contains(line) || !in_common.contains(line));
    let added = ours.lines().filter(|line| !in_theirs.contains(line) && !in_common.contains(line));
    kept.chain(added).flat_map(|line| [line, "\n"]).collect()
}
