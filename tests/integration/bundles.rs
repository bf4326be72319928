//! One user as a git bundle: out, in on another server, and refused if it is not a sound memory.

use std::fs;
use std::path::Path;

use crate::support::*;

async fn exported(app: &App) -> Vec<u8> {
    let user = app.known_user("ada").await;
    app.known_user("other").await.post("facts", json!({"content": "Hides a quillfern"})).await;
    user.post("facts", json!({"entity": "Jo", "content": "Bakes rye bread"})).await;
    user.session("s", "2024-01-01", "User: My kayak is orange.").await;
    user.export().await
}

fn cloned(bundle: &[u8], folder: &Path) -> std::path::PathBuf {
    fs::write(folder.join("memory.bundle"), bundle).unwrap();
    git(folder, &["clone", "-q", "memory.bundle", "clone"]);
    folder.join("clone")
}

#[tokio::test]
async fn a_second_server_recalls_the_same() {
    let (first, second) = (App::start(&[]), App::start(&[]));
    let (bundle, question) = (exported(&first).await, "Who bakes, and what colour is my kayak?");
    let clone = cloned(&bundle, first.folder.path());
    assert_eq!(fs::read_to_string(clone.join("ada.md")).unwrap(), first.user("ada").profile());
    assert_lacks(
        &git(&clone, &["cat-file", "--batch-all-objects", "--batch-check"]),
        &first.user("other").head(),
    );

    let (ada, recalled) = (second.user("ada"), first.user("ada").recall(question).await);
    assert_eq!(ada.import(&bundle).await.1["commit"], first.user("ada").head());
    assert_eq!(ada.recall(question).await, recalled);
    assert_eq!(ada.import(&bundle).await.0, 409);
    ada.delete("").await;
    for user in [ada, second.user("copy")] {
        assert_eq!(user.import(&bundle).await.0, 200);
        assert_eq!(user.recall(question).await, recalled);
        user.post("facts", json!({"content": "Sings"})).await;
        assert_eq!(user.fact("Keeps bees").await["timestamp"], "2020-01-01");
        user.assert_sound();
    }
}

#[tokio::test]
async fn a_bundle_that_is_not_a_sound_memory_is_refused_and_leaves_nothing() {
    let (first, app) = (App::start(&[]), App::start(&[]));
    let bundle = exported(&first).await;
    let (clone, foreign) = (cloned(&bundle, first.folder.path()), app.known_user("other").await.head());
    let run = |script: &str| {
        let script = format!(
            "set -e; git reset -q --hard origin/user/ada; {script}; git bundle create -q ../made.bundle ${{RANGE:-user/ada}}"
        );
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script]).current_dir(&clone).env("GIT_CONFIG_GLOBAL", "/dev/null");
        shell.envs(
            ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"]
                .map(|name| (format!("GIT_{name}"), "t")),
        );
        assert!(shell.status().unwrap().success(), "{script}");
        fs::read(clone.join("../made.bundle")).unwrap()
    };
    let with_entry = |entry: &str| {
        let tree = format!("$( (git ls-tree HEAD; printf \"{entry}\\n\") | git mktree --missing)");
        format!(
            "B=$(git rev-parse HEAD:ada.md); git update-ref refs/heads/user/ada $(git commit-tree -m x -p HEAD {tree})"
        )
    };
    let multiply = "T=$(git rev-parse HEAD^{tree}); for n in 1 2 3 4 5 6 7; do T=$(for m in 0 1 2 3 4 5 6 7 8 9; do printf \"040000 tree $T\\t$m\\n\"; done | git mktree); done";
    let mut claiming = format!("# v2 git bundle\n{foreign} refs/heads/user/ada\n\n").into_bytes();
    claiming.extend(&bundle[bundle.windows(4).position(|bytes| bytes == b"PACK").unwrap()..]);
    let mut flipped = bundle.clone();
    flipped[bundle.len() / 2] ^= 1;
    let before = app.objects();
    for (bad, why) in [
        (b"not a bundle".to_vec(), "not a git bundle"),
        (Vec::new(), "not a git bundle"),
        (bundle[..bundle.len() - 30].to_vec(), "damaged"),
        (flipped, "damaged"),
        (claiming, "not whole"),
        (run("RANGE=HEAD~1..user/ada"), "prerequisite"),
        (
            run(
                "ln -s ../outside link.md; git add -A; git commit -qm x; git rm -q link.md; git commit -qm y",
            ),
            "link or submodule",
        ),
        (run(&with_entry("160000 commit $(git rev-parse HEAD)\\tsub")), "link or submodule"),
        (run(&with_entry("100644 blob $B\\t..")), "named"),
        (run(&with_entry("100644 blob $B\\t.GIT")), "named"),
        (run(&with_entry("100644 blob $B\\tgit~1")), "named"),
        (run(&format!("{multiply}; {}", with_entry("040000 tree $T\\tmany"))), "more than 200000 files"),
        (run("head -c 70000000 /dev/zero > big.md; git add -A; git commit -qm x"), "more than 64 MiB"),
        (
            run(
                "echo '{\"format\":9,\"user_id\":\"ada\",\"epoch\":0}' > .diffmem/state.json; git commit -qam x",
            ),
            "newer diffmem",
        ),
        (run("git rm -rq .diffmem ada.md; git commit -qm x"), "not a user's memory"),
    ] {
        let (status, reply) = app.user("ada").import(&bad).await;
        assert_eq!(status, 422, "{why}: {reply}");
        assert_holds(reply["detail"][0]["msg"].as_str().unwrap(), why);
    }
    assert_eq!((app.objects(), app.git(&["branch", "--list"]).as_str()), (before, "+ user/other\n"));
    assert_eq!(app.user("ada").import(&run("chmod +x ada.md; git commit -qam x")).await.0, 200);
    app.user("ada").assert_sound();
}
