"""The Conversation tab. It reads from the agent while it is in view, and follows a live turn."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Container

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.conversation_words import read_back, text_lines
from unstick._core.api.rows import SessionRow
from unstick._core.text import one_line
from unstick._ui import actions
from unstick._ui.detail.conversation_pieces import FOLD, GAP, SESSION, Presentation
from unstick._ui.detail.find_bar import FindBar
from unstick._ui.detail.transcript import Transcript
from unstick._ui.reading.pieces import line
from unstick._ui.reading.reader import Reader
from unstick._ui.tasks import Tasks

LIVE_EVERY, IDLE_EVERY = 1.0, 10.0  # seconds between readings
SETTLES_IN = 5.0  # an agent may write its file a moment after it reports
NEAR_AN_END = 2  # pieces
EARLIER, LATER = "earlier", "later"

Job = Callable[[Transcript], Awaitable[object]]


class ConversationView(QWidget):
    session_chosen = Signal(str)
    told = Signal(str)  # for the passing line

    def __init__(self, backend: Backend, listed: Container[str]) -> None:
        super().__init__()
        self._backend = backend
        self._tasks = Tasks(self)
        self._job: asyncio.Task[None] | None = None
        self._transcript: Transcript | None = None
        self._shown = Presentation(listed)
        self._problem = ""
        self._parent: str | None = None
        self._seen: object = None  # of the row, to tell when it changes
        self._changed_at = self._read_at = 0.0
        self._to_answer = False
        self.reader = Reader("Conversation", margins=True)
        self.reader.activated.connect(self._activated)
        self.reader.moved.connect(self._read_on, Qt.ConnectionType.QueuedConnection)
        self.reader.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.reader.customContextMenuRequested.connect(self._menu)
        self.finder = FindBar(self.reader, upwards=True)
        self.finder.wanted.connect(self._find)
        self.finder.lay_out_in(self)

    def show_session(self, session: str | None) -> None:
        self._tasks.cancel()
        self._job, self._problem, self._seen, self._read_at = None, "", None, 0.0
        self._transcript = Transcript(self._backend, session) if session else None
        self._to_answer = False
        self._shown.opened.clear()
        self.finder.dismiss()
        self.reader.select(None)
        self.reader.show_pieces([])
        self.reader.say("Reading…")

    def refresh(self, row: SessionRow) -> None:
        now, seen = time.monotonic(), (row["turn"], row["state"], row["last_words"])
        if self._seen is None:
            self._to_answer = self._to_answer or not row["running"]
        if seen != self._seen:
            self._seen, self._changed_at = seen, now
        self._parent = row["parent_id"]
        live = row["running"] or now - self._changed_at < SETTLES_IN
        if now - self._read_at >= (LIVE_EVERY if live else IDLE_EVERY):
            self._start(lambda transcript: transcript.follow(at_end=self.reader.at_end))

    def show_last_answer(self) -> None:
        """From its beginning, where a warning would be."""
        self._to_answer = True
        if self._transcript and self._transcript.has_later:
            self._start(Transcript.start_afresh, urgent=True)
        elif self.reader.pieces:
            self._show()

    def toggle_source(self) -> None:
        self._shown.source = not self._shown.source
        self._show()

    @property
    def shows_source(self) -> bool:
        return self._shown.source

    def _start(self, job: Job, *, urgent: bool = False) -> None:
        """One at a time. An `urgent` one takes the place of that under way."""
        if self._job and not self._job.done():
            if not urgent:
                return
            self._job.cancel()
        if self._transcript:
            self._job = self._tasks.start(self._run(job, self._transcript))

    async def _run(self, job: Job, transcript: Transcript) -> None:
        try:
            await job(transcript)
            await self._shown.prepare((self._transcript or transcript).messages)
            self._problem = ""
        except BackendError as error:
            self._problem = f"The conversation could not be read: {one_line(str(error), 400)}"
        self._read_at, self._job = time.monotonic(), None
        self.reader.say(self._problem or "Nothing has been said yet.")
        self._show()

    def _show(self, *, follow: bool = True) -> None:
        if not (transcript := self._transcript):
            return
        messages = transcript.messages
        pieces = self._shown.pieces(messages)
        if transcript.has_earlier:
            pieces.insert(0, line(EARLIER, ("↑ Earlier messages", "accent"), link=EARLIER, gap=GAP))
        elif self._parent and self._parent in self._shown.listed:
            words = ("← The agent that started this subagent", "accent")
            pieces.insert(0, line("parent", words, link=SESSION + self._parent, gap=GAP))
        if transcript.has_later:
            pieces.append(line(LATER, ("↓ Later messages", "accent"), link=LATER, gap=GAP))
        else:
            pieces += self._shown.todo(transcript.todo)
        if notice := one_line(transcript.note, 2000) if not self._problem else self._problem:
            pieces.append(line("note", (notice, "warning"), gap=GAP))
        held = LATER in self.reader.places or self._shown.sought or self.reader.selecting
        self.reader.show_pieces(pieces, follow=follow and not held)
        if self._to_answer and messages:
            self._to_answer = False
            last = next((m for m in reversed(messages) if m["role"] in ("user", "agent")), None)
            if last and last["role"] == "agent":
                self.reader.scroll_to(self.reader.places[last["id"]])

    def _read_on(self) -> None:
        shown, transcript = [place for place, _ in self.reader.in_view()], self._transcript
        if not (shown and transcript) or self._problem:
            return
        at_top, at_foot = shown[0] < NEAR_AN_END, len(self.reader.pieces) - shown[-1] <= NEAR_AN_END
        # Hundreds of calls can fold to a line. With both ends in view, a page more is a page less.
        if transcript.has_earlier and at_top and not (at_foot and transcript.is_full):
            self._start(Transcript.read_earlier)
        elif transcript.has_later and at_foot and not at_top:
            self._start(Transcript.read_later)

    def _activated(self, link: str) -> None:
        if link.startswith(SESSION):
            self.session_chosen.emit(link.removeprefix(SESSION))
        elif link.startswith(FOLD):
            self._shown.opened ^= {link.removeprefix(FOLD)}
            self._show(follow=False)
        else:
            self._start(Transcript.read_earlier if link == EARLIER else Transcript.read_later)

    def _find(self, sought: str, backwards: bool) -> None:
        self._shown.sought = sought
        self._show(follow=False)
        if sought:
            self._start(lambda transcript: self._search(transcript, backwards), urgent=True)

    async def _search(self, transcript: Transcript, backwards: bool) -> None:
        """Through the pages that are not in memory too. If there is no more, it goes back."""
        reader = self.reader
        if reader.find_next(backwards=backwards):
            return self.finder.say("")
        ahead = transcript.copy()
        self.finder.say("Searching…")
        while ahead.has_earlier if backwards else ahead.has_later:
            known = {message["id"] for message in ahead.messages}
            await (ahead.read_earlier() if backwards else ahead.read_later())
            new = [message for message in ahead.messages if message["id"] not in known]
            if found := [message["id"] for message in new if self._shown.holds(message)]:
                await self._shown.prepare(ahead.messages)
                self._transcript = ahead.copy()
                self._show(follow=False)
                reader.select(None)
                if reader.find_next(backwards=backwards, start=self._edge(found, backwards)):
                    return self.finder.say("")
            await asyncio.sleep(0)
        return self.finder.say_no_more(backwards)

    def _edge(self, found: list[str], backwards: bool) -> int:
        """The piece from which a search meets the nearest of these messages first."""
        key = found[-1 if backwards else 0]
        own = [n for n, p in enumerate(self.reader.pieces) if f"{p.key} ".startswith(f"{key} ")]
        return own[-1 if backwards else 0]

    def _menu(self, at: QPoint) -> None:
        reader, menu = self.reader, actions.popup_menu(self)
        point = reader.point_at(at.toPointF())
        key = f"{reader.pieces[point[0]].key} " if point else ""
        messages = self._transcript.messages if self._transcript else []
        if reader.selected_text():
            menu.addAction("Copy", reader.copy)
        if message := next((m for m in messages if key.startswith(f"{m['id']} ")), None):
            parts = message["text"], message.get("diff"), message.get("output")
            menu.addAction("Copy this message", lambda: self._copy("\n".join(filter(None, parts))))
        menu.addAction("Copy the whole conversation", lambda: self._tasks.start(self._copy_all()))
        menu.popup(reader.mapToGlobal(at))

    async def _copy_all(self) -> None:
        if not self._transcript:
            return
        self.told.emit("Copying…")
        try:
            whole = await read_back(self._backend, self._transcript.session)
        except BackendError as error:
            self.told.emit(f"Not copied: {error}")
            return
        lines = text_lines(whole, _clock, outputs=False)
        self._copy((await asyncio.to_thread("\n".join, lines)).strip("\n"))

    def _copy(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.told.emit("Copied.")


def _clock(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
