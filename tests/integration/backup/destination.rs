//! The backup checks where it is sending, and is never off in silence.

use std::fs;
use std::process::Command;

use crate::support::*;

fn add_branch(remote: &Remote, branch: &str, files: &[&str]) {
    let project = tempfile::tempdir().unwrap();
    git(project.path(), &["init", "-q"]);
    for name in files {
        let path = project.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "Some text\n").unwrap();
        git(project.path(), &["add", "."]);
        git(project.path(), &["commit", "-qm", "Add a file"]);
    }
    git(
        project.path(),
        &["push", "-q", remote.path().to_str().unwrap(), &format!("HEAD:refs/heads/{branch}")],
    );
}

fn file_url(remote: &Remote) -> String {
    format!("file://{}", remote.path().display())
}

async fn assert_refused(app: &App, reason: &str) {
    let (status, reply) = app.sync().await;
    assert_eq!(status, 502, "{reply}");
    assert_holds(&reply.to_string(), reason);
    assert_eq!(app.get("/health").await["status"], "degraded");
}

async fn assert_backed_up(app: &App, remote: &Remote) {
    let (status, reply) = app.sync().await;
    assert_eq!(status, 200, "{reply}");
    assert_eq!(remote.git(&["rev-parse", "user/u"]).trim(), app.user("u").head());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_that_anyone_can_read_gets_nothing_unless_that_is_allowed() {
    let remote = Remote::start().await;
    remote.mood.send_replace(Mood::Public);
    let mut app = App::start(&remote.settings());
    app.known_user("u").await;
    assert_refused(&app, "can be read with no credentials").await;
    app.signal("TERM");
    app.assert_exits_cleanly().await;
    assert_eq!(remote.git(&["for-each-ref"]), "");
    app.restart(&[("BACKUP_ALLOW_PUBLIC", "true")]);
    assert_backed_up(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_that_is_made_public_later_gets_no_more() {
    let remote = Remote::start().await;
    let app = App::start(&remote.settings());
    let user = app.known_user("u").await;
    assert_backed_up(&app, &remote).await;
    let before = remote.git(&["for-each-ref"]);
    remote.mood.send_replace(Mood::Public);
    user.post("facts", json!({"content": "Sings"})).await;
    eventually(async || app.get("/health").await["status"] == "degraded").await;
    assert_eq!(user.post("forget", json!({"text": "bees"})).await["backup"], "pending");
    assert_eq!(remote.git(&["for-each-ref"]), before);
    remote.mood.send_replace(Mood::Up);
    assert_backed_up(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_that_holds_another_project_gets_nothing_unless_that_is_allowed() {
    for (branch, files, is_folder) in [
        ("main", &["README.md", "src/main.rs"][..], false),
        ("gh-pages", &["index.html"], false),
        ("master", &["README.md", "readme.py"], true),
    ] {
        let remote = Remote::start().await;
        add_branch(&remote, branch, files);
        add_branch(&remote, "user/bob", files);
        let url = if is_folder { file_url(&remote) } else { remote.url.clone() };
        let mut app = App::start(&[&remote.settings()[..], &[("GITHUB_REPO_URL", &url)]].concat());
        app.known_user("u").await;
        assert_refused(&app, &format!("branch {branch} holds some other project")).await;
        assert_lacks(&remote.git(&["for-each-ref"]), "user/u");
        assert_lacks(&app.objects(), "Some text");
        remote.git(&["branch", "-D", "user/bob"]);
        app.restart(&[("BACKUP_ALLOW_OTHER_PROJECT", "true")]);
        assert_backed_up(&app, &remote).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_repository_and_a_persons_branch_of_a_memory_are_no_other_project() {
    let remote = Remote::start().await;
    add_branch(&remote, "main", &["README.md", "LICENSE", ".gitignore"]);
    add_branch(&remote, "from-diffmem", &["index.md", "teo.md", "memories/people/ana.md"]);
    let app = App::start(&remote.settings());
    app.known_user("u").await;
    assert_backed_up(&app, &remote).await;
    remote.git(&["branch", "fix-a-typo", "user/u"]);
    assert_backed_up(&app, &remote).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_address_alone_turns_the_backup_on_or_is_refused() {
    for is_folder in [true, false] {
        let remote = Remote::start().await;
        let url = if is_folder {
            file_url(&remote)
        } else {
            remote.url.replace("://", &format!("://x-access-token:{TOKEN}@"))
        };
        let app = App::start(&[("GITHUB_REPO_URL", &url)]);
        app.known_user("u").await;
        assert_backed_up(&app, &remote).await;
    }
    let remote = Remote::start().await;
    assert_refused(&App::start(&[("GITHUB_REPO_URL", &remote.url)]), "none is set (GITHUB_TOKEN)").await;
    let start = App::stopped().command().env("GITHUB_REPO_URL", remote.path()).output().unwrap();
    assert_holds(&String::from_utf8_lossy(&start.stderr), "GITHUB_REPO_URL: is not");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_reply_to_an_erasure_has_the_command_that_prunes_a_folder() {
    for asked in [json!({"text": "quillfern"}), json!({"session_id": "s"}), Value::Null] {
        let remote = Remote::start().await;
        let app = App::start(&[("GITHUB_REPO_URL", &file_url(&remote))]);
        let user = app.known_user("u").await;
        user.session("s", "2024-01-01", "User: My locker is quillfern.").await;
        assert_backed_up(&app, &remote).await;
        let reply = if asked.is_null() { user.delete("").await } else { user.post("forget", asked).await };
        let advice =
            reply["warnings"].as_array().unwrap().iter().find_map(|it| it.as_str()?.split('`').nth(1));
        assert!(Command::new("sh").args(["-c", advice.unwrap()]).status().unwrap().success());
        let mut git = Command::new("git");
        git.current_dir(remote.path()).args(["cat-file", "--batch-all-objects", "--batch"]);
        assert_lacks(&String::from_utf8_lossy(&git.output().unwrap().stdout), "quillfern");
    }
}
