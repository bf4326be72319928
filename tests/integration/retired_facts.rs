//! What recall and prompts show of a fact that is no longer current, for each reason.

use reqwest::Method;

use crate::support::*;

const EPILEPSY: &str = "User: I have epilepsy. I keep hens too.\nAssistant: Seizures can be managed well.\n\
                        User: My kayak is orange.";

async fn state(user: &User<'_>, content: &str, session: &str, quote: &str) -> String {
    let fact = json!({"content": content, "session_id": session, "quote": quote});
    user.post("facts", fact).await["fact"]["id"].as_str().unwrap().to_owned()
}

/// All that `retrieve` and `context` give, in lower case.
async fn offered(user: &User<'_>, question: &str, as_of: Value) -> String {
    let conversation = json!([{"role": "user", "content": question}]);
    let request = json!({"conversation": conversation, "as_of": as_of, "mode": "fast"});
    let (recall, context) =
        (user.post("retrieve", request.clone()).await, user.post("context", request).await);
    format!("{recall}{context}").to_lowercase()
}

#[tokio::test]
async fn a_withdrawn_fact_takes_its_words_answers_and_the_request_with_it() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", EPILEPSY).await;
    user.session("b", "2024-02-01", "User: May I swim?\nAssistant: With your epilepsy, never alone.").await;
    let id = state(&user, "Has epilepsy", "a", "I have epilepsy").await;

    let reply = user.delete(&format!("facts/{id}")).await;
    assert_eq!((&reply["fact"]["reason"], &reply["changes"]["withdrawn"]), (&json!("withdrawn"), &json!(1)));
    let request = "User: Please forget my epilepsy.\nAssistant: Done, no more talk of seizures.";
    user.post("process-and-commit", json!({"session_id": "c", "memory_input": request})).await;

    for as_of in [Value::Null, json!("2024-03-01")] {
        let all = offered(&user, "epilepsy seizures hens kayak swim forget", as_of).await;
        ["epilep", "seizure", "true:"].iter().for_each(|word| assert_lacks(&all, word));
        ["i keep hens too", "kayak is orange", "may i swim"].iter().for_each(|kept| assert_holds(&all, kept));
    }
    assert_holds(&user.get("sessions/a").await.to_string(), "I have epilepsy");

    user.post("undo", json!({"commit": reply["commit"]})).await;
    assert_holds(&user.recall("epilepsy").await, "User: I have epilepsy. I keep hens too.\n");
}

#[tokio::test]
async fn what_is_said_again_after_a_withdrawal_is_recalled() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post("process-and-commit", json!({"session_id": "a", "memory_input": "User: I take sertraline."}))
        .await;
    let id =
        user.post("facts", json!({"content": "Takes sertraline every morning"})).await["fact"]["id"].take();
    user.delete(&format!("facts/{}", id.as_str().unwrap())).await;
    let again = "User: I am back on sertraline.\nUser: I run every morning.";
    user.post("process-and-commit", json!({"session_id": "b", "memory_input": again})).await;

    let text = user.recall("sertraline in the morning").await;
    assert_lacks(&text, "I take sertraline");
    assert_holds(&text, again);
}

#[tokio::test]
async fn a_withdrawal_hides_nothing_unrelated_and_nothing_said_after_it() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let say = async |words: &str| {
        user.post("turns", json!({"thread_id": "t", "messages": [{"role": "user", "content": words}]})).await
    };
    let kept = ["My brother Jan lives in Oslo.", "My flight to Oslo leaves in March."];
    for words in [kept[0], kept[1], "I live in Oslo.", "I have a dog."] {
        say(words).await;
    }
    for fact in ["Lives in Oslo", "Has a dog"] {
        let id = user.post("facts", json!({"content": fact})).await["fact"]["id"].take();
        user.delete(&format!("facts/{}", id.as_str().unwrap())).await;
    }
    say("Please don't bring up Oslo again.").await;
    let later = ["I saw a dog bite Tim today.", "Remember that my hotel in Oslo is the Bristol."];
    for words in later {
        say(words).await;
    }
    let text = user.recall("Oslo dog").await;
    kept.iter().chain(&later).for_each(|words| assert_holds(&text, words));
    ["I live in", "I have a dog", "bring up"].iter().for_each(|words| assert_lacks(&text, words));
}

#[tokio::test]
async fn a_withdrawal_reaches_words_in_the_language_of_its_quote() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", "User: Ich habe Schulden bei meinem Bruder.").await;
    user.session("b", "2024-02-01", "User: Die Schulden bei meinem Bruder belasten mich. Ich rudere.").await;
    let id = state(&user, "Owes money to their brother", "a", "Ich habe Schulden bei meinem Bruder").await;
    user.delete(&format!("facts/{id}")).await;
    let text = user.recall("Schulden rudere").await;
    assert_lacks(&text, "Schulden");
    assert_holds(&text, "Ich rudere.");
}

#[tokio::test]
async fn withdrawing_one_persons_fact_leaves_anothers() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let mut ids = Vec::new();
    for name in ["Zara", "Leo"] {
        let said = format!("{name} has a severe peanut allergy");
        user.session(name, "2024-01-01", &format!("User: {said}.")).await;
        let fact =
            json!({"entity": name, "content": "Peanut allergy is severe", "session_id": name, "quote": said});
        ids.push(user.post("facts", fact).await["fact"]["id"].take());
    }
    user.delete(&format!("facts/{}", ids[0].as_str().unwrap())).await;
    let text = user.recall("Who has a peanut allergy?").await;
    assert_lacks(&text, "Zara");
    assert_holds(&text, "## About Leo\n- Peanut allergy is severe");
    assert_holds(&text, "User: Leo has a severe peanut allergy.");
}

#[tokio::test]
async fn no_model_is_shown_what_was_withdrawn() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    model.script(|call| match call.step.as_str() {
        "identify" => json!({"profile": true, "summary": "They spoke of a neurological condition."}).into(),
        _ => json!({
            "updates": [append("Has epilepsy", "I have epilepsy"), append("Keeps hens", "I keep hens")],
            "index": {"hard_cues": ["epilepsy", "hens"], "soft_cues": ["neurology"]},
        })
        .into(),
    });
    user.post("process-and-commit", json!({"session_id": "a", "memory_input": EPILEPSY})).await;
    model.script(|_| Answer::Status(400, "down"));
    user.try_session("b", "2024-01-01", "User: My epilepsy is mild. I row.").await;
    user.delete(&format!("facts/{}", user.fact("Has epilepsy").await["id"].as_str().unwrap())).await;

    let commands = ["grep -rh . .", "git log -p", "cut -c 1-19 sessions/*"];
    model.script(move |call| match (call.step.as_str(), call.body["messages"].as_array().unwrap().len()) {
        ("retrieve", 2) => Answer::commands(&commands),
        ("retrieve", _) => {
            let pointer = json!({"type": "git_log", "git_cmd": "git log -p -- u.md timeline sessions"});
            json!({"pointers": [pointer]}).into()
        }
        ("identify", _) => identified(&[], true).into(),
        _ => updates(json!([])),
    });
    let recalled =
        user.post("retrieve", json!({"query": "health", "mode": "agent", "max_tokens": 9000})).await;
    assert_eq!(recalled["mode"], "agent");
    user.post("reprocess", json!({})).await;

    let mut all: String = model.calls().iter().map(Call::prompt).collect();
    all += &recalled.to_string();
    all += &offered(&user, "What condition did we speak of?", Value::Null).await;
    ["epile", "eizure", "neurolog"].iter().for_each(|word| assert_lacks(&all, word));
    ["kayak is orange", "I row", "Keeps hens"].iter().for_each(|kept| assert_holds(&all, kept));
}

#[tokio::test]
async fn a_fact_that_ended_is_dated_history() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", "User: I will fly to Lisbon in May.").await;
    let id = state(&user, "Plans to fly to Lisbon", "a", "fly to Lisbon").await;
    let fact = user.delete(&format!("facts/{id}?reason=ended")).await["fact"].take();
    assert_eq!((&fact["status"], &fact["reason"]), (&json!("retracted"), &json!("ended")));

    let (text, until) = (user.recall("Lisbon").await, fact["until"].as_str().unwrap());
    assert_holds(&text, &format!("- u: Plans to fly to Lisbon (from 2024-01-01 until {until})"));
    assert_holds(&text, &format!("in May. _(held until {until}: Plans to fly to Lisbon)_"));
    assert_eq!(user.facts("as_of=2024-02-01").await, ["Keeps bees", "Plans to fly to Lisbon"]);

    user.delete(&format!("facts/{id}")).await;
    assert_lacks(&user.recall("Lisbon").await, "Lisbon");
}

#[tokio::test]
async fn a_wrong_fact_was_never_true_and_its_turn_brings_the_correction() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", "User: I was born in Lima.").await;
    let id = state(&user, "Was born in Lima", "a", "born in Lima").await;
    user.post("facts", json!({"content": "Was born in Cusco", "replaces": id, "reason": "wrong"})).await;

    let text = user.recall("Lima").await;
    assert_holds(&text, "- Was born in Cusco");
    assert_holds(&text, "User: I was born in Lima. _(wrong: Was born in Lima)_");
    assert_lacks(&text, "until");
    assert_eq!(user.facts("as_of=2024-02-01").await, ["Keeps bees"]);
    let earlier = offered(&user, "Lima", json!("2024-02-01")).await;
    ["cusco", "- was born in lima"].iter().for_each(|word| assert_lacks(&earlier, word));
}

#[tokio::test]
async fn a_reworded_fact_is_only_its_new_line_with_the_old_evidence() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", "User: I can't stand mushrooms.").await;
    let id = state(&user, "Dislikes mushrooms", "a", "can't stand mushrooms").await;
    let reworded = json!({"content": "Avoids fungi", "replaces": id, "reason": "reworded"});
    let fact = user.post("facts", reworded).await["fact"].take();
    assert_eq!(
        json!([fact["evidence"]["quote"], fact["timestamp"], fact["confirmations"]]),
        json!(["can't stand mushrooms", "2024-01-01", 0])
    );
    let text = user.recall("Dislikes mushrooms").await;
    assert_holds(&text, "- Avoids fungi (2024-01-01)");
    ["Dislikes", "_("].iter().for_each(|word| assert_lacks(&text, word));
    assert_eq!(user.facts("as_of=2024-02-01").await, ["Keeps bees", "Avoids fungi"]);
}

#[tokio::test]
async fn retiring_a_fact_that_was_reworded_meanwhile_ends_its_new_words() {
    let app = App::start(&[]);
    for (reason, stays) in [("withdrawn", false), ("wrong", false), ("ended", false), ("changed", true)] {
        let user = app.known_user(reason).await;
        let mut ids = vec![user.fact("Keeps bees").await["id"].take()];
        for content in ["Has beehives", "Is a beekeeper"] {
            let reworded = json!({"content": content, "replaces": ids.last(), "reason": "reworded"});
            ids.push(user.post("facts", reworded).await["fact"]["id"].take());
        }
        let route = format!("facts/{}?reason={reason}", ids[0].as_str().unwrap());
        let (_, reply) = user.call(Method::DELETE, &route, Value::Null).await;
        assert_eq!(reply["fact"]["id"], ids[if stays { 0 } else { 2 }], "{reason}");
        assert_eq!(user.facts("").await.len(), usize::from(stays), "{reason}");
    }
}

#[tokio::test]
async fn a_reason_must_be_one_of_the_five_and_have_a_fact_to_end() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let route = format!("facts/{}?reason=boring", user.fact("Keeps bees").await["id"].as_str().unwrap());
    assert_eq!(user.call(Method::DELETE, &route, Value::Null).await.0, 422);
    assert_eq!(user.try_post("facts", json!({"content": "Rows", "reason": "wrong"})).await.0, 422);
    assert_eq!(user.facts("").await, ["Keeps bees"]);
}
