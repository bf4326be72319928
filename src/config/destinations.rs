//! Where these settings send memory, for the operator to see at the start.

use reqwest::Url;

use super::Config;
use crate::agents::reflection::SearchSource;

impl Config {
    /// Each receiver with its address, which holds no password and no query.
    pub(crate) fn destinations(&self) -> Vec<(&'static str, String)> {
        let mut addresses: Vec<(&'static str, &str)> = Vec::new();
        for (receiver, model) in [
            ("the model", &self.models.main),
            ("the Retrieval Agent's model", &self.models.retrieval),
            ("the embedding model", &self.models.embedding),
        ] {
            addresses.extend(model.as_ref().map(|model| (receiver, model.base_url.as_str())));
        }
        for source in &self.search_sources {
            let (SearchSource::Bing { url, .. }
            | SearchSource::Azure { url, .. }
            | SearchSource::Searxng { url }) = source;
            addresses.push(("a search source", url.as_str()));
        }
        if let Some(backup) = &self.backup {
            addresses.push(("the backup", &backup.remote.url));
        }
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &self.cluster {
            addresses.push(("the cluster's remote", &cluster.remote.url));
        }
        let mut destinations: Vec<_> =
            addresses.into_iter().map(|(receiver, url)| (receiver, without_secrets(url))).collect();
        if let Some(redis) = &self.redis {
            destinations.push(("Redis", redis.client.get_connection_info().addr().to_string()));
        }
        destinations
    }
}

fn without_secrets(address: &str) -> String {
    let Ok(mut url) = Url::parse(address) else { return "an address that cannot be read".to_owned() };
    // These fail only for an address that cannot hold either.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.set_query(None);
    url.into()
}
