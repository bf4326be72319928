//! Users with years of chat, made of the input's sessions, against users with less of it.

use std::time::Duration;

use chrono::{Days, NaiveDate};
use futures_util::future::join_all;

use crate::forgetting;
use crate::measure::{compare, cpu, mebibytes, percentile, timed};
use crate::support::{App, User, Value, column, json};

/// Each user, with the megabytes of their talk.
const USERS: [(&str, usize); 4] = [("light", 2), ("quarter", 5), ("half", 10), ("heavy", 20)];
const QUESTIONS: usize = 40;
const ROUNDS: usize = 5;
const READERS: usize = 6;
/// For what the server does by itself after a start or a write.
const PAUSE: Duration = Duration::from_millis(700);

pub async fn run(settings: &[(&str, &str)]) {
    let cases: Vec<Value> = std::io::stdin().lines().map(|line| line.unwrap().parse().unwrap()).collect();
    let questions: Vec<String> =
        cases.iter().flat_map(|case| column(&case["questions"], "question")).take(QUESTIONS).collect();
    let mut app = App::start(settings);
    for (name, megabytes) in USERS {
        fill(&app.known_user(name).await, &cases, megabytes * 1_000_000).await;
        // The texts are the same, so their embeddings need not be made again.
        let vectors = app.data().join("storage/diffmem-vectors");
        let next = USERS.iter().find(|(_, more)| *more > megabytes).filter(|_| vectors.exists());
        app.user(name).indexed().await;
        if let Some((next, _)) = next {
            std::fs::copy(vectors.join(name), vectors.join(next)).unwrap();
        }
    }
    app.send(app.request(reqwest::Method::POST, "/server/repack")).await;
    settle(&app).await;
    app.restart(&[]);
    settle(&app).await;

    let [light, heavy] = warm(&app, ["light", "heavy"], &questions).await;
    compare("Recall at 20 MB, against 2 MB", heavy, light, "at most 4");
    turn_and_recall(&app, &questions).await;
    history(&app).await;
    for name in ["half", "heavy"] {
        cold(&mut app, name, &questions).await;
    }
    beside_small_users(&mut app, &questions).await;
    forgetting::of_talk(&mut app).await;
}

/// A session is a commit, as it is when an agent stores each.
async fn fill(user: &User<'_>, cases: &[Value], bytes: usize) {
    let (mut stored, first_day) = (0, NaiveDate::from_ymd_opt(2020, 1, 1).unwrap());
    for (number, session) in (0..).zip(cases.iter().flat_map(|case| case["sessions"].as_array().unwrap())) {
        let turns = session["turns"].as_array().unwrap();
        let messages = Value::from_iter(
            turns.iter().map(|turn| json!({"role": turn["speaker"], "content": turn["text"]})),
        );
        let body = json!({"session_id": format!("s{number}"), "session_date": first_day + Days::new(number), "messages": messages});
        if user.try_post("process-and-commit", body).await.0 == 200 {
            stored += column(&session["turns"], "text").concat().len();
        }
        if number == 0 {
            user.post("facts", json!({"content": format!("Has a falcon called {}", forgetting::EARLY)}))
                .await;
        }
        if stored >= bytes {
            return;
        }
    }
    panic!("the input has only {stored} bytes of talk");
}

/// Waits until the server is idle.
pub async fn settle(app: &App) {
    loop {
        let before = cpu(app.process_id());
        tokio::time::sleep(PAUSE).await;
        if cpu(app.process_id()) - before < PAUSE / 20 {
            return;
        }
    }
}

/// The users take turns, so that the machine's moods fall on all alike.
async fn warm<const N: usize>(app: &App, names: [&str; N], questions: &[String]) -> [Duration; N] {
    let mut times = names.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (name, times) in names.iter().zip(&mut times) {
            for question in questions {
                times.push(timed(app.user(name).recall(question)).await);
            }
        }
    }
    times.map(|mut times| percentile(&mut times, 50))
}

async fn turn_and_recall(app: &App, questions: &[String]) {
    let user = app.user("heavy");
    let turn = async |words: String| {
        user.post("turns", json!({"thread_id": "today", "messages": [{"role": "user", "content": words}]}))
            .await
    };
    let (mut together, mut apart) = (Vec::new(), Vec::new());
    for question in questions {
        let writing = timed(turn(format!("First: {question}"))).await;
        user.recall(question).await;
        tokio::time::sleep(PAUSE / 10).await;
        apart.push(writing + timed(user.recall(question)).await);
        together.push(
            timed(async { (turn(format!("Second: {question}")).await, user.recall(question).await) }).await,
        );
        tokio::time::sleep(PAUSE / 10).await;
    }
    let [together, apart] = [together, apart].map(|mut times| percentile(&mut times, 50));
    compare("A turn and then a recall, against the two apart", together, apart, "at most 1.3");
}

/// The profile was changed only at the start, so all of the history has to be looked at.
async fn history(app: &App) {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..4 * ROUNDS {
        for (name, times) in ["light", "heavy"].into_iter().zip(&mut times) {
            times.push(timed(app.user(name).get(&format!("history?path={name}.md"))).await);
        }
    }
    compare("The first `history?path=` after a start, at 20 MB against 2 MB", times[1][0], times[0][0], "");
    let [light, heavy] = times.map(|mut times| percentile(&mut times, 50));
    compare("Any later one", heavy, light, "at most 3");
}

async fn cold(app: &mut App, name: &str, questions: &[String]) {
    let (mut alone, mut together) = (Vec::new(), Vec::new());
    for (round, question) in questions.iter().take(2 * ROUNDS).enumerate() {
        app.restart(&[]);
        app.user("light").recall(question).await;
        settle(app).await;
        let (readers, times) = if round % 2 == 0 { (1, &mut alone) } else { (READERS, &mut together) };
        let user = app.user(name);
        times.push(timed(join_all((0..readers).map(|_| user.recall(question)))).await);
    }
    let [warm] = warm(app, [name], questions).await;
    let alone = percentile(&mut alone, 50);
    compare(
        &format!("The first recall of `{name}` after a start, against a warm one"),
        alone,
        warm,
        "at most 20",
    );
    compare(
        &format!("{READERS} such readers at once, against one"),
        percentile(&mut together, 50),
        alone,
        "one load",
    );
}

async fn beside_small_users(app: &mut App, questions: &[String]) {
    app.restart(&[("CACHE_MB", "64")]);
    let [small, large] = [warm(app, ["light"], questions).await[0], warm(app, ["heavy"], questions).await[0]];
    let mut times = [Vec::new(), Vec::new()];
    for question in questions.iter().cycle().take(ROUNDS * QUESTIONS) {
        for (name, times) in ["light", "heavy"].into_iter().zip(&mut times) {
            times.push(timed(app.user(name).recall(question)).await);
        }
    }
    let [light, heavy] = times.map(|mut times| percentile(&mut times, 50));
    compare("With `CACHE_MB=64`, 20 MB read by turns with 2 MB, against alone", heavy, large, "about 1");
    compare("The 2 MB meanwhile, against alone", light, small, "about 1");
    println!("| Resident meanwhile | at most {:.0} MiB | | |", mebibytes(app.process_id(), "VmHWM"));
    app.set(&[("CACHE_MB", "128")]);
}
