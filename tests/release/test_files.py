"""The journal, config and window layout that the release left behind are read as it read them."""

import json
import sqlite3
from contextlib import closing

import msgspec
import pytest

from tests.release.frozen import GOLDEN, as_far_as, golden
from tests.support.monitor import run_cli
from unstick._runtimes.codex.translation.asks import pending_of
from unstick._store import passwords
from unstick._store.config_file import load_config, parse_config
from unstick._store.journal import Journal
from unstick._store.paths import Paths
from unstick._ui.saved_layout import Layout


def assert_holds(released, today):
    assert as_far_as(released, json.loads(msgspec.json.encode(today))) == released


@pytest.fixture
def journal(tmp_path):
    with closing(sqlite3.connect(tmp_path / "journal.sqlite3")) as database:
        database.executescript((GOLDEN / "journal.sql").read_text())
    return Paths.under(tmp_path).journal


def test_the_journal_opens_whole_and_again_once_migrated(journal):
    for _ in range(2):
        with closing(Journal(journal)) as opened:
            today = {
                "history": opened.history(),
                "pending": opened.pending(),
                "sessions": opened.saved_sessions(),
            }
        assert_holds(golden("journal.json"), today)


def test_the_second_journal_and_config_open_whole(tmp_path):
    folder, path = GOLDEN / "7338f25", Paths.under(tmp_path).journal
    released = golden("7338f25/read.json")
    with closing(sqlite3.connect(path)) as database:
        database.executescript((folder / "journal.sql").read_text())
    for _ in range(2):
        with closing(Journal(path)) as opened:
            today = {
                "history": opened.history(),
                "sessions": opened.saved_sessions(),
                "runs": opened.latest_runs(9),
                "absence": opened.absence(),
                "report": opened.report(0, released["report"]["until_at"]),
                "config": load_config(folder / "config.toml"),
            }
        assert_holds(released, today)


def test_history_prints_the_journal_as_the_release_did(journal):
    printed = run_cli(journal.parent, "history", "--json").stdout

    assert_holds(golden("journal.json")["history"], json.loads(printed))


def test_every_config_key_and_default_means_what_it_did():
    file = GOLDEN / "config.toml"

    today = {"given": load_config(file), "defaults": parse_config("", file)}

    assert_holds(golden("config.json"), today)


def test_the_windows_layout_is_kept():
    assert_holds(golden("window.json"), Layout.load(GOLDEN / "window.json"))


def test_a_codex_ask_keeps_the_id_that_a_pending_decision_names():
    params = {"threadId": "t", "turnId": "u", "itemId": "i", "command": "ls"}

    pending = pending_of(7, "item/commandExecution/requestApproval", params, "/project", {})

    assert pending.ask.id == "ask_39fad676da76a8859b7b"


async def test_a_stored_password_is_found(monkeypatch):
    stored = {("unstick", "http://127.0.0.1:9"): "dummy"}
    monkeypatch.setattr("keyring.get_password", lambda *key: stored.get(key))

    assert await passwords.from_keyring("http://127.0.0.1:9") == "dummy"
