"""Tools and middleware for LangChain and LangGraph. It needs the extra `langchain`."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Annotated, Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.config import get_config
from langgraph.runtime import Runtime, get_runtime

from ._recalled import without_recalled
from ._routes import Json, Labels
from ._scope import TIMEOUT, PerRun, Scope, Scopes, for_the_model, going_on_without
from .client import Client

_ROLES = {"human": "user", "ai": "assistant"}
_MESSAGES_RECALLED_FOR = 6


def memory_tools(
    memory: Client,
    *,
    user: PerRun[str] = None,
    metadata: PerRun[Labels] = None,
    filters: PerRun[Labels] = None,
    shared: PerRun[Sequence[str]] = None,
    timeout: float = TIMEOUT,
) -> list[BaseTool]:
    """`recall`, `remember` and `retract`, for `create_agent` or a `ToolNode`. A failure is told to the model.

    `user`, `metadata`, `filters` and `shared` may be functions of the run's config and context.
    """
    scopes = Scopes(memory.with_timeout(timeout), user, metadata, filters, shared)

    def recall(query: str) -> str:
        """Searches the user's long-term memory. What it gives is stored already: do not remember it again.

        Args:
            query: A question, or the names and words that the answer would have.
        """
        with _tool_call(scopes) as scope:
            recalled = scope.memory.recall(query, filters=scope.filters, shared=scope.shared)
        # A shared memory's facts cannot be changed from here.
        own = (None, scope.memory.user_id)
        facts = [
            f"{block['fact_id']}: {block['content']}"
            for block in recalled["blocks"]
            if block["type"] == "fact" and block.get("memory") in own
        ]
        ids = "\n".join(["", "<recalled_memory>", "Ids:", *facts, "</recalled_memory>"]) if facts else ""
        return str(recalled["text"] + ids) or "Nothing is remembered yet."

    def remember(
        content: str, entity: str | None = None, quote: str | None = None, replaces: str | None = None
    ) -> str:
        """Stores a lasting fact that the user has just told you.

        Args:
            content: One short sentence that stands by itself, with dates written out.
            entity: The name of the person or thing that it is about. Leave it out for the user.
            quote: The user's own words that it rests on.
            replaces: The id, from recall, of the fact that it takes the place of.
        """
        if without_recalled(content) != content:
            raise ToolException("That is recalled memory, which is stored already.")
        with _tool_call(scopes) as scope:
            if replaces:
                _require_visible(scope, replaces)
            stored = scope.memory.remember(
                content, entity=entity, quote=quote, replaces=replaces, metadata=scope.metadata
            )
            visible = _visible(scope, {rival["id"] for rival in stored["may_replace"]})
        rivals = "".join(
            f"\n{it['id']}: {it['content']}" for it in stored["may_replace"] if it["id"] in visible
        )
        hint = (
            f" If it outdates one of these, call again with that id as `replaces`:{rivals}" if rivals else ""
        )
        return f"Stored as {stored['fact']['id']}.{hint}"

    def retract(fact_id: str) -> str:
        """Takes back a fact that is wrong or no longer wanted.

        Args:
            fact_id: The fact's id, from recall.
        """
        with _tool_call(scopes) as scope:
            _require_visible(scope, fact_id)
            return f"Retracted: {scope.memory.retract(fact_id)['fact']['content']}"

    tools: list[Callable[..., str]] = [recall, remember, retract]
    return [
        StructuredTool.from_function(tool, parse_docstring=True, handle_tool_error=True) for tool in tools
    ]


class _State(AgentState[Any], total=False):
    diffmem_thread: Annotated[str, PrivateStateAttr]
    """For a run that has no `thread_id`."""


class DiffMemMiddleware(AgentMiddleware):
    """Recalls into the system prompt of each model call, and stores each run's messages.

    A failure is only logged. The options are those of `memory_tools`.
    """

    state_schema = _State

    def __init__(
        self,
        memory: Client,
        *,
        user: PerRun[str] = None,
        metadata: PerRun[Labels] = None,
        filters: PerRun[Labels] = None,
        shared: PerRun[Sequence[str]] = None,
        timeout: float = TIMEOUT,
        max_tokens: int = 2000,
    ) -> None:
        self._scopes = Scopes(memory.with_timeout(timeout), user, metadata, filters, shared)
        self.max_tokens = max_tokens

    def before_agent(self, state: AgentState[Any], runtime: Runtime) -> dict[str, Any]:
        return {"diffmem_thread": str(uuid.uuid4())}

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return handler(self._prepared(request))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(await asyncio.to_thread(self._prepared, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime) -> None:
        self._store(state)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime) -> None:
        await asyncio.to_thread(self._store, state)

    def _prepared(self, request: ModelRequest) -> ModelRequest:
        """Stores the person's turn at the first call, since a summary may replace it or the run may fail.

        In `before_agent`, other middleware would not have redacted it yet.
        """
        if request.messages and request.messages[-1].type == "tool":
            return self._informed(request)
        # Side by side, so that a memory which hangs costs one timeout.
        with ContextThreadPoolExecutor(1) as pool:
            pool.submit(self._store, request.state)
            return self._informed(request)

    def _store(self, state: AgentState[Any]) -> None:
        """The server ignores a message whose id and words the thread has."""
        said = _spoken(state["messages"])
        # Earlier runs stored theirs. With no checkpointer, the caller sends those again under new ids.
        roles = list(pairwise(turn["role"] for turn in said))
        starts = [at + 1 for at, pair in enumerate(roles) if pair == ("assistant", "user")]
        said = said[max(starts, default=0) :]
        with going_on_without("storing"):
            if said and (scope := _current(self._scopes)):
                given = get_config().get("configurable", {}).get("thread_id")
                thread = given or state.get("diffmem_thread") or uuid.uuid4()
                scope.memory.add_turns(str(thread), said, metadata=scope.metadata)

    def _informed(self, request: ModelRequest) -> ModelRequest:
        conversation = _spoken(request.messages)[-_MESSAGES_RECALLED_FOR:]
        text = ""
        with going_on_without("recalling"):
            if conversation and (scope := _current(self._scopes)):
                text = scope.memory.recall(
                    conversation,
                    max_tokens=self.max_tokens,
                    filters=scope.filters,
                    shared=scope.shared,
                    in_prompt=True,
                )["text"]
        if not text:
            return request
        own = request.system_message.content if request.system_message else ""
        content = (
            f"{own}\n\n{text}".strip() if isinstance(own, str) else [*own, {"type": "text", "text": text}]
        )
        return request.override(system_message=SystemMessage(content))


def _spoken(messages: Sequence[BaseMessage]) -> list[Json]:
    spoken = [
        {"role": _ROLES[message.type], "content": without_recalled(str(message.text)), "id": message.id}
        for message in messages
        if message.type in _ROLES and not _is_summary(message)
    ]
    return [message for message in spoken if str(message["content"]).strip()]


def _is_summary(message: BaseMessage) -> bool:
    """The summarisation middleware puts a model's summary of the chat in a human message."""
    return message.additional_kwargs.get("lc_source") == "summarization"


def _current(scopes: Scopes[Client]) -> Scope[Client] | None:
    # A tool that is called outside a graph has no runtime.
    return scopes.of(get_config(), getattr(get_runtime(), "context", None))


@contextmanager
def _tool_call(scopes: Scopes[Client]) -> Iterator[Scope[Client]]:
    """Whatever fails in it is told to the model, and does not end the run."""
    try:
        scope = _current(scopes)
        if not scope:
            raise ValueError("This conversation has no memory, since its user is not known.")
        yield scope
    except Exception as error:
        raise ToolException(for_the_model(error)) from error


def _visible(scope: Scope[Client], fact_ids: set[str]) -> set[str]:
    """Writes take no filter, so by themselves they would show and change other agents' facts."""
    if not fact_ids or not scope.filters:
        return fact_ids
    return fact_ids & {fact["id"] for fact in scope.memory.facts(filters=scope.filters)["facts"]}


def _require_visible(scope: Scope[Client], fact_id: str) -> None:
    if not _visible(scope, {fact_id}):
        raise ValueError(f"Fact {fact_id} not found")
