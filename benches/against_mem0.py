"""`retrieve` over HTTP against mem0's hybrid search in this process, on the input's first memory.

They take turns at all its questions. Then its turns are embedded, by diffmem and by onnxruntime on one
thread each. `docs/performance.md` says what to install.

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
os.environ.update(MEM0_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1", TOKENIZERS_PARALLELISM="false")

import numpy
import onnxruntime
from fastembed import SparseTextEmbedding, TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import hf_hub_download
from mem0 import Memory
from spacy.lang.en.stop_words import STOP_WORDS
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
# mem0's default, and enough to be sure of filling diffmem's budget of 2,000 tokens.
RESULTS = (20, 200)
ROUNDS = 3
MODES = ("fast", "keywords")
BATCHES = (1, 8, 32)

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


class Server:
    def __init__(self, address: str) -> None:
        self.connection = http.client.HTTPConnection(address)

    def call(self, method: str, route: str, **body: object) -> Any:
        self.connection.request(method, f"/memory/{route}", json.dumps(body).encode() if body else None)
        reply = json.load(self.connection.getresponse())
        if reply.get("status") != "success" or reply.get("warnings"):
            raise RuntimeError(reply)
        return reply

    def store(self, user: str, sessions: Sessions) -> None:
        self.call("PUT", user)
        for session in sessions:
            turns = session["turns"]
            messages = [{"role": "user", "name": it["speaker"], "content": it["text"]} for it in turns]
            body = {"session_id": session["id"], "session_date": session["date"][:10], "messages": messages}
            self.call("POST", f"{user}/process-and-commit", **body)

    def unindexed(self, user: str) -> int:
        return int(self.call("GET", f"{user}/status")["repo_status"]["unindexed"])

    def wait_for_index(self, user: str) -> None:
        while self.unindexed(user):
            time.sleep(0.05)

    def search(self, mode: str, query: str) -> object:
        return self.call("POST", "ada/retrieve", query=query, mode=mode)["text"]


@contextlib.contextmanager
def serving(binary: str, folder: Path) -> Iterator[Server]:
    settings, command = {"DATA_DIR": "data", "PORT": "0"}, [Path(binary).resolve()]
    with subprocess.Popen(command, env=settings, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            log: Iterable[str] = server.stderr or []
            found = (re.search(r"listening on http://([\d.:]+)", line) for line in log)
            address = next(match[1] for match in found if match)
            threading.Thread(target=list, args=[log], daemon=True).start()
            yield Server(address)
        finally:
            server.kill()


def compare_searches(server: Server, mem0: list[Search], questions: list[str]) -> None:
    ours: list[Search] = [functools.partial(server.search, mode) for mode in MODES]
    times: dict[Search, list[float]] = {search: [] for search in [*ours, *mem0]}
    for search in ROUNDS * list(times):
        times[search] += [milliseconds(search, question) for question in questions]
    for mode, our_search in zip(MODES, ours, strict=True):
        for top_k, their_search in zip(RESULTS, mem0, strict=True):
            a, b = statistics.median(times[our_search]), statistics.median(times[their_search])
            print(f"{mode}, p50: {a:.2f} ms against {b:.1f} ms at top_k={top_k}: {b / a:.1f} times faster")


def onnxruntime_embedder() -> Callable[[list[str]], object]:
    """The very file that diffmem runs."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()  # to the batch's longest, where the file says 128
    tokenizer.enable_truncation(256)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options)

    def embed(texts: list[str]) -> object:
        ids = numpy.array([encoding.ids for encoding in tokenizer.encode_batch(texts)])
        return model.run(
            None, {"input_ids": ids, "attention_mask": ids.clip(0, 1), "token_type_ids": ids * 0}
        )

    return embed


def compare_embedding(server: Server, sessions: Sessions) -> None:
    # With no sentence ends, each turn is one text to both. In order of length, a batch needs little padding.
    texts = sorted(
        {re.sub(r"[.!?\s]+", " ", turn["text"]) for it in sessions for turn in it["turns"]}, key=len
    )
    turns = [{"speaker": "Ada", "text": text} for text in texts]
    embed = onnxruntime_embedder()
    rates: dict[str, list[float]] = {name: [] for name in ["diffmem", *map(str, BATCHES)]}
    for number in range(ROUNDS):
        server.store(f"new{number}", [{"id": "all", "date": "2024-01-01", "turns": turns}])
        started = time.perf_counter()
        server.wait_for_index(f"new{number}")
        rates["diffmem"].append(len(texts) / (time.perf_counter() - started))
        for size in BATCHES:
            started = time.perf_counter()
            for first in range(0, len(texts), size):
                embed(texts[first : first + size])
            rates[str(size)].append(len(texts) / (time.perf_counter() - started))
    ours, *others = map(statistics.median, rates.values())
    for size, rate in zip(BATCHES, others, strict=True):
        print(f"texts a second: {ours:.0f} against {rate:.0f} in batches of {size}: {ours / rate:.2f}")


def milliseconds(search: Search, question: str) -> float:
    started = time.perf_counter()
    search(question)
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    case = json.loads(sys.stdin.readline())
    questions = [question["question"] for question in case["questions"]]
    with tempfile.TemporaryDirectory() as folder:
        mem0 = mem0_searches(case["sessions"], Path(folder))
        with serving(sys.argv[1], Path(folder)) as server:
            server.store("ada", case["sessions"])
            server.wait_for_index("ada")
            compare_searches(server, mem0, questions)
            compare_embedding(server, case["sessions"])


if __name__ == "__main__":
    main()
