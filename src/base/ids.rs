//! Identifiers and paths, checked once where they enter.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::base::error::{Error, Result};

const MAX_ID_BYTES: usize = 200;
/// Leaves room for a date and an extension in a file name of 255 bytes.
const MAX_NAME_BYTES: usize = 230;
/// Starts every encoded name, so that one never equals an id that is stored as it is.
const ENCODED: &str = "%%";

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident, $field:literal, $check:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
        #[serde(try_from = "String")]
        #[schema(value_type = String)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Checks the text, and says what is wrong with it if it is not acceptable.
            pub fn new(text: impl Into<String>) -> Result<Self> {
                let text = text.into();
                $check(&text).map_err(|reason| Error::invalid($field, reason))?;
                Ok(Self(text.into()))
            }

            /// The text as it was given.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                Self::new(text)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

identifier! {
    /// Names an end user: up to 200 bytes, with no control character or `/`, and not only dots.
    UserId, "user_id", check_id
}
identifier! {
    /// Names one of a user's conversations, under the same rules as a user id.
    SessionId, "session_id", check_id
}
identifier! {
    /// Names a fact for as long as it exists, wherever it is moved.
    FactId, "fact_id", check_id
}

identifier! {
    /// Names one of a user's stored snapshots, under the same rules as a user id.
    SnapshotId, "snapshot_id", check_snapshot_id
}
identifier! {
    /// Names a conversation that arrives turn by turn, under the same rules as a user id.
    ThreadId, "thread_id", check_id
}

/// Snapshots are listed by their file names, so the name must hold the whole id.
fn check_snapshot_id(text: &str) -> Result<(), &'static str> {
    check_id(text)?;
    if decoded(&portable(text)) == text { Ok(()) } else { Err("has too much punctuation for its length") }
}

fn check_id(text: &str) -> Result<(), &'static str> {
    if text.trim().is_empty() {
        Err("must not be empty")
    } else if text.len() > MAX_ID_BYTES {
        Err("must be at most 200 bytes")
    } else if text.chars().any(char::is_control) {
        Err("must not contain control characters")
    } else if text.contains('/') {
        Err("must not contain '/'")
    } else if text.chars().all(|c| c == '.') {
        Err("must not be only dots")
    } else {
        Ok(())
    }
}

impl UserId {
    /// The name of the user's branch and worktree: the id itself wherever git allows it in a ref.
    pub(crate) fn storage_name(&self) -> String {
        let id = self.as_str();
        let fits_a_ref = !id.contains([' ', '~', '^', ':', '?', '*', '[', '\\'])
            && !id.contains("..")
            && !id.contains("@{")
            && !id.starts_with('.')
            && !id.ends_with('.')
            && !id.ends_with(".lock");
        if fits_a_ref && !id.starts_with(ENCODED) { id.to_owned() } else { encode(id) }
    }

    /// The id that is stored under this very name, with no encoding.
    pub(crate) fn stored_as(name: &str) -> Option<Self> {
        Self::new(name).ok().filter(|user| user.storage_name() == name)
    }

    /// The user's branch.
    pub(crate) fn branch(&self) -> String {
        format!("user/{}", self.storage_name())
    }

    /// `{id}.md`, unless that is the name of a generated file.
    pub(crate) fn profile_path(&self) -> MemoryPath {
        let taken = ["index", "followups", "repo_guide"].iter().any(|name| self.0.eq_ignore_ascii_case(name));
        let stem = if taken { encode(&self.0) } else { self.storage_name() };
        MemoryPath::known(format!("{stem}.md"))
    }
}

impl SessionId {
    /// For a conversation that is only read, and not stored.
    pub(crate) fn unnamed() -> Self {
        Self("unnamed".into())
    }

    /// The id as part of a portable file name.
    pub(crate) fn storage_name(&self) -> String {
        portable(&self.0)
    }
}

impl SnapshotId {
    pub(crate) fn storage_name(&self) -> String {
        portable(&self.0)
    }
}

fn portable(id: &str) -> String {
    let is_portable = !id.contains(['\\', ':', '*', '?', '"', '<', '>', '|']) && !id.starts_with('.');
    if is_portable && !id.starts_with(ENCODED) { id.to_owned() } else { encode(id) }
}

/// The id behind a storage name that was not shortened.
pub(crate) fn decoded(name: &str) -> String {
    name.strip_prefix(ENCODED)
        .map_or(name.into(), |rest| percent_encoding::percent_decode_str(rest).decode_utf8_lossy())
        .into_owned()
}

impl FactId {
    pub(crate) fn random() -> Self {
        Self(random_id().into())
    }

    /// An id that is the same on every reading, for a line that no ledger records yet.
    pub(crate) fn derived(seed: &str) -> Self {
        Self(digest(seed)[..12].into())
    }
}

/// Twelve random hex digits.
pub(crate) fn random_id() -> String {
    Uuid::new_v4().simple().to_string()[..12].to_owned()
}

/// 32 hex digits that depend on the text alone, in every release.
pub(crate) fn digest(text: &str) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes()).simple().to_string()
}

fn encode(id: &str) -> String {
    let mut name = ENCODED.to_owned();
    for c in id.chars() {
        if !c.is_ascii() || c.is_ascii_alphanumeric() || "-_+".contains(c) {
            name.push(c);
        } else {
            name.push_str(&format!("%{:02X}", c as u32));
        }
    }
    if name.len() > MAX_NAME_BYTES {
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES - 33));
        name = format!("{name}={}", digest(id));
    }
    name
}

/// A path inside one user's memory: relative, with no empty, `.`, `..` or `.git` part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct MemoryPath(Arc<str>);

impl MemoryPath {
    pub fn new(path: &str) -> Result<Self> {
        let bad = |part: &str| {
            matches!(part, "" | "." | "..")
                || part.eq_ignore_ascii_case(".git")
                || part.chars().any(|c| c.is_control() || c == '\\')
        };
        if path.split('/').any(bad) {
            return Err(Error::invalid("path", format!("{path:?} is not a path inside the memory")));
        }
        Ok(Self(path.into()))
    }

    /// A path that this program made from checked parts.
    pub fn known(path: impl AsRef<str>) -> Self {
        debug_assert!(Self::new(path.as_ref()).is_ok(), "{}", path.as_ref());
        Self(path.as_ref().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn stem(&self) -> &str {
        self.file_name().rsplit_once('.').map_or(self.file_name(), |(stem, _)| stem)
    }

    /// What a wikilink to this file holds.
    pub fn link(&self) -> &str {
        self.0.strip_suffix(".md").unwrap_or(&self.0)
    }

    pub fn is_under(&self, folder: &str) -> bool {
        self.0.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
    }
}

impl fmt::Display for MemoryPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_git_accepts_keep_their_name() {
        for id in ["ada", "a.b@example.org", "+4712345", "auth0|1", "søren", "urn%3Au", "index"] {
            assert_eq!(UserId::new(id).unwrap().storage_name(), id);
        }
    }

    #[test]
    fn other_ids_get_distinct_names_that_fit_a_file_system() {
        let (long, longer) = (":".repeat(199), ":".repeat(200));
        let ids = ["a b", "a%20b", "%%a%20b", ".a", "a.lock", "a..b", &long, &longer];
        let names: std::collections::HashSet<_> =
            ids.map(|id| UserId::new(id).unwrap().storage_name()).into();
        assert_eq!(names.len(), ids.len());
        assert!(names.iter().all(|name| name.len() <= MAX_NAME_BYTES));
    }

    #[test]
    fn paths_stay_inside_the_memory() {
        for path in ["", "/etc", "a/../b", "a//b", ".GIT/config", "a\\b", "a/"] {
            assert!(MemoryPath::new(path).is_err(), "{path}");
        }
    }
}
