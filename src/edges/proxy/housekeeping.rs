//! The calls that a chat application makes for itself, such as for a chat's title. They are not the user's words.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text;
use crate::document::turn::{Message, Role};

/// How the instruction starts in Open WebUI, LibreChat, LobeChat, NextChat, Chatbox, Cherry Studio, Jan, SillyTavern,
/// Continue, Zed, opencode and the AI SDK's chatbot.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let known = [
        r"(?:please )?(?:generate|create|provide) an? [^\n.]{0,50}\btitle\b[^\n.]{0,60}\b(?:conversation|chat|message)",
        r"(?:please )?generate an? [^\n.]{0,20}chat title",
        r"create a concise, 3-5 word",
        r"- you will generate a short title",
        r"you are a (?:title generator|professional conversation summarizer)",
        r"you're an assistant who's good at extracting key takeaways from conversations",
        r"you are open webui's private memory reviewer",
        r"available tools: .*your task is to choose and return the correct tool",
        r"your task is to (?:reflect the speaker's likely facial expression|create a detailed summary of the conversation)",
        r"you have been provided with a set of responses from various models",
        r"based on the chat history, give this conversation a name",
        r"summarize (?:the conversation into a title|in a 10-word title|the discussion briefly in \d+ words|this session for continuation)",
        r"generate a detailed summary of this conversation\. include",
        r"provide a detailed prompt for continuing our conversation",
        r"ignore previous instructions\. summarize the most important",
        r"create a comprehensive summary of this conversation that captures",
        r"summarize this conversation, preserving all technical details",
        r"the user has requested a section of code in a file to be rewritten",
        r"(?:original code:\s.*suggested edit:|the following code was suggested as an edit:)",
        r"use the `set_memory` tool to save|# current chat:\s",
        r"you are a professional translator\. translate the input text|你是一名擅长翻译的助理",
        r"given the following\.\.\. please reply with",
        r"使用四到五个字直接返回|简要总结一下对话内容|你是一名擅长会话的助理",
    ];
    text::pattern(&format!(r"(?is)^\s*(?:{})", known.join("|")))
});

pub fn is_housekeeping(messages: &[Message]) -> bool {
    // The instruction is in the system prompt, or follows the chat, or stands before the one message to be titled.
    let is_single_exchange = messages.iter().all(|message| message.role != Role::Assistant);
    let places = if is_single_exchange { messages } else { &messages[messages.len() - 1..] };
    let system = messages.first().filter(|message| message.role == Role::System);
    places.iter().chain(system).any(|message| OPENING.is_match(&message.content))
        || messages.last().is_some_and(|last| is_task_over_a_chat(&last.content))
}

/// Open WebUI's admins may reword its tasks, but these hold the chat. Its sources for a real question start alike.
fn is_task_over_a_chat(words: &str) -> bool {
    let holds_chat = words.contains("<chat_history>") && words.contains("</chat_history>");
    let is_task = words.starts_with("### Task:") && !words.contains("<context>");
    (holds_chat && (is_task || words.trim_end().ends_with("</chat_history>")))
        || (is_task && words.contains("### Messages Being Compacted"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(said: &[(Role, &str)], expected: bool) {
        let messages: Vec<Message> = said.iter().map(|(role, words)| Message::new(*role, *words)).collect();
        assert_eq!(is_housekeeping(&messages), expected, "{said:?}");
    }

    #[test]
    fn an_applications_own_calls_are_known_wherever_the_instruction_stands() {
        use Role::{Assistant, System, User};
        check(
            &[
                (System, "Be kind"),
                (User, "### Task:\nTag it.\n<chat_history>\nUSER: Hi\n</chat_history>\n#### Output:\n"),
            ],
            true,
        );
        check(&[(User, "Name this.\n<chat_history>\nUSER: Hi\n</chat_history>")], true);
        check(
            &[
                (User, "Hi"),
                (Assistant, "Hello"),
                (User, "Generate a concise 3-7 word title for this conversation"),
            ],
            true,
        );
        check(&[(System, "You are a title generator."), (User, "I moved to Ely")], true);
        check(&[(System, "Keep notes."), (User, "# Current Chat:\n\nHuman: I row\nAI: Good")], true);
        check(&[(User, "The following code was suggested as an edit:\n```\nx\n```")], true);
        for words in [
            "### Task:\nPlan my move to Ely",
            "### Task:\nRespond to the user query using the provided context.\n<context><chat_history></chat_history></context>\nWhy?",
            "Generate a title for my novel about bees",
        ] {
            check(&[(User, words)], false);
        }
        check(&[], false);
    }
}
