//! A worktree that is off its branch, or in a merge or a rebase, is no edit.

use std::fs;
use std::process::Command;

use crate::support::*;

async fn with_three_commits(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    user.post("facts", json!({"entity": "Jo", "content": "Bakes"})).await;
    user.post("facts", json!({"content": "Rows"})).await;
    user
}

async fn issues(user: &User<'_>) -> String {
    user.get("validate").await["validation"]["issues"].to_string()
}

/// A branch `side`, which adds another line to the profile where the user's branch added "Rows".
fn branch_off(user: &User) {
    user.git(&["checkout", "-qb", "side", "HEAD~"]);
    let profile = user.profile().replace("- Keeps bees\n", "- Keeps bees\n- Skis\n");
    fs::write(user.worktree().join("u.md"), profile).unwrap();
    user.git(&["commit", "-qam", "Mine"]);
    user.git(&["checkout", "-q", "user/u"]);
}

fn run_into_a_conflict(user: &User, operation: &str) {
    let mut git = Command::new("git");
    git.current_dir(user.worktree()).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.args(["-c", "user.name=Tester", "-c", "user.email=tester@example.org"]);
    git.args(operation.split(' ')).arg("side").output().unwrap();
    assert_holds(&user.profile(), "<<<<<<<");
}

#[tokio::test]
async fn another_commit_in_the_worktree_changes_no_fact() {
    for target in [&["HEAD~2"][..], &["--ignore-other-worktrees", "user/bo"], &["-b", "mine", "HEAD~1"]] {
        let app = App::start(&[]);
        let user = with_three_commits(&app).await;
        app.user("bo").post("facts", json!({"entity": "Al", "content": "Hunts"})).await;
        user.git(&[&["checkout", "-q"], target].concat());
        let looked_at = user.git(&["rev-parse", "HEAD"]);
        user.post("facts", json!({"content": "Sings"})).await;
        assert_holds(&issues(&user).await, "not on the branch user/u");
        assert_eq!(user.git(&["rev-parse", "HEAD"]), looked_at);
        assert_eq!(user.git(&["status", "--porcelain"]), "");

        user.git(&["checkout", "-q", "user/u"]);
        fs::write(user.worktree().join("u.md"), user.profile().replace("- Sings\n", "- Sings\n- Knits\n"))
            .unwrap();
        assert_eq!(issues(&user).await, "[]");
        assert_eq!(user.facts("status=all").await, ["Keeps bees", "Rows", "Sings", "Knits", "Bakes"]);
        assert_eq!(user.facts("").await.len(), 5);
        assert_eq!(app.user("bo").facts("status=all").await, ["Hunts"]);
        user.assert_sound();
    }
}

#[tokio::test]
async fn what_is_stored_during_a_conflict_outlives_its_abort() {
    for (operation, abort) in [
        ("merge", ["merge", "--abort"]),
        ("rebase", ["rebase", "--abort"]),
        ("cherry-pick", ["cherry-pick", "--abort"]),
        ("merge --squash", ["reset", "--hard"]),
    ] {
        let app = App::start(&[]);
        let user = with_three_commits(&app).await;
        branch_off(&user);
        run_into_a_conflict(&user, operation);
        user.post("facts", json!({"content": "Sings"})).await;
        assert_holds(&issues(&user).await, "in the middle of");
        user.git(&abort);
        assert_eq!(issues(&user).await, "[]");
        assert_eq!(user.facts("").await, ["Keeps bees", "Rows", "Sings", "Bakes"], "{operation}");
        assert_lacks(&user.git(&["log"]), "by hand");
        user.assert_sound();
    }
}

#[tokio::test]
async fn what_is_stored_during_a_merge_outlives_its_commit() {
    let app = App::start(&[]);
    let user = with_three_commits(&app).await;
    let resolved = user.profile().replace("- Keeps bees\n", "- Keeps bees\n- Skis\n");
    branch_off(&user);
    run_into_a_conflict(&user, "merge");
    user.post("facts", json!({"content": "Sings", "quote": "I sing"})).await;
    user.session("s", "2024-01-01", "User: My kayak is orange.").await;
    fs::write(user.worktree().join("u.md"), resolved).unwrap();
    user.git(&["commit", "-qam", "Resolved"]);
    assert_eq!(issues(&user).await, "[]");
    let mut facts = user.facts("").await;
    facts.sort();
    assert_eq!(facts, ["Bakes", "Keeps bees", "Rows", "Sings", "Skis"]);
    assert_eq!(user.fact("Sings").await["evidence"]["quote"], "I sing");
    assert_holds(&user.recall("kayak").await, "orange");
    user.assert_sound();
}

#[tokio::test]
async fn an_erasure_puts_the_worktree_back_on_its_branch() {
    let app = App::start(&[]);
    let user = with_three_commits(&app).await;
    user.delete("files/memories/people/jo.md").await;
    user.git(&["checkout", "-q", "HEAD~1"]);
    user.post("forget", json!({"text": "Keeps bees"})).await;
    assert_eq!(issues(&user).await, "[]");
    assert_eq!(user.facts("").await, ["Rows"]);
    app.assert_nowhere("keeps bees");
    user.assert_sound();
}

#[tokio::test]
async fn stashing_a_staged_session_retracts_nothing() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    model.writes(&[("u", "", json!([append("Rows", "I row")]))]);
    user.post("process-session", json!({"session_id": "s", "memory_input": "I row"})).await;
    user.git(&["stash", "-q"]);
    assert_eq!(issues(&user).await, "[]");
    assert_eq!(user.facts("").await, ["Keeps bees", "Rows"]);
    assert_eq!(column(&user.get("sessions").await["sessions"], "state"), ["staged"]);
}
