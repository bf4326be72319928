//! The fence around a cluster's jobs. A node that stalls loses its job to another, and may wake up and go on.
//!
//! A refused push stops it only if it builds on an old commit. So before each push it also checks that the turn is
//! still its own, that nothing was erased, and that no other attempt has committed since it began.

use std::sync::Arc;

use git2::Oid;

use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::{context, with_context};
use crate::store::{Branch, Store};

/// On a user's key-value branch, the name of the one attempt that may push.
pub const TURN: &str = "turn";
const TRAILER: &str = "Job: ";

/// One run of a job. It travels with the task, so that the agents need not know of it.
pub struct Attempt {
    name: String,
    kv: String,
    /// The user's commit and epoch when it began.
    start: Option<(Oid, u64)>,
}

impl Attempt {
    pub async fn run<T>(self, work: impl Future<Output = T>) -> T {
        with_context(self, work).await
    }

    /// The line that marks its commits; empty outside a cluster's job.
    pub(in crate::store) fn trailer() -> String {
        Self::current().map(|attempt| format!("{TRAILER}{}\n", attempt.name)).unwrap_or_default()
    }

    fn current() -> Option<Arc<Self>> {
        context()
    }
}

impl Store {
    /// For one who has just put `name` on the key-value branch as its [`TURN`].
    pub fn attempt(&self, user: &UserId, kv: &str, name: &str) -> Result<Attempt> {
        let branch = self.branch_to_write(user)?;
        branch.follow()?;
        let start = branch.head()?.map(|commit| branch.epoch_of(commit).map(|epoch| (commit, epoch)));
        Ok(Attempt { name: name.to_owned(), kv: kv.to_owned(), start: start.transpose()? })
    }
}

impl Branch<'_> {
    /// Fails unless the current attempt, if there is one, may push on top of `base`.
    pub(super) fn check_attempt(&self, base: Option<Oid>) -> Result<()> {
        let Some(attempt) = Attempt::current() else { return Ok(()) };
        let turn: Option<String> = self.store.nested_kv(&attempt.kv).read()?.get(TURN)?;
        if turn.as_ref() == Some(&attempt.name) && !self.is_disturbed(&attempt, base)? {
            return Ok(());
        }
        // What it has written here may hold words that were erased meanwhile.
        self.store.owe_sweep()?;
        Err(Error::Cluster("another node has taken the job over".into()))
    }

    fn is_disturbed(&self, attempt: &Attempt, base: Option<Oid>) -> Result<bool> {
        let Some(((start, epoch), base)) = attempt.start.zip(base).filter(|_| self.is_a_users()) else {
            return Ok(false);
        };
        if self.epoch_of(base)? != epoch {
            return Ok(true);
        }
        let mut walk = self.repo.revwalk()?;
        walk.push(base)?;
        walk.hide(start)?;
        for id in walk {
            let message = String::from_utf8_lossy(self.repo.find_commit(id?)?.message_bytes()).into_owned();
            if message.lines().filter_map(|line| line.strip_prefix(TRAILER)).any(|name| name != attempt.name)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
