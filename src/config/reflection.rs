//! Settings for Reflection, threads, Redis and the terminal chat.

use std::time::Duration;

use reqwest::Url;

use super::Vars;
use crate::agents::reflection::SearchSource;
use crate::agents::turns::ThreadSettings;
use crate::agents::turns::preferences::Mode;
use crate::base::error::{Error, Result};
use crate::base::ids::{ThreadId, UserId};
use crate::services::redis::{RedisSettings, VectorSettings};

const SHORTEST_BUDGET_MS: u64 = 300;

#[derive(Clone, Debug)]
pub struct ChatSettings {
    pub user: UserId,
    /// The thread to go on with.
    pub thread: Option<ThreadId>,
}

impl Vars {
    pub(super) fn threads(&self) -> Result<ThreadSettings> {
        let modes = [("deterministic", Mode::Deterministic), ("hybrid", Mode::Hybrid), ("llm", Mode::Llm)];
        // Zero or less means all, or never.
        let count = |variable, default| match self.get(variable).and_then(|value| value.parse::<i64>().ok()) {
            Some(..=0) => Ok(0),
            _ => self.number(variable, default, 0..=1 << 24).map(|count| count as usize),
        };
        Ok(ThreadSettings {
            idle: self.minutes("THREAD_IDLE_MINUTES", 30.0)?,
            max_turns: self.number("THREAD_MAX_TURNS", 40, 1..=1 << 20)? as usize,
            snapshot_every: count("AUTO_SNAPSHOT_INTERVAL", 0)?,
            snapshot_entries: Some(count("AUTO_SNAPSHOT_MAX_ENTRIES", 200)?)
                .filter(|most| *most > 0)
                .unwrap_or(usize::MAX),
            repairs_snapshots: self.flag("AUTO_REPAIR_ON_SNAPSHOT")? == Some(true),
            snapshots_in_background: self.flag("AUTO_SNAPSHOT_BACKGROUND")? == Some(true),
            preference_mode: self.choice("PREFERENCE_NORMALIZER_MODE", &modes)?.unwrap_or(Mode::Hybrid),
            preference_budget: Duration::from_millis(
                self.number("PREFERENCE_NORMALIZER_MAX_MS", 1200, 0..=600_000)?.max(SHORTEST_BUDGET_MS),
            ),
        })
    }

    pub(super) fn chat(&self) -> Result<ChatSettings> {
        let thread = ThreadId::new(self.get("THREAD_ID").unwrap_or("memory_diff_thread"))
            .map_err(|error| Error::setting("THREAD_ID", error.to_string()));
        let is_reused = self.flag("REUSE_CHAT_THREAD_ON_START")? == Some(true);
        Ok(ChatSettings { user: self.owner()?, thread: is_reused.then_some(thread).transpose()? })
    }

    fn owner(&self) -> Result<UserId> {
        UserId::new(self.get("USER_ID").unwrap_or("local_user"))
            .map_err(|error| Error::setting("USER_ID", error.to_string()))
    }

    /// A source whose settings are missing is left out with a warning, as the program that named these did.
    pub(super) fn search_sources(&self, warnings: &mut Vec<String>) -> Result<Vec<SearchSource>> {
        let mut sources = Vec::new();
        let asked =
            self.get("RAG_SOURCE").unwrap_or("none").to_ascii_lowercase().replace("both", "bing,azure");
        for name in asked.split(',').map(str::trim) {
            let (source, needs) = match name {
                "none" | "off" => continue,
                "bing" => {
                    let url = self.search_url("BING_SEARCH_ENDPOINT")?;
                    (
                        url.zip(self.secret("BING_SEARCH_API_KEY")?)
                            .map(|(url, key)| SearchSource::Bing { url, key }),
                        "BING_SEARCH_API_KEY and, since Microsoft retired its own, BING_SEARCH_ENDPOINT",
                    )
                }
                "searxng" => {
                    (self.search_url("SEARXNG_URL")?.map(|url| SearchSource::Searxng { url }), "SEARXNG_URL")
                }
                "azure" | "azure_search" => {
                    let version = self.get("AZURE_SEARCH_API_VERSION").unwrap_or("2024-07-01");
                    let address = self.url("AZURE_SEARCH_ENDPOINT")?.zip(self.get("AZURE_SEARCH_INDEX"));
                    let url = address.and_then(|(base, index)| {
                        Url::parse(&format!("{base}/indexes/{index}/docs/search?api-version={version}")).ok()
                    });
                    (
                        url.zip(self.secret("AZURE_SEARCH_API_KEY")?)
                            .map(|(url, key)| SearchSource::Azure { url, key }),
                        "AZURE_SEARCH_ENDPOINT, AZURE_SEARCH_INDEX and AZURE_SEARCH_API_KEY",
                    )
                }
                other => {
                    return Err(Error::setting(
                        "RAG_SOURCE",
                        format!("{other:?} is not none, azure_search, searxng, bing or both"),
                    ));
                }
            };
            warnings.extend(
                source.is_none().then(|| format!("RAG_SOURCE={name} needs {needs}, so it is not used")),
            );
            sources.extend(source);
        }
        Ok(sources)
    }

    fn search_url(&self, variable: &'static str) -> Result<Option<Url>> {
        Ok(self
            .url(variable)?
            .and_then(|base| Url::parse(&format!("{}/search", base.trim_end_matches("/search"))).ok()))
    }

    /// Redis is used only if some setting asks for it.
    pub(super) fn redis(&self) -> Result<Option<RedisSettings>> {
        let searches = self.flag("USE_REDIS_VECTOR_SEARCH")? == Some(true);
        let (variable, url) = match (
            self.get("REDIS_URL"),
            self.get("AZURE_REDIS_HOST").zip(self.get("AZURE_REDIS_ACCESS_KEY")),
        ) {
            (Some(url), _) => ("REDIS_URL", url.to_owned()),
            (None, Some((host, key))) => {
                let key = percent_encoding::utf8_percent_encode(key, percent_encoding::NON_ALPHANUMERIC);
                (
                    "AZURE_REDIS_HOST",
                    format!(
                        "rediss://:{key}@{host}:{}",
                        self.number("AZURE_REDIS_PORT", 10_000, 1..=65_535)?
                    ),
                )
            }
            (None, None) if searches || self.get("SNAPSHOT_KEY_PREFIX").is_some() => {
                ("REDIS_URL", "redis://localhost:6379".to_owned())
            }
            (None, None) => return Ok(None),
        };
        let prefix =
            |variable, default| self.get(variable).unwrap_or(default).trim_end_matches(':').to_owned();
        let distances = [("cosine", "COSINE"), ("l2", "L2"), ("ip", "IP")];
        let vectors = VectorSettings {
            index: prefix("REDIS_VECTOR_INDEX", "rmd_entries"),
            prefix: prefix("REDIS_VECTOR_KEY_PREFIX", "rmd:entry"),
            dimensions: self.limit("REDIS_VECTOR_DIM")?.map(|length| length as usize),
            distance: self.choice("REDIS_VECTOR_DISTANCE", &distances)?.unwrap_or("COSINE").to_owned(),
        };
        Ok(Some(RedisSettings {
            client: redis::Client::open(url)
                .map_err(|_| Error::setting(variable, "does not give a redis:// or rediss:// address"))?,
            snapshot_prefix: prefix("SNAPSHOT_KEY_PREFIX", "rmd:snapshot"),
            owner: self.owner()?,
            vectors: searches.then_some(vectors),
        }))
    }
}
