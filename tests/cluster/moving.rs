//! From one node to a cluster, and from a backup to a new cluster.

use reqwest::Method;

use crate::site::Site;
use crate::support::{Answer, App, Remote, assert_holds, json};
use crate::{completion, queue, session};

#[tokio::test(flavor = "multi_thread")]
async fn join_copies_users_tokens_and_unfinished_jobs() {
    let site = Site::start().await;
    let mut single = App::with_model(&site.model, &[]);
    single.known_user("ada").await.post("process-session", session("Oslo")).await;
    single.known_user("zoë b").await;
    single.restart(&[("API_KEY", "admin")]);
    let issue = single.request(Method::POST, "/server/tokens").json(&json!({"user_id": "ada"}));
    let token = single.send(issue.bearer_auth("admin")).await.1["token"].take();
    single.restart(&[("API_KEY", "")]);
    site.model.script(|_| Answer::Hang);
    let job = queue(&single.user("ada"), "Bern").await;
    single.kill();
    site.model.script(crate::site::note_the_visit);

    site.configure(&mut single);
    assert_holds(&refusal(&single, "serve"), "diffmem join");
    let copied = single.command().arg("join").output().unwrap();
    assert_holds(&String::from_utf8_lossy(&copied.stdout), "2 user(s), 1 token(s) and 1 unfinished");
    assert_holds(&refusal(&single, "join"), "already");

    let mut node = site.node("a", &[]);
    completion(&node.user("ada"), &job).await;
    assert_eq!(node.user("ada").facts("").await, ["Keeps bees", "Visited Oslo", "Visited Bern"]);
    assert_eq!(node.user("zoë b").facts("").await, ["Keeps bees"]);
    node.restart(&[("API_KEY", "admin")]);
    let request = node.user("ada").request(Method::GET, "facts").bearer_auth(token.as_str().unwrap());
    assert_eq!(node.send(request).await.0, 200);

    node.kill();
    node.set(&[("EXECUTOR", "inline")]);
    assert_holds(&refusal(&node, "serve"), "is a cluster's cache");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_cluster_restores_itself_from_the_backup() {
    let (site, backup) = (Site::start().await, Remote::start().await);
    let single = App::start(&backup.settings());
    let head = single.known_user("ada").await.head();
    assert_eq!(single.sync().await.0, 200);
    drop(single);

    let _restorer = site.node("a", &backup.settings());
    assert_eq!(site.remote.git(&["rev-parse", "user/ada"]).trim(), head);
    assert_eq!(site.node("b", &[]).user("ada").facts("").await, ["Keeps bees"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_is_pointed_at_another_cluster_leaves_it_alone() {
    let (ours, theirs) = (Site::start().await, Site::start().await);
    drop((theirs.node("theirs", &[]), ours.node("first", &[])));
    let (mut node, before) = (ours.node("second", &[]), theirs.remote.git(&["for-each-ref"]));
    node.kill();
    theirs.configure(&mut node);
    assert_holds(&refusal(&node, "serve"), "another cluster");
    assert_eq!(theirs.remote.git(&["for-each-ref"]), before);
}

fn refusal(app: &App, command: &str) -> String {
    let output = app.command().arg(command).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8_lossy(&output.stderr).into_owned()
}
