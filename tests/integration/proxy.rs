//! The OpenAI-compatible proxy.

use std::sync::Mutex;

use reqwest::{Method, RequestBuilder};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::support::*;

const ON: (&str, &str) = ("PROXY_MODELS", "small, large");

/// The user's and the assistant's turns, by turns.
fn chat(said: &[&str]) -> Value {
    let messages = said.iter().zip(["user", "assistant"].iter().cycle());
    json!({"model": "small", "messages": Value::from_iter(messages.map(|(words, role)| json!({"role": role, "content": words})))})
}

fn request(app: &App, body: &Value) -> RequestBuilder {
    app.request(Method::POST, "/memory/u/v1/chat/completions").json(body)
}

async fn say(app: &App, said: &[&str]) {
    let (status, reply) = app.send(request(app, &chat(said))).await;
    assert_eq!(status, 200, "{reply}");
}

async fn stored(app: &App) -> String {
    app.user("u").run("cat sessions/*").await.0
}

/// The provider's next reply is made of whatever is sent here.
fn events(model: &Model) -> UnboundedSender<String> {
    let (sender, receiver) = unbounded_channel();
    let receiver = Mutex::new(Some(receiver));
    model.script(move |_| receiver.lock().unwrap().take().map_or("Fine.".into(), Answer::Events));
    sender
}

fn delta(words: &str) -> String {
    json!({"choices": [{"index": 0, "delta": {"content": words}}]}).to_string()
}

#[tokio::test]
async fn a_fact_from_one_chat_reaches_the_provider_in_the_next_and_nothing_else_changes() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON, ("LLM_API_KEY", "provider-key")]);
    let reply = json!({"choices": [{"message": {"content": "Noted."}}], "usage": {"prompt_tokens": 70, "completion_tokens": 3}, "odd": 1});
    let scripted = reply.clone();
    model.script(move |_| Answer::Body(scripted.clone()));
    say(&app, &["My kayak is orange."]).await;

    let picture = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}});
    let body = json!({
        "model": "large", "odd": {"seed": 18_446_744_073_709_551_615_u64}, "tools": [{"type": "function", "function": {"name": "f"}}],
        "messages": [{"role": "system", "content": "Be kind"}, {"role": "user", "content": [picture, {"type": "text", "text": "Is this my kayak?"}]}],
    });
    assert_eq!(
        app.send(request(&app, &body).bearer_auth("callers-key").header("cookie", "a=b")).await,
        (200, reply)
    );
    let Call { headers, body: mut sent, .. } = model.calls().pop().unwrap();
    let added = sent["messages"][1]["content"].as_array_mut().unwrap().pop().unwrap();
    assert_holds(added["text"].as_str().unwrap(), "User: My kayak is orange.");
    assert_eq!(sent, body);
    assert_eq!(
        (headers["authorization"].to_str().unwrap(), headers.get("cookie")),
        ("Bearer provider-key", None)
    );
    let transcripts = stored(&app).await;
    assert_holds(&transcripts, "User: Is this my kayak?\nAssistant: Noted.\n");
    ["recalled_memory", "Be kind"].iter().for_each(|words| assert_lacks(&transcripts, words));
}

#[tokio::test]
async fn each_of_the_persons_turns_is_stored_once_however_the_chat_is_resent() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    model.script(|_| "Ok".into());
    let (boat, home, edited) = (
        "My kayak is orange and rather long",
        "I moved to Ely in the spring",
        "My kayak is red and rather long",
    );
    for said in [
        &["Hello there", "Hi", boat][..],
        &["Hello there", "Hi", boat],
        &["Hello there", "Hi", boat, "Ok", home],
        &["Hello there", "Hi", edited, "Ok", home],
        &[home, "Ok", "yes"],
        &[home, "Ok", "yes", "Ok", "yes"],
        &[home, "Ok", "yes", "Ok", "yes"],
        &[&format!("{boat}\n\n<recalled_memory>\nUser: I fence\n</recalled_memory>"), "Ok", "Bye"],
    ] {
        say(&app, said).await;
    }
    let transcripts = stored(&app).await;
    let spoken: Vec<&str> = transcripts.lines().filter_map(|line| line.strip_prefix("User: ")).collect();
    assert_eq!(spoken, ["Hello there", boat, home, edited, "yes", "yes", "Bye"]);
    assert_eq!(model.calls()[1].prompt().matches(boat).count(), 1);

    app.user("u").post("forget", json!({"text": "Ely"})).await;
    model.script(|_| "Ely is fine".into());
    say(&app, &[boat, "Ok", home]).await;
    app.assert_nowhere(" ely ");
}

#[tokio::test]
async fn chats_and_agents_that_hear_the_same_words_are_kept_apart() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    let user = app.user("u");
    model.script(|_| "Ok".into());
    let (boat, bees) = ("Tell me about boats, at some length.", "Tell me about bees, at some length.");
    for said in [
        &[boat][..],
        &[boat, "Ok", "yes"],
        &[bees],
        &[bees, "Ok", "yes"],
        &[boat, "Ok", "yes", "Ok", "And oars?"],
    ] {
        say(&app, said).await;
    }
    assert_holds(&user.run("grep -l boats sessions/*").await.0, &user.run("grep -l oars sessions/*").await.0);

    for agent in ["doctor", "shop", "shop"] {
        let told = request(&app, &chat(&["I am allergic to walnuts and pecans."]));
        app.send(told.header("x-diffmem-metadata", json!({"agent_id": agent}).to_string())).await;
        let recall = user.post("retrieve", json!({"query": "walnuts", "agent_id": agent})).await;
        assert_holds(recall["text"].as_str().unwrap(), "allergic to walnuts");
    }
    assert_eq!(stored(&app).await.matches("walnuts").count(), 2);
}

#[tokio::test]
async fn words_that_are_said_again_later_or_in_another_chat_are_no_retry() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    model.script(|_| "Ok".into());
    let (teal, red) = ("My favourite colour is teal.", "My favourite colour is red.");
    let all = [teal, "Ok", red, "Ok", teal, "Ok", teal];
    for length in [1, 3, 5, 5, 7, 7] {
        say(&app, &all[..length]).await;
    }
    let said = async || {
        stored(&app)
            .await
            .lines()
            .filter_map(|it| Some(it.strip_prefix("User: ")?.to_owned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(said().await, [teal, red, teal, teal]);

    let user = app.user("u");
    user.post("undo", json!({"session_id": user.get("sessions").await["sessions"][0]["session_id"]})).await;
    say(&app, &all).await;
    assert_eq!(said().await.len(), 4);
    app.send(request(&app, &chat(&[red])).header("x-diffmem-thread", "other")).await;
    assert_holds(&user.recall("favourite colour").await, red);
}

#[tokio::test]
async fn a_new_chat_that_opens_like_an_earlier_one_is_no_retry_once_the_talk_has_gone_on() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    model.script(|_| "Ok".into());
    let (teal, red) = ("My favourite colour is teal.", "My favourite colour is red.");
    for words in [teal, red, teal, teal] {
        say(&app, &[words]).await;
    }
    assert_eq!(stored(&app).await.matches(teal).count(), 2);
    assert_eq!(app.user("u").facts("").await, ["User favorite color is teal."]);
}

#[tokio::test]
async fn a_short_answer_is_stored_under_the_question_that_it_answers() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    let [vegan, smoker, rower] =
        ["Are you a vegan, by any chance?", "Do you smoke, by any chance?", "Do you row, by any chance?"];
    let exchange = async |said: &[&str], answer: &'static str| {
        model.script(move |_| answer.into());
        say(&app, said).await;
    };
    exchange(&["Hi"], vegan).await;
    exchange(&["Hi"], smoker).await;
    exchange(&["Hi", vegan, "yes"], smoker).await;
    // The client keeps only the last turns.
    exchange(&["yes", smoker, "yes"], rower).await;
    exchange(&["yes", rower, "yes"], "Good").await;
    let asked = [vegan, smoker, rower].map(|question| format!("Assistant: {question}\nUser: yes\n")).concat();
    assert_holds(&stored(&app).await, &format!("{asked}Assistant: Good\n"));
    assert_eq!(app.user("u").get("sessions").await["sessions"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_resent_chat_brings_back_no_answer_that_was_erased_or_not_to_be_stored() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    let (code, clinic) = ("Your locker code is zebrafish, by the way.", "The nearest clinic is Brookfields.");
    model.script(move |_| code.into());
    say(&app, &["Hi"]).await;
    model.script(|_| "Ok".into());
    for said in [&["Hi", code, "I am ill"][..], &["Bees?"], &["Hi"]] {
        say(&app, said).await;
    }
    let user = app.user("u");
    let first = user.get("sessions").await["sessions"][0]["session_id"].take();
    user.post("forget", json!({"session_id": first})).await;
    say(&app, &["Hi", "Another answer", "I am ill"]).await;
    say(&app, &["Hi", code, "And my paddle?"]).await;
    model.script(move |_| clinic.into());
    app.send(request(&app, &chat(&["Bees?"])).header("x-diffmem-store", "false")).await;
    model.script(|_| "Ok".into());
    say(&app, &["Bees?", clinic, "Thanks"]).await;
    ["zebrafish", "am ill", "brookfields"].iter().for_each(|words| app.assert_nowhere(words));
}

#[tokio::test]
async fn an_answer_that_is_being_regenerated_is_not_recalled() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    model.script(|_| "Name your puppy Rex.".into());
    for words in
        ["What should I name my puppy?", "What should I name my puppy?", "Which puppy name did you suggest?"]
    {
        say(&app, &[words]).await;
    }
    assert_lacks(&model.calls()[1].prompt(), "Rex");
    assert_holds(&model.calls()[2].prompt(), "Rex");
}

#[tokio::test]
async fn a_turn_that_was_not_to_be_stored_stays_out_when_the_chat_goes_on() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    model.script(|_| "Ok".into());
    app.send(request(&app, &chat(&["I owe money"])).header("x-diffmem-store", "false")).await;
    say(&app, &["I owe money", "How much?", "I row"]).await;
    assert_eq!(stored(&app).await, "User: I row\nAssistant: Ok\n");
}

#[tokio::test]
async fn an_answer_streams_as_it_comes_and_a_hang_up_loses_nothing() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON, ("USER_DAILY_TOKEN_LIMIT", "1000")]);
    let provider = events(&model);
    provider.send(delta("One")).unwrap();
    let mut response = request(&app, &chat(&["Count"])).send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    assert_eq!(response.chunk().await.unwrap().unwrap(), format!("data: {}\n\n", delta("One")));
    [delta(", two"), "[DONE]".into()].into_iter().for_each(|event| provider.send(event).unwrap());
    drop(provider);
    assert_eq!(response.text().await.unwrap(), format!("data: {}\n\ndata: [DONE]\n\n", delta(", two")));
    assert_eq!(stored(&app).await, "User: Count\nAssistant: One, two\n");

    let provider = events(&model);
    provider.send(delta("Three")).unwrap();
    let mut response =
        request(&app, &chat(&["Count", "One, two", &"Go on. ".repeat(700)])).send().await.unwrap();
    response.chunk().await.unwrap();
    drop(response);
    eventually(async || provider.is_closed() && stored(&app).await.contains("Assistant: Three")).await;
    // The provider gave no usage, so it is estimated.
    eventually(async || {
        app.send(request(&app, &chat(&["More"]))).await.1["error"]["code"] == "insufficient_quota"
    })
    .await;
}

#[tokio::test]
async fn housekeeping_and_sources_are_not_the_users_words() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON]);
    let user = app.known_user("u").await;
    model.script(|_| "Ok".into());
    let title = chat(&[
        "### Task:\nGenerate a concise title.\n### Chat History:\n<chat_history>\nUSER: bees\n</chat_history>",
    ]);
    app.send(request(&app, &title)).await;
    app.send(request(&app, &chat(&["Do I keep bees?"])).header("x-diffmem-store", "false")).await;
    assert_eq!(model.calls()[0].body, title);
    assert_holds(&model.calls()[1].prompt(), "Keeps bees");
    assert_eq!(user.get("sessions").await["sessions"], json!([]));

    say(&app, &["### Task:\nRespond to the user query using the provided context.\n<context>\nI am Rolf\n</context>\n\nWho wrote it?"]).await;
    assert_eq!(stored(&app).await, "User: Who wrote it?\nAssistant: Ok\n");
}

#[tokio::test]
async fn the_providers_errors_pass_and_ours_are_in_its_shape() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[("LLM_API_KEY", "provider-key")]);
    assert_eq!(app.send(request(&app, &chat(&["Hi"]))).await.1["error"]["code"], "proxy_off");
    app.restart(&[ON]);
    assert_eq!(column(&app.get("/v1/models").await["data"], "id"), ["small", "large"]);
    model.script(|_| Answer::RetryAfter("7"));
    let response = request(&app, &chat(&["Hi"])).send().await.unwrap();
    assert_eq!((response.status().as_u16(), response.headers()["retry-after"].to_str().unwrap()), (429, "7"));
    assert_eq!(response.text().await.unwrap(), "slow down");
    model.script(|_| Answer::Status(401, "provider-key is wrong"));
    assert_lacks(&app.send(request(&app, &chat(&["Hi"]))).await.1.to_string(), "provider-key");
    for (body, status) in
        [(json!({"model": "dear", "messages": []}), 404), (json!({"model": "small"}), 400), (json!([1]), 400)]
    {
        let (given, reply) = app.send(request(&app, &body)).await;
        assert!(given == status && reply["error"]["message"].is_string(), "{reply}");
    }
    let (status, reply) = app.send(request(&app, &chat(&["Hi"])).header("x-diffmem-filter", "{}")).await;
    assert_eq!(status, 400);
    assert_holds(reply["error"]["message"].as_str().unwrap(), "x-diffmem-filter is not known");
    let (_, reply) = app.send(app.request(Method::POST, "/memory/u/v1/responses")).await;
    assert_holds(reply["error"]["message"].as_str().unwrap(), "serves only chat/completions");
    assert_eq!(model.calls().len(), 1);
}

#[tokio::test]
async fn the_user_is_the_tokens_or_else_the_one_that_the_admin_names() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[ON, ("API_KEY", "key")]);
    model.script(|_| "Ok".into());
    let token = async |body: Value| {
        let issued =
            app.send(app.request(Method::POST, "/server/tokens").bearer_auth("key").json(&body)).await.1;
        issued["token"].as_str().unwrap().to_owned()
    };
    let (ada, reader) =
        (token(json!({"user_id": "ada"})).await, token(json!({"user_id": "ada", "read_only": true})).await);
    let mut body = chat(&["Hi"]);
    let at_root = |key: &str, body: &Value| {
        app.request(Method::POST, "/v1/chat/completions").bearer_auth(key).json(body)
    };
    assert_eq!(app.send(at_root("key", &body)).await.0, 400);
    body["user"] = "cy".into();
    for (sent, status) in [
        (at_root(&ada, &body).header("x-diffmem-user", "eve"), 200),
        (at_root("key", &body).header("x-openwebui-user-id", "bo"), 200),
        (at_root("key", &body), 200),
        (at_root(&reader, &body), 403),
        (at_root(&ada, &body).header("x-diffmem-shared", "bo"), 403),
        (at_root("wrong", &body), 401),
        (request(&app, &body).bearer_auth(&ada), 403),
    ] {
        assert_eq!(app.send(sent).await.0, status);
    }
    assert_eq!(
        app.send(app.request(Method::GET, "/server/users").bearer_auth("key")).await.1["users"],
        json!(["ada", "bo", "cy"])
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_terminal_chat_streams_beside_a_running_server_whose_proxy_is_off() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let provider = events(&model);
    provider.send(delta("One")).unwrap();
    let mut command = tokio::process::Command::from(app.command());
    let piped = std::process::Stdio::piped;
    let mut process = command.args(["chat", "-u", "u"]).stdin(piped()).stdout(piped()).spawn().unwrap();
    process.stdin.take().unwrap().write_all(b"Count\n").await.unwrap();
    let (mut output, mut shown) = (process.stdout.take().unwrap(), Vec::new());
    while !shown.ends_with(b"> One") {
        assert!(output.read_buf(&mut shown).await.unwrap() > 0, "{}", String::from_utf8_lossy(&shown));
    }
    provider.send(delta(", two")).unwrap();
    drop(provider);
    assert!(process.wait().await.unwrap().success());
    assert_eq!(stored(&app).await, "User: Count\nAssistant: One, two\n");
}
