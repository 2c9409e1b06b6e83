"""The Conversation and Changes tabs, in the window."""

from contextlib import asynccontextmanager

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtTest import QTest

from tests.support.qt import button, click, on_qt_loop, until
from tests.support.rows import ask_row, session_row
from tests.support.window import fed_window
from unstick._core.api.backend import BackendError
from unstick._runtimes.demo import texts as demo_texts
from unstick._runtimes.demo.repos import changes_of
from unstick._ui.detail import transcript
from unstick._ui.reading.scroller import KEPT


def said(id, text, role="agent", **more):
    return {"id": str(id), "role": role, "text": text, "at": 1_800_000_000.0, **more}


def call(id, text, status="done", **more):
    return said(id, text, "tool", **{"tool": "bash", "kind": "shell", "status": status} | more)


@asynccontextmanager
async def reading(home, messages, asks=(), **session):
    sessions = [session_row(**session), session_row("ses_2", parent_id="ses_1")]
    async with fed_window(home, sessions=sessions, asks=list(asks)) as person:
        person.backend.messages["ses_1"] = messages
        person.backend.details = {
            row["id"]: {"session": row, "own_tokens": 0, "own_cost": 0} for row in sessions
        }
        person.window.workspace.sessions.reveal("ses_1")
        person.detail = person.window.workspace.detail
        person.reader = person.detail.conversation.reader
        await until(lambda: person.reader.pieces)
        yield person


async def sees(reader, text):
    await until(lambda: text in reader.text_in_view())


def spot(reader, text):
    """Where in the view that text begins."""
    for place, top in reader.in_view():
        page = reader.laid_out(place)
        for start, _ in page.matches(text):
            block = page.document.findBlock(start)
            at = start - block.position()
            x = block.layout().lineForTextPosition(at).cursorToX(at)[0]
            return QPoint(
                round(page.origin(reader.column()[0], 0).x() + x) + 1, top + page.y_of(start) + 6
            )
    raise AssertionError(f"{text} is not in view")


@on_qt_loop
async def test_a_finished_answer_opens_at_its_start_and_its_source_is_one_key_away(tmp_path):
    answer = "**WARNING** first\n\n" + "\n\n".join(f"point {n}" for n in range(400))
    messages = [said(1, "fix *it*", "user"), said(2, answer)]
    async with reading(tmp_path, messages, running=False, state="idle") as person:
        assert person.reader.text_in_view().startswith("WARNING first")
        person.press("V")
        assert person.reader.text_in_view().startswith("**WARNING** first")
        person.reader.setFocus()
        person.press("V", "End")
        assert person.reader.text_in_view().endswith("point 399")
        person.press("Home", "Ctrl+A", "Ctrl+C")
        assert QGuiApplication.clipboard().text() == f"fix *it*\n\n{answer}"


@on_qt_loop
async def test_paging_either_way_skips_nothing_that_is_taller_than_it_was_thought(tmp_path):
    messages = [said(n, "\n".join(f"# m{n}h{k}." for k in range(8))) for n in range(12)]
    async with reading(tmp_path, messages) as person:
        reader, bar = person.reader, person.reader.verticalScrollBar()
        reader.setFocus()
        for key, done in (("PgUp", lambda: bar.value() == 0), ("PgDown", lambda: reader.at_end)):
            while not done():
                before = dict(reader.in_view())
                person.press(key)
                moved = [abs(top - before[at]) for at, top in reader.in_view() if at in before]
                assert moved and 0 < moved[0] <= bar.pageStep()


@on_qt_loop
async def test_calls_fold_and_open_and_a_subagent_is_a_link(tmp_path):
    messages = [
        call(1, "pytest", output="\x1b[32m3 passed\x1b[0m"),
        call(2, "a.py", tool="edit", kind="edit", diff="--- a\n+++ b\n@@ -1 +1 @@\n-old\n+new\n"),
        call(3, "rm -rf x", "denied"),
        call(4, "Explore", "running", tool="task", kind="subagent", child="ses_2"),
        said(5, "and then?", "user", queued=True),
    ]
    async with reading(tmp_path, messages) as person:
        reader = person.reader
        person.backend.todo = [{"text": "Ship it", "status": "in_progress"}]
        person.backend.messages["ses_2"] = [said(1, "I am the subagent")]
        await sees(reader, "0 of 1 done · Ship it")
        assert "▸ 3 calls: 1 edit, 2 commands, 1 denied" in reader.text_in_view()
        assert "pytest" not in reader.text_in_view()
        assert reader.pieces[reader.places["5"]].label == "Queued"
        click(reader.viewport(), spot(reader, "3 calls"))
        assert "a.py  +1  −1" in reader.text_in_view() and "passed" not in reader.text_in_view()
        person.press("Home", "Right", "Right", "Return", "Right", "Return")
        assert "\n3 passed\n" in reader.text_in_view() and "-old\n+new" in reader.text_in_view()
        person.press("End")
        click(reader.viewport(), spot(reader, "subagent’s conversation"))
        await sees(reader, "I am the subagent")
        click(reader.viewport(), spot(reader, "The agent that started"))
        await sees(reader, "3 calls")


@on_qt_loop
async def test_a_link_opens_on_a_click_and_a_drag_only_selects(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toString()))
    messages = [said(1, "see [docs](https://a.org/x) now"), said(2, "thanks a lot", "user")]
    async with reading(tmp_path, messages) as person:
        reader, left = person.reader, Qt.MouseButton.LeftButton
        QTest.mousePress(reader.viewport(), left, pos=spot(reader, "https"))
        QTest.mouseMove(reader.viewport(), spot(reader, " a lot"))
        QTest.mouseRelease(reader.viewport(), left, pos=spot(reader, " a lot"))
        assert reader.selected_text() == "https://a.org/x) now\n\nthanks" and not opened
        assert not reader.link_at(QPointF(spot(reader, "docs")))
        click(reader.viewport(), spot(reader, "a.org"))
        assert opened == ["https://a.org/x"]


@on_qt_loop
async def test_it_follows_a_live_turn_unless_a_person_has_scrolled_away(tmp_path):
    messages = [said(n, f"message {n}.") for n in range(60)]
    async with reading(tmp_path, messages) as person:
        reader = person.reader
        messages[-1] = said(59, "message 59, grown.")
        await sees(reader, "grown")
        messages += [call("slow", "make", "running"), *(said(f"m{n}", "…") for n in range(30))]
        await until(lambda: "m29" in reader.places)
        messages[60] = call("slow", "make", "failed")  # further back than a glance reaches
        await until(lambda: "failed" in reader.pieces[reader.places["slow"]].text)
        reader.scroll_to(reader.places["10"])
        before = reader.text_in_view()
        messages += [said(n, f"message {n}.") for n in range(60, 200)]  # more than one glance
        await until(lambda: "199" in reader.places)
        assert reader.text_in_view() == before
        assert [piece.key for piece in reader.pieces] == [each["id"] for each in messages]

        async def fail(*_, **__):
            raise BackendError("it went away")

        person.backend.conversation = fail
        await until(lambda: "could not be read: it went away" in reader.pieces[-1].text)
        assert reader.text_in_view() == before


@on_qt_loop
async def test_a_long_conversation_is_searched_and_read_with_little_of_it_in_memory(tmp_path):
    messages = [said(n, f"message {n}.") for n in range(1500)]
    messages[7] = call(7, "make", output="noise\n" * 2000 + "the Needle\n" + "noise\n" * 2000)
    async with reading(tmp_path, messages) as person:
        reader, most = person.reader, transcript.PAGE * (transcript.PAGES_KEPT + 2)
        assert person.backend.pages_read == 1
        person.press("Ctrl+F")
        person.type("needle")
        person.press("Return")
        await until(lambda: reader.selected_text() == "Needle")
        assert "the Needle" in reader.text_in_view() and len(reader.pieces) < most
        person.press("Return")
        await until(lambda: person.detail.finder.outcome.text() == "Nothing more above")
        assert reader.selected_text() == "Needle"
        person.press("Esc")

        messages.append(said(1500, "message 1500."))
        seen = set()

        def read_on():
            seen.update(reader.places)
            assert len(reader.pieces) < most and len(reader._laid_out) <= KEPT
            reader.scroll_to_end()
            return "message 1500." in reader.text_in_view()

        await until(read_on)
        assert seen | set(reader.places) >= {each["id"] for each in messages}


@on_qt_loop
async def test_it_fills_the_window_and_then_no_key_answers_a_hidden_card(tmp_path):
    async with reading(tmp_path, [said(1, "hello")], asks=[ask_row()]) as person:
        person.press("N")
        await person.marked()
        person.press("Shift+D")
        await until(lambda: person.detail.width() == person.window.width())
        person.press("A")
        click(button(person.detail, "Back to the list"))
        await person.marked()
        assert not person.backend.submitted
        person.press("Shift+D", "Esc")
        assert person.inbox.isVisible() and person.inbox.current


@on_qt_loop
async def test_changes_are_counted_listed_and_searched(tmp_path):
    edits = [call(n, path, diff=d) for n, (path, d) in enumerate(demo_texts.INVOICE_DIFFS.items())]
    changes = changes_of("ses_1", "/demo/shop-api-rounding", edits)
    changes |= {"notes": ["<b>Shared</b> checkout."], "earlier": ["notes.txt"]}
    async with reading(tmp_path, [said(1, "done")]) as person:
        person.backend.changed["ses_1"] = changes
        person.detail.changes.forget()
        await until(lambda: person.detail.tabs.tabText(1) == "Changes 3")
        person.press("Shift+C")
        reader = person.detail.changes.reader
        for words in (
            "3 files  +13  −3  on fix/rounding",
            "<b>Shared</b>",
            "left alone: notes.txt",
        ):
            await sees(reader, words)
        click(reader.viewport(), spot(reader, "src/billing/invoice.py"))
        assert "+        # The tax office rounds" in reader.text_in_view()
        person.press("Home", "Ctrl+F")
        person.type("quantize")
        await until(lambda: reader.selected_text() == "quantize")
