//! What the embedder costs the others: its memory, and their reads while it works through one user's backlog.

use std::time::Duration;

use crate::measure::{compare, mebibytes, percentile, timed};
use crate::reads::{next_case, store};
use crate::support::{App, column, embedder, json};

const READS: usize = 600;
const ROUNDS: usize = 3;
/// Enough to outlast a round of reads.
const BACKLOG_TURNS: usize = 2500;

pub async fn run() {
    let case = next_case();
    let questions = column(&case["questions"], "question");
    let read = async |app: &App, mode: &str, times: &mut Vec<Duration>| {
        for query in questions.iter().cycle().take(READS) {
            times.push(
                timed(app.user("reader").post("retrieve", json!({"query": query, "mode": mode}))).await,
            );
            tokio::time::sleep(Duration::from_millis(3)).await;
        }
    };
    let mut app = App::start(&[]);
    store(&app.known_user("reader").await, &case, 1).await;
    let mut resident = Vec::new();
    for settings in [&[][..], &embedder::settings()] {
        app.restart(settings);
        app.user("reader").indexed().await;
        read(&app, "fast", &mut Vec::new()).await;
        resident.push(mebibytes(app.process_id(), "VmRSS"));
    }
    let (without, with) = (resident[0], resident[1]);
    println!(
        "| Resident with the embedder, against without | {with:.0} MiB against {without:.0} MiB | {:.0} MiB more | at most 80 |",
        with - without
    );

    for mode in ["fast", "keywords"] {
        let (mut idle, mut busy) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            read(&app, mode, &mut idle).await;
            let writer = app.known_user("writer").await;
            let said = questions.iter().cycle().take(BACKLOG_TURNS).enumerate();
            let text: String = said
                .map(|(number, text)| format!("User: Question {number} of round {round}, {text}\n"))
                .collect();
            writer.session("long", "2024-01-01", &text).await;
            read(&app, mode, &mut busy).await;
            assert_ne!(
                writer.get("status").await["repo_status"]["unindexed"],
                0,
                "the backlog ended too soon"
            );
            writer.delete("").await;
        }
        let what = format!("p99 of `{mode}` reads during another user's backlog, against idle");
        compare(&what, percentile(&mut busy, 99), percentile(&mut idle, 99), "at most 2");
    }
}
