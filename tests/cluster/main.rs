//! Several real nodes on a real Temporal server and a real git server. Only the model is scripted.
//!
//! They need the program `temporal`, which `.ci/run` installs.

mod erasure;
mod failures;
mod moving;
mod rewinding;
mod sharing;
mod site;
#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../integration/support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use self::site::{Site, note_the_visit, visit};
use self::support::{Answer, User, Value, eventually, json};

/// Holds the model's answers back, and knows which nodes wait for one.
struct Hold {
    nodes: Arc<Mutex<BTreeSet<String>>>,
    is_over: watch::Sender<bool>,
}

impl Hold {
    /// With `only`, the other nodes are answered at once.
    fn on(site: &Site, only: Option<&'static str>) -> Self {
        let hold = Self { nodes: Arc::default(), is_over: watch::Sender::new(false) };
        let (nodes, is_over) = (hold.nodes.clone(), hold.is_over.subscribe());
        site.model.script(move |call| {
            let node = call.headers["authorization"].to_str().unwrap().replace("Bearer ", "");
            let (answer, mut is_over) = (note_the_visit(call), is_over.clone());
            // The second call is the last thing before the commit.
            if call.step == "identify" || only.is_some_and(|only| only != node) {
                return answer;
            }
            nodes.lock().unwrap().insert(node);
            Answer::Later(Box::pin(async move {
                drop(is_over.wait_for(|is_over| *is_over).await);
                answer
            }))
        });
        hold
    }

    async fn has_caught(&self, nodes: usize) {
        eventually(async || self.nodes.lock().unwrap().len() == nodes).await;
    }

    fn release(&self) {
        self.is_over.send_replace(true);
    }
}

fn session(place: &str) -> Value {
    json!({"session_id": place, "memory_input": visit(place)})
}

/// Gives the job's id.
async fn queue(user: &User<'_>, place: &str) -> String {
    user.post("process-and-commit?sync=false", session(place)).await["job_id"].as_str().unwrap().to_owned()
}

async fn completion(user: &User<'_>, job: &str) -> Value {
    let look = async || user.get(&format!("jobs/{job}")).await["job"].take();
    eventually(async || {
        tokio::time::sleep(std::time::Duration::from_millis(60)).await;
        !look().await["completed_at"].is_null()
    })
    .await;
    let job = look().await;
    assert_eq!(job["status"], "completed", "{job}");
    job
}
