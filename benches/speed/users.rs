//! Ten thousand users on one server, each of whom is onboarded, stores a session and retrieves.

use std::time::Duration;

use futures_util::{StreamExt, stream};

use crate::measure::{compare, descriptors, mebibytes, percentile, timed, words};
use crate::support::{App, json};

const USERS: usize = 10_000;
/// The first and the last so many are timed, with nothing else going on.
const SAMPLE: usize = 200;
const CALLERS: usize = 8;

pub async fn run(mut app: App) {
    let empty_start = start_time(&mut app).await;
    app.get("/health").await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    let [all, own] = ["VmRSS", "RssAnon"].map(|field| mebibytes(app.process_id(), field));
    println!("| Resident when idle | {all:.1} MiB, of which {own:.1} is not the program's file | | |");

    let first = arrive(&app, 0..SAMPLE, 1).await;
    let crowd = arrive(&app, SAMPLE..USERS - SAMPLE, CALLERS).await;
    let last = arrive(&app, USERS - SAMPLE..USERS, 1).await;
    compare("Onboarding the last of 10,000 users, against the first", last.0, first.0, "at most 2");
    let [now, most] = ["VmRSS", "VmHWM"].map(|field| mebibytes(app.process_id(), field));
    println!("| Resident after that | {now:.0} MiB, and at most {most:.0} | | under 350 |");
    println!("| File descriptors | at most {} | | under 256 |", crowd.1.max(last.1));
    compare("Start-up with them, against none", start_time(&mut app).await, empty_start, "visits no user");
}

/// The median time of onboarding, and the most descriptors that were seen.
async fn arrive(app: &App, numbers: std::ops::Range<usize>, callers: usize) -> (Duration, usize) {
    let one = async |number| {
        let user = app.user(&format!("user-{number}"));
        let onboarding = timed(user.post("onboard", json!({"user_info": words(30)}))).await;
        let talk = (0..8).map(|_| format!("User: {}.\nAssistant: {}.\n", words(20), words(20)));
        user.session("s", "2025-01-01", &String::from_iter(talk)).await;
        user.recall(&words(6)).await;
        (onboarding, descriptors(app.process_id()))
    };
    let (mut times, open): (Vec<_>, Vec<_>) =
        stream::iter(numbers).map(one).buffer_unordered(callers).unzip().await;
    (percentile(&mut times, 50), open.into_iter().max().unwrap())
}

async fn start_time(app: &mut App) -> Duration {
    let mut times = Vec::new();
    for _ in 0..9 {
        app.kill();
        times.push(timed(async { app.restart(&[]) }).await);
    }
    percentile(&mut times, 50)
}
