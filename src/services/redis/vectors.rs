//! Nearest-neighbour search in Redis: by the search module where there is one, and else by Redis 8's vector sets.

use std::collections::HashMap;

use redis::Value;

use super::Redis;
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::document::snapshot::Entry;
use crate::model::Vector;

/// Commands in one round trip.
const BATCH: usize = 256;

#[derive(Clone, Debug)]
pub struct VectorSettings {
    pub index: String,
    pub prefix: String,
    /// The default is the first vector's.
    pub dimensions: Option<usize>,
    pub distance: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Engine {
    Search,
    Sets,
}

impl Redis {
    pub fn searches_vectors(&self) -> bool {
        self.settings.vectors.is_some()
    }

    /// Replaces the snapshot's vectors. On a server that cannot search them it does nothing.
    pub async fn put_vectors(
        &self,
        user: &UserId,
        snapshot: &str,
        entries: &[(&Entry, Vector)],
    ) -> Result<()> {
        self.drop_vectors(user, snapshot).await?;
        let Some(((settings, engine), (_, first))) = self.engine().await?.zip(entries.first()) else {
            return Ok(());
        };
        let (name, length) = (self.key("", user, snapshot), settings.dimensions.unwrap_or(first.len()));
        if engine == Engine::Search {
            self.create_index(settings, length).await?;
        }
        for batch in entries.chunks(BATCH) {
            let mut commands = redis::pipe();
            for (entry, vector) in batch.iter().filter(|(_, vector)| vector.len() == length) {
                match engine {
                    Engine::Sets => commands
                        .cmd("VADD")
                        .arg(set_key(settings, &name))
                        .arg("FP32")
                        .arg(packed(vector))
                        .arg(entry.id())
                        .arg("NOQUANT"),
                    Engine::Search => commands
                        .cmd("HSET")
                        .arg(format!("{}:{}:{}", settings.prefix, tag(&name), entry.id()))
                        .arg(&[
                            ("snapshot_id", tag(&name)),
                            ("entry_id", entry.id()),
                            ("content", entry.content()),
                            ("source", entry.source()),
                        ])
                        .arg(("confidence", entry.confidence().unwrap_or_default()))
                        .arg(("timestamp", entry.as_json()["timestamp"].as_str().unwrap_or_default()))
                        .arg(("embedding", packed(vector))),
                };
            }
            if !commands.is_empty() {
                self.run::<Value>(&commands).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn drop_vectors(&self, user: &UserId, snapshot: &str) -> Result<()> {
        let Some(settings) = &self.settings.vectors else { return Ok(()) };
        let name = self.key("", user, snapshot);
        let mut keys = self.keys(&format!("{}:{}:", settings.prefix, tag(&name))).await?;
        keys.push(set_key(settings, &name));
        for batch in keys.chunks(if self.is_cluster().await? { 1 } else { BATCH }) {
            self.run::<()>(redis::pipe().del(batch).ignore()).await?;
        }
        Ok(())
    }

    /// What searched, and by each entry's id the nearest in the stored snapshot. `None` if Redis does not have them all.
    pub async fn nearest(
        &self,
        user: &UserId,
        snapshot: &str,
        entries: &[(&Entry, Vector)],
    ) -> Result<Option<(&'static str, HashMap<String, String>)>> {
        let Some((settings, engine)) = self.engine().await?.filter(|_| !entries.is_empty()) else {
            return Ok(None);
        };
        let (name, mut nearest) = (self.key("", user, snapshot), HashMap::new());
        let escaped: String = tag(&name)
            .chars()
            .flat_map(|c| {
                (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_')
                    .then_some('\\')
                    .into_iter()
                    .chain([c])
            })
            .collect();
        for batch in entries.chunks(BATCH) {
            let mut commands = redis::pipe();
            for (_, vector) in batch {
                match engine {
                    Engine::Sets => commands
                        .cmd("VSIM")
                        .arg(set_key(settings, &name))
                        .arg("FP32")
                        .arg(packed(vector))
                        .arg(("COUNT", 1)),
                    Engine::Search => commands
                        .cmd("FT.SEARCH")
                        .arg(&settings.index)
                        .arg(format!("(@snapshot_id:{{{escaped}}})=>[KNN 1 @embedding $vec AS score]"))
                        .arg(("PARAMS", 2, "vec", packed(vector)))
                        .arg(("RETURN", 1, "entry_id", "DIALECT", 2)),
                };
            }
            for ((entry, _), reply) in batch.iter().zip(self.run::<Vec<Vec<Value>>>(&commands).await?) {
                // A search gives a count, and then each key with its fields and their values.
                let id = match (engine, reply.as_slice()) {
                    (Engine::Sets, [id, ..]) => Some(id),
                    (Engine::Search, [_, _, Value::Array(fields), ..]) => fields.get(1),
                    _ => None,
                };
                let Some(Value::BulkString(id)) = id else { return Ok(None) };
                nearest.insert(entry.id().to_owned(), String::from_utf8_lossy(id).into_owned());
            }
        }
        Ok(Some((if engine == Engine::Search { "redis_search" } else { "redis_vector_sets" }, nearest)))
    }

    async fn engine(&self) -> Result<Option<(&VectorSettings, Engine)>> {
        let Some(settings) = &self.settings.vectors else { return Ok(None) };
        // Only an answer of "unknown command" says that the server lacks one.
        for (engine, probe) in
            [(Engine::Search, &["FT._LIST"][..]), (Engine::Sets, &["VCARD", &set_key(settings, "")][..])]
        {
            // The search module keeps a key for each entry, which a cluster would spread over its servers.
            if engine == Engine::Search && self.is_cluster().await? {
                continue;
            }
            match self.try_run::<Value>(redis::pipe().cmd(probe[0]).arg(&probe[1..])).await {
                Ok(_) => return Ok(Some((settings, engine))),
                Err(cause) if cause.to_string().to_lowercase().contains("unknown command") => {}
                Err(cause) => return Err(super::unavailable(cause)),
            }
        }
        Ok(None)
    }

    async fn create_index(&self, settings: &VectorSettings, length: usize) -> Result<()> {
        let (known,): (Vec<String>,) = self.run(redis::pipe().cmd("FT._LIST")).await?;
        if known.contains(&settings.index) {
            return Ok(());
        }
        let fields = "SCHEMA snapshot_id TAG entry_id TAG content TEXT source TAG confidence NUMERIC timestamp TEXT embedding VECTOR HNSW 6 TYPE FLOAT32 DIM";
        let mut create = redis::pipe();
        create.cmd("FT.CREATE").arg(&settings.index).arg(("PREFIX", 1, format!("{}:", settings.prefix)));
        self.run(
            create
                .arg(fields.split(' ').collect::<Vec<_>>())
                .arg((length, "DISTANCE_METRIC", &settings.distance))
                .ignore(),
        )
        .await
    }
}

/// The owner's snapshots go by their plain ids.
fn tag(name: &str) -> &str {
    name.strip_prefix(':').unwrap_or(name)
}

fn set_key(settings: &VectorSettings, name: &str) -> String {
    format!("{}-set{name}", settings.prefix)
}

fn packed(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|part| part.to_le_bytes()).collect()
}
