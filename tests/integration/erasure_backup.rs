//! An erasure reaches the backup, and nothing from before it comes back.

use crate::support::*;

const SECRET: &str = "locker quillfern";

async fn backed_up(remote: &Remote) -> App {
    let app = App::start(&remote.settings());
    app.known_user("other").await;
    app.known_user("u").await.post("facts", json!({"content": SECRET})).await;
    assert_eq!(app.sync().await.0, 200);
    app
}

async fn assert_gone_from_both(app: &App, remote: &Remote) {
    let (status, reply) = app.sync().await;
    assert_eq!(status, 200, "{reply}");
    assert_lacks(&remote.git(&["log", "--all", "-p"]), SECRET);
    app.assert_nowhere(SECRET);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_branch_is_replaced_and_an_old_clone_cannot_bring_the_text_back() {
    let remote = Remote::start().await;
    let app = backed_up(&remote).await;
    let (user, clone) = (app.user("u"), tempfile::tempdir().unwrap());
    remote.git(&["clone", "-qb", "user/u", ".", clone.path().to_str().unwrap()]);
    remote.git(&["branch", "diverged/u/12345678", "user/u"]);
    remote.edit("u", "notes.md", |_| "Only on the remote\n".into());
    assert_eq!(user.post("forget", json!({"text": SECRET})).await["backup"], "replaced");
    assert_eq!(remote.git(&["rev-parse", "user/u"]).trim(), user.head());
    assert_eq!(user.file("notes.md"), "Only on the remote\n");
    assert_gone_from_both(&app, &remote).await;

    git(clone.path(), &["push", "-qf"]);
    assert_gone_from_both(&app, &remote).await;
    git(clone.path(), &["pull", "-q", "--no-rebase", "-X", "theirs", "--allow-unrelated-histories"]);
    git(clone.path(), &["push", "-q"]);
    assert_gone_from_both(&app, &remote).await;
    remote.edit("u", "notes.md", |_| "After the erasure\n".into());
    assert_gone_from_both(&app, &remote).await;
    let restored = App::start(&remote.settings());
    assert_eq!(restored.user("u").facts("status=all").await, ["Keeps bees"]);
    assert_eq!(restored.user("u").file("notes.md"), "After the erasure\n");
    restored.assert_nowhere(SECRET);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_erasure_while_the_remote_is_down_says_so_and_is_finished_later() {
    for is_deletion in [false, true] {
        let remote = Remote::start().await;
        let mut app = backed_up(&remote).await;
        remote.mood.send_replace(Mood::Down);
        let user = app.user("u");
        let done = if is_deletion {
            user.delete("").await
        } else {
            user.post("forget", json!({"text": SECRET})).await
        };
        assert_eq!(done["backup"], "pending");
        assert_holds(done["message"].as_str().unwrap(), "not yet from the backup");
        app.assert_nowhere(SECRET);
        remote.mood.send_replace(Mood::Up);
        app.restart(&[]);
        assert_gone_from_both(&app, &remote).await;
        assert_eq!(
            remote.git(&["branch", "--list", "user/*"]).lines().count(),
            if is_deletion { 1 } else { 2 }
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_that_refuses_is_reported_and_holds_back_nobody_else() {
    let remote = Remote::start().await;
    let app = backed_up(&remote).await;
    remote.git(&["config", "receive.denyNonFastForwards", "true"]);
    assert_eq!(app.user("u").post("forget", json!({"text": SECRET})).await["backup"], "pending");
    app.user("other").post("facts", json!({"content": "Sings"})).await;
    assert_eq!(app.sync().await.0, 502);
    assert_eq!(remote.git(&["rev-parse", "user/other"]).trim(), app.user("other").head());
    assert_eq!(app.user("u").facts("status=all").await, ["Keeps bees"]);
    remote.git(&["config", "receive.denyNonFastForwards", "false"]);
    eventually(async || remote.git(&["rev-parse", "user/u"]).trim() == app.user("u").head()).await;
    assert_gone_from_both(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_branch_that_moves_while_it_is_being_replaced_is_replaced_all_the_same() {
    for request in ["service=git-receive-pack", "/git-receive-pack"] {
        let remote = Remote::start().await;
        let app = backed_up(&remote).await;
        remote.interrupt(request, &["update-ref", "refs/heads/user/u", "user/u~1"]);
        let forgotten = app.user("u").post("forget", json!({"text": SECRET})).await;
        assert_eq!(forgotten["backup"], "replaced", "{forgotten}");
        assert!(remote.was_interrupted());
        assert_eq!(remote.git(&["rev-parse", "user/u"]).trim(), app.user("u").head());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_default_branch_that_cannot_be_deleted_is_emptied() {
    let remote = Remote::start().await;
    let app = backed_up(&remote).await;
    remote.git(&["symbolic-ref", "HEAD", "refs/heads/user/u"]);
    assert_eq!(app.user("u").delete("").await["backup"], "deleted");
    assert_gone_from_both(&app, &remote).await;
    assert_eq!(App::start(&remote.settings()).git(&["branch", "--list"]), "  user/other\n");
    app.known_user("u").await;
    assert_gone_from_both(&app, &remote).await;
    assert_eq!(remote.git(&["rev-parse", "user/u"]).trim(), app.user("u").head());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_volume_from_before_the_erasure_follows_the_backup() {
    let remote = Remote::start().await;
    let mut old = backed_up(&remote).await;
    old.kill();
    let newer = App::start(&remote.settings());
    newer.user("u").post("forget", json!({"text": SECRET})).await;
    old.restart(&[]);
    assert_gone_from_both(&old, &remote).await;
    assert_eq!(old.user("u").head(), newer.user("u").head());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_text_that_only_an_unreachable_remote_has_does_not_come_in_later() {
    let remote = Remote::start().await;
    let app = App::start(&remote.settings());
    let user = app.known_user("u").await;
    app.sync().await;
    remote.mood.send_replace(Mood::Down);
    remote.edit("u", "notes.md", |_| SECRET.into());
    assert_holds(
        &user.post("forget", json!({"text": SECRET})).await["warnings"].to_string(),
        "commits that only it has are dropped",
    );
    remote.mood.send_replace(Mood::Up);
    assert_gone_from_both(&app, &remote).await;
}
