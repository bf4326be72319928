//! A running job's hold on its user's queue. A long job may let later ones pass while it does what cannot disturb them.

use std::sync::{Arc, Mutex};

use tokio::sync::OwnedMutexGuard;

use crate::base::threads::lock;

/// The default is for an executor that runs a user's jobs strictly one after another.
#[derive(Clone, Default)]
pub struct QueueHold {
    queue: Arc<tokio::sync::Mutex<()>>,
    guard: Arc<Mutex<Option<OwnedMutexGuard<()>>>>,
}

impl QueueHold {
    pub(super) async fn take(queue: Arc<tokio::sync::Mutex<()>>) -> Self {
        let hold = Self { queue, guard: Arc::default() };
        hold.resume().await;
        hold
    }

    /// Lets the user's later jobs run.
    pub fn release(&self) {
        lock(&self.guard).take();
    }

    /// Waits for the job that is running now, and for no more than one other. Then none runs until this one ends.
    pub async fn resume(&self) {
        if lock(&self.guard).is_none() {
            let guard = self.queue.clone().lock_owned().await;
            *lock(&self.guard) = Some(guard);
        }
    }
}
