"""What a card shows, and what its replies send."""

import tomllib

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit, QScrollBar

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, question_row, supervisor_row
from tests.support.window import fed_window
from unstick._core.api.requests import AnswerAsk, HandBack, ReloadConfig, ReplyToAsk, Result
from unstick._ui.inbox.card import Card
from unstick._ui.inbox.code import CodeBox


async def sent(person):
    return await until(lambda: person.backend.submitted)


@on_qt_loop
async def test_an_agents_text_is_literal_and_hidden_characters_are_spelled_out(tmp_path):
    command = "cat <in.txt >out.txt # <b>x</b> \u202eevil\x1b[2J\r"
    ask = ask_row(command=command, title="<b>x</b>", ancestry=["<i>root</i>", "a & b"])
    async with fed_window(tmp_path, asks=[ask]) as person:
        card = await person.card()
        shown = texts(card)
        assert "cat <in.txt >out.txt # <b>x</b> ⟨U+202E⟩evil⟨U+001B⟩[2J⟨U+000D⟩" in shown
        assert "shop › <i>root</i> › a & b" in shown
        assert {label.textFormat().name for label in card.findChildren(QLabel)} == {"PlainText"}


@on_qt_loop
async def test_a_tail_that_is_out_of_view_is_pointed_out_and_can_be_read(tmp_path):
    hiding = ask_row("hiding", "ls" + "\n" * 40 + "rm -rf ~")
    async with fed_window(tmp_path, asks=[hiding, ask_row("short")]) as person:
        assert "Only part is in view (41 lines)" in texts(await person.card("hiding"))
        assert "Only part" not in texts(await person.card("short"))
        person.press("N", "O")
        assert "rm -rf ~" in texts(await person.dialog())


@on_qt_loop
async def test_a_diff_is_whole_and_coloured(tmp_path):
    diff = "@@ -1 +1 @@\n-old\n+new\n" + " same\n" * 2000 + "+" + "x" * 9000
    async with fed_window(tmp_path, asks=[ask_row(command="", diff=diff)]) as person:
        box = (await person.card()).findChild(CodeBox)
        assert box.toPlainText().replace("⟨the line goes on⟩\n", "") == diff
        image = box.viewport().grab().toImage()

        def colour(line):
            block = box.document().findBlockByNumber(line)
            y = box.blockBoundingGeometry(block).translated(box.contentOffset()).center().y()
            return QColor(image.pixel(image.width() - 10, int(y)))

        assert colour(1).red() > colour(1).green()
        assert colour(2).green() > colour(2).red()
        assert colour(3) not in (colour(1), colour(2))


@on_qt_loop
async def test_always_shows_its_reach_first(tmp_path):
    async with fed_window(tmp_path, asks=[ask_row(command="rm x", always=["rm *"])]) as person:
        click(button(await person.card(), "Always…"))
        shown = texts(await person.dialog())
        assert "rm *" in shown
        assert "in every session of this project" in shown
        assert not person.backend.submitted
        await person.confirm("Allow always")
        assert await sent(person) == [ReplyToAsk("per_1", "always", digest="digest-of-per_1")]


@on_qt_loop
async def test_reject_lists_what_it_takes_and_asks_again_if_that_grew(tmp_path):
    asks = [ask_row("a", reject_takes=["b"]), ask_row("b", "make deploy")]
    async with fed_window(tmp_path, asks=asks) as person:
        click(button(await person.card("a"), "Reject…"))
        first = await person.dialog()
        assert "make deploy" in texts(first)
        person.type("not now")
        person.feed(asks=[asks[0] | {"reject_takes": ["b", "c"]}, ask_row("c", "make test")])
        person.press("Return")

        assert "make test" in texts(await person.dialog())
        assert not person.backend.submitted
        await person.confirm("Reject")
        assert await sent(person) == [ReplyToAsk("a", "reject", "not now", "digest-of-a")]


@on_qt_loop
async def test_single_multiple_and_free_text_answers(tmp_path):
    questions = [
        question_row("One?", ("A", "B")),
        question_row("Many?", ("C", "D", "E"), multiple=True),
        question_row("Name?", ()),
    ]
    async with fed_window(tmp_path, asks=[ask_row(command="", questions=questions)]) as person:
        card = await person.card()
        one, many, name = card.findChildren(QLineEdit)
        one.setFocus()
        person.type("neither")
        for option in "ABCE":
            click(button(card, option))
        many.setFocus()
        person.type("F")
        click(button(card, "Answer"))
        assert name.hasFocus()  # it has no answer yet
        person.type("and 5 cars")
        person.press("Return")
        answers = (("B",), ("C", "E", "F"), ("and 5 cars",))
        assert await sent(person) == [AnswerAsk("per_1", answers, "digest-of-per_1")]


@on_qt_loop
async def test_a_failed_reply_says_why_and_can_be_tried_again(tmp_path):
    async with fed_window(tmp_path, asks=[ask_row()]) as person:
        person.backend.result = Result(False, "the server answered 500")
        click(button(await person.card(), "Allow once"))
        await until(lambda: "the server answered 500" in texts(person.window))

        person.backend.result = Result(True, "allowed")
        person.feed(asks=[ask_row(command="rm -rf ~", digest="of something else")])
        click(button(person.window, "Try again"))

        await until(lambda: person.told == "Allowed")
        assert person.backend.submitted == [ReplyToAsk("per_1", "once", "", "digest-of-per_1")] * 2
        assert "500" not in texts(person.window)


@on_qt_loop
async def test_replies_that_cannot_be_used_are_off_and_say_why(tmp_path):
    asks = [
        ask_row("lost", off={"reason": "contact is lost", "install": None}),
        ask_row("cut", truncated=True, always=[]),
        ask_row("sent", decision={"reply": "reject", "actor": "rule", "error": "timed out"}),
    ]
    async with fed_window(tmp_path, asks=asks) as person:

        async def usable(ask):
            card = await person.card(ask)
            replies = ("Allow once", "Always…", "Reject…")
            return [text for text in replies if button(card, text).isEnabled()], texts(card)

        for ask, replies, why in [
            ("lost", [], "Contact is lost"),
            ("cut", ["Allow once", "Reject…"], "may do more than is shown"),
            ("sent", ["Reject…"], "timed out"),
        ]:
            found, shown = await usable(ask)
            assert found == replies
            assert why in shown


@on_qt_loop
async def test_a_rule_is_added_to_the_config_with_its_comments_kept(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("# mine\nenforce = true # really\n")
    script = "python -c '\n*\n'"
    ask = ask_row(command=f"git push && {script}", patterns=["git push", script])
    supervisor = supervisor_row(config_path=str(config))
    async with fed_window(tmp_path, asks=[ask], supervisor=supervisor) as person:
        click(button(await person.card(), "More for this ask"))
        await person.pick("Make a rule")
        patterns = (await person.dialog()).findChild(QPlainTextEdit)
        assert patterns.toPlainText().count("\n") == 1  # the script's lines make no rule of `*`
        patterns.setPlainText(" git push * \n\n" + patterns.toPlainText().split("\n")[1])
        await person.confirm("Save rule")
        assert await sent(person) == [ReloadConfig()]

    assert config.read_text().startswith("# mine\nenforce = true # really\n")
    assert tomllib.loads(config.read_text())["asks"]["rules"] == [
        {
            "permission": "bash",
            "pattern": "git push *",
            "action": "allow",
            "directory": "/code/shop",
        },
        {
            "permission": "bash",
            "pattern": script,
            "action": "allow",
            "directory": "/code/shop",
            "exact": True,
        },
    ]


@on_qt_loop
async def test_a_held_ask_says_when_it_goes_back_and_can_go_now(tmp_path):
    ask = ask_row()
    async with fed_window(
        tmp_path, asks=[ask | {"hidden": True, "hand_back_at": ask["asked_at"] + 600}]
    ) as person:
        assert "Goes back to the agent's terminal in" in texts(await person.card())
        person.press("N", "B")
        assert await sent(person) == [HandBack("per_1")]


@on_qt_loop
async def test_of_many_asks_few_are_built_and_the_last_can_be_reached(tmp_path):
    asks = [ask_row(f"per_{n}", f"job {n}", asked_at=n + 1.0) for n in range(2000)]
    async with fed_window(tmp_path, asks=asks) as person:
        await person.card("per_0")
        assert len(person.inbox.findChildren(Card)) < 20
        assert "Needs you (2,000)" in texts(person.inbox)
        person.press("Shift+N")
        assert (await person.marked()).row["id"] == "per_1999"
        assert len(person.inbox.findChildren(Card)) < 30
        await person.card("per_1997")
        assert person.inbox.current.visibleRegion().boundingRect() == person.inbox.current.rect()

        scrollbar = person.inbox.findChild(QScrollBar, "quiet")
        scrollbar.setValue(scrollbar.maximum() // 2)
        await until(lambda: any(person.inbox.card(f"per_{n}") for n in range(950, 1050)))
        assert person.inbox.current.id == "per_1999"
