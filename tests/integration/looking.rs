//! The routes by which a person looks through their memory.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn words_are_found_in_facts_and_in_long_lines_and_so_is_a_quote() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session(
        "s",
        "2024-01-01",
        &format!("User: Hi\nUser: I row. {}I love Zürich.", "Well. ".repeat(1000)),
    )
    .await;
    let fact = user
        .post(
            "facts",
            json!({"content": "Loves Zürich", "session_id": "s", "quote": ["I row", "I love Zürich"]}),
        )
        .await;
    let found = user.get("search?text=ZURICH love").await;
    assert_eq!(
        (column(&found["facts"], "content"), &found["lines"][0]["line"]),
        (vec!["Loves Zürich".into()], &json!(2))
    );
    assert_holds(found["lines"][0]["text"].as_str().unwrap(), "I love Zürich.");
    let explained = user.get(&format!("facts/{}", fact["fact"]["id"].as_str().unwrap())).await;
    let line = explained["transcript"][1]["text"].as_str().unwrap();
    assert!(
        line.starts_with("User: I row.") && line.ends_with("I love Zürich.") && line.len() < 1000,
        "{line}"
    );
}

#[tokio::test]
async fn history_is_searched_by_session_and_day_and_an_undo_names_its_sessions() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    for (id, day) in [("a", "2024-01-01"), ("b", "2024-02-01")] {
        user.session(id, day, "User: Hi").await;
    }
    for query in ["session_id=a", "since=2024-01-01&until=2024-01-31"] {
        assert_eq!(
            column(&user.get(&format!("history?{query}")).await["commits"], "message"),
            ["Transcript a"]
        );
    }
    assert_eq!(user.post("undo", json!({"commit": "HEAD", "dry_run": true})).await["sessions"], json!(["b"]));
}

#[tokio::test]
async fn the_markdown_is_downloaded_as_a_zip() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let bytes = user.request(Method::GET, "export/markdown").send().await.unwrap().bytes().await.unwrap();
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(bytes)).unwrap();
    assert_eq!(std::io::read_to_string(zip.by_name("u.md").unwrap()).unwrap(), user.profile());
}

#[tokio::test]
async fn a_key_learns_whose_it_is() {
    let app = App::start(&[("API_KEY", "key")]);
    let get = async |path, key: &str| app.send(app.request(Method::GET, path).bearer_auth(key)).await;
    let issued = app
        .request(Method::POST, "/server/tokens")
        .bearer_auth("key")
        .json(&json!({"user_id": "ada", "read_only": true}));
    let token = app.send(issued).await.1["token"].as_str().unwrap().to_owned();
    assert_eq!(get("/whoami", "key").await.1["token"], Value::Null);
    assert_eq!(get("/whoami", &token).await.1["token"]["read_only"], true);
    assert_eq!(get("/whoami", "wrong").await.0, 401);
    assert_eq!(
        [get("/memory/ada/usage", &token).await.0, get("/memory/bo/usage", &token).await.0],
        [200, 403]
    );
}
