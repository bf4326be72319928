//! Taking over a DiffMem volume in place. Every step can run again, so a crash between any two does no harm.

use std::fs::{self, File};
use std::path::Path;

use git2::{Config, Repository};

use super::worktree::{hash, relative, remove_if_there};
use super::{Branch, Files, GitState, Store, found, sync_folder};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, UserId};

/// There from before the first file is moved until the last user is adopted.
const UNFINISHED: &str = "diffmem-adopting";
const HOOK_START: &str = "# >>> diffmem-post-commit (managed) >>>";
const HOOK_END: &str = "# <<< diffmem-post-commit (managed) <<<";

/// Refuses a `storage/.git` that is not DiffMem's, or that cannot be moved up without covering something.
pub(super) fn check(storage: &Path) -> Result<()> {
    let inner = storage.join(".git");
    if !inner.exists() {
        return Ok(());
    }
    let refuse = |why: &str| Err(Error::storage(format!("{} {why}; it was left untouched", inner.display())));
    if !storage.join(UNFINISHED).exists() {
        let repo = Repository::open_bare(&inner)?;
        let has_users = repo.references_glob("refs/heads/user/*")?.next().is_some();
        if !inner.is_dir() || (repo.head().is_ok() && !has_users) {
            return refuse("is a repository that is not bare and not DiffMem's");
        }
    }
    for entry in fs::read_dir(&inner)? {
        let name = entry?.file_name();
        if storage.join(&name).exists() {
            return refuse(&format!(
                "and the folder around it both hold {name:?}, so move one repository away"
            ));
        }
    }
    Ok(())
}

/// Moves what is in `storage/.git` up into `storage`, and makes that a bare repository.
pub(super) fn make_bare(storage: &Path) -> Result<()> {
    let inner = storage.join(".git");
    if inner.exists() {
        File::create(storage.join(UNFINISHED))?;
        sync_folder(storage)?;
        for entry in fs::read_dir(&inner)? {
            let entry = entry?;
            fs::rename(entry.path(), storage.join(entry.file_name()))?;
        }
        fs::remove_dir(inner)?;
        sync_folder(storage)?;
    }
    if storage.join(UNFINISHED).exists() {
        reconfigure(storage)?;
        remove_hook(storage)?;
    }
    Ok(())
}

fn reconfigure(storage: &Path) -> Result<()> {
    remove_if_there(&storage.join("config.lock"))?;
    let mut config = Config::open(&storage.join("config"))?;
    config.set_bool("core.bare", true)?;
    config.set_bool("core.logallrefupdates", false)?;
    found(config.remove("core.worktree"))?;
    let origin =
        found(config.get_string("remote.origin.url"))?.and_then(|url| reqwest::Url::parse(&url).ok());
    if let Some(mut url) = origin.filter(|url| url.scheme().starts_with("http")) {
        let _ = (url.set_username(""), url.set_password(None));
        config.set_str("remote.origin.url", url.as_str())?;
    }
    Ok(())
}

/// DiffMem's part of the hook holds the API key, and we notice commits without it. A person's own part stays.
fn remove_hook(storage: &Path) -> Result<()> {
    let path = storage.join("hooks/post-commit");
    let Ok(hook) = fs::read(&path) else { return Ok(()) };
    let hook = String::from_utf8_lossy(&hook);
    let Some((before, managed)) = hook.split_once(HOOK_START) else { return Ok(()) };
    let after = managed.split_once(HOOK_END).map_or("", |(_, after)| after.trim_start_matches(['\r', '\n']));
    let rest = format!("{before}{after}");
    if rest.lines().all(|line| line.trim().is_empty() || line.starts_with("#!")) {
        return remove_if_there(&path);
    }
    let partial = path.with_extension("partial");
    fs::write(&partial, rest)?;
    fs::set_permissions(&partial, fs::metadata(&path)?.permissions())?;
    Ok(fs::rename(partial, path)?)
}

impl Store {
    /// While an adoption is unfinished, everyone who has a branch or a worktree.
    pub fn users_to_adopt(&self) -> Result<Option<Vec<UserId>>> {
        if !self.storage.join(UNFINISHED).exists() {
            return Ok(None);
        }
        let mut users: Vec<UserId> = self.heads()?.into_keys().collect();
        for entry in fs::read_dir(&self.worktrees)? {
            let entry = entry?;
            if entry.path().join(".git").is_file() {
                users.extend(entry.file_name().to_str().and_then(UserId::stored_as));
            }
        }
        users.sort();
        users.dedup();
        Ok(Some(users))
    }

    pub fn finish_adoption(&self) -> Result<()> {
        remove_if_there(&self.storage.join(UNFINISHED))
    }
}

impl Branch<'_> {
    /// The files that differ from the commit, in a worktree that DiffMem left. Hidden files and links stay out.
    pub fn uncommitted(&self, tip: Option<&GitState>, profile: &MemoryPath) -> Result<Files> {
        let (root, mut files) = (self.root(), Files::new());
        if !root.is_dir() || self.was_checked_out() {
            return Ok(files);
        }
        let is_shown = |path: &MemoryPath| !path.as_str().split('/').any(|name| name.starts_with('.'));
        for entry in walkdir::WalkDir::new(&root) {
            let entry = entry.map_err(std::io::Error::from)?;
            let path = relative(&root, entry.path()).filter(is_shown);
            let Some(path) = path.filter(|_| entry.file_type().is_file()) else { continue };
            let bytes = fs::read(entry.path())?;
            if Some(hash(&bytes)?) != tip.map(|tip| self.blob(tip, &path)).transpose()?.flatten() {
                files.insert(path, Some(bytes));
            }
        }
        // With no profile the worktree is damaged, not edited.
        if let Some(tip) = tip.filter(|_| root.join(profile.as_str()).exists()) {
            let committed = self.changes(None, tip)?.into_iter().map(|file| file.path).filter(is_shown);
            let is_gone = |path: &MemoryPath| fs::symlink_metadata(root.join(path.as_str())).is_err();
            files.extend(
                committed
                    .filter(|path| path.as_str().ends_with(".md") && is_gone(path))
                    .map(|path| (path, None)),
            );
        }
        Ok(files)
    }

    /// Removes what DiffMem made for a user who was asked about and never onboarded. Only empty folders go.
    pub fn unmount(&self) -> Result<()> {
        if self.admin().is_dir() {
            fs::remove_dir_all(self.admin())?;
        }
        remove_if_there(&self.root().join(".git"))?;
        for entry in walkdir::WalkDir::new(self.root()).contents_first(true).into_iter().flatten() {
            let _ = fs::remove_dir(entry.path());
        }
        Ok(())
    }
}
