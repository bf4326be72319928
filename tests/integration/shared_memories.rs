//! Reading a team's memory beside a person's, and the tokens that may.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn shared_memories_are_ranked_together_in_one_budget_and_each_block_names_its_own() {
    let app = App::start(&[]);
    let (ada, team) = (app.known_user("ada").await, app.user("team"));
    ada.session("s", "2024-01-01", "User: I parked the van at home.").await;
    team.post(
        "facts",
        json!({"facts": [{"content": "The van key is in the safe"}, {"content": "Lunch is at noon"}]}),
    )
    .await;
    team.session("s", "2024-01-01", "User: I dented the van.").await;
    team.post("facts", json!({"content": "The van is leased", "agent_id": "finance"})).await;

    let asked = json!({"query": "Where is the van key?", "shared": ["team"], "filters": {"agent_id": null}});
    let recall = ada.post("retrieve", asked).await;
    let text = recall["text"].as_str().unwrap();
    assert_holds(text, "## About team (shared memory: team)\n- The van key is in the safe");
    assert_holds(
        text,
        "## 2024-01-01\nUser: I parked the van at home.\n## 2024-01-01 (shared memory: team)\nSomeone: I dented",
    );
    ["Lunch", "leased"].iter().for_each(|word| assert_lacks(text, word));
    assert_eq!(column(&recall["blocks"], "memory"), ["ada", "team", "ada", "team"]);

    let small =
        ada.post("retrieve", json!({"query": "van key safe", "shared": ["team"], "max_tokens": 25})).await;
    assert!(
        small["tokens"].as_u64() <= Some(25) && small["text"].as_str().unwrap().contains("safe"),
        "{small}"
    );
    assert_lacks(&ada.recall("van key").await, "safe");
    assert_eq!(ada.try_post("retrieve", json!({"query": "van", "shared": ["nobody"]})).await.0, 404);

    let newcomer = app.user("newcomer");
    let recall = newcomer.post("retrieve", json!({"query": "van key", "shared": ["team"]})).await;
    assert_holds(recall["text"].as_str().unwrap(), "The van key is in the safe");
    assert_eq!(newcomer.try_post("retrieve", json!({"query": "van key"})).await.0, 404);
}

#[tokio::test]
async fn a_token_reads_only_the_shared_memories_that_it_names_and_only_until_it_expires() {
    let mut app = App::start(&[("API_KEY", "key")]);
    let post = async |app: &App, key: &str, path: &str, body: Value| {
        app.send(app.request(Method::POST, path).bearer_auth(key).json(&body)).await
    };
    for user in ["ada", "team", "board"] {
        post(&app, "key", &format!("/memory/{user}/facts"), json!({"content": "Has a van"})).await;
    }
    let issue = async |app: &App, body| {
        post(app, "key", "/server/tokens", body).await.1["token"].as_str().unwrap().to_owned()
    };
    let lasting = issue(&app, json!({"user_id": "ada", "reads": ["team"], "expires_at": "2999-01-01"})).await;
    let soon = chrono::Utc::now() + chrono::Duration::seconds(2);
    let brief = issue(&app, json!({"user_id": "ada", "expires_at": soon})).await;
    app.restart(&[]);

    let recall = |shared| json!({"query": "van", "shared": [shared]});
    assert_eq!(post(&app, &lasting, "/memory/ada/retrieve", recall("team")).await.0, 200);
    for name in ["board", "nobody"] {
        assert_eq!(post(&app, &lasting, "/memory/ada/retrieve", recall(name)).await.0, 403);
    }
    assert_eq!(post(&app, &lasting, "/memory/team/facts", json!({"content": "x"})).await.0, 403);
    eventually(async || {
        post(&app, &brief, "/memory/ada/retrieve", recall("ada")).await.1["detail"]
            == "This token has expired"
    })
    .await;
    assert_eq!(
        post(&app, "key", "/server/tokens", json!({"user_id": "ada", "expires_at": "2020-01-01"})).await.0,
        422
    );
}
