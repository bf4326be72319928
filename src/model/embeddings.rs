//! Embeddings from an OpenAI-compatible or Azure endpoint, cached by text.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use moka::sync::Cache;
use serde_json::{Value, json};

use super::client::{Model, ModelSettings};
use super::meter::Meter;
use crate::base::error::{Error, Result};
use crate::base::ids::digest;
use crate::base::text;

const STEP: &str = "embed";
/// The most that Text Embeddings Inference takes by default. Gemini takes 100.
const BATCH: usize = 32;
const CACHE_BYTES: u64 = 64 << 20;
/// Under the 8,192 tokens that the usual models take.
const MAX_CHARS: usize = 6000;

pub type Vector = Arc<[f32]>;

pub struct Embedder {
    model: Model,
    /// By a digest of the text.
    cache: Cache<String, Vector>,
}

impl Embedder {
    pub(super) fn new(settings: ModelSettings) -> Result<Self> {
        let cache = Cache::builder()
            .max_capacity(CACHE_BYTES)
            .weigher(|_, vector: &Vector| 64 + 4 * vector.len() as u32)
            .build();
        Ok(Self { model: Model::new(settings)?, cache })
    }

    pub fn name(&self) -> &str {
        self.model.name()
    }

    /// Its endpoint and its name.
    pub(super) fn address(&self) -> String {
        format!("{} {}", self.model.settings.base_url, self.name())
    }

    pub fn clear(&self) {
        self.cache.invalidate_all();
        self.cache.run_pending_tasks();
    }

    pub(super) async fn embed(&self, texts: Vec<String>, meter: &Meter) -> Result<HashMap<String, Vector>> {
        let mut vectors = HashMap::new();
        let mut missing = Vec::new();
        for text in texts.into_iter().filter(|text| !text.trim().is_empty()).collect::<BTreeSet<_>>() {
            match self.cache.get(&digest(&text)) {
                Some(vector) => drop(vectors.insert(text, vector)),
                None => missing.push(text),
            }
        }
        for (text, vector) in missing.iter().zip(self.fetch(&missing, meter).await?) {
            self.cache.insert(digest(text), vector.clone());
            vectors.insert(text.clone(), vector);
        }
        Ok(vectors)
    }

    /// One for each text, past the cache.
    pub(super) async fn fetch(&self, texts: &[String], meter: &Meter) -> Result<Vec<Vector>> {
        let mut vectors = Vec::new();
        for batch in texts.chunks(BATCH) {
            vectors.extend(self.fetch_batch(batch, meter).await?);
        }
        Ok(vectors)
    }

    async fn fetch_batch(&self, texts: &[String], meter: &Meter) -> Result<Vec<Vector>> {
        let input: Vec<String> = texts.iter().map(|words| text::clip(words, MAX_CHARS)).collect();
        let body = json!({"model": self.model.name(), "input": input, "encoding_format": "float"});
        let mut attempts = 0;
        let reply = loop {
            attempts += 1;
            let failure = match self.model.send(STEP, "/embeddings", body.clone(), meter).await {
                Ok(reply) => break reply,
                Err(failure) => failure,
            };
            match failure.wait_after(attempts).filter(|_| attempts <= self.model.settings.retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(Error::Model(format!("the embedding call failed: {failure}"))),
            }
        };
        let mut items: Vec<&Value> = reply["data"].as_array().into_iter().flatten().collect();
        items.sort_by_key(|item| item["index"].as_u64());
        let vector = |item: &Value| {
            item["embedding"]
                .as_array()?
                .iter()
                .map(|part| Some(part.as_f64()? as f32))
                .collect::<Option<Vector>>()
        };
        let vectors = items
            .into_iter()
            .map(vector)
            .collect::<Option<Vec<_>>>()
            .filter(|vectors| vectors.len() == texts.len());
        vectors.ok_or_else(|| {
            Error::Model("the embedding reply does not hold one list of numbers for each text".into())
        })
    }
}
