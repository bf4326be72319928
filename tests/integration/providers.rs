//! Each provider's quirks, against a stand-in that answers as that provider's own errors and docs say.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::future::join_all;

use crate::support::*;

const SAID: &str = "User: My kayak is orange.";

type Reply = (u16, Value);

fn saying(message: Value) -> Reply {
    (200, json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
}

fn nothing_to_store() -> Reply {
    saying(json!({"content": identified(&[], false).to_string()}))
}

fn refusing(status: u16, error: Value) -> Reply {
    (status, json!({"error": error}))
}

fn app_on(provider: &Service, settings: &[(&str, &str)]) -> App {
    App::start(&[&[("LLM_BASE_URL", provider.url.as_str()), ("DEFAULT_MODEL", "m")], settings].concat())
}

/// The calls that each of two sessions takes.
async fn two_sessions(app: &App) -> [Value; 2] {
    let user = app.known_user("u").await;
    let first = user.session("a", "2024-01-01", SAID).await["usage"]["calls"].take();
    [first, user.session("b", "2024-01-02", SAID).await["usage"]["calls"].take()]
}

fn has_schema(asked: &Asked) -> bool {
    asked.body["response_format"]["type"] == "json_schema"
}

#[tokio::test]
async fn one_400_that_names_no_option_leaves_schemas_on() {
    let groq = json!({"message": "Failed to validate JSON. Please adjust your prompt.", "code": "json_validate_failed"});
    let one_schema =
        json!({"message": "Invalid schema for response_format 'identify'", "param": "response_format"});
    for error in [json!({"message": "Bad Request"}), groq, one_schema] {
        let has_failed = Arc::new(AtomicBool::new(false));
        let provider = Service::start(move |_| match has_failed.swap(true, Ordering::Relaxed) {
            false => refusing(400, error.clone()),
            true => nothing_to_store(),
        })
        .await;
        assert_eq!(two_sessions(&app_on(&provider, &[])).await, [2, 1]);
        assert_eq!(provider.asked().iter().map(has_schema).collect::<Vec<_>>(), [true, false, true]);
    }
}

#[tokio::test]
async fn a_server_error_that_passes_is_retried_as_it_was_whatever_it_says() {
    for (status, message) in
        [(502, "upstream failed on response_format"), (500, "Context size has been exceeded.")]
    {
        let has_failed = Arc::new(AtomicBool::new(false));
        let provider = Service::start(move |_| match has_failed.swap(true, Ordering::Relaxed) {
            false => refusing(status, json!({"message": message})),
            true => nothing_to_store(),
        })
        .await;
        assert_eq!(two_sessions(&app_on(&provider, &[])).await, [2, 1]);
        assert!(provider.asked().iter().all(has_schema));
    }
}

#[tokio::test]
async fn anthropic_keeps_the_schema_without_its_max_items_and_that_is_logged() {
    let message =
        "response_format.json_schema.schema: For 'array' type, property 'maxItems' is not supported";
    let provider =
        Service::start(move |asked| match asked.body["response_format"].to_string().contains("maxItems") {
            true => refusing(400, json!({"message": message, "code": "invalid_request_error"})),
            false => nothing_to_store(),
        })
        .await;
    let app = app_on(&provider, &[]);
    assert_eq!(two_sessions(&app).await, [2, 1]);
    assert!(provider.asked().iter().all(has_schema));
    eventually(async || app.log.lock().unwrap().contains("m takes no maxItems")).await;
}

/// It counts a token for four bytes, and past its context keeps as many as `kept`.
async fn ollama(context: usize, kept: usize) -> Service {
    Service::start(move |asked| {
        let tokens = column(&asked.body["messages"], "content").concat().len() / 4;
        let (status, mut reply) = nothing_to_store();
        reply["usage"] = json!({"prompt_tokens": if tokens > context { kept } else { tokens }});
        (status, reply)
    })
    .await
}

fn long_chat() -> String {
    (0..250)
        .map(|mile| format!("User: We paddled on past the reeds at mile {mile} of the river.\n"))
        .collect()
}

#[tokio::test]
async fn a_prompt_that_ollama_cut_is_a_failure_that_names_the_cure() {
    for (context, kept) in [(4096, 4096), (4096, 2050), (3000, 3000)] {
        let provider = ollama(context, kept).await;
        let app = app_on(&provider, &[]);
        let user = app.known_user("u").await;
        assert_eq!(user.session("short", "2024-01-01", SAID).await["usage"]["calls"], 1);
        let (status, reply) = user.try_session("long", "2024-01-02", &long_chat()).await;
        assert_eq!(status, 500);
        for part in
            [&format!("cut the prompt to {kept} tokens"), "OLLAMA_CONTEXT_LENGTH", "LLM_CONTEXT_TOKENS"]
        {
            assert_holds(reply["detail"].as_str().unwrap(), part);
        }
        assert_eq!(user.get("sessions/long").await["session"]["state"], "pending");
    }
}

#[tokio::test]
async fn parts_are_sized_to_a_small_context() {
    let provider = ollama(4096, 4096).await;
    let app = app_on(&provider, &[("LLM_CONTEXT_TOKENS", "4096")]);
    assert_eq!(
        app.known_user("u").await.session("long", "2024-01-02", &long_chat()).await["state"],
        "distilled"
    );
    let sent: String = provider.asked().iter().map(|asked| asked.body.to_string()).collect();
    (0..250).for_each(|mile| assert_holds(&sent, &format!("mile {mile} of")));
}

#[tokio::test]
async fn a_prompt_that_only_happens_to_have_a_contexts_size_is_not_taken_for_cut() {
    let first = Arc::new(std::sync::OnceLock::new());
    let provider = Service::start(move |asked| {
        let bytes = asked.body["messages"].to_string().len();
        let (status, mut reply) = nothing_to_store();
        reply["usage"] = json!({"prompt_tokens": 1024 + (bytes - first.get_or_init(|| bytes)) / 4});
        (status, reply)
    })
    .await;
    let app = app_on(&provider, &[]);
    assert_eq!(app.known_user("u").await.session("s", "2024-01-01", SAID).await["state"], "distilled");
}

#[tokio::test]
async fn ten_sessions_end_on_a_server_that_takes_one_request_at_a_time() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("LLM_TIMEOUT_SECONDS", "3")]);
    let slot = Arc::new(tokio::sync::Mutex::new(()));
    model.script(move |_| {
        let slot = slot.clone();
        Answer::Later(Box::pin(async move {
            let _turn = slot.lock().await;
            tokio::time::sleep(std::time::Duration::from_millis(900)).await;
            identified(&[], false).into()
        }))
    });
    let users = join_all((0..10).map(async |number| app.known_user(&format!("u{number}")).await)).await;
    join_all(users.iter().map(|user| user.session("s", "2024-01-01", SAID))).await;
    assert!(model.calls().len() < 20, "{}", model.calls().len());
}

#[tokio::test]
async fn a_model_that_repeats_itself_past_the_timeout_gets_lists_as_short_as_the_session() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("LLM_TIMEOUT_SECONDS", "2")]);
    let most = |call: &Call| {
        call.body["response_format"]["json_schema"]["schema"]["properties"]["updates"]["maxItems"]
            .as_u64()
            .unwrap()
    };
    model.script(move |call| if most(call) > 10 { Answer::Hang } else { identified(&[], false).into() });
    assert_eq!(two_sessions(&app).await, [2, 1]);
    // Two words, and the one fact that is listed.
    assert_eq!(model.calls().iter().map(most).collect::<Vec<_>>(), [32, 3, 3]);
}

#[tokio::test]
async fn tools_go_through_the_responses_api_where_chat_completions_refuse_them() {
    let message = "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. \
        To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
    let provider = Service::start(move |asked| {
        let output = match (asked.path.as_str(), asked.body["input"].to_string().contains("function_call_output")) {
            ("/chat/completions", _) if asked.body["tools"].is_null() => return nothing_to_store(),
            ("/chat/completions", _) => return refusing(400, json!({"message": message, "param": "reasoning_effort"})),
            (_, false) => json!({"type": "function_call", "id": "fc_1", "call_id": "c", "name": "run", "arguments": "{\"command\": \"ls\"}"}),
            (_, true) => json!({"type": "message", "content": [{"type": "output_text", "text": "{\"pointers\": []}"}]}),
        };
        (200, json!({"status": "completed", "output": [{"type": "reasoning", "id": "rs_1"}, output]}))
    })
    .await;
    let app = app_on(&provider, &[]);
    let user = app.known_user("u").await;
    assert_eq!(user.post("retrieve", json!({"query": "bees", "mode": "agent"})).await["mode"], "agent");
    user.session("s", "2024-01-01", SAID).await;
    let asked = provider.asked();
    let paths: Vec<&str> = asked.iter().map(|asked| asked.path.as_str()).collect();
    assert_eq!(paths, ["/chat/completions", "/responses", "/responses", "/chat/completions"]);
    assert_eq!(asked[2].body["tools"][0]["strict"], false);
    assert_lacks(&asked[2].body.to_string(), "fc_1");
}

#[tokio::test]
async fn json_that_lm_studio_files_as_reasoning_is_the_answer_and_thoughts_are_not() {
    let json = identified(&[], false).to_string();
    for (reasoning, status) in [(json.clone(), 200), (format!("Perhaps {json} would do"), 500)] {
        let provider =
            Service::start(move |_| saying(json!({"content": "", "reasoning_content": reasoning}))).await;
        let app = app_on(&provider, &[]);
        assert_eq!(app.known_user("u").await.try_session("s", "2024-01-01", SAID).await.0, status);
    }
}

#[tokio::test]
async fn geminis_wait_is_honoured_and_its_thinking_is_counted() {
    let first = Arc::new(std::sync::OnceLock::new());
    let provider = Service::start(move |_| {
        if first.get_or_init(Instant::now).elapsed().as_secs() < 2 {
            let details = json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "2s"}]);
            let error =
                json!({"code": 429, "message": "You exceeded your current quota", "details": details});
            return (429, json!([{"error": error}]));
        }
        let (status, mut reply) = nothing_to_store();
        reply["usage"] = json!({"prompt_tokens": 1045, "completion_tokens": 10, "total_tokens": 1341});
        (status, reply)
    })
    .await;
    let app = app_on(&provider, &[("LLM_MAX_RETRIES", "1")]);
    let usage = app.known_user("u").await.session("s", "2024-01-01", SAID).await["usage"].take();
    assert_eq!(usage, json!({"calls": 2, "prompt_tokens": 1045, "completion_tokens": 296}));
}

#[tokio::test]
async fn no_request_has_more_texts_to_embed_than_tei_takes() {
    let provider = Service::start(|asked| match asked.body["input"].as_array().unwrap().len() {
        count @ ..=32 => (200, json!({"data": vec![json!({"embedding": [1.0]}); count]})),
        count => (413, json!({"message": format!("batch size {count} > maximum allowed batch size 32")})),
    })
    .await;
    let app = App::start(&[("EMBEDDING_BASE_URL", &provider.url)]);
    let entries =
        Vec::from_iter((0..130).map(|n| json!({"content": format!("Owns boat {n}"), "source": "user"})));
    let report =
        app.known_user("u").await.post("drift", json!({"old": "current", "new": {"entries": entries}})).await;
    assert_eq!(report["warnings"], json!([]));
    assert!(provider.asked().len() > 4);
}

#[tokio::test]
async fn openrouter_is_sent_a_limit_that_the_balance_covers() {
    for (balance, settings, calls) in
        [(9000, &[][..], [2, 1]), (3000, &[("LLM_MAX_TOKENS", "2000")][..], [1, 1])]
    {
        let provider = Service::start(move |asked| match asked.body["max_tokens"].as_u64().unwrap_or(65536) {
            wanted if wanted <= balance => nothing_to_store(),
            _ => refusing(402, json!({"code": 402, "message": "This request requires more credits, or fewer max_tokens."})),
        })
        .await;
        assert_eq!(two_sessions(&app_on(&provider, settings)).await, calls);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn chat_works_on_deepseek_and_on_models_without_tools() {
    let deepseek = Service::start(|asked| {
        let lacks_it =
            |message: &Value| message["role"] == "assistant" && message["reasoning_content"].is_null();
        if asked.body["messages"].as_array().unwrap().iter().any(lacks_it) {
            let message = "The `reasoning_content` in the thinking mode must be passed back to the API.";
            return refusing(400, json!({"message": message}));
        }
        saying(json!({"content": "Quite so.", "reasoning_content": "Agree."}))
    });
    let mut providers = vec![deepseek.await];
    for (status, message) in [
        (400, "registry.ollama.ai/library/m:latest does not support tools"),
        (400, "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"),
        (404, "No endpoints found that support tool use."),
    ] {
        let provider = Service::start(move |asked| match asked.body["tools"].is_null() {
            true => saying(json!({"content": "Quite so."})),
            false => refusing(status, json!({"message": message})),
        });
        providers.push(provider.await);
    }
    for provider in providers {
        let app = App::stopped();
        let settings = [("LLM_BASE_URL", provider.url.as_str()), ("DEFAULT_MODEL", "m")];
        let shown = app.chat(app.folder.path(), &settings, "It rains\nIt pours\n");
        assert_eq!(shown.matches("Quite so.").count(), 2, "{shown}");
    }
}

#[tokio::test]
async fn what_would_end_the_same_way_is_sent_once_and_keeps_its_reason() {
    let ending =
        |reason: &str| (200, json!({"choices": [{"message": {"content": "{"}, "finish_reason": reason}]}));
    let inside = json!({"message": {"content": ""}, "finish_reason": "error", "error": {"code": 403, "message": "Region is barred"}});
    for (reply, reason) in [
        (
            saying(json!({"content": null, "refusal": "I can't help with that"})),
            "refused: I can't help with that",
        ),
        (ending("content_filter"), "content filter"),
        (ending("length"), "length limit"),
        (
            refusing(400, json!({"message": "max_tokens or model output limit was reached"})),
            "Raise LLM_MAX_TOKENS",
        ),
        (refusing(429, json!({"message": "No credits remain", "type": "insufficient_quota"})), "Add credit"),
        (
            refusing(400, json!({"message": "The response was filtered", "code": "content_filter"})),
            "was filtered",
        ),
        (
            refusing(
                400,
                json!({"message": "Input tokens exceed the limit", "code": "context_length_exceeded"}),
            ),
            "LLM_CONTEXT_TOKENS",
        ),
        ((200, json!({"choices": [inside]})), "HTTP 403: Region is barred"),
    ] {
        let provider = Service::start(move |_| reply.clone()).await;
        let app = app_on(&provider, &[]);
        let user = app.known_user("u").await;
        assert_holds(user.try_session("s", "2024-01-01", SAID).await.1["detail"].as_str().unwrap(), reason);
        assert_holds(user.get("sessions").await["sessions"][0]["error"].as_str().unwrap(), reason);
        assert_eq!(provider.asked().len(), 1, "{reason}");
    }
}

#[tokio::test]
async fn an_address_that_was_pasted_whole_is_asked_as_it_stands() {
    let provider = Service::start(|_| nothing_to_store()).await;
    let whole = "/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview";
    for (variable, pasted, path) in [
        ("AZURE_OPENAI_ENDPOINT", whole, whole),
        (
            "AZURE_OPENAI_ENDPOINT",
            "/openai/responses?api-version=v",
            "/openai/deployments/m/chat/completions?api-version=v",
        ),
        ("AZURE_OPENAI_ENDPOINT", "/openai/v1/responses", "/openai/v1/chat/completions"),
        ("LLM_BASE_URL", whole, whole),
    ] {
        let address = format!("{}{pasted}", provider.url);
        let app = App::start(&[(variable, &address), ("AZURE_OPENAI_API_KEY", "k"), ("DEFAULT_MODEL", "m")]);
        app.known_user("u").await.session("s", "2024-01-01", SAID).await;
        assert_eq!(provider.asked().last().unwrap().path, path);
    }
}

#[tokio::test]
async fn a_missing_azure_deployment_names_the_setting() {
    let error = json!({"code": "DeploymentNotFound", "message": "The API deployment for this resource does not exist."});
    let azure = Service::start(move |_| refusing(404, error.clone())).await;
    let app = App::start(&[("AZURE_OPENAI_ENDPOINT", &azure.url), ("AZURE_OPENAI_API_KEY", "k")]);
    let reply = app.known_user("u").await.try_session("s", "2024-01-01", SAID).await.1;
    assert_holds(reply["detail"].as_str().unwrap(), "Set AZURE_OPENAI_DEPLOYMENT");
}
