//! Speed and memory of the real server over HTTP, each as a ratio from one run. It reads `/proc`, so it needs Linux.
//!
//!     xz -dc memories.jsonl.xz | cargo bench --bench speed -- reads backlog proxy
//!     xz -dc long-chats.jsonl.xz | cargo bench --bench speed -- heavy
//!     cargo bench --bench speed -- writes busy users growth facts exports soak
//!
//! `docs/performance.md` describes each part.

mod backlog;
mod bare;
mod exports;
mod forgetting;
mod growth;
mod heavy;
mod measure;
mod proxy;
mod reads;
mod soak;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/integration/support/mod.rs"]
mod support;
mod users;
mod writes;

use self::support::App;

#[tokio::main]
async fn main() {
    let parts: Vec<String> = std::env::args().skip(1).filter(|part| part != "--bench").collect();
    for part in if parts.is_empty() { vec![String::new()] } else { parts } {
        match part.as_str() {
            "reads" => reads::run().await,
            "backlog" => backlog::run().await,
            "writes" => writes::cost().await,
            "busy" => writes::beside_reads().await,
            "users" => users::run(App::start(&[])).await,
            "users-embedded" => users::run(App::with_embedder(&[])).await,
            "growth" => growth::run().await,
            "heavy" => heavy::run(&[]).await,
            "heavy-embedded" => heavy::run(&support::embedder::settings()).await,
            "facts" => forgetting::of_facts().await,
            "proxy" => proxy::run().await,
            "exports" => exports::run(),
            "soak" => soak::run().await,
            reads::EMPTY_SERVER => reads::serve_nothing().await,
            _ => eprintln!("name the parts to run, as in `docs/performance.md`"),
        }
    }
}
