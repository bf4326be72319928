//! The ways in which a call fails, whose fault each is, and what cures it.

use std::time::Duration;

use crate::base::backoff::{doubling, jittered};

const FIRST_BACKOFF: Duration = Duration::from_millis(400);
const LONGEST_BACKOFF: Duration = Duration::from_secs(20);
/// A provider that asks for a longer wait gets a failed job instead, so that the user's queue moves on.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

// What providers' errors say, in lower case.
const TOO_LONG: [&str; 7] = [
    "context length",
    "context_length",
    "context size",
    "context window",
    "prompt is too long",
    "request too large",
    "exceeds the maximum number of tokens",
];
const FILTERED: [&str; 3] = ["content_filter", "content_policy", "was flagged"];
const OUT_OF_CREDIT: [&str; 2] = ["insufficient_quota", "credit balance"];
const REPLY_TOO_LONG: [&str; 1] = ["output limit was reached"];
/// llama.cpp's slots share one context, and all fail when they fill it together.
const SHARED_CONTEXT_FULL: [&str; 1] = ["context size has been exceeded"];

const ENLARGE: &str = "Give the model a context of 16,384 tokens (Ollama: OLLAMA_CONTEXT_LENGTH) and run \
    `diffmem reprocess --all`; or, if it has 4,096 or more, set LLM_CONTEXT_TOKENS to its size";
const LENGTHEN: &str =
    "Raise LLM_MAX_TOKENS, or enlarge the model's context and run `diffmem reprocess --all`";
const CHECK_THE_ADDRESS: &str =
    "Check the provider's address, with its http:// or https:// and any /v1, and that it is running";
const ANOTHER_MODEL: &str = "Try another model";

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("HTTP {status}: {message}{}", retry_after.map(|wait| format!(" (retry after {wait:.0?})")).unwrap_or_default())]
    Refused { status: u16, message: String, retry_after: Option<Duration> },
    #[error("the connection failed: {0}")]
    Network(String),
    #[error("it timed out after {0:?}")]
    TimedOut(Duration),
    #[error("the endpoint's reply is not JSON")]
    NotJson,
    /// Another try may do better.
    #[error("{0}")]
    Unusable(String),
    #[error("the model refused: {0}")]
    Declined(String),
    #[error("the provider's content filter stopped the reply")]
    Filtered,
    #[error("the reply was cut off at the model's length limit")]
    ReplyCut,
    #[error("the provider cut the prompt to {0} tokens")]
    PromptCut(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// Any request would fail now.
    Provider,
    /// This request will always fail.
    Request,
    /// Only another request can tell.
    Unclear,
}

/// What a caller can do about a failure.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub blame: Blame,
    pub cure: &'static str,
}

impl ProviderError {
    /// For the log and `/health`, which must not hold a provider's message, since that may repeat the prompt.
    pub fn kind(&self) -> String {
        match self {
            Self::Refused { status, .. } => return format!("HTTP {status}"),
            Self::Network(_) => "connection",
            Self::TimedOut(_) => "timeout",
            Self::NotJson | Self::Unusable(_) => "unusable reply",
            Self::Declined(_) | Self::Filtered => "refusal",
            Self::ReplyCut => "reply cut",
            Self::PromptCut(_) => "prompt cut",
        }
        .to_owned()
    }

    /// Whether the provider's message holds one of these, which are in lower case.
    pub fn names(&self, words: &[&str]) -> bool {
        let Self::Refused { message, .. } = self else { return false };
        let message = message.to_lowercase();
        words.iter().any(|word| message.contains(word))
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    pub fn fault(&self) -> Fault {
        let (blame, cure) = match self {
            Self::Refused { status, .. } => self.refusal(*status),
            Self::Network(_) | Self::NotJson => (Blame::Unclear, CHECK_THE_ADDRESS),
            Self::TimedOut(_) => (Blame::Unclear, "If the model is slow, raise LLM_TIMEOUT_SECONDS"),
            Self::Unusable(_) => (Blame::Unclear, "If it keeps happening, try a more capable model"),
            Self::Declined(_) | Self::Filtered => (Blame::Request, ANOTHER_MODEL),
            Self::ReplyCut => (Blame::Request, LENGTHEN),
            Self::PromptCut(_) => (Blame::Request, ENLARGE),
        };
        Fault { blame, cure }
    }

    fn refusal(&self, status: u16) -> (Blame, &'static str) {
        match status {
            _ if self.is_from_crowding() => {
                (Blame::Unclear, "Lower LLM_CONCURRENCY, or enlarge the model's context")
            }
            _ if self.names(&REPLY_TOO_LONG) => (Blame::Request, LENGTHEN),
            _ if status == 413 || self.names(&TOO_LONG) => (Blame::Request, ENLARGE),
            _ if self.names(&FILTERED) => (Blame::Request, ANOTHER_MODEL),
            402 if self.names(&["max_tokens"]) => (Blame::Provider, "Add credit, or lower LLM_MAX_TOKENS"),
            _ if status == 402 || self.names(&OUT_OF_CREDIT) => {
                (Blame::Provider, "Add credit to the account")
            }
            404 if self.names(&["deploymentnotfound"]) => {
                (Blame::Provider, "Set AZURE_OPENAI_DEPLOYMENT to the name of your deployment")
            }
            401 | 403 => {
                (Blame::Unclear, "Check the API key, and that it may use this model from this machine")
            }
            429 => {
                (Blame::Provider, "If it keeps happening, lower LLM_CONCURRENCY or raise the account's limit")
            }
            503 | 529 => (Blame::Provider, "See whether the provider is up and has room"),
            _ if self.names(&["tool"]) => {
                (Blame::Unclear, "Use a model that can call tools (RETRIEVAL_MODEL)")
            }
            404 | 405 => (Blame::Unclear, "Check the model's name, and that the address ends as in /v1"),
            500.. => (Blame::Unclear, "See the provider's status page or log"),
            _ => (Blame::Unclear, "Check the model's name and the API key"),
        }
    }

    /// Whether other calls in flight may have caused it.
    pub fn is_from_crowding(&self) -> bool {
        self.names(&SHARED_CONTEXT_FULL)
    }

    /// Whether the provider itself seems to be down, for all that one call can tell.
    pub fn is_outage(&self) -> bool {
        let was_answered = matches!(self, Self::Unusable(_) | Self::Refused { status: 400 | 422, .. });
        match self.fault().blame {
            Blame::Provider => true,
            Blame::Unclear => !was_answered,
            Blame::Request => false,
        }
    }

    /// How long to wait before the next attempt; `None` if another would be pointless.
    pub fn wait_after(&self, attempts: u32) -> Option<Duration> {
        let backoff = jittered(doubling(FIRST_BACKOFF, LONGEST_BACKOFF, attempts));
        match self {
            _ if self.fault().blame == Blame::Request || self.names(&OUT_OF_CREDIT) => None,
            Self::Refused { status: 408 | 409 | 425 | 429 | 500.., retry_after, .. } => {
                Some(retry_after.unwrap_or(backoff)).filter(|wait| *wait <= LONGEST_WAIT)
            }
            Self::Network(_) | Self::NotJson => Some(backoff),
            Self::TimedOut(_) | Self::Unusable(_) => Some(Duration::ZERO),
            _ => None,
        }
    }
}
