import time

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from tests.support.canned import cells
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, away_plan_row, question_row, session_row, supervisor_row
from tests.support.scripted import Program, ScriptedSource
from tests.support.window import fed_window, supervised_window
from unstick._adapters.ask_builders import shell_ask
from unstick._core.api.backend import BackendError
from unstick._core.api.requests import GoAway, Result
from unstick._core.model.config import Budget
from unstick._core.model.events import AskRaised, SessionSeen, TurnStarted


async def opened(person):
    click(button(person.window.header, "Away…"))
    return await person.dialog()


def type_in(dialog, name, text):
    field = next(f for f in dialog.findChildren(QLineEdit) if f.accessibleName() == name)
    field.selectAll()
    QTest.keyClicks(field, text)


@on_qt_loop
async def test_away_rejects_what_it_listed_and_coming_back_opens_the_report(tmp_path):
    config = "# mine\n[budget]\ntokens = 90000000\n"
    program = Program("scripted:one")
    program.tell(
        SessionSeen("ses_1", None, "/code/shop"),
        TurnStarted("ses_1", time.time()),
        AskRaised(shell_ask("ask_1", "ses_1", "git push", at=time.time())),
    )
    sources = [ScriptedSource({program.url: program})]
    async with supervised_window(tmp_path, config, discover=True, sources=sources) as person:
        m = person.monitor
        ask = await m.ask(command="git push")
        dialog = await opened(person)
        assert ask["command"] in [row[0] for row in cells(dialog.table)]
        type_in(dialog, "When Away ends", " 8H ")
        type_in(dialog, "Dollars", "$200")
        assert "A run is stopped at any of: $200.00, 90,000,000 tokens." in texts(dialog)
        assert not (await m.backend.snapshot())["supervisor"]["away"]
        await person.confirm("Go away")

        await m.entry(ask_id=ask["id"], actor="policy", reply="reject", outcome="done")
        supervisor = (await m.backend.snapshot())["supervisor"]
        assert supervisor["away"]["until_at"] == pytest.approx(time.time() + 8 * 3600, abs=300)
        assert supervisor["budget"] == {"cost": 200, "tokens": 9e7, "subagents": 0, "repeats": 0}
        assert m.paths.config.read_text() == config

        clock = time.strftime("%H:%M", time.localtime(supervisor["away"]["until_at"]))
        click(await until(lambda: button(person.window, f"Away until {clock} · I'm back")))
        await until(lambda: "Without you:" in texts(person.window))
        report = person.window.report
        report.tabs.setCurrentWidget(report.decided)
        assert any(ask["command"] in row[-1] for row in cells(report.decided.table))


@on_qt_loop
async def test_an_ask_that_arrives_meanwhile_takes_a_second_confirmation(tmp_path):
    asks = [ask_row("a", "git push"), ask_row("ruled", "ls", follows_policy=False)]
    async with fed_window(tmp_path, asks=asks) as person:
        dialog, state = await opened(person), person.backend.state
        assert "1 waiting ask will be rejected" in texts(dialog)
        state["asks"] = [*asks, ask_row("b", "rm <b>x</b>")]
        await until(lambda: [row[0] for row in cells(dialog.table)] == ["git push", "rm <b>x</b>"])
        dialog.looking.setInterval(600_000)
        click(button(dialog, "Go away"))
        await until(lambda: "Look again" in texts(dialog))
        click(button(dialog, "Go away"))  # the second half of a double click
        state["asks"] = [*asks, ask_row("b", "rm <b>x</b>", directory="/code/moved")]
        await until(lambda: "moved" in cells(dialog.table)[1][1])  # it has been read again since
        assert dialog.isVisible()
        dialog.looking.stop()
        dialog.looking.setInterval(1)

        state["asks"] = [*state["asks"], ask_row("c", "make")]  # too late for any redraw
        click(button(dialog, "Go away"))
        await until(lambda: len(cells(dialog.table)) == 3 and not dialog.looking.isActive())
        assert not person.backend.submitted

        state["asks"] = state["asks"][1:]
        click(button(dialog, "Go away"))
        await until(lambda: person.backend.submitted == [GoAway()])


@on_qt_loop
async def test_it_says_what_it_would_allow_and_what_it_cannot_keep(tmp_path):
    plan = away_plan_row(policy="allow", ask_wait_s=600)
    budget = {"cost": 5, "tokens": 0, "subagents": 0, "repeats": 0}
    async with fed_window(
        tmp_path,
        supervisor=supervisor_row(away_plan=plan, budget=budget),
        asks=[ask_row(), ask_row("q", "", questions=[question_row()])],
        sessions=[session_row(metered=False)],
    ) as person:
        said = texts(await opened(person))
        assert (
            "1 waiting ask will be ALLOWED, unless you reject it from your phone within 10m" in said
        )
        assert "At present that is Test agent" in said


@on_qt_loop
async def test_bad_input_is_named_and_starts_nothing(tmp_path):
    async with fed_window(tmp_path) as person:
        dialog = await opened(person)
        for name, bad, words, good in [
            ("When Away ends", "7", "like 07:30", "8h"),
            ("When Away ends", "25:00", "not a time of day", "7:30am"),
            ("Dollars", "nan", "Dollars: 'nan'", "$2.50"),
            ("Tokens", "-1", "Tokens: '-1'", "5M"),
            ("Repeats", "1", "from 2 up", "8"),
        ]:
            type_in(dialog, name, bad)
            click(button(dialog, "Go away"))
            assert words in texts(dialog)
            type_in(dialog, name, good)
        person.backend.error = BackendError("it went away")
        click(button(dialog, "Go away"))
        await until(lambda: "could not be listed: it went away" in texts(dialog))
        assert not person.backend.submitted

        person.backend.error, person.backend.result = None, Result(False, "the disk is full")
        click(button(dialog, "Go away"))
        await until(lambda: "Away did not start: the disk is full" in texts(person.window))
        [request] = person.backend.submitted
        assert request.budget == Budget(2.5, 5_000_000, 0, 8)
        assert time.strftime("%H:%M", time.localtime(request.until)) == "07:30"
