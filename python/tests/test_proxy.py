"""OpenAI's own client through the proxy, with a scripted provider behind it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from openai import OpenAI

from diffmem import Client

TOLD, ASKED = "My kayak is orange.", "When can my kayak go out?"
CALL = {"id": "call_1", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Ely"}'}}
TOOLS = [{"type": "function", "function": {"name": "tide", "parameters": {"type": "object"}}}]


class Provider(BaseHTTPRequestHandler):
    """It calls the tool if it is offered one and has no result yet."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        is_call = "tools" in request and request["messages"][-1]["role"] != "tool"
        reason = "tool_calls" if is_call else "stop"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        if not request.get("stream"):
            said = {"tool_calls": [CALL]} if is_call else {"content": "Very well."}
            message = {"role": "assistant", **said}
            self.wfile.write(reply("chat.completion", message=message, finish_reason=reason).encode())
            return
        deltas = (
            [{"tool_calls": [{"index": 0, **CALL}]}]
            if is_call
            else [{"content": "Very"}, {"content": " well."}]
        )
        events = [reply("chat.completion.chunk", delta=delta) for delta in [{"role": "assistant"}, *deltas]]
        for event in [*events, reply("chat.completion.chunk", delta={}, finish_reason=reason), "[DONE]"]:
            self.wfile.write(f"data: {event}\n\n".encode())

    def log_message(self, *_):
        pass


def reply(kind, **choice):
    return json.dumps({"id": "1", "object": kind, "model": "scripted", "choices": [{"index": 0, **choice}]})


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def whole(client, **request):
    return client.chat.completions.create(model="scripted", **request).choices[0].message


def streamed(client, **request):
    with client.chat.completions.stream(model="scripted", **request) as stream:
        return stream.get_final_completion().choices[0].message


@pytest.mark.parametrize("ask", [whole, streamed])
def test_a_fact_from_one_chat_reaches_the_provider_in_the_next_through_a_tool_call(ask, serve, provider):
    upstream = f"http://127.0.0.1:{provider.server_port}/v1"
    url = serve(API_KEY="key", LLM_BASE_URL=upstream, DEFAULT_MODEL="scripted", PROXY_MODELS="scripted")
    client = OpenAI(base_url=f"{url}/memory/ada/v1", api_key="key")
    assert [model.id for model in client.models.list()] == ["scripted"]
    assert ask(client, messages=[{"role": "user", "content": TOLD}]).content == "Very well."

    messages = [{"role": "user", "content": ASKED}]
    called = ask(client, messages=messages, tools=TOOLS)
    assert called.tool_calls[0].function.arguments == CALL["function"]["arguments"]
    assert provider.requests[-1]["tools"] == TOOLS
    assert TOLD in provider.requests[-1]["messages"][0]["content"]

    result = {"role": "tool", "tool_call_id": called.tool_calls[0].id, "content": "High at noon"}
    assert ask(client, messages=[*messages, called, result], tools=TOOLS).content == "Very well."
    assert provider.requests[-1]["messages"][-1] == result

    stored = Client("ada", url, "key").explore("cat sessions/*")["output"]
    assert [stored.count(it) for it in (TOLD, ASKED, "Very well.", "recalled_memory")] == [1, 1, 2, 0], stored
