"""Banners for what stays wrong, and a passing line for what went right.

They sit at the foot of the window, where coming and going moves no row and no card.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from unstick._core.api import figures
from unstick._core.text import one_line
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.pane_heading import flat_button
from unstick._ui.widgets.theme import styled

FLASH_MS = 6000
MAX_SHOWN = 2
MAX_POSTED = 20
MAX_TEXT = 320
MAX_ALSO = 2  # buttons beside the remedy


@dataclass(frozen=True, slots=True)
class Notice:
    key: str  # a later notice with the same key replaces it
    text: str
    level: Literal["error", "warning"] | None = None
    remedy: str = ""
    apply_remedy: Callable[[], object] = field(default=lambda: None, compare=False)
    dismissible: bool = True
    also: Mapping[str, Callable[[], object]] = field(default_factory=dict, compare=False)


class Notices(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.passing = plain_text.ElidedLabel()  # the footer gives it a place
        self.passing.setAccessibleName("Result of the last action")
        self._fade = QTimer(self, singleShot=True, interval=FLASH_MS)
        self._fade.timeout.connect(lambda: self.passing.setText(""))
        self._posted: dict[str, Notice] = {}
        self._standing: list[Notice] = []
        self._dismissed: set[str] = set()
        self._first: list[str] = []
        self._banners: list[_Banner] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)

    def flash(self, text: str, *, until_replaced: bool = False) -> None:
        self.passing.setText(one_line(figures.sentence(text), 400))
        if until_replaced:
            self._fade.stop()
        else:
            self._fade.start()

    def post(self, notice: Notice) -> None:
        """Show news until it is dismissed."""
        self._posted.pop(notice.key, None)
        self._posted[notice.key], self._first = notice, []
        if len(self._posted) > MAX_POSTED:
            del self._posted[next(iter(self._posted))]
        self._show()

    def withdraw(self, key: str) -> None:
        if self._posted.pop(key, None):
            self._show()

    def set_standing(self, notices: list[Notice]) -> None:
        """Show conditions while they last. One that was dismissed returns only if it recurs."""
        if notices != self._standing:
            self._standing = notices
            self._dismissed &= {notice.key for notice in notices}
            self._show()

    def recall(self, keys: list[str]) -> None:
        """Bring standing notices back, dismissed or not, with these first."""
        self._dismissed.difference_update(keys)
        self._first = keys
        self._show()

    def _dismiss(self, key: str) -> None:
        if not self._posted.pop(key, None):
            self._dismissed.add(key)
        self._show()

    def _show(self) -> None:
        standing = [notice for notice in self._standing if notice.key not in self._dismissed]
        standing.sort(key=lambda notice: notice.level != "error")
        everything = [*reversed(self._posted.values()), *standing]
        everything.sort(key=lambda notice: (notice.dismissible, notice.key not in self._first))
        shown = everything[:MAX_SHOWN]
        while len(self._banners) < len(shown):
            self._banners.append(_Banner(self._dismiss))
            self._column.addWidget(self._banners[-1])
        for at, banner in enumerate(self._banners):
            if at < len(shown):
                banner.set(shown[at], len(everything) - len(shown) if at == MAX_SHOWN - 1 else 0)
            banner.setVisible(at < len(shown))


class _Banner(QFrame):
    def __init__(self, dismiss: Callable[[str], None]) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._notice = Notice("", "")
        self._text = plain_text.label(wrap=True, selectable=True)
        self._more = plain_text.label(role="muted")
        self._more.setToolTip("Dismiss this one to see the next.")
        self._remedy = QPushButton()
        self._remedy.clicked.connect(lambda: self._notice.apply_remedy())
        self._also = [QPushButton() for _ in range(MAX_ALSO)]
        for button in self._also:
            button.clicked.connect(lambda _=False, it=button: self._notice.also[it.text()]())
        self._close = flat_button("✕", "Dismiss")
        self._close.clicked.connect(lambda: dismiss(self._notice.key))
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 6, 6, 5)
        row.addWidget(self._text, 1)
        for widget in (self._more, self._remedy, *self._also, self._close):
            row.addWidget(widget)

    def set(self, notice: Notice, more: int) -> None:
        self._notice = notice
        styled(self, notice.level)
        self._text.setText(one_line(notice.text, MAX_TEXT))
        self._text.setToolTip(
            plain_text.tooltip(notice.text) if len(notice.text) > MAX_TEXT else ""
        )
        self._more.setText(f"+{more} more" if more else "")
        self._remedy.setText(notice.remedy)
        self._remedy.setVisible(bool(notice.remedy))
        for button, text in zip(self._also, [*notice.also, *[""] * MAX_ALSO], strict=False):
            button.setText(text)
            button.setVisible(bool(text))
        self._close.setVisible(notice.dismissible)
