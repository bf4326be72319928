//! How a consolidation's model calls and time grow with the memory, under a model that answers at once.
//!
//!     cargo bench --bench consolidate

use std::error::Error;
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::HeaderMap;
use diffmem::{Config, Consolidation, Memory, NewFact, UserId};
use fastrand::Rng;
use serde_json::{Value, json};

const SIZES: [usize; 3] = [100, 300, 1000];
const RUNS: u64 = 3;
const SYLLABLES: [&str; 16] =
    ["an", "be", "co", "da", "el", "fi", "gu", "ha", "is", "jo", "ka", "li", "mo", "nu", "or", "pe"];
/// Small enough that the profile, which grows with the memory, is over it.
const CAP_TOKENS: usize = 500;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Two files are one person if they give the same birthplace. Of a large file, it moves the first line.
async fn answer(headers: HeaderMap, Json(request): Json<Value>) -> Json<Value> {
    let prompt = request["messages"][1]["content"].as_str().unwrap_or_default();
    let places: Vec<&str> = prompt.lines().filter(|line| line.starts_with("- Born in")).collect();
    let reply = match headers.get("x-diffmem-step").and_then(|step| step.to_str().ok()) {
        Some("dedupe") => {
            json!({"same_entity": places.len() > 1 && places.iter().all(|place| *place == places[0]), "confidence": "high"})
        }
        Some("redistribute") => {
            json!({"moves": [], "new_contexts": [{"name": "Acquaintances", "facts": ["f1"]}]})
        }
        _ => json!({"edits": []}),
    };
    Json(json!({"choices": [{"message": {"content": reply.to_string()}}]}))
}

/// Of every ten entities, one is a second file for another, and one is someone else with a name that holds another's.
fn facts(size: usize, rng: &mut Rng) -> Vec<NewFact> {
    let mut word = || {
        let letters: String = (0..4).map(|_| SYLLABLES[rng.usize(..SYLLABLES.len())]).collect();
        letters[..1].to_uppercase() + &letters[1..]
    };
    let mut people: Vec<(String, String)> = Vec::new();
    for number in 0..size {
        people.push(match number % 10 {
            8 => (format!("Dr {}", people[number - 8].0), people[number - 8].1.clone()),
            9 => (format!("{} Junior", people[number - 8].0), word()),
            _ => (format!("{} {}", word(), word()), word()),
        });
    }
    let mut facts = Vec::new();
    for (number, (name, place)) in people.iter().enumerate() {
        facts.push(NewFact::new(format!("Has known {name} for {number} days")));
        for content in [
            format!("Born in {place}"),
            format!("Works with {}", people[(number * 7 + 3) % size].0),
            format!("Owns {number} books"),
        ] {
            let mut fact = NewFact::new(content);
            fact.entity = Some(name.clone());
            facts.push(fact);
        }
    }
    facts
}

/// The time, the calls and the merges of one run.
async fn measure(memory: &Memory, size: usize, run: u64) -> Result<(Duration, u64, usize)> {
    let user = UserId::new(format!("user-{size}-{run}"))?;
    memory.add_facts(&user, facts(size, &mut Rng::with_seed(run)), None).await?;
    let mut asked = Consolidation::default();
    asked.soft_cap_tokens = CAP_TOKENS;
    let started = Instant::now();
    let done = memory.consolidate(&user, asked).await?.wait().await?.consolidate;
    Ok((started.elapsed(), done.usage.calls, done.results["dedupe"].counts["merges_performed"]))
}

#[tokio::main]
async fn main() -> Result<()> {
    let (listener, folder) = (tokio::net::TcpListener::bind("127.0.0.1:0").await?, tempfile::tempdir()?);
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
    let settings = [
        ("DATA_DIR", &*folder.path().to_string_lossy()),
        ("LLM_BASE_URL", &url),
        ("DEFAULT_MODEL", "instant"),
        ("RECALL_EMBEDDER", "none"),
    ];
    let memory = Memory::open(&Config::from_vars(settings)?).await?;
    println!("| Entities | Merges | Model calls | Time | Calls against the first | Time against the first |");
    let mut first = None;
    for size in SIZES {
        let mut runs = Vec::new();
        for run in 0..RUNS {
            runs.push(measure(&memory, size, run).await?);
        }
        runs.sort();
        let (time, calls, merges) = runs[runs.len() / 2];
        let (first_time, first_calls) = *first.get_or_insert((time, calls));
        let (by_calls, by_time) = (calls as f64 / first_calls as f64, time.div_duration_f64(first_time));
        println!("| {size} | {merges} | {calls} | {time:.2?} | {by_calls:.1} | {by_time:.1} |");
    }
    Ok(())
}
