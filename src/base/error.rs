//! The one error type of the library.

use std::io::ErrorKind;

use crate::base::ids::UserId;

/// The result of a library operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. None of its edits were applied, except that an erasure may have come part of the way.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is not acceptable.
    #[error("{field}: {reason}")]
    Invalid {
        /// The argument's name.
        field: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// A snapshot does not fit its schema.
    #[error("the snapshot is invalid: {}", .0.iter().map(|flaw| format!("{}: {}", flaw.path, flaw.reason)).collect::<Vec<_>>().join("; "))]
    InvalidSnapshot(Vec<Flaw>),
    /// A setting is not acceptable.
    #[error("{variable}: {reason}")]
    Setting {
        /// The environment variable's name.
        variable: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// No such user has been onboarded.
    #[error("User {0} not found or memory setup invalid. Use /onboard endpoint to create user.")]
    UnknownUser(UserId),
    /// The user already has a profile.
    #[error("User {0} is already onboarded")]
    AlreadyOnboarded(UserId),
    /// The user has no such session, fact, commit or job.
    #[error("{kind} {id} not found")]
    NotFound {
        /// What was looked for.
        kind: &'static str,
        /// The id that was given.
        id: String,
    },
    /// The request does not fit the present state of the memory.
    #[error("{0}")]
    Conflict(String),
    /// A file is not as the edit expected it to be.
    #[error("{0} has changed since it was read, or is not as If-Match or If-None-Match says")]
    Stale(String),
    /// The model gave no usable answer, even after retries.
    #[error("{0}")]
    Model(String),
    /// Too many jobs are waiting, so this one was not accepted. Try again later.
    #[error("{0}")]
    QueueFull(String),
    /// The memory is closing. The job is kept, and runs when the memory is next opened.
    #[error("the server is stopping, and the job resumes when it starts again")]
    Parked,
    /// Redis could not be reached, and the operation cannot do without it.
    #[error("{0}")]
    Unavailable(String),
    /// The cluster's git remote or Temporal could not be reached. The same request can be sent again.
    #[error("{0}")]
    Cluster(String),
    /// The backup remote could not be reached, refused a push, or has diverged.
    #[error("backup: {0}")]
    Backup(String),
    /// The data folder has no room left. Reads go on, and writes work again once there is some.
    #[error("the disk is full: {0}")]
    DiskFull(String),
    /// The repository, a worktree or the job database could not be read or written.
    #[error("storage: {0}")]
    Storage(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// A fault in this program.
    #[error("internal error: {0}")]
    Internal(String),
}

/// One way in which a snapshot does not fit its schema.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Flaw {
    /// The field, such as `entries.0.source`.
    pub path: String,
    /// What is wrong with it.
    pub reason: String,
}

impl Error {
    /// A short, stable name for the kind of error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Invalid { .. } | Self::InvalidSnapshot(_) => "invalid_request",
            Self::Unavailable(_) => "unavailable",
            Self::Cluster(_) => "cluster_unavailable",
            Self::Setting { .. } => "invalid_setting",
            Self::UnknownUser(_) => "user_not_found",
            Self::AlreadyOnboarded(_) => "already_onboarded",
            Self::NotFound { .. } => "not_found",
            Self::Conflict(_) => "conflict",
            Self::Stale(_) => "precondition_failed",
            Self::Model(_) => "model_failed",
            Self::QueueFull(_) => "queue_full",
            Self::Parked => "job_parked",
            Self::Backup(_) => "backup_failed",
            Self::DiskFull(_) => "disk_full",
            Self::Storage(_) => "storage_failed",
            Self::Internal(_) => "internal",
        }
    }

    pub(crate) fn invalid(field: &'static str, reason: impl Into<String>) -> Self {
        Self::Invalid { field, reason: reason.into() }
    }

    pub(crate) fn setting(variable: &'static str, reason: impl Into<String>) -> Self {
        Self::Setting { variable, reason: reason.into() }
    }

    pub(crate) fn not_found(kind: &'static str, id: impl ToString) -> Self {
        Self::NotFound { kind, id: id.to_string() }
    }

    pub(crate) fn storage(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Storage(cause.into())
    }

    /// A storage error in other words, such as with the file's name. A full disk stays one.
    pub(crate) fn reworded(self, text: String) -> Self {
        match self {
            Self::DiskFull(_) => Self::DiskFull(text),
            _ => Self::storage(text),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::DiskFull(cause.to_string()),
            _ => Self::storage(cause),
        }
    }
}

type Cause = dyn std::error::Error + 'static;

/// The error and each error behind it.
pub(crate) fn chain(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |error| error.source())
}

/// The whole chain, on one line.
pub(crate) fn causes(error: &Cause) -> String {
    chain(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
