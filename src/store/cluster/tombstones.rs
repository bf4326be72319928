//! The tombstones of a cluster's deleted users, which all its nodes share.

use std::collections::BTreeMap;

use super::SERVER_KV;
use crate::base::error::Result;
use crate::base::ids::{UserId, digest};
use crate::store::Store;
use crate::store::deletion::DELETED;
use crate::store::objects::entries;

impl Store {
    /// By the digest of each user's id. It reads a single node's too, for when that joins a cluster.
    pub fn tombstones(&self) -> Result<BTreeMap<String, u64>> {
        if self.shared.is_some() {
            let files = self.kv(SERVER_KV).read()?.all(DELETED)?.into_iter();
            return Ok(files.map(|(name, epoch)| (name[DELETED.len() + 1..].to_owned(), epoch)).collect());
        }
        let files = entries(&self.storage.join(DELETED))?;
        let names =
            files.iter().filter(|file| file.extension().is_none()).filter_map(|it| it.file_name()?.to_str());
        names.map(|name| Ok((name.to_owned(), self.tombstone(name)?))).collect()
    }

    /// The user's tombstone, as far as this node has heard.
    pub(super) fn known_tombstone(&self, user: &UserId) -> Result<u64> {
        let name = format!("{DELETED}/{}", digest(user.as_str()));
        Ok(self.nested_kv(SERVER_KV).cached()?.get(&name)?.unwrap_or(0))
    }

    pub(in crate::store) fn shared_tombstone(&self, name: &str) -> Result<u64> {
        Ok(self.nested_kv(SERVER_KV).read()?.get(&format!("{DELETED}/{name}"))?.unwrap_or(0))
    }

    pub(in crate::store) fn put_shared_tombstones(&self, epochs: &BTreeMap<String, u64>) -> Result<()> {
        self.nested_kv(SERVER_KV).change(|kv| {
            for (name, epoch) in epochs {
                let name = format!("{DELETED}/{name}");
                kv.put(&name, &kv.get(&name)?.unwrap_or(0).max(*epoch));
            }
            // Earlier states name the user in their tokens.
            kv.cut_history();
            Ok(())
        })
    }
}
