//! Making a history anew, commit by commit, and putting it in the place of the old one.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use git2::{ObjectType, Oid, Signature, Sort};

use super::git_state::{Blob, GitState, is_file};
use super::staging::{LAYER_COMMIT, split_staged};
use super::transaction::{Commit, signature};
use super::{Branch, Store, USER_REFS, found};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, UserId};
use crate::document::entity::Entity;
use crate::document::layout::STATE_FILE;

/// Each may bring a copy of a long listing or ledger, so after this many the new objects leave memory for a pack.
const COMMITS_IN_MEMORY: usize = 64;
/// Above the repository's own places for objects.
const IN_MEMORY_PRIORITY: i32 = 1000;

/// Gives a file of the commit in hand.
pub type Reader<'a> = &'a dyn Fn(&MemoryPath) -> Result<Option<Vec<u8>>>;

/// What is to stand at each path.
pub type Revised = BTreeMap<MemoryPath, Content>;

pub enum Content {
    /// What the commit in hand has at this path, which may be nothing.
    Copy(MemoryPath),
    New(Vec<u8>),
    Nothing,
}

/// Decides what a rewritten history holds. The same input must give the same output.
pub trait Reviser {
    /// What takes the place of a file that a commit added, changed or removed.
    fn files(&self, path: &MemoryPath, read: Reader) -> Result<Revised>;

    /// A commit's message, or its author's name or address.
    fn words(&self, words: &str) -> String {
        words.to_owned()
    }

    fn staged_commit(&self, _commit: &mut Commit) {}

    /// If not, even a tree that needs no change is built afresh.
    fn trusts_trees(&self) -> bool {
        false
    }
}

/// The commits that have been gone through, each with the one in its place.
#[derive(Clone, Default)]
pub struct Twins {
    /// `None` for one that would differ, where nothing is written.
    all: HashMap<Oid, Option<Oid>>,
    last: Option<Oid>,
    only_counts: bool,
}

impl Twins {
    /// For a dry run, which writes no object.
    pub fn to_count() -> Self {
        Self { only_counts: true, ..Self::default() }
    }

    /// The commits that have another id now, or are gone because nothing was left of them.
    pub fn changed(&self) -> usize {
        self.all.iter().filter(|(old, new)| Some(**old) != **new).count()
    }
}

/// What a branch to rewrite has in memory and not yet in a pack.
#[derive(Default)]
pub(super) struct Unpacked {
    objects: RefCell<HashSet<Oid>>,
    /// How many stores in memory it has added. The last takes the writes.
    stores: Cell<i32>,
}

impl Store {
    /// What it writes is in no ref until [`Branch::install`]. No sweep runs while it lives, and no writer waits for it.
    pub fn branch_to_rewrite(&self, user: &UserId) -> Result<Branch<'_>> {
        let branch = self.open_branch(USER_REFS, user.storage_name(), Some(self.rewrites.read()))?;
        Branch { unpacked: Some(Default::default()), ..branch }.in_memory()
    }
}

impl Branch<'_> {
    /// From here on, what it writes stays in memory. A dry run so leaves nothing behind.
    pub fn in_memory(self) -> Result<Self> {
        self.repo.odb()?.add_new_mempack_backend(IN_MEMORY_PRIORITY)?;
        Ok(self)
    }

    /// Gives the state that takes the place of `tip`.
    pub fn rewrite_all(&self, tip: &GitState, reviser: &dyn Reviser) -> Result<GitState> {
        let mut twins = Twins::default();
        self.rewrite(tip, reviser, &mut twins)?;
        self.rewritten(&twins)
    }

    /// Goes through the commits up to `tip` that `twins` does not have yet.
    ///
    /// Trees are built from plain files, so links, submodules and modes do not carry over.
    pub fn rewrite(&self, tip: &GitState, reviser: &dyn Reviser, twins: &mut Twins) -> Result<()> {
        let mut walk = self.repo.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(tip.commit)?;
        twins.last.map(|last| walk.hide(last)).transpose()?;
        let database = self.repo.odb()?;
        // A store of its own, since only a new one comes with a handle to empty it by. The first pass is the long one.
        let batch = self.unpacked.as_ref().filter(|_| twins.last.is_none()).map(|unpacked| {
            unpacked.stores.set(unpacked.stores.get() + 1);
            database.add_new_mempack_backend(IN_MEMORY_PRIORITY + unpacked.stores.get())
        });
        let (batch, mut in_memory) = (batch.transpose()?, 0);
        for id in walk {
            let old = self.repo.find_commit(id?)?;
            let twin = self.twin(&old, reviser, twins)?;
            twins.all.insert(old.id(), twin);
            in_memory += usize::from(twin != Some(old.id()));
            if let Some(batch) = batch.as_ref().filter(|_| in_memory >= COMMITS_IN_MEMORY) {
                self.write_unpacked()?;
                batch.reset()?;
                in_memory = 0;
            }
        }
        twins.last = Some(tip.commit);
        Ok(())
    }

    /// The state that takes the place of the last one that was gone through.
    pub fn rewritten(&self, twins: &Twins) -> Result<GitState> {
        let twin = twins.last.and_then(|last| *twins.all.get(&last)?);
        self.git_state(twin.ok_or_else(|| Error::storage("a history lacks its last commit"))?)
    }

    fn twin(&self, old: &git2::Commit, reviser: &dyn Reviser, twins: &Twins) -> Result<Option<Oid>> {
        let before = old.parent(0).ok().map(|parent| parent.tree_id());
        let (changes, is_plain) = self.compare(before, Some(old.tree_id()), &|_| true)?;
        let files = CommitFiles {
            tree: old.tree()?,
            changed: changes.into_iter().map(|it| (it.path, it.new)).collect(),
        };
        let revised = self.revise(&files, reviser)?;
        let is_as_it_was = is_plain && files.are_left_by(&revised)?;
        let words = |bytes: &[u8]| reviser.words(&String::from_utf8_lossy(bytes).replace('\0', ""));
        let person = |who: Signature| {
            Signature::new(&words(who.name_bytes()), &words(who.email_bytes()), &who.when())
                .or_else(|_| signature(who.when().seconds()))
        };
        let (author, committer) = (person(old.author())?, person(old.committer())?);
        let message = words(old.message_raw_bytes());

        let parents = old.parent_ids().filter_map(|parent| twins.all.get(&parent));
        let Some(parents) = parents.copied().collect::<Option<Vec<Oid>>>() else { return Ok(None) };
        let parents =
            parents.into_iter().map(|id| self.repo.find_commit(id)).collect::<Result<Vec<_>, _>>()?;
        let (base, parents) = (parents.first().map(git2::Commit::tree_id), Vec::from_iter(&parents));
        let tree = if is_as_it_was && base == before && reviser.trusts_trees() {
            old.tree_id()
        } else if twins.only_counts {
            return Ok(None);
        } else {
            self.revised_tree(base, &files, revised)?
        };
        if let [only] = parents[..]
            && only.tree_id() == tree
            && before != Some(old.tree_id())
        {
            return Ok(Some(only.id()));
        }
        let commit = self.repo.commit_create_buffer(
            &author,
            &committer,
            &message,
            &self.repo.find_tree(tree)?,
            &parents,
        )?;
        Ok(match Oid::hash_object(ObjectType::Commit, &commit)? {
            same if same == old.id() => Some(same),
            _ if twins.only_counts => None,
            _ => Some(self.noted(self.repo.odb()?.write(ObjectType::Commit, &commit)?)),
        })
    }

    /// `base` with the revised files.
    fn revised_tree(&self, base: Option<Oid>, old: &CommitFiles, revised: Revised) -> Result<Oid> {
        let mut edits = Vec::new();
        for (path, content) in &revised {
            let blob = match content {
                Content::Copy(source) => old.get(source)?,
                Content::New(bytes) => Some(self.write_blob(bytes)?),
                Content::Nothing => None,
            };
            edits.push((path.as_str(), blob));
        }
        match self.write_tree(base, &edits)? {
            Some(tree) => Ok(tree),
            None => Ok(self.noted(self.repo.treebuilder(None)?.write()?)),
        }
    }

    /// A staged file is revised as the file that it will become.
    fn revise(&self, files: &CommitFiles, reviser: &dyn Reviser) -> Result<Revised> {
        let mut revised = Revised::new();
        let read = |path: &MemoryPath| files.get(path)?.map(|blob| self.bytes(blob)).transpose();
        for path in files.changed.keys() {
            // An entity's file and its ledger are revised together.
            if revised.contains_key(path) && files.changed.contains_key(&Entity::ledger_path(path)) {
                continue;
            }
            let Some((layer, inner)) = split_staged(path) else {
                revised.extend(reviser.files(path, &read)?);
                continue;
            };
            let own = MemoryPath::known(format!("{layer}/{LAYER_COMMIT}"));
            let place = |path: &MemoryPath| MemoryPath::known(format!("{layer}/files/{path}"));
            match (read(&own)?, inner) {
                (None, _) => drop(revised.insert(MemoryPath::known(layer), Content::Nothing)),
                (Some(json), None) => {
                    let mut commit: Commit = serde_json::from_slice(&json).map_err(Error::storage)?;
                    reviser.staged_commit(&mut commit);
                    let new: Vec<u8> = serde_json::json!(commit).to_string().into();
                    revised.insert(
                        own.clone(),
                        if new == json { Content::Copy(own) } else { Content::New(new) },
                    );
                }
                (Some(_), Some(inner)) => {
                    for (path, content) in reviser.files(&inner, &|path| read(&place(path)))? {
                        let content = if let Content::Copy(source) = content {
                            Content::Copy(place(&source))
                        } else {
                            content
                        };
                        revised.insert(place(&path), content);
                    }
                }
            }
        }
        Ok(revised)
    }

    /// Stores the history that ends at `tip` in packs, and moves the user's ref to it from `old`.
    ///
    /// `false` if the ref was elsewhere, and then it has not moved.
    pub fn install(&self, old: Option<&GitState>, tip: &GitState) -> Result<bool> {
        match self.unpacked {
            Some(_) => self.write_unpacked()?,
            None => self.packed(tip)?.write(&self.store.pack_folder(), 0)?,
        }
        // This handle may be a bundle's, or read what no other can.
        let branch = self.store.open_branch(self.refs, self.name.clone(), None)?;
        branch.swap(old.map(|old| old.commit), tip.commit)
    }

    /// For a branch to rewrite: stores what it has written so far.
    pub fn write_unpacked(&self) -> Result<()> {
        let objects = self.unpacked.as_ref().map(|it| it.objects.take()).unwrap_or_default();
        self.store.write_packs_from(&self.repo, objects)?;
        Ok(self.repo.odb()?.refresh()?)
    }

    /// Gives back the id of an object that was just written.
    pub(super) fn noted(&self, id: Oid) -> Oid {
        if let Some(unpacked) = &self.unpacked {
            unpacked.objects.borrow_mut().insert(id);
        }
        id
    }

    pub(super) fn packed(&self, tip: &GitState) -> Result<git2::PackBuilder<'_>> {
        let (mut walk, mut builder) = (self.repo.revwalk()?, self.repo.packbuilder()?);
        walk.push(tip.commit)?;
        builder.insert_walk(&mut walk)?;
        Ok(builder)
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

/// The files of the commit in hand.
struct CommitFiles<'a> {
    tree: git2::Tree<'a>,
    /// Those that it added, changed or removed.
    changed: BTreeMap<MemoryPath, Option<Blob>>,
}

impl CommitFiles<'_> {
    fn get(&self, path: &MemoryPath) -> Result<Option<Blob>> {
        if let Some(blob) = self.changed.get(path) {
            return Ok(*blob);
        }
        Ok(found(self.tree.get_path(path.as_str().as_ref()))?.filter(is_file).map(|entry| Blob(entry.id())))
    }

    fn are_left_by(&self, revised: &Revised) -> Result<bool> {
        let mut are_left =
            self.changed.iter().all(|(path, blob)| blob.is_none() || revised.contains_key(path));
        for (path, content) in revised {
            are_left &= match content {
                Content::Copy(source) => source == path,
                Content::New(_) => false,
                Content::Nothing => found(self.tree.get_path(path.as_str().as_ref()))?.is_none(),
            };
        }
        Ok(are_left)
    }
}
