//! A user's job records, on a key-value branch that is named by a digest of their id.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::stored_error::StoredError;
use crate::base::dates::stamp;
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, digest};
use crate::services::jobs::records::{ERASED, KEPT_FOR};
use crate::services::jobs::{Delivery, JobRecord, JobSummary, Payload, Scrub};
use crate::store::{ClusterKv, Store, TURN};

pub const KV_PREFIX: &str = "jobs/";
const AGENDA: &str = "agenda";
const RECORDS: &str = "records";
/// After a token limit. Those are each node's own, so another would hand the job back at once.
const HELD_BACK_FOR: chrono::TimeDelta = chrono::TimeDelta::hours(1);

/// What is still to be done for the user.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Agenda {
    /// Only while there are jobs to come, so that a deleted user is named nowhere.
    pub user: Option<UserId>,
    /// In the order in which they were accepted.
    pub unfinished: Vec<String>,
    pub deferred: Vec<(Payload, DateTime<Utc>)>,
    /// The finished jobs whose callback is still owed.
    pub unannounced: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredJob {
    pub job: Payload,
    pub submitted_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub completed_at: Option<DateTime<Utc>>,
    pub outcome: Option<Result<Value, StoredError>>,
    pub callback: Option<Calls>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Calls {
    /// Only while there is something left to try.
    pub url: Option<String>,
    pub attempts: u32,
    pub error: Option<String>,
}

/// How an attempt at a job ended.
pub struct Ending {
    pub outcome: Result<Value, StoredError>,
    pub deferred: Option<Payload>,
    pub scrub: Option<Scrub>,
    /// The job's own arguments are to be erased.
    pub is_secret: bool,
}

pub struct JobRecords<'a, 'b> {
    kv: &'a mut ClusterKv<'b>,
    pub agenda: Agenda,
    now: DateTime<Utc>,
}

pub fn branch_of(user: &UserId) -> String {
    format!("{KV_PREFIX}{}", digest(user.as_str()))
}

/// Also gives the agenda as it is afterwards. `change` may run more than once.
pub fn change<T>(
    store: &Store,
    branch: &str,
    now: DateTime<Utc>,
    change: impl Fn(&mut JobRecords) -> Result<T>,
) -> Result<(T, Agenda)> {
    store.kv(branch).change(|kv| {
        let mut records = JobRecords { agenda: Agenda::on(kv)?, kv, now };
        let value = change(&mut records)?;
        let mut agenda = records.agenda;
        agenda.user.take_if(|_| agenda.unfinished.is_empty() && agenda.deferred.is_empty());
        kv.put(AGENDA, &agenda);
        Ok((value, agenda))
    })
}

/// Every user's jobs as this node last saw them, newest first.
pub fn list(store: &Store, now: DateTime<Utc>) -> Result<Vec<JobSummary>> {
    let mut jobs = Vec::new();
    for branch in store.kv_heads(KV_PREFIX)?.into_keys() {
        let stored = store.kv(&branch).cached()?.all::<StoredJob>(RECORDS)?.into_iter();
        jobs.extend(stored.filter(|(_, job)| !job.has_expired(now)).map(|(name, job)| {
            let owner = branch[KV_PREFIX.len()..].to_owned();
            let kind = job.job.work["kind"].as_str().unwrap_or_default().to_owned();
            let submitted_at = job.submitted_at;
            let record =
                JobRecord { result: None, callback: None, ..job.into_record(&name[RECORDS.len() + 1..]) };
            (submitted_at, JobSummary { owner, kind, record })
        }));
    }
    jobs.sort_by_key(|(submitted_at, _)| std::cmp::Reverse(*submitted_at));
    Ok(jobs.into_iter().map(|(_, job)| job).collect())
}

impl Agenda {
    pub fn on(kv: &ClusterKv) -> Result<Self> {
        Ok(kv.get(AGENDA)?.unwrap_or_default())
    }
}

impl StoredJob {
    pub fn new(job: Payload, callback: Option<String>, submitted_at: DateTime<Utc>) -> Self {
        let callback = callback.map(|url| Calls { url: Some(url), attempts: 0, error: None });
        Self { job, submitted_at, started_at: None, completed_at: None, outcome: None, callback }
    }

    pub fn on(kv: &ClusterKv, id: &str) -> Result<Self> {
        kv.get(&file(id))?.ok_or_else(|| Error::not_found("Job", id))
    }

    pub fn has_expired(&self, now: DateTime<Utc>) -> bool {
        self.completed_at.is_some_and(|time| time < now - KEPT_FOR)
    }

    pub fn into_record(self, id: &str) -> JobRecord {
        let times = [self.started_at, self.completed_at].map(|time| time.map(stamp));
        let outcome = self.outcome.map(|outcome| outcome.map_err(|failure| Error::from(failure).to_string()));
        let callback = self.callback.map(|calls| Delivery::new(calls.url, calls.attempts, calls.error));
        JobRecord::new(id, stamp(self.submitted_at), times, outcome, callback)
    }
}

impl JobRecords<'_, '_> {
    pub fn add(&mut self, user: &UserId, id: &str, stored: &StoredJob) -> Result<()> {
        if self.kv.get::<StoredJob>(&file(id))?.is_none() {
            self.agenda.user = Some(user.clone());
            self.agenda.unfinished.push(id.to_owned());
            self.kv.put(&file(id), stored);
        }
        Ok(())
    }

    /// Takes back a job that was not acknowledged. `false` if it has begun.
    pub fn withdraw(&mut self, id: &str, is_secret: bool) -> Result<bool> {
        let stored = StoredJob::on(self.kv, id)?;
        if stored.started_at.is_some() {
            return Ok(false);
        }
        if is_secret {
            self.kv.cut_history();
        }
        self.agenda.unfinished.retain(|other| other != id);
        self.kv.remove(&file(id));
        Ok(true)
    }

    pub fn defer(&mut self, user: &UserId, job: &Payload, due: DateTime<Utc>) {
        self.undefer(job);
        self.agenda.user = Some(user.clone());
        self.agenda.deferred.push((job.clone(), due));
    }

    pub fn undefer(&mut self, job: &Payload) {
        self.agenda.deferred.retain(|(other, _)| other.work != job.work);
    }

    /// Gives the oldest unfinished job to a new attempt. Returns the attempt's name, and the record as it was.
    pub fn begin_next(&mut self, attempt: &str) -> Result<Option<(String, StoredJob)>> {
        let Some(id) = self.agenda.unfinished.first() else { return Ok(None) };
        let stored = StoredJob::on(self.kv, id)?;
        let name = format!("{id}/{attempt}");
        self.kv.put(&file(id), &StoredJob { started_at: Some(self.now), ..stored.clone() });
        self.kv.put(TURN, &name);
        self.undefer(&stored.job);
        Ok(Some((name, stored)))
    }

    /// `false` if the turn has passed to another attempt.
    pub fn finish(&mut self, user: &UserId, id: &str, attempt: &str, ending: &Ending) -> Result<bool> {
        if self.kv.get::<String>(TURN)?.is_none_or(|turn| turn != attempt) {
            return Ok(false);
        }
        let mut stored = StoredJob::on(self.kv, id)?;
        self.clear_out(ending.scrub.as_ref())?;
        if ending.is_secret || ending.scrub.is_some() {
            stored.job = Payload::erased();
            self.kv.cut_history();
        }
        (stored.completed_at, stored.outcome) = (Some(self.now), Some(ending.outcome.clone()));
        self.kv.put(&file(id), &stored);
        self.kv.remove(TURN);
        self.agenda.unfinished.retain(|other| other != id);
        self.agenda.unannounced.extend(stored.callback.map(|_| id.to_owned()));
        ending.deferred.iter().for_each(|job| self.defer(user, job, self.now + HELD_BACK_FOR));
        Ok(true)
    }

    /// Removes the records that have expired, and what an erasure asks for.
    fn clear_out(&mut self, scrub: Option<&Scrub>) -> Result<()> {
        let records = self.kv.all::<StoredJob>(RECORDS)?.into_iter();
        for (name, mut stored) in records.filter(|(_, stored)| stored.completed_at.is_some()) {
            if stored.has_expired(self.now) || matches!(scrub, Some(Scrub::User)) {
                self.kv.remove(&name);
                self.agenda.unannounced.retain(|id| file(id) != name);
            } else if scrub.is_some() {
                stored.job = Payload::erased();
                stored.outcome = stored.outcome.map(|outcome| {
                    outcome
                        .map(|_| json!({"message": ERASED}))
                        .map_err(|_| StoredError::Conflict(ERASED.into()))
                });
                self.kv.put(&name, &stored);
            }
        }
        self.agenda.deferred.retain(|(job, _)| match scrub {
            Some(Scrub::Words { holds, .. }) => !holds(&json!(job).to_string()),
            other => other.is_none(),
        });
        Ok(())
    }

    pub fn note_call(&mut self, id: &str, calls: &Calls) -> Result<()> {
        if self.agenda.unannounced.iter().any(|owed| owed == id) {
            let stored = StoredJob { callback: Some(calls.clone()), ..StoredJob::on(self.kv, id)? };
            self.kv.put(&file(id), &stored);
            self.agenda.unannounced.retain(|owed| owed != id || calls.url.is_some());
        }
        Ok(())
    }
}

fn file(id: &str) -> String {
    format!("{RECORDS}/{id}")
}
