//! Where a model's two files are: in a folder that the operator names, or in the Hugging Face hub's usual cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::base::secret::Secret;

pub const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";
pub(super) const TOKENIZER: &str = "tokenizer.json";
/// The first of these that a model has is used.
pub(super) const ONNX_FILES: [&str; 4] =
    ["onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"];
const DEFAULT_REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
const DEFAULT_FILES: [(&str, &str); 2] = [
    (TOKENIZER, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    (ONNX_FILES[0], "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
];

#[derive(Clone, Debug)]
pub enum ModelSource {
    Folder(PathBuf),
    Hub(HubModel),
}

#[derive(Clone, Debug)]
pub struct HubModel {
    /// `owner/name`
    pub name: String,
    pub endpoint: String,
    pub token: Option<Secret>,
    /// `None` if the account has no home folder, and no setting names a cache.
    pub cache: Option<PathBuf>,
    pub is_offline: bool,
    /// For the hub's next bytes.
    pub timeout: Duration,
}

pub(super) struct Files {
    pub model: Vec<u8>,
    pub tokenizer: Vec<u8>,
    /// Of both, so that it changes with the model.
    pub digest: String,
}

impl ModelSource {
    /// It names no path, since `/health` shows it to anyone.
    pub fn name(&self) -> String {
        match self {
            Self::Folder(folder) => folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Hub(hub) => hub.name.clone(),
        }
    }

    /// It blocks.
    pub(super) fn read(&self) -> Result<Files, String> {
        let (folder, pinned) = match self {
            Self::Folder(folder) => (folder.clone(), None),
            Self::Hub(hub) => (hub.folder(&hub.cached_revision()?)?, hub.pinned()),
        };
        let onnx = match pinned {
            Some((_, [_, (onnx, _)])) => onnx,
            None => ONNX_FILES.into_iter().find(|name| folder.join(name).exists()).unwrap_or(ONNX_FILES[0]),
        };
        let (tokenizer, model) = (read(&folder, TOKENIZER)?, read(&folder, onnx)?);
        let digests = [sha256(&tokenizer), sha256(&model)];
        for ((name, expected), found) in pinned.iter().flat_map(|(_, files)| files).zip(&digests) {
            if expected != found {
                return Err(format!("its file {name} is damaged"));
            }
        }
        Ok(Files { model, tokenizer, digest: digests.concat() })
    }
}

impl HubModel {
    /// The default model's revision, and the SHA-256 of each of its files.
    pub(super) fn pinned(&self) -> Option<(&'static str, [(&'static str, &'static str); 2])> {
        (self.name == DEFAULT_MODEL).then_some((DEFAULT_REVISION, DEFAULT_FILES))
    }

    /// Of one revision's files.
    pub(super) fn folder(&self, revision: &str) -> Result<PathBuf, String> {
        Ok(self.root()?.join("snapshots").join(revision))
    }

    /// The file that says which revision was downloaded as `main`.
    pub(super) fn main_file(&self) -> Result<PathBuf, String> {
        Ok(self.root()?.join("refs").join("main"))
    }

    fn cached_revision(&self) -> Result<String, String> {
        match self.pinned() {
            Some((revision, _)) => Ok(revision.to_owned()),
            None => fs::read_to_string(self.main_file()?).map_err(|_| "it is not in the cache".to_owned()),
        }
    }

    fn root(&self) -> Result<PathBuf, String> {
        let cache = self.cache.as_ref().ok_or("there is no folder to keep it in; set HF_HOME")?;
        Ok(cache.join(format!("models--{}", self.name.replace('/', "--"))))
    }
}

fn read(folder: &Path, name: &str) -> Result<Vec<u8>, String> {
    fs::read(folder.join(name)).map_err(|cause| format!("its file {name} cannot be read: {cause}"))
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
