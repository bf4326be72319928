//! Joining a user's history with the same user's on the remote.

use chrono::{DateTime, Utc};
use git2::{FileMode, IndexEntry, IndexTime, MergeOptions, Oid};

use super::git_state::Blob;
use super::transaction::signature;
use super::{Branch, Commit, Content, GitState, Head, Reader, Revised, Reviser, Transaction, found};
use crate::base::error::Result;
use crate::base::ids::{MemoryPath, UserId};
use crate::document::layout::STATE_FILE;

/// Settles a file that both sides changed, from the common text, ours and theirs; or gives `None`.
pub type Settle<'a> = &'a dyn Fn(&MemoryPath, &str, &str, &str) -> Option<String>;

/// The commits that one side has and the other lacks.
pub struct Lead {
    pub commits: usize,
    pub oldest: Head,
    /// When the oldest was made.
    pub since: DateTime<Utc>,
}

/// How a history on the remote stands to ours, as far as erasures go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// It has commits from before one of our erasures, which may hold what that erased.
    Before,
    Same,
    /// It has been through an erasure that ours has not, at this epoch.
    After(u64),
}

impl Branch<'_> {
    pub fn era(&self, user: &UserId, theirs: Head) -> Result<Era> {
        let (ours, their_epoch) = (self.tip()?.map(|tip| tip.commit), self.epoch_of(theirs.0)?);
        let Some(ours) = ours else {
            return Ok(if their_epoch < self.store.deleted_at(user)? { Era::Before } else { Era::Same });
        };
        let epoch = self.epoch_of(ours)?;
        if their_epoch > epoch {
            return Ok(Era::After(their_epoch));
        }
        Ok(if self.brings_older(theirs.0, ours)? { Era::Before } else { Era::Same })
    }

    /// Whether `theirs` has a commit that `ours` lacks, from an epoch before ours.
    pub(super) fn brings_older(&self, theirs: Oid, ours: Oid) -> Result<bool> {
        // Every commit counts, since an old clone may have merged the new history into its own.
        let (epoch, mut walk) = (self.epoch_of(ours)?, self.repo.revwalk()?);
        walk.push(theirs)?;
        walk.hide(ours)?;
        for commit in walk.take_while(|_| epoch > 0) {
            if self.epoch_of(commit?)? < epoch {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether it is what stands in for a branch that the remote would not delete.
    pub fn is_placeholder(&self, head: Head) -> Result<bool> {
        let commit = self.repo.find_commit(head.0)?;
        Ok(commit.parent_count() == 0 && commit.tree()?.is_empty())
    }

    pub fn placeholder(&self) -> Result<Head> {
        let (tree, nobody) = (self.repo.treebuilder(None)?.write()?, signature(1)?);
        self.write_commit([&nobody; 2], "This user was deleted\n", tree, &[]).map(Head)
    }

    pub fn state_of(&self, head: Head) -> Result<GitState> {
        self.git_state(head.0)
    }

    /// When the commit was made, in seconds.
    pub fn time_of(&self, git_state: &GitState) -> Result<i64> {
        Ok(self.repo.find_commit(git_state.commit)?.time().seconds())
    }

    /// When the oldest commit that leads to it was made, in seconds.
    pub fn start_of(&self, git_state: &GitState) -> Result<i64> {
        let mut walk = self.repo.revwalk()?;
        walk.push(git_state.commit)?;
        let mut oldest = i64::MAX;
        for commit in walk {
            oldest = oldest.min(self.repo.find_commit(commit?)?.time().seconds());
        }
        Ok(oldest)
    }

    /// The newest commit that both histories have.
    pub fn common(&self, ours: &GitState, theirs: &GitState) -> Result<Option<GitState>> {
        let commit = found(self.repo.merge_base(ours.commit, theirs.commit))?;
        commit.map(|commit| self.git_state(commit)).transpose()
    }

    /// Whether the two have been through the same erasures, and neither stands for a deleted user.
    pub fn are_of_one_epoch(&self, one: Head, other: Head) -> Result<bool> {
        let is_deleted = self.is_placeholder(one)? || self.is_placeholder(other)?;
        Ok(!is_deleted && self.epoch_of(one.0)? == self.epoch_of(other.0)?)
    }

    /// Our commits, made anew at their epoch. It is for a history that began after their last erasure.
    pub fn with_epoch_of(&self, ours: &GitState, theirs: Head) -> Result<GitState> {
        let state = self.file_at(theirs.0, STATE_FILE)?.map(|file| self.bytes(Blob(file))).transpose()?;
        self.rewrite_all(ours, &WithState(state))
    }

    /// What `ours` has over `theirs`, if anything.
    pub fn lead(&self, ours: Head, theirs: Option<Head>) -> Result<Option<Lead>> {
        let mut walk = self.repo.revwalk()?;
        walk.set_sorting(git2::Sort::TOPOLOGICAL)?;
        walk.push(ours.0)?;
        theirs.map_or(Ok(()), |theirs| walk.hide(theirs.0))?;
        let commits = walk.collect::<Result<Vec<Oid>, _>>()?;
        let Some(&oldest) = commits.last() else { return Ok(None) };
        let since = DateTime::from_timestamp(self.repo.find_commit(oldest)?.time().seconds(), 0);
        Ok(Some(Lead { commits: commits.len(), oldest: Head(oldest), since: since.unwrap_or_default() }))
    }
}

impl GitState {
    pub fn head(&self) -> Head {
        Head(self.commit)
    }

    /// Whether it has a staged commit that the earlier one lacks.
    pub fn has_staged_since(&self, earlier: Option<&Self>) -> bool {
        let known = earlier.map_or(&[][..], |earlier| &earlier.layers);
        self.layers.iter().any(|layer| known.iter().all(|old| old.commit.op != layer.commit.op))
    }
}

/// Puts this state file into every commit, and changes nothing else.
struct WithState(Option<Vec<u8>>);

impl Reviser for WithState {
    fn files(&self, path: &MemoryPath, _: Reader) -> Result<Revised> {
        let state = || self.0.clone().map_or(Content::Nothing, Content::New);
        let content = if path.as_str() == STATE_FILE { state() } else { Content::Copy(path.clone()) };
        Ok(Revised::from([(path.clone(), content)]))
    }
}

impl Transaction<'_> {
    /// Builds on another history than the one that it began at, and will replace.
    pub fn go_on_from(&mut self, head: Option<GitState>) {
        self.head = head;
    }

    /// Takes in their commits, with a merge if need be. Or gives the files in conflict, and takes in none.
    pub fn pull(&mut self, theirs: Head, merge: &Commit, settle: Settle) -> Result<Vec<String>> {
        let (branch, theirs) = (self.branch, self.branch.git_state(theirs.0)?);
        let repo = &branch.repo;
        let common = self.head().map(|ours| branch.common(ours, &theirs)).transpose()?.flatten();
        if common.as_ref().is_some_and(|common| common.is_same(&theirs)) {
            return Ok(Vec::new());
        }
        // Our staged copy of a file would hide their edit to it, and later overwrite it.
        let changed = branch.diff(common.as_ref().map(|common| common.tree), Some(theirs.tree))?;
        let is_staged = |path| {
            self.head().iter().flat_map(|ours| ours.layers.iter()).any(|layer| layer.files.contains_key(path))
        };
        let they_published = common.as_ref().is_some_and(|common| common.layers.len() > theirs.layers.len());
        if !they_published && changed.iter().any(|change| is_staged(&change.path)) {
            self.publish(None)?;
        }
        let is_ahead = |ours: &&GitState| common.as_ref().is_none_or(|common| !common.is_same(ours));
        let Some(ours) = self.head().filter(is_ahead).map(|ours| ours.commit) else {
            self.head = Some(theirs);
            return Ok(Vec::new());
        };
        let sides = [repo.find_commit(ours)?, repo.find_commit(theirs.commit)?];
        let mut index =
            repo.merge_commits(&sides[0], &sides[1], Some(MergeOptions::new().find_renames(false)))?;
        let mut unsettled = Vec::new();
        let conflicts = index.conflicts()?.collect::<Result<Vec<_>, _>>()?;
        for conflict in conflicts {
            let entries = [conflict.ancestor, conflict.our, conflict.their];
            let name = entries
                .iter()
                .flatten()
                .next()
                .map(|entry| String::from_utf8_lossy(&entry.path).into_owned());
            let name = name.unwrap_or_default();
            let text = |entry: &Option<IndexEntry>| {
                entry.as_ref().map_or(Ok(String::new()), |entry| branch.text(Blob(entry.id)))
            };
            let [before, ours, theirs] = [text(&entries[0])?, text(&entries[1])?, text(&entries[2])?];
            let path = MemoryPath::new(&name).ok();
            match path.and_then(|path| Some((settle(&path, &before, &ours, &theirs)?, path))) {
                Some((text, path)) => {
                    index.conflict_remove(name.as_ref())?;
                    index.add(&index_entry(&path, Blob(repo.blob(text.as_bytes())?)))?;
                }
                None => unsettled.push(name),
            }
        }
        if unsettled.is_empty() {
            self.commit_tree(merge, index.write_tree_to(repo)?, &[&sides[0], &sides[1]])?;
        }
        Ok(unsettled)
    }
}

fn index_entry(path: &MemoryPath, blob: Blob) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode: FileMode::Blob.into(),
        uid: 0,
        gid: 0,
        file_size: 0,
        id: blob.0,
        flags: 0,
        flags_extended: 0,
        path: path.as_str().into(),
    }
}
