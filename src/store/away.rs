//! A worktree that a person's git has taken off the user's branch, or into a merge or a rebase.
//!
//! Its files are then no edits, and we write none of them. Our commits go on all the same. Git does not expect that
//! during a merge or a rebase, whose end would drop them, so a ref keeps them until they are safe.

use std::fs;

use git2::Oid;

use super::git_state::{Blob, Change, GitState};
use super::line_merge::merge_lines;
use super::worktree::FILES_MARKER;
use super::{Branch, Commit, Transaction, found};
use crate::base::error::Result;

/// What git keeps in a worktree's own folder while an operation waits for a person.
const OPERATIONS: [(&str, &str); 5] = [
    ("MERGE_HEAD", "a merge"),
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
];

impl Branch<'_> {
    /// Why the worktree is to be left alone, if it is.
    pub(super) fn why_away(&self) -> Option<String> {
        if let Some(operation) = self.operation_in_progress() {
            return Some(format!("is in the middle of {operation}"));
        }
        let head = self.worktree_head()?;
        (head != format!("ref: {}", self.reference()))
            .then(|| format!("is not on the branch user/{}", self.name))
    }

    /// `None` if it is missing, or a crash has left it unreadable.
    pub(super) fn worktree_head(&self) -> Option<String> {
        let head = fs::read_to_string(self.admin().join("HEAD")).ok()?;
        let head = head.strip_suffix('\n')?;
        (head.starts_with("ref: ") || Oid::from_str(head).is_ok()).then(|| head.to_owned())
    }

    fn operation_in_progress(&self) -> Option<&'static str> {
        let marked = OPERATIONS.into_iter().find(|(file, _)| self.admin().join(file).exists());
        marked.map(|(_, operation)| operation).or_else(|| self.has_conflicts().then_some("a conflict"))
    }

    /// Call it after each of our commits.
    pub fn keep_if_unseen(&self, tip: &GitState) -> Result<()> {
        if self.operation_in_progress().is_some() || self.unseen_commit()?.is_some() {
            self.clear_stale_lock(&self.store.storage.join(format!("{}.lock", self.unseen_ref())))?;
            self.repo.reference(&self.unseen_ref(), tip.commit, true, "")?;
        }
        Ok(())
    }

    /// Call it once the branch has what [`Transaction::recover_unseen`] gave it.
    pub fn release_unseen(&self) -> Result<()> {
        match found(self.repo.find_reference(&self.unseen_ref()))? {
            Some(mut kept) if self.operation_in_progress().is_none() => self.delete_ref(&mut kept),
            _ => Ok(()),
        }
    }

    /// The newest commit that we made during a person's merge or rebase.
    pub(super) fn unseen_commit(&self) -> Result<Option<Oid>> {
        found(self.repo.refname_to_id(&self.unseen_ref()))
    }

    fn unseen_ref(&self) -> String {
        format!("refs/diffmem/unseen/{}", self.name)
    }

    /// A file with both our change and theirs.
    fn joined(&self, ours: &Change, theirs: Option<Blob>) -> Result<Option<Blob>> {
        if theirs == ours.old || theirs == ours.new {
            return Ok(ours.new);
        }
        let Some((our_blob, their_blob)) = ours.new.zip(theirs) else { return Ok(ours.new.or(theirs)) };
        // Two JSON values, one after the other, would be none.
        if ours.path.as_str().ends_with(".json") {
            return Ok(ours.new);
        }
        let base = ours.old.map(|blob| self.text(blob)).transpose()?.unwrap_or_default();
        let text = merge_lines(&base, &self.text(our_blob)?, &self.text(their_blob)?);
        Ok(Some(Blob(self.repo.blob(text.as_bytes())?)))
    }
}

impl Transaction<'_> {
    /// Brings back what we committed during a person's merge or rebase.
    ///
    /// Aborting a rebase sets the branch back, and a merge is committed from an index that never had our changes.
    pub fn recover_unseen(&mut self, commit: &Commit) -> Result<()> {
        let branch = self.branch;
        let Some((unseen, tip)) = branch.unseen_commit()?.zip(self.head.clone()) else { return Ok(()) };
        if unseen == tip.commit {
            return Ok(());
        }
        let unseen = branch.git_state(unseen)?;
        if branch.repo.graph_descendant_of(unseen.commit, tip.commit)? {
            self.head = Some(unseen);
            return Ok(());
        }
        let Some(last_seen) = branch.marked(FILES_MARKER) else { return Ok(()) };
        let changes = branch.diff(Some(last_seen.tree), Some(unseen.tree))?;
        let mut edits = Vec::new();
        for change in &changes {
            let theirs = branch.file_at(tip.commit, change.path.as_str())?.map(Blob);
            edits.push((change.path.as_str(), branch.joined(change, theirs)?));
        }
        edits.sort_by_key(|(path, _)| *path);
        let tree = branch.write_tree(Some(tip.tree), &edits)?.unwrap_or(tip.tree);
        let theirs = branch.repo.find_commit(tip.commit)?;
        if !branch.repo.graph_descendant_of(tip.commit, unseen.commit)? {
            self.commit_tree(commit, tree, &[&theirs, &branch.repo.find_commit(unseen.commit)?])
        } else if tree != tip.tree {
            self.commit_tree(commit, tree, &[&theirs])
        } else {
            Ok(())
        }
    }
}
