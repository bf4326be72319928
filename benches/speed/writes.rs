//! Sessions of 2 KB that each replace a fact in three entities of 1.7 KB, with a scripted model.

use std::cell::Cell;
use std::time::Duration;

use chrono::{Days, NaiveDate};
use futures_util::future::join_all;

use crate::bare::Bare;
use crate::measure::{compare, cpu, percentile, timed, word, words};
use crate::support::{Answer, App, Model, User, Value, json, replace, updates};

const FACTS_PER_ENTITY: usize = 26;
const ROUNDS: u32 = 5;
const WRITES_PER_ROUND: u32 = 16;
const MODEL_CALL: Duration = Duration::from_millis(200);
const WRITERS: usize = 16;
const READS: usize = 3000;

/// A user whose sessions go round their entities, one a day.
pub struct Diary<'a> {
    pub user: User<'a>,
    /// How many each entity keeps.
    hives: Vec<usize>,
    sessions: usize,
}

impl<'a> Diary<'a> {
    pub async fn begin(user: User<'a>, entities: usize) -> Self {
        let facts_of = |entity| {
            let content = |at| if at == 0 { "Keeps 0 hives".to_owned() } else { words(9) };
            (0..FACTS_PER_ENTITY)
                .map(move |at| json!({"entity": name(entity), "content": content(at), "date": "1989-01-01"}))
        };
        for some in Vec::from_iter(0..entities).chunks(100) {
            user.post("facts", json!({"facts": Vec::from_iter(some.iter().copied().flat_map(facts_of))}))
                .await;
        }
        Self { user, hives: vec![0; entities], sessions: 0 }
    }

    pub async fn write(&mut self) {
        self.sessions += 1;
        let met = [0, 1, 2].map(|at| (3 * self.sessions + at) % self.hives.len());
        let names = met.map(|entity| format!("{} who had {}", name(entity), self.hives[entity])).join(", ");
        for entity in met {
            self.hives[entity] = self.sessions;
        }
        let talk = (0..8).map(|_| format!("User: {}.\nAssistant: {}.\n", words(20), words(20)));
        let text =
            format!("{}User: I met <{names}>, with {} hives each.", String::from_iter(talk), self.sessions);
        let date = NaiveDate::from_ymd_opt(1990, 1, 1).unwrap() + Days::new(self.sessions as u64);
        let reply = self.user.session(&format!("s{}", self.sessions), &date.to_string(), &text).await;
        assert_eq!(reply["changes"]["replaced"], 3, "{reply}");
    }
}

fn name(entity: usize) -> String {
    format!("{} {entity}", word(10_000 + entity))
}

/// It reads the news out of the prompt, and makes all three edits in one call.
pub async fn model(delay: Duration) -> Model {
    let model = Model::start().await;
    model.script(move |call| {
        let prompt = call.prompt();
        let between =
            |start, end| prompt.split_once(start).and_then(|(_, rest)| rest.split_once(end)).unwrap().0;
        let new = between(">, with ", " hives");
        let edits = between("I met <", ">").split(", ").map(|met| {
            let (name, old) = met.split_once(" who had ").unwrap();
            let [old, new, quote] =
                [("Keeps", old), ("Keeps", new), ("with", new)].map(|(a, b)| format!("{a} {b} hives"));
            let mut edit = replace(&old, &new, &quote);
            edit["entity"] = name.into();
            edit
        });
        let answer = updates(Value::from_iter(edits));
        if delay.is_zero() {
            answer
        } else {
            Answer::Later(Box::pin(async move { (tokio::time::sleep(delay).await, answer).1 }))
        }
    });
    model
}

/// The server's CPU time for a write. The memories take turns, so that the machine's moods fall on all alike.
pub async fn cost() {
    let model = model(Duration::ZERO).await;
    let sizes = [(10, 300), (1000, 300), (100, 300), (100, 3000), (10, 3000)];
    // After a repack, ext4 is slow to reuse the inodes, and that would be measured too.
    let apps = sizes.map(|_| App::with_model(&model, &[("REPACK_AFTER_OBJECTS", "0")]));
    let fill = async |(app, (entities, commits)): (_, (usize, usize))| {
        let mut diary = Diary::begin(App::user(app, "ada"), entities).await;
        // The measured writes lie on both sides of the stated length.
        for _ in 0..(commits - (ROUNDS * WRITES_PER_ROUND) as usize) / 2 {
            diary.write().await;
        }
        diary
    };
    let mut diaries = join_all(apps.iter().zip(sizes).map(fill)).await;
    let (mut bare, mut bare_cost, mut costs) =
        (Bare::copy_of(&apps[0]), Duration::ZERO, sizes.map(|_| Duration::ZERO));
    for _ in 0..ROUNDS {
        for ((app, diary), cost) in apps.iter().zip(&mut diaries).zip(&mut costs) {
            let before = cpu(app.process_id());
            for _ in 0..WRITES_PER_ROUND {
                diary.write().await;
            }
            *cost += (cpu(app.process_id()) - before) / (ROUNDS * WRITES_PER_ROUND);
        }
        let (before, session) = (cpu(std::process::id()), bare.last_commits(&apps[0], 2 * WRITES_PER_ROUND));
        let reading = cpu(std::process::id()) - before;
        session.into_iter().for_each(|files| bare.commit(files));
        bare_cost += (cpu(std::process::id()) - before - reading) / (ROUNDS * WRITES_PER_ROUND);
    }
    let [few, many, young, old, few_and_old] = costs;
    compare("CPU of a write at 10 entities, against bare git2", few, bare_cost, "at most 3");
    compare("At 1,000 entities, against 10", many, few, "at most 4");
    compare("At 3,000 commits, against 300, with 100 entities", old, young, "at most 1.5");
    compare("The same with 10 entities", few_and_old, few, "at most 1.3");
}

/// One caller reads the memories of the users who are being written to.
pub async fn beside_reads() {
    let model = model(MODEL_CALL).await;
    let app = App::with_model(&model, &[("LLM_CONCURRENCY", "64")]);
    let begin = async |number| {
        let mut diary = Diary::begin(app.user(&format!("u{number}")), 30).await;
        for _ in 0..20 {
            diary.write().await;
        }
        diary
    };
    let (mut diaries, is_over) = (join_all((0..WRITERS).map(begin)).await, Cell::new(false));
    let read = async || {
        let mut times = Vec::new();
        for number in 0..READS {
            times.push(timed(app.user(&format!("u{}", number % WRITERS)).recall(&words(6))).await);
            tokio::time::sleep(Duration::from_millis(3)).await;
        }
        is_over.set(true);
        percentile(&mut times, 99)
    };
    let idle = read().await;
    is_over.set(false);
    let writers = diaries.iter_mut().map(async |diary| {
        while !is_over.get() {
            diary.write().await;
        }
    });
    let (busy, _) = tokio::join!(read(), join_all(writers));
    println!(
        "| p99 of reads while {WRITERS} users write, against idle | {busy:.2?} against {idle:.2?} | {:.3} of a model call more | at most 0.1 |",
        busy.saturating_sub(idle).div_duration_f64(MODEL_CALL)
    );
}
