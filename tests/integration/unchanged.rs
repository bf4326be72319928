//! A write that changed nothing names no commit, since the newest one is another write's.

use reqwest::Method;

use crate::support::*;

/// Sends the write twice, with another change in between.
async fn assert_names_a_commit_once(user: &User<'_>, method: Method, route: &str, body: Value) {
    let (status, first) = user.call(method.clone(), route, body.clone()).await;
    assert_eq!((status, &first["commit"]), (200, &json!(user.head())), "{route}: {first}");

    user.post("facts", json!({"entity": "Jo", "content": format!("Saw {}", user.head())})).await;
    let head = user.head();
    let (status, second) = user.call(method, route, body).await;
    assert_eq!((status, second.get("commit")), (200, Some(&Value::Null)), "{route}: {second}");
    assert_eq!(user.head(), head, "{route}");
}

#[tokio::test]
async fn edits_that_are_made_twice() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let bees = user.fact("Keeps bees").await["id"].take();
    let task = user.post("facts", json!({"content": "Mend the hive", "section": "Open Items"})).await;
    let rows = user.post("facts", json!({"content": "Rows"})).await;
    for (method, route, body) in [
        (Method::DELETE, format!("facts/{}", bees.as_str().unwrap()), Value::Null),
        (Method::PATCH, format!("tasks/{}", task["fact"]["id"].as_str().unwrap()), json!({"status": "done"})),
        (Method::PUT, "files/notes/a.md".into(), json!("A note")),
        (Method::PUT, "snapshots/monday".into(), json!({"entries": []})),
        (Method::POST, "undo".into(), json!({"commit": rows["commit"]})),
    ] {
        assert_names_a_commit_once(&user, method, &route, body).await;
    }
}

#[tokio::test]
async fn conversations_that_are_sent_twice() {
    let model = Model::start().await;
    model.script(|_| identified(&[], false).into());
    for app in [App::start(&[]), App::with_model(&model, &[])] {
        let user = app.known_user("u").await;
        let session = |id: &str| json!({"session_id": id, "memory_input": "User: My kayak is orange."});
        let turns = json!({"thread_id": "t", "messages": [{"role": "user", "content": "Hello", "id": "1"}]});
        for (route, body) in [
            ("process-and-commit", session("a")),
            ("process-session", session("b")),
            ("process-commit-and-consolidate", session("c")),
            ("turns", turns),
        ] {
            assert_names_a_commit_once(&user, Method::POST, route, body).await;
        }
    }
}

#[tokio::test]
async fn staged_and_pending_work_that_is_done_already() {
    let model = Model::start().await;
    model.script(|_| identified(&[], false).into());
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    let stage =
        async |id: &str| user.post("process-session", json!({"session_id": id, "memory_input": "Hi"})).await;

    stage("a").await;
    assert_names_a_commit_once(&user, Method::POST, "commit-session", json!({"session_id": "a"})).await;
    stage("b").await;
    assert_names_a_commit_once(&user, Method::DELETE, "staged", Value::Null).await;
    assert_names_a_commit_once(&user, Method::POST, "reprocess", Value::Null).await;
    stage("c").await;
    user.delete("staged").await;
    assert_names_a_commit_once(&user, Method::POST, "sessions/c/retry", Value::Null).await;
    user.post("reflect", json!({})).await;
    assert_eq!(user.post("reflect", json!({})).await["commit"], Value::Null);
}
