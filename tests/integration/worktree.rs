//! People edit the worktree, and their edits are never overwritten.

mod away;
mod saving;

use std::fs;

use crate::support::*;

#[tokio::test]
async fn hand_edits_become_a_commit_of_their_own() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"entity": "Jo", "content": "Bakes"})).await;
    let root = user.worktree();
    fs::write(root.join("u.md"), user.profile().replace("Keeps bees", "Keeps hens")).unwrap();
    fs::write(root.join("memories/people/al.md"), "# Al\r\nFixes bikes.\r\n").unwrap();
    fs::remove_file(root.join("memories/people/jo.md")).unwrap();
    fs::create_dir(root.join(".obsidian")).unwrap();
    fs::write(root.join(".obsidian/notes.md"), "mine").unwrap();

    eventually(async || user.facts("").await == ["Keeps hens", "Fixes bikes."]).await;
    assert_eq!(user.fact("Keeps hens").await["source"], "manual");
    assert_eq!(user.git(&["log", "-1", "--format=%s"]), "Edit by hand | al, jo, u\n");
    assert_eq!(user.git(&["status", "--porcelain"]), "?? .obsidian/\n");
    user.post("facts", json!({"entity": "Al", "content": "Sings"})).await;
    assert_holds(&user.file("memories/people/al.md"), "---\r\n\r\n# Al\r\nFixes bikes.\r\n\r\n- Sings\r\n");
}

#[tokio::test]
async fn broken_frontmatter_is_repaired_into_one_block_with_nothing_lost() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    fs::write(
        user.worktree().join("u.md"),
        user.profile().replacen("---\n", "---\nsummary: plan: move in May\nmood: calm\n", 1),
    )
    .unwrap();
    user.post("facts", json!({"content": "Sings"})).await;
    assert!(
        user.profile().starts_with(
            "---\nsummary: 'plan: move in May'\nmood: calm\ntype: human\ntitle: u\n---\n\n# u\n"
        ),
        "{}",
        user.profile()
    );
    user.assert_sound();
}

#[tokio::test]
async fn a_persons_own_commit_is_built_on() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    fs::write(
        user.worktree().join("u.md"),
        user.profile().replace("- Keeps bees\n", "- Keeps bees\n- Rows\n"),
    )
    .unwrap();
    user.git(&["commit", "-qam", "Mine"]);
    user.post("facts", json!({"content": "Sings"})).await;
    assert_eq!(user.facts("").await, ["Keeps bees", "Rows", "Sings"]);
    assert_eq!(user.facts("as_of=2021-01-01").await, ["Keeps bees"]);
    user.assert_sound();
}

#[tokio::test]
async fn a_missing_or_emptied_worktree_is_rebuilt_and_not_taken_for_deletions() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"entity": "Jo", "content": "Bakes"})).await;
    fs::remove_dir_all(user.worktree()).unwrap();
    user.post("facts", json!({"content": "Sings"})).await;
    user.assert_sound();
    fs::remove_dir_all(user.worktree().join("memories")).unwrap();
    fs::remove_file(user.worktree().join("u.md")).unwrap();
    user.post("facts", json!({"content": "Rows"})).await;
    assert_eq!(user.facts("").await, ["Keeps bees", "Sings", "Rows", "Bakes"]);
    user.assert_sound();
}

#[tokio::test]
async fn a_worktree_that_a_crash_left_behind_does_not_undo_the_commit() {
    let mut app = App::start(&[]);
    let user = app.known_user("u").await;
    let (marker, profile) =
        (app.data().join("storage/worktrees/u/diffmem-checkout"), user.worktree().join("u.md"));
    let old = [&marker, &profile].map(|path| fs::read(path).unwrap());
    user.post("facts", json!({"content": "Sings"})).await;
    app.kill();
    fs::write(&marker, &old[0]).unwrap();
    fs::write(&profile, &old[1]).unwrap();
    fs::write(profile.with_file_name("repo_guide.md"), "").unwrap();
    app.restart(&[]);
    assert_eq!(app.user("u").facts("").await, ["Keeps bees", "Sings"]);
    assert_lacks(&app.user("u").git(&["log"]), "by hand");
    app.user("u").assert_sound();
}

#[tokio::test]
async fn a_moved_data_folder_works() {
    let mut app = App::start(&[]);
    app.known_user("u").await;
    app.kill();
    fs::rename(app.data(), app.folder.path().join("moved")).unwrap();
    app.restart(&[("DATA_DIR", "moved")]);
    app.user("u").post("facts", json!({"content": "Sings"})).await;
    assert_eq!(app.user("u").facts("").await, ["Keeps bees", "Sings"]);
    app.user("u").assert_sound();
}

#[tokio::test]
async fn writes_while_a_persons_git_holds_the_index_are_kept() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let lock = app.data().join("storage/worktrees/u/index.lock");
    fs::write(&lock, "").unwrap();
    for content in ["One", "Two", "Three"] {
        user.post("facts", json!({"content": content})).await;
    }
    fs::remove_file(lock).unwrap();
    user.post("facts", json!({"content": "Four"})).await;
    assert_eq!(user.facts("").await, ["Keeps bees", "One", "Two", "Three", "Four"]);
    user.assert_sound();
}

#[tokio::test]
async fn the_index_stays_right_whatever_form_a_persons_git_gave_it() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let forms = ["--refresh", "--index-version=4", "--split-index", "--untracked-cache", "--no-split-index"];
    for (number, form) in forms.into_iter().enumerate() {
        user.git(&["write-tree"]);
        user.git(&["update-index", form]);
        user.post("facts", json!({"entity": format!("Jo {}", "é".repeat(number)), "content": "Rows"})).await;
        user.assert_sound();
    }
    std::fs::write(app.data().join("storage/worktrees/u/index"), b"DIRC\0\0\0\x02 torn by a power cut")
        .unwrap();
    user.post("facts", json!({"content": "Sails"})).await;
    user.assert_sound();
}
