//! Which provider and model to ask. Each key goes to its own provider and nowhere else.

use std::time::Duration;

use super::Vars;
use crate::base::error::{Error, Result};
use crate::base::secret::Secret;
use crate::model::{Azure, Identity, ModelSettings};

const WRITER_TEMPERATURE: f64 = 0.15;
const AGENT_TEMPERATURE: f64 = 0.1;

/// The name that the Reflective agent's deployments have.
const AZURE_MODEL: &str = "gpt-4o-mini";
/// People paste the address of a whole request.
const API_PATHS: [&str; 3] = ["/chat/completions", "/responses", "/embeddings"];

#[derive(Clone)]
struct Provider {
    url: String,
    query: Option<String>,
    key: Option<Secret>,
    azure: Option<Azure>,
    /// Azure names its model in a variable of its own.
    deployment: Option<String>,
}

impl Provider {
    fn new(address: &str, key: Option<Secret>) -> Self {
        let (url, query) = address.split_once('?').map_or((address, None), |(url, query)| (url, Some(query)));
        let url = url.trim_end_matches('/');
        let url = API_PATHS.iter().find_map(|path| url.strip_suffix(path)).unwrap_or(url);
        Self { url: url.to_owned(), query: query.map(str::to_owned), key, azure: None, deployment: None }
    }

    fn api_version(&self) -> Option<&str> {
        self.query.as_ref()?.split('&').find_map(|pair| pair.strip_prefix("api-version="))
    }
}

impl Vars {
    /// The Writer's. By default it has no length limit, which could cut a long answer short.
    pub(super) fn model(&self) -> Result<Option<ModelSettings>> {
        let within = |variable, least| {
            self.get(variable).map(|_| self.number(variable, 0, least..=1 << 24)).transpose()
        };
        let max_tokens = within("LLM_MAX_TOKENS", 1)?;
        let context_tokens = within("LLM_CONTEXT_TOKENS", 4096)?;
        let model = self.settings(self.provider()?, None)?;
        Ok(model.map(|model| ModelSettings { max_tokens, context_tokens, ..model }))
    }

    /// The Retrieval Agent's, which is the Writer's unless it is set apart.
    pub(super) fn retrieval_model(&self) -> Result<Option<ModelSettings>> {
        let own_key = self.secret("RETRIEVAL_AGENT_API_KEY")?;
        let named = match self.get("RETRIEVAL_AGENT_PROVIDER").map(str::to_ascii_lowercase).as_deref() {
            None | Some("openrouter") => self.provider()?,
            Some("cerebras") => {
                Some(Provider::new("https://api.cerebras.ai/v1", self.secret("CEREBRAS_API_KEY")?))
            }
            Some(other) => {
                return Err(Error::setting(
                    "RETRIEVAL_AGENT_PROVIDER",
                    format!("{other:?} is neither openrouter nor cerebras"),
                ));
            }
        };
        let own = self.url("RETRIEVAL_AGENT_BASE_URL")?.map(|url| Provider::new(&url, own_key.clone()));
        let provider = match own {
            Some(own) if named.as_ref().is_none_or(|usual| usual.url != own.url) => Some(own),
            _ => named.map(|usual| Provider { key: own_key.or(usual.key), ..usual }),
        };
        let temperature = self
            .get("RETRIEVAL_AGENT_TEMPERATURE")
            .map_or(Some(AGENT_TEMPERATURE), |value| value.parse().ok());
        let temperature = temperature.filter(|value| (0.0..=2.0).contains(value));
        let temperature = temperature
            .ok_or_else(|| Error::setting("RETRIEVAL_AGENT_TEMPERATURE", "is not a number from 0 to 2"))?;
        let max_tokens = Some(self.number("RETRIEVAL_AGENT_MAX_TOKENS", 1000, 1..=1 << 20)?);
        let name =
            ["RETRIEVAL_MODEL", "RETRIEVAL_AGENT_MODEL"].iter().find_map(|variable| self.get(variable));
        // A caller is waiting, and the fast result is there to fall back on.
        let impatient = |model: ModelSettings| ModelSettings {
            temperature,
            max_tokens,
            retries: model.retries.min(1),
            ..model
        };
        Ok(self.settings(provider, name)?.map(impatient))
    }

    fn provider(&self) -> Result<Option<Provider>> {
        Ok(if let Some(url) = self.url("LLM_BASE_URL")? {
            Some(Provider::new(&url, self.secret("LLM_API_KEY")?))
        } else if self.get("LLM_API_KEY").is_some() {
            return Err(Error::setting("LLM_BASE_URL", "must be set to say where LLM_API_KEY belongs"));
        } else if let Some(key) = self.secret("OPENROUTER_API_KEY")? {
            Some(Provider::new("https://openrouter.ai/api/v1", Some(key)))
        } else if self.get("DEFAULT_MODEL").is_some() && self.get("OPENAI_API_KEY").is_some() {
            // Many shells carry this key for other programs, so it alone does not ask for a model.
            let url = self.url("OPENAI_BASE_URL")?.unwrap_or_else(|| "https://api.openai.com/v1".to_owned());
            Some(Provider::new(&url, self.secret("OPENAI_API_KEY")?))
        } else if let Some(provider) = self.azure_openai()? {
            Some(provider)
        } else {
            self.foundry()?
        })
    }

    fn foundry(&self) -> Result<Option<Provider>> {
        let Some(address) = self.url("FOUNDRY_PROJECT_ENDPOINT")? else { return Ok(None) };
        let project = Provider::new(&address, None).url;
        Ok(Some(Provider {
            azure: Some(Azure { api_version: None, is_foundry: true, identity: self.identity()? }),
            deployment: Some(self.deployment(self.get("FOUNDRY_MODEL_DEPLOYMENT"))),
            ..Provider::new(
                &format!("{}/openai/v1", project.trim_end_matches("/openai/v1")),
                self.secret("FOUNDRY_API_KEY")?,
            )
        }))
    }

    /// The address may hold the deployment and the version, as the portal shows it. Their own settings win.
    fn azure_openai(&self) -> Result<Option<Provider>> {
        let Some(address) = self.url("AZURE_OPENAI_ENDPOINT")? else { return Ok(None) };
        let given = Provider::new(&address, None);
        let (url, named) = match given.url.split_once("/openai/deployments/") {
            Some((url, deployment)) => (url, Some(deployment)),
            None => (given.url.strip_suffix("/openai").unwrap_or(&given.url), None),
        };
        let version = self.get("AZURE_OPENAI_API_VERSION").or(given.api_version()).unwrap_or("2024-10-21");
        let api_version = (!url.ends_with("/openai/v1")).then(|| version.to_owned());
        Ok(Some(Provider {
            azure: Some(Azure { api_version, is_foundry: false, identity: self.identity()? }),
            deployment: Some(self.deployment(self.get("AZURE_OPENAI_DEPLOYMENT").or(named))),
            ..Provider::new(url, self.secret("AZURE_OPENAI_API_KEY")?)
        }))
    }

    fn deployment(&self, named: Option<&str>) -> String {
        named.or(self.get("DEFAULT_MODEL")).unwrap_or(AZURE_MODEL).to_owned()
    }

    fn identity(&self) -> Result<Identity> {
        let [tenant, client] =
            ["AZURE_TENANT_ID", "AZURE_CLIENT_ID"].map(|variable| self.get(variable).map(str::to_owned));
        Ok(match (tenant, client, self.secret("AZURE_CLIENT_SECRET")?) {
            (Some(tenant), Some(client), Some(secret)) => Identity::Secret { tenant, client, secret },
            _ if self.get("AZURE_FEDERATED_TOKEN_FILE").is_some() => Identity::Workload,
            (_, client, _) if self.get("IDENTITY_ENDPOINT").is_some() => Identity::Managed { client },
            (_, client, _) => Identity::Ambient { client },
        })
    }

    pub(super) fn embedding_model(&self) -> Result<Option<ModelSettings>> {
        let kinds = [
            ("none", None),
            ("azure_openai", Some(true)),
            ("openai", Some(false)),
            ("openai_compatible", Some(false)),
        ];
        let own = self.url("EMBEDDING_BASE_URL")?;
        let Some(is_azure) =
            self.choice("EMBEDDING_PROVIDER", &kinds)?.unwrap_or(own.is_some().then_some(false))
        else {
            return Ok(None);
        };
        let provider = match own {
            _ if is_azure => self.azure_openai()?,
            Some(url) => Some(Provider::new(&url, self.secret("EMBEDDING_API_KEY")?)),
            None => self.provider()?,
        };
        let needed = if is_azure { "AZURE_OPENAI_ENDPOINT" } else { "EMBEDDING_BASE_URL" };
        let provider =
            provider.ok_or_else(|| Error::setting(needed, "must be set for this EMBEDDING_PROVIDER"))?;
        self.settings(Some(provider), Some(self.get("EMBEDDING_MODEL").unwrap_or("text-embedding-3-small")))
    }

    fn settings(&self, provider: Option<Provider>, name: Option<&str>) -> Result<Option<ModelSettings>> {
        let timeout = Duration::from_secs(self.number("LLM_TIMEOUT_SECONDS", 120, 1..=86_400)?);
        let longest_timeout = if self.get("LLM_TIMEOUT_SECONDS").is_some() { timeout } else { 4 * timeout };
        let retries = self.number("LLM_MAX_RETRIES", 3, 0..=100)? as u32;
        let concurrency = self.number("LLM_CONCURRENCY", 16, 1..=4096)? as usize;
        let Some(Provider { url: base_url, query, key, azure, deployment }) = provider else {
            return Ok(None);
        };
        let name = name.or(deployment.as_deref()).or(self.get("DEFAULT_MODEL"));
        let name =
            name.ok_or_else(|| Error::setting("DEFAULT_MODEL", "must name the model to ask"))?.to_owned();
        Ok(Some(ModelSettings {
            base_url,
            query,
            key,
            azure,
            name,
            timeout,
            longest_timeout,
            retries,
            concurrency,
            temperature: WRITER_TEMPERATURE,
            max_tokens: None,
            context_tokens: None,
        }))
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    fn provider(vars: &[(&str, &str)]) -> Option<(String, Option<String>)> {
        let config =
            Config::from_vars(vars.iter().copied().chain([("DATA_DIR", "d"), ("DEFAULT_MODEL", "m")]));
        config
            .unwrap()
            .models
            .main
            .map(|model| (model.base_url, model.key.map(|key| key.expose().to_owned())))
    }

    #[test]
    fn a_key_goes_only_to_its_own_provider() {
        let (local, router, openai) = (
            ("LLM_BASE_URL", "http://localhost:1/v1/"),
            ("OPENROUTER_API_KEY", "r"),
            ("OPENAI_API_KEY", "o"),
        );
        assert_eq!(provider(&[local, router, openai]), Some(("http://localhost:1/v1".into(), None)));
        assert_eq!(
            provider(&[router, openai]),
            Some(("https://openrouter.ai/api/v1".into(), Some("r".into())))
        );
        assert_eq!(provider(&[openai]), Some(("https://api.openai.com/v1".into(), Some("o".into()))));
        assert_eq!(provider(&[("OPENROUTER_API_KEY", " ")]), None);
    }

    #[test]
    fn the_agents_own_endpoint_never_gets_the_writers_key() {
        let vars = [
            ("DATA_DIR", "d"),
            ("DEFAULT_MODEL", "m"),
            ("OPENROUTER_API_KEY", "r"),
            ("RETRIEVAL_AGENT_BASE_URL", "http://localhost:1"),
        ];
        let agent = Config::from_vars(vars).unwrap().models.retrieval.unwrap();
        assert_eq!(
            (agent.base_url.as_str(), agent.key.is_none(), agent.name.as_str()),
            ("http://localhost:1", true, "m")
        );
    }
}
