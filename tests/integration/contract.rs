//! DiffMem's recorded requests, replayed in order: each reply has the recorded status and shape, or a reason not to.

use std::sync::Arc;

use reqwest::Method;

use crate::support::*;

/// The cases whose status differs on purpose, and what it is instead.
const DIFFERENCES: &[(&str, u16)] = &[
    // A repeated onboarding is the caller's mistake.
    ("onboard twice", 409),
    // Users are sealed off.
    ("job of another user", 404),
    // A failure is not reported as success.
    ("process-and-commit model down", 500),
    ("onboard model down", 500),
    // An unknown user is not found, and nothing is made for them: no worktree and no job.
    ("user-entity not onboarded", 404),
    ("recent-timeline not onboarded", 404),
    ("context not onboarded", 404),
    ("run-command not onboarded", 404),
    ("process-and-commit not onboarded", 404),
    ("async not onboarded", 404),
    ("job failed", 404),
    // All four tools are accepted, and their names are checked before any work.
    ("consolidate reabsorb", 200),
    ("process-commit-and-consolidate unknown tool", 400),
    // The queue keeps runs apart, so there is no lock to be busy.
    ("consolidate lock busy", 200),
    // A field that is not known is refused, and not passed over.
    ("lax coercion and extra fields", 422),
    // Other origins are refused unless they are listed.
    ("cors preflight", 400),
    ("cors simple", 403),
];

/// Every recorded key is there with a value of the recorded type. More keys are allowed.
fn assert_shape(recorded: &Value, actual: &Value, place: &str) {
    match (recorded, actual) {
        (Value::Object(recorded), Value::Object(actual)) => {
            // Pydantic's echo of the input and its inner error are no part of the contract.
            for (key, value) in recorded.iter().filter(|(key, _)| !["input", "ctx"].contains(&key.as_str())) {
                assert_shape(
                    value,
                    actual.get(key).unwrap_or_else(|| panic!("{place} has no {key}")),
                    &format!("{place}.{key}"),
                );
            }
        }
        (Value::Array(recorded), Value::Array(actual)) if !place.ends_with(".loc") => {
            recorded
                .first()
                .into_iter()
                .for_each(|first| actual.iter().for_each(|item| assert_shape(first, item, place)));
        }
        _ => {
            assert_eq!(std::mem::discriminant(recorded), std::mem::discriminant(actual), "{place}: {actual}")
        }
    }
}

fn working(call: &Call) -> Answer {
    match call.step.as_str() {
        "identify" => identified(&[("Rolf Tennick", "people")], true).into(),
        "retrieve" => {
            let pointer =
                json!({"type": "file", "path": "memories/people/jonas_brevold.md", "reason": "asked"});
            json!({"pointers": [pointer], "synthesis": "Jonas", "entities_identified": ["jonas_brevold"]})
                .into()
        }
        "dedupe" | "redistribute" | "link" => json!({"same_entity": false, "moves": [], "edits": []}).into(),
        _ => updates(json!([append("Is known", "Rolf")])),
    }
}

#[tokio::test]
async fn the_recorded_requests_get_the_recorded_replies() {
    let recording: Value = serde_json::from_str(include_str!("support/diffmem/responses.json")).unwrap();
    let (model, receiver) = (Model::start().await, Receiver::start(200).await);
    let gate = Arc::new(tokio::sync::Semaphore::new(0));
    let (mut app, mut config, mut job) = (App::on_volume("personal"), "", (String::new(), String::new()));
    for case in recording["cases"].as_array().unwrap() {
        let (name, request) = (case["name"].as_str().unwrap(), &case["request"]);
        if case["config"] != config {
            config = case["config"].as_str().unwrap();
            if config == "corporate" {
                app = App::on_volume("corporate");
            }
            let auth = [
                ("REQUIRE_AUTH", "true"),
                ("API_KEY", "example-key"),
                ("ALLOWED_ORIGINS", "https://app.example"),
            ];
            app.restart(&[&model.settings()[..], if config == "auth" { &auth[..] } else { &[] }].concat());
        }
        match name {
            "process-and-commit async" => {
                let gate = gate.clone();
                model.script(move |call| {
                    let (gate, answer) = (gate.clone(), working(call));
                    Answer::Later(Box::pin(
                        async move { gate.acquire().await.map_or(answer, |_| Answer::Hang) },
                    ))
                });
            }
            "job running" => eventually(async || !model.calls().is_empty()).await,
            "job completed" => {
                gate.close();
                eventually(async || !receiver.received().is_empty()).await;
            }
            _ if name.ends_with("model down") || name.ends_with("fallback") => {
                model.script(|_| Answer::Status(400, "down"))
            }
            _ => model.script(working),
        }

        let method: Method = request["method"].as_str().unwrap().parse().unwrap();
        let path = request["path"].as_str().unwrap();
        let mut sent = app
            .request(method, &if job.0.is_empty() { path.to_owned() } else { path.replace(&job.0, &job.1) });
        for (header, value) in request["headers"].as_object().into_iter().flatten() {
            sent = sent.header(header, value.as_str().unwrap());
        }
        let body = request
            .get("body")
            .map(|body| body.to_string().replace("http://127.0.0.1:18100/cb", &receiver.url));
        let response = sent
            .body(body.or(request["raw_body"].as_str().map(str::to_owned)).unwrap_or_default())
            .send()
            .await
            .unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let reply: Value = response.json().await.unwrap_or_default();

        if let Some((_, instead)) = DIFFERENCES.iter().find(|(different, _)| *different == name) {
            assert_eq!(status, *instead, "{name}: {reply}");
            assert!(status == 200 || !reply["detail"].is_null(), "{name}: {reply}");
            continue;
        }
        assert_eq!(status, case["status"], "{name}: {reply}");
        for header in case["response_headers"].as_object().into_iter().flat_map(|recorded| recorded.keys()) {
            assert!(
                headers.contains_key(header) || header == "content-type" || status == 400,
                "{name}: {header}"
            );
        }
        let mut recorded = case["response"].clone();
        if name == "onboard-status bad id" {
            // Such an id is encoded, so there is no error to report.
            recorded.as_object_mut().unwrap().remove("error");
        } else if recorded["detail"].is_string() {
            assert_eq!(reply["detail"], recorded["detail"], "{name}");
        } else if recorded["message"].is_string() && name != "server sync" {
            assert_eq!(reply["message"], recorded["message"], "{name}");
        }
        if recorded.is_object() {
            assert_shape(&recorded, &reply, name);
        }
        if reply["status"] == "queued" {
            job = (
                recorded["job_id"].as_str().unwrap().to_owned(),
                reply["job_id"].as_str().unwrap().to_owned(),
            );
        }
        if name == "users after probing an unknown id" {
            assert_lacks(&reply.to_string(), "nobody");
        }
    }
    assert_shape(&recording["callbacks"][0], &receiver.received()[0].1, "callback");
}

#[tokio::test]
async fn entity_version_follows_the_profile_alone() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let first = user.get("entity-version").await["commit_hash"].clone();
    user.post("facts", json!({"entity": "Rolf", "content": "Bakes"})).await;
    assert_eq!(user.get("entity-version").await["commit_hash"], first);
    let commit = user.post("facts", json!({"content": "Sings"})).await["commit"].clone();
    assert_eq!(user.get("entity-version").await["commit_hash"], commit);
}

#[tokio::test]
async fn a_closing_slash_is_redirected_within_the_site() {
    let app = App::start(&[]);
    let response = app.request(Method::POST, "/memory/u/facts/?a=1").send().await.unwrap();
    assert_eq!(
        (response.status().as_u16(), &response.headers()["location"]),
        (307, &"/memory/u/facts?a=1".parse().unwrap())
    );
    assert_eq!(app.send(app.request(Method::GET, "//other.example/")).await.0, 404);
}
