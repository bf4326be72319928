"""Recall, answer and store, for each line that you type. It needs a running server with no key."""

import json
import os
import sys
import urllib.request
import uuid
from typing import Any

MEMORY = os.environ.get("DIFFMEM_URL", "http://localhost:8000") + "/memory/example"

Message = dict[str, str]


def call(method: str, route: str, body: dict[str, Any] | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(MEMORY + route, data, method=method)) as reply:
        return json.load(reply)


def answer(recalled: str, conversation: list[Message]) -> str:
    """Call your model here, with the recalled text in its prompt. This only shows that text."""
    return recalled or "I remember nothing about that yet."


def main() -> None:
    call("PUT", "")
    thread = uuid.uuid4().hex
    conversation: list[Message] = []
    for line in filter(str.strip, sys.stdin):
        conversation.append({"role": "user", "content": line.strip(), "id": uuid.uuid4().hex})
        recalled = call("POST", "/retrieve", {"conversation": conversation, "max_tokens": 1000})["text"]
        reply = answer(recalled, conversation)
        print(reply)
        conversation.append({"role": "assistant", "content": reply, "id": uuid.uuid4().hex})
        call("POST", "/turns", {"thread_id": thread, "messages": conversation[-2:]})


if __name__ == "__main__":
    main()
