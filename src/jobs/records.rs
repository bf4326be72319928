//! The durable record of jobs, in SQLite. A job names its transcript by id, so no conversation is kept here.

use std::path::Path;
use std::sync::Mutex;

use chrono::{DateTime, Days, SecondsFormat, Utc};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde_json::Value;

use super::Job;
use crate::error::{Error, Result, lock};
use crate::ids::UserId;

const KEPT_FOR: Days = Days::new(7);
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS jobs (
        id TEXT NOT NULL UNIQUE, user_id TEXT NOT NULL, job TEXT NOT NULL, submitted_at TEXT NOT NULL,
        started_at TEXT, completed_at TEXT, result TEXT, error TEXT
    );
    CREATE INDEX IF NOT EXISTS jobs_by_completion ON jobs (completed_at);";

/// A job as its submitter can see it.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct JobRecord {
    /// 32 hex digits.
    pub job_id: String,
    /// `queued`, `running`, `completed` or `failed`.
    pub status: &'static str,
    /// When it was accepted, in RFC 3339.
    pub submitted_at: String,
    /// When it began.
    pub started_at: Option<String>,
    /// When it completed or failed.
    pub completed_at: Option<String>,
    /// What it did, once it has completed.
    pub result: Option<Value>,
    /// Why it failed.
    pub error: Option<String>,
}

pub struct Records(Mutex<Connection>);

impl Records {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(Mutex::new(connection)))
    }

    pub fn insert(&self, id: &str, user: &UserId, job: &Job, now: DateTime<Utc>) -> Result<()> {
        let connection = lock(&self.0);
        connection.execute("DELETE FROM jobs WHERE completed_at < ?", [stamp(now - KEPT_FOR)])?;
        let row = params![id, user.as_str(), serde_json::json!(job).to_string(), stamp(now)];
        connection.execute("INSERT INTO jobs (id, user_id, job, submitted_at) VALUES (?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub fn start(&self, id: &str, now: DateTime<Utc>) -> Result<()> {
        lock(&self.0).execute("UPDATE jobs SET started_at = ? WHERE id = ?", [&stamp(now), id])?;
        Ok(())
    }

    pub fn finish(&self, id: &str, outcome: Result<String, String>, now: DateTime<Utc>) -> Result<()> {
        let row = params![stamp(now), outcome.as_ref().ok(), outcome.as_ref().err(), id];
        lock(&self.0).execute("UPDATE jobs SET completed_at = ?, result = ?, error = ? WHERE id = ?", row)?;
        Ok(())
    }

    /// The jobs that an earlier run accepted and did not finish, oldest first.
    pub fn unfinished(&self) -> Result<Vec<(String, UserId, Job)>> {
        let connection = lock(&self.0);
        let mut query = connection
            .prepare("SELECT id, user_id, job FROM jobs WHERE completed_at IS NULL ORDER BY rowid")?;
        let rows = query.query_map([], |row| <(String, String, String)>::try_from(row))?;
        rows.map(|row| {
            let (id, user, job) = row?;
            Ok((id, UserId::new(user)?, serde_json::from_str(&job).map_err(Error::storage)?))
        })
        .collect()
    }

    pub fn get(&self, user: &UserId, id: &str) -> Result<JobRecord> {
        let query = "SELECT submitted_at, started_at, completed_at, result, error FROM jobs WHERE id = ? AND user_id = ?";
        let row = lock(&self.0).query_row(query, [id, user.as_str()], |row| row.try_into()).optional()?;
        let (submitted_at, started_at, completed_at, result, error): (
            _,
            Option<_>,
            Option<_>,
            Option<String>,
            Option<_>,
        ) = row.ok_or_else(|| Error::not_found("Job", id))?;
        let status = match (&started_at, &completed_at, &error) {
            (_, _, Some(_)) => "failed",
            (_, Some(_), _) => "completed",
            (Some(_), ..) => "running",
            _ => "queued",
        };
        let result = result.and_then(|result| serde_json::from_str(&result).ok());
        Ok(JobRecord { job_id: id.to_owned(), status, submitted_at, started_at, completed_at, result, error })
    }
}

/// Of fixed width, so that text order is time order.
pub fn stamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, false)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::storage(cause)
    }
}
