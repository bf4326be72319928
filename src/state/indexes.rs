//! Taking an erasure to the indexes on disk: a user's embeddings and volumes.

use super::{Catalog, View};
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::base::threads::lock;

impl Catalog {
    /// Removes from the user's indexes all that the view's last erasure may have taken. It blocks.
    pub fn prune_indexes(&self, view: &View) -> Result<()> {
        let slot = self.slot(&view.user);
        let _writing = lock(&slot.indexes);
        self.prune_volumes(view).and_then(|()| self.prune_vectors(view))
    }

    /// Removes all that the view does not have, also of commits that a person has dropped with git. It blocks.
    pub fn purge_indexes(&self, view: &View) -> Result<()> {
        let slot = self.slot(&view.user);
        let _writing = lock(&slot.indexes);
        self.remove_volumes(&view.user)?;
        self.ask_for_volumes(view);
        self.keep_only_vectors_of(view)
    }

    /// It blocks.
    pub fn remove_indexes(&self, user: &UserId) -> Result<()> {
        let slot = self.slot(user);
        let _writing = lock(&slot.indexes);
        self.remove_volumes(user).and_then(|()| self.remove_vectors(user))
    }

    /// Whether nothing was erased since the view, so that what is derived from it may be stored.
    ///
    /// Ask with the lock of the user's indexes held. An erasure moves the branch and then takes that lock, so it either
    /// shows here or removes what is stored.
    pub(super) fn is_of_this_epoch(&self, view: &View) -> Result<bool> {
        let branch = self.store.branch(&view.user)?;
        Ok(branch.exists()? && branch.epoch()? == view.epoch)
    }
}
