//! Keys that open one user's memory. Only their hashes are stored.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};
use serde::Serialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::dates::stamp;
use crate::error::{Result, lock};
use crate::ids::{UserId, random_id};

pub const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS tokens (
    id TEXT PRIMARY KEY, hash BLOB NOT NULL, user_id TEXT NOT NULL, read_only INTEGER NOT NULL,
    created_at TEXT NOT NULL
);";

/// What a token allows.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Grant {
    /// Names the token, and is no secret.
    pub id: String,
    pub user_id: UserId,
    pub read_only: bool,
    pub created_at: String,
}

pub struct Tokens {
    database: Arc<Mutex<Connection>>,
    /// By hash, so the time that a lookup takes says nothing about any token.
    grants: Mutex<HashMap<Vec<u8>, Grant>>,
}

impl Tokens {
    pub(super) fn load(database: Arc<Mutex<Connection>>) -> Result<Self> {
        let mut grants = HashMap::new();
        let query = "SELECT hash, id, user_id, read_only, created_at FROM tokens";
        for row in lock(&database).prepare(query)?.query_map([], |row| row.try_into())? {
            let (hash, id, user, read_only, created_at): (_, _, String, _, _) = row?;
            grants.insert(hash, Grant { id, user_id: UserId::new(user)?, read_only, created_at });
        }
        Ok(Self { database, grants: Mutex::new(grants) })
    }

    /// Gives the token itself, this once. It blocks.
    pub fn issue(&self, user_id: UserId, read_only: bool, now: DateTime<Utc>) -> Result<(Grant, String)> {
        let token = format!("dm_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let grant = Grant { id: random_id(), user_id, read_only, created_at: stamp(now) };
        let row = params![grant.id, hash(&token), grant.user_id.as_str(), read_only, grant.created_at];
        lock(&self.database).execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?)", row)?;
        lock(&self.grants).insert(hash(&token), grant.clone());
        Ok((grant, token))
    }

    pub fn grant(&self, token: &str) -> Option<Grant> {
        lock(&self.grants).get(&hash(token)).cloned()
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Grant> {
        let mut grants: Vec<Grant> = lock(&self.grants).values().cloned().collect();
        grants.sort_by(|a, b| (&a.created_at, &a.id).cmp(&(&b.created_at, &b.id)));
        grants
    }

    /// Revokes the tokens that match, and gives their ids. It blocks.
    pub fn revoke(&self, matches: impl Fn(&Grant) -> bool) -> Result<Vec<String>> {
        let ids: Vec<String> = self.list().into_iter().filter(matches).map(|grant| grant.id).collect();
        for id in &ids {
            lock(&self.database).execute("DELETE FROM tokens WHERE id = ?", [id])?;
            lock(&self.grants).retain(|_, grant| grant.id != *id);
        }
        Ok(ids)
    }
}

/// A token is 244 random bits, so a fast hash with no salt is enough.
fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}
