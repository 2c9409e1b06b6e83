"""What all cards share: a heading, whose it is, a row of remedies, and knowing if it is steady."""

import time
from functools import partial

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMoveEvent, QPaintEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout

from unstick._ui import actions
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.view_model import Tally
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.state_icons import Mark
from unstick._ui.widgets.theme import Role, styled

STEADY_AFTER = 0.5  # a card that has just appeared or moved takes no approval until then

_STEPS: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


class Card(QFrame):
    invoked = Signal(object, str, float)  # an UiAction, the card's id, and when it was pressed
    stepped = Signal(int)  # an arrow key asks for the card above or below

    def __init__(
        self, context: Context, id: str, session: str, kind: Tally, menu: UiAction
    ) -> None:
        super().__init__()
        self.id, self.session = id, session
        self.gone = False
        self.answered_here = False
        self.install: str | None = None  # what its Install button would install
        self._context, self._menu = context, menu
        self._still_since: float | None = None
        self._pressed_at = 0.0
        self._buttons: dict[UiAction, QPushButton] = {}
        self.setObjectName("card")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

        # An ask's title may be all that names its file, so none of it is left out.
        wraps = kind == "ask"
        self._title = (plain_text.Paragraph if wraps else plain_text.ElidedLabel)(role="title")
        self._corner = plain_text.ElidedLabel(role="muted")
        self._corner.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        # Of a fixed size, so that its ticking lays nothing out again.
        self._corner.setFixedSize(self.fontMetrics().size(0, "~00h 00m"))
        self._whose = plain_text.ElidedLabel(role="muted", elide=Qt.TextElideMode.ElideMiddle)
        self._status = plain_text.Paragraph()
        self._status.hide()

        self._top = QHBoxLayout()
        self._top.setSpacing(6)
        self._top.addWidget(Mark(kind))
        self._top.addWidget(self._title, 1)
        self._top.addWidget(self._corner)
        second = QHBoxLayout()
        second.setSpacing(2)
        second.addWidget(self._whose, 1)
        second.addWidget(self._button(actions.GO_TO, "link"))
        second.addWidget(self._button(menu, "link"))
        self._body = QVBoxLayout()
        self._body.setSpacing(6)
        self._remedies = QHBoxLayout()
        self._remedies.setSpacing(6)
        column = QVBoxLayout(self)
        column.setContentsMargins(11, 8, 11, 9)
        column.setSpacing(0)
        column.addLayout(self._top)
        column.addLayout(second)
        column.addSpacing(4)
        column.addLayout(self._body)

    def _finish(self) -> None:
        """Call it once the body and the remedies are in."""
        self._body.addLayout(self._remedies)
        self._body.addWidget(self._status)  # last, so that it moves none of the buttons

    def is_current(self) -> bool:
        """Whether it still shows the thing that it was built for. If not, a new card must."""
        raise NotImplementedError

    def refresh(self, now: float) -> None:
        raise NotImplementedError

    def holds_input(self) -> bool:
        """Whether it has something of the person's that would be lost with it."""
        return self.isAncestorOf(self.window().focusWidget() or self.window())

    def menu_corner(self) -> QPoint:
        return self.mapToGlobal(self._buttons[self._menu].geometry().bottomRight())

    def _button(self, action: UiAction, role: Role | None = None, text: str = "") -> QPushButton:
        button = self._buttons[action] = styled(QPushButton(text or action.button), role)
        button.setAccessibleName(text or action.label)
        button.setToolTip(action.hint)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.pressed.connect(self._note_press)
        button.clicked.connect(partial(self._clicked, action))
        return button

    def _note_press(self) -> None:
        self._pressed_at = time.monotonic()

    def _clicked(self, action: UiAction, _checked: bool = False) -> None:
        self.invoked.emit(action, self.id, self._pressed_at)

    def _press(self, action: UiAction) -> None:
        self.invoked.emit(action, self.id, time.monotonic())

    def _offer(self, action: UiAction, *, shown: bool = True, usable: bool = True) -> None:
        button = self._buttons[action]
        if button.hasFocus() and not (shown and usable):
            self.setFocus()  # or Qt would pass the focus on to the next card
        button.setEnabled(usable)
        button.setVisible(shown)

    def _say(self, text: str, role: Role = "muted") -> None:
        styled(self._status, role).setText(text)
        self._status.setVisible(bool(text))

    def mark_gone(self, *, typing: bool) -> None:
        """It keeps its place for now, since it is being pointed at or typed in."""
        if not self.gone:
            self.gone = True
            self._corner.setText("done" if self.answered_here else "gone")
            for button in self._buttons.values():
                button.setEnabled(False)
        if typing:
            self._say("This card is out of date. Esc leaves it.", "warning")
        else:
            self.setEnabled(False)

    def set_current(self, current: bool) -> None:
        self.setProperty("current", current)
        self.style().polish(self)
        self.update()

    def unsettle(self) -> None:
        self._still_since = None
        self.update()

    def steady(self, at: float) -> bool:
        """Whether it had been on the screen, in one place, for long enough at that moment."""
        return self._still_since is not None and at - self._still_since >= STEADY_AFTER

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._still_since is None:
            self._still_since = time.monotonic()  # from the paint: a busy window draws late
        super().paintEvent(event)

    def moveEvent(self, event: QMoveEvent) -> None:
        self.unsettle()

    def resizeEvent(self, event: QEvent) -> None:
        self.unsettle()

    def showEvent(self, event: QEvent) -> None:
        self.unsettle()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.hasFocus() and event.key() in _STEPS:
            self.stepped.emit(_STEPS[event.key()])
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._entered()
        else:
            super().keyPressEvent(event)

    def _entered(self) -> None:
        """Enter was pressed, on the card or in one of its fields."""

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._press(self._menu)
