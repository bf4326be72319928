//! Making a history anew, commit by commit, and putting it in the place of the old one.

use std::collections::HashMap;
use std::fs;

use git2::{Oid, Signature, Sort};

use super::git_state::{Blob, GitState};
use super::objects::{entries, remove_all};
use super::staging::{LAYER_COMMIT, split_staged};
use super::transaction::{Blobs, Commit, Files, signature};
use super::worktree::{is_editable, relative};
use super::{Branch, USER_REFS, found};
use crate::base::error::{Error, Result};
use crate::base::ids::MemoryPath;
use crate::document::layout::STATE_FILE;

/// Gives a file of the commit in hand.
pub type Reader<'a> = &'a dyn Fn(&MemoryPath) -> Result<Option<Vec<u8>>>;

/// Decides what a rewritten history holds. The same input must give the same output.
pub trait Reviser {
    /// What takes the place of a file that a commit added, changed or removed.
    fn files(&self, path: &MemoryPath, read: Reader) -> Result<Files>;

    /// A commit's message, or its author's name or address.
    fn words(&self, words: &str) -> String {
        words.to_owned()
    }

    fn staged_commit(&self, _commit: &mut Commit) {}
}

pub struct Rewritten {
    pub tip: GitState,
    /// The commits that have another id now, or are gone because nothing was left of them.
    pub commits: usize,
}

impl<'a> Branch<'a> {
    /// From here on, what it writes stays in memory until [`Self::install`]. A dry run so leaves nothing behind.
    pub fn in_memory(self) -> Result<Self> {
        self.repo.odb()?.add_new_mempack_backend(1000)?;
        Ok(self)
    }

    /// Every tree is built afresh from plain files, so links, submodules and modes do not carry over.
    pub fn rewrite(&self, tip: &GitState, reviser: &dyn Reviser) -> Result<Rewritten> {
        let mut walk = self.repo.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(tip.commit)?;
        let mut twins: HashMap<Oid, Oid> = HashMap::new();
        for id in walk {
            let old = self.repo.find_commit(id?)?;
            let parents = old.parent_ids().filter_map(|parent| twins.get(&parent));
            let parents = parents.map(|id| self.repo.find_commit(*id)).collect::<Result<Vec<_>, _>>()?;
            let (before, base) = (old.parent(0).ok().map(|parent| parent.tree_id()), parents.first());
            let blobs = self.revise(before, old.tree_id(), reviser)?;
            let edits: Vec<_> = blobs.iter().map(|(path, blob)| (path.as_str(), *blob)).collect();
            let tree = match self.write_tree(base.map(git2::Commit::tree_id), &edits)? {
                Some(tree) => tree,
                None => self.repo.treebuilder(None)?.write()?,
            };
            let twin = match parents.as_slice() {
                [only] if only.tree_id() == tree && before != Some(old.tree_id()) => only.id(),
                _ => {
                    let words =
                        |bytes: &[u8]| reviser.words(&String::from_utf8_lossy(bytes).replace('\0', ""));
                    let person = |who: Signature| {
                        Signature::new(&words(who.name_bytes()), &words(who.email_bytes()), &who.when())
                            .or_else(|_| signature(who.when().seconds()))
                    };
                    let (author, committer) = (person(old.author())?, person(old.committer())?);
                    let (message, tree) = (words(old.message_raw_bytes()), self.repo.find_tree(tree)?);
                    self.repo.commit(None, &author, &committer, &message, &tree, &Vec::from_iter(&parents))?
                }
            };
            twins.insert(old.id(), twin);
        }
        let new = twins.get(&tip.commit).ok_or_else(|| Error::storage("a history lacks its last commit"))?;
        Ok(Rewritten {
            tip: self.git_state(*new)?,
            commits: twins.iter().filter(|(old, new)| old != new).count(),
        })
    }

    /// A staged file is revised as the file that it will become.
    fn revise(&self, before: Option<Oid>, tree: Oid, reviser: &dyn Reviser) -> Result<Blobs> {
        let (files, mut blobs) = (self.repo.find_tree(tree)?, Blobs::new());
        let read = |path: &str| -> Result<Option<Vec<u8>>> {
            let blob = found(files.get_path(path.as_ref()))?.filter(super::git_state::is_file);
            blob.map(|entry| self.bytes(Blob(entry.id()))).transpose()
        };
        for change in self.diff(before, Some(tree))? {
            let revised = match split_staged(&change.path) {
                None => reviser.files(&change.path, &|path| read(path.as_str()))?,
                Some((layer, inner)) => match (read(&format!("{layer}/{LAYER_COMMIT}"))?, inner) {
                    (None, _) => Files::from([(MemoryPath::known(layer), None)]),
                    (Some(json), None) => {
                        let mut commit: Commit = serde_json::from_slice(&json).map_err(Error::storage)?;
                        reviser.staged_commit(&mut commit);
                        let path = MemoryPath::known(format!("{layer}/{LAYER_COMMIT}"));
                        Files::from([(path, Some(serde_json::json!(commit).to_string().into()))])
                    }
                    (Some(_), Some(inner)) => {
                        let place = |path: &MemoryPath| MemoryPath::known(format!("{layer}/files/{path}"));
                        let revised = reviser.files(&inner, &|path| read(place(path).as_str()))?;
                        revised.into_iter().map(|(path, file)| (place(&path), file)).collect()
                    }
                },
            };
            blobs.extend(self.write_blobs(&revised)?);
        }
        Ok(blobs)
    }

    /// Stores the history that ends at `tip` as one pack, and moves the user's ref to it from `old`.
    ///
    /// `false` if the ref was elsewhere, and then it has not moved.
    pub fn install(&self, old: Option<&GitState>, tip: &GitState) -> Result<bool> {
        self.packed(tip)?.write(&self.store.pack_folder(), 0)?;
        // This handle may be a bundle's, or read what no other can.
        let branch = self.store.open_branch(self.refs, self.name.clone(), None)?;
        branch.swap(old.map(|old| old.commit), tip.commit)
    }

    pub(super) fn packed(&self, tip: &GitState) -> Result<git2::PackBuilder<'_>> {
        let (mut walk, mut builder) = (self.repo.revwalk()?, self.repo.packbuilder()?);
        walk.push(tip.commit)?;
        builder.insert_walk(&mut walk)?;
        Ok(builder)
    }

    /// Removes the tags, stashes and other branches that lead into this history, and gives their number.
    pub fn remove_other_refs(&self, tip: &GitState) -> Result<usize> {
        let mut others = self.other_refs(tip)?;
        others.iter_mut().try_for_each(|(reference, _)| self.delete_ref(reference))?;
        Ok(others.len())
    }

    fn other_refs(&self, tip: &GitState) -> Result<Vec<(git2::Reference<'_>, Oid)>> {
        let mut others = Vec::new();
        for reference in self.repo.references()? {
            let reference = reference?;
            if !reference.name_bytes().starts_with(USER_REFS.as_bytes())
                && let Ok(commit) = reference.peel_to_commit().map(|commit| commit.id())
                && found(self.repo.merge_base(commit, tip.commit))?.is_some()
            {
                others.push((reference, commit));
            }
        }
        Ok(others)
    }

    /// How often `matches` is true of what a person's git keeps beside the history: other refs, their commits, the
    /// index and a draft message.
    pub fn count_aside(&self, tip: &GitState, matches: &dyn Fn(&str, &[u8]) -> bool) -> Result<usize> {
        let (mut walk, mut count) = (self.repo.revwalk()?, 0);
        for (reference, commit) in self.other_refs(tip)? {
            let note = reference.peel_to_tag().ok().and_then(|tag| tag.message_bytes().map(<[u8]>::to_vec));
            count += usize::from(matches(
                &String::from_utf8_lossy(reference.name_bytes()),
                &note.unwrap_or_default(),
            ));
            walk.push(commit)?;
        }
        walk.hide(tip.commit)?;
        let mut files = Vec::new();
        for id in walk {
            let commit = self.repo.find_commit(id?)?;
            count += usize::from(matches("", commit.message_bytes()));
            let changes = self.diff(Some(tip.tree), Some(commit.tree_id()))?.into_iter();
            files.extend(changes.filter_map(|change| Some((change.path, change.new?))));
        }
        for entry in git2::Index::open(&self.admin().join("index")).iter().flat_map(git2::Index::iter) {
            let path = MemoryPath::new(&String::from_utf8_lossy(&entry.path)).ok();
            files.extend(
                path.filter(|it| self.blob(tip, it).ok().flatten() != Some(Blob(entry.id)))
                    .zip(Some(Blob(entry.id))),
            );
        }
        count += files
            .iter()
            .filter(|(path, blob)| matches(path.as_str(), &self.bytes(*blob).unwrap_or_default()))
            .count();
        let drafts =
            entries(&self.admin())?.into_iter().filter(|path| path.to_string_lossy().ends_with("MSG"));
        Ok(count + drafts.filter(|path| matches("", &fs::read(path).unwrap_or_default())).count())
    }

    pub(super) fn delete_ref(&self, reference: &mut git2::Reference) -> Result<()> {
        for name in [&*String::from_utf8_lossy(reference.name_bytes()), "packed-refs"] {
            self.clear_stale_lock(&self.store.storage.join(format!("{name}.lock")))?;
        }
        Ok(reference.delete()?)
    }

    /// The files in the worktree that git does not hold, such as an editor's, and of which `matches` is true.
    pub fn stray_files(&self, tip: &GitState, matches: &dyn Fn(&str, &[u8]) -> bool) -> Result<Vec<String>> {
        let (root, mut strays) = (self.root(), Vec::new());
        let entries = walkdir::WalkDir::new(&root).min_depth(1).into_iter().flatten();
        for entry in entries.filter(|entry| !entry.file_type().is_dir() && entry.path() != root.join(".git"))
        {
            let is_held = relative(&root, entry.path()).map_or(Ok(false), |path| self.holds(tip, &path))?;
            let name = entry.path().strip_prefix(&root).unwrap_or(entry.path()).to_string_lossy();
            let bytes = || if entry.file_type().is_file() { fs::read(entry.path()) } else { Ok(Vec::new()) };
            if !is_held && matches(&name, &bytes()?) {
                strays.push(name.into_owned());
            }
        }
        Ok(strays)
    }

    /// Whether the state has the worktree's file, and no edit to it is waiting.
    fn holds(&self, tip: &GitState, path: &MemoryPath) -> Result<bool> {
        let held = self.blob(tip, path)?;
        Ok(held.is_some() && (!is_editable(path) || self.on_disk(path)? == held))
    }

    /// Empties the worktree of the state's files but those `kept`, and of the `strays`, until it is next checked out.
    ///
    /// It comes before a history is replaced, or a crash could leave old files to be taken for a person's edits.
    pub fn clear_worktree(&self, tip: &GitState, kept: &[MemoryPath], strays: &[String]) -> Result<()> {
        let held = self.changes(None, tip)?.into_iter().map(|file| file.path);
        let mut paths: Vec<String> =
            held.filter(|path| !kept.contains(path)).map(|it| it.to_string()).collect();
        // Another commit's files would pass for new ones once the worktree is back on its branch.
        if let Some(index) = self.why_away().and_then(|_| self.persons_index()) {
            let listed =
                index.iter().filter_map(|entry| MemoryPath::new(str::from_utf8(&entry.path).ok()?).ok());
            paths.extend(listed.map(|path| path.to_string()));
        }
        remove_all(&self.admin())?;
        paths.iter().chain(strays).try_for_each(|path| self.remove_file(path))
    }

    /// 0 for a memory that nothing was ever erased from.
    pub fn epoch(&self) -> Result<u64> {
        self.epoch_of(self.repo.refname_to_id(&self.reference())?)
    }

    pub(super) fn epoch_of(&self, commit: Oid) -> Result<u64> {
        let json = self
            .file_at(commit, STATE_FILE)?
            .map(|file| self.bytes(Blob(file)))
            .transpose()?
            .unwrap_or_default();
        Ok(serde_json::from_slice(&json)
            .map_or(0, |state: serde_json::Value| state["epoch"].as_u64().unwrap_or(0)))
    }
}
