//! Pending sessions are distilled with nobody asking.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use diffmem::{Config, Memory, NewSession, SessionId, SessionState, UserId};
use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

const HEALS: [(&str, &str); 2] = [("DISTIL_PENDING", "true"), ("LLM_MAX_RETRIES", "0")];

fn sound(_: &Call) -> Answer {
    identified(&[], false).into()
}

fn down(_: &Call) -> Answer {
    Answer::Status(503, "down")
}

/// On the day of January that is its id.
async fn send(user: &User<'_>, day: u32) -> u16 {
    user.try_session(&day.to_string(), &format!("2024-01-{day:02}"), &format!("User: It is day {day}."))
        .await
        .0
}

/// The sessions that have a commit of facts, in the order of those commits.
fn distilled(user: &User<'_>) -> Vec<String> {
    let format = "--format=%(trailers:key=Session,valueonly)";
    let log = user.app.git(&[
        "log",
        "--reverse",
        "--grep=^Operation: session$",
        format,
        &format!("user/{}", user.id),
    ]);
    log.split_whitespace().map(str::to_owned).collect()
}

async fn shows(app: &App, metric: &str) {
    let metrics = async || app.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    eventually(async || metrics().await.lines().any(|line| line == format!("diffmem_{metric}"))).await;
}

#[tokio::test]
async fn an_outage_with_a_restart_in_it_leaves_every_session_distilled_once_and_in_order() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &HEALS);
    model.script(down);
    let ids = ["a", "b", "c", "d", "e", "f"];
    join_all(ids.map(async |id| {
        let user = app.known_user(id).await;
        for day in 1..=5 {
            assert_eq!(send(&user, day).await, 500);
        }
    }))
    .await;
    let health = app.get("/health").await;
    assert_eq!((&health["status"], &health["model"]["cause"]), (&json!("degraded"), &json!("HTTP 503")));
    shows(&app, "model_failing 1").await;
    shows(&app, "sessions_pending 30").await;

    app.restart(&[]);
    let heads = ids.map(|id| app.user(id).head());
    eventually(async || app.get("/health").await["model"]["state"] == "failing").await;
    assert_eq!(ids.map(|id| app.user(id).head()), heads);
    model.script(sound);
    assert_eq!(send(&app.user("f"), 6).await, 200);
    shows(&app, "sessions_pending 0").await;
    for id in &ids[..5] {
        assert_eq!(distilled(&app.user(id)), ["1", "2", "3", "4", "5"]);
    }
    assert_eq!(distilled(&app.user("f")), ["1", "2", "3", "4", "5", "6"]);
    assert_eq!(model.calls().iter().filter(|call| call.step == "identify").count(), 31);
    assert_eq!(app.get("/health").await["status"], "healthy");
}

#[tokio::test]
async fn sessions_from_before_a_model_are_counted_and_distilled_within_the_limit() {
    let model = Model::start().await;
    let mut app = App::start(&HEALS);
    let user = app.known_user("u").await;
    for day in [3, 1, 2] {
        send(&user, day).await;
    }
    model.script(sound);
    app.restart(&[&model.settings()[..], &[("DAILY_TOKEN_LIMIT", "200")]].concat());
    shows(&app, "sessions_pending 1").await;
    assert_holds(&app.log.lock().unwrap(), "3 session(s) are pending and will be distilled");
    assert_eq!((distilled(&app.user("u")), model.calls().len()), (vec!["1".to_owned(), "2".to_owned()], 2));
    app.restart(&[("DAILY_TOKEN_LIMIT", "1000")]);
    eventually(async || distilled(&app.user("u")).len() == 3).await;
}

#[tokio::test]
async fn a_refused_session_is_given_up_until_it_is_asked_for_or_the_model_changes() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &HEALS);
    model.script(|call| match call.prompt().contains("day 1.") && call.body["model"] == "scripted" {
        true => Answer::Body(json!({"choices": [{"message": {"refusal": "Not that"}}]})),
        false => sound(call),
    });
    let user = app.known_user("u").await;
    assert_eq!((send(&user, 1).await, send(&user, 2).await, model.calls().len()), (500, 200, 2));
    let session = user.get("sessions").await["sessions"][0].take();
    assert_eq!(session["given_up"], true);
    assert_holds(session["error"].as_str().unwrap(), "Not that");
    shows(&app, "sessions_given_up 1").await;
    assert_eq!(app.get("/health").await["status"], "healthy");

    let queued = app.send(app.request(Method::POST, "/server/reprocess")).await.1["jobs"].take();
    assert_eq!((&queued[0]["user_id"], &queued[0]["sessions"]), (&json!("u"), &json!(1)));
    eventually(async || app.get("/server/jobs").await["counts"]["failed"] == 2).await;
    let failed = app.get("/server/jobs?status=failed&user_id=u").await;
    assert_eq!(column(&failed["jobs"], "kind"), ["reprocess", "process_and_commit"]);
    assert_eq!(
        (&failed["jobs"][0]["job_id"], &failed["counts"]["completed"]),
        (&queued[0]["job_id"], &json!(1))
    );
    assert_eq!(app.send(app.request(Method::GET, "/server/jobs?status=done")).await.0, 422);

    app.restart(&[("DEFAULT_MODEL", "another")]);
    eventually(async || distilled(&app.user("u")) == ["2", "1"]).await;
    assert_eq!(model.calls().len(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_that_always_fails_while_the_provider_works_stops_costing_calls() {
    let (model, folder) = (Model::start().await, tempfile::tempdir().unwrap());
    let settings = [("DATA_DIR", folder.path().to_str().unwrap()), ("RECALL_EMBEDDER", "none")];
    let days = Arc::new(AtomicI64::new(0));
    let ahead = days.clone();
    let config = Config::from_vars([&settings[..], &model.settings(), &HEALS].concat()).unwrap();
    let clock = move || chrono::Utc::now() + chrono::TimeDelta::days(ahead.load(Ordering::Relaxed));
    let memory = Memory::open(&config.with_clock(clock)).await.unwrap();
    let user = UserId::new("u").unwrap();
    model.writes(&[]);
    memory.onboard(&user, diffmem::NewUser::new("Keeps bees")).await.unwrap();
    model.script(|call| {
        if call.prompt().contains("hemlock") { Answer::Status(500, "crashed") } else { sound(call) }
    });
    for (id, said) in [("bad", "User: hemlock"), ("good", "User: honey")] {
        let session = NewSession::new(SessionId::new(id).unwrap(), said);
        let outcome = memory.process_and_commit(&user, session).await.unwrap().wait().await;
        assert_eq!(outcome.is_ok(), id == "good");
    }
    eventually(async || {
        days.store(model.calls().len() as i64, Ordering::Relaxed);
        let sessions = memory.sessions(&user).await.unwrap();
        sessions.iter().any(|session| session.given_up && session.state == SessionState::Pending)
    })
    .await;
    assert_eq!(model.calls().iter().filter(|call| call.prompt().contains("hemlock")).count(), 6);
    memory.close().await;
}

#[tokio::test]
async fn an_open_thread_and_discarded_or_staged_edits_are_left_alone() {
    let model = Model::start().await;
    let app = App::with_model(&model, &HEALS);
    let is_down = Arc::new(AtomicBool::new(false));
    let fails = is_down.clone();
    model.script(move |call| if fails.load(Ordering::Relaxed) { down(call) } else { sound(call) });
    let user = app.known_user("u").await;
    let stage = async |id: &str| {
        let session =
            json!({"session_id": id, "session_date": "2024-01-01", "memory_input": format!("User: {id}")});
        user.post("process-session", session).await
    };
    user.post("turns", json!({"thread_id": "t", "messages": [{"role": "user", "content": "Hello"}]})).await;
    stage("discarded").await;
    user.delete("staged").await;
    stage("staged").await;
    is_down.store(true, Ordering::Relaxed);
    send(&user, 2).await;
    is_down.store(false, Ordering::Relaxed);
    let states = async || column(&user.get("sessions").await["sessions"], "state");
    eventually(async || states().await[2] != "pending").await;
    assert_eq!(states().await, ["pending", "staged", "staged", "pending"]);
}

#[tokio::test]
async fn health_recovers_with_nothing_left_to_distil() {
    let model = Model::start().await;
    let app = App::with_model(&model, &HEALS);
    model.script(down);
    let user = app.known_user("u").await;
    send(&user, 1).await;
    user.post("undo", json!({"session_id": "1"})).await;
    assert_eq!(app.get("/health").await["status"], "degraded");
    model.script(sound);
    eventually(async || app.get("/health").await["status"] == "healthy").await;
}

#[tokio::test]
async fn a_session_that_a_firewall_stops_holds_back_no_other() {
    let faults: [fn() -> Answer; 2] = [|| Answer::Status(403, "blocked"), || Answer::Disconnect];
    for fault in faults {
        let model = Model::start().await;
        let app = App::with_model(&model, &HEALS);
        model.script(move |call| if call.prompt().contains("day 1.") { fault() } else { sound(call) });
        let user = app.known_user("u").await;
        assert_eq!((send(&user, 1).await, send(&user, 2).await), (500, 200));
        assert_eq!(app.get("/health").await["status"], "healthy");
    }
}

#[tokio::test]
async fn an_overload_that_lets_small_requests_through_is_an_outage_and_no_error_is_passed_on() {
    let model = Model::start().await;
    let app = App::with_model(&model, &HEALS);
    model.script(|call| match call.step.as_str() {
        "probe" => sound(call),
        _ => Answer::Status(503, "overloaded by quillfern"),
    });
    let user = app.known_user("u").await;
    assert_eq!((send(&user, 1).await, send(&user, 2).await), (500, 500));
    assert_eq!(app.get("/health").await["status"], "degraded");
    let error = user.get("sessions").await["sessions"][1]["error"].to_string();
    assert!(error.contains("HTTP 503") && !error.contains("quillfern"), "{error}");
    model.script(sound);
    assert_eq!(send(&user, 3).await, 200);
    assert_eq!(distilled(&user), ["1", "2", "3"]);
}

#[tokio::test]
async fn what_was_sent_to_be_staged_is_committed_only_on_request() {
    let model = Model::start().await;
    let app = App::with_model(&model, &HEALS);
    model.script(down);
    let (waits, commits) = (app.known_user("waits").await, app.known_user("commits").await);
    for user in [&waits, &commits] {
        user.try_post("process-session", json!({"session_id": "s", "memory_input": "User: Hello"})).await;
    }
    commits.post("commit-session", json!({"session_id": "s"})).await;
    model.script(sound);
    let state = async |user: &User<'_>| user.get("sessions").await["sessions"][0]["state"].take();
    eventually(async || state(&commits).await == "distilled" && state(&waits).await == "staged").await;

    waits.delete("staged").await;
    app.send(app.request(Method::POST, "/server/reprocess")).await;
    eventually(async || app.get("/server/jobs?status=completed").await["jobs"][0]["kind"] == "reprocess")
        .await;
    assert_eq!(state(&waits).await, "pending");
}

#[tokio::test]
async fn a_probe_that_is_refused_for_its_own_sake_ends_the_outage() {
    let model = Model::start().await;
    let app = App::with_model(&model, &HEALS);
    model.script(down);
    let user = app.known_user("u").await;
    send(&user, 1).await;
    user.post("undo", json!({"session_id": "1"})).await;
    model.script(|_| Answer::Status(400, "'max_tokens' is too large for the maximum context length"));
    eventually(async || app.get("/health").await["status"] == "healthy").await;
    assert_eq!(model.calls().len(), 1);
}
