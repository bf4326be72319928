//! A chat in the terminal, with memory and the snapshot tools.

mod tools;

use serde_json::json;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};

use crate::agents::retrieval::Question;
use crate::agents::turns::preferences;
use crate::base::error::{Error, Result};
use crate::base::ids::{ThreadId, UserId};
use crate::config::Config;
use crate::document::turn::{Message, Role};
use crate::memory::{Memory, unless_unknown};
use crate::model::{Format, Metered, Reply, Request, lenient};

/// Only what was said is kept between turns, so trimming can never part a tool's call from its result.
const HISTORY: usize = 40;
const TOOL_ROUNDS: usize = 6;

struct Chat<'a> {
    memory: &'a Memory,
    user: &'a UserId,
    thread: ThreadId,
    history: Vec<Message>,
}

/// Chats until `exit`, `quit` or the end of the input, as `user` or else `USER_ID`. `reset` starts a new thread.
pub async fn chat(
    memory: &Memory,
    config: &Config,
    user: Option<&UserId>,
    mut input: impl AsyncBufRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> Result<()> {
    let user = user.unwrap_or(&config.chat.user);
    let mut chat = Chat {
        memory,
        user,
        thread: config.chat.thread.clone().map_or_else(new_thread, Ok)?,
        history: Vec::new(),
    };
    let mut shown = format!("Chatting as {user}. Type exit to leave, or reset for a new thread.\n");
    if config.chat.thread.is_some() {
        chat.history = memory
            .thread(user, &chat.thread)
            .await
            .inspect_err(|error| shown.push_str(&format!("Warning: {error}\n")))
            .unwrap_or_default();
        chat.history.drain(..chat.history.len().saturating_sub(HISTORY));
        shown.extend(
            chat.history.iter().map(|message| format!("{}: {}\n", message.role.label(), message.content)),
        );
    }
    loop {
        output.write_all(format!("{shown}> ").as_bytes()).await?;
        output.flush().await?;
        let mut line = Vec::new();
        let is_over = input.read_until(b'\n', &mut line).await? == 0;
        let Ok(line) = crate::base::text::encoding::read(&line) else {
            shown = "Error: that line is not UTF-8 text, and was not stored\n".into();
            continue;
        };
        let words = line.trim();
        shown = match words.to_lowercase().trim_start_matches('/') {
            "exit" | "quit" => return Ok(()),
            "" if is_over => return Ok(output.write_all(b"\n").await?),
            "" => String::new(),
            "reset" => {
                (chat.thread, chat.history) = (new_thread()?, Vec::new());
                "This is a new thread. The memory stays.\n".into()
            }
            _ => chat.turn(words).await.unwrap_or_else(|error| format!("Error: {error}")) + "\n",
        };
    }
}

fn new_thread() -> Result<ThreadId> {
    ThreadId::new(format!("memory_diff_thread_{}", uuid::Uuid::new_v4().simple()))
}

impl Chat<'_> {
    /// The user's words are stored before any model is asked.
    async fn turn(&mut self, words: &str) -> Result<String> {
        let mut masker = self.memory.masker();
        let mut said = Message::new(Role::User, words);
        masker.mask(&mut said.content);
        let words = &said.content.clone();
        self.history.push(said.clone());
        self.history.drain(..self.history.len().saturating_sub(HISTORY));
        let recall = unless_unknown(
            self.memory.retrieve(self.user, Question::from_conversation(self.history.clone())).await,
        )?;
        let recalled = recall.map(|recall| recall.text).unwrap_or_default();
        let stored = self.memory.add_turns(self.user, &self.thread, vec![said]).await?;
        let mut warnings: String =
            stored.warnings.iter().map(|warning| format!("Warning: {warning}\n")).collect();
        if masker.count() > 0 {
            warnings.push_str(&format!("Credentials masked: {}.\n", masker.count()));
        }
        let answer = match (
            self.memory.threads.asked_preference(self.user, words).await,
            self.memory.models.main(self.user),
        ) {
            // It is the memory's own word, and would come back as the assistant's if it were stored.
            (Some(key), _) => {
                return Ok(warnings + &tools::preference(self.memory, self.user, &key).await?);
            }
            (None, Ok(model)) => {
                let notes = stored
                    .preferences
                    .iter()
                    .map(|new| format!("Just stated: {}", preferences::sentence(&new.key, &new.value)));
                let once = preferences::cuisine_for_now(words)
                    .map(|cuisine| format!("For this answer only, the cuisine is {cuisine}."));
                self.answer(&model, [recalled].into_iter().chain(notes).chain(once).collect()).await?
            }
            (None, Err(why)) => {
                return Ok(format!("{warnings}Noted. There is no answer, since {why}.\n{recalled}")
                    .trim_end()
                    .to_owned());
            }
        };
        self.history.push(Message::new(Role::Assistant, &answer));
        let stored = self
            .memory
            .add_turns(self.user, &self.thread, vec![Message::new(Role::Assistant, &answer)])
            .await?;
        warnings.extend(stored.warnings.iter().map(|warning| format!("Warning: {warning}\n")));
        Ok(warnings + &answer)
    }

    async fn answer(&self, model: &Metered, notes: Vec<String>) -> Result<String> {
        let system = json!({"role": "system", "content": format!("{}\n{}", include_str!("chat.txt"), notes.join("\n"))});
        let said =
            self.history.iter().map(|message| json!({"role": message.role, "content": message.content}));
        let mut request = Request {
            step: "chat",
            messages: [system].into_iter().chain(said).collect(),
            format: Format::Text,
            bounds: Vec::new(),
        };
        for round in 1..=TOOL_ROUNDS {
            request.format =
                Format::Tools { tools: tools::definitions(), withheld: round == TOOL_ROUNDS, needed: false };
            let read = |reply: &Reply| {
                let calls: Vec<_> = reply
                    .calls
                    .iter()
                    .map(|call| (call.id.clone(), call.name.clone(), call.arguments.clone()))
                    .collect();
                let words = if calls.is_empty() { lenient::answer(&reply.text)? } else { "" };
                Ok((words.to_owned(), calls, reply.message.clone()))
            };
            let (words, calls, message) = model.converse(&request, read).await?;
            if calls.is_empty() {
                return Ok(words);
            }
            request.messages.push(message);
            for (id, name, arguments) in calls {
                let result = tools::run(self.memory, self.user, &name, &arguments)
                    .await
                    .unwrap_or_else(|error| format!("Error: {error}"));
                request.messages.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
            }
        }
        Err(Error::Model("the model kept calling tools, and gave no answer".into()))
    }
}
