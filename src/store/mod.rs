//! One bare git repository with an orphan branch and a linked worktree per user.
//!
//! Only this module knows git2, and every call here blocks. A [`Branch`] reaches objects by path from its own
//! commits alone: no caller's text is ever handed to git as a revision.

mod adoption;
mod away;
mod behind;
mod bundle;
#[cfg(feature = "cluster")]
mod cluster;
mod deletion;
mod git_state;
mod hand_edits;
mod history;
mod index;
mod line_merge;
mod listing;
mod log;
mod merge;
mod objects;
mod operation;
mod remains;
mod remote;
mod repack;
mod revision;
mod rewrite;
mod settling;
#[cfg(not(feature = "cluster"))]
mod single_node;
mod staging;
mod sweep;
mod transaction;
mod worktree;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::time::SystemTime;

use git2::{ErrorCode, Oid, Repository, RepositoryInitOptions, RepositoryOpenFlags};
use parking_lot::{RwLock, RwLockReadGuard};

#[cfg(feature = "cluster")]
pub use self::cluster::{ClusterKv, SERVER_KV, TURN};
pub use self::git_state::{Blob, Change, GitState};
pub use self::hand_edits::HandEdits;
pub use self::history::{History, Hunk, LoggedCommit, Person, Version, hunks, patch};
pub use self::log::{Log, Reach};
pub use self::merge::{Era, Lead};
pub use self::operation::Operation;
pub use self::remote::{Head, Heads, Purpose, Pushed, Remote, Replacement};
pub use self::repack::Repacked;
pub use self::revision::Revision;
pub use self::rewrite::{Content, Reader, Revised, Reviser, Twins};
pub use self::transaction::{Commit, Files, Transaction};
pub use self::worktree::{MAX_EDITED_BYTES, is_editable, tag};
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, random_id};

/// In a worktree while the Consolidator runs. It is a sign for people, and excludes nobody.
pub const CONSOLIDATOR_LOCK: &str = ".diffmem/consolidator.lock";
/// Where the process that owns the store says how to call it.
pub const OWNER_FILE: &str = "diffmem-owner.json";
/// In a store that is a cache. It holds the cluster's id.
const CLUSTER_MARKER: &str = "diffmem-cluster";
const USER_REFS: &str = "refs/heads/user/";

#[derive(Clone, Debug)]
pub struct StoreSettings {
    /// The bare repository.
    pub storage: PathBuf,
    pub worktrees: PathBuf,
    /// With one, the store is a cache of it.
    #[cfg(feature = "cluster")]
    pub cluster_remote: Option<Remote>,
}

pub struct Store {
    storage: PathBuf,
    worktrees: PathBuf,
    opened: SystemTime,
    /// Writers share it, and a sweep closes it for a moment.
    gate: RwLock<()>,
    /// Shared by those who are making a history anew. A sweep waits for them, and holds up no writer meanwhile.
    rewrites: RwLock<()>,
    /// Held while objects are moved or removed. It counts the sweeps.
    sweeps: Mutex<u64>,
    /// Counts the times that a sweep was asked for.
    debts: Mutex<u64>,
    /// Set in a cluster, where there are no worktrees.
    #[cfg(feature = "cluster")]
    shared: Option<cluster::Shared>,
    /// Held for as long as the store is open; the system releases it if the process dies.
    _owner: File,
}

/// One user's part of the store. It holds a repository handle, so each blocking task opens its own.
pub struct Branch<'a> {
    store: &'a Store,
    repo: Repository,
    /// What its ref starts with.
    refs: &'static str,
    name: String,
    keeps_objects: Option<RwLockReadGuard<'a, ()>>,
    /// Set for a branch to rewrite.
    unpacked: Option<rewrite::Unpacked>,
}

impl Store {
    pub fn open(settings: &StoreSettings) -> Result<Self> {
        configure_libgit2();
        let storage = private_folder(&settings.storage)?;
        let worktrees = private_folder(&settings.worktrees)?;
        adoption::check(&storage)?;
        close_to_others(&storage)?;
        close_to_others(&worktrees)?;
        let owner = File::create(storage.join("diffmem.lock")).map_err(|cause| unusable(&storage, &cause))?;
        match owner.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Error::storage(InUse(storage)));
            }
            Err(TryLockError::Error(cause)) => return Err(cause.into()),
        }
        worktree::remove_if_there(&storage.join(OWNER_FILE))?;
        adoption::make_bare(&storage)?;
        if !storage.join("HEAD").exists() {
            let mut options = RepositoryInitOptions::new();
            Repository::init_opts(
                &storage,
                options.bare(true).external_template(false).initial_head("main"),
            )?;
        }
        exclude(&storage, CONSOLIDATOR_LOCK)?;
        fs::create_dir_all(storage.join("objects/pack"))?;
        let store = Self {
            storage,
            worktrees,
            opened: SystemTime::now(),
            gate: RwLock::default(),
            rewrites: RwLock::default(),
            sweeps: Mutex::default(),
            debts: Mutex::default(),
            #[cfg(feature = "cluster")]
            shared: settings.cluster_remote.clone().map(cluster::Shared::new),
            _owner: owner,
        };
        store.meet_cluster().map(|()| store)
    }

    /// A single node that wrote to a cluster's cache would keep to itself what it had acknowledged.
    fn check_is_no_cache(&self) -> Result<()> {
        if fs::read(self.storage.join(CLUSTER_MARKER)).is_ok_and(|id| !id.is_empty()) {
            let why = format!("{} is a cluster's cache, so it must be temporal", self.storage.display());
            return Err(Error::setting("EXECUTOR", why));
        }
        Ok(())
    }

    /// For reading.
    pub fn branch(&self, user: &UserId) -> Result<Branch<'_>> {
        self.open_branch(USER_REFS, user.storage_name(), None)
    }

    /// No object is removed from the store while it lives. It may wait a moment for a sweep.
    pub fn branch_to_write(&self, user: &UserId) -> Result<Branch<'_>> {
        self.open_branch(USER_REFS, user.storage_name(), Some(self.gate.read()))
    }

    /// `None` instead of waiting.
    pub fn try_branch_to_write(&self, user: &UserId) -> Result<Option<Branch<'_>>> {
        self.gate
            .try_read()
            .map(|writing| self.open_branch(USER_REFS, user.storage_name(), Some(writing)))
            .transpose()
    }

    /// The handle is opened behind the gate, since an older one would still see the packs that a sweep removed.
    fn open_branch<'a>(
        &'a self,
        refs: &'static str,
        name: String,
        writing: Option<RwLockReadGuard<'a, ()>>,
    ) -> Result<Branch<'a>> {
        Ok(Branch {
            store: self,
            repo: self.repository()?,
            refs,
            name,
            keeps_objects: writing,
            unpacked: None,
        })
    }

    /// Whether the file is older than this process's hold on the store.
    fn is_from_before(&self, path: &Path) -> bool {
        fs::metadata(path).and_then(|file| file.modified()).is_ok_and(|time| time < self.opened)
    }

    fn repository(&self) -> Result<Repository> {
        let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE;
        Ok(Repository::open_ext(&self.storage, flags, [""; 0])?)
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.repository()?.references_glob(&format!("{USER_REFS}*"))?.next().is_none())
    }

    /// Fails unless a commit could be written now.
    pub fn check_writable(&self) -> Result<()> {
        self.repository()?;
        #[cfg(feature = "cluster")]
        self.shared.as_ref().map(cluster::Shared::listing).transpose()?;
        for folder in ["objects", "refs"].map(|name| self.storage.join(name)) {
            // Git passes over a name that ends like this.
            let probe = folder.join(format!("tmp_{}.lock", random_id()));
            let written = fs::write(&probe, "ready");
            let removed = fs::remove_file(&probe);
            written.and(removed).map_err(|cause| unusable(&folder, &cause))?;
        }
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        &self.storage
    }

    pub fn worktree(&self, user: &UserId) -> PathBuf {
        self.worktrees.join(user.storage_name())
    }
}

impl Branch<'_> {
    /// The newest state, or `None` if the user does not exist.
    pub fn tip(&self) -> Result<Option<GitState>> {
        self.head()?.map(|commit| self.git_state(commit)).transpose()
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.head()?.is_some())
    }

    fn head(&self) -> Result<Option<Oid>> {
        found(self.repo.refname_to_id(&self.reference()))
    }

    /// The commit of this history whose id is, or starts with, these hex digits.
    pub fn ancestor(&self, tip: &GitState, name: &str) -> Result<GitState> {
        // A plain id is found without reading all of the history.
        if let Some(wanted) = Revision::id(name) {
            let mut walk = self.repo.revwalk()?;
            walk.push(tip.commit)?;
            for commit in walk {
                let commit = commit?;
                if wanted.starts_at(&commit.to_string()) {
                    return self.git_state(commit);
                }
            }
        }
        let (repo, name_of_branch) = (Repository::open_bare(self.repo.path())?, self.name.clone());
        let history = Self { repo, name: name_of_branch, keeps_objects: None, unpacked: None, ..*self }
            .history(tip.clone());
        self.git_state(history.commits()?[history.position(name)?].id.parse()?)
    }

    fn reference(&self) -> String {
        format!("{}{}", self.refs, self.name)
    }

    /// Removes a lock file from before the store was opened, which only a crash can have left.
    fn clear_stale_lock(&self, lock: &Path) -> Result<()> {
        if self.store.is_from_before(lock) {
            fs::remove_file(lock)?;
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{} is in use by another diffmem process", .0.display())]
struct InUse(PathBuf);

pub fn is_in_use(error: &Error) -> bool {
    matches!(error, Error::Storage(cause) if cause.is::<InUse>())
}

impl From<git2::Error> for Error {
    fn from(cause: git2::Error) -> Self {
        git_error(cause.message())
    }
}

/// libgit2 and git servers pass the system's error on as text only.
fn git_error(message: &str) -> Error {
    const NO_ROOM: [&str; 3] = ["No space left", "quota exceeded", "not enough space"];
    if NO_ROOM.iter().any(|words| message.contains(words)) {
        Error::DiskFull(message.to_owned())
    } else {
        Error::storage(message)
    }
}

fn found<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(cause) if cause.code() == ErrorCode::NotFound => Ok(None),
        Err(cause) => Err(cause.into()),
    }
}

fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Keeps the path out of a person's `git add` in every worktree.
fn exclude(storage: &Path, path: &str) -> Result<()> {
    let file = storage.join("info/exclude");
    let mut patterns = fs::read(&file).unwrap_or_default();
    if !String::from_utf8_lossy(&patterns).contains(path) {
        patterns.extend(format!("\n/{path}\n").bytes());
        fs::create_dir_all(storage.join("info"))?;
        fs::write(file, patterns)?;
    }
    Ok(())
}

/// Creates the folder, readable by its owner only, and gives its absolute path.
fn private_folder(path: &Path) -> Result<PathBuf> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let made = builder.recursive(true).create(path).and_then(|()| path.canonicalize());
    made.map_err(|cause| unusable(path, &cause))
}

/// A folder that was there already, such as a mirror, is often readable by every account.
fn close_to_others(folder: &Path) -> Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        const STICKY: u32 = 0o1000;
        let mode = fs::metadata(folder)?.permissions().mode();
        if mode & 0o077 == 0 {
            return Ok(());
        }
        if mode & STICKY != 0 {
            let why = "is shared by all accounts; name a folder inside it";
            return Err(Error::storage(format!("{} {why}", folder.display())));
        }
        // A volume that belongs to another account, or has no modes, is for whoever mounted it to protect.
        if let Err(cause) = fs::set_permissions(folder, fs::Permissions::from_mode(mode & !0o077)) {
            tracing::warn!(%cause, "{} cannot be made private, so other accounts can read it", folder.display());
        }
    }
    Ok(())
}

fn unusable(folder: &Path, cause: &std::io::Error) -> Error {
    let is_denied = cause.kind() == std::io::ErrorKind::PermissionDenied;
    let hint = if is_denied { "; give it to the account that runs diffmem, with chown -R" } else { "" };
    let text = format!("cannot use the folder {}: {cause}{hint}", folder.display());
    Error::from(std::io::Error::from(cause.kind())).reworded(text)
}

#[allow(unsafe_code, reason = "libgit2's global options have no safe interface")]
fn configure_libgit2() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: these set plain globals, and `Once` holds back every store until they are set.
        unsafe {
            // Without it, each lookup by path would parse a large folder's listing again.
            let _ = git2::opts::set_cache_object_limit(git2::ObjectType::Tree, 4 << 20);
            let _ = git2::opts::set_cache_max_size(8 << 20);
            // As in git: zlib's checksum finds a damaged object, and what is fetched is hashed on arrival.
            git2::opts::strict_hash_verification(false);
            // A mounted volume often belongs to another account, and we run no hooks from it.
            let _ = git2::opts::set_verify_owner_validation(false);
            // By default it waits for a silent remote for ever.
            let _ = git2::opts::set_server_connect_timeout_in_milliseconds(10_000);
            let _ = git2::opts::set_server_timeout_in_milliseconds(60_000);
            // libgit2 syncs neither objects nor refs unless it is told to, and ignores `core.fsync`.
            libgit2_sys::git_libgit2_opts(libgit2_sys::GIT_OPT_ENABLE_FSYNC_GITDIR as _, 1);
        }
    });
}
