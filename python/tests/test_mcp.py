"""The official MCP client and the OpenAI Agents SDK, over HTTP and stdio."""

import asyncio
import json

import mcp
import pytest
from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
from agents.mcp import MCPServerStdio, MCPServerStreamableHttp
from openai import AsyncOpenAI

from diffmem import Client
from diffmem._local import binary


def stdio(folder):
    return {"command": binary(), "args": ["mcp", "--user", "ada", "--data-dir", str(folder)]}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_every_tool_is_listed_and_called(transport, mode, serve, tmp_path):
    server = f"{serve()}/mcp/ada" if transport == "http" else mcp.StdioServerParameters(**stdio(tmp_path))

    async def walk():
        async with mcp.Client(server, mode=mode) as client:
            called = set()

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result
                assert json.loads(result.content[0].text) == result.structured_content
                called.add(tool)
                return result.structured_content

            assert (await call("recall", query="kayak"))["facts"] == []
            said = [{"role": "user", "content": "My kayak is orange. Jo bakes."}]
            assert (await call("record_session", session_id="s", messages=said))["state"] == "pending"
            facts = [
                {"content": "Has an orange kayak", "quote": "kayak is orange"},
                {"content": "Bakes", "entity": "Jo", "quote": "Jo bakes"},
            ]
            await call("remember", facts=facts, completes="s")
            kayak = (await call("recall", query="kayak"))["facts"][0]["id"]
            assert (await call("explain", id=kayak))["transcript"][0][
                "text"
            ] == "User: My kayak is orange. Jo bakes."
            assert "- Bakes" in (await call("explore", command="cat memories/people/jo.md"))["output"]
            assert (await call("reflect", dry_run=True))["findings"] == []
            retraction = await call("retract", id=kayak)
            assert (await call("undo", commit=retraction["commit"]))["added"][0]["id"] == kayak
            assert {tool.name for tool in (await client.list_tools()).tools} == called

            for arguments, why in [({"content": "x", "user_id": "bo"}, "user_id"), ({}, "content")]:
                refusal = await client.call_tool("remember", arguments)
                assert refusal.is_error and why in refusal.content[0].text

    asyncio.run(walk())


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_an_openai_agent_remembers_from_one_run_to_the_next(transport, serve, model, tmp_path):
    url = serve()
    scripted = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=model.url, api_key="none"))

    async def run(words, *script):
        model.will(*script)
        server = (
            MCPServerStreamableHttp({"url": f"{url}/mcp/ada"})
            if transport == "http"
            else MCPServerStdio(stdio(tmp_path))
        )
        async with server:
            agent = Agent(name="helper", model=scripted, mcp_servers=[server])
            await Runner.run(agent, words, run_config=RunConfig(tracing_disabled=True))

    asyncio.run(run("My kayak is orange.", ("remember", {"content": "Has an orange kayak"}), "Noted."))
    asyncio.run(run("What colour is my kayak?", ("recall", {"query": "kayak"}), "Orange."))
    assert "Has an orange kayak" in model.prompt


def test_clients_share_a_folder_while_its_owner_leaves_and_a_server_takes_over(serve, tmp_path):
    async def remember(client, content):
        assert not (await client.call_tool("remember", {"content": content})).is_error

    async def share():
        server = mcp.StdioServerParameters(**stdio(tmp_path))
        async with mcp.Client(server) as staying:
            async with mcp.Client(server) as leaving:
                await remember(leaving, "One")
                await remember(staying, "Two")
            await remember(staying, "Three")
            url = await asyncio.to_thread(serve, DATA_DIR=str(tmp_path))
            await remember(staying, "Four")
            return url

    facts = Client("ada", asyncio.run(share())).facts()["facts"]
    assert [fact["content"] for fact in facts] == ["One", "Two", "Three", "Four"]
