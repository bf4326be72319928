//! Evidence recall over HTTP, with no model: the share of each question's gold turns that `retrieve` returns.
//!
//!     xz -dc memories.jsonl.xz | cargo bench --bench recall -- -
//!
//! `docs/retrieval.md` describes the input and the metric.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Read;
use std::time::{Duration, Instant};

use diffmem::{Config, Memory, Server};
use serde::Deserialize;
use serde_json::{Value, json};

const BUDGETS: [usize; 3] = [1000, 2000, 4000];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
struct Case {
    sessions: Vec<Session>,
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Session {
    id: String,
    date: String,
    turns: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    speaker: String,
    text: String,
}

#[derive(Deserialize)]
struct Question {
    question: String,
    #[serde(rename = "type")]
    kind: String,
    evidence: Vec<Gold>,
}

#[derive(Deserialize)]
struct Gold {
    session: String,
    turn: usize,
}

struct Client {
    http: reqwest::Client,
    base: String,
}

impl Client {
    async fn post(&self, user: usize, route: &str, body: Value) -> Result<Value> {
        let response =
            self.http.post(format!("{}/memory/u{user}/{route}", self.base)).json(&body).send().await?;
        let (status, reply) = (response.status(), response.json::<Value>().await?);
        if status.is_success() { Ok(reply) } else { Err(format!("{route}: {reply}").into()) }
    }

    async fn store(&self, user: usize, case: &Case) -> Result<()> {
        self.post(user, "onboard", json!({"user_info": "A benchmark user."})).await?;
        for session in &case.sessions {
            let message = |turn: &Turn| match turn.speaker.as_str() {
                role @ ("user" | "assistant") => json!({"role": role, "content": turn.text}),
                name => json!({"role": "user", "name": name, "content": turn.text}),
            };
            let messages: Vec<Value> = session.turns.iter().map(message).collect();
            let body = json!({"session_id": session.id, "session_date": session.date, "messages": messages});
            if session.turns.iter().any(|turn| !turn.text.trim().is_empty()) {
                self.post(user, "process-and-commit", body).await?;
            }
        }
        Ok(())
    }
}

/// The share of the question's gold turns whose whole text is in the recalled text.
fn found(case: &Case, question: &Question, recalled: &str) -> Result<f64> {
    let collapse = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (recalled, mut hits) = (collapse(recalled), 0);
    for gold in &question.evidence {
        let session = case.sessions.iter().find(|session| session.id == gold.session);
        let turn =
            session.and_then(|session| session.turns.get(gold.turn)).ok_or("evidence names no turn")?;
        hits += usize::from(recalled.contains(&collapse(&turn.text)));
    }
    Ok(hits as f64 / question.evidence.len() as f64)
}

#[tokio::main]
async fn main() -> Result<()> {
    let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        eprintln!("usage: cargo bench --bench recall -- FILE.jsonl   (or - for standard input)");
        return Ok(());
    };
    let mut input = String::new();
    match path.as_str() {
        "-" => std::io::stdin().read_to_string(&mut input)?,
        path => std::fs::File::open(path)?.read_to_string(&mut input)?,
    };
    let folder = tempfile::tempdir()?;
    let config = Config::from_vars([("DATA_DIR", &*folder.path().to_string_lossy()), ("PORT", "0")])?;
    let server = Server::bind(Memory::open(&config).await?, &config).await?;
    let client = Client {
        http: reqwest::Client::builder().no_proxy().build()?,
        base: format!("http://{}", server.address()),
    };
    tokio::spawn(server.run(std::future::pending()));

    let mut scores: BTreeMap<String, Vec<[f64; 3]>> = BTreeMap::new();
    let mut times: Vec<Duration> = Vec::new();
    for (user, line) in input.split('\n').filter(|line| !line.trim().is_empty()).enumerate() {
        let case: Case = serde_json::from_str(line)?;
        client.store(user, &case).await?;
        for question in case.questions.iter().filter(|question| !question.evidence.is_empty()) {
            let mut row = [0.0; 3];
            for (score, budget) in row.iter_mut().zip(BUDGETS) {
                let started = Instant::now();
                let reply = client
                    .post(user, "retrieve", json!({"query": question.question, "max_tokens": budget}))
                    .await?;
                times.extend((budget == 2000).then(|| started.elapsed()));
                let text: String =
                    reply["text"].as_str().unwrap_or_default().chars().take(4 * budget).collect();
                *score = found(&case, question, &text)?;
            }
            ["(all)", &question.kind]
                .iter()
                .for_each(|kind| scores.entry(kind.to_string()).or_default().push(row));
        }
    }
    println!(
        "{:28}{:>10}{:>8}{:>8}{:>8}",
        "recall %, by budget", "questions", BUDGETS[0], BUDGETS[1], BUDGETS[2]
    );
    for (kind, rows) in &scores {
        let mean = |at: usize| 100.0 * rows.iter().map(|row| row[at]).sum::<f64>() / rows.len() as f64;
        println!("{kind:28}{:>10}{:>8.1}{:>8.1}{:>8.1}", rows.len(), mean(0), mean(1), mean(2));
    }
    times.sort();
    println!(
        "median time of a request at 2000 tokens: {:.2?}",
        times.get(times.len() / 2).ok_or("no questions")?
    );
    Ok(())
}
