//! A user's worktree: a copy of the branch for people to read and edit.
//!
//! It is not synced to disk and can be rebuilt at any time. A marker names the commit that it was last brought to,
//! which tells a file that a crash left behind from one that a person changed.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use git2::{ObjectType, Oid};

use super::snapshot::{Blob, Snapshot};
use super::{Branch, CONSOLIDATOR_LOCK, Files, Store};
use crate::error::Result;
use crate::ids::{MemoryPath, UserId};
use crate::text;

const FILES_MARKER: &str = "diffmem-checkout";
pub const MAX_EDITED_BYTES: u64 = 8 << 20;
/// Some file systems keep times to two seconds only.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

impl Store {
    pub fn was_checked_out(&self, user: &UserId) -> bool {
        self.storage.join("worktrees").join(user.storage_name()).join(FILES_MARKER).exists()
    }
}

impl Branch<'_> {
    /// Brings the worktree and git's index to the snapshot. A file that a person changed is left as it is.
    pub fn check_out(&self, tip: &Snapshot) -> Result<()> {
        if self.store.shared.is_some() {
            return Ok(());
        }
        self.link()?;
        let shown = self.marked(FILES_MARKER);
        if shown.as_ref().is_none_or(|shown| !shown.is_same(tip)) {
            let objects = self.repo.odb()?;
            for change in self.changes(shown.as_ref(), tip)? {
                // Content that git already holds is ours, even if a refresh that failed halfway left it.
                let is_ours = |found: Blob| objects.exists(found.0);
                if change.path.is_under(".diffmem") || self.on_disk(&change.path)?.is_none_or(is_ours) {
                    self.put(&change.path, change.new)?;
                }
            }
            self.mark(FILES_MARKER, tip)?;
        }
        self.update_index(tip)
    }

    pub(super) fn was_checked_out(&self) -> bool {
        self.admin().join(FILES_MARKER).exists()
    }

    /// Written over in place, so that neither a crash nor a full disk leaves it empty.
    pub(super) fn mark(&self, marker: &str, tip: &Snapshot) -> Result<()> {
        let file =
            fs::File::options().write(true).create(true).truncate(false).open(self.admin().join(marker));
        Ok(file?.write_all(tip.id().as_bytes())?)
    }

    pub(super) fn marked(&self, marker: &str) -> Option<Snapshot> {
        self.snapshot(Oid::from_str(&fs::read_to_string(self.admin().join(marker)).ok()?).ok()?).ok()
    }

    /// The Markdown files that a person changed, added or deleted. Only those touched after `since` are read.
    ///
    /// A worktree with no `profile` is taken to be damaged, not edited, and its missing files are put back.
    pub fn hand_edits(
        &self,
        tip: &Snapshot,
        since: Option<SystemTime>,
        profile: &MemoryPath,
    ) -> Result<Files> {
        if self.store.shared.is_some() {
            return Ok(Files::new());
        }
        let root = self.root();
        self.clear_stale_lock(&root.join(CONSOLIDATOR_LOCK))?;
        let mut expected = self.markdown_files(tip)?;
        let mut edits = Files::new();
        let entries = walkdir::WalkDir::new(&root).min_depth(1).into_iter();
        for entry in entries
            .filter_entry(|entry| is_open_to_edits(entry.depth(), &entry.file_name().to_string_lossy()))
        {
            let entry = entry.map_err(std::io::Error::from)?;
            let Some(path) = relative(&root, entry.path()).filter(is_markdown) else { continue };
            let known = expected.remove(&path);
            let file = fs::symlink_metadata(entry.path())?;
            let untouched = since.is_some_and(|since| changed_at(&file) + CLOCK_SLACK < since);
            if !file.is_file() || file.len() > MAX_EDITED_BYTES || (untouched && known.is_some()) {
                continue;
            }
            let bytes = fs::read(entry.path())?;
            if bytes.is_empty() && known.is_some() && changed_at(&file) < self.store.opened {
                // What a power cut leaves of a file that was not synced.
                self.put(&path, known)?;
            } else if Some(hash(&bytes)?) != known && !text::decode_leniently(&bytes).contains('\0') {
                edits.insert(path, Some(bytes));
            }
        }
        expected.retain(|path, _| fs::symlink_metadata(root.join(path.as_str())).is_err());
        if expected.contains_key(profile) {
            for file in self.changes(None, tip)? {
                if self.on_disk(&file.path)?.is_none() {
                    self.put(&file.path, file.new)?;
                }
            }
        } else {
            edits.extend(expected.into_keys().map(|path| (path, None)));
        }
        Ok(edits)
    }

    /// Those that people may edit.
    pub fn markdown_files(&self, tip: &Snapshot) -> Result<BTreeMap<MemoryPath, Blob>> {
        let committed = self.diff_within(None, Some(tip.tree), &is_open)?.into_iter();
        let committed = committed.filter(|file| is_editable(&file.path));
        let mut files: BTreeMap<_, _> = committed.filter_map(|file| Some((file.path, file.new?))).collect();
        let staged = tip.layers.iter().flat_map(|layer| &layer.files).filter(|(path, _)| is_markdown(path));
        files.extend(staged.map(|(path, blob)| (path.clone(), *blob)));
        Ok(files)
    }

    pub(super) fn root(&self) -> PathBuf {
        self.store.worktrees.join(&self.name)
    }

    pub(super) fn admin(&self) -> PathBuf {
        self.store.storage.join("worktrees").join(&self.name)
    }

    /// Writes the four files that link a worktree. libgit2's own call opens every other worktree first.
    fn link(&self) -> Result<()> {
        let (root, admin) = (self.root(), self.admin());
        for (path, content) in [
            (admin.join("HEAD"), format!("ref: {}\n", self.reference())),
            (admin.join("commondir"), "../..\n".to_owned()),
            (admin.join("gitdir"), format!("{}\n", root.join(".git").display())),
            (root.join(".git"), format!("gitdir: {}\n", admin.display())),
        ] {
            if fs::read_to_string(&path).ok().as_ref() != Some(&content) {
                // Until the new worktree is full, its missing files must not pass for deletions.
                if !path.exists() {
                    remove_if_there(&admin.join(FILES_MARKER))?;
                }
                fs::create_dir_all(path.parent().unwrap_or(&root))?;
                fs::write(path, content)?;
            }
        }
        Ok(())
    }

    fn on_disk(&self, path: &MemoryPath) -> Result<Option<Blob>> {
        let path = self.root().join(path.as_str());
        match fs::symlink_metadata(&path) {
            Ok(file) if file.is_file() => hash(&fs::read(path)?).map(Some),
            Ok(_) => Ok(Some(Blob(Oid::ZERO_SHA1))),
            Err(_) => Ok(None),
        }
    }

    /// With the folders that it leaves empty.
    pub(super) fn remove_file(&self, path: &str) -> Result<()> {
        let (root, target) = (self.root(), self.root().join(path));
        remove_if_there(&target)?;
        let _ = target.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
        Ok(())
    }

    fn put(&self, path: &MemoryPath, blob: Option<Blob>) -> Result<()> {
        let Some(blob) = blob else { return self.remove_file(path.as_str()) };
        let root = self.root();
        let target = root.join(path.as_str());
        // Renamed into place, so that a crash never leaves half a file to be taken for an edit.
        let partial = root.join(".diffmem-partial");
        fs::write(&partial, self.repo.find_blob(blob.0)?.content())?;
        fs::create_dir_all(target.parent().unwrap_or(&root))?;
        Ok(fs::rename(partial, target)?)
    }
}

fn is_open(path: &str) -> bool {
    (1..).zip(path.split('/')).all(|(depth, name)| is_open_to_edits(depth, name))
}

/// Whether people may edit the file.
pub fn is_editable(path: &MemoryPath) -> bool {
    is_markdown(path) && is_open(path.as_str())
}

/// Transcripts are evidence, and hidden folders belong to git, to us or to an editor.
fn is_open_to_edits(depth: usize, name: &str) -> bool {
    !name.starts_with('.') && (depth, name) != (1, crate::document::session::TRANSCRIPT_FOLDER)
}

fn is_markdown(path: &MemoryPath) -> bool {
    path.as_str().ends_with(".md")
}

pub(super) fn relative(root: &Path, path: &Path) -> Option<MemoryPath> {
    MemoryPath::new(&path.strip_prefix(root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/")).ok()
}

pub(super) fn hash(bytes: &[u8]) -> Result<Blob> {
    Ok(Blob(Oid::hash_object(ObjectType::Blob, bytes)?))
}

/// The id that a file with this content has.
pub fn tag(bytes: &[u8]) -> Result<String> {
    hash(bytes).map(Blob::id)
}

pub(super) fn remove_if_there(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(cause.into()),
        _ => Ok(()),
    }
}

/// On Unix this is the inode's change time, which copying a file with its old date still moves.
fn changed_at(file: &Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
    }
    #[cfg(not(unix))]
    file.modified().unwrap_or_else(|_| SystemTime::now())
}
