//! Whatever shape a message has, a person's words are stored as theirs or the request is refused.

use crate::support::*;

async fn transcript(user: &User<'_>, id: &str, messages: Value) -> String {
    user.post("process-and-commit", json!({"session_id": id, "messages": messages})).await;
    user.get(&format!("sessions/{id}")).await["session"]["transcript"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn words_are_stored_once_wherever_the_message_holds_them() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let words = "I moved to Ely.";
    let picture = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}});
    let shapes = [
        json!({"text": words}),
        json!({"parts": [{"type": "step-start"}, {"type": "text", "text": words}]}),
        json!({"parts": [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}}, {"text": words}]}),
        json!({"content": "", "parts": [words], "colour": "teal"}),
        json!({"content": words, "parts": [{"type": "text", "text": words}], "text": words}),
        json!({"content": [picture], "text": words}),
        json!({"content": [{"type": "text", "content": words}]}),
        json!({"content": [{"type": "text", "text": {"value": words, "annotations": []}}]}),
        json!({"content": [{"type": "plain_text", "text": words}]}),
        json!({"content": [{"type": "input_audio", "audio": "AAAA", "transcript": words}]}),
    ];
    for (number, mut message) in shapes.into_iter().enumerate() {
        message["role"] = "user".into();
        let answer = json!({"role": "model", "parts": [{"text": "Hm", "thought": true}, {"text": "Nice."}]});
        let stored = transcript(&user, &format!("s{number}"), json!([message, answer])).await;
        assert_eq!(stored, "User: I moved to Ely.\nAssistant: Nice.\n", "{message}");
    }
}

#[tokio::test]
async fn words_that_would_be_dropped_refuse_the_request() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let head = user.head();
    for (message, place) in [
        (json!({"role": "user", "message": "I moved"}), json!(["message"])),
        (json!({"role": "Rolf", "content": "", "data": {"body": "I moved"}}), json!(["data"])),
        (
            json!({"role": "user", "content": ["Hi", {"type": "note", "body": "I moved"}]}),
            json!(["content", 1, "body"]),
        ),
        (json!({"role": "user", "parts": {"text": "I moved"}}), json!(["parts"])),
    ] {
        let messages = json!([{"role": "assistant", "content": "Hello"}, message]);
        for (route, key) in [("turns", "thread_id"), ("process-and-commit", "session_id")] {
            let (status, reply) = user.try_post(route, json!({key: "chat", "messages": messages})).await;
            assert_eq!(status, 422, "{reply}");
            assert_eq!(reply["detail"][0]["loc"].as_array().unwrap()[3..], place.as_array().unwrap()[..]);
        }
    }
    assert_eq!(user.head(), head);
}

#[tokio::test]
async fn a_tools_result_and_a_frameworks_summary_are_not_a_persons_words() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let words = "My favourite colour is puce.";
    let summary = format!("Here is a summary of the conversation to date:\n\n{words}");
    let messages = [
        (json!({"role": "toolResult", "content": words}), "Tool"),
        (json!({"role": "function_call_output", "content": words}), "Tool"),
        (json!({"role": "ToolMessage", "content": words}), "Tool"),
        (json!({"role": "ipython", "content": words}), "Tool"),
        (json!({"role": "user", "content": [{"toolResult": {"content": [{"text": words}]}}]}), "Tool"),
        (
            json!({"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": words}}]}),
            "Tool",
        ),
        (json!({"role": "user", "content": summary}), "System"),
        (
            json!({"role": "human", "content": words, "additional_kwargs": {"lc_source": "summarization"}}),
            "System",
        ),
    ];
    for (number, (message, speaker)) in messages.into_iter().enumerate() {
        let added =
            user.post("turns", json!({"thread_id": format!("t{number}"), "messages": [message]})).await;
        let session = user.get(&format!("sessions/{}", added["session_id"].as_str().unwrap())).await;
        let stored = session["session"]["transcript"].as_str().unwrap();
        assert!(stored.starts_with(&format!("{speaker}: ")) && stored.contains(words), "{stored}");
    }
    assert_eq!(user.get("preferences").await["preferences"], json!([]));
    assert_eq!(transcript(&user, "s", json!([{"role": "Toolan", "content": "Hi"}])).await, "Toolan: Hi\n");
}

#[test]
fn ingest_stores_or_refuses_the_words_of_each_chat() {
    let app = App::stopped();
    let ingest = |message: Value| {
        std::fs::write(app.folder.path().join("chat.json"), json!([message]).to_string()).unwrap();
        let output = app.command().args(["ingest", "chat.json"]).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (succeeded, printed) = ingest(json!({"role": "user", "parts": [{"text": "I moved to Ely."}]}));
    assert!(succeeded, "{printed}");
    assert_holds(&app.objects(), "User: I moved to Ely.");

    let (succeeded, printed) = ingest(json!({"role": "user", "message": "I keep bees."}));
    assert!(!succeeded);
    assert_holds(&printed, "messages.0.message: This text would not be stored");
}
