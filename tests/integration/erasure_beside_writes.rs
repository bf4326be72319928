//! An erasure runs beside the user's writes: it loses none of them, and none of them starves it or keeps what it erases.

use std::cell::Cell;

use crate::support::*;

const SECRET: &str = "quillfern";

/// With more commits than a rewrite keeps in memory.
async fn long_history(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    user.post("facts", json!({"content": format!("Has a falcon called {SECRET}")})).await;
    for number in 0..140 {
        user.post(
            "facts",
            json!({"content": format!("Has hive {number}"), "entity": format!("Keeper {}", number % 20)}),
        )
        .await;
    }
    user
}

/// Gives how often `write` ran.
async fn forget_beside(user: &User<'_>, write: impl AsyncFn(usize)) -> usize {
    let is_over = Cell::new(false);
    let forget = async {
        user.post("forget", json!({"text": SECRET})).await;
        is_over.set(true);
    };
    let writes = async {
        let mut count = 0;
        while !is_over.get() {
            write(count).await;
            count += 1;
        }
        count
    };
    tokio::join!(forget, writes).1
}

#[tokio::test]
async fn steady_writes_and_edits_are_all_kept() {
    let app = App::start(&[]);
    let user = long_history(&app).await;
    let count = forget_beside(&user, async |number| {
        user.post("facts", json!({"content": format!("Saw bird {number}")})).await;
        user.session(&format!("s{number}"), "2024-01-01", &format!("User: I heard bird {number}.")).await;
        std::fs::write(user.worktree().join(format!("note{number}.md")), format!("Note {number}\n")).unwrap();
    })
    .await;
    app.sync().await;
    let facts = user.facts("limit=10000").await;
    for number in 0..count {
        assert!(facts.contains(&format!("Saw bird {number}")), "{number} of {count}");
        let session = user.get(&format!("sessions/s{number}")).await;
        assert_holds(session["session"]["transcript"].as_str().unwrap(), "I heard bird");
        assert_eq!(app.git(&["show", &format!("user/u:note{number}.md")]), format!("Note {number}\n"));
    }
    assert_eq!(facts.len(), 141 + count);
    app.assert_nowhere(SECRET);
    user.assert_sound();
}

#[tokio::test]
async fn what_is_learned_from_it_meanwhile_goes_too() {
    let app = App::start(&[]);
    let user = long_history(&app).await;
    user.session("s", "2024-01-01", &format!("User: I fly {SECRET} on the moor.")).await;
    let count = forget_beside(&user, async |number| {
        let quote = format!("I fly {SECRET} on the moor");
        let fact =
            json!({"content": format!("Flies a bird on moor {number}"), "session_id": "s", "quote": quote});
        // Once the words are gone, nothing can rest on them.
        assert!([200, 422].contains(&user.try_post("facts", fact).await.0));
    })
    .await;
    assert!(count > 0);
    assert_lacks(&app.objects(), "Flies a bird");
    app.assert_nowhere(SECRET);
    user.assert_sound();
}

#[tokio::test(flavor = "multi_thread")]
async fn later_jobs_do_not_wait_for_it() {
    let remote = Remote::start().await;
    let app = App::start(&remote.settings());
    let user = app.known_user("u").await;
    user.post("facts", json!({"content": SECRET})).await;
    app.sync().await;
    let job = async |accepted: &Value| {
        user.get(&format!("jobs/{}", accepted["job_id"].as_str().unwrap())).await["job"].take()
    };
    for dry_run in [true, false] {
        // An erasure first asks the backup what it has.
        remote.mood.send_replace(Mood::Slow);
        let accepted = user.post("forget?sync=false", json!({"text": SECRET, "dry_run": dry_run})).await;
        user.session(&format!("s{dry_run}"), "2024-01-01", "User: I row.").await;
        assert_eq!(job(&accepted).await["status"], "running");
        remote.mood.send_replace(Mood::Up);
        eventually(async || job(&accepted).await["status"] == "completed").await;
    }
    assert_eq!(column(&user.get("sessions").await["sessions"], "session_id"), ["strue", "sfalse"]);
    assert_lacks(&app.git(&["log", "-p", "user/u"]), SECRET);
}

#[tokio::test]
async fn steady_saves_of_the_very_file_are_kept_and_bring_nothing_back() {
    let app = App::start(&[]);
    let user = long_history(&app).await;
    let (profile, saved) = (user.worktree().join("u.md"), Cell::new(0));
    forget_beside(&user, async |_| {
        if let Ok(text) = std::fs::read_to_string(&profile) {
            std::fs::write(
                &profile,
                text.replace("- Keeps bees\n", &format!("- Keeps bees\n- Typed line {}\n", saved.get())),
            )
            .unwrap();
            saved.set(saved.get() + 1);
        }
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    })
    .await;
    app.sync().await;
    let typed = user.facts("limit=10000").await.into_iter().filter(|fact| fact.starts_with("Typed line"));
    assert_eq!(typed.count(), saved.get());
    app.assert_nowhere(SECRET);
}

#[tokio::test(flavor = "multi_thread")]
async fn jobs_behind_a_deletion_wait_for_it() {
    let remote = Remote::start().await;
    let app = App::start(&remote.settings());
    let user = app.known_user("u").await;
    app.sync().await;
    remote.mood.send_replace(Mood::Slow);
    user.post("forget?sync=false", json!({"text": "bees"})).await;
    let deleting = app.request(reqwest::Method::DELETE, "/memory/u?sync=false");
    assert_eq!(app.send(deleting).await.0, 200);
    let later = user.post("reprocess?sync=false", Value::Null).await;
    let job = async || {
        user.call(reqwest::Method::GET, &format!("jobs/{}", later["job_id"].as_str().unwrap()), Value::Null)
            .await
            .1["job"]
            .take()
    };
    assert_eq!(job().await["status"], "queued");
    remote.mood.send_replace(Mood::Up);
    eventually(async || job().await["status"] == "failed").await;
    assert_holds(job().await["error"].as_str().unwrap(), "User u not found");
}

#[tokio::test(flavor = "multi_thread")]
async fn when_it_runs_again_after_a_crash_it_leaves_what_was_said_since_and_reports_what_it_erased() {
    let remote = Remote::start().await;
    let mut app = App::start(&remote.settings());
    let user = app.known_user("u").await;
    let fact = user.post("facts", json!({"content": SECRET})).await["fact"]["id"].take();
    let successor = json!({"content": "Grows quillferns", "replaces": fact});
    let successor = user.post("facts", successor).await["fact"]["id"].take();
    let expected = user.post("forget", json!({"text": SECRET, "dry_run": true})).await;
    app.sync().await;
    let (mood, pushed) = (remote.mood.clone(), user.head());
    remote.before("git-receive-pack", move || _ = mood.send_replace(Mood::Slow));
    let id = user.post("forget?sync=false", json!({"text": SECRET})).await["job_id"].take();
    eventually(async || user.head() != pushed).await;
    user.session("s", "2024-01-01", &format!("User: I have a new {SECRET}.")).await;
    app.kill();
    remote.mood.send_replace(Mood::Up);
    app.restart(&[]);
    let user = app.user("u");
    let job = async || user.get(&format!("jobs/{}", id.as_str().unwrap())).await["job"].take();
    eventually(async || job().await["status"] == "completed").await;
    let result = job().await["result"].take();
    for field in ["matches", "commits_rewritten", "facts_erased"] {
        assert_eq!(result[field], expected[field], "{field}");
    }
    assert_eq!(
        [&result["successors"], &result["longer_words"]],
        [&json!([successor]), &json!(["quillferns"])]
    );
    assert_holds(&user.recall(SECRET).await, "I have a new quillfern");
}
