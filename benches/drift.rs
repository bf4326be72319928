//! Drift and repair with no model: scored against labelled cases, and timed on large snapshots.
//!
//!     cargo bench --bench drift                          the time of a diff against its size
//!     cargo bench --bench drift -- --cases FILE.json     the scores
//!
//! `docs/reflection.md` describes the input and the measures.

#[path = "../tests/integration/support/scores.rs"]
mod scores;

use std::error::Error;
use std::time::{Duration, Instant};

use diffmem::{Config, Memory, Snapshot, SnapshotPair, SnapshotRef, UserId};
use fastrand::Rng;
use serde_json::{Value, json};

const SIZES: [usize; 2] = [1000, 10_000];
const RUNS: usize = 5;
const SAYINGS: [&str; 6] = [
    "{who} lives in {name}.",
    "{who} has {number} books about {name}.",
    "The user's favourite {word} is {name}.",
    "The {word} service runs on port {number}.",
    "The user likes the {word} from {name}.",
    "{who} does not work at {name}.",
];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn entry(number: usize, size: usize, rng: &mut Rng) -> Value {
    let mut word = |among: usize| {
        let mut letters = Rng::with_seed(rng.u64(..among as u64));
        (0..7).map(|_| letters.lowercase()).collect::<String>()
    };
    let (who, name, thing) = (format!("W{}", word(size / 4)), format!("N{}", word(size)), word(size / 4));
    let content = SAYINGS[number % SAYINGS.len()]
        .replace("{who}", &who)
        .replace("{name}", &name)
        .replace("{word}", &thing);
    let (content, source) = (
        content.replace("{number}", &rng.u16(..).to_string()),
        if rng.u8(..10) == 0 { "llm" } else { "user" },
    );
    json!({"id": format!("e{}", rng.u64(..)), "content": content, "source": source, "timestamp": "2026-01-01T00:00:00Z"})
}

/// A fifth of the entries are replaced by others.
async fn time_of_diff(memory: &Memory, user: &UserId, size: usize) -> Result<Duration> {
    let rng = &mut Rng::with_seed(1);
    let old: Vec<Value> = (0..size).map(|number| entry(number, size, rng)).collect();
    let new: Vec<Value> = old
        .iter()
        .enumerate()
        .map(|(number, old)| if number % 5 == 0 { entry(number, size, rng) } else { old.clone() })
        .collect();
    let [old, new] =
        [old, new].map(|entries| Snapshot::new(json!({"entries": entries})).map(SnapshotRef::Whole));
    let (pair, mut times) = (SnapshotPair::new(old?, new?), Vec::new());
    for _ in 0..RUNS {
        let (pair, started) = (pair.clone(), Instant::now());
        memory.drift(user, pair).await?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[RUNS / 2])
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (memory, user) = (
        Memory::open(&Config::from_vars([
            ("DATA_DIR", &*folder.path().to_string_lossy()),
            ("RECALL_EMBEDDER", "none"),
        ])?)
        .await?,
        UserId::new("bench")?,
    );
    if let Some(file) = std::env::args().skip_while(|argument| argument != "--cases").nth(1) {
        let scores = scores::score(&memory, &user, &serde_json::from_slice(&std::fs::read(file)?)?).await?;
        println!("{}\n{scores}", scores.mistakes.join("\n"));
        return Ok(());
    }
    let (small, large) =
        (time_of_diff(&memory, &user, SIZES[0]).await?, time_of_diff(&memory, &user, SIZES[1]).await?);
    println!(
        "{} entries: {small:.1?}\n{} entries: {large:.1?}, {:.1} times as long",
        SIZES[0],
        SIZES[1],
        large.div_duration_f64(small)
    );
    Ok(())
}
