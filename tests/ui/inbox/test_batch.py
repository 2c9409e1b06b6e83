"""Several asks at once: one confirmation, which covers what it listed and nothing else."""

import pytest

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, question_row
from tests.support.window import fed_window
from tests.ui.inbox.reading import read_through
from unstick._core.api.requests import ReplyToAsk, Result
from unstick._ui.inbox import approval_prompt, batch
from unstick._ui.inbox.selection import Selection


def alike_asks(count):
    return [ask_row(f"a{n}", f"pytest tests/t{n}.py", asked_at=n + 1.0) for n in range(count)]


def allowed(*ids):
    return [ReplyToAsk(id, "once", digest=f"digest-of-{id}") for id in ids]


async def confirmation(person):
    dialog = await person.dialog()
    await read_through(person, dialog)
    return dialog


@on_qt_loop
async def test_twelve_alike_take_three_keys_and_a_latecomer_is_left(tmp_path):
    asks = alike_asks(12)
    async with fed_window(tmp_path, asks=[*asks, ask_row("other", "rm -rf build")]) as person:
        person.press("L", "A")
        dialog = await confirmation(person)
        changed = asks[3] | {"command": "pytest; rm -rf ~", "digest": "changed"}
        person.feed(asks=[ask_row("late", "pytest tests/late.py"), changed])
        listed = texts(dialog)
        assert [ask["command"] for ask in asks if ask["command"] not in listed] == []
        assert "rm -rf" not in listed
        assert "late.py" not in listed
        person.press("Return")

        await until(lambda: person.told == "12 asks allowed.")
        assert person.backend.submitted == allowed(*(ask["id"] for ask in asks))


@on_qt_loop
async def test_a_confirmation_that_has_only_just_opened_takes_no_enter(tmp_path, monkeypatch):
    monkeypatch.setattr(approval_prompt, "STEADY_AFTER", 3600)
    async with fed_window(tmp_path, asks=alike_asks(2)) as person:
        person.press("L", "A")
        dialog = await person.dialog()
        person.press("Return")
        assert dialog.isVisible()


@on_qt_loop
async def test_ticked_asks_show_all_their_reach_and_failures_can_be_tried_again(tmp_path):
    asks = [*alike_asks(2), ask_row("far", "make", acts_in="/etc", sandbox="to leave it")]
    async with fed_window(tmp_path, asks=asks) as person:
        person.press("N", "Space")
        click(button(await person.card("far"), "Select, to answer several at once"))
        person.backend.result = Result(False, "the server answered 500")
        click(button(person.inbox, "Allow 2…"))
        listed = texts(await confirmation(person))
        assert "Acts in /etc" in listed
        assert "Sandbox: to leave it" in listed
        await person.confirm("Allow 2")
        await until(lambda: "2 of 2 asks could not be allowed: the server" in texts(person.window))
        click(button(person.window, "Try again"))
        await until(lambda: len(person.backend.submitted) == 4)
        assert person.backend.submitted == allowed("a0", "far") * 2


@on_qt_loop
async def test_rejecting_several_lists_what_else_goes_and_rejects_none_twice(tmp_path):
    first, second, third = alike_asks(3)
    asks = [first | {"reject_takes": ["a1", "x"]}, second, third, ask_row("x", "make deploy")]
    async with fed_window(tmp_path, asks=asks) as person:
        person.press("L", "R")
        assert "make deploy" in texts(await person.dialog())
        person.type("no")
        person.press("Return")
        await until(lambda: "rejected" in person.told)
        wanted = [ReplyToAsk(id, "reject", "no", f"digest-of-{id}") for id in ("a0", "a2")]
        assert person.backend.submitted == wanted


@on_qt_loop
async def test_more_than_could_be_read_waits_for_another_round(tmp_path):
    async with fed_window(tmp_path, asks=alike_asks(batch.MAX_ASKS + 5)) as person:
        person.press("L", "A")
        assert "5 more are selected" in texts(await confirmation(person))
        person.press("Return")
        await until(lambda: person.told == f"{batch.MAX_ASKS} asks allowed.")
        assert len(person.inbox.selection.ticked) == 5


@pytest.mark.parametrize(
    ("other", "alike"),
    [
        ({"command": "git push origin main", "directory": "/other"}, True),
        ({"command": "git status"}, False),
        ({"sandbox": "to leave it"}, False),
        ({"beyond_text": True}, False),
        ({"acts_in": "/etc"}, False),
        ({"truncated": True}, False),
        ({"off": {"reason": "contact is lost", "install": None}}, False),
        ({"subject": "plan"}, False),
        ({"questions": [question_row()]}, False),
    ],
)
def test_which_asks_are_alike(other, alike):
    selection = Selection()
    selection.choose_among([ask_row("a", "git push"), ask_row("b", **other)])
    assert selection.alike("a") == (["a", "b"] if alike else ["a"])
