//! Credentials are masked on every way in. Those here are invented, and put together from pieces.

use reqwest::Method;

use crate::support::*;

const MASK: &str = "«secret»";
/// Every credential here holds it, so that one search shows that none is left.
const TRACE: &str = "q7lw2zx9kd4vb8nm";

fn token() -> String {
    format!("gh{}_{TRACE}{TRACE}AB12", "p")
}

fn private_key() -> String {
    let fence = |word: &str| format!("-----{word} OPENSSH PRIVATE {}-----", "KEY");
    [fence("BEGIN"), TRACE.repeat(4), TRACE.repeat(4), fence("END")].join("\n")
}

/// Four credentials, each of another kind.
fn pasted() -> String {
    let address = format!("postgres://ada:{TRACE}@db.example.org/app");
    format!("Deploy with {} to {address}\n{} is the key\nand my password is {TRACE}.", token(), private_key())
}

async fn transcript(user: &User<'_>, id: &str) -> String {
    user.get(&format!("sessions/{id}")).await["session"]["transcript"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn no_credential_reaches_the_disk_or_the_model() {
    let model = Model::start().await;
    model.script(|_| identified(&[], false).into());
    let app = App::with_model(&model, &[]);
    let user = app.user("u");
    let messages = json!([{"role": "user", "content": pasted()}]);
    let template = format!("# Ada\n\n- {}\n", pasted());
    let entry = json!({"content": pasted(), "source": "user", "metadata": {"password": TRACE}});
    let snapshot = json!({"entries": [entry]});
    let fact = json!({"content": format!("Uses {}", token()), "quote": pasted(), "section": "Open Items"});
    for (method, route, body, count) in [
        (Method::POST, "onboard", json!({"template": template}), 4),
        (Method::POST, "process-and-commit", json!({"session_id": "a", "memory_input": pasted()}), 4),
        (Method::POST, "process-session?sync=false", json!({"session_id": "b", "messages": messages}), 4),
        (Method::POST, "process-commit-and-consolidate", json!({"session_id": "c", "messages": messages}), 4),
        (Method::POST, "turns", json!({"thread_id": "t", "messages": messages}), 4),
        (Method::POST, "facts", fact, 5),
        (Method::PUT, "snapshots/monday", snapshot.clone(), 5),
        (Method::POST, "repair", json!({"old": "monday", "new": snapshot, "repaired_id": "mended"}), 5),
    ] {
        let (status, reply) = user.call(method, route, body).await;
        assert_eq!((status, &reply["secrets_masked"]), (200, &json!(count)), "{route}: {reply}");
    }
    assert_eq!(user.put_file("notes/deploy.md", &pasted()).await.1["secrets_masked"], 4);
    let task = format!("tasks/{}", user.get("tasks").await["tasks"][0]["id"].as_str().unwrap());
    assert_eq!(user.call(Method::PATCH, &task, json!({"owner": token()})).await.1["secrets_masked"], 1);
    user.post("drift", json!({"old": "current", "new": snapshot})).await;
    user.post("context", json!({"conversation": messages})).await;
    user.get(&format!("preferences?query=what%20is%20my%20favourite%20thing%20about%20{}", token())).await;

    let expected = format!(
        "Deploy with {MASK} to postgres://ada:{MASK}@db.example.org/app\n{MASK} is the key\nand my password is {MASK}."
    );
    assert_eq!(transcript(&user, "a").await, expected);
    app.assert_nowhere(TRACE);
    assert!(model.calls().iter().any(|call| call.step == "retrieve"));
    for call in model.calls() {
        assert_lacks(&call.body.to_string(), TRACE);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_terminal_chat_and_ingest_mask_too() {
    let model = Model::start().await;
    model.script(|call| if call.step == "chat" { "Noted.".into() } else { identified(&[], false).into() });
    let mut app = App::stopped();
    app.set(&model.settings());
    let printed = app.chat(app.folder.path(), &[], &format!("Keep {} for me\n", token()));
    assert_holds(&printed, "Credentials masked: 1.");

    std::fs::write(app.folder.path().join("deploy.txt"), pasted()).unwrap();
    let ingest =
        || String::from_utf8(app.command().args(["ingest", "deploy.txt"]).output().unwrap().stdout).unwrap();
    assert_holds(&ingest(), "1 stored, 0 there already.\nCredentials masked: 4.");
    assert_holds(&ingest(), "0 stored, 1 there already.");

    app.assert_nowhere(TRACE);
    for call in model.calls() {
        assert_lacks(&call.body.to_string(), TRACE);
    }
}

#[tokio::test]
async fn a_chat_that_is_sent_again_adds_nothing_even_if_it_was_stored_unmasked() {
    let mut app = App::start(&[("MASK_SECRETS", "false")]);
    let messages = json!([{"role": "user", "content": pasted()}, {"role": "assistant", "content": "Done."}]);
    let text = format!("User: Hello\nPassword: {TRACE}\nUser: {}\nAssistant: Done.", pasted());
    let chats = |prefix: &str| {
        [
            json!({"session_id": format!("{prefix}-messages"), "messages": messages}),
            json!({"session_id": format!("{prefix}-text"), "memory_input": text}),
        ]
    };
    let user = app.known_user("u").await;
    for chat in chats("old") {
        assert_eq!(user.post("process-and-commit", chat).await["secrets_masked"], 0);
    }
    assert_holds(&transcript(&user, "old-text").await, &token());

    app.restart(&[("MASK_SECRETS", "true")]);
    let user = app.user("u");
    for chat in chats("new") {
        user.post("process-and-commit", chat).await;
    }
    let head = user.head();
    for chat in [chats("old"), chats("new")].concat() {
        user.post("process-and-commit", chat).await;
    }
    assert_eq!(user.head(), head);

    let before = transcript(&user, "old-text").await;
    let longer = format!("{text}\nUser: Now use {}", token());
    user.post("process-and-commit", json!({"session_id": "old-text", "memory_input": longer})).await;
    assert_eq!(transcript(&user, "old-text").await, format!("{before}\nUser: Now use {MASK}\n"));
}

#[tokio::test]
async fn a_quote_with_a_credential_is_found_in_the_transcript() {
    let said = format!("User: My router password is {TRACE} since Monday.");
    for masks_the_transcript in ["true", "false"] {
        let mut app = App::start(&[("MASK_SECRETS", masks_the_transcript)]);
        app.known_user("u").await.session("s", "2024-01-01", &said).await;
        app.restart(&[("MASK_SECRETS", "true")]);
        let user = app.user("u");
        let fact = |quote: &str| json!({"content": "Has a router", "session_id": "s", "quote": quote});

        let stored = user.post("facts", fact(&format!("My router password is {TRACE}"))).await;
        assert_eq!(stored["fact"]["evidence"]["lines"], json!([1, 1]));
        assert_lacks(&stored.to_string(), TRACE);
        user.post("facts", fact(&format!("{TRACE} since Monday"))).await;
        assert_eq!(user.try_post("facts", fact(&format!("My bank password is {TRACE}"))).await.0, 422);
    }
}
