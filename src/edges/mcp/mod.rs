//! The Model Context Protocol: a few tools over the HTTP API, for one user who is fixed before any tool is called.

mod arguments;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::http::Method;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value, json};

use crate::edges::client::{Api, Call, CallError, encoded, parsed};
use crate::{BlockKind, FactId, Recall, UserId};

const LIST_TTL_MS: u64 = 3_600_000;
/// Many clients give up after a minute, whatever progress they are told of.
const JOB_PATIENCE: Duration = Duration::from_secs(45);
const STILL_RUNNING: &str =
    "The request is stored, and the server goes on with it. There is no need to send it again.";
const NOTHING_YET: &str = "Nothing is remembered about this user yet.";

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("tools.yaml")).expect("the tools in the source are valid")
});

pub struct Tools<A> {
    pub api: Arc<A>,
    pub user: UserId,
    pub read_only: bool,
}

impl<A: Api> ServerHandler for Tools<A> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("diffmem", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.txt"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let only_reads =
            |tool: &Tool| tool.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true));
        let offered = TOOLS.iter().filter(|tool| !self.read_only || only_reads(tool));
        let mut list = ListToolsResult::with_all_items(offered.cloned().collect());
        (list.ttl_ms, list.cache_scope) = (Some(LIST_TTL_MS), Some(CacheScope::Private));
        Ok(list)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        TOOLS.iter().find(|tool| tool.name == name).cloned()
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("There is no tool {:?}", request.name), None);
        let tool = self.get_tool(&request.name).ok_or_else(unknown)?;
        Ok(match self.run(&tool, request.arguments.unwrap_or_default()).await {
            Ok(result) => CallToolResult::structured(result).into(),
            Err(failure) => {
                let why = if failure.is_unknown_user() { NOTHING_YET.to_owned() } else { failure.detail };
                CallToolResult::error(vec![ContentBlock::text(why)]).into()
            }
        })
    }
}

impl<A: Api> Tools<A> {
    async fn run(&self, tool: &Tool, arguments: Map<String, Value>) -> Result<Value, CallError> {
        let arguments = arguments::read(&tool.name, &json!(tool.input_schema), arguments)?;
        let post = |route| self.api.ask(Call::to(&self.user, Method::POST, route).json(&arguments));
        let about_fact = |method| {
            let id = FactId::new(arguments["id"].as_str().unwrap_or_default())?;
            let reason = arguments["reason"].as_str().map(|reason| format!("?reason={}", encoded(reason)));
            let route = format!("facts/{}{}", encoded(id.as_str()), reason.unwrap_or_default());
            Ok::<_, CallError>(self.api.ask(Call::to(&self.user, method, &route)))
        };
        let mut reply = match &*tool.name {
            "recall" => return recalled(post("retrieve").await),
            "remember" => post("facts").await?,
            "retract" => about_fact(Method::DELETE)?.await?,
            "record_session" => self.ended(self.api.record(&self.user, &arguments, false).await?).await?,
            "explore" => post("run-command").await?,
            "explain" => about_fact(Method::GET)?.await?,
            "reflect" => self.ended(post("reflect?sync=false").await?).await?,
            _ => post("undo").await?,
        };
        if let ("record_session", Some(state @ ("undone" | "forgotten"))) =
            (&*tool.name, reply["state"].as_str())
        {
            return Err(CallError::new(
                "conflict",
                format!("That session was {state}; use a new session_id"),
            ));
        }
        if let Some(fields) = reply.as_object_mut() {
            let is_repeated = |key: &str| key == "facts" && arguments["facts"].is_null();
            fields.retain(|key, _| {
                !["status", "metadata", "usage", "elapsed_ms"].contains(&key.as_str()) && !is_repeated(key)
            });
        }
        Ok(reply)
    }

    /// A queued job's result, or word that it goes on.
    async fn ended(&self, queued: Value) -> Result<Value, CallError> {
        let id = queued["job_id"].as_str().unwrap_or_default();
        let result = self.api.job_result(&self.user, id, JOB_PATIENCE).await?;
        Ok(result.unwrap_or_else(|| json!({"state": "running", "job_id": id, "message": STILL_RUNNING})))
    }
}

/// The text, and the ids that the other tools take. The passages would only say the text twice.
fn recalled(reply: Result<Value, CallError>) -> Result<Value, CallError> {
    let recall: Recall = match reply {
        Err(failure) if failure.is_unknown_user() => return Ok(json!({"text": NOTHING_YET, "facts": []})),
        reply => parsed(&reply?)?,
    };
    let facts = recall.blocks.iter().filter(|block| block.kind == BlockKind::Fact);
    let facts: Vec<Value> =
        facts.map(|block| json!({"id": block.fact_id, "content": block.content})).collect();
    Ok(json!({"text": recall.text, "facts": facts}))
}
