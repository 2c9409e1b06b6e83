"""The journal: every decision with its outcome, and what must outlive a crash. SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from unstick._core.api.rows import Entry, Report, SpendRow
from unstick._core.model.asks import Decision
from unstick._core.model.run import Absence, Run
from unstick._core.model.saved_session import SavedSession
from unstick._store import report_queries

KEEP_DAYS = 90
KEEP_ENTRIES = 100_000
PENDING = "pending"

# The schema's version is the number of these that have run. Append; never edit a released one.
MIGRATIONS = (
    """
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, action TEXT NOT NULL, actor TEXT NOT NULL,
        session_id TEXT, title TEXT NOT NULL, detail TEXT NOT NULL, ask_id TEXT, decision TEXT,
        outcome TEXT NOT NULL, result TEXT NOT NULL
    );
    CREATE INDEX entries_by_session ON entries (session_id);
    CREATE TABLE memories (session_id TEXT PRIMARY KEY, time REAL NOT NULL, memory TEXT NOT NULL);
    """,
    """
    ALTER TABLE entries ADD COLUMN directory TEXT NOT NULL DEFAULT '';
    ALTER TABLE entries ADD COLUMN runtime TEXT NOT NULL DEFAULT '';
    ALTER TABLE entries ADD COLUMN permission TEXT NOT NULL DEFAULT '';
    ALTER TABLE entries ADD COLUMN command TEXT NOT NULL DEFAULT '';
    ALTER TABLE entries ADD COLUMN patterns TEXT NOT NULL DEFAULT '[]';
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, session_id TEXT NOT NULL, started REAL NOT NULL, ended REAL,
        outcome TEXT NOT NULL, cost REAL NOT NULL, tokens INTEGER NOT NULL, waited REAL NOT NULL,
        run TEXT NOT NULL
    );
    CREATE INDEX runs_by_session ON runs (session_id, started);
    CREATE INDEX runs_by_end ON runs (ended, cost, tokens);
    CREATE TABLE absence (id INTEGER PRIMARY KEY CHECK (id = 1), absence TEXT NOT NULL);
    """,
    """
    ALTER TABLE runs ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE runs ADD COLUMN uncosted INTEGER NOT NULL DEFAULT 0;
    UPDATE runs SET uncosted = (cost = 0);
    DROP INDEX runs_by_end;
    CREATE INDEX runs_by_end ON runs (ended, started, cost, tokens, estimated, uncosted);
    ALTER TABLE entries ADD COLUMN run_id TEXT NOT NULL DEFAULT '';
    """,
)


class JournalError(Exception):
    """The journal cannot be read or written. The file is left as it is."""


@dataclass(slots=True, eq=False)
class Record:
    time: float
    action: str
    actor: str
    session_id: str | None = None
    title: str = ""
    detail: str = ""
    ask_id: str | None = None
    decision: Decision | None = None
    outcome: str = PENDING
    result: str = ""
    id: int | None = None
    directory: str = ""
    runtime: str = ""
    permission: str = ""
    command: str = ""
    patterns: tuple[str, ...] = ()
    run_id: str = ""  # of the run that its session was part of

    def entry(self) -> Entry:
        return {
            "id": self.id or 0,
            "time": datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds"),
            "action": self.action,
            "session_id": self.session_id,
            "actor": self.actor,
            "outcome": self.outcome,
            "title": self.title,
            "ask_id": self.ask_id,
            "reply": self.decision.reply.value if self.decision else None,
            "detail": self.detail,
            "result": self.result,
            "directory": self.directory,
            "runtime": self.runtime,
            "message": self.decision.message if self.decision else "",
            "permission": self.permission,
            "command": self.command,
            "patterns": list(self.patterns),
            "host": None,
        }


_COLUMNS = [field.name for field in fields(Record)]
_INSERT = f"INSERT OR REPLACE INTO entries ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})"


class Journal:
    def __init__(self, path: Path, *, checked: bool = False) -> None:
        """`checked`: another connection has just found it sound, which takes reading all of it."""
        self._path = path
        with self._faults():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
            self._db = sqlite3.connect(path, isolation_level=None, timeout=0.5)
            try:
                self._prepare(checked)
                self._file = path.stat().st_ino
            except BaseException:
                self._db.close()
                raise

    def _prepare(self, checked: bool) -> None:
        self._db.row_factory = sqlite3.Row
        self._db.create_function("casefold", 1, str.casefold, deterministic=True)
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise JournalError(f"{self._path} was written by a newer Unstick; upgrade to read it")
        if version == 0 and self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise sqlite3.DatabaseError("it is some other program's database")
        if (
            not checked
            and (check := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok"
        ):
            raise sqlite3.DatabaseError(check)
        # A write outlives a crash of this process without waiting for the disk.
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise JournalError(f"the journal {self._path} cannot be used: {error}") from error
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise JournalError(
                f"the journal {self._path} is damaged ({error}); move it away to start a new one"
            ) from error

    def close(self) -> None:
        self._db.close()

    @property
    def is_in_place(self) -> bool:
        """False once the file was deleted or replaced, which SQLite would not notice."""
        try:
            return self._path.stat().st_ino == self._file
        except OSError:
            return False

    def save(self, record: Record) -> None:
        """Write a new record, or a known one's outcome."""
        values = {name: getattr(record, name) for name in _COLUMNS}
        values["decision"] = record.decision and _json(record.decision)
        values["patterns"] = _json(record.patterns)
        with self._faults():
            cursor = self._db.execute(_INSERT, values)
        record.id = cursor.lastrowid

    def history(
        self, *, search: str = "", session: str = "", since: float = 0, limit: int = -1
    ) -> list[Entry]:
        text = (
            "action || ' ' || actor || ' ' || outcome || ' ' || title || ' ' || detail || ' ' ||"
            " result || ' ' || ifnull(session_id, '') || ' ' || ifnull(ask_id, '') || ' ' ||"
            " directory || ' ' || runtime || ' ' || replace(runtime, '-', ' ') || ' ' ||"
            " ifnull(json_extract(decision, '$.message'), '')"
        )
        words = search.casefold().split()[:16]
        clauses = ["time >= ?", *[f"instr(casefold({text}), ?)"] * len(words)]
        values: list[object] = [since, *words]
        if session:
            clauses.append("session_id >= ? AND session_id < ?")
            values += [session, session + "\U0010ffff"]
        where = f"{' AND '.join(clauses)} ORDER BY id DESC LIMIT ?"
        return [record.entry() for record in reversed(self._select(where, *values, limit))]

    def pending(self) -> list[Record]:
        return self._select("outcome = ?", PENDING)

    def _select(self, where: str, *values: object) -> list[Record]:
        records = []
        with self._faults():
            for row in self._db.execute(f"SELECT * FROM entries WHERE {where}", values):
                decision = row["decision"] and msgspec.json.decode(row["decision"], type=Decision)
                patterns = msgspec.json.decode(row["patterns"], type=tuple[str, ...])
                records.append(replace(Record(**row), decision=decision, patterns=patterns))
        return records

    def saved_sessions(self) -> dict[str, SavedSession]:
        with self._faults():
            rows = self._db.execute("SELECT session_id, memory FROM memories")
            return {session: msgspec.json.decode(text, type=SavedSession) for session, text in rows}

    def save_session(self, session: str, saved: SavedSession | None, now: float) -> None:
        with self._faults():
            if saved is None:
                self._db.execute("DELETE FROM memories WHERE session_id = ?", (session,))
            else:
                values = (session, now, _json(saved))
                self._db.execute("INSERT OR REPLACE INTO memories VALUES (?, ?, ?)", values)

    def save_run(self, run: Run) -> None:
        if run.withdrawn:
            with self._faults():
                self._db.execute("DELETE FROM runs WHERE id = ?", (run.id,))
            return
        values = (run.started, run.ended, run.outcome, run.cost, run.tokens, run.waited)
        uncosted = bool(run.at_fallback) or not (run.cost or run.free)
        with self._faults():
            self._db.execute(
                "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (run.id, run.session_id, *values, _json(run), run.estimated, uncosted),
            )

    def latest_runs(self, limit: int) -> list[Run]:
        """The last run of each of the sessions that ran last, oldest first."""
        query = (
            "SELECT run, max(started) AS at FROM runs GROUP BY session_id ORDER BY at DESC LIMIT ?"
        )
        return self._runs(query, limit)[::-1]

    def runs(self, since: float, limit: int) -> list[Run]:
        """The newest of those that were under way since then, oldest first."""
        query = f"SELECT run FROM runs WHERE {report_queries.SINCE} ORDER BY started DESC LIMIT ?"
        return self._runs(query, since, limit)[::-1]

    def _runs(self, query: str, *values: object) -> list[Run]:
        with self._faults():
            return [
                msgspec.json.decode(row[0], type=Run) for row in self._db.execute(query, values)
            ]

    def spent(self, since: float) -> SpendRow:
        with self._faults():
            return report_queries.spent_since(self._db, since)

    def absence(self) -> Absence | None:
        with self._faults():
            row = self._db.execute("SELECT absence FROM absence").fetchone()
            return msgspec.json.decode(row[0], type=Absence) if row else None

    def save_absence(self, absence: Absence) -> None:
        with self._faults():
            self._db.execute("INSERT OR REPLACE INTO absence VALUES (1, ?)", (_json(absence),))

    def report(self, since: float | None, now: float) -> Report:
        """By default since the last absence began, unless it ended over a day ago; then a day."""
        if since is None:
            absence = self.absence()
            recent = absence and (absence.until or now) > now - 86_400
            since = absence.since if absence and recent else now - 86_400
        automatic = f"time >= ? AND {report_queries.AUTOMATIC} ORDER BY id DESC LIMIT ?"
        decided = self._select(automatic, since, report_queries.MAX_DECIDED)
        runs = self.runs(since, report_queries.MAX_RUNS)
        with self._faults():
            return {
                "since_at": since,
                "until_at": now,
                "runs": report_queries.run_rows(self._db, runs),
                "decided": [record.entry() for record in reversed(decided)],
                "suggestions": report_queries.suggestions(self._db, since),
                "totals": report_queries.totals(self._db, since),
                "missing": [],
            }

    def expire(self, now: float) -> None:
        cutoff = now - KEEP_DAYS * 86_400
        with self._faults():
            self._db.execute("DELETE FROM runs WHERE ifnull(ended, started) < ?", (cutoff,))
            self._db.execute("DELETE FROM memories WHERE time < ?", (cutoff,))
            self._db.execute(
                "DELETE FROM entries WHERE time < ? OR id <= (SELECT max(id) FROM entries) - ?",
                (cutoff, KEEP_ENTRIES),
            )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
