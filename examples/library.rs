//! Stores a turn and recalls it, with no server.

use diffmem::{Config, Memory, Message, Question, Role, ThreadId, UserId};

#[tokio::main]
async fn main() -> diffmem::Result<()> {
    let folder = tempfile::tempdir()?;
    let config = Config::from_vars([("DATA_DIR", folder.path().to_string_lossy())])?;
    let memory = Memory::open(&config).await?;
    let user = UserId::new("example")?;

    let said = vec![Message::new(Role::User, "I bought an orange kayak yesterday.")];
    memory.add_turns(&user, &ThreadId::new("chat")?, said).await?;

    let recall = memory.retrieve(&user, Question::new("What colour is my kayak?")).await?;
    println!("{}", recall.text);
    memory.close().await;
    Ok(())
}
