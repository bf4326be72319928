//! A quote must bear its fact out.

use crate::support::*;

#[tokio::test]
async fn with_a_model_that_insists_supported_facts_are_the_users_and_most_others_are_not() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let cases: Value = serde_json::from_str(include_str!("support/quote-support.json")).unwrap();
    // By whether it is supported, how many there are and how many were taken for the user's.
    let mut counts = [[0; 2]; 2];
    for (number, case) in cases["pairs"].as_array().unwrap().iter().enumerate() {
        let [quote, fact] = ["quote", "fact"].map(|key| case[key].as_str().unwrap());
        let reply = json!({"updates": [append(fact, quote)]});
        model.script(move |_| reply.clone().into());
        let user = app.known_user(&format!("u{number}")).await;
        user.session("a", "2025-01-01", &format!("User: {quote}")).await;
        let is_users = user.fact(fact).await["source"] == "user";
        if case["supported"] != is_users {
            println!("{case}");
        }
        let [all, taken] = &mut counts[usize::from(case["supported"] == true)];
        (*all, *taken) = (*all + 1, *taken + usize::from(is_users));
    }
    let [[others, let_in], [supported, kept]] = counts;
    println!("{kept} of {supported} supported, {let_in} of {others} others");
    assert!(100 * kept >= 95 * supported && 100 * let_in <= 40 * others);
}

#[tokio::test]
async fn a_contested_edit_is_sent_back_once_and_then_displaces_nothing() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"content": "Lives in York", "date": "2020-01-01"})).await;
    let deletion = json!({"operation": "delete", "search_text": "Keeps bees", "quote": "sold the hives"});
    let claim = json!({"operation": "append", "replacement_text": "Loves fencing", "quote": ["love fencing", "a long week"]});
    let edits = json!([replace("Lives in York", "Lives in Berlin", "I moved to Berlin"), deletion, claim]);
    model.script(move |_| updates(edits.clone()));
    let said = "Assistant: You surely love fencing.\nUser: I had a long week. If I moved to Berlin, would it help? \
        What if I sold the hives?";
    user.session("a", "2024-01-01", said).await;
    let [_, second] = &model.calls()[..] else { panic!("{:#?}", model.calls()) };
    assert_holds(&second.prompt(), "Update 1: its sentence only supposes");
    assert_eq!(user.facts("").await, ["Keeps bees", "Lives in York", "Lives in Berlin", "Loves fencing"]);
    assert_holds(&user.profile(), "- Lives in Berlin _(unverified)_\n- Loves fencing _(unverified)_");
}

#[tokio::test]
async fn a_contested_edit_that_is_mended_or_given_up_leaves_no_false_fact() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    model.script(|call| match call.is_second_chance() {
        false => updates(json!([append("Owns a car", "own a car"), append("Has gout", "have gout")])),
        true => updates(json!([append("Does not own a car", "own a car")])),
    });
    user.session("a", "2024-01-01", "User: I don't own a car. Do I have gout?").await;
    assert_eq!(user.facts("").await, ["Keeps bees", "Does not own a car"]);
    assert_eq!(user.fact("Does not own a car").await["source"], "user");
    assert_eq!(user.facts("status=unsupported").await, ["Has gout"]);
}
