"""A look into a local OpenCode 1 server's database, for what no request can tell.

A server that has exited answers nothing, and any request about a session loads its directory.
"""

import json
import os
import sqlite3
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from unstick._core.api.conversation import Conversation
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.conversation import todo_list
from unstick._runtimes.opencode.manifest import MANIFEST
from unstick._runtimes.opencode.schema import MalformedError, Wire, decode, parse
from unstick._runtimes.opencode.v1.conversation import told
from unstick._runtimes.opencode.v1.schema import Info, Message, Part

_LAST_STEP = """
    SELECT json_set(data, '$.id', id, '$.sessionID', session_id) FROM message
    WHERE session_id = ? AND json_extract(data, '$.role') = 'assistant'
    ORDER BY time_created DESC LIMIT 1
"""
_MESSAGES = """
    SELECT json_set(data, '$.id', id, '$.sessionID', session_id) FROM message
    WHERE session_id = ? AND (time_created, id) < (?, ?) ORDER BY time_created DESC, id DESC LIMIT ?
"""
_PARTS = """
    SELECT json_set(data, '$.id', id, '$.sessionID', session_id) FROM part
    WHERE message_id = ? ORDER BY id
"""
_TODO = "SELECT content, status FROM todo WHERE session_id = ? ORDER BY position"


class _Cursor(Wire):
    """As the server's own, so that reading can go on after it has exited."""

    id: str = ""
    time: float = 1e15


def database_of(pid: int) -> Path | None:
    with suppress(psutil.Error):
        paths = (Path(file.path) for file in psutil.Process(pid).open_files())
        return next((p for p in paths if p.suffix == ".db" and p.parent.name in p.stem), None)
    return None


def last_steps(database: Path | None, sessions: Iterable[str]) -> dict[str, Info]:
    """Each session's latest step; a session is left out if that cannot be read."""
    steps = {}
    if database:
        with (
            suppress(sqlite3.Error, MalformedError),
            _opened(database) as db,
        ):
            for session in sessions:
                if row := db.execute(_LAST_STEP, [session]).fetchone():
                    steps[session] = parse(decode(row[0]), Info)
    return steps


def stored_conversation(session: str, before: str | None, limit: int) -> Conversation | None:
    """None if no database in the usual place has the session."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share").absolute()
    for database in (
        db for name in MANIFEST.process_names for db in data.glob(f"{name}/{name}*.db")
    ):
        with suppress(sqlite3.Error, MalformedError, ValueError), _opened(database) as db:
            if page := _page(db, session, before, limit):
                return page
    return None


def _page(
    db: sqlite3.Connection, session: str, before: str | None, limit: int
) -> Conversation | None:
    end = parse(json.loads(urlsafe_b64decode(before + "==")), _Cursor) if before else _Cursor()
    rows = db.execute(_MESSAGES, [session, end.time, end.id, limit + 1]).fetchall()
    stored = []
    for (row,) in reversed(rows[:limit]):
        info = parse(decode(row), Info)
        parts = [parse(decode(part), Part) for (part,) in db.execute(_PARTS, [info.id])]
        stored.append(Message(info, parts))
    if not stored:
        return None
    start = json.dumps({"id": stored[0].id, "time": int(stored[0].info.time.created)})
    todo = [] if before else db.execute(_TODO, [session]).fetchall()
    return {
        "messages": told(stored, ServerClock(), None),
        "earlier": urlsafe_b64encode(start.encode()).decode() if len(rows) > limit else None,
        "todo": todo_list([{"content": text, "status": status} for text, status in todo]),
        "note": "",
    }


def _opened(database: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1))
