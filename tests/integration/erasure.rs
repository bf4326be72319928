//! Forgetting and deleting leave nothing behind, and touch nothing else.

use std::fs;

use reqwest::Method;

use crate::support::*;

const SECRET: &str = "quillfern";

/// Puts the secret wherever a user's words can go, beside things that must stay.
async fn spread(app: &App, model: &Model) {
    let user = app.known_user("u").await;
    let own = json!([
        append("Locker word is Quillfern", "My locker word is Quillfern"),
        append("Has a secret password", "word is Quillfern"),
        append("Rows", "I row")
    ]);
    let club = json!({"updates": [append("Meets on Tuesdays", "meets on Tuesdays")], "index": {"aliases": ["The Quillfern"], "hard_cues": ["quillfern", "tuesday"]}});
    model.writes(&[("u", "", own), ("Quillfern Club", "human", club)]);
    user.session(
        "gym",
        "2024-01-01",
        "User: Hello.\nUser: My locker word is Quillfern.\nUser: The club meets on Tuesdays. I row.",
    )
    .await;
    let old = user.post("facts", json!({"content": "Pin is quillfern1"})).await["fact"]["id"].take();
    user.post("facts", json!({"replaces": old, "content": "Pin is changed"})).await;
    user.post("facts", json!({"content": "Goes to [[memories/people/quillfern_club|the club]]", "section": "Quillfern days"})).await;
    let messages = json!([{"role": "user", "name": "Quillfern", "id": "quillfern-1", "content": "hi"}]);
    user.post("turns", json!({"thread_id": "quillfern-chat", "messages": messages})).await;
    let entry = |content| json!({"content": content, "source": "user", "confidence": 1, "timestamp": "2024-01-01T00:00:00Z"});
    let snapshot =
        json!({"entries": [entry("Says QUILLFERN"), entry("Likes tea")], "metadata": {"quillfern": 1}});
    assert_eq!(user.call(Method::PUT, "snapshots/kept", snapshot.clone()).await.0, 200);
    user.post("repair", json!({"old": snapshot, "new": snapshot, "repaired_id": "quillfern"})).await;
    user.put_file("quillfern/notes.md", "quill-fern\nand more\n").await;
    user.post("forget", json!({"text": SECRET, "dry_run": true})).await;
    app.send(app.request(Method::POST, "/server/repack")).await;

    fs::write(user.worktree().join("diary.md"), "A quillfern grows.\n").unwrap();
    user.git(&["add", "diary.md"]);
    user.git(&["commit", "-qm", "On quillfern"]);
    user.git(&["tag", "mine"]);
    fs::create_dir(user.worktree().join(".obsidian")).unwrap();
    fs::write(user.worktree().join(".obsidian/workspace.json"), "[\"quillfern_club.md\"]").unwrap();
    fs::write(user.worktree().join(".obsidian/app.json"), "{}").unwrap();
    model.writes(&[(
        "u",
        "",
        json!([append("Sold the quillfern", "sold the quillfern"), append("Sings", "I sing")]),
    )]);
    user.post(
        "process-session",
        json!({"session_id": "staged", "memory_input": "User: I sold the quillfern.\nUser: I sing."}),
    )
    .await;
    model.script(|_| Answer::Status(400, "quillfern is not allowed"));
    user.try_session("failed", "2024-02-01", "User: A quillfern again").await;
}

async fn assert_in_no_reply(user: &User<'_>) {
    let mut replies = vec![user.recall("quillfern locker word club").await, user.run("git log -p").await.0];
    for route in [
        "facts?status=all",
        "sessions",
        "sessions/gym",
        "files",
        "history",
        "snapshots",
        "snapshots/kept",
        "user-entity",
        "recent-timeline?days_back=9999",
    ] {
        replies.push(user.get(route).await.to_string());
    }
    for commit in column(&user.get("history").await["commits"], "commit") {
        replies.push(user.get(&format!("facts?status=all&at={commit}")).await.to_string());
    }
    replies.iter().for_each(|reply| assert_lacks(&reply.to_lowercase(), SECRET));
}

#[tokio::test]
async fn a_forgotten_text_is_nowhere_and_all_else_stays() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[]);
    let other = app.known_user("other").await.head();
    spread(&app, &model).await;
    let user = app.user("u");
    let (head, objects) = (user.head(), app.objects());
    let dry = user.post("forget", json!({"text": SECRET, "dry_run": true})).await;
    assert_eq!((user.head(), app.objects().len()), (head.clone(), objects.len()));
    assert_eq!(
        column(&dry["preview"]["facts"], "content"),
        ["Locker word is Quillfern", "Has a secret password", "Pin is quillfern1", "Sold the quillfern"]
    );
    assert_eq!(
        dry["preview"]["lines"][0],
        json!({"path": "sessions/2024-01-01_gym.txt", "line": 2, "content": "User: My locker word is Quillfern."})
    );

    let done = user.post("forget", json!({"text": SECRET})).await;
    assert_eq!(
        [&done["matches"], &done["commits_rewritten"], &done["backup"]],
        [&dry["matches"], &dry["commits_rewritten"], &json!("none")]
    );
    assert_lacks(&done.to_string(), SECRET);
    for _ in 0..2 {
        let user = app.user("u");
        [SECRET, "quill-fern", "secret password"].iter().for_each(|text| app.assert_nowhere(text));
        assert_in_no_reply(&user).await;
        let kept = ["Keeps bees", "Rows", "Pin is changed", "Goes to the club", "Sings", "Meets on Tuesdays"];
        assert_eq!(user.facts("status=all").await, kept);
        assert_eq!(user.fact("Rows").await["evidence"]["lines"], json!([3, 3]));
        assert_holds(
            &user.file("sessions/2024-01-01_gym.txt"),
            "User: Hello.\nUser: My locker word is █████.\nUser: The club",
        );
        assert_eq!(column(&user.get("snapshots/kept").await["entries"], "content"), ["Likes tea"]);
        assert_eq!(user.get("sessions").await["sessions"].as_array().unwrap().len(), 4);
        assert_eq!(user.git(&["status", "--porcelain", "-uall"]), "?? .obsidian/app.json\n");
        assert_eq!(user.call(Method::GET, &format!("facts?at={head}"), Value::Null).await.0, 404);
        assert_eq!(app.user("other").head(), other);
        app.restart(&[]);
    }
    let (user, head) = (app.user("u"), app.user("u").head());
    assert_eq!(user.post("forget", json!({"text": SECRET})).await["matches"], 0);
    assert_eq!(user.head(), head);
    model.writes(&[]);
    user.session("gym", "2024-01-01", "User: Hello.\nUser: My locker word is Quillfern.\nUser: The club meets on Tuesdays. I row.\nUser: Bye").await;
    assert_holds(&user.file("sessions/2024-01-01_gym.txt"), "I row.\nUser: Bye\n");
    app.assert_nowhere(SECRET);
}

#[tokio::test]
async fn a_forgotten_session_goes_with_all_that_rested_on_it_alone() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    let jo =
        json!({"updates": [append("Has diabetes", "Jo is diabetic")], "index": {"hard_cues": ["diabetic"]}});
    user.post("facts", json!({"entity": "Jo", "content": "Bakes"})).await;
    let own = json!([replace("Keeps bees", "Keeps alpacas", "swapped to alpacas"), append("Rows", "I row")]);
    model.writes(&[
        ("u", "", own),
        ("Jo", "human", jo),
        ("Ottoline", "human", json!([append("Is a doctor", "Ottoline treats her")])),
    ]);
    let said = "User: Jo is diabetic, and Ottoline treats her.\nUser: I swapped to alpacas. I row.";
    user.session("private", "2024-01-01", said).await;
    assert_eq!(user.call(Method::PUT, "snapshots/then", user.get("snapshots/current").await).await.0, 200);
    model.writes(&[("u", "", json!([append("Rows", "Still rowing")]))]);
    let recalled = json!([{"role": "system", "content": user.recall("Jo diabetic alpacas").await}, {"role": "user", "content": "Still rowing"}]);
    user.post("process-and-commit", json!({"session_id": "later", "messages": recalled})).await;

    user.post("forget", json!({"session_id": "private"})).await;
    app.restart(&[]);
    let user = app.user("u");
    ["diabet", "alpaca", "ottoline", "doctor"].iter().for_each(|text| app.assert_nowhere(text));
    assert_eq!(
        [user.facts("").await, user.facts("status=retracted").await],
        [vec!["Rows", "Bakes"], vec!["Keeps bees"]]
    );
    assert_eq!(user.fact("Rows").await["evidence"]["quote"], "Still rowing");
    assert_eq!(column(&user.get("sessions").await["sessions"], "session_id"), ["later"]);
    let head = user.head();
    assert_eq!(user.session("private", "2024-01-01", said).await["state"], "forgotten");
    assert_eq!(user.post("forget", json!({"session_id": "private"})).await["matches"], 0);
    assert_eq!(user.head(), head);
    user.assert_sound();
}

#[tokio::test]
async fn a_deleted_user_is_nowhere_and_can_start_afresh() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[]);
    let other = app.known_user("other").await.head();
    spread(&app, &model).await;
    let named = app.known_user("marigold@example.org").await;
    model.writes(&[]);
    named.session("s", "2024-01-01", "User: Hello").await;
    app.send(app.request(Method::POST, "/server/tokens").json(&json!({"user_id": named.id}))).await;
    let calls = app.get("/server/usage").await["total"].take();
    let job = named.delete("").await["metadata"]["job_id"].take();
    assert_eq!(named.get(&format!("jobs/{}", job.as_str().unwrap())).await["job"]["status"], "completed");
    app.user("u").delete("").await;
    for _ in 0..2 {
        [SECRET, "marigold", "tuesdays"].iter().for_each(|text| app.assert_nowhere(text));
        assert_eq!(app.user("u").try_post("retrieve", json!({"query": "x"})).await.0, 404);
        assert_eq!(app.user("u").call(Method::DELETE, "", Value::Null).await.0, 404);
        assert_eq!(
            (app.user("other").head(), &app.get("/server/usage").await["total"]),
            (other.clone(), &calls)
        );
        app.user("other").assert_sound();
        app.restart(&[]);
    }
    assert_eq!(app.known_user("u").await.facts("status=all").await, ["Keeps bees"]);
    app.user("u").assert_sound();
}

#[tokio::test]
async fn an_erasure_that_is_killed_at_any_moment_resumes_and_finishes() {
    let model = Model::start().await;
    for (round, wait) in [0, 15, 40, 80, 130, 200, 300, 0, 3, 8, 20].into_iter().enumerate() {
        let mut app = App::with_model(&model, &[]);
        let (other, is_deletion) = (app.known_user("other").await.head(), round > 6);
        spread(&app, &model).await;
        let request = match is_deletion {
            true => app.request(Method::DELETE, "/memory/u?sync=false"),
            false => app.request(Method::POST, "/memory/u/forget?sync=false").json(&json!({"text": SECRET})),
        };
        let poll = app.send(request).await.1["metadata"]["poll_url"].as_str().unwrap().to_owned();
        tokio::time::sleep(std::time::Duration::from_millis(wait)).await;
        app.restart(&[]);
        eventually(async || app.get(&poll).await["job"]["completed_at"].is_string()).await;
        assert_eq!(app.get(&poll).await["job"]["status"], "completed", "{}", app.get(&poll).await);
        if !is_deletion {
            assert_eq!(app.user("u").facts("").await.len(), 6);
        }
        app.assert_nowhere(SECRET);
        assert_eq!(app.user("other").head(), other);
    }
}

#[tokio::test]
async fn a_word_that_our_own_formats_use_can_be_forgotten() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    spread(&app, &model).await;
    let user = app.user("u");
    for word in ["session", "assert", "operation", "memories", "2024-01", "source", "format", "diffmem"] {
        user.post("forget", json!({"text": word})).await;
        assert_eq!(user.facts("").await.len(), 9, "{word}");
        assert_eq!(user.fact("Rows").await["evidence"]["session_id"], "gym");
        assert_eq!(user.get("sessions/gym").await["session"]["state"], "distilled");
    }
    assert_eq!(user.get("snapshots/kept").await["entries"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn an_adopted_volumes_older_commits_and_reflogs_are_reached() {
    let mut app = App::on_volume("personal");
    app.restart(&[]);
    let users = app.get("/server/users").await["users"].take();
    let user = app.user(users[0].as_str().or(users[0]["user_id"].as_str()).unwrap());
    let facts = user.get("facts").await["facts"].take();
    let name = facts.as_array().unwrap().last().unwrap()["entity"]
        .as_str()
        .unwrap()
        .split(' ')
        .next_back()
        .unwrap()
        .to_lowercase();
    assert!(
        user.post("forget", json!({"text": name, "whole_words": false})).await["commits_rewritten"].as_u64()
            > Some(1)
    );
    for other in users.as_array().unwrap().iter().skip(1) {
        app.user(other.as_str().or(other["user_id"].as_str()).unwrap()).delete("").await;
    }
    app.assert_nowhere(&name);
    assert!(user.facts("").await.len() > facts.as_array().unwrap().len() / 2);
    user.assert_sound();
}

#[tokio::test]
async fn an_unclear_request_erases_nothing() {
    let app = App::start(&[]);
    let user = app.known_user("marigold").await;
    let head = user.head();
    let bodies = [
        json!({}),
        json!({"text": "b"}),
        json!({"text": "open items"}),
        json!({"text": "Marigold"}),
        json!({"text": "bees", "dryRun": true}),
        json!({"text": "bees", "session_id": "s"}),
    ];
    for body in bodies {
        assert_eq!(user.try_post("forget", body.clone()).await.0, 422, "{body}");
    }
    assert_eq!(user.try_post("forget?dry_run=true", json!({"text": "bees"})).await.0, 422);
    assert_eq!(user.call(Method::DELETE, "", json!({"dry_run": true})).await.0, 422);
    assert_eq!(user.try_post("forget", json!({"session_id": "s"})).await.0, 404);
    assert_eq!(user.try_post("reflect", json!({"dryRun": true})).await.0, 422);
    assert_eq!(user.head(), head);
}

#[tokio::test]
async fn what_a_session_left_beside_its_facts_goes_too_even_after_an_undo() {
    for is_undone in [false, true] {
        let model = Model::start().await;
        let app = App::with_model(&model, &[]);
        let user = app.known_user("u").await;
        let jo = json!({"updates": [append("Bakes", "Joanna bakes")], "index": {"aliases": ["Joanna"]}});
        model.writes(&[("Jo", "human", jo)]);
        user.session("first", "2023-01-01", "User: Joanna bakes").await;
        let jo = json!({"updates": [], "index": {"role": "mistress", "aliases": ["Snugglebunny"]}});
        let own =
            json!([append("Home: Zanzibar", "on an island"), append("**[open]** Book the biopsy", "a test")]);
        model.writes(&[
            ("u", "", own),
            ("Jo", "human", jo),
            ("Quentin", "human", json!([append("Lies", "He lies")])),
        ]);
        user.session(
            "private",
            "2024-01-01",
            "User: Joanna and I live on an island. I need a test. He lies.",
        )
        .await;
        let task = user.get("tasks").await["tasks"][0]["id"].take();
        user.call(Method::PATCH, &format!("tasks/{}", task.as_str().unwrap()), json!({"status": "done"}))
            .await;
        user.call(Method::PUT, "snapshots/then", user.get("snapshots/current").await).await;
        model.writes(&[("u", "", json!([replace("Home: Zanzibar", "Home: Ely", "moved to Ely")]))]);
        user.session("later", "2024-02-01", "User: I moved to Ely").await;
        if is_undone {
            user.post("undo", json!({"session_id": "private"})).await;
            assert_eq!(user.get("tasks").await["tasks"], json!([]));
        }
        let done = user.post("forget", json!({"session_id": "private"})).await;
        assert_eq!(done["successors"].as_array().unwrap().len(), usize::from(!is_undone));
        ["zanzibar", "biopsy", "mistress", "snugglebunny", "quentin"]
            .iter()
            .for_each(|text| app.assert_nowhere(text));
        assert_eq!(
            [user.facts("").await, user.facts("entity=Joanna").await],
            [vec!["Keeps bees", "Home: Ely", "Bakes"], vec!["Bakes"]]
        );
    }
}

#[tokio::test]
async fn neighbouring_lines_and_a_persons_own_keys_stay_and_their_gits_leftovers_go() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.put_file("memories/people/van.md", "---\nplate: ZZ12\n---\n- Came from Mary Jane\n").await;
    user.put_file("memories/people/jo.md", "- Her sister is Mary\n- Jane Austen is her favourite\n").await;
    user.post("forget", json!({"text": "Mary Jane"})).await;
    assert_eq!(
        user.facts("status=all").await,
        ["Keeps bees", "Her sister is Mary", "Jane Austen is her favourite"]
    );
    assert_holds(&user.file("memories/people/van.md"), "plate: ZZ12");
    for commands in
        [&[&["stash", "-q"][..]][..], &[&["commit", "-qam", SECRET], &["reset", "-q", "--hard", "HEAD~"]]]
    {
        fs::write(user.worktree().join("u.md"), format!("{}\n- {SECRET}\n", user.profile())).unwrap();
        commands.iter().for_each(|command| drop(user.git(command)));
        assert_ne!(user.post("forget", json!({"text": SECRET})).await["matches"], 0);
        app.assert_nowhere(SECRET);
    }
}
