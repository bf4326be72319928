//! What an agent's earlier runs settled for a user. It is a cache, so losing it only costs model calls.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Catalog;
use crate::base::error::Result;
use crate::base::ids::UserId;

/// Beyond the keys that the last run came across.
const OLDER_KEYS: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
pub struct VerdictCache {
    #[serde(skip)]
    path: PathBuf,
    /// The commit at which the last whole run ended.
    pub finished_at: Option<String>,
    /// Digests, most recently used first.
    pub settled: Vec<String>,
    /// The new texts that the last dry run showed, until they are accepted.
    #[serde(default)]
    pub rewrites: Vec<String>,
}

impl VerdictCache {
    pub const CONSOLIDATOR: &str = "diffmem-consolidated";
    pub const REFLECTION: &str = "diffmem-reflected";

    /// `folder` is one of the two above, beside the repository's own.
    pub fn read(catalog: &Catalog, user: &UserId, folder: &str) -> Self {
        let path = catalog.store.folder().join(folder).join(user.storage_name());
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, ..stored.unwrap_or_default() }
    }

    /// A digest would let someone check a guess at what was erased.
    pub fn remove_all(catalog: &Catalog, user: &UserId) -> Result<()> {
        let paths =
            [Self::CONSOLIDATOR, Self::REFLECTION].map(|folder| Self::read(catalog, user, folder).path);
        Ok(paths.iter().filter(|path| path.exists()).try_for_each(fs::remove_file)?)
    }

    pub fn update(&mut self, settled: HashSet<String>, finished_at: Option<String>) {
        let older: Vec<String> =
            self.settled.drain(..).filter(|key| !settled.contains(key)).take(OLDER_KEYS).collect();
        self.settled = settled.into_iter().chain(older).collect();
        self.finished_at = finished_at.or(self.finished_at.take());
        self.save();
    }

    pub fn save(&self) {
        let made = self.path.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(error) = made.and_then(|()| fs::write(&self.path, serde_json::json!(self).to_string())) {
            tracing::warn!(%error, "verdicts could not be kept");
        }
    }
}
