//! Putting a chat completion together from its bytes, whether it comes as events or as one JSON object.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::client::usage;
use super::{Usage, lenient};
use crate::base::text;

/// Of the first choice.
#[derive(Default)]
pub struct Streamed {
    /// The line that has not ended yet, or all of a reply that is no stream.
    unread: Vec<u8>,
    /// `None` until its first byte.
    is_whole_json: Option<bool>,
    content: String,
    reasoning: String,
    /// By their index.
    calls: BTreeMap<u64, Value>,
    pub usage: Usage,
    /// What the provider reported in the middle of its reply.
    pub error: Option<String>,
}

impl Streamed {
    pub fn read(&mut self, bytes: &[u8]) {
        self.is_whole_json =
            self.is_whole_json.or(bytes.trim_ascii_start().first().map(|first| *first == b'{'));
        let last_line_end =
            bytes.iter().rposition(|byte| *byte == b'\n').filter(|_| self.is_whole_json == Some(false));
        let (ended, open) = bytes.split_at(last_line_end.map_or(0, |at| at + 1));
        if !ended.is_empty() {
            self.unread.extend(ended);
            self.end();
        }
        self.unread.extend(open);
    }

    /// Reads what is left.
    pub fn end(&mut self) {
        let unread = std::mem::take(&mut self.unread);
        let unread = String::from_utf8_lossy(&unread);
        if self.is_whole_json == Some(true) {
            self.take(&unread, "message");
        } else {
            unread
                .lines()
                .filter_map(|line| line.strip_prefix("data:"))
                .for_each(|event| self.take(event, "delta"));
        }
    }

    fn take(&mut self, json: &str, key: &str) {
        let Ok(event) = serde_json::from_str::<Value>(&text::without_lone_surrogates(json)) else { return };
        self.usage = Some(usage(&event)).filter(|usage| usage.tokens() > 0).unwrap_or(self.usage);
        self.error = self.error.take().or(event["error"]["message"].as_str().map(str::to_owned));
        let mut choices = event["choices"].as_array().into_iter().flatten();
        let Some(choice) = choices.find(|choice| choice["index"].as_u64().unwrap_or_default() == 0) else {
            return;
        };
        self.content.push_str(choice[key]["content"].as_str().unwrap_or_default());
        self.reasoning.push_str(choice[key]["reasoning_content"].as_str().unwrap_or_default());
        for (at, part) in (0..).zip(choice[key]["tool_calls"].as_array().into_iter().flatten()) {
            let call = self.calls.entry(part["index"].as_u64().unwrap_or(at)).or_insert_with(|| {
                let mut call = Value::from(part.as_object().cloned().unwrap_or_default());
                call["function"] = json!({"name": part["function"]["name"], "arguments": ""});
                call
            });
            if let Some(Value::String(arguments)) = call.pointer_mut("/function/arguments") {
                arguments.push_str(part["function"]["arguments"].as_str().unwrap_or_default());
            }
        }
    }

    /// The words so far, without any thinking before them.
    pub fn words(&self) -> &str {
        let may_start_thinking = "<think>".starts_with(self.content.trim_start());
        lenient::answer(&self.content).ok().filter(|_| !may_start_thinking).unwrap_or_default()
    }

    pub fn calls(&self) -> impl Iterator<Item = &Value> {
        self.calls.values()
    }

    /// As the next request of the chat must repeat it.
    pub fn message(&self) -> Value {
        let mut message = json!({"role": "assistant", "content": self.words()});
        if !self.reasoning.is_empty() {
            message["reasoning_content"] = self.reasoning.as_str().into();
        }
        if !self.calls.is_empty() {
            message["tool_calls"] = self.calls().cloned().collect();
        }
        message
    }

    pub(super) fn all_written(&self) -> String {
        let calls: String = self.calls().map(|call| call["function"].to_string()).collect();
        format!("{}{}{calls}", self.reasoning, self.content)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_adds_up_to_the_same_wherever_it_is_cut() {
        let event =
            |delta: Value| format!("data: {}\r\n\r\n", json!({"choices": [{"index": 0, "delta": delta}]}));
        let call = |arguments| json!({"tool_calls": [{"index": 0, "id": "1", "function": {"name": "f", "arguments": arguments}}]});
        let events = [
            json!({"content": "<think>hm</think>"}),
            json!({"content": "Grüß"}),
            call("{\"a\""),
            call(":1}"),
        ];
        let usage = "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":7}}\n\ndata: [DONE]";
        let stream = format!(": waiting\n\n{}{usage}", events.map(event).concat());
        let whole = json!({"choices": [{"message": {"content": "Grüß", "tool_calls": call("{\"a\":1}")["tool_calls"]}}], "usage": {"prompt_tokens": 7}});
        for reply in [stream, format!("\n{whole:#}")] {
            for size in 1..20 {
                let mut answer = Streamed::default();
                reply.as_bytes().chunks(size).for_each(|chunk| answer.read(chunk));
                answer.end();
                assert_eq!((answer.words(), answer.usage.prompt_tokens), ("Grüß", 7));
                assert_eq!(
                    answer.message()["tool_calls"][0]["function"],
                    json!({"name": "f", "arguments": "{\"a\":1}"})
                );
            }
        }
    }
}
