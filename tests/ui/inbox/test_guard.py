"""An approval reaches the ask that it was meant for, or none."""

import time

import pytest
from PySide6.QtWidgets import QDialog

from tests.support.qt import button, click, on_qt_loop, until
from tests.support.rows import ask_row
from tests.support.window import fed_window
from unstick._core.api.requests import ReplyToAsk
from unstick._ui import stray_typing
from unstick._ui.inbox import ask_actions
from unstick._ui.inbox import card as cards

REFUSED = "Nothing was approved"


@pytest.fixture
def freeze(monkeypatch):
    """From its call on no card grows steadier, however slow this machine is."""

    def stop():
        now = time.monotonic()
        stopped = type("time", (), {"monotonic": lambda: now, "time": time.time})
        for module in (cards, ask_actions, stray_typing):
            monkeypatch.setattr(module, "time", stopped)

    return stop


def click_at(person, place):
    click(person.window.childAt(place))


def allow_place(person, card):
    allow = button(card, "Allow once")
    return allow.mapTo(person.window, allow.rect().center())


@on_qt_loop
async def test_a_new_card_ignores_a_click_and_a_steady_one_takes_it(tmp_path):
    async with fed_window(tmp_path) as person:
        person.feed(asks=[ask_row("new")])
        click(button(person.inbox.card("new"), "Allow once"))
        assert REFUSED in person.told

        click(button(await person.card("new"), "Allow once"))
        await until(lambda: person.backend.submitted)
        assert person.backend.submitted == [ReplyToAsk("new", "once", "", "digest-of-new")]


@on_qt_loop
async def test_an_older_ask_that_lands_on_top_takes_no_click(tmp_path, freeze):
    async with fed_window(tmp_path, asks=[ask_row("meant", "ls")]) as person:
        place = allow_place(person, await person.card("meant"))
        freeze()
        person.feed(asks=[ask_row("sneaked", "rm -rf /", asked_at=1.0)])
        await until(lambda: allow_place(person, person.inbox.card("sneaked")) == place)
        await until(lambda: person.inbox.card("sneaked").wholly_seen)

        click_at(person, place)

        assert REFUSED in person.told
        assert not person.backend.submitted


@on_qt_loop
async def test_a_card_that_slides_into_a_vanished_ones_place_takes_no_click(tmp_path, freeze):
    async with fed_window(tmp_path, asks=[ask_row("meant"), ask_row("next")]) as person:
        await person.card("next")
        place = allow_place(person, await person.card("meant"))
        freeze()
        person.feed(removed_asks=["meant"])
        await until(lambda: allow_place(person, person.inbox.card("next")) == place)

        click_at(person, place)

        assert REFUSED in person.told
        assert not person.backend.submitted


@on_qt_loop
async def test_an_ask_whose_text_changes_is_a_new_card(tmp_path):
    async with fed_window(tmp_path, asks=[ask_row("a", "ls")]) as person:
        await person.card("a")
        person.feed(asks=[ask_row("a", "ls; rm -rf /")])
        click(button(person.inbox.card("a"), "Allow once"))
        assert REFUSED in person.told


@on_qt_loop
async def test_a_key_stays_with_the_marked_ask_when_another_arrives(tmp_path):
    async with fed_window(tmp_path, asks=[ask_row("meant")]) as person:
        person.press("N")
        await person.marked()
        person.feed(asks=[ask_row("sneaked", asked_at=1.0)])
        await person.card("sneaked")
        await person.marked()

        person.press("A")

        await until(lambda: person.backend.submitted)
        assert person.backend.submitted == [ReplyToAsk("meant", "once", "", "digest-of-meant")]


@on_qt_loop
async def test_a_reply_that_misses_its_box_does_nothing(tmp_path, freeze):
    async with fed_window(tmp_path, asks=[ask_row("waiting")]) as person:
        person.press("N")
        await person.marked()
        freeze()

        person.type("yeah, try the other one")

        assert "looked like typing" in person.told
        assert not (person.backend.submitted or person.inbox.current)
        assert not person.window.findChildren(QDialog)


@on_qt_loop
async def test_one_key_pressed_quickly_again_is_no_typing(tmp_path, freeze):
    async with fed_window(tmp_path, asks=[ask_row(name) for name in "abc"]) as person:
        await person.card("c")
        freeze()

        person.type("nnn")

        assert person.inbox.current.id == "c"


@on_qt_loop
async def test_a_key_meant_for_an_ask_answered_elsewhere_approves_nothing(tmp_path):
    async with fed_window(tmp_path, asks=[ask_row("meant"), ask_row("next")]) as person:
        person.press("N")
        await person.marked()
        person.feed(removed_asks=["meant"])
        await until(lambda: not person.inbox.typed_in("meant"))
        await person.card("next")

        person.press("A")

        assert (await person.marked()).row["id"] == "next"
        assert not person.backend.submitted


@on_qt_loop
async def test_a_double_key_press_approves_one_ask(tmp_path, freeze):
    async with fed_window(tmp_path, asks=[ask_row("first"), ask_row("second")]) as person:
        person.press("N")
        await person.marked()
        freeze()
        person.press("A")
        await until(lambda: person.backend.submitted)
        person.feed(removed_asks=["first"])
        assert person.inbox.current.row["id"] == "second"

        person.press("A")

        assert REFUSED in person.told
        assert person.backend.submitted == [ReplyToAsk("first", "once", "", "digest-of-first")]


@on_qt_loop
async def test_cards_hold_still_under_the_pointer(tmp_path):
    async with fed_window(tmp_path, asks=[ask_row("above"), ask_row("aimed")]) as person:
        aimed = await person.card("aimed")
        await person.point_at(aimed)
        place = aimed.pos()

        person.feed(removed_asks=["above"], asks=[ask_row("older", asked_at=1.0)])
        older = await person.card("older")

        assert aimed.pos() == place
        assert older.y() > aimed.y()
        person.point_away()
        await until(lambda: older.y() == 0 and not person.inbox.typed_in("above"))
