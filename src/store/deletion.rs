//! Removing a user, and the tombstone that keeps an old copy of them from coming back.

use std::collections::BTreeMap;
use std::fs;

use super::objects::{entries, remove_all};
use super::{Branch, Store, USER_REFS, found, sync_folder};
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, digest};

/// Holds the epoch at which each deleted user's history ended, under a digest of their id.
pub(super) const DELETED: &str = "diffmem-deleted";

impl Branch<'_> {
    /// The ref goes last, so that after a crash the user is either whole or gone. `false` if another node moved it.
    pub fn remove(&self, user: &UserId, epoch: u64) -> Result<bool> {
        self.store.put_tombstones(&BTreeMap::from([(digest(user.as_str()), epoch)]))?;
        #[cfg(feature = "cluster")]
        if let Some(shared) = &self.store.shared {
            return self.head()?.map_or(Ok(true), |old| self.push(shared, Some(old), None));
        }
        remove_all(&self.admin())?;
        remove_all(&self.root())?;
        found(self.repo.find_reference(&self.reference()))?
            .map_or(Ok(()), |mut it| self.delete_ref(&mut it))?;
        let users = self.store.storage.join(USER_REFS);
        sync_folder(if entries(&users)?.is_empty() { &self.store.storage } else { &users }).map(|()| true)
    }
}

impl Store {
    /// The epoch that the user's history must have to be from after their deletion; 0 if they were never deleted.
    pub fn deleted_at(&self, user: &UserId) -> Result<u64> {
        self.tombstone(&digest(user.as_str()))
    }

    pub fn put_tombstones(&self, epochs: &BTreeMap<String, u64>) -> Result<()> {
        #[cfg(feature = "cluster")]
        if self.shared.is_some() {
            return self.put_shared_tombstones(epochs);
        }
        let folder = self.storage.join(DELETED);
        fs::create_dir_all(&folder)?;
        for (name, epoch) in epochs {
            let partial = folder.join(format!("{name}.partial"));
            fs::write(&partial, epoch.to_string())?;
            fs::File::open(&partial)?.sync_all()?;
            fs::rename(&partial, partial.with_extension(""))?;
        }
        [&folder, &self.storage].into_iter().try_for_each(|folder| sync_folder(folder))
    }

    pub(super) fn tombstone(&self, name: &str) -> Result<u64> {
        #[cfg(feature = "cluster")]
        if self.shared.is_some() {
            return self.shared_tombstone(name);
        }
        match fs::read_to_string(self.storage.join(DELETED).join(name)) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(0),
            text => text?.trim().parse().map_err(Error::storage),
        }
    }
}
