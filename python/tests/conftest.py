"""The installed wheel's own binary, and a scripted model behind a real endpoint."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from diffmem import Client
from diffmem._local import binary


@pytest.fixture(autouse=True)
def own_environment(tmp_path, monkeypatch):
    """No key, server or data folder of the person who runs the tests is used."""
    for name in set(os.environ) - {"PATH", "DIFFMEM_BINARY", "SCREENSHOTS"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DATA_DIR", str(tmp_path / "default"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RECALL_EMBEDDER", "none")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve(tmp_path):
    """Starts a server with these settings, and gives its address."""
    started = []

    def start(**settings):
        settings = {"DATA_DIR": str(tmp_path / "served"), "PORT": "0", "RECALL_EMBEDDER": "none", **settings}
        process = subprocess.Popen([binary()], env=settings, stderr=subprocess.PIPE, text=True)
        started.append(process)
        address = next(
            found[1] for line in process.stderr if (found := re.search(r"listening on (\S+),", line))
        )
        threading.Thread(target=process.stderr.read, daemon=True).start()
        return address

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def memory(serve):
    with Client("ada", serve()) as client:
        yield client


class Model(ThreadingHTTPServer):
    """Answers OpenAI's and Anthropic's routes from `script`: text, or a tool's name and its arguments."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answering)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []

    def will(self, *script):
        self.script, self.requests = list(script), []

    @property
    def prompt(self):
        return json.dumps({key: value for key, value in self.requests[-1].items() if key != "tools"})


class Answering(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        step, call_id = self.server.script.pop(0), f"call_{len(self.server.requests)}"
        step = step() if callable(step) else step
        is_text = isinstance(step, str)
        if "/messages" in self.path:
            block = (
                {"type": "text", "text": step}
                if is_text
                else {"type": "tool_use", "id": call_id, "name": step[0], "input": step[1]}
            )
            reply = {
                "type": "message",
                "role": "assistant",
                "content": [block],
                "usage": {"input_tokens": 1, "output_tokens": 1},
                "stop_reason": "end_turn" if is_text else "tool_use",
            }
        else:
            calls = (
                None
                if is_text
                else [
                    {
                        "id": call_id,
                        "type": "function",
                        "function": {"name": step[0], "arguments": json.dumps(step[1])},
                    }
                ]
            )
            message = {"role": "assistant", "content": step if is_text else None, "tool_calls": calls}
            reply = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        body = json.dumps({"id": os.urandom(6).hex(), "model": "scripted", **reply}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
