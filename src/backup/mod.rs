//! Keeps a git remote up to date with every user's branch, and takes in what was pushed there.
//!
//! It works in rounds, one at a time: fetch and join if that is due, then push. It never forces a push, so no
//! commit is lost on either side. No request waits for it, unless the request is to back up.

mod pace;
mod standing;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use self::pace::Pace;
use self::standing::Standings;
pub use self::standing::{BackupHealth, UserBackup};
use crate::catalog::Catalog;
use crate::error::{Error, Result, blocking, joined, lock};
use crate::ids::UserId;
use crate::store::{Pushed, Remote};

/// An empty server waits for its restore for as long as the remote is never silent for this long.
const RESTORE_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct BackupSettings {
    pub remote: Remote,
    /// Between fetches; `None` to fetch only at the start and when a push shows the need.
    pub interval: Option<Duration>,
    pub pushes_per_minute: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// Does what is due.
    Background,
    /// Does everything, now.
    Asked,
    /// Pushes now, but keeps to any back-off. A user's token can ask for it.
    Nudged,
    /// One push, whatever the pace.
    Last,
}

pub struct Backup {
    catalog: Arc<Catalog>,
    pub remote: Remote,
    /// Held for a whole round.
    turn: tokio::sync::Mutex<()>,
    pace: Mutex<Pace>,
    standings: Mutex<Standings>,
    /// Signals each sign of life in a fetch, and the end of each round. It holds whether a fetch has ended yet.
    progress: watch::Sender<bool>,
}

impl Backup {
    /// Starts the background task. On an empty store it returns once the users are restored.
    pub async fn start(catalog: Arc<Catalog>, settings: BackupSettings) -> Result<Arc<Self>> {
        let (commits, pace) = (catalog.commits.subscribe(), Mutex::new(Pace::new(&settings)));
        let (progress, mut watched) = watch::channel(false);
        let (turn, standings) = Default::default();
        let backup = Arc::new(Self { catalog, remote: settings.remote, turn, pace, standings, progress });
        let is_empty = backup.on_thread(|this| this.catalog.store.is_empty()).await?;
        tokio::spawn(keep_up(Arc::downgrade(&backup), commits, watched.clone()));
        while is_empty && !*watched.borrow_and_update() {
            if timeout(RESTORE_PATIENCE, watched.changed()).await.is_err() {
                tracing::warn!(
                    "the backup remote is slow to answer, so the restore goes on in the background"
                );
                break;
            }
        }
        Ok(backup)
    }

    /// Runs a round now. It fails unless the remote then has everything of this user, or of all users.
    pub async fn sync(self: &Arc<Self>, user: Option<&UserId>) -> Result<()> {
        // A task of its own, so that a caller who goes away does not end its turn in the middle of a push.
        joined(tokio::spawn(self.clone().round(if user.is_some() { Round::Nudged } else { Round::Asked })))
            .await?;
        lock(&self.standings).trouble(user).map_or(Ok(()), |trouble| Err(Error::Backup(trouble)))
    }

    pub async fn close(self: &Arc<Self>, patience: Duration) {
        if !matches!(timeout(patience, self.clone().round(Round::Last)).await, Ok(Ok(()))) {
            tracing::warn!("the last commits may not be backed up until the next start");
        }
    }

    pub fn health(&self) -> BackupHealth {
        lock(&self.standings).health()
    }

    pub async fn users(self: &Arc<Self>) -> Result<Vec<UserBackup>> {
        self.on_thread(|this| {
            let (store, standings) = (&this.catalog.store, lock(&this.standings).clone());
            let heads = store.heads()?.into_iter();
            Ok(heads.map(|(user, head)| standings.report(store, user, head, this.catalog.now())).collect())
        })
        .await
    }

    async fn round(self: Arc<Self>, round: Round) -> Result<()> {
        let _turn = self.turn.lock().await;
        if round == Round::Nudged && lock(&self.pace).is_backing_off() {
            return Err(Error::Backup(self.health().last_error.unwrap_or_default()));
        }
        let outcome = self.exchange(round).await;
        if let Err(error) = &outcome {
            tracing::warn!(%error, "the backup failed");
        }
        let has_refusals = lock(&self.standings).end_round(outcome.as_ref().err(), self.catalog.now());
        lock(&self.pace).end_round(outcome.is_ok(), has_refusals);
        self.progress.send_replace(true);
        outcome
    }

    async fn exchange(self: &Arc<Self>, round: Round) -> Result<()> {
        if round == Round::Background && lock(&self.pace).take_timer() {
            self.on_thread(|this| this.catalog.look_for_all_hand_edits()).await?;
            self.pull().await?;
        } else if round == Round::Asked || lock(&self.standings).needs_fetch() {
            self.pull().await?;
        }
        if !self.push(round, false).await? {
            self.pull().await?;
            self.push(round, true).await?;
        }
        Ok(())
    }

    async fn pull(self: &Arc<Self>) -> Result<()> {
        self.on_thread(|this| {
            let (store, alive) = (&this.catalog.store, || this.progress.send_modify(|_| {}));
            let (theirs, ours) = (store.fetch(&this.remote, &alive)?, store.heads()?);
            let mut conflicts = Vec::new();
            for (user, head) in theirs.iter().filter(|(user, head)| ours.get(user) != Some(head)) {
                alive();
                let has_news = || store.branch(user)?.lead(*head, ours.get(user).copied());
                if ours.contains_key(user) && matches!(has_news(), Ok(None)) {
                    continue;
                }
                match this.catalog.pull(user, *head) {
                    Ok(()) => tracing::info!(%user, "took in commits from the backup"),
                    Err(error) => {
                        tracing::warn!(%user, cause = error.code(), "the backup has commits that cannot be taken in");
                        conflicts.push((user.clone(), error.to_string()));
                    }
                }
            }
            lock(&this.standings).fetched(theirs, conflicts);
            this.progress.send_replace(true);
            Ok(())
        })
        .await
    }

    /// `false` if the remote has moved, and must be fetched first. Right after a fetch, that counts as a refusal.
    async fn push(self: &Arc<Self>, round: Round, is_fetched: bool) -> Result<bool> {
        let retries = match round {
            Round::Asked => usize::MAX,
            Round::Background | Round::Nudged => lock(&self.pace).retry_is_due().into(),
            Round::Last => 0,
        };
        let batches = self.on_thread(move |this| {
            let (store, heads) = (&this.catalog.store, this.catalog.store.heads()?);
            lock(&this.standings).keep_only(&heads);
            let standings = lock(&this.standings).clone();
            Ok(standings.batches(store, heads, retries))
        });
        for batch in batches.await? {
            if round != Round::Last {
                let turn = lock(&self.pace).next_push();
                sleep_until(turn).await;
            }
            lock(&self.pace).note_push();
            let branches: Vec<_> = batch.iter().map(|update| (update.branch.clone(), update.head)).collect();
            let pushed =
                self.on_thread(move |this| match this.catalog.store.push(&this.remote, &branches)? {
                    Pushed::Behind if is_fetched => {
                        Ok(Pushed::none_of(&branches, "the remote has other commits on that branch"))
                    }
                    pushed => Ok(pushed),
                });
            let Pushed::Except(refused) = pushed.await? else { return Ok(false) };
            tracing::info!(branches = batch.len(), refused = refused.len(), "pushed to the backup");
            let is_narrowing = lock(&self.standings).pushed(batch, &refused);
            if !refused.is_empty() {
                lock(&self.pace).note_refusal(is_narrowing);
            }
        }
        Ok(true)
    }

    async fn on_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        blocking(move || work(&this)).await
    }
}

/// Runs each round when it is due, until the backup is dropped.
async fn keep_up(
    backup: Weak<Backup>,
    mut commits: watch::Receiver<()>,
    mut rounds: watch::Receiver<bool>,
) -> Option<()> {
    let mut changed: Option<Instant> = None;
    loop {
        let due = lock(&backup.upgrade()?.pace).next_round(changed);
        tokio::select! {
            open = commits.changed(), if changed.is_none() => changed = Some(open.map(|()| Instant::now()).ok()?),
            open = rounds.changed() => open.ok()?,
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                changed = None;
                commits.mark_unchanged();
                let _ = backup.upgrade()?.round(Round::Background).await;
            }
        }
    }
}
