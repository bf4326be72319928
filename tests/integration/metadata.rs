//! Metadata, filters and expiry.

use std::collections::BTreeMap;

use fastrand::Rng;
use reqwest::Method;

use crate::support::*;

const SHOP: &str = r#"{"agent_id":["shop",null]}"#;

async fn filtered(user: &User<'_>, query: &str, filters: &str) -> String {
    user.post("retrieve", json!({"query": query, "filters": filters})).await["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// The rule of the docs, for the single values and lists that this file makes.
fn matches(filters: &Value, metadata: &Value) -> bool {
    let values = |value: &Value| value.as_array().cloned().unwrap_or(vec![value.clone()]);
    let has = |(key, wanted): (&String, &Value)| {
        values(&metadata[key]).iter().any(|it| values(wanted).contains(it))
    };
    filters.as_object().unwrap().iter().all(has)
}

fn labels(rng: &mut Rng, values: &[Value]) -> Value {
    let keys = ["agent_id", "topic"].into_iter();
    let labelled = keys.map(|key| (rng.bool(), key, values[rng.usize(..values.len())].clone()));
    labelled.filter(|(is_given, ..)| *is_given).map(|(_, key, value)| (key, value)).collect()
}

#[tokio::test]
async fn no_reply_under_a_filter_holds_text_from_outside_it() {
    let model = Model::start().await;
    // It states the session's mark as a fact, in a new or an old file, and puts it in the summary and the cues too.
    model.script(|call| {
        let prompt = call.prompt();
        let mark = &prompt.rsplit_once("My hat is ").unwrap().1[..7];
        let mut update = append(&format!("Has a hat that is {mark}"), &format!("My hat is {mark}"));
        update["entity"] = if mark.ends_with(['1', '3', '5', '7']) { "Rolf".into() } else { Value::Null };
        let rolf = json!({"name": "Rolf", "type": "people", "role": mark, "hard_cues": [mark]});
        json!({"entities_to_create": [rolf], "updates": [update], "summary": format!("A hat is {mark}.")})
            .into()
    });
    let app = App::with_model(&model, &[]);
    for seed in 0..3 {
        let (mut rng, user) = (Rng::with_seed(seed), app.known_user(&format!("u{seed}")).await);
        let mut marks: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for number in 100..125 {
            let metadata = labels(&mut rng, &[json!("a"), json!("b"), json!(["a", "c"]), json!(7)]);
            let current = user.get("facts").await["facts"].take();
            let old = &current[rng.usize(..current.as_array().unwrap().len())];
            let mut mark = format!("mark{number}");
            let (said, content) = (format!("My hat is {mark}"), format!("Wears a hat that is {mark}"));
            let (route, mut body) = match rng.u8(..6) {
                0 => (
                    "process-and-commit",
                    json!({"session_id": mark, "memory_input": format!("User: {said}")}),
                ),
                1 => (
                    "turns",
                    json!({"thread_id": "t", "messages": [{"role": "user", "content": format!("My favourite hat is {mark}")}]}),
                ),
                2 => (
                    "facts",
                    json!({"content": content, "replaces": old["id"], "reason": (["changed", "wrong"][rng.usize(..2)])}),
                ),
                3 if old["content"] != "Keeps bees" => {
                    let content = old["content"].as_str().unwrap();
                    mark = content[content.find("mark").unwrap()..][..7].to_owned();
                    // Its text is now this request's too, but its first quote is not.
                    ("facts", json!({"content": content, "entity": old["entity"]}))
                }
                _ => (
                    "facts",
                    json!({"content": content, "entity": (["Rolf", "Ines"][rng.usize(..2)]), "quote": said}),
                ),
            };
            body["metadata"] = metadata.clone();
            user.post(route, body).await;
            marks.entry(mark).or_default().push(metadata);
        }
        user.post("consolidate", json!({"tools": ["dedupe"]})).await;
        let mut shown = 0;
        for _ in 0..12 {
            let filters = labels(&mut rng, &[json!("a"), json!(["b", null]), json!(null), json!(["c", 7])]);
            let query = percent_encoding::utf8_percent_encode(
                &filters.to_string(),
                percent_encoding::NON_ALPHANUMERIC,
            )
            .to_string();
            let asked = json!([{"role": "user", "content": "Which hats have I and Rolf had?"}]);
            let replies = [
                user.post("retrieve", json!({"conversation": asked, "filters": filters, "max_tokens": 9000}))
                    .await,
                user.post("retrieve", json!({"query": "What did we talk about today?", "filters": filters}))
                    .await,
                user.post("context", json!({"conversation": asked, "filters": filters, "mode": "fast"}))
                    .await,
                user.get(&format!("facts?status=all&filters={query}")).await,
                user.get(&format!("sessions?filters={query}")).await,
            ];
            let replies = json!(replies).to_string();
            for (mark, stated) in &marks {
                let may_show = stated.iter().any(|metadata| matches(&filters, metadata));
                assert!(
                    may_show || !replies.contains(mark),
                    "seed {seed}: {mark} of {stated:?} under {filters}: {replies}"
                );
                shown += usize::from(replies.contains(mark));
            }
        }
        assert!(shown > 40, "{shown}");
    }
}

#[tokio::test]
async fn a_fact_that_another_agent_retired_shows_neither_itself_nor_its_successor() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post(
        "process-and-commit",
        json!({"session_id": "s", "memory_input": "User: I drink red wine.", "agent_id": "shop"}),
    )
    .await;
    let wine = user
        .post("facts", json!({"content": "Drinks wine", "session_id": "s", "quote": "I drink red wine"}))
        .await;
    assert_eq!(wine["fact"]["metadata"], json!({"agent_id": "shop"}));
    user.post(
        "facts",
        json!({"content": "Is sober after rehab", "replaces": wine["fact"]["id"], "agent_id": "therapist"}),
    )
    .await;

    let recalled = filtered(&user, "wine", SHOP).await;
    assert!(recalled.contains("Keeps bees") && recalled.contains("I drink red wine."), "{recalled}");
    ["rehab", "held until", "Drinks wine"].iter().for_each(|words| assert_lacks(&recalled, words));
    assert_holds(&user.recall("wine").await, "rehab");
    let next = user.post("facts", json!({"content": "Is sober at times", "agent_id": "shop"})).await;
    assert_lacks(&next.to_string(), "rehab");
}

#[tokio::test]
async fn metadata_is_kept_by_edits_undo_and_export_and_reached_by_erasure() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let metadata = json!({"agent_id": "therapist", "clinic": "Quillfeather"});
    user.post("facts", json!({"content": "Takes 50 mg of sertraline", "metadata": metadata})).await;
    user.post(
        "facts",
        json!({"content": "**[open]** Refill", "section": "Open Items", "metadata": metadata}),
    )
    .await;
    user.post(
        "turns",
        json!({"thread_id": "t", "messages": [{"role": "user", "content": "Hi"}], "metadata": metadata}),
    )
    .await;
    let task = user.get("tasks").await["tasks"][0]["id"].as_str().unwrap().to_owned();
    user.call(Method::PATCH, &format!("tasks/{task}"), json!({"status": "done"})).await;
    user.put_file("u.md", &user.profile().replace("50 mg", "100 mg")).await;
    assert_eq!(user.facts("agent_id=therapist").await.len(), 2);
    assert_eq!(user.facts(&format!("filters={SHOP}")).await, ["Keeps bees"]);
    user.post("undo", json!({"commit": "HEAD"})).await;
    app.user("copy").import(&user.export().await).await;
    assert_eq!(app.user("copy").fact("Takes 50 mg of sertraline").await["metadata"], metadata);
    app.user("copy").delete("").await;

    for text in ["Quillfeather", "therapist"] {
        user.post("forget", json!({"text": text})).await;
        app.assert_nowhere(&text.to_lowercase());
    }
    assert_eq!(user.facts(&format!("filters={SHOP}")).await, ["Keeps bees"]);
}

#[tokio::test]
async fn what_cannot_keep_to_a_filter_or_is_not_flat_is_refused() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let session = |agent| json!({"session_id": "s", "memory_input": format!("User: I am with {agent}"), "agent_id": agent});
    user.post("process-and-commit", session("shop")).await;
    assert_eq!(user.try_post("process-and-commit", session("bank")).await.0, 409);
    for (route, body) in [
        ("retrieve", json!({"query": "x", "mode": "agent", "agent_id": "shop"})),
        ("retrieve", json!({"query": "x", "filters": {"AND": [{"agent_id": "shop"}]}})),
        ("retrieve", json!({"query": "x", "filters": {"agent_id": "bank"}, "agent_id": "shop"})),
        ("context", json!({"conversation": [], "mode": "agent", "agent_id": "shop"})),
        ("run-command", json!({"command": "ls", "filters": {}})),
        ("facts", json!({"content": "x", "metadata": {"a": {"b": 1}}})),
        ("facts", json!({"content": "x", "metadata": {"a": "x".repeat(9000)}})),
    ] {
        assert_eq!(user.try_post(route, body.clone()).await.0, 422, "{body}");
    }
}

#[tokio::test]
async fn a_fact_expires_with_no_job_and_lives_again_if_it_is_said_again() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"content": "Is in Lisbon", "expires_at": "2999-01-01T12:00:00Z"})).await;
    user.post("facts", json!({"content": "Is in Porto", "date": "2024-01-01", "expires_at": "2024-02-01"}))
        .await;
    let head = user.head();
    let recall = async |asked: Value| user.post("retrieve", asked).await["text"].as_str().unwrap().to_owned();
    assert_holds(&recall(json!({"query": "Lisbon", "now": "2999-01-01T11:59:00Z"})).await, "Is in Lisbon");
    assert_lacks(&recall(json!({"query": "Lisbon", "now": "2999-01-01T12:00:00Z"})).await, "Is in Lisbon");
    assert_holds(&recall(json!({"query": "Porto", "as_of": "2024-01-15"})).await, "Is in Porto");
    model.script(|_| json!({"pointers": [{"type": "file", "path": "u.md"}]}).into());
    assert_lacks(&recall(json!({"query": "Where am I?", "mode": "agent"})).await, "Porto");
    assert_lacks(&user.get("user-entity").await.to_string(), "Porto");
    assert_eq!(user.facts("").await, ["Keeps bees", "Is in Lisbon"]);
    let expired = user.fact("Is in Porto").await;
    assert_eq!(
        [&expired["status"], &expired["reason"], &expired["until"]],
        ["retracted", "ended", "2024-02-01"]
    );
    assert_eq!(user.head(), head);

    user.post("facts", json!({"content": "Is in Porto"})).await;
    assert_holds(&user.recall("Porto").await, "Is in Porto");
}

#[tokio::test]
async fn what_two_agents_share_stays_both_of_theirs_and_shows_neither_the_others_words() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    for (agent, section) in [("therapist", "Addiction"), ("shop", "Tastes")] {
        user.post("facts", json!({"content": "Pays 900 for tea", "section": section, "agent_id": agent}))
            .await;
    }
    user.put_file("u.md", &user.profile().replace("900", "950")).await;
    for agent in ["therapist", "shop"] {
        assert_eq!(user.facts(&format!("agent_id={agent}")).await, ["Pays 950 for tea"]);
    }
    assert_lacks(
        &user.post("context", json!({"conversation": [], "agent_id": "shop"})).await.to_string(),
        "Addiction",
    );

    let session = |agent| json!({"session_id": "s", "memory_input": format!("User: {agent}"), "agent_id": agent, "metadata": {"who": "Zorblatt", "password": "hunter2Xy9!z"}});
    user.post("process-and-commit", session("shop")).await;
    user.post("forget", json!({"text": "Zorblatt"})).await;
    user.post("process-and-commit", session("shop")).await;
    assert_eq!(user.try_post("process-and-commit", session("therapist")).await.0, 409);
    ["zorblatt", "hunter2"].iter().for_each(|word| app.assert_nowhere(word));
}

#[tokio::test]
async fn a_correction_by_hand_is_recalled_by_just_those_who_could_recall_the_fact() {
    let app = App::start(&[]);
    for reason in ["changed", "wrong", "reworded"] {
        let user = app.known_user(reason).await;
        for (agent, run) in [("a", "1"), ("b", "2")] {
            let told =
                json!({"content": "Likes tea", "agent_id": agent, "run_id": run, "expires_at": "2999-01-01"});
            user.post("facts", told).await;
        }
        let id = user.fact("Likes tea").await["id"].take();
        let corrected =
            json!({"content": "Likes green tea", "replaces": id, "reason": reason, "source": "manual"});
        assert_holds(
            user.post("facts", corrected).await["fact"]["expires_at"].as_str().unwrap(),
            "2999-01-01",
        );
        for (agent, run, count) in [("a", "1", 1), ("b", "2", 1), ("a", "2", 0)] {
            let found = user.facts(&format!("agent_id={agent}&run_id={run}")).await;
            assert_eq!(found, vec!["Likes green tea"; count], "{reason}, {agent}, {run}");
        }
        let unlabelled = filtered(&user, "tea", r#"{"agent_id":null}"#).await;
        assert_lacks(&unlabelled, "green");
    }
}

#[tokio::test]
async fn an_agent_keeps_its_own_words_for_a_fact_that_another_rewords() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let (old, new) = ("Is busy on Fridays", "Is busy on Fridays with rehab");
    let id = user.post("facts", json!({"content": old, "agent_id": "shop"})).await["fact"]["id"].take();
    user.post(
        "facts",
        json!({"content": new, "replaces": id, "reason": "reworded", "agent_id": "therapist"}),
    )
    .await;
    assert_eq!(user.facts("agent_id=shop&status=all").await, [old]);
    assert_eq!(user.facts("agent_id=therapist").await, [new]);
    let recalled = filtered(&user, "Fridays rehab", SHOP).await;
    assert!(recalled.contains(old) && !recalled.contains("rehab"), "{recalled}");

    user.put_file("u.md", &user.profile().replace("Fridays", "Mondays")).await;
    assert_lacks(&filtered(&user, "busy", SHOP).await, "rehab");
    let told_too = "Is busy on Mondays with rehab";
    user.post("facts", json!({"content": told_too, "agent_id": "shop"})).await;
    assert_eq!(user.facts("agent_id=shop").await, [told_too]);
}

#[tokio::test]
async fn one_agents_expiry_does_not_end_what_another_holds() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"content": "Is vegan", "agent_id": "doctor"})).await;
    user.post("facts", json!({"content": "Is vegan", "agent_id": "shop", "expires_at": "2999-01-01"})).await;
    for (agent, is_recalled) in [(json!(null), true), (json!("doctor"), true), (json!("shop"), false)] {
        let recall =
            user.post("retrieve", json!({"query": "vegan", "now": "2999-02-01", "agent_id": agent})).await;
        assert_eq!(recall["text"].as_str().unwrap().contains("Is vegan"), is_recalled, "{agent}");
    }
}

#[tokio::test]
async fn each_agent_moves_its_own_expiry() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let expiry = async || {
        user.get("facts?agent_id=shop").await["facts"][0]["expires_at"].as_str().unwrap()[..4].to_owned()
    };
    for (agent, year, shops) in [
        ("shop", "2997", "2997"),
        ("doctor", "2999", "2997"),
        ("shop", "2999", "2999"),
        ("shop", "2998", "2998"),
    ] {
        user.post("facts", json!({"content": "Is vegan", "agent_id": agent, "run_id": year, "expires_at": format!("{year}-01-01")})).await;
        assert_eq!(expiry().await, shops);
    }
    for change in [
        json!({"content": "Is a vegan", "reason": "reworded", "agent_id": "shop", "run_id": "x"}),
        json!({"content": "Is mostly vegan", "source": "manual"}),
    ] {
        let mut change: Value = change;
        change["replaces"] = user.get("facts?agent_id=shop").await["facts"][0]["id"].take();
        user.post("facts", change).await;
        assert_eq!(expiry().await, "2998");
    }
}

#[tokio::test]
async fn an_agent_can_replace_a_fact_that_it_knows_only_in_earlier_words() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let id = user.post("facts", json!({"content": "Is busy", "agent_id": "shop"})).await["fact"]["id"].take();
    let reworded = json!({"content": "Is busy with rehab", "replaces": id, "reason": "reworded", "source": "manual", "agent_id": "doctor"});
    user.post("facts", reworded).await;
    assert_eq!(user.facts("agent_id=shop").await, ["Is busy"]);
    let reply = user.post("facts", json!({"content": "Is free", "replaces": id, "agent_id": "shop"})).await;
    assert_lacks(&reply.to_string(), "rehab");
    assert_eq!(user.facts("agent_id=shop").await, ["Is free"]);
}
