//! Which embedder recall uses, and where its model comes from.

use std::path::PathBuf;
use std::time::Duration;

use super::{Vars, expand_home};
use crate::base::error::{Error, Result};
use crate::model::{DEFAULT_EMBEDDER, HubModel, ModelSource, RecallEmbedderSettings};

#[derive(Clone, Copy)]
enum Kind {
    Local,
    Provider,
    None,
}

impl Vars {
    pub(super) fn recall_embedder(&self) -> Result<RecallEmbedderSettings> {
        let kinds = [("local", Kind::Local), ("provider", Kind::Provider), ("none", Kind::None)];
        match self.choice("RECALL_EMBEDDER", &kinds)?.unwrap_or(Kind::Local) {
            Kind::Local => self.model_source().map(RecallEmbedderSettings::Local),
            Kind::Provider if self.embedding_model()?.is_some() => Ok(RecallEmbedderSettings::Provider),
            Kind::Provider => Err(Error::setting(
                "RECALL_EMBEDDER",
                "provider needs EMBEDDING_BASE_URL or EMBEDDING_PROVIDER",
            )),
            Kind::None => Ok(RecallEmbedderSettings::None),
        }
    }

    fn model_source(&self) -> Result<ModelSource> {
        let name = self.get("RECALL_EMBEDDER_MODEL").unwrap_or(DEFAULT_EMBEDDER);
        if !is_hub_name(name) {
            let folder = expand_home(name);
            let neither =
                format!("{name:?} is neither a folder nor a name on the hub, such as {DEFAULT_EMBEDDER}");
            return folder
                .is_dir()
                .then_some(ModelSource::Folder(folder))
                .ok_or_else(|| Error::setting("RECALL_EMBEDDER_MODEL", neither));
        }
        Ok(ModelSource::Hub(HubModel {
            name: name.to_owned(),
            endpoint: self.url("HF_ENDPOINT")?.unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: self.secret("HF_TOKEN")?,
            cache: self.hub_cache(),
            is_offline: self.flag("HF_HUB_OFFLINE")? == Some(true),
            timeout: Duration::from_secs(self.number("HF_HUB_DOWNLOAD_TIMEOUT", 30, 1..=u32::MAX.into())?),
        }))
    }

    /// Where the hub's own client keeps it.
    fn hub_cache(&self) -> Option<PathBuf> {
        let folder = |variable| self.get(variable).map(expand_home);
        let caches = || folder("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        let home = || folder("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
        folder("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))
    }
}

/// `owner/name`. A relative folder of that shape is written `./owner/name`.
pub(super) fn is_hub_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}
