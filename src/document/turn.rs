//! Turns of a conversation, and whose words their lines are.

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
        let letters = letters.strip_suffix("message").unwrap_or(&letters);
        let about_a_tool = ["tool", "function", "mcptool", "mcp"].iter().any(|tool| {
            let rest = letters.strip_prefix(tool).map(|rest| rest.trim_end_matches('s'));
            let ending = rest.map(|rest| rest.strip_prefix("call").unwrap_or(rest));
            matches!(ending, Some("" | "result" | "response" | "output" | "return" | "use" | "error"))
        });
        match letters {
            _ if about_a_tool => Some(Self::Tool),
            "ipython" | "observation" | "environment" | "bashexecution" => Some(Self::Tool),
            "reasoning" | "thinking" => Some(Self::Assistant),
            "summary" | "compactionsummary" | "branchsummary" => Some(Self::System),
            _ => Self::named(role).or_else(|| Self::named(letters)),
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::User => "User",
            Self::Assistant => "Assistant",
            Self::System => "System",
            Self::Tool => "Tool",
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

/// Whose words a stretch of a turn holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Voice {
    Person,
    Quoted,
    Machine,
    Recalled,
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

    /// The turn's stretches: the speaker's own words, mail that they quote, and recalled memory.
    pub fn voices(&self) -> Vec<(Voice, Self)> {
        let own = if self.role == Role::User { Voice::Person } else { Voice::Machine };
        let mut stretches: Vec<(Voice, Self)> = Vec::new();
        let mut add = |voice: Voice, number: usize, words: &str| match stretches.last_mut() {
            Some((last, turn)) if *last == voice || words.trim().is_empty() => turn.push(number, words),
            _ if words.trim().is_empty() => {}
            _ => {
                let mut turn = Self::new(self.role, self.name.clone());
                turn.push(number, words);
                stretches.push((voice, turn));
            }
        };
        let last_close = self.text.rfind(RECALL_CLOSE).unwrap_or_default();
        let (mut recalled, mut forwarded, mut offset) = (false, false, 0);
        for (line, &number) in self.text.split('\n').zip(&self.lines) {
            forwarded |= !recalled && opens_earlier_mail(line);
            let quoted = own == Voice::Person && (forwarded || line.trim_start().starts_with('>'));
            let spoken = if quoted { Voice::Quoted } else { own };
            let mut rest = line;
            while let Some((before, after)) =
                rest.split_once(if recalled { RECALL_CLOSE } else { RECALL_OPEN })
            {
                // A frame that is never closed is just text.
                if !recalled && offset + line.len() - after.len() > last_close {
                    break;
                }
                add(if recalled { Voice::Recalled } else { spoken }, number, before);
                (recalled, rest) = (!recalled, after);
            }
            add(if recalled { Voice::Recalled } else { spoken }, number, rest);
            offset += line.len() + 1;
        }
        stretches
    }

    /// The turn without any memory that was recalled into it.
    pub fn without_recalled(&self) -> Vec<Self> {
        if !self.text.contains(RECALL_OPEN) {
            return vec![self.clone()];
        }
        self.voices()
            .into_iter()
            .filter(|(voice, _)| *voice != Voice::Recalled)
            .map(|(_, turn)| turn)
            .collect()
    }
}

/// Whether all that follows this line is an earlier mail.
pub fn opens_earlier_mail(line: &str) -> bool {
    let line = line.trim();
    let is_rule = line.starts_with("--") && line.ends_with("--");
    is_rule && matches!(text::fold(line).as_str(), "original message" | "forwarded message")
}
