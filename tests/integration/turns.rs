//! Turns, preferences, automatic snapshots and the terminal chat.

use crate::support::*;

async fn say(user: &User<'_>, words: &str, reply: &str) -> Value {
    user.post("turns", json!({"thread_id": "t", "messages": [{"role": "user", "content": words}, {"role": "assistant", "content": reply}]})).await
}

async fn preferences(user: &User<'_>, query: &str) -> Vec<String> {
    column(&user.get(&format!("preferences?query={query}")).await["preferences"], "value")
}

#[tokio::test]
async fn turns_are_recalled_at_once_and_a_preference_is_a_fact_with_one_value() {
    let mut app = App::start(&[]);
    let user = app.user("u");
    let sent = json!({"thread_id": "t", "messages": [{"role": "user", "content": "My kayak is orange", "id": "1"}, {"role": "user", "content": "yes"}]});
    assert_eq!(
        (&user.post("turns", sent.clone()).await["added"], &user.post("turns", sent).await["added"]),
        (&json!(2), &json!(1))
    );
    assert_eq!(
        say(&user, "My favourite colour is teal.", "My favourite colour is red.").await["preferences"][0]["key"],
        "favorite_color"
    );
    say(&user, "Actually, green is my fav color. My favorite dog food is Bits", "Noted").await;
    app.restart(&[]);
    let user = app.user("u");
    assert_holds(&user.recall("kayak").await, "My kayak is orange");
    for query in ["color", "favorite_color", "What's my favourite colour?"] {
        assert_eq!(preferences(&user, query).await, ["green"]);
    }
    assert_eq!(
        (preferences(&user, "").await, preferences(&user, "cuisine").await),
        (vec!["green".to_owned(), "Bits".to_owned()], vec![])
    );
    let old = user.fact("User favorite color is teal.").await;
    assert_eq!(
        (&old["status"], &old["evidence"]["quote"]),
        (&json!("superseded"), &json!("My favourite colour is teal."))
    );
    assert_eq!(preferences(&app.known_user("other").await, "").await, [""; 0]);
    user.assert_sound();
}

#[tokio::test]
async fn each_mode_asks_the_model_when_it_should_and_never_past_the_budget() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[("PREFERENCE_NORMALIZER_MAX_MS", "60000")]);
    for (mode, calls, values) in
        [("deterministic", 0, &["teal"][..]), ("hybrid", 1, &["teal", "ramen"]), ("llm", 2, &["ramen"])]
    {
        model.script(|call| json!({"updates": if call.body["messages"][1].to_string().contains("ramen") { json!([{"key": "dish", "value": "ramen"}]) } else { json!([]) }}).into());
        app.restart(&[("PREFERENCE_NORMALIZER_MODE", mode)]);
        say(&app.user(mode), "My favourite colour is teal", "Ok").await;
        say(&app.user(mode), "Nothing beats ramen", "Ok").await;
        assert_eq!(
            (model.calls().len(), preferences(&app.user(mode), "").await),
            (calls, values.iter().map(|value| value.to_string()).collect())
        );
    }
    model.script(|_| Answer::Hang);
    app.restart(&[("PREFERENCE_NORMALIZER_MAX_MS", "1")]);
    assert_holds(&say(&app.user("u"), "I adore figs", "Ok").await["warnings"].to_string(), "more than 300ms");
    assert_holds(&app.user("u").recall("figs").await, "I adore figs");
}

#[tokio::test]
async fn the_favourite_that_was_said_last_wins() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("PREFERENCE_NORMALIZER_MAX_MS", "60000")]);
    model.script(|_| json!({"updates": [{"key": "colour", "value": "green"}]}).into());
    let user = app.user("u");
    let tomorrow = chrono::Utc::now() + chrono::Days::new(1);
    let misdated = json!({"role": "user", "content": "My favourite colour is pink", "timestamp": tomorrow});
    user.post("turns", json!({"thread_id": "t", "messages": [misdated]})).await;
    let messages = ["Nothing beats green", "My favourite colour is red"]
        .map(|words| json!({"role": "user", "content": words}));
    user.post("turns", json!({"thread_id": "t", "messages": messages})).await;
    assert_eq!(preferences(&user, "").await, ["red"]);
}

#[tokio::test]
async fn a_thread_is_distilled_when_it_is_long_or_idle_even_across_a_crash() {
    let model = Model::start().await;
    model.writes(&[("u", "", json!([append("Has an orange kayak", "kayak is orange")]))]);
    let mut app = App::with_model(
        &model,
        &[("THREAD_MAX_TURNS", "4"), ("PREFERENCE_NORMALIZER_MODE", "deterministic")],
    );
    let states = async |app: &App| column(&app.user("u").get("sessions").await["sessions"], "state");
    for words in ["Hello", "My kayak is orange", "Bye"] {
        say(&app.user("u"), words, "Ok").await;
    }
    eventually(async || states(&app).await == ["distilled", "pending"]).await;
    assert_eq!(app.user("u").fact("Has an orange kayak").await["evidence"]["session_id"], "t-1");
    app.restart(&[("THREAD_IDLE_MINUTES", "0.02"), ("THREAD_MAX_TURNS", "40")]);
    let last = say(&app.user("u"), "Back again", "Ok").await["session_id"].take();
    app.restart(&[]);
    eventually(async || {
        app.user("u").get(&format!("sessions/{}", last.as_str().unwrap())).await["session"]["state"]
            == "distilled"
    })
    .await;
}

#[tokio::test]
async fn automatic_snapshots_are_repaired_and_that_changes_recall() {
    for background in ["false", "true"] {
        let app = App::start(&[
            ("AUTO_SNAPSHOT_INTERVAL", "2"),
            ("AUTO_REPAIR_ON_SNAPSHOT", "yes"),
            ("AUTO_SNAPSHOT_BACKGROUND", background),
        ]);
        let (user, mut ids) = (app.user("u"), Vec::new());
        for (words, reply) in [
            ("Hi", "Hello"),
            ("My fav fruit is fig", "Noted"),
            ("Any hobby?", "You are a keen fencer."),
            ("My fav fruit is plum", "Noted"),
            ("Hm", "Ok"),
            ("Bye", "Goodbye"),
        ] {
            ids.extend(say(&user, words, reply).await["snapshot_id"].as_str().map(str::to_owned));
        }
        let all = [
            ids[0].clone(),
            ids[1].clone(),
            format!("{}_repaired", ids[1]),
            ids[2].clone(),
            format!("{}_repaired", ids[2]),
        ];
        eventually(async || column(&user.get("snapshots").await["snapshots"], "snapshot_id") == all).await;
        let first = user.get(&format!("snapshots/{}", all[0])).await;
        assert_eq!(
            column(&first["entries"], "content"),
            ["Hi", "Hello", "My fav fruit is fig", "User favorite fruit is fig.", "Noted"]
        );
        let last = column(&user.get(&format!("snapshots/{}", all[4])).await["entries"], "content").join("|");
        assert!(
            !last.contains("fencer")
                && !last.contains("User favorite fruit is fig")
                && last.contains("is plum"),
            "{last}"
        );
        assert_holds(&user.recall("fencer").await, "You are a keen fencer. _(unsupported)_");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_chat_remembers_uses_its_tools_and_replays_a_thread() {
    let (model, app) = (Model::start().await, App::stopped());
    let home = app.folder.path().join("home");
    std::fs::create_dir(&home).unwrap();
    for (name, text) in [
        ("home/old.json", include_str!("../../config/samples/old.json")),
        ("home/new.json", include_str!("../../config/samples/new.json")),
        ("outside.json", "{\"entries\": []}"),
    ] {
        std::fs::write(app.folder.path().join(name), text).unwrap();
    }
    let chat = |input: &str| {
        app.chat(
            &home,
            &[
                &model.settings()[..],
                &[("REUSE_CHAT_THREAD_ON_START", "1"), ("PREFERENCE_NORMALIZER_MODE", "deterministic")],
            ]
            .concat(),
            input,
        )
    };
    model.script(|call| {
        let last = call.body["messages"].as_array().unwrap().last().unwrap();
        let Some(path) = last["content"].as_str().unwrap().lines().next().unwrap().strip_prefix("Compare ") else {
            return if last["role"] == "tool" { last["content"].as_str().unwrap().into() } else { "<think>hm</think>I see.".into() };
        };
        let function = json!({"name": "diff_snapshots_from_files", "arguments": json!({"old_path": path, "new_path": "new.json"}).to_string()});
        Answer::Body(json!({"choices": [{"message": {"tool_calls": [{"id": "1", "function": function}]}}]}))
    });
    let shown = chat(
        "My kayak is orange\nMy favourite colour is teal\nWhat is my favourite colour?\nCompare old.json\nCompare ../outside.json\nexit\nUnread\n",
    );
    for part in [
        "> I see.\n",
        "> Your favorite color is teal.\n",
        "Old: 4 entries, confidence 3.75\nNew: 6 entries",
        "- hallucination: The user is a keen fencer.",
        "is not a file inside the current folder",
    ] {
        assert_holds(&shown, part);
    }
    assert_eq!(model.calls().len(), 6);

    assert_holds(
        &chat("/reset\nWhat colour is my kayak?\n"),
        "User: My kayak is orange\nAssistant: I see.\n",
    );
    let messages = model.calls().last().unwrap().body["messages"].clone();
    assert_eq!(column(&messages, "role"), ["system", "user"]);
    assert_holds(messages[1]["content"].as_str().unwrap(), "User: My kayak is orange");
}

#[tokio::test]
async fn by_default_the_model_is_asked_for_favourites_only_where_a_message_may_state_one() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    model.script(|_| json!({"updates": []}).into());
    for words in ["How do I sort a list?", "I have a meeting at ten.", "Nothing beats ramen"] {
        say(&app.user("u"), words, "Ok").await;
    }
    let [call] = &model.calls()[..] else { panic!("{:#?}", model.calls()) };
    assert_holds(&call.prompt(), "Nothing beats ramen");
}
