//! `run-command`: it agrees with the real tools, refuses what it cannot do, and reaches no other user.

use std::fs;

use crate::support::*;

/// A history with sessions, a person's commits, a rename, odd files, and a staged session on top.
async fn lived_in<'a>(app: &'a App, model: &Model) -> User<'a> {
    let user = app.user("u");
    let essential = |text, quote| json!({"operation": "append", "section": "Essentials", "replacement_text": text, "quote": quote});
    model.writes(&[
        ("u", "", json!([essential("Lives in Bath", "live in Bath"), essential("Keeps bees", "keep bees")])),
        ("Rolf", "people", json!([essential("Lives in York", "Rolf is in York")])),
        ("Søren", "people", json!([append("Is a friend", "Søren")])),
        ("Ada's Cabin (North)", "contexts", json!([append("Has no power", "cabin")])),
    ]);
    let introduction = "I live in Bath and keep bees. Rolf is in York. Søren lent me a cabin.";
    user.post("onboard", json!({"user_info": introduction, "session_date": "2023-12-01"})).await;

    let commit = |message: &str, date: &str| {
        user.git(&["add", "-A"]);
        let mut git = shell(&user);
        assert!(
            git.env("GIT_COMMITTER_DATE", date)
                .args(["git commit -qm \"$0\" --date=\"$1\"", message, date])
                .status()
                .unwrap()
                .success()
        );
    };
    let (notes, table) = (
        user.worktree().join("notes"),
        "apple,3,red\npear,12,green\nFig,7.5,purple\nplum,-2,purple\nApricot,12,red\nlime,4,green\n",
    );
    fs::create_dir(&notes).unwrap();
    fs::write(notes.join("fruit.md"), table).unwrap();
    fs::write(notes.join("plain.md"), "one  two three\n\n  a+b (x) fig\nno line end").unwrap();
    fs::write(notes.join("two words.md"), "Spaced\n").unwrap();
    commit("Notes\n\nWith a body.", "2020-03-01T10:00:00+02:00");
    fs::remove_file(notes.join("fruit.md")).unwrap();
    fs::write(notes.join("table.md"), table.replace("pear,12", "pear,13") + "kiwi,9,brown\n").unwrap();
    commit("consolidate(link): tidy 100% of notes", "2020-09-01T10:00:00-05:00");

    for (id, date, entity, kind, old, new) in [
        ("s1", "2024-01-10", "u", "", "Bath", "York"),
        ("s2", "2024-02-10", "Rolf", "people", "York", "Ely"),
        ("s3", "2024-03-10", "u", "", "bees", "goats"),
    ] {
        model.writes(&[(entity, kind, json!([replace(old, new, new)]))]);
        user.post("process-session", json!({"session_id": id, "session_date": date, "memory_input": format!("User: Now it is {new}.")})).await;
        user.post("commit-session", json!({"session_id": id})).await;
    }
    model.writes(&[
        ("u", "", json!([replace("York", "Hull", "Hull")])),
        ("Kit", "people", json!([append("Lives in York", "Kit")])),
    ]);
    user.post(
        "process-session",
        json!({"session_id": "s4", "session_date": "2024-04-10", "memory_input": "Hull now, says Kit."}),
    )
    .await;
    user
}

/// A real shell in the worktree, with the settings that the sandbox imitates.
fn shell(user: &User) -> std::process::Command {
    let mut shell = std::process::Command::new("bash");
    shell
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("LC_ALL", "C.UTF-8")
        .env("TZ", "UTC");
    shell.env("GIT_CONFIG_NOSYSTEM", "1").env(
        "GIT_CONFIG_PARAMETERS",
        "'core.quotePath=false' 'user.name=Tester' 'user.email=tester@example.org'",
    );
    shell.current_dir(user.worktree()).stdin(std::process::Stdio::null()).arg("-c");
    shell
}

/// Leaves out what git's own versions print differently: UTC's spelling, blame's id length, and `-L`'s headers.
#[cfg(target_os = "linux")]
fn comparable(command: &str, output: &str) -> String {
    let output = output.replace("+00:00", "Z");
    let varying = match command {
        _ if command.contains("blame") => r"(?m)^(\^?[0-9a-f]{6})[0-9a-f]*",
        _ if command.starts_with("git log -L") => r"(?m)^(?:index .*|new file mode .*)?\n|^(@@ .* @@).*",
        _ => return output,
    };
    regex::Regex::new(varying).unwrap().replace_all(&output, "$1").into_owned()
}

// Other systems have other tools than GNU's.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_sandbox_agrees_with_gnu_tools_and_git() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = lived_in(&app, &model).await;
    let commands: Vec<&str> = include_str!("support/commands.txt").lines().collect();
    let mut differences = Vec::new();
    for command in &commands {
        let real = shell(&user).arg(command).output().unwrap();
        let expected = (String::from_utf8(real.stdout).unwrap(), i64::from(real.status.code().unwrap()));
        let (mut output, status) = user.run(command).await;
        assert_lacks(&output, "[error]");
        output.truncate(output.find("\n[stderr]").unwrap_or(output.len()));
        if let Some(at) = output.find("\n--- output truncated") {
            output.truncate(at);
            output.push_str(&user.run(&format!("{command} | tail -n +151")).await.0);
        }
        if (comparable(command, &output), status) != (comparable(command, &expected.0), expected.1) {
            differences.push(format!(
                "$ {command}\n--- real ({})\n{}--- ours ({status})\n{output}",
                expected.1, expected.0
            ));
        }
    }
    assert!(
        commands.len() >= 80 && differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
}

#[tokio::test]
async fn what_is_not_supported_is_refused_with_what_is() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let nested = format!("awk '{}1{}' u.md", "(".repeat(140), ")".repeat(140));
    assert_eq!(user.run(&nested).await, (user.profile(), 0));
    for (command, message) in [
        ("echo hi", "unknown command: echo. Available: awk, cat,"),
        ("git status", "git status: not allowed. Available git subcommands: blame,"),
        ("git log --graph 2>/dev/null | head", "--graph is not supported. Supported: -n --max-count"),
        ("git log --format=%Cred%h", "Supported: %H %h"),
        ("git log --since=teatime", "Supported: 2024-03-01"),
        ("git show HEAD@{1}", "Supported: HEAD"),
        ("ls -i || ls", "-i is not supported. Supported: -1 -a"),
        ("grep '\\d' u.md", "grep -P"),
        ("grep '\\(a\\)\\1' u.md", "back-references"),
        ("grep -E '(.{1,200}){1,20}Q' u.md", "repeats too much"),
        ("git blame HEAD~1.. -- u.md", "not supported here"),
        ("git diff 4b825dc642cb6eb9a060e54bf8d69288fbee4904 HEAD", "not supported here"),
        ("sed y/a/b/ u.md", "Supported: the addresses"),
        ("awk '{for (i = 1; i < 3; i++) print i}' u.md", "Supported: patterns"),
        ("find . -newer u.md", "Supported: -name"),
        ("cat $(ls)", "substitutions are not supported"),
        ("cat 'u.md", "never closed"),
        ("ls |", "missing"),
        ("", "empty command"),
        ("awk '{s = s s $0 $0; s = s s s s s s s s s s}' u.md", "over 32 MiB"),
        (&format!("cat {}", "{a,b}".repeat(40)), "too many arguments"),
    ] {
        let (output, status) = user.run(command).await;
        assert_eq!(status, 1, "{command}");
        assert_holds(&output, "[stderr] [error] ");
        assert_holds(&output, message);
    }
}

#[tokio::test]
async fn output_is_cut_by_lines_and_by_bytes() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("tall", "2024-01-01", &"line\n".repeat(200)).await;
    user.session("wide", "2024-01-01", &"陶".repeat(20_000)).await;
    assert!(
        user.run("cat sessions/*tall*")
            .await
            .0
            .starts_with(&format!("{}\n--- output truncated (200 lines, 1.0KB) ---\n", "line\n".repeat(150)))
    );
    assert!((30_000..30_200).contains(&user.run("cat sessions/*wide*").await.0.len()));
}

#[tokio::test]
async fn no_command_reaches_another_user_or_writes() {
    let app = App::start(&[]);
    let (user, other) = (app.known_user("u1").await, app.user("u10"));
    let commit = other.post("facts", json!({"content": "Hides quillfern"})).await["commit"]
        .as_str()
        .unwrap()
        .to_owned();
    let [blob, tree] =
        ["HEAD:u10.md", "HEAD^{tree}"].map(|name| other.git(&["rev-parse", name]).trim().to_owned());
    #[cfg(unix)]
    std::os::unix::fs::symlink(other.worktree().join("u10.md"), user.worktree().join("link.md")).unwrap();
    user.git(&["add", "-A"]);
    user.git(&["commit", "-qm", "A link", "--allow-empty"]);
    user.post("facts", json!({"content": "Sings"})).await;
    let state =
        || (app.git(&["for-each-ref"]), app.git(&["count-objects"]), user.git(&["status", "--porcelain"]));
    let before = state();

    let absolute = other.worktree().join("u10.md").display().to_string();
    let mut commands = vec![
        "cat .git".to_owned(),
        "grep -r quillfern ..".into(),
        "find .. -name 'u10*'".into(),
        "git grep quillfern --all".into(),
    ];
    for path in ["../u10/u10.md", "../*/*.md", "memories/../../u10/u10.md", "link.md", &absolute] {
        commands.extend(
            ["cat", "head", "ls", "grep e", "sed -n p", "awk 1", "git blame"]
                .map(|tool| format!("{tool} {path}")),
        );
        commands.push(format!("git show HEAD:{path}"));
    }
    for name in [
        "user/u10",
        "refs/heads/user/u10",
        "worktrees/u10/HEAD",
        &commit,
        &commit[..4],
        &blob,
        &tree,
        ":/Remember",
        "HEAD^{/Remember}",
        "--branches",
        "--glob=user",
    ] {
        commands.extend(
            ["show", "log -p", "diff HEAD", "grep e", "rev-list"].map(|git| format!("git {git} '{name}'")),
        );
        commands.extend([
            format!("git show '{name}:u10.md'"),
            format!("git log -p 'HEAD..{name}'"),
            format!("git blame '{name}' u10.md"),
        ]);
    }
    let writes = "cat u1.md > x; cat u1.md >> u1.md; sed -i d u1.md; sed -n 'w x' u1.md; sort -o x u1.md; uniq u1.md x; find . -delete; \
        find . -exec rm {} +; awk '{print > \"x\"}' u1.md; awk 'BEGIN {system(\"ls\")}'; git log --output=x; git -C ../u10 log; git commit; rm u1.md";
    commands.extend(writes.split("; ").map(str::to_owned));
    for command in commands {
        let (output, status) = user.run(&command).await;
        assert!(
            status != 0 && output.starts_with("\n[stderr]") && !output.contains("Hides"),
            "{command}: {output}"
        );
    }
    assert_eq!(user.run("git log --all -p").await, user.run("git log -p").await);
    assert_eq!(user.run("git rev-list --all").await.0, user.git(&["rev-list", "HEAD"]));
    assert_eq!(user.try_post("run-command", json!({"command": "ls", "at": commit})).await.0, 404);
    assert_eq!(state(), before);
}

#[tokio::test]
async fn no_jumble_of_words_causes_a_panic() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = lived_in(&app, &model).await;
    let commands: Vec<&str> = include_str!("support/commands.txt").lines().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<char> = "0199-+,.:/\\'\"$^*[]{}()%~=陶é ".chars().collect();
    for _ in 0..1500 {
        let mut command: Vec<char> = commands[random.usize(..commands.len())].chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(command.len().min(3)..=command.len());
            command.splice(at..(at + random.usize(..3)).min(command.len()), random.choice(&noise).copied());
        }
        let command = String::from_iter(command);
        assert_eq!(user.try_post("run-command", json!({"command": command})).await.0, 200, "{command}");
    }
}
