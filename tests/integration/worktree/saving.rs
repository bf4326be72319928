//! A file that is being saved is left alone, and what was stored meanwhile is kept beside the edit.

use std::fs;
use std::io::Write;

use crate::support::*;

const JO: &str = "memories/people/jo.md";

async fn with_quoted_facts(app: &App) -> User<'_> {
    let user = app.user("u");
    let facts = json!([
        {"content": "Keeps bees", "quote": "my bees"},
        {"content": "Lives in Bath", "quote": "here in Bath"},
        {"entity": "Jo", "content": "Bakes", "quote": "Jo bakes"},
    ]);
    user.post("facts", json!({"facts": facts})).await;
    user
}

/// These facts are current, in any order; nothing was ever retracted; and the quotes are still there.
async fn assert_kept(user: &User<'_>, added: &[&str]) {
    user.get("validate").await;
    let mut expected = [&["Keeps bees", "Lives in Bath", "Bakes"], added].concat();
    let mut facts = user.facts("status=all").await;
    expected.sort_unstable();
    facts.sort_unstable();
    assert_eq!(facts, expected);
    assert_eq!(user.facts("").await.len(), expected.len());
    assert_eq!(user.fact("Keeps bees").await["evidence"]["quote"], "my bees");
    assert_eq!(user.fact("Bakes").await["evidence"]["quote"], "Jo bakes");
    user.assert_sound();
}

#[tokio::test]
async fn a_truncated_or_half_written_file_is_no_edit() {
    for length in [0, 9, 30] {
        let app = App::start(&[]);
        let user = with_quoted_facts(&app).await;
        let typed = user.profile().replace("- Keeps bees\n", "- Keeps bees\n- Rows\n");
        fs::write(user.worktree().join("u.md"), &typed[..length]).unwrap();
        user.post("facts", json!({"content": "Sings"})).await;
        assert_eq!(user.profile(), typed[..length]);
        fs::write(user.worktree().join("u.md"), typed).unwrap();
        assert_kept(&user, &["Rows", "Sings"]).await;
    }
}

#[tokio::test]
async fn a_file_that_is_renamed_aside_while_it_is_saved_is_not_deleted() {
    for (path, entity) in [(JO, json!("Jo")), ("u.md", Value::Null)] {
        let app = App::start(&[]);
        let user = with_quoted_facts(&app).await;
        let typed = user.file(path).replace("\n\n## SEMANTIC", "\n- Rows\n\n## SEMANTIC");
        let (file, backup) = (user.worktree().join(path), user.worktree().join(format!("{path}~")));
        fs::rename(&file, &backup).unwrap();
        user.post("facts", json!({"entity": entity, "content": "Sings"})).await;
        assert!(!file.exists());
        fs::write(file, typed).unwrap();
        fs::remove_file(backup).unwrap();
        assert_kept(&user, &["Rows", "Sings"]).await;
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_is_not_replaced_under_an_open_descriptor_even_across_a_restart() {
    let mut app = App::start(&[]);
    let user = with_quoted_facts(&app).await;
    let typed = user.profile().replace("- Keeps bees\n", "- Keeps bees\n- Rows\n");
    let mut editor = fs::File::options().write(true).open(user.worktree().join("u.md")).unwrap();
    user.post("facts", json!({"content": "Sings"})).await;
    editor.set_len(0).unwrap();
    app.restart(&[]);
    let user = app.user("u");
    user.post("facts", json!({"content": "Knits"})).await;
    let (start, rest) = typed.split_at(typed.find("- Lives").unwrap());
    editor.write_all(start.as_bytes()).unwrap();
    assert_holds(
        &user.get("validate").await["validation"]["issues"].to_string(),
        "u.md is still being written",
    );
    editor.write_all(rest.as_bytes()).unwrap();
    drop(editor);
    assert_kept(&user, &["Rows", "Sings", "Knits"]).await;
}

#[tokio::test]
async fn a_save_does_not_bring_back_a_fact_that_was_removed_during_it() {
    let app = App::start(&[]);
    let user = with_quoted_facts(&app).await;
    let bath = user.fact("Lives in Bath").await["id"].take();
    let typed = user.profile().replace("- Lives in Bath\n", "- Lives in Bath\n- Rows\n");
    fs::write(user.worktree().join("u.md"), "").unwrap();
    user.delete(&format!("facts/{}", bath.as_str().unwrap())).await;
    fs::write(user.worktree().join("u.md"), typed).unwrap();
    user.get("validate").await;
    assert_eq!(user.facts("").await, ["Keeps bees", "Rows", "Bakes"]);
    user.assert_sound();
}

#[tokio::test]
async fn a_file_that_stays_empty_is_an_edit_in_the_end() {
    let app = App::start(&[]);
    let user = with_quoted_facts(&app).await;
    fs::write(user.worktree().join(JO), "").unwrap();
    eventually(async || user.facts("").await == ["Keeps bees", "Lives in Bath"]).await;
}

#[tokio::test]
async fn an_erasure_keeps_an_unfinished_edit_unless_it_holds_the_text() {
    let app = App::start(&[]);
    let user = with_quoted_facts(&app).await;
    user.post("facts", json!({"content": "Grows quillfern"})).await;
    let jo = [user.file(JO).as_bytes(), b"- Caf\xe9\n"].concat();
    fs::write(user.worktree().join(JO), &jo).unwrap();
    fs::write(user.worktree().join("u.md"), [user.profile().as_bytes(), b"\xe9\n"].concat()).unwrap();
    user.post("forget", json!({"text": "quillfern"})).await;
    app.assert_nowhere("quillfern");
    assert_eq!(fs::read(user.worktree().join(JO)).unwrap(), jo);
}
