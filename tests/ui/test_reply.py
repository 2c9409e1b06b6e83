"""Writing to a session, from its card and from the details."""

from PySide6.QtWidgets import QApplication

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, session_row
from tests.support.window import fed_window
from unstick._core.api.requests import Result, SendMessage


def your_turn(**changes):
    return session_row(**{"state": "idle", "needs_you": "your_turn", "turn": "t1"} | changes)


@on_qt_loop
async def test_a_reply_of_several_lines_is_sent_once_and_unchanged(tmp_path):
    async with fed_window(tmp_path, sessions=[your_turn()]) as person:
        person.press("N", "Return")
        person.type(" Redis; `ls` $(x) <b>")
        person.press("Shift+Return")
        QApplication.focusWidget().insertPlainText("café\xa0🙂")
        person.press("Return", "Return")
        await until(lambda: person.told == "Done")
        text = " Redis; `ls` $(x) <b>\ncafé\xa0🙂"
        assert person.backend.submitted == [SendMessage("ses_1", text, "t1")]
        assert person.window.context.drafts.get("ses_1") is None


@on_qt_loop
async def test_a_draft_outlives_updates_and_its_card_and_typing_never_becomes_shortcuts(tmp_path):
    async with fed_window(tmp_path, sessions=[your_turn()]) as person:
        person.press("N", "Return")
        person.type("use ")
        person.feed(sessions=[your_turn(title="New title")], asks=[ask_row(session_id="other")])
        person.window.sync()
        person.type("Redis")
        person.feed(sessions=[session_row(turn="t2")])
        person.window.sync()
        await person.card("per_1")
        assert "out of date" in texts(person.inbox)
        person.type(" and a cache")

        person.press("Esc")
        await until(lambda: "out of date" not in texts(person.inbox))
        person.window.go_to("ses_1")
        assert person.window.workspace.reply.editor.text() == "use Redis and a cache"
        assert not person.backend.submitted


@on_qt_loop
async def test_typing_goes_on_in_the_box_when_a_card_is_replaced(tmp_path):
    async with fed_window(tmp_path, sessions=[session_row(state="stalled")]) as person:
        person.press("N", "Return")
        person.type("try ")
        person.feed(sessions=[session_row(state="failed")])
        person.window.sync()
        person.type("again")
        assert person.window.context.drafts.get("ses_1").text == "try again"


@on_qt_loop
async def test_a_reply_is_bound_to_the_turn_that_it_was_begun_in(tmp_path):
    async with fed_window(tmp_path, sessions=[session_row(turn="t1")]) as person:
        person.window.go_to("ses_1")
        person.press("Return")
        person.type("stop at ten")
        person.feed(sessions=[session_row(turn="t2")])
        person.window.sync()
        person.backend.result = Result(False, "it has moved on")
        person.press("Return")
        await until(lambda: "it has moved on" in texts(person.window))
        click(button(person.window, "Try again"))
        await until(lambda: len(person.backend.submitted) == 2)

        person.backend.result = Result(True, "sent")
        click(button(person.window.workspace.reply, "Send"))
        await until(lambda: person.told == "Sent")
        turns = ["t1", "t1", "t2"]
        assert person.backend.submitted == [SendMessage("ses_1", "stop at ten", t) for t in turns]
        assert person.window.workspace.reply.editor.text() == ""


@on_qt_loop
async def test_a_session_that_takes_no_reply_says_why(tmp_path):
    off = {"message": {"reason": "this agent takes no prompt", "install": None}}
    async with fed_window(tmp_path, sessions=[your_turn(off=off)]) as person:
        card = await person.session_card("ses_1", "your_turn")
        assert "This agent takes no prompt" in texts(card)
        assert not card.reply.isVisible()


@on_qt_loop
async def test_a_flood_of_asks_does_not_push_away_the_card_being_typed_in(tmp_path):
    async with fed_window(tmp_path, sessions=[your_turn()]) as person:
        card = await person.session_card("ses_1", "your_turn")
        person.press("N", "Return")
        person.feed(asks=[ask_row(f"a{n}", session_id="other") for n in range(30)])
        await person.card("a29")
        assert card.visibleRegion().boundingRect() == card.rect()
        height = card.height()
        person.press("Shift+Return", "Shift+Return")
        await until(lambda: card.height() > height)
        assert card.visibleRegion().boundingRect() == card.rect()


@on_qt_loop
async def test_the_details_never_keep_the_box_of_the_session_before(tmp_path):
    asks = [ask_row(session_id="not listed")]
    async with fed_window(tmp_path, sessions=[your_turn()], asks=asks) as person:
        person.window.go_to("ses_1")
        assert person.window.workspace.reply.isVisible()
        person.window.go_to("per_1")
        assert not person.window.workspace.reply.isVisible()
