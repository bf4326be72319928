//! The durable record of jobs, in SQLite. A job names its transcript by id, but its result or error may hold names
//! and words from the memory.

use std::path::Path;
use std::sync::Mutex;

use chrono::{DateTime, Days, Utc};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Callback, Payload};
use crate::base::database;
use crate::base::dates::stamp;
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, digest};
use crate::base::threads::lock;

const FILE: &str = "diffmem-jobs.sqlite";
pub const KEPT_FOR: Days = Days::new(7);
pub const ERASED: &str = "The details were erased by a later forget";
const SCHEMA: &str = "
    PRAGMA foreign_keys = ON;
    CREATE TABLE IF NOT EXISTS jobs (
        id TEXT NOT NULL UNIQUE, user_id TEXT NOT NULL, job TEXT NOT NULL, submitted_at TEXT NOT NULL,
        started_at TEXT, completed_at TEXT, result TEXT, error TEXT
    );
    CREATE INDEX IF NOT EXISTS jobs_by_completion ON jobs (completed_at);
    -- The address is null once there is nothing left to try.
    CREATE TABLE IF NOT EXISTS callbacks (
        job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE, url TEXT,
        attempts INTEGER NOT NULL DEFAULT 0, error TEXT
    );
    CREATE TABLE IF NOT EXISTS deferred (user_id TEXT NOT NULL, job TEXT NOT NULL, due TEXT NOT NULL, UNIQUE (user_id, job));";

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
    /// What it did, once it has completed: the reply of the route that submitted it, without `status` and `metadata`.
    pub result: Option<Value>,
    /// Why it failed.
    pub error: Option<String>,
    /// How its callback has fared, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callback: Option<Delivery>,
}

/// A job in a list.
#[derive(Serialize, utoipa::ToSchema)]
pub struct JobSummary {
    /// Its user's id, or a digest of that.
    #[serde(skip)]
    pub owner: String,
    /// Such as `process_and_commit`, or `catch_up` for the server's own try at pending sessions.
    pub kind: String,
    /// With no result and no callback.
    #[serde(flatten)]
    pub record: JobRecord,
}

/// How a callback has fared.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Delivery {
    /// `pending`, `delivered` or `failed`.
    pub status: &'static str,
    /// How often it has been sent.
    pub attempts: u32,
    /// Why the last attempt failed.
    pub error: Option<String>,
    #[serde(skip)]
    pub(super) url: Option<String>,
}

impl JobRecord {
    pub(super) fn new(
        id: &str,
        submitted_at: String,
        [started_at, completed_at]: [Option<String>; 2],
        outcome: Option<Result<Value, String>>,
        callback: Option<Delivery>,
    ) -> Self {
        let status = match (&started_at, &completed_at, &outcome) {
            (_, _, Some(Err(_))) => "failed",
            (_, Some(_), _) => "completed",
            (Some(_), ..) => "running",
            _ => "queued",
        };
        let job_id = id.to_owned();
        let error = outcome.clone().and_then(Result::err);
        let result = outcome.and_then(Result::ok);
        Self { job_id, status, submitted_at, started_at, completed_at, result, error, callback }
    }
}

impl Delivery {
    pub(super) fn new(url: Option<String>, attempts: u32, error: Option<String>) -> Self {
        let status = match (&url, &error) {
            (Some(_), _) => "pending",
            (None, Some(_)) => "failed",
            (None, None) => "delivered",
        };
        Self { status, attempts, error, url }
    }
}

/// What an erasure takes from a user's job records.
pub enum Scrub {
    Words {
        /// The jobs that had ended by then lose their arguments, results and errors.
        erased_at: DateTime<Utc>,
        /// The deferred jobs of which this is true go.
        holds: Box<dyn Fn(&str) -> bool + Send + Sync>,
    },
    /// All but the erasure's own, which is kept under a digest of the id.
    User,
}

pub struct Records(Mutex<Connection>);

impl Records {
    pub fn open(folder: &Path) -> Result<Self> {
        database::open(&folder.join(FILE), SCHEMA).map(Self)
    }

    pub fn expire(&self, now: DateTime<Utc>) -> Result<()> {
        lock(&self.0).execute("DELETE FROM jobs WHERE completed_at < ?", [stamp(now - KEPT_FOR)])?;
        Ok(())
    }

    pub fn insert(
        &self,
        id: &str,
        user: &UserId,
        job: &Payload,
        callback: Option<&Callback>,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let work = job.work.to_string();
        let mut connection = lock(&self.0);
        let job = json!(job).to_string();
        let transaction = connection.transaction()?;
        let row = [id, user.as_str(), &job, &stamp(now)];
        transaction.execute("INSERT INTO jobs (id, user_id, job, submitted_at) VALUES (?, ?, ?, ?)", row)?;
        transaction.execute("DELETE FROM deferred WHERE user_id = ? AND job = ?", [user.as_str(), &work])?;
        if let Some(callback) = callback {
            transaction
                .execute("INSERT INTO callbacks (job_id, url) VALUES (?, ?)", [id, callback.as_str()])?;
        }
        Ok(transaction.commit()?)
    }

    pub fn start(&self, id: &str, now: DateTime<Utc>) -> Result<()> {
        lock(&self.0).execute("UPDATE jobs SET started_at = ? WHERE id = ?", [&stamp(now), id])?;
        Ok(())
    }

    pub fn finish(&self, id: &str, outcome: Result<String, String>, now: DateTime<Utc>) -> Result<()> {
        finish(&lock(&self.0), id, outcome, now)
    }

    /// Also erases the job's own arguments, and leaves none of it in the file or its log.
    pub fn finish_erasure(
        &self,
        id: &str,
        user: &UserId,
        outcome: Result<String, String>,
        scrub: Option<Scrub>,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let mut connection = lock(&self.0);
        let user = user.as_str();
        let erased = json!(Payload::erased()).to_string();
        let transaction = connection.transaction()?;
        match &scrub {
            Some(Scrub::Words { erased_at, holds }) => {
                let update = "UPDATE jobs SET job = ?1, result = iif(result NOTNULL, ?2, NULL), error = iif(error NOTNULL, ?3, NULL)
                    WHERE user_id = ?4 AND completed_at <= ?5";
                transaction.execute(
                    update,
                    [&erased, &json!({"message": ERASED}).to_string(), ERASED, user, &stamp(*erased_at)],
                )?;
                let mut deferred = transaction.prepare("SELECT job FROM deferred WHERE user_id = ?")?;
                for job in
                    deferred.query_map([user], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?
                {
                    transaction.execute(
                        "DELETE FROM deferred WHERE user_id = ? AND job = ? AND ?",
                        params![user, job, holds(&job)],
                    )?;
                }
            }
            Some(Scrub::User) => {
                transaction.execute("DELETE FROM jobs WHERE user_id = ? AND completed_at NOTNULL", [user])?;
                transaction.execute("DELETE FROM deferred WHERE user_id = ?", [user])?;
                transaction.execute("UPDATE jobs SET user_id = ? WHERE id = ?", [&digest(user), id])?;
            }
            None => {}
        }
        transaction.execute("UPDATE jobs SET job = ? WHERE id = ?", [&erased, id])?;
        finish(&transaction, id, outcome, now)?;
        database::owe_compaction(&transaction)?;
        transaction.commit()?;
        database::compact(&connection)
    }

    pub fn note_attempt(&self, id: &str, error: Option<String>, is_last: bool) -> Result<()> {
        let update = "UPDATE callbacks SET attempts = attempts + 1, error = ?, url = iif(?, NULL, url) WHERE job_id = ?";
        lock(&self.0).execute(update, params![error, is_last, id])?;
        Ok(())
    }

    /// Keeps a job to be submitted from `due` on. Submitting the same job takes it off the list.
    pub fn defer(&self, user: &UserId, job: &Payload, due: DateTime<Utc>) -> Result<()> {
        let row = [user.as_str(), &json!(job).to_string(), &stamp(due)];
        lock(&self.0)
            .execute("INSERT INTO deferred VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET due = ?3", row)?;
        Ok(())
    }

    /// Those that are due, oldest first.
    pub fn deferred(&self, now: DateTime<Utc>) -> Result<Vec<(UserId, Payload)>> {
        let jobs = self.jobs(&format!(
            "SELECT '', user_id, job FROM deferred WHERE due <= '{}' ORDER BY rowid",
            stamp(now)
        ))?;
        Ok(jobs.into_iter().map(|(_, user, job)| (user, job)).collect())
    }

    /// The jobs that an earlier run accepted and did not finish, oldest first.
    pub fn unfinished(&self) -> Result<Vec<(String, UserId, Payload)>> {
        self.jobs("SELECT id, user_id, job FROM jobs WHERE completed_at IS NULL ORDER BY rowid")
    }

    /// The finished jobs whose callback is still owed.
    pub fn unannounced(&self) -> Result<Vec<(String, UserId, Payload)>> {
        self.jobs("SELECT id, user_id, job FROM callbacks JOIN jobs ON id = job_id WHERE url NOTNULL AND completed_at NOTNULL")
    }

    fn jobs(&self, query: &str) -> Result<Vec<(String, UserId, Payload)>> {
        let connection = lock(&self.0);
        let mut query = connection.prepare(query)?;
        let rows = query.query_map([], |row| <(String, String, String)>::try_from(row))?;
        rows.map(|row| {
            let (id, user, job) = row?;
            Ok((id, UserId::new(user)?, serde_json::from_str(&job).map_err(Error::storage)?))
        })
        .collect()
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<JobSummary>> {
        let query = "SELECT id, user_id, job ->> 'kind', submitted_at, started_at, completed_at, error
            FROM jobs ORDER BY rowid DESC";
        let connection = lock(&self.0);
        let mut query = connection.prepare(query)?;
        let rows = query.query_map([], |row| {
            let (id, owner, kind, submitted_at, started_at, completed_at, error): ListedRow =
                row.try_into()?;
            let record = JobRecord::new(&id, submitted_at, [started_at, completed_at], error.map(Err), None);
            Ok(JobSummary { owner, kind, record })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn get(&self, user: &UserId, id: &str) -> Result<JobRecord> {
        let query = "SELECT submitted_at, started_at, completed_at, result, jobs.error, attempts, callbacks.error, url
            FROM jobs LEFT JOIN callbacks ON id = job_id WHERE id = ? AND user_id IN (?, ?)";
        let row = lock(&self.0)
            .query_row(query, [id, user.as_str(), &digest(user.as_str())], |row| row.try_into())
            .optional()?;
        let (submitted_at, started_at, completed_at, result, error, attempts, refusal, url): Row =
            row.ok_or_else(|| Error::not_found("Job", id))?;
        let callback = attempts.map(|attempts| Delivery::new(url, attempts, refusal));
        let outcome = error.map(Err).or(result.and_then(|result| serde_json::from_str(&result).ok()).map(Ok));
        Ok(JobRecord::new(id, submitted_at, [started_at, completed_at], outcome, callback))
    }
}

fn finish(
    connection: &Connection,
    id: &str,
    outcome: Result<String, String>,
    now: DateTime<Utc>,
) -> Result<()> {
    let row = params![stamp(now), outcome.as_ref().ok(), outcome.as_ref().err(), id];
    connection.execute("UPDATE jobs SET completed_at = ?, result = ?, error = ? WHERE id = ?", row)?;
    Ok(())
}

type Text = Option<String>;
type Row = (String, Text, Text, Text, Text, Option<u32>, Text, Text);
type ListedRow = (String, String, String, String, Text, Text, Text);
