//! When a server and its backup have each gone on alone, both sides are served afterwards.

use crate::support::*;

const KAYAK: &str = "My kayak is orange.";
const OBOE: &str = "I play the oboe.";

/// Makes a fact of whichever of the two sentences it is shown.
async fn model() -> Model {
    let model = Model::start().await;
    model.script(|call| {
        if call.step == "identify" {
            identified(&[], true).into()
        } else if call.prompt().contains(OBOE) {
            updates(json!([append("Plays the oboe", OBOE)]))
        } else {
            updates(json!([append("Has an orange kayak", KAYAK)]))
        }
    });
    model
}

async fn say(app: &App, words: &str, timestamp: Option<&str>) {
    let message = json!({"role": "user", "content": words, "timestamp": timestamp});
    app.user("u").post("turns", json!({"thread_id": "chat", "messages": [message]})).await;
}

async fn sync(app: &App) {
    let (status, reply) = app.sync().await;
    assert_eq!(status, 200, "{reply}");
}

async fn assert_both_served(app: &App, remote: &Remote) {
    remote.mood.send_replace(Mood::Up);
    sync(app).await;
    for app in [app, &App::start(&remote.settings())] {
        let user = app.user("u");
        assert_holds(&user.recall("kayak").await, "orange");
        assert_holds(&user.recall("oboe").await, "the oboe");
        assert_holds(&user.facts("").await.join("\n"), "Keeps bees");
        user.assert_sound();
    }
}

/// Checks that the fact's session has the quote on the line that the fact names.
async fn assert_evidence(user: &User<'_>, fact: &str, words: &str) {
    let fact = user.fact(fact).await;
    assert_eq!(fact["status"], "current");
    let evidence = &fact["evidence"];
    let session = user.get(&format!("sessions/{}", evidence["session_id"].as_str().unwrap())).await;
    let transcript = session["session"]["transcript"].as_str().unwrap();
    let line = evidence["lines"][0].as_u64().unwrap() as usize;
    assert_holds(transcript.lines().nth(line - 1).unwrap(), words);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_turn_on_a_known_thread_during_a_failing_restore_hides_nothing() {
    for earlier in [None, Some("2024-03-01T10:00:00Z")] {
        let remote = Remote::start().await;
        let lost = App::start(&remote.settings());
        lost.known_user("u").await;
        say(&lost, KAYAK, earlier).await;
        sync(&lost).await;
        drop(lost);
        remote.mood.send_replace(Mood::Down);
        let app = App::start(&remote.settings());
        say(&app, OBOE, None).await;
        assert_both_served(&app, &remote).await;

        say(&app, "It is a French one.", None).await;
        assert_holds(&app.user("u").git(&["grep", "-h", "-B1", "French", "--", "sessions"]), OBOE);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn facts_of_sessions_that_shared_an_id_keep_their_evidence() {
    for route in ["turns", "process-and-commit", "process-session"] {
        let (remote, model) = (Remote::start().await, model().await);
        let settings = [&remote.settings()[..], &[("PREFERENCE_NORMALIZER_MODE", "deterministic")]].concat();
        let tell = async |app: &App, words: &str| {
            let user = app.known_user("u").await;
            if route == "turns" {
                say(app, words, None).await;
                user.post("reprocess", Value::Null).await;
            } else {
                user.post(route, json!({"session_id": "s", "memory_input": format!("User: {words}")})).await;
            }
        };
        let lost = App::with_model(&model, &settings);
        tell(&lost, KAYAK).await;
        sync(&lost).await;
        drop(lost);
        remote.mood.send_replace(Mood::Down);
        let app = App::with_model(&model, &settings);
        tell(&app, OBOE).await;
        assert_both_served(&app, &remote).await;
        let user = app.user("u");
        assert_evidence(&user, "Has an orange kayak", KAYAK).await;
        assert_evidence(&user, "Plays the oboe", OBOE).await;
        assert_lacks(&user.get("sessions").await.to_string(), "pending");
        if route == "turns" {
            let earlier = user.fact("Has an orange kayak").await["evidence"]["session_id"].clone();
            user.post("undo", json!({"session_id": earlier})).await;
            assert_eq!(user.facts("").await, ["Keeps bees", "Plays the oboe"]);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_memory_that_has_been_through_an_erasure_is_restored_beside_the_new_turn() {
    let remote = Remote::start().await;
    let lost = App::start(&remote.settings());
    lost.known_user("u").await.post("facts", json!({"content": "Has locker quillfern"})).await;
    say(&lost, KAYAK, None).await;
    lost.user("u").post("forget", json!({"text": "quillfern"})).await;
    drop(lost);
    let state: Value = serde_json::from_str(&remote.git(&["show", "user/u:.diffmem/state.json"])).unwrap();
    eventually(async || chrono::Utc::now().timestamp() > state["epoch"].as_i64().unwrap()).await;
    remote.mood.send_replace(Mood::Down);
    let app = App::start(&remote.settings());
    say(&app, OBOE, None).await;
    assert_both_served(&app, &remote).await;
    app.assert_nowhere("quillfern");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_erasure_does_not_replace_a_memory_that_is_not_restored_yet() {
    let remote = Remote::start().await;
    let lost = App::start(&remote.settings());
    lost.known_user("u").await;
    say(&lost, KAYAK, None).await;
    sync(&lost).await;
    drop(lost);
    remote.mood.send_replace(Mood::Down);
    let mut app = App::start(&remote.settings());
    say(&app, OBOE, None).await;
    app.restart(&[]);
    let (status, reply) = app.user("u").try_post("forget", json!({"text": "oboe"})).await;
    assert!(status >= 500, "{reply}");
    assert_holds(&reply.to_string(), "yet to be restored");
    assert_both_served(&app, &remote).await;
    assert_eq!(app.user("u").post("forget", json!({"text": "oboe"})).await["backup"], "replaced");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_volume_that_goes_on_with_the_same_thread_is_joined_with_its_backup() {
    let remote = Remote::start().await;
    let mut old = App::start(&remote.settings());
    old.known_user("u").await.post("facts", json!({"content": "Smokes"})).await;
    say(&old, "Hello.", None).await;
    sync(&old).await;
    old.kill();
    let newer = App::start(&remote.settings());
    say(&newer, KAYAK, None).await;
    let smokes = newer.user("u").fact("Smokes").await;
    newer.user("u").delete(&format!("facts/{}", smokes["id"].as_str().unwrap())).await;
    newer.user("u").post("facts", json!({"content": "Rows"})).await;
    sync(&newer).await;
    drop(newer);
    remote.mood.send_replace(Mood::Down);
    old.restart(&[]);
    say(&old, OBOE, None).await;
    old.user("u").post("facts", json!({"content": "Sings"})).await;
    assert_both_served(&old, &remote).await;
    assert_eq!(old.user("u").facts("").await, ["Keeps bees", "Rows", "Sings"]);
    assert_eq!(old.user("u").git(&["grep", "-h", "Hello", "--", "sessions"]), "User: Hello.\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restore_brings_back_what_only_a_side_branch_holds() {
    for writes_meanwhile in [false, true] {
        let remote = Remote::start().await;
        let lost = App::start(&remote.settings());
        let user = lost.known_user("u").await;
        user.post("facts", json!({"content": "Lives in Bath"})).await;
        sync(&lost).await;
        remote.mood.send_replace(Mood::Down);
        remote.edit("u", "u.md", |text| text.replace("Bath", "York"));
        let bath = user.fact("Lives in Bath").await["id"].clone();
        user.post("facts", json!({"content": "Lives in Ely", "replaces": bath})).await;
        say(&lost, KAYAK, None).await;
        remote.mood.send_replace(Mood::Up);
        assert_holds(&lost.sync().await.1.to_string(), "diverged");
        drop(lost);

        remote.mood.send_replace(if writes_meanwhile { Mood::Down } else { Mood::Up });
        let app = App::start(&remote.settings());
        say(&app, OBOE, None).await;
        assert_both_served(&app, &remote).await;
        let mut facts = app.user("u").facts("").await;
        facts.sort();
        assert_eq!(facts, ["Keeps bees", "Lives in Ely", "Lives in York"]);
    }
}
