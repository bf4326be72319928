"""A context provider for Microsoft Agent Framework. It needs the extra `agent-framework`."""

from typing import Any

from agent_framework import AgentSession, ContextProvider, Message, SessionContext, SupportsAgentRun

from ._recalled import without_recalled
from ._routes import Json
from .client import AsyncClient


class DiffMemProvider(ContextProvider):
    """Recalls before each run, and stores the run's own messages after it."""

    def __init__(self, memory: AsyncClient, *, max_tokens: int = 2000, source_id: str = "diffmem") -> None:
        super().__init__(source_id)
        self.memory = memory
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
        if conversation and (
            text := (await self.memory.recall(conversation, max_tokens=self.max_tokens))["text"]
        ):
            # Instructions last for one run, and no history provider stores them.
            context.extend_instructions(self.source_id, text)

    async def after_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        said = _spoken([*context.input_messages, *(context.response.messages if context.response else [])])
        if said:
            await self.memory.add_turns(session.session_id, said)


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
