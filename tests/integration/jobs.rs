//! The queue under load, crashes and stops, and its callbacks.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use diffmem::{Config, Memory, NewFact, UserId};
use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

fn numbered(number: usize) -> Value {
    json!({"session_id": format!("s{number}"), "memory_input": format!("I counted <{number}> sheep")})
}

fn counting(call: &Call) -> Answer {
    let prompt = call.prompt();
    let said = prompt.split_once("I counted <").and_then(|(_, rest)| rest.split_once('>')).unwrap().0;
    match call.step.as_str() {
        "identify" => identified(&[], true).into(),
        _ => updates(json!([append(&format!("Counted {said}"), &format!("counted <{said}> sheep"))])),
    }
}

async fn queue(user: &User<'_>, body: Value) -> String {
    format!("jobs/{}", user.post("process-and-commit?sync=false", body).await["job_id"].as_str().unwrap())
}

#[tokio::test]
async fn fifty_jobs_land_once_and_in_order_through_repeated_kills() {
    let model = Model::start().await;
    model.script(|_| Answer::Hang);
    let mut app = App::with_model(&model, &[]);
    let mut polls = Vec::new();
    for id in ["a", "b"] {
        let user = app.known_user(id).await;
        for number in 0..25 {
            polls.push((id, queue(&user, numbered(number)).await));
        }
    }
    app.kill();
    model.script(counting);
    for calls in [10, 30, 55] {
        app.restart(&[]);
        eventually(async || model.calls().len() >= calls).await;
    }
    app.restart(&[]);
    for (id, poll) in &polls {
        eventually(async || app.user(id).get(poll).await["job"]["status"] == "completed").await;
    }
    for user in ["a", "b"].map(|id| app.user(id)) {
        assert_eq!(
            user.facts("").await[1..],
            (0..25).map(|number| format!("Counted {number}")).collect::<Vec<_>>()
        );
        assert_eq!(user.git(&["log", "--grep=^Session .* |", "--oneline"]).lines().count(), 25);
        user.assert_sound();
    }
}

#[tokio::test]
async fn reads_are_answered_while_sixteen_writes_wait_for_the_model() {
    let model = Model::start().await;
    model.script(|_| Answer::Hang);
    let app = App::with_model(&model, &[]);
    let users =
        join_all((0..16).map(|number| format!("u{number}")).map(async |id| app.known_user(&id).await)).await;
    let writes = join_all(users.iter().map(|user| user.post("process-and-commit", numbered(1))));
    let reads = async {
        eventually(async || model.calls().len() == 16).await;
        assert_eq!(app.get("/health").await["status"], "healthy");
        assert_eq!(app.get("/ready").await["status"], "ready");
        for user in &users {
            assert_holds(&user.recall("sheep").await, "sheep");
            assert_holds(&user.run("git log --oneline").await.0, "Transcript s1");
            user.get("user-entity").await;
        }
    };
    tokio::select! {
        _ = writes => panic!("the model never answers"),
        () = reads => {}
    }
}

#[tokio::test]
async fn a_full_queue_refuses_before_anything_is_stored() {
    let model = Model::start().await;
    model.script(|_| Answer::Hang);
    let mut app = App::with_model(&model, &[("MAX_QUEUED_JOBS_PER_USER", "2"), ("MAX_QUEUED_JOBS", "3")]);
    let (a, b) = (app.known_user("a").await, app.known_user("b").await);
    for _ in 0..5 {
        assert_eq!(app.user("nobody").try_post("process-and-commit", numbered(0)).await.0, 404);
    }
    queue(&a, numbered(1)).await;
    let last = queue(&a, numbered(2)).await;
    let refused =
        app.request(Method::POST, "/memory/a/process-and-commit").json(&numbered(3)).send().await.unwrap();
    assert_eq!((refused.status().as_u16(), refused.headers()["retry-after"].to_str().unwrap()), (429, "10"));
    assert_eq!(column(&a.get("sessions").await["sessions"], "session_id"), ["s1", "s2"]);
    queue(&b, numbered(1)).await;
    assert_holds(
        &b.try_post("reprocess", Value::Null).await.1.to_string(),
        "The server has 3 unfinished jobs",
    );

    model.script(counting);
    app.restart(&[]);
    let a = app.user("a");
    eventually(async || a.get(&last).await["job"]["status"] == "completed").await;
    a.post("process-and-commit", numbered(3)).await;
}

#[tokio::test]
async fn sigterm_lets_quick_jobs_finish_and_parks_the_rest() {
    let (model, gate) = (Model::start().await, Arc::new(tokio::sync::Semaphore::new(0)));
    let held = gate.clone();
    model.script(move |call| {
        let (held, answer) =
            (held.clone(), if call.prompt().contains("<1>") { counting(call) } else { Answer::Hang });
        Answer::Later(Box::pin(async move { held.acquire().await.map_or(answer, |_| Answer::Hang) }))
    });
    let mut app = App::with_model(&model, &[]);
    let (quick, stuck) = (app.known_user("quick").await, app.known_user("stuck").await);
    let stop = async {
        eventually(async || model.calls().len() == 2).await;
        app.signal("TERM");
        gate.close();
    };
    let (finished, (status, parked), ()) = tokio::join!(
        quick.post("process-and-commit", numbered(1)),
        stuck.try_post("process-and-commit", numbered(2)),
        stop
    );
    assert_eq!(
        (&finished["state"], status, &parked["code"]),
        (&json!("distilled"), 503, &json!("job_parked"))
    );
    app.assert_exits_cleanly().await;

    model.script(counting);
    app.restart(&[]);
    let poll = parked["detail"].as_str().unwrap().rsplit(' ').next().unwrap();
    eventually(async || app.get(poll).await["job"]["status"] == "completed").await;
    assert_eq!(app.user("stuck").facts("").await, ["Keeps bees", "Counted 2"]);
}

#[tokio::test]
async fn a_callback_is_retried_across_a_crash_and_reports_failure_too() {
    let (model, receiver) = (Model::start().await, Receiver::start(500).await);
    let mut app = App::with_model(&model, &[]);
    let mut body = numbered(1);
    body["callback_url"] = receiver.url.as_str().into();
    let poll = queue(&app.known_user("u").await, body).await;
    eventually(async || app.user("u").get(&poll).await["job"]["callback"]["attempts"] == 2).await;
    app.kill();
    *receiver.status.lock().unwrap() = 204;
    app.restart(&[]);
    eventually(async || app.user("u").get(&poll).await["job"]["callback"]["status"] == "delivered").await;
    let mut job = app.user("u").get(&poll).await["job"].take();
    job.as_object_mut().unwrap().remove("callback");
    assert_eq!((&job["status"], &receiver.received().last().unwrap().1), (&json!("failed"), &job));
}

#[tokio::test]
async fn a_callback_is_signed_when_there_is_a_secret() {
    let secret = "whsec_a2VlcHMgYmVlcyBhbmQgcGFkZGxlcyBhIGtheWFr";
    let receiver = Service::start(|_| (200, Value::Null)).await;
    let app = App::start(&[("CALLBACK_SECRET", secret)]);
    let session = json!({"session_id": "s", "memory_input": "Hello", "callback_url": receiver.url});
    let id = queue(&app.known_user("u").await, session).await.replace("jobs/", "");
    eventually(async || !receiver.asked().is_empty()).await;
    let Asked { headers, body, .. } = receiver.asked().remove(0);
    let webhook = standardwebhooks::Webhook::new(secret).unwrap();
    assert!(webhook.verify(body.to_string().as_bytes(), &headers).is_ok());
    assert_eq!((&headers["webhook-id"], &body["job_id"]), (&id.parse().unwrap(), &json!(id)));
}

#[tokio::test]
async fn a_callback_follows_no_redirect() {
    let (app, receiver) = (App::start(&[]), Receiver::start(307).await);
    let user = app.known_user("u").await;
    let reply = user.post("reprocess", json!({"callback_url": receiver.url})).await;
    let poll = format!("jobs/{}", reply["metadata"]["job_id"].as_str().unwrap());
    eventually(async || user.get(&poll).await["job"]["callback"]["status"] == "failed").await;
    assert_eq!(receiver.received().into_iter().map(|(path, _)| path).collect::<Vec<_>>(), ["/done"]);
}

#[tokio::test]
async fn a_users_token_may_call_back_only_to_listed_hosts() {
    let (mut app, receiver) = (App::start(&[]), Receiver::start(200).await);
    app.known_user("u").await;
    app.restart(&[("API_KEY", "k")]);
    let issued = app
        .send(app.request(Method::POST, "/server/tokens").bearer_auth("k").json(&json!({"user_id": "u"})))
        .await
        .1;
    let token = issued["token"].as_str().unwrap();
    for (listed, by_admin, by_token) in [("", 200, 422), ("127.0.0.1", 200, 200), ("app.example", 422, 422)] {
        app.restart(&[("CALLBACK_ALLOWED_HOSTS", listed)]);
        for (key, expected) in [("k", by_admin), (token, by_token)] {
            let request =
                app.request(Method::POST, "/memory/u/reprocess").json(&json!({"callback_url": receiver.url}));
            assert_eq!(app.send(request.bearer_auth(key)).await.0, expected, "{listed}");
        }
    }
}

#[tokio::test]
async fn a_record_expires_after_a_week() {
    let (folder, days) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
    let passed = days.clone();
    let config =
        Config::from_vars([("DATA_DIR", folder.path().to_str().unwrap()), ("RECALL_EMBEDDER", "none")])
            .unwrap();
    let config = config
        .with_clock(move || chrono::Utc::now() + chrono::TimeDelta::days(passed.load(Ordering::SeqCst)));
    let (memory, user) = (Memory::open(&config).await.unwrap(), UserId::new("u").unwrap());
    memory.add_facts(&user, vec![NewFact::new("Sings")], None).await.unwrap();
    let ticket = memory.reprocess(&user).await.unwrap();
    let id = ticket.id().to_owned();
    ticket.wait().await.unwrap();
    assert_eq!(memory.job(&user, &id).await.unwrap().status, "completed");
    days.store(8, Ordering::SeqCst);
    eventually(async || memory.job(&user, &id).await.is_err()).await;
}
