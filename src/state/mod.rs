//! Each user's memory in parsed form, and the one way to change it.
//!
//! Reads get an immutable [`View`] and never wait for a write. Writes fill a [`Draft`] under the user's commit
//! lock, which is never held across a model call. Views are a bounded cache of git and hold nothing else.

mod adoption;
mod advancing;
mod cache;
mod draft;
mod edited_facts;
mod hand_edits;
mod indexed;
mod indexed_session;
mod indexes;
mod migration;
mod moving;
mod naming;
mod narrowing;
mod parsed_session;
mod past;
mod pull;
mod replace;
mod rewording;
mod stored_ids;
mod talk;
mod topics;
mod undo;
mod vectors;
mod verdict_cache;
mod view;
mod volumes;
mod withdrawals;
mod written;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, TryLockError};
use std::time::{Duration, Instant, SystemTime};

use chrono::{DateTime, NaiveDate, Utc};
use tokio::sync::{Semaphore, broadcast, watch};

use self::cache::Views;
pub use self::draft::{Draft, Staging, json_file};
pub use self::indexed::IndexedEntity;
pub use self::indexed_session::{IndexedSession, turn_hash};
pub use self::naming::Directory;
pub use self::replace::{Replacing, Successor};
pub use self::talk::Talk;
pub use self::topics::within_a_sentence;
pub use self::undo::{KEPT_APART_FILE, LISTING_SUBJECT};
pub use self::vectors::{Backlog, SharedVectors};
pub use self::verdict_cache::VerdictCache;
pub use self::view::{SessionState, View, read_entity};
pub use self::withdrawals::LineFilter;
pub use self::written::Written;
use crate::base::backoff;
use crate::base::dates::Clock;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::text::encoding::read_history;
use crate::base::threads::{blocking, lock, yielding};
use crate::document::layout::HIDDEN_FOLDER;
use crate::document::metadata::Filters;
use crate::document::ontology::Ontology;
use crate::store::{Branch, Files, GitState, History, Store, StoreSettings, Transaction, patch};

/// How long reads trust that nobody edited the worktree or moved the branch.
const RECHECK_AFTER: Duration = Duration::from_secs(2);
/// The ref moves under us only when a person or another node commits at the same moment.
const SWAP_ATTEMPTS: u64 = 30;
/// Others wait without a thread, so that threads, memory and descriptors are left for reads.
const WRITES_AT_ONCE: usize = 32;
/// A listener who is further behind has to look at every user.
const CHANGES_KEPT: usize = 4096;

pub struct CatalogSettings {
    pub store: StoreSettings,
    pub ontology: Arc<Ontology>,
    pub cache_bytes: u64,
    pub clock: Clock,
}

pub struct Catalog {
    pub store: Store,
    pub ontology: Arc<Ontology>,
    /// Signals each commit, whoever it is for.
    pub commits: watch::Sender<()>,
    /// Names each user whose memory has changed; or with `None` says that anyone's may have.
    pub changes: broadcast::Sender<Option<UserId>>,
    pub clock: Clock,
    /// Names each user who may have sessions to [shelve](Self::shelve).
    pub unshelved: broadcast::Sender<UserId>,
    views: Views,
    writers: Arc<Semaphore>,
    /// Never evicted: a lock must outlive the view that it guards.
    users: Mutex<HashMap<UserId, Arc<Slot>>>,
}

#[derive(Default)]
struct Slot {
    /// Where writes wait their turn before they take a thread.
    queue: Arc<tokio::sync::Mutex<()>>,
    /// The commit lock. It holds the time when the worktree was last searched for edits.
    writing: Mutex<Option<SystemTime>>,
    /// Set under the commit lock only, so that a slow reader cannot put an older state back.
    tip: Mutex<Option<(GitState, Instant)>>,
    /// Held while a view is made from nothing, so that readers who arrive together share the work.
    loading: Mutex<()>,
    /// Held while the file of embeddings or a volume is written.
    indexes: Mutex<()>,
}

impl Catalog {
    pub fn open(settings: CatalogSettings) -> Result<Self> {
        let catalog = Self {
            store: Store::open(&settings.store)?,
            commits: watch::Sender::new(()),
            changes: broadcast::Sender::new(CHANGES_KEPT),
            ontology: settings.ontology,
            clock: settings.clock,
            unshelved: broadcast::Sender::new(CHANGES_KEPT),
            // A quarter is left for libgit2's own caches, which fill during a repack.
            views: Views::new(settings.cache_bytes / 4 * 3),
            writers: Arc::new(Semaphore::new(WRITES_AT_ONCE)),
            users: Mutex::default(),
        };
        catalog.adopt_volume()?;
        Ok(catalog)
    }

    pub fn now(&self) -> DateTime<Utc> {
        (self.clock)()
    }

    /// In the time zone of the view's user.
    pub fn today(&self, view: &View) -> NaiveDate {
        view.settings.day_at(self.now())
    }

    pub fn loaded_users(&self) -> u64 {
        self.views.count()
    }

    /// Runs `read` on a blocking thread, on the newest state or on the commit `at` of the user's own history.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        user: &UserId,
        at: Option<String>,
        read: impl FnOnce(&Arc<View>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let user = user.clone();
        blocking(move || {
            let view = this.newest(&user)?;
            let Some((at, tip)) = at.zip(view.git_state.as_ref()) else { return read(&view) };
            let branch = this.store.branch(&user)?;
            read(&Arc::new(view.advanced(&branch, branch.ancestor(tip, &at)?)?))
        })
        .await
    }

    /// The same, for what is shown to a caller: within the filters, and without what has expired.
    pub async fn read_current<T: Send + 'static>(
        self: &Arc<Self>,
        user: &UserId,
        at: Option<String>,
        filters: Filters,
        read: impl FnOnce(&Arc<View>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let now = self.now();
        self.read(user, at, move |view| read(&view.narrowed(&filters, now))).await
    }

    pub async fn view(self: &Arc<Self>, user: &UserId) -> Result<Arc<View>> {
        self.read(user, None, |view| Ok(view.clone())).await
    }

    /// Even if their memory is damaged. It blocks.
    pub fn has(&self, user: &UserId) -> Result<bool> {
        let branch = self.store.branch_to_write(user)?;
        branch.follow().and_then(|()| branch.exists())
    }

    /// In a cluster, brings the whole cache up to date. It blocks.
    pub fn follow_all(&self) -> Result<()> {
        if self.store.follow_all()? {
            self.announce(None);
        }
        Ok(())
    }

    /// For an erasure that another node has made.
    #[cfg(feature = "cluster")]
    pub fn drop_view(&self, user: &UserId) {
        self.views.remove(user);
    }

    /// Fails if the user's newest commit cannot be read. It leaves the cache alone, and blocks.
    pub fn parse_afresh(&self, user: &UserId) -> Result<()> {
        let branch = self.store.branch(user)?;
        branch.tip()?.map_or(Ok(()), |tip| self.empty_view(user).advanced(&branch, tip).map(drop))
    }

    /// The user's newest commit, which pushes nobody out of the cache. It blocks.
    pub fn peek(&self, user: &UserId) -> Result<Arc<View>> {
        let branch = self.store.branch(user)?;
        let tip = branch.tip()?.ok_or_else(|| Error::UnknownUser(user.clone()))?;
        match self.views.get(user) {
            Some(known) if known.is_at(&tip) => Ok(known),
            Some(known) => known.advanced(&branch, tip).map(Arc::new),
            None => self.load(user, &branch, tip).map(Arc::new),
        }
    }

    /// The commits that lead up to the view. It blocks.
    pub fn history(&self, view: &View) -> Result<History<'_>> {
        Ok(self.store.branch(&view.user)?.history(view.tip()?.clone()))
    }

    /// Commits what `change` does to a draft of the newest state, and gives the state after it.
    ///
    /// `change` may run more than once. If it fails, nothing is stored. If the user does not exist it gets an
    /// empty draft, and changing that creates the user.
    pub async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        user: &UserId,
        change: impl Fn(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<(T, Arc<View>)> {
        let slot = self.slot(user);
        // The locks are always taken in this order: the user's queue, a writer's permit, the commit lock, the gate.
        let place_in_queue = slot.queue.clone().lock_owned().await;
        let permit = self.writers.clone().acquire_owned().await;
        let this = self.clone();
        let user = user.clone();
        yielding(move || {
            let _place_in_queue = place_in_queue;
            let _permit = permit;
            let mut scanned = lock(&slot.writing);
            let branch = this.store.branch_to_write(&user)?;
            for attempt in 1..=SWAP_ATTEMPTS {
                let view = this.take_in_hand_edits(&user, &branch, &slot, &mut scanned)?;
                let mut draft = Draft::new(view.clone(), this.now());
                let value = change(&mut draft).inspect_err(|_| this.release_if_unused(&view))?;
                if let Some(view) = this.commit(&branch, &slot, draft)? {
                    return Ok((value, view));
                }
                backoff::after_lost_race(attempt);
            }
            Err(keeps_changing(&user))
        })
        .await
    }

    /// Takes back a draft's checkpoints, and gives what they would have done to the Markdown, as a unified diff.
    pub fn dry_run_diff(&self, draft: &mut Draft) -> Result<String> {
        let files: Files = draft.checkpoints.drain(..).flat_map(|(_, files)| files).collect();
        draft.reset();
        let branch = self.store.branch(&draft.user)?;
        let mut diff = String::new();
        for (path, new) in files.iter().filter(|(path, _)| !path.is_under(HIDDEN_FOLDER)) {
            let (old, new) = (draft.read(&branch, path)?, new.as_deref().map(read_history));
            diff.push_str(&patch(path, old.as_deref(), new.as_deref())?);
        }
        Ok(diff)
    }

    fn newest(&self, user: &UserId) -> Result<Arc<View>> {
        let unknown = || Error::UnknownUser(user.clone());
        if self.store.cluster_id().is_some() {
            let branch = self.store.branch_to_write(user)?;
            branch.follow()?;
            let view = self.view_of(user, &branch, branch.tip()?.ok_or_else(unknown)?)?;
            if view.has_state {
                return Ok(view);
            }
        }
        let known = lock(&self.users).get(user).and_then(|slot| lock(&slot.tip).clone());
        if let Some((tip, _)) = known.filter(|(_, checked)| checked.elapsed() < RECHECK_AFTER) {
            let cached = self.views.get(user).filter(|view| view.is_at(&tip));
            return cached.map_or_else(|| self.view_of(user, &self.store.branch(user)?, tip), Ok);
        }
        let writable = self.store.try_branch_to_write(user)?;
        let may_write = writable.is_some();
        let branch = writable.map_or_else(|| self.store.branch(user), Ok)?;
        branch.tip()?.ok_or_else(unknown)?;
        let slot = self.slot(user);
        let idle = match slot.writing.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(guard)) => Some(guard.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        };
        let idle = idle.filter(|_| may_write);
        match idle.map(|mut scanned| self.take_in_settled_edits(user, &branch, &slot, &mut scanned)) {
            Some(Ok(view)) => return view.tip().map(|_| view.clone()),
            Some(Err(error)) => tracing::warn!(%user, %error, "edits in the worktree could not be committed"),
            None => {}
        }
        self.view_of(user, &branch, branch.tip()?.ok_or_else(unknown)?)
    }

    /// `None` if the branch moved since the draft began.
    fn commit(&self, branch: &Branch, slot: &Slot, draft: Draft) -> Result<Option<Arc<View>>> {
        let base = draft.base().clone();
        let mut transaction = branch.transaction(base.git_state.clone(), self.now());
        draft.write_to(&mut transaction)?;
        self.finish(branch, slot, &base, &transaction)
    }

    /// A draft for the transaction's next commit. `None` while it has none.
    fn draft_after(
        &self,
        branch: &Branch,
        earlier: &View,
        transaction: &Transaction,
    ) -> Result<Option<Draft>> {
        let view = transaction.head().map(|head| earlier.advanced(branch, head.clone())).transpose()?;
        Ok(view.map(|view| Draft::new(Arc::new(view), self.now())))
    }

    /// Finishes a transaction that began at `base`. `None` if the branch has moved since.
    fn finish(
        &self,
        branch: &Branch,
        slot: &Slot,
        base: &Arc<View>,
        transaction: &Transaction,
    ) -> Result<Option<Arc<View>>> {
        let changed = |head: &&GitState| base.git_state.as_ref().is_none_or(|old| !old.is_same(head));
        let Some(tip) = transaction.head().filter(changed).cloned() else { return Ok(Some(base.clone())) };
        // Parsed before the swap, so that no error can be reported for a change that was made.
        let view = Arc::new(base.advanced(branch, tip.clone())?);
        if !transaction.finish()? {
            return Ok(None);
        }
        self.publish_view(branch, slot, &view, &tip);
        Ok(Some(view))
    }

    /// Tells readers, the backup and the worktree that the ref has moved.
    fn publish_view(&self, branch: &Branch, slot: &Slot, view: &Arc<View>, tip: &GitState) {
        self.keep(view);
        *lock(&slot.tip) = Some((tip.clone(), Instant::now()));
        self.announce(Some(&view.user));
        if let Err(error) = branch.keep_if_unseen(tip).and_then(|()| branch.check_out(tip)) {
            tracing::warn!(user = %view.user, %error, "the worktree could not be refreshed");
        }
    }

    fn announce(&self, user: Option<&UserId>) {
        self.commits.send_replace(());
        // It fails only if nobody listens.
        let _ = self.changes.send(user.cloned());
    }

    fn view_of(&self, user: &UserId, branch: &Branch, tip: GitState) -> Result<Arc<View>> {
        if let Some(cached) = self.views.get(user).filter(|view| view.is_at(&tip)) {
            return Ok(cached);
        }
        let slot = self.slot(user);
        let _loading = lock(&slot.loading);
        let view = match self.views.get(user) {
            Some(cached) if cached.is_at(&tip) => return Ok(cached),
            Some(cached) => Arc::new(cached.advanced(branch, tip)?),
            None => Arc::new(self.load(user, branch, tip)?),
        };
        self.keep(&view);
        Ok(view)
    }

    fn keep(&self, view: &Arc<View>) {
        self.views.insert(view.clone());
        self.ask_for_volumes(view);
    }

    /// Of a user who has no memory yet.
    pub fn empty_view(&self, user: &UserId) -> Arc<View> {
        Arc::new(View::empty(user.clone(), self.ontology.clone()))
    }

    fn slot(&self, user: &UserId) -> Arc<Slot> {
        lock(&self.users).entry(user.clone()).or_default().clone()
    }

    /// Refused requests for users who do not exist must not pile up locks.
    fn release_if_unused(&self, view: &View) {
        let mut users = lock(&self.users);
        let only_ours = |slot: &Arc<Slot>| Arc::strong_count(slot) <= 2;
        if view.git_state.is_none() && users.get(&view.user).is_some_and(only_ours) {
            users.remove(&view.user);
        }
    }
}

fn keeps_changing(user: &UserId) -> Error {
    Error::Conflict(format!("The branch of {user} keeps being changed from outside; try again"))
}
