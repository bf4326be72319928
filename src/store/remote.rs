//! Fetching from and pushing to the backup remote. Nothing about it is written to disk: no address, token or ref.

use std::cell::RefCell;
use std::collections::BTreeMap;

use git2::{
    AutotagOption, Cred, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions, PushOptions,
    RemoteCallbacks, RemoteRedirect, Repository,
};

use super::{STATE_FILE, Store, USER_REFS};
use crate::error::{Error, Result};
use crate::ids::UserId;
use crate::secret::Secret;
use crate::text;

#[derive(Clone, Debug)]
pub struct Remote {
    /// With no user name or password in it.
    pub url: String,
    pub token: Option<Secret>,
}

/// The commit that a branch points at, here or on the remote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head(pub(super) Oid);

pub type Heads = BTreeMap<UserId, Head>;

pub enum Pushed {
    /// The remote took every branch but these, each with the reason.
    Except(BTreeMap<String, String>),
    /// Nothing was sent, because the remote has commits that one of the branches lacks.
    Behind,
}

impl Pushed {
    pub fn none_of(branches: &[(String, Head)], why: &str) -> Self {
        Self::Except(branches.iter().map(|(name, _)| (name.clone(), why.to_owned())).collect())
    }
}

impl Head {
    pub fn id(self) -> String {
        self.0.to_string()
    }
}

impl Store {
    /// Every user's newest commit.
    pub fn heads(&self) -> Result<Heads> {
        let repo = self.repository()?;
        let mut heads = Heads::new();
        for reference in repo.references_glob(&format!("{USER_REFS}*"))? {
            let reference = reference?;
            let name = String::from_utf8_lossy(reference.name_bytes());
            heads.extend(reference.target().and_then(|commit| user_head(&repo, &name, commit)));
        }
        Ok(heads)
    }

    /// Downloads the users' commits and moves no branch. `progress` is called whenever data arrives.
    pub fn fetch(&self, remote: &Remote, progress: &dyn Fn()) -> Result<Heads> {
        let repo = self.repository()?;
        let mut connection = repo.remote_anonymous(&remote.url)?;
        let mut callbacks = remote.callbacks();
        let go_on = || {
            progress();
            true
        };
        callbacks.transfer_progress(|_| go_on()).sideband_progress(|_| go_on());
        let mut options = FetchOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
        options.download_tags(AutotagOption::None);
        let wanted = format!("+{USER_REFS}*:{USER_REFS}*");
        connection
            .download(&[wanted], Some(&mut options))
            .map_err(|cause| remote.failure("fetch", &cause))?;
        let listed = connection.list()?.iter();
        Ok(listed.filter_map(|head| user_head(&repo, head.name(), head.oid())).collect())
    }

    /// Sets these branches of the remote in one push, which is never forced.
    pub fn push(&self, remote: &Remote, branches: &[(String, Head)]) -> Result<Pushed> {
        // A push that the remote refuses still returns `Ok`, so a branch counts as refused until we hear otherwise.
        let silence =
            |(name, _): &(String, Head)| (name.clone(), "the remote did not answer for it".to_owned());
        let refused = RefCell::new(branches.iter().map(silence).collect::<BTreeMap<_, _>>());
        let mut callbacks = remote.callbacks();
        callbacks.push_update_reference(|reference, refusal| {
            let name = reference.trim_start_matches("refs/heads/");
            match refusal {
                Some(why) => refused
                    .borrow_mut()
                    .insert(name.to_owned(), format!("the remote refused the push: {}", remote.tidied(why))),
                None => refused.borrow_mut().remove(name),
            };
            Ok(())
        });
        let mut options = PushOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
        let updates: Vec<_> =
            branches.iter().map(|(name, head)| format!("{}:refs/heads/{name}", head.0)).collect();
        match self.repository()?.remote_anonymous(&remote.url)?.push(&updates, Some(&mut options)) {
            Ok(()) => Ok(Pushed::Except(refused.take())),
            Err(cause) if cause.code() == ErrorCode::NotFastForward => Ok(Pushed::Behind),
            // One branch's damaged object is no reason to stop trying the others.
            Err(cause)
                if matches!(
                    cause.class(),
                    ErrorClass::Odb | ErrorClass::Object | ErrorClass::Zlib | ErrorClass::Tree
                ) =>
            {
                Ok(Pushed::none_of(branches, &format!("a commit could not be read: {}", cause.message())))
            }
            Err(cause) => Err(remote.failure("push", &cause)),
        }
    }
}

impl Remote {
    fn callbacks(&self) -> RemoteCallbacks<'_> {
        let (mut callbacks, mut unused) = (RemoteCallbacks::new(), self.token.as_ref());
        // libgit2 would offer a refused token fifteen times.
        callbacks.credentials(move |_, _, _| match unused.take() {
            Some(token) => Cred::userpass_plaintext("x-access-token", token.expose()),
            None => Err(git2::Error::from_str("the remote refused the token (GITHUB_TOKEN)")),
        });
        callbacks
    }

    fn failure(&self, action: &str, cause: &git2::Error) -> Error {
        let hint = match cause.message() {
            message if message.ends_with("403") => "; the token needs read and write access to the contents",
            message if message.ends_with("404") => "; check GITHUB_REPO_URL, and that the token may see it",
            _ => "",
        };
        Error::Backup(format!("the {action} failed: {}{hint}", self.tidied(cause.message())))
    }

    fn tidied(&self, message: &str) -> String {
        let message =
            self.token.as_ref().map_or_else(|| message.to_owned(), |token| token.hidden_in(message));
        text::clip(&text::one_line(&message), 400)
    }
}

fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

/// The user whose branch this is. An encoded name may have been shortened, so then the branch itself is asked.
fn user_head(repo: &Repository, reference: &str, commit: Oid) -> Option<(UserId, Head)> {
    let name = reference.strip_prefix(USER_REFS)?;
    let recorded = || {
        let entry = repo.find_commit(commit).ok()?.tree().ok()?.get_path(STATE_FILE.as_ref()).ok()?;
        let state: serde_json::Value =
            serde_json::from_slice(repo.find_blob(entry.id()).ok()?.content()).ok()?;
        UserId::new(state["user_id"].as_str()?).ok().filter(|user| user.storage_name() == name)
    };
    Some((UserId::stored_as(name).or_else(recorded)?, Head(commit)))
}
