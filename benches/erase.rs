//! What an erasure costs the other users: their reads and writes while it runs, against the same with none running.
//!
//!     cargo bench --bench erase

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use diffmem::{Config, Forget, Memory, NewFact, NewSession, Question, SessionId, UserId};
use futures_util::{StreamExt, TryStreamExt};

const USERS: usize = 1000;
const SESSIONS: usize = 10;
const QUIET: Duration = Duration::from_secs(5);

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn user(number: usize) -> Result<UserId> {
    Ok(UserId::new(format!("user-{number}"))?)
}

fn words(count: usize) -> String {
    let word = |_| (0..6).map(|_| fastrand::lowercase()).collect::<String>();
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

/// Two commits a session, as with a model.
async fn fill(memory: &Memory, user: UserId) -> Result<()> {
    memory.add_facts(&user, vec![NewFact::new("Locker word is quillfern")], None).await?;
    for number in 0..SESSIONS {
        let id = SessionId::new(format!("s{number}"))?;
        memory.process_and_commit(&user, NewSession::new(id.clone(), words(100))).await?.wait().await?;
        let mut theirs = NewFact::new(words(6));
        theirs.entity = Some(format!("Person {}", number % 4));
        memory.add_facts(&user, vec![NewFact::new(words(6)), theirs], Some(id)).await?;
    }
    Ok(())
}

/// The sorted times of one caller's reads or writes, for other users than those who are erased.
async fn keep_busy(memory: Memory, writes: bool, is_over: Arc<AtomicBool>) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    while !is_over.load(Ordering::Relaxed) {
        let (user, started) = (user(fastrand::usize(USERS / 2..USERS))?, Instant::now());
        if writes {
            let session = NewSession::new(SessionId::new(words(2))?, words(100));
            memory.process_and_commit(&user, session).await?.wait().await?;
        } else {
            memory.retrieve(&user, Question::new(words(3))).await?;
        }
        times.push(started.elapsed());
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    times.sort();
    Ok(times)
}

async fn beside(memory: &Memory, name: &str, work: impl Future<Output = Result<()>>) -> Result<()> {
    let (is_over, started) = (Arc::new(AtomicBool::new(false)), Instant::now());
    let callers =
        [false, true].map(|writes| tokio::spawn(keep_busy(memory.clone(), writes, is_over.clone())));
    work.await?;
    print!("| {name} | {:.1?} |", started.elapsed());
    is_over.store(true, Ordering::Relaxed);
    for caller in callers {
        let times = caller.await??;
        print!(" {:.1?} | {:.1?} |", times[times.len() / 2], times[times.len() - 1]);
    }
    println!();
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let settings = [
        ("DATA_DIR", &*folder.path().to_string_lossy()),
        ("REPACK_AFTER_OBJECTS", "0"),
        ("RECALL_EMBEDDER", "none"),
    ];
    let memory = Memory::open(&Config::from_vars(settings)?).await?;
    let users = futures_util::stream::iter(0..USERS).map(user);
    users.try_for_each_concurrent(8, |user| fill(&memory, user)).await?;
    let forget = async |number| {
        memory.forget(&user(number)?, Forget::text("quillfern")).await?.wait().await?;
        Ok(())
    };
    let nothing = async || {
        tokio::time::sleep(QUIET).await;
        Ok(())
    };
    println!("| Meanwhile | It took | Read, median | Longest | Write, median | Longest |");
    beside(&memory, "Nothing", nothing()).await?;
    beside(&memory, "Forget, all objects loose", forget(0)).await?;
    beside(&memory, "Repack", async { Ok(memory.repack().await.map(|done| eprintln!("{done:?}"))?) }).await?;
    beside(&memory, "Nothing, packed", nothing()).await?;
    beside(&memory, "Forget, packed", forget(1)).await?;
    beside(&memory, "Delete, packed", async {
        Ok(memory.delete_user(&user(2)?).await?.wait().await.map(drop)?)
    })
    .await
}
