//! The bound on the queue. A reservation is taken before anything is stored, so a refusal leaves nothing behind.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::lock;

/// The most jobs that may be waiting or running.
#[derive(Clone, Copy, Debug)]
pub struct QueueLimits {
    pub total: usize,
    pub per_user: usize,
}

/// The unfinished jobs that hold no reservation on this node, because they are the cluster's.
#[derive(Clone, Copy, Default)]
pub(super) struct Elsewhere {
    pub own: usize,
    pub total: usize,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_user: HashMap<UserId, usize>,
}

#[derive(Clone, Default)]
pub(super) struct Reservations(Arc<Mutex<Taken>>);

/// Room for one job. Dropping it gives the room back.
pub struct Reservation {
    pub(super) user: UserId,
    reservations: Reservations,
}

impl Reservations {
    /// With no limits for a job that was accepted before.
    pub fn take(
        &self,
        user: &UserId,
        limits: Option<QueueLimits>,
        elsewhere: Elsewhere,
    ) -> Result<Reservation> {
        let mut taken = lock(&self.0);
        let own = taken.by_user.get(user).copied().unwrap_or_default();
        let full = |whose: &str, count, setting| {
            Err(Error::QueueFull(format!("{whose} has {count} unfinished jobs ({setting}); try again later")))
        };
        match limits {
            Some(limits) if own + elsewhere.own >= limits.per_user => {
                return full("This user", own + elsewhere.own, "MAX_QUEUED_JOBS_PER_USER");
            }
            Some(limits) if taken.total + elsewhere.total >= limits.total => {
                return full("The server", taken.total + elsewhere.total, "MAX_QUEUED_JOBS");
            }
            _ => {}
        }
        taken.total += 1;
        taken.by_user.insert(user.clone(), own + 1);
        Ok(Reservation { user: user.clone(), reservations: self.clone() })
    }

    pub fn has(&self, user: &UserId) -> bool {
        lock(&self.0).by_user.contains_key(user)
    }

    pub fn taken(&self) -> usize {
        lock(&self.0).total
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut taken = lock(&self.reservations.0);
        taken.total -= 1;
        if let Some(own) = taken.by_user.remove(&self.user).filter(|own| *own > 1) {
            taken.by_user.insert(self.user.clone(), own - 1);
        }
    }
}
