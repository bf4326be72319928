//! What was erased stays so when its conversation comes again, and new words are stored or refused.

use std::process::Stdio;

use crate::support::*;

const WORD: &str = "gorbulax";

fn said(words: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    words.iter().zip(roles).map(|(words, role)| json!({"role": role, "content": words})).collect()
}

async fn record(user: &User<'_>, id: &str, sent: &Value) -> Value {
    let field = if sent.is_string() { "memory_input" } else { "messages" };
    user.post("process-and-commit", json!({"session_id": id, field: sent})).await
}

async fn transcripts(user: &User<'_>) -> String {
    user.run("cat sessions/*").await.0
}

async fn session_ids(user: &User<'_>) -> Vec<String> {
    column(&user.get("sessions").await["sessions"], "session_id")
}

#[tokio::test]
async fn a_forgotten_word_stays_out_of_a_chat_that_comes_again_changed() {
    let mut app = App::start(&[]);
    let named = |more: &str| json!([{"role": "user", "name": "Gorbulax", "id": "gorbulax-1", "content": format!("Hello{more}")}]);
    let cases = [
        ("gorbulax-chat", said(&["My cat is Gorbulax"]), said(&["My cat is Gorbulax", "Newt"])),
        (
            "regenerated",
            said(&["Hi", "Hello", "My cat is Gorbulax"]),
            said(&["Hi", "Newt, and Gorbulax too", "My cat is Gorbulax"]),
        ),
        ("edited", said(&["My old cat is Gorbulax, who purrs"]), said(&["Newt and GORBULAX, who purrs"])),
        ("grown", json!("Met Gorbulax"), json!("Met Gorbulax and Newt, then Gorbulax again")),
        ("grown-inside", json!("Met Gorbulax.\nRan."), json!("Met Gorbulax. Saw Newt.\nRan.")),
        ("alone", json!("Gorbulax"), json!("Gorbulax and Newt")),
        ("hyphenated", json!("Met Gor-\nbulax"), json!("Newt\nMet Gor-\nbulax, or Gorbulax")),
        ("named", named(""), named(" Newt")),
    ];
    let user = app.known_user("u").await;
    for (id, first, _) in &cases {
        record(&user, id, first).await;
    }
    user.post("forget", json!({"text": WORD})).await;
    app.restart(&[]);
    let user = app.user("u");
    let head = user.head();
    for (id, first, _) in &cases {
        record(&user, id, first).await;
        assert_eq!(user.head(), head, "{id}");
    }
    for (id, _, again) in &cases {
        let stored = record(&user, id, again).await["session_id"].take();
        let session = user.get(&format!("sessions/{}", stored.as_str().unwrap())).await;
        assert_holds(session["session"]["transcript"].as_str().unwrap(), "Newt");
    }
    app.assert_nowhere("bulax");
    assert_eq!(session_ids(&user).await.len(), cases.len());

    record(&user, "another", &json!("Gorbulax is back")).await;
    assert_holds(&user.recall(WORD).await, "Gorbulax is back");
}

#[tokio::test]
async fn other_words_in_the_place_of_a_blank_are_stored() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    for (id, words) in [("part", "My cat is Gorbulax"), ("all", "Gorbulax")] {
        record(&user, id, &said(&[words])).await;
    }
    user.post("forget", json!({"text": WORD})).await;
    for (id, words) in [("part", "My cat is Tom"), ("all", "I moved to Ely")] {
        record(&user, id, &said(&[words])).await;
        assert_holds(&transcripts(&user).await, words);
    }
}

#[tokio::test]
async fn several_forgotten_words_on_one_line_all_stay_out() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    record(&user, "s", &said(&["Hi", "Hello", "Gorbulax Zindle Quaxby"])).await;
    for word in [WORD, "zindle", "quaxby"] {
        user.post("forget", json!({"text": word})).await;
    }
    record(&user, "s", &said(&["Hi", "Good day", "Gorbulax Zindle Quaxby"])).await;
    [WORD, "zindle", "quaxby"].iter().for_each(|word| app.assert_nowhere(word));
}

#[tokio::test]
async fn a_forgotten_word_stays_out_of_a_thread_with_or_without_message_ids() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let sends = [
        json!({"thread_id": "gorbulax", "messages": [{"role": "user", "id": "1", "content": "Feed Gorbulax"}]}),
        json!({"thread_id": "a", "messages": [{"role": "user", "id": "gorbulax", "content": "Feed Gorbulax"}]}),
        json!({"thread_id": "on gorbulax", "messages": said(&["Feed Gorbulax"])}),
    ];
    for sent in &sends {
        user.post("turns", sent.clone()).await;
    }
    user.post("forget", json!({"text": WORD})).await;
    for (sent, added) in sends.iter().zip([0, 0, 1]) {
        assert_eq!(user.post("turns", sent.clone()).await["added"], added);
    }
    user.post("turns", json!({"thread_id": "gorbulax", "messages": said(&["Feed Tom"])})).await;
    assert_holds(&transcripts(&user).await, "Feed Tom");
    app.assert_nowhere(WORD);
}

#[tokio::test]
async fn a_forgotten_session_is_still_known_after_later_forgets_have_renamed_it() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let sent = said(&["My cat is Gorbulax, and has fleas"]);
    record(&user, "zindle-chat", &sent).await;
    user.post("forget", json!({"session_id": "zindle-chat"})).await;
    for word in ["zindle", "erased"] {
        user.post("forget", json!({"text": word})).await;
        assert_eq!(record(&user, "zindle-chat", &sent).await["state"], "forgotten");
        [WORD, "zindle", "fleas"].iter().for_each(|word| app.assert_nowhere(word));
    }
}

#[tokio::test]
async fn a_mem0_export_that_is_ingested_again_brings_no_forgotten_fact_back() {
    let app = App::start(&[]);
    let export = json!([
        {"memory": "Has a cat, Gorbulax."},
        {"memory": "Should walk Gorbulax", "role": "assistant"},
        {"memory": "Owes money"},
        {"memory": "Likes tea"},
    ]);
    std::fs::write(app.folder.path().join("mem0.json"), export.to_string()).unwrap();
    let ingest = || {
        let mut command = app.command();
        let output =
            command.args(["ingest", "mem0.json", "--user", "u"]).stdin(Stdio::null()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    ingest();
    let user = app.user("u");
    user.post("forget", json!({"text": WORD})).await;
    user.post("forget", json!({"fact_id": user.fact("Owes money").await["id"]})).await;
    ingest();
    assert_eq!(user.facts("status=all").await, ["Likes tea"]);
    app.assert_nowhere(WORD);

    let imported = user.post("facts", json!({"content": "Owes money", "source": "imported"})).await;
    assert_eq!(imported["left_erased"], 1);
    user.post("facts", json!({"content": "Owes money"})).await;
    assert_eq!(user.facts("").await, ["Likes tea", "Owes money"]);
}

#[tokio::test]
async fn new_turns_under_an_undone_or_forgotten_session_are_refused() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    for (id, state) in [("undo", "undone"), ("forget", "forgotten")] {
        record(&user, id, &said(&["I row", "Nice"])).await;
        user.post(id, json!({"session_id": id})).await;
        let head = user.head();
        assert_eq!(record(&user, id, &said(&["I row", "Nice"])).await["state"], state);
        for (route, field, sent) in [
            ("process-and-commit", "messages", said(&["I row", "Nice", "I moved to Ely"])),
            ("process-session", "memory_input", json!("I moved to Ely")),
            ("process-and-commit?sync=false", "messages", said(&["I moved to Ely"])),
        ] {
            let (status, reply) = user.try_post(route, json!({"session_id": id, field: sent})).await;
            assert_eq!(status, 409, "{reply}");
            assert_holds(&reply.to_string(), "new session_id");
        }
        assert_eq!(user.head(), head);
    }
}

#[tokio::test]
async fn all_the_words_under_one_message_id_are_stored_once() {
    let app = App::start(&[]);
    let user = app.user("u");
    let result = json!({"type": "tool_result", "content": "42"});
    let text = |words: &str| json!({"type": "text", "text": words});
    for (id, content, added) in [
        ("m1", json!([result, text("I moved to Ely.")]), 2),
        ("m2", json!([text("I row."), result, text("I sing.")]), 3),
        ("m1", json!([result, text("I moved to York.")]), 1),
    ] {
        let sent = json!({"thread_id": "t", "messages": [{"role": "user", "id": id, "content": content}]});
        assert_eq!(user.post("turns", sent.clone()).await["added"], added);
        assert_eq!(user.post("turns", sent).await["added"], 0);
    }
    let stored = transcripts(&user).await;
    for words in ["User: I moved to Ely.", "User: I row.", "User: I sing.", "User: I moved to York."] {
        assert_eq!(stored.matches(words).count(), 1, "{stored}");
    }
}

#[tokio::test]
async fn a_threads_session_and_a_callers_of_the_same_id_stay_apart() {
    let app = App::start(&[]);
    for (name, is_thread_first, route) in [
        ("a", true, "process-and-commit"),
        ("b", false, "process-and-commit"),
        ("c", true, "process-session"),
    ] {
        let user = app.known_user(name).await;
        let turn =
            async |words| user.post("turns", json!({"thread_id": "chat", "messages": said(&[words])})).await;
        if is_thread_first {
            turn("I row").await;
        }
        let sent = json!({"session_id": "chat-1", "session_date": "2021-03-04", "memory_input": "I sing"});
        let own = user.post(route, sent.clone()).await["session_id"].take();
        let threads = turn("I ski").await["session_id"].take();
        assert_eq!(user.post(route, sent).await["session_id"], own);
        assert_eq!(user.post("commit-session", json!({"session_id": "chat-1"})).await["session_id"], own);

        let session = async |id: &Value| {
            user.get(&format!("sessions/{}", id.as_str().unwrap())).await["session"].take()
        };
        let own = session(&own).await;
        assert_eq!([&own["date"], &own["transcript"]], ["2021-03-04", "I sing"]);
        assert_lacks(&session(&threads).await.to_string(), "I sing");
        let status = user.try_post("forget", json!({"session_id": "chat-1"})).await.0;
        assert_eq!(status, if is_thread_first { 409 } else { 200 });
    }
}

#[tokio::test]
async fn a_word_stays_out_when_its_line_grows_at_the_front_or_is_erased_around_it() {
    let app = App::start(&[]);
    let cancer = "User: My friend Gorbulax has cancer.";
    for (name, stored, second, resent) in [
        ("a", "Gorbulax called", None, "Update: Gorbulax called"),
        ("b", "Met Gorbulax", None, "Yesterday I met Gorbulax and Tom"),
        ("c", cancer, Some("My friend has cancer"), cancer),
    ] {
        let user = app.known_user(name).await;
        user.session("n", "2024-01-01", stored).await;
        for text in ["Gorbulax"].into_iter().chain(second) {
            user.post("forget", json!({"text": text})).await;
        }
        user.session("n", "2024-01-01", resent).await;
        app.assert_nowhere("gorbulax");
        app.assert_nowhere("cancer");
    }
}

#[tokio::test]
async fn a_forgotten_threads_messages_stay_out_if_short_or_erased_in_part_before() {
    let app = App::start(&[]);
    for (name, said, word) in [("a", "I have herpes", None), ("b", "I saw Gorbulax today.", Some("Gorbulax"))]
    {
        let user = app.known_user(name).await;
        let messages = json!([{"role": "user", "content": said}, {"role": "assistant", "content": "Hm"}]);
        let turns = json!({"thread_id": "t", "messages": messages});
        user.post("turns", turns.clone()).await;
        if let Some(word) = word {
            user.post("forget", json!({"text": word})).await;
        }
        user.post("forget", json!({"thread_id": "t"})).await;
        assert_eq!(user.post("turns", turns).await["added"], 0);
    }
    app.assert_nowhere("herpes");
    app.assert_nowhere("gorbulax");
}
