//! Reading: the files of one commit, with any staged files laid over them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use git2::{FileMode, ObjectType, Oid};

use super::listing::{Entry, Listing, unlike_parts};
use super::staging::Layer;
use super::{Branch, found};
use crate::base::error::Result;
use crate::base::ids::{MemoryPath, SessionId};
use crate::base::text;

/// One state of a user's memory. It never changes.
#[derive(Clone, Debug)]
pub struct GitState {
    pub(super) commit: Oid,
    pub(super) tree: Oid,
    /// Oldest first.
    pub(super) layers: Arc<[Layer]>,
}

/// The content of a file in some state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blob(pub(super) Oid);

/// A file that differs between two states.
pub struct Change {
    pub path: MemoryPath,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl GitState {
    pub fn id(&self) -> String {
        self.commit.to_string()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.commit == other.commit
    }

    /// The sessions whose edits are staged, oldest first.
    pub fn staged(&self) -> impl Iterator<Item = &SessionId> {
        self.layers.iter().filter_map(|layer| layer.commit.session.as_ref())
    }
}

impl Branch<'_> {
    pub(super) fn git_state(&self, commit: Oid) -> Result<GitState> {
        let tree = self.repo.find_commit(commit)?.tree_id();
        Ok(GitState { commit, tree, layers: self.layers(tree)?.into() })
    }

    pub fn read(&self, git_state: &GitState, path: &MemoryPath) -> Result<Option<String>> {
        self.blob(git_state, path)?.map(|blob| self.text(blob)).transpose()
    }

    /// The committed files in a folder and below, by their paths inside it.
    pub fn files_in(&self, git_state: &GitState, folder: &str) -> Result<Vec<MemoryPath>> {
        let folder = found(self.repo.find_tree(git_state.tree)?.get_path(folder.as_ref()))?;
        Ok(self.diff(None, folder.map(|folder| folder.id()))?.into_iter().map(|file| file.path).collect())
    }

    /// Every file of the commit, with those of staged sessions under the paths where they are kept.
    pub fn committed_files(&self, git_state: &GitState) -> Result<Vec<(MemoryPath, Blob)>> {
        let files = self.diff(None, Some(git_state.tree))?.into_iter();
        Ok(files.filter_map(|file| Some((file.path, file.new?))).collect())
    }

    pub fn text(&self, blob: Blob) -> Result<String> {
        let blob = self.repo.find_blob(blob.0)?;
        Ok(text::encoding::read_history(blob.content()))
    }

    pub fn bytes(&self, blob: Blob) -> Result<Vec<u8>> {
        Ok(self.repo.find_blob(blob.0)?.content().to_vec())
    }

    pub fn size(&self, blob: Blob) -> Result<usize> {
        Ok(self.repo.odb()?.read_header(blob.0)?.0)
    }

    /// Whether a file at this path would take the place of a folder, or one of its folders that of a file.
    pub fn is_in_the_way(&self, git_state: &GitState, path: &MemoryPath) -> Result<bool> {
        let tree = self.repo.find_tree(git_state.tree)?;
        let is_folder =
            |path: &str| tree.get_path(path.as_ref()).ok().map(|it| it.kind() == Some(ObjectType::Tree));
        let mut folders = path.as_str().match_indices('/').map(|(at, _)| &path.as_str()[..at]);
        Ok(is_folder(path.as_str()) == Some(true) || folders.any(|folder| is_folder(folder) == Some(false)))
    }

    /// The files that differ, in path order; with no `old`, every file. The cost follows the change.
    pub fn changes(&self, old: Option<&GitState>, new: &GitState) -> Result<Vec<Change>> {
        let committed = self.diff(old.map(|old| old.tree), Some(new.tree))?;
        let mut changes: BTreeMap<_, _> =
            committed.into_iter().map(|change| (change.path.clone(), change)).collect();
        let layers = old.into_iter().chain([new]).flat_map(|git_state| git_state.layers.iter());
        for path in layers.flat_map(|layer| layer.files.keys()).collect::<BTreeSet<_>>() {
            let old = old.map(|old| self.blob(old, path)).transpose()?.flatten();
            changes.insert(path.clone(), Change { path: path.clone(), old, new: self.blob(new, path)? });
        }
        Ok(changes.into_values().filter(|change| change.old != change.new).collect())
    }

    pub fn blob(&self, git_state: &GitState, path: &MemoryPath) -> Result<Option<Blob>> {
        if let Some(staged) = git_state.layers.iter().rev().find_map(|layer| layer.files.get(path)) {
            return Ok(Some(*staged));
        }
        let entry = found(self.repo.find_tree(git_state.tree)?.get_path(path.as_str().as_ref()))?;
        Ok(entry.filter(is_file).map(|entry| Blob(entry.id())))
    }

    pub(super) fn file_at(&self, commit: Oid, path: &str) -> Result<Option<Oid>> {
        Ok(found(self.repo.find_commit(commit)?.tree()?.get_path(path.as_ref()))?.map(|file| file.id()))
    }

    /// Compares two trees as committed. Unlike libgit2's diff, it does not enter folders that are equal.
    pub(super) fn diff(&self, old: Option<Oid>, new: Option<Oid>) -> Result<Vec<Change>> {
        self.diff_within(old, new, &|_| true)
    }

    pub(super) fn diff_within(
        &self,
        old: Option<Oid>,
        new: Option<Oid>,
        enter: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Change>> {
        self.compare(old, new, enter).map(|(changes, _)| changes)
    }

    /// Also says whether those changes are all that the new tree brings: no link, mode, empty folder or unusable name.
    pub(super) fn compare(
        &self,
        old: Option<Oid>,
        new: Option<Oid>,
        enter: &dyn Fn(&str) -> bool,
    ) -> Result<(Vec<Change>, bool)> {
        let (mut changes, mut is_plain) = (Vec::new(), true);
        let database = self.repo.odb()?;
        let mut folders = vec![(String::new(), [old, new])];
        while let Some((prefix, [old, new])) = folders.pop() {
            let listings = [Listing::read(&database, old)?, Listing::read(&database, new)?];
            let entries = [listings[0].entries()?, listings[1].entries()?];
            let [gone, come] = unlike_parts(&entries[0], &entries[1]);
            is_plain &=
                new.is_some() != entries[1].is_empty() && come.iter().all(|entry| entry.has_plain_mode());
            let mut pairs: BTreeMap<&[u8], [Option<Entry>; 2]> = BTreeMap::new();
            for (side, entries) in [gone, come].into_iter().enumerate() {
                entries.iter().for_each(|entry| pairs.entry(entry.name()).or_default()[side] = Some(*entry));
            }
            for (name, pair) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
                let trees = pair.map(|entry| entry.filter(|it| it.is_folder()).map(Entry::id));
                let [old, new] = pair.map(|entry| entry.filter(|it| it.is_file()).map(|it| Blob(it.id())));
                let path = str::from_utf8(name)
                    .ok()
                    .and_then(|name| MemoryPath::new(&format!("{prefix}{name}")).ok());
                let Some(path) = path else {
                    is_plain = false;
                    continue;
                };
                if trees[0] != trees[1] && enter(path.as_str()) {
                    folders.push((format!("{path}/"), trees));
                }
                if old != new {
                    changes.push(Change { path, old, new });
                }
            }
        }
        Ok((changes, is_plain))
    }
}

/// Links and submodules are no part of a memory.
pub(super) fn is_file(entry: &git2::TreeEntry) -> bool {
    entry.kind() == Some(ObjectType::Blob) && entry.filemode() != i32::from(FileMode::Link)
}
