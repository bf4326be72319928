"""Each real framework with a scripted model: what one run is told is in the next run's prompt."""

import asyncio

import agent_framework as af
import anthropic
import pytest
from anthropic.lib.tools import ToolError
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from diffmem import AsyncClient, Client
from diffmem.agent_framework import DiffMemProvider
from diffmem.anthropic import DiffMemTool
from diffmem.langchain import DiffMemMiddleware, memory_tools

TOLD, ASKED = "My kayak is orange.", "What colour is my kayak?"


def assert_stored_once(memory):
    stored = memory.explore("cat sessions/*")["output"]
    assert (stored.count(TOLD), stored.count(ASKED), stored.count("recalled_memory")) == (1, 1, 0), stored


def test_agent_framework(serve):
    url, prompts = serve(), []

    class Scripted(af.BaseChatClient):
        async def _inner_get_response(self, *, messages, stream, options, **_):
            prompts.append(str([options.get("instructions"), *(message.text for message in messages)]))
            return af.ChatResponse(messages=[af.Message("assistant", ["I see."])])

    agent = af.Agent(Scripted(), "Be brief.", context_providers=[DiffMemProvider(AsyncClient("ada", url))])
    asyncio.run(agent.run(TOLD))
    asyncio.run(agent.run(ASKED, session=agent.create_session()))
    assert TOLD in prompts[1] and "Be brief." in prompts[1]
    assert_stored_once(Client("ada", url))


def chat(model):
    return ChatOpenAI(model="scripted", base_url=model.url, api_key="none")


def test_langchain_tools(memory, model):
    agent = create_agent(chat(model), memory_tools(memory))
    model.will(("remember", {"content": "Has an orange kayak", "quote": TOLD}), "Noted.")
    agent.invoke({"messages": TOLD})
    echo = ("remember", {"content": memory.recall("kayak")["text"]})
    model.will(("recall", {"query": "kayak"}), echo, ("retract", {"fact_id": "none"}), "Orange.")
    agent.invoke({"messages": ASKED})
    [fact] = memory.facts(status="all")["facts"]
    assert f"{fact['id']}: Has an orange kayak" in model.prompt
    assert "stored already" in model.prompt and "Fact none not found" in model.prompt


@pytest.mark.parametrize(("has_threads", "has_saver"), [(True, True), (True, False), (False, False)])
def test_langchain_middleware(memory, model, has_threads, has_saver):
    saver = InMemorySaver() if has_saver else None
    agent = create_agent(
        chat(model), system_prompt="Be brief.", middleware=[DiffMemMiddleware(memory)], checkpointer=saver
    )

    def config(thread):
        return {"configurable": {"thread_id": thread}} if has_threads else {}

    model.will("I see.", "It is.", "Bye.")
    agent.invoke({"messages": TOLD}, config("one"))
    asyncio.run(agent.ainvoke({"messages": ASKED}, config("two")))
    assert TOLD in model.prompt and "Be brief." in model.prompt
    earlier = [] if has_saver else [("user", ASKED), ("assistant", "It is.")]
    agent.invoke({"messages": [*earlier, ("user", "Thanks")]}, config("two"))
    assert_stored_once(memory)


def test_anthropic_memory_tool(memory, model):
    def run(words, *commands):
        model.will(*(("memory", command) for command in commands), "Done.")
        client, said = (
            anthropic.Anthropic(base_url=model.url, api_key="none"),
            [{"role": "user", "content": words}],
        )
        client.beta.messages.tool_runner(
            model="scripted", max_tokens=99, messages=said, tools=[DiffMemTool(memory)]
        ).until_done()

    look = {"command": "view", "path": "/memories"}
    run(
        TOLD, look, {"command": "create", "path": "/memories/boats.txt", "file_text": "Has an orange kayak\n"}
    )
    run(ASKED, look, {"command": "view", "path": "/memories/boats.txt"})
    # The runner sends each request only what is new in the thread.
    shown = str(model.requests)
    assert "\\t/memories/boats.txt" in shown and "1\\tHas an orange kayak" in shown


def test_the_memory_tool_says_that_it_left_recalled_text_out_and_keeps_a_mention_of_its_frame(memory):
    create, mention = {"command": "create", "path": "/memories/a.md"}, "<recalled_memory> is a tag.\nRows\n"
    memory.remember("Has an orange kayak")
    echo = {**create, "path": "/memories/b.md", "file_text": "Sails\n" + memory.recall("kayak")["text"]}
    assert "left out" in DiffMemTool(memory).call(echo)
    assert memory.read_file("b.md")["text"] == "Sails"
    DiffMemTool(memory).call({**create, "file_text": mention})
    assert memory.read_file("a.md")["text"] == mention


def test_the_memory_tool_deletes_with_no_new_text_and_cuts_a_long_view(memory):
    tool, path = DiffMemTool(memory), "/memories/log.md"
    tool.call({"command": "create", "path": path, "file_text": "".join(f"Day {n}.\n" for n in range(9000))})
    tool.call({"command": "str_replace", "path": path, "old_str": "Day 0.\n"})
    view = tool.call({"command": "view", "path": path})
    assert view.startswith("     1\tDay 1.") and 15_000 < len(view) <= 16_000
    assert view.endswith(".\n[Cut here. The file has 8999 lines; use view_range for the rest.]")
    assert tool.call({"command": "view", "path": path, "view_range": [8999, -1]}) == "  8999\tDay 8999."


def test_each_memory_command_is_one_commit_or_an_error(memory):
    tool, jo = DiffMemTool(memory), "/memories/memories/people/jo.md"
    memory.remember("Rows")
    for command in [
        {
            "command": "create",
            "path": jo,
            "file_text": f"- Bakes\n- Bakes pies\n{memory.recall('rows')['text']}",
        },
        {"command": "insert", "path": jo, "insert_line": 0, "insert_text": "# Jo\n"},
        {"command": "str_replace", "path": jo, "old_str": "pies", "new_str": "rye"},
        {"command": "create", "path": "/memories/a/b/c", "file_text": "x"},
        {"command": "rename", "old_path": "/memories/a", "new_path": "/memories/z"},
        {"command": "delete", "path": "/memories/z"},
    ]:
        before = len(memory.history()["commits"])
        tool.call(command)
        assert len(memory.history()["commits"]) == before + 1
    assert [fact["content"] for fact in memory.facts()["facts"]] == ["Rows", "Bakes", "Bakes rye"]
    assert tool.call({"command": "view", "path": jo, "view_range": [3, -1]}) == "     3\t- Bakes rye"
    for command, why in [
        ({"command": "create", "path": jo, "file_text": ""}, "already exists"),
        ({"command": "str_replace", "path": jo, "old_str": "Bakes", "new_str": ""}, "lines 2, 3"),
        ({"command": "insert", "path": jo, "insert_line": 9, "insert_text": "x"}, "from 0 to 3"),
        ({"command": "rename", "old_path": jo, "new_path": "/memories/ada.md"}, "take the place"),
        ({"command": "delete", "path": "/memories"}, "cannot be changed"),
        ({"command": "view", "path": "/memories/../other"}, "not a path"),
        ({"command": "view", "path": "/memoriesx"}, "not a path"),
        ({"command": "view", "path": "/memories/z"}, "does not exist"),
    ]:
        with pytest.raises(ToolError, match=why):
            tool.call(command)
