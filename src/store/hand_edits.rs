//! Finding what a person has finished changing in a worktree.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

use super::git_state::{Blob, GitState};
use super::line_merge::merge_lines;
use super::settling::{self, Saving, changed_at};
use super::worktree::{MAX_EDITED_BYTES, hash, is_markdown, is_open_to_edits, relative};
use super::{Branch, CONSOLIDATOR_LOCK, Files};
use crate::base::error::Result;
use crate::base::ids::MemoryPath;
use crate::base::text::encoding;

/// Some file systems keep times to two seconds only.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// What one search of a worktree found.
#[derive(Default)]
pub struct HandEdits {
    /// The finished edits, as they are to be committed.
    pub files: Files,
    /// The files that differ and are not taken, each with the reason.
    pub left_alone: BTreeMap<MemoryPath, String>,
    /// Why the whole worktree is left alone.
    pub away: Option<String>,
    /// How soon the files that were only just saved can be taken.
    pub settles_in: Option<Duration>,
    /// The next search need not read a file that was last changed before this.
    pub next_since: Option<SystemTime>,
    /// The finished edits as they are on disk.
    as_saved: BTreeMap<MemoryPath, Vec<u8>>,
    has_unseen_commit: bool,
}

impl HandEdits {
    /// Whether there is nothing to commit, now or in a moment.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.settles_in.is_none() && !self.has_unseen_commit
    }

    fn put_off(&mut self, path: &MemoryPath, saving: &Saving) {
        if let Saving::Recent(wait) = saving {
            self.settles_in = self.settles_in.max(Some(*wait));
        }
        self.left_alone.insert(path.clone(), "is still being written".into());
    }
}

/// A file of the worktree, and the versions to compare it with.
struct Candidate<'a> {
    path: &'a MemoryPath,
    /// What the branch has.
    known: Option<Blob>,
    /// What the person began from, which is `known` unless the file is behind.
    base: Option<Blob>,
    changed_at: SystemTime,
}

impl Branch<'_> {
    /// The Markdown files that a person changed, added or deleted. Only those touched after `since` are read.
    ///
    /// A worktree with no `profile` is taken to be damaged, not edited, and its missing files are put back.
    pub fn hand_edits(
        &self,
        tip: &GitState,
        since: Option<SystemTime>,
        profile: &MemoryPath,
    ) -> Result<HandEdits> {
        if self.store.cluster_id().is_some() {
            return Ok(HandEdits::default());
        }
        let (away, has_unseen_commit) = (self.why_away(), self.unseen_commit()?.is_some());
        if away.is_some() || has_unseen_commit {
            return Ok(HandEdits { away, has_unseen_commit, next_since: since, ..HandEdits::default() });
        }
        let root = self.root();
        self.clear_stale_lock(&root.join(CONSOLIDATOR_LOCK))?;
        let behind = self.behind()?;
        let mut expected = self.markdown_files(tip)?;
        let mut edits = HandEdits { next_since: Some(SystemTime::now()), ..HandEdits::default() };
        let entries = walkdir::WalkDir::new(&root).min_depth(1).into_iter();
        for entry in entries
            .filter_entry(|entry| is_open_to_edits(entry.depth(), &entry.file_name().to_string_lossy()))
        {
            let entry = entry.map_err(std::io::Error::from)?;
            let Some(path) = relative(&root, entry.path()).filter(is_markdown) else { continue };
            let file = match fs::symlink_metadata(entry.path()) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                file => file?,
            };
            let known = expected.remove(&path);
            let base = behind.get(&path).copied().unwrap_or(known);
            let changed_at = changed_at(&file);
            let is_untouched = since.is_some_and(|since| changed_at + CLOCK_SLACK < since);
            if !file.is_file() || (is_untouched && known.is_some() && known == base) {
                continue;
            }
            if file.len() > MAX_EDITED_BYTES {
                edits.left_alone.insert(path.clone(), format!("is over {} MiB", MAX_EDITED_BYTES >> 20));
            } else {
                self.examine(tip, &Candidate { path: &path, known, base, changed_at }, &mut edits)?;
            }
            if known.is_some() && edits.left_alone.contains_key(&path) {
                edits.next_since = edits.next_since.min(Some(changed_at));
            }
        }
        expected.retain(|path, _| fs::symlink_metadata(root.join(path.as_str())).is_err());
        self.examine_missing(tip, expected.into_keys().collect(), profile, &mut edits)?;
        Ok(edits)
    }

    /// Call it once the edits are committed. A file that was committed in another form is then refreshed.
    pub fn note_taken(&self, tip: &GitState, edits: &HandEdits) -> Result<()> {
        if edits.as_saved.is_empty() {
            return Ok(());
        }
        let mut behind = self.behind()?;
        for (path, bytes) in &edits.as_saved {
            behind.insert(path.clone(), Some(Blob(self.repo.blob(bytes)?)));
        }
        self.set_behind(&behind)?;
        self.check_out(tip)
    }

    fn examine(&self, tip: &GitState, file: &Candidate, edits: &mut HandEdits) -> Result<()> {
        let root = self.root();
        let location = root.join(file.path.as_str());
        let bytes = fs::read(&location)?;
        let found = Some(hash(&bytes)?);
        if found == file.known || found == file.base {
            return Ok(());
        }
        // What a power cut leaves of a file that was not synced.
        let is_torn = bytes.is_empty() && file.known.is_some() && file.changed_at < self.store.opened;
        if (is_torn || self.was_unstaged_by_git(tip, file.path, found)?)
            && self.replace(file.path, found, file.known)?
        {
            return Ok(());
        }
        // A sweep may have removed a version that was never committed.
        let base = file.base.and_then(|blob| self.bytes(blob).ok()).unwrap_or_default();
        let saving = settling::of_changed(&root, &location, &base, &bytes);
        if !matches!(saving, Saving::Finished) {
            edits.put_off(file.path, &saving);
            return Ok(());
        }
        let mut content = match encoding::to_utf8(&bytes) {
            Ok(content) => content,
            Err(why) => {
                edits.left_alone.insert(file.path.clone(), why.to_string());
                return Ok(());
            }
        };
        if let Some(ours) = file.known.filter(|_| file.base != file.known) {
            let [base, theirs] = [&base, &content].map(|bytes| encoding::read_history(bytes));
            content = merge_lines(&base, &self.text(ours)?, &theirs).into_bytes();
        }
        edits.files.insert(file.path.clone(), Some(content));
        edits.as_saved.insert(file.path.clone(), bytes);
        Ok(())
    }

    /// Staged edits look uncommitted to a person's git, so `git stash` and `git checkout -f` take them off the disk.
    fn was_unstaged_by_git(&self, tip: &GitState, path: &MemoryPath, found: Option<Blob>) -> Result<bool> {
        let is_staged = tip.layers.iter().any(|layer| layer.files.contains_key(path));
        Ok(is_staged && self.git_wrote_index() && self.file_at(tip.commit, path.as_str())?.map(Blob) == found)
    }

    fn examine_missing(
        &self,
        tip: &GitState,
        mut missing: Vec<MemoryPath>,
        profile: &MemoryPath,
        edits: &mut HandEdits,
    ) -> Result<()> {
        let is_damaged = missing.contains(profile);
        if is_damaged {
            missing = vec![profile.clone()];
        }
        for path in missing {
            match settling::of_missing(&self.root().join(path.as_str())) {
                Saving::Finished if is_damaged => self.put_back_missing(tip)?,
                Saving::Finished => drop(edits.files.insert(path, None)),
                saving => edits.put_off(&path, &saving),
            }
        }
        Ok(())
    }
}
