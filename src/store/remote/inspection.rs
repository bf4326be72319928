//! Looking at a remote before anything is sent to it: who may read it, and what else it holds.

use std::cell::Cell;
use std::path::PathBuf;

use git2::{AutotagOption, Direction, FetchOptions, RemoteCallbacks, RemoteRedirect, Repository};

use super::{Head, Remote, SIDE_REFS, proxy};
use crate::base::error::Result;
use crate::base::ids::random_id;
use crate::store::objects::remove_all;
use crate::store::{Store, USER_REFS};

impl Remote {
    /// Where it is on this machine, if its address is `file://`.
    pub fn folder(&self) -> Option<PathBuf> {
        let url = reqwest::Url::parse(&self.url).ok().filter(|url| url.scheme() == "file")?;
        url.to_file_path().ok()
    }

    /// Whether its host shows it to a caller who has no credentials.
    pub fn is_public(&self) -> Result<bool> {
        if self.folder().is_some() {
            return Ok(false);
        }
        let was_challenged = Cell::new(false);
        let mut callbacks = RemoteCallbacks::new();
        callbacks.credentials(|_, _, _| {
            was_challenged.set(true);
            Err(git2::Error::from_str("no credentials are offered"))
        });
        let mut remote = git2::Remote::create_detached(self.url.as_str())?;
        match remote.connect_auth(Direction::Fetch, Some(callbacks), Some(proxy())) {
            Ok(_) => Ok(true),
            Err(_) if was_challenged.get() => Ok(false),
            Err(cause) => Err(self.failure("fetch", &cause)),
        }
    }

    /// The branches that a backup does not make, such as `main`.
    pub fn other_branches(&self) -> Result<Vec<(String, Head)>> {
        let mut refs = self.list()?;
        refs.retain(|(name, _)| !name.starts_with(USER_REFS) && !name.starts_with(SIDE_REFS));
        let branch =
            |(name, commit): (String, _)| Some((name.strip_prefix("refs/heads/")?.to_owned(), Head(commit)));
        Ok(refs.into_iter().filter_map(branch).collect())
    }
}

impl Store {
    /// The names of the files and folders at the top of a branch of the remote. None of it enters the store.
    pub fn top_of(&self, remote: &Remote, branch: &str, head: Head) -> Result<Vec<String>> {
        // libgit2 makes no shallow copy of a folder.
        if let Some(folder) = remote.folder() {
            return top_names(&Repository::open(folder)?, head);
        }
        let scratch = self.storage.join(format!("objects/tmp_look_{}", random_id()));
        let look = || {
            let repo = Repository::init_bare(&scratch)?;
            let mut options = FetchOptions::new();
            options.remote_callbacks(remote.callbacks()).proxy_options(proxy());
            options.follow_redirects(RemoteRedirect::None).download_tags(AutotagOption::None).depth(1);
            repo.remote_anonymous(&remote.url)?
                .download(&[format!("refs/heads/{branch}")], Some(&mut options))
                .map_err(|cause| remote.failure("fetch", &cause))?;
            top_names(&repo, head)
        };
        let names = look();
        remove_all(&scratch)?;
        names
    }
}

fn top_names(repo: &Repository, head: Head) -> Result<Vec<String>> {
    let tree = repo.find_commit(head.0)?.tree()?;
    Ok(tree.iter().map(|entry| String::from_utf8_lossy(entry.name_bytes()).into_owned()).collect())
}
