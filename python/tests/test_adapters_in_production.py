"""One adapter for many users and agents, and a memory server that fails."""

import asyncio
import re
import signal
import subprocess

import agent_framework as af
import pytest
from anthropic.lib.tools import ToolError
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from diffmem import AsyncClient, Client, DiffMemError
from diffmem._local import binary
from diffmem.agent_framework import DiffMemProvider
from diffmem.anthropic import DiffMemTool
from diffmem.langchain import DiffMemMiddleware, memory_tools

TOLD, ASKED = "My kayak is orange.", "What colour is my kayak?"


@pytest.fixture(params=["down", "hanging"])
def failing(request, tmp_path):
    """The address of a server that has ended, or that accepts connections and answers none."""
    settings = {"DATA_DIR": str(tmp_path / "failing"), "PORT": "0", "RECALL_EMBEDDER": "none"}
    with subprocess.Popen([binary()], env=settings, stderr=subprocess.PIPE, text=True) as process:
        url = next(found[1] for line in process.stderr if (found := re.search(r"listening on (\S+),", line)))
        if request.param == "down":
            process.kill()
            process.wait()
        else:
            process.send_signal(signal.SIGSTOP)
        yield url
        process.kill()


def chat(model):
    return ChatOpenAI(model="scripted", base_url=model.url, api_key="none")


def langchain(url, model, **options):
    """Gives a function of the words and the run's values, which gives the answer and the model's prompt."""
    options = {name: per_run(it, lambda _, context: context) for name, it in options.items()}
    agent = create_agent(chat(model), middleware=[DiffMemMiddleware(Client("ada", url), **options)])

    def ask(words, **values):
        model.will("I see.")
        state = asyncio.run(agent.ainvoke({"messages": words}, context=values))
        return state["messages"][-1].text, model.prompt

    return ask


def agent_framework(url, _model, **options):
    prompts = []

    class Scripted(af.BaseChatClient):
        async def _inner_get_response(self, *, messages, stream, options, **_):
            prompts.append(str(options.get("instructions")))
            return af.ChatResponse(messages=[af.Message("assistant", ["I see."])])

    options = {name: per_run(it, lambda session, _: session.state) for name, it in options.items()}
    agent = af.Agent(Scripted(), context_providers=[DiffMemProvider(AsyncClient("ada", url), **options)])

    def ask(words, **values):
        session = agent.create_session()
        session.state.update(values)
        return asyncio.run(agent.run(words, session=session)).text, prompts[-1]

    return ask


def per_run(option, values_of):
    return (lambda *run: option(values_of(*run))) if callable(option) else option


each_framework = pytest.mark.parametrize("framework", [langchain, agent_framework])


@each_framework
def test_a_run_has_its_own_users_memory_or_none(framework, serve, model, caplog):
    url = serve()
    ada = Client("ada", url)
    ada.remember("Has a green kayak")
    before = ada.history()
    ask = framework(url, model, user=lambda run: run["user"])
    ask(TOLD, user="bo")
    assert "orange" in ask(ASKED, user="bo")[1]
    for run in [{"user": "cy"}, {"user": None}, {"user": ""}, {"other": "key"}]:
        answer, prompt = ask(ASKED, **run)
        assert answer == "I see." and "orange" not in prompt and "green" not in prompt
    assert (ada.history(), ada.users()["users"]) == (before, ["ada", "bo", "cy"])
    assert "KeyError('user')" in caplog.text


@each_framework
def test_agents_are_kept_apart_and_read_a_shared_memory(framework, serve, model):
    url = serve()
    Client("club", url).remember("Each kayak is kept in the boathouse")

    def own(run):
        return {"agent_id": run["agent"]}

    ask = framework(
        url, model, metadata=own, filters=lambda run: {"agent_id": [run["agent"], None]}, shared=["club"]
    )
    ask("My kayak frightens me.", agent="therapist")
    ask(TOLD, agent="shop")
    _, prompt = ask(ASKED, agent="shop")
    assert "orange" in prompt and "boathouse" in prompt and "frightens" not in prompt


@each_framework
def test_the_assistant_answers_when_the_server_fails(framework, failing, model, caplog):
    assert framework(failing, model, timeout=0.1)(TOLD)[0] == "I see."
    assert "without recalling" in caplog.text and "without storing" in caplog.text


def test_tools_tell_the_model_when_the_server_fails(failing, model, caplog):
    memory = Client("ada", failing)
    model.will(("recall", {"query": "kayak"}), ("remember", {"content": "Rows"}), "Sorry.")
    create_agent(chat(model), memory_tools(memory, timeout=0.1)).invoke({"messages": ASKED})
    assert model.prompt.count("not available now") == 2
    assert failing not in model.prompt and failing in caplog.text
    with pytest.raises(ToolError, match="not available now"):
        DiffMemTool(memory, timeout=0.1).call({"command": "view", "path": "/memories"})


def test_the_client_gives_up_after_its_timeout(failing):
    with pytest.raises(DiffMemError) as raised:
        Client("ada", failing, timeout=0.1).facts()
    assert raised.value.code == "unreachable"


def test_tools_keep_to_the_runs_user_and_filter(memory, model):
    bo, shop = memory.for_user("bo"), {"agent_id": "shop"}
    hidden = bo.remember("Has a kayak that frightens him", agent_id="therapist")["fact"]["id"]
    tools = memory_tools(
        memory, user=lambda config, _: config["configurable"].get("user_id"), metadata=shop, filters=shop
    )
    agent = create_agent(chat(model), tools)
    model.will(
        ("remember", {"content": "Has a kayak"}),
        ("recall", {"query": "kayak"}),
        ("retract", {"fact_id": hidden}),
        ("remember", {"content": "Sold the kayak", "replaces": hidden}),
        "Noted.",
    )
    agent.invoke({"messages": TOLD}, {"configurable": {"user_id": "bo"}})
    assert "frightens" not in model.prompt and model.prompt.count(f"Fact {hidden} not found") == 2
    assert [fact["metadata"]["agent_id"] for fact in bo.facts()["facts"]] == ["therapist", "shop"]

    assert "user is not known" in tools[1].invoke({"content": "Rows"})
    assert memory.users()["users"] == ["bo"]


def test_an_adapter_needs_a_user_or_a_way_to_find_one(serve):
    with pytest.raises(ValueError, match="Give `user`"):
        DiffMemMiddleware(Client(url=serve()))
