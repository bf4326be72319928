//! Fetching a model from the Hugging Face hub into its cache. Nothing but the model's name is sent.

use std::fs;
use std::path::{Path, PathBuf};

use reqwest::redirect::Policy;
use reqwest::{Client, Method, Response, StatusCode};

use super::files::{HubModel, ONNX_FILES, TOKENIZER, sha256};
use crate::base::error::causes;
use crate::base::ids::random_id;

/// A file is held in memory until its digest is checked. No sentence model comes near this.
const MAX_BYTES: usize = 2 << 30;

/// A file as the hub has it at one revision.
struct Listed {
    name: &'static str,
    revision: String,
    /// The hub gives it for large files.
    sha256: Option<String>,
}

impl HubModel {
    /// `progress` is told what percentage of the ONNX file has come.
    pub(super) async fn download(&self, progress: impl Fn(u64)) -> Result<(), String> {
        let Some((revision, files)) = self.pinned() else { return self.download_newest(progress).await };
        let [tokenizer, model] = files.map(|(name, digest)| Listed {
            name,
            revision: revision.to_owned(),
            sha256: Some(digest.to_owned()),
        });
        self.fetch(&tokenizer, |_| ()).await?;
        self.fetch(&model, progress).await
    }

    async fn download_newest(&self, progress: impl Fn(u64)) -> Result<(), String> {
        let tokenizer = self
            .look_up("main", TOKENIZER)
            .await?
            .ok_or("the hub has no such model, or it has no tokenizer.json")?;
        for name in ONNX_FILES {
            if let Some(model) = self.look_up(&tokenizer.revision, name).await? {
                self.fetch(&tokenizer, |_| ()).await?;
                self.fetch(&model, progress).await?;
                return save(self.main_file()?, model.revision.into_bytes()).await;
            }
        }
        Err(format!("the hub has none of {} for it", ONNX_FILES.join(", ")))
    }

    /// `None` if there is no such file.
    async fn look_up(&self, revision: &str, name: &'static str) -> Result<Option<Listed>, String> {
        // The headers are on the hub's own answer, and not on that of the storage to which it sends us on.
        let answer = self.request(Method::HEAD, revision, name, Policy::none()).await?;
        if answer.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let hex = |header: &str, digits: usize| {
            let value = answer.headers().get(header)?.to_str().ok()?.trim_matches('"');
            (value.len() == digits && value.chars().all(|c| c.is_ascii_hexdigit())).then(|| value.to_owned())
        };
        let revision = hex("x-repo-commit", 40).ok_or_else(|| refusal(answer.status()))?;
        Ok(Some(Listed { name, revision, sha256: hex("x-linked-etag", 64) }))
    }

    async fn fetch(&self, file: &Listed, progress: impl Fn(u64)) -> Result<(), String> {
        let path = self.folder(&file.revision)?.join(file.name);
        let mut answer = self.request(Method::GET, &file.revision, file.name, Policy::default()).await?;
        if !answer.status().is_success() {
            return Err(refusal(answer.status()));
        }
        let length = answer.content_length().unwrap_or(u64::MAX).max(1);
        let mut bytes = Vec::new();
        while let Some(chunk) = answer.chunk().await.map_err(unreachable)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BYTES {
                return Err(format!("its file {} is over {} GiB", file.name, MAX_BYTES >> 30));
            }
            progress(100 * bytes.len() as u64 / length);
        }
        if file.sha256.as_ref().is_some_and(|expected| *expected != sha256(&bytes)) {
            return Err(format!("the hub sent a {} with the wrong digest", file.name));
        }
        save(path, bytes).await
    }

    async fn request(
        &self,
        method: Method,
        revision: &str,
        name: &str,
        redirects: Policy,
    ) -> Result<Response, String> {
        let client = Client::builder()
            .user_agent(crate::base::USER_AGENT)
            .redirect(redirects)
            .connect_timeout(self.timeout)
            .read_timeout(self.timeout);
        let url = format!("{}/{}/resolve/{revision}/{name}", self.endpoint, self.name);
        let mut request = client.build().map_err(unreachable)?.request(method, url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        request.send().await.map_err(unreachable)
    }
}

fn refusal(status: StatusCode) -> String {
    format!("the hub answered {status}; check the model's name, and HF_TOKEN if it is private")
}

fn unreachable(cause: reqwest::Error) -> String {
    format!("the hub cannot be reached: {}", causes(&cause.without_url()))
}

async fn save(path: PathBuf, bytes: Vec<u8>) -> Result<(), String> {
    let saved = tokio::task::spawn_blocking(move || replace(&path, &bytes)).await;
    saved
        .map_err(std::io::Error::from)
        .flatten()
        .map_err(|cause| format!("the cache (HF_HOME) cannot be written: {cause}"))
}

/// Other programs share the cache, so none may see half a file.
fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = path.with_extension(format!("{}.incomplete", random_id()));
    let written = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path));
    written.inspect_err(|_| _ = fs::remove_file(&partial))
}
