//! Crashes, slow models and second processes.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn reads_do_not_wait_for_a_stuck_model_and_accepted_work_resumes_after_a_kill() {
    let model = Model::start().await;
    model.script(|_| Answer::Hang);
    let mut app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    let mut polls = Vec::new();
    for id in ["b", "a", "c"] {
        let reply = user
            .post(
                "process-and-commit?sync=false",
                json!({"session_id": id, "memory_input": "My kayak is orange"}),
            )
            .await;
        assert_eq!(reply["status"], "queued");
        polls.push(format!("jobs/{}", reply["job_id"].as_str().unwrap()));
    }
    eventually(async || !model.calls().is_empty()).await;
    assert_eq!(app.send(app.request(Method::GET, "/health")).await.1["status"], "healthy");
    assert_holds(&user.recall("kayak").await, "My kayak is orange");
    user.post("facts", json!({"content": "Sings"})).await;
    assert_eq!(
        (&user.get(&polls[0]).await["job"]["status"], &user.get(&polls[1]).await["job"]["status"]),
        (&json!("running"), &json!("queued"))
    );
    assert_eq!(app.known_user("other").await.call(Method::GET, &polls[0], Value::Null).await.0, 404);

    app.kill();
    model.writes(&[("u", "", json!([append("Has an orange kayak", "kayak is orange")]))]);
    app.restart(&[]);
    let user = app.user("u");
    eventually(async || user.get(&polls[2]).await["job"]["status"] == "completed").await;
    assert_eq!(user.get(&polls[0]).await["job"]["result"]["changes"]["added"], 1);
    assert_eq!(
        user.git(&[
            "log",
            "--reverse",
            "--grep=^Session .* |",
            "--format=%(trailers:key=Session,valueonly,separator=)"
        ]),
        "b\na\nc\n"
    );
    assert_eq!(user.facts("").await, ["Keeps bees", "Sings", "Has an orange kayak"]);
    user.assert_sound();
}

#[tokio::test]
async fn locks_left_by_a_crash_need_no_person() {
    let mut app = App::start(&[]);
    app.known_user("u").await;
    app.kill();
    for lock in ["refs/heads/user/u.lock", "worktrees/u/index.lock"] {
        std::fs::write(app.data().join("storage").join(lock), "").unwrap();
    }
    app.restart(&[]);
    app.user("u").post("facts", json!({"content": "Sings"})).await;
    app.user("u").assert_sound();
}

#[tokio::test]
async fn parallel_writes_to_one_user_all_land() {
    let app = App::start(&[]);
    let user = app.user("u");
    futures_util::future::join_all(
        (0..20).map(|number| user.post("facts", json!({"content": format!("Fact {number}")}))),
    )
    .await;
    assert_eq!(user.facts("").await.len(), 20);
    user.assert_sound();
}

#[test]
fn one_process_owns_a_data_folder() {
    let app = App::start(&[]);
    let second = app.command().output().unwrap();
    assert!(!second.status.success());
    assert_holds(&String::from_utf8_lossy(&second.stderr), "in use by another diffmem process");
}

#[tokio::test]
async fn the_branch_alone_is_the_whole_memory() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("s", "2024-01-01", "My kayak is orange").await;
    user.post("facts", json!({"content": "Keeps goats", "replaces": user.fact("Keeps bees").await["id"]}))
        .await;

    let elsewhere = App::start(&[("CACHE_MB", "0")]);
    app.git(&["push", "-q", elsewhere.data().join("storage").to_str().unwrap(), "user/u"]);
    let copy = elsewhere.user("u");
    assert_eq!(copy.recall("bees and kayaks").await, user.recall("bees and kayaks").await);
    assert_eq!(copy.get("facts?status=all").await, user.get("facts?status=all").await);
    copy.assert_sound();
}

#[tokio::test]
async fn a_memory_in_a_newer_format_is_refused_and_left_alone() {
    let mut app = App::start(&[]);
    let user = app.known_user("u").await;
    std::fs::write(user.worktree().join(".diffmem/state.json"), r#"{"format":99,"user_id":"u","epoch":0}"#)
        .unwrap();
    user.git(&["commit", "-qam", "From the future"]);
    app.restart(&[]);
    let (status, reply) = app.user("u").try_post("facts", json!({"content": "Sings"})).await;
    assert_eq!(status, 500);
    assert_holds(reply["detail"].as_str().unwrap(), "format 99");
}

/// The stream is `git fast-export` of a memory in format 1. It must never be regenerated.
#[tokio::test]
async fn a_memory_in_format_1_opens_whole() {
    let app = App::start(&[]);
    let stream = std::fs::File::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/integration/support/format-1.fast-export"
    ));
    let mut import = std::process::Command::new("git");
    import.args(["fast-import", "--quiet"]).current_dir(app.data().join("storage")).stdin(stream.unwrap());
    assert!(import.status().unwrap().success());

    let ada = app.user("ada");
    let facts = ada.get("facts?status=all").await["facts"].take();
    let summary =
        |fact: &Value| json!([fact["content"], fact["status"], fact["source"], fact["evidence"]["quote"]]);
    assert_eq!(
        Value::from_iter(facts.as_array().unwrap().iter().map(summary)),
        json!([
            ["Lives in Bath", "superseded", "user", "live in Bath"],
            ["Drinks coffee", "retracted", "user", "drink coffee"],
            ["Lives in York", "current", "user", "moved to York"],
            ["Loves trains", "current", "assistant", "You love trains"],
            ["Owns a yacht", "unsupported", "unverified", null],
            ["Bakes", "superseded", "user", "Rolf bakes"],
            ["Brews", "current", "user", "Rolf brews"],
        ])
    );
    assert_eq!(column(&ada.get("sessions").await["sessions"], "state"), ["distilled", "distilled", "staged"]);
    assert_holds(&ada.recall("trains").await, "Assistant: You love trains.");
    ada.post("commit-session", json!({"session_id": "s2"})).await;
    ada.assert_sound();
}
