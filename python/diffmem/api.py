"""DiffMem's library interface, on a local folder."""

import os
import subprocess
import warnings
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from ._routes import Json, Messages, given
from .client import Client
from .errors import DiffMemError
from .ontology import Ontology, load_ontology

_Path = str | os.PathLike[str]
_OntologyChoice = Ontology | _Path | None

_OWN_DATA = ".diffmem-data"
_CALLERS_FAULTS = ("user_not_found", "unknown_tool", "invalid_request", "invalid_setting")


class DiffMemory:
    """One user's memory.

    `repo_path` is a data folder, or that user's worktree in one. Their Markdown is in `user_path`.
    With no key and no model, conversations are searchable and stay pending.
    """

    def __init__(
        self,
        repo_path: _Path,
        user_id: str,
        openrouter_api_key: str | None,
        model: str | None = None,
        auto_onboard: bool = False,
        max_concurrent_llm_calls: int = 8,
        ontology: _OntologyChoice = None,
    ) -> None:
        self.repo_path = Path(repo_path).expanduser().resolve()
        self.user_id = user_id
        if not self.repo_path.exists() and not auto_onboard:
            raise FileNotFoundError(f"{self.repo_path} does not exist; pass auto_onboard=True to create it")
        if ontology is not None and not isinstance(ontology, Ontology):
            ontology = load_ontology(ontology)
        storage, worktrees = _folders(self.repo_path, user_id)
        settings = given(
            STORAGE_PATH=str(storage),
            WORKTREE_ROOT=str(worktrees),
            OPENROUTER_API_KEY=openrouter_api_key or None,
            DEFAULT_MODEL=model,
            LLM_CONCURRENCY=str(max_concurrent_llm_calls),
            DIFFMEM_ONTOLOGY=ontology.source if ontology else None,
        )
        try:
            self.client = Client.local(user_id, settings=settings)
        except DiffMemError as error:
            raise ValueError(str(error)) from error
        if storage.parent.name == _OWN_DATA and not self.is_onboarded():
            self._import_checkout()

    @property
    def user_path(self) -> Path:
        return Path(self.get_repo_status()["repo_path"])

    def is_onboarded(self) -> bool:
        return bool(self._call("GET", "onboard-status")["onboarded"])

    def get_user_entity(self) -> Json:
        return dict(self._call("GET", "user-entity")["entity"])

    def get_recent_timeline(self, days_back: int = 30) -> list[Json]:
        return list(self._call("GET", f"recent-timeline?days_back={days_back}")["timeline"])

    def get_repo_status(self) -> Json:
        return dict(self._call("GET", "status")["repo_status"])

    def validate_setup(self) -> Json:
        return dict(self._call("GET", "validate")["validation"])

    def onboard_user(
        self, user_info: str, session_id: str | None = None, template: str | None = None
    ) -> Json:
        body = given(user_info=user_info, session_id=session_id, template=template)
        try:
            return dict(self.client.request("POST", "onboard", body)["result"])
        except DiffMemError as error:
            return {"success": False, "error": str(error), "user_id": self.user_id, "timestamp": _now()}

    def get_context(
        self,
        conversation: Messages,
        max_tokens: int = 20000,
        max_turns: int = 6,
        timeout_seconds: float = 120,
        baseline_only: bool = False,
    ) -> Json:
        limits = {"max_tokens": max_tokens, "max_turns": max_turns, "timeout_seconds": timeout_seconds}
        return dict(
            self._call("POST", "context", conversation=conversation, baseline_only=baseline_only, **limits)[
                "context"
            ]
        )

    def process_session(self, memory_input: str, session_id: str, session_date: str | None = None) -> None:
        self._call(
            "POST",
            "process-session",
            memory_input=memory_input,
            session_id=session_id,
            session_date=session_date,
        )

    def process_and_commit_session(
        self, memory_input: str, session_id: str, session_date: str | None = None
    ) -> None:
        self._call(
            "POST",
            "process-and-commit",
            memory_input=memory_input,
            session_id=session_id,
            session_date=session_date,
        )

    def commit_session(self, session_id: str) -> None:
        self._call("POST", "commit-session", session_id=session_id)

    def consolidate(
        self, tools: Sequence[str] | None = None, window: int = 3, soft_cap_tokens: int = 32000
    ) -> Json:
        return dict(
            self._call("POST", "consolidate", tools=tools, window=window, soft_cap_tokens=soft_cap_tokens)[
                "consolidate"
            ]
        )

    def process_commit_and_consolidate(
        self,
        memory_input: str,
        session_id: str,
        session_date: str | None = None,
        consolidate_tools: Sequence[str] | None = None,
        window: int = 3,
        soft_cap_tokens: int = 32000,
    ) -> Json:
        session = {"memory_input": memory_input, "session_id": session_id, "session_date": session_date}
        tidying = {
            "consolidate_tools": consolidate_tools,
            "window": window,
            "soft_cap_tokens": soft_cap_tokens,
        }
        report = self._call("POST", "process-commit-and-consolidate", **session, **tidying)["consolidate"]
        return {
            "status": report["status"],
            "session_id": session_id,
            "consolidate": report,
            "timestamp": _now(),
            "user_id": self.user_id,
        }

    def close(self) -> None:
        """Lets go of the folder now, rather than when Python exits."""
        self.client.close()

    def _call(self, method: str, route: str, **body: Any) -> Json:
        try:
            return self.client.request(method, route, body or None)
        except DiffMemError as error:
            if error.code not in _CALLERS_FAULTS:
                raise
            is_unknown = error.code == "user_not_found"
            raise ValueError(
                f"User {self.user_id} has not been onboarded" if is_unknown else str(error)
            ) from error

    def _import_checkout(self) -> None:
        bundle = subprocess.run(
            ["git", "bundle", "create", "-q", "-", "HEAD"],
            cwd=self.repo_path,
            capture_output=True,
            check=False,
        )
        if bundle.returncode:
            raise ValueError(f"{self.repo_path} could not be read: {bundle.stderr.decode(errors='replace')}")
        self.client.import_bundle(bundle.stdout)
        (self.repo_path / _OWN_DATA / ".gitignore").write_text("*\n")
        warnings.warn(
            f"The commits of {self.repo_path} were copied, and the memory goes on in {self.user_path}",
            stacklevel=3,
        )


def create_memory_interface(
    repo_path: _Path,
    user_id: str,
    openrouter_api_key: str | None = None,
    model: str | None = None,
    auto_onboard: bool = False,
) -> DiffMemory:
    """With no key or model given, they come from the environment."""
    return DiffMemory(repo_path, user_id, openrouter_api_key, model, auto_onboard)


def onboard_new_user(
    repo_path: _Path,
    user_id: str,
    user_info: str,
    openrouter_api_key: str | None = None,
    model: str | None = None,
    session_id: str | None = None,
    template: str | None = None,
    ontology: _OntologyChoice = None,
) -> Json:
    """Creates the folder if need be, and the user."""
    memory = DiffMemory(repo_path, user_id, openrouter_api_key, model, auto_onboard=True, ontology=ontology)
    try:
        return memory.onboard_user(user_info, session_id, template)
    finally:
        memory.close()


def _folders(path: Path, user_id: str) -> tuple[Path, Path]:
    """The repository and the folder of the worktrees."""
    link = path / ".git"
    if link.is_file():
        # The link is absolute, so after a volume has moved it leads nowhere.
        linked = (path / link.read_text().removeprefix("gitdir:").strip()).parents[1]
        for storage in (path.parents[1] / "storage", linked.parent if linked.name == ".git" else linked):
            if any((storage / inside / "worktrees" / path.name).is_dir() for inside in (".", ".git")):
                return storage, path.parent
    data = path / _OWN_DATA if link.is_dir() and (path / f"{user_id}.md").is_file() else path
    return data / "storage", data / "worktrees"


def _now() -> str:
    return datetime.now().isoformat()
