//! A chat in the terminal, with the snapshot tools. It is a client of the proxy, and stores its own thread.

mod tools;

use axum::http::{HeaderValue, Method};
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};

use crate::agents::turns::preferences;
use crate::base::text;
use crate::edges::client::{Answer, Api, Call, CallError, encoded, succeeded};
use crate::edges::http::InProcess;
use crate::model::Streamed;
use crate::{Config, Error, Memory, ThreadId, UserId};

/// Only what was said is kept between turns, so trimming can never part a tool's call from its result.
const HISTORY: usize = 40;
const TOOL_ROUNDS: usize = 6;

type Result<T> = std::result::Result<T, CallError>;

struct Chat<'a, A, W> {
    api: &'a A,
    user: &'a UserId,
    output: W,
    thread: ThreadId,
    history: Vec<Value>,
    /// Until the provider refuses a request with them and takes it without.
    has_tools: bool,
}

/// Chats until `exit`, `quit` or the end of the input, as `user` or else `USER_ID`. `reset` starts a new thread.
pub async fn chat(
    memory: &Memory,
    config: &Config,
    user: Option<&UserId>,
    input: impl AsyncBufRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> crate::Result<()> {
    let api = InProcess::as_owner(memory.clone(), config)?;
    converse(&api, user.unwrap_or(&config.chat.user), config.chat.thread.clone(), input, output).await
}

/// `thread` is one to go on with.
pub async fn converse(
    api: &impl Api,
    user: &UserId,
    thread: Option<ThreadId>,
    mut input: impl AsyncBufRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> crate::Result<()> {
    let goes_on = thread.is_some();
    let thread = thread.map_or_else(new_thread, Ok)?;
    let mut chat = Chat { api, user, output, thread, history: Vec::new(), has_tools: true };
    chat.show(&format!("Chatting as {user}. Type exit to leave, or reset for a new thread.\n")).await?;
    if goes_on && let Err(failure) = chat.replay().await {
        chat.show(&format!("Warning: {failure}\n")).await?;
    }
    loop {
        chat.show("> ").await?;
        let mut line = Vec::new();
        let is_over = input.read_until(b'\n', &mut line).await? == 0;
        let Ok(line) = text::encoding::read(&line) else {
            chat.show("Error: that line is not UTF-8 text, and was not stored\n").await?;
            continue;
        };
        let ending = match line.trim().to_lowercase().trim_start_matches('/') {
            "exit" | "quit" => return Ok(()),
            "" if is_over => return chat.show("\n").await,
            "" => continue,
            "reset" => {
                (chat.thread, chat.history) = (new_thread()?, Vec::new());
                "This is a new thread. The memory stays.".into()
            }
            _ => chat
                .turn(line.trim())
                .await
                .err()
                .map(|failure| format!("Error: {failure}"))
                .unwrap_or_default(),
        };
        chat.show(&format!("{ending}\n")).await?;
    }
}

fn new_thread() -> crate::Result<ThreadId> {
    ThreadId::new(format!("memory_diff_thread_{}", uuid::Uuid::new_v4().simple()))
}

impl<A: Api, W: AsyncWrite + Unpin> Chat<'_, A, W> {
    async fn show(&mut self, words: &str) -> crate::Result<()> {
        self.output.write_all(words.as_bytes()).await?;
        self.output.flush().await.map_err(Error::from)
    }

    /// The thread as it is stored, so with its credentials masked.
    async fn stored_messages(&self) -> Result<Vec<Value>> {
        let route = format!("threads/{}", encoded(self.thread.as_str()));
        let reply = self.api.ask(Call::to(self.user, Method::GET, &route)).await?;
        let all = reply["messages"].as_array().map_or(&[][..], Vec::as_slice);
        Ok(all[all.len().saturating_sub(HISTORY)..].to_vec())
    }

    async fn replay(&mut self) -> Result<()> {
        self.history = self.stored_messages().await?;
        let line = |message: &Value| {
            let speaker = if message["role"] == "user" { "User" } else { "Assistant" };
            format!("{speaker}: {}\n", message["content"].as_str().unwrap_or_default())
        };
        Ok(self.show(&self.history.iter().map(line).collect::<String>()).await?)
    }

    /// The user's words are stored before any model is asked.
    async fn turn(&mut self, typed: &str) -> Result<()> {
        let mut said = json!({"role": "user", "content": typed});
        let stored = self.store(&said).await?;
        if stored["secrets_masked"] != 0 {
            said = self.stored_messages().await?.pop().unwrap_or_default();
            self.show(&format!("Credentials masked: {}.\n", stored["secrets_masked"])).await?;
        }
        let words = said["content"].as_str().unwrap_or_default().to_owned();
        self.history.push(said);
        self.history.drain(..self.history.len().saturating_sub(HISTORY));
        // It is the memory's own word, and would come back as the assistant's if it were stored.
        if words.contains(' ')
            && let Some(favourite) = tools::preference(self.api, self.user, &words).await?
        {
            return Ok(self.show(&favourite).await?);
        }
        let models = self.api.ask(Call::to(self.user, Method::GET, "v1/models")).await?;
        let Some(model) = models["data"][0]["id"].as_str() else {
            let asked = json!({"conversation": self.history, "in_prompt": true});
            let recall = self.api.ask(Call::to(self.user, Method::POST, "retrieve").json(&asked)).await?;
            let shown = format!(
                "Noted. There is no answer, since no model is set.\n{}",
                recall["text"].as_str().unwrap_or_default()
            );
            return Ok(self.show(shown.trim_end()).await?);
        };
        let just_stated = stored["preferences"].as_array().into_iter().flatten().filter_map(|new| {
            Some(format!(
                "\nJust stated: {}",
                preferences::sentence(new["key"].as_str()?, new["value"].as_str()?)
            ))
        });
        let once = preferences::cuisine_for_now(&words)
            .map(|it| format!("\nFor this answer only, the cuisine is {it}."));
        let answer = self.answer(model, &just_stated.chain(once).collect::<String>()).await?;
        self.history.push(answer.clone());
        self.store(&answer).await.map(drop)
    }

    async fn store(&mut self, message: &Value) -> Result<Value> {
        let turns = json!({"thread_id": self.thread, "messages": [message]});
        let stored = self.api.ask(Call::to(self.user, Method::POST, "turns").json(&turns)).await?;
        for warning in stored["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            self.show(&format!("Warning: {warning}\n")).await?;
        }
        Ok(stored)
    }

    async fn answer(&mut self, model: &str, notes: &str) -> Result<Value> {
        let system = json!({"role": "system", "content": format!("{}{notes}", include_str!("chat.txt"))});
        let mut messages = [&[system], self.history.as_slice()].concat();
        for _ in 0..TOOL_ROUNDS {
            let mut request = json!({"model": model, "messages": messages, "stream": true});
            let bare = request.clone();
            request["tools"] = tools::definitions();
            let answer = match self.stream(if self.has_tools { &request } else { &bare }).await {
                Err(failure) if failure.code == "refused" && self.has_tools => {
                    self.stream(&bare).await.inspect(|_| self.has_tools = false)?
                }
                answer => answer?,
            };
            if answer.calls().next().is_none() {
                return Ok(answer.message());
            }
            messages.push(answer.message());
            for call in answer.calls() {
                let result = tools::run(self.api, self.user, &call["function"]).await;
                let content = result.unwrap_or_else(|failure| format!("Error: {failure}"));
                messages.push(json!({"role": "tool", "tool_call_id": call["id"], "content": content}));
            }
        }
        Err(CallError::new("model_failed", "the model kept calling tools, and gave no answer"))
    }

    /// Shows the words as they come.
    async fn stream(&mut self, request: &Value) -> Result<Streamed> {
        let mut call = Call::to(self.user, Method::POST, "v1/chat/completions").json(request);
        call.headers.insert("x-diffmem-store", HeaderValue::from_static("false"));
        let (parts, body) = self.api.open(call).await?.into_parts();
        let broken =
            |cause: axum::Error| CallError::new("model_failed", format!("the answer broke off: {cause}"));
        if !parts.status.is_success() {
            let code =
                if [400, 404, 422].contains(&parts.status.as_u16()) { "refused" } else { "model_failed" };
            let bytes = axum::body::to_bytes(body, usize::MAX).await.map_err(broken)?;
            let why = succeeded(Answer::from_parts(parts, bytes)).err().map(|failure| failure.detail);
            return Err(CallError::new(code, why.unwrap_or_default()));
        }
        let (mut chunks, mut answer, mut shown) =
            (body.into_data_stream(), Streamed::default(), String::new());
        loop {
            let chunk = chunks.try_next().await.map_err(broken)?;
            match &chunk {
                Some(bytes) => answer.read(bytes),
                None => answer.end(),
            }
            let words = answer.words().to_owned();
            self.show(words.strip_prefix(&shown).unwrap_or(&words)).await?;
            shown = words;
            if chunk.is_none() {
                return answer
                    .error
                    .take()
                    .map_or(Ok(answer), |why| Err(CallError::new("model_failed", why)));
            }
        }
    }
}
