"""Anthropic's memory tool over a user's files. It needs the extra `anthropic`."""

from typing import Any

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool
from anthropic.types import beta

from ._recalled import without_recalled
from ._scope import TIMEOUT, for_the_model
from .client import Client
from .errors import DiffMemError

_ROOT = "/memories"
_LEVELS_LISTED = 2
_LINES_AROUND = 2
# What the model is told to expect.
_VIEW_CHARS = 16_000
_TEXT_FIELDS = ("file_text", "new_str", "insert_text")
_LEFT_OUT = "The recalled memory was left out, since it is stored already."


class DiffMemTool(BetaAbstractMemoryTool):
    """`/memories` is the user's memory, and each command that changes it is one commit.

    A memory holds Markdown, so a file such as `notes.txt` is kept as `notes.txt.md`.
    """

    def __init__(self, memory: Client, *, timeout: float = TIMEOUT, **options: Any) -> None:
        super().__init__(**options)
        self.memory = memory.with_timeout(timeout)

    def execute(self, command: beta.BetaMemoryTool20250818Command) -> Any:
        try:
            done = super().execute(command)
        except (DiffMemError, ValueError) as error:
            raise ToolError(for_the_model(error)) from error
        text = "".join(getattr(command, field, None) or "" for field in _TEXT_FIELDS)
        return done if without_recalled(text) == text else f"{done}\n{_LEFT_OUT}"

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path, sizes = _inside(command.path), self._sizes()
        if not path or _is_folder(path, sizes):
            return _cut(_listing(path, sizes), "View a folder inside it")
        lines = self.memory.read_file(self._stored(command.path))["text"].splitlines()
        first, last = command.view_range or (1, -1)
        shown = _numbered(lines, max(first, 1), len(lines) if last == -1 else last)
        return _cut(shown, f"The file has {len(lines)} lines; use view_range for the rest")

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path, sizes = _inside(command.path), self._sizes()
        if not path or _markdown(path) in sizes or _is_folder(path, sizes):
            raise ToolError(f"{command.path} already exists")
        self.memory.write_file(_markdown(path), without_recalled(command.file_text), is_new=True)
        return f"Created {command.path}"

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        path = self._stored(command.path)
        file, old, new = self.memory.read_file(path), command.old_str, command.new_str or ""
        text = _with_plain_line_ends(file["text"])
        starts = [text.count("\n", 0, at) + 1 for at in range(len(text)) if old and text.startswith(old, at)]
        if len(starts) != 1:
            found = (
                f"is on lines {', '.join(map(str, starts))}; give more of the text"
                if starts
                else "is not there"
            )
            raise ToolError(f"Nothing was replaced in {command.path}: old_str {found}")
        text = text.replace(old, without_recalled(new))
        self._write(path, text, file)
        last = starts[0] + new.count("\n") + _LINES_AROUND
        return (
            f"Edited {command.path}:\n{_numbered(text.splitlines(), max(starts[0] - _LINES_AROUND, 1), last)}"
        )

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        path = self._stored(command.path)
        file = self.memory.read_file(path)
        text = _with_plain_line_ends(file["text"])
        lines = text.removesuffix("\n").split("\n") if text else []
        if not 0 <= command.insert_line <= len(lines):
            raise ToolError(f"insert_line must be from 0 to {len(lines)}")
        lines.insert(command.insert_line, without_recalled(command.insert_text).removesuffix("\n"))
        self._write(path, "\n".join(lines) + "\n", file)
        return f"Edited {command.path}"

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        self.memory.delete_file(self._stored(command.path), recursive=True)
        return f"Deleted {command.path}"

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        old, new = self._stored(command.old_path), _inside(command.new_path)
        self.memory.move_file(old, _markdown(new) if old.endswith(".md") else new)
        return f"Renamed {command.old_path} to {command.new_path}"

    def _sizes(self) -> dict[str, int]:
        try:
            return {file["path"]: file["size"] for file in self.memory.files()["files"]}
        except DiffMemError as error:
            if error.code != "user_not_found":
                raise
            return {}

    def _stored(self, shown: str) -> str:
        path, sizes = _inside(shown), self._sizes()
        if not path:
            raise ToolError(f"{_ROOT} itself cannot be changed")
        if path in sizes or _is_folder(path, sizes):
            return path
        if _markdown(path) not in sizes:
            raise ToolError(f"{shown} does not exist")
        return _markdown(path)

    def _write(self, path: str, text: str, read: dict[str, Any]) -> None:
        self.memory.write_file(
            path, text.replace("\n", "\r\n") if "\r\n" in read["text"] else text, tag=read["tag"]
        )


def _inside(path: str) -> str:
    root, *names = [name for name in path.split("/") if name] or [""]
    if f"/{root}" != _ROOT or not path.startswith("/") or any(name.startswith(".") for name in names):
        raise ToolError(f"{path} is not a path in {_ROOT}")
    return "/".join(names)


def _markdown(path: str) -> str:
    return path if path.endswith(".md") else f"{path}.md"


def _is_folder(path: str, sizes: dict[str, int]) -> bool:
    return any(file.startswith(f"{path}/") for file in sizes)


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n")


def _listing(folder: str, sizes: dict[str, int]) -> str:
    """There may be thousands of transcripts, so they are listed only when their folder is asked for."""
    prefix, listed = f"{folder}/" if folder else "", dict[str, int]()
    for path, size in sizes.items():
        if path.startswith(prefix):
            names = path.removeprefix(prefix).split("/")
            levels = 1 if not folder and names[0] == "sessions" else _LEVELS_LISTED
            name = "/".join(names[:levels]) + ("/" if len(names) > levels else "")
            shown = name.removesuffix(".md") if name.endswith((".txt.md", ".xml.md", ".json.md")) else name
            listed[shown] = listed.get(shown, 0) + size
    rows = [f"{size}\t{_ROOT}/{prefix}{name}" for name, size in listed.items()]
    return "\n".join([f"In {_ROOT}/{prefix}, with sizes in bytes:", *rows]) if rows else f"{_ROOT} is empty"


def _numbered(lines: list[str], first: int, last: int) -> str:
    return (
        "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines[first - 1 : last], first))
        or "(no lines)"
    )


def _cut(view: str, advice: str) -> str:
    """At the end of a line, unless the first is too long by itself."""
    if len(view) <= _VIEW_CHARS:
        return view
    note = f"\n[Cut here. {advice}.]"
    return view[: _VIEW_CHARS - len(note)].rsplit("\n", 1)[0] + note
