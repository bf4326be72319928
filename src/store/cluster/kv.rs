//! Small JSON files that a cluster's nodes share, on branches of their own under `cluster/`.

use std::collections::BTreeMap;

use git2::Oid;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::backoff;
use crate::base::error::{Error, Result};
use crate::base::ids::MemoryPath;
use crate::store::transaction::signature;
use crate::store::{Branch, Files, GitState, Head, Store};

pub(super) const KV_REFS: &str = "refs/heads/cluster/";
/// It holds the cluster's id, the tokens, and which users were deleted.
pub const SERVER_KV: &str = "server";
pub(super) const CLUSTER_ID: &str = "id";
/// Starts each commit's message. The number rises even where the history is cut.
const VERSION: &str = "Version ";
const ATTEMPTS: u64 = 30;

pub struct ClusterKvRef<'a> {
    store: &'a Store,
    name: &'a str,
    is_nested: bool,
}

/// One state of a key-value branch, with the changes that were made to it since.
pub struct ClusterKv<'a> {
    branch: Branch<'a>,
    tip: Option<GitState>,
    changes: Files,
    keeps_history: bool,
}

impl Store {
    pub fn kv<'a>(&'a self, name: &'a str) -> ClusterKvRef<'a> {
        ClusterKvRef { store: self, name, is_nested: false }
    }

    /// For a caller who may be behind the gate already, and so must not queue behind a sweep.
    pub(super) fn nested_kv<'a>(&'a self, name: &'a str) -> ClusterKvRef<'a> {
        ClusterKvRef { store: self, name, is_nested: true }
    }

    /// Those in the cache whose names start like this.
    pub fn kv_heads(&self, start: &str) -> Result<BTreeMap<String, Head>> {
        let refs = self.refs(&format!("{KV_REFS}{start}"))?.into_iter();
        Ok(refs.map(|(name, commit)| (name[KV_REFS.len()..].to_owned(), Head(commit))).collect())
    }
}

impl Branch<'_> {
    /// Whether `ours` is a later state of the same key-value branch, of the same cluster.
    pub(super) fn is_later_kv(&self, ours: Oid, theirs: Option<Oid>) -> Result<bool> {
        let id = theirs.map(|theirs| self.file_at(theirs, CLUSTER_ID)).transpose()?.flatten();
        Ok(self.version(Some(ours))? > self.version(theirs)? && self.file_at(ours, CLUSTER_ID)? == id)
    }

    fn version(&self, commit: Option<Oid>) -> Result<u64> {
        let Some(commit) = commit else { return Ok(0) };
        let message = String::from_utf8_lossy(self.repo.find_commit(commit)?.message_bytes()).into_owned();
        Ok(message.trim().strip_prefix(VERSION).and_then(|number| number.parse().ok()).unwrap_or(0))
    }
}

impl<'a> ClusterKvRef<'a> {
    /// As the remote has it now.
    pub fn read(&self) -> Result<ClusterKv<'a>> {
        let branch = self.branch()?;
        branch.follow()?;
        ClusterKv::of(branch)
    }

    pub fn cached(&self) -> Result<ClusterKv<'a>> {
        ClusterKv::of(self.branch()?)
    }

    /// Pushes what `change` does to the newest state. It may run more than once.
    pub fn change<T>(&self, change: impl Fn(&mut ClusterKv) -> Result<T>) -> Result<T> {
        let mut kv = self.cached()?;
        let _editing = self.store.shared.as_ref().map(|shared| shared.editing.lock(self.name));
        for attempt in 1..=ATTEMPTS {
            kv.branch.follow()?;
            kv = ClusterKv::of(kv.branch)?;
            let value = change(&mut kv)?;
            if kv.commit()? {
                return Ok(value);
            }
            backoff::after_lost_race(attempt);
        }
        Err(Error::Cluster("other nodes keep changing the same records; try again".into()))
    }

    fn branch(&self) -> Result<Branch<'a>> {
        let gate = if self.is_nested { self.store.gate.read_recursive() } else { self.store.gate.read() };
        self.store.open_branch(KV_REFS, self.name.to_owned(), Some(gate))
    }
}

impl<'a> ClusterKv<'a> {
    fn of(branch: Branch<'a>) -> Result<Self> {
        Ok(Self { tip: branch.tip()?, branch, changes: Files::new(), keeps_history: true })
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Ok(path) = MemoryPath::new(name) else { return Ok(None) };
        let json = match (self.changes.get(&path), &self.tip) {
            (Some(changed), _) => changed.clone(),
            (None, Some(tip)) => self.branch.read(tip, &path)?.map(String::into_bytes),
            (None, None) => None,
        };
        let parsed = json.map(|json| serde_json::from_slice(&json)).transpose();
        parsed.map_err(|cause| Error::storage(format!("{name} on {}: {cause}", self.branch.reference())))
    }

    /// The files that the folder had before any change and still has, with their whole names.
    pub fn all<T: DeserializeOwned>(&self, folder: &str) -> Result<Vec<(String, T)>> {
        let files = self.tip.as_ref().map(|tip| self.branch.files_in(tip, folder)).transpose()?;
        let names = files.into_iter().flatten().map(|file| format!("{folder}/{file}"));
        names.filter_map(|name| self.get(&name).transpose().map(|value| Ok((name, value?)))).collect()
    }

    pub fn put(&mut self, name: &str, value: &impl Serialize) {
        self.changes.insert(MemoryPath::known(name), Some(serde_json::json!(value).to_string().into()));
    }

    pub fn remove(&mut self, name: &str) {
        self.changes.insert(MemoryPath::known(name), None);
    }

    /// Drops the earlier states, from every node's cache too.
    pub fn cut_history(&mut self) {
        self.keeps_history = false;
    }

    fn commit(&self) -> Result<bool> {
        let (branch, old) = (&self.branch, self.tip.as_ref());
        let blobs = branch.write_blobs(&self.changes)?;
        let edits: Vec<_> = blobs.iter().map(|(path, blob)| (path.as_str(), *blob)).collect();
        let tree = branch.write_tree(old.map(|tip| tip.tree), &edits)?;
        let Some(tree) = tree.filter(|tree| Some(*tree) != old.map(|tip| tip.tree)) else { return Ok(true) };
        let parent = old.filter(|_| self.keeps_history).map(|tip| branch.repo.find_commit(tip.commit));
        let (parent, nobody) = (parent.transpose()?, signature(chrono::Utc::now().timestamp())?);
        let message = format!("{VERSION}{}\n", branch.version(old.map(|tip| tip.commit))?.saturating_add(1));
        let commit = branch.write_commit([&nobody; 2], &message, tree, &Vec::from_iter(&parent))?;
        let owe_sweep = || if self.keeps_history { Ok(()) } else { branch.store.owe_sweep() };
        owe_sweep()?;
        let has_moved = branch.swap(old.map(|tip| tip.commit), commit)?;
        owe_sweep().map(|()| has_moved)
    }
}
