//! A job's error as it is stored, so that the node which waits for it can give the same answer as the one that ran it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Flaw};
use crate::base::ids::UserId;
use crate::base::threads::lock;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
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

impl From<Error> for Failure {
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

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Invalid(field, reason) => Self::invalid(interned(field), reason),
            Failure::InvalidSnapshot(flaws) => {
                Self::InvalidSnapshot(flaws.into_iter().map(|(path, reason)| Flaw { path, reason }).collect())
            }
            Failure::UnknownUser(user) => Self::UnknownUser(user),
            Failure::AlreadyOnboarded(user) => Self::AlreadyOnboarded(user),
            Failure::NotFound(kind, id) => Self::not_found(interned(kind), id),
            Failure::Conflict(why) => Self::Conflict(why),
            Failure::Model(why) => Self::Model(why),
            Failure::Unavailable(why) => Self::Unavailable(why),
            Failure::Backup(why) => Self::Backup(why),
            Failure::Storage(why) => Self::storage(why),
            Failure::Internal(why) => Self::Internal(why),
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
