//! Azure OpenAI and Microsoft Foundry, against their documented protocols.

use crate::support::*;

fn nothing_to_store() -> String {
    identified(&[], false).to_string()
}

#[tokio::test]
async fn azure_openai_gets_its_deployment_version_and_key_from_every_agent() {
    let azure = Service::start(|asked| match asked.body["input"].as_array() {
        Some(texts) => (200, json!({"data": texts.iter().map(|_| json!({"embedding": [1.0]})).collect::<Vec<_>>()})),
        None => (200, json!({"choices": [{"message": {"content": if asked.body["tools"].is_null() { nothing_to_store() } else { "{\"pointers\": []}".into() }}}]})),
    })
    .await;
    let app = App::start(&[
        ("AZURE_OPENAI_ENDPOINT", &azure.url),
        ("AZURE_OPENAI_API_KEY", "k"),
        ("EMBEDDING_PROVIDER", "azure_openai"),
    ]);
    let user = app.known_user("u").await;
    assert_eq!(user.session("s", "2024-01-01", "Hello").await["state"], "distilled");
    assert_eq!(user.post("retrieve", json!({"query": "bees", "mode": "agent"})).await["mode"], "agent");
    user.post("drift", json!({"old": "current", "new": "current"})).await;
    let paths =
        ["gpt-4o-mini/chat/completions", "gpt-4o-mini/chat/completions", "text-embedding-3-small/embeddings"];
    assert_eq!(azure.asked().len(), paths.len());
    for (asked, path) in azure.asked().iter().zip(paths) {
        assert_eq!(asked.path, format!("/openai/deployments/{path}?api-version=2024-10-21"));
        assert!(asked.headers["api-key"] == "k" && !asked.headers.contains_key("authorization"));
    }
}

#[tokio::test]
async fn foundry_gets_an_entra_token_and_the_responses_api() {
    let identity = Service::start(|_| (200, json!({"access_token": "entra", "expires_on": "4000000000", "token_type": "Bearer", "resource": "r"}))).await;
    let foundry = Service::start(|asked| {
        let say = |text: String| json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
        let output = match (asked.body["tools"].is_null(), asked.body["input"].to_string().contains("function_call_output")) {
            (true, _) => say(nothing_to_store()),
            (false, false) => json!({"type": "function_call", "call_id": "c", "name": "run", "arguments": "{\"command\": \"ls\"}"}),
            (false, true) => say("{\"pointers\": []}".into()),
        };
        let reply = json!({"status": "completed", "error": null, "output": [output], "usage": {"input_tokens": 7, "output_tokens": 1}});
        if asked.path == "/api/projects/p/openai/v1/responses" { (200, reply) } else { (404, json!({})) }
    })
    .await;
    let project = format!("{}/api/projects/p", foundry.url);
    let app = App::start(&[
        ("FOUNDRY_PROJECT_ENDPOINT", &project),
        ("FOUNDRY_MODEL_DEPLOYMENT", "mine"),
        ("IDENTITY_ENDPOINT", &identity.url),
        ("IDENTITY_HEADER", "h"),
    ]);
    let user = app.known_user("u").await;
    assert_eq!(user.session("s", "2024-01-01", "Hello").await["usage"]["prompt_tokens"], 7);
    assert_eq!(user.post("retrieve", json!({"query": "bees", "mode": "agent"})).await["mode"], "agent");
    let asked = foundry.asked();
    assert!(
        asked
            .iter()
            .all(|asked| asked.headers["authorization"] == "Bearer entra" && asked.body["model"] == "mine")
    );
    assert_eq!(
        (&asked[1].body["text"]["format"]["type"], &asked.last().unwrap().body["tools"][0]["name"]),
        (&json!("json_schema"), &json!("run"))
    );
    assert_holds(&identity.asked()[0].path, "ai.azure.com");
}
