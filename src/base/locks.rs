//! A lock for each user, which takes up room only while it is held or waited for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use super::ids::UserId;
use super::threads::lock;

/// By default, those who wait for one get it in the order in which they came.
#[derive(Default)]
pub struct UserLocks<Lock = tokio::sync::Mutex<()>>(Mutex<HashMap<UserId, Weak<Lock>>>);

impl<Lock: Default> UserLocks<Lock> {
    pub fn of(&self, user: &UserId) -> Arc<Lock> {
        let mut all = lock(&self.0);
        all.get(user).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, lock| lock.strong_count() > 0);
            let new = Arc::default();
            all.insert(user.clone(), Arc::downgrade(&new));
            new
        })
    }
}
