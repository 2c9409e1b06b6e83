"""Check what a host sent, and give it this machine's ids and clock.

A host is not trusted. Each of its ids gets its name in front, so that it can speak only of its own
rows, and nothing in a row leads to an action on this machine.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypedDict, TypeVar, cast, get_args, get_type_hints
from zlib import crc32

import msgspec

from unstick._core.api.changes import Changes
from unstick._core.api.conversation import Conversation
from unstick._core.api.rows import (
    AskRow,
    Detail,
    Entry,
    Report,
    ServerRow,
    SessionRow,
    SupervisorRow,
    UnreachableRow,
    Update,
)
from unstick._core.model.causes import Cause
from unstick._core.text import one_line
from unstick._hosts.channel import HostError

T = TypeVar("T")

SEPARATOR = ":"  # no host's name holds it
_IDS = {"session_id", "parent_id", "ask_id", "server", "child"}
_LISTS_OF_IDS = {"reject_takes", "removed_sessions", "removed_asks"}
_LATEST = 1e11  # seconds since the epoch: later ones cannot be shown as dates
_LARGEST = 1e18


def _with(shape: Any, **changes: Any) -> Any:
    """msgspec cannot tell TypedDicts apart in a union, so a cause is checked on its own."""
    keys = {key: get_type_hints(shape)[key] for key in shape.__required_keys__}
    return cast(Any, TypedDict)(shape.__name__, keys | changes)


_SESSION = _with(SessionRow, cause=dict[str, Any] | None)
_SHAPES = {
    Update: _with(Update, sessions=cast(Any, list)[_SESSION]),
    Detail: _with(Detail, session=_SESSION),
}
_CAUSES = {
    kind: shape for shape in get_args(Cause) for kind in get_args(get_type_hints(shape)["kind"])
}


def qualified(host: str, id: str) -> str:
    return f"{host}{SEPARATOR}{id}"


class FarRows:
    def __init__(self, host: str, offset: float) -> None:
        self._host, self._offset = host, offset

    def update(self, sent: Any) -> Update:
        update = self._read(sent, Update)
        for server in update["servers"]:
            self._server(server)
        rows: list[SessionRow | AskRow] = [*update["sessions"], *update["asks"]]
        for row in rows:
            row["id"] = qualified(self._host, row["id"])
        for each in update["unreachable"]:
            self._unreachable(each)
        self._entries(update["entries"])
        self._problems(update["supervisor"])
        return update

    def detail(self, sent: Any) -> Detail | None:
        if sent is None:
            return None
        detail = self._read(sent, Detail)
        detail["session"]["id"] = qualified(self._host, detail["session"]["id"])
        return detail

    def conversation(self, sent: Any) -> Conversation:
        return self._read(sent, Conversation)

    def changes(self, sent: Any) -> Changes:
        return self._read(sent, Changes)

    def history(self, sent: Any) -> list[Entry]:
        return self._entries(self._read(sent, list[Entry]))

    def report(self, sent: Any) -> Report:
        report = self._read(sent, Report)
        for run in report["runs"]:
            run["id"] = qualified(self._host, run["id"])
        self._entries(report["decided"])
        return report

    def _read(self, sent: Any, shape: type[T]) -> T:
        try:
            return cast(T, self._here(msgspec.convert(sent, _SHAPES.get(shape, shape))))
        except (msgspec.ValidationError, KeyError, TypeError) as error:
            said = one_line(str(error), 200)
            raise HostError(f"it sent what this version cannot read ({said})") from None

    def _here(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._field(key, each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._here(each) for each in value]
        if isinstance(value, int | float) and abs(value) > _LARGEST:
            raise TypeError("a number is too large")
        return value

    def _field(self, key: str, value: Any) -> Any:
        if key == "host":
            return self._host
        if value is None or key == "install":  # it would be installed here
            return None
        if key == "at" or key.endswith("_at"):
            return min(max(value + self._offset, 0.0), _LATEST)
        if key in _IDS:
            return value and qualified(self._host, value)
        if key in _LISTS_OF_IDS:
            return [qualified(self._host, each) for each in value]
        if key == "cause":
            value = msgspec.convert(value, _CAUSES[value["kind"]])
        return self._here(value)

    def _server(self, row: ServerRow) -> None:
        """Its address means nothing here, so nothing may edit it or send it a password."""
        row["id"], row["url"] = qualified(self._host, row["id"]), f"on {self._host}: {row['url']}"
        row["label"] = row["label"] and f"{row['label']} on {self._host}"
        row["origin"] = "found"
        if row["health"] == "unauthorized":
            row["health"] = "lost"

    def _unreachable(self, row: UnreachableRow) -> None:
        row["label"] = f"{row['label']} on {self._host}"

    def _problems(self, row: SupervisorRow) -> None:
        row["problems"] = [f"On {self._host}: {one_line(p, 800)}" for p in row["problems"][:20]]

    def _entries(self, entries: list[Entry]) -> list[Entry]:
        for entry in entries:
            # Below zero, so that it is no id of this journal; and within JavaScript's integers.
            entry["id"] = -((crc32(self._host.encode()) % 2**20 + 1) * 2**32 + entry["id"] % 2**32)
            try:
                moment = datetime.fromisoformat(entry["time"]).timestamp() + self._offset
                here = datetime.fromtimestamp(min(max(moment, 0), _LATEST), UTC)
            except (ValueError, OverflowError):
                raise HostError("it sent a journal entry with no valid time") from None
            entry["time"] = here.isoformat(timespec="milliseconds")
        return entries


def without_cycles(sessions: Mapping[str, SessionRow], row: SessionRow) -> SessionRow:
    """Front ends walk up from a session to its root, so that walk must end."""
    parent = row["parent_id"]
    while parent in sessions and parent != row["id"]:
        parent = sessions[parent or ""]["parent_id"]
    return {**row, "parent_id": None} if parent == row["id"] else row
