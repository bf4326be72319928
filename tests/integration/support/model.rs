//! A scripted model behind a real OpenAI-style endpoint.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::future::BoxFuture;

use super::{Value, json};

#[derive(Clone, Debug)]
pub struct Call {
    pub step: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub enum Answer {
    /// The message's content.
    Text(String),
    /// The whole body of a 200.
    Body(Value),
    /// Server-sent events, each sent when it arrives here.
    Events(tokio::sync::mpsc::UnboundedReceiver<String>),
    Status(u16, &'static str),
    RetryAfter(&'static str),
    Hang,
    Disconnect,
    Later(BoxFuture<'static, Answer>),
}

type Script = Arc<dyn Fn(&Call) -> Answer + Send + Sync>;

pub struct Model {
    url: String,
    script: Arc<Mutex<Script>>,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Call {
    pub fn prompt(&self) -> String {
        self.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|m| m["content"].as_str().unwrap_or_default())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The name of the entity that a create or update call is for.
    pub fn entity(&self) -> String {
        let prompt = self.prompt();
        let about = prompt.split_once(".md, about ").map_or("", |(_, about)| about);
        about.split(['.', '\n']).next().unwrap().to_owned()
    }

    pub fn is_second_chance(&self) -> bool {
        self.prompt().contains("could not be applied")
    }
}

impl Answer {
    /// The Retrieval Agent asks to run these.
    pub fn commands(commands: &[&str]) -> Self {
        let call = |(id, command)| json!({"id": format!("c{id}"), "type": "function", "function": {"name": "run", "arguments": json!({"command": command}).to_string()}});
        Self::Body(
            json!({"choices": [{"message": {"content": null, "tool_calls": commands.iter().enumerate().map(call).collect::<Vec<_>>()}}]}),
        )
    }
}

impl From<Value> for Answer {
    fn from(content: Value) -> Self {
        Self::Text(content.to_string())
    }
}

impl From<&str> for Answer {
    fn from(content: &str) -> Self {
        Self::Text(content.to_owned())
    }
}

impl Model {
    pub async fn start() -> Self {
        let script: Arc<Mutex<Script>> = Arc::new(Mutex::new(Arc::new(|_| Answer::Status(400, "no script"))));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let model = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            script,
            calls: Arc::default(),
        };
        let (script, calls) = (model.script.clone(), model.calls.clone());
        let handler = async move |headers: HeaderMap, Json(body): Json<Value>| {
            let call = Call { step: headers["x-diffmem-step"].to_str().unwrap().to_owned(), headers, body };
            calls.lock().unwrap().push(call.clone());
            let script = script.lock().unwrap().clone();
            respond(script(&call)).await
        };
        let router = Router::new().route("/v1/chat/completions", axum::routing::post(handler));
        tokio::spawn(async { axum::serve(listener, router).await });
        model
    }

    pub fn settings(&self) -> [(&str, &str); 2] {
        [("LLM_BASE_URL", &self.url), ("DEFAULT_MODEL", "scripted")]
    }

    /// Replaces the script, and forgets the calls so far.
    pub fn script(&self, script: impl Fn(&Call) -> Answer + Send + Sync + 'static) {
        *self.script.lock().unwrap() = Arc::new(script);
        self.calls.lock().unwrap().clear();
    }

    /// Names each `(entity, type, updates)` in the identify step, and answers its call. No type means the profile.
    pub fn writes(&self, files: &[(&str, &str, Value)]) {
        let entities =
            files.iter().filter(|(_, kind, _)| !kind.is_empty()).map(|(name, kind, _)| (*name, *kind));
        let identified =
            identified(&entities.collect::<Vec<_>>(), files.iter().any(|(_, kind, _)| kind.is_empty()));
        let files: Vec<_> = files.iter().map(|(name, _, edits)| (name.to_string(), edits.clone())).collect();
        self.script(move |call| match files.iter().find(|(name, _)| *name == call.entity()) {
            _ if call.step == "identify" => identified.clone().into(),
            Some((_, edits)) if edits.is_object() => edits.clone().into(),
            found => updates(found.map_or(json!([]), |(_, edits)| edits.clone())),
        });
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

async fn respond(mut answer: Answer) -> Response {
    loop {
        return match answer {
            Answer::Later(later) => {
                answer = later.await;
                continue;
            }
            Answer::Text(content) => {
                let choices =
                    json!([{"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}]);
                Json(json!({"choices": choices, "usage": {"prompt_tokens": 100, "completion_tokens": 10}}))
                    .into_response()
            }
            Answer::Body(body) => Json(body).into_response(),
            Answer::Events(mut events) => {
                let data = futures_util::stream::poll_fn(move |context| events.poll_recv(context));
                let chunks = futures_util::StreamExt::map(data, |it| {
                    Ok::<_, std::io::Error>(format!("data: {it}\n\n"))
                });
                ([("content-type", "text/event-stream")], Body::from_stream(chunks)).into_response()
            }
            Answer::Status(status, message) => (
                StatusCode::from_u16(status).unwrap(),
                Json(json!({"error": {"code": status, "message": message}})),
            )
                .into_response(),
            Answer::RetryAfter(wait) => {
                (StatusCode::TOO_MANY_REQUESTS, [("retry-after", wait)], "slow down").into_response()
            }
            Answer::Hang => std::future::pending().await,
            Answer::Disconnect => {
                let chunks = [Ok("{\"choices\":"), Err(std::io::Error::other("gone"))];
                Body::from_stream(futures_util::stream::iter(chunks)).into_response()
            }
        };
    }
}

pub fn identified(entities: &[(&str, &str)], profile: bool) -> Value {
    let entities: Vec<Value> =
        entities.iter().map(|(name, kind)| json!({"name": name, "type": kind})).collect();
    json!({"entities_to_create": entities, "entities_to_update": [], "profile": profile, "summary": "They caught up."})
}

pub fn updates(edits: Value) -> Answer {
    json!({"updates": edits}).into()
}

pub fn append(text: &str, quote: &str) -> Value {
    json!({"operation": "append", "replacement_text": text, "quote": quote})
}

pub fn replace(old: &str, new: &str, quote: &str) -> Value {
    json!({"operation": "replace", "search_text": old, "replacement_text": new, "quote": quote})
}
