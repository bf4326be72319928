//! Starting on a volume that DiffMem wrote.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn old_git(app: &App, arguments: &[&str]) -> String {
    git(app.folder.path(), &[&["--git-dir=data/storage/.git"], arguments].concat())
}

fn write(app: &App, path: &str, text: &str) {
    let path = app.data().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Every file in the worktrees that is not generated or hidden.
fn written(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let is_own = |name: &str| !name.starts_with('.') && !["index.md", "followups.md"].contains(&name);
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| is_own(&entry.file_name().to_string_lossy()));
    entries
        .flatten()
        .filter_map(|entry| Some((entry.path().to_owned(), fs::read(entry.path()).ok()?)))
        .collect()
}

#[tokio::test]
async fn both_volumes_open_whole() {
    let model = Model::start().await;
    for (volume, users) in [
        ("personal", [("marit", 5, None), ("teo-42", 6, Some("t-006"))]),
        ("corporate", [("lanternworks", 4, None), ("quarrymoor", 4, Some("q-006"))]),
    ] {
        let mut app = App::on_volume(volume);
        let (files, commits) =
            (written(&app.data().join("worktrees")), old_git(&app, &["rev-list", "--branches"]));
        app.restart(&model.settings());
        assert_eq!(written(&app.data().join("worktrees")), files);
        let kept = app.git(&["rev-list", "--branches"]);
        commits.lines().for_each(|commit| assert_holds(&kept, commit));
        assert_eq!(app.git(&["rev-parse", "--is-bare-repository"]), "true\n");

        for (id, entities, staged) in users {
            let user = app.user(id);
            assert_eq!(user.file("index.md").matches("\n- [[").count(), entities, "{id}");
            let sessions = user.get("sessions").await["sessions"].take();
            let states = column(&sessions, "state");
            assert_eq!(
                states,
                ["distilled"; 5].into_iter().chain(staged.map(|_| "staged")).collect::<Vec<_>>()
            );
            let facts = user.get("facts?status=all").await["facts"].take();
            assert!(column(&facts, "source").iter().all(|source| source == "imported"), "{facts:#}");
            if let Some(staged) = staged {
                assert_holds(&user.git(&["status", "--porcelain"]), " M ");
                user.post("commit-session", json!({"session_id": staged})).await;
                assert_holds(&user.git(&["log", "-1", "--format=%s"]), &format!("Session {staged} | "));
            }
            model.script(|call| match call.step.as_str() {
                "identify" => identified(&[], true).into(),
                _ => updates(json!([append("Owns an orange kayak", "kayak is orange")])),
            });
            assert_eq!(user.session("new", "2026-12-24", "Our kayak is orange").await["changes"]["added"], 1);
            assert_holds(&user.profile(), "Owns an orange kayak");
            user.assert_sound();
        }
        let heads = app.git(&["for-each-ref"]);
        app.restart(&[]);
        app.user(users[0].0).get("facts").await;
        assert_eq!(app.git(&["for-each-ref"]), heads);
    }
}

#[tokio::test]
async fn the_past_is_read_from_the_commits() {
    let mut app = App::on_volume("personal");
    app.restart(&[]);
    let user = app.user("teo-42");
    let (old, new) = (user.fact("Teaches chemistry").await, user.fact("Deputy head of his school").await);
    assert_eq!(
        (&old["status"], &old["replaced_by"], &old["until"]),
        (&json!("superseded"), &new["id"], &json!("2026-12-10"))
    );
    assert!(user.facts("as_of=2026-09-01").await.contains(&"Eats everything".to_owned()));
    // A consolidation moved this line to another file, months after it was said.
    let facts = user.get("facts?status=all").await["facts"].take();
    let moved: Vec<_> = facts
        .as_array()
        .unwrap()
        .iter()
        .filter(|fact| fact["content"].to_string().contains("Pancho, fed"))
        .collect();
    assert_eq!(
        (moved.len(), &moved[0]["path"], &moved[0]["timestamp"]),
        (1, &json!("memories/contexts/sourdough.md"), &json!("2026-08-17"))
    );
    assert_holds(&user.recall("Who is our landlady?").await, "Our landlady is Ottoline Marsh");

    assert_eq!(user.fact("Lives in Valparaíso").await["status"], "superseded");
    user.delete("staged").await;
    assert_eq!(user.fact("Lives in Valparaíso").await["status"], "current");
    assert_eq!(user.get("sessions/t-006").await["session"]["state"], "pending");
    user.assert_sound();
}

#[tokio::test]
async fn an_interrupted_adoption_runs_again() {
    for moved in [0, 1, 4, usize::MAX] {
        let mut app = App::on_volume("personal");
        let storage = app.data().join("storage");
        write(&app, "storage/diffmem-adopting", "");
        for entry in
            fs::read_dir(storage.join(".git")).unwrap().flatten().collect::<Vec<_>>().into_iter().take(moved)
        {
            fs::rename(entry.path(), storage.join(entry.file_name())).unwrap();
        }
        app.restart(&[]);
        assert_eq!(app.user("teo-42").get("sessions/t-006").await["session"]["state"], "staged");
        app.user("marit").assert_sound();
    }

    // Stopped between a user's commits and the refresh of their worktree.
    let (mut app, original) = (App::on_volume("personal"), App::on_volume("personal"));
    app.restart(&[]);
    app.kill();
    let heads = app.git(&["for-each-ref"]);
    fs::remove_dir_all(app.data().join("worktrees")).unwrap();
    fs::rename(original.data().join("worktrees"), app.data().join("worktrees")).unwrap();
    fs::remove_file(app.data().join("storage/worktrees/teo-42/diffmem-checkout")).unwrap();
    fs::remove_file(app.data().join("storage/worktrees/marit/diffmem-checkout")).unwrap();
    write(&app, "storage/diffmem-adopting", "");
    app.restart(&[]);
    assert_eq!(app.git(&["for-each-ref"]), heads);
    assert_holds(&app.user("teo-42").file("index.md"), "Ottoline");
}

#[tokio::test]
async fn whatever_else_diffmem_left_is_kept_or_cleared_away() {
    let mut app = App::on_volume("personal");
    for id in ["nobody", "half"] {
        write(&app, &format!("storage/.git/worktrees/{id}/HEAD"), &format!("ref: refs/heads/user/{id}\n"));
        write(&app, &format!("worktrees/{id}/.git"), &format!("gitdir: /data/storage/.git/worktrees/{id}\n"));
    }
    write(&app, "worktrees/half/half.md", "# Half\n- Was never committed\n");
    let managed = "# >>> diffmem-post-commit (managed) >>>\ncurl -H 'Bearer old-key'\n# <<< diffmem-post-commit (managed) <<<\n";
    write(&app, "storage/.git/hooks/post-commit", &format!("#!/bin/sh\n{managed}echo mine\n"));
    old_git(&app, &["remote", "add", "origin", "https://x:old-key@git.example/b"]);
    write(&app, "storage/.git/refs/heads/user/marit.lock", "");
    write(&app, "worktrees/marit/sessions/2026-12-21_cut:short.txt", "User: My kayak is orange.");
    write(&app, "worktrees/teo-42/sessions/2026-12-22T10:00:00_t-001.txt", "User: I bought a cello.");
    write(&app, "worktrees/teo-42/.obsidian/app.json", "{}");
    write(&app, "worktrees/teo-42/photo.bin", "\0\x01");
    fs::remove_file(app.data().join("worktrees/teo-42/memories/contexts/sourdough.md")).unwrap();
    let files = written(&app.data().join("worktrees"));
    app.restart(&[]);

    assert_eq!(app.get("/server/users").await["users"], json!(["half", "marit", "teo-42"]));
    assert_eq!(written(&app.data().join("worktrees")), files);
    assert!(!app.data().join("worktrees/nobody").exists());
    assert_eq!(app.user("half").facts("").await, ["Was never committed"]);
    assert_eq!(
        fs::read_to_string(app.data().join("storage/hooks/post-commit")).unwrap(),
        "#!/bin/sh\necho mine\n"
    );
    assert!(files_holding(&app.data(), "old-key").is_empty());
    let marit = app.user("marit");
    assert_eq!(marit.get("sessions/cut:short").await["session"]["state"], "pending");
    assert_holds(&marit.recall("kayak").await, "My kayak is orange");
    marit.assert_sound();
    let teo = app.user("teo-42");
    assert_eq!(teo.get("sessions/2026-08-17_t-001").await["session"]["state"], "distilled");
    assert_eq!(teo.get("sessions/t-006").await["session"]["state"], "staged");
    teo.post("commit-session", json!({"session_id": "t-001"})).await;
    assert_eq!(teo.git(&["status", "--porcelain"]), "?? .obsidian/\n");
}

#[test]
fn some_other_repository_is_left_untouched() {
    let app = App::stopped();
    write(&app, "storage/notes.txt", "mine");
    for command in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Mine"]] {
        app.git(command);
    }
    let output = app.command().output().unwrap();
    assert_holds(&String::from_utf8_lossy(&output.stderr), "left untouched");
    assert_eq!(app.git(&["status", "--porcelain"]), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_that_diffmem_made_is_restored_and_adopted() {
    let (old, remote) = (App::on_volume("personal"), Remote::start().await);
    old_git(&old, &["push", "-q", "--all", remote.path().to_str().unwrap()]);
    let app = App::start(&remote.settings());
    let user = app.user("marit");
    assert_eq!(user.get("sessions").await["sessions"].as_array().unwrap().len(), 5);
    assert_eq!(user.file("index.md").matches("\n- [[").count(), 5);
    user.assert_sound();
}
