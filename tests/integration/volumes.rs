//! The volumes of a large memory: they are derived, they change no answer, and erasure reaches them.

use std::fs;
use std::path::PathBuf;

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

const TOPICS: [&str; 7] = ["kayak", "bees", "Häuser und die Gärten", "ferry", "quince", "violin", "harbour"];
const QUESTIONS: [&str; 4] =
    ["Where is my kayak?", "Was ist mit dem Haus?", "What did I plan for 3 March 2024?", "falcon and quince"];

/// More sessions than are weighed all together, and more text than stays outside volumes.
async fn store(user: &User<'_>, numbers: std::ops::Range<usize>) {
    let session = |number: usize| {
        let [one, other] = [number % 7, number % 5].map(|at| TOPICS[at]);
        let text = format!(
            "User: I saw to the {one} on trip {number}, and will see the {other} tomorrow.\nAssistant: Good luck with the {other}!\nSystem: {}",
            "-".repeat(4000)
        );
        json!({"session_id": format!("s{number}"), "session_date": format!("2024-03-{:02}", 1 + number % 28), "memory_input": text})
    };
    user.post("sessions", json!({"sessions": Value::from_iter(numbers.map(session))})).await;
}

fn volumes(app: &App) -> Vec<PathBuf> {
    let files = fs::read_dir(app.data().join("storage/diffmem-volumes/u")).into_iter().flatten().flatten();
    files
        .filter(|file| !file.file_name().to_string_lossy().starts_with('.'))
        .map(|file| file.path())
        .collect()
}

async fn shelved(app: &App, words: &str) {
    let holds = |path: &PathBuf| fs::read(path).is_ok_and(|it| String::from_utf8_lossy(&it).contains(words));
    eventually(async || volumes(app).iter().any(holds)).await;
}

async fn answers(app: &App) -> Vec<Value> {
    let ask = async |query| {
        app.user("u")
            .post("retrieve", json!({"query": query, "now": "2024-04-01T00:00:00Z", "max_tokens": 300}))
            .await
    };
    join_all(QUESTIONS.map(ask)).await
}

/// Those of a server that has only git to go by.
async fn answers_from_git(app: &App) -> Vec<Value> {
    let fresh = App::start(&[]);
    assert_eq!(fresh.user("u").import(&app.user("u").export().await).await.0, 200);
    answers(&fresh).await
}

#[tokio::test]
async fn no_answer_depends_on_them_however_the_memory_changes() {
    let mut app = App::start(&[]);
    store(&app.known_user("u").await, 0..80).await;
    shelved(&app, "trip 79,").await;
    assert_holds(answers(&app).await[0]["text"].as_str().unwrap(), "kayak");

    let user = app.user("u");
    store(&user, 80..100).await;
    user.session("s3", "2024-03-04", "User: I also keep a falcon.").await;
    user.post("undo", json!({"session_id": "s7"})).await;
    let stated =
        json!({"content": "Has a quince", "session_id": "s4", "quote": "I saw to the quince on trip 4"});
    let id = user.post("facts", stated).await["fact"]["id"].take();
    user.delete(&format!("facts/{}", id.as_str().unwrap())).await;
    shelved(&app, "trip 99,").await;
    let expected = answers_from_git(&app).await;
    assert_holds(expected[3]["text"].as_str().unwrap(), "falcon");
    assert_eq!(answers(&app).await, expected);
    app.restart(&[]);
    assert_eq!(answers(&app).await, expected);

    for (number, path) in volumes(&app).into_iter().enumerate() {
        let mut bytes = fs::read(&path).unwrap();
        match bytes.windows(5).position(|word| word == b"kayak").filter(|_| number % 2 == 0) {
            Some(at) => bytes[at] = b'b',
            None => bytes.truncate(bytes.len() / 2),
        }
        fs::write(path, bytes).unwrap();
    }
    app.restart(&[]);
    assert_eq!(answers(&app).await, expected);
    shelved(&app, "trip 99,").await;
}

#[tokio::test]
async fn erasure_reaches_them() {
    let mut app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("secret", "2024-01-01", "User: My falcon is called Quillfern.").await;
    store(&user, 0..80).await;
    shelved(&app, "Quillfern").await;
    user.post("forget", json!({"text": "Quillfern"})).await;
    app.assert_nowhere("quillfern");
    shelved(&app, "My falcon is called").await;
    app.assert_nowhere("quillfern");
    assert_eq!(answers(&app).await, answers_from_git(&app).await);

    app.restart(&[]);
    app.user("u").delete("").await;
    app.assert_nowhere("my falcon");
}

#[tokio::test]
async fn erasure_reaches_a_session_that_only_they_still_have() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    // Only the two together are enough for a volume.
    store(&user, 0..60).await;
    store(&user, 60..81).await;
    shelved(&app, "trip 80,").await;
    user.git(&["reset", "-q", "--hard", "HEAD~"]);
    app.sync().await;
    user.post("forget", json!({"text": "trip 80"})).await;
    app.assert_nowhere("trip 80");
}

#[tokio::test]
async fn a_memory_larger_than_the_cache_is_kept_beside_small_ones() {
    let app = App::start(&[("CACHE_MB", "1")]);
    store(&app.known_user("u").await, 0..80).await;
    for name in ["ada", "bo", "u", "cy"] {
        app.known_user(name).await.recall("bees").await;
    }
    let metrics = app.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    assert_holds(&metrics, "diffmem_loaded_users 4");
}
