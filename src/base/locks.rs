//! A lock for each user, which takes up room only while it is held or waited for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use super::ids::UserId;
use super::threads::lock;

/// Those who wait for it get it in the order in which they came.
pub type UserLock = Arc<tokio::sync::Mutex<()>>;

#[derive(Default)]
pub struct UserLocks(Mutex<HashMap<UserId, Weak<tokio::sync::Mutex<()>>>>);

impl UserLocks {
    pub fn of(&self, user: &UserId) -> UserLock {
        let mut all = lock(&self.0);
        all.get(user).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, lock| lock.strong_count() > 0);
            let new = UserLock::default();
            all.insert(user.clone(), Arc::downgrade(&new));
            new
        })
    }
}
