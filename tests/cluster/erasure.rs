//! Forgetting and deleting reach every node, and one that missed it brings nothing back.

use reqwest::Method;

use crate::site::{Site, visit};
use crate::support::{App, Remote, Value, assert_lacks, eventually, files_holding, json};
use crate::{Hold, completion, queue};

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_slept_through_a_forget_does_not_bring_the_text_back() {
    let (site, backup) = (Site::start().await, Remote::start().await);
    let (sleeper, hold) = (site.node("sleeper", &backup.settings()), Hold::on(&site, Some("sleeper")));
    let body = json!({"session_id": "trip", "memory_input": visit("Quillfern")});
    sleeper.known_user("ada").await.post("process-and-commit?sync=false", body).await;
    hold.has_caught(1).await;
    assert_eq!(sleeper.sync().await.0, 200);
    let mut stopped = site.node("stopped", &[("CLUSTER_RUN_JOBS", "false")]);
    stopped.user("ada").recall("Quillfern").await;
    stopped.kill();
    sleeper.signal("STOP");

    let awake = site.node("awake", &backup.settings());
    let forgotten = awake.user("ada").post("forget", json!({"text": "quillfern"})).await;
    assert_eq!((&forgotten["facts_erased"], &forgotten["backup"]), (&json!(1), &json!("replaced")));
    hold.release();
    sleeper.signal("CONT");
    stopped.restart(&[]);
    completion(&sleeper.user("ada"), &queue(&sleeper.user("ada"), "Oslo").await).await;

    for node in [&sleeper, &stopped, &awake] {
        assert_eq!(node.user("ada").facts("").await, ["Keeps bees", "Visited Oslo"]);
        comes_to_lack(node, "quillfern").await;
    }
    assert_eq!(sleeper.sync().await.0, 200);
    for remote in [&site.remote, &backup] {
        assert_lacks(&reachable(remote), "quillfern");
    }
    assert_eq!(backup.git(&["branch", "--format=%(refname:short) %(objectname)"]).trim(), {
        format!("user/ada {}", site.remote.git(&["rev-parse", "user/ada"]).trim())
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_slept_through_a_deletion_does_not_bring_the_user_back() {
    let (site, backup) = (Site::start().await, Remote::start().await);
    let admin = site.node("admin", &[("API_KEY", "admin"), ("CLUSTER_RUN_JOBS", "false")]);
    let issue = admin.request(Method::POST, "/server/tokens").json(&json!({"user_id": "adalind"}));
    assert_eq!(admin.send(issue.bearer_auth("admin")).await.0, 200);
    let (sleeper, hold) = (site.node("sleeper", &backup.settings()), Hold::on(&site, Some("sleeper")));
    sleeper.known_user("bo").await;
    queue(&sleeper.known_user("adalind").await, "Quillfern").await;
    hold.has_caught(1).await;
    assert_eq!(sleeper.sync().await.0, 200);
    sleeper.signal("STOP");

    let awake = site.node("awake", &backup.settings());
    assert_eq!(awake.user("adalind").delete("").await["backup"], "deleted");
    hold.release();
    sleeper.signal("CONT");
    completion(&sleeper.user("bo"), &queue(&sleeper.user("bo"), "Oslo").await).await;
    assert_eq!(sleeper.sync().await.0, 200);

    for node in [&sleeper, &awake] {
        assert_eq!(node.user("adalind").call(Method::GET, "facts", Value::Null).await.0, 404);
        assert_eq!(node.get("/server/tokens").await["tokens"], json!([]));
        for text in ["quillfern", "adalind"] {
            comes_to_lack(node, text).await;
            assert_lacks(&(reachable(&site.remote) + &reachable(&backup)), text);
        }
    }
    assert_eq!(sleeper.known_user("adalind").await.facts("").await, ["Keeps bees"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_an_old_clone_pushes_after_an_erasure_is_removed_again() {
    let site = Site::start().await;
    let node = site.node("a", &[]);
    let user = node.known_user("ada").await;
    user.post("facts", json!({"content": "Visited Quillfern"})).await;
    let (old, git) = (user.head(), |line: &str| site.remote.git(&Vec::from_iter(line.split(' '))));

    user.post("forget", json!({"text": "quillfern"})).await;
    let merge = git(&format!("commit-tree -m Merge -p {old} -p user/ada user/ada^{{tree}}"));
    for pushed in [&old, merge.trim()] {
        git(&format!("update-ref refs/heads/user/ada {pushed}"));
        assert_eq!(user.facts("").await, ["Keeps bees"]);
        assert_lacks(&reachable(&site.remote), "quillfern");
    }

    user.delete("").await;
    git(&format!("update-ref refs/heads/user/ada {old}"));
    assert_eq!(user.call(Method::GET, "facts", Value::Null).await.0, 404);
    assert_lacks(&reachable(&site.remote), "quillfern");
    comes_to_lack(&node, "quillfern").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_from_a_snapshot_brings_no_deleted_user_back() {
    let site = Site::start().await;
    let mut node = site.node("a", &[]);
    node.known_user("adalind").await.post("process-and-commit", crate::session("Quillfern")).await;
    let snapshot = site.remote.git(&["for-each-ref", "--format=update-ref %(refname) %(objectname)"]);
    node.user("adalind").delete("").await;
    node.kill();
    for command in snapshot.lines() {
        site.remote.git(&Vec::from_iter(command.split(' ')));
    }
    node.restart(&[]);
    assert_eq!(node.user("adalind").call(Method::GET, "facts", Value::Null).await.0, 404);
    eventually(async || !reachable(&site.remote).contains("quillfern")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deletion_that_runs_again_spares_whoever_has_the_id_by_then() {
    let site = Site::start().await;
    let (mut killed, front) =
        (site.node("killed", &[]), site.node("front", &[("CLUSTER_RUN_JOBS", "false")]));
    let user = front.known_user("ada").await;
    // The job's end cannot be recorded once the user has gone.
    site.refuse_pushes("echo $1 | grep -q /jobs/ && ! git rev-parse -q --verify user/ada");
    let job = front.send(front.request(Method::DELETE, "/memory/ada?sync=false")).await.1["job_id"].take();
    eventually(async || user.call(Method::GET, "facts", Value::Null).await.0 == 404).await;
    killed.kill();
    user.post("facts", json!({"content": "Is someone else"})).await;
    killed.restart(&[]);
    completion(&user, job.as_str().unwrap()).await;
    assert_eq!(user.facts("").await, ["Is someone else"]);
}

async fn comes_to_lack(node: &App, text: &str) {
    eventually(async || {
        !node.objects().to_lowercase().contains(text) && files_holding(&node.data(), text).is_empty()
    })
    .await;
}

/// In lower case.
fn reachable(remote: &Remote) -> String {
    remote.git(&["log", "--all", "--source", "--patch", "--text"]).to_lowercase()
}
