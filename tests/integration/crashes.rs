//! A fault at each step of a write, and `kill -9` under load. `KILL_ROUNDS=200` makes the long run.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::faults::{Fault, Faults};
use crate::support::*;

const USERS: [&str; 3] = ["ada", "bo", "cy"];

/// Every session names a bird, and teaches one fact about it to the profile and one to another file.
async fn birdwatcher() -> Model {
    let model = Model::start().await;
    model.script(|call| {
        let prompt = call.prompt();
        let bird = prompt.split_once("I saw <").unwrap().1.split_once('>').unwrap().0;
        match (call.step.as_str(), call.entity().as_str()) {
            ("identify", _) => identified(&[("Rolf", "people")], true).into(),
            (_, "Rolf") => updates(json!([append(&format!("Missed {bird}"), bird)])),
            _ => updates(json!([append(&format!("Saw {bird}"), bird)])),
        }
    });
    model
}

fn session(bird: &str) -> Value {
    json!({"session_id": bird, "memory_input": format!("User: I saw <{bird}> and Rolf did not.")})
}

/// `None` if the server died first.
async fn attempt(user: &User<'_>, route: &str, body: Value) -> Option<(u16, Value)> {
    let response = user.request(Method::POST, route).json(&body).send().await.ok()?;
    Some((response.status().as_u16(), response.json().await.ok()?))
}

async fn settle(app: &App) {
    let metrics = async || app.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    eventually(async || metrics().await.contains("diffmem_jobs_unfinished 0")).await;
}

/// Checks that nothing is doubled, halved or taken for a person's edit, and gives the facts.
async fn whole_facts(user: &User<'_>) -> HashSet<String> {
    let listed = user.get("facts?status=all&limit=100000").await;
    let contents = column(&listed["facts"], "content");
    let facts = HashSet::from_iter(contents.iter().cloned());
    assert!(facts.len() == contents.len() && listed["next_cursor"].is_null(), "{contents:?}");
    for fact in listed["facts"].as_array().unwrap() {
        let standing = json!([fact["status"], fact["source"], fact["confirmations"]]);
        assert_eq!(standing, json!(["current", "user", 0]), "{fact}");
    }
    let birds = |verb| facts.iter().filter_map(|fact| fact.strip_prefix(verb)).collect::<HashSet<_>>();
    assert_eq!(birds("Saw "), birds("Missed "));
    facts
}

async fn fail_at_each_step(fault: Fault) {
    let (model, faults) = (birdwatcher().await, Faults::build());
    let mut app =
        App::with_model(&model, &[&faults.settings()[..], &[("REPACK_AFTER_OBJECTS", "0")]].concat());
    for step in 1.. {
        let (name, bird) = (format!("u{}", step / 10), format!("bird{step}"));
        app.known_user_once(&name).await;
        faults.arm(fault, step);
        let reply = attempt(&app.user(&name), "process-and-commit", session(&bird)).await;
        if fault == Fault::Full {
            let (status, reply) = reply.as_ref().unwrap();
            assert!(
                *status == 200 || (*status, &reply["code"]) == (507, &json!("disk_full")),
                "{step}: {reply}"
            );
            whole_facts(&app.user(&name)).await;
        }
        let has_struck = faults.disarm();
        if fault == Fault::Kill {
            app.restart(&[]);
        }
        let user = app.user(&name);
        let is_learned = whole_facts(&user).await.contains(&format!("Saw {bird}"));
        assert!(
            is_learned || reply.is_none_or(|(status, _)| status != 200),
            "{step}: acknowledged, and lost"
        );

        user.post("process-and-commit", session(&bird)).await;
        assert!(whole_facts(&user).await.contains(&format!("Saw {bird}")), "{step}");
        assert_eq!(
            user.get(&format!("sessions/{bird}")).await["session"]["transcript"],
            session(&bird)["memory_input"]
        );
        assert_eq!(user.git(&["status", "--porcelain"]), "", "{step}");
        if !has_struck {
            assert!(step > 30, "the library is not preloaded");
            break;
        }
    }
    assert_eq!(app.git(&["log", "--all", "--grep=by hand"]), "");
    app.user("u0").assert_sound();
}

#[tokio::test]
async fn an_error_at_any_step_of_a_write_leaves_it_whole_or_absent() {
    fail_at_each_step(Fault::Error).await;
}

#[tokio::test]
async fn a_kill_at_any_step_of_a_write_leaves_it_whole_or_absent() {
    fail_at_each_step(Fault::Kill).await;
}

#[tokio::test]
async fn a_disk_that_fills_at_any_step_of_a_write_gives_507_and_reads_go_on() {
    fail_at_each_step(Fault::Full).await;
}

#[tokio::test]
async fn a_server_starts_on_a_full_disk_and_answers_reads() {
    let faults = Faults::build();
    let mut app = App::start(&faults.settings());
    app.known_user("u").await;
    app.signal("TERM");
    app.assert_exits_cleanly().await;
    faults.arm(Fault::Full, 1);
    app.restart(&[]);
    assert_holds(&app.user("u").recall("bees").await, "Keeps bees");
    assert_eq!(app.user("u").try_post("facts", json!({"content": "Rows"})).await.0, 507);
}

#[tokio::test]
async fn a_job_that_ends_on_a_full_disk_is_reported_once_there_is_room() {
    let (model, faults, receiver) = (Model::start().await, Faults::build(), Receiver::start(200).await);
    let (release, released) = tokio::sync::watch::channel(false);
    model.script(move |_| {
        let mut released = released.clone();
        Answer::Later(Box::pin(async move {
            released.wait_for(|is_released| *is_released).await.unwrap();
            identified(&[], false).into()
        }))
    });
    let app = App::with_model(&model, &faults.settings());
    let (user, mut body) = (app.known_user("u").await, session("wren"));
    body["callback_url"] = receiver.url.clone().into();
    let job = user.post("process-and-commit?sync=false", body).await["job_id"].take();
    eventually(async || !model.calls().is_empty()).await;
    faults.arm(Fault::Full, 1);
    release.send_replace(true);
    settle(&app).await;
    assert_eq!(app.send(app.request(Method::GET, "/ready")).await.0, 503);
    assert_holds(&user.recall("wren").await, "I saw <wren>");

    faults.disarm();
    eventually(async || !receiver.received().is_empty()).await;
    let job = user.get(&format!("jobs/{}", job.as_str().unwrap())).await;
    assert_holds(job["job"]["error"].as_str().unwrap(), "the disk is full");
    assert_eq!(user.post("reprocess", Value::Null).await["state"], "distilled");
}

/// Writes of every kind until the server dies. Notes the facts that were promised, and the words that were erased.
async fn keep_writing(
    user: User<'_>,
    seed: u64,
    promised: &RefCell<Vec<(String, String, bool)>>,
) -> Option<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let succeed = async |user: &User<'_>, route, body| {
        let (status, reply) = attempt(user, route, body).await?;
        assert_eq!(status, 200, "{route}: {reply}");
        Some(())
    };
    for number in 0.. {
        let bird = format!("bird{seed}x{number}z");
        let (mut fact, mut is_kept) = (format!("Saw {bird}"), true);
        match rng.u8(..21) {
            0..5 => succeed(&user, "process-and-commit", session(&bird)).await?,
            5..10 => succeed(&user, "process-and-commit?sync=false", session(&bird)).await?,
            10..13 => succeed(&user, "process-session", session(&bird)).await?,
            choice => {
                fact = format!("Heard {bird}");
                succeed(&user, "facts", json!({"content": fact})).await?;
                succeed(&user, "retrieve", json!({"query": bird})).await?;
                if choice == 19 {
                    user.app.request(Method::POST, "/server/repack").send().await.ok()?;
                } else if choice == 20 {
                    // Long enough to go into a volume.
                    let text = format!("User: I heard {bird} too.\nSystem: {}", "-".repeat(300_000));
                    let long = json!({"session_id": format!("long-{seed}-{number}"), "memory_input": text});
                    succeed(&user, "sessions", json!({"sessions": [long]})).await?;
                    tokio::time::sleep(Duration::from_millis(rng.u64(..700))).await;
                    succeed(&user, "forget?sync=false", json!({"text": bird})).await?;
                    is_kept = false;
                }
            }
        }
        promised.borrow_mut().push((user.id.clone(), fact, is_kept));
    }
    None
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_or_doubled_over_many_kills() {
    let rounds: u64 = std::env::var("KILL_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let (model, promised, mut total) = (birdwatcher().await, RefCell::default(), 0);
    let mut app = App::with_model(&model, &[("REPACK_AFTER_OBJECTS", "0")]);
    for round in 0..rounds {
        // New users now and then keep the rewrites short, so that kills fall into every kind of work.
        let names = USERS.map(|name| format!("{name}{}", round / 10));
        join_all(names.iter().map(|name| app.known_user_once(name))).await;
        let writers =
            (0..6).map(|at| keep_writing(app.user(&names[at % 3]), 6 * round + at as u64, &promised));
        let kill = async {
            tokio::time::sleep(Duration::from_millis(fastrand::Rng::with_seed(round).u64(20..1200))).await;
            app.signal("KILL");
        };
        tokio::join!(join_all(writers), kill);
        app.restart(&[]);
        settle(&app).await;
        // It ends any sweep in the background, under which fsck would see files vanish.
        assert_eq!(app.send(app.request(Method::POST, "/server/repack")).await.0, 200);
        for name in &names {
            let (user, promised) = (app.user(name), promised.borrow().clone());
            let facts = whole_facts(&user).await;
            for (_, fact, is_kept) in promised.iter().filter(|(whose, ..)| whose == name) {
                assert_eq!(facts.contains(fact), *is_kept, "round {round}: {fact}");
                let volumes = app.data().join("storage/diffmem-volumes");
                assert!(
                    *is_kept || files_holding(&volumes, &fact["Heard ".len()..]).is_empty(),
                    "round {round}: {fact}"
                );
            }
            user.post("facts", json!({"content": format!("Survived {round}")})).await;
            assert_eq!(user.git(&["status", "--porcelain"]), "", "round {round}");
        }
        assert_eq!(app.git(&["fsck", "--strict", "--full", "--no-dangling"]), "");
        total = promised.borrow().len();
    }
    assert!(total > 0);
    println!("{total} acknowledged writes over {rounds} kills");
}
