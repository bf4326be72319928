//! The views that are kept in memory.
//!
//! One that would take more than half of the room is kept beside the others, so that neither pushes the other out.

use std::sync::{Arc, Mutex};

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use super::View;
use crate::base::ids::UserId;
use crate::base::threads::lock;

pub struct Views {
    ordinary: Cache<UserId, Arc<View>>,
    /// The large one that was stored last. The lock also keeps two changes of the cache apart.
    large: Mutex<Option<Arc<View>>>,
    bytes: usize,
}

impl Views {
    pub fn new(bytes: u64) -> Self {
        let ordinary = Cache::builder()
            .max_capacity(bytes >> 10)
            .eviction_policy(EvictionPolicy::lru())
            .weigher(|_, view: &Arc<View>| u32::try_from(view.weight() >> 10).unwrap_or(u32::MAX))
            .build();
        Self { ordinary, large: Mutex::default(), bytes: usize::try_from(bytes).unwrap_or(usize::MAX) }
    }

    pub fn get(&self, user: &UserId) -> Option<Arc<View>> {
        let large = lock(&self.large);
        large.clone().filter(|view| view.user == *user).or_else(|| self.ordinary.get(user))
    }

    pub fn insert(&self, view: Arc<View>) {
        let displaced = self.place(&mut lock(&self.large), view);
        // Freeing a large view takes a while, so it is done with the lock let go.
        drop(displaced);
    }

    /// Replaces the user's view, if one is kept, and weighs it again.
    pub fn update(&self, user: &UserId, change: impl FnOnce(&View) -> View) {
        let mut large = lock(&self.large);
        let kept = large.clone().filter(|view| view.user == *user).or_else(|| self.ordinary.get(user));
        let displaced = kept.map(|view| self.place(&mut large, Arc::new(change(&view))));
        drop(large);
        drop(displaced);
    }

    pub fn remove(&self, user: &UserId) {
        let mut large = lock(&self.large);
        large.take_if(|view| view.user == *user);
        self.ordinary.invalidate(user);
    }

    pub fn count(&self) -> u64 {
        self.ordinary.run_pending_tasks();
        self.ordinary.entry_count() + u64::from(lock(&self.large).is_some())
    }

    /// Gives the large view that had to go.
    fn place(&self, large: &mut Option<Arc<View>>, view: Arc<View>) -> Option<Arc<View>> {
        let user = view.user.clone();
        if view.weight() <= self.bytes / 2 {
            self.ordinary.insert(user.clone(), view);
            return large.take_if(|view| view.user == user);
        }
        self.ordinary.invalidate(&user);
        let displaced = large.replace(view)?;
        if displaced.user != user && displaced.weight() <= self.bytes {
            self.ordinary.insert(displaced.user.clone(), displaced.clone());
        }
        Some(displaced)
    }
}
