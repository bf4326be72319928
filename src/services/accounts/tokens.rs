//! Keys that open one user's memory. Only their hashes are stored.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::base::dates::stamp;
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, random_id};
use crate::base::threads::lock;
#[cfg(feature = "cluster")]
use crate::store::{ClusterKv, SERVER_KV};

#[cfg(feature = "cluster")]
const FOLDER: &str = "tokens";
pub const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS tokens (
    id TEXT PRIMARY KEY, hash BLOB NOT NULL, user_id TEXT NOT NULL, read_only INTEGER NOT NULL,
    created_at TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS token_terms (id TEXT PRIMARY KEY, reads TEXT NOT NULL, expires_at TEXT);";

/// What a token allows.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Grant {
    /// Names the token, and is no secret.
    pub id: String,
    pub user_id: UserId,
    pub read_only: bool,
    /// The shared memories that it may recall from.
    #[serde(default)]
    pub reads: Vec<UserId>,
    pub expires_at: Option<DateTime<Utc>>,
    pub created_at: String,
}

impl Grant {
    /// One that may read and write the user's own memory, for good.
    pub fn new(user_id: UserId, now: DateTime<Utc>) -> Self {
        Self {
            id: random_id(),
            user_id,
            read_only: false,
            reads: Vec::new(),
            expires_at: None,
            created_at: stamp(now),
        }
    }
}

/// By hash, so the time that a lookup takes says nothing about any token.
type Grants = HashMap<Vec<u8>, Grant>;

pub enum Tokens {
    /// In the database, with a copy in memory.
    Own(Arc<Mutex<Connection>>, Mutex<Grants>),
    /// On the cluster's remote, which is asked each time so that a revocation holds on every node at once.
    #[cfg(feature = "cluster")]
    Shared(Arc<crate::state::Catalog>),
}

impl Tokens {
    pub(super) fn load(database: Arc<Mutex<Connection>>) -> Result<Self> {
        let mut grants = HashMap::new();
        let query = "SELECT hash, id, user_id, read_only, created_at, reads, expires_at FROM tokens LEFT JOIN token_terms USING (id)";
        for row in lock(&database).prepare(query)?.query_map([], |row| row.try_into())? {
            let (hash, id, user, read_only, created_at, reads, expiry): (
                _,
                _,
                String,
                _,
                _,
                Option<String>,
                Option<String>,
            ) = row?;
            let reads = serde_json::from_str(reads.as_deref().unwrap_or("[]")).map_err(Error::storage)?;
            let expires_at = expiry.map(|time| time.parse()).transpose().map_err(Error::storage)?;
            grants.insert(
                hash,
                Grant { id, user_id: UserId::new(user)?, read_only, reads, expires_at, created_at },
            );
        }
        Ok(Self::Own(database, Mutex::new(grants)))
    }

    /// Gives the token itself, this once. It blocks.
    pub fn issue(&self, grant: &Grant) -> Result<String> {
        let token = format!("dm_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        self.add(&Grants::from([(hash(&token), grant.clone())])).map(|()| token)
    }

    /// It blocks.
    #[cfg(feature = "cluster")]
    pub fn copy_to(&self, other: &Self) -> Result<usize> {
        let Self::Own(_, grants) = self else { return Ok(0) };
        let grants = lock(grants);
        other.add(&grants).map(|()| grants.len())
    }

    fn add(&self, new: &Grants) -> Result<()> {
        match self {
            Self::Own(database, grants) => new.iter().try_for_each(|(hash, grant)| {
                // First, so that no token is ever there without its expiry.
                let terms = params![
                    grant.id,
                    serde_json::json!(grant.reads).to_string(),
                    grant.expires_at.map(stamp)
                ];
                lock(database).execute("INSERT INTO token_terms VALUES (?, ?, ?)", terms)?;
                let row = params![grant.id, hash, grant.user_id.as_str(), grant.read_only, grant.created_at];
                lock(database).execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?)", row)?;
                lock(grants).insert(hash.clone(), grant.clone());
                Ok(())
            }),
            #[cfg(feature = "cluster")]
            Self::Shared(catalog) => catalog.store.kv(SERVER_KV).change(|kv| {
                new.iter().for_each(|(hash, grant)| kv.put(&file(hash), grant));
                Ok(())
            }),
        }
    }

    pub async fn grant(&self, token: &str) -> Result<Option<Grant>> {
        match self {
            Self::Own(_, grants) => Ok(lock(grants).get(&hash(token)).cloned()),
            #[cfg(feature = "cluster")]
            Self::Shared(catalog) => {
                let (catalog, file) = (catalog.clone(), file(&hash(token)));
                crate::base::threads::blocking(move || catalog.store.kv(SERVER_KV).read()?.get(&file)).await
            }
        }
    }

    /// Oldest first. It blocks.
    pub fn list(&self) -> Result<Vec<Grant>> {
        let mut grants: Vec<Grant> = match self {
            Self::Own(_, grants) => lock(grants).values().cloned().collect(),
            #[cfg(feature = "cluster")]
            Self::Shared(catalog) => {
                let files = catalog.store.kv(SERVER_KV).read()?.all(FOLDER)?;
                files.into_iter().map(|(_, grant)| grant).collect()
            }
        };
        grants.sort_by(|a, b| (&a.created_at, &a.id).cmp(&(&b.created_at, &b.id)));
        Ok(grants)
    }

    /// Revokes the tokens that match, and gives their ids. It blocks.
    pub fn revoke(&self, matches: impl Fn(&Grant) -> bool) -> Result<Vec<String>> {
        let ids: Vec<String> = self.list()?.into_iter().filter(matches).map(|grant| grant.id).collect();
        match self {
            Self::Own(database, grants) => {
                for id in &ids {
                    lock(database).execute("DELETE FROM tokens WHERE id = ?", [id])?;
                    lock(database).execute("DELETE FROM token_terms WHERE id = ?", [id])?;
                    lock(grants).retain(|_, grant| grant.id != *id);
                }
            }
            #[cfg(feature = "cluster")]
            Self::Shared(catalog) => catalog.store.kv(SERVER_KV).change(|kv: &mut ClusterKv| {
                let files = kv.all::<Grant>(FOLDER)?.into_iter();
                files.filter(|(_, grant)| ids.contains(&grant.id)).for_each(|(name, _)| kv.remove(&name));
                Ok(())
            })?,
        }
        Ok(ids)
    }
}

/// A token is 244 random bits, so a fast hash with no salt is enough.
fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

#[cfg(feature = "cluster")]
fn file(hash: &[u8]) -> String {
    hash.iter().fold(format!("{FOLDER}/"), |name, byte| format!("{name}{byte:02x}"))
}
