//! The Retrieval Agent: a model that starts from the fast result and explores files and history in the sandbox.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::plan::{AgentLimits, Plan};
use super::{Method, Question, Recall, Search, cues};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::threads::blocking;
use crate::document::turn::Role;
use crate::model::{Format, Metered, Reply, Request, ToolCall, Unavailable};
use crate::sandbox;
use crate::sandbox::Sandbox;
use crate::state::{Catalog, LineFilter};

const INSTRUCTIONS: &str = include_str!("agent.txt");
const MAX_TURNS: usize = 50;
const MAX_TIMEOUT: Duration = Duration::from_secs(900);
const COMMANDS_PER_TURN: usize = 8;
/// Once a turn's commands have printed this much, the others are not run.
const BYTES_PER_TURN: usize = 40_000;
/// The budget is divided by this, so that the agent's picks from the past never crowd out what is true now.
const KEPT_FOR_SEARCH: usize = 8;
const INDEX_LINES: usize = 36;
const CONVERSATION_TURNS: usize = 8;
/// However large the caller's budget, the model sees this many tokens of the fast result.
const PREVIEW_TOKENS: usize = 2000;

#[derive(Clone)]
pub struct Agent {
    pub catalog: Arc<Catalog>,
    pub search: Arc<Search>,
    pub limits: AgentLimits,
    pub started: Instant,
}

enum Move {
    /// The model's message, and each call's id and command.
    Explore(Value, Vec<(String, Option<String>)>),
    Conclude(Plan),
}

impl Agent {
    /// The agent's result; or if it fails or runs out of time, the fast one with the reason.
    pub async fn improve(&self, model: Result<Metered, Unavailable>, fast: Recall) -> Recall {
        let mut agent_turns = 0;
        let explored = async { self.explore(&model?, &fast, &mut agent_turns).await };
        let reason = match tokio::time::timeout_at(self.deadline().into(), explored).await {
            Ok(Ok(recall)) => return recall,
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it timed out after {:?}", self.deadline() - self.started),
        };
        let plan = Plan { synthesis: format!("Agent failed: {reason}"), agent_turns, ..Plan::default() };
        Recall { mode: Method::Fallback, plan: Some(plan), ..fast }
    }

    async fn explore(&self, model: &Metered, fast: &Recall, turns: &mut usize) -> Result<Recall> {
        let this = self.clone();
        let found = fast.text.clone();
        let briefing = blocking(move || Ok(this.briefing(found))).await?;
        let mut request = Request::new("retrieve", Some(INSTRUCTIONS), briefing, Format::Text);
        loop {
            let withheld = *turns >= self.limits.max_turns.min(MAX_TURNS);
            request.format = Format::Tools { tools: tools(), withheld, needed: true };
            request.messages.extend(
                withheld
                    .then(|| json!({"role": "user", "content": "No turns are left. Give your plan now."})),
            );
            let next = model.converse(&request, Move::read).await?;
            *turns += 1;
            match next {
                Move::Conclude(plan) => {
                    return self.carry_out(Plan { agent_turns: *turns, ..plan }, fast).await;
                }
                Move::Explore(..) if withheld => {
                    return Err(Error::Model("it gave no plan when its turns ran out".into()));
                }
                Move::Explore(message, commands) => {
                    request.messages.push(message);
                    request.messages.extend(self.run(commands).await?);
                }
            }
        }
    }

    /// One message of results for each call.
    async fn run(&self, commands: Vec<(String, Option<String>)>) -> Result<Vec<Value>> {
        self.in_sandbox(move |_, sandbox| {
            let mut printed = 0;
            let results = commands.into_iter().enumerate().map(|(at, (id, command))| {
                let content = match command {
                    Some(command) if at < COMMANDS_PER_TURN && printed < BYTES_PER_TURN => {
                        sandbox.run(&command).output
                    }
                    Some(_) => "[error] too much for one turn".to_owned(),
                    None => "[error] the only tool is run, and it takes {\"command\": \"…\"}".to_owned(),
                };
                printed += content.len();
                json!({"role": "tool", "tool_call_id": id, "content": content})
            });
            results.collect()
        })
        .await
    }

    async fn carry_out(&self, mut plan: Plan, fast: &Recall) -> Result<Recall> {
        for undone in self.search.view.sessions.values().filter(|session| session.record.withdrawn.is_some())
        {
            let path = undone.record.transcript_path();
            plan.pointers.retain(|pointer| {
                ![&pointer.path, &pointer.git_cmd].iter().any(|it| it.contains(path.file_name()))
            });
        }
        if plan.pointers.is_empty() {
            return Ok(Recall { mode: Method::Agent, plan: Some(plan), ..fast.clone() });
        }
        self.in_sandbox(move |this, sandbox| {
            let chosen = plan.resolve(
                sandbox,
                this.search.question.room() - this.search.question.room() / KEPT_FOR_SEARCH,
            );
            Recall {
                mode: Method::Agent,
                plan: Some(plan),
                ..this.search.pack(&this.search.question, chosen)
            }
        })
        .await
    }

    async fn in_sandbox<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Sandbox) -> T + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let deadline = self.deadline().min(Instant::now() + sandbox::TIME_LIMIT);
        blocking(move || {
            let mut history = this.catalog.history(&this.search.view)?;
            if let Some(filter) = LineFilter::of(&this.search.view) {
                history = history.filtered(move |text| filter.apply(text));
            }
            Ok(work(&this, &Sandbox::new(history, this.catalog.now(), deadline)?))
        })
        .await
    }

    fn deadline(&self) -> Instant {
        self.started + self.limits.timeout.min(MAX_TIMEOUT)
    }

    /// `found` is the text of the fast result.
    fn briefing(&self, mut found: String) -> String {
        let Search { view, question, .. } = &*self.search;
        let today = self.catalog.today(view);
        if question.max_tokens > PREVIEW_TOKENS {
            found = self
                .search
                .pack(&Question { max_tokens: PREVIEW_TOKENS, ..Question::clone(question) }, Vec::new())
                .text;
        }
        let said = question
            .conversation
            .iter()
            .filter(|message| matches!(message.role, Role::User | Role::Assistant));
        let said: Vec<String> = said
            .map(|message| format!("{}: {}", message.role.label(), text::one_line(&cues::own_words(message))))
            .collect();
        let mut index = view.index(today).lines().take(INDEX_LINES).collect::<Vec<_>>().join("\n");
        if let Some(filter) = LineFilter::of(view) {
            index = filter.apply(&index);
        }
        format!(
            "Today is {today}. The profile is {}. The budget is {} tokens, and you have {} turns of commands.\n\n\
             The top of index.md:\n{}\n\nThe search found:\n{}\n\nThe conversation:\n{}",
            view.profile_path,
            question.max_tokens,
            self.limits.max_turns.min(MAX_TURNS),
            index,
            found,
            said[said.len().saturating_sub(CONVERSATION_TURNS)..].join("\n"),
        )
    }
}

impl Move {
    fn read(reply: &Reply) -> Result<Self, String> {
        if reply.calls.is_empty() {
            return Plan::read(&reply.text).map(Self::Conclude);
        }
        let command = |call: &ToolCall| {
            call.arguments["command"].as_str().filter(|_| call.name == "run").map(str::to_owned)
        };
        Ok(Self::Explore(
            reply.message.clone(),
            reply.calls.iter().map(|call| (call.id.clone(), command(call))).collect(),
        ))
    }
}

/// Offers the agent's tool, to see whether a model can call it. Nothing is run.
pub async fn rehearse(model: &Metered) -> Result<()> {
    let format = Format::Tools { tools: tools(), withheld: false, needed: true };
    let request = Request::new("retrieve", None, "Use your tool to run the command `ls`.".into(), format);
    let read = |reply: &Reply| Move::read(reply).map(drop).map_err(|_| "it calls no tool".to_owned());
    model.converse(&request, read).await
}

fn tools() -> Value {
    let description = "Runs a read-only command line at the top of the memory: awk, cat, cut, find, grep, head, ls, sed, \
        sort, tail, uniq, wc, and git blame, diff, grep, log, rev-list, shortlog and show, with quotes, globs, |, &&, || \
        and ;. There is no echo, cd, xargs or $(…). Output is cut at 150 lines.";
    let parameters =
        json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]});
    json!([{"type": "function", "function": {"name": "run", "description": description, "parameters": parameters}}])
}
