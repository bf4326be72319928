"""One user's memory, on a server or in a local folder."""

import copy
import json
import os
from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

import httpx

from . import _local
from ._routes import Call, Json, Reply, Routes, part
from .errors import DiffMemError

_Own = TypeVar("_Own", bound="_Base[Any]")

# The server waits for a job for 15 minutes.
_TIMEOUT = 920.0
_CONNECT_TIMEOUT = 10.0
_CREATE_USER = Call("PUT", "")
_DOWNLOADS = {"export": "bundle", "export/markdown": "zip"}


class _Base(Routes[Reply]):
    def __init__(
        self,
        user_id: str | None = None,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = _TIMEOUT,
    ) -> None:
        """The defaults are `DIFFMEM_URL`, or else port 8000 of this machine, and `DIFFMEM_API_KEY`.

        With no `user_id`, it serves `for_user` and the server's own routes. `timeout` is in seconds.
        """
        self.user_id = user_id
        self.timeout = timeout
        self._user_path = None if user_id is None else f"/memory/{part(user_id)}"
        self._owns_connection = True
        self._relay: _local.Relay | None = None
        server = url or os.environ.get("DIFFMEM_URL") or "http://127.0.0.1:8000"
        self._url = server.rstrip("/")
        key = api_key or os.environ.get("DIFFMEM_API_KEY")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        is_loopback = httpx.URL(server).host in ("127.0.0.1", "localhost", "::1")
        self._connect(trust_env=not is_loopback)

    @classmethod
    def local(
        cls: type[_Own],
        user_id: str | None = None,
        data_dir: str | os.PathLike[str] | None = None,
        settings: Mapping[str, str] | None = None,
        env_file: str | os.PathLike[str] | None = None,
        *,
        timeout: float = _TIMEOUT,
    ) -> _Own:
        """On a data folder, with no server to start.

        `settings` win over the environment, and that wins over `env_file`.
        """
        folder = Path(data_dir).expanduser().resolve() if data_dir is not None else None
        places = (
            {"STORAGE_PATH": f"{folder}/storage", "WORKTREE_ROOT": f"{folder}/worktrees"} if folder else {}
        )
        if env_file is not None:
            places["DIFFMEM_ENV_FILE"] = str(Path(env_file).expanduser().resolve())
        relay = _local.relay({**places, **(settings or {})})
        client = cls(user_id, relay.url, relay.key, timeout=timeout)
        client._relay = relay
        return client

    def for_user(self: _Own, user_id: str) -> _Own:
        """Another user's memory, over this client's connection. It makes no request, and needs no closing."""
        client = self._borrowed()
        client.user_id, client._user_path = user_id, f"/memory/{part(user_id)}"
        return client

    def with_timeout(self: _Own, seconds: float) -> _Own:
        """The same memory and connection, with another time limit."""
        client = self._borrowed()
        client.timeout = seconds
        return client

    def _borrowed(self: _Own) -> _Own:
        client = copy.copy(self)
        client._owns_connection = False
        return client

    def _connect(self, *, trust_env: bool) -> None:
        raise NotImplementedError

    def _path(self, route: str) -> str:
        if route.startswith("/"):
            return route
        if self._user_path is None:
            raise ValueError("This client has no user; choose one with for_user")
        return f"{self._user_path}/{route}" if route else self._user_path

    def _unreachable(self, error: httpx.HTTPError) -> DiffMemError:
        # A timeout may have no message.
        return DiffMemError(f"{self._url}: {str(error) or type(error).__name__}", "unreachable")

    def _request(self, call: Call) -> httpx.Request:
        body = json.dumps(call.body, default=_plain) if isinstance(call.body, Mapping) else call.body
        timeout = httpx.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_TIMEOUT))
        return httpx.Request(
            call.method,
            self._url + self._path(call.route),
            params=dict(call.query) or None,
            headers={**self._headers, **call.headers},
            content=body,
            extensions={"timeout": timeout.as_dict()},
        )


class Client(_Base[Json]):
    """It may be shared between threads."""

    def _connect(self, *, trust_env: bool) -> None:
        self._http = httpx.Client(trust_env=trust_env)

    def _call(self, call: Call) -> Json:
        try:
            response = self._http.send(self._request(call))
            if call.creates_user and _is_unknown_user(response):
                self._call(_CREATE_USER)
                response = self._http.send(self._request(call))
        except httpx.HTTPError as error:
            raise self._unreachable(error) from error
        return _read(call, response)

    def close(self) -> None:
        if self._owns_connection:
            self._http.close()
        self._relay = None

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base[Coroutine[Any, Any, Json]]):
    """The same methods as `Client`, to be awaited."""

    def _connect(self, *, trust_env: bool) -> None:
        # A kept connection would tie the client to one event loop.
        self._http = httpx.AsyncClient(trust_env=trust_env, limits=httpx.Limits(max_keepalive_connections=0))

    async def _call(self, call: Call) -> Json:
        try:
            response = await self._http.send(self._request(call))
            if call.creates_user and _is_unknown_user(response):
                await self._call(_CREATE_USER)
                response = await self._http.send(self._request(call))
        except httpx.HTTPError as error:
            raise self._unreachable(error) from error
        return _read(call, response)

    async def close(self) -> None:
        if self._owns_connection:
            await self._http.aclose()
        self._relay = None

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "author_name"):
        # Agent Framework's own dictionary has the words under a key that the server does not read.
        return {"role": value.role, "name": value.author_name, "content": value.text, "id": value.message_id}
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON")


def _is_unknown_user(response: httpx.Response) -> bool:
    return response.status_code == 404 and "user_not_found" in response.text


def _read(call: Call, response: httpx.Response) -> Json:
    if call.route == "retrieve" and _is_unknown_user(response):
        return {
            "status": "success",
            "text": "",
            "tokens": 0,
            "commit": None,
            "mode": "fast",
            "blocks": [],
            "warnings": [],
        }
    if response.is_success and call.route in _DOWNLOADS:
        return {_DOWNLOADS[call.route]: response.content}
    if response.is_success and call.method == "GET" and call.route.startswith("files/"):
        is_utf16 = response.content[:2] in (b"\xff\xfe", b"\xfe\xff")
        return {
            "text": response.content.decode("utf-16") if is_utf16 else response.text,
            "tag": response.headers["ETag"],
        }
    try:
        reply: Json = response.json()
    except ValueError:
        raise DiffMemError(
            f"The server answered {response.status_code} with no JSON", "http_error", response.status_code
        ) from None
    if response.is_success:
        return reply
    detail = reply.get("detail", reply)
    if isinstance(detail, list):
        faults = [(".".join(map(str, fault["loc"][1:])) + ": ", fault["msg"]) for fault in detail]
        detail = "; ".join(field + why.removeprefix(field) for field, why in faults)
    raise DiffMemError(str(detail), reply.get("code", "http_error"), response.status_code)
