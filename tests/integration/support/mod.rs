mod app;
mod model;

pub use serde_json::{Value, json};

pub use self::app::{App, User};
pub use self::model::{Answer, Call, Model, append, identified, replace, updates};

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
