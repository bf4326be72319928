//! `ingest` of a made-up ChatGPT export of 2,000 chats, against one of 200.

use std::time::{Duration, Instant};

use crate::measure::{compare, words};
use crate::support::{App, Value, json};

const TURNS: usize = 12;

pub fn run() {
    let [few, many] = [200, 2000].map(ingest);
    compare("Ingesting 2,000 chats, against 200", many, few, "at most 12");
}

fn ingest(chats: usize) -> Duration {
    let app = App::stopped();
    let export = Value::from_iter((0..chats).map(chat)).to_string();
    std::fs::write(app.folder.path().join("conversations.json"), export).unwrap();
    let started = Instant::now();
    let output = app.command().args(["ingest", "conversations.json", "--user", "u"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    started.elapsed()
}

fn chat(number: usize) -> Value {
    let time = 1_600_000_000 + 40_000 * number;
    let mut mapping = json!({"0": {"message": null, "parent": null}});
    for turn in 1..=TURNS {
        let (role, length) = if turn % 2 == 1 { ("user", 30) } else { ("assistant", 200) };
        let message = json!({
            "id": format!("{number}-{turn}"), "author": {"role": role}, "create_time": time + turn, "recipient": "all",
            "content": {"content_type": "text", "parts": [words(length)]},
        });
        mapping[turn.to_string()] = json!({"parent": (turn - 1).to_string(), "message": message});
    }
    json!({"conversation_id": format!("chat-{number}"), "create_time": time, "current_node": TURNS.to_string(), "mapping": mapping})
}
