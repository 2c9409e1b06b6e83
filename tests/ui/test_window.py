"""The window as a whole: honesty about its supervisor, the tray, and what it remembers."""

import json
import os
import time
from contextlib import nullcontext

import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QLineEdit, QPlainTextEdit

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import (
    ask_row,
    deadline_row,
    entry_row,
    question_row,
    server_row,
    session_row,
    supervisor_row,
)
from tests.support.window import FedBackend, fed_window, person_at
from unstick._core.api.backend import NotSupervisingError
from unstick._core.api.requests import ComeBack, Result, SetEnforce, Snooze
from unstick._core.api.rows import CONNECTING
from unstick._store.paths import Paths
from unstick._ui import actions
from unstick._ui.frame.footer import spent_today
from unstick._ui.frame.tray import Tray
from unstick._ui.widgets import theme


@pytest.fixture
def tray(monkeypatch):
    """Whether the desktop has one. tests/ui/test_process.py uses a real one."""
    present = [True]
    monkeypatch.setattr(Tray, "isSystemTrayAvailable", lambda _: bool(present))
    return present


def quits(person):
    requests = []
    person.window.quit_requested.connect(lambda: requests.append(True))
    return requests


@on_qt_loop
async def test_a_supervisor_that_makes_no_pass_does_not_look_alive(tmp_path):
    async with fed_window(tmp_path, sessions=[session_row(deadline=deadline_row())]) as person:
        await person.row("ses_1", "working")
        person.backend.frozen = True
        person.backend.state["supervisor"] = supervisor_row(passed_at=time.time() - 60)

        assert (await person.row("ses_1", "unknown")).clock is None
        assert "The supervisor has made no pass for 1m" in texts(person.window)
        assert person.window.header.summary.accessibleName() == "Not supervising"
        assert person.window.tray.badge == "!"

        person.backend.frozen = False
        await person.row("ses_1", "working")
        assert "no pass" not in texts(person.window)


@on_qt_loop
async def test_a_new_supervisor_brings_no_ghosts(tmp_path):
    async with fed_window(tmp_path, sessions=[session_row("old")], asks=[ask_row()]) as person:
        await person.card()
        person.backend.state |= {"sessions": [session_row("new")], "asks": []}
        person.backend.updates.put_nowait(NotSupervisingError())
        await until(lambda: "The supervisor has gone away" in texts(person.window))
        await person.row("new", "working")
        assert not person.tree.item("old")
        assert not person.inbox.card("per_1")


@on_qt_loop
async def test_a_fault_in_drawing_is_shown_and_outlived(tmp_path):
    async with fed_window(tmp_path) as person:
        person.backend.updates.put_nowait({"sessions": [{}]})
        await until(lambda: "An error in the window was logged: KeyError" in texts(person.window))
        person.backend.updates.put_nowait({"asks": [ask_row()]})
        await person.card()


@pytest.mark.parametrize(
    ("health", "remedy", "opens"),
    [("unauthorized", "Password…", "Password for"), ("lost", "Servers…", "Add a server that")],
)
@on_qt_loop
async def test_a_servers_problem_comes_with_its_remedy(tmp_path, health, remedy, opens):
    servers = [server_row(health=health, problem="<b>the cause</b>"), server_row("fine")]
    supervisor = supervisor_row(config_path=str(tmp_path / "config.toml"))
    async with fed_window(tmp_path, servers=servers, supervisor=supervisor) as person:
        await until(lambda: f"is {health}: <b>the cause</b>" in texts(person.window))
        assert button(person.window, f"Agents: 1 connected, 1 {health}")
        click(button(person.window, remedy))
        await until(lambda: opens in texts(person.window))


@on_qt_loop
async def test_a_host_that_is_lost_or_still_away_is_named(tmp_path):
    host = {"command": ["ssh"], "problem": "", "version": "1", "announces": [], "connected": True}
    host["away_plan"] = None
    hosts = [host | {"name": "box", "away": True}, host | {"name": "dev", "away": False}]
    lost = server_row(label="lab", host="lab", health="lost", problem="it accepts no key")
    async with fed_window(
        tmp_path, servers=[lost], supervisor=supervisor_row(hosts=hosts)
    ) as person:
        await until(lambda: "lab is out of contact: it accepts no key" in texts(person.window))
        assert "Away is on at box" in texts(person.window)
        assert "Away is on at dev" not in texts(person.window)
        click(button(person.window, "End it"))
        await until(lambda: person.backend.submitted == [ComeBack()])


@on_qt_loop
async def test_a_finished_runs_card_counts_its_changes(tmp_path):
    changed = {"files": 3, "added": 41, "removed": 7}
    row = session_row(state="idle", running=False, needs_you="your_turn", changed=changed)
    async with fed_window(tmp_path, sessions=[row]) as person:
        await until(lambda: "3 files, +41 \N{MINUS SIGN}7" in texts(person.window))


@on_qt_loop
async def test_a_first_connection_is_not_an_alarm(tmp_path):
    async with fed_window(
        tmp_path, servers=[server_row(health="lost", problem=CONNECTING)]
    ) as person:
        assert button(person.window, "Agents: 1 connecting")
        assert "lost" not in texts(person.window)


@on_qt_loop
async def test_with_no_agent_it_says_how_to_connect_one(tmp_path):
    agent = {
        "label": "A terminal",
        "pid": 7,
        "directory": "/x",
        "advice": "do so",
        "host": None,
        "install": "codex",
    }
    (tmp_path / "window.json").write_text('{"connect_offered": true}')
    async with fed_window(tmp_path, servers=[], unreachable=[agent]) as person:
        assert "No agent found yet" in texts(person.window)
        assert "A terminal in x (pid 7) cannot be reached: do so" in texts(person.window)
        assert button(person.window, "Open the demo")
        assert button(person.window, "Install…")
        person.backend.state["servers"] = [server_row()]
        await until(lambda: "Nothing is running" in texts(person.window))


@on_qt_loop
async def test_the_switch_shows_the_supervisors_state_and_what_is_overdue(tmp_path):
    async with fed_window(tmp_path) as person:
        switch = person.window.header.enforce
        person.backend.result = Result(True, "on; 2 sessions are already overdue")
        click(switch)
        await until(lambda: "2 sessions are already overdue" in texts(person.window))
        assert person.backend.submitted == [SetEnforce(True)]
        assert not switch.isChecked()
        person.backend.state["supervisor"] = supervisor_row(enforce=True)
        await until(switch.isChecked)


@on_qt_loop
async def test_the_tray_counts_and_lists_what_needs_a_person(tmp_path, tray):
    sessions = [session_row("stuck", state="stalled", title="R&D"), session_row("fine")]
    async with fed_window(tmp_path, sessions=sessions, asks=[ask_row()]) as person:
        window, requests = person.window, quits(person)
        person.press("Ctrl+W")
        assert not window.isVisible()
        person.backend.updates.put_nowait({"asks": [ask_row("second", "make")]})
        await until(lambda: window.tray.badge == "3")
        items = {item.text(): item for item in window.tray.menu.actions()}
        assert list(items)[:3] == [
            "Run a command: git push",
            "Run a command: make",
            "Stalled: R&&D",
        ]

        items["Snooze notifications for 1 hour"].trigger()
        items["Run a command: make"].trigger()

        assert (await person.marked()).row["id"] == "second"
        assert person.backend.submitted == [Snooze(3600)]
        assert not requests


@on_qt_loop
async def test_the_window_returns_if_its_tray_goes(tmp_path, tray):
    async with fed_window(tmp_path) as person:
        person.window.close()
        assert not person.window.isVisible()
        tray.clear()
        await until(person.window.isVisible)


@on_qt_loop
async def test_with_no_tray_closing_quits_but_warns_if_deadlines_would_lapse(tmp_path):
    supervisor = supervisor_row(pid=os.getpid(), enforce=True)
    async with fed_window(tmp_path, supervisor=supervisor, sessions=[session_row()]) as person:
        requests = quits(person)
        person.window.close()
        await person.confirm("Stay")
        assert person.window.isVisible()
        assert not requests
        person.feed(removed_sessions=["ses_1"])
        person.window.close()
        await until(lambda: requests)


@on_qt_loop
async def test_quitting_during_away_asks_first_from_the_keyboard_and_the_tray(tmp_path, tray):
    supervisor = supervisor_row(
        pid=os.getpid(), away={"since_at": time.time(), "until_at": None, "awake": None}
    )
    async with fed_window(tmp_path, supervisor=supervisor) as person:
        requests = quits(person)
        person.press("Ctrl+Q")
        assert "Away is on" in texts(await person.dialog())
        await person.confirm("Stay")
        person.window.close()
        next(item for item in person.window.tray.menu.actions() if item.text() == "Quit").trigger()
        dialog = await person.dialog()
        assert not requests
        click(button(dialog, "Quit"))
        await until(lambda: requests)


@on_qt_loop
async def test_a_window_that_is_only_attached_quits_at_once_during_away(tmp_path):
    supervisor = supervisor_row(
        pid=os.getpid() + 1, away={"since_at": time.time(), "until_at": None, "awake": None}
    )
    async with fed_window(tmp_path, supervisor=supervisor) as person:
        requests = quits(person)
        person.press("Ctrl+Q")
        await until(lambda: requests)


@on_qt_loop
async def test_the_layout_is_remembered(tmp_path):
    async with fed_window(tmp_path) as person:
        person.window.resize(790, 560)
        await until(lambda: person.inbox.width() < 400)
        person.inbox.parent().moveSplitter(350, 1)
        width = person.inbox.width()
    async with fed_window(tmp_path) as person:
        assert (person.window.width(), person.window.height()) == (790, 560)
        assert person.inbox.width() == width


@on_qt_loop
async def test_a_person_who_returns_is_told_what_happened(tmp_path):
    (tmp_path / "window.json").write_text('{"last_seen": 5}')
    backend = FedBackend()
    backend.entries = [entry_row(action="cancel", actor="deadline")]
    backend.reported["totals"]["decided"] = {"cancelled": 1}
    async with person_at(lambda: nullcontext(backend), Paths.under(tmp_path), backend) as person:
        await until(lambda: "Without you: 1 cancelled" in texts(person.window))
        click(button(person.window.context.notices, "Report"))
        await until(lambda: "Without you: 1 cancelled" in texts(person.window.report))
        assert backend.reports_since == [5, 5]
        click(button(person.window, "History"))
        await until(lambda: person.window.history.table.model().rowCount() == 1)
        click(button(person.window, "Back to sessions"))
        assert person.inbox.isVisible()


@on_qt_loop
async def test_every_key_is_listed_and_none_is_used_twice(tmp_path):
    keyed = [a for a in vars(actions).values() if isinstance(a, actions.UiAction) and a.keys]
    keys = [key for action in keyed for key in action.keys]
    assert len(keys) == len(set(keys))
    async with fed_window(tmp_path) as person:
        person.press("?")
        listed = texts(await person.dialog())
        assert [action for action in keyed if action.label.rstrip("…") not in listed] == []


@on_qt_loop
async def test_at_the_smallest_size_every_control_is_named_and_unclipped(tmp_path):
    asks = [ask_row(), ask_row("que", "", questions=[question_row("word " * 50, ["x " * 90])])]
    async with fed_window(tmp_path, sessions=[session_row(state="stalled")], asks=asks) as person:
        person.press("Shift+N")
        person.window.resize(800, 500)
        await person.card("per_1")
        assert (person.window.width(), person.window.height()) == (800, 500)
        for kind in (QAbstractButton, QLineEdit, QPlainTextEdit, QAbstractItemView):
            for widget in filter(kind.isVisible, person.window.findChildren(kind)):
                assert widget.accessibleName() or (kind is QAbstractButton and widget.text())
                assert widget.mapTo(person.window, widget.rect().topRight()).x() <= 800
                if kind is QAbstractButton:
                    assert widget.width() >= widget.sizeHint().width(), widget.text()


@pytest.mark.parametrize(
    "damage",
    [b"\xff\x00[", b'{"details": 3}', b'{"geometry": "AAAA", "across": "AAAA"}'],
)
@on_qt_loop
async def test_a_damaged_layout_file_is_no_obstacle(tmp_path, damage):
    (tmp_path / "window.json").write_bytes(damage)
    async with fed_window(tmp_path, sessions=[session_row(state="stalled")]) as person:
        person.press("N")
        assert person.window.workspace.detail.height() > 0


@on_qt_loop
async def test_nothing_is_built_for_a_window_in_the_tray(tmp_path, tray):
    async with fed_window(tmp_path) as person:
        await until(lambda: person.backend.focus[-1:] == [True])
        person.window.close()
        await until(lambda: person.backend.focus[-1] is False)
        person.feed(asks=[ask_row()], sessions=[session_row(state="stalled")])
        person.window.sync()
        assert person.window.tray.badge == "2"
        assert not (person.inbox.card("per_1") or person.tree.item("ses_1"))

        person.feed(show="ses_1")
        assert (await person.marked()).id == "ses_1"
        await until(lambda: person.backend.focus[-1] is True)


@on_qt_loop
async def test_an_activation_token_is_there_while_the_window_is_raised(tmp_path, monkeypatch):
    async with fed_window(tmp_path) as person:
        seen = []
        with monkeypatch.context() as patch:
            look = lambda: seen.append(os.environ.get("XDG_ACTIVATION_TOKEN"))  # noqa: E731
            patch.setattr(person.window, "activateWindow", look)
            person.feed(show="", show_token="abc")
            person.feed(show="")
        assert seen == ["abc", None]


@on_qt_loop
async def test_a_tick_repaints_only_the_text_that_changed(tmp_path):
    class Paints(QObject):
        area = 0

        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint:
                self.area += sum(box.width() * box.height() for box in event.region())
            return False

    calm = [session_row(f"s{n}", deadline=deadline_row(7000)) for n in range(15)]
    stalled = session_row(state="stalled", reason="silent for 1s", deadline=deadline_row(250))
    async with fed_window(tmp_path, sessions=[stalled, *calm], asks=[ask_row()]) as person:
        await person.card()
        card, item = await person.session_card("ses_1", "stalled"), person.tree.item("ses_1")
        paints, before = Paints(), item.clock
        for widget in (person.window, person.tree.viewport()):
            widget.installEventFilter(paints)
        person.feed(sessions=[stalled | {"reason": "silent for 2s"}, *map(dict, calm)])
        await until(lambda: item.clock != before and "for 2s" in texts(card) and paints.area)
        assert paints.area < person.window.width() * person.window.height() / 8


@on_qt_loop
async def test_light_or_dark_is_a_choice_that_is_remembered(tmp_path):
    try:
        async with fed_window(tmp_path) as person:
            person.press("F10")
            await person.pick("Dark")
            assert theme.current() is theme.DARK
        assert json.loads((tmp_path / "window.json").read_text())["scheme"] == "dark"
        theme.choose("light")
        async with fed_window(tmp_path):
            assert theme.current() is theme.DARK
    finally:
        theme.choose("system")


@pytest.mark.parametrize(
    ("cost", "runs", "without", "shown"),
    [
        (4.1, 3, 0, "Today: $4.10"),
        (4.1, 3, 1, "Today: $4.10 or more"),
        (0, 3, 3, "Today: 900 tokens"),
        (0, 0, 0, ""),
    ],
)
def test_todays_total_never_passes_an_unknown_cost_for_nothing(cost, runs, without, shown):
    today = {
        "cost": cost,
        "tokens": 900,
        "runs": runs,
        "runs_without_cost": without,
        "cost_estimated": False,
    }
    assert spent_today(today)[0] == shown


@on_qt_loop
async def test_being_away_is_shown_and_ended_in_the_header_and_the_tray(tmp_path):
    until_at = time.time() + 3600
    today = {"cost": 2.5, "tokens": 9, "runs": 1, "runs_without_cost": 0, "cost_estimated": False}
    supervisor = supervisor_row(
        away={"since_at": 1, "until_at": until_at, "awake": "unavailable"}, today=today
    )
    words = time.strftime("Away until %H:%M · I'm back", time.localtime(until_at))
    async with fed_window(tmp_path, supervisor=supervisor) as person:
        for said in ("Today: $2.50", "may sleep", "cannot keep this machine awake"):
            assert said in texts(person.window)
        click(button(person.window.header, words))
        next(item for item in person.window.tray.menu.actions() if item.text() == words).trigger()
        await until(lambda: person.backend.submitted == [ComeBack()] * 2)
        person.backend.state["supervisor"] = supervisor_row()
        await until(lambda: button(person.window.header, "Away…"))
        assert "Away…" in [item.text() for item in person.window.tray.menu.actions()]
