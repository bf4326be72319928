//! MCP on the wire: both protocol eras, and who may reach whose memory. The official client is tested from Python.

use reqwest::{Method, RequestBuilder};

use crate::support::*;

fn rpc(app: &App, path: &str, method: &str, params: Value) -> RequestBuilder {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    app.request(Method::POST, path).header("accept", "application/json, text/event-stream").json(&body)
}

fn modern(app: &App, path: &str, method: &str, mut params: Value) -> RequestBuilder {
    params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let name = params["name"].as_str().map(str::to_owned);
    let request = rpc(app, path, method, params)
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", method);
    name.into_iter().fold(request, |request, name| request.header("mcp-name", name))
}

#[tokio::test]
async fn one_endpoint_serves_both_eras() {
    let app = App::start(&[]);
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    assert_eq!(
        app.send(rpc(&app, "/mcp/u", "initialize", hello)).await.1["result"]["protocolVersion"],
        "2025-06-18"
    );
    assert_eq!(
        app.send(rpc(&app, "/mcp/u", "tools/list", json!({}))).await.1["result"]["tools"][0]["name"],
        "recall"
    );
    let found = app.send(modern(&app, "/mcp/u", "server/discover", json!({}))).await.1;
    assert_holds(&found["result"]["supportedVersions"].to_string(), "2026-07-28");
    let list = app.send(modern(&app, "/mcp/u", "tools/list", json!({}))).await.1["result"].take();
    assert_eq!([&list["resultType"], &list["cacheScope"]], ["complete", "private"]);
    assert_lacks(&list["tools"].to_string(), "user_id");
    for (request, status) in [
        (app.request(Method::GET, "/mcp/u"), 405),
        (app.request(Method::DELETE, "/mcp/u"), 405),
        (modern(&app, "/mcp/u", "no/such", json!({})), 404),
        (modern(&app, "/mcp/u", "tools/list", json!({})).header("origin", "https://elsewhere.example"), 403),
    ] {
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_token_reaches_its_own_user_and_a_read_only_one_cannot_write() {
    let app = App::start(&[("API_KEY", "admin")]);
    let issue = async |read_only| {
        let request = app
            .request(Method::POST, "/server/tokens")
            .json(&json!({"user_id": "u1", "read_only": read_only}));
        app.send(request.bearer_auth("admin")).await.1["token"].as_str().unwrap().to_owned()
    };
    let (writer, reader) = (issue(false).await, issue(true).await);
    let call = async |path, key: &str, name, arguments| {
        app.send(
            modern(&app, path, "tools/call", json!({"name": name, "arguments": arguments})).bearer_auth(key),
        )
        .await
    };
    let theirs = call("/mcp/u10", "admin", "remember", json!({"content": "Remy is a pilot"})).await.1["result"]["structuredContent"].take();
    call("/mcp", &writer, "remember", json!({"content": "Remy is a chef"})).await;
    let recalled = call("/mcp/u1", &reader, "recall", json!({"query": "Remy"})).await.1.to_string();
    assert!(recalled.contains("chef") && !recalled.contains("pilot"), "{recalled}");
    for (key, name, arguments) in [
        (&reader, "remember", json!({"content": "x"})),
        (&writer, "explain", json!({"id": theirs["fact"]["id"]})),
        (&writer, "recall", json!({"query": "Remy", "at": theirs["commit"]})),
        (&writer, "retract", json!({"id": ".."})),
    ] {
        assert_eq!(call("/mcp/u1", key, name, arguments).await.1["result"]["isError"], true, "{name}");
    }
    for (path, key, status) in [
        ("/mcp/u10", writer.as_str(), 403),
        ("/mcp/u1", "wrong", 401),
        ("/mcp", "wrong", 401),
        ("/mcp", "admin", 404),
    ] {
        assert_eq!(call(path, key, "recall", json!({"query": "Remy"})).await.0, status, "{path}");
    }
    let offered = app.send(modern(&app, "/mcp", "tools/list", json!({})).bearer_auth(&reader)).await.1;
    assert_eq!(column(&offered["result"]["tools"], "name"), ["recall", "explore", "explain"]);
}

#[tokio::test]
async fn no_argument_is_dropped_in_silence() {
    let app = App::start(&[]);
    let fails = async |name, arguments: Value| {
        let request = modern(&app, "/mcp/u", "tools/call", json!({"name": name, "arguments": arguments}));
        app.send(request).await.1["result"]["isError"] == true
    };
    let facts = json!([{"content": "Is a vet"}, {"content": "Bakes", "entity": "Jo"}]);
    assert!(!fails("remember", json!({"facts": facts, "entity": "Rolf", "source": "assistant"})).await);
    let user = app.user("u");
    assert_eq!(user.facts("entity=Rolf").await, ["Is a vet"]);
    assert_eq!(user.fact("Bakes").await["source"], "assistant");

    assert!(fails("remember", json!({"facts": facts, "content": "Rows"})).await);
    assert!(fails("remember", json!({"facts": [{"content": "Rows", "about": "Jo"}]})).await);
    assert!(fails("remember", json!({"content": user.recall("Rolf").await})).await);
    let session = json!({"session_id": "s", "memory_input": "User: Hello"});
    assert!(!fails("record_session", session.clone()).await);
    user.post("undo", json!({"session_id": "s"})).await;
    assert!(fails("record_session", session).await);
}

#[tokio::test]
async fn empty_arguments_lists_as_text_and_n8ns_own_fields_are_understood() {
    let app = App::start(&[]);
    let call = async |name, arguments: Value| {
        let request = modern(&app, "/mcp/u", "tools/call", json!({"name": name, "arguments": arguments}));
        let mut result = app.send(request).await.1["result"].take();
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    };
    call("remember", json!({"content": "[1]", "entity": "", "replaces": "", "facts": [], "toolCallId": "c"}))
        .await;
    call(
        "remember",
        json!({"content": "", "facts": r#"[{"content": "Rows", "date": "null", "entity": "the user"}]"#, "confidence": "0.9"}),
    )
    .await;
    let messages = json!([{"role": "user", "content": "I sail", "name": ""}]).to_string();
    let session = json!({"session_id": "s", "messages": messages, "memory_input": "", "sessionId": "n", "action": "sendMessage"});
    assert_eq!(call("record_session", session).await["state"], "pending");
    let recalled =
        call("recall", json!({"query": "sail", "as_of": "", "mode": "", "max_tokens": "500"})).await;
    assert_holds(recalled["text"].as_str().unwrap(), "User: I sail");
    call("reflect", json!({"accept": [], "reject": "[]", "since": "", "dry_run": "true"})).await;
    assert_eq!(app.user("u").facts("entity=u").await, ["[1]", "Rows"]);
}

#[tokio::test]
async fn a_slow_model_does_not_outlast_a_clients_patience() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    model.script(|_| Answer::Hang);
    let session = json!({"session_id": "s", "memory_input": "User: I sail"});
    let request =
        modern(&app, "/mcp/u", "tools/call", json!({"name": "record_session", "arguments": session}));
    assert_eq!(app.send(request).await.1["result"]["structuredContent"]["state"], "running");
    assert_holds(&app.user("u").recall("sail").await, "I sail");
}
