import time
from contextlib import asynccontextmanager, nullcontext
from itertools import pairwise

import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from tests.support.canned import cells
from tests.support.night import night, run_row
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, entry_row, session_row, supervisor_row
from tests.support.window import FedBackend, fed_window, person_at
from unstick._core.api.backend import BackendError
from unstick._core.model.config import Policy, Rule
from unstick._store.config_file import load_config
from unstick._store.paths import Paths
from unstick._ui.history.time_axis import Axis, paint_run
from unstick._ui.widgets import theme


@asynccontextmanager
async def reading(home, **snapshot):
    supervisor = supervisor_row(config_path=str(home / "config.toml"))
    async with fed_window(home, supervisor=supervisor, **snapshot) as person:
        person.backend.reported = night()
        click(button(person.window, "Report"))
        await until(lambda: "4 runs" in texts(person.window))
        yield person, person.window.report


def choose(report, part, row):
    report.tabs.setCurrentWidget(part)
    part.table.setCurrentIndex(part.table.model().index(row, 0))


@on_qt_loop
async def test_runs_and_totals_are_told_with_no_cost_invented(tmp_path, qtmodeltester):
    async with reading(tmp_path) as (person, report):
        assert "4 runs: 1 finished, 1 cancelled, 1 failed, 1 running · 2 need a look" in texts(
            report
        )
        assert "$4.10 (without 2 runs that reported no cost) · waited 1h for you" in texts(report)
        runs = cells(report.runs.table)
        assert [row[2] for row in runs] == [
            "failed: it crashed\ncost not reported",
            "cancelled\nunder $0.01",
            "finished\n$4.10",
            "running\ncost not reported",
        ]
        assert runs[2][1] == (
            "working 2h, retrying 1h, stalled 1h, waiting for you 1h\nAll <b>green</b>."
        )
        qtmodeltester.check(report.runs.table.model())

        choose(report, report.runs, 0)
        assert not button(report, "Session is gone").isEnabled()
        person.backend.reported = night() | {"runs": night()["runs"][1:]}
        report.span.setCurrentIndex(2)
        await until(lambda: report.tabs.tabText(0) == "Runs (newest 3)")
        assert person.backend.reports_since[-1] == pytest.approx(time.time() - 604_800, abs=300)
        assert "Crash · failed: it crashed" in texts(report)


@on_qt_loop
async def test_a_run_that_was_denied_its_work_comes_first_and_is_told_whole(tmp_path):
    answer = "**WARNING** List<int>\n\n" + "\n\n".join(f"point {n}" for n in range(400))
    facts = {"prompt": "Ship it", "answer": answer, "files": 3, "commits": 1}
    facts |= {"denied": ["git push", "rm -rf x"], "stopped": ["npm init"]}
    async with reading(tmp_path) as (_, report):
        runs = [
            run_row("Fine", 0, files=0),
            run_row("Kept", 5, cost=1.2, cost_estimated=True, **facts),
        ]
        report.show_report(night() | {"runs": runs})
        assert [row[2] for row in cells(report.runs.table)] == [
            "finished, 2 actions denied, 1 action stopped\n3 files, 1 commit · ~$1.20",
            "finished\nno file changed · cost not reported",
        ]
        choose(report, report.runs, 0)
        whole = report.runs.whole
        await until(
            lambda: "Ship it\ngit push\nrm -rf x\nnpm init\nWARNING List<int>" in texts(report)
        )
        whole.scroll_to_end()
        assert "point 399" in whole.text_in_view()


@on_qt_loop
async def test_each_activity_and_a_gap_differ_without_their_colours():
    kinds = ["working", "stalled", "retrying", "waiting_for_you", None]
    image = QImage(503, 12, QImage.Format.Format_RGB32)
    image.fill(blank := QColor(theme.current().surface))
    with QPainter(image) as painter:
        run = run_row("r", 0, *((kind, 1) for kind in kinds))
        paint_run(painter, QRectF(image.rect()), Axis(0, 300), run)
    inked = sorted(
        sum(image.pixelColor(n * 100 + x, y) != blank for x in range(10, 90) for y in range(12))
        for n in range(len(kinds))
    )
    assert inked[0] and all(more > less * 1.3 for less, more in pairwise(inked)), inked


@pytest.mark.parametrize("length", [0, 0.5, 90, 8 * 3600, 7 * 86_400, 90 * 86_400])
def test_ticks_lie_on_the_axis_and_fit(length):
    ticks = Axis(1e9 + 7.3, 1e9 + 7.3 + length).ticks(6)
    assert len(ticks) <= 7 and (len(ticks) >= 2 or length <= 90)
    assert all(1e9 + 7.3 <= at <= 1e9 + 7.31 + length for at, _ in ticks)


@on_qt_loop
async def test_a_rejected_ask_leads_to_a_rule_and_to_its_session(tmp_path):
    async with reading(tmp_path, sessions=[session_row("Docs")]) as (person, report):
        choose(report, report.decided, 1)
        assert not button(report, "Make a rule…")
        choose(report, report.decided, 0)
        assert "The model was told: Go on without it" in texts(report)
        click(button(report, "Make a rule…"))
        await person.confirm("Save rule")
        made = Rule("bash", Policy.ALLOW, "git push", "/code/shop", exact=True)
        assert load_config(tmp_path / "config.toml").asks.rules == (made,)
        click(button(report, "Open session"))
        await until(lambda: person.tree.isVisible() and person.tree.selected() == "Docs")


@on_qt_loop
async def test_a_suggestion_becomes_a_rule_only_when_it_is_saved(tmp_path):
    async with reading(tmp_path) as (person, report):
        choose(report, report.suggestions, 0)
        assert cells(report.suggestions.table) == [["make *.o", "shop", "4 times"]]
        click(button(report, "Make a rule…"))
        await person.confirm("Back")
        assert not (tmp_path / "config.toml").exists() and not person.backend.submitted
        click(button(report, "Make a rule…"))
        await person.confirm("Save rule")
        await until(lambda: not cells(report.suggestions.table))
        [rule] = load_config(tmp_path / "config.toml").asks.rules
        assert (rule.pattern, rule.exact) == ("make *.o", True)


@on_qt_loop
async def test_what_is_left_is_current_and_leads_to_its_card(tmp_path):
    async with reading(tmp_path, sessions=[session_row(state="stalled")]) as (person, report):
        person.feed(asks=[ask_row()])
        choose(report, report.left, 0)
        assert [row[2] for row in cells(report.left.table)] == ["git push", "writing"]
        click(button(report, "Open session"))
        assert person.inbox.isVisible() and person.inbox.current.id == "per_1"


@on_qt_loop
async def test_a_damaged_journal_is_not_shown_as_a_quiet_night(tmp_path):
    async with fed_window(tmp_path) as person:
        person.backend.error = BackendError("the journal is damaged")
        click(button(person.window, "Report"))
        await until(lambda: "could not be read: the journal is damaged" in texts(person.window))
        assert "No run" not in texts(person.window)


@on_qt_loop
async def test_an_away_that_ended_with_the_window_closed_opens_the_report(tmp_path):
    (tmp_path / "window.json").write_text('{"last_seen": 5}')
    backend = FedBackend()
    backend.entries, backend.reported = [entry_row(action="back", actor="away")], night()
    async with person_at(lambda: nullcontext(backend), Paths.under(tmp_path), backend) as person:
        await until(lambda: "4 runs" in texts(person.window))
        assert person.window.report.isVisible() and backend.reports_since == [None]


@on_qt_loop
async def test_the_report_does_not_open_over_a_card_that_a_person_was_sent_to(tmp_path):
    supervisor = supervisor_row(away={"since_at": 7, "until_at": None, "awake": None})
    async with fed_window(tmp_path, supervisor=supervisor, asks=[ask_row()]) as person:
        person.window.go_to("per_1")
        person.backend.state["supervisor"] = supervisor_row()
        offer = await until(lambda: button(person.window.context.notices, "Report"))
        assert person.inbox.isVisible()
        click(offer)
        await until(lambda: person.backend.reports_since == [7])


@on_qt_loop
async def test_history_names_project_agent_and_message_and_opens_the_session(tmp_path):
    entry = entry_row(reply="reject", detail="git push", message="Not on main")
    async with fed_window(tmp_path, [entry], sessions=[session_row()]) as person:
        click(button(person.window, "History"))
        table = person.window.history.table
        [row] = await until(lambda: cells(table))
        assert row[2:5] == ["shop", "test", "Session ses_1"]
        assert row[-1] == "git push — The model was told: Not on main"
        table.setCurrentIndex(table.model().index(0, 0))
        table.setFocus()
        person.press("Return")
        await until(lambda: person.tree.isVisible() and person.tree.selected() == "ses_1")
