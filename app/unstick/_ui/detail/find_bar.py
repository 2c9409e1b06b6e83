"""The field that searches a reader. It is hidden until it is wanted."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from unstick._ui.reading.reader import Reader
from unstick._ui.widgets.pane_heading import flat_button
from unstick._ui.widgets.plain_text import ElidedLabel

TYPING_MS = 300


class FindBar(QWidget):
    wanted = Signal(str, bool)  # the text, which is empty once the bar closes; whether upwards

    def __init__(self, reader: Reader, *, upwards: bool) -> None:
        """Enter goes `upwards` or down, and Shift+Enter the other way."""
        super().__init__()
        self._reader, self._upwards = reader, upwards
        self.field = QLineEdit(placeholderText="Find")
        self.field.setAccessibleName(f"Find in: {reader.accessibleName()}")
        self.outcome = ElidedLabel(role="muted")
        self._typed = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._typed.timeout.connect(lambda: self._ask(upwards))
        self.field.textEdited.connect(lambda: self._typed.start())
        row = QHBoxLayout(self)
        row.setContentsMargins(8, 4, 4, 4)
        row.setSpacing(4)
        row.addWidget(self.field, 1)
        row.addWidget(self.outcome, 1)
        for text, name, act in (
            ("↑", "Find above", lambda: self._ask(True)),
            ("↓", "Find below", lambda: self._ask(False)),
            ("✕", "Close the search", self.dismiss),
        ):
            row.addWidget(button := flat_button(text, name))
            button.clicked.connect(act)
        self.hide()

    def lay_out_in(self, view: QWidget) -> None:
        """Fill `view` with this bar above its reader."""
        view.setFocusProxy(self._reader)
        column = QVBoxLayout(view)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self)
        column.addWidget(self._reader, 1)

    def begin(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()

    def dismiss(self) -> None:
        if not self.isHidden():
            if self.isAncestorOf(self.window().focusWidget() or self._reader):
                self._reader.setFocus()
            self.field.clear()
            self._ask(self._upwards)
            self.hide()

    def say(self, outcome: str) -> None:
        self.outcome.setText(outcome)

    def say_no_more(self, upwards: bool) -> None:
        self.say(f"Nothing more {'above' if upwards else 'below'}")

    def _ask(self, upwards: bool) -> None:
        self._typed.stop()
        self.say("")
        if (text := self.field.text().strip()) != self._reader.sought:
            self._reader.sought = text
            self._reader.select(None)
        self.wanted.emit(text, upwards)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            other_way = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._ask(self._upwards != other_way)
        else:
            super().keyPressEvent(event)
