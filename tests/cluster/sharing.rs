//! What one node was told, every node knows.

use futures_util::future::join_all;
use reqwest::Method;

use crate::site::Site;
use crate::support::{Answer, App, Receiver, assert_holds, column, eventually, files_holding, json};
use crate::{completion, queue, session};

#[tokio::test(flavor = "multi_thread")]
async fn writes_on_one_node_are_read_on_another_at_once() {
    let site = Site::start().await;
    let nodes = ["a", "b"].map(|name| site.node(name, &[("THREAD_MAX_TURNS", "2")]));
    let [here, there] = [nodes[0].known_user("adalind").await, nodes[1].user("adalind")];
    assert_eq!(nodes[0].get("/health").await["executor_type"], "TemporalExecutor");

    assert_eq!(here.post("process-session", session("Oslo")).await["state"], "staged");
    assert_eq!(there.facts("").await, ["Keeps bees", "Visited Oslo"]);
    assert_eq!(site.distilled("adalind"), [""; 0]);
    there.post("commit-session", json!({"session_id": "Oslo"})).await;
    assert_eq!(site.distilled("adalind"), ["Oslo"]);

    for (user, id, content) in
        [(&here, "1", "Hello"), (&there, "1", "Hello"), (&there, "2", "I went to <Bern>")]
    {
        let message = json!({"role": "user", "content": content, "id": id});
        user.post("turns", json!({"thread_id": "chat", "messages": [message]})).await;
    }
    eventually(async || here.facts("").await.contains(&"Visited Bern".to_owned())).await;
    assert_eq!(here.get("sessions/chat-1").await.to_string().matches("Hello").count(), 1);

    there.post("undo", json!({"session_id": "Oslo"})).await;
    assert_eq!(here.facts("").await, ["Keeps bees", "Visited Bern"]);
    assert!(!here.worktree().exists());
    for secret in ["adalind", "Oslo", "bees"] {
        assert_eq!(files_holding(site.temporal.folder(), secret), [""; 0].map(std::path::PathBuf::from));
    }
    assert!(!files_holding(site.temporal.folder(), "DiffmemErrand").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_that_race_on_three_nodes_all_land() {
    let site = Site::start().await;
    let nodes = ["a", "b", "c"].map(|name| site.node(name, &[]));
    let write = async |number: usize| {
        nodes[number % 3].user("ada").post("facts", json!({"content": format!("Fact {number}")})).await
    };
    join_all((0..12).map(write)).await;
    for node in &nodes {
        assert_eq!(node.user("ada").facts("").await.len(), 12);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_holds_and_is_revoked_on_every_node() {
    let site = Site::start().await;
    let [a, b] = ["a", "b"].map(|name| site.node(name, &[("API_KEY", "admin")]));
    let call = async |node: &App, method, path: &str, key: &str| {
        node.send(node.request(method, path).bearer_auth(key)).await
    };
    assert!(call(&a, Method::PUT, "/memory/ada", "admin").await.0 < 300);
    let issue =
        a.request(Method::POST, "/server/tokens").bearer_auth("admin").json(&json!({"user_id": "ada"}));
    let (_, issued) = a.send(issue).await;
    let token = issued["token"].as_str().unwrap();
    assert_eq!(call(&b, Method::GET, "/memory/ada/facts", token).await.0, 200);
    assert_eq!(call(&b, Method::GET, "/memory/bo/facts", token).await.0, 403);
    let listed = call(&b, Method::GET, "/server/tokens", "admin").await.1;
    let path = format!("/server/tokens/{}", column(&listed["tokens"], "id")[0]);
    assert_eq!(call(&b, Method::DELETE, &path, "admin").await.0, 200);
    assert_eq!(call(&a, Method::GET, "/memory/ada/facts", token).await.0, 401);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_runs_the_jobs_of_a_node_that_runs_none() {
    let (site, receiver) = (Site::start().await, Receiver::start(500).await);
    let front = site.node("front", &[("CLUSTER_RUN_JOBS", "false"), ("MAX_QUEUED_JOBS_PER_USER", "2")]);
    let (user, mut asked) = (front.known_user("ada").await, session("Oslo"));
    asked["callback_url"] = receiver.url.clone().into();
    let first = user.post("process-and-commit?sync=false", asked).await["job_id"].take();
    let second = queue(&user, "Bern").await;
    assert_eq!(user.try_post("process-and-commit", session("Riga")).await.0, 429);
    assert!(site.model.calls().is_empty());

    let mut worker = site.stopped_node("worker", &[]);
    worker.spawn("worker");
    assert_eq!(completion(&user, &second).await["result"]["changes"]["added"], 1);
    eventually(async || !receiver.received().is_empty()).await;
    *receiver.status.lock().unwrap() = 200;
    let route = format!("jobs/{}", first.as_str().unwrap());
    eventually(async || user.get(&route).await["job"]["callback"]["status"] == "delivered").await;
    assert!(receiver.received().iter().all(|(_, job)| job["job_id"] == first));

    site.model.script(|_| Answer::Status(400, "no such model"));
    let (status, reply) = user.try_post("process-and-commit", session("Riga")).await;
    assert_eq!((status, reply["code"].as_str()), (500, Some("model_failed")));
    assert_holds(reply["detail"].as_str().unwrap(), "no such model");
    worker.signal("TERM");
    worker.assert_exits_cleanly().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn each_node_embeds_for_itself_and_erases_its_own_index() {
    let site = Site::start().await;
    let nodes = ["a", "b"].map(|name| site.node(name, &crate::support::embedder::settings()));
    nodes[0]
        .known_user("ada")
        .await
        .post("facts", json!({"entity": "Rolf", "content": "Drives a Skoda"}))
        .await;
    let indexes = |node: &App| {
        let files = walkdir::WalkDir::new(node.data()).into_iter().flatten();
        files.filter(|file| file.path().ends_with("diffmem-vectors/ada")).count()
    };
    for node in &nodes {
        node.user("ada").indexed().await;
        assert_holds(&node.user("ada").recall("Who has a car?").await, "Skoda");
        assert_eq!(indexes(node), 1);
    }
    nodes[0].user("ada").delete("").await;
    eventually(async || nodes.iter().all(|node| indexes(node) == 0)).await;
}
