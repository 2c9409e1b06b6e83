"""Where the pointer is aiming, so that nothing is moved out from under it."""

import time

from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QWidget

# A pointer that has lain still this long is parked, and must not keep news off the screen.
PARKED_AFTER = 10.0


class Pointer:
    def __init__(self, area: QWidget) -> None:
        self._area = area
        self._last = QCursor.pos()
        self._moved_at = 0.0

    def aim(self) -> int | None:
        """The height in the area that a person may be about to click, if there is one."""
        if not self._area.underMouse():
            self._moved_at = time.monotonic()
            return None
        position = QCursor.pos()
        if position != self._last:
            self._last, self._moved_at = position, time.monotonic()
        if time.monotonic() - self._moved_at > PARKED_AFTER:
            return None
        return self._area.mapFromGlobal(position).y()
