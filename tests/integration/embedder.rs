//! Getting the embedding model, and going on without it.

use std::fs;
use std::sync::Arc;

use axum::http::{StatusCode, Uri};
use reqwest::Method;
use tokio::sync::Semaphore;

use crate::support::*;

const SAID: &str = "User: I drive an old Skoda estate.";
const QUESTION: &str = "What car do we have?";

/// Serves the real model's files as the hub does, after `change`. Each request takes a permit.
async fn hub(permits: Arc<Semaphore>, change: fn(&mut Vec<u8>)) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let folder = embedder::folder();
    let handler = async move |uri: Uri| {
        permits.acquire().await.unwrap().forget();
        let name = uri.path().splitn(6, '/').last().unwrap();
        let mut bytes = fs::read(folder.join(name)).map_err(|_| StatusCode::NOT_FOUND)?;
        change(&mut bytes);
        Ok::<_, StatusCode>(([("x-repo-commit", "a".repeat(40))], bytes))
    };
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
    url
}

fn open() -> Arc<Semaphore> {
    Arc::new(Semaphore::new(100))
}

async fn driver(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", SAID).await;
    user
}

async fn wait_for(app: &App, state: &str) -> Value {
    eventually(async || app.get("/health").await["embedder"]["state"] == state).await;
    app.get("/health").await
}

/// Recall goes on by words, and the reply, `/health` and `doctor` each give the cause.
async fn assert_goes_on_by_words(app: &App, cause: &str) {
    let user = driver(app).await;
    let health = wait_for(app, "failed").await;
    assert_eq!(health["status"], "degraded");
    let reply = user.post("retrieve", json!({"query": "Skoda"})).await;
    assert_holds(reply["text"].as_str().unwrap(), SAID);
    let diagnosis = app.send(app.request(Method::POST, "/server/doctor")).await.1;
    for told in [&health["embedder"], &reply["warnings"], &diagnosis] {
        assert_holds(&told.to_string(), cause);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn recall_is_by_words_until_the_model_has_come() {
    let permits = Arc::new(Semaphore::new(0));
    let mut app =
        App::start(&[("RECALL_EMBEDDER", ""), ("HF_ENDPOINT", &hub(permits.clone(), |_| ()).await)]);
    let user = driver(&app).await;
    assert_eq!(wait_for(&app, "downloading").await["status"], "healthy");
    let reply = user.post("retrieve", json!({"query": "Skoda"})).await;
    assert_holds(reply["text"].as_str().unwrap(), SAID);
    assert_holds(&reply["warnings"].to_string(), "being downloaded");
    assert_eq!(user.get("status").await["repo_status"]["unindexed"], 2);

    permits.add_permits(2);
    user.indexed().await;
    assert_holds(&user.recall(QUESTION).await, SAID);

    // The hub would now keep it waiting.
    app.restart(&[]);
    assert_holds(&app.user("u").recall(QUESTION).await, SAID);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_download_with_the_wrong_digest_is_not_kept() {
    let app = App::start(&[
        ("RECALL_EMBEDDER", "local"),
        ("HF_ENDPOINT", &hub(open(), |bytes| bytes.push(b' ')).await),
    ]);
    assert_goes_on_by_words(&app, "wrong digest").await;
    assert!(!app.folder.path().join(".cache").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hub_that_refuses_or_is_silent_stops_nothing() {
    let refusing = Service::start(|_| (503, Value::Null)).await;
    let app = App::start(&[("RECALL_EMBEDDER", "local"), ("HF_ENDPOINT", &refusing.url)]);
    assert_goes_on_by_words(&app, "503").await;
    assert!(refusing.asked().iter().all(|asked| asked.body.is_null() && asked.path.starts_with("/Xenova/")));

    let silent = hub(Arc::new(Semaphore::new(0)), |_| ()).await;
    let app = App::start(&[
        ("RECALL_EMBEDDER", "local"),
        ("HF_ENDPOINT", &silent),
        ("HF_HUB_DOWNLOAD_TIMEOUT", "1"),
    ]);
    assert_goes_on_by_words(&app, "cannot be reached").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_file_is_named_and_is_fetched_again() {
    let mut app = App::start(&[("RECALL_EMBEDDER", "local"), ("HF_ENDPOINT", &hub(open(), |_| ()).await)]);
    wait_for(&app, "ready").await;
    let mut cached = walkdir::WalkDir::new(app.folder.path().join(".cache")).into_iter().flatten();
    let onnx = cached.find(|entry| entry.file_name() == "model_quantized.onnx").unwrap().into_path();
    fs::File::options().write(true).open(onnx).unwrap().set_len(1000).unwrap();

    app.restart(&[("HF_HUB_OFFLINE", "1")]);
    assert_goes_on_by_words(&app, "model_quantized.onnx is damaged").await;
    app.restart(&[("HF_HUB_OFFLINE", "0")]);
    app.user("u").indexed().await;
    assert_holds(&app.user("u").recall(QUESTION).await, SAID);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_model_comes_from_the_hub_or_from_a_folder() {
    let endpoint = hub(open(), |_| ()).await;
    let folder = embedder::folder();
    for model in ["some/model", folder.to_str().unwrap()] {
        let app = App::start(&[
            ("RECALL_EMBEDDER", "local"),
            ("HF_ENDPOINT", &endpoint),
            ("RECALL_EMBEDDER_MODEL", model),
        ]);
        let user = driver(&app).await;
        user.indexed().await;
        assert_holds(&user.recall(QUESTION).await, SAID);
    }

    let broken = tempfile::tempdir().unwrap();
    fs::copy(folder.join("tokenizer.json"), broken.path().join("tokenizer.json")).unwrap();
    fs::write(broken.path().join("model.onnx"), "<html>Not found</html>").unwrap();
    let app = App::start(&[
        ("RECALL_EMBEDDER", "local"),
        ("RECALL_EMBEDDER_MODEL", broken.path().to_str().unwrap()),
    ]);
    assert_goes_on_by_words(&app, "ONNX file cannot be read").await;
}

/// To this provider, vehicles are one subject and each other text is its own.
async fn provider() -> Service {
    Service::start(|asked| {
        if asked.body.to_string().contains("unspeakable") {
            return (400, json!({"error": {"message": "refused"}}));
        }
        let embedding = |(index, text): (usize, &Value)| {
            let text = text.as_str().unwrap();
            let mut vector = [0.0; 64];
            vector[if text.contains("Skoda") || text.contains("car") { 0 } else { 1 + text.len() % 63 }] = 1.0;
            json!({"index": index, "object": "embedding", "embedding": vector.as_slice()})
        };
        let data = Value::from_iter(asked.body["input"].as_array().unwrap().iter().enumerate().map(embedding));
        (200, json!({"object": "list", "model": "m", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}))
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_provider_gets_text_only_if_it_is_chosen_and_then_the_vectors_are_made_again() {
    let provider = provider().await;
    let mut app = App::with_embedder(&[("EMBEDDING_BASE_URL", &provider.url)]);
    driver(&app).await.indexed().await;
    assert_holds(&app.user("u").recall(QUESTION).await, SAID);
    assert!(provider.asked().is_empty());

    app.restart(&[("RECALL_EMBEDDER", "provider")]);
    app.user("u").indexed().await;
    assert!(provider.asked().iter().any(|asked| asked.body.to_string().contains("Skoda")));
    assert_holds(&app.user("u").recall(QUESTION).await, SAID);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_text_that_the_provider_refuses_holds_up_no_other_and_a_withdrawn_one_is_not_sent() {
    let provider = provider().await;
    let mut app = App::start(&[("EMBEDDING_BASE_URL", &provider.url)]);
    let user = driver(&app).await;
    user.post("facts", json!({"content": "Knows an unspeakable word"})).await;
    let secret = user.post("facts", json!({"content": "Has gout"})).await;
    user.delete(&format!("facts/{}", secret["fact"]["id"].as_str().unwrap())).await;
    app.restart(&[("RECALL_EMBEDDER", "provider")]);
    eventually(async || app.user("u").get("status").await["repo_status"]["unindexed"] == 0).await;
    assert_holds(&app.user("u").recall(QUESTION).await, SAID);
    assert_lacks(&format!("{:?}", provider.asked()), "gout");
}

#[tokio::test(flavor = "multi_thread")]
async fn with_no_embedder_nothing_waits_and_nothing_is_wrong() {
    let app = App::start(&[("RECALL_EMBEDDER", "none")]);
    let user = driver(&app).await;
    assert_eq!(user.get("status").await["repo_status"]["unindexed"], 0);
    assert_eq!(user.post("retrieve", json!({"query": "Skoda"})).await["warnings"], json!([]));
    assert_eq!(wait_for(&app, "off").await["status"], "healthy");
}
