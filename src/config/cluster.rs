//! Whether this server is one node of several, and what they share.

use super::Vars;
use crate::base::error::{Error, Result};

impl Vars {
    pub(super) fn is_cluster(&self, warnings: &mut Vec<String>) -> Result<bool> {
        let executor = self.choice("EXECUTOR", &[("inline", false), ("temporal", true)]);
        if executor? != Some(true) {
            let unused = "CLUSTER_REMOTE_URL has no effect without EXECUTOR=temporal";
            warnings.extend(self.get("CLUSTER_REMOTE_URL").map(|_| unused.to_owned()));
            return Ok(false);
        }
        if !cfg!(feature = "cluster") {
            return Err(Error::setting("EXECUTOR", "temporal needs a build with `--features cluster`"));
        }
        Ok(true)
    }

    #[cfg(feature = "cluster")]
    pub(super) fn cluster(&self, warnings: &mut Vec<String>) -> Result<Option<super::ClusterSettings>> {
        use std::time::Duration;

        use reqwest::Url;

        use crate::store::Purpose;

        if !self.is_cluster(warnings)? {
            return Ok(None);
        }
        let refuse = |why| Error::setting("CLUSTER_REMOTE_URL", why);
        let remote = self.remote(Purpose::Cluster)?.filter(|remote| remote.url.starts_with("http"));
        let remote =
            remote.ok_or_else(|| refuse("must be the http:// or https:// address of a git repository"))?;
        if self.get("GITHUB_REPO_URL") == self.get("CLUSTER_REMOTE_URL") {
            return Err(refuse("must not be the backup's repository"));
        }
        let api_key = self.secret("TEMPORAL_API_KEY")?;
        let address = self.get("TEMPORAL_ADDRESS").unwrap_or("localhost:7233");
        let scheme = if api_key.is_some() { "https" } else { "http" };
        let url = if address.contains("://") { address.to_owned() } else { format!("{scheme}://{address}") };
        let temporal = Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok(Some(super::ClusterSettings {
            remote,
            temporal: temporal.ok_or_else(|| Error::setting("TEMPORAL_ADDRESS", "is not host:port"))?,
            namespace: self.get("TEMPORAL_NAMESPACE").unwrap_or("default").to_owned(),
            api_key,
            takeover: Duration::from_secs(self.number("CLUSTER_TAKEOVER_SECONDS", 30, 2..=3600)?),
            runs_jobs: self.flag("CLUSTER_RUN_JOBS")?.unwrap_or(true),
        }))
    }
}
