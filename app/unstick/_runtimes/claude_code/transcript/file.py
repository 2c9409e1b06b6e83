"""Read a conversation from Claude Code's own transcript: a row of JSON a line, only appended to.

It is read from its end, so a page costs the same however long the file is.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core.api.conversation import Conversation, TodoItem
from unstick._runtimes.claude_code.transcript.rows import Reading

_BLOCK = 2**18
_ID = re.compile(r"[\w-]+")
_REQUEST = b'{"type":"api-request'  # a copy of what was sent to the model: most of a short file
_CALL_WITHIN = 100  # messages before its result
_TITLES = (b'{"type":"custom-title"', b'{"type":"ai-title"')  # the person's own comes first
_TITLE_WITHIN = 2**20  # Claude Code repeats it near the end
_TODO = b'"name":"TodoWrite","input":{"todos":'
_STATUSES = ("pending", "in_progress", "completed")
# A row is another program's, and may have any shape.
_ODD_ROW = (ValueError, TypeError, KeyError, AttributeError, RecursionError)


def find_transcript(config: Path, session: str, *, subagent: bool) -> "Transcript | None":
    patterns = [f"*/{session}.jsonl"]  # also a teammate's
    if subagent:
        patterns.append(f"*/*/subagents/**/agent-{session}.jsonl")
    for pattern in patterns if _ID.fullmatch(session) else ():
        if path := next((config / "projects").glob(pattern), None):
            return Transcript(path, config / "tasks" / session)
    return None


class Transcript:
    def __init__(self, path: Path, tasks: Path) -> None:
        self.path, self._tasks = path, tasks
        self._titles: dict[bytes, str] = {}
        self._todo: list[TodoItem] = []
        self._titled_to = self._todo_to = 0  # how far the file was searched for each

    def page(self, before: str | None, limit: int, *, running: bool) -> Conversation:
        if before is not None and not before.isdecimal():
            raise RefusedError(f"{before!r} names no page of this conversation")
        reading, earlier = Reading(running=running and before is None), None
        try:
            with self.path.open("rb") as file:
                size = file.seek(0, 2)
                for place, line in _backwards(file, min(int(before or size), size)):
                    if not line.startswith(_REQUEST):
                        with suppress(*_ODD_ROW):
                            reading.add(json.loads(line), place)
                    spare = _CALL_WITHIN if reading.results else 0
                    if place and len(reading.messages) >= limit + spare:
                        earlier = str(place)
                        break
                todo = [] if before else self._task_files() or self._written_todo(file, size)
        except OSError as error:
            raise RuntimeFaultError(f"cannot read {self.path}: {error.strerror}") from error
        messages = [*reversed(reading.messages), *reversed(reading.queued)]
        return {"messages": messages, "earlier": earlier, "todo": todo, "note": ""}

    def title(self) -> str:
        """The name that the person gave it, or else the one that Claude Code made up."""
        with suppress(OSError):
            if (size := self.path.stat().st_size) != self._titled_to:
                with self.path.open("rb") as file:
                    file.seek(max(self._titled_to, size - _TITLE_WITHIN))
                    fresh = file.read(_TITLE_WITHIN)
                    self._titled_to = file.tell() - len(fresh.rpartition(b"\n")[2])
                for mark in _TITLES:
                    if row := _last_row_with(mark, fresh):
                        self._titles[mark] = str(row.get("customTitle") or row.get("aiTitle") or "")
        return next(filter(None, map(self._titles.get, _TITLES)), "")

    def _task_files(self) -> list[TodoItem]:
        items: list[TodoItem] = []
        for file in sorted(self._tasks.glob("*.json"), key=lambda f: (len(f.name), f.name)):
            with suppress(OSError, *_ODD_ROW):
                task = json.loads(file.read_bytes())
                if task["status"] in _STATUSES:
                    items.append({"text": str(task["subject"]), "status": task["status"]})
        return items

    def _written_todo(self, file: BinaryIO, size: int) -> list[TodoItem]:
        """The list of its last call of TodoWrite, which some sessions have in place of tasks."""
        searched_to, self._todo_to = self._todo_to, size
        for place, line in _backwards(file, size):
            if place + len(line) < searched_to:
                break
            if not line.startswith(_REQUEST) and _TODO in line:
                with suppress(*_ODD_ROW):
                    blocks = json.loads(line)["message"]["content"]
                    *_, call = (block for block in blocks if block.get("name") == "TodoWrite")
                    todos = [each for each in call["input"]["todos"] if each["status"] in _STATUSES]
                    self._todo = [{"text": str(t["content"]), "status": t["status"]} for t in todos]
                    break
        return self._todo


def _backwards(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes]]:
    """Each line before `end` with where it begins, the last first."""
    pieces: list[bytes] = []  # of a line that is longer than a block, the last first
    while end > 0:
        start = file.seek(max(0, end - _BLOCK))
        block, stop = file.read(end - start), end - start
        while (cut := block.rfind(b"\n", 0, stop)) >= 0:
            yield start + cut + 1, b"".join((block[cut + 1 : stop], *reversed(pieces)))
            pieces, stop = [], cut
        pieces.append(block[:stop])
        end = start
    yield 0, b"".join(reversed(pieces))


def _last_row_with(mark: bytes, text: bytes) -> dict[str, Any]:
    _, found, rest = (b"\n" + text).rpartition(b"\n" + mark)
    with suppress(*_ODD_ROW):
        return dict(json.loads(mark + rest.partition(b"\n")[0])) if found else {}
    return {}
