//! Speed and memory of the real server over HTTP, each as a ratio from one run. It reads `/proc`, so it needs Linux.
//!
//!     xz -dc memories.jsonl.xz | cargo bench --bench speed -- reads backlog
//!     cargo bench --bench speed -- writes busy users growth
//!
//! `docs/performance.md` describes each part.

mod backlog;
mod bare;
mod growth;
mod measure;
mod reads;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/integration/support/mod.rs"]
mod support;
mod users;
mod writes;

#[tokio::main]
async fn main() {
    let parts: Vec<String> = std::env::args().skip(1).filter(|part| part != "--bench").collect();
    for part in if parts.is_empty() { vec![String::new()] } else { parts } {
        match part.as_str() {
            "reads" => reads::run().await,
            "backlog" => backlog::run().await,
            "writes" => writes::cost().await,
            "busy" => writes::beside_reads().await,
            "users" => users::run().await,
            "growth" => growth::run().await,
            reads::EMPTY_SERVER => reads::serve_nothing().await,
            _ => eprintln!(
                "usage: cargo bench --bench speed -- [reads] [backlog] [writes] [busy] [users] [growth]"
            ),
        }
    }
}
