//! Removing every object that nothing leads to any more, which is what makes an erasure real.
//!
//! The long work runs beside the writers. They wait only while their last commits are marked and the files are
//! unlinked, since a writer that finds an object in the store does not write it again. Readers never wait.

use std::collections::HashSet;
use std::fs::File;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use git2::{Index, ObjectType, Oid, Repository};

use super::listing::Listing;
use super::objects::{entries, remove_all};
use super::worktree::remove_if_there;
use super::{Store, found, sync_folder};
use crate::base::error::Result;
use crate::base::threads::lock;

/// There from when a sweep is owed until one has run, so that a crash does not cancel it.
const OWED: &str = "diffmem-sweep";
/// New writes are held back this long for those in progress. If one takes longer, they are let go for a while.
const FIRST_PATIENCE: Duration = Duration::from_millis(100);

impl Store {
    pub fn owe_sweep(&self) -> Result<()> {
        let mut debts = lock(&self.debts);
        *debts += 1;
        File::create(self.storage.join(OWED))?;
        sync_folder(&self.storage)
    }

    /// One from before a restart counts as owed for long.
    pub fn has_owed_sweep_for(&self, time: Duration) -> bool {
        let owed = self.storage.join(OWED);
        let since = owed.metadata().and_then(|file| file.modified());
        self.is_from_before(&owed) || since.is_ok_and(|since| since.elapsed().unwrap_or_default() >= time)
    }

    /// Sweeps if that is owed. Erasures that wait for one sweep share the next.
    pub fn sweep(&self) -> Result<()> {
        let is_owed = || self.storage.join(OWED).exists();
        let Some(_no_rewrites) = is_owed().then(|| self.rewrites.write()) else { return Ok(()) };
        let mut sweeps = lock(&self.sweeps);
        let debts = *lock(&self.debts);
        if !is_owed() {
            return Ok(());
        }
        *sweeps += 1;
        self.remove_unreachable()?;
        let now = lock(&self.debts);
        if *now == debts { remove_if_there(&self.storage.join(OWED)) } else { Ok(()) }
    }

    fn remove_unreachable(&self) -> Result<()> {
        self.remove_leftovers()?;
        // Listed before marking, so that nothing newer is taken for garbage.
        let (loose, packs) = (self.loose_objects()?, self.packs()?);
        let mut marks = Marks { repo: self.repository()?, reached: HashSet::default() };
        marks.follow_refs()?;
        remove_all(&self.storage.join("logs"))?;
        for admin in entries(&self.storage.join("worktrees"))? {
            // A reflog holds subjects, and would name commits that are gone.
            remove_all(&admin.join("logs"))?;
            marks.follow_worktree(&admin)?;
        }
        let (mut tainted, mut kept, mut doubtful) = (Vec::new(), HashSet::new(), Vec::new());
        for pack in packs {
            let (reached, unreached): (Vec<Oid>, Vec<Oid>) =
                pack.objects()?.into_iter().partition(|id| marks.reached.contains(id));
            if !unreached.is_empty() {
                kept.extend(reached);
                doubtful.extend(unreached);
                tainted.push(pack);
            }
        }
        let mut written = self.write_packs(kept)?;
        let mut catch_up = || {
            marks.follow_refs()?;
            self.write_packs(doubtful.extract_if(.., |id| marks.reached.contains(id)).collect())
        };
        // Once ahead of the pause, to leave little for it.
        written.extend(catch_up()?);
        let (paused, since) = self.pause_writers();
        written.extend(catch_up()?);
        self.remove_packs(&tainted, &written)?;
        loose
            .into_iter()
            .filter(|id| !marks.reached.contains(id))
            .try_for_each(|id| self.remove_loose(id))?;
        drop(paused);
        tracing::info!(
            paused_ms = since.elapsed().as_millis() as u64,
            packs = tainted.len(),
            "swept the store"
        );
        sync_folder(&self.pack_folder())
    }

    fn pause_writers(&self) -> (parking_lot::RwLockWriteGuard<'_, ()>, Instant) {
        let mut patience = FIRST_PATIENCE;
        loop {
            let since = Instant::now();
            if let Some(paused) = self.gate.try_write_for(patience) {
                return (paused, since);
            }
            std::thread::sleep(4 * patience);
            patience += patience / 4;
        }
    }
}

struct Marks {
    repo: Repository,
    reached: HashSet<Oid, RandomState>,
}

impl Marks {
    fn follow_refs(&mut self) -> Result<()> {
        let mut targets = Vec::new();
        for reference in self.repo.references()? {
            targets.extend(reference?.target());
        }
        self.follow(targets)
    }

    /// What a person has added or checked out there, and not yet committed to a branch.
    fn follow_worktree(&mut self, admin: &std::path::Path) -> Result<()> {
        if let Ok(index) = Index::open(&admin.join("index")) {
            self.reached.extend(index.iter().map(|entry| entry.id));
        }
        let head = std::fs::read_to_string(admin.join("HEAD")).unwrap_or_default();
        self.follow(Oid::from_str(head.trim()).into_iter().collect())
    }

    /// An object that is missing is passed over, so that one damaged history does not stop every erasure.
    fn follow(&mut self, mut open: Vec<Oid>) -> Result<()> {
        let database = self.repo.odb()?;
        while let Some(id) = open.pop() {
            if !self.reached.insert(id) {
                continue;
            }
            let Some(object) = found(database.read(id))? else { continue };
            match object.kind() {
                ObjectType::Tree => {
                    for entry in Listing::of(object)?.entries()? {
                        if entry.is_folder() {
                            open.push(entry.id());
                        } else {
                            self.reached.insert(entry.id());
                        }
                    }
                }
                ObjectType::Commit => {
                    let commit = self.repo.find_commit(id)?;
                    open.extend(commit.parent_ids().chain([commit.tree_id()]));
                }
                ObjectType::Tag => open.push(self.repo.find_tag(id)?.target_id()),
                _ => {}
            }
        }
        Ok(())
    }
}
