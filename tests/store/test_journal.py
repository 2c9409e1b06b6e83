import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from unstick._core.model.asks import Decision, Reply
from unstick._core.model.config import Policy
from unstick._core.model.saved_session import AfterStop, ExtraTime, SavedSession, Stop
from unstick._store.journal import KEEP_DAYS, Journal, JournalError, Record


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.sqlite3"


def write(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.fixture
def released(path):
    write(path, Path(__file__).with_name("journal-1.sql").read_text())
    with closing(Journal(path)) as journal:
        yield journal


def test_a_version_1_journal_opens_whole(released):
    assert released.history()[0] == {
        "id": 1,
        "time": "1970-01-01T00:01:00.500+00:00",
        "action": "extend",
        "session_id": "ses_a",
        "actor": "window",
        "outcome": "done",
        "title": "Été",
        "ask_id": None,
        "reply": None,
        "detail": "by 5m",
        "result": "extended",
        **dict.fromkeys(("directory", "runtime", "message", "permission", "command"), ""),
        "patterns": [],
        "host": None,
    }
    assert [r.decision for r in released.pending()] == [
        Decision(Reply.REJECT, "rule", "no", (), "rule")
    ]
    stop = Stop(9, "why", AfterStop.RETRY, 3)
    memory = SavedSession(Policy.DENY, (ExtraTime(1, None),), ((2, 3),), 4, 5, 6, 7, 2, 8, stop)
    assert released.saved_sessions() == {"ses_a": memory}


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({"search": "ÉTÉ window"}, [1]),
        ({"search": "%"}, [2]),
        ({"search": "' OR 1=1 --"}, []),
        ({"session": "ses_b"}, [2]),
        ({"since": 61}, [2]),
        ({"limit": 1}, [2]),
    ],
)
def test_search_words_are_text(released, query, ids):
    assert [entry["id"] for entry in released.history(**query)] == ids


def test_an_outcome_completes_its_intent_in_a_private_file(path):
    with closing(Journal(path)) as journal:
        record = Record(1, "cancel", "deadline")
        journal.save(record)
        record.outcome = "done"
        journal.save(record)
        assert [entry["outcome"] for entry in journal.history()] == ["done"]
        assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {0o600}


def test_old_entries_expire(released):
    released.expire(KEEP_DAYS * 86_400 + 60.7)
    assert ([entry["id"] for entry in released.history()], released.saved_sessions()) == ([2], {})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: write(path, "PRAGMA user_version = 99"), "newer Unstick"),
        (lambda path: write(path, "CREATE TABLE theirs (a)"), "other program"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_as_it_is(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(JournalError, match=message):
        Journal(path)
    assert path.read_bytes() == before


KILLED_MIGRATING = """
import os, pathlib, sqlite3, sys
from unstick._store.journal import Journal

def connect(*arguments, connect=sqlite3.connect, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: sys.argv[2] in sql and os.kill(os.getpid(), 9))
    return db

sqlite3.connect = connect
Journal(pathlib.Path(sys.argv[1]))
"""


@pytest.mark.parametrize(
    "at", ["ADD COLUMN runtime", "CREATE TABLE runs", "user_version = 2", "COMMIT"]
)
def test_a_migration_that_is_killed_halfway_loses_nothing(path, at, tmp_path):
    for each in (path, whole := tmp_path / "whole.sqlite3"):
        write(each, Path(__file__).with_name("journal-1.sql").read_text())
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATING, path, at]).returncode == -9
    with closing(Journal(path)) as journal, closing(Journal(whole)) as untouched:
        assert len(journal.history()) == 2
        assert (journal.history(), journal.saved_sessions()) == (
            untouched.history(),
            untouched.saved_sessions(),
        )
        assert journal.report(0, 100)["totals"]["runs"] == 0


def test_search_finds_the_project_the_agent_and_the_message(path):
    with closing(Journal(path)) as journal:
        reject = Decision(Reply.REJECT, "window", "use ninja")
        journal.save(
            Record(
                1, "reply", "window", decision=reject, directory="/code/shop", runtime="claude-code"
            )
        )
        journal.save(Record(2, "extend", "window"))
        for words in ("SHOP", "Claude Code", "ninja"):
            assert [entry["id"] for entry in journal.history(search=words)] == [1]
