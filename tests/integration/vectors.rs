//! The index of embeddings on disk: it is derived, it survives damage, and erasure reaches it.

use std::fs;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::support::*;

const SECRET: &str = "I keep a falcon called Quillon.";
const KEPT: &str = "I drive an old Skoda estate.";
const QUESTIONS: [&str; 3] = ["What car do we have?", "Do I own any birds?", "Which albums are mine?"];
const HEADER_BYTES: usize = 48;
const RECORD_BYTES: usize = 400;

/// More texts than a recall embeds on the spot.
fn albums() -> String {
    (0..40).map(|number| format!("User: I own stamp album number {number}.\n")).collect()
}

async fn falconer(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", &format!("User: {SECRET} {KEPT}")).await;
    user.session("b", "2024-01-02", &albums()).await;
    user.indexed().await;
    user
}

fn index(app: &App) -> PathBuf {
    app.data().join("storage/diffmem-vectors/u")
}

/// The text's record in the index, as `docs/storage.md` describes it.
fn record(app: &App, text: &str) -> Option<Vec<u8>> {
    let key: Vec<u8> = Sha256::digest(text)[..8].iter().rev().copied().collect();
    let bytes = fs::read(index(app)).ok()?;
    bytes[HEADER_BYTES..].chunks(RECORD_BYTES).find(|record| record.starts_with(&key)).map(<[u8]>::to_vec)
}

fn is_on_disk(app: &App, bytes: &[u8]) -> bool {
    let files = walkdir::WalkDir::new(app.data()).into_iter().flatten();
    files
        .filter_map(|file| fs::read(file.path()).ok())
        .any(|all| all.windows(bytes.len()).any(|part| part == bytes))
}

async fn answers(user: &User<'_>) -> Vec<Value> {
    user.indexed().await;
    let mut answers = Vec::new();
    for query in QUESTIONS {
        answers.push(user.post("retrieve", json!({"query": query, "max_tokens": 200})).await);
    }
    answers
}

#[tokio::test]
async fn an_embedding_is_the_one_that_onnxruntime_gives() {
    // The first components of its mean-pooled vector, scaled so that the largest of all is 127.
    let expected: [i8; 24] =
        [47, 49, 65, 18, 5, -37, -18, -29, -16, -58, 8, 7, 22, 21, -56, -4, 11, -9, 25, 91, -24, 47, -55, 46];
    let app = App::with_embedder(&[]);
    falconer(&app).await;
    let record = record(&app, KEPT).unwrap();
    let found: Vec<i8> = record[8..][..expected.len()].iter().map(|byte| byte.cast_signed()).collect();
    let dot = |a: &[i8], b: &[i8]| a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>();
    // The two runtimes round their sums differently.
    let cosine = dot(&found, &expected) / (dot(&found, &found) * dot(&expected, &expected)).sqrt();
    assert!(cosine > 0.98, "{found:?}");
}

#[tokio::test]
async fn a_deleted_or_damaged_index_is_rebuilt_and_changes_no_answer() {
    let mut app = App::with_embedder(&[]);
    let before = answers(&falconer(&app).await).await;
    fs::remove_dir_all(index(&app).parent().unwrap()).unwrap();
    assert_eq!(answers(&app.user("u")).await, before);

    let whole = fs::read(index(&app)).unwrap();
    let torn = whole[..whole.len() - 3 * RECORD_BYTES / 2].to_vec();
    let mut holed = whole.clone();
    holed[1000..3000].fill(0);
    for damaged in [torn, holed, whole[..20].to_vec(), vec![0xff; 5000]] {
        app.kill();
        fs::write(index(&app), damaged).unwrap();
        app.restart(&[]);
        assert_eq!(answers(&app.user("u")).await, before);
    }
}

#[tokio::test]
async fn a_server_embeds_what_was_stored_without_it_before_anyone_asks() {
    let mut app = App::start(&[]);
    falconer(&app).await;
    assert!(!index(&app).exists());
    app.restart(&embedder::settings());
    eventually(async || record(&app, KEPT).is_some()).await;
}

#[tokio::test]
async fn erasure_leaves_no_embedding_of_what_it_erased() {
    for (request, is_embedder_on) in [
        (json!({"text": "Quillon"}), true),
        (json!({"session_id": "a"}), true),
        (json!({"text": "Quillon"}), false),
    ] {
        let mut app = App::with_embedder(&[]);
        falconer(&app).await;
        let erased = [SECRET, &format!("{SECRET} {KEPT}")].map(|text| record(&app, text).unwrap());
        if !is_embedder_on {
            app.restart(&[("RECALL_EMBEDDER", "none")]);
        }
        app.user("u").post("forget", request).await;
        for record in erased {
            assert!(!is_on_disk(&app, &record[..8]) && !is_on_disk(&app, &record[8..40]));
        }
        assert!(record(&app, "I own stamp album number 7.").is_some());
        assert_lacks(&json!(answers(&app.user("u")).await).to_string(), "Quillon");
    }
}

#[tokio::test]
async fn a_user_who_is_deleted_in_the_middle_of_a_backlog_leaves_no_index() {
    let app = App::with_embedder(&[]);
    let user = falconer(&app).await;
    user.session("c", "2024-01-03", &albums().replace("stamp", "photo").repeat(3)).await;
    user.delete("").await;
    // Users take turns, so the first one's last turn is over when this one's is.
    let next = app.known_user("next").await;
    next.session("a", "2024-01-01", &albums()).await;
    next.indexed().await;
    assert!(!index(&app).exists());
}

#[test]
fn commands_that_end_at_once_leave_nothing_unindexed() {
    let mut app = App::stopped();
    fs::write(app.folder.path().join("chat.txt"), format!("User: {KEPT}\n{}", albums())).unwrap();
    let run = |app: &App, arguments: &[&str]| {
        let output = app.command().env("USER_ID", "u").args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    app.set(&embedder::settings());
    run(&app, &["ingest", "chat.txt"]);
    assert!(record(&app, KEPT).is_some());
    fs::remove_file(index(&app)).unwrap();
    assert_lacks(&run(&app, &["recall", "--keywords", QUESTIONS[0]]), KEPT);
    assert_holds(&run(&app, &["recall", QUESTIONS[0]]), KEPT);
}
