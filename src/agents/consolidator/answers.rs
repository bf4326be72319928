//! Questions for the model, and what it has said. A question's key is a digest of all that its answer rests on.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::base::error::Result;
use crate::base::ids::digest;
use crate::document::entity::Entity;
use crate::model::{Metered, Request, Usage, lenient};
use crate::state::VerdictCache;

/// With this many failures and no answer, the model is taken to be down.
const FAILURES_TO_GIVE_UP: usize = 8;

pub struct Question {
    pub key: String,
    pub request: Request,
    /// The reply has at least one of these.
    pub fields: &'static [&'static str],
    /// Says what is wrong with a reply, so that the model can try again.
    pub check: fn(&Value) -> Result<(), String>,
}

#[derive(Clone)]
pub struct Answers {
    pub is_model_set: bool,
    /// And it may be asked.
    pub has_model: bool,
    /// Dealt with in an earlier run.
    pub settled: HashSet<String>,
    /// The reply, or why there is none.
    pub given: HashMap<String, Result<Value, String>>,
    pub usage: Usage,
}

impl Question {
    pub async fn ask(self, model: &Metered) -> (String, Result<Value>) {
        let read = |reply: &str| {
            let reply = Value::Object(lenient::object(reply, self.fields)?);
            (self.check)(&reply).map(|()| reply)
        };
        let reply = model.ask(&self.request, read).await;
        (self.key, reply)
    }
}

impl Answers {
    pub fn new(is_model_set: bool, has_model: bool, cache: &VerdictCache) -> Self {
        Self {
            is_model_set,
            has_model,
            settled: cache.settled.iter().cloned().collect(),
            given: HashMap::new(),
            usage: Usage::default(),
        }
    }

    pub fn add(&mut self, replies: Vec<(String, Result<Value>)>, usage: Usage) {
        self.given
            .extend(replies.into_iter().map(|(key, reply)| (key, reply.map_err(|error| error.to_string()))));
        self.usage.add(usage);
    }

    /// A reason, if there were questions and none got an answer.
    pub fn total_failure(&self) -> Option<&str> {
        let failures = self.given.values().map(|reply| reply.as_ref().err());
        failures.collect::<Option<Vec<_>>>()?.into_iter().min().map(String::as_str)
    }

    pub fn is_hopeless(&self) -> bool {
        self.given.len() >= FAILURES_TO_GIVE_UP && self.total_failure().is_some()
    }
}

/// Changes with an entity's names and facts, and not with its links.
pub fn fingerprint(entity: &Entity) -> String {
    let mut parts: Vec<String> =
        entity.current().map(|fact| fact.key.clone()).chain(entity.aliases()).collect();
    parts.sort();
    digest(&format!("{}\n{}\n{}", entity.path, entity.name(), parts.join("\n")))
}

/// Accepts a reply in which each of these fields is a list of objects, or is absent.
pub fn are_lists(reply: &Value, fields: &[&str]) -> Result<(), String> {
    let is_list = |value: &Value| {
        value.is_null() || value.as_array().is_some_and(|items| items.iter().all(Value::is_object))
    };
    fields
        .iter()
        .find(|field| !is_list(&reply[**field]))
        .map_or(Ok(()), |field| Err(format!("{field} is not a list of objects")))
}

pub fn items<'a>(reply: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    reply[field].as_array().into_iter().flatten()
}
