//! Forgetting with four times the history, and what the user's own writes wait for meanwhile.

use std::cell::Cell;
use std::time::Duration;

use crate::heavy::settle;
use crate::measure::{compare, mebibytes, timed, words};
use crate::support::{App, User, json};

/// In one of the first commits, and in the last.
pub const EARLY: &str = "Quillfern";
const LATE: &str = "Zorbaquill";
const BETWEEN_WRITES: Duration = Duration::from_millis(200);

/// Facts that were stored one request at a time, all in the profile.
pub async fn of_facts() {
    let mut apps = Vec::new();
    for count in [250, 1000] {
        let app = App::start(&[]);
        let user = app.known_user("u").await;
        user.post("facts", json!({"content": format!("Has a falcon called {EARLY}")})).await;
        for _ in 0..count {
            user.post("facts", json!({"content": words(9)})).await;
        }
        settle(&app).await;
        apps.push(app);
    }
    fourfold("1,000 facts against 250", [apps[0].user("u"), apps[1].user("u")]).await;
}

/// The server has the users of [`crate::heavy`].
pub async fn of_talk(app: &mut App) {
    app.restart(&[]);
    let user = app.user("heavy");
    user.recall("kayak").await;
    fourfold("20 MB against 5 MB", [app.user("quarter"), app.user("heavy")]).await;
    println!(
        "| Resident during those | at most {:.0} MiB | | under 350 |",
        mebibytes(app.process_id(), "VmHWM")
    );
    for (what, dry_run) in [("a dry run", true), ("a forget", false)] {
        let is_over = Cell::new(false);
        let forget = async {
            let time = timed(user.post("forget", json!({"text": "guitar", "dry_run": dry_run}))).await;
            is_over.set(true);
            time
        };
        let writes = async {
            let mut longest = Duration::ZERO;
            while !is_over.get() {
                let (id, text) = (fastrand::u64(..).to_string(), format!("User: {}", words(20)));
                longest = longest.max(timed(user.session(&id, "2026-01-01", &text)).await);
                tokio::time::sleep(BETWEEN_WRITES).await;
            }
            longest
        };
        let (whole, longest) = tokio::join!(forget, writes);
        compare(
            &format!("The user's longest write beside {what} of a common word, against all of it"),
            longest,
            whole,
            "",
        );
    }
}

async fn fourfold(sizes: &str, users: [User<'_>; 2]) {
    let mut times = Vec::new();
    for user in &users {
        user.post("facts", json!({"content": format!("Has a ferret called {LATE}")})).await;
        let forget = async |text, dry_run| {
            settle(user.app).await;
            timed(user.post("forget", json!({"text": text, "dry_run": dry_run}))).await
        };
        times.push([forget("Absentword", true).await, forget(LATE, false).await, forget(EARLY, false).await]);
    }
    let ([_, late, early], [pass, long_late, long_early]) = (times[0], times[1]);
    compare(&format!("Forgetting a word of the last commit, {sizes}"), long_late, late, "at most 5");
    compare("The longer of those, against a dry run that finds nothing", long_late, pass, "");
    compare(&format!("Forgetting a word of the second commit, {sizes}"), long_early, early, "at most 5");
}
