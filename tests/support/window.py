"""The real window for tests: on rows that a test feeds it, or on a real supervisor."""

import asyncio
import time
from contextlib import asynccontextmanager, nullcontext
from math import inf

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QCursor, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from tests.support import rows
from tests.support.canned import CannedBackend
from tests.support.monitor import monitor
from tests.support.qt import button, click, open_dialog, until
from unstick._core.api.requests import Focus, Result
from unstick._core.text import one_line
from unstick._runtimes.registry import all_installers
from unstick._store.paths import Paths
from unstick._ui.app import opened_window
from unstick._ui.inbox.approval_prompt import ApprovalPrompt
from unstick._ui.inbox.card import STEADY_AFTER

FAR_AWAY = QPoint(5000, 5000)


class FedBackend(CannedBackend):
    def __init__(self, **snapshot):
        super().__init__(**snapshot)
        self.updates = asyncio.Queue()
        self.frozen = False
        self.focus = []  # what the window has said of its focus, kept out of `submitted`

    async def submit(self, request, actor):
        if isinstance(request, Focus):
            self.focus.append(request.on)
            return Result(True, "")
        return await super().submit(request, actor)

    def update(self, **changes):
        if not self.frozen:
            self.state["supervisor"] = self.state["supervisor"] | {"passed_at": time.time()}
        standing = {key: self.state[key] for key in ("supervisor", "servers", "unreachable")}
        return rows.update(**standing | changes)

    async def subscribe(self, *, window=False):
        yield self.update(sessions=self.state["sessions"], asks=self.state["asks"])
        while True:
            try:
                changes = await asyncio.wait_for(self.updates.get(), 0.3)
            except TimeoutError:
                changes = {}
            if isinstance(changes, Exception):
                raise changes
            yield self.update(**changes)


class Person:
    """Sees and works the window as a person does."""

    def __init__(self, window, backend):
        self.window, self.backend = window, backend
        self.inbox = window.workspace.inbox
        self.tree = window.workspace.sessions.tree

    def feed(self, **changes):
        """Deliver an update this instant, with no turn of the event loop before the next line."""
        self.window.updated(self.backend.update(**changes), False)

    @property
    def told(self):
        return self.window.context.notices.passing.text()

    def press(self, *keys):
        for key in keys:
            self.window.stray_typing.typed_at = -inf  # a person pauses between shortcuts
            pressed = QKeySequence(key)[0]
            # Not the QWindow: that would run a nested event loop.
            target = QApplication.focusWidget() or QApplication.activeWindow()
            QTest.keyClick(target, pressed.key(), pressed.keyboardModifiers())

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    async def card(self, ask=None, timeout=60, **wanted):
        """An ask's card, once it has been still for long enough to take an approval."""

        def steady():
            for row in self.window.view_model.asks.values():
                if ask in (None, row["id"]) and wanted.items() <= row.items():
                    card = self.inbox.card(row["id"])
                    return card if card and card.steady(time.monotonic()) else None
            return None

        return await until(steady, timeout)

    async def session_card(self, session, need, timeout=60):
        """The card of a session that needs a person in that way, once it is steady."""

        def steady():
            card = self.inbox.card(session)
            return card if card and card.need == need and card.steady(time.monotonic()) else None

        return await until(steady, timeout)

    async def marked(self):
        """The card that keys act on, once they do."""

        def ready():
            card, now = self.inbox.current, time.monotonic()
            settled = card and card.steady(now) and now - self.inbox.chosen_at > STEADY_AFTER
            return card if settled and self.window.isActiveWindow() else None

        return await until(ready)

    async def row(self, title, state, timeout=60):
        """The tree's item for a session, once it is drawn in that state."""

        def drawn():
            for row in self.window.view_model.sessions.values():
                item = self.tree.item(row["id"])
                if item and item.look and one_line(title) in (item.look.title, row["id"]):
                    return item if item.look.state == state else None
            return None

        return await until(drawn, timeout)

    async def click_in_row(self, item, action):
        point = await until(lambda: self.tree.button_centre(item.row["id"], action))
        click(self.tree.viewport(), point)

    async def dialog(self):
        dialog = await open_dialog(self.window)
        await until(dialog.isActiveWindow)
        return dialog

    async def confirm(self, verb):
        dialog = await self.dialog()
        if isinstance(dialog, ApprovalPrompt):
            await until(lambda: button(dialog, verb) and dialog.steady())
        click(button(dialog, verb))
        await self.back()

    async def back(self):
        """With no window manager, nothing hands the focus back when a dialog closes."""
        self.window.activateWindow()
        await until(self.window.isActiveWindow)

    async def pick(self, label):
        menu = await until(lambda: [m for m in self.window.findChildren(QMenu) if m.isVisible()])
        item = next(each for each in menu[-1].actions() if each.text().startswith(label))
        QTest.mouseClick(
            menu[-1], Qt.MouseButton.LeftButton, pos=menu[-1].actionGeometry(item).center()
        )

    async def point_at(self, widget, point=None):
        QCursor.setPos(widget.mapToGlobal(point or widget.rect().center()))
        await until(widget.underMouse)

    def point_away(self):
        QCursor.setPos(FAR_AWAY)


@asynccontextmanager
async def person_at(open_backend, paths, backend=None):
    QCursor.setPos(FAR_AWAY)
    async with opened_window(open_backend, paths, all_installers(paths)) as window:
        window.activateWindow()
        await until(lambda: window.view_model.supervisor and window.isActiveWindow())
        window.sync()
        yield Person(window, backend)


def fed_window(home, entries=(), **snapshot):
    backend = FedBackend(**snapshot)
    backend.entries = list(entries)
    return person_at(lambda: nullcontext(backend), Paths.under(home), backend)


@asynccontextmanager
async def supervised_window(home, config="", **options):
    async with (
        monitor(home, config, **options) as watched,
        person_at(lambda: nullcontext(watched.backend), watched.paths, watched.backend) as person,
    ):
        person.monitor = watched
        yield person
