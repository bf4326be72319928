"""The API's routes, written once for both clients. Each gives the JSON reply, or a coroutine that does."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import quote as escape

Json = dict[str, Any]
Messages = Sequence[Any]
"""Dictionaries, or the message objects of OpenAI, Anthropic, LangChain or Agent Framework."""
Labels = Mapping[str, Any]
"""Metadata, or filters on it."""
Day = date | str
Reason = Literal["changed", "ended", "wrong", "withdrawn", "reworded"]
Reply = TypeVar("Reply")


@dataclass(frozen=True)
class Call:
    method: str
    route: str
    """Under the user's path, unless it starts with `/`."""
    body: Mapping[str, Any] | bytes | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    creates_user: bool = False
    """If there is no such user, they are created and the call is made again."""


def part(name: str) -> str:
    """One part of a path. An HTTP client would resolve dots, and so reach another route."""
    if not isinstance(name, str):
        raise TypeError(f"An id must be a string, and {name!r} is not")
    if not name.strip("."):
        raise ValueError(f"{name!r} cannot be an id, or a part of a path")
    return escape(name, safe="")


def file_route(path: str) -> str:
    return "files/" + "/".join(part(name) for name in path.split("/"))


def given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def as_json(filters: Labels | None) -> str | None:
    return None if filters is None else json.dumps(dict(filters))


class Routes(ABC, Generic[Reply]):
    @abstractmethod
    def _call(self, call: Call) -> Reply: ...

    def request(self, method: str, route: str, body: Mapping[str, Any] | None = None, **query: Any) -> Reply:
        """Any route under `/memory/{user_id}/`, or one of the server's if it starts with `/`."""
        return self._call(Call(method, route, body, given(**query)))

    def recall(
        self,
        query: str | Messages,
        *,
        max_tokens: int | None = None,
        mode: Literal["fast", "keywords", "agent"] | None = None,
        at: str | None = None,
        as_of: Day | None = None,
        now: Day | None = None,
        since: Day | None = None,
        until: Day | None = None,
        types: Sequence[str] | None = None,
        filters: Labels | None = None,
        agent_id: str | None = None,
        app_id: str | None = None,
        run_id: str | None = None,
        shared: Sequence[str] | None = None,
        in_prompt: bool | None = None,
    ) -> Reply:
        """What a question or a conversation needs. `text` is ready for a prompt, and empty for a new user."""
        asked = {"query" if isinstance(query, str) else "conversation": query}
        when = given(at=at, as_of=as_of, now=now, since=since, until=until)
        where = given(filters=filters, agent_id=agent_id, app_id=app_id, run_id=run_id, shared=shared)
        how = given(max_tokens=max_tokens, mode=mode, types=types, in_prompt=in_prompt)
        # A newcomer has to exist to read a team's memory.
        return self._call(Call("POST", "retrieve", how | when | where | asked))

    def search(self, text: str, *, limit: int | None = None) -> Reply:
        """Finds words in all facts and transcripts, also in what is no longer recalled."""
        return self.request("GET", "search", text=text, limit=limit)

    def configure(self, *, timezone: str | None = None, language: str | None = None) -> Reply:
        """Sets the user's time zone, such as `Europe/Lisbon`, or the language of their facts."""
        return self._call(Call("PATCH", "", given(timezone=timezone, language=language), creates_user=True))

    def remember(
        self,
        content: str,
        *,
        entity: str | None = None,
        type: str | None = None,
        section: str | None = None,
        replaces: str | None = None,
        reason: Reason | None = None,
        quote: str | None = None,
        session_id: str | None = None,
        source: str | None = None,
        date: Day | None = None,
        expires_at: Day | None = None,
        metadata: Labels | None = None,
        agent_id: str | None = None,
        app_id: str | None = None,
        run_id: str | None = None,
    ) -> Reply:
        """Stores a fact as it is, about the user or about `entity`."""
        place = given(entity=entity, type=type, section=section, replaces=replaces, reason=reason)
        grounds = given(quote=quote, session_id=session_id, source=source, date=date, expires_at=expires_at)
        labels = given(metadata=metadata, agent_id=agent_id, app_id=app_id, run_id=run_id)
        return self.request("POST", "facts", {"content": content} | place | grounds | labels)

    def remember_many(self, facts: Sequence[Mapping[str, Any]]) -> Reply:
        """Stores up to 10,000 facts in one commit. Each has `content`, and any of `remember`'s options."""
        return self.request("POST", "facts", {"facts": facts})

    def retract(self, fact_id: str, *, reason: Reason | None = None) -> Reply:
        """Takes a fact back, by default as `withdrawn`. History keeps it."""
        return self.request("DELETE", f"facts/{part(fact_id)}", reason=reason)

    def explain(self, fact_id: str) -> Reply:
        """A fact with its quote in the transcript, and the facts before and after it."""
        return self.request("GET", f"facts/{part(fact_id)}")

    def facts(
        self,
        *,
        entity: str | None = None,
        status: str | None = None,
        at: str | None = None,
        as_of: Day | None = None,
        filters: Labels | None = None,
        agent_id: str | None = None,
        app_id: str | None = None,
        run_id: str | None = None,
        limit: int = 2**31,
        cursor: str | None = None,
    ) -> Reply:
        """Facts with their evidence."""
        where = given(filters=as_json(filters), agent_id=agent_id, app_id=app_id, run_id=run_id)
        return self.request(
            "GET",
            "facts",
            entity=entity,
            status=status,
            at=at,
            as_of=as_of,
            limit=limit,
            cursor=cursor,
            **where,
        )

    def record_session(
        self,
        session_id: str,
        conversation: str | Messages,
        *,
        date: Day | None = None,
        wait: bool = True,
        user_name: str | None = None,
        metadata: Labels | None = None,
        agent_id: str | None = None,
        app_id: str | None = None,
        run_id: str | None = None,
    ) -> Reply:
        """Archives a conversation and distils it. Sending it again adds only the new turns."""
        said = {"memory_input" if isinstance(conversation, str) else "messages": conversation}
        labels = given(metadata=metadata, agent_id=agent_id, app_id=app_id, run_id=run_id)
        body = given(session_id=session_id, session_date=date, user_name=user_name) | said | labels
        return self._call(Call("POST", "process-and-commit", body, {"sync": wait}, creates_user=True))

    def archive_sessions(self, sessions: Sequence[Mapping[str, Any]]) -> Reply:
        """Archives up to 1,000 in one commit, to be distilled later. Each has the API's fields."""
        return self.request("POST", "sessions", {"sessions": sessions})

    def sessions(
        self,
        *,
        filters: Labels | None = None,
        agent_id: str | None = None,
        app_id: str | None = None,
        run_id: str | None = None,
        limit: int = 2**31,
        cursor: str | None = None,
    ) -> Reply:
        """Each session's id, date, state and metadata."""
        where = given(filters=as_json(filters), agent_id=agent_id, app_id=app_id, run_id=run_id)
        return self.request("GET", "sessions", limit=limit, cursor=cursor, **where)

    def session(self, session_id: str) -> Reply:
        """A session with its transcript."""
        return self.request("GET", f"sessions/{part(session_id)}")

    def add_turns(
        self,
        thread_id: str,
        messages: Messages,
        *,
        metadata: Labels | None = None,
        agent_id: str | None = None,
        app_id: str | None = None,
        run_id: str | None = None,
    ) -> Reply:
        """Stores messages as they are spoken. They can be recalled at once, and are distilled later."""
        labels = given(metadata=metadata, agent_id=agent_id, app_id=app_id, run_id=run_id)
        return self.request("POST", "turns", {"thread_id": thread_id, "messages": messages} | labels)

    def thread(self, thread_id: str) -> Reply:
        """The messages that `add_turns` has stored."""
        return self.request("GET", f"threads/{part(thread_id)}")

    def tasks(
        self,
        *,
        status: str | None = None,
        owner: str | None = None,
        limit: int = 2**31,
        cursor: str | None = None,
    ) -> Reply:
        """The Open Items of all entities."""
        return self.request("GET", "tasks", status=status, owner=owner, limit=limit, cursor=cursor)

    def update_task(self, task_id: str, **changes: Day | None) -> Reply:
        """Changes its `status`, `owner` or `due`. `None` takes the owner or the date away."""
        return self.request("PATCH", f"tasks/{part(task_id)}", changes)

    def explore(self, command: str) -> Reply:
        """Runs a read-only command line over the files and their history."""
        return self.request("POST", "run-command", {"command": command})

    def history(
        self,
        *,
        path: str | None = None,
        session_id: str | None = None,
        since: Day | None = None,
        until: Day | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Reply:
        """Commits, newest first."""
        which = given(path=path, session_id=session_id, since=since, until=until)
        return self.request("GET", "history", limit=limit, cursor=cursor, **which)

    def diff(self, old: str, new: str | None = None, *, path: str | None = None) -> Reply:
        """How two commits differ, as a patch and as facts."""
        return self._call(Call("GET", "diff", query={"from": old} | given(to=new, path=path)))

    def undo(
        self, *, session_id: str | None = None, commit: str | None = None, dry_run: bool = False
    ) -> Reply:
        """Takes back one session or commit, and keeps everything later."""
        return self.request("POST", "undo", given(session_id=session_id, commit=commit, dry_run=dry_run))

    def consolidate(self, *, tools: Sequence[str] | None = None, dry_run: bool = False) -> Reply:
        """Merges duplicates, slims large files and adds links."""
        return self.request("POST", "consolidate", given(tools=tools, dry_run=dry_run))

    def reflect(
        self,
        *,
        since: Day | None = None,
        dry_run: bool = False,
        accept: list[str] | None = None,
        reject: list[str] | None = None,
    ) -> Reply:
        """Finds and repairs contradicted, stale and invented facts, or settles findings by their ids."""
        return self.request(
            "POST", "reflect", given(since=since, dry_run=dry_run, accept=accept, reject=reject)
        )

    def forget(
        self,
        *,
        text: str | None = None,
        session_id: str | None = None,
        fact_id: str | None = None,
        thread_id: str | None = None,
        whole_words: bool | None = None,
        dry_run: bool = False,
    ) -> Reply:
        """Erases a text, a fact, a session or a thread from all history. It cannot be undone."""
        target = given(text=text, session_id=session_id, fact_id=fact_id, thread_id=thread_id)
        return self.request("POST", "forget", target | given(whole_words=whole_words, dry_run=dry_run))

    def status(self) -> Reply:
        """How much the memory holds, and how much waits for the model or the embedder."""
        return self.request("GET", "status")

    def usage(self, *, since: Day | None = None, until: Day | None = None) -> Reply:
        """The user's model calls and tokens, by day and step."""
        return self.request("GET", "usage", None, **{"from": since, "to": until, "limit": 2**31})

    def whoami(self) -> Reply:
        """Whose key this client has, and what it may do."""
        return self.request("GET", "/whoami")

    def users(self, *, limit: int = 2**31, cursor: str | None = None) -> Reply:
        """All users' ids. It needs the admin key, as the methods for tokens do."""
        return self.request("GET", "/server/users", limit=limit, cursor=cursor)

    def issue_token(
        self,
        user_id: str,
        *,
        read_only: bool = False,
        reads: Sequence[str] | None = None,
        expires_at: Day | None = None,
    ) -> Reply:
        """A key to one user's memory, which may also recall from those in `reads`. It is shown this once."""
        body = given(user_id=user_id, read_only=read_only, reads=reads, expires_at=expires_at)
        return self.request("POST", "/server/tokens", body)

    def tokens(self, user_id: str | None = None) -> Reply:
        """What each token may do, or each of one user's."""
        return self.request("GET", "/server/tokens", user_id=user_id, limit=2**31)

    def revoke_token(self, token_id: str) -> Reply:
        """It stops working at once."""
        return self.request("DELETE", f"/server/tokens/{part(token_id)}")

    def create_user(self) -> Reply:
        """Creates the user with an empty profile, unless they have one."""
        return self.request("PUT", "")

    def delete_user(self) -> Reply:
        """Erases the user from all storage. It cannot be undone."""
        return self.request("DELETE", "")

    def job(self, job_id: str) -> Reply:
        """A job that was not waited for."""
        return self.request("GET", f"jobs/{part(job_id)}")

    def files(self) -> Reply:
        """Each file's path and size."""
        return self.request("GET", "files", limit=2**31)

    def read_file(self, path: str) -> Reply:
        """`{text, tag}`."""
        return self.request("GET", file_route(path))

    def write_file(self, path: str, text: str, *, tag: str | None = None, is_new: bool = False) -> Reply:
        """Stores a Markdown file, unless it no longer has `tag`, or `is_new` and it exists."""
        headers = {"If-Match": tag} if tag else {"If-None-Match": "*"} if is_new else {}
        return self._call(Call("PUT", file_route(path), text.encode(), headers=headers, creates_user=True))

    def move_file(self, path: str, new_path: str) -> Reply:
        """Renames a file or a folder. Facts keep their evidence."""
        return self.request("PATCH", file_route(path), {"path": new_path})

    def delete_file(self, path: str, *, recursive: bool = False) -> Reply:
        """Removes a file or a folder. History keeps it."""
        return self.request("DELETE", file_route(path), recursive=recursive)

    def export(self) -> Reply:
        """`{bundle}`: the user's whole history, as the bytes of a git bundle."""
        return self.request("GET", "export")

    def export_markdown(self) -> Reply:
        """`{zip}`: the user's files as they are now, as the bytes of a zip archive."""
        return self.request("GET", "export/markdown")

    def import_bundle(self, bundle: bytes) -> Reply:
        """Creates the user from a git bundle."""
        return self._call(Call("POST", "import", bundle))
