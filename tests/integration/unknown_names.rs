//! No field or query parameter is passed over in silence.

use reqwest::Method;

use crate::support::*;

/// The place and the message of the first fault.
#[track_caller]
fn refusal((status, reply): (u16, Value)) -> String {
    assert_eq!(status, 422, "{reply}");
    format!("{} {}", reply["detail"][0]["loc"], reply["detail"][0]["msg"])
}

#[tokio::test]
async fn an_unknown_name_is_refused_with_the_nearest_known_one() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let head = user.head();
    let combined = json!({"session_id": "s", "memory_input": "Hello", "tools": ["link"]});
    for (route, body, place, advice) in [
        ("reflect", json!({"dryRun": true}), r#"["body","dryRun"]"#, "nearest is `dry_run`"),
        ("reflect?dry_run=true", json!({}), r#"["query","dry_run"]"#, "`dry_run` in the body"),
        ("consolidate?dryRun", json!({}), r#"["query","dryRun"]"#, "`dry_run` in the body"),
        ("reprocess?async=true", Value::Null, r#"["query","async"]"#, "`sync`"),
        ("reprocess?sync=true&sync=false", Value::Null, r#"["query","sync"]"#, "twice"),
        ("retrieve", json!({"query": "bees", "asOf": null}), r#"["body","asOf"]"#, "nearest is `as_of`"),
        (
            "facts",
            json!({"content": "Rows", "entitiy": "Jo"}),
            r#"["body","entitiy"]"#,
            "nearest is `entity`",
        ),
        ("facts", json!({"fact": [{"content": "Rows"}]}), r#"["body","fact"]"#, "nearest is `facts`"),
        (
            "facts",
            json!({"facts": [{"content": "Rows", "typ": "x"}]}),
            r#"["body","facts",0,"typ"]"#,
            "`type`",
        ),
        ("facts", json!({"facts": [{"content": "Rows", "completes": "s"}]}), "completes", "beside"),
        ("process-commit-and-consolidate", combined, r#"["body","tools"]"#, "nearest is `consolidate_tools`"),
    ] {
        let refusal = refusal(user.try_post(route, body).await);
        assert_holds(&refusal, place);
        assert_holds(&refusal, advice);
    }
    assert_holds(&refusal(user.call(Method::GET, "facts?Limit=1", Value::Null).await), "nearest is `limit`");
    assert_eq!(user.head(), head);
}

#[tokio::test]
async fn every_route_refuses_an_unknown_query_parameter_and_field() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let (head, api) = (user.head(), app.get("/openapi.json").await);
    let parameter = regex::Regex::new(r"\{\w+\}").unwrap();
    for (template, operations) in api["paths"].as_object().unwrap() {
        let path = parameter.replace_all(template, "u").into_owned();
        let path = path.replace("facts/u", "facts/0123456789ab").replace("tasks/u", "tasks/0123456789ab");
        for (method, operation) in operations.as_object().unwrap() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let by_query = app.send(app.request(method.clone(), &format!("{path}?quux=1"))).await;
            assert_holds(&refusal(by_query), r#"["query","quux"]"#);

            let kinds = &operation["requestBody"]["content"];
            let is_free_form = kinds.is_object() && kinds["application/json"].is_null();
            if !is_free_form && operation["operationId"] != "put_snapshot" {
                let by_body = app.send(app.request(method, &path).json(&json!({"quux": 1}))).await;
                assert_holds(&refusal(by_body), r#"["body","quux"]"#);
            }
        }
    }
    refusal(app.send(app.request(Method::POST, "/mcp/u?read_only=true")).await);
    assert_eq!(user.head(), head);
    assert_eq!(user.call(Method::DELETE, "staged", json!({})).await.0, 200);
}

#[tokio::test]
async fn a_misspelt_read_only_issues_no_token_and_a_wrong_key_is_refused_first() {
    let app = App::start(&[("API_KEY", "admin")]);
    let issue = |query: &str| app.request(Method::POST, &format!("/server/tokens{query}"));
    let misspelt = issue("").json(&json!({"user_id": "ada", "readOnly": true}));
    assert_holds(&refusal(app.send(misspelt.bearer_auth("admin")).await), "nearest is `read_only`");
    let misplaced = || issue("?read_only=true").json(&json!({"user_id": "ada"}));
    assert_holds(&refusal(app.send(misplaced().bearer_auth("admin")).await), "`read_only` in the body");
    assert_eq!(app.send(misplaced()).await.0, 401);
    let listed = app.send(app.request(Method::GET, "/server/tokens").bearer_auth("admin")).await.1;
    assert_eq!(listed["tokens"], json!([]));
}

#[tokio::test]
async fn a_dry_run_of_undo_shows_the_change_and_makes_none() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let commit = user.post("facts", json!({"content": "Rows"})).await["commit"].take();

    let shown = user.post("undo", json!({"commit": commit, "dry_run": true})).await;
    assert_eq!(column(&shown["removed"], "content"), ["Rows"]);
    assert_eq!(shown["commit"], Value::Null);

    let by_mcp = async |arguments: Value| {
        let params = json!({"name": "undo", "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let request =
            app.request(Method::POST, "/mcp/u").header("accept", "application/json, text/event-stream");
        app.send(request.json(&call)).await.1["result"].take()
    };
    let shown = by_mcp(json!({"commit": commit, "dry_run": true})).await;
    assert_eq!(column(&shown["structuredContent"]["removed"], "content"), ["Rows"]);
    assert_eq!(by_mcp(json!({"commit": commit, "dryRun": true})).await["isError"], true);

    let arguments = ["undo", commit.as_str().unwrap(), "--dry-run", "--user", "u"];
    let printed = String::from_utf8(app.command().args(arguments).output().unwrap().stdout).unwrap();
    assert_holds(&printed, "Rows\nNothing was changed.");

    assert_eq!(user.head(), commit);
    assert_eq!(user.facts("").await, ["Keeps bees", "Rows"]);
}
