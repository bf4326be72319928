//! Recall by time, and the fields that narrow a recall.

use chrono::{TimeDelta, Utc};
use reqwest::Method;

use crate::support::*;

/// A Wednesday.
const NOW: &str = "2025-06-11";

async fn diarist(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    let days = [
        ("2024-03-05", "I planted an apple tree."),
        ("2025-03-12", "I sold the piano."),
        ("2025-06-03", "The boiler broke."),
        ("2025-06-10", "The boiler is mended."),
        ("2025-06-11", "I woke up early."),
    ];
    for (day, said) in days {
        user.session(day, day, &format!("User: {said}")).await;
    }
    user
}

/// The days of the talk that is recalled.
async fn days(user: &User<'_>, request: Value) -> Vec<String> {
    let mut reply = user.post("retrieve", request).await;
    reply["blocks"].as_array_mut().unwrap().retain(|block| block["type"] == "transcript");
    column(&reply["blocks"], "date")
}

#[tokio::test]
async fn a_question_about_a_time_gets_that_time_and_no_other() {
    let app = App::start(&[]);
    let user = diarist(&app).await;
    let cases = [
        ("What did we talk about last week?", vec!["2025-06-03"]),
        ("What did I say yesterday?", vec!["2025-06-10"]),
        ("What happened in March?", vec!["2025-03-12"]),
        ("What did we talk about last March?", vec!["2025-03-12"]),
        ("What did we talk about before last week?", vec!["2024-03-05", "2025-03-12"]),
        ("What did we talk about last time?", vec!["2025-06-11"]),
        ("What happened in March 2024?", vec!["2024-03-05"]),
        ("What did we discuss last month?", vec![]),
    ];
    for (query, expected) in cases {
        assert_eq!(days(&user, json!({"query": query, "now": NOW})).await, expected, "{query}");
    }
}

#[tokio::test]
async fn a_time_beside_a_subject_decides_what_comes_first() {
    let app = App::start(&[]);
    let user = diarist(&app).await;
    for (when, day) in [("yesterday", "2025-06-10"), ("last week", "2025-06-03")] {
        let request = json!({"query": format!("What about the boiler {when}?"), "now": NOW, "max_tokens": 12, "types": ["transcript"]});
        assert_eq!(days(&user, request).await, [day]);
    }
}

#[tokio::test]
async fn yesterday_is_the_users_own() {
    let app = App::start(&[]);
    let user = diarist(&app).await;
    let request = json!({"query": "What did I say yesterday?", "now": "2025-06-11T20:00:00Z"});
    assert_eq!(days(&user, request.clone()).await, ["2025-06-10"]);
    assert_eq!(user.call(Method::PATCH, "", json!({"timezone": "Pacific/Auckland"})).await.0, 200);
    assert_eq!(days(&user, request).await, ["2025-06-11"]);

    let (status, error) = user.call(Method::PATCH, "", json!({"timezone": "Mars/Olympus"})).await;
    assert_eq!(status, 422);
    assert_holds(&error.to_string(), "timezone");
    assert_eq!(user.get("status").await["repo_status"]["timezone"], "Pacific/Auckland");
}

#[tokio::test]
async fn a_session_with_no_date_gets_the_users_day() {
    let app = App::start(&[]);
    // At any hour, one of these is on another day than UTC.
    for (id, zone, hours) in [("east", "Etc/GMT-14", 14), ("west", "Etc/GMT+12", -12)] {
        let user = app.known_user(id).await;
        user.call(Method::PATCH, "", json!({"timezone": zone})).await;
        let today = || (Utc::now() + TimeDelta::hours(hours)).date_naive().to_string();
        let before = today();
        user.post("process-and-commit", json!({"session_id": "a", "memory_input": "User: I saw an otter."}))
            .await;
        let said = days(&user, json!({"query": "otter"})).await.remove(0);
        assert!([before, today()].contains(&said), "{zone}: {said}");
    }
}

#[tokio::test]
async fn plans_and_tasks_are_found_by_their_day() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let fact = |content: &str, section: &str| json!({"entity": "Move", "type": "events", "content": content, "section": section, "date": "2025-05-01"});
    let facts = [
        fact("The van comes on 2025-06-11", "Plans"),
        fact("The keys are handed over on 20 June 2025", "Plans"),
        fact("[open] Cancel the gas — due 2025-06-01", "Open Items"),
        fact("[done] Buy boxes — due 2025-05-20", "Open Items"),
        fact("[open] Forward the post — due 2025-06-11", "Open Items"),
    ];
    user.post("facts", json!({"facts": facts})).await;
    user.session("a", "2025-06-10", "User: I see the dentist tomorrow.").await;
    user.session("b", "2025-06-01", "User: I go swimming tomorrow.").await;
    let cases = [
        ("What's on today?", vec!["van", "post", "dentist"]),
        ("Anything planned next week?", vec!["keys"]),
        ("What is overdue?", vec!["gas"]),
    ];
    for (query, expected) in cases {
        let text = user.post("retrieve", json!({"query": query, "now": NOW})).await["text"].to_string();
        let words = ["van", "keys", "gas", "boxes", "post", "dentist", "swimming"];
        assert_eq!(
            Vec::from_iter(words.into_iter().filter(|word| text.contains(word))),
            expected,
            "{query}: {text}"
        );
    }
}

#[tokio::test]
async fn since_until_and_types_keep_everything_else_out() {
    let app = App::start(&[]);
    let user = diarist(&app).await;
    assert_eq!(days(&user, json!({"query": "boiler", "since": "2025-06-04"})).await, ["2025-06-10"]);
    let early =
        user.post("retrieve", json!({"query": "boiler", "since": "2025-01-01", "until": "2025-06-03"})).await;
    assert_eq!(column(&early["blocks"], "content"), ["User: The boiler broke."]);
    let facts = user.post("retrieve", json!({"query": "boiler", "types": ["fact"]})).await;
    assert_eq!(column(&facts["blocks"], "content"), ["Keeps bees"]);

    let refused = [
        (json!({"query": "a", "since": "2025-02-01", "until": "2025-01-01"}), "since"),
        (json!({"query": "a", "types": ["facts"]}), "types"),
        (json!({"query": "a", "types": []}), "types"),
        (json!({"query": "a", "now": "soon"}), "now"),
        (json!({"query": "a", "mode": "agent", "until": NOW}), "until"),
    ];
    for (request, field) in refused {
        let (status, error) = user.try_post("retrieve", request).await;
        assert_eq!(status, 422, "{error}");
        assert_holds(&error.to_string(), field);
    }
}

#[tokio::test]
async fn the_core_has_standing_instructions_allergies_and_a_small_profile_whole() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let hobbies = (0..40)
        .map(|number| json!({"content": format!("Owns stamp album number {number}"), "section": "Hobbies"}));
    user.post("facts", json!({"facts": Value::from_iter(hobbies)})).await;
    user.post("facts", json!({"content": "Wants answers in British English", "section": "Instructions"}))
        .await;
    user.post("facts", json!({"content": "Is allergic to peanuts", "section": "Health"})).await;
    let core = async |budget: usize| {
        column(
            &user.post("retrieve", json!({"query": "hi", "max_tokens": budget})).await["blocks"],
            "content",
        )
    };
    assert_eq!(core(4000).await.len(), 43);
    let small = core(500).await;
    assert!(small.len() < 20, "{small:?}");
    ["British English", "peanuts", "bees"].iter().for_each(|part| assert_holds(&small.concat(), part));
}

#[tokio::test]
async fn a_timestamp_in_utc_gets_the_users_day() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.call(Method::PATCH, "", json!({"timezone": "America/Los_Angeles"})).await;
    let messages =
        json!([{"role": "user", "content": "I baked bread.", "timestamp": "2025-06-11T03:00:00Z"}]);
    user.post("process-and-commit", json!({"session_id": "a", "messages": messages})).await;
    assert_eq!(
        days(&user, json!({"query": "What did we talk about?", "since": "2025-06-01"})).await,
        ["2025-06-10"]
    );
}
