//! Sessions a second on one node and on three, where each node's model calls are the limit.
//!
//!     cargo bench --profile dev --features cluster --bench cluster

#![allow(dead_code, unused_imports, reason = "the tests use the rest")]

#[path = "../tests/cluster/site.rs"]
mod site;
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use self::site::{Site, note_the_visit, visit};
use self::support::{Answer, json};

const MODEL_CALL: Duration = Duration::from_secs(2);
const USERS: usize = 24;
const SESSIONS: usize = 3;

async fn rate(nodes: usize) -> f64 {
    let site = Site::start().await;
    site.model.script(|call| {
        let answer = note_the_visit(call);
        Answer::Later(Box::pin(async move { (tokio::time::sleep(MODEL_CALL).await, answer).1 }))
    });
    let nodes = Vec::from_iter((0..nodes).map(|_| site.node("node", &[("CLUSTER_TAKEOVER_SECONDS", "30")])));
    let user = |number: usize| nodes[number % nodes.len()].user(&format!("u{number}"));
    for number in 0..USERS {
        user(number).post("facts", json!({"content": "Keeps bees"})).await;
    }
    let started = Instant::now();
    let talk = async |number| {
        for session in (0..SESSIONS).map(|session| format!("s{session}")) {
            let reply = user(number).session(&session, "2025-01-01", &visit(&session)).await;
            assert_eq!(reply["changes"]["added"], 1);
        }
    };
    join_all((0..USERS).map(talk)).await;
    (USERS * SESSIONS) as f64 / started.elapsed().as_secs_f64()
}

#[tokio::main]
async fn main() {
    let (one, three) = (rate(1).await, rate(3).await);
    println!("Sessions a second: {one:.2} on one node, {three:.2} on three: {:.2} times", three / one);
}
