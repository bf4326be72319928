//! The day on which a thing counts as said.

use chrono::{Days, Utc};

use crate::support::*;

fn said(id: &str, words: &str, timestamp: impl Into<Value>) -> Value {
    json!({"role": "user", "id": id, "content": words, "timestamp": timestamp.into()})
}

fn days_ahead(days: u64) -> String {
    (Utc::now().date_naive() + Days::new(days)).to_string()
}

async fn recall_as_of(user: &User<'_>, query: &str, day: &str) -> String {
    user.post("retrieve", json!({"query": query, "as_of": day})).await["text"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn each_turn_of_a_batch_has_its_own_day() {
    let app = App::start(&[]);
    let user = app.user("u");
    let batch = json!({"thread_id": "t", "messages": [
        {"role": "system", "id": "0", "content": "Be brief."},
        said("1", "My favourite colour is teal. I row a skiff.", "2023-04-01T10:00:00Z"),
        {"role": "assistant", "id": "2", "content": "A fine skiff."},
        said("3", "My favourite colour is red. I sold the skiff.", 1_750_000_000),
        said("4", "My favourite colour is pink.", "1 May 2024"),
    ]});
    let added = user.post("turns", batch.clone()).await;
    assert_eq!(added["added"], 5);
    assert_eq!(
        column(&user.get("sessions").await["sessions"], "date"),
        ["2023-04-01", "2024-05-01", "2025-06-15"]
    );
    assert_eq!(user.facts("").await, ["User favorite color is red."]);
    assert_eq!(user.facts("as_of=2024-06-01").await, ["User favorite color is pink."]);
    assert_eq!(user.fact("User favorite color is teal.").await["timestamp"], "2023-04-01");
    assert_holds(&user.recall("skiff").await, "## 2025-06-15\nUser: My favourite colour is red.");
    let earlier = recall_as_of(&user, "skiff", "2024-01-01").await;
    assert_holds(&earlier, "A fine skiff");
    assert_lacks(&earlier, "sold");

    let head = user.head();
    assert_eq!(user.post("turns", batch).await["added"], 0);
    assert_eq!(user.head(), head);

    user.post("undo", json!({"session_id": "t-3"})).await;
    assert_eq!(user.facts("").await, ["User favorite color is red."]);
    user.post("undo", json!({"commit": added["commit"]})).await;
    assert_eq!(column(&user.get("sessions").await["sessions"], "state"), ["undone"; 3]);
    assert_eq!(user.facts("").await, [""; 0]);
    user.assert_sound();
}

#[tokio::test]
async fn a_session_with_no_date_is_dated_by_its_messages() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    model.writes(&[(
        "u",
        "",
        json!([append("Rows a skiff", "I row a skiff"), append("Sails a yawl", "I sail a yawl")]),
    )]);
    let mut messages = vec![
        said("1", "I row a skiff.", "2023-04-01T23:30:00-08:00"),
        said("2", "I sail a yawl.", "2025-06-15"),
        json!({"role": "assistant", "content": "A fine yawl."}),
    ];
    user.post("process-and-commit", json!({"session_id": "s", "messages": messages})).await;
    assert_holds(&model.calls()[0].prompt(), "said on 2025-06-15, a Sunday.]\nUser: I sail a yawl.");
    assert_eq!(user.fact("Rows a skiff").await["timestamp"], "2023-04-01");
    assert_eq!(user.fact("Sails a yawl").await["timestamp"], "2025-06-15");
    let recalled = user.recall("skiff or yawl").await;
    assert_holds(&recalled, "## 2023-04-01\nUser: I row a skiff.\n## 2025-06-15\nUser: I sail a yawl.");
    assert_lacks(&recall_as_of(&user, "skiff or yawl", "2024-01-01").await, "yawl");

    let head = user.head();
    user.post("process-and-commit", json!({"session_id": "s", "messages": messages})).await;
    assert_eq!(user.head(), head);

    model.writes(&[]);
    messages.push(said("3", "I built a punt.", "2026-01-05T08:00:00Z"));
    user.post("process-and-commit", json!({"session_id": "s", "messages": messages})).await;
    assert_holds(&user.recall("punt").await, "## 2026-01-05\nUser: I built a punt.");
    user.post("facts", json!({"content": "Has a punt", "session_id": "s", "quote": "I built a punt"})).await;
    assert_eq!(user.fact("Has a punt").await["timestamp"], "2026-01-05");

    let dated = [said("1", "I hired a barge.", "2021-01-01")];
    user.post(
        "process-and-commit",
        json!({"session_id": "d", "session_date": "2022-02-02", "messages": dated}),
    )
    .await;
    assert_holds(&user.recall("barge").await, "## 2022-02-02\nUser: I hired a barge.");
}

#[tokio::test]
async fn an_ingested_chat_is_dated_by_its_messages() {
    let app = App::start(&[]);
    let chat =
        json!([said("1", "I row a skiff.", "2023-04-01"), said("2", "I sold the skiff.", "2025-06-15")]);
    std::fs::write(app.folder.path().join("chat.json"), chat.to_string()).unwrap();
    assert!(app.command().args(["ingest", "--user", "u", "chat.json"]).output().unwrap().status.success());
    let recalled = app.user("u").recall("skiff").await;
    assert_holds(&recalled, "## 2023-04-01\nUser: I row a skiff.\n## 2025-06-15\nUser: I sold the skiff.");
}

#[tokio::test]
async fn a_date_more_than_two_days_ahead_is_refused_on_every_way_in() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let head = user.head();
    for date in ["2062-03-01".to_owned(), "9999-12-31".to_owned(), days_ahead(4)] {
        let messages = json!([said("1", "Hello", "2024-01-01"), said("2", "I live in Oslo", date.as_str())]);
        let text = json!({"session_id": "s", "session_date": date, "memory_input": "I live in Oslo"});
        for (who, route, body) in [
            ("u", "process-and-commit", text.clone()),
            ("u", "process-session", text),
            ("u", "process-and-commit", json!({"session_id": "s", "messages": messages})),
            ("u", "turns", json!({"thread_id": "t", "messages": messages})),
            ("u", "facts", json!({"content": "Lives in Oslo", "date": date})),
            ("new", "onboard", json!({"user_info": "Lives in Oslo", "session_date": date})),
        ] {
            let (status, reply) = app.user(who).try_post(route, body).await;
            assert_eq!(status, 422, "{route}: {reply}");
            assert_holds(&reply.to_string(), &format!("{date} is more than 2 days after today"));
        }
    }
    std::fs::write(app.folder.path().join("note.txt"), "I live in Oslo").unwrap();
    let mut ingest = app.command();
    let ingested =
        ingest.args(["ingest", "--user", "u", "--date", "2062-03-01", "note.txt"]).output().unwrap();
    assert!(!ingested.status.success());
    assert_holds(
        &String::from_utf8([ingested.stdout, ingested.stderr].concat()).unwrap(),
        "more than 2 days",
    );
    assert_eq!(user.head(), head);
    user.session("s", &days_ahead(2), "I live in Oslo").await;
}

/// Gives what was stored on 2021-03-01 the date that an earlier version would have taken by mistake.
fn misdate(user: &User<'_>) {
    for path in user.git(&["ls-files"]).lines() {
        let text = user.file(path).replace("2021-03-01", "2062-03-01");
        std::fs::remove_file(user.worktree().join(path)).unwrap();
        std::fs::write(user.worktree().join(path.replace("2021-03-01", "2062-03-01")), text).unwrap();
    }
    user.git(&["add", "--all"]);
    user.git(&["commit", "-q", "-m", "Misdate"]);
}

#[tokio::test]
async fn a_stored_date_far_ahead_does_not_outrank_what_is_said_later() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    model.writes(&[(
        "u",
        "",
        json!([
            append("Lives in Oslo", "I live in Oslo"),
            append("Smokes", "I smoke"),
            append("Favourite colour is red", "red"),
            {"operation": "delete", "search_text": "Keeps bees", "quote": "no bees"},
        ]),
    )]);
    user.session("typo", "2021-03-01", "I live in Oslo. I smoke. I love red. I have no bees.").await;
    app.kill();
    misdate(&app.user("u"));
    app.restart(&[]);
    let user = app.user("u");
    assert_eq!(user.fact("Lives in Oslo").await["timestamp"], "2062-03-01");

    model.writes(&[(
        "u",
        "",
        json!([
            replace("Lives in Oslo", "Lives in Ghent", "moved to Ghent"),
            {"operation": "delete", "search_text": "Smokes", "quote": "quit smoking"},
            append("Keeps bees", "keep bees again"),
        ]),
    )]);
    user.session("later", &days_ahead(0), "I moved to Ghent, quit smoking and keep bees again.").await;
    let message = json!({"role": "user", "content": "My favourite colour is teal."});
    user.post("turns", json!({"thread_id": "t", "messages": [message]})).await;
    assert_eq!(user.facts("").await, ["Lives in Ghent", "Keeps bees", "User favorite color is teal."]);
    user.assert_sound();
}

#[tokio::test]
async fn a_pending_session_far_ahead_counts_as_said_when_it_arrived() {
    let mut app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("typo", "2021-03-01", "I live in Oslo").await;
    user.session("later", &days_ahead(0), "I live in Ghent").await;
    app.kill();
    misdate(&app.user("u"));
    let model = Model::start().await;
    model.script(|call| match call.step.as_str() {
        "identify" => identified(&[], true).into(),
        _ if call.prompt().contains("I live in Oslo") => {
            updates(json!([replace("Keeps bees", "Lives in Oslo", "I live in Oslo")]))
        }
        _ => updates(json!([replace("Lives in Oslo", "Lives in Ghent", "I live in Ghent")])),
    });
    app.restart(&model.settings());
    let user = app.user("u");
    user.post("reprocess", json!({})).await;
    assert_eq!(user.facts("").await, ["Lives in Ghent"]);
    assert!(user.fact("Lives in Oslo").await["timestamp"].as_str().unwrap() <= days_ahead(0).as_str());
}
