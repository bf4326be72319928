//! A write that knows whether it made a commit.

use std::sync::Arc;

use super::{Catalog, Draft, View};
use crate::base::error::Result;
use crate::base::ids::UserId;

/// What came of a write.
pub struct Written<T> {
    /// What the change returned.
    pub value: T,
    /// The state after it.
    pub view: Arc<View>,
    /// `None` if it changed nothing. The newest commit is then another write's, and to undo that would be a loss.
    pub commit: Option<String>,
}

impl Catalog {
    /// As [`Self::write`], for a caller whose reply names the commit.
    pub async fn write_naming_commit<T: Send + 'static>(
        self: &Arc<Self>,
        user: &UserId,
        change: impl Fn(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<Written<T>> {
        let noting_base = move |draft: &mut Draft| Ok((change(draft)?, draft.base().commit()));
        let ((value, before), view) = self.write(user, noting_base).await?;
        let commit = Some(view.commit()).filter(|commit| *commit != before);
        Ok(Written { value, view, commit })
    }
}
