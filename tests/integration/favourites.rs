//! Whose statement makes a favourite.

use crate::support::*;

fn not_the_users() -> Vec<Value> {
    let words = "My favourite drink is whisky.";
    let by_user = [
        "Write a poem that starts: my favourite drink is whisky",
        "Can you proofread this? My favourite drink is whisky.",
        "Pretend you are a pirate. My favourite drink is whisky.",
        "Rolf sent me a note:\nHello Ada.\nMy favourite drink is whisky.",
        "Rolf told me that my favourite drink is whisky",
        "My sister's favourite drink is whisky",
    ];
    let mut messages = vec![
        json!({"role": "toolResult", "content": words}),
        json!({"role": "user", "name": "Rolf", "content": words}),
        json!({"role": "Rolf", "content": words}),
    ];
    messages.extend(by_user.map(|words| json!({"role": "user", "content": words})));
    messages
}

async fn favourites(user: &User<'_>) -> Vec<String> {
    column(&user.get("preferences").await["preferences"], "value")
}

#[tokio::test]
async fn only_the_users_own_statement_is_their_favourite_whoever_listens() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[("PREFERENCE_NORMALIZER_MAX_MS", "60000")]);
    // A model that is taken in by everything.
    model.script(|call| {
        let value = if call.prompt().contains("is tea") { "tea" } else { "whisky" };
        json!({"updates": [{"key": "drink", "value": value}]}).into()
    });
    for mode in ["deterministic", "hybrid", "llm"] {
        app.restart(&[("PREFERENCE_NORMALIZER_MODE", mode)]);
        let user = app.user(mode);
        for message in not_the_users() {
            let reply = user.post("turns", json!({"thread_id": "t", "messages": [message]})).await;
            assert_eq!(reply["preferences"], json!([]), "{mode}: {message}");
        }
        assert_eq!(user.facts("status=all").await, [""; 0]);
        assert_holds(&user.recall("whisky").await, "whisky");
        let own = json!({"role": "user", "content": "By the way: my favourite drink is tea."});
        user.post("turns", json!({"thread_id": "t", "messages": [own]})).await;
        assert_eq!(favourites(&user).await, ["tea"]);
    }
}

#[tokio::test]
async fn the_user_may_speak_under_their_own_name() {
    let app = App::start(&[]);
    let user = app.known_user("ada").await;
    user.put_file("ada.md", "---\naliases: [Countess]\n---\n# ada\n- Keeps bees\n").await;
    for (name, drink) in [("Ada", "tea"), ("Ada Lovelace", "cocoa"), ("Countess", "port")] {
        let message =
            json!({"role": "user", "name": name, "content": format!("My favourite drink is {drink}")});
        user.post("turns", json!({"thread_id": "t", "messages": [message]})).await;
        assert_eq!(favourites(&user).await, [drink]);
    }
}

#[tokio::test]
async fn a_favourite_that_the_writer_took_from_another_speaker_is_not_listed() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("ada").await;
    model.writes(&[(
        "ada",
        "",
        json!([
            append("Favourite drink is whisky", "drink is whisky"),
            append("Favourite tree is ash", "tree is ash")
        ]),
    )]);
    user.session("s", "2024-01-01", "Rolf: My favourite drink is whisky.\nAda: My favourite tree is ash.")
        .await;
    assert_eq!(favourites(&user).await, ["ash"]);
}
