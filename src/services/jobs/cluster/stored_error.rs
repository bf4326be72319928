//! A job's error as it is stored, so that the node which waits for it can give the same answer as the one that ran it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Flaw};
use crate::base::ids::UserId;
use crate::base::threads::lock;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredError {
    Invalid(String, String),
    InvalidSnapshot(Vec<(String, String)>),
    UnknownUser(UserId),
    AlreadyOnboarded(UserId),
    NotFound(String, String),
    Conflict(String),
    Model(String),
    Unavailable(String),
    Backup(String),
    Storage(String),
    Internal(String),
}

impl From<Error> for StoredError {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid { field, reason } => Self::Invalid(field.to_owned(), reason),
            Error::InvalidSnapshot(flaws) => {
                Self::InvalidSnapshot(flaws.into_iter().map(|flaw| (flaw.path, flaw.reason)).collect())
            }
            Error::UnknownUser(user) => Self::UnknownUser(user),
            Error::AlreadyOnboarded(user) => Self::AlreadyOnboarded(user),
            Error::NotFound { kind, id } => Self::NotFound(kind.to_owned(), id),
            Error::Conflict(why) => Self::Conflict(why),
            Error::Model(why) => Self::Model(why),
            Error::Unavailable(why) => Self::Unavailable(why),
            Error::Backup(why) => Self::Backup(why),
            Error::Storage(cause) => Self::Storage(cause.to_string()),
            Error::Internal(why) => Self::Internal(why),
            other => Self::Internal(other.to_string()),
        }
    }
}

impl From<StoredError> for Error {
    fn from(failure: StoredError) -> Self {
        match failure {
            StoredError::Invalid(field, reason) => Self::invalid(interned(field), reason),
            StoredError::InvalidSnapshot(flaws) => {
                Self::InvalidSnapshot(flaws.into_iter().map(|(path, reason)| Flaw { path, reason }).collect())
            }
            StoredError::UnknownUser(user) => Self::UnknownUser(user),
            StoredError::AlreadyOnboarded(user) => Self::AlreadyOnboarded(user),
            StoredError::NotFound(kind, id) => Self::not_found(interned(kind), id),
            StoredError::Conflict(why) => Self::Conflict(why),
            StoredError::Model(why) => Self::Model(why),
            StoredError::Unavailable(why) => Self::Unavailable(why),
            StoredError::Backup(why) => Self::Backup(why),
            StoredError::Storage(why) => Self::storage(why),
            StoredError::Internal(why) => Self::Internal(why),
        }
    }
}

/// The names were constants on the node that wrote them, so there are few.
fn interned(name: String) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = lock(&NAMES);
    let name = names.get(name.as_str()).copied().unwrap_or_else(|| name.leak());
    names.insert(name);
    name
}
