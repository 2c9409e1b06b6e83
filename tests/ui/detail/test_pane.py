import asyncio
import time

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from tests.support.canned import CannedBackend, cells
from tests.support.qt import on_qt_loop, texts, until
from tests.support.rows import deadline_row, entry_row, session_row
from unstick._core.api.backend import BackendError
from unstick._ui.detail.pane import DetailPane
from unstick._ui.detail.timeline import describe_deadline, describe_limit
from unstick._ui.widgets import theme


def detail(id="ses_1", output="", processes=(), **session):
    now = time.time()
    spans = [
        {"kind": "model", "label": "", "start_at": now - 200, "end_at": now - 190},
        {"kind": "tool", "label": "<b>x</b>", "start_at": now - 190, "end_at": now - 130},
        {"kind": "silence", "label": "", "start_at": now - 130, "end_at": None},
    ]
    row = session_row(id, **session)
    own = {"own_cost": row["cost"] / 4, "own_tokens": row["tokens"] // 4}
    return {"session": row, "spans": spans, "output": output, "processes": processes} | own


async def shown(qtbot, first, tab="timeline"):
    backend = CannedBackend()
    backend.details["ses_1"] = first
    pane = DetailPane(backend, {})
    qtbot.addWidget(pane)
    pane.resize(800, 160)
    pane.show()
    pane.turn_to(getattr(pane, tab))
    pane.show_session("ses_1")
    await until(pane.tabs.isVisible)
    return pane, backend


@on_qt_loop
async def test_the_header_counts_subagents_and_the_pane_fits_a_small_window(qtbot):
    pane, _ = await shown(qtbot, detail(title="<i>Fix</i>", cost=0.84, tokens=12_000))
    assert "<i>Fix</i>" in texts(pane)
    assert "12,000 tokens · $0.84 with subagents" in texts(pane)
    assert pane.minimumSizeHint().height() <= 160 and pane.minimumSizeHint().width() <= 800


@on_qt_loop
async def test_the_timeline_is_drawn_and_can_be_read_from_the_keyboard(qtbot):
    stalled = detail(state="stalled", reason="no first token", deadline=deadline_row(-20))
    pane, _ = await shown(qtbot, stalled)
    image = pane.timeline.grab().toImage()
    hues = {image.pixelColor(x, y).hue() for x in range(0, 800, 3) for y in range(24, 80, 3)}
    for colour in (theme.current().accent, theme.current().good, theme.current().danger):
        assert any(abs(hue - QColor(colour).hue()) < 8 for hue in hues)
    assert pane.timeline.accessibleDescription() == "Stalled: no first token"
    QTest.keyClick(pane.timeline, Qt.Key.Key_Left)
    assert pane.timeline.accessibleDescription().startswith("Silence · 2m")
    QTest.keyClick(pane.timeline, Qt.Key.Key_Left)
    assert pane.timeline.accessibleDescription() == "Tool: <b>x</b> · 1m"


@pytest.mark.parametrize(
    ("changes", "remaining", "words"),
    [
        ({}, 161, "deadline in 2m 41s"),
        ({"estimated": True}, 60, "deadline in about 1m"),
        ({"paused": True}, 60, "deadline paused, 1m left"),
        ({}, -50, "overdue by 50s"),
    ],
)
def test_a_deadline_in_words(changes, remaining, words):
    assert describe_deadline(deadline_row(**changes), remaining) == words


def test_a_limit_says_which_kind_it_is():
    assert describe_limit(deadline_row(renews=True)) == "step limit, if nothing more happens"
    assert describe_limit(deadline_row(renews=False)) == "step limit, whatever it does"


@on_qt_loop
async def test_output_is_plain_and_follows_the_end_unless_it_is_being_read(qtbot):
    text = "\x1b[31m<b>red</b>\x1b[0m \u202e\n" + "line\n" * 100
    pane, backend = await shown(qtbot, detail(output=text), tab="running")
    bar = pane.output.verticalScrollBar()
    assert pane.output.toPlainText().startswith("<b>red</b> ⟨U+202E⟩\n")

    async def prints(more):
        backend.details["ses_1"]["output"] += more
        pane.refresh()
        await until(lambda: pane.output.toPlainText().endswith(more))

    await prints("one\n" * 9 + "two")
    assert bar.value() == bar.maximum() > 0
    bar.setValue(5)
    await prints("\nthree")
    assert bar.value() == 5


@on_qt_loop
async def test_processes_are_listed_under_their_parents(qtbot):
    processes = [
        {"pid": pid, "parent": parent, "command": name, "cpu_percent": 50, "memory": 3 * 2**20}
        for pid, parent, name in [(10, 1, "sh"), (12, 11, "cc"), (11, 10, "make")]
    ]
    pane, _ = await shown(qtbot, detail(processes=processes), tab="running")
    assert [row[0] for row in cells(pane.processes)] == ["sh", "└ make", "    └ cc"]
    assert cells(pane.processes)[0][1:] == ["10", "50%", "3 MB"]


@on_qt_loop
async def test_history_holds_this_session_only(qtbot):
    pane, backend = await shown(qtbot, detail())
    backend.entries = [entry_row(1, detail="mine"), entry_row(2, session_id="x", detail="other")]
    pane.turn_to(pane.history)
    assert [row[-1] for row in await until(lambda: cells(pane.history))] == ["mine"]


@on_qt_loop
async def test_a_slow_backend_is_asked_once_and_its_late_answer_is_dropped(qtbot):
    pane, backend = await shown(qtbot, detail(output="first"), tab="running")
    backend.details["ses_2"] = detail("ses_2", output="second")
    backend.open.clear()
    reads = backend.detail_reads
    for _ in range(20):
        pane.refresh()
        await asyncio.sleep(0)
    pane.show_session("ses_2")
    seen = []
    pane.output.textChanged.connect(lambda: seen.append(pane.output.toPlainText()))
    backend.open.set()
    await until(lambda: "second" in seen)
    assert "first" not in seen and backend.detail_reads == reads + 2


@on_qt_loop
async def test_it_says_why_there_is_nothing_to_show(qtbot):
    pane, backend = await shown(qtbot, detail())
    pane.show_session("gone")
    await until(lambda: texts(pane) == "This session is no longer listed.")
    backend.error = BackendError("it went away")
    pane.refresh()
    await until(lambda: "it went away" in texts(pane))
    pane.show_session(None)
    assert "Select a session" in texts(pane)
