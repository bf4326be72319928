//! In a cluster, a shared remote is the truth and this store is its cache.

mod attempt;
mod following;
mod kv;
mod tombstones;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, mpsc};
use std::time::{Duration, Instant};

use git2::{Oid, Repository};

pub use self::attempt::{Attempt, TURN};
use self::kv::{CLUSTER_ID, KV_REFS};
pub use self::kv::{ClusterKv, SERVER_KV};
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, random_id};
use crate::base::threads::lock;
use crate::store::{Branch, CLUSTER_MARKER, Head, Remote, Store, USER_REFS};

const PROBE: &str = "probe";
/// From this many branches on, one download of them all is cheaper than one for each.
const MANY: usize = 16;
const PATIENCE: Duration = Duration::from_secs(10);
/// Writes that queued behind a silent remote are refused together, and do not each wait for it.
const SILENCE_HOLDS_FOR: Duration = Duration::from_secs(1);

type Refs = BTreeMap<String, Oid>;
/// It serves those who asked before that time.
type Listing = (Instant, Result<Arc<Refs>, String>);
/// Is told of a user whose history was erased on another node, and whether they were deleted.
pub type ErasureListener = Box<dyn Fn(&UserId, bool) -> Result<()> + Send + Sync>;
/// Given our history of a user and the remote's, makes a commit that descends from both.
pub type Joiner = Box<dyn Fn(&Branch, &UserId, Head, Head) -> Result<Head> + Send + Sync>;

pub(super) struct Shared {
    pub remote: Remote,
    id: OnceLock<String>,
    listing: Mutex<Option<Listing>>,
    /// Held from a push or download until the ref is set, so that no older state is put back.
    pub moving: Stripes,
    pub editing: Stripes,
    pub listener: OnceLock<ErasureListener>,
    pub joiner: OnceLock<Joiner>,
}

/// A fixed number of locks for any number of names.
pub(super) struct Stripes([Mutex<()>; 256], RandomState);

impl Stripes {
    fn new() -> Self {
        Self(std::array::from_fn(|_| Mutex::new(())), RandomState::new())
    }

    pub fn lock(&self, name: &str) -> MutexGuard<'_, ()> {
        lock(&self.0[self.1.hash_one(name) as usize % self.0.len()])
    }
}

impl Shared {
    pub fn new(remote: Remote) -> Self {
        let (id, listing, listener, joiner) = Default::default();
        Self { remote, id, listing, moving: Stripes::new(), editing: Stripes::new(), listener, joiner }
    }

    /// The remote's refs as they are now. Callers who wait together share one request.
    pub fn listing(&self) -> Result<Arc<Refs>> {
        let (asked, mut last) = (Instant::now(), lock(&self.listing));
        let fresh = last.take().filter(|(until, _)| *until > asked).unwrap_or_else(|| {
            // libgit2 has one timeout for all remotes, which is made for a slow backup.
            let (started, remote, (tell, answer)) = (Instant::now(), self.remote.clone(), mpsc::channel());
            std::thread::spawn(move || tell.send(remote.list()));
            let Ok(listed) = answer.recv_timeout(PATIENCE) else {
                let why = format!("the cluster's git remote is unavailable: no answer in {PATIENCE:?}");
                return (Instant::now() + SILENCE_HOLDS_FOR, Err(why));
            };
            (
                started,
                listed.and_then(|refs| self.checked(refs)).map(Arc::new).map_err(|error| error.to_string()),
            )
        });
        last.insert(fresh).1.clone().map_err(Error::Cluster)
    }

    pub fn download(&self, repo: &Repository, wanted: &[String]) -> Result<Refs> {
        self.checked(self.remote.download(repo, wanted, &|| ())?)
    }

    /// A remote that was emptied by mistake must not empty every cache too.
    fn checked(&self, refs: Vec<(String, Oid)>) -> Result<Refs> {
        let (refs, server) = (Refs::from_iter(refs), format!("{KV_REFS}{SERVER_KV}"));
        if self.id.get().is_some() && !refs.contains_key(&server) {
            return Err(Error::Cluster(format!("the cluster's remote has lost {server}; restore it")));
        }
        Ok(refs)
    }
}

impl Store {
    /// Makes sure that the folder and the remote belong together, and founds the cluster if the remote is new.
    pub(super) fn meet_cluster(&self) -> Result<()> {
        let marker = self.storage.join(CLUSTER_MARKER);
        let known = fs::read_to_string(&marker).ok().filter(|id| !id.is_empty());
        let refuse =
            |variable, why| Err(Error::setting(variable, format!("{} {why}", self.storage.display())));
        let shared = match (&self.shared, &known) {
            (None, _) => return self.check_is_no_cache(),
            (Some(_), None) if !self.is_empty()? => {
                return refuse(
                    "EXECUTOR",
                    "holds users of its own; copy them with `diffmem join`, and give the node an empty folder",
                );
            }
            (Some(shared), _) => shared,
        };
        known.clone().map(|id| shared.id.set(id));
        let id = self.kv(SERVER_KV).change(|kv| {
            let id = kv.get(CLUSTER_ID)?.unwrap_or_else(random_id);
            kv.put(CLUSTER_ID, &id);
            Ok(id)
        })?;
        if *shared.id.get_or_init(|| id.clone()) != id {
            return refuse("CLUSTER_REMOTE_URL", "is the cache of another cluster");
        }
        if known.is_none() {
            // A remote that refuses forced pushes shows now, and not halfway through an erasure.
            self.kv(SERVER_KV).change(|kv| {
                kv.put(PROBE, &random_id());
                kv.cut_history();
                Ok(())
            })?;
            fs::write(&marker, id)?;
            fs::File::open(marker)?.sync_all()?;
        }
        Ok(())
    }

    /// `None` unless this store is a cache.
    pub fn cluster_id(&self) -> Option<&str> {
        self.shared.as_ref()?.id.get().map(String::as_str)
    }

    /// The listener runs before the branch moves, so a crash cannot skip it.
    pub fn on_erasure_elsewhere(&self, listener: ErasureListener) {
        self.shared.as_ref().map(|shared| shared.listener.set(listener));
    }

    /// The joiner runs while the branch is locked, so it must take no lock of its own.
    pub fn on_parting(&self, joiner: Joiner) {
        self.shared.as_ref().map(|shared| shared.joiner.set(joiner));
    }

    /// Brings every branch to where the remote has it, and says whether a user's has moved.
    pub fn follow_all(&self) -> Result<bool> {
        let Some(shared) = &self.shared else { return Ok(false) };
        let (ours, theirs) = (self.refs("refs/heads/")?, shared.listing()?);
        let differs = |name: &&String| ours.get(*name) != theirs.get(*name);
        let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).filter(differs).collect();
        if names.len() >= MANY {
            let wanted = [USER_REFS, KV_REFS].map(|refs| format!("{refs}*"));
            shared.download(&self.repository()?, &wanted)?;
        }
        let mut has_moved = false;
        for full in names {
            let split = |refs: &'static str| Some((refs, full.strip_prefix(refs)?));
            let Some((refs, name)) = split(USER_REFS).or(split(KV_REFS)) else { continue };
            let branch = self.open_branch(refs, name.to_owned(), Some(self.gate.read()))?;
            branch.catch_up(shared, ours.get(full).copied(), theirs.get(full).copied())?;
            has_moved |= refs == USER_REFS;
        }
        Ok(has_moved)
    }
}
