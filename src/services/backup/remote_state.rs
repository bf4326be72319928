//! What is known about the remote, and so what there is to push. It is learned again at each start.

use std::collections::{BTreeMap, HashSet, VecDeque};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{STALE, Stale};
use crate::base::dates::stamp;
use crate::base::error::Error;
use crate::base::ids::UserId;
use crate::store::{Head, Heads, Lead, Replacement, Store};

const USERS_NAMED: usize = 5;

#[derive(Clone, Default)]
pub struct RemoteState {
    /// `None` until the first fetch.
    remote: Option<Heads>,
    /// Why the remote's commits could not be taken in.
    conflicts: BTreeMap<UserId, String>,
    /// Why nothing of these users is pushed: one side has been through an erasure that the other has not.
    withheld: BTreeMap<UserId, String>,
    /// What was pushed to a side branch because of that.
    aside: Heads,
    refusals: BTreeMap<UserId, String>,
    /// A remote may refuse a whole push over one branch. Refused groups are halved until that one stands alone.
    suspects: VecDeque<Vec<UserId>>,
    last_error: Option<String>,
    last_success: Option<DateTime<Utc>>,
}

pub struct Update {
    user: UserId,
    pub branch: String,
    pub head: Head,
}

/// It names no user.
#[derive(Serialize, utoipa::ToSchema)]
pub struct BackupHealth {
    /// `starting`, `ok` or `failing`.
    pub state: &'static str,
    /// When a round last ended with everything backed up, since the server started.
    pub last_success: Option<String>,
    /// Why the last round failed, if it did.
    pub last_error: Option<String>,
    /// Users whose branch has diverged or is refused.
    pub failing_users: usize,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct UserBackup {
    pub user_id: UserId,
    /// `backed_up`, `waiting`, `refused`, `diverged`, `withheld`, or `unknown` while the remote has not been reached.
    pub state: &'static str,
    pub commit: String,
    pub remote_commit: Option<String>,
    /// Commits that the user's branch on the remote lacks.
    pub unpushed_commits: Option<usize>,
    /// The age of the oldest of them.
    pub lag_seconds: Option<i64>,
    pub last_error: Option<String>,
    /// Where our side is kept on the remote while the two have diverged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_branch: Option<String>,
}

impl BackupHealth {
    pub fn is_failing(&self) -> bool {
        self.last_error.is_some() || self.failing_users > 0
    }
}

impl RemoteState {
    /// After a failure, what we knew may be out of date.
    pub fn needs_fetch(&self, retry_is_due: bool) -> bool {
        self.remote.is_none() || self.last_error.is_some() || (retry_is_due && !self.withheld.is_empty())
    }

    pub fn fetched(
        &mut self,
        remote: Heads,
        conflicts: Vec<(UserId, String)>,
        withheld: Vec<(UserId, String)>,
    ) {
        self.withheld = withheld.into_iter().collect();
        (self.remote, self.conflicts) = (Some(remote), conflicts.into_iter().collect());
        // Side branches are not fetched, so they are sent again.
        self.aside.clear();
    }

    pub fn replaced(&mut self, stale: Vec<Stale>, refused: &BTreeMap<String, String>) {
        stale.iter().for_each(|(user, _)| drop(self.withheld.remove(user)));
        for (user, Replacement { branch, head, .. }) in stale {
            let remote = self.remote.get_or_insert_default();
            match (refused.get(&branch), head) {
                (Some(why), _) => drop(self.withheld.insert(user, format!("{STALE}, and {why}"))),
                (None, Some(head)) => drop(remote.insert(user, head)),
                (None, None) if branch == user.branch() => drop(remote.remove(&user)),
                (None, None) => {}
            }
        }
    }

    /// Drops what is held against users who have no branch any more.
    pub fn keep_only(&mut self, users: &Heads) {
        self.refusals.retain(|user, _| users.contains_key(user));
        self.suspects.retain(|group| group.iter().any(|user| users.contains_key(user)));
    }

    /// The pushes to make: everyone who is waiting, and then this many groups of suspects together.
    pub fn batches(&self, store: &Store, heads: Heads, retries: usize) -> Vec<Vec<Update>> {
        let retried: HashSet<&UserId> = self.suspects.iter().take(retries).flatten().collect();
        let (mut waiting, mut again) = (Vec::new(), Vec::new());
        for (user, head) in heads {
            let is_refused = self.refusals.contains_key(&user);
            if (is_refused && !retried.contains(&user)) || self.withheld.contains_key(&user) {
                continue;
            }
            let is_there = self.theirs(&user) == Some(head) || self.aside.get(&user) == Some(&head);
            // A suspect is always sent, since only the remote's answer clears it.
            if is_refused || !is_there {
                let branch = self.side_branch(store, &user, head).unwrap_or_else(|| user.branch());
                if is_refused { &mut again } else { &mut waiting }.push(Update { user, branch, head });
            }
        }
        [waiting, again].into_iter().filter(|batch| !batch.is_empty()).collect()
    }

    /// Gives whether there are groups of suspects left to halve.
    pub fn pushed(&mut self, batch: Vec<Update>, refused: &BTreeMap<String, String>) -> bool {
        let tried: HashSet<UserId> = batch.iter().map(|update| update.user.clone()).collect();
        let mut suspects = Vec::new();
        for Update { user, branch, head } in batch {
            self.refusals.remove(&user);
            match refused.get(&branch) {
                Some(why) => {
                    self.refusals.insert(user.clone(), format!("{branch}: {why}"));
                    suspects.push(user);
                }
                None if self.conflicts.contains_key(&user) => drop(self.aside.insert(user, head)),
                None => drop(self.remote.get_or_insert_default().insert(user, head)),
            }
        }
        self.suspects.retain(|group| !group.iter().any(|user| tried.contains(user)));
        self.suspects.extend(suspects.chunks(suspects.len().div_ceil(2).max(1)).map(<[UserId]>::to_vec));
        suspects.len() > 1 || self.suspects.iter().any(|group| group.len() > 1)
    }

    /// Gives whether any branch is still refused.
    pub fn end_round(&mut self, error: Option<&Error>, now: DateTime<Utc>) -> bool {
        self.last_error = error.map(|error| match error {
            Error::Backup(reason) => reason.clone(),
            other => other.to_string(),
        });
        if !self.health().is_failing() {
            self.last_success = Some(now);
        }
        !self.refusals.is_empty() || !self.withheld.is_empty()
    }

    pub fn health(&self) -> BackupHealth {
        let mut health = BackupHealth {
            state: if self.remote.is_some() { "ok" } else { "starting" },
            last_success: self.last_success.map(stamp),
            last_error: self.last_error.clone(),
            failing_users: self
                .refusals
                .keys()
                .chain(self.conflicts.keys())
                .chain(self.withheld.keys())
                .collect::<HashSet<_>>()
                .len(),
        };
        if health.is_failing() {
            health.state = "failing";
        }
        health
    }

    pub fn has_unmerged(&self, user: &UserId) -> bool {
        self.conflicts.contains_key(user)
            || self.withheld.get(user).is_some_and(|why| !why.starts_with(STALE))
    }

    /// What keeps this user, or any, from being backed up.
    pub fn trouble(&self, user: Option<&UserId>) -> Option<String> {
        let diverged = self.conflicts.iter().map(|(user, why)| (user, format!("{user} has diverged: {why}")));
        let refused = self.refusals.iter().chain(&self.withheld).map(|(user, why)| (user, why.clone()));
        let troubles = diverged.chain(refused).filter(|(whose, _)| user.is_none_or(|user| user == *whose));
        let named: Vec<String> = troubles.map(|(_, trouble)| trouble).take(USERS_NAMED).collect();
        (!named.is_empty()).then(|| format!("{}; see /server/backup", named.join("; ")))
    }

    pub fn report(&self, store: &Store, user: UserId, head: Head, now: DateTime<Utc>) -> UserBackup {
        let (theirs, is_known) = (self.theirs(&user), self.remote.is_some());
        let is_there = theirs == Some(head);
        let lead = if is_known && !is_there { self.lead(store, &user, head) } else { None };
        let (state, error) = match (self.refusals.get(&user), self.conflicts.get(&user)) {
            _ if self.withheld.contains_key(&user) => ("withheld", self.withheld.get(&user)),
            (Some(why), _) => ("refused", Some(why)),
            (_, Some(why)) => ("diverged", Some(why)),
            _ if !is_known => ("unknown", self.last_error.as_ref()),
            _ if !is_there => ("waiting", self.last_error.as_ref()),
            _ => ("backed_up", None),
        };
        UserBackup {
            state,
            commit: head.id(),
            remote_commit: theirs.map(Head::id),
            unpushed_commits: is_known.then(|| lead.as_ref().map_or(0, |lead| lead.commits)),
            lag_seconds: is_known.then(|| lead.map_or(0, |lead| (now - lead.since).num_seconds().max(0))),
            last_error: error.cloned(),
            side_branch: self.side_branch(store, &user, head),
            user_id: user,
        }
    }

    fn theirs(&self, user: &UserId) -> Option<Head> {
        self.remote.as_ref()?.get(user).copied()
    }

    /// It is named after our first commit since the two parted, so it only ever moves forward.
    fn side_branch(&self, store: &Store, user: &UserId, head: Head) -> Option<String> {
        self.conflicts.get(user)?;
        let first = self.lead(store, user, head).map_or(head, |lead| lead.oldest);
        Some(format!("diverged/{}/{}", user.storage_name(), &first.id()[..8]))
    }

    /// A history that cannot be read shows when it is pushed, and must not hide the other users.
    fn lead(&self, store: &Store, user: &UserId, head: Head) -> Option<Lead> {
        store.branch(user).and_then(|branch| branch.lead(head, self.theirs(user))).ok().flatten()
    }
}
