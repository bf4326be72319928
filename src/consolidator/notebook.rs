//! What earlier runs settled for a user: digests and no text. It is a cache, so losing it only costs model calls.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::ids::UserId;

const FOLDER: &str = "diffmem-consolidated";
/// Beyond the keys that the last run came across.
const OLDER_KEYS: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
pub struct Notebook {
    #[serde(skip)]
    path: PathBuf,
    /// The commit at which the last whole run ended.
    pub consolidated: Option<String>,
    /// Most recently used first.
    pub settled: Vec<String>,
}

impl Notebook {
    pub fn read(catalog: &Catalog, user: &UserId) -> Self {
        let path = catalog.store.folder().join(FOLDER).join(user.storage_name());
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, ..stored.unwrap_or_default() }
    }

    pub fn update(&mut self, settled: HashSet<String>, consolidated: Option<String>) {
        let older: Vec<String> =
            self.settled.drain(..).filter(|key| !settled.contains(key)).take(OLDER_KEYS).collect();
        self.settled = settled.into_iter().chain(older).collect();
        self.consolidated = consolidated.or(self.consolidated.take());
        let made = self.path.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(error) = made.and_then(|()| fs::write(&self.path, serde_json::json!(self).to_string())) {
            tracing::warn!(%error, "the consolidator's verdicts could not be kept");
        }
    }
}
