"""Read a session's `events.jsonl`, which Copilot appends to as things happen."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

LOG = "events.jsonl"
Json = dict[str, Any]


class Line(msgspec.Struct, rename="camel"):
    type: str
    timestamp: datetime
    id: str = ""
    agent_id: str | None = None  # of a subagent
    data: Json = {}

    @property
    def at(self) -> float:
        return self.timestamp.timestamp()


def text(value: object, *keys: str) -> str:
    """The text at these keys, or none if it is missing or something else."""
    found = within(value, *keys)
    return found if isinstance(found, str) else ""


def within(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> Json:
    found = within(value, *keys)
    return found if isinstance(found, dict) else {}


def texts(value: object, *keys: str) -> list[str]:
    found = within(value, *keys)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


def count(value: object, *keys: str) -> int:
    found = within(value, *keys)
    return int(found) if isinstance(found, int | float) and 0 < found < 1e12 else 0


class Log:
    """Gives each line once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inode = self._size = self._read_to = 0
        self.unreadable = 0  # lines

    @property
    def has_news(self) -> bool:
        with suppress(OSError):
            stat = self._path.stat()
            return (stat.st_ino, stat.st_size) != (self._inode, self._size)
        return False

    @property
    def was_rewritten(self) -> bool:
        """A rewind takes lines away."""
        with suppress(OSError):
            stat = self._path.stat()
            return bool(self._read_to) and (stat.st_ino != self._inode or stat.st_size < self._size)
        return False

    def read_on(self) -> Iterator[Line]:
        with suppress(OSError), self._path.open("rb") as file:
            self._inode, self._size = self._path.stat().st_ino, file.seek(self._read_to)
            for raw in file:
                self._size += len(raw)
                if not raw.endswith(b"\n"):
                    return
                self._read_to = self._size
                try:
                    # msgspec's own decoder refuses a lone surrogate, which cut output may hold.
                    line = msgspec.convert(json.loads(raw), Line)
                except (ValueError, RecursionError):
                    self.unreadable += 1
                else:
                    yield line
