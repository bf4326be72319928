//! Keeping one branch of a cache in step with the cluster's remote.
//!
//! A ref here is only ever set to where the remote has had it, and a push with a lease takes the place of the swap.

use std::fs;
use std::time::Duration;

use git2::{Oid, Repository};

use super::Shared;
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, random_id};
use crate::document::layout::STATE_FILE;
use crate::store::objects::remove_all;
use crate::store::remote::user_head;
use crate::store::{Branch, Head, Pushed, Replacement, USER_REFS, found, git_error};

/// The remote also refuses a push while another holds the branch's lock.
const PAUSES_AFTER_REFUSALS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(900)];
const JOIN_ATTEMPTS: usize = 4;

impl Branch<'_> {
    /// Brings the branch to where the remote has it now. It must have been opened for writing.
    pub fn follow(&self) -> Result<()> {
        let Some(shared) = &self.store.shared else { return Ok(()) };
        let ours = self.head()?;
        self.catch_up(shared, ours, shared.listing()?.get(&self.reference()).copied())
    }

    /// The remote had `listed` some time after we had `known`.
    pub(super) fn catch_up(&self, shared: &Shared, known: Option<Oid>, listed: Option<Oid>) -> Result<()> {
        if known == listed {
            return Ok(());
        }
        // Asked before the lock is taken, since following the tombstones takes one too.
        let missing = self.user_of(known.filter(|_| listed.is_none()));
        let deleted_at = missing.map(|user| self.store.deleted_at(&user)).transpose()?;
        let _moving = shared.moving.lock(&self.reference());
        let (ours, objects) = (self.head()?, self.repo.odb()?);
        let is_usable = ours == listed || (ours == known && listed.is_none_or(|id| objects.exists(id)));
        let theirs = if is_usable { listed } else { self.download(shared)? };
        if self.has_gone_back(ours, theirs, deleted_at.filter(|_| is_usable))? {
            let (branch, dropped) = (self.reference(), theirs.map(|commit| commit.to_string()));
            match self.send(shared, theirs, ours) {
                Ok(true) => {
                    tracing::warn!(
                        branch,
                        dropped,
                        "the remote's branch had gone back in time, and was put right"
                    )
                }
                Ok(false) => {}
                Err(error) => tracing::error!(branch, %error, "the remote's branch has gone back in time"),
            }
            return self.store.owe_sweep();
        }
        let epoch = |commit: Option<Oid>| commit.map_or(Ok(0), |commit| self.epoch_of(commit));
        let is_same_epoch = epoch(ours)? == epoch(theirs)?;
        if self.descends(theirs, ours)? && is_same_epoch {
            return self.set(theirs);
        }
        if is_same_epoch
            && let (Some(user), Some(ours), Some(theirs)) = (self.user_of(ours), ours, theirs)
            && !self.brings_older(ours, theirs)?
        {
            // It stays as it is until they can be joined, and must not hold up the other users.
            if let Err(error) = self.rejoin(shared, &user, ours, theirs) {
                tracing::error!(%user, %error, "the remote's branch has parted from this node's, and cannot be joined");
            }
            return Ok(());
        }
        if let Some((user, listener)) = self.user_of(ours).zip(shared.listener.get()) {
            listener(&user, theirs.is_none())?;
        }
        self.store.owe_sweep()?;
        self.set(theirs)?;
        // A sweep that began in between has not seen it.
        self.store.owe_sweep()
    }

    /// The remote lost commits that we have, and another node has written on top since. Both sides were acknowledged.
    fn rejoin(&self, shared: &Shared, user: &UserId, ours: Oid, mut theirs: Oid) -> Result<()> {
        let Some(join) = shared.joiner.get() else { return Ok(()) };
        for _ in 0..JOIN_ATTEMPTS {
            let joined = join(self, user, Head(ours), Head(theirs))?.0;
            if joined == theirs || self.send(shared, Some(theirs), Some(joined))? {
                tracing::warn!(%user, "the remote had lost commits and gained others; both are kept");
                return self.set(Some(joined));
            }
            match self.download(shared)? {
                Some(newer) if self.descends(Some(newer), Some(theirs))? => theirs = newer,
                // An erasure or a deletion came in between, which the next look follows.
                _ => return Ok(()),
            }
        }
        Err(Error::Cluster("a branch keeps moving; try again".into()))
    }

    /// Whether the remote has erased history again, from an old clone; or has lost commits, to an old snapshot.
    ///
    /// `deleted_at` is the user's tombstone, read since their branch was found missing.
    fn has_gone_back(&self, ours: Option<Oid>, theirs: Option<Oid>, deleted_at: Option<u64>) -> Result<bool> {
        if !self.is_a_users() {
            return ours.map_or(Ok(false), |ours| self.is_later_kv(ours, theirs));
        }
        let Some(user) = self.user_of(theirs.or(ours)).filter(|_| ours != theirs) else { return Ok(false) };
        // DiffMem's history, just imported, has no epoch until it is adopted.
        if theirs.map(|theirs| self.file_at(theirs, STATE_FILE)).transpose()? == Some(None) {
            return Ok(false);
        }
        Ok(match (ours, theirs) {
            (Some(ours), Some(theirs)) => match self.epoch_of(theirs)?.cmp(&self.epoch_of(ours)?) {
                std::cmp::Ordering::Less => true,
                std::cmp::Ordering::Greater => false,
                std::cmp::Ordering::Equal => {
                    self.brings_older(theirs, ours)?
                        || (self.descends(Some(ours), Some(theirs))? && !self.brings_older(ours, theirs)?)
                }
            },
            (Some(ours), None) => {
                let epoch = self.epoch_of(ours)?;
                deleted_at.is_some_and(|deleted_at| epoch >= deleted_at)
            }
            (None, Some(theirs)) => self.epoch_of(theirs)? < self.store.known_tombstone(&user)?,
            (None, None) => false,
        })
    }

    pub(super) fn is_a_users(&self) -> bool {
        self.refs == USER_REFS
    }

    fn user_of(&self, commit: Option<Oid>) -> Option<UserId> {
        Some(user_head(&self.repo, &self.reference(), commit?)?.0)
    }

    /// Moves the remote's branch from `old`, and then ours. `false` if it was elsewhere.
    pub(in crate::store) fn push(&self, shared: &Shared, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        self.check_attempt(old)?;
        let _moving = shared.moving.lock(&self.reference());
        Ok(self.send(shared, old, new)? && self.set(new).map(|()| true)?)
    }

    fn send(&self, shared: &Shared, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        let wanted = [Replacement {
            branch: self.reference().trim_start_matches("refs/heads/").to_owned(),
            lease: Head(old.unwrap_or(Oid::ZERO_SHA1)),
            head: new.map(Head),
        }];
        let (is_forced, mut pauses) = (!self.descends(new, old)?, PAUSES_AFTER_REFUSALS.into_iter());
        loop {
            let failure = match self.store.push_leased(&shared.remote, &wanted, is_forced) {
                Ok(Pushed::Except(refused)) => match refused.into_values().next() {
                    Some(why) => git_error(&why),
                    None => return Ok(true),
                },
                Ok(Pushed::Behind) => Error::Cluster("a branch keeps moving; try again".into()),
                Err(error) => error,
            };
            // The push may have landed, with only its answer lost.
            let theirs = self.download(shared)?;
            if theirs != old {
                return Ok(theirs == new || (new.is_some() && self.descends(theirs, new)?));
            }
            match pauses.next().filter(|_| !matches!(failure, Error::Cluster(_))) {
                Some(pause) => std::thread::sleep(pause),
                None => return Err(failure),
            }
        }
    }

    /// Gives the remote's commit, and moves no ref.
    ///
    /// libgit2 offers the remote the newest commits of all refs, which would be other users'. So it works in a
    /// scratch repository that has our objects and this branch alone.
    fn download(&self, shared: &Shared) -> Result<Option<Oid>> {
        let (name, store) = (self.reference(), self.store.repository()?);
        let scratch = self.store.storage.join(format!("objects/tmp_fetch_{}", random_id()));
        let download = || {
            ["refs", "objects"].iter().try_for_each(|folder| fs::create_dir_all(scratch.join(folder)))?;
            fs::write(scratch.join("HEAD"), format!("ref: {name}\n"))?;
            let ours = self.head()?.map(|commit| format!("{commit} {name}\n"));
            fs::write(scratch.join("packed-refs"), ours.unwrap_or_default())?;
            let repo = Repository::open_bare(&scratch)?;
            repo.set_odb(&store.odb()?)?;
            shared.download(&repo, std::slice::from_ref(&name))
        };
        let listed = download();
        remove_all(&scratch)?;
        Ok(listed?.get(&name).copied())
    }

    fn descends(&self, later: Option<Oid>, earlier: Option<Oid>) -> Result<bool> {
        match (later, earlier) {
            (Some(later), Some(earlier)) if later != earlier => {
                Ok(self.repo.graph_descendant_of(later, earlier)?)
            }
            _ => Ok(later.is_some() || earlier.is_none()),
        }
    }

    fn set(&self, commit: Option<Oid>) -> Result<()> {
        let name = self.reference();
        let Some(commit) = commit else {
            return found(self.repo.find_reference(&name))?.map_or(Ok(()), |mut it| self.delete_ref(&mut it));
        };
        self.clear_stale_lock(&self.store.storage.join(format!("{name}.lock")))?;
        self.repo.reference(&name, commit, true, "")?;
        Ok(())
    }
}
