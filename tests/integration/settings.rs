//! Settings come from where the operator put them, and mean what was typed.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use reqwest::Method;

use crate::support::*;

const USER_FILE: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/diffmem/settings.env"
} else {
    ".config/diffmem/settings.env"
};

fn write(app: &App, name: &str, content: impl AsRef<[u8]>) {
    let path = app.folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Whether it succeeded, and all that it printed.
fn run(command: &mut Command) -> (bool, String) {
    let output = command.stdin(Stdio::null()).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[track_caller]
fn ok(command: &mut Command) -> String {
    let (succeeded, printed) = run(command);
    assert!(succeeded, "{printed}");
    printed
}

async fn status_with_key(app: &App, key: &str) -> u16 {
    app.send(app.request(Method::GET, "/server/users").bearer_auth(key)).await.0
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_takes_nothing_from_the_project_that_it_is_run_in() {
    let (remote, model, app) = (Remote::start().await, Model::start().await, App::stopped());
    write(&app, "notes.txt", "User: My kayak is orange.");
    ok(app.command().args(["ingest", "notes.txt"]));
    let backup = format!("GITHUB_REPO_URL={}\nGITHUB_TOKEN={TOKEN}\n", remote.url);
    let other_model = format!("LLM_BASE_URL={}\nDEFAULT_MODEL=theirs\n", model.settings()[0].1);
    for (file, content) in [
        (".env", backup.as_bytes()),
        ("config/.env", backup.as_bytes()),
        (".env", other_model.as_bytes()),
        (".env", b"STORAGE_PATH=./uploads\nUSER_ID=1000\n"),
        (".env", b"APP_NAME=My App\nnot a setting\nCITY=Z\xfcrich\n"),
    ] {
        write(&app, file, content);
        assert_holds(&ok(app.command().args(["recall", "kayak"])), "orange");
        for line in ["ingest notes.txt", "doctor", "ontology", "relay", "chat"] {
            run(app.command().args(line.split(' ')));
        }
        assert_lacks(&run(app.command().arg("mcp")).1, "NAME=value");
    }
    assert_eq!(remote.requests(), 0);
    assert!(model.calls().is_empty());
    assert!(!app.folder.path().join("uploads").exists());
}

#[test]
fn a_command_says_when_it_passes_over_a_file_that_was_meant_for_it() {
    let app = App::stopped();
    for (content, is_told) in
        [("PORT=3000", false), ("DATA_DIR=mine", true), ("export DEFAULT_MODEL=m", true)]
    {
        write(&app, ".env", content);
        assert_eq!(ok(app.command().arg("ontology")).contains("--env-file .env"), is_told, "{content}");
    }
    assert_lacks(&ok(app.command().args(["ontology", "--env-file", ".env"])), "--env-file");
}

#[test]
fn a_command_tells_of_a_misspelt_name_and_of_a_backup_that_failed() {
    let app = App::stopped();
    write(&app, "notes.txt", "User: Hello.");
    let nowhere = app.folder.path().join("missing.git");
    write(
        &app,
        "named.env",
        format!("data_dir=x\nAPP_NAME=y\nGITHUB_REPO_URL=file://{}\n", nowhere.display()),
    );
    let printed = ok(app.command().args(["ingest", "notes.txt", "--env-file", "named.env"]));
    assert_holds(&printed, "is no setting; did you mean DATA_DIR?");
    assert_lacks(&printed, "APP_NAME");
    assert_holds(&printed, "is not backed up");
}

#[test]
fn the_environment_wins_over_a_named_file_and_that_over_the_users_own() {
    let app = App::stopped();
    write(&app, "notes.txt", "User: Hello.");
    write(&app, USER_FILE, "DATA_DIR=kept\nUSER_ID=ada\n");
    write(&app, "elsewhere/named.env", "DATA_DIR=./named\n");
    let ingest = || {
        let mut command = app.command();
        command.env_remove("DATA_DIR").args(["ingest", "notes.txt"]);
        command
    };
    ok(&mut ingest());
    ok(ingest().args(["--env-file", "elsewhere/named.env"]));
    ok(ingest().env("DIFFMEM_ENV_FILE", "elsewhere/named.env").env("USER_ID", "bo"));
    let beside_user_file = Path::new(USER_FILE).with_file_name("kept/worktrees/ada");
    for folder in
        [beside_user_file.to_str().unwrap(), "elsewhere/named/worktrees/ada", "elsewhere/named/worktrees/bo"]
    {
        assert!(app.folder.path().join(folder).is_dir(), "{folder}");
    }
    let (succeeded, printed) = run(ingest().args(["--env-file", "missing.env"]));
    assert!(!succeeded && printed.contains("missing.env is not a file"), "{printed}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_server_says_which_file_it_read_and_where_memory_goes() {
    let (remote, mut app) = (Remote::start().await, App::stopped());
    let with_token = remote.url.replace("://", &format!("://me:{TOKEN}@"));
    let model = remote.url.replace("backup.git", "v1");
    write(
        &app,
        ".env",
        format!(
            "BACKUP_BACKEND=github\nGITHUB_REPO_URL={with_token}\nLLM_BASE_URL={model}\nDEFAULT_MODEL=m\n"
        ),
    );
    app.restart(&[]);
    let log = app.log.lock().unwrap().clone();
    assert!(
        log.lines().any(|line| line.contains("settings were read from") && line.contains("/.env")),
        "{log}"
    );
    assert_holds(&log, &format!("memory is sent to the backup at {}", remote.url));
    assert_holds(&log, &format!("memory is sent to the model at {model}"));
    assert_lacks(&log, TOKEN);
}

#[tokio::test]
async fn a_key_is_what_was_typed_in_the_file_or_passed_on_by_compose() {
    for (typed, key) in [
        ("$ecret123abc", "$ecret123abc"),
        ("ab$cdefgh", "ab$cdefgh"),
        ("#ab12cd", "#ab12cd"),
        ("\"ab$cd\\ef\"  # the admin's", "ab$cd\\ef"),
        ("'ab${CD}'", "ab${CD}"),
    ] {
        let mut from_file = App::stopped();
        write(&from_file, ".env", format!("API_KEY={typed}\r\n"));
        from_file.restart(&[]);
        let from_compose = App::start(&[("DIFFMEM_RAW_ENVIRONMENT", "true"), ("API_KEY", typed)]);
        for app in [from_file, from_compose] {
            assert_eq!(status_with_key(&app, key).await, 200, "{typed}");
            assert_eq!(status_with_key(&app, "ab").await, 401, "{typed}");
        }
    }
}

#[test]
fn a_file_that_cannot_be_taken_as_typed_stops_the_server() {
    let app = App::stopped();
    for (content, cause) in [
        (&b"PORT=0\nAPI_KEY=${QUILLFERN}\n"[..], "line 2"),
        (b"API_KEY='quillfern\n", "line 1"),
        (b"API_KEY=quillf\xe9rn\n", "UTF-8"),
    ] {
        write(&app, ".env", content);
        let (succeeded, printed) = run(&mut app.command());
        assert!(!succeeded && printed.contains(cause), "{printed}");
        assert_lacks(&printed.to_lowercase(), "quillf");
    }
}

#[test]
fn a_file_from_windows_is_read() {
    let app = App::stopped();
    let text = "\u{feff}DIFFMEM_ONTOLOGY=corporate\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        write(&app, "named.env", bytes);
        assert_holds(&ok(app.command().args(["ontology", "--env-file", "named.env"])), "corporate");
    }
}

#[cfg(unix)]
#[test]
fn folders_that_were_open_to_others_are_made_private() {
    use std::os::unix::fs::PermissionsExt;
    for mode in [0o755, 0o750, 0o777] {
        let mut app = App::stopped();
        let folders = ["storage", "worktrees"].map(|name| app.data().join(name));
        for folder in &folders {
            fs::create_dir_all(folder).unwrap();
            fs::set_permissions(folder, fs::Permissions::from_mode(mode)).unwrap();
        }
        app.restart(&[]);
        for folder in &folders {
            assert_eq!(fs::metadata(folder).unwrap().permissions().mode() & 0o777, 0o700);
        }
    }
}

#[test]
fn compose_keeps_memory_in_the_volume_and_passes_values_on_as_typed() {
    for (file, service) in [
        (include_str!("../../docker-compose.yml"), "/services/diffmem"),
        (include_str!("../../config/cluster-services.yml"), "/x-node"),
    ] {
        let file: Value = serde_yaml::from_str(file).unwrap();
        let service = file.pointer(service).unwrap();
        assert_eq!(service["env_file"][0]["format"], "raw");
        assert_eq!(service["environment"]["DIFFMEM_RAW_ENVIRONMENT"], "true");
        for name in ["DATA_DIR", "STORAGE_PATH", "WORKTREE_ROOT"] {
            assert!(service["environment"][name].as_str().unwrap().starts_with("/data"), "{name}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_container_does_not_start_on_a_disk_that_is_not_mounted() {
    use std::os::unix::fs::PermissionsExt;
    let app = App::stopped();
    // As any account but root, the entry point starts the program without changing the user.
    write(&app, "bin/id", "#!/bin/sh\necho 10001\n");
    let bin = app.folder.path().join("bin");
    fs::set_permissions(bin.join("id"), fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_diffmem"), bin.join("diffmem")).unwrap();
    for (number, (volume, inside, starts)) in [
        ("/mnt/disk", "", false),
        ("/mnt/disk", "lost+found", true),
        ("/srv", "storage", true),
        ("", "", true),
    ]
    .into_iter()
    .enumerate()
    {
        let data = app.folder.path().join(format!("data{number}"));
        fs::create_dir_all(data.join(inside)).unwrap();
        let mut entry = Command::new("sh");
        entry.args([concat!(env!("CARGO_MANIFEST_DIR"), "/config/entrypoint.sh"), "doctor"]).env_clear();
        entry.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
        entry.env("HOME", app.folder.path()).env("DATA_DIR", &data).env("DATA_VOLUME", volume);
        let (succeeded, printed) = run(entry.current_dir(app.folder.path()));
        assert_eq!(succeeded, starts, "{printed}");
        assert_eq!(data.join("storage/HEAD").exists(), starts);
    }
}
