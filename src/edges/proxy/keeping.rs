//! Storing an exchange beside the provider's work, so that the answer's first bytes wait for no write.

use std::sync::{Arc, OnceLock};

use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::Exchange;
use crate::agents::turns::resent_chats::Chat;
use crate::base::error::Error;
use crate::{Memory, Message, Role};

/// The person's turns are stored whatever becomes of this.
pub struct Keeping {
    answer: oneshot::Sender<String>,
    task: JoinHandle<()>,
    failure: Arc<OnceLock<String>>,
}

impl Keeping {
    pub(super) fn start(memory: &Memory, exchange: &Exchange, chat: Vec<Message>) -> Self {
        let (answer, answered) = oneshot::channel::<String>();
        let (memory, user) = (memory.clone(), exchange.user.clone());
        let (thread, metadata) = (exchange.thread.clone(), exchange.metadata.clone());
        let store = async move {
            let chat = Chat { messages: own_words(chat), thread, metadata: metadata.clone() };
            let (thread, id) = memory.add_resent_chat(&user, chat).await?;
            let words = answered
                .await
                .map(|words| Message::new(Role::Assistant, words).own_words())
                .unwrap_or_default();
            if id.is_some() && !words.trim().is_empty() {
                let answer = Message { id, ..Message::new(Role::Assistant, words) };
                memory.add_turns_with(&user, &thread, vec![answer], metadata).await?;
            }
            Ok::<_, Error>(())
        };
        let failure = Arc::new(OnceLock::new());
        let noted = failure.clone();
        let logged = async move {
            if let Err(error) = store.await {
                tracing::error!(%error, "an exchange was not stored");
                noted.get_or_init(|| format!("the exchange was not stored: {error}"));
            }
        };
        Self { answer, task: tokio::spawn(logged.in_current_span()), failure }
    }

    /// Why storing has failed, if it has by now.
    pub fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }

    /// Stores as much of the answer as there is. It goes on whether or not the task is waited for.
    pub fn end(self, answer: &str) -> JoinHandle<()> {
        // The task has ended already if the person's turns could not be stored.
        let _ = self.answer.send(answer.to_owned());
        self.task
    }
}

/// Without what a program has put into them.
pub(super) fn own_words(chat: Vec<Message>) -> Vec<Message> {
    let own = |message: Message| Message {
        name: message.name.clone(),
        ..Message::new(message.role, message.own_words().trim())
    };
    chat.into_iter().map(own).filter(|message| !message.content.is_empty()).collect()
}
