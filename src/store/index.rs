//! Git's index of a worktree, kept at the branch so that a person's `git status` and `git commit` are right.
//!
//! It lists every transcript, and libgit2 takes longer to read and write that than the rest of a commit does. So the
//! entries that change are spliced into its bytes, in the format of git's `gitformat-index`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use git2::FileMode;
use sha1::{Digest, Sha1};

use super::Branch;
use super::git_state::{Blob, Change, GitState};
use crate::base::error::Result;

/// Not the worktree's own, since the index falls behind while a person's git holds its lock.
const MARKER: &str = "diffmem-index";
/// The signature, and version 2.
const HEADER: &[u8] = b"DIRC\0\0\0\x02";
/// Where an entry has its mode and its id. Its flags follow, and then its path.
const MODE: usize = 24;
const ID: usize = 40;
const PATH: usize = 62;
const LONGEST_COUNTED_PATH: usize = 0xfff;

/// A path, and the whole entry.
type Entry<'a> = (&'a [u8], &'a [u8]);

impl Branch<'_> {
    /// The index holds the commit without what is staged, so `git status` shows that as uncommitted.
    pub(super) fn update_index(&self, tip: &GitState) -> Result<()> {
        let (path, shown) = (self.admin().join("index"), self.marked(MARKER));
        if path.exists() && shown.as_ref().is_some_and(|shown| shown.is_same(tip)) {
            return Ok(());
        }
        let lock = path.with_extension("lock");
        self.clear_stale_lock(&lock)?;
        let mut file = match fs::File::create_new(&lock) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(()),
            file => file?,
        };
        let mut replace = || {
            file.write_all(&self.advanced_index(&path, shown.as_ref(), tip)?)?;
            Ok(fs::rename(&lock, &path)?)
        };
        replace().inspect_err(|_| drop(fs::remove_file(&lock))).and_then(|()| self.mark(MARKER, tip))
    }

    /// Whether a person's git has written the index since we did. Until then it need not be read.
    pub(super) fn git_wrote_index(&self) -> bool {
        let written =
            |name: &str| fs::metadata(self.admin().join(name)).and_then(|file| file.modified()).ok();
        written("index") > written(MARKER)
    }

    /// `None` if there is none, or it is ours.
    pub(super) fn persons_index(&self) -> Option<git2::Index> {
        self.git_wrote_index().then(|| git2::Index::open(&self.admin().join("index")).ok()).flatten()
    }

    pub(super) fn has_conflicts(&self) -> bool {
        self.persons_index().is_some_and(|index| index.has_conflicts())
    }

    /// Whether a person's git has put the new version of the file in the index.
    pub(super) fn is_indexed(&self, change: &Change) -> bool {
        let indexed = |index: git2::Index| index.get_path(change.path.as_str().as_ref(), 0);
        self.persons_index().is_some_and(|index| indexed(index).map(|entry| Blob(entry.id)) == change.new)
    }

    /// One that cannot be read is made anew.
    fn advanced_index(&self, path: &Path, shown: Option<&GitState>, tip: &GitState) -> Result<Vec<u8>> {
        let old = fs::read(path).unwrap_or_default();
        let (tree, entries) = shown.map(|shown| shown.tree).zip(entries(&old)).unzip();
        Ok(spliced(entries.unwrap_or_default(), &self.diff(tree, Some(tip.tree))?))
    }
}

/// `None` unless it is whole, of version 2, and has only extensions that may be dropped.
fn entries(index: &[u8]) -> Option<Vec<Entry<'_>>> {
    let (content, checksum) = index.split_last_chunk::<20>()?;
    let is_whole = *checksum == [0; 20] || Sha1::digest(content)[..] == *checksum;
    let (count, mut rest) = content.strip_prefix(HEADER).filter(|_| is_whole)?.split_first_chunk()?;
    let mut entries = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let path = std::ffi::CStr::from_bytes_until_nul(rest.get(PATH..)?).ok()?.to_bytes();
        entries.push((path, rest.split_off(..entry_length(path))?));
    }
    while let Some(name) = rest.split_off(..4) {
        let length = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
        rest.split_off(..length as usize).filter(|_| name[0].is_ascii_uppercase())?;
    }
    Some(entries)
}

fn spliced(old: Vec<Entry>, changes: &[Change]) -> Vec<u8> {
    let mut new = Vec::from_iter(changes.iter().map(|change| {
        let path = change.path.as_str().as_bytes();
        (path, change.new.map(|blob| entry(path, blob)))
    }));
    new.sort();
    let (mut entries, mut old) = (Vec::new(), old.into_iter().peekable());
    for (path, entry) in &new {
        while let Some((other, kept)) = old.next_if(|(other, _)| other <= path) {
            entries.extend((other != *path).then_some(kept));
        }
        entries.extend(entry.as_deref());
    }
    entries.extend(old.map(|(_, kept)| kept));
    let mut index = [HEADER, &(entries.len() as u32).to_be_bytes(), &entries.concat()].concat();
    index.extend(Sha1::digest(&index));
    index
}

/// With no size or times, git compares the file's content the first time that it looks.
fn entry(path: &[u8], blob: Blob) -> Vec<u8> {
    let flags = path.len().min(LONGEST_COUNTED_PATH) as u16;
    let mut entry = vec![0; MODE];
    entry.extend(u32::from(FileMode::Blob).to_be_bytes());
    entry.resize(ID, 0);
    entry.extend([blob.0.as_bytes(), &flags.to_be_bytes(), path].concat());
    entry.resize(entry_length(path), 0);
    entry
}

fn entry_length(path: &[u8]) -> usize {
    (PATH + path.len() + 1).next_multiple_of(8)
}
