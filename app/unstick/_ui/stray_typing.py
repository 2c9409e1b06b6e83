"""Keep a sentence that has missed its text field from working as a row of shortcuts."""

import time
from math import inf

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

BEGINS_WITHIN = 0.3  # seconds between two different characters
ENDS_AFTER = 1.0  # seconds without any


class StrayTyping(QObject):
    ignored = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.typed_at = -inf
        self._latest, self._under_way = "", False
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Qt offers each key before it tries the shortcuts. One that no field wants comes this far.
        if not (event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)):
            return False
        if not (character := event.text()) or not character.isprintable():
            return False
        now = time.monotonic()
        if self._under_way:
            self._under_way = now - self.typed_at < ENDS_AFTER
        else:
            self._under_way = now - self.typed_at < BEGINS_WITHIN and character != self._latest
        self._latest, self.typed_at = character, now
        if self._under_way:
            event.accept()
            self.ignored.emit()
        return self._under_way
