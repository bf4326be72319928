//! Facts that a caller states, and ids and names as data.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn a_fact_is_stated_replaced_and_retracted() {
    let app = App::start(&[]);
    let user = app.user("u");
    let first = user.post("facts", json!({"entity": "Jo", "section": "essentials", "content": "Bakes", "confidence": "0.8", "date": "2024-01-01"})).await;
    assert_eq!(
        json!([first["fact"]["path"], first["fact"]["confidence"], first["fact"]["evidence"]]),
        json!(["memories/people/jo.md", 0.8, null])
    );
    assert_eq!(
        user.post("facts", json!({"entity": "jo", "content": "bakes", "date": "2024-01-01"})).await["commit"],
        Value::Null
    );

    let second = user
        .post("facts", json!({"content": "Brews", "replaces": first["fact"]["id"], "date": "2024-02-01"}))
        .await;
    assert_holds(&user.file("memories/people/jo.md"), "## Essentials [ALWAYS_LOAD]\n- Brews\n");
    assert_eq!(user.fact("Bakes").await["replaced_by"], second["fact"]["id"]);
    assert_eq!(
        user.try_post("facts", json!({"content": "Paints", "replaces": first["fact"]["id"]})).await.0,
        409
    );

    let route = format!("facts/{}", second["fact"]["id"].as_str().unwrap());
    assert_eq!(user.delete(&route).await["commit"], user.head());
    assert_eq!(user.delete(&route).await["commit"], Value::Null);
    assert_eq!(user.facts("").await, [""; 0]);
    assert_lacks(&user.recall("Jo brews").await, "Brews");
    assert_eq!(user.facts(&format!("at={}", first["commit"].as_str().unwrap())).await, ["Bakes"]);
    assert_eq!(user.facts("as_of=2024-03-01").await, [""; 0]);
    user.assert_sound();
}

#[tokio::test]
async fn facts_complete_a_pending_session_only_if_all_their_quotes_are_in_it() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("s", "2024-01-01", "User: My kayak is orange.\nAssistant: You must love rivers.").await;
    let mut facts = json!([{"content": "Has a kayak", "quote": "my kayak"}, {"content": "Loves rivers", "quote": "I adore rivers"}]);
    let (status, reply) = user.try_post("facts", json!({"facts": facts, "completes": "s"})).await;
    assert_eq!((status, user.facts("").await.len()), (422, 1));
    assert_holds(reply["detail"][0]["msg"].as_str().unwrap(), "\"I adore rivers\" is not in the transcript");

    facts[1]["quote"] = "love rivers".into();
    let reply = user.post("facts", json!({"facts": facts, "completes": "s"})).await;
    assert_eq!(
        (column(&reply["facts"], "source"), &reply["facts"][0]["timestamp"]),
        (vec!["user".into(), "assistant".into()], &json!("2024-01-01"))
    );
    assert_eq!(user.get("sessions/s").await["session"]["state"], "distilled");
}

#[tokio::test]
async fn lists_are_paged() {
    let app = App::start(&[]);
    let user = app.user("u");
    user.post("facts", json!({"facts": [{"content": "a"}, {"content": "b"}, {"content": "c"}]})).await;
    let page = user.get("facts?limit=2").await;
    let rest = user.get(&format!("facts?limit=2&cursor={}", page["next_cursor"].as_str().unwrap())).await;
    assert_eq!(
        [column(&page["facts"], "content"), column(&rest["facts"], "content")].concat(),
        ["a", "b", "c"]
    );
    assert_eq!(rest["next_cursor"], Value::Null);
}

#[tokio::test]
async fn any_id_is_a_user_and_a_session_of_its_own() {
    let app = App::start(&[]);
    let longest = ":".repeat(200);
    let ids = [
        "a@example.org",
        "+4712345",
        "auth0|1",
        "urn:u:1",
        "urn%3Au%3A1",
        "index",
        "a b",
        ".git",
        "x.lock",
        "a\\b",
        "陶",
        "HEAD",
        "-rf",
        &longest,
    ];
    for id in ids {
        let user = app.user(id);
        user.post("onboard", json!({"user_info": format!("Called {id}")})).await;
        user.session(id, "2024-01-01", "Hello").await;
    }
    for id in ids {
        assert_eq!(app.user(id).facts("").await, [format!("Called {id}")]);
        assert_eq!(app.user(id).get("sessions").await["sessions"][1]["session_id"], id);
    }
    assert_eq!(app.git(&["branch"]).lines().count(), ids.len());
    ["a@example.org", "auth0|1", "index"].iter().for_each(|id| app.user(id).assert_sound());
    assert_holds(&app.user("index").file("index.md"), "# Memory Index");
}

#[tokio::test]
async fn any_name_gets_a_distinct_file_inside_its_folder() {
    let app = App::start(&[]);
    let user = app.user("u");
    let long = "陶".repeat(200);
    let names = [
        "C++",
        "C#",
        "C*",
        "a/b",
        "a\\b",
        "../../escape",
        "..",
        "...",
        ".git",
        "NUL",
        "index",
        "key: [[x]] #y",
        "---",
        "true",
        &long,
    ];
    for name in names {
        user.post("facts", json!({"entity": name, "content": format!("Is {name}")})).await;
    }
    let facts = user.get("facts").await["facts"].take();
    let paths: std::collections::HashSet<String> = column(&facts, "path").into_iter().collect();
    assert_eq!(paths.len(), names.len());
    assert!(paths.iter().all(|path| {
        path.strip_prefix("memories/people/").is_some_and(|name| !name.contains(['/', '\\', ':', '*']))
    }));
    for fact in facts.as_array().unwrap() {
        assert_eq!(fact["content"], format!("Is {}", fact["entity"].as_str().unwrap()));
    }
    user.assert_sound();
}

#[tokio::test]
async fn a_facts_text_never_becomes_structure() {
    let app = App::start(&[]);
    let user = app.user("u");
    let contents =
        ["## SEMANTIC INDEX", "---", "one\n---\n## SEMANTIC INDEX\n{\"name\":\"x\"}", "```", "/END", "Last"];
    for content in contents {
        user.post("facts", json!({"content": content, "section": "## SEMANTIC INDEX"})).await;
    }
    assert_eq!(user.facts("").await, contents.map(|content| content.replace('\n', " ")));
    assert_eq!(user.profile().matches("\n## SEMANTIC INDEX").count(), 1);
    assert_eq!(user.call(Method::GET, "facts?status=retracted", Value::Null).await.1["facts"], json!([]));
}
