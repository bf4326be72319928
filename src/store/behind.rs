//! The files of a worktree that could not be refreshed, because a person was writing them.
//!
//! Each is listed with the version that the person began from. Without that, their save would pass for the removal
//! of whatever we have committed since.

use std::collections::BTreeMap;
use std::fs;

use git2::Oid;

use super::Branch;
use super::git_state::Blob;
use super::worktree::remove_if_there;
use crate::base::error::Result;
use crate::base::ids::MemoryPath;

const FILE: &str = "diffmem-behind.json";

/// `None` for a file that the person began from nothing.
pub(super) type Behind = BTreeMap<MemoryPath, Option<Blob>>;

impl Branch<'_> {
    pub(super) fn behind(&self) -> Result<Behind> {
        let json = fs::read(self.admin().join(FILE)).unwrap_or_default();
        let listed: BTreeMap<String, Option<String>> = serde_json::from_slice(&json).unwrap_or_default();
        let mut behind = Behind::new();
        for (path, id) in listed {
            behind.insert(MemoryPath::new(&path)?, id.map(|id| Oid::from_str(&id)).transpose()?.map(Blob));
        }
        Ok(behind)
    }

    pub(super) fn set_behind(&self, behind: &Behind) -> Result<()> {
        let file = self.admin().join(FILE);
        if behind.is_empty() {
            return remove_if_there(&file);
        }
        let listed: BTreeMap<&str, Option<String>> =
            behind.iter().map(|(path, base)| (path.as_str(), base.map(Blob::id))).collect();
        let partial = file.with_extension("partial");
        fs::write(&partial, serde_json::json!(listed).to_string())?;
        Ok(fs::rename(partial, file)?)
    }
}
