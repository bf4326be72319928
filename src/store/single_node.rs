//! What a build without the `cluster` feature has in the place of `cluster/`: there is no remote to follow.

use super::{Branch, Store};
use crate::base::error::Result;

impl Store {
    pub(super) fn meet_cluster(&self) -> Result<()> {
        self.check_is_no_cache()
    }

    pub fn cluster_id(&self) -> Option<&str> {
        None
    }

    pub fn follow_all(&self) -> Result<bool> {
        Ok(false)
    }
}

impl Branch<'_> {
    pub fn follow(&self) -> Result<()> {
        Ok(())
    }
}
