//! What the nodes of one cluster share: a real Temporal server, a real git server and a scripted model.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::{
    Answer, App, Call, Model, Remote, TOKEN, append, eventually, identified, json, updates,
};

pub struct Site {
    pub temporal: Temporal,
    pub remote: Remote,
    pub model: Model,
}

pub struct Temporal {
    folder: TempDir,
    port: String,
    process: Option<Child>,
}

impl Site {
    pub async fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let mut temporal = Temporal { folder: TempDir::new().unwrap(), port, process: None };
        temporal.start().await;
        let site = Self { temporal, remote: Remote::start().await, model: Model::start().await };
        site.model.script(note_the_visit);
        site
    }

    /// The model is sent its name as the key.
    pub fn node(&self, name: &str, settings: &[(&str, &str)]) -> App {
        let mut node = self.stopped_node(name, settings);
        node.restart(&[]);
        node
    }

    pub fn stopped_node(&self, name: &str, settings: &[(&str, &str)]) -> App {
        let mut node = App::stopped();
        self.configure(&mut node);
        node.set(&[("LLM_API_KEY", name), ("LLM_CONCURRENCY", "2")]);
        node.set(settings);
        node
    }

    pub fn configure(&self, node: &mut App) {
        node.set(&self.model.settings());
        node.set(&[
            ("EXECUTOR", "temporal"),
            ("TEMPORAL_ADDRESS", &self.temporal.address()),
            ("CLUSTER_REMOTE_URL", &self.remote.url),
            ("CLUSTER_REMOTE_TOKEN", TOKEN),
            ("CLUSTER_TAKEOVER_SECONDS", "4"),
        ]);
    }

    /// While the shell command succeeds. It is given the ref, its old commit and its new one.
    pub fn refuse_pushes(&self, when: &str) {
        let hook = self.remote.path().join("hooks/update");
        std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
        std::fs::write(&hook, format!("#!/bin/sh\n! {{ {when}; }}\n")).unwrap();
        std::fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// The sessions that the remote has a commit of facts for, oldest first.
    pub fn distilled(&self, user: &str) -> Vec<String> {
        let (branch, format) = (format!("user/{user}"), "--format=%(trailers:key=Session,valueonly)");
        let log = self.remote.git(&["log", "--reverse", "--grep=^Operation: session$", format, &branch]);
        log.split_whitespace().map(str::to_owned).collect()
    }
}

impl Temporal {
    /// With what it knew when it was killed.
    pub async fn start(&mut self) {
        let mut server = self.command("server start-dev --headless --ip 127.0.0.1 --db-filename db --port");
        server.arg(&self.port).stdout(Stdio::null()).stderr(Stdio::null());
        self.process = Some(server.spawn().expect("these tests need the program `temporal`"));
        eventually(async || self.ask("workflow count").is_some()).await;
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }

    pub fn lose_its_data(&mut self) {
        self.kill();
        self.folder = TempDir::new().unwrap();
    }

    pub fn ask(&self, arguments: &str) -> Option<String> {
        let output = self.command(arguments).args(["--address", &self.address()]).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new("temporal");
        command.args(arguments.split(' ')).current_dir(self.folder.path());
        command.env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        command
    }
}

impl Drop for Temporal {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn visit(place: &str) -> String {
    format!("User: I went to <{place}> today.")
}

/// Makes a fact in the profile of what [`visit`] says.
pub fn note_the_visit(call: &Call) -> Answer {
    if call.step == "identify" {
        return identified(&[], true).into();
    }
    let prompt = call.prompt();
    let place = prompt.rsplit_once("I went to <").and_then(|(_, rest)| rest.split_once('>')).unwrap().0;
    updates(json!([append(&format!("Visited {place}"), &format!("I went to <{place}>"))]))
}
