//! Which users have pending sessions. It is counted from git, so it holds across restarts and nodes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::agents::writer::retries::{Outlook, Retries};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::{lock, yielding};
use crate::state::{Catalog, View};

pub struct Census {
    retries: Retries,
    users: Mutex<HashMap<UserId, Count>>,
    /// Every user has been counted once.
    is_whole: AtomicBool,
}

#[derive(Clone, Default)]
pub struct Count {
    commit: String,
    pub sessions: PendingSessions,
    /// When the first of them is to be tried.
    pub due: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Default, Serialize, utoipa::ToSchema)]
pub struct PendingSessions {
    pub pending: usize,
    /// Those of them that are tried again only on request.
    pub given_up: usize,
}

impl Census {
    pub fn new(retries: Retries) -> Self {
        Self { retries, users: Mutex::default(), is_whole: AtomicBool::default() }
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole.load(Ordering::Relaxed)
    }

    pub fn note_whole(&self) {
        self.is_whole.store(true, Ordering::Relaxed);
    }

    pub fn total(&self) -> PendingSessions {
        lock(&self.users).values().fold(PendingSessions::default(), |total, count| PendingSessions {
            pending: total.pending + count.sessions.pending,
            given_up: total.given_up + count.sessions.given_up,
        })
    }

    /// Those who have pending sessions.
    pub fn users(&self) -> Vec<(UserId, Count)> {
        let users = lock(&self.users);
        let waiting = users.iter().filter(|(_, count)| count.sessions.pending > 0);
        waiting.map(|(user, count)| (user.clone(), count.clone())).collect()
    }

    /// The users whose branch has moved since they were counted.
    pub async fn outdated(&self, catalog: Arc<Catalog>) -> Result<Vec<UserId>> {
        let heads = yielding(move || catalog.store.heads()).await?;
        let mut users = lock(&self.users);
        users.retain(|user, _| heads.contains_key(user));
        let moved =
            heads.into_iter().filter(|(user, head)| users.get(user).is_none_or(|it| it.commit != head.id()));
        Ok(moved.map(|(user, _)| user).collect())
    }

    /// A memory that cannot be read has nothing to distil, and `doctor` names it.
    pub async fn recount(&self, catalog: Arc<Catalog>, user: &UserId) {
        let (whose, retries) = (user.clone(), self.retries.clone());
        match yielding(move || Ok(count(&*catalog.peek(&whose)?, &retries))).await {
            Ok(count) => lock(&self.users).insert(user.clone(), count),
            Err(Error::UnknownUser(_)) => lock(&self.users).remove(user),
            Err(_) => lock(&self.users).insert(user.clone(), Count::default()),
        };
    }

    pub async fn recount_all(&self, catalog: &Arc<Catalog>) -> Result<PendingSessions> {
        for user in self.outdated(catalog.clone()).await? {
            self.recount(catalog.clone(), &user).await;
        }
        Ok(self.total())
    }
}

fn count(view: &View, retries: &Retries) -> Count {
    let mut count = Count { commit: view.commit(), ..Count::default() };
    for session in view.pending_sessions() {
        count.sessions.pending += 1;
        match retries.outlook(view, session) {
            Outlook::DueAt(time) => count.due = Some(count.due.map_or(time, |due| due.min(time))),
            Outlook::GivenUp => count.sessions.given_up += 1,
            Outlook::Held => {}
        }
    }
    count
}
