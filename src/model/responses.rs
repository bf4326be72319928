//! OpenAI's Responses API, from and to the form of chat completions.

use serde_json::{Value, json};

pub const PATH: &str = "/responses";

/// A call goes back without its own id, since with one it needs the reasoning that led to it.
pub fn request(chat: &Value) -> Value {
    let items = chat["messages"].as_array().into_iter().flatten().flat_map(|message| {
        let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
            let function = &call["function"];
            json!({"type": "function_call", "call_id": call["id"], "name": function["name"], "arguments": function["arguments"]})
        });
        let said = match message["role"].as_str() {
            Some("tool") => Some(json!({"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]})),
            _ if message["content"] == "" => None,
            _ => Some(json!({"type": "message", "role": message["role"], "content": message["content"]})),
        };
        said.into_iter().chain(calls)
    });
    let flattened = |outer: &Value, inner: &str| {
        let mut flat = outer[inner].as_object().cloned().unwrap_or_default();
        flat.insert("type".into(), outer["type"].clone());
        Value::Object(flat)
    };
    // Tools are strict here by default, which would make their optional arguments required.
    let lenient = |tool: &Value| {
        let mut tool = flattened(tool, "function");
        tool["strict"] = false.into();
        tool
    };
    let limit =
        [&chat["max_tokens"], &chat["max_completion_tokens"]].into_iter().find(|limit| !limit.is_null());
    let mut request = json!({
        "model": chat["model"],
        "input": items.collect::<Vec<_>>(),
        "store": false,
        "temperature": chat["temperature"],
        "max_output_tokens": limit,
        "text": chat.get("response_format").map(|format| json!({"format": flattened(format, "json_schema")})),
        "tools": chat["tools"].as_array().map(|tools| tools.iter().map(lenient).collect::<Vec<_>>()),
        "tool_choice": chat["tool_choice"],
    });
    request.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    request
}

pub fn chat_reply(response: &Value) -> Value {
    let items = |kind: &'static str| {
        response["output"].as_array().into_iter().flatten().filter(move |item| item["type"] == kind)
    };
    let said = |key: &str| {
        let parts = items("message").flat_map(|message| message["content"].as_array().into_iter().flatten());
        parts.filter_map(|part| part[key].as_str()).collect::<String>()
    };
    let calls = items("function_call").map(|call| json!({"id": call["call_id"], "function": {"name": call["name"], "arguments": call["arguments"]}}));
    let message =
        json!({"content": said("text"), "refusal": said("refusal"), "tool_calls": calls.collect::<Vec<_>>()});
    let ending = match response["status"].as_str() {
        Some("incomplete") if response["incomplete_details"]["reason"] == "content_filter" => {
            "content_filter"
        }
        Some("incomplete") => "length",
        _ => "stop",
    };
    let usage = json!({"prompt_tokens": response["usage"]["input_tokens"], "completion_tokens": response["usage"]["output_tokens"]});
    json!({"choices": [{"message": message, "finish_reason": ending}], "usage": usage})
}
