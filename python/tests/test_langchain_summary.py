"""LangChain's own middleware beside ours, and runs that lose their first message or fail."""

import asyncio
import threading

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, SummarizationMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from diffmem import Client
from diffmem.langchain import DiffMemMiddleware


def chat_of(model):
    return ChatOpenAI(model="scripted", base_url=model.url, api_key="unused")


def test_a_summary_is_not_stored_as_the_users_words(memory, model):
    chat = chat_of(model)
    summariser = SummarizationMiddleware(chat, trigger=("messages", 3), keep=("messages", 1))
    agent = create_agent(chat, middleware=[summariser, DiffMemMiddleware(memory)])
    model.will("My favourite colour is puce.", "Bye.")

    agent.invoke({"messages": [("user", "Hello"), ("assistant", "Hi"), ("user", "Thanks")]})

    assert "puce" in model.prompt
    stored = memory.explore("cat sessions/*")["output"]
    assert "User: Thanks" in stored and "puce" not in stored


def transcripts(memory):
    return [memory.session(it["session_id"])["session"]["transcript"] for it in memory.sessions()["sessions"]]


def tide() -> str:
    """Gives the tide."""
    return "High at noon"


@pytest.mark.parametrize("config", [{}, {"configurable": {"thread_id": "chat"}}])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_turn_that_a_summary_replaces_is_stored_with_its_answer(memory, model, config, is_async):
    summaries = FakeListChatModel(responses=["They spoke of tides."])
    summariser = SummarizationMiddleware(summaries, trigger=("messages", 3), keep=("messages", 2))
    agent = create_agent(chat_of(model), [tide], middleware=[summariser, DiffMemMiddleware(memory)])
    model.will(("tide", {}), ("tide", {}), "At noon.")

    asked = {"messages": "When can I launch?"}
    state = asyncio.run(agent.ainvoke(asked, config)) if is_async else agent.invoke(asked, config)

    assert list(state) == ["messages"] and "launch" not in str(state)
    [stored] = transcripts(memory)
    assert (stored.count("User: When can I launch?"), stored.count("Assistant: At noon.")) == (1, 1)


def test_the_turn_of_a_run_that_fails_is_stored_and_not_again_when_it_is_resumed(memory, model):
    failures = [RuntimeError("No tide table")]

    def tide() -> str:
        """Gives the tide."""
        if failures:
            raise failures.pop()
        return "High at noon"

    middleware, config = [DiffMemMiddleware(memory)], {"configurable": {"thread_id": "chat"}}
    agent = create_agent(chat_of(model), [tide], middleware=middleware, checkpointer=InMemorySaver())
    model.will(("tide", {}), "At noon.")
    with pytest.raises(RuntimeError):
        agent.invoke({"messages": "When can I launch?"}, config)
    assert "launch" in str(transcripts(memory))
    agent.invoke(None, config)
    [stored] = transcripts(memory)
    assert (stored.count("launch"), stored.count("At noon.")) == (1, 1)


def test_a_turn_is_stored_only_as_other_middleware_has_redacted_it(memory, model):
    agent = create_agent(chat_of(model), middleware=[DiffMemMiddleware(memory), PIIMiddleware("email")])
    model.will("I will.")
    agent.invoke({"messages": "Write to ada@example.com"})
    [stored] = transcripts(memory)
    assert stored.count("Write to") == 1 and "example.com" not in stored


def test_the_first_store_waits_beside_the_recall_and_is_not_repeated_in_a_tool_loop(
    memory, model, monkeypatch
):
    both, calls = threading.Barrier(2), []

    def hang(*_, **__):
        calls.append("alone")
        if len(calls) <= 2:
            calls[both.wait(10)] = "together"
        raise TimeoutError

    monkeypatch.setattr(Client, "recall", hang)
    monkeypatch.setattr(Client, "add_turns", hang)
    model.will(("tide", {}), "At noon.")
    create_agent(chat_of(model), [tide], middleware=[DiffMemMiddleware(memory)]).invoke({"messages": "When?"})
    assert calls == ["together", "together", "alone", "alone"]
