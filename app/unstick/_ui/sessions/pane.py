"""The session tree with its heading: what runs out next, and the fold of finished sessions."""

import time

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QStackedLayout, QVBoxLayout, QWidget

from unstick._core.api.rows import DeadlineRow, SessionRow
from unstick._ui import actions, wording
from unstick._ui.sessions.outline import Outline, outline
from unstick._ui.sessions.tree import SessionTree
from unstick._ui.view_model import ViewModel
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.pane_heading import PaneHeading, flat_button

FOLD_EVERY = 10.0  # seconds between looks for finished sessions, while nothing else changes


class _Link(plain_text.TickingLabel):
    clicked = Signal()

    def setText(self, text: str) -> None:
        if bool(text) != bool(self.text()):
            shapes = Qt.CursorShape
            self.setCursor(shapes.PointingHandCursor if text else shapes.ArrowCursor)
        super().setText(text)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.text() and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()


def _will_end_work(deadline: DeadlineRow, now: float) -> bool:
    """A limit that progress renews counts only once half of it has gone by with none."""
    left = deadline["at"] - now
    if left <= 0 or deadline["paused"] or deadline["limit"] == "wait" or not deadline["enforced"]:
        return False
    return not deadline["renews"] or left < deadline["total_s"] / 2


class SessionsPane(QWidget):
    selection_changed = Signal()
    soonest_clicked = Signal()

    def __init__(self, view_model: ViewModel) -> None:
        super().__init__()
        self._view_model = view_model
        self._words: list[str] = []
        self._now = time.time()
        self._outline = Outline({}, 0)
        self._asked: object = None
        self.show_finished = False
        self.tree = SessionTree(view_model)
        self.tree.itemSelectionChanged.connect(self.selection_changed)
        self.soonest_link = _Link(role="muted", elide=Qt.TextElideMode.ElideMiddle)
        self.soonest_link.clicked.connect(self.soonest_clicked)
        self.soonest_link.setAccessibleName(actions.SOONEST.label)
        self._fold = flat_button()
        self._fold.setToolTip(actions.FINISHED.hint)
        self._fold.clicked.connect(self.toggle_finished)
        self._fold.hide()
        self._nothing = plain_text.label(role="muted", wrap=True)
        self._nothing.setObjectName("blank")
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)

        strip = PaneHeading("Sessions")
        strip.row.addSpacing(10)
        strip.row.addWidget(self.soonest_link, 1)
        strip.row.addWidget(self._fold)
        self._pages = QStackedLayout()
        self._pages.addWidget(self.tree)
        self._pages.addWidget(self._nothing)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(strip)
        column.addLayout(self._pages)
        self.setMinimumWidth(340)

    def set_filter(self, words: list[str]) -> None:
        self._words = words
        self.sync(self._now)

    def toggle_finished(self) -> None:
        self.show_finished = not self.show_finished
        self.sync(self._now)

    def sync(self, now: float, keep: str | None = None) -> None:
        self._now = now
        keep = keep or self.tree.selected()
        asked = self._view_model.shape, self.show_finished, keep, now // FOLD_EVERY
        if self._words or asked != self._asked:
            self._asked = None if self._words else asked
            self._outline = outline(
                self._view_model,
                now,
                words=self._words,
                show_finished=self.show_finished,
                keep=keep,
            )
        shown = self._outline
        self.tree.show_outline(shown.parents, now)
        self._pages.setCurrentWidget(self.tree if shown.parents else self._nothing)
        self._nothing.setText(
            "No session matches the filter."
            if self._words
            else "Nothing is running.\nA session appears here when an agent starts work."
        )
        verb = "Hide" if self.show_finished else "Show"
        self._fold.setText(f"{verb} {shown.finished:,} finished")
        self._fold.setVisible(shown.finished > 0 and not self._words)
        text = ""
        if (row := self.soonest()) and (deadline := row["deadline"]):
            left = ("~" if deadline["estimated"] else "") + wording.time_left(deadline["at"] - now)
            text = f"Next to run out: {wording.title(row, 60)} in {left}"
        self.soonest_link.setText(text)

    def soonest(self) -> SessionRow | None:
        if not self._view_model.live(self._now):
            return None
        ahead = [
            (deadline["at"], row["id"])
            for row in self._view_model.sessions.values()
            if (deadline := row["deadline"])
            and row["state"] != "unknown"
            and _will_end_work(deadline, self._now)
        ]
        return self._view_model.sessions[min(ahead)[1]] if ahead else None

    def reveal(self, session: str) -> None:
        self.sync(self._now, keep=session)
        self.tree.select(session)
        self.tree.setFocus()
