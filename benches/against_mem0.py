"""`retrieve` over HTTP against mem0's hybrid search in this process, on the input's first memory.

`docs/performance.md` says what to install. The two take turns at all its questions.

    python benches/against_mem0.py target/release/diffmem < FILE.jsonl
"""

import contextlib
import functools
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

# They are read when mem0 is imported.
os.environ.update(MEM0_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1")

from fastembed import SparseTextEmbedding, TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from mem0 import Memory
from spacy.lang.en.stop_words import STOP_WORDS

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
# mem0's default, and enough to be sure of filling diffmem's budget of 2,000 tokens.
RESULTS = (20, 200)
ROUNDS = 3

Search = Callable[[str], object]
Sessions = list[dict[str, Any]]


def mem0_searches(sessions: Sessions, folder: Path) -> list[Search]:
    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=DIMENSIONS
    )
    store = {"path": str(folder / "qdrant"), "embedding_model_dims": DIMENSIONS}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": MODEL, "embedding_dims": DIMENSIONS}},
            "vector_store": {"provider": "qdrant", "config": store},
            "llm": {"provider": "openai", "config": {"api_key": "never called"}},
            "history_db_path": str(folder / "history.db"),
        }
    )
    # Left to itself it downloads stop words, and searches by vector alone if it cannot.
    memory.vector_store._bm25_encoder = SparseTextEmbedding(
        "Qdrant/bm25", stopwords=STOP_WORDS, specific_model_path=str(folder)
    )
    for turn in (turn for session in sessions for turn in session["turns"]):
        memory.add(f"{turn['speaker']}: {turn['text']}", user_id="ada", infer=False)

    def search(top_k: int, query: str) -> object:
        return memory.search(query, top_k=top_k, filters={"user_id": "ada"})["results"]

    return [functools.partial(search, top_k) for top_k in RESULTS]


@contextlib.contextmanager
def diffmem_search(binary: str, sessions: Sessions, folder: Path) -> Iterator[Search]:
    settings, command = {"DATA_DIR": "data", "PORT": "0"}, [Path(binary).resolve()]
    with subprocess.Popen(command, env=settings, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            log: Iterable[str] = server.stderr or []
            found = (re.search(r"listening on http://([\d.:]+)", line) for line in log)
            address = next(match[1] for match in found if match)
            threading.Thread(target=list, args=[log], daemon=True).start()
            connection = http.client.HTTPConnection(address)

            def post(route: str, **body: object) -> Any:
                connection.request("POST", f"/memory/ada/{route}", json.dumps(body).encode())
                reply = json.load(connection.getresponse())
                if reply.get("status") != "success":
                    raise RuntimeError(reply)
                return reply

            post("facts", content="Keeps bees")
            for session in sessions:
                turns = session["turns"]
                messages = [{"role": "user", "name": it["speaker"], "content": it["text"]} for it in turns]
                date = session["date"][:10]
                post("process-and-commit", session_id=session["id"], session_date=date, messages=messages)
            yield lambda query: post("retrieve", query=query)["text"]
        finally:
            server.kill()


def milliseconds(search: Search, question: str) -> float:
    started = time.perf_counter()
    if not search(question):
        raise RuntimeError(f"Nothing was found for: {question}")
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    case = json.loads(sys.stdin.readline())
    questions = [question["question"] for question in case["questions"]]
    with tempfile.TemporaryDirectory() as folder:
        mem0 = mem0_searches(case["sessions"], Path(folder))
        with diffmem_search(sys.argv[1], case["sessions"], Path(folder)) as diffmem:
            times: dict[Search, list[float]] = {search: [] for search in [diffmem, *mem0]}
            for search in ROUNDS * list(times):
                times[search] += [milliseconds(search, question) for question in questions]
    ours, *others = map(statistics.median, times.values())
    for top_k, theirs in zip(RESULTS, others, strict=True):
        print(
            f"p50: {ours:.2f} ms against {theirs:.1f} ms at top_k={top_k}: {theirs / ours:.0f} times faster"
        )


if __name__ == "__main__":
    main()
