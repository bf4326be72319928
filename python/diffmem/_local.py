"""Running the wheel's own binary on a local folder, for as long as a client needs it."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import threading
import warnings
import weakref
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import IO, Any

from .errors import DiffMemError

# It gives requests, jobs and the backup a few seconds each.
_STOP_SECONDS = 20

_relays: "weakref.WeakValueDictionary[object, Relay]" = weakref.WeakValueDictionary()
_starting = threading.Lock()


def binary() -> str:
    """`DIFFMEM_BINARY`, or the wheel's, or the one on the path."""
    found = os.environ.get("DIFFMEM_BINARY")
    with contextlib.suppress(metadata.PackageNotFoundError):
        own = (file for file in metadata.files("diffmem") or [] if file.name in ("diffmem", "diffmem.exe"))
        found = found or next((str(Path(str(file.locate())).resolve()) for file in own), None)
    found = found or shutil.which("diffmem")
    if not found:
        raise DiffMemError("The diffmem program was not found; install the wheel or set DIFFMEM_BINARY")
    return found


def run(*arguments: str) -> dict[str, Any]:
    """The JSON that a command prints. Its errors are those of its arguments."""
    printed = subprocess.run([binary(), "--json", *arguments], capture_output=True, check=False)
    reply: dict[str, Any] = json.loads(printed.stdout or "{}")
    if "detail" in reply or not reply:
        raise ValueError(reply.get("detail") or printed.stderr.decode(errors="replace"))
    return reply


class Relay:
    """A child process that answers for a data folder. It ends when nothing refers to this, or Python does."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        # A file, since a pipe that nobody reads would fill and stall the child.
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                [binary(), "relay"],
                env={**os.environ, **settings},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if "RUST_LOG" in os.environ else errors,
                # Ctrl+C is for the Python program, which may well go on.
                start_new_session=True,
            )
            weakref.finalize(self, _stop, process, os.getpid())
            self.process = process
            self.url, self.key = _address(process, errors)


def relay(settings: Mapping[str, str]) -> Relay:
    """Clients with the same settings, environment and working folder share one."""
    key = (frozenset({**os.environ, **settings}.items()), Path.cwd(), os.getpid())
    with _starting:
        known = _relays.get(key)
        if known is None or known.process.poll() is not None:
            known = _relays[key] = Relay(settings)
        return known


def _address(process: "subprocess.Popen[bytes]", errors: IO[bytes]) -> tuple[str, str]:
    line = process.stdout.readline() if process.stdout else b""
    if not line:
        process.wait()
        errors.seek(0)
        raise DiffMemError(
            errors.read().decode(errors="replace").strip() or "diffmem did not start", "invalid_setting"
        )
    plate = json.loads(line)
    # What it had to say about its settings, such as a `.env` that it passed over.
    errors.seek(0)
    for notice in errors.read().decode(errors="replace").splitlines():
        warnings.warn(notice, stacklevel=2)
    return plate["url"], plate["key"]


def _stop(process: "subprocess.Popen[bytes]", parent: int) -> None:
    if os.getpid() != parent:
        return
    # Closing its input would not do, since a forked child may hold that open.
    process.terminate()
    try:
        process.communicate(timeout=_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
