mod app;
pub mod commands;
pub mod embedder;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub mod faults;
mod model;
mod receiver;
mod remote;
pub mod scores;
mod service;

pub use serde_json::{Value, json};

pub use self::app::{App, User, git};
pub use self::model::{Answer, Call, Model, append, identified, replace, updates};
pub use self::receiver::Receiver;
pub use self::remote::{Mood, Remote, TOKEN};
pub use self::service::{Asked, Service};

/// One field of each item, as text.
pub fn column(items: &Value, key: &str) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

/// Waits for something that happens in the background. The limit only keeps a broken test from hanging.
pub async fn eventually(mut happened: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if happened().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("it never happened");
}

/// The files under a folder that hold this text.
pub fn files_holding(folder: &std::path::Path, text: &str) -> Vec<std::path::PathBuf> {
    let holds = |bytes: Vec<u8>| bytes.windows(text.len()).any(|part| part == text.as_bytes());
    let paths = walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths.filter(|path| std::fs::read(path).is_ok_and(holds)).collect()
}
