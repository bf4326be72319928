//! Keeps a git remote up to date with every user's branch, and takes in what was pushed there.
//!
//! It works in rounds, one at a time: fetch and join if that is due, then push. It forces a push only over history
//! from before an erasure, so no other commit is lost on either side. No request waits for it, unless the request is to back up.

mod destination;
mod pace;
mod remote_state;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use self::destination::Destination;
use self::pace::Pace;
use self::remote_state::RemoteState;
pub use self::remote_state::{BackupHealth, UserBackup};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::{blocking, joined, lock};
use crate::state::Catalog;
use crate::store::{Era, Head, Heads, Pushed, Remote, Replacement};

/// An empty server waits for its restore for as long as the remote is never silent for this long.
const RESTORE_PATIENCE: Duration = Duration::from_secs(5);
/// An erasure waits this long for the remote, before and after. The round then goes on without it.
const ERASURE_PATIENCE: Duration = Duration::from_secs(12);
/// How often a round tries, when others keep pushing to the same branch.
const TRIES: usize = 4;
const STALE: &str = "the remote holds history from before an erasure";
const OUTRANKED: &str =
    "the remote has been through an erasure that this server has not, and both have newer commits";

type Stale = (UserId, Replacement);

#[derive(Clone, Debug)]
pub struct BackupSettings {
    pub remote: Remote,
    /// Between fetches; `None` to fetch only at the start and when a push shows the need.
    pub interval: Option<Duration>,
    pub pushes_per_minute: u32,
    pub allows_public: bool,
    pub allows_other_project: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// Does what is due.
    Background,
    /// Does everything, now.
    Asked,
    /// Pushes now, but keeps to any back-off. A user's token can ask for it.
    Nudged,
    /// Only takes in what the remote has.
    Fetch,
    /// One push, whatever the pace.
    Last,
}

pub struct Backup {
    catalog: Arc<Catalog>,
    pub remote: Remote,
    destination: Destination,
    /// Held for a whole round.
    turn: tokio::sync::Mutex<()>,
    pace: Mutex<Pace>,
    remote_state: Mutex<RemoteState>,
    /// Signals each sign of life in a fetch, and the end of each round. It holds whether a fetch has ended yet.
    progress: watch::Sender<bool>,
}

impl Backup {
    /// Starts the background task. On an empty store it returns once the users are restored.
    pub async fn start(catalog: Arc<Catalog>, settings: BackupSettings) -> Result<Arc<Self>> {
        let (commits, pace) = (catalog.commits.subscribe(), Mutex::new(Pace::new(&settings)));
        let (progress, mut watched) = watch::channel(false);
        let (turn, remote_state) = Default::default();
        let destination = Destination::new(&settings);
        let remote = settings.remote;
        let backup = Arc::new(Self { catalog, remote, destination, turn, pace, remote_state, progress });
        let is_empty = backup.on_thread(|this| this.catalog.store.is_empty()).await?;
        if is_empty {
            backup.on_thread(|this| this.catalog.store.begin_restore()).await?;
        }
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
        self.sweep().await?;
        lock(&self.remote_state).trouble(user).map_or(Ok(()), |trouble| Err(Error::Backup(trouble)))
    }

    /// Before an erasure, takes in what only the remote has, since its branch will be replaced. `false` if it cannot.
    pub async fn catch_up(self: &Arc<Self>, user: &UserId) -> bool {
        let round = timeout(ERASURE_PATIENCE, joined(tokio::spawn(self.clone().round(Round::Fetch)))).await;
        matches!(round, Ok(Ok(()))) && !lock(&self.remote_state).has_unmerged(user)
    }

    /// An erasure replaces the remote's branch, which may be all that is left of a memory that is not restored yet.
    pub fn check_restored(&self) -> Result<()> {
        if !self.catalog.store.is_restoring() {
            return Ok(());
        }
        let why = self.health().last_error.unwrap_or_else(|| "the remote is slow to answer".into());
        Err(Error::Backup(format!(
            "nothing was erased, since this data folder has yet to be restored from the backup: {why}"
        )))
    }

    /// For a remote that is a folder, what its owner has to do after an erasure. No host does it for them.
    pub fn pruning_advice(&self) -> Option<String> {
        let folder = self.remote.folder()?.display().to_string().replace('\'', r"'\''");
        Some(format!(
            "the backup's folder keeps the erased objects until it is pruned; stop the server, and run \
             `git -C '{folder}' reflog expire --expire=now --all && git -C '{folder}' gc --prune=now`"
        ))
    }

    /// Fails unless the remote's branches for the user now hold nothing from before their erasure.
    pub async fn follow_erasure(self: &Arc<Self>, user: &UserId) -> Result<()> {
        let round = timeout(ERASURE_PATIENCE, joined(tokio::spawn(self.clone().round(Round::Asked)))).await;
        round
            .map_err(|_| Error::Backup("the remote is slow to answer, or pushes are being paced".into()))??;
        lock(&self.remote_state).trouble(Some(user)).map_or(Ok(()), |trouble| Err(Error::Backup(trouble)))
    }

    pub async fn close(self: &Arc<Self>, patience: Duration) -> Result<()> {
        let round = timeout(patience, self.clone().round(Round::Last)).await;
        round.map_err(|_| Error::Backup("the remote is slow to answer".into()))?
    }

    pub fn health(&self) -> BackupHealth {
        lock(&self.remote_state).health()
    }

    pub async fn users(self: &Arc<Self>) -> Result<Vec<UserBackup>> {
        self.on_thread(|this| {
            let (store, remote_state) = (&this.catalog.store, lock(&this.remote_state).clone());
            let heads = store.heads()?.into_iter();
            Ok(heads.map(|(user, head)| remote_state.report(store, user, head, this.catalog.now())).collect())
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
        let has_refusals = lock(&self.remote_state).end_round(outcome.as_ref().err(), self.catalog.now());
        lock(&self.pace).end_round(outcome.is_ok(), has_refusals);
        self.progress.send_replace(true);
        outcome
    }

    async fn exchange(self: &Arc<Self>, round: Round) -> Result<()> {
        // Other nodes commit, erase and push to the backup too, so what this one last saw says little.
        let is_in_cluster = self.catalog.store.cluster_id().is_some();
        if round == Round::Background && lock(&self.pace).take_timer() {
            self.on_thread(|this| this.catalog.look_for_all_hand_edits()).await?;
            self.pull().await?;
        } else if round == Round::Fetch {
            return self.pull().await;
        } else if round == Round::Asked || is_in_cluster || self.needs_fetch() {
            self.pull().await?;
        }
        for attempt in 1..=TRIES {
            if self.push(round, attempt == TRIES).await? {
                break;
            }
            self.pull().await?;
        }
        Ok(())
    }

    fn needs_fetch(&self) -> bool {
        let retry_is_due = lock(&self.pace).retry_is_due();
        lock(&self.remote_state).needs_fetch(retry_is_due)
    }

    async fn pull(self: &Arc<Self>) -> Result<()> {
        for _ in 0..TRIES {
            let stale = self.on_thread(Self::take_in).await?;
            let is_replaced = if stale.is_empty() { Ok(true) } else { self.replace(stale).await };
            // A fetch may have brought erased objects back. The next push need not wait for them to go.
            let this = self.clone();
            tokio::spawn(async move {
                this.sweep().await.inspect_err(|error| tracing::warn!(%error, "the sweep failed"))
            });
            if is_replaced? {
                return Ok(());
            }
        }
        Err(Error::Backup("a branch keeps moving while it is being replaced".into()))
    }

    async fn sweep(self: &Arc<Self>) -> Result<()> {
        self.on_thread(|this| this.catalog.store.sweep()).await
    }

    /// Gives the remote's branches that are from before an erasure.
    fn take_in(&self) -> Result<Vec<Stale>> {
        let (store, alive) = (&self.catalog.store, || self.progress.send_modify(|_| {}));
        self.destination.check_no_other_project(store)?;
        alive();
        let fetched = store.fetch(&self.remote, &alive)?;
        // In this order, or a user whom another node deletes in between would be pushed again.
        store.follow_all()?;
        let rescued = self.take_in_side_branches(&fetched.sides, &fetched.heads)?;
        let ours = store.heads()?;
        let (mut conflicts, mut withheld, mut stale) = (Vec::new(), Vec::new(), Vec::new());
        for (user, head) in fetched.heads.iter().filter(|(user, head)| ours.get(user) != Some(head)) {
            alive();
            let has_news = || store.branch(user)?.lead(*head, ours.get(user).copied());
            if ours.contains_key(user) && matches!(has_news(), Ok(None)) {
                continue;
            }
            let pulled = if rescued.contains(user) {
                self.catalog.pull_keeping_both(user, *head)
            } else {
                self.catalog.pull(user, *head)
            };
            match pulled {
                Ok(Era::Same) => tracing::info!(%user, "took in commits from the backup"),
                Ok(Era::Before) => stale
                    .push((user.clone(), Replacement { branch: user.branch(), lease: *head, head: None })),
                Ok(Era::After(_)) => withheld.push((user.clone(), OUTRANKED.to_owned())),
                Err(error) => {
                    tracing::warn!(%user, cause = error.code(), "the backup has commits that cannot be taken in");
                    conflicts.push((user.clone(), error.to_string()));
                }
            }
        }
        for (user, branch, head) in &fetched.sides {
            if matches!(store.branch(user)?.era(user, *head), Ok(Era::Before)) {
                stale.push((user.clone(), Replacement { branch: branch.clone(), lease: *head, head: None }));
            }
        }
        for (user, _) in &stale {
            tracing::warn!(%user, "the backup has history from before an erasure, which is to be replaced");
            withheld.push((user.clone(), STALE.to_owned()));
        }
        if !stale.is_empty() {
            store.owe_sweep()?;
        }
        store.finish_restore()?;
        lock(&self.remote_state).fetched(fetched.heads.clone(), conflicts, withheld);
        self.progress.send_replace(true);
        Ok(stale)
    }

    /// Takes in what only a `diverged/` branch holds, as after the loss of the volume that pushed it. Gives its users.
    fn take_in_side_branches(
        &self,
        sides: &[(UserId, String, Head)],
        heads: &Heads,
    ) -> Result<HashSet<UserId>> {
        let mut rescued = HashSet::new();
        for (user, _, side) in sides {
            let branch = self.catalog.store.branch(user)?;
            let take_in = || -> Result<bool> {
                let ours = branch.tip()?.map(|tip| tip.head());
                let theirs = heads.get(user).copied();
                let is_current = branch.are_of_one_epoch(*side, theirs.unwrap_or(*side))?;
                // A person may have merged it, and then their choices stand.
                let is_news = branch.lead(*side, ours)?.is_some() && branch.lead(*side, theirs)?.is_some();
                Ok(is_current && is_news && self.catalog.pull_keeping_both(user, *side)? == Era::Same)
            };
            match take_in() {
                Ok(true) => drop(rescued.insert(user.clone())),
                Ok(false) => {}
                Err(error) => tracing::warn!(%user, cause = error.code(), "a side branch cannot be taken in"),
            }
            self.progress.send_modify(|_| {});
        }
        Ok(rescued)
    }

    /// Sets each user's branch to ours, and removes the rest. `false` if one has moved since the fetch.
    async fn replace(self: &Arc<Self>, mut stale: Vec<Stale>) -> Result<bool> {
        self.take_turn_to_push().await;
        self.on_thread(move |this| {
            this.destination.check_private()?;
            let (store, heads) = (&this.catalog.store, this.catalog.store.heads()?);
            let send = |stale: &[Stale]| {
                store.push_leased(&this.remote, &Vec::from_iter(stale.iter().map(|it| it.1.clone())), true)
            };
            for (user, wanted) in stale.iter_mut().filter(|(user, wanted)| wanted.branch == user.branch()) {
                wanted.head = heads.get(user).copied();
            }
            let Pushed::Except(mut refused) = send(&stale)? else { return Ok(false) };
            // A remote does not delete its default branch, which on GitHub is the first that was pushed.
            let mut kept: Vec<Stale> = stale
                .iter()
                .filter(|(user, it)| it.head.is_none() && it.branch == user.branch())
                .cloned()
                .collect();
            kept.retain(|(_, wanted)| refused.remove(&wanted.branch).is_some());
            if let Some((user, _)) = kept.first() {
                let placeholder = store.branch(user)?.placeholder()?;
                kept.iter_mut().for_each(|(_, wanted)| wanted.head = Some(placeholder));
                let Pushed::Except(also_refused) = send(&kept)? else { return Ok(false) };
                refused.extend(also_refused);
            }
            lock(&this.remote_state).replaced(stale, &refused);
            if !refused.is_empty() {
                lock(&this.pace).note_refusal(false);
            }
            Ok(true)
        })
        .await
    }

    async fn take_turn_to_push(&self) {
        let turn = lock(&self.pace).next_push();
        sleep_until(turn).await;
        lock(&self.pace).note_push();
    }

    /// `false` if the remote has moved, and must be fetched first. On the last try, that counts as a refusal.
    async fn push(self: &Arc<Self>, round: Round, is_last_try: bool) -> Result<bool> {
        let retries = match round {
            Round::Asked => usize::MAX,
            Round::Background | Round::Nudged => lock(&self.pace).retry_is_due().into(),
            Round::Fetch | Round::Last => 0,
        };
        let batches = self.on_thread(move |this| {
            let (store, heads) = (&this.catalog.store, this.catalog.store.heads()?);
            lock(&this.remote_state).keep_only(&heads);
            let remote_state = lock(&this.remote_state).clone();
            Ok(remote_state.batches(store, heads, retries))
        });
        let batches = batches.await?;
        // Also with nothing to send, so that a remote that shows all it has does not pass for sound.
        if round != Round::Last || !batches.is_empty() {
            self.on_thread(|this| this.destination.check_private()).await?;
        }
        for batch in batches {
            if round != Round::Last {
                self.take_turn_to_push().await;
            }
            let branches: Vec<_> = batch.iter().map(|update| (update.branch.clone(), update.head)).collect();
            let pushed =
                self.on_thread(move |this| match this.catalog.store.push(&this.remote, &branches)? {
                    Pushed::Behind if is_last_try => {
                        Ok(Pushed::none_of(&branches, "the remote has other commits on that branch"))
                    }
                    pushed => Ok(pushed),
                });
            let Pushed::Except(refused) = pushed.await? else { return Ok(false) };
            tracing::info!(branches = batch.len(), refused = refused.len(), "pushed to the backup");
            let is_narrowing = lock(&self.remote_state).pushed(batch, &refused);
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
