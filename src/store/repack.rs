//! Moving objects into packs. None is dropped, so nobody has to wait: each is in its new pack before its old file goes.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use git2::{ConfigLevel, ObjectType, Oid, PackBuilder, Repository};
use serde::Serialize;

use super::Store;
use super::listing::Listing;
use super::objects::Pack;
use crate::base::error::Result;
use crate::base::threads::lock;
use crate::document::layout::STATE_FILE;

/// It bounds the memory that packing takes, and what an erasure has to write again for each pack that it touches.
const PACK_OBJECTS: usize = 50_000;
/// Fetches and imports each add one.
const SMALL_PACKS: usize = 16;
const PACKING_FILE: &str = "diffmem-packing.config";
/// A large object is then compared with its nearest kin alone. With ten others, that takes most of an erasure's time.
const PACKING: &str = "[pack]\n\twindowMemory = 32k\n";

/// What repacking did.
#[derive(Clone, Copy, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Repacked {
    /// The objects that went into new packs.
    pub objects: usize,
    /// The packs that the store now has.
    pub packs: usize,
}

impl Store {
    pub fn needs_repacking(&self, loose_limit: usize) -> Result<bool> {
        let small = self.packs()?.iter().filter(|pack| is_small(pack)).count();
        Ok(small > SMALL_PACKS || self.loose_objects()?.len() >= loose_limit)
    }

    /// Packs the loose objects together with the packs of like size, so an object moves only a few times in its life.
    pub fn repack(&self) -> Result<Repacked> {
        let _alone = lock(&self.sweeps);
        let (loose, mut packs) = (self.loose_objects()?, self.packs()?);
        packs.retain(is_small);
        let (mut smaller, mut joining) = (loose.len(), 0);
        for (at, pack) in packs.iter().enumerate() {
            if pack.count <= 2 * smaller {
                joining = at + 1;
            }
            smaller += pack.count;
        }
        packs.truncate(joining);
        let mut objects: HashSet<Oid> = loose.iter().copied().collect();
        for pack in &packs {
            objects.extend(pack.objects()?);
        }
        let (count, written) = (objects.len(), self.write_packs(objects)?);
        self.remove_packs(&packs, &written)?;
        loose.into_iter().try_for_each(|id| self.remove_loose(id))?;
        Ok(Repacked { objects: count, packs: self.packs()?.len() })
    }

    /// A pack is named by its content, so one of those just `written` may be an old one.
    pub(super) fn remove_packs(&self, packs: &[Pack], written: &[String]) -> Result<()> {
        self.remove_summaries()?;
        packs.iter().filter(|pack| !written.iter().any(|name| pack.is_named(name))).try_for_each(Pack::remove)
    }

    /// Gives the names of the packs. Each user's objects lie together, so that few packs hold any one user's.
    pub(super) fn write_packs(&self, objects: HashSet<Oid>) -> Result<Vec<String>> {
        self.write_packs_from(&self.repository()?, objects)
    }

    /// The same, of objects that only this handle may have.
    pub(super) fn write_packs_from(&self, repo: &Repository, objects: HashSet<Oid>) -> Result<Vec<String>> {
        // A file of its own, so that a person's `git gc` keeps its defaults. Without it, packing is only slower.
        let settings = self.storage.join(PACKING_FILE);
        if fs::read(&settings).is_ok_and(|it| it == PACKING.as_bytes())
            || fs::write(&settings, PACKING).is_ok()
        {
            repo.config()?.add_file(&settings, ConfigLevel::App, true)?;
        }
        let (database, mut commits) = (repo.odb()?, Vec::new());
        for id in &objects {
            if database.read_header(*id)?.1 == ObjectType::Commit {
                let commit = repo.find_commit(*id)?;
                let state = commit.tree().and_then(|tree| tree.get_path(STATE_FILE.as_ref()));
                let owner = state.map(|file| file.id()).ok();
                commits.push((owner, Reverse(commit.time().seconds()), *id, commit.tree_id()));
            }
        }
        commits.sort();
        let mut packer = Packer {
            store: self,
            repo,
            builder: repo.packbuilder()?,
            waiting: objects.into_iter().collect(),
            written: Vec::new(),
        };
        for (owner, _, commit, tree) in commits {
            packer.add(commit, 0)?;
            packer.add_tree(tree, hash(owner))?;
        }
        packer.waiting.clone().into_iter().try_for_each(|id| packer.add(id, 0).map(drop))?;
        packer.flush()?;
        Ok(packer.written)
    }
}

struct Packer<'a> {
    store: &'a Store,
    repo: &'a Repository,
    builder: PackBuilder<'a>,
    waiting: HashSet<Oid, RandomState>,
    written: Vec<String>,
}

impl Packer<'_> {
    /// Objects of one `kin` are tried as deltas of each other. `false` if the object was not waiting.
    fn add(&mut self, id: Oid, kin: u64) -> Result<bool> {
        if !self.waiting.remove(&id) {
            return Ok(false);
        }
        if self.builder.object_count() >= PACK_OBJECTS {
            self.flush()?;
        }
        self.builder.insert_object(id, Some(&format!("{kin:x}")))?;
        Ok(true)
    }

    /// The versions of one user's file are kin.
    fn add_tree(&mut self, root: Oid, kin: u64) -> Result<()> {
        let (database, mut open) = (self.repo.odb()?, vec![(root, kin, true)]);
        while let Some((id, kin, is_tree)) = open.pop() {
            if self.add(id, kin)? && is_tree {
                let listing = Listing::read(&database, Some(id))?;
                let waiting =
                    listing.entries()?.into_iter().filter(|entry| self.waiting.contains(&entry.id()));
                open.extend(waiting.map(|entry| (entry.id(), hash((kin, entry.name())), entry.is_folder())));
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let mut full = std::mem::replace(&mut self.builder, self.repo.packbuilder()?);
        if full.object_count() > 0 {
            full.write(&self.store.pack_folder(), 0)?;
            self.written.extend(full.name()?.map(str::to_owned));
        }
        Ok(())
    }
}

fn is_small(pack: &Pack) -> bool {
    pack.count < PACK_OBJECTS / 2
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
