//! A real git server on loopback: `git http-backend` behind a token check.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;

use super::git;

pub const TOKEN: &str = "ghp_quillfern0123456789";

#[derive(Clone, Copy, PartialEq)]
pub enum Mood {
    Up,
    Down,
    /// Holds every request until the mood changes.
    Slow,
    /// Wants the token for a push alone.
    Public,
}

/// The end of a request's address, and what happens just before the next such request is answered.
type Interruption = (&'static str, Box<dyn FnOnce() + Send>);

pub struct Remote {
    folder: TempDir,
    pub url: String,
    pub mood: watch::Sender<Mood>,
    requests: Arc<AtomicUsize>,
    pushes: Arc<AtomicUsize>,
    interruption: Arc<Mutex<Option<Interruption>>>,
}

impl Remote {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let remote = Self {
            folder: TempDir::new().unwrap(),
            url: format!("http://{}/backup.git", listener.local_addr().unwrap()),
            mood: watch::Sender::new(Mood::Up),
            requests: Arc::default(),
            pushes: Arc::default(),
            interruption: Arc::default(),
        };
        git(remote.folder.path(), &["init", "-q", "--bare", "backup.git"]);
        let (root, mood) = (remote.folder.path().to_owned(), remote.mood.subscribe());
        let (requests, pushes) = (remote.requests.clone(), remote.pushes.clone());
        let interruption = remote.interruption.clone();
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            requests.fetch_add(1, Ordering::SeqCst);
            let mood =
                mood.clone().wait_for(|mood| *mood != Mood::Slow).await.map_or(Mood::Down, |mood| *mood);
            let expected = base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
            let is_open = mood == Mood::Public && uri.to_string().ends_with("git-upload-pack");
            if mood == Mood::Down {
                return StatusCode::SERVICE_UNAVAILABLE.into_response();
            } else if !is_open
                && headers.get("authorization").is_none_or(|given| *given != format!("Basic {expected}"))
            {
                return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"git\"")])
                    .into_response();
            }
            pushes.fetch_add(uri.path().ends_with("git-receive-pack").into(), Ordering::SeqCst);
            let is_due = |(end, _): &mut Interruption| uri.to_string().ends_with(*end);
            if let Some((_, happen)) = interruption.lock().unwrap().take_if(is_due) {
                happen();
            }
            backend(root, method, uri, headers, body).await
        };
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
        remote
    }

    /// With pushes a twentieth of a second apart.
    pub fn settings(&self) -> [(&str, &str); 3] {
        [("GITHUB_REPO_URL", &self.url), ("GITHUB_TOKEN", TOKEN), ("BACKUP_PUSHES_PER_MINUTE", "1200")]
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("backup.git")
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.path(), arguments)
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }

    pub fn pushes(&self) -> usize {
        self.pushes.load(Ordering::SeqCst)
    }

    /// Runs git here once, just before the next request whose address ends so, as a second pusher would.
    pub fn interrupt(&self, request: &'static str, arguments: &[&str]) {
        let (path, arguments) = (self.path(), Vec::from_iter(arguments.iter().map(|it| it.to_string())));
        let happen = move || drop(git(&path, &Vec::from_iter(arguments.iter().map(String::as_str))));
        self.before(request, happen);
    }

    pub fn before(&self, request: &'static str, happen: impl FnOnce() + Send + 'static) {
        *self.interruption.lock().unwrap() = Some((request, Box::new(happen)));
    }

    pub fn was_interrupted(&self) -> bool {
        self.interruption.lock().unwrap().is_none()
    }

    /// Changes a file in a clone, and pushes that.
    pub fn edit(&self, user: &str, path: &str, change: impl FnOnce(String) -> String) -> String {
        let clone = TempDir::new().unwrap();
        self.git(&["clone", "-q", "-b", &format!("user/{user}"), ".", clone.path().to_str().unwrap()]);
        let file = clone.path().join(path);
        std::fs::write(&file, change(std::fs::read_to_string(&file).unwrap_or_default())).unwrap();
        for command in [&["add", "."][..], &["commit", "-qm", "Edit elsewhere"], &["push", "-q"]] {
            git(clone.path(), command);
        }
        git(clone.path(), &["rev-parse", "HEAD"]).trim().to_owned()
    }
}

async fn backend(root: PathBuf, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let mut process = tokio::process::Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([("GIT_HTTP_EXPORT_ALL", "1"), ("REMOTE_USER", "backup"), ("GIT_CONFIG_GLOBAL", "/dev/null")])
        .envs([("REQUEST_METHOD", method.as_str()), ("PATH_INFO", uri.path())])
        .env("QUERY_STRING", uri.query().unwrap_or_default())
        .env("CONTENT_TYPE", headers.get("content-type").map_or("", |kind| kind.to_str().unwrap()))
        .env("CONTENT_LENGTH", body.len().to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = process.stdin.take().unwrap();
    tokio::spawn(async move { input.write_all(&body).await });
    let output = process.wait_with_output().await.unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let mut response = Response::builder();
    for (name, value) in
        str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": "))
    {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    response.body(output[end + 4..].to_vec().into()).unwrap()
}
