//! Settings, read once.

mod backup;
mod cluster;
mod destinations;
mod embedder;
mod env_file;
mod models;
mod names;
mod reflection;
mod sources;

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};

use self::reflection::ChatSettings;
use self::sources::Sources;
pub(crate) use self::sources::{Files, passed_over, user_file};
use crate::agents::reflection::SearchSource;
use crate::agents::turns::ThreadSettings;
use crate::base::dates::Clock;
use crate::base::error::{Error, Result};
use crate::base::hosts::HostList;
use crate::base::logging::{self, LogSettings};
use crate::base::secret::Secret;
use crate::base::text;
use crate::document::ontology::Ontology;
use crate::model::{Limits, ModelsSettings};
use crate::services::backup::BackupSettings;
#[cfg(feature = "cluster")]
use crate::services::jobs::cluster::ClusterSettings;
use crate::services::jobs::{QueueLimits, Signer};
use crate::services::redis::RedisSettings;
use crate::state::CatalogSettings;
use crate::store::StoreSettings;

/// Everything that can be set, under the names that `docs/settings.md` lists.
#[derive(Clone)]
pub struct Config {
    pub(crate) storage: PathBuf,
    pub(crate) worktrees: PathBuf,
    pub(crate) ontology: Arc<Ontology>,
    pub(crate) models: ModelsSettings,
    pub(crate) search_sources: Vec<SearchSource>,
    pub(crate) redis: Option<RedisSettings>,
    pub(crate) threads: ThreadSettings,
    pub(crate) chat: ChatSettings,
    pub(crate) language: Option<String>,
    pub(crate) masks_secrets: bool,
    pub(crate) cache_bytes: u64,
    pub(crate) clock: Clock,
    pub(crate) server: ServerSettings,
    pub(crate) backup: Option<BackupSettings>,
    #[cfg(feature = "cluster")]
    pub(crate) cluster: Option<ClusterSettings>,
    pub(crate) consolidate_every: Option<Duration>,
    pub(crate) reflect_every: Option<Duration>,
    /// Loose objects.
    pub(crate) repack_after: Option<usize>,
    pub(crate) queue: QueueLimits,
    pub(crate) distils_pending: bool,
    /// For a command that does one thing and ends. It takes up no pending sessions.
    pub(crate) is_passing: bool,
    pub(crate) callback_signer: Option<Signer>,
    pub(crate) spending: Limits,
    pub(crate) log: LogSettings,
    /// About settings that were accepted but will not do what they seem to.
    pub(crate) warnings: Vec<String>,
    /// The settings files that were read.
    pub(crate) files: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct ServerSettings {
    pub host: String,
    pub port: u16,
    /// Set if requests must carry it.
    pub api_key: Option<Secret>,
    pub allowed_origins: Vec<String>,
    pub allowed_hosts: Option<HostList>,
    pub callback_hosts: Option<HostList>,
    pub max_body_bytes: usize,
    pub max_connections: usize,
    pub client_timeout: Duration,
    /// The models that the proxy may pass on, or `*`. With none it is off.
    pub proxy_models: Vec<String>,
}

impl Config {
    /// Reads the process's environment, over `diffmem/settings.env` in the account's folder for configuration.
    ///
    /// It does not read the current folder's `.env`, which may be another program's.
    pub fn from_env() -> Result<Self> {
        Self::from_files(Files::None, None)
    }

    /// The same with these files too. A `data_dir` wins over every setting that names a folder.
    pub(crate) fn from_files(files: Files, data_dir: Option<&Path>) -> Result<Self> {
        let mut sources = Sources::read(files)?;
        if let Some(folder) = data_dir {
            sources.settings.push(("DATA_DIR".into(), folder.to_string_lossy().into_owned()));
        }
        let mut config = Self::from_vars(sources.settings)?;
        config.files = sources.files;
        config.warnings.extend(sources.warnings);
        if let Some(folder) = data_dir {
            config.storage = folder.join("storage");
            config.worktrees = folder.join("worktrees");
        }
        Ok(config)
    }

    /// Reads the given settings alone. An empty value counts as unset, and a later one wins.
    pub fn from_vars(vars: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<Self> {
        let vars = vars
            .into_iter()
            .map(|(name, value)| (name.as_ref().to_owned(), value.as_ref().trim().to_owned()));
        let vars = Vars(vars.filter(|(_, value)| !value.is_empty()).collect());
        vars.choice("STORAGE_BACKEND", &[("local", ())])?;
        let mut warnings = Vec::new();
        #[cfg(not(feature = "cluster"))]
        vars.is_cluster(&mut warnings)?;
        let has_model = vars.model()?.is_some();
        if !has_model && vars.get("DEFAULT_MODEL").is_some() {
            warnings.push(
                "DEFAULT_MODEL is set, but no provider is; set LLM_BASE_URL or a provider's key".into(),
            );
        }
        Ok(Self {
            storage: vars.folder("STORAGE_PATH", "storage")?,
            worktrees: vars.folder("WORKTREE_ROOT", "worktrees")?,
            ontology: Arc::new(ontology(vars.get("DIFFMEM_ONTOLOGY").unwrap_or("personal"))?),
            models: ModelsSettings {
                main: vars.model()?,
                retrieval: vars.retrieval_model()?,
                embedding: vars.embedding_model()?,
                recall: vars.recall_embedder()?,
            },
            search_sources: vars.search_sources(&mut warnings)?,
            redis: vars.redis()?,
            threads: vars.threads()?,
            chat: vars.chat()?,
            language: vars.get("MEMORY_LANGUAGE").map(str::to_owned),
            masks_secrets: vars.flag("MASK_SECRETS")?.unwrap_or(true),
            cache_bytes: vars.number("CACHE_MB", 128, 0..=1 << 20)? << 20,
            clock: Arc::new(Utc::now),
            server: vars.server()?,
            backup: vars.backup(&mut warnings)?,
            #[cfg(feature = "cluster")]
            cluster: vars.cluster(&mut warnings)?,
            consolidate_every: vars.minutes("CONSOLIDATE_INTERVAL_MINUTES", 0.0)?,
            reflect_every: vars.minutes("REFLECT_INTERVAL_MINUTES", if has_model { 1440.0 } else { 0.0 })?,
            repack_after: Some(vars.number("REPACK_AFTER_OBJECTS", 3000, 0..=1 << 32)? as usize)
                .filter(|count| *count > 0),
            queue: QueueLimits {
                total: vars.number("MAX_QUEUED_JOBS", 10_000, 1..=1 << 24)? as usize,
                per_user: vars.number("MAX_QUEUED_JOBS_PER_USER", 500, 1..=1 << 24)? as usize,
            },
            distils_pending: vars.flag("DISTIL_PENDING")?.unwrap_or(true),
            is_passing: false,
            callback_signer: vars.signer()?,
            spending: Limits {
                daily_tokens: vars.limit("DAILY_TOKEN_LIMIT")?,
                user_daily_tokens: vars.limit("USER_DAILY_TOKEN_LIMIT")?,
            },
            log: vars.log()?,
            warnings,
            files: Vec::new(),
        })
    }

    /// Takes the time from `clock` instead of the system.
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> DateTime<Utc> + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    pub(crate) fn catalog(&self) -> CatalogSettings {
        CatalogSettings {
            store: StoreSettings {
                storage: self.storage.clone(),
                worktrees: self.worktrees.clone(),
                #[cfg(feature = "cluster")]
                cluster_remote: self.cluster.as_ref().map(|cluster| cluster.remote.clone()),
            },
            ontology: self.ontology.clone(),
            cache_bytes: self.cache_bytes,
            clock: self.clock.clone(),
        }
    }
}

/// Sends the log to standard error, as `RUST_LOG` and `LOG_FORMAT` say. For a program that sets up no log itself.
pub fn log_to_stderr(config: &Config) {
    logging::start(&config.log);
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("storage", &self.storage)
            .field("ontology", &self.ontology.name)
            .field("model", &self.models.main)
            .field("server", &self.server)
            .finish_non_exhaustive()
    }
}

struct Vars(HashMap<String, String>);

impl Vars {
    fn get(&self, variable: &str) -> Option<&str> {
        debug_assert!(names::all().any(|name| name == variable), "{variable} is not among the names");
        self.0.get(variable).map(String::as_str)
    }

    fn number(&self, variable: &'static str, default: u64, range: RangeInclusive<u64>) -> Result<u64> {
        let Some(value) = self.get(variable) else { return Ok(default) };
        value.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            Error::setting(
                variable,
                format!("{value:?} is not a whole number from {} to {}", range.start(), range.end()),
            )
        })
    }

    fn limit(&self, variable: &'static str) -> Result<Option<u64>> {
        self.get(variable).map(|_| self.number(variable, 0, 0..=u64::MAX)).transpose()
    }

    /// Zero or less turns a timer off.
    fn minutes(&self, variable: &'static str, default: f64) -> Result<Option<Duration>> {
        let minutes = self
            .get(variable)
            .map_or(Some(default), |value| value.parse().ok())
            .filter(|minutes| minutes.is_finite());
        let minutes = minutes.ok_or_else(|| Error::setting(variable, "is not a number of minutes"))?;
        Ok((minutes > 0.0).then(|| Duration::from_secs_f64(60.0 * minutes.clamp(0.01, 1e6))))
    }

    fn choice<T: Copy>(&self, variable: &'static str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(variable) else { return Ok(None) };
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        let chosen = choices.iter().find(|(word, _)| value.eq_ignore_ascii_case(word));
        chosen
            .map(|(_, choice)| Some(*choice))
            .ok_or_else(|| Error::setting(variable, format!("{value:?} is not one of {}", words())))
    }

    fn hosts(&self, variable: &'static str) -> Result<Option<HostList>> {
        self.get(variable).map(HostList::parse).transpose().map_err(|why| Error::setting(variable, why))
    }

    fn log(&self) -> Result<LogSettings> {
        let json = self.choice("LOG_FORMAT", &[("json", true), ("text", false)])?;
        Ok(LogSettings { filter: self.get("RUST_LOG").unwrap_or("diffmem=info").to_owned(), json })
    }

    fn flag(&self, variable: &'static str) -> Result<Option<bool>> {
        let neither = |value| Error::setting(variable, format!("{value:?} is neither true nor false"));
        self.get(variable).map(|value| text::boolean(value).ok_or_else(|| neither(value))).transpose()
    }

    fn secret(&self, variable: &'static str) -> Result<Option<Secret>> {
        let unfit = || Error::setting(variable, "holds a character that an HTTP header cannot carry");
        self.get(variable).map(|key| Secret::new(key).ok_or_else(unfit)).transpose()
    }

    fn signer(&self) -> Result<Option<Signer>> {
        let unfit = || {
            Error::setting(
                "CALLBACK_SECRET",
                "must be 24 bytes or more in base64, as `openssl rand -base64 32` gives",
            )
        };
        self.get("CALLBACK_SECRET").map(|secret| Signer::new(secret).ok_or_else(unfit)).transpose()
    }

    fn url(&self, variable: &'static str) -> Result<Option<String>> {
        let Some(value) = self.get(variable) else { return Ok(None) };
        match reqwest::Url::parse(value) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => {
                Ok(Some(value.trim_end_matches('/').to_owned()))
            }
            _ => Err(Error::setting(variable, "is not an http:// or https:// address")),
        }
    }

    fn folder(&self, variable: &str, inside_data: &str) -> Result<PathBuf> {
        let data =
            || self.get("DATA_DIR").map(expand_home).or_else(|| Some(dirs::data_dir()?.join("diffmem")));
        let folder = self.get(variable).map(expand_home).or_else(|| Some(data()?.join(inside_data)));
        folder
            .ok_or_else(|| Error::setting("DATA_DIR", "must be set, since this system names no data folder"))
    }

    fn server(&self) -> Result<ServerSettings> {
        let api_key = match (self.flag("REQUIRE_AUTH")?, self.secret("API_KEY")?) {
            (Some(true), None) => {
                return Err(Error::setting("API_KEY", "must be set when REQUIRE_AUTH is true"));
            }
            (Some(false), _) => None,
            (_, key) => key,
        };
        let origins = self.get("ALLOWED_ORIGINS").unwrap_or_default().split(',');
        let origins = origins.map(|origin| origin.trim().trim_end_matches('/').to_ascii_lowercase());
        let proxy_models = self.get("PROXY_MODELS").unwrap_or_default().split(',').map(str::trim);
        let proxy_models: Vec<String> = proxy_models.filter(|it| !it.is_empty()).map(str::to_owned).collect();
        if !proxy_models.is_empty() && self.model()?.is_none() {
            return Err(Error::setting("PROXY_MODELS", "needs a provider and DEFAULT_MODEL"));
        }
        Ok(ServerSettings {
            proxy_models,
            host: self.get("HOST").unwrap_or("127.0.0.1").to_owned(),
            port: self.number("PORT", 8000, 0..=65_535)? as u16,
            api_key,
            allowed_origins: origins.filter(|origin| !origin.is_empty()).collect(),
            allowed_hosts: self.hosts("ALLOWED_HOSTS")?,
            callback_hosts: self.hosts("CALLBACK_ALLOWED_HOSTS")?,
            max_body_bytes: self.number("MAX_BODY_BYTES", 8 << 20, 1..=1 << 30)? as usize,
            max_connections: self.number("MAX_CONNECTIONS", 4096, 1..=1 << 24)? as usize,
            client_timeout: Duration::from_secs(self.number("CLIENT_TIMEOUT_SECONDS", 60, 1..=86_400)?),
        })
    }
}

/// No shell expands a `~` that comes from a `.env` file.
fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

pub(crate) fn ontology(choice: &str) -> Result<Ontology> {
    if let Some(ontology) = Ontology::built_in(&choice.to_ascii_lowercase()) {
        return Ok(ontology);
    }
    let folder = expand_home(choice);
    let loaded = if folder.is_dir() {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        Ontology::load(&name, &|path| read_text(&folder.join(path)).map_err(|why| format!("{path} {why}")))
    } else {
        Err("is neither personal, corporate nor a folder".to_owned())
    };
    loaded.map_err(|why| Error::setting("DIFFMEM_ONTOLOGY", format!("{choice}: {why}")))
}

/// A text file with Unix line ends, or `None` if there is no such file.
fn read_text(path: &Path) -> Result<Option<String>, String> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(
            text::encoding::read(&bytes)
                .map_err(|why| why.to_string())?
                .replace("\r\n", "\n")
                .replace('\r', "\n"),
        )),
        Err(_) if !path.is_file() => Ok(None),
        Err(cause) => Err(format!("cannot be read: {cause}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_value_names_its_variable() {
        for (name, value, blamed) in [
            ("PORT", "70000", "PORT"),
            ("LLM_CONCURRENCY", "0", "LLM_CONCURRENCY"),
            ("LLM_BASE_URL", "localhost:11434", "LLM_BASE_URL"),
            ("OPENROUTER_API_KEY", "k", "DEFAULT_MODEL"),
            ("API_KEY", "a\nb", "API_KEY"),
            ("REQUIRE_AUTH", "TRUE", "API_KEY"),
            ("REQUIRE_AUTH", "maybe", "REQUIRE_AUTH"),
            ("DIFFMEM_ONTOLOGY", "nautical", "DIFFMEM_ONTOLOGY"),
            ("EXECUTOR", "hatchet", "EXECUTOR"),
            ("BACKUP_BACKEND", "s3", "BACKUP_BACKEND"),
            ("DAILY_TOKEN_LIMIT", "1M", "DAILY_TOKEN_LIMIT"),
            ("CALLBACK_ALLOWED_HOSTS", "a.example/hook", "CALLBACK_ALLOWED_HOSTS"),
            ("CALLBACK_SECRET", "whsec_c2hvcnQ=", "CALLBACK_SECRET"),
            ("LLM_CONTEXT_TOKENS", "2048", "LLM_CONTEXT_TOKENS"),
            ("LOG_FORMAT", "xml", "LOG_FORMAT"),
            ("RECALL_EMBEDDER", "provider", "RECALL_EMBEDDER"),
            ("RECALL_EMBEDDER_MODEL", "./no/such/folder", "RECALL_EMBEDDER_MODEL"),
        ] {
            let error = Config::from_vars([("DATA_DIR", "d"), (name, value)]).unwrap_err().to_string();
            assert!(error.starts_with(blamed), "{error}");
        }
    }
}
