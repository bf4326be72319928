//! Reflection by meaning, by itself, and under a person's review.

use crate::support::*;

async fn store(user: &User<'_>, entity: Option<&str>, content: &str, date: &str) -> Value {
    user.post("facts", json!({"entity": entity, "content": content, "date": date})).await
}

/// It sees a contradiction in the pair that has both words, and marks whatever it is asked about.
fn judges(model: &Model, pair: [&'static str; 2]) {
    model.script(move |call| match call.prompt() {
        prompt if !prompt.contains("Earlier: ") => {
            json!({"action": "annotate", "rationale": "It is so."}).into()
        }
        prompt if pair.iter().all(|words| prompt.contains(words)) => {
            json!({"drift_type": "contradiction", "reason": "Not both."}).into()
        }
        _ => json!({"drift_type": "none", "reason": ""}).into(),
    });
}

fn ids(findings: &Value) -> Vec<String> {
    column(findings, "id")
}

#[tokio::test]
async fn with_no_model_no_compatible_fact_is_retired_or_marked() {
    let app = App::with_embedder(&[]);
    let cases: Value = serde_json::from_str(include_str!("support/fact-conflicts.json")).unwrap();
    let compatible = cases["pairs"].as_array().unwrap().iter().filter(|case| case["conflict"] == false);
    for (number, case) in compatible.enumerate() {
        let user = app.user(&format!("u{number}"));
        let facts = [("old", "2025-01-01"), ("new", "2025-02-01")]
            .map(|(key, date)| json!({"content": case[key], "date": date}));
        user.post("facts", json!({"facts": facts})).await;
        let reflected = user.post("reflect", json!({"now": "2025-02-02"})).await;
        assert_eq!(reflected["commit"], Value::Null, "{case}: {reflected}");
    }
}

#[tokio::test]
async fn a_conflict_that_shares_no_word_is_found_across_files_and_waits_for_a_person() {
    let model = Model::start().await;
    let app = App::with_embedder(&model.settings());
    let user = app.user("u");
    store(&user, Some("Ana"), "Is the user's younger sister", "2025-01-01").await;
    store(&user, None, "Grew up with no siblings", "2025-02-01").await;
    judges(&model, ["sister", "siblings"]);
    let reflected = user.post("reflect", json!({"now": "2025-03-01"})).await;
    assert_eq!(column(&reflected["findings"], "entity"), ["Ana"]);
    assert_holds(&user.file("memories/people/ana.md"), "sister _(disputed)_");
    assert_eq!(column(&reflected["waiting"], "action"), ["delete"]);

    judges(&model, ["", ""]);
    let again = user.post("reflect", json!({"now": "2025-03-01"})).await;
    assert_eq!((&again["findings"], ids(&again["waiting"])), (&json!([]), ids(&reflected["waiting"])));
    let accepted = user.post("reflect", json!({"accept": ids(&again["waiting"])})).await;
    assert_eq!((&accepted["waiting"], model.calls().len()), (&json!([]), 0));
    assert_eq!(user.facts("").await, ["Grew up with no siblings"]);
}

#[tokio::test]
async fn a_plan_whose_day_has_passed_is_put_to_the_model_in_any_words() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.user("u");
    store(&user, None, "Zahnarzttermin am 2025-03-04", "2025-02-01").await;
    store(&user, None, "Wurde am 1990-03-04 geboren", "2025-02-01").await;
    judges(&model, ["none", "of these"]);
    assert_eq!(user.post("reflect", json!({"now": "2025-03-04"})).await["findings"], json!([]));
    let reflected = user.post("reflect", json!({"now": "2025-03-05"})).await;
    assert_eq!(column(&reflected["findings"], "drift_type"), ["staleness"]);
    assert_holds(&user.profile(), "2025-03-04 _(may be out of date)_");
}

#[tokio::test]
async fn accept_makes_only_the_repair_shown_and_a_rejected_finding_stays_away() {
    let app = App::start(&[]);
    let user = app.user("u");
    for entity in ["Ana", "Bo", "Cy"] {
        store(&user, Some(entity), "Lives in Bath", "2025-01-01").await;
        store(&user, Some(entity), "Now lives in York", "2025-02-01").await;
    }
    let look =
        async || user.post("reflect", json!({"dry_run": true, "now": "2025-03-01"})).await["findings"].take();
    let shown = look().await;
    assert_eq!(column(&shown, "entity"), ["Ana", "Bo", "Cy"]);
    let [ana, bo, cy] = &ids(&shown)[..] else { panic!("{shown}") };

    store(&user, Some("Cy"), "Lives in Bath", "2025-02-15").await;
    let head = user.head();
    for (request, status) in [
        (json!({"accept": [ana, cy]}), 409),
        (json!({"accept": [ana], "reject": [ana]}), 422),
        (json!({"accept": ["nonsense"]}), 422),
    ] {
        assert_eq!(user.try_post("reflect", request).await.0, status);
    }
    assert_eq!(user.post("reflect", json!({"accept": []})).await["findings"], json!([]));
    assert_eq!(user.head(), head);

    user.post("reflect", json!({"accept": [ana], "reject": [bo]})).await;
    assert_eq!(user.facts("entity=Ana").await, ["Now lives in York"]);
    assert_eq!(user.try_post("reflect", json!({"accept": [ana]})).await.0, 409);
    store(&user, Some("Bo"), "Lives in Bath", "2025-01-15").await;
    assert!(!column(&look().await, "entity").contains(&"Bo".to_owned()));
    user.post("reflect", json!({"now": "2025-03-01"})).await;
    assert_eq!(user.facts("entity=Bo").await, ["Lives in Bath", "Now lives in York"]);
}

#[tokio::test]
async fn an_accepted_rewrite_has_the_text_that_was_shown() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"content": "The user owns a yacht", "source": "assistant"})).await;
    model.script(|call| match call.body["response_format"].is_null() {
        true => "Has asked about yachts".into(),
        false => json!({"action": "rewrite", "drift_type": "none"}).into(),
    });
    let shown = user.post("reflect", json!({"dry_run": true, "now": "2020-02-01"})).await;
    model.script(|_| Answer::Status(401, "not to be asked"));
    user.post("reflect", json!({"accept": ids(&shown["findings"])})).await;
    assert_eq!(
        (user.facts("").await, model.calls().len()),
        (vec!["Keeps bees".into(), "Has asked about yachts".into()], 0)
    );
}

#[tokio::test]
async fn it_runs_by_itself_for_users_who_have_changed() {
    let model = Model::start().await;
    model.script(|_| json!({"action": "delete", "drift_type": "none"}).into());
    let app = App::with_model(&model, &[("REFLECT_INTERVAL_MINUTES", "0.01")]);
    for user in [app.user("first"), app.user("second")] {
        let facts =
            json!([{"content": "Lives in Bath", "date": "2025-01-01"}, {"content": "Now lives in York"}]);
        user.post("facts", json!({"facts": facts})).await;
        eventually(async || user.facts("").await == ["Now lives in York"]).await;
    }
    // The round that reached the second user passed over the first.
    let metrics =
        async || app.request(reqwest::Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    eventually(async || metrics().await.contains("jobs_total{status=\"completed\"} 2\n")).await;
}

#[tokio::test]
async fn a_new_fact_names_those_that_it_may_replace() {
    let app = App::with_embedder(&[]);
    let user = app.known_user("u").await;
    store(&user, Some("Rolf"), "Drives a Fiat", "2025-01-01").await;
    let old = store(&user, None, "Drives a Skoda", "2025-01-01").await;
    assert_eq!(old["may_replace"], json!([]));
    let new = store(&user, None, "Bought a Toyota as the only car", "2025-02-01").await;
    assert_eq!(column(&new["may_replace"], "content"), ["Drives a Skoda"]);
    let settled =
        json!({"content": "Bought a Toyota as the only car", "replaces": new["may_replace"][0]["id"]});
    assert_eq!(user.post("facts", settled).await["may_replace"], json!([]));
    assert_eq!(user.facts("entity=u").await, ["Keeps bees", "Bought a Toyota as the only car"]);
}
