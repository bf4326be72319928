//! The key, browser origins, and the generated API document.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn every_documented_route_but_three_needs_the_key() {
    let app = App::start(&[("API_KEY", "open-sesame")]);
    let (_, api) = app.send(app.request(Method::GET, "/openapi.json")).await;
    let paths = api["paths"].as_object().unwrap();
    assert!(paths.len() >= 17);
    for (path, operations) in paths {
        for method in operations.as_object().unwrap().keys() {
            let request =
                || app.request(method.to_uppercase().parse().unwrap(), &path.replace(['{', '}'], ""));
            if ["/", "/health", "/ready"].contains(&path.as_str()) {
                assert_eq!(app.send(request()).await.0, 200);
                continue;
            }
            let bare = request().send().await.unwrap();
            assert_eq!(
                (bare.status().as_u16(), bare.headers()["www-authenticate"].to_str().unwrap()),
                (401, "Bearer"),
                "{path}"
            );
            assert_eq!(app.send(request().bearer_auth("open-sesam")).await.1["detail"], "Invalid API key");
            assert_ne!(
                request().header("authorization", "bearer open-sesame").send().await.unwrap().status(),
                401
            );
        }
    }
    assert_holds(&app.request(Method::GET, "/docs/").send().await.unwrap().text().await.unwrap(), "swagger");
}

#[tokio::test]
async fn every_schema_that_the_api_document_refers_to_is_in_it() {
    let app = App::start(&[]);
    let (_, api) = app.send(app.request(Method::GET, "/openapi.json")).await;
    let text = api.to_string();
    let references: Vec<&str> =
        text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(!references.is_empty());
    references.iter().for_each(|reference| assert!(api.pointer(reference).is_some(), "{reference}"));
}

#[tokio::test]
async fn no_cache_may_keep_a_reply_about_a_memory() {
    let app = App::start(&[]);
    app.known_user("u").await;
    for route in ["facts", "files/u.md", "export", "files/missing.md"] {
        let reply = app.request(Method::GET, &format!("/memory/u/{route}")).send().await.unwrap();
        assert_eq!(reply.headers()["cache-control"], "no-store", "{route}");
    }
}

#[tokio::test]
async fn require_auth_false_turns_the_key_off() {
    let app = App::start(&[("API_KEY", "open-sesame"), ("REQUIRE_AUTH", "false")]);
    assert_eq!(app.user("u").get("onboard-status").await["onboarded"], false);
}

#[tokio::test]
async fn only_listed_sites_may_call_from_a_browser() {
    let app = App::start(&[("ALLOWED_ORIGINS", "https://app.example/, https://two.example")]);
    let from = |origin: &str| {
        app.request(Method::POST, "/memory/u/facts")
            .header("origin", origin)
            .body(r#"{"content": "x"}"#)
            .send()
    };
    assert_eq!(from("https://other.example").await.unwrap().status(), 403);
    assert_eq!(app.git(&["for-each-ref"]), "");
    assert_eq!(from(&app.url).await.unwrap().status(), 200);
    let headers = from("https://app.example").await.unwrap().headers().clone();
    assert_eq!(headers["access-control-allow-origin"], "https://app.example");
    assert_holds(headers["access-control-expose-headers"].to_str().unwrap(), "x-diffmem-warning");
}

async fn token(app: &App, read_only: bool) -> (String, String) {
    let request =
        app.request(Method::POST, "/server/tokens").json(&json!({"user_id": "u1", "read_only": read_only}));
    let (_, issued) = app.send(request.bearer_auth("open-sesame")).await;
    (issued["id"].as_str().unwrap().to_owned(), issued["token"].as_str().unwrap().to_owned())
}

#[tokio::test]
async fn a_token_opens_one_user_and_a_read_only_one_changes_nothing() {
    let app = App::start(&[("API_KEY", "open-sesame")]);
    let api = app.get("/openapi.json").await;
    for (path, operations) in api["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| !["/", "/health", "/ready"].contains(&path.as_str()))
    {
        for method in operations.as_object().unwrap().keys() {
            // Deleting the user revokes their tokens.
            let (full, read_only) = (token(&app, false).await.1, token(&app, true).await.1);
            let is_refused = async |user: &str, token: &str| {
                let path = path.replace("{user_id}", user).replace(['{', '}'], "");
                app.request(method.to_uppercase().parse().unwrap(), &path)
                    .bearer_auth(token)
                    .send()
                    .await
                    .unwrap()
                    .status()
                    == 403
            };
            if path == "/whoami" {
                assert!(!is_refused("u1", &read_only).await);
                continue;
            }
            let is_own = path.starts_with("/memory");
            let only_reads = method == "get"
                || ["retrieve", "context", "run-command", "drift"].iter().any(|route| path.ends_with(route));
            assert!(is_refused("u10", &full).await, "{method} {path}");
            assert_eq!(is_refused("u1", &read_only).await, !(is_own && only_reads), "{method} {path}");
            assert_eq!(is_refused("u%31", &full).await, !is_own, "{method} {path}");
        }
    }
}

#[tokio::test]
async fn tokens_are_stored_hashed_outlive_a_restart_and_can_be_revoked() {
    let mut app = App::start(&[("API_KEY", "open-sesame")]);
    let ((id, first), (_, second)) = (token(&app, false).await, token(&app, true).await);
    app.restart(&[]);
    let status = async |token: &str| {
        app.send(app.request(Method::GET, "/memory/u1/status").bearer_auth(token)).await.0
    };
    let as_admin =
        async |method, path: &str| app.send(app.request(method, path).bearer_auth("open-sesame")).await;
    assert_eq!(status(&first).await, 200);
    assert!(files_holding(&app.data(), &first).is_empty());
    let (_, listed) = as_admin(Method::GET, "/server/tokens").await;
    assert_eq!(column(&listed["tokens"], "user_id"), ["u1", "u1"]);
    assert_lacks(&listed.to_string(), &first);

    assert_eq!(as_admin(Method::DELETE, "/server/tokens").await.0, 422);
    assert_eq!(as_admin(Method::DELETE, &format!("/server/tokens/{id}")).await.0, 200);
    assert_eq!(as_admin(Method::DELETE, &format!("/server/tokens?id={id}")).await.0, 404);
    assert_eq!((status(&first).await, status(&second).await), (401, 200));
    as_admin(Method::DELETE, "/server/tokens?user_id=u1").await;
    assert_eq!(status(&second).await, 401);
}

#[tokio::test]
async fn no_token_is_issued_while_every_route_is_open() {
    let app = App::start(&[]);
    assert_eq!(
        app.send(app.request(Method::POST, "/server/tokens").json(&json!({"user_id": "u"}))).await.0,
        409
    );
}

#[tokio::test]
async fn a_server_with_no_key_answers_only_to_its_own_names() {
    let mut app = App::start(&[]);
    let status = async |app: &App, host: &str| {
        app.send(app.request(Method::GET, "/server/users").header("host", host).bearer_auth("k")).await.0
    };
    for (host, expected) in [
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("diffmem:8000", 200),
        ("other.example:1", 403),
        ("localhost.other.example", 403),
    ] {
        assert_eq!(status(&app, host).await, expected, "{host}");
    }
    app.restart(&[("API_KEY", "k")]);
    assert_eq!(status(&app, "other.example").await, 200);
    app.restart(&[("ALLOWED_HOSTS", "memory.example")]);
    assert_eq!((status(&app, "Memory.example:443").await, status(&app, "other.example").await), (200, 403));
}

#[tokio::test]
async fn every_reply_has_a_schema_that_names_its_fields() {
    let api = App::start(&[]).get("/openapi.json").await;
    for (path, operations) in api["paths"].as_object().unwrap() {
        for operation in operations.as_object().unwrap().values() {
            let content = &operation["responses"]["200"]["content"];
            let schema = content["application/json"]["schema"].to_string();
            let is_json = !content["application/json"].is_null();
            assert!(
                content.is_object() && (!is_json || schema.contains("properties") || schema.contains("$ref")),
                "{path}"
            );
        }
    }
    for name in
        api.to_string().split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next())
    {
        assert!(api["components"]["schemas"][name].is_object(), "{name} is not defined");
    }
}
