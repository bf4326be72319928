//! How far a forget reaches: whole words in any spelling, and what a model made of them.

use crate::support::*;

async fn transcript(user: &User<'_>, id: &str) -> String {
    let session = user.get(&format!("sessions/{id}")).await;
    session["session"]["transcript"].as_str().unwrap().replace("█████", "#")
}

/// The model tells this summary, and makes these edits to Jo's file.
fn tells(model: &Model, summary: &str, jo: Value) {
    let mut found = identified(&[("Jo", "human")], false);
    found["summary"] = summary.into();
    model.script(move |call| if call.step == "identify" { found.clone().into() } else { jo.clone().into() });
}

#[tokio::test]
async fn a_summary_and_cues_go_with_the_sentence_that_they_were_drawn_from() {
    for (sentence, summary, word) in [
        ("I wept in the car park", "The user wept after work.", "wept"),
        ("The scan found a lump", "They fear cancer.", "cancer"),
        ("I kissed Al", "An affair came up.", "affair"),
    ] {
        let model = Model::start().await;
        let app = App::with_model(&model, &[]);
        let user = app.known_user("u").await;
        tells(&model, "They spoke of sailing.", json!({"updates": [append("Sails", "Jo sails")]}));
        user.session("other", "2024-01-01", "User: Jo sails.").await;
        let index = json!({"hard_cues": ["sourdough"], "soft_cues": [word]});
        tells(&model, summary, json!({"updates": [append("Bakes", "Jo bakes")], "index": index}));
        user.session("s", "2024-01-02", &format!("User: Jo bakes sourdough.\nUser: {sentence}.")).await;
        app.objects().find(summary).unwrap();

        assert_eq!(user.post("forget", json!({"text": sentence})).await["facts_erased"], 0);
        app.assert_nowhere(word);
        assert_eq!(user.facts("entity=Jo").await, ["Sails", "Bakes"]);
        assert_holds(&user.file("memories/people/jo.md"), "sourdough");
        ["They spoke of sailing.", "- Jo: Bakes"]
            .iter()
            .for_each(|kept| assert_holds(&user.file("timeline/2024-01.md"), kept));
    }
}

#[tokio::test]
async fn a_word_is_found_hyphenated_or_escaped() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let said = "Met zorba-\nquillix.\nAnd zorba&shy;quillix.\nO&#39;Brienix and O&amp;#x27;Brienix met J&uuml;rgenix.";
    user.session("s", "2024-01-01", said).await;
    user.post("facts", json!({"content": "Knows zorba-\nquillix"})).await;
    for text in ["zorbaquillix", "O'Brienix", "Jürgenix"] {
        user.post("forget", json!({"text": text})).await;
    }
    assert_eq!(transcript(&user, "s").await, "Met #-\n#.\nAnd #.\n# and # met #.");
    ["zorba", "quillix", "brienix", "rgenix"].iter().for_each(|part| app.assert_nowhere(part));
}

#[tokio::test]
async fn only_whole_words_go_and_the_longer_ones_are_listed() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let said = "User: Martin's wife Martina, martin92@example.org, MartinCV.pdf\n\
                Assistant: The user owes $5, not $500 or $5.50";
    user.session("s", "2024-01-01", said).await;
    user.post("facts", json!({"content": "Knows Martina", "quote": "Martina", "session_id": "s"})).await;
    let snapshot = json!({"entries": [{"content": "Drinks\nmartinis", "source": "user"}]});
    assert_eq!(user.call(reqwest::Method::PUT, "snapshots/kept", snapshot).await.0, 200);
    for (text, longer) in [
        ("Martin", json!(["Martina", "martinis"])),
        ("$5", json!(["$5.50", "$500"])),
        ("User", json!([])),
        ("Assistant", json!([])),
    ] {
        assert_eq!(user.post("forget", json!({"text": text})).await["longer_words"], longer, "{text}");
    }
    assert_eq!(
        transcript(&user, "s").await,
        "User: #'s wife Martina, #92@example.org, #CV.pdf\nAssistant: The # owes #, not $500 or $5.50"
    );
    assert_eq!(user.fact("Knows Martina").await["evidence"]["speaker"], "User");
    user.post("forget", json!({"text": "Martin", "whole_words": false})).await;
    app.assert_nowhere("martin");
}

#[tokio::test]
async fn a_fact_goes_by_its_id_with_its_words_and_no_other_persons() {
    for is_withdrawn in [false, true] {
        let model = Model::start().await;
        let app = App::with_model(&model, &[]);
        let user = app.known_user("u").await;
        let edits =
            json!([append("Has epilepsy", "Jo has had seizures for years"), append("Rows", "She rows")]);
        tells(
            &model,
            "Her illness came up.",
            json!({"updates": edits, "index": {"soft_cues": ["neurology"]}}),
        );
        let said = "User: Jo has had seizures for years. She rows.\nAssistant: Epilepsy is hard. Row on!";
        user.session("s", "2024-01-01", said).await;
        let id = user.fact("Has epilepsy").await["id"].take();
        if is_withdrawn {
            user.delete(&format!("facts/{}", id.as_str().unwrap())).await;
        }
        assert_eq!(user.post("forget", json!({"fact_id": id})).await["facts_erased"], 1);
        assert_eq!(transcript(&user, "s").await, "User: #. She rows.\nAssistant: #. Row on!");
        user.session("s", "2024-01-01", said).await;
        ["epilepsy", "seizures", "illness", "neurology"].iter().for_each(|word| app.assert_nowhere(word));
        assert_eq!(user.try_post("forget", json!({"fact_id": id})).await.0, 404);

        let al = user.post("facts", json!({"entity": "Al", "content": "Rows"})).await["fact"]["id"].take();
        user.post("forget", json!({"fact_id": al})).await;
        assert_eq!(user.facts("status=all").await, ["Keeps bees", "Rows"]);
        user.assert_sound();
    }
}

#[tokio::test]
async fn a_thread_goes_with_all_its_sessions_and_can_go_on() {
    let app = App::start(&[("THREAD_MAX_TURNS", "1"), ("AUTO_SNAPSHOT_INTERVAL", "1")]);
    let user = app.known_user("u").await;
    let turns = async |thread: &str, message: &Value| {
        user.post("turns", json!({"thread_id": thread, "messages": [message]})).await["added"].take()
    };
    let messages = [
        json!({"role": "user", "id": "1", "content": "My favourite colour is puce"}),
        json!({"role": "user", "content": "I owe Gorbulax money"}),
    ];
    for message in &messages {
        turns("chat", message).await;
    }
    turns("chat-2", &json!({"role": "user", "content": "I row"})).await;
    user.post("forget", json!({"thread_id": "chat"})).await;
    for message in &messages {
        assert_eq!(turns("chat", message).await, 0);
    }
    ["puce", "gorbulax"].iter().for_each(|word| app.assert_nowhere(word));
    assert_eq!(turns("chat", &json!({"role": "user", "content": "I moved to Ely today"})).await, 1);
    assert_eq!(column(&user.get("sessions").await["sessions"], "session_id"), ["chat-2-1", "chat-3"]);
    assert_eq!(user.try_post("forget", json!({"thread_id": "none"})).await.0, 404);
    assert_eq!(user.try_post("forget", json!({"thread_id": "chat", "text": "row"})).await.0, 422);
}
