//! Read-only access to one user's commits. They are named by position, so no id can lead outside them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use chrono::{DateTime, FixedOffset, NaiveDate};
use git2::{DiffOptions, ObjectType, Oid, Patch, Signature, Sort};

use super::git_state::{Blob, Change, GitState};
use super::revision::Step;
use super::{Branch, Operation, Revision};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, SessionId};

pub struct History<'a> {
    branch: Branch<'a>,
    tip: GitState,
    commits: OnceCell<Vec<LoggedCommit>>,
    filter: Option<TextFilter>,
}

type TextFilter = Box<dyn Fn(&str) -> String>;

/// A set of files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    Empty,
    /// By position among [`History::commits`].
    Commit(usize),
    /// The newest commit with the staged files over it, as a worktree shows it.
    Working,
}

/// In a [`History`], its parents are named by position.
pub struct LoggedCommit<Parent = usize> {
    pub id: String,
    pub parents: Vec<Parent>,
    pub author: Person,
    pub committer: Person,
    pub message: String,
    pub(super) tree: Oid,
}

pub struct Person {
    pub name: String,
    pub email: String,
    pub time: DateTime<FixedOffset>,
}

/// A stretch in which two texts differ. Lines count from 0.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// As in a unified diff, with its header.
    pub text: String,
}

impl<'a> Branch<'a> {
    /// The history that ends at this state.
    pub fn history(self, tip: GitState) -> History<'a> {
        History { branch: self, tip, commits: OnceCell::new(), filter: None }
    }

    /// The `wanted` files of each of the last `count` commits that changed any, staged ones included.
    ///
    /// Commits whose subject starts with `passed_over` do not count.
    pub fn recent_changes(
        &self,
        tip: &GitState,
        count: usize,
        passed_over: &str,
        wanted: &dyn Fn(&MemoryPath) -> bool,
    ) -> Result<Vec<Vec<MemoryPath>>> {
        let staged = tip.layers.iter().rev().map(|layer| Ok(layer.files.keys().cloned().collect()));
        let commits = self
            .first_parents(tip)?
            .filter(|commit| !commit.message_bytes().starts_with(passed_over.as_bytes()));
        let committed = commits.map(|commit| {
            let before = commit.parent(0).ok().map(|parent| parent.tree_id());
            let changes =
                self.diff_within(before, Some(commit.tree_id()), &|folder| !folder.starts_with('.'))?;
            Ok(changes.into_iter().map(|change| change.path).collect())
        });
        let groups = staged
            .chain(committed)
            .map(|paths: Result<Vec<_>>| Ok(paths?.into_iter().filter(wanted).collect::<Vec<_>>()));
        groups.filter(|group| !group.as_ref().is_ok_and(Vec::is_empty)).take(count).collect()
    }

    /// The ids of the last `count` commits, by the id of their operation.
    pub fn last_operations(&self, tip: &GitState, count: usize) -> Result<HashMap<String, String>> {
        let operations = self.first_parents(tip)?.take(count).filter_map(|commit| {
            let op = commit.message().ok()?.lines().find_map(|line| line.strip_prefix("Operation-Id: "))?;
            Some((op.to_owned(), commit.id().to_string()))
        });
        Ok(operations.collect())
    }

    /// The commit and all that lead to it: newest first, and each before its parents.
    pub(super) fn ancestry(&self, commit: Oid) -> Result<Vec<Oid>> {
        let mut walk = self.repo.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
        walk.push(commit)?;
        Ok(walk.collect::<Result<_, _>>()?)
    }

    /// The day on which the state's commit was made.
    pub fn committed_on(&self, git_state: &GitState) -> Result<NaiveDate> {
        Ok(person(&self.repo.find_commit(git_state.commit)?.committer()).time.date_naive())
    }

    fn first_parents(&self, tip: &GitState) -> Result<impl Iterator<Item = git2::Commit<'_>> + use<'_>> {
        let parent = |commit: &git2::Commit| self.repo.find_commit(commit.parent_id(0).ok()?).ok();
        Ok(std::iter::successors(Some(self.repo.find_commit(tip.commit)?), parent))
    }

    /// The id and author time of the last commit that changed the file. It reads no further back than that.
    pub fn last_change(
        &self,
        tip: &GitState,
        path: &MemoryPath,
    ) -> Result<Option<(String, DateTime<FixedOffset>)>> {
        let file =
            |commit: &git2::Commit| Some(commit.tree().ok()?.get_path(path.as_str().as_ref()).ok()?.id());
        let mut commit = self.repo.find_commit(tip.commit)?;
        let Some(content) = file(&commit) else { return Ok(None) };
        while let Some(parent) =
            commit.parents().find(|parent| file(parent) == Some(content)).map(|parent| parent.id())
        {
            commit = self.repo.find_commit(parent)?;
        }
        Ok(Some((commit.id().to_string(), person(&commit.author()).time)))
    }
}

impl History<'_> {
    /// The same history, in which the text of every file is passed through `filter`.
    pub fn filtered(self, filter: impl Fn(&str) -> String + 'static) -> Self {
        Self { filter: Some(Box::new(filter)), ..self }
    }

    pub fn branch_name(&self) -> String {
        format!("user/{}", self.branch.name)
    }

    /// Newest first, and each before its parents.
    pub fn commits(&self) -> Result<&[LoggedCommit]> {
        if let Some(commits) = self.commits.get() {
            return Ok(commits);
        }
        let ids = self.branch.ancestry(self.tip.commit)?;
        let positions: HashMap<Oid, usize> = ids.iter().copied().zip(0..).collect();
        let mut commits = Vec::new();
        for id in ids {
            let commit = self.branch.repo.find_commit(id)?;
            let parents = commit.parent_ids().filter_map(|parent| positions.get(&parent).copied());
            commits.push(LoggedCommit::of(&commit, parents.collect()));
        }
        Ok(self.commits.get_or_init(|| commits))
    }

    /// The files that differ, in path order. Folders for which `enter` is false may be left out.
    pub fn changes(&self, old: Version, new: Version, enter: &dyn Fn(&str) -> bool) -> Result<Vec<Change>> {
        let mut changes = match (self.git_state(old)?, self.git_state(new)?) {
            (old, Some(new)) if !new.layers.is_empty() => self.branch.changes(old.as_ref(), &new)?,
            (old, new) => self.branch.diff_within(old.map(|old| old.tree), new.map(|new| new.tree), enter)?,
        };
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    pub fn file(&self, version: Version, path: &MemoryPath) -> Result<Option<Blob>> {
        self.git_state(version)?.map_or(Ok(None), |git_state| self.branch.blob(&git_state, path))
    }

    pub fn text(&self, blob: Blob) -> Result<String> {
        let text = self.branch.text(blob)?;
        Ok(self.filter.as_ref().map(|filter| filter(&text)).unwrap_or(text))
    }

    /// Of the commit whose id is, or starts with, these hex digits.
    pub fn position(&self, id: &str) -> Result<usize> {
        self.named(id)?.ok_or_else(|| Error::not_found("Commit", id))
    }

    /// The position of the commit that git would mean by a name such as `HEAD~2` or `1a2b3c4^`.
    pub fn named(&self, name: &str) -> Result<Option<usize>> {
        let Some(revision) = Revision::parse(name) else { return Ok(None) };
        let commits = self.commits()?;
        let matching: Vec<usize> =
            (0..commits.len()).filter(|at| revision.starts_at(&commits[*at].id)).collect();
        let start = match matching[..] {
            _ if revision.starts_at_tip(&self.branch_name()) => 0,
            [only] => only,
            _ => return Ok(None),
        };
        let parent = |at: usize, nth: usize| commits[at].parents.get(nth).copied();
        Ok(revision.steps.iter().try_fold(start, |at, step| match *step {
            Step::Back(count) => (0..count).try_fold(at, |at, _| parent(at, 0)),
            Step::Parent(0) => Some(at),
            Step::Parent(nth) => parent(at, nth - 1),
        }))
    }

    /// The operations that an undo has taken back, unless that was undone in its turn.
    pub fn undone(&self) -> Result<HashSet<&str>> {
        let mut undone = HashSet::new();
        for commit in self.commits()? {
            if !undone.contains(commit.op()) {
                undone.extend(commit.undoes());
            }
        }
        Ok(undone)
    }

    /// The commit at this position, with what it had staged.
    pub fn state_at(&self, at: usize) -> Result<GitState> {
        self.branch.git_state(Oid::from_str(&self.commits()?[at].id)?)
    }

    /// What the commit at this position is compared with. Before the first there are no files.
    pub fn state_before(&self, at: usize) -> Result<GitState> {
        match self.commits()?[at].parents.first() {
            Some(parent) => self.state_at(*parent),
            None => {
                Ok(GitState { tree: Oid::hash_object(ObjectType::Tree, &[])?, layers: [].into(), ..self.tip })
            }
        }
    }

    fn git_state(&self, version: Version) -> Result<Option<GitState>> {
        let tree = match version {
            Version::Empty => return Ok(None),
            Version::Working => return Ok(Some(self.tip.clone())),
            Version::Commit(at) => self.commits()?[at].tree,
        };
        Ok(Some(GitState { tree, layers: [].into(), ..self.tip }))
    }
}

impl<Parent> LoggedCommit<Parent> {
    pub(super) fn of(commit: &git2::Commit, parents: Vec<Parent>) -> Self {
        Self {
            id: commit.id().to_string(),
            parents,
            author: person(&commit.author()),
            committer: person(&commit.committer()),
            message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
            tree: commit.tree_id(),
        }
    }

    pub fn tree_id(&self) -> String {
        self.tree.to_string()
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// `None` for a commit that is not ours.
    pub fn operation(&self) -> Option<Operation> {
        self.trailers("Operation").next()?.parse().ok()
    }

    /// Its operation's id, or else its own.
    pub fn op(&self) -> &str {
        self.trailers("Operation-Id").next().unwrap_or(&self.id)
    }

    pub fn session(&self) -> Option<SessionId> {
        SessionId::new(self.trailers("Session").next()?).ok()
    }

    /// The operations that it takes back.
    pub fn undoes(&self) -> impl Iterator<Item = &str> {
        self.trailers("Undoes")
    }

    fn trailers(&self, key: &str) -> impl Iterator<Item = &str> {
        self.message.lines().skip(1).filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
    }
}

impl LoggedCommit {
    /// What the commit is compared with.
    pub fn before(&self) -> Version {
        self.parents.first().map_or(Version::Empty, |parent| Version::Commit(*parent))
    }
}

impl Blob {
    pub fn id(self) -> String {
        self.0.to_string()
    }
}

/// One file's part of a unified diff. A side that is `None` has no such file.
pub fn patch(path: &MemoryPath, old: Option<&str>, new: Option<&str>) -> Result<String> {
    let hunks = hunks(old.unwrap_or_default(), new.unwrap_or_default(), 3)?;
    // The tab tells `git apply` where a name with spaces ends.
    let end = if path.as_str().contains(' ') { "\t" } else { "" };
    let side =
        |letter, text: Option<&str>| text.map_or("/dev/null".into(), |_| format!("{letter}/{path}{end}"));
    let header = (!hunks.is_empty()).then(|| format!("--- {}\n+++ {}\n", side('a', old), side('b', new)));
    Ok(header.into_iter().chain(hunks.into_iter().map(|hunk| hunk.text)).collect())
}

/// Compares two texts as git does, with this many lines of context.
pub fn hunks(old: &str, new: &str, context: u32) -> Result<Vec<Hunk>> {
    let mut options = DiffOptions::new();
    options.context_lines(context).indent_heuristic(true).force_text(true);
    let patch = Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))?;
    // A diff numbers an empty side by the line before it.
    let lines = |start: u32, count: u32| {
        let start = (start - u32::from(count > 0)) as usize;
        start..start + count as usize
    };
    let mut hunks = Vec::new();
    for index in 0..patch.num_hunks() {
        let (hunk, count) = patch.hunk(index)?;
        let mut text = String::from_utf8_lossy(hunk.header()).into_owned();
        for line in 0..count {
            let line = patch.line_in_hunk(index, line)?;
            text.extend(Some(line.origin()).filter(|origin| " +-".contains(*origin)));
            text.push_str(&String::from_utf8_lossy(line.content()));
        }
        hunks.push(Hunk {
            old: lines(hunk.old_start(), hunk.old_lines()),
            new: lines(hunk.new_start(), hunk.new_lines()),
            text,
        });
    }
    Ok(hunks)
}

fn person(signature: &Signature) -> Person {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let utc = DateTime::from_timestamp(signature.when().seconds(), 0).unwrap_or_default();
    let zone = FixedOffset::east_opt(signature.when().offset_minutes() * 60);
    let time = zone.map_or(utc.fixed_offset(), |zone| utc.with_timezone(&zone));
    Person { name: text(signature.name_bytes()), email: text(signature.email_bytes()), time }
}
