//! Nodes that die or stall, and shared parts that are down.

use reqwest::Method;

use crate::site::{Site, note_the_visit, visit};
use crate::support::{Answer, App, Mood, Value, assert_holds, column, eventually, json};
use crate::{Hold, completion, queue, session};

#[tokio::test(flavor = "multi_thread")]
async fn sessions_land_once_and_in_order_though_one_node_is_killed_and_another_frozen() {
    let site = Site::start().await;
    let mut nodes = ["killed", "frozen", "sound"].map(|name| site.node(name, &[]));
    // More users than two nodes have room for, so that each node takes some.
    let (users, places) = (Vec::from_iter((0..9).map(|n| format!("u{n}"))), ["Oslo", "Bern", "Riga", "Lima"]);
    let (hold, mut jobs) = (Hold::on(&site, None), Vec::new());
    for (number, id) in users.iter().enumerate() {
        nodes[number % 3].known_user(id).await;
        for (turn, place) in places[..3].iter().enumerate() {
            jobs.push((id, queue(&nodes[(number + turn) % 3].user(id), place).await));
        }
    }
    hold.has_caught(3).await;
    nodes[0].kill();
    nodes[1].signal("STOP");
    hold.release();
    for (id, job) in &jobs {
        completion(&nodes[2].user(id), job).await;
    }

    // It wakes with the model's answers in hand, for sessions that others have distilled.
    nodes[1].signal("CONT");
    nodes[0].restart(&[]);
    for (number, id) in users.iter().enumerate() {
        nodes[number % 2].user(id).post("process-and-commit", session(places[3])).await;
    }
    for id in &users {
        assert_eq!(site.distilled(id), places);
        let head = site.remote.git(&["rev-parse", &format!("user/{id}")]);
        let mut recalled = Vec::new();
        for node in &nodes {
            assert_eq!(node.user(id).facts("").await[1..], places.map(|place| format!("Visited {place}")));
            recalled.push(node.user(id).post("retrieve", json!({"query": "Where have I visited?"})).await);
        }
        assert_eq!(recalled[0]["commit"], head.trim());
        assert!(recalled.iter().all(|recall| *recall == recalled[0]));
    }
    assert_eq!(site.remote.git(&["fsck", "--strict", "--no-dangling"]), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn with_temporal_down_jobs_are_refused_and_accepted_ones_outlive_even_its_data() {
    let mut site = Site::start().await;
    let (node, hold) = (
        site.node("a", &[("THREAD_MAX_TURNS", "1"), ("PREFERENCE_NORMALIZER_MODE", "deterministic")]),
        Hold::on(&site, None),
    );
    let user = node.known_user("ada").await;
    let jobs = [queue(&user, "Oslo").await, queue(&user, "Bern").await];
    hold.has_caught(1).await;

    site.temporal.lose_its_data();
    assert_unavailable(user.try_post("process-and-commit?sync=false", session("Riga")).await, "Temporal");
    eventually(async || node.get("/health").await["status"] == "degraded").await;
    assert_eq!(readiness(&node).await, 200);
    let turn = json!({"role": "user", "content": visit("Lima")});
    node.user("bo").post("turns", json!({"thread_id": "t", "messages": [turn]})).await;
    assert_holds(&user.recall("Oslo").await, "<Oslo>");
    assert_holds(&site.node("started meanwhile", &[]).user("ada").recall("Bern").await, "<Bern>");

    site.temporal.start().await;
    hold.release();
    for job in &jobs {
        completion(&user, job).await;
    }
    eventually(async || node.get("/health").await["status"] == "healthy").await;
    eventually(async || site.distilled("bo") == ["t-1"]).await;
    user.post("process-and-commit", session("Riga")).await;
    assert_eq!(site.distilled("ada"), ["Oslo", "Bern", "Riga"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn with_the_remote_down_requests_are_refused_and_accepted_jobs_wait_for_it() {
    let site = Site::start().await;
    let (node, hold) = (site.node("a", &[]), Hold::on(&site, None));
    let user = node.known_user("ada").await;
    let job = queue(&user, "Oslo").await;
    hold.has_caught(1).await;

    site.remote.mood.send_replace(Mood::Down);
    hold.release();
    for (route, body) in [
        ("process-and-commit", session("Bern")),
        ("facts", json!({"content": "Is lost"})),
        ("turns", json!({"thread_id": "t", "messages": [{"role": "user", "content": "Hello"}]})),
        ("retrieve", json!({"query": "Oslo"})),
    ] {
        assert_unavailable(user.try_post(route, body).await, "git remote");
    }
    assert_unavailable(user.call(Method::GET, "onboard-status", Value::Null).await, "git remote");
    assert_eq!(readiness(&node).await, 503);
    eventually(async || node.log.lock().unwrap().contains("the job is handed back")).await;

    site.remote.mood.send_replace(Mood::Slow);
    eventually(async || {
        user.try_post("facts", json!({"content": "Is lost"})).await.1.to_string().contains("no answer")
    })
    .await;
    site.remote.mood.send_replace(Mood::Up);
    eventually(async || readiness(&node).await == 200).await;
    completion(&user, &job).await;
    assert_eq!(user.facts("").await, ["Keeps bees", "Visited Oslo"]);
    assert_eq!(site.distilled("ada"), ["Oslo"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_emptied_remote_does_not_empty_the_caches() {
    let site = Site::start().await;
    let node = site.node("a", &[]);
    let head = node.known_user("ada").await.head();
    for branch in ["cluster/server", "user/ada"] {
        site.remote.git(&["branch", "-D", branch]);
    }
    assert_unavailable(node.user("ada").try_post("retrieve", json!({"query": "bees"})).await, "restore it");
    assert_eq!(node.user("ada").head(), head);
}

#[tokio::test(flavor = "multi_thread")]
async fn commits_that_the_remote_has_lost_are_put_back() {
    let site = Site::start().await;
    let node = site.node("a", &[]);
    let user = node.known_user("ada").await;
    user.post("facts", json!({"content": "Rows"})).await;
    for loss in [&["update-ref", "refs/heads/user/ada", "user/ada~1"][..], &["branch", "-D", "user/ada"]] {
        site.remote.git(loss);
        assert_eq!(user.facts("").await, ["Keeps bees", "Rows"]);
        assert_eq!(site.remote.git(&["rev-parse", "user/ada"]).trim(), user.head());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_that_refuses_pushes_fails_the_job_or_the_start_and_says_why() {
    let site = Site::start().await;
    let node = site.node("a", &[]);
    let (user, hold) = (node.known_user("ada").await, Hold::on(&site, None));
    let refuse = async {
        hold.has_caught(1).await;
        site.refuse_pushes("[ $1 = refs/heads/user/ada ]");
        hold.release();
    };
    let ((status, reply), ()) = tokio::join!(user.try_post("process-and-commit", session("Oslo")), refuse);
    assert_eq!(status, 500);
    assert_holds(&reply.to_string(), "the remote refused the push");

    site.remote.git(&["config", "receive.denyNonFastForwards", "true"]);
    let second = site.stopped_node("b", &[]);
    let start = second.command().output().unwrap();
    assert_holds(&String::from_utf8_lossy(&start.stderr), "non-fast-forward");
}

#[track_caller]
fn assert_unavailable((status, reply): (u16, Value), part: &str) {
    assert_eq!((status, reply["code"].as_str()), (503, Some("cluster_unavailable")), "{reply}");
    assert_holds(reply["detail"].as_str().unwrap(), part);
}

async fn readiness(node: &App) -> u16 {
    node.send(node.request(Method::GET, "/ready")).await.0
}

#[tokio::test(flavor = "multi_thread")]
async fn sessions_that_an_outage_left_pending_land_once_and_in_order_with_nobody_asking() {
    let site = Site::start().await;
    let settings = [("DISTIL_PENDING", "true"), ("LLM_MAX_RETRIES", "0")];
    let mut nodes = ["killed", "one", "two"].map(|name| site.node(name, &settings));
    let places = ["Oslo", "Bern", "Riga"];
    site.model.script(|_| Answer::Status(503, "down"));
    nodes[0].known_user("u").await;
    for place in places {
        assert_eq!(nodes[0].user("u").try_post("process-and-commit", session(place)).await.0, 500);
    }
    nodes[0].kill();
    site.model.script(note_the_visit);
    eventually(async || site.distilled("u").len() == places.len()).await;
    assert_eq!(site.distilled("u"), places);
    let failed = nodes[1].get("/server/jobs?status=failed&user_id=u").await["jobs"].take();
    assert_eq!(column(&failed, "kind").iter().filter(|kind| *kind == "process_and_commit").count(), 3);
}
