//! mem0's memories, from its list reply or its export. Each becomes a fact in the profile.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::conversations::{date, label};
use super::reading::{Outcome, Reader};
use super::sources::Source;
use crate::Metadata;

/// mem0's own list stops at one of these, and has no pages.
const LIST_SIZES: [usize; 3] = [20, 100, 1000];
const USER_KEYS: [&str; 2] = ["user_id", "userId"];
const USERS_SHOWN: usize = 10;
/// Each with its spelling in mem0's TypeScript client.
const KEPT_AS_METADATA: [[&str; 2]; 5] = [
    ["agent_id", "agentId"],
    ["app_id", "appId"],
    ["run_id", "runId"],
    ["actor_id", "actorId"],
    ["categories", "categories"],
];

impl Reader<'_> {
    /// `around` is the rest of the reply that listed them.
    pub fn mem0(&mut self, source: &Source, records: &[Value], around: &Value) -> Outcome {
        let users: BTreeSet<Option<String>> =
            records.iter().map(|record| label(record, &USER_KEYS)).collect();
        let wanted = self.asked.mem0_user.as_deref().unwrap_or(self.user.as_str());
        let takes_all = users.len() == 1 && self.asked.mem0_user.is_none();
        if !takes_all && !users.contains(&Some(wanted.to_owned())) {
            let named = Vec::from_iter(users.into_iter().flatten().take(USERS_SHOWN)).join(", ");
            return Err(format!("has no memories of {wanted}; choose one of {named} with --mem0-user"));
        }
        let is_wanted = |record: &&Value| takes_all || label(record, &USER_KEYS).as_deref() == Some(wanted);
        let (own, others): (Vec<&Value>, Vec<&Value>) = records.iter().partition(is_wanted);
        if let Some(user) = own.iter().find_map(|record| label(record, &USER_KEYS))
            && *self.mem0_user.get_or_insert_with(|| user.clone()) != user
        {
            return Err("is of another mem0 user than an earlier file; ingest each by itself".into());
        }
        let mut expired = 0;
        for record in own.into_iter().filter(|record| label(record, &["memory"]).is_some()) {
            // mem0 keeps a memory through its last day.
            let last_day = date(record, &["expiration_date", "expirationDate"])?;
            if last_day.is_some_and(|day| day < self.today) {
                expired += 1;
                continue;
            }
            let is_assistants =
                ["attributed_to", "attributedTo", "role"].iter().any(|key| record[key] == "assistant");
            self.found.facts.push(json!({
                "content": record["memory"],
                "source": if is_assistants || record["metadata"]["attributed_to"] == "assistant" { "assistant" } else { "imported" },
                // It rewrites a memory's words when they change.
                "date": date(record, &["updated_at", "updatedAt", "created_at", "createdAt", "timestamp"])?,
                "metadata": self.asked.metadata.clone().unwrap_or_default().over(&metadata(record)?),
                "expires_at": last_day.and_then(|day| day.succ_opt()),
            }));
        }
        for (count, why) in [(others.len(), "belong to other users"), (expired, "have expired")] {
            if count > 0 {
                self.warn(&source.path, format!("{count} memories {why}, and were left out"));
            }
        }
        match (around["count"].as_u64().map(|count| count as usize), records.len()) {
            (Some(count), here) if count > here => {
                self.warn(
                    &source.path,
                    format!("is one page, with {here} of {count} memories; ingest the others too"),
                );
            }
            (None, _) if around["next"].is_string() => {
                self.warn(&source.path, "is one page; ingest the next ones too")
            }
            (None, here) if around.is_object() && LIST_SIZES.contains(&here) => {
                self.warn(
                    &source.path,
                    format!("has exactly {here} rows, where mem0's list stops, so some may be missing"),
                );
            }
            _ => {}
        }
        Ok(())
    }
}

/// Ours is flat, so a nested value is kept as its JSON.
fn metadata(record: &Value) -> Outcome<Metadata> {
    let own = record["metadata"].as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    let ids = KEPT_AS_METADATA.into_iter().flat_map(|keys| keys.map(|key| (keys[0], &record[key])));
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array() && !value.is_null();
    let flat = own.chain(ids).filter(|(_, value)| !value.is_null()).map(|(key, value)| {
        let is_flat = is_scalar(value) || value.as_array().is_some_and(|items| items.iter().all(is_scalar));
        (key.to_owned(), if is_flat { value.clone() } else { value.to_string().into() })
    });
    Metadata::new(Map::from_iter(flat).into()).map_err(|error| format!("memory {}: {error}", record["id"]))
}
