//! Taking back one session, consolidation, repair or edit.

use std::collections::BTreeMap;

use crate::support::*;

/// The files that people read, but for the index, whose strengths and date move.
fn markdown(user: &User) -> BTreeMap<String, String> {
    let paths = user.git(&["ls-files", "-z", "*.md", ":!index.md", ":!followups.md"]);
    paths.split_terminator('\0').map(|path| (path.to_owned(), user.file(path))).collect()
}

#[tokio::test]
async fn an_undone_session_takes_back_its_own_and_leaves_what_came_later() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"facts": [{"content": "Lives in Bath", "date": "2020-01-01"}, {"content": "Rows", "date": "2020-01-01"}]})).await;
    let before = markdown(&user);
    let said = "User: I moved to York. I quit rowing. My friend Zara paints. I knit.";
    let quit = json!({"operation": "delete", "search_text": "Rows", "quote": "I quit rowing"});
    let own = json!([
        replace("Lives in Bath", "Lives in York", "I moved to York"),
        quit,
        append("Knits", "I knit")
    ]);
    model.writes(&[("u", "", own), ("Zara", "human", json!([append("Paints", "Zara paints")]))]);
    user.session("move", "2024-01-01", said).await;
    let told = markdown(&user);

    let undone = user.post("undo", json!({"session_id": "move"})).await;
    assert_eq!(markdown(&user), before);
    assert_eq!(
        [column(&undone["added"], "content"), column(&undone["removed"], "content")],
        [vec!["Rows"], vec!["Paints", "Knits"]]
    );
    user.post("undo", json!({"commit": undone["commit"]})).await;
    assert_eq!(markdown(&user), told);
    assert_holds(&user.recall("rowing").await, "I quit rowing");

    model.writes(&[("u", "", json!([append("Knits", "I still knit"), append("Sings", "I sing")]))]);
    user.session("later", "2024-02-01", "User: I still knit. I sing.").await;
    user.post("undo", json!({"session_id": "move"})).await;
    assert_holds(&user.profile(), "- Keeps bees\n- Lives in Bath\n- Rows\n- Knits\n- Sings\n");
    assert_eq!(user.fact("Knits").await["evidence"]["session_id"], "later");
    assert_eq!(user.facts("as_of=2024-01-15").await, ["Keeps bees", "Lives in Bath", "Rows"]);
    for route in ["retrieve", "context"] {
        let question = json!({"conversation": [{"role": "user", "content": "York Zara paints rowing"}]});
        let reply = user.post(route, question).await.to_string();
        ["moved to York", "Lives in York", "Paints", "quit"]
            .iter()
            .for_each(|gone| assert_lacks(&reply, gone));
    }
    assert_eq!(user.get("sessions/move").await["session"]["transcript"], said);
    assert_eq!(user.try_session("move", "2024-01-01", &format!("{said}\nUser: More.")).await.0, 409);
    let again = user.session("move", "2024-01-01", said).await;
    assert_eq!([&again["state"], &again["commit"]], [&json!("undone"), &Value::Null]);
    assert_holds(again["message"].as_str().unwrap(), "Nothing was changed");
    let twice = user.post("undo", json!({"session_id": "move"})).await;
    assert_eq!([&twice["already_undone"], &twice["commit"]], [&json!(true), &Value::Null]);
    user.assert_sound();
}

#[tokio::test]
async fn an_undone_merge_gives_each_file_its_facts_and_is_not_made_again() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.put_file("memories/people/jo-ann.md", "# Jo-Ann\n\n## Work\n- Bakes\n- Is tall\n").await;
    user.put_file(
        "memories/people/jo_ann.md",
        "# Jo Ann\n\n## Work\n- Is tall\n\n## Home\n- Lives in Bath\n",
    )
    .await;
    user.post(
        "facts",
        json!({"content": "Met [[memories/people/jo_ann|Jo]] and [[memories/people/jo-ann|Ann]]"}),
    )
    .await;
    let facts = async || {
        let facts = user.get("facts").await["facts"].take();
        let mut placed: Vec<_> = column(&facts, "path").into_iter().zip(column(&facts, "id")).collect();
        placed.sort();
        placed
    };
    let (files, ids) = (markdown(&user), facts().await);
    let merge = async || {
        user.post("consolidate", json!({"tools": ["dedupe"]})).await["consolidate"]["commits"].take()
    };
    let commits = merge().await;
    assert_eq!(markdown(&user).len(), files.len() - 1);

    let undone = user.post("undo", json!({"commits": commits})).await;
    assert_eq!((markdown(&user), facts().await), (files, ids));
    assert_eq!([&undone["added"], &undone["removed"]], [&json!([]); 2]);
    assert_eq!(merge().await, json!([]));

    user.post("undo", json!({"commit": undone["commit"]})).await;
    user.post(
        "facts",
        json!({"replaces": user.fact("Lives in Bath").await["id"], "content": "Lives in York"}),
    )
    .await;
    user.post("facts", json!({"replaces": user.fact("Bakes").await["id"], "content": "Cooks"})).await;
    user.post("undo", json!({"commit": commits.as_array().unwrap().last()})).await;
    assert_eq!(
        user.file("memories/people/jo_ann.md"),
        "# Jo Ann\n\n## Work\n- Is tall\n\n## Home\n- Lives in York\n"
    );
    assert_holds(&user.file("memories/people/jo-ann.md"), "## Work\n- Cooks\n- Is tall\n");
    assert_lacks(&user.file("memories/people/jo-ann.md"), "Home");
    user.assert_sound();
}

#[tokio::test]
async fn an_undone_repair_is_not_made_again() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    for (content, date) in [("Lives in Bath", "2026-01-01"), ("Now lives in York", "2026-02-01")] {
        user.post("facts", json!({"content": content, "date": date})).await;
    }
    let (before, reflect) =
        (markdown(&user), async || user.post("reflect", json!({"now": "2026-03-01"})).await);
    let repair = reflect().await;
    assert_lacks(&user.profile(), "Bath");
    user.post("undo", json!({"commit": repair["commit"]})).await;
    assert_eq!(markdown(&user), before);
    assert_eq!(reflect().await["findings"], json!([]));
    assert_eq!(user.get("history").await["commits"][1]["undone"], true);
}

#[tokio::test]
async fn edits_by_hand_and_a_persons_own_commits_are_undone_around_later_ones() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.put_file("notes.md", "one\ntwo\n").await;
    let profile = user.profile();
    std::fs::write(user.worktree().join("notes.md"), "one\n2\n").unwrap();
    std::fs::write(
        user.worktree().join("u.md"),
        profile.replace("- Keeps bees\n", "## Pets\nA cat.\n").replacen("---\n", "---\nmood: calm\n", 1),
    )
    .unwrap();
    user.git(&["commit", "-qam", "Mine"]);
    let mine = user.head();
    user.put_file("notes.md", "one\n2\nthree\n").await;
    user.post("facts", json!({"content": "A dog", "section": "Pets"})).await;
    user.post("undo", json!({"commit": &mine[..8]})).await;
    assert_eq!(user.file("notes.md"), "one\ntwo\nthree\n");
    assert_eq!(user.facts("status=all").await, ["Keeps bees", "A dog"]);
    assert_eq!(user.fact("Keeps bees").await["timestamp"], "2020-01-01");
    assert_lacks(&user.profile(), "mood");
    let file = user.profile();
    assert!(
        file.find("Keeps bees") < file.find("## Pets") && file.find("## Pets") < file.find("A dog"),
        "{file}"
    );
    assert_eq!(user.post("undo", json!({"commit": mine})).await["already_undone"], true);
    for wrong in [json!({}), json!({"commit": mine, "session_id": "s"}), json!({"commits": []})] {
        assert_eq!(user.try_post("undo", wrong).await.0, 422);
    }
    user.assert_sound();
}

#[tokio::test]
async fn every_session_of_an_adopted_volume_can_be_undone() {
    for volume in ["personal", "corporate"] {
        let mut app = App::on_volume(volume);
        app.restart(&[]);
        for id in app.get("/server/users").await["users"].as_array().unwrap() {
            let user = app.user(id.as_str().or(id["user_id"].as_str()).unwrap());
            for session in column(&user.get("sessions").await["sessions"], "session_id") {
                user.post("undo", json!({"session_id": session})).await;
                assert_eq!(user.get(&format!("sessions/{session}")).await["session"]["state"], "undone");
            }
            assert_eq!(user.facts("status=superseded").await, [""; 0]);
            user.assert_sound();
        }
    }
}
