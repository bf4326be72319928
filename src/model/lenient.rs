//! Finds the answer in a model's reply, past reasoning, chatter and code fences.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::base::text;

static REASONING_END: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"</(?:think|thinking|reasoning)>"));
static REASONING_START: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\s*<(?:think|thinking|reasoning)>"));
static TRAILING_COMMA: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"("(?:[^"\\]|\\.)*")|,\s*([}\]])"#));

/// The last JSON object in the reply that has one of `keys`. A bare `{}` is an answer with nothing in it.
pub fn object(reply: &str, keys: &[&str]) -> Result<Map<String, Value>, String> {
    let reply = &*text::without_lone_surrogates(reply);
    let wanted = |object: &Map<String, Value>| keys.iter().any(|key| object.contains_key(*key));
    let whole =
        |text: &str| serde_json::from_str(text).ok().filter(|object| wanted(object) || object.is_empty());
    if let Some(object) = whole(reply) {
        return Ok(object);
    }
    let answer = answer(reply)?;
    let last = |text: &str| objects(text).filter(wanted).last();
    let repaired = || last(&TRAILING_COMMA.replace_all(&answer[answer.find('{')?..], "$1$2"));
    whole(unfenced(answer))
        .or_else(|| last(answer))
        .or_else(repaired)
        .ok_or_else(|| format!("the reply holds no complete JSON object with {}", keys.join(" or ")))
}

/// The Markdown in the reply, without a code fence around it.
pub fn markdown(reply: &str) -> Result<&str, String> {
    Some(unfenced(answer(reply)?)).filter(|text| !text.is_empty()).ok_or_else(|| "the reply is empty".into())
}

/// What follows the model's reasoning. Some chat templates leave out the opening tag.
pub fn answer(reply: &str) -> Result<&str, String> {
    match REASONING_END.find(reply) {
        Some(end) => Ok(reply[end.end()..].trim()),
        None if REASONING_START.is_match(reply) => Err("the reply ends inside the model's reasoning".into()),
        None => Ok(reply.trim()),
    }
}

/// The inside of a fence that holds the document. A code block within a document is left alone.
fn unfenced(text: &str) -> &str {
    let inside = || {
        let (before, rest) = text.split_once("```")?;
        let (inside, _) = rest.split_once('\n')?.1.rsplit_once("```")?;
        let is_chatter = !before.lines().any(|line| line.starts_with(['#', '-', '*']));
        is_chatter.then(|| inside.trim())
    };
    inside().unwrap_or(text)
}

fn objects(text: &str) -> impl Iterator<Item = Map<String, Value>> {
    let mut at = 0;
    let mut after_broken = false;
    std::iter::from_fn(move || {
        loop {
            at += text[at..].find('{')?;
            let mut values = serde_json::Deserializer::from_str(&text[at..]).into_iter();
            // What follows the start of a broken object is probably a part of it, unless it starts a line.
            let may_be_nested = after_broken && !text[..at].ends_with('\n');
            match values.next()? {
                Ok(object) if !may_be_nested => {
                    at += values.byte_offset();
                    return Some(object);
                }
                Err(cause) if cause.is_eof() => return None,
                _ => {
                    at += 1;
                    after_broken |= text[at..].trim_start().starts_with(['"', '\'']);
                }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_found() {
        for reply in [
            r#"{"a": 1}"#,
            "Certainly! {see below}\n```json\n{\"a\": 1}\n```\nAnything else? {\"b\": 2}",
            r#"<think>perhaps {"a": 0}</think>{"a": 1}"#,
            r#"perhaps {"a": 0}</think> {"a": 1}"#,
            r#"{"b": "</think>", "a": 1}"#,
            r#"{"b": [",]",], "a": 1,}"#,
            r#"{"a": 1, "b": [{"a": 0},]}"#,
            "As in {\"a\": ...}:\n{\"a\": 1}",
        ] {
            assert_eq!(object(reply, &["a"]).unwrap()["a"], 1, "{reply}");
        }
    }

    #[test]
    fn what_is_no_answer_is_refused() {
        for reply in [
            "Sorry {}",
            r#"{"b": {"a": 1}, "a": [1"#,
            r#"<think>{"a": 1}"#,
            r#"{"a": 1}</think>"#,
            r#"{"b": 1}"#,
            r#"{"a": "so "x" said", "b": [{"a": 1}]}"#,
        ] {
            assert!(object(reply, &["a"]).is_err(), "{reply}");
        }
    }
}
