"""A context provider for Microsoft Agent Framework. It needs the extra `agent-framework`."""

from collections.abc import Sequence
from typing import Any

from agent_framework import AgentSession, ContextProvider, Message, SessionContext, SupportsAgentRun

from ._recalled import without_recalled
from ._routes import Json, Labels
from ._scope import TIMEOUT, PerRun, Scopes, going_on_without
from .client import AsyncClient


class DiffMemProvider(ContextProvider):
    """Recalls before each run, and stores the run's own messages after it. A failure is only logged.

    `user`, `metadata`, `filters` and `shared` may be functions of the run's session and context.
    """

    def __init__(
        self,
        memory: AsyncClient,
        *,
        user: PerRun[str] = None,
        metadata: PerRun[Labels] = None,
        filters: PerRun[Labels] = None,
        shared: PerRun[Sequence[str]] = None,
        timeout: float = TIMEOUT,
        max_tokens: int = 2000,
        source_id: str = "diffmem",
    ) -> None:
        super().__init__(source_id)
        self._scopes = Scopes(memory.with_timeout(timeout), user, metadata, filters, shared)
        self.max_tokens = max_tokens

    async def before_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        conversation = _spoken(context.input_messages)
        with going_on_without("recalling"):
            if not conversation or not (scope := self._scopes.of(session, context)):
                return
            recalled = await scope.memory.recall(
                conversation,
                max_tokens=self.max_tokens,
                filters=scope.filters,
                shared=scope.shared,
                in_prompt=True,
            )
            if recalled["text"]:
                # Instructions last for one run, and no history provider stores them.
                context.extend_instructions(self.source_id, recalled["text"])

    async def after_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        said = _spoken([*context.input_messages, *(context.response.messages if context.response else [])])
        with going_on_without("storing"):
            if said and (scope := self._scopes.of(session, context)):
                await scope.memory.add_turns(session.session_id, said, metadata=scope.metadata)


def _spoken(messages: list[Message]) -> list[Json]:
    spoken = [
        {
            "role": message.role,
            "name": message.author_name,
            "content": without_recalled(message.text),
            "id": message.message_id,
        }
        for message in messages
        if message.role in ("user", "assistant")
    ]
    return [message for message in spoken if str(message["content"]).strip()]
