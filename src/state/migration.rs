//! Converting the files that DiffMem and version 0.5.0 stored as Windows-1252.

use std::sync::Arc;

use super::{Catalog, Draft, Slot, Staging, View};
use crate::base::error::Result;
use crate::base::text::encoding;
use crate::store::{Branch, Operation};

impl Catalog {
    /// Converts them in one commit, which also marks the memory as UTF-8. `None` if the branch has moved since `base`.
    pub(super) fn migrate(&self, branch: &Branch, slot: &Slot, base: Arc<View>) -> Result<Option<Arc<View>>> {
        if base.is_utf8 || base.not_text.is_empty() {
            return Ok(Some(base));
        }
        let mut draft = Draft::new(base.clone(), self.now());
        draft.describe(Operation::Migrate, "Convert files to UTF-8");
        draft.staging = Staging::Leave;
        draft.mark_as_utf8();
        for (path, blob) in branch.committed_files(base.tip()?)? {
            if !path.as_str().ends_with(".md") {
                continue;
            }
            let bytes = branch.bytes(blob)?;
            if encoding::read(&bytes).is_err() {
                draft.put_file(path, Some(encoding::read_history(&bytes).into()));
            }
        }
        self.commit(branch, slot, draft)
    }
}
