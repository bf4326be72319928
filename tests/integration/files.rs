//! Browsing and editing: files, history, differences and tasks.

use std::fs;

use reqwest::Method;

use crate::support::*;

const JO: &str = "memories/people/jo.md";

#[tokio::test]
async fn a_file_is_read_and_replaced_under_its_tag() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let first = user.head();
    let read = user.request(Method::GET, "files/u.md").send().await.unwrap();
    let (tag, text) = (read.headers()["etag"].clone(), read.text().await.unwrap());
    assert_eq!(text, user.profile());
    let put =
        |text: String| app.send(user.request(Method::PUT, "files/u.md").header("if-match", &tag).body(text));
    assert_eq!(put(text.replace("bees", "hens")).await.1["commit"], user.head());
    let (status, stale) = put(text.replace("bees", "goats")).await;
    assert_eq!((status, &stale["code"]), (412, &json!("precondition_failed")));
    assert_eq!(user.facts("").await, ["Keeps hens"]);
    let old = user.request(Method::GET, &format!("files/u.md?at={first}")).send().await.unwrap();
    assert_eq!(old.text().await.unwrap(), text);

    user.put_file(JO, "# Jo\r\n- Bakes\r\n").await;
    assert_holds(&user.recall("Who bakes?").await, "Bakes");
    let files = user.get("files").await;
    assert_eq!(column(&files["files"], "path"), ["index.md", JO, "repo_guide.md", "u.md"]);
    assert_eq!(files["files"][1]["size"], 15);
    let create = user.request(Method::PUT, &format!("files/{JO}")).header("if-none-match", "*").body("x");
    assert_eq!(app.send(create).await.0, 412);
    user.delete(&format!("files/{JO}")).await;
    assert_eq!(user.facts("status=retracted").await, ["Bakes"]);
    assert_eq!(user.facts("status=superseded").await, ["Keeps bees"]);
    user.assert_sound();
}

#[tokio::test]
async fn what_is_not_a_persons_markdown_cannot_be_edited() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let (other, head) = (app.known_user("other").await.head(), user.head());
    for path in [
        "index.md",
        "sessions/a.txt",
        "sessions/a.md",
        ".diffmem/state.json",
        "a.png",
        "a%2F..%2F..%2Fb.md",
        ".git/x.md",
        "a%3Ab.md",
    ] {
        assert_eq!(user.put_file(path, "x").await.0, 422, "{path}");
    }
    assert_eq!(user.put_file("u.md/inside.md", "x").await.0, 409);
    assert_eq!(user.put_file("a.md", "\0").await.0, 422);
    assert_eq!(app.user("nobody").put_file("a.md", "x").await.0, 404);
    for (route, status) in [("files/u.md", 422), ("files/missing.md", 404), ("files/", 307)] {
        assert_eq!(user.request(Method::DELETE, route).send().await.unwrap().status(), status, "{route}");
    }
    assert_eq!(app.send(app.request(Method::DELETE, "/memory/u/")).await.0, 404);
    for route in
        [format!("files?at={other}"), format!("diff?from={other}"), format!("history?cursor={other}")]
    {
        assert_eq!(user.call(Method::GET, &route, Value::Null).await.0, 404, "{route}");
    }
    assert_eq!(user.try_post("undo", json!({"commit": other})).await.0, 404);
    assert_eq!(user.head(), head);
}

#[tokio::test]
async fn history_pages_and_a_diff_gives_a_patch_and_facts() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let bath = user
        .post("facts", json!({"facts": [{"entity": "Jo", "content": "Bath"}, {"content": "Rows"}]}))
        .await;
    let from = user.head();
    user.post("facts", json!({"replaces": bath["facts"][0]["id"], "content": "York"})).await;
    let edited = user.profile().replace("bees", "hens").replace("- Rows", "\n## Music\n- Sings");
    user.put_file("u.md", &edited).await;
    user.session("s", "2024-03-01", "User: Hello").await;

    let page = user.get("history?limit=2").await;
    assert_eq!(column(&page["commits"], "operation"), ["transcript", "edit"]);
    let newest = &page["commits"][0];
    assert_eq!(
        [&newest["date"], &newest["session_id"], &newest["files"][0]],
        ["2024-03-01", "s", "sessions/2024-03-01_s.txt"]
    );
    let rest = user.get(&format!("history?cursor={}", page["next_cursor"].as_str().unwrap())).await;
    assert_eq!(
        (column(&rest["commits"], "commit")[1].as_str(), &rest["next_cursor"]),
        (from.as_str(), &Value::Null)
    );
    assert_eq!(column(&user.get("history?path=memories/").await["commits"], "operation"), ["facts", "facts"]);

    let diff = user.get(&format!("diff?from={from}")).await;
    let changed = diff["changed"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pair| ["old", "new"].map(|side| &pair[side]["content"]));
    assert_eq!(changed.collect::<Vec<_>>(), [["Bath", "York"], ["Keeps bees", "Keeps hens"]]);
    assert_eq!(
        [column(&diff["added"], "content"), column(&diff["removed"], "content")],
        [["Sings"], ["Rows"]]
    );
    assert_eq!(user.get("diff?from=HEAD~3&to=HEAD").await["patch"], diff["patch"]);
    for name in ["HEAD~99", "HEAD~x", "HEAD^2"] {
        assert_eq!(user.call(Method::GET, &format!("diff?from={name}"), Value::Null).await.0, 404, "{name}");
    }
    let clone = tempfile::tempdir().unwrap();
    app.git(&["clone", "-qb", "user/u", ".", clone.path().to_str().unwrap()]);
    fs::write(app.folder.path().join("patch"), diff["patch"].as_str().unwrap()).unwrap();
    git(clone.path(), &["apply", "-R", app.folder.path().join("patch").to_str().unwrap()]);
    assert_eq!(git(clone.path(), &["diff", &from, "--", ".", ":!.diffmem"]), "");
    let one = user.get(&format!("diff?from={from}&path={JO}")).await;
    assert_eq!((one["changed"].as_array().unwrap().len(), &one["added"]), (1, &json!([])));
    assert_lacks(one["patch"].as_str().unwrap(), "hens");
    let first = column(&rest["commits"], "commit").pop().unwrap();
    assert_eq!(column(&user.get(&format!("diff?to={first}")).await["added"], "content"), ["Keeps bees"]);
}

#[tokio::test]
async fn a_task_keeps_its_id_through_changes() {
    let app = App::start(&[("DIFFMEM_ONTOLOGY", "corporate")]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"entity": "Jo Park", "content": "Is the auditor"})).await;
    let task =
        json!({"content": "**[open]** Send the report — by post, due 2027-01-20", "quote": "I will send it"});
    user.post("facts", json!({"facts": [task, {"content": "**[open]** Book a room"}]})).await;
    let id = user.get("tasks").await["tasks"][0]["id"].as_str().unwrap().to_owned();
    let patch = async |body| user.call(Method::PATCH, &format!("tasks/{id}"), body).await;

    let task = patch(json!({"owner": "jo park", "due": "2027-02-01"})).await.1["task"].take();
    assert_eq!([&task["id"], &task["owner"], &task["due"]], [id.as_str(), "Jo Park", "2027-02-01"]);
    assert_eq!(task["evidence"]["quote"], "I will send it");
    assert_eq!(column(&user.get("tasks?owner=jo_park").await["tasks"], "title"), ["Send the report"]);
    assert_holds(&user.file("followups.md"), "2027-02-01");
    assert_eq!(
        patch(json!({"status": "finished", "due": null, "owner": null})).await.1["task"]["status"],
        "done"
    );
    assert_holds(&user.profile(), "- **[done]** Send the report — by post\n");
    assert_lacks(&user.file("followups.md"), "Send the report");
    assert_eq!(column(&user.get("tasks?status=open").await["tasks"], "title"), ["Book a room"]);
    for wrong in [json!({"status": "soonish"}), json!({"due": "01/02/2027"}), json!({})] {
        assert_eq!(patch(wrong).await.0, 422);
    }
    let fact = user.fact("Keeps bees").await["id"].take();
    assert_eq!(
        user.call(Method::PATCH, &format!("tasks/{}", fact.as_str().unwrap()), json!({"status": "done"}))
            .await
            .0,
        404
    );
}

#[tokio::test]
async fn a_renamed_file_and_a_moved_line_keep_their_evidence() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let old =
        user.post("facts", json!({"entity": "Jo", "content": "Bakes", "quote": "Jo bakes"})).await["fact"]
            .take();
    user.post("facts", json!({"replaces": old["id"], "content": "Cooks", "quote": "Jo cooks"})).await;
    let (before, root) = (user.fact("Cooks").await, user.worktree());
    fs::rename(root.join(JO), root.join("memories/people/joanna.md")).unwrap();
    user.post("webhook/post-commit", Value::Null).await;
    user.git(&["mv", "memories/people/joanna.md", "memories/people/jb.md"]);
    user.git(&["commit", "-qm", "Mine"]);
    let renamed = user.head();
    user.post("facts", json!({"content": "Sings"})).await;
    let after = user.fact("Cooks").await;
    assert_eq!(
        [&after["id"], &after["evidence"], &after["path"]],
        [&before["id"], &before["evidence"], &json!("memories/people/jb.md")]
    );
    assert_eq!(user.facts("entity=Jo&status=all").await, ["Bakes", "Cooks"]);
    assert_eq!(
        user.git(&["ls-files", ".diffmem/facts/memories"]),
        ".diffmem/facts/memories/people/jb.jsonl\n"
    );

    user.post("undo", json!({"commit": renamed})).await;
    assert_eq!(user.git(&["ls-files", "memories"]), "memories/people/joanna.md\n");
    fs::write(root.join("u.md"), user.profile().replace("- Sings\n", "- Sings\n- Cooks\n")).unwrap();
    fs::write(root.join("memories/people/joanna.md"), "# Jo\n").unwrap();
    user.post("facts", json!({"content": "Rows"})).await;
    let moved = user.fact("Cooks").await;
    assert_eq!([&moved["evidence"], &moved["path"]], [&before["evidence"], &json!("u.md")]);
    user.assert_sound();
}

#[tokio::test]
async fn broken_frontmatter_is_reported_and_never_dropped_or_doubled() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    for broken in [
        "type: human\nplan: move: May\n---",
        "type: human\nplan: May",
        "[May\ntype: human\n---",
        "type: human\nplan: [May\n---",
    ] {
        for (path, entity) in [(JO, json!("Jo")), ("u.md", Value::Null)] {
            let text = format!("---\n{broken}\n\n# Jo\n\n- Bakes\n")
                .replace("# Jo", if entity.is_null() { "# u" } else { "# Jo" });
            user.put_file(path, &text).await;
            assert_eq!(user.file(path), text);
            let report = user.get("validate").await["validation"]["conformance"].take();
            assert_eq!([&report[0]["path"], &report[0]["broken"]], [&json!(path), &json!(true)], "{broken}");
            user.post("facts", json!({"entity": entity, "content": "Sings"})).await;
            let file = user.file(path);
            assert_eq!(
                [file.matches("---").count(), file.matches("May").count(), file.matches("type: ").count()],
                [2, 1, 1],
                "{file}"
            );
            assert_eq!(user.get("validate").await["validation"]["conformance"], json!([]));
        }
        assert_eq!(user.facts("entity=Jo").await, ["Bakes", "Sings"]);
    }
}
