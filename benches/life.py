"""Scores a model as the Writer, on an invented life with its right answers.

    python3 benches/life.py http://localhost:8000 [LIFE.json]

The server must have the model set. A new user is made there, and left for you to look at.
`docs/writer.md` describes the checks.
"""

import json
import os
import re
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class User:
    def __init__(self, server: str) -> None:
        self.id = f"life-{int(time.time())}"
        self.url = f"{server.rstrip('/')}/memory/{self.id}"

    def send(self, route: str, body: Json | None = None) -> str:
        key = os.environ.get("API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        data = None if body is None else json.dumps(body).encode()
        try:
            with urllib.request.urlopen(
                urllib.request.Request(f"{self.url}/{route}", data, headers)
            ) as reply:
                return str(reply.read().decode())
        except urllib.error.HTTPError as error:
            sys.exit(f"{route}: {error.read().decode()}")

    def call(self, route: str, body: Json | None = None) -> Json:
        return dict(json.loads(self.send(route, body)))

    def facts(self, status: str = "current") -> list[Json]:
        """The profile's have the entity `user`, and links are plain words."""
        facts: list[Json] = self.call(f"facts?status={status}")["facts"]
        for fact in facts:
            fact["name"] = fact["entity"]
            fact["entity"] = fact["entity"] if "/" in fact["path"] else "user"
            fact["content"] = re.sub(r"\[\[(?:[^|\]]*\|)?([^\]]*)\]\]", r"\1", fact["content"])
        return facts

    def recall(self, question: str) -> str:
        return str(self.call("retrieve", {"query": question})["text"])


def finds(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def holds(user: User, check: Json) -> bool:
    facts = user.facts()
    if "profile_is" in check:
        return any(fact["entity"] == "user" and fact["name"] == check["profile_is"] for fact in facts)
    if "retired" in check:
        past = [fact for fact in user.facts("all") if finds(check["retired"], fact["content"])]
        return any(fact.get("reason") == check["reason"] for fact in past)
    if "apart" in check:
        homes = [[fact for fact in facts if finds(words, fact["content"])] for words in check["apart"]]
        is_dated = all(any(finds(r"20\d\d", fact["content"]) for fact in home) for home in homes)
        return all(homes) and (is_dated or homes[0][0]["path"] != homes[1][0]["path"])
    if "recall" in check:
        texts = [user.recall(check["recall"])]
    elif "file_of" in check:
        paths = {fact["path"] for fact in facts if finds(check["file_of"], fact["entity"])}
        texts = [user.send(f"files/{urllib.parse.quote(path)}") for path in paths]
    else:
        about = [fact for fact in facts if finds(check["about"], fact["entity"])]
        texts = [fact["content"] for fact in about if "lacks" in check or fact["source"] == "user"]
    if "has" in check:
        return any(finds(check["has"], text) for text in texts)
    return not any(finds(check["lacks"], text) for text in texts)


def live(user: User, session: Json) -> Json:
    for fact in session.get("facts", []):
        user.call("facts", {"content": fact, "date": session["date"]})
    text = "\n".join(session["transcript"])
    body = {"session_id": session["id"], "session_date": session["date"], "memory_input": text}
    return user.call("process-and-commit?sync=true", body)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    life = json.loads(
        Path(sys.argv[2] if len(sys.argv) == 3 else Path(__file__).with_suffix(".json")).read_bytes()
    )
    user = User(sys.argv[1])
    user.call("onboard", {"user_info": life["introduction"]})
    results, calls, tokens = [], 0, 0
    for session in life["sessions"]:
        report = live(user, session)
        if report["state"] != "distilled":
            sys.exit(f"{session['id']} is {report['state']}; is a model set?")
        calls += report["usage"]["calls"]
        tokens += report["usage"]["prompt_tokens"]
        for check in session["expect"]:
            results.append(holds(user, check))
            if not results[-1]:
                print(f"wrong after {session['id']}: {check['why']}")

    facts = user.facts()
    twice = [words for words in life["once"] if sum(finds(words, fact["content"]) for fact in facts) > 1]
    forgotten = life["forgotten"]
    leaks = [
        question for question in forgotten["questions"] if finds(forgotten["words"], user.recall(question))
    ]
    print(f"right: {sum(results)} of {len(results)} ({sum(results) / len(results):.0%})")
    print(f"stored twice: {len(twice)} of {len(life['once'])}", *twice)
    print(f"recalls with the forgotten topic: {len(leaks)} of {len(forgotten['questions'])}", *leaks)
    print(f"{len(life['sessions'])} sessions: {calls} calls, {tokens} prompt tokens, as user {user.id}")


if __name__ == "__main__":
    main()
