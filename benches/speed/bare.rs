//! The least that git2 must do for a write: the server's own commits made again, synced, with a worktree refresh.

use std::fs;
use std::path::{Path, PathBuf};

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Repository, Signature};
use tempfile::TempDir;

use crate::support::App;

const BRANCH: &str = "refs/heads/user/ada";

type Files = Vec<(PathBuf, Vec<u8>)>;

pub struct Bare {
    repo: Repository,
    folder: TempDir,
}

impl Bare {
    pub fn copy_of(app: &App) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().to_str().unwrap();
        app.git(&["clone", "-q", "-b", "user/ada", "-c", "core.logAllRefUpdates=false", ".", path]);
        Repository::open(path).unwrap().config().unwrap().set_bool("core.fsyncObjectFiles", true).unwrap();
        Self { repo: Repository::open(path).unwrap(), folder }
    }

    /// The files that each of the server's newest commits changed, oldest first.
    pub fn last_commits(&self, app: &App, count: u32) -> Vec<Files> {
        let source = Repository::open(app.data().join("storage")).unwrap();
        let tree =
            |back: u32| source.revparse_single(&format!("{BRANCH}~{back}")).unwrap().peel_to_tree().unwrap();
        let changed = |back| {
            let diff = source.diff_tree_to_tree(Some(&tree(back + 1)), Some(&tree(back)), None).unwrap();
            let read = |file: git2::DiffFile| {
                (file.path().unwrap().to_owned(), source.find_blob(file.id()).unwrap().content().to_vec())
            };
            diff.deltas().map(|delta| read(delta.new_file())).collect()
        };
        (0..count).rev().map(changed).collect()
    }

    pub fn commit(&mut self, files: Files) {
        let (repo, mut edits) = (&self.repo, TreeUpdateBuilder::new());
        let parent = repo.find_reference(BRANCH).unwrap().peel_to_commit().unwrap();
        for (path, content) in &files {
            edits.upsert(path, repo.blob(content).unwrap(), FileMode::Blob);
        }
        let tree = repo.find_tree(edits.create_updated(repo, &parent.tree().unwrap()).unwrap()).unwrap();
        let author = Signature::now("Bare", "bare@localhost").unwrap();
        let commit = repo.commit(None, &author, &author, "Write", &tree, &[&parent]).unwrap();
        repo.reference_matching(BRANCH, commit, true, parent.id(), "").unwrap();
        let mut index = repo.index().unwrap();
        for (path, content) in &files {
            let file = self.folder.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(Path::new(""))).unwrap();
            fs::write(file, content).unwrap();
            index.add_path(path).unwrap();
        }
        index.write().unwrap();
    }
}
