//! Evidence recall over HTTP, with no language model: the share of each question's gold turns that `retrieve` returns.
//!
//!     xz -dc memories.jsonl.xz | cargo bench --bench recall -- - [--keywords]
//!
//! `docs/retrieval.md` describes the input and the metric.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Read;
use std::time::{Duration, Instant};

use diffmem::{BlockKind, Config, Memory, Recall, Server, UserId};
use serde::Deserialize;
use serde_json::{Value, json};

const BUDGETS: [usize; 3] = [500, 2000, 4000];
/// The budget at which silence, tokens and time are counted.
const USUAL_BUDGET: usize = 2000;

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

/// What one question got.
#[derive(Clone, Default)]
struct Outcome {
    /// At each budget. It is empty for a question with no evidence.
    found: Vec<f64>,
    has_no_talk: bool,
    tokens: f64,
    time: Duration,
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

    async fn ask(&self, user: usize, case: &Case, question: &Question, mode: &str) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        for budget in BUDGETS {
            let started = Instant::now();
            let request = json!({"query": question.question, "max_tokens": budget, "mode": mode});
            let recall: Recall = serde_json::from_value(self.post(user, "retrieve", request).await?)?;
            if let Some(warning) = recall.warnings.first() {
                return Err(warning.as_str().into());
            }
            if budget == USUAL_BUDGET {
                outcome.time = started.elapsed();
                outcome.tokens = recall.tokens as f64;
                outcome.has_no_talk = recall.blocks.iter().all(|block| block.kind != BlockKind::Transcript);
            }
            if !question.evidence.is_empty() {
                outcome.found.push(found(
                    case,
                    question,
                    &recall.text.chars().take(4 * budget).collect::<String>(),
                )?);
            }
        }
        Ok(outcome)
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
    let (mode, embedder) = if std::env::args().any(|argument| argument == "--keywords") {
        ("keywords", "none")
    } else {
        ("fast", "local")
    };
    let config = Config::from_vars([
        ("DATA_DIR", &*folder.path().to_string_lossy()),
        ("PORT", "0"),
        ("RECALL_EMBEDDER", embedder),
    ])?;
    let memory = Memory::open(&config).await?;
    let server = Server::bind(memory.clone(), &config).await?;
    let client = Client {
        http: reqwest::Client::builder().no_proxy().build()?,
        base: format!("http://{}", server.address()),
    };
    tokio::spawn(server.run(std::future::pending()));

    let mut outcomes: BTreeMap<String, Vec<Outcome>> = BTreeMap::new();
    for (user, line) in input.split('\n').filter(|line| !line.trim().is_empty()).enumerate() {
        let case: Case = serde_json::from_str(line)?;
        client.store(user, &case).await?;
        while memory.unindexed(&UserId::new(format!("u{user}"))?).await? > 0 {
            if client.http.get(format!("{}/health", client.base)).send().await?.json::<Value>().await?["status"]
                != "healthy"
            {
                return Err("the embedding model cannot be used; run diffmem doctor".into());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        for question in &case.questions {
            let outcome = client.ask(user, &case, question, mode).await?;
            let (all, own) = match question.evidence.is_empty() {
                true => ("(no evidence)", None),
                false => ("(all)", Some(question.kind.as_str())),
            };
            for kind in own.into_iter().chain([all]) {
                outcomes.entry(kind.to_owned()).or_default().push(outcome.clone());
            }
        }
    }
    print(outcomes);
    Ok(())
}

fn print(outcomes: BTreeMap<String, Vec<Outcome>>) {
    let [small, usual, large] = BUDGETS;
    println!(
        "{:28}{:>10}{small:>8}{usual:>8}{large:>8}  no talk %  tokens  median time",
        "recall %, by budget", "questions"
    );
    for (kind, mut rows) in outcomes {
        rows.sort_by_key(|row| row.time);
        let mean = |of: &dyn Fn(&Outcome) -> f64| rows.iter().map(of).sum::<f64>() / rows.len() as f64;
        let [small, usual, large] =
            [0, 1, 2].map(|at| 100.0 * mean(&|row| row.found.get(at).copied().unwrap_or(f64::NAN)));
        let (silent, tokens) = (100.0 * mean(&|row| row.has_no_talk.into()), mean(&|row| row.tokens));
        let (count, time) = (rows.len(), rows[rows.len() / 2].time);
        println!(
            "{kind:28}{count:>10}{small:>8.1}{usual:>8.1}{large:>8.1}{silent:>11.1}{tokens:>8.0}{time:>13.2?}"
        );
    }
}
