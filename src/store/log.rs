//! A user's commits, newest first, with the files that each changed. It reads no further back than it is asked to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use git2::Oid;

use super::{Branch, GitState, LoggedCommit};
use crate::base::error::Result;
use crate::base::ids::MemoryPath;
use crate::base::threads::lock;
use crate::document::layout::HIDDEN_FOLDER;
use crate::document::session::TRANSCRIPT_FOLDER;

/// About what an entry takes in memory.
const ENTRY_BYTES: usize = 1024;

/// The commits that have been read. None ever changes, so the views of one user share it.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<HashMap<Oid, Arc<LogEntry>>>>);

pub struct LogEntry {
    pub commit: LoggedCommit<Oid>,
    /// By [`Reach`].
    files: [OnceLock<Vec<MemoryPath>>; 3],
    /// Of a merge, whose parents do not tell the order of the commits before it.
    ancestry: OnceLock<Vec<Oid>>,
}

/// Which folders are compared. The listing of transcripts is long, so it is read only when it must be.
#[derive(Clone, Copy)]
pub enum Reach {
    Markdown,
    WithTranscripts,
    Everything,
}

impl Reach {
    /// The least that takes in the path.
    pub fn of(path: &MemoryPath) -> Self {
        match path.as_str().split('/').next() {
            Some(HIDDEN_FOLDER) => Self::Everything,
            Some(TRANSCRIPT_FOLDER) => Self::WithTranscripts,
            _ => Self::Markdown,
        }
    }

    fn enters(self, folder: &str) -> bool {
        match self {
            Self::Markdown => folder != HIDDEN_FOLDER && folder != TRANSCRIPT_FOLDER,
            Self::WithTranscripts => folder != HIDDEN_FOLDER,
            Self::Everything => true,
        }
    }
}

impl Log {
    /// In bytes.
    pub fn weight(&self) -> usize {
        lock(&self.0).len() * ENTRY_BYTES
    }

    /// Gives `visit` each commit before its parents, until it answers `false`.
    pub fn walk(
        &self,
        branch: &Branch,
        tip: &GitState,
        mut visit: impl FnMut(&LogEntry) -> Result<bool>,
    ) -> Result<()> {
        let mut entry = self.entry(branch, tip.commit)?;
        let mut id = tip.commit;
        while visit(&entry)? {
            match entry.commit.parents[..] {
                [] => break,
                [parent] => id = parent,
                _ => {
                    for earlier in get_or_make(&entry.ancestry, || branch.ancestry(id))?.iter().skip(1) {
                        if !visit(&*self.entry(branch, *earlier)?)? {
                            break;
                        }
                    }
                    break;
                }
            }
            entry = self.entry(branch, id)?;
        }
        Ok(())
    }

    /// Those that differ from the first parent's, in path order.
    pub fn files<'a>(&self, branch: &Branch, entry: &'a LogEntry, reach: Reach) -> Result<&'a [MemoryPath]> {
        let compare = || {
            let parent = entry.commit.parents.first().map(|id| self.entry(branch, *id)).transpose()?;
            let before = parent.map(|parent| parent.commit.tree);
            let changes =
                branch.diff_within(before, Some(entry.commit.tree), &|folder| reach.enters(folder))?;
            let mut files: Vec<MemoryPath> = changes.into_iter().map(|change| change.path).collect();
            files.sort();
            Ok(files)
        };
        Ok(get_or_make(&entry.files[reach as usize], compare)?)
    }

    fn entry(&self, branch: &Branch, id: Oid) -> Result<Arc<LogEntry>> {
        if let Some(known) = lock(&self.0).get(&id) {
            return Ok(known.clone());
        }
        let commit = branch.repo.find_commit(id)?;
        let commit = LoggedCommit::of(&commit, commit.parent_ids().collect());
        let entry = Arc::new(LogEntry { commit, files: Default::default(), ancestry: OnceLock::new() });
        lock(&self.0).insert(id, entry.clone());
        Ok(entry)
    }
}

fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
