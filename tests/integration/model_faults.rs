//! A model's failure is recovered from or reported, and never taken for an empty answer.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::support::*;

const SAID: &str = "User: My kayak is orange.";

fn sound(call: &Call) -> Answer {
    if call.step == "identify" {
        identified(&[], true).into()
    } else {
        updates(json!([append("Has an orange kayak", "kayak is orange")]))
    }
}

type Fault = (fn() -> Answer, &'static str);

const PASSING_FAULTS: [Fault; 9] = [
    (|| Answer::RetryAfter("0"), "HTTP 429"),
    (|| Answer::Status(500, "melted"), "HTTP 500: melted"),
    (|| Answer::Hang, "timed out"),
    (|| Answer::Disconnect, "connection failed"),
    (|| "I am happy to help with that!".into(), "no complete JSON"),
    (|| r#"{"profile": true, "updates": [{"operation": "app"#.into(), "no complete JSON"),
    (|| Answer::Body(json!({"choices": [{"message": {"content": null}}]})), "no content"),
    (|| Answer::Body(json!({"choices": []})), "no choices"),
    (|| Answer::Body(json!({"error": {"code": 502, "message": "upstream"}})), "HTTP 502: upstream"),
];

#[tokio::test]
async fn a_fault_that_passes_is_retried() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("LLM_TIMEOUT_SECONDS", "2")]);
    for (number, (fault, reason)) in PASSING_FAULTS.into_iter().enumerate() {
        let failed = AtomicBool::new(false);
        model.script(move |call| {
            if call.step == "update" && !failed.swap(true, Ordering::Relaxed) { fault() } else { sound(call) }
        });
        let user = app.known_user(&format!("u{number}")).await;
        assert_eq!(user.session("s", "2024-01-01", SAID).await["changes"]["added"], 1, "{reason}");
    }
}

#[tokio::test]
async fn a_fault_that_stays_fails_the_write_and_a_retry_completes_it_once() {
    let model = Model::start().await;
    let app = App::with_model(
        &model,
        &[("LLM_TIMEOUT_SECONDS", "2"), ("LLM_MAX_RETRIES", "0"), ("LLM_API_KEY", "sk-very-secret")],
    );
    let refused: Fault = (|| Answer::Status(401, "bad key sk-very-secret"), "HTTP 401: bad key [key]");
    for (number, (fault, reason)) in PASSING_FAULTS.into_iter().chain([refused]).enumerate() {
        for step in ["identify", "update"] {
            model.script(move |call| if call.step == step { fault() } else { sound(call) });
            let user = app.known_user(&format!("{step}{number}")).await;
            let (status, reply) = user.try_session("s", "2024-01-01", SAID).await;
            assert_eq!((status, &reply["code"]), (500, &json!("model_failed")), "{reason}");
            assert_holds(reply["detail"].as_str().unwrap(), reason);
            let session = user.get("sessions").await["sessions"][0].take();
            assert_eq!(session["state"], "pending");
            assert_holds(session["error"].as_str().unwrap(), reason);
            assert_holds(&user.recall("kayak").await, SAID);

            model.script(sound);
            assert_eq!(user.post("sessions/s/retry", Value::Null).await["changes"]["added"], 1);
            assert_eq!(user.post("sessions/s/retry", Value::Null).await["usage"]["calls"], 0);
            assert_eq!(
                user.get("sessions").await["sessions"],
                json!([{"session_id": "s", "date": "2024-01-01", "state": "distilled"}])
            );
            assert_eq!(user.facts("").await, ["Keeps bees", "Has an orange kayak"]);
        }
    }
    assert_eq!(model.calls()[0].headers["authorization"], "Bearer sk-very-secret");
    ["sk-very-secret", "kayak"].iter().for_each(|private| assert_lacks(&app.log.lock().unwrap(), private));
}

#[tokio::test]
async fn retries_are_bounded_and_not_spent_on_what_cannot_pass() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("LLM_MAX_RETRIES", "2")]);
    let user = app.known_user("u").await;
    let faults: [(fn() -> Answer, usize); 4] = [
        (|| Answer::RetryAfter("0"), 3),
        (|| "prose".into(), 3),
        (|| Answer::Status(401, "no"), 1),
        (|| Answer::RetryAfter("3600"), 1),
    ];
    for (fault, calls) in faults {
        model.script(move |_| fault());
        assert_eq!((user.try_session("s", "2024-01-01", SAID).await.0, model.calls().len()), (500, calls));
    }
    assert!(!model.calls()[0].headers.contains_key("authorization"));
}

#[tokio::test]
async fn retry_after_is_honoured() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("LLM_MAX_RETRIES", "1")]);
    let first = std::sync::OnceLock::new();
    model.script(move |call| {
        if first.get_or_init(std::time::Instant::now).elapsed().as_secs() < 2 {
            Answer::RetryAfter("2")
        } else {
            sound(call)
        }
    });
    assert_eq!(app.known_user("u").await.session("s", "2024-01-01", SAID).await["changes"]["added"], 1);
}

#[tokio::test]
async fn chatter_and_reasoning_around_the_json_reach_no_file() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let wrappers = [
        "Certainly!\n```json\n@\n```\nAnything else?",
        "<think>perhaps {\"updates\": []}</think>@",
        "perhaps {\"updates\": []}</think>\n@",
    ];
    for (number, wrapper) in wrappers.into_iter().enumerate() {
        model.script(move |call| {
            let Answer::Text(json) = sound(call) else { unreachable!() };
            Answer::Text(wrapper.replace('@', &json))
        });
        let user = app.known_user(&format!("u{number}")).await;
        assert_eq!(user.session("s", "2024-01-01", SAID).await["usage"]["calls"], 2);
        assert_eq!(user.facts("").await, ["Keeps bees", "Has an orange kayak"]);
        ["Certainly", "perhaps"].iter().for_each(|noise| assert_lacks(&user.git(&["log", "-p"]), noise));
    }
}

#[tokio::test]
async fn refused_options_are_dropped_and_that_is_remembered() {
    type Refusal = (fn(&Call) -> bool, &'static str);
    let refusals: [Refusal; 4] = [
        (
            |call| !call.body["temperature"].is_null() || !call.body["max_tokens"].is_null(),
            "Unsupported parameter: 'temperature'",
        ),
        (|call| call.body["response_format"]["type"] == "json_schema", "json_schema is not supported"),
        (|call| !call.body["response_format"].is_null(), "response_format is unavailable"),
        (
            |call| !call.body["response_format"].is_null() && !call.prompt().contains("JSON"),
            "messages must contain the word 'json'",
        ),
    ];
    for (refuses, message) in refusals {
        let model = Model::start().await;
        let app = App::with_model(&model, &[("LLM_MAX_RETRIES", "0")]);
        model.script(move |call| if refuses(call) { Answer::Status(400, message) } else { sound(call) });
        let user = app.known_user("u").await;
        assert_eq!(user.session("a", "2024-01-01", SAID).await["changes"]["added"], 1, "{message}");
        assert_eq!(user.session("b", "2024-01-02", SAID).await["usage"]["calls"], 2, "{message}");
    }
}

#[tokio::test]
async fn twelve_new_people_keep_to_the_concurrency_limit_and_a_stuck_call_frees_the_queue() {
    static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let model = Model::start().await;
    let app = App::with_model(
        &model,
        &[("LLM_CONCURRENCY", "3"), ("LLM_TIMEOUT_SECONDS", "2"), ("LLM_MAX_RETRIES", "0")],
    );
    let user = app.known_user("u").await;
    let script = |stuck: &'static str| {
        move |call: &Call| {
            match call.step.as_str() {
            "identify" => json!({"profile": false, "entities_to_create": (1..=12).map(|n| format!("Guest {n}")).collect::<Vec<_>>()}).into(),
            _ if call.entity() == stuck => Answer::Hang,
            _ => Answer::Later(Box::pin(async {
                MOST.fetch_max(IN_FLIGHT.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
                IN_FLIGHT.fetch_sub(1, Ordering::SeqCst);
                updates(json!([append("Came to the party", "Twelve came")]))
            })),
        }
        }
    };
    model.script(script("Guest 7"));
    assert_eq!(user.try_session("a", "2024-01-01", "Twelve came.").await.0, 500);
    assert_eq!(user.facts("").await, ["Keeps bees"]);
    model.script(script(""));
    assert_eq!(user.session("b", "2024-01-02", "Twelve came.").await["changes"]["added"], 12);
    assert!(MOST.load(Ordering::SeqCst) <= 3);
    user.assert_sound();
}

#[tokio::test]
async fn a_failed_onboarding_leaves_no_profile_and_can_be_asked_for_again() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.user("u");
    model.script(|_| Answer::Status(401, "no"));
    let (status, reply) = user.try_post("onboard", json!({"user_info": SAID})).await;
    assert_eq!(status, 500);
    assert_holds(
        reply["detail"].as_str().unwrap(),
        "Onboarding failed: the model's identify call failed: HTTP 401",
    );
    assert_eq!(user.get("onboard-status").await["onboarded"], false);

    model.script(sound);
    user.post("onboard", json!({"user_info": SAID})).await;
    assert_eq!(column(&user.get("sessions").await["sessions"], "state"), ["distilled"]);
    let (status, reply) = user.try_post("onboard", json!({"user_info": "again"})).await;
    assert_eq!((status, &reply["detail"]), (409, &json!("Onboarding failed: User u is already onboarded")));
}
