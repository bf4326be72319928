//! Mixed work for `SOAK_MINUTES` (20), with the embedder, the proxy, erasures and a backup. Nothing may be lost or left.
//!
//! Users come and go, so that the memories stay of one size and any growth is the server's own.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::Method;

use crate::measure::{descriptors, mebibytes, words};
use crate::support::{App, Model, Remote, User, append, assert_holds, assert_lacks, embedder, json, updates};

const CALLERS: u64 = 4;
const STEPS_OF_A_LIFE: usize = 100;
const BETWEEN_STEPS: Duration = Duration::from_millis(100);
const SAMPLES: u32 = 10;

pub async fn run() {
    let minutes = std::env::var("SOAK_MINUTES").map_or(20, |minutes| minutes.parse().unwrap());
    let (model, remote, length) =
        (Model::start().await, Remote::start().await, Duration::from_secs(60 * minutes));
    model.script(|call| {
        match call.prompt().split_once("I saw <").and_then(|(_, rest)| rest.split_once('>')) {
            _ if call.step == "proxy" => "Noted.".into(),
            Some((bird, _)) => updates(json!([append(&format!("Saw {bird}"), bird)])),
            None => updates(json!([])),
        }
    });
    let own = [("PROXY_MODELS", "*"), ("DISTIL_PENDING", "true")];
    let app = App::start(&[&model.settings()[..], &remote.settings(), &embedder::settings(), &own].concat());
    let end = Instant::now() + length;
    let caller = async |caller: u64| {
        let mut lives = 0;
        while Instant::now() < end {
            live(&app.known_user(&format!("u{caller}-{lives}")).await, &remote, lives * CALLERS + caller)
                .await;
            lives += 1;
        }
        lives as usize * STEPS_OF_A_LIFE
    };
    let watch = async {
        for sample in 1..=SAMPLES {
            tokio::time::sleep(length / SAMPLES).await;
            let ([now, most], open) =
                (["VmRSS", "VmHWM"].map(|it| mebibytes(app.process_id(), it)), descriptors(app.process_id()));
            println!(
                "| After {:?} | {now:.0} MiB, and at most {most:.0} | {open} descriptors |",
                length / SAMPLES * sample
            );
        }
    };
    let (steps, ()) = tokio::join!(join_all((0..CALLERS).map(caller)), watch);
    assert_eq!(app.sync().await.0, 200);
    app.assert_nowhere("birdx");
    println!("{} steps, with nothing lost or left", steps.iter().sum::<usize>());
}

/// Stores birds in every way and forgets some, checks the memory and the backup, and deletes the user.
async fn live(user: &User<'_>, remote: &Remote, seed: u64) {
    let (mut rng, mut kept, mut erased) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
    for step in 0..STEPS_OF_A_LIFE {
        let bird = format!("birdx{seed}x{step}z");
        let said = json!([{"role": "user", "content": format!("I heard {bird} by the river.")}]);
        match rng.u8(..20) {
            0 if !kept.is_empty() => {
                erased.push(kept.swap_remove(rng.usize(..kept.len())));
                user.post("forget", json!({"text": erased.last()})).await;
                continue;
            }
            0..4 => drop(user.post("facts", json!({"content": format!("Ringed {bird}")})).await),
            4..7 => drop(user.post("turns", json!({"thread_id": "walk", "messages": said})).await),
            7..11 => drop(user.post("v1/chat/completions", json!({"model": "any", "messages": said})).await),
            11..14 => {
                let text = format!("User: I saw <{bird}>.\nAssistant: {}", words(6000));
                user.session(&format!("s{step}"), "2025-01-01", &text).await;
            }
            _ => {
                user.recall(&words(5)).await;
                user.get("history?limit=20").await;
                continue;
            }
        }
        kept.push(bird);
        tokio::time::sleep(BETWEEN_STEPS).await;
    }
    assert_eq!(user.app.send(user.request(Method::POST, "webhook/post-commit")).await.0, 200);
    let log = ["log", "-p", &format!("user/{}", user.id)];
    let history = tokio::task::block_in_place(|| remote.git(&log));
    kept.iter().for_each(|bird| assert_holds(&history, bird));
    erased.iter().for_each(|bird| assert_lacks(&history, bird));
    user.delete("").await;
}
