//! Has pending sessions distilled with nobody asking. Users take turns, and while the model fails only one is tried.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::task::JoinSet;

use super::Reprocessed;
use super::census::Census;
use super::jobs::Job;
use crate::base::backoff::{doubling, jittered};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::model::Models;
use crate::services::jobs::Jobs;
use crate::state::{Catalog, SessionState};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// After a start or a token limit, the jobs that were parked or put off go first.
const HEAD_START: Duration = Duration::from_secs(5);
/// Few, so that new sessions are not crowded out.
const USERS_AT_ONCE: usize = 4;
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT_FOR_THE_MODEL: Duration = Duration::from_secs(15);
/// For other trouble, such as a full disk, each try may cost a call.
const LONGEST_WAIT_FOR_A_USER: Duration = Duration::from_secs(1800);

pub struct Healer {
    /// Weak, so that the data folder is let go when the memory is dropped.
    catalog: Weak<Catalog>,
    models: Weak<Models>,
    jobs: Weak<Jobs>,
    census: Arc<Census>,
    is_on: bool,
    changes: Receiver<Option<UserId>>,
    running: JoinSet<(UserId, Result<Reprocessed>)>,
    probing: JoinSet<bool>,
    turns: HashMap<UserId, Turn>,
    /// Of the model, in a row.
    failures: u32,
    not_before: Instant,
}

/// A user's last job.
struct Turn {
    is_running: bool,
    failures: u32,
    not_before: Instant,
}

impl Turn {
    fn at(not_before: Instant) -> Self {
        Self { is_running: false, failures: 0, not_before }
    }
}

impl Healer {
    /// Unless it `is_on`, it only keeps the census.
    pub fn new(
        catalog: &Arc<Catalog>,
        models: &Arc<Models>,
        jobs: &Arc<Jobs>,
        census: Arc<Census>,
        is_on: bool,
    ) -> Self {
        Self {
            catalog: Arc::downgrade(catalog),
            models: Arc::downgrade(models),
            jobs: Arc::downgrade(jobs),
            census,
            is_on,
            changes: catalog.changes.subscribe(),
            running: JoinSet::new(),
            probing: JoinSet::new(),
            turns: HashMap::new(),
            failures: 0,
            not_before: Instant::now() + HEAD_START,
        }
    }

    /// It ends when the memory is dropped.
    pub async fn run(mut self) -> Option<()> {
        self.recount(true).await?;
        self.census.note_whole();
        self.log_count()?;
        loop {
            tokio::select! {
                Some(Ok((user, outcome))) = self.running.join_next() => self.note(user, outcome),
                Some(Ok(is_up)) = self.probing.join_next() => self.note_model(is_up),
                () = tokio::time::sleep(LOOK_EVERY) => {}
            }
            self.recount(false).await?;
            if self.is_on && Instant::now() >= self.not_before {
                self.start_turns()?;
            }
        }
    }

    async fn recount(&mut self, mut is_for_all: bool) -> Option<()> {
        let mut changed = HashSet::new();
        loop {
            match self.changes.try_recv() {
                Ok(Some(user)) => drop(changed.insert(user)),
                Ok(None) | Err(TryRecvError::Lagged(_)) => is_for_all = true,
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Closed) => return None,
            }
        }
        if is_for_all {
            match self.census.outdated(self.catalog.upgrade()?).await {
                Ok(users) => changed.extend(users),
                Err(error) => tracing::warn!(%error, "pending sessions could not be counted"),
            }
        }
        for user in changed {
            self.census.recount(self.catalog.upgrade()?, &user).await;
        }
        Some(())
    }

    fn log_count(&self) -> Option<()> {
        let total = self.census.total();
        let fate = match self.models.upgrade()?.is_set() {
            false => "until a model is set",
            true if self.is_on => "and will be distilled, oldest first",
            true => "until they are reprocessed",
        };
        if total.pending > total.given_up {
            tracing::info!("{} session(s) are pending {fate}", total.pending - total.given_up);
        }
        if total.given_up > 0 {
            tracing::warn!("{} pending session(s) were given up; each shows why", total.given_up);
        }
        Some(())
    }

    fn start_turns(&mut self) -> Option<()> {
        let (catalog, models) = (self.catalog.upgrade()?, self.models.upgrade()?);
        let jobs = self.jobs.upgrade().filter(|jobs| jobs.is_open())?;
        let (outage, now) = (models.outage(), Instant::now());
        if outage.as_ref().is_some_and(|outage| now < outage.paused_until) {
            return Some(());
        }
        let most = if outage.is_some() || self.failures > 0 { 1 } else { USERS_AT_ONCE };
        let room = most.saturating_sub(self.running.len() + self.probing.len());
        let mut ready = self.census.users();
        let waiting: HashSet<&UserId> = ready.iter().map(|(user, _)| user).collect();
        self.turns.retain(|user, turn| turn.is_running || waiting.contains(user));
        for (user, _) in ready.iter().filter(|(user, _)| !models.spending.allows(user)) {
            self.turns.entry(user.clone()).or_insert(Turn::at(now)).not_before = now + HEAD_START;
        }
        ready.retain(|(user, count)| {
            count.due.is_some_and(|due| due <= catalog.now())
                && self.turns.get(user).is_none_or(|turn| !turn.is_running && turn.not_before <= now)
                && jobs.is_idle(user)
        });
        ready.sort_by_key(|(user, count)| (self.turns.get(user).map(|turn| turn.not_before), count.due));
        // With no session to try, nothing else would show that the outage is over.
        if let Some(model) =
            models.main_for_server().filter(|_| outage.is_some() && ready.is_empty() && room > 0)
        {
            self.probing.spawn(async move { model.probe().await });
        }
        for (user, _) in ready.into_iter().take(room) {
            self.turns.entry(user.clone()).or_insert(Turn::at(now)).is_running = true;
            let (jobs, catalog) = (jobs.clone(), self.catalog.clone());
            self.running.spawn(async move { (user.clone(), take_turn(jobs, catalog, user).await) });
        }
        Some(())
    }

    fn note(&mut self, user: UserId, outcome: Result<Reprocessed>) {
        let is_progress =
            |done: &Reprocessed| done.sessions.iter().any(|it| it.state != SessionState::Pending);
        let failures = match outcome {
            Ok(done) if is_progress(&done) => {
                self.note_model(true);
                0
            }
            Err(Error::Model(_)) => {
                self.note_model(false);
                0
            }
            _ => self.turns.get(&user).map_or(0, |turn| turn.failures) + 1,
        };
        let wait = if failures == 0 {
            Duration::ZERO
        } else {
            doubling(FIRST_WAIT, LONGEST_WAIT_FOR_A_USER, failures)
        };
        self.turns.insert(user, Turn { is_running: false, failures, not_before: Instant::now() + wait });
    }

    fn note_model(&mut self, is_up: bool) {
        self.failures = if is_up { 0 } else { self.failures + 1 };
        let wait = jittered(doubling(FIRST_WAIT, LONGEST_WAIT_FOR_THE_MODEL, self.failures));
        self.not_before = Instant::now() + if is_up { Duration::ZERO } else { wait };
    }
}

async fn take_turn(jobs: Arc<Jobs>, catalog: Weak<Catalog>, user: UserId) -> Result<Reprocessed> {
    let ticket = jobs.submit(jobs.reserve(&user)?, Job::CatchUp.into(), None).await?;
    drop(jobs);
    let outcome = ticket.wait().await;
    // In a cluster, another node may have run it.
    let catalog = catalog.upgrade().ok_or(Error::Parked)?;
    let _ = catalog.view(&user).await;
    let _ = catalog.changes.send(Some(user));
    outcome
}
