//! Packing saves space, and neither it nor an erasure's sweep disturbs anyone.

use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Method;

use crate::support::*;

/// The files' own bytes, which is less than the blocks that they take.
fn object_bytes(app: &App) -> u64 {
    let files = walkdir::WalkDir::new(app.data().join("storage/objects")).into_iter().flatten();
    files.filter(|entry| entry.file_type().is_file()).map(|entry| entry.metadata().unwrap().len()).sum()
}

#[tokio::test]
async fn three_hundred_sessions_pack_into_a_fifth_by_themselves() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[("REPACK_AFTER_OBJECTS", "0")]);
    let (user, mut rng) = (app.known_user("u").await, fastrand::Rng::with_seed(1));
    for number in 0..300 {
        let mut words = || {
            (0..8).map(|_| (0..6).map(|_| rng.lowercase()).collect::<String>()).collect::<Vec<_>>().join(" ")
        };
        let (own, theirs, person) = (words(), words(), format!("Person {}", number % 20));
        model.writes(&[
            ("u", "", json!([append(&own, &own)])),
            (&person, "human", json!([append(&theirs, &theirs)])),
        ]);
        let said = format!("User: {own}\nAssistant: {}\nUser: {theirs}", words());
        user.session(&format!("s{number}"), &format!("2024-{:02}-01", number / 25 + 1), &said).await;
    }
    let (loose, head) = (object_bytes(&app), user.head());
    app.restart(&[("REPACK_AFTER_OBJECTS", "3000")]);
    eventually(async || app.log.lock().unwrap().contains("repacked")).await;
    assert!(5 * object_bytes(&app) <= loose, "{} of {loose}", object_bytes(&app));
    assert_eq!((app.user("u").head(), app.user("u").facts("").await.len()), (head, 601));
    app.user("u").assert_sound();
}

#[tokio::test]
async fn others_read_and_write_through_repacks_and_erasures() {
    let (app, is_over) = (App::start(&[("CACHE_MB", "0")]), AtomicBool::new(false));
    let busy = async |id: &str| {
        let (user, mut count) = (app.known_user(id).await, 1);
        while !is_over.load(Ordering::SeqCst) {
            // The same note as the erased user has, so that objects on their way out are wanted again.
            assert_eq!(user.put_file("note.md", &format!("Note {}", count % 7)).await.0, 200);
            user.post("facts", json!({"content": format!("Fact {count}")})).await;
            count += 1;
            assert_eq!(user.facts("").await.len(), count);
            user.get("history?limit=30").await;
        }
    };
    let erasing = async {
        for round in 0..12 {
            let user = app.known_user("gone").await;
            for note in 0..7 {
                user.put_file("note.md", &format!("Note {note}")).await;
            }
            assert_eq!(app.send(app.request(Method::POST, "/server/repack")).await.0, 200);
            if round % 2 == 0 {
                user.delete("").await
            } else {
                user.post("forget", json!({"text": "note"})).await
            };
        }
        is_over.store(true, Ordering::SeqCst);
    };
    tokio::join!(busy("a"), busy("b"), busy("c"), erasing);
    ["a", "b", "c", "gone"].iter().for_each(|id| app.user(id).assert_sound());
}
