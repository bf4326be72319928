//! A data folder that version 0.5.0 wrote and was killed on, with a scripted model and invented people.
//! The archive must never be made again by a later version.

use reqwest::Method;

use crate::support::*;

const QUEUED_JOB: &str = "4c92a546e2c842358b07936ef06a329f";
const TOKEN_OF_ADA: &str = "dm_3cea3a673181468bbf7ce115c31fcb46e979aae76e0d4a359f1f55d1978872a8";

async fn start(settings: &[(&str, &str)]) -> (App, Model) {
    let model = Model::start().await;
    model.writes(&[("bo", "", json!([append("Plays the oboe", "I play the oboe")]))]);
    let mut app = App::on_archive("version-0.5.0");
    app.restart(&[&model.settings(), settings].concat());
    (app, model)
}

#[tokio::test]
async fn its_facts_keep_their_status_and_evidence() {
    let (app, _model) = start(&[]).await;
    let ada = app.user("ada");
    for (content, status, quote) in [
        ("Lives in Bath", "superseded", json!("I live in Bath")),
        ("Has epilepsy", "retracted", json!("I have epilepsy")),
        ("Lives in York", "current", json!("I moved to York")),
        ("Owns a kayak", "current", json!("I bought a kayak")),
    ] {
        let fact = ada.fact(content).await;
        assert_eq!((fact["status"].as_str(), &fact["evidence"]["quote"]), (Some(status), &quote));
        assert_eq!(fact["reason"], Value::Null);
    }
    assert_lacks(&ada.recall("epilepsy").await, "epilepsy");
    assert_holds(&ada.recall("Bath").await, "I live in Bath");
}

#[tokio::test]
async fn its_windows_1252_files_become_utf8_and_its_staged_session_stays_staged() {
    let (app, _model) = start(&[]).await;
    let ada = app.user("ada");
    assert_eq!(ada.get("validate").await["validation"]["issues"], json!([]));
    assert_eq!(ada.facts("entity=jorg").await, ["Runs a café in Zürich", "Breeds Löwchen dogs"]);
    assert_holds(&ada.file("memories/people/jorg.md"), "café in Zürich");
    assert_eq!(ada.file("notes.md"), "„Grüße“ aus Köln\n");
    assert_eq!(column(&ada.get("sessions").await["sessions"], "state"), ["distilled", "distilled", "staged"]);
    ada.post("commit-session", json!({"session_id": "s3"})).await;
    ada.post("facts", json!({"entity": "jorg", "content": "Sings"})).await;
    ada.assert_sound();

    ada.post("forget", json!({"text": "Löwchen"})).await;
    app.assert_nowhere("wchen");
    assert_eq!(ada.facts("entity=jorg").await, ["Runs a café in Zürich", "Sings"]);
}

#[tokio::test]
async fn its_queued_job_runs() {
    let (app, _model) = start(&[]).await;
    let bo = app.user("bo");
    eventually(async || bo.get(&format!("jobs/{QUEUED_JOB}")).await["job"]["status"] == "completed").await;
    assert_eq!(bo.facts("").await, ["Keeps bees", "Plays the oboe"]);
}

#[tokio::test]
async fn its_token_has_the_rights_that_it_had() {
    let (app, _model) = start(&[("API_KEY", "admin")]).await;
    for (user, method, route, expected) in [
        ("ada", Method::GET, "facts", 200),
        ("ada", Method::DELETE, "", 403),
        ("bo", Method::GET, "facts", 403),
    ] {
        let request = app.user(user).request(method, route).bearer_auth(TOKEN_OF_ADA);
        assert_eq!(app.send(request).await.0, expected);
    }
}
