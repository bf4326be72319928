//! The key, browser origins, and the generated API document.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn every_documented_memory_route_needs_the_key() {
    let app = App::start(&[("API_KEY", "open-sesame")]);
    let (_, api) = app.send(app.request(Method::GET, "/openapi.json")).await;
    let paths = api["paths"].as_object().unwrap();
    assert!(paths.len() >= 17);
    for (path, operations) in paths {
        for method in operations.as_object().unwrap().keys() {
            let request =
                || app.request(method.to_uppercase().parse().unwrap(), &path.replace(['{', '}'], ""));
            if !path.starts_with("/memory") {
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
            assert_ne!(app.send(request().header("authorization", "bearer open-sesame")).await.0, 401);
        }
    }
    assert_holds(&app.request(Method::GET, "/docs").send().await.unwrap().text().await.unwrap(), "swagger");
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
    assert_eq!(
        from("https://app.example").await.unwrap().headers()["access-control-allow-origin"],
        "https://app.example"
    );
}
