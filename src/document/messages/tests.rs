use super::*;
use crate::document::turn::Turn;

#[track_caller]
fn check(items: Value, expected: &[&str]) {
    let read = items.as_array().unwrap().iter().flat_map(|item| read(item).unwrap());
    let shown = read.map(|it| format!("{}: {}", Turn::new(it.role, it.name).speaker(), it.content));
    assert_eq!(shown.collect::<Vec<_>>(), expected);
}

const EXCHANGE: [&str; 2] = ["User: Hi", "Assistant: Hello"];

#[test]
fn langchain_is_read_in_each_of_its_forms() {
    let class = |name, content| json!({"lc": 1, "type": "constructor", "id": ["langchain_core", "messages", name], "kwargs": {"content": content}});
    check(
        json!([{"type": "human", "content": "Hi", "name": null}, {"type": "ai", "content": "Hello"}]),
        &EXCHANGE,
    );
    check(
        json!([{"type": "human", "data": {"content": "Hi"}}, {"type": "ai", "data": {"content": "Hello"}}]),
        &EXCHANGE,
    );
    check(
        json!([class("HumanMessage", "Hi"), class("AIMessageChunk", "Hello"), class("RemoveMessage", "")]),
        &EXCHANGE,
    );
    check(json!([["human", "Hi"], ["ai", "Hello"]]), &EXCHANGE);
    check(
        json!([{"type": "chat", "role": "user", "content": "Hi"}, {"type": "tool", "content": "7"}]),
        &["User: Hi", "Tool: 7"],
    );
}

#[test]
fn items_and_parts_that_are_no_speech_are_skipped() {
    check(
        json!([
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm"}]},
            {"type": "function_call", "name": "look", "arguments": "{}", "call_id": "1"},
            {"type": "function_call_output", "call_id": "1", "output": "7"},
            {"type": "web_search_call", "action": {"query": "x"}},
            {"type": "item_reference", "id": "msg_1"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]},
        ]),
        &EXCHANGE,
    );
    check(
        json!([
            {"role": "user", "parts": [{"type": "data-page", "data": {"title": "Shop"}}, {"type": "text", "text": "Hi"}]},
            {"role": "assistant", "parts": [
                {"type": "step-start"},
                {"type": "reasoning", "text": "Hm"},
                {"type": "tool-weather", "state": "output-available", "input": {"city": "Ely"}, "output": {"c": 7}},
                {"type": "source-url", "url": "https://example.org", "title": "Ely"},
                {"type": "text", "text": "Hello"},
            ]},
        ]),
        &EXCHANGE,
    );
    check(
        json!([
            {"parts": [{"text": "Hi"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {"q": "x"}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"c": "7"}}}]},
            {"role": "model", "parts": [{"text": "Hello"}]},
        ]),
        &EXCHANGE,
    );
}

#[test]
fn an_unknown_role_is_not_the_user() {
    let said = |role| json!({"role": role, "content": "Hi"});
    check(
        json!(["critic", "ResearchAgent", "Sales_bot", "", "Rolf", "Dataram", "小明"].map(said)),
        &[
            "Other (critic): Hi",
            "Other (ResearchAgent): Hi",
            "Other (Sales_bot): Hi",
            "Other (): Hi",
            "Rolf: Hi",
            "Dataram: Hi",
            "小明: Hi",
        ],
    );
    check(json!([{"type": "memo", "content": "Hi"}]), &["Other (memo): Hi"]);
    assert_eq!(read(&json!({"content": "Hi"})).unwrap_err().to_string(), "role: Field required");
}

#[test]
fn what_a_harness_writes_as_the_user_is_not_theirs() {
    let logged = |is_meta, content| json!({"type": "user", "isMeta": is_meta, "message": {"role": "user", "content": content}});
    check(json!([logged(true, "Run it"), logged(false, "Hi")]), &["System: Run it", "User: Hi"]);
    check(
        json!([{"role": "user", "content": ["[Request interrupted by user]", "Hi"]}]),
        &["System: [Request interrupted by user]", "User: Hi"],
    );
}
