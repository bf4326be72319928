//! Fetching from and pushing to a remote. Nothing about it is written to disk: no address, token or ref.

mod inspection;
mod restoring;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::MutexGuard;
use std::time::Duration;

use git2::{
    AutotagOption, Cred, Direction, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions, PushOptions,
    PushUpdate, RemoteCallbacks, RemoteRedirect, Repository,
};

use super::{Store, USER_REFS};
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::secret::Secret;
use crate::base::text;
use crate::base::threads::lock;
use crate::document::layout::STATE_FILE;

const SIDE_REFS: &str = "refs/heads/diverged/";
const DOWNLOADS: usize = 4;
/// GitHub takes 2 GiB in a push, and past that may only break the connection.
const LARGE_PUSH_BYTES: usize = 1 << 30;
const TOO_LARGE: [&str; 3] =
    ["exceeds maximum allowed size", "unpacking the sent packfile failed", "status code: 413"];
/// For the push that holds a branch's lock to finish.
const WINNERS_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub struct Remote {
    /// With no user name or password in it.
    pub url: String,
    pub user: Option<String>,
    pub token: Option<Secret>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Backup,
    #[cfg(feature = "cluster")]
    Cluster,
}

impl Purpose {
    /// The settings for its address and its token.
    pub fn variables(self) -> [&'static str; 2] {
        match self {
            Self::Backup => ["GITHUB_REPO_URL", "GITHUB_TOKEN"],
            #[cfg(feature = "cluster")]
            Self::Cluster => ["CLUSTER_REMOTE_URL", "CLUSTER_REMOTE_TOKEN"],
        }
    }
}

/// The commit that a branch points at, here or on the remote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head(pub(super) Oid);

pub type Heads = BTreeMap<UserId, Head>;

/// What the remote has. Its commits are kept from any sweep while this lives.
pub struct Fetched<'a> {
    pub heads: Heads,
    /// The branches under `diverged/`, each with its user.
    pub sides: Vec<(UserId, String, Head)>,
    _unswept: MutexGuard<'a, u64>,
}

/// A branch of the remote that is to be set or removed, unless it has moved from `lease`.
#[derive(Clone)]
pub struct Replacement {
    pub branch: String,
    pub lease: Head,
    pub head: Option<Head>,
}

pub enum Pushed {
    /// The remote took every branch but these, each with the reason.
    Except(BTreeMap<String, String>),
    /// One of the branches has moved on the remote, which must be fetched to learn what it has.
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
        let (repo, refs) = (self.repository()?, self.refs(USER_REFS)?);
        Ok(refs.iter().filter_map(|(name, commit)| user_head(&repo, name, *commit)).collect())
    }

    pub(super) fn refs(&self, prefix: &str) -> Result<BTreeMap<String, Oid>> {
        let mut refs = BTreeMap::new();
        for reference in self.repository()?.references_glob(&format!("{prefix}*"))? {
            let reference = reference?;
            let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
            refs.extend(reference.target().map(|commit| (name, commit)));
        }
        Ok(refs)
    }

    /// Downloads the users' commits and moves no branch. `progress` is called whenever data arrives.
    pub fn fetch(&self, remote: &Remote, progress: &dyn Fn()) -> Result<Fetched<'_>> {
        loop {
            // A silent remote must not hold up an erasure, so the download is made again if a sweep took it.
            let sweeps = *lock(&self.sweeps);
            let wanted = [USER_REFS, SIDE_REFS].map(|refs| format!("{refs}*"));
            let listed = remote.download(&self.repository()?, &wanted, progress)?;
            let unswept = lock(&self.sweeps);
            if *unswept == sweeps {
                let repo = self.repository()?;
                let heads = listed.iter().filter_map(|(name, commit)| user_head(&repo, name, *commit));
                let sides = listed.iter().filter_map(|(name, commit)| {
                    let (user, _) = name.strip_prefix(SIDE_REFS)?.split_once('/')?;
                    let (user, head) = user_head(&repo, &format!("{USER_REFS}{user}"), *commit)?;
                    Some((user, name.strip_prefix("refs/heads/")?.to_owned(), head))
                });
                return Ok(Fetched { heads: heads.collect(), sides: sides.collect(), _unswept: unswept });
            }
        }
    }

    /// Sets these branches of the remote in one push, which is never forced.
    pub fn push(&self, remote: &Remote, branches: &[(String, Head)]) -> Result<Pushed> {
        let updates = branches.iter().map(|(name, head)| (name.as_str(), head.id()));
        self.send(remote, updates.collect(), |_| true)
    }

    /// It is `Behind` if any of the branches has moved. Only an erasure is forced.
    pub fn push_leased(&self, remote: &Remote, branches: &[Replacement], is_forced: bool) -> Result<Pushed> {
        let is_leased = |update: &PushUpdate| {
            let name = update.dst_refname_bytes().strip_prefix(b"refs/heads/");
            branches.iter().any(|it| Some(it.branch.as_bytes()) == name && it.lease.0 == update.src())
        };
        let sign = if is_forced { "+" } else { "" };
        let source = |head: Option<Head>| format!("{sign}{}", head.map(Head::id).unwrap_or_default());
        self.send(
            remote,
            branches.iter().map(|it| (it.branch.as_str(), source(it.head))).collect(),
            is_leased,
        )
    }

    /// Takes each branch with the left side of its refspec.
    fn send(
        &self,
        remote: &Remote,
        branches: Vec<(&str, String)>,
        is_leased: impl Fn(&PushUpdate) -> bool,
    ) -> Result<Pushed> {
        // A push that the remote refuses still returns `Ok`, so a branch counts as refused until we hear otherwise.
        let all = |why: &str| branches.iter().map(|(name, _)| ((*name).to_owned(), why.to_owned())).collect();
        let refused: RefCell<BTreeMap<_, _>> = RefCell::new(all("the remote did not answer for it"));
        let offered = RefCell::new(Vec::new());
        // A host explains a refusal on the side band.
        let (said, sent_bytes) = (RefCell::new(Vec::new()), Cell::new(0));
        let explained = |why: &str| remote.tidied(&format!("{why}{}", explanation(&said.borrow())));
        let mut callbacks = remote.callbacks();
        callbacks.sideband_progress(|words| {
            said.borrow_mut().extend(words);
            true
        });
        callbacks.push_transfer_progress(|_, _, bytes| sent_bytes.set(bytes));
        callbacks.push_negotiation(|updates| {
            let name = |update: &PushUpdate| String::from_utf8_lossy(update.dst_refname_bytes()).into_owned();
            offered.replace(updates.iter().map(|update| (name(update), update.src())).collect());
            let moved =
                || git2::Error::new(ErrorCode::NotFastForward, ErrorClass::Reference, "the lease is stale");
            updates.iter().all(&is_leased).then_some(()).ok_or_else(moved)
        });
        callbacks.push_update_reference(|reference, refusal| {
            let name = reference.trim_start_matches("refs/heads/");
            match refusal {
                Some(why) => refused
                    .borrow_mut()
                    .insert(name.to_owned(), format!("the remote refused the push: {}", explained(why))),
                None => refused.borrow_mut().remove(name),
            };
            Ok(())
        });
        let mut options = PushOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
        let updates: Vec<_> =
            branches.iter().map(|(name, source)| format!("{source}:refs/heads/{name}")).collect();
        match self.repository()?.remote_anonymous(&remote.url)?.push(&updates, Some(&mut options)) {
            Ok(()) => {
                let (refused, mut offered) = (refused.take(), offered.take());
                offered.retain(|(name, _)| refused.contains_key(name.trim_start_matches("refs/heads/")));
                // A cluster's branch is downloaded after each refusal anyway.
                let has_lost = remote.purpose == Purpose::Backup && remote.has_moved_from(&offered);
                Ok(if has_lost { Pushed::Behind } else { Pushed::Except(refused) })
            }
            Err(cause) if cause.code() == ErrorCode::NotFastForward => Ok(Pushed::Behind),
            // One branch's damaged object is no reason to stop trying the others.
            Err(cause)
                if matches!(
                    cause.class(),
                    ErrorClass::Odb | ErrorClass::Object | ErrorClass::Zlib | ErrorClass::Tree
                ) =>
            {
                Ok(Pushed::Except(all(&format!("a commit could not be read: {}", cause.message()))))
            }
            // As a refusal of each branch, so that they are sent again in smaller groups.
            Err(cause)
                if remote.purpose == Purpose::Backup
                    && (sent_bytes.get() >= LARGE_PUSH_BYTES
                        || TOO_LARGE.iter().any(|sign| explained(cause.message()).contains(sign))) =>
            {
                Ok(Pushed::Except(all(&format!(
                    "the remote refused the push: {}",
                    explained(cause.message())
                ))))
            }
            Err(cause) => Err(remote.failure("push", &cause)),
        }
    }
}

impl Remote {
    /// Every ref with its commit.
    pub(super) fn list(&self) -> Result<Vec<(String, Oid)>> {
        let mut remote = git2::Remote::create_detached(self.url.as_str())?;
        let connection = remote.connect_auth(Direction::Fetch, Some(self.callbacks()), Some(proxy()));
        Ok(listed(connection.map_err(|cause| self.failure("fetch", &cause))?.list()?))
    }

    /// A push that loses a race is refused like any other, so only a second look tells the two apart.
    fn has_moved_from(&self, refs: &[(String, Oid)]) -> bool {
        if refs.is_empty() {
            return false;
        }
        std::thread::sleep(WINNERS_TIME);
        let Ok(now) = self.list().map(BTreeMap::from_iter) else { return false };
        refs.iter().any(|(name, was)| now.get(name).unwrap_or(&Oid::ZERO_SHA1) != was)
    }

    /// Downloads what the wanted refs lead to, and lists them all.
    pub(super) fn download(
        &self,
        repo: &Repository,
        wanted: &[String],
        progress: &dyn Fn(),
    ) -> Result<Vec<(String, Oid)>> {
        let wanted: Vec<_> = wanted.iter().map(|refs| format!("+{refs}:{refs}")).collect();
        let go_on = || {
            progress();
            true
        };
        let mut retries = 1..DOWNLOADS;
        loop {
            let (mut connection, mut callbacks) = (repo.remote_anonymous(&self.url)?, self.callbacks());
            callbacks.transfer_progress(|_| go_on()).sideband_progress(|_| go_on());
            let mut options = FetchOptions::new();
            options.remote_callbacks(callbacks).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
            match connection.download(&wanted, Some(options.download_tags(AutotagOption::None))) {
                Ok(()) => return Ok(listed(connection.list()?)),
                // A remote that has listed its refs is up. It refuses if one is replaced before we ask for it.
                Err(_) if connection.list().is_ok() && retries.next().is_some() => {}
                Err(cause) => return Err(self.failure("fetch", &cause)),
            }
        }
    }

    /// Most hosts look at the token alone.
    fn user_name(&self) -> &str {
        let usual =
            if self.url.starts_with("https://bitbucket.org/") { "x-token-auth" } else { "x-access-token" };
        self.user.as_deref().unwrap_or(usual)
    }

    fn callbacks(&self) -> RemoteCallbacks<'_> {
        let (mut callbacks, mut unused) = (RemoteCallbacks::new(), self.token.as_ref());
        // libgit2 would offer a refused token fifteen times.
        callbacks.credentials(move |_, _, _| match unused.take() {
            Some(token) => Cred::userpass_plaintext(self.user_name(), token.expose()),
            None => {
                let why =
                    if self.token.is_some() { "refused the token" } else { "wants a token, and none is set" };
                Err(git2::Error::from_str(&format!("the remote {why} ({})", self.purpose.variables()[1])))
            }
        });
        callbacks
    }

    fn failure(&self, action: &str, cause: &git2::Error) -> Error {
        let hint = match cause.message() {
            message if message.ends_with("403") => {
                "; the token needs read and write access to the contents".into()
            }
            message if message.ends_with("404") => {
                format!("; check {}, and that the token may see it", self.purpose.variables()[0])
            }
            _ => String::new(),
        };
        let why = format!("the {action} failed: {}{hint}", self.tidied(cause.message()));
        match self.purpose {
            Purpose::Backup => Error::Backup(why),
            #[cfg(feature = "cluster")]
            Purpose::Cluster => Error::Cluster(format!("the cluster's git remote is unavailable: {why}")),
        }
    }

    fn tidied(&self, message: &str) -> String {
        let message =
            self.token.as_ref().map_or_else(|| message.to_owned(), |token| token.hidden_in(message));
        text::clip(&text::one_line(&message), 400)
    }
}

/// What the remote printed, without its progress meters.
fn explanation(side_band: &[u8]) -> String {
    let printed = String::from_utf8_lossy(side_band);
    let lines =
        printed.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.contains("% ("));
    lines.map(|line| format!("; {line}")).collect()
}

fn listed(heads: &[git2::RemoteHead]) -> Vec<(String, Oid)> {
    heads.iter().map(|head| (head.name().to_owned(), head.oid())).collect()
}

fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

/// The user whose branch this is. An encoded name may have been shortened, so then the branch itself is asked.
pub(super) fn user_head(repo: &Repository, reference: &str, commit: Oid) -> Option<(UserId, Head)> {
    let name = reference.strip_prefix(USER_REFS)?;
    let recorded = || {
        let entry = repo.find_commit(commit).ok()?.tree().ok()?.get_path(STATE_FILE.as_ref()).ok()?;
        let state: serde_json::Value =
            serde_json::from_slice(repo.find_blob(entry.id()).ok()?.content()).ok()?;
        UserId::new(state["user_id"].as_str()?).ok().filter(|user| user.storage_name() == name)
    };
    Some((UserId::stored_as(name).or_else(recorded)?, Head(commit)))
}
