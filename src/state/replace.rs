//! The changes that do not add to a history: putting another in its place, bringing one in, and removing one.

use std::sync::{Arc, MutexGuard};
use std::time::SystemTime;

use super::view::State;
use super::{Catalog, Draft, SWAP_ATTEMPTS, Slot, View, keeps_changing};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, UserId};
use crate::base::threads::lock;
use crate::document::entity::Entity;
use crate::document::layout::STATE_FILE;
use crate::store::{Branch, Content, GitState, Operation, Reader, Revised, Reviser};

/// Far enough from the end that erasures can always go on counting.
const MAX_EPOCH: u64 = 1 << 52;

/// A history to take the place of a user's.
pub struct Successor {
    pub tip: GitState,
    /// Files in the worktree that git does not hold, and that have to go too.
    pub strays: Vec<String>,
}

/// A history that is being made anew beside the user's writes. They wait only once [`Self::stop_writes`] is called.
pub struct Replacing<'a> {
    catalog: &'a Catalog,
    user: &'a UserId,
    slot: &'a Slot,
    commit_lock: Option<MutexGuard<'a, Option<SystemTime>>>,
}

impl Replacing<'_> {
    /// Until it is dropped.
    pub fn stop_writes(&mut self) {
        self.commit_lock.get_or_insert_with(|| lock(&self.slot.writing));
    }

    /// With the edits in the worktree taken in.
    pub fn newest(&mut self) -> Result<Arc<View>> {
        let mut brief_lock = None;
        let scanned =
            self.commit_lock.as_mut().unwrap_or_else(|| brief_lock.insert(lock(&self.slot.writing)));
        let branch = self.catalog.store.branch_to_write(self.user)?;
        self.catalog.take_in_hand_edits(self.user, &branch, self.slot, scanned)
    }

    /// Puts the successor in the place of `old`. Gives how many tags and other refs led into that, and were removed.
    ///
    /// `None` if the branch has moved, or a person has just saved a file. With `insists`, such a file loses what the
    /// successor has lost and stays in the worktree, to be taken in later. `holds` tells a file that has to go after all.
    pub fn install(
        &mut self,
        branch: &Branch,
        old: &View,
        mut new: Successor,
        holds: &dyn Fn(&str, &[u8]) -> bool,
        insists: bool,
    ) -> Result<Option<usize>> {
        self.stop_writes();
        let scanned = self.commit_lock.as_deref().copied().flatten();
        let edits = branch.hand_edits(old.tip()?, scanned, &old.profile_path).unwrap_or_default();
        if !insists && (!edits.files.is_empty() || edits.settles_in.is_some()) {
            return Ok(None);
        }
        let kept: Vec<MemoryPath> = edits.left_alone.into_keys().chain(edits.files.into_keys()).collect();
        if !kept.is_empty() {
            kept.iter().try_for_each(|path| branch.carry_over_edit([old.tip()?, &new.tip], path))?;
            new.strays = branch.stray_files(old.tip()?, holds)?;
        }
        self.catalog.install_history_keeping(branch, self.slot, old, new, &kept)
    }
}

impl Catalog {
    /// It blocks.
    pub fn replace_history<T>(
        &self,
        user: &UserId,
        replace: impl FnOnce(Replacing) -> Result<T>,
    ) -> Result<T> {
        replace(Replacing { catalog: self, user, slot: &self.slot(user), commit_lock: None })
    }

    /// Needs the commit lock. `None` if the branch has moved since `old`.
    pub(super) fn install_history(
        &self,
        branch: &Branch,
        slot: &Slot,
        old: &View,
        new: Successor,
    ) -> Result<Option<usize>> {
        self.install_history_keeping(branch, slot, old, new, &[])
    }

    /// The `kept` files stay in the worktree as they are, unless they are among the successor's strays.
    fn install_history_keeping(
        &self,
        branch: &Branch,
        slot: &Slot,
        old: &View,
        new: Successor,
        kept: &[MemoryPath],
    ) -> Result<Option<usize>> {
        let (tip, view) = (old.tip()?, old.succeeded_by(branch, new.tip.clone())?);
        let refs = branch.remove_other_refs(tip)?;
        branch.clear_worktree([tip, &new.tip], kept, &new.strays)?;
        self.store.owe_sweep()?;
        if !branch.install(Some(tip), &new.tip)? {
            return Ok(None);
        }
        let view = Arc::new(view);
        self.publish_view(branch, slot, &view, &new.tip);
        // A sweep that began in between has not seen it.
        self.store.owe_sweep()?;
        self.prune_indexes(&view).map(|()| Some(refs))
    }

    /// Ends a rewritten history with a commit that raises its epoch above `epoch`, and has what `change` adds.
    pub fn close_epoch(
        &self,
        branch: &Branch,
        old: &View,
        tip: GitState,
        epoch: u64,
        change: impl FnOnce(&mut Draft),
    ) -> Result<GitState> {
        let mut transaction = branch.transaction(Some(tip.clone()), self.now());
        let mut draft = Draft::new(Arc::new(old.succeeded_by(branch, tip.clone())?), self.now());
        draft.put_state(self.epoch_after(epoch));
        change(&mut draft);
        draft.write_to(&mut transaction)?;
        Ok(transaction.head().cloned().unwrap_or(tip))
    }

    /// The time in seconds, so that erasures on two copies of a memory do not pass for the same one.
    fn epoch_after(&self, epoch: u64) -> u64 {
        epoch.saturating_add(1).max(self.now().timestamp().max(0).unsigned_abs())
    }

    /// Whether the branch has gone since the user had this tombstone. Its sweep is then owed. It blocks.
    pub fn was_removed_since(&self, user: &UserId, earlier: u64) -> Result<bool> {
        let (exists, deleted_at) = (self.has(user)?, self.store.deleted_at(user)?);
        let is_new = || self.store.branch(user)?.epoch().map(|epoch| epoch >= deleted_at);
        if deleted_at <= earlier || (exists && !is_new().unwrap_or(false)) {
            return Ok(false);
        }
        self.store.owe_sweep().map(|()| true)
    }

    /// Removes the branch and the worktree, even if they are damaged. Gives the number of other refs that went. It blocks.
    pub fn remove_user(&self, user: &UserId) -> Result<usize> {
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let branch = self.store.branch_to_write(user)?;
        for _ in 0..SWAP_ATTEMPTS {
            branch.follow()?;
            let (epoch, refs) = (branch.epoch().unwrap_or_default(), branch.tip().ok().flatten());
            let refs = refs.map_or(Ok(0), |tip| branch.remove_other_refs(&tip))?;
            if branch.remove(user, self.epoch_after(epoch.max(self.store.deleted_at(user)?)))? {
                (*scanned, *lock(&slot.tip)) = (None, None);
                self.views.remove(user);
                self.announce(Some(user));
                return self.store.owe_sweep().map(|()| refs);
            }
        }
        Err(keeps_changing(user))
    }

    /// Creates the user from a git bundle, which may be of a user with another id. Gives the commit. It blocks.
    pub fn import(&self, user: &UserId, bundle: &[u8]) -> Result<String> {
        let exists =
            || Error::Conflict(format!("User {user} exists already; delete them first, or use another id"));
        if self.has(user)? {
            return Err(exists());
        }
        let unbundled = self.store.unbundle(user, bundle)?;
        let tip = self
            .rename_user_in(&unbundled.branch, &unbundled.tip, unbundled.user.as_ref(), user)
            .map_err(|error| match error {
                Error::Invalid { field: "bundle", .. } => error,
                other => Error::invalid("bundle", format!("holds no memory that can be read: {other}")),
            })?;
        let slot = self.slot(user);
        let mut scanned = lock(&slot.writing);
        let branch = self.store.branch_to_write(user)?;
        if branch.exists()? || !unbundled.branch.install(None, &tip)? {
            return Err(exists());
        }
        self.announce(Some(user));
        Ok(self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?.commit())
    }

    /// The bundle's history as this user's. Commits that need no change keep their ids.
    fn rename_user_in(
        &self,
        branch: &Branch,
        tip: &GitState,
        named: Option<&UserId>,
        user: &UserId,
    ) -> Result<GitState> {
        let state = branch.read(tip, &MemoryPath::known(STATE_FILE))?;
        let state: Option<State> =
            state.map(|json| serde_json::from_str(&json)).transpose().map_err(Error::storage)?;
        let from = state.as_ref().map(|state| &state.user_id).or(named).unwrap_or(user);
        let tip = branch.rewrite_all(tip, &Renaming { from, to: user })?;
        let view = self.empty_view(user).advanced(branch, tip.clone())?;
        if (state.is_none() && view.profile().is_none()) || view.epoch > MAX_EPOCH {
            return Err(Error::invalid("bundle", "is a git repository, but not a user's memory"));
        }
        // What the backup may still hold of a deleted user must stay older than this.
        let deleted_at = self.store.deleted_at(user)?;
        if state.is_none() || view.epoch >= deleted_at {
            return Ok(tip);
        }
        self.close_epoch(branch, &view, tip, deleted_at, |draft| {
            draft.describe(Operation::Import, "Import from a bundle")
        })
    }
}

struct Renaming<'a> {
    from: &'a UserId,
    to: &'a UserId,
}

impl Reviser for Renaming<'_> {
    fn files(&self, path: &MemoryPath, read: Reader) -> Result<Revised> {
        let (mut file, [from, to]) =
            (Content::Copy(path.clone()), [self.from, self.to].map(UserId::profile_path));
        let state = if path.as_str() == STATE_FILE && from != to { read(path)? } else { None };
        if let Some(state) = state.and_then(|json| serde_json::from_slice(&json).ok()) {
            file = Content::New(super::draft::json_file(&State { user_id: self.to.clone(), ..state }).into());
        }
        let moves = [(Entity::ledger_path(&from), Entity::ledger_path(&to)), (from, to)];
        if moves.iter().any(|(from, to)| from != to && to == path) {
            return Err(Error::invalid(
                "bundle",
                format!("has a file {path}, where this user's profile would go"),
            ));
        }
        let moved = moves.into_iter().find(|(from, _)| from == path);
        Ok(Revised::from([(moved.map_or(path.clone(), |(_, to)| to), file)]))
    }
}
