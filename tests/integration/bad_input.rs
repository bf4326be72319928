//! Bad input gets a 4xx that names the cause, and changes nothing.

use std::io::{Read, Write};

use reqwest::Method;

use crate::support::*;

fn everything_stored(app: &App) -> String {
    let folders = std::fs::read_dir(app.data().join("worktrees")).unwrap().count();
    format!("{folders} {} {}", app.git(&["for-each-ref"]), app.git(&["count-objects"]))
}

#[tokio::test]
async fn faults_in_a_request_are_named() {
    let app = App::start(&[("MAX_BODY_BYTES", "2000")]);
    app.known_user("u").await;
    let before = everything_stored(&app);
    let session = |extra: &str| format!(r#"{{"session_id": "s", "memory_input": "hi", {extra}}}"#);
    for (route, body, status, cause) in [
        ("u/process-and-commit", String::new(), 422, "body is empty"),
        ("u/process-and-commit", "{".into(), 422, "JSON decode error"),
        ("u/process-and-commit", "[]".into(), 422, "JSON object"),
        ("u/process-and-commit", "[".repeat(1000), 422, "recursion"),
        ("u/process-and-commit", session(&format!(r#""x": "{}""#, "x".repeat(2000))), 413, "MAX_BODY_BYTES"),
        ("u/process-and-commit", r#"{"memory_input": "hi"}"#.into(), 422, r#"["body","session_id"]"#),
        ("u/process-and-commit", r#"{"session_id": "s"}"#.into(), 422, "memory_input or messages"),
        ("u/process-and-commit", session(r#""memory_input": " \n""#), 422, "memory_input holds no text"),
        (
            "u/process-and-commit",
            session(r#""messages": [{"role": "user", "content": "x"}]"#),
            422,
            "not both",
        ),
        (
            "u/process-and-commit",
            r#"{"session_id": "s", "messages": [{"content": 1}]}"#.into(),
            422,
            r#"["body","messages",0,"role"]"#,
        ),
        ("u/process-and-commit", session(r#""session_id": "..""#), 422, "only dots"),
        ("u/process-and-commit", session(r#""session_id": "../x""#), 422, "must not contain '/'"),
        ("u/process-and-commit", session(r#""session_id": "a\nSession: b""#), 422, "control characters"),
        ("u/process-and-commit", session(r#""session_date": "2024-02-30""#), 422, "is not a date"),
        (
            "u/process-and-commit",
            session(r#""session_date": "01/02/2024""#),
            422,
            "could be 2024-02-01 or 2024-01-02",
        ),
        ("u/process-and-commit?sync=maybe", session(r#""x": 1"#), 422, r#"["query","sync"]"#),
        ("u/sessions/none/retry", String::new(), 404, "Session none not found"),
        ("u/retrieve", "{}".into(), 422, "query or conversation"),
        ("u/retrieve", r#"{"query": "x", "max_tokens": -1}"#.into(), 422, "max_tokens"),
        ("u/retrieve", r#"{"query": "x", "mode": "slow"}"#.into(), 422, "fast, keywords, agent"),
        ("u/retrieve", r#"{"query": "x", "mode": "agent", "as_of": "2024-01-01"}"#.into(), 422, "as_of"),
        ("new/onboard", r#"{"user_info": ""}"#.into(), 422, "user_info"),
        ("new/facts", r#"{"content": " "}"#.into(), 422, "content"),
        ("new/facts", r#"{"facts": []}"#.into(), 422, "facts"),
        (
            "new/facts",
            r#"{"facts": [{"content": "a"}, {"content": "b", "confidence": 2}]}"#.into(),
            422,
            "confidence",
        ),
        (
            "new/facts",
            r#"{"content": "a", "entity": "Jo", "type": "ships"}"#.into(),
            422,
            "people, contexts, events",
        ),
        ("new/facts", r#"{"content": "a", "replaces": "nothing"}"#.into(), 404, "Fact nothing not found"),
        ("a%2Fb/onboard", r#"{"user_info": "x"}"#.into(), 422, "must not contain '/'"),
        ("%FF/onboard", r#"{"user_info": "x"}"#.into(), 422, "UTF-8"),
        (&format!("{}/onboard", "x".repeat(201)), r#"{"user_info": "x"}"#.into(), 422, "200 bytes"),
        ("u/nothing", String::new(), 404, "Not Found"),
        ("u/status", String::new(), 405, "Method Not Allowed"),
    ] {
        let (got, reply) =
            app.send(app.request(Method::POST, &format!("/memory/{route}")).body(body.clone())).await;
        assert_eq!(got, status, "{route} {body}: {reply}");
        assert_holds(&reply["detail"].to_string(), cause);
        assert!(reply["code"].is_string());
    }
    assert_eq!(everything_stored(&app), before);
}

#[tokio::test]
async fn all_faults_are_listed_at_once() {
    let app = App::start(&[]);
    let (_, reply) =
        app.user("u").try_post("context", json!({"conversation": "hi", "max_tokens": "many"})).await;
    assert_eq!(column(&reply["detail"], "type"), ["list_type", "int_parsing"]);
}

#[tokio::test]
async fn nothing_is_created_for_an_unknown_user() {
    let app = App::start(&[]);
    let before = everything_stored(&app);
    let nobody = app.user("nobody");
    let session = json!({"session_id": "s", "memory_input": "hi"});
    for (method, routes, body) in [
        (Method::POST, "process-session process-and-commit?sync=false", session),
        (Method::POST, "commit-session", json!({"session_id": "s"})),
        (Method::POST, "retrieve context", json!({"conversation": [{"role": "user", "content": "hi"}]})),
        (Method::POST, "reprocess sessions/s/retry", Value::Null),
        (Method::GET, "facts sessions sessions/s", Value::Null),
        (Method::DELETE, "staged facts/f", Value::Null),
    ] {
        for route in routes.split(' ') {
            let (status, reply) = nobody.call(method.clone(), route, body.clone()).await;
            assert_eq!((status, &reply["code"]), (404, &json!("user_not_found")), "{route}");
        }
    }
    assert_eq!(nobody.get("onboard-status").await["onboarded"], false);
    assert_eq!(everything_stored(&app), before);
}

#[test]
fn a_user_id_of_dots_is_refused() {
    let app = App::start(&[]);
    // Sent by hand, since HTTP clients resolve the dots themselves.
    for id in ["..", "%2E%2E", "."] {
        let mut stream = std::net::TcpStream::connect(app.url.trim_start_matches("http://")).unwrap();
        let body = r#"{"user_info":"x"}"#;
        write!(stream, "POST /memory/{id}/onboard HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.0 422") && reply.contains("only dots"), "{reply}");
    }
    assert_eq!(app.git(&["for-each-ref"]), "");
}

#[tokio::test]
async fn a_body_is_read_whatever_its_content_type_or_byte_order_mark() {
    let app = App::start(&[]);
    let json = "\u{feff}{\"content\": \"Søker jobb\"}";
    for body in [json.as_bytes().to_vec(), json.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let request = app
            .request(Method::POST, "/memory/u/facts")
            .header("content-type", "application/x-www-form-urlencoded");
        assert_eq!(app.send(request.body(body)).await.1["fact"]["content"], "Søker jobb");
    }
}
