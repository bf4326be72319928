//! Backup and restore, against a real git server. It runs on other threads, since a start waits for it.

mod destination;
mod joining;

use reqwest::Method;

use crate::support::*;

const HEADS: [&str; 2] = ["for-each-ref", "refs/heads/user"];

async fn backed_up(app: &App, remote: &Remote) {
    eventually(async || {
        app.git(&HEADS) == remote.git(&HEADS) && app.get("/health").await["status"] == "healthy"
    })
    .await;
}

async fn standing(app: &App, user: &str) -> Value {
    let report = app.get("/server/backup").await;
    report["users"].as_array().unwrap().iter().find(|standing| standing["user_id"] == user).unwrap().clone()
}

async fn with_one_user() -> (App, Remote) {
    let remote = Remote::start().await;
    let app = App::start(&remote.settings());
    app.known_user("u").await;
    backed_up(&app, &remote).await;
    (app, remote)
}

#[tokio::test(flavor = "multi_thread")]
async fn every_user_is_back_after_the_volume_is_lost() {
    let (remote, model) = (Remote::start().await, Model::start().await);
    let mut app = App::with_model(&model, &remote.settings());
    let long = ":".repeat(200);
    let ids = ["u", "søren@example.org", "urn:u:1", &long];
    for id in ids {
        app.known_user(id).await;
    }
    model.writes(&[("u", "", json!([append("Has an orange kayak", "kayak is orange")]))]);
    app.user("u")
        .post("process-session", json!({"session_id": "s", "memory_input": "My kayak is orange"}))
        .await;
    backed_up(&app, &remote).await;
    let heads = app.git(&HEADS);
    assert!(files_holding(&app.data(), TOKEN).is_empty());

    app.kill();
    std::fs::remove_dir_all(app.data()).unwrap();
    app.restart(&[("RUST_LOG", "trace")]);
    for id in ids {
        assert_eq!(app.user(id).facts("").await[0], "Keeps bees");
    }
    assert_eq!(app.user("u").get("sessions/s").await["session"]["state"], "staged");
    assert_eq!(app.git(&HEADS), heads);
    app.user(ids[1]).assert_sound();
    assert_eq!(app.sync().await.1["synced_users"].as_array().unwrap().len(), 4);
    assert_lacks(&app.log.lock().unwrap(), TOKEN);
    assert!(files_holding(&app.data(), TOKEN).is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_remote_holds_up_no_request_and_then_gets_one_push() {
    let (app, remote) = with_one_user().await;
    remote.mood.send_replace(Mood::Slow);
    let (requests, pushes) = (remote.requests(), remote.pushes());
    app.user("u").post("facts", json!({"content": "Sings"})).await;
    eventually(async || remote.requests() > requests).await;
    for number in 0..20 {
        app.known_user(&format!("u{number}")).await;
    }
    assert_holds(&app.user("u").recall("sings").await, "Sings");
    let waiting = standing(&app, "u").await;
    assert_eq!((&waiting["state"], &waiting["unpushed_commits"]), (&json!("waiting"), &json!(1)));

    remote.mood.send_replace(Mood::Up);
    backed_up(&app, &remote).await;
    // The push that was held, and one for all twenty.
    assert_eq!(remote.pushes() - pushes, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_that_is_down_or_refuses_the_token_shows_everywhere_until_it_is_mended() {
    let (mut app, remote) = with_one_user().await;
    for (token, mood, cause) in
        [(TOKEN, Mood::Down, "503"), ("ghp_wrongwrongwrong", Mood::Up, "refused the token")]
    {
        remote.mood.send_replace(mood);
        app.restart(&[("GITHUB_TOKEN", token)]);
        app.user("u").post("facts", json!({"content": cause})).await;
        let (status, reply) = app.sync().await;
        assert_eq!((status, &reply["code"]), (502, &json!("backup_failed")));
        assert_holds(&reply.to_string(), cause);
        assert_eq!(app.user("u").try_post("webhook/post-commit", Value::Null).await.0, 502);
        assert_holds(&standing(&app, "u").await["last_error"].to_string(), cause);
        let health = app.get("/health").await;
        assert_eq!((&health["status"], &health["backup"]["state"]), (&json!("degraded"), &json!("failing")));
        assert_holds(
            &app.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap(),
            "diffmem_backup_failing 1",
        );
        if token == TOKEN {
            remote.mood.send_replace(Mood::Up);
            backed_up(&app, &remote).await;
        }
    }
    assert_lacks(&app.log.lock().unwrap(), "ghp_");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_server_starts_while_the_remote_is_silent_and_restores_later() {
    let (_, remote) = with_one_user().await;
    remote.mood.send_replace(Mood::Slow);
    let app = App::start(&remote.settings());
    assert_eq!(app.get("/health").await["backup"]["state"], "starting");
    remote.mood.send_replace(Mood::Up);
    backed_up(&app, &remote).await;
    assert_eq!(app.user("u").facts("").await, ["Keeps bees"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn edits_on_either_side_travel_on_the_timer() {
    let (mut app, remote) = with_one_user().await;
    app.restart(&[("BACKUP_INTERVAL_MINUTES", "0.01")]);
    let user = app.user("u");
    let edit = remote.edit("u", "u.md", |text| text.replace("Keeps bees", "Keeps wasps"));
    eventually(async || user.profile().contains("Keeps wasps")).await;
    assert_holds(&user.git(&["rev-list", "HEAD"]), &edit);
    std::fs::write(user.worktree().join("notes.md"), "Mine\n").unwrap();
    eventually(async || remote.git(&["ls-tree", "user/u"]).contains("notes.md")).await;
    assert_eq!(user.fact("Keeps wasps").await["source"], "manual");
    user.assert_sound();
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_on_both_sides_are_merged_when_they_do_not_meet() {
    let (app, remote) = with_one_user().await;
    let second = App::start(&remote.settings());
    second.user("u").post("facts", json!({"entity": "Rolf", "content": "Bakes"})).await;
    backed_up(&second, &remote).await;
    let user = app.user("u");
    user.post("facts", json!({"entity": "Ines", "content": "Is a vet"})).await;
    backed_up(&app, &remote).await;
    assert_eq!(user.facts("").await, ["Keeps bees", "Is a vet", "Bakes"]);
    assert_eq!(user.fact("Bakes").await["source"], "user");
    assert_eq!(user.file("index.md").matches("\n- [[").count(), 2);
    user.assert_sound();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_staged_session_does_not_hide_an_edit_from_the_remote() {
    let (remote, model) = (Remote::start().await, Model::start().await);
    let app = App::with_model(&model, &remote.settings());
    let user = app.known_user("u").await;
    model.writes(&[("u", "", json!([append("Has an orange kayak", "kayak is orange")]))]);
    user.post("process-session", json!({"session_id": "s", "memory_input": "My kayak is orange"})).await;
    backed_up(&app, &remote).await;
    remote.edit("u", "u.md", |text| text.replace("type: human", "type: human\ncolour: red"));
    assert_eq!(app.sync().await.0, 200);
    assert!(
        user.profile().contains("colour: red") && user.profile().contains("orange kayak"),
        "{}",
        user.profile()
    );
    user.assert_sound();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_conflict_is_reported_with_both_sides_kept_and_ends_when_a_person_merges() {
    let (app, remote) = with_one_user().await;
    let theirs = remote.edit("u", "u.md", |text| text.replace("Keeps bees", "Keeps wasps"));
    let user = app.user("u");
    let bees = user.fact("Keeps bees").await["id"].clone();
    let ours = user.post("facts", json!({"content": "Keeps ants", "replaces": bees})).await["commit"].clone();
    app.known_user("other").await;
    let (status, reply) = app.sync().await;
    assert_eq!(status, 502);
    assert_holds(&reply.to_string(), "u has diverged: both sides changed u.md");
    assert_eq!(app.get("/health").await["status"], "degraded");
    assert_eq!(standing(&app, "other").await["state"], "backed_up");
    app.user("other").post("webhook/post-commit", Value::Null).await;
    let diverged = standing(&app, "u").await;
    let side = diverged["side_branch"].as_str().unwrap();
    assert_eq!(remote.git(&["rev-parse", "user/u", side]), format!("{theirs}\n{}\n", ours.as_str().unwrap()));
    assert_eq!(user.facts("").await, ["Keeps ants"]);

    let clone = tempfile::tempdir().unwrap();
    remote.git(&["clone", "-q", "-b", "user/u", ".", clone.path().to_str().unwrap()]);
    git(clone.path(), &["merge", "-q", "-X", "ours", &format!("origin/{side}")]);
    git(clone.path(), &["push", "-q"]);
    assert_eq!(app.sync().await.0, 200);
    assert_eq!(user.facts("").await, ["Keeps wasps"]);
    backed_up(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_user_who_is_created_again_while_the_restore_fails_gets_both_memories() {
    let (_, remote) = with_one_user().await;
    let (before, mut fresh) = (remote.git(&["rev-parse", "user/u"]), App::stopped());
    fresh.restart(&[&remote.settings()[..], &[("GITHUB_TOKEN", "mistyped")]].concat());
    fresh.user("u").post("facts", json!({"facts": [{"content": "Sings"}, {"content": "Keeps bees"}]})).await;
    fresh.restart(&[("GITHUB_TOKEN", TOKEN)]);
    assert_eq!(fresh.sync().await.0, 200);
    assert_eq!(fresh.user("u").facts("as_of=2021-01-01").await, ["Keeps bees"]);
    assert_eq!(fresh.user("u").facts("").await, ["Keeps bees", "Sings"]);
    assert_holds(&remote.git(&["rev-list", "user/u"]), &before);
    fresh.user("u").assert_sound();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_history_is_not_taken_in_and_its_side_branch_troubles_no_other_user() {
    let (app, remote) = with_one_user().await;
    remote.edit("u", ".diffmem/state.json", |_| "{".into());
    assert_holds(&app.sync().await.1.to_string(), "state.json is damaged");
    let user = app.user("u");
    user.post("facts", json!({"content": "Sings"})).await;
    app.sync().await;
    let side = standing(&app, "u").await["side_branch"].as_str().unwrap().to_owned();
    remote.git(&["branch", "-D", &side]);
    app.sync().await;
    assert_eq!(remote.git(&["rev-parse", &side]), user.git(&["rev-parse", "HEAD"]));

    remote.git(&["branch", "-f", &side, "user/u"]);
    remote.mood.send_replace(Mood::Down);
    user.post("facts", json!({"content": "Rows"})).await;
    app.known_user("other").await;
    remote.mood.send_replace(Mood::Up);
    eventually(async || standing(&app, "other").await["state"] == "backed_up").await;
    eventually(async || standing(&app, "u").await["last_error"].to_string().contains(&side)).await;
    assert_eq!(user.facts("").await, ["Keeps bees", "Sings", "Rows"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_users_damaged_object_does_not_hold_back_the_others() {
    let (remote, mut app) = (Remote::start().await, App::start(&[]));
    app.known_user("a").await;
    app.known_user("b").await;
    let id = app.git(&["rev-parse", "user/a:a.md"]);
    let object = app.data().join(format!("storage/objects/{}/{}", &id[..2], id[2..].trim()));
    std::fs::remove_file(&object).unwrap();
    std::fs::write(object, "").unwrap();
    app.restart(&remote.settings());
    eventually(async || standing(&app, "b").await["state"] == "backed_up").await;
    assert_eq!(standing(&app, "a").await["state"], "refused");

    std::fs::remove_file(app.data().join("storage/refs/heads/user/a")).unwrap();
    backed_up(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_conflict_with_a_staged_session_leaves_a_side_to_merge() {
    let (remote, mut app) = (Remote::start().await, App::on_volume("personal"));
    app.restart(&remote.settings());
    backed_up(&app, &remote).await;
    remote.edit("teo-42", "teo-42.md", |text| text.replace("Lives in Valparaíso", "Lives in Talca"));
    assert_eq!(app.sync().await.0, 502);
    let side = standing(&app, "teo-42").await["side_branch"].as_str().unwrap().to_owned();
    assert_holds(&remote.git(&["show", &format!("{side}:teo-42.md")]), "Lives in Viña del Mar");
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn a_push_refused_over_one_branch_does_not_hold_back_the_others() {
    use std::os::unix::fs::PermissionsExt;
    let remote = Remote::start().await;
    let hook = remote.path().join("hooks/pre-receive");
    std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
    std::fs::write(
        &hook,
        "#!/bin/sh\ngrep -q user/c || exit 0\necho 'error: GH013: Rule violations'\nexit 1\n",
    )
    .unwrap();
    std::fs::set_permissions(&hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut app = App::start(&[]);
    for id in ["a", "b", "c", "d", "e"] {
        app.known_user(id).await;
    }
    app.restart(&remote.settings());
    eventually(async || remote.git(&HEADS).lines().count() == 4).await;
    assert_holds(&app.sync().await.1.to_string(), "user/c: the remote refused the push");
    assert_eq!(standing(&app, "c").await["state"], "refused");
    assert_holds(&standing(&app, "c").await["last_error"].to_string(), "GH013: Rule violations");

    std::fs::remove_file(hook).unwrap();
    backed_up(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_push_that_is_too_large_goes_in_groups_and_holds_back_only_the_user_who_does_not_fit() {
    let remote = Remote::start().await;
    remote.git(&["config", "receive.maxInputSize", "30000"]);
    let mut app = App::start(&[]);
    let mut random = fastrand::Rng::with_seed(1);
    for (id, lines) in [("a", 300), ("b", 300), ("c", 3000), ("d", 300), ("e", 300)] {
        let noise: String = (0..lines).map(|_| format!("{} {}\n", random.u64(..), random.u64(..))).collect();
        assert_eq!(app.known_user(id).await.put_file("noise.md", &noise).await.0, 200);
    }
    app.restart(&remote.settings());
    eventually(async || remote.git(&HEADS).lines().count() == 4).await;
    assert_holds(&app.sync().await.1.to_string(), "pack exceeds maximum allowed size");
    assert_eq!(standing(&app, "c").await["state"], "refused");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_user_name_in_the_address_is_sent_as_bitbucket_wants() {
    let remote = Remote::start().await;
    let address = |user: &str| remote.url.replace("://", &format!("://{user}@"));
    let mut app =
        App::start(&[&remote.settings()[..], &[("GITHUB_REPO_URL", &address("someone-else"))]].concat());
    app.known_user("u").await;
    assert_holds(&app.sync().await.1.to_string(), "refused the token");
    app.restart(&[("GITHUB_REPO_URL", &address("x-access-token"))]);
    backed_up(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_push_that_loses_a_race_is_no_refusal() {
    let (app, remote) = with_one_user().await;
    let storage = app.data().join("storage");
    let edit = remote.edit("u", "notes.md", |_| "From a person\n".into());
    remote.git(&["update-ref", "refs/heads/user/u", "user/u~1"]);
    let another_node = ["fetch", "-q", storage.to_str().unwrap(), "user/u:user/u"];
    for (fact, winner) in
        [("Sings", &["update-ref", "refs/heads/user/u", &edit][..]), ("Rows", &another_node)]
    {
        remote.interrupt("/git-receive-pack", winner);
        app.user("u").post("facts", json!({"content": fact})).await;
        assert_eq!(app.sync().await.0, 200);
        assert!(remote.was_interrupted());
        assert_eq!(remote.git(&HEADS), app.git(&HEADS));
    }
    assert_eq!(app.user("u").file("notes.md"), "From a person\n");
    assert_lacks(&app.log.lock().unwrap(), r#""refused":1"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_branch_that_is_replaced_during_a_fetch_fails_no_round() {
    let (app, remote) = with_one_user().await;
    remote.edit("u", "notes.md", |_| "Taken back\n".into());
    remote.interrupt("/git-upload-pack", &["update-ref", "refs/heads/user/u", "user/u~1"]);
    let (status, reply) = app.sync().await;
    assert_eq!(status, 200, "{reply}");
    assert!(remote.was_interrupted());
    assert_eq!(remote.git(&HEADS), app.git(&HEADS));
}

#[tokio::test(flavor = "multi_thread")]
async fn stopping_pushes_what_the_rate_had_held_back() {
    let remote = Remote::start().await;
    let url = format!("file://{}", remote.path().display());
    let mut app = App::start(&[
        ("BACKUP_BACKEND", "github"),
        ("GITHUB_REPO_URL", &url),
        ("BACKUP_PUSHES_PER_MINUTE", "1"),
    ]);
    app.known_user("u").await;
    backed_up(&app, &remote).await;
    app.known_user("later").await;
    app.signal("TERM");
    app.assert_exits_cleanly().await;
    assert_eq!(remote.git(&HEADS), app.git(&HEADS));
}
