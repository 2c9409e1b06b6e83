"""The card of each cause, and cards whose turn has ended."""

import pytest
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QPushButton

from tests.support.causes import cause_row, state_of
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, session_row
from tests.support.window import fed_window
from unstick._core.api import requests as r

OFF = {"reason": "it is not running", "install": None}


def because(kind):
    return session_row(kind, state=state_of(kind), cause=cause_row(kind), turn="t", off={})


def your_turn(id, **changes):
    off = dict.fromkeys(("extend", "cancel", "stop_command", "end_wait", "goto", "leave"), OFF)
    return session_row(id, state="idle", needs_you="your_turn", off=off, needs_you_at=1) | changes


@pytest.mark.parametrize(
    ("kind", "says", "remedy", "written", "request_for"),
    [
        (
            "input",
            "`git commit` opened vim",
            "Stop and tell it",
            "Pass `-m`",
            lambda words: r.StopCommand("input", call="call-1", message=words),
        ),
        (
            "loop",
            "`pytest -x` 5 times",
            "Tell it",
            "You are in a loop",
            lambda words: r.SendMessage("loop", words, "t"),
        ),
    ],
)
@on_qt_loop
async def test_the_first_button_tells_the_model_in_words_that_can_be_edited(
    tmp_path, kind, says, remedy, written, request_for
):
    async with fed_window(tmp_path, sessions=[because(kind)]) as person:
        card = await person.session_card(kind, state_of(kind))
        assert says in texts(card)
        click(button(card, remedy))
        editor = (await person.dialog()).findChildren(QPlainTextEdit)[-1]
        assert written in (words := editor.toPlainText())
        person.type(" Be brief.")
        person.press("Return")
        assert await until(lambda: person.backend.submitted) == [request_for(f"{words} Be brief.")]


@on_qt_loop
async def test_in_a_small_window_a_card_can_be_put_aside_and_a_suspended_agent_gone_to(tmp_path):
    async with fed_window(tmp_path, sessions=[because("lock"), because("suspended")]) as person:
        person.window.resize(800, 500)
        await until(lambda: person.inbox.height() < 500)
        for remedy in ("More time", "Leave it"):
            click(button(await person.session_card("lock", "stalled"), remedy))
        card = await person.session_card("suspended", "stalled")
        assert "run `fg` in its terminal" in texts(card)
        click(button(card, "Go to"))
        await until(lambda: len(person.backend.submitted) == 3)
        wanted = [r.Extend("lock", 300, "t"), r.LeaveIt("lock", "t"), r.GoTo("suspended")]
        assert person.backend.submitted == wanted


@on_qt_loop
async def test_all_your_turn_cards_are_dismissed_but_one_that_has_only_just_come(tmp_path):
    sessions = [your_turn("a"), your_turn("b"), your_turn("new", needs_you_at=2**40)]
    async with fed_window(tmp_path, sessions=[*sessions, because("error")]) as person:
        click(await until(lambda: button(person.inbox, "Dismiss all 3 Your turn")))
        await until(lambda: person.told == "2 cards dismissed.")
        assert person.backend.submitted == [r.Dismiss(id, f"turn-of-{id}") for id in "ab"]


@on_qt_loop
async def test_a_finished_card_and_its_menu_have_nothing_greyed(tmp_path):
    async with fed_window(tmp_path, sessions=[your_turn("a")]) as person:
        card = await person.session_card("a", "your_turn")
        assert all(each.isEnabled() for each in card.findChildren(QPushButton) if each.isVisible())
        click(button(card, "All of its actions"))
        (menu,) = await until(
            lambda: [m for m in person.window.findChildren(QMenu) if m.isVisible()]
        )
        assert [each.text() for each in menu.actions() if not each.isEnabled()] == []
        menu.close()


@on_qt_loop
async def test_a_reserved_ask_says_why_it_has_no_always_and_no_rule(tmp_path):
    why = "Your administrator has reserved this for a person."
    async with fed_window(tmp_path, asks=[ask_row(always=[], reserved=why)]) as person:
        card = await person.card()
        assert why in texts(card)
        assert not button(card, "Always…").isEnabled()
        person.press("N", "M")
        assert person.told == why
        click(button(await person.card(), "Allow once"))
        await until(lambda: person.backend.submitted)


@on_qt_loop
async def test_a_card_says_how_much_it_left_out_and_one_key_shows_all(tmp_path):
    row = your_turn("a", last_words="\n".join(f"line {n}" for n in range(40)))
    async with fed_window(tmp_path, sessions=[row]) as person:
        own = {"own_cost": 0, "own_tokens": 0, "output": "", "spans": [], "processes": []}
        person.backend.details["a"] = {"session": row} | own
        assert button(await person.session_card("a", "your_turn"), "Read all (34 more lines)")
        person.press("N", "O")
        await until(lambda: person.window.workspace.detail.conversation.isVisible())
        assert not person.tree.isVisible()
