//! Writing: commits are built from trees and stay invisible until one swap of the ref shows them all.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, NaiveDate, Utc};
use foldhash::fast::RandomState;
use git2::{ErrorCode, FileMode, ObjectType, Oid, Signature, Time};
use serde::{Deserialize, Serialize};

use super::git_state::{Blob, GitState};
use super::listing::{Listing, spliced};
use super::{Branch, Operation};
use crate::base::error::Result;
use crate::base::ids::{MemoryPath, SessionId, UserId};
use crate::base::text;

/// A loose object is synced by itself, and a pack only once.
const FILES_WORTH_A_PACK: usize = 100;

/// The new content of each file, or `None` to remove it.
pub type Files = BTreeMap<MemoryPath, Option<Vec<u8>>>;
pub(super) type Blobs = BTreeMap<MemoryPath, Option<Blob>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    pub subject: String,
    /// `None` until the change is described.
    pub operation: Option<Operation>,
    /// Names the operation in the ledgers. Unlike a commit id, it survives a rewrite of history.
    pub op: String,
    pub session: Option<SessionId>,
    /// The author date: when it was said, not when it was stored.
    pub date: NaiveDate,
    /// The operations that it takes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<String>,
}

/// Dropping it discards its commits.
pub struct Transaction<'a> {
    pub(super) branch: &'a Branch<'a>,
    base: Option<Oid>,
    pub(super) head: Option<GitState>,
    now: DateTime<Utc>,
}

impl<'a> Branch<'a> {
    /// With no `base`, the first commit starts the user's history.
    pub fn transaction(&'a self, base: Option<GitState>, now: DateTime<Utc>) -> Transaction<'a> {
        Transaction { branch: self, base: base.as_ref().map(|base| base.commit), head: base, now }
    }

    /// `false` if the ref was not at `old`.
    pub(super) fn swap(&self, old: Option<Oid>, new: Oid) -> Result<bool> {
        #[cfg(feature = "cluster")]
        if let Some(shared) = &self.store.shared {
            return self.push(shared, old, Some(new));
        }
        let name = self.reference();
        self.clear_stale_lock(&self.store.storage.join(format!("{name}.lock")))?;
        let swapped = match old {
            Some(old) => self.repo.reference_matching(&name, new, true, old, ""),
            None => self.repo.reference(&name, new, false, ""),
        };
        match swapped {
            Ok(_) => Ok(true),
            Err(cause) if matches!(cause.code(), ErrorCode::Modified | ErrorCode::Exists) => Ok(false),
            Err(cause) => Err(cause.into()),
        }
    }

    /// By its author and its committer. libgit2's own call reports success when it could not write the commit.
    pub(super) fn write_commit(
        &self,
        by: [&Signature; 2],
        message: &str,
        tree: Oid,
        parents: &[&git2::Commit],
    ) -> Result<Oid> {
        let commit =
            self.repo.commit_create_buffer(by[0], by[1], message, &self.repo.find_tree(tree)?, parents)?;
        Ok(self.noted(self.repo.odb()?.write(ObjectType::Commit, &commit)?))
    }

    pub(super) fn write_blob(&self, bytes: &[u8]) -> Result<Blob> {
        Ok(Blob(self.noted(self.repo.blob(bytes)?)))
    }

    pub(super) fn write_blobs(&self, files: &Files) -> Result<Blobs> {
        let writes_to_disk = self.keeps_objects.is_some() && self.unpacked.is_none();
        if files.len() < FILES_WORTH_A_PACK || !writes_to_disk {
            return self.write_each_blob(files);
        }
        let packer = self.store.open_branch(self.refs, self.name.clone(), None)?;
        let packer = Branch { unpacked: Some(Default::default()), ..packer }.in_memory()?;
        let blobs = packer.write_each_blob(files)?;
        packer.write_unpacked()?;
        self.repo.odb()?.refresh()?;
        Ok(blobs)
    }

    fn write_each_blob(&self, files: &Files) -> Result<Blobs> {
        let write = |file: &Option<Vec<u8>>| file.as_deref().map(|bytes| self.write_blob(bytes)).transpose();
        files.iter().map(|(path, file)| Ok((path.clone(), write(file)?))).collect()
    }

    /// Applies edits, in path order, to a tree. `None` if that leaves it empty.
    pub(super) fn write_tree<'e>(
        &self,
        tree: Option<Oid>,
        edits: &[(&'e str, Option<Blob>)],
    ) -> Result<Option<Oid>> {
        if edits.is_empty() {
            return Ok(tree);
        }
        let database = self.repo.odb()?;
        let listing = Listing::read(&database, tree)?;
        let mut entries = listing.entries()?;
        let mut changed: HashMap<&[u8], _, RandomState> = HashMap::default();
        let folder = |path: &'e str| path.split_once('/').map(|(folder, _)| folder);
        for group in edits.chunk_by(|a, b| folder(a.0).is_some() && folder(a.0) == folder(b.0)) {
            let (name, id, mode) = match folder(group[0].0) {
                None => (group[0].0, group[0].1.map(|blob| blob.0), FileMode::Blob),
                Some(name) => {
                    let old =
                        entries.iter().find(|entry| entry.name() == name.as_bytes() && entry.is_folder());
                    let old = old.filter(|_| !changed.contains_key(name.as_bytes()));
                    let inner: Vec<_> =
                        group.iter().map(|(path, blob)| (&path[name.len() + 1..], *blob)).collect();
                    (name, self.write_tree(old.map(|entry| entry.id()), &inner)?, FileMode::Tree)
                }
            };
            changed.insert(name.as_bytes(), id.map(|id| (name, id, mode)));
        }
        entries.retain(|entry| !changed.contains_key(entry.name()));
        let added: Vec<_> = changed.into_values().flatten().collect();
        // It refuses the names that git would, and an object that is not there.
        let mut checker = self.repo.treebuilder(None)?;
        added.iter().try_for_each(|(name, id, mode)| checker.insert(name, *id, (*mode).into()).map(drop))?;
        let bytes = spliced(&entries, added);
        Ok((!bytes.is_empty())
            .then(|| database.write(ObjectType::Tree, &bytes))
            .transpose()?
            .map(|tree| self.noted(tree)))
    }
}

impl Transaction<'_> {
    pub fn head(&self) -> Option<&GitState> {
        self.head.as_ref()
    }

    /// For a user who has no state yet.
    pub fn first_epoch(&self, user: &UserId) -> Result<u64> {
        self.branch.store.deleted_at(user)
    }

    /// Adds a commit, unless it would change nothing.
    pub fn commit(&mut self, commit: &Commit, files: &Files) -> Result<()> {
        self.commit_blobs(commit, &self.branch.write_blobs(files)?)
    }

    pub(super) fn commit_blobs(&mut self, commit: &Commit, blobs: &Blobs) -> Result<()> {
        let repo = &self.branch.repo;
        let old = self.head.as_ref().map(|head| head.tree);
        let edits: Vec<_> = blobs.iter().map(|(path, blob)| (path.as_str(), *blob)).collect();
        let Some(tree) = self.branch.write_tree(old, &edits)?.filter(|tree| Some(*tree) != old) else {
            return Ok(());
        };
        let parent = self.head.as_ref().map(|head| repo.find_commit(head.commit)).transpose()?;
        self.commit_tree(commit, tree, &parent.iter().collect::<Vec<_>>())
    }

    pub(super) fn commit_tree(
        &mut self,
        commit: &Commit,
        tree: Oid,
        parents: &[&git2::Commit],
    ) -> Result<()> {
        let said = commit.date.and_time(self.now.time()).and_utc();
        let author = signature(said.timestamp())?;
        let committer = signature(self.now.timestamp())?;
        let id = self.branch.write_commit([&author, &committer], &commit.message(), tree, parents)?;
        self.head = Some(self.branch.git_state(id)?);
        Ok(())
    }

    /// Moves the ref, synced to disk. `false` if something else moved it first, and nothing was changed.
    pub fn finish(&self) -> Result<bool> {
        let Some(head) = self.head.as_ref().filter(|head| Some(head.commit) != self.base) else {
            return Ok(true);
        };
        self.branch.swap(self.base, head.commit)
    }
}

impl Commit {
    fn message(&self) -> String {
        let session = self.session.as_ref().map(|id| format!("Session: {id}\n")).unwrap_or_default();
        let subject = text::one_line(&self.subject);
        let undoes: String = self.undoes.iter().map(|op| format!("Undoes: {op}\n")).collect();
        let operation = self.operation.map(|operation| operation.to_string()).unwrap_or_default();
        let op = &self.op;
        let message = format!("{subject}\n\nOperation: {operation}\nOperation-Id: {op}\n{session}{undoes}");
        #[cfg(feature = "cluster")]
        let message = message + &super::cluster::Attempt::trailer();
        message
    }
}

pub(super) fn signature(seconds: i64) -> Result<Signature<'static>> {
    // libgit2 writes times as 32 unsigned bits. The ledger keeps the true date.
    let seconds = seconds.clamp(1, u32::MAX.into());
    Ok(Signature::new("DiffMem", "diffmem@localhost", &Time::new(seconds, 0))?)
}
