"""What the adapters share: whose memory a run uses, and going on when it fails."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from ._routes import Labels
from .client import AsyncClient, Client
from .errors import DiffMemError

TIMEOUT = 5.0
"""A person is waiting for the answer."""

_Memory = TypeVar("_Memory", Client, AsyncClient)
_Value = TypeVar("_Value")

PerRun: TypeAlias = _Value | Callable[[Any, Any], _Value | None] | None
"""A value, or a function of the run that gives one."""

_BAD_REQUEST = (400, 404, 409, 412, 413, 422)

_log = logging.getLogger("diffmem")


@dataclass(frozen=True)
class Scope(Generic[_Memory]):
    """One run's memory, and the part of it that the run uses."""

    memory: _Memory
    metadata: Labels | None
    filters: Labels | None
    shared: Sequence[str] | None


@dataclass(frozen=True)
class Scopes(Generic[_Memory]):
    """An adapter's options. It keeps nothing of a run, so one adapter serves many users at once."""

    memory: _Memory
    user: PerRun[str]
    metadata: PerRun[Labels]
    filters: PerRun[Labels]
    shared: PerRun[Sequence[str]]

    def __post_init__(self) -> None:
        if self.user is None and self.memory.user_id is None:
            raise ValueError("Give `user`, or a client that has one")

    def of(self, run: object, context: object) -> Scope[_Memory] | None:
        """None if the run has no user. The client's own is no fallback, since that is somebody else."""

        def chosen(option: Any) -> Any:
            return option(run, context) if callable(option) else option

        user = self.memory.user_id if self.user is None else chosen(self.user)
        if user is None:
            return None
        return Scope(
            self.memory.for_user(user), chosen(self.metadata), chosen(self.filters), chosen(self.shared)
        )


@contextmanager
def going_on_without(step: str) -> Iterator[None]:
    """An assistant with no memory is better than none, whatever the cause."""
    try:
        yield
    except Exception as error:
        _warn(step, error)


def _warn(step: str, error: Exception) -> None:
    _log.warning("Going on without %s: %r", step, error)


def for_the_model(error: Exception) -> str:
    """A model can mend its own mistake. Of any other it needs to know only that it should go on."""
    if isinstance(error, ValueError) or (isinstance(error, DiffMemError) and error.status in _BAD_REQUEST):
        return str(error)
    _warn("a memory tool", error)
    return "The memory is not available now. Go on without it, and do not say that anything was stored."
