"""The confirmation of whatever grants something."""

import time

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from unstick._core.api.figures import counted
from unstick._ui.inbox.card import STEADY_AFTER
from unstick._ui.inbox.seen import Reading
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.confirm_dialog import Prompt

NEXT_PAGE = "Next page"


class ApprovalPrompt(Prompt):
    """It approves only once all of its boxes have been on the screen, and for a moment.

    Until then its main button turns the page, so Enter reads on. A press that comes too soon starts
    the moment again, so a key that is held down stops at the last page.
    """

    def __init__(self, parent: QWidget, heading: str, verb: str, *, dismiss: str = "Back") -> None:
        super().__init__(parent, heading, verb, dismiss=dismiss)
        self._verb = plain_text.caption(verb)
        self._readings: list[Reading] = []
        self._still_since: float | None = None
        self._left = plain_text.label(role="warning")
        self._foot.insertWidget(0, self._left, 1)

    def must_show(self, box: QPlainTextEdit, stretch: int = 1) -> None:
        self._readings.append(reading := Reading(self.add(box, stretch)))
        if self.go is None:
            box.setFocus()
        reading.advanced.connect(self._show_progress, Qt.ConnectionType.QueuedConnection)

    @property
    def lines_left(self) -> int:
        return sum(reading.lines_left for reading in self._readings)

    def steady(self) -> bool:
        since = self._still_since
        return since is not None and time.monotonic() - since >= STEADY_AFTER

    def _show_progress(self) -> None:
        if self.go is None:
            return
        left = self.lines_left
        self._left.setText(f"{counted(left, 'more line')} to see first" if left else "")
        if self.go.text() != (text := NEXT_PAGE if left else self._verb):
            self.go.setText(text)
            self._still_since = time.monotonic()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._still_since = self._still_since or time.monotonic()

    def press_go(self) -> None:
        if unread := next((each for each in self._readings if each.lines_left), None):
            unread.show_next()
        elif self.steady():
            super().press_go()
            return
        if self._still_since is not None:
            self._still_since = time.monotonic()
