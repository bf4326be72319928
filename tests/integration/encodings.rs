//! Bytes that are not UTF-8 are refused or left alone, with their line. No encoding is guessed.

use std::fs;

use reqwest::Method;

use crate::support::*;

const JO: &str = "memories/people/jo.md";
const STRAY_BYTE: &[u8] = b"# Jo\n\n- Lives in Z\xc3\xbcrich\n- Runs a caf\xe9\n";

#[tokio::test]
async fn a_file_that_is_not_utf8_is_refused_with_its_line() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let put = async |bytes: &[u8]| {
        app.send(user.request(Method::PUT, &format!("files/{JO}")).body(bytes.to_vec())).await
    };
    for (bytes, line) in [(STRAY_BYTE, 4), (b"# J\xf6rg\n", 1), (b"# Jo\n- \x93\xfa\x96\x7b\n", 2)] {
        let (status, reply) = put(bytes).await;
        assert_eq!(status, 422);
        assert_holds(&reply.to_string(), &format!("is not UTF-8 text at line {line}"));
    }
    let utf16 = "\u{feff}# Jo\r\n\r\n- Lives in Zürich\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    for bytes in [utf16.collect(), Vec::from("\u{feff}---\ntype: human\n---\n# Jo\n- Lives in Zürich\n")] {
        assert_eq!(put(&bytes).await.0, 200);
        assert_eq!(user.facts("entity=jo").await, ["Lives in Zürich"]);
    }
}

#[tokio::test]
async fn a_file_that_a_person_saves_or_commits_is_left_alone_and_reported() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"entity": "Jo", "content": "Lives in Zürich"})).await;
    let issues = async || user.get("validate").await["validation"]["issues"].to_string();
    fs::write(user.worktree().join(JO), STRAY_BYTE).unwrap();
    assert_holds(&issues().await, "jo.md is not UTF-8 text at line 4");
    assert_eq!(user.facts("entity=jo").await, ["Lives in Zürich"]);

    user.git(&["commit", "-qam", "Mine"]);
    assert_holds(&issues().await, "jo.md is not UTF-8 text at line 4");
    let (status, reply) = user.try_post("facts", json!({"entity": "Jo", "content": "Bakes"})).await;
    assert_eq!(status, 409, "{reply}");
    user.post("facts", json!({"content": "Rows"})).await;
    assert_eq!(fs::read(user.worktree().join(JO)).unwrap(), STRAY_BYTE);

    assert_eq!(user.put_file(JO, "# Jo\n\n- Lives in Zürich\n- Runs a café\n").await.0, 200);
    assert_eq!(issues().await, "[]");
    user.post("facts", json!({"entity": "Jo", "content": "Bakes"})).await;
}

#[test]
fn ingest_reads_another_encoding_only_when_it_is_named() {
    let app = App::stopped();
    let ingest = |bytes: &[u8], flags: &[&str]| {
        fs::write(app.folder.path().join("chat.txt"), bytes).unwrap();
        let output = app.command().args(["ingest", "chat.txt"]).args(flags).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let western = b"User: Hello.\nUser: I live in Z\xfcrich.\n";
    let (succeeded, printed) = ingest(western, &[]);
    assert!(!succeeded);
    assert_holds(&printed, "is not UTF-8 text at line 2; name its encoding with --encoding");
    assert_holds(&ingest(western, &["--encoding", "klingon"]).1, "no encoding has that name");

    assert!(ingest(western, &["--encoding", "windows-1252"]).0);
    assert!(ingest(b"User: \x93\xfa\x96\x7b\n", &["--encoding", "shift_jis"]).0);
    assert_holds(&app.objects(), "I live in Zürich.");
    assert_holds(&app.objects(), "User: 日本");
}
