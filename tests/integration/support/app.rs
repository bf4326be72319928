//! A running server with a data folder of its own, and a client for it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};
use tempfile::TempDir;

use super::{Model, Value, column, json};

pub struct App {
    pub folder: TempDir,
    pub url: String,
    pub log: Arc<Mutex<String>>,
    settings: Vec<(String, String)>,
    process: Option<Child>,
    client: reqwest::Client,
}

pub struct User<'a> {
    pub app: &'a App,
    pub id: String,
}

impl App {
    pub fn start(settings: &[(&str, &str)]) -> Self {
        let mut app = Self::stopped();
        app.restart(settings);
        app
    }

    /// A volume that DiffMem wrote, `personal` or `corporate`, at another path than it had. It is not started.
    pub fn on_volume(name: &str) -> Self {
        let mut app = Self::on_archive(&format!("diffmem/{name}"));
        app.settings.push(("DIFFMEM_ONTOLOGY".into(), name.into()));
        app
    }

    /// A data folder from an archive in this folder. It is not started.
    pub fn on_archive(name: &str) -> Self {
        let app = Self::stopped();
        let archive = format!("{}/tests/integration/support/{name}.tar.gz", env!("CARGO_MANIFEST_DIR"));
        assert!(
            Command::new("tar")
                .args(["-xzf", &archive])
                .current_dir(app.folder.path())
                .status()
                .unwrap()
                .success()
        );
        app
    }

    pub fn stopped() -> Self {
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(std::time::Duration::from_secs(120))
            .build()
            .unwrap();
        let folder = TempDir::new().unwrap();
        Self { folder, url: String::new(), log: Arc::default(), settings: Vec::new(), process: None, client }
    }

    pub fn with_model(model: &Model, settings: &[(&str, &str)]) -> Self {
        Self::start(&[&model.settings(), settings].concat())
    }

    pub fn with_embedder(settings: &[(&str, &str)]) -> Self {
        Self::start(&[&super::embedder::settings(), settings].concat())
    }

    /// For the next start.
    pub fn set(&mut self, settings: &[(&str, &str)]) {
        self.settings.extend(settings.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    }

    /// Kills the server without warning, and starts it again with these settings added.
    pub fn restart(&mut self, settings: &[(&str, &str)]) {
        self.kill();
        self.set(settings);
        let mut process = self.command().stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        self.process = Some(process);
        let log = self.log.clone();
        let keep = move |line: &String| log.lock().unwrap().push_str(&format!("{line}\n"));
        let address = lines
            .by_ref()
            .inspect(&keep)
            .find_map(|line| Some(line.split_once("listening on ")?.1.split_once(',')?.0.to_owned()));
        self.url = address.unwrap_or_else(|| panic!("it did not start: {}", self.log.lock().unwrap()));
        std::thread::spawn(move || lines.for_each(|line| keep(&line)));
    }

    /// Starts a command other than the server, which is ended like one.
    #[allow(dead_code, reason = "the cluster's tests use it")]
    pub fn spawn(&mut self, command: &str) {
        self.process = Some(self.command().arg(command).stderr(Stdio::null()).spawn().unwrap());
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_diffmem"));
        command.env_clear().current_dir(self.folder.path()).env("DATA_DIR", "data").env("PORT", "0");
        // Or it would read the settings file of whoever runs the tests.
        command.env("HOME", self.folder.path());
        // Most tests have no use for the embedder, and hundreds of servers would each load it.
        command.env("RECALL_EMBEDDER", "none").env("TZ", "UTC");
        // Or calls of its own would run into those that a test counts.
        command.env("DISTIL_PENDING", "false");
        command.envs(self.settings.iter().cloned());
        command
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    /// What `diffmem chat` prints for this input, when it is run in that folder.
    pub fn chat(&self, folder: &Path, settings: &[(&str, &str)], input: &str) -> String {
        let mut command = self.command();
        command.arg("chat").current_dir(folder).envs(settings.iter().copied());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::Write::write_all(&mut process.stdin.take().unwrap(), input.as_bytes()).unwrap();
        let output = process.wait_with_output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn process_id(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.process_id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }

    pub async fn assert_exits_cleanly(&mut self) {
        let process = self.process.as_mut().unwrap();
        super::eventually(async || process.try_wait().unwrap().is_some()).await;
        assert!(self.process.take().unwrap().wait().unwrap().success());
    }

    pub async fn get(&self, path: &str) -> Value {
        self.send(self.request(Method::GET, path)).await.1
    }

    pub async fn sync(&self) -> (u16, Value) {
        self.send(self.request(Method::POST, "/server/sync")).await
    }

    pub fn data(&self) -> PathBuf {
        let set = self.settings.iter().rev().find(|(name, _)| name == "DATA_DIR");
        self.folder.path().join(set.map_or("data", |(_, folder)| folder))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub async fn send(&self, request: RequestBuilder) -> (u16, Value) {
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub fn user(&self, id: &str) -> User<'_> {
        User { app: self, id: id.to_owned() }
    }

    /// A user with a profile that holds one fact, made with no model call.
    pub async fn known_user(&self, id: &str) -> User<'_> {
        let user = self.user(id);
        user.post("facts", json!({"content": "Keeps bees", "date": "2020-01-01"})).await;
        user
    }

    pub async fn known_user_once(&self, id: &str) {
        if self.user(id).get("onboard-status").await["onboarded"] == false {
            self.known_user(id).await;
        }
    }

    /// Every object in the store, reachable or not, with its content.
    pub fn objects(&self) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.data().join("storage")).args(["cat-file", "--batch-all-objects", "--batch"]);
        String::from_utf8_lossy(&git.output().unwrap().stdout).into_owned()
    }

    /// Checks, in any case, every object and every name and byte under the data folder.
    #[track_caller]
    pub fn assert_nowhere(&self, text: &str) {
        let objects = self.objects().to_lowercase();
        assert_eq!(objects.lines().find(|line| line.contains(text)), None);
        for entry in walkdir::WalkDir::new(self.data()).into_iter().flatten() {
            let bytes = std::fs::read(entry.path()).unwrap_or_default();
            let all = format!("{} {}", entry.path().display(), String::from_utf8_lossy(&bytes));
            assert!(!all.to_lowercase().contains(text), "{text} is in {}", entry.path().display());
        }
        assert_eq!(self.git(&["fsck", "--strict", "--full", "--no-dangling"]), "");
    }

    /// Stock git, in the bare repository.
    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.data().join("storage"), arguments)
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.kill();
        let log = self.log.lock().unwrap();
        if std::thread::panicking() {
            eprintln!("server log:\n{log}");
        } else {
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}

impl User<'_> {
    pub async fn call(&self, method: Method, route: &str, body: Value) -> (u16, Value) {
        let request = self.request(method, route);
        self.app.send(if body.is_null() { request } else { request.json(&body) }).await
    }

    /// With no route, for the user as a whole.
    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let path = format!("/memory/{}/{route}", utf8_percent_encode(&self.id, NON_ALPHANUMERIC));
        self.app.request(method, if route.is_empty() { path.trim_end_matches('/') } else { &path })
    }

    pub async fn put_file(&self, path: &str, text: &str) -> (u16, Value) {
        self.app.send(self.request(Method::PUT, &format!("files/{path}")).body(text.to_owned())).await
    }

    pub async fn export(&self) -> Vec<u8> {
        self.request(Method::GET, "export").send().await.unwrap().bytes().await.unwrap().into()
    }

    pub async fn import(&self, bundle: &[u8]) -> (u16, Value) {
        self.app.send(self.request(Method::POST, "import").body(bundle.to_vec())).await
    }

    pub fn head(&self) -> String {
        self.app.git(&["rev-parse", &format!("user/{}", self.id)]).trim().to_owned()
    }

    pub async fn try_post(&self, route: &str, body: Value) -> (u16, Value) {
        self.call(Method::POST, route, body).await
    }

    async fn succeed(&self, method: Method, route: &str, body: Value) -> Value {
        let (status, reply) = self.call(method, route, body).await;
        assert_eq!(status, 200, "{route}: {reply}");
        reply
    }

    pub async fn post(&self, route: &str, body: Value) -> Value {
        self.succeed(Method::POST, route, body).await
    }

    pub async fn get(&self, route: &str) -> Value {
        self.succeed(Method::GET, route, Value::Null).await
    }

    pub async fn delete(&self, route: &str) -> Value {
        self.succeed(Method::DELETE, route, Value::Null).await
    }

    pub async fn try_session(&self, id: &str, date: &str, text: &str) -> (u16, Value) {
        self.try_post(
            "process-and-commit",
            json!({"session_id": id, "session_date": date, "memory_input": text}),
        )
        .await
    }

    pub async fn session(&self, id: &str, date: &str, text: &str) -> Value {
        let (status, reply) = self.try_session(id, date, text).await;
        assert_eq!(status, 200, "{reply}");
        reply
    }

    pub async fn recall(&self, query: &str) -> String {
        self.post("retrieve", json!({"query": query})).await["text"].as_str().unwrap().to_owned()
    }

    /// Waits until the embedder has done all of the user's texts.
    pub async fn indexed(&self) {
        while self.get("status").await["repo_status"]["unindexed"] != 0 {
            assert_ne!(self.app.get("/health").await["embedder"]["state"], "failed");
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }

    /// A command's output without its last line, and its exit code.
    pub async fn run(&self, command: &str) -> (String, i64) {
        let reply = self.post("run-command", json!({"command": command})).await;
        (
            reply["output"].as_str().unwrap().rsplit_once("\n[exit:").unwrap().0.to_owned(),
            reply["exit_code"].as_i64().unwrap(),
        )
    }

    /// The contents of the facts that a query string selects.
    pub async fn facts(&self, query: &str) -> Vec<String> {
        column(&self.get(&format!("facts?{query}")).await["facts"], "content")
    }

    pub async fn fact(&self, content: &str) -> Value {
        let facts = self.get("facts?status=all").await["facts"].take();
        facts
            .as_array()
            .unwrap()
            .iter()
            .find(|fact| fact["content"] == content)
            .unwrap_or_else(|| panic!("{content}: {facts:#}"))
            .clone()
    }

    pub fn worktree(&self) -> PathBuf {
        self.app.data().join("worktrees").join(&self.id)
    }

    pub fn file(&self, path: &str) -> String {
        std::fs::read_to_string(self.worktree().join(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    pub fn profile(&self) -> String {
        self.file(&format!("{}.md", self.id))
    }

    /// Stock git, in the worktree.
    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.worktree(), arguments)
    }

    /// Checks with stock git that the store is sound, the worktree clean, and a clone the same as the worktree.
    pub fn assert_sound(&self) {
        assert_eq!(self.app.git(&["fsck", "--strict", "--full", "--no-dangling"]), "");
        assert_eq!(self.git(&["status", "--porcelain"]), "");
        let clone = TempDir::new().unwrap();
        self.app.git(&[
            "clone",
            "-q",
            "--no-local",
            "-b",
            &format!("user/{}", self.id),
            ".",
            clone.path().to_str().unwrap(),
        ]);
        for path in git(clone.path(), &["ls-files", "-z"]).split_terminator('\0') {
            assert_eq!(
                std::fs::read(clone.path().join(path)).unwrap(),
                std::fs::read(self.worktree().join(path)).unwrap()
            );
        }
    }
}

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("TZ", "UTC");
    let output =
        git.args(["-c", "user.name=Tester", "-c", "user.email=tester@example.org"]).args(arguments).output();
    let output = output.expect("the tests need git");
    assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
