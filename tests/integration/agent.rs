//! The Retrieval Agent, with a scripted model.

use crate::support::*;

async fn mover(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    let lima = user.post("facts", json!({"entity": "Jo", "section": "Essentials", "content": "Lives in Lima", "date": "2024-01-01"})).await;
    user.post(
        "facts",
        json!({"content": "Lives in Cusco", "replaces": lima["fact"]["id"], "date": "2024-06-01"}),
    )
    .await;
    user
}

fn ask(extra: Value) -> Value {
    let mut body =
        json!({"conversation": [{"role": "user", "content": "Where does Jo live?"}], "mode": "agent"});
    body.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    body
}

#[tokio::test]
async fn a_simple_question_is_one_round_trip() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("RETRIEVAL_MODEL", "quick")]);
    let user = mover(&app).await;
    model.script(|_| "```json\n{\"pointers\": [], \"synthesis\": \"In Cusco.\"}\n```".into());
    let reply = user.post("retrieve", ask(json!({}))).await;
    assert_eq!(
        (&reply["mode"], reply["text"].as_str().unwrap()),
        (&json!("agent"), &*user.recall("Where does Jo live?").await)
    );
    let [call] = &model.calls()[..] else { panic!() };
    assert_eq!(
        json!([call.step, call.body["model"], call.body["tools"][0]["function"]["name"]]),
        json!(["retrieve", "quick", "run"])
    );
    ["- Lives in Cusco (2024-06-01)", "[[memories/people/jo|Jo]]", "consolidate(", "Where does Jo live?"]
        .iter()
        .for_each(|part| assert_holds(&call.prompt(), part));
}

#[tokio::test]
async fn it_explores_history_and_its_pointers_are_resolved() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = mover(&app).await;
    let log = "git log -1 -p -U0 --format= -- memories | grep '^[-+]- '";
    model.script(move |call| match call.body["messages"].as_array().unwrap().len() {
        2 => Answer::commands(&["ls memories/people", "rm u.md"]),
        _ => json!({"entities_identified": ["jo"], "pointers": [
            {"type": "file_section", "path": "memories/people/jo.md", "line_start": 6, "line_end": "6", "reason": "name"},
            {"path": "nope.md"},
            {"type": "git_log", "git_cmd": log, "priority": "must_include", "reason": "the move"},
        ]})
        .into(),
    });
    let context = user.post("context", ask(json!({"mode": null}))).await["context"].take();
    let results = &model.calls()[1].body["messages"];
    assert_eq!(
        (&results[2]["tool_calls"][1]["id"], &results[4]["tool_call_id"]),
        (&json!("c1"), &json!("c1"))
    );
    assert_holds(results[3]["content"].as_str().unwrap(), "jo.md\n\n[exit:0");
    assert_holds(results[4]["content"].as_str().unwrap(), "unknown command: rm");
    let chosen = |at: usize| {
        ["type", "source", "content", "reason"].map(|key| context["agent_context"][at][key].as_str().unwrap())
    };
    assert_eq!(chosen(0), ["git_log", log, "-- Lives in Lima\n+- Lives in Cusco\n", "the move"]);
    assert_eq!(chosen(1), ["file_section", "memories/people/jo.md:6-6", "# Jo\n", "name"]);
    assert_eq!(
        json!([context["session_metadata"]["retrieval_version"], context["retrieval_plan"]["agent_turns"]]),
        json!(["agent", 2])
    );
    assert_eq!(column(&context["always_load_blocks"], "source"), ["memories/people/jo.md"]);
}

#[tokio::test]
async fn pointers_keep_to_the_budget_and_to_this_user() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let (user, other) = (mover(&app).await, app.user("other"));
    let commit = other.post("facts", json!({"content": "Hides quillfern"})).await["commit"].take();
    let pointers = json!([
        {"path": "../other/other.md"},
        {"type": "file_section", "path": other.worktree().join("other.md")},
        {"type": "git_show", "git_cmd": format!("git show {}", commit.as_str().unwrap())},
        {"type": "git_diff", "git_cmd": "git diff HEAD user/other"},
        {"type": "git_log", "git_cmd": "git log --all -p", "priority": "must_include"},
        {"path": "repo_guide.md", "priority": "must_include"},
    ]);
    model.script(move |_| json!({"pointers": pointers}).into());
    for max_tokens in [1, 10, 49, 50, 200, 1000, 100_000] {
        let reply = user.post("retrieve", ask(json!({"max_tokens": max_tokens}))).await;
        let text = reply["text"].as_str().unwrap();
        assert!(reply["mode"] == "agent" && text.chars().count() <= 4 * max_tokens, "{max_tokens}: {reply}");
        assert_eq!(
            text.contains("[truncated to fit budget]"),
            (49..=1000).contains(&max_tokens),
            "{max_tokens}"
        );
        assert_lacks(text, "quillfern");
        let context = user.post("context", ask(json!({"max_tokens": max_tokens}))).await;
        assert!(
            context["context"]["session_metadata"]["agent_tokens"].as_u64().unwrap() <= max_tokens as u64
        );
    }
}

#[tokio::test]
async fn what_it_picks_from_the_past_is_marked_and_follows_the_current_value() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    model.script(|_| {
        json!({"pointers": [{"type": "git_show", "git_cmd": "git show HEAD~:memories/people/jo.md"}]}).into()
    });
    let reply = mover(&app).await.post("retrieve", ask(json!({}))).await;
    let (before, past) = reply["text"]
        .as_str()
        .unwrap()
        .split_once("## From the past, and perhaps since changed: git show")
        .unwrap();
    assert_holds(before, "## About Jo\n- Lives in Cusco");
    assert_holds(past, "- Lives in Lima");
}

#[tokio::test]
async fn when_turns_run_out_it_is_asked_for_its_plan() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    model.script(|call| {
        if call.body["tool_choice"] == "none" {
            json!({"pointers": [{"path": "u.md"}]}).into()
        } else {
            Answer::commands(&["ls"])
        }
    });
    let reply = mover(&app).await.post("retrieve", ask(json!({"max_turns": 2}))).await;
    assert_eq!(json!([reply["mode"], model.calls().len()]), json!(["agent", 3]));
    assert_holds(reply["text"].as_str().unwrap(), "## From u.md\n---\n");
}

#[tokio::test]
async fn any_failure_gives_the_fast_result_labelled_fallback() {
    let model = Model::start().await;
    // The model's own timeout is far beyond the test client's, so only `timeout_seconds` can end a hang.
    let app = App::with_model(&model, &[("LLM_TIMEOUT_SECONDS", "3600")]);
    let user = mover(&app).await;
    type Fault = (fn() -> Answer, u32, &'static str);
    let faults: [Fault; 6] = [
        (|| Answer::Hang, 1, "timed out"),
        (|| Answer::Status(400, "this model does not support tools"), 60, "does not support tools"),
        (|| Answer::Status(500, "melted"), 60, "melted"),
        (|| "Jo lives in Cusco, I think.".into(), 60, "no complete JSON"),
        (|| json!({"pointers": "all"}).into(), 60, "must be a list"),
        (|| Answer::commands(&["ls"]), 60, "turns ran out"),
    ];
    for (fault, timeout, reason) in faults {
        model.script(move |_| fault());
        let reply = user.post("retrieve", ask(json!({"timeout_seconds": timeout}))).await;
        assert_eq!(
            (&reply["mode"], reply["text"].as_str().unwrap()),
            (&json!("fallback"), &*user.recall("Where does Jo live?").await)
        );
        assert_holds(reply["plan"]["synthesis"].as_str().unwrap(), reason);
    }
    let context = user.post("context", ask(json!({}))).await["context"].take();
    assert_eq!(context["session_metadata"]["retrieval_version"], "fallback");
    assert_holds(&context["agent_context"].to_string(), "Lives in Cusco");

    let modelless = App::start(&[]);
    assert_eq!(mover(&modelless).await.post("retrieve", ask(json!({}))).await["mode"], "fallback");
}

#[tokio::test]
async fn a_refused_length_limit_is_renamed_and_that_is_remembered() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = mover(&app).await;
    model.script(|call| match (&call.body["temperature"], &call.body["max_tokens"]) {
        (Value::Null, Value::Null) => json!({"pointers": []}).into(),
        (_, Value::Null) => Answer::Status(400, "Unsupported value: 'temperature'"),
        _ => Answer::Status(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    });
    for calls in [3, 4] {
        assert_eq!(
            (&user.post("retrieve", ask(json!({}))).await["mode"], model.calls().len()),
            (&json!("agent"), calls)
        );
    }
    assert_eq!(model.calls()[3].body["max_completion_tokens"], 1000);
}

#[tokio::test]
async fn it_does_not_queue_behind_the_writers_calls() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("LLM_CONCURRENCY", "1")]);
    let user = mover(&app).await;
    model.script(|call| if call.step == "retrieve" { json!({"pointers": []}).into() } else { Answer::Hang });
    user.post("process-and-commit?sync=false", json!({"session_id": "s", "memory_input": "Hello"})).await;
    eventually(async || !model.calls().is_empty()).await;
    assert_eq!(user.post("retrieve", ask(json!({}))).await["mode"], "agent");
}
