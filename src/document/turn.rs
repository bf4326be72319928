//! Messages and turns of a conversation, and the kinds of speaker.

use serde::{Deserialize, Serialize};

use crate::base::text;

/// Recalled text is framed by these, so that it is known when it comes back inside a conversation.
pub const RECALL_OPEN: &str = "<recalled_memory>";
pub const RECALL_CLOSE: &str = "</recalled_memory>";

/// The kind of speaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Any person.
    User,
    /// The agent that the person talks to.
    Assistant,
    /// Instructions to the agent. They are archived but not searched.
    System,
    /// What a tool returned to the agent.
    Tool,
    /// A document, or a speaker who is not known to be a person. Its words count as quoted.
    Other,
}

impl Role {
    /// The role that a label such as `Human` or `developer` names.
    pub(crate) fn named(label: &str) -> Option<Self> {
        Some(match text::fold(label).as_str() {
            "user" | "human" | "usuario" | "utente" | "utilisateur" | "benutzer" | "nutzer" | "用户" => {
                Self::User
            }
            "assistant" | "ai" | "ai assistant" | "bot" | "chatbot" | "model" | "chatgpt" | "asistente"
            | "assistente" | "assistent" | "助手" => Self::Assistant,
            "system" | "developer" => Self::System,
            "tool" | "function" => Self::Tool,
            _ => return None,
        })
    }

    /// The role that a message's `role` names, in any framework's spelling, such as `toolResult` or `AIMessage`.
    pub(crate) fn of_message(role: &str) -> Option<Self> {
        let letters = text::fold(role).replace([' ', '_'], "");
        let letters = letters.strip_suffix("chunk").unwrap_or(&letters);
        let letters = letters.strip_suffix("message").unwrap_or(letters);
        let about_a_tool = ["tool", "function", "mcptool", "mcp"].iter().any(|tool| {
            let rest = letters.strip_prefix(tool).map(|rest| rest.trim_end_matches('s'));
            let ending = rest.map(|rest| rest.strip_prefix("call").unwrap_or(rest));
            matches!(ending, Some("" | "result" | "response" | "output" | "return" | "use" | "error"))
        });
        match letters {
            _ if about_a_tool => Some(Self::Tool),
            "ipython" | "observation" | "environment" | "bashexecution" => Some(Self::Tool),
            "userinput" => Some(Self::User),
            "modeloutput" | "gpt" => Some(Self::Assistant),
            "other" => Some(Self::Other),
            "systeminput" | "summary" | "compactionsummary" | "branchsummary" => Some(Self::System),
            _ => Self::named(role).or_else(|| Self::named(letters)),
        }
    }

    /// Whether its words may well be a person's, so that they are read whole and found by their meaning.
    pub(crate) fn is_by_people(self) -> bool {
        matches!(self, Self::User | Self::Other)
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::User => "User",
            Self::Assistant => "Assistant",
            Self::System => "System",
            Self::Tool => "Tool",
            Self::Other => "Other",
        }
    }
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The kind of speaker.
    pub role: Role,
    /// The speaker's name, where several people talk.
    pub name: Option<String>,
    /// What was said.
    pub content: String,
    /// The caller's id for the message.
    pub id: Option<String>,
    /// When it was said, in the caller's own spelling.
    pub timestamp: Option<String>,
}

impl Message {
    /// A message with no name, id or time.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, name: None, content: content.into(), id: None, timestamp: None }
    }
}

/// A turn as it stands in a transcript file.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub role: Role,
    pub name: Option<String>,
    pub text: String,
    /// For each line of the text, its number in the file, from 1.
    pub lines: Vec<usize>,
}

impl Turn {
    pub fn new(role: Role, name: Option<String>) -> Self {
        Self { role, name, text: String::new(), lines: Vec::new() }
    }

    pub fn push(&mut self, number: usize, line: &str) {
        if !self.lines.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(line);
        self.lines.push(number);
    }

    /// The speaker as shown. A named assistant is never mistaken for a person.
    pub fn speaker(&self) -> String {
        match (&self.name, self.role) {
            (Some(name), Role::User) => name.clone(),
            (Some(name), role) => format!("{} ({name})", role.label()),
            (None, role) => role.label().to_owned(),
        }
    }

    /// The first and last line in the file of a byte range of the text.
    pub fn line_span(&self, range: std::ops::Range<usize>) -> [usize; 2] {
        let line = |at: usize| {
            let before = self.text.as_bytes()[..at].iter().filter(|&&byte| byte == b'\n').count();
            self.lines.get(before).copied().unwrap_or_default()
        };
        [line(range.start), line(range.end.saturating_sub(1).max(range.start))]
    }

    /// Cuts the turn into pieces of at most `limit` bytes.
    pub fn split(&self, limit: usize) -> Vec<Self> {
        let mut first = 0;
        let pieces = text::chunks(&self.text, limit).into_iter().map(|chunk| {
            let breaks = chunk.matches('\n').count();
            let lines = self.lines[first..=first + breaks].to_vec();
            first += breaks;
            Self { role: self.role, name: self.name.clone(), text: chunk.to_owned(), lines }
        });
        pieces.collect()
    }
}
