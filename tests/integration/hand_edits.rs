//! Moving, rewording and removing lines by hand calls nothing false and loses no evidence.

use std::fs;

use reqwest::Method;

use crate::support::*;

const ZARA: &str = "memories/people/zara.md";

async fn with_zara(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    let said = [
        ("Is allergic to peanuts", "Zara is allergic to peanuts"),
        ("Dislikes mushrooms", "She can't stand mushrooms"),
        ("Lives in Bath", "She lives in Bath"),
    ];
    user.session("a", "2024-01-01", &said.map(|(_, quote)| format!("User: {quote}.\n")).concat()).await;
    let facts = said.map(|(content, quote)| json!({"content": content, "quote": quote}));
    user.post("facts", json!({"entity": "Zara", "session_id": "a", "facts": facts})).await;
    user
}

async fn edit(user: &User<'_>, old: &str, new: &str) {
    assert_eq!(user.put_file(ZARA, &user.file(ZARA).replace(old, new)).await.0, 200);
}

async fn quote(user: &User<'_>, content: &str) -> Value {
    let facts = user.get("facts").await["facts"].take();
    let fact = facts.as_array().unwrap().iter().find(|fact| fact["content"] == content).unwrap();
    fact["evidence"]["quote"].clone()
}

#[tokio::test]
async fn a_reworded_line_keeps_its_evidence() {
    let app = App::start(&[]);
    let user = with_zara(&app).await;
    for (old, new, said) in [
        ("Dislikes mushrooms", "Really dislikes mushrooms", "She can't stand mushrooms"),
        ("Is allergic to peanuts", "Has a peanut allergy", "Zara is allergic to peanuts"),
        ("Lives in Bath", "Lives in Bath, Somerset", "She lives in Bath"),
    ] {
        edit(&user, old, new).await;
        assert_eq!(quote(&user, new).await, said);
        assert_eq!(user.fact(old).await["reason"], "reworded");
    }
    let text = user.recall("Zara mushrooms peanuts Bath").await;
    assert_holds(&text, "User: She can't stand mushrooms.\n");
    ["_(", "until"].iter().for_each(|mark| assert_lacks(&text, mark));
}

#[tokio::test]
async fn a_line_that_says_something_else_gets_no_evidence() {
    let app = App::start(&[]);
    let user = with_zara(&app).await;
    for (old, new) in [("Lives in Bath", "Moved to York"), ("Dislikes mushrooms", "Loves mushrooms")] {
        edit(&user, old, new).await;
        assert_eq!(quote(&user, new).await, Value::Null);
        let old = user.fact(old).await;
        assert_eq!((&old["status"], &old["reason"]), (&json!("superseded"), &Value::Null));
    }
    let text = user.recall("Bath").await;
    assert_holds(&text, "She lives in Bath. _(edited by hand on");
    assert_lacks(&text, "until");
}

#[tokio::test]
async fn a_removed_line_is_withdrawn_until_it_is_put_back() {
    let app = App::start(&[]);
    let user = with_zara(&app).await;
    let whole = user.file(ZARA);
    edit(&user, "- Is allergic to peanuts\n", "").await;
    assert_lacks(&user.recall("peanuts").await, "peanuts");

    user.put_file(ZARA, &whole).await;
    assert_eq!(quote(&user, "Is allergic to peanuts").await, "Zara is allergic to peanuts");
    assert_holds(&user.recall("peanuts").await, "User: Zara is allergic to peanuts.\n");
}

#[tokio::test]
async fn a_file_moved_out_of_the_entity_folders_is_reported_and_comes_back_whole() {
    let app = App::start(&[]);
    let user = with_zara(&app).await;
    let rename = async |from: &str, to: &str| {
        assert_eq!(user.call(Method::PATCH, &format!("files/{from}"), json!({"path": to})).await.0, 200);
    };
    let issues = async || user.get("validate").await["validation"]["issues"].to_string();
    for (away, home) in [("family/zara.md", ZARA), ("zara.md", "memories/contexts/sister.md")] {
        rename(ZARA, away).await;
        assert_holds(&user.recall("peanuts").await, "User: Zara is allergic to peanuts.\n");
        assert_holds(&issues().await, &format!("{away} holds facts"));

        rename(away, home).await;
        assert_eq!(quote(&user, "Is allergic to peanuts").await, "Zara is allergic to peanuts");
        assert_lacks(&issues().await, "holds facts");
    }
    user.assert_sound();
}

#[tokio::test]
async fn a_move_that_a_person_commits_is_read_the_same_way() {
    let app = App::start(&[]);
    let user = with_zara(&app).await;
    fs::create_dir(user.worktree().join("family")).unwrap();
    user.git(&["mv", ZARA, "family/zara.md"]);
    user.git(&["commit", "-qm", "Tidy"]);
    user.post("facts", json!({"content": "Rows"})).await;
    assert_eq!(user.fact("Is allergic to peanuts").await["reason"], "reworded");
    assert_holds(&user.recall("peanuts").await, "User: Zara is allergic to peanuts.\n");
}
