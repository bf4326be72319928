//! What an operator sees: readiness, metrics, the log, usage and its limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use diffmem::{Config, Memory, NewUser, SessionState, UserId};
use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn ready_fails_while_the_store_cannot_be_written() {
    let app = App::start(&[]);
    let (objects, away) = (app.data().join("storage/objects"), app.data().join("away"));
    std::fs::rename(&objects, &away).unwrap();
    assert_eq!(app.send(app.request(Method::GET, "/ready")).await.0, 503);
    assert_eq!(app.get("/health").await["status"], "healthy");
    std::fs::rename(away, objects).unwrap();
    assert_eq!(app.send(app.request(Method::GET, "/ready")).await.0, 200);
}

#[tokio::test]
async fn the_log_is_json_with_request_ids_and_holds_no_memory_or_secret() {
    let model = Model::start().await;
    let app = App::with_model(
        &model,
        &[("RUST_LOG", "debug"), ("LLM_API_KEY", "quillfern-key"), ("LLM_MAX_RETRIES", "0")],
    );
    let user = app.known_user("u").await;
    model.writes(&[("Quillfern", "people", json!([append("Is called quillfern", "quillfern")]))]);
    user.session("s", "2024-01-01", "The word is quillfern").await;
    model.script(|_| Answer::Status(400, "cannot read: the word is quillfern"));
    assert_eq!(user.try_session("t", "2024-01-01", "It is still quillfern").await.0, 500);
    user.facts("entity=quillfern").await;
    user.try_post("quillfern", json!({})).await;
    let fresh = app.request(Method::GET, "/").send().await.unwrap();
    assert_eq!(fresh.headers()["x-request-id"].len(), 32);
    let given =
        app.request(Method::GET, "/memory/u/status").header("x-request-id", "mine-1").send().await.unwrap();
    assert_eq!(given.headers()["x-request-id"], "mine-1");

    eventually(async || app.log.lock().unwrap().contains("mine-1")).await;
    let log = app.log.lock().unwrap().clone();
    assert_lacks(&log.to_lowercase(), "quillfern");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["span"]["request_id"] == "mine-1").unwrap();
    assert_eq!(
        (&line["route"], &line["status"], &line["span"]["user"]),
        (&json!("/memory/{user_id}/status"), &json!(200), &json!("u"))
    );

    let metrics = app.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    for line in [
        r#"diffmem_http_requests_total{method="POST",route="/memory/{user_id}/process-and-commit",status="500"} 1"#,
        r#"diffmem_jobs_total{status="failed"} 1"#,
        r#"diffmem_model_tokens_total{kind="prompt",step="create"} 100"#,
        "diffmem_jobs_unfinished 0",
    ] {
        assert_holds(&metrics, line);
    }
    assert_lacks(&metrics, "quillfern");
}

#[tokio::test]
async fn past_a_token_limit_sessions_wait_and_retrieval_is_fast() {
    let model = Model::start().await;
    model.writes(&[]);
    let mut app = App::with_model(&model, &[("USER_DAILY_TOKEN_LIMIT", "100"), ("DAILY_TOKEN_LIMIT", "200")]);
    for (id, session, state) in
        [("a", "1", "distilled"), ("a", "2", "pending"), ("b", "1", "distilled"), ("c", "1", "pending")]
    {
        let reply = app.known_user(id).await.session(session, "2024-01-01", "Hello there").await;
        assert_eq!(
            (&reply["state"], reply["message"].to_string().contains("token limit")),
            (&json!(state), state == "pending")
        );
    }
    app.user("a").post("process-session", json!({"session_id": "3", "memory_input": "Bye"})).await;
    app.user("a").post("commit-session", json!({"session_id": "3"})).await;
    app.restart(&[]);
    let (user, asked) = (app.user("a"), json!([{"role": "user", "content": "bees"}]));
    let context = user.post("context", json!({"conversation": asked})).await;
    assert_eq!(context["context"]["session_metadata"]["retrieval_version"], "fast");
    let recall = user.post("retrieve", json!({"conversation": asked, "mode": "agent"})).await;
    assert_holds(&recall["plan"]["synthesis"].to_string(), "token limit");
    assert_eq!(model.calls().len(), 2);
    let usage = app.get("/server/usage").await;
    assert_eq!(usage["total"], json!({"calls": 2, "prompt_tokens": 200, "completion_tokens": 20}));
    assert_eq!(
        (column(&usage["usage"], "user_id"), column(&usage["usage"], "step")),
        (vec!["a".into(), "b".into()], vec!["identify".to_owned(); 2])
    );
    assert_eq!(app.get("/server/usage?user_id=b&to=2000-01-01").await["usage"], json!([]));

    app.restart(&[("USER_DAILY_TOKEN_LIMIT", ""), ("DAILY_TOKEN_LIMIT", "")]);
    eventually(async || {
        column(&app.user("a").get("sessions").await["sessions"], "state") == ["distilled"; 3]
    })
    .await;
    app.user("a").post("retrieve", json!({"query": "bees", "mode": "agent"})).await;
    eventually(async || app.get("/server/usage?user_id=a").await.to_string().contains("retrieve")).await;
}

#[tokio::test]
async fn what_a_limit_held_back_is_distilled_the_next_day() {
    let (model, folder, days) =
        (Model::start().await, tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
    model.writes(&[]);
    let settings = [
        ("DATA_DIR", folder.path().to_str().unwrap()),
        ("DAILY_TOKEN_LIMIT", "1"),
        ("RECALL_EMBEDDER", "none"),
    ];
    let (start, passed) = (chrono::Utc::now(), days.clone());
    let config = Config::from_vars(model.settings().into_iter().chain(settings)).unwrap();
    let memory = Memory::open(
        &config.with_clock(move || start + chrono::TimeDelta::days(passed.load(Ordering::SeqCst))),
    )
    .await
    .unwrap();
    let [first, second] = ["a", "b"].map(|id| UserId::new(id).unwrap());
    assert!(!memory.onboard(&first, NewUser::new("Draws maps.")).await.unwrap().deferred);
    assert!(memory.onboard(&second, NewUser::new("Keeps bees.")).await.unwrap().deferred);
    assert_holds(&memory.profile(&second).await.unwrap().content, "Keeps bees");
    days.store(1, Ordering::SeqCst);
    eventually(async || memory.sessions(&second).await.unwrap()[0].state == SessionState::Distilled).await;
}
