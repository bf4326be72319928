//! Each user's embeddings, on disk beside the repository and in memory with their view.
//!
//! They are derived from git, and are made again if they are deleted. An embedding gives much of its text away, so
//! erasure reaches them too.

mod file;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::fast::RandomState;
use parking_lot::{RwLock, RwLockReadGuard};

use self::file::{Header, VectorFile};
use super::{Catalog, View};
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::base::threads::lock;
use crate::model::Space;
use crate::search::{Embedding, Key, Keys, key, units};
use crate::store::Head;

const FOLDER: &str = "diffmem-vectors";
/// What an embedding takes in memory beside its components.
const ENTRY_BYTES: usize = 72;

/// As much of a user's file as has been read. The views of one user share it.
#[derive(Clone, Default)]
pub struct SharedVectors(Arc<RwLock<Vectors>>);

#[derive(Default)]
pub struct Vectors {
    by_key: HashMap<Key, Embedding, RandomState>,
    /// Of the file that they came from.
    header: Option<Header>,
    records_read: u64,
    /// The commit at which every text was last seen to have an embedding.
    complete_at: Option<String>,
}

impl SharedVectors {
    pub fn read(&self) -> RwLockReadGuard<'_, Vectors> {
        self.0.read()
    }

    /// In bytes. While the file is being read it gives 0, and whoever is reading has the view weighed again.
    pub(super) fn weight(&self) -> usize {
        let Some(vectors) = self.0.try_read_recursive() else { return 0 };
        vectors.header.map_or(0, |header| vectors.by_key.len() * (header.dimensions as usize + ENTRY_BYTES))
    }
}

impl Vectors {
    pub fn get(&self, key: Key) -> Option<&Embedding> {
        self.by_key.get(&key)
    }

    /// Says whether anything has changed.
    fn catch_up(&mut self, file: Option<VectorFile>) -> std::io::Result<bool> {
        let is_same_file =
            self.header.map(|header| header.version) == file.as_ref().map(|file| file.header.version);
        let has_shrunk = file.as_ref().map_or(Ok(0), VectorFile::count)? < self.records_read;
        if !is_same_file || has_shrunk {
            *self = Self { header: file.as_ref().map(|file| file.header), ..Self::default() };
        }
        let Some(mut file) = file else { return Ok(!is_same_file) };
        let before = self.records_read;
        self.by_key.reserve(file.count()?.saturating_sub(before) as usize);
        self.records_read = file.read(before, |key, embedding| drop(self.by_key.insert(key, embedding)))?;
        Ok(!is_same_file || self.records_read != before)
    }

    fn is_up_to_date(&self, file: Option<&VectorFile>) -> bool {
        let on_disk = file.and_then(|file| Some((file.header.version, file.count().ok()?)));
        self.header.map(|header| (header.version, self.records_read)) == on_disk
    }
}

impl View {
    /// Gives `visit` the keys of each fact and then of each passage, newest first, with a way to get the text.
    fn each_embedded(&self, mut visit: impl FnMut(&Keys, &dyn Fn() -> String)) {
        for entity in self.profile().into_iter().chain(self.others()) {
            let facts = entity.ledger.facts().iter().zip(entity.fact_keys()).rev();
            for (fact, keys) in facts.filter(|(fact, _)| !self.withdrawals().hides_fact(&entity.path, fact)) {
                visit(keys, &|| super::IndexedEntity::embedded_text(fact));
            }
        }
        for session in self.recallable_sessions().iter().rev() {
            for (passage, keys) in session.passage_keys().iter().enumerate().rev() {
                visit(keys, &|| session.embedded_text(passage));
            }
        }
    }

    /// How many texts the view has for a model that has embedded none of them.
    pub fn count_texts(&self) -> usize {
        let mut keys = HashSet::new();
        self.each_embedded(|own, _| keys.extend(own.keys.iter().copied()));
        keys.len()
    }
}

/// The texts that wait for the embedder.
#[derive(Default)]
pub struct Backlog {
    pub count: usize,
    /// The first of them: facts, and then the newest talk.
    pub texts: Vec<String>,
}

impl Catalog {
    /// Brings the view's embeddings up to date with the disk, and finds the texts that have none. It blocks.
    pub fn backlog(&self, view: &View, space: &Space, most: usize) -> Result<Backlog> {
        let file = self.vector_file(&view.user).filter(|file| is_for(&file.header, space));
        let is_up_to_date = view.vectors.read().is_up_to_date(file.as_ref());
        if !is_up_to_date && view.vectors.0.write().catch_up(file)? {
            // The cache weighs a view only when it is put in.
            self.views.update(&view.user, View::clone);
        }
        let vectors = view.vectors.read();
        if vectors.complete_at == Some(view.commit()) {
            return Ok(Backlog::default());
        }
        let mut missing = HashSet::new();
        let mut texts = Vec::new();
        view.each_embedded(|own, text| {
            if space.is_english_only && !own.is_english {
                return;
            }
            for (at, key) in own.keys.iter().enumerate() {
                if vectors.get(*key).is_none() && missing.insert(*key) && texts.len() < most {
                    texts.extend(units(&text()).get(at).map(|unit| (*unit).to_owned()));
                }
            }
        });
        let version = vectors.header.map(|header| header.version);
        drop(vectors);
        // Nothing is lost if others are reading: the next to ask will count again.
        if let Some(mut vectors) = view.vectors.0.try_write().filter(|_| missing.is_empty()) {
            let is_same_file = vectors.header.map(|header| header.version) == version;
            vectors.complete_at = is_same_file.then(|| view.commit());
        }
        Ok(Backlog { count: missing.len(), texts })
    }

    /// Stores embeddings of the view's texts, unless something was erased since. With `is_complete` it has no others. It blocks.
    pub fn add_vectors(
        &self,
        view: &View,
        space: &Space,
        records: &[(Key, Embedding)],
        is_complete: bool,
    ) -> Result<()> {
        let slot = self.slot(&view.user);
        let _writing = lock(&slot.indexes);
        if !self.is_of_this_epoch(view)? {
            return Ok(());
        }
        self.prune_vectors(view)?;
        let mut file = match self.vector_file(&view.user).filter(|file| is_for(&file.header, space)) {
            Some(file) => file,
            None => {
                let header = Header {
                    model: space.id,
                    dimensions: space.dimensions as u64,
                    epoch: view.epoch,
                    version: fastrand::u64(..),
                    complete_at: 0,
                };
                VectorFile::create(&self.vector_path(&view.user), header, |_| Ok(()))?
            }
        };
        file.append(records)?;
        Ok(file.mark_complete(if is_complete { key(&view.commit()) } else { 0 })?)
    }

    /// Whether every text of that commit has an embedding, by the file's own word. It reads no memory, and blocks.
    pub fn is_indexed(&self, user: &UserId, head: Head, space: &Space) -> bool {
        self.vector_file(user)
            .is_some_and(|file| is_for(&file.header, space) && file.header.complete_at == key(&head.id()))
    }

    /// It needs the lock of the user's indexes.
    pub(super) fn remove_vectors(&self, user: &UserId) -> Result<()> {
        Ok(VectorFile::remove(&self.vector_path(user))?)
    }

    /// After an erasure, keeps only the embeddings of texts that the view still has. It needs the lock of the user's indexes.
    pub(super) fn prune_vectors(&self, view: &View) -> Result<()> {
        match self.vector_file(&view.user) {
            Some(file) if file.header.epoch == view.epoch => Ok(()),
            _ => self.keep_only_vectors_of(view),
        }
    }

    /// It needs the lock of the user's indexes.
    pub(super) fn keep_only_vectors_of(&self, view: &View) -> Result<()> {
        let path = self.vector_path(&view.user);
        let Some(mut file) = VectorFile::open(&path) else { return Ok(VectorFile::remove(&path)?) };
        let mut wanted = HashSet::new();
        view.each_embedded(|own, _| wanted.extend(own.keys.iter().copied()));
        let header = Header { epoch: view.epoch, version: fastrand::u64(..), complete_at: 0, ..file.header };
        // With no room for a second file, losing them all is better than keeping the erased ones.
        VectorFile::create(&path, header, |new| new.copy_from(&mut file, |key| wanted.remove(&key)))
            .map(drop)
            .or_else(|_| Ok(VectorFile::remove(&path)?))
    }

    fn vector_file(&self, user: &UserId) -> Option<VectorFile> {
        VectorFile::open(&self.vector_path(user))
    }

    fn vector_path(&self, user: &UserId) -> PathBuf {
        self.store.folder().join(FOLDER).join(user.storage_name())
    }
}

fn is_for(header: &Header, space: &Space) -> bool {
    header.model == space.id && header.dimensions == space.dimensions as u64
}
