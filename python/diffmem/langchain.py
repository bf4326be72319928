"""Tools and middleware for LangChain and LangGraph. It needs the extra `langchain`."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.config import get_config
from langgraph.runtime import Runtime

from ._recalled import without_recalled
from ._routes import Json
from .client import Client
from .errors import DiffMemError

_ROLES = {"human": "user", "ai": "assistant"}
_MESSAGES_RECALLED_FOR = 6


def memory_tools(memory: Client) -> list[BaseTool]:
    """`recall`, `remember` and `retract`, for `create_agent` or a `ToolNode`."""

    def recall(query: str) -> str:
        """Searches the user's long-term memory. What it gives is stored already: do not remember it again.

        Args:
            query: A question, or the names and words that the answer would have.
        """
        with _shown_to_the_model():
            recalled = memory.recall(query)
        facts = [
            f"{block['fact_id']}: {block['content']}"
            for block in recalled["blocks"]
            if block["type"] == "fact"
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
        with _shown_to_the_model():
            stored = memory.remember(content, entity=entity, quote=quote, replaces=replaces)
        rivals = "".join(f"\n{rival['id']}: {rival['content']}" for rival in stored["may_replace"])
        hint = (
            f" If it outdates one of these, call again with that id as `replaces`:{rivals}" if rivals else ""
        )
        return f"Stored as {stored['fact']['id']}.{hint}"

    def retract(fact_id: str) -> str:
        """Takes back a fact that is wrong or no longer wanted.

        Args:
            fact_id: The fact's id, from recall.
        """
        with _shown_to_the_model():
            return f"Retracted: {memory.retract(fact_id)['fact']['content']}"

    tools: list[Callable[..., str]] = [recall, remember, retract]
    return [
        StructuredTool.from_function(tool, parse_docstring=True, handle_tool_error=True) for tool in tools
    ]


class DiffMemMiddleware(AgentMiddleware):
    """Recalls into the system prompt of each model call, and stores each run's messages."""

    def __init__(self, memory: Client, *, max_tokens: int = 2000) -> None:
        self.memory = memory
        self.max_tokens = max_tokens

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return handler(self._informed(request))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(await asyncio.to_thread(self._informed, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime) -> None:
        thread, said = get_config().get("configurable", {}).get("thread_id"), _spoken(state["messages"])
        # Earlier runs stored theirs. With no checkpointer, the caller sends those again under new ids.
        roles = list(pairwise(turn["role"] for turn in said))
        starts = [at + 1 for at, pair in enumerate(roles) if pair == ("assistant", "user")]
        said = said[max(starts, default=0) :]
        if said:
            self.memory.add_turns(str(thread or uuid.uuid4()), said)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _informed(self, request: ModelRequest) -> ModelRequest:
        conversation = _spoken(request.messages)[-_MESSAGES_RECALLED_FOR:]
        text = self.memory.recall(conversation, max_tokens=self.max_tokens)["text"] if conversation else ""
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


@contextmanager
def _shown_to_the_model() -> Iterator[None]:
    try:
        yield
    except (DiffMemError, ValueError) as error:
        raise ToolException(str(error)) from error
