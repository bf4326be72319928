//! Recall by meaning, with the real embedding model.

use crate::support::*;

const SMALL_TALK: [&str; 6] = [
    "The lift in our building has been out of order since Monday.",
    "My sister is studying for her law exams.",
    "We repainted the hallway a pale yellow.",
    "The quarterly report has to go to the auditors.",
    "I finally finished that long Russian novel.",
    "Our printer keeps jamming on thick paper.",
];

/// Each line is a session of its own, among the small talk.
async fn talker<'a>(app: &'a App, lines: &[&str]) -> User<'a> {
    let user = app.known_user("u").await;
    for (number, line) in lines.iter().chain(&SMALL_TALK).enumerate() {
        user.session(&format!("s{number}"), "2024-01-01", &format!("User: {line}")).await;
    }
    user.indexed().await;
    user
}

/// Best first.
async fn blocks(user: &User<'_>, kind: &str, mut request: Value) -> Vec<String> {
    request["types"] = json!([kind]);
    let mut reply = user.post("retrieve", request).await;
    assert_eq!(reply["warnings"], json!([]));
    let score = |block: &Value| block["score"].as_f64().unwrap();
    let blocks = reply["blocks"].as_array_mut().unwrap();
    blocks.retain(|block| score(block) > 0.0);
    blocks.sort_by(|a, b| score(b).total_cmp(&score(a)));
    assert!(blocks.iter().all(|block| score(block) <= 1.0));
    column(&reply["blocks"], "content")
}

async fn talk(user: &User<'_>, query: &str) -> Vec<String> {
    blocks(user, "transcript", json!({"query": query})).await
}

#[tokio::test]
async fn talk_is_found_by_a_question_that_shares_no_word_with_it() {
    let app = App::with_embedder(&[]);
    let pairs = [
        ("I drive an old Skoda estate.", "What car do we have?"),
        ("Our beagle needs a walk every morning.", "Any pets at home?"),
    ];
    let user = talker(&app, &pairs.map(|(said, _)| said)).await;
    for (said, question) in pairs {
        assert_eq!(talk(&user, question).await.first(), Some(&format!("User: {said}")), "{question}");
        assert_eq!(
            blocks(&user, "transcript", json!({"query": question, "mode": "keywords"})).await,
            [""; 0]
        );
    }
}

#[tokio::test]
async fn advice_gets_what_bears_on_it_from_far_off() {
    let app = App::with_embedder(&[]);
    let user = talker(&app, &["I am badly allergic to peanuts."]).await;
    let recalled = talk(&user, "What should I cook tonight?").await.concat();
    assert_holds(&recalled, "peanuts");
    assert_lacks(&recalled, "auditors");
}

#[tokio::test]
async fn a_fact_is_found_by_its_meaning_in_retrieve_and_in_context() {
    let app = App::with_embedder(&[]);
    let user = talker(&app, &[]).await;
    let facts = ["Drives a Skoda", "Plays the cello", "Is allergic to peanuts", "Was born in Tartu"];
    user.post("facts", json!({"facts": facts.map(|fact| json!({"content": fact, "entity": "Rolf"}))})).await;
    // Nothing waits for the indexer: what was stored a moment ago is embedded on the spot.
    assert_eq!(blocks(&user, "fact", json!({"query": "Who has a car?"})).await[0], facts[0]);
    let conversation = json!([{"role": "user", "content": "Is anyone a musician?"}]);
    assert_holds(
        &user.post("context", json!({"conversation": conversation})).await["context"]["agent_context"]
            .to_string(),
        facts[1],
    );
}

#[tokio::test]
async fn an_answer_comes_with_the_question_that_is_near() {
    let app = App::with_embedder(&[]);
    let user =
        talker(&app, &["Which wine goes with grilled salmon?\nAssistant: Try a Pinot Noir from Oregon."])
            .await;
    assert_holds(&talk(&user, "What drink did you suggest for the fish?").await.concat(), "Pinot Noir");
}

#[tokio::test]
async fn a_greeting_or_a_general_question_gets_the_core_alone() {
    let app = App::with_embedder(&[]);
    let user = talker(&app, &["Thanks, that is a great help. Hello from Graz!"]).await;
    for message in ["thanks!", "Hello", "How far is Jupiter from the Sun?", "What is the square root of 144?"]
    {
        let reply = user.post("retrieve", json!({"query": message})).await;
        assert_eq!(column(&reply["blocks"], "content"), ["Keeps bees"], "{message}");
    }
}

#[tokio::test]
async fn a_general_question_gets_no_talk_that_meaning_cannot_judge_unless_it_has_the_words() {
    let app = App::with_embedder(&[]);
    let user = talker(&app, &["Wir haben gestern den Film Jupiter Ascending im Kino gesehen."]).await;
    assert_eq!(talk(&user, "How many moons orbit the planet Jupiter?").await, [""; 0]);
    assert_holds(&talk(&user, "What is Jupiter Ascending?").await[0], "Kino");
}

#[tokio::test]
async fn a_rare_word_is_found_though_the_meaning_is_far() {
    let app = App::with_embedder(&[]);
    let said = "We talked for hours about the wedding, the seating, the flowers and the band, and somebody mentioned xq7 in passing while the cake was cut.";
    let user = talker(&app, &[said]).await;
    assert_eq!(talk(&user, "xq7").await, [format!("User: {said}")]);
}

#[tokio::test]
async fn other_languages_are_recalled_as_by_words_alone() {
    let app = App::with_embedder(&[]);
    let said = [
        "Ich fahre jeden Tag mit dem Fahrrad zur Arbeit.",
        "Meine Tochter spielt seit einem Jahr Klavier.",
        "我每周六去图书馆学陶艺",
        "Мы живём в старом доме у реки.",
    ];
    let user = talker(&app, &said).await;
    for query in ["Wie komme ich zur Arbeit?", "我在哪里学陶艺？", "Где наш дом?"] {
        let by_words = blocks(&user, "transcript", json!({"query": query, "mode": "keywords"})).await;
        assert_eq!(by_words.len(), 1, "{query}");
        assert_eq!(talk(&user, query).await, by_words);
    }
    assert_holds(&talk(&user, "What was that about the Klavier?").await[0], "Tochter");
}

#[tokio::test]
async fn meaning_brings_back_nothing_that_was_taken_back() {
    let app = App::with_embedder(&[]);
    let user = talker(&app, &["I take insulin for my diabetes.", "I drive an old Skoda estate."]).await;
    let fact = json!({"content": "Takes insulin for diabetes", "session_id": "s0", "quote": "I take insulin for my diabetes"});
    let id = user.post("facts", fact).await["fact"]["id"].take();
    assert_holds(&user.recall("Do I have a medical condition?").await, "User: I take insulin");
    user.delete(&format!("facts/{}", id.as_str().unwrap())).await;
    user.post("undo", json!({"session_id": "s1"})).await;
    for query in ["Do I have a medical condition?", "What car do we have?"] {
        let recalled = user.recall(query).await;
        ["insulin", "Skoda"].iter().for_each(|word| assert_lacks(&recalled, word));
    }
}

#[tokio::test]
async fn the_writer_is_shown_the_entity_that_a_conversation_means() {
    let model = Model::start().await;
    model.writes(&[]);
    let app = App::with_embedder(&model.settings());
    let user = app.known_user("u").await;
    user.post("facts", json!({"entity": "Zorro", "content": "Is a beagle puppy", "date": "2019-01-01"}))
        .await;
    let others =
        (0..15).map(|number| json!({"entity": format!("Clerk {number}"), "content": "Works in accounting"}));
    user.post("facts", json!({"facts": Value::from_iter(others)})).await;
    user.indexed().await;
    user.session("a", "2024-01-01", "User: We took the dog to the vet.").await;
    assert_holds(&model.calls()[0].prompt(), "Zorro");
}
