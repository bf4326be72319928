//! A copy of snapshots and chat threads in Redis, under the keys of the Reflective Memory Diffing Agent.
//!
//! Git holds them all, so Redis being down loses nothing. That program knew one user, whose keys have no name in
//! them. Every other user's start differently, so no pattern of the one reaches the others.

mod connection;
mod vectors;

use redis::{Client, FromRedisValue, Pipeline, RedisError, RedisResult};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use self::connection::Connection;
pub use self::vectors::VectorSettings;
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, digest};
use crate::document::turn::{Message, Role};

const CHAT_PREFIX: &str = "rmd_chat";
const CHAT_LENGTH: isize = 100;

#[derive(Clone)]
pub struct RedisSettings {
    pub client: Client,
    pub snapshot_prefix: String,
    /// Whose the keys with no name in them are.
    pub owner: UserId,
    pub vectors: Option<VectorSettings>,
}

pub struct Redis {
    settings: RedisSettings,
    connection: Mutex<Option<Connection>>,
}

impl Redis {
    pub fn new(settings: RedisSettings) -> Self {
        Self { settings, connection: Mutex::default() }
    }

    pub async fn put_snapshot(&self, user: &UserId, id: &str, json: &str) -> Result<()> {
        self.run(redis::pipe().set(self.snapshot_key(user, id), json).ignore()).await
    }

    pub async fn snapshot(&self, user: &UserId, id: &str) -> Result<Option<Vec<u8>>> {
        self.run(redis::pipe().get(self.snapshot_key(user, id))).await.map(|(json,)| json)
    }

    /// Whether it was there.
    pub async fn delete_snapshot(&self, user: &UserId, id: &str) -> Result<bool> {
        self.drop_vectors(user, id).await?;
        self.run(redis::pipe().del(self.snapshot_key(user, id))).await.map(|(count,): (usize,)| count > 0)
    }

    pub async fn snapshot_ids(&self, user: &UserId) -> Result<Vec<String>> {
        let prefix = self.snapshot_key(user, "");
        Ok(self
            .keys(&prefix)
            .await?
            .iter()
            .filter_map(|key| key.strip_prefix(&prefix))
            .map(str::to_owned)
            .collect())
    }

    pub async fn add_messages(&self, user: &UserId, thread: &str, messages: &[Message]) -> Result<()> {
        let stored = messages.iter().map(|message| {
            let (role, contents) = (
                json!({"type": "role", "value": message.role}),
                json!([{"type": "text", "text": message.content}]),
            );
            json!({"type": "chat_message", "role": role, "contents": contents}).to_string()
        });
        let key = self.key(CHAT_PREFIX, user, thread);
        self.run(
            redis::pipe()
                .rpush(&key, stored.collect::<Vec<_>>())
                .ignore()
                .ltrim(&key, -CHAT_LENGTH, -1)
                .ignore(),
        )
        .await
    }

    /// What the user and the assistant said. The format has varied, and tool messages are left out.
    pub async fn messages(&self, user: &UserId, thread: &str) -> Result<Vec<Message>> {
        let (stored,): (Vec<Vec<u8>>,) =
            self.run(redis::pipe().lrange(self.key(CHAT_PREFIX, user, thread), 0, -1)).await?;
        let messages = stored.iter().filter_map(|json| {
            let message: Value = serde_json::from_slice(json).ok()?;
            let role = Role::named(message["role"]["value"].as_str().or(message["role"].as_str())?)?;
            let text = text_of(&message);
            (matches!(role, Role::User | Role::Assistant) && !text.is_empty())
                .then(|| Message::new(role, text))
        });
        Ok(messages.collect())
    }

    /// Removes the snapshots and threads whose `name` goes, has the other snapshots `revised`, and removes the
    /// messages whose text goes. A snapshot that changes loses its vectors.
    pub async fn erase(
        &self,
        user: &UserId,
        name_goes: impl Fn(&str) -> bool,
        revised: impl Fn(&str) -> Option<String>,
        text_goes: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for id in self.snapshot_ids(user).await? {
            if name_goes(&id) {
                self.delete_snapshot(user, &id).await?;
            } else if let Some(json) =
                self.snapshot(user, &id).await?.and_then(|json| revised(&String::from_utf8_lossy(&json)))
            {
                self.drop_vectors(user, &id).await?;
                self.put_snapshot(user, &id, json.trim_end()).await?;
            }
        }
        let prefix = self.key(CHAT_PREFIX, user, "");
        for key in self.keys(&prefix).await? {
            let (stored,): (Vec<Vec<u8>>,) = self.run(redis::pipe().lrange(&key, 0, -1)).await?;
            let goes = |json: &&Vec<u8>| {
                let text = serde_json::from_slice(json).map(|message| text_of(&message)).unwrap_or_default();
                name_goes(&key[prefix.len()..])
                    || name_goes(&String::from_utf8_lossy(json))
                    || text_goes(&text)
            };
            for message in stored.iter().filter(goes) {
                self.run::<()>(redis::pipe().lrem(&key, 0, message).ignore()).await?;
            }
        }
        Ok(())
    }

    fn snapshot_key(&self, user: &UserId, id: &str) -> String {
        self.key(&self.settings.snapshot_prefix, user, id)
    }

    fn key(&self, prefix: &str, user: &UserId, id: &str) -> String {
        if *user == self.settings.owner {
            format!("{prefix}:{id}")
        } else {
            format!("{prefix}@{}:{id}", digest(user.as_str()))
        }
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let pattern: String = prefix
            .chars()
            .flat_map(|c| "*?[]\\".contains(c).then_some('\\').into_iter().chain([c]))
            .chain(['*'])
            .collect();
        let pattern = &pattern;
        let keys = self.connected(|mut connection| async move { connection.keys(pattern).await }).await;
        Ok(keys.map_err(unavailable)?.into_iter().filter_map(|key| String::from_utf8(key).ok()).collect())
    }

    async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T> {
        self.try_run(commands).await.map_err(unavailable)
    }

    async fn try_run<T: FromRedisValue>(&self, commands: &Pipeline) -> RedisResult<T> {
        self.connected(|mut connection| async move { connection.run(commands).await }).await
    }

    async fn is_cluster(&self) -> Result<bool> {
        let is_cluster = |connection| std::future::ready(Ok(matches!(connection, Connection::Cluster(_))));
        self.connected(is_cluster).await.map_err(unavailable)
    }

    /// A connection that was kept may have died since, so one that fails is replaced once.
    async fn connected<T, F>(&self, work: impl Fn(Connection) -> F) -> RedisResult<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let kept = self.connection.lock().await.clone();
        if let Some(connection) = kept {
            match work(connection).await {
                Err(cause) if cause.is_unrecoverable_error() && !cause.is_timeout() => {}
                outcome => return outcome,
            }
            *self.connection.lock().await = None;
        }
        let connection = Connection::open(&self.settings.client).await?;
        *self.connection.lock().await = Some(connection.clone());
        work(connection).await
    }
}

fn unavailable(cause: RedisError) -> Error {
    Error::Unavailable(format!("Redis: {cause}"))
}

fn text_of(message: &Value) -> String {
    message["contents"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect()
}
