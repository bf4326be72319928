//! The files in which git keeps objects: one each while they are loose, and many in a pack.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use git2::Oid;

use super::Store;
use super::worktree::remove_if_there;
use crate::base::error::{Error, Result};

const INDEX_MAGIC: &[u8] = b"\xfftOc\0\0\0\x02";
/// The magic, and then for each first byte the number of ids up to it.
const INDEX_HEADER_BYTES: usize = 8 + 256 * 4;

#[derive(PartialEq)]
pub(super) struct Pack {
    index: PathBuf,
    pub count: usize,
}

impl Pack {
    fn open(index: PathBuf) -> Result<(Self, impl Read)> {
        let (mut file, mut header) = (BufReader::new(File::open(&index)?), [0; INDEX_HEADER_BYTES]);
        file.read_exact(&mut header)?;
        let (true, [.., a, b, c, d]) = (header.starts_with(INDEX_MAGIC), header) else {
            return Err(Error::storage(format!("{} is not a pack index of version 2", index.display())));
        };
        Ok((Self { index, count: u32::from_be_bytes([a, b, c, d]) as usize }, file))
    }

    /// git2 can list only a whole repository's objects.
    pub fn objects(&self) -> Result<Vec<Oid>> {
        let (_, mut file) = Self::open(self.index.clone())?;
        let mut next = || {
            let mut id = [0; 20];
            file.read_exact(&mut id)?;
            Ok(Oid::from_bytes(&id)?)
        };
        (0..self.count).map(|_| next()).collect()
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.index.ends_with(format!("pack-{name}.idx"))
    }

    /// The data goes first, since an index that a crash leaves holds no text and is ignored.
    pub fn remove(&self) -> Result<()> {
        let endings = ["pack", "idx", "rev", "bitmap", "mtimes", "keep", "promisor"];
        endings.iter().try_for_each(|ending| remove_if_there(&self.index.with_extension(ending)))
    }
}

impl Store {
    pub(super) fn pack_folder(&self) -> PathBuf {
        self.storage.join("objects/pack")
    }

    /// Smallest first.
    pub(super) fn packs(&self) -> Result<Vec<Pack>> {
        let is_index = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending == "idx") && path.with_extension("pack").exists()
        };
        let indexes = entries(&self.pack_folder())?.into_iter().filter(is_index);
        let mut packs = indexes.map(|index| Ok(Pack::open(index)?.0)).collect::<Result<Vec<_>>>()?;
        packs.sort_by_key(|pack| pack.count);
        Ok(packs)
    }

    pub(super) fn loose_objects(&self) -> Result<Vec<Oid>> {
        let mut objects = Vec::new();
        for start in (0..=u8::MAX).map(|byte| format!("{byte:02x}")) {
            for file in entries(&self.storage.join("objects").join(&start))? {
                let rest = file.file_name().and_then(|name| name.to_str()).filter(|name| name.len() == 38);
                objects.extend(rest.and_then(|rest| Oid::from_str(&format!("{start}{rest}")).ok()));
            }
        }
        Ok(objects)
    }

    pub(super) fn remove_loose(&self, id: Oid) -> Result<()> {
        let id = id.to_string();
        remove_if_there(&self.storage.join("objects").join(&id[..2]).join(&id[2..]))
    }

    /// Removes the lists that stock `git gc` keeps of packs and commits, which must not outlive what they name.
    pub(super) fn remove_summaries(&self) -> Result<()> {
        let is_summary = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("multi-"))
        };
        let of_packs = entries(&self.pack_folder())?.into_iter().filter(is_summary);
        let others =
            ["objects/info/commit-graph", "objects/info/commit-graphs", "objects/info/packs", "info/refs"];
        of_packs.chain(others.map(|name| self.storage.join(name))).try_for_each(|path| remove_all(&path))
    }

    /// Removes the half-written objects, packs and imports of an earlier process.
    pub(super) fn remove_leftovers(&self) -> Result<()> {
        let is_partial = |name: &str| {
            ["tmp_", ".tmp", "pack_git2_", "streamed_git2_"].iter().any(|start| name.starts_with(start))
        };
        let mut entries = walkdir::WalkDir::new(self.storage.join("objects")).into_iter();
        while let Some(entry) = entries.next() {
            let Some(entry) = entry.ok().filter(|entry| is_partial(&entry.file_name().to_string_lossy()))
            else {
                continue;
            };
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
            if self.is_from_before(entry.path()) {
                remove_all(entry.path())?;
            }
        }
        Ok(())
    }
}

/// A folder that is missing has none.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

/// Removes a file, or a folder with all that is in it. It follows no link.
pub(super) fn remove_all(path: &Path) -> Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|file| file.is_dir()) {
        return Ok(fs::remove_dir_all(path)?);
    }
    remove_if_there(path)
}
