//! In a cluster, a shared remote is the truth and this store is its cache.
//!
//! A ref here is only ever set to where the remote has had it, and a push with a lease takes the place of the swap.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use git2::{Oid, Repository};

use super::objects::remove_all;
use super::remote::user_head;
use super::shelf::{SERVER_SHELF, SHELF_REFS};
use super::{Branch, Head, Pushed, Remote, Replacement, Store, USER_REFS, found};
use crate::error::{Error, Result, lock};
use crate::ids::{UserId, random_id};

/// In a store that is a cache. It holds the cluster's id.
const MARKER: &str = "diffmem-cluster";
const ID: &str = "id";
/// From this many branches on, one download of them all is cheaper than one for each.
const MANY: usize = 16;

type Refs = BTreeMap<String, Oid>;
/// Is told of a user whose history was erased on another node, and whether they were deleted.
pub type ErasureListener = Box<dyn Fn(&UserId, bool) -> Result<()> + Send + Sync>;

pub(super) struct Shared {
    remote: Remote,
    id: OnceLock<String>,
    /// With the time at which it was asked for.
    listing: Mutex<Option<(Instant, Result<Arc<Refs>, String>)>>,
    /// Held from a push or download until the ref is set, so that no older state is put back.
    moving: Stripes,
    pub editing: Stripes,
    listener: OnceLock<ErasureListener>,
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
        let (id, listing, listener) = Default::default();
        Self { remote, id, listing, moving: Stripes::new(), editing: Stripes::new(), listener }
    }

    /// The remote's refs as they are now. Callers who wait together share one request.
    fn listing(&self) -> Result<Arc<Refs>> {
        let (asked, mut last) = (Instant::now(), lock(&self.listing));
        let fresh = last.take().filter(|(started, _)| *started > asked).unwrap_or_else(|| {
            let started = Instant::now();
            let listed = self.remote.list().and_then(|refs| self.checked(refs));
            (started, listed.map(Arc::new).map_err(|error| error.to_string()))
        });
        last.insert(fresh).1.clone().map_err(Error::Cluster)
    }

    /// A remote that was emptied by mistake must not empty every cache too.
    fn checked(&self, refs: Vec<(String, Oid)>) -> Result<Refs> {
        let (refs, server) = (Refs::from_iter(refs), format!("{SHELF_REFS}{SERVER_SHELF}"));
        if self.id.get().is_some() && !refs.contains_key(&server) {
            return Err(Error::Cluster(format!("the cluster's remote has lost {server}; restore it")));
        }
        Ok(refs)
    }
}

impl Store {
    /// Makes sure that the folder and the remote belong together, and founds the cluster if the remote is new.
    pub(super) fn meet_cluster(&self) -> Result<()> {
        let marker = self.storage.join(MARKER);
        let known = fs::read_to_string(&marker).ok().filter(|id| !id.is_empty());
        let refuse =
            |variable, why| Err(Error::setting(variable, format!("{} {why}", self.storage.display())));
        let shared = match (&self.shared, &known) {
            (None, None) => return Ok(()),
            (None, Some(_)) => {
                return refuse("EXECUTOR", "is a cluster's cache, so it must be temporal");
            }
            (Some(_), None) if !self.is_empty()? => {
                return refuse(
                    "EXECUTOR",
                    "holds users of its own; copy them with `diffmem join`, and give the node an empty folder",
                );
            }
            (Some(shared), _) => shared,
        };
        known.clone().map(|id| shared.id.set(id));
        let id = self.shelf(SERVER_SHELF).change(|shelf| {
            let id = shelf.get(ID)?.unwrap_or_else(random_id);
            shelf.put(ID, &id);
            Ok(id)
        })?;
        if *shared.id.get_or_init(|| id.clone()) != id {
            return refuse("CLUSTER_REMOTE_URL", "is the cache of another cluster");
        }
        if known.is_none() {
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

    /// Brings every branch to where the remote has it, and says whether a user's has moved.
    pub fn follow_all(&self) -> Result<bool> {
        let Some(shared) = &self.shared else { return Ok(false) };
        let (ours, theirs) = (self.refs("refs/heads/")?, shared.listing()?);
        let differs = |name: &&String| ours.get(*name) != theirs.get(*name);
        let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).filter(differs).collect();
        if names.len() >= MANY {
            let wanted = [USER_REFS, SHELF_REFS].map(|refs| format!("{refs}*"));
            shared.remote.download(&self.repository()?, &wanted, &|| ())?;
        }
        let mut has_moved = false;
        for full in names {
            let split = |refs: &'static str| Some((refs, full.strip_prefix(refs)?));
            let Some((refs, name)) = split(USER_REFS).or(split(SHELF_REFS)) else { continue };
            let branch = self.open_branch(refs, name.to_owned(), Some(self.gate.read()))?;
            branch.catch_up(shared, ours.get(full).copied(), theirs.get(full).copied())?;
            has_moved |= refs == USER_REFS;
        }
        Ok(has_moved)
    }

    pub(super) fn refs(&self, prefix: &str) -> Result<Refs> {
        let mut refs = Refs::new();
        for reference in self.repository()?.references_glob(&format!("{prefix}*"))? {
            let reference = reference?;
            let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
            refs.extend(reference.target().map(|commit| (name, commit)));
        }
        Ok(refs)
    }
}

impl Branch<'_> {
    /// Brings the branch to where the remote has it now. It must have been opened for writing.
    pub fn follow(&self) -> Result<()> {
        let Some(shared) = &self.store.shared else { return Ok(()) };
        let ours = self.head()?;
        self.catch_up(shared, ours, shared.listing()?.get(&self.reference()).copied())
    }

    /// The remote had `listed` some time after we had `known`.
    fn catch_up(&self, shared: &Shared, known: Option<Oid>, listed: Option<Oid>) -> Result<()> {
        if known == listed {
            return Ok(());
        }
        let _moving = shared.moving.lock(&self.reference());
        let (ours, objects) = (self.head()?, self.repo.odb()?);
        let is_usable = ours == listed || (ours == known && listed.is_none_or(|id| objects.exists(id)));
        let theirs = if is_usable { listed } else { self.download(shared)? };
        let epoch = |commit: Option<Oid>| commit.map_or(Ok(0), |commit| self.epoch_of(commit));
        if self.descends(theirs, ours)? && epoch(ours)? == epoch(theirs)? {
            return self.set(theirs);
        }
        let user = ours.and_then(|commit| user_head(&self.repo, &self.reference(), commit));
        if let Some(((user, _), listener)) = user.zip(shared.listener.get()) {
            listener(&user, theirs.is_none())?;
        }
        self.store.owe_sweep()?;
        self.set(theirs)?;
        // A sweep that began in between has not seen it.
        self.store.owe_sweep()
    }

    /// Moves the remote's branch from `old`, and then ours. `false` if it was elsewhere.
    pub(super) fn push(&self, shared: &Shared, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        self.check_attempt(old)?;
        let _moving = shared.moving.lock(&self.reference());
        let wanted = Replacement {
            branch: self.reference().trim_start_matches("refs/heads/").to_owned(),
            lease: Head(old.unwrap_or(Oid::ZERO_SHA1)),
            head: new.map(Head),
        };
        let refusal = match self.store.push_leased(&shared.remote, &[wanted], !self.descends(new, old)?) {
            Ok(Pushed::Except(refused)) => refused.into_values().next().map(Error::Cluster),
            Ok(Pushed::Behind) => Some(Error::Cluster("a branch keeps moving; try again".into())),
            Err(error) => Some(error),
        };
        if let Some(refusal) = refusal {
            // The push may have landed, with only its answer lost.
            let theirs = self.download(shared)?;
            if theirs != new && (new.is_none() || !self.descends(theirs, new)?) {
                return if theirs == old { Err(refusal) } else { Ok(false) };
            }
        }
        self.set(new).map(|()| true)
    }

    /// Gives the remote's commit, and moves no ref.
    ///
    /// libgit2 offers the remote the newest commits of all refs, which would be other users'. So it works in a
    /// scratch repository that has our objects and this branch alone.
    fn download(&self, shared: &Shared) -> Result<Option<Oid>> {
        let (name, store) = (self.reference(), self.store.repository()?);
        let scratch = self.store.storage.join(format!("objects/tmp_fetch_{}", random_id()));
        let download = || {
            ["refs", "objects"].iter().try_for_each(|folder| fs::create_dir_all(scratch.join(folder)))?;
            fs::write(scratch.join("HEAD"), format!("ref: {name}\n"))?;
            let ours = self.head()?.map(|commit| format!("{commit} {name}\n"));
            fs::write(scratch.join("packed-refs"), ours.unwrap_or_default())?;
            let repo = Repository::open_bare(&scratch)?;
            repo.set_odb(&store.odb()?)?;
            shared.checked(shared.remote.download(&repo, std::slice::from_ref(&name), &|| ())?)
        };
        let listed = download();
        remove_all(&scratch)?;
        Ok(listed?.get(&name).copied())
    }

    fn descends(&self, later: Option<Oid>, earlier: Option<Oid>) -> Result<bool> {
        match (later, earlier) {
            (Some(later), Some(earlier)) if later != earlier => {
                Ok(self.repo.graph_descendant_of(later, earlier)?)
            }
            _ => Ok(later.is_some() || earlier.is_none()),
        }
    }

    fn set(&self, commit: Option<Oid>) -> Result<()> {
        let name = self.reference();
        let Some(commit) = commit else {
            return found(self.repo.find_reference(&name))?.map_or(Ok(()), |mut it| self.delete_ref(&mut it));
        };
        self.clear_stale_lock(&self.store.storage.join(format!("{name}.lock")))?;
        self.repo.reference(&name, commit, true, "")?;
        Ok(())
    }
}
