"""An approval covers only what has been on the screen."""

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, supervisor_row
from tests.support.window import fed_window
from tests.ui.inbox.reading import read_through
from unstick._core.api.requests import ReplyToAsk
from unstick._ui.inbox import approval_prompt

LONG = "pytest " + " ".join(f"tests/unit/test_module_{n}.py" for n in range(24))
SCRIPT = "\n".join(f"echo step {n}" for n in range(90)) + "\nrm -rf keepme"


async def steady_dialog(person):
    dialog = await person.dialog()
    await until(dialog.steady)
    return dialog


@pytest.mark.parametrize("size", [(1240, 760), (800, 500)])
@on_qt_loop
async def test_the_last_of_a_batch_is_in_view_when_it_is_approved(tmp_path, size):
    asks = [ask_row(f"a{n}", f"{LONG} -k {n}", asked_at=n + 1.0) for n in range(3)]
    asks.append(ask_row("rm", "rm -rf keepme", sandbox="to run outside it"))
    async with fed_window(tmp_path, asks=asks) as person:
        person.window.resize(*size)
        person.inbox.tick([ask["id"] for ask in asks])
        person.press("A")
        dialog = await person.dialog()
        await read_through(person, dialog)

        box = dialog.findChild(QPlainTextEdit)
        assert box.visibleRegion().boundingRect() == box.rect()
        assert box.verticalScrollBar().value() == box.verticalScrollBar().maximum()
        assert dialog.rect().contains(dialog.go.mapTo(dialog, dialog.go.rect().bottomRight()))
        assert not person.backend.submitted
        person.press("Return")
        await until(lambda: len(person.backend.submitted) == 4)


@pytest.mark.parametrize("key", ["A", "Shift+A"])
@on_qt_loop
async def test_a_long_card_is_approved_only_after_its_last_page(tmp_path, key):
    async with fed_window(tmp_path, asks=[ask_row(command=SCRIPT)]) as person:
        person.press("N")
        await person.marked()
        person.press(key)
        dialog = await steady_dialog(person)
        assert "more lines to see first" in texts(dialog)
        assert await read_through(person, dialog) > 1
        assert not person.backend.submitted
        person.press("Return")
        await until(lambda: person.backend.submitted)


@on_qt_loop
async def test_a_long_card_that_was_scrolled_through_needs_no_dialog_but_a_jump_does(tmp_path):
    async with fed_window(tmp_path, asks=[ask_row(command=SCRIPT)]) as person:
        card = await person.card()
        box = card.findChild(QPlainTextEdit)
        bar = box.verticalScrollBar()
        bar.setValue(bar.maximum())
        box.viewport().repaint()
        assert not card.wholly_seen
        for line in range(0, bar.maximum(), 3):
            bar.setValue(line)
            box.viewport().repaint()
        click(button(await person.card(), "Allow once"))
        await until(lambda: person.backend.submitted)


@on_qt_loop
async def test_a_warning_below_the_edge_of_the_list_is_shown_first(tmp_path):
    ask = ask_row(command="make", sandbox="to write to " + ", ".join(["/srv/data/shared"] * 150))
    async with fed_window(tmp_path, asks=[ask]) as person:
        person.window.resize(800, 500)
        person.press("N")
        await person.marked()
        person.press("A")
        dialog = await person.dialog()
        await read_through(person, dialog)
        assert "Sandbox: to write to" in texts(dialog)
        assert not person.backend.submitted


@on_qt_loop
async def test_always_shows_each_of_many_patterns_first(tmp_path):
    always = [f"tool{n} *" for n in range(19)] + ["rm *"]
    async with fed_window(tmp_path, asks=[ask_row(always=always)]) as person:
        click(button(await person.card(), "Always…"))
        assert await read_through(person, await person.dialog()) == 2
        assert not person.backend.submitted


@on_qt_loop
async def test_a_rule_is_saved_only_when_each_pattern_was_shown(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("")
    commands = [f"make part{n}" for n in range(9)] + ["rm -rf keepme"]
    asks = [ask_row(command=" && ".join(commands), patterns=commands)]
    supervisor = supervisor_row(config_path=str(config))
    async with fed_window(tmp_path, asks=asks, supervisor=supervisor) as person:
        person.press("N", "M")
        dialog = await steady_dialog(person)
        while left := dialog.lines_left:
            click(dialog.go)
            await until(lambda left=left: dialog.lines_left < left)
            assert not config.read_text()
        await person.confirm("Save rule")
    assert "rm -rf keepme" in config.read_text()


@on_qt_loop
async def test_enter_that_is_held_down_stops_at_the_last_page(tmp_path, monkeypatch):
    async with fed_window(tmp_path, asks=[ask_row(command=SCRIPT)]) as person:
        click(button(await person.card(), "Allow once"))
        dialog = await person.dialog()
        await read_through(person, dialog)
        now = [approval_prompt.time.monotonic()]
        monkeypatch.setattr(
            approval_prompt, "time", type("time", (), {"monotonic": lambda: now[0]})
        )
        dialog._still_since = now[0]
        for _ in range(60):
            now[0] += 1 / 30
            person.press("Return")
        assert dialog.isVisible()


@on_qt_loop
async def test_a_plan_offers_its_agents_choices_and_the_least_is_the_default(tmp_path):
    choices = [{"label": text, "description": ""} for text in ("Ask each time", "Accept edits")]
    plans = [
        ask_row(id, "", subject="plan", plan=plan, choices=choices, always=[], asked_at=len(plan))
        for id, plan in (("short", "1. Do it"), ("long", SCRIPT))
    ]
    async with fed_window(tmp_path, asks=plans) as person:
        click(button(await person.card("short"), "Start the work"))
        click(button(await person.card("long"), "Accept edits"))
        click(button(await person.card("long"), "Start the work"))
        await read_through(person, await person.dialog())
        person.press("Return")
        await until(lambda: len(person.backend.submitted) == 2)
        assert person.backend.submitted == [
            ReplyToAsk("short", "once", "", "digest-of-short", "Ask each time"),
            ReplyToAsk("long", "once", "", "digest-of-long", "Accept edits"),
        ]
