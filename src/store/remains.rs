//! What of an old history lies outside its branch: other refs, a person's git files, and the worktree.

use std::collections::HashSet;
use std::fs;

use git2::Oid;

use super::git_state::{Blob, GitState};
use super::line_merge::merge_lines;
use super::objects::{entries, remove_all};
use super::worktree::{is_editable, relative};
use super::{Branch, USER_REFS, found};
use crate::base::error::Result;
use crate::base::ids::MemoryPath;
use crate::base::text::encoding::read_history;

impl Branch<'_> {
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

    /// Gives a file that a person is editing the changes between the state and its `successor`.
    pub fn carry_over_edit(&self, [tip, successor]: [&GitState; 2], path: &MemoryPath) -> Result<()> {
        let (Some(old), new) = (self.read(tip, path)?, self.read(successor, path)?.unwrap_or_default())
        else {
            return Ok(());
        };
        let file = self.root().join(path.as_str());
        if old == new || self.on_disk(path)?.is_none_or(|found| found.0.is_zero()) {
            return Ok(());
        }
        let merged = merge_lines(&old, &new, &read_history(&fs::read(&file)?));
        // A merge keeps a line that the person has moved.
        let staying: HashSet<&str> = new.lines().collect();
        let gone: HashSet<&str> =
            old.lines().filter(|line| !staying.contains(line) && !line.trim().is_empty()).collect();
        let rest =
            merged.split_inclusive('\n').filter(|line| !gone.contains(line.trim_end_matches(['\r', '\n'])));
        Ok(fs::write(file, rest.collect::<String>())?)
    }

    /// Takes out of the worktree the `strays`, and the state's files but those `kept` and those that its `successor` has too.
    ///
    /// It comes before a history is replaced, or a crash could leave old files to be taken for a person's edits.
    pub fn clear_worktree(
        &self,
        [tip, successor]: [&GitState; 2],
        kept: &[MemoryPath],
        strays: &[String],
    ) -> Result<()> {
        let mut paths = Vec::new();
        for file in self.changes(None, tip)?.into_iter().filter(|file| !kept.contains(&file.path)) {
            let stays = match self.on_disk(&file.path)? {
                _ if self.blob(successor, &file.path)? != file.new => false,
                // One that git does not know was saved this very moment.
                Some(found) => {
                    Some(found) == file.new || (is_editable(&file.path) && !self.is_ours(found)?)
                }
                None => false,
            };
            paths.extend((!stays).then(|| file.path.to_string()));
        }
        // Another commit's files would pass for new ones once the worktree is back on its branch.
        if let Some(index) = self.why_away().and_then(|_| self.persons_index()) {
            let listed =
                index.iter().filter_map(|entry| MemoryPath::new(str::from_utf8(&entry.path).ok()?).ok());
            paths.extend(listed.map(|path| path.to_string()));
        }
        remove_all(&self.admin())?;
        paths.iter().chain(strays).try_for_each(|path| self.remove_file(path))
    }
}
