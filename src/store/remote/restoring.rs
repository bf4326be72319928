//! The marker of a store that began empty, and has not yet heard from its backup.

use std::fs::File;

use crate::base::error::Result;
use crate::store::worktree::remove_if_there;
use crate::store::{Store, sync_folder};

const MARKER: &str = "diffmem-restoring";

impl Store {
    pub fn begin_restore(&self) -> Result<()> {
        File::create(self.storage.join(MARKER))?;
        sync_folder(&self.storage)
    }

    pub fn finish_restore(&self) -> Result<()> {
        remove_if_there(&self.storage.join(MARKER))
    }

    pub fn is_restoring(&self) -> bool {
        self.storage.join(MARKER).exists()
    }
}
