//! A user's worktree: a copy of the branch for people to read and edit.
//!
//! It is not synced to disk and can be rebuilt at any time. A marker names the commit that it was last brought to,
//! which tells a file that a crash left behind from one that a person changed.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};

use super::behind::Behind;
use super::git_state::{Blob, Change, GitState};
use super::objects::remove_all;
use super::settling::{is_open_for_writing, is_renamed_aside};
use super::{Branch, Store};
use crate::base::error::Result;
use crate::base::ids::{MemoryPath, UserId};
use crate::document::layout::HIDDEN_FOLDER;

pub(super) const FILES_MARKER: &str = "diffmem-checkout";
pub const MAX_EDITED_BYTES: u64 = 8 << 20;

impl Store {
    pub fn was_checked_out(&self, user: &UserId) -> bool {
        self.storage.join("worktrees").join(user.storage_name()).join(FILES_MARKER).exists()
    }
}

impl Branch<'_> {
    /// Brings the worktree and git's index to the state. A file that a person changed is left as it is.
    pub fn check_out(&self, tip: &GitState) -> Result<()> {
        if self.store.cluster_id().is_some() {
            return Ok(());
        }
        self.link()?;
        if self.why_away().is_some() || self.unseen_commit()?.is_some() {
            return Ok(());
        }
        self.refresh_files(tip)?;
        self.update_index(tip)
    }

    fn refresh_files(&self, tip: &GitState) -> Result<()> {
        let shown = self.marked(FILES_MARKER);
        let was_behind = self.behind()?;
        let has_moved = shown.as_ref().is_none_or(|shown| !shown.is_same(tip));
        let mut due = if shown.is_some() { was_behind.clone() } else { Behind::new() };
        for change in if has_moved { self.changes(shown.as_ref(), tip)? } else { Vec::new() } {
            // Nobody else writes there, and a ledger is long to read.
            if shown.is_some() && change.path.is_under(HIDDEN_FOLDER) {
                self.put(&change.path, change.new)?;
                continue;
            }
            let found = self.on_disk(&change.path)?;
            let is_ours = found.map_or(Ok(true), |found| self.is_ours(found))?;
            if !is_editable(&change.path) {
                if found != change.new && (is_ours || change.path.is_under(HIDDEN_FOLDER)) {
                    self.put(&change.path, change.new)?;
                }
            } else if is_ours {
                due.entry(change.path).or_insert(found.or(change.old));
            } else if shown.is_none() || self.is_indexed(&change) {
                // The person began from the new version: they committed it, or checked it out.
                due.remove(&change.path);
            } else {
                due.entry(change.path).or_insert(change.old);
            }
        }
        let mut behind = Behind::new();
        for (path, base) in due {
            let wanted = self.blob(tip, &path)?;
            if base != wanted && self.on_disk(&path)? != wanted && !self.replace(&path, base, wanted)? {
                behind.insert(path, base);
            }
        }
        if behind != was_behind {
            self.set_behind(&behind)?;
        }
        if has_moved { self.mark(FILES_MARKER, tip) } else { Ok(()) }
    }

    /// Content that git already holds is ours, even if a refresh that failed halfway left it. But git may well hold
    /// an empty file, which is how many a save begins.
    pub(super) fn is_ours(&self, found: Blob) -> Result<bool> {
        Ok(found != hash(b"")? && self.repo.odb()?.exists(found.0))
    }

    /// Puts `wanted` in the place of `expected`. `false` if a person has changed the file, or is writing it.
    pub(super) fn replace(
        &self,
        path: &MemoryPath,
        expected: Option<Blob>,
        wanted: Option<Blob>,
    ) -> Result<bool> {
        let root = self.root();
        let file = root.join(path.as_str());
        let is_free = || -> Result<bool> {
            Ok(match self.on_disk(path)? {
                None => expected.is_none() || !is_renamed_aside(&file),
                found => found == expected && !is_open_for_writing(&root, &file),
            })
        };
        if !is_free()? {
            return Ok(false);
        }
        let Some(wanted) = wanted else { return self.remove_file(path.as_str()).map(|()| true) };
        let partial = self.write_partial(&file, wanted)?;
        // Writing that took long enough for a save to begin.
        if !is_free()? {
            return remove_if_there(&partial).map(|()| false);
        }
        fs::rename(partial, file)?;
        Ok(true)
    }

    pub(super) fn put_back_missing(&self, tip: &GitState) -> Result<()> {
        for Change { path, new, .. } in self.changes(None, tip)? {
            if self.on_disk(&path)?.is_none() {
                self.put(&path, new)?;
            }
        }
        Ok(())
    }

    pub(super) fn was_checked_out(&self) -> bool {
        self.admin().join(FILES_MARKER).exists()
    }

    /// Written over in place, so that neither a crash nor a full disk leaves it empty.
    pub(super) fn mark(&self, marker: &str, tip: &GitState) -> Result<()> {
        let file =
            fs::File::options().write(true).create(true).truncate(false).open(self.admin().join(marker));
        Ok(file?.write_all(tip.id().as_bytes())?)
    }

    pub(super) fn marked(&self, marker: &str) -> Option<GitState> {
        self.git_state(Oid::from_str(&fs::read_to_string(self.admin().join(marker)).ok()?).ok()?).ok()
    }

    /// Those that people may edit.
    pub fn markdown_files(&self, tip: &GitState) -> Result<BTreeMap<MemoryPath, Blob>> {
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
        // A worktree that was deleted begins again on its branch.
        if !root.join(".git").exists() && self.why_away().is_some() {
            remove_all(&admin)?;
        }
        let head = self.worktree_head().unwrap_or_else(|| format!("ref: {}", self.reference()));
        for (path, content) in [
            (admin.join("HEAD"), format!("{head}\n")),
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

    pub(super) fn on_disk(&self, path: &MemoryPath) -> Result<Option<Blob>> {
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
        let target = self.root().join(path.as_str());
        Ok(fs::rename(self.write_partial(&target, blob)?, target)?)
    }

    /// It is then renamed to `target`, so that a crash never leaves half a file to be taken for an edit.
    fn write_partial(&self, target: &Path, blob: Blob) -> Result<PathBuf> {
        let root = self.root();
        let partial = root.join(".diffmem-partial");
        fs::write(&partial, self.repo.find_blob(blob.0)?.content())?;
        fs::create_dir_all(target.parent().unwrap_or(&root))?;
        Ok(partial)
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
pub(super) fn is_open_to_edits(depth: usize, name: &str) -> bool {
    !name.starts_with('.') && (depth, name) != (1, crate::document::session::TRANSCRIPT_FOLDER)
}

pub(super) fn is_markdown(path: &MemoryPath) -> bool {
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
