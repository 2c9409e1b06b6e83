"""A table over a box that shows its chosen row in full, with what can be done about that row."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from unstick._ui.reading.pieces import Piece, cut
from unstick._ui.reading.reader import Reader

V = TypeVar("V", bound=QAbstractItemView)


@dataclass(frozen=True, slots=True)
class PastAsk:
    """What a rule can be made from."""

    permission: str
    directory: str
    command: str
    patterns: tuple[str, ...] = ()
    host: str | None = None


@dataclass(frozen=True, slots=True)
class Chosen:
    whole: str | list[Piece]
    session: str | None = None
    ask: PastAsk | None = None


class Listing(QWidget, Generic[V]):
    session_chosen = Signal(str)
    rule_wanted = Signal(object)  # a PastAsk

    def __init__(self, table: V, sessions: Container[str], *, prose: bool = False) -> None:
        """With `prose` the chosen row is long to read, and gets nearly half of the height."""
        super().__init__()
        self.table, self._sessions = table, sessions
        self.whole = Reader("The selected row in full", margins=prose)
        self.whole.setObjectName("boxed")
        if not prose:
            self.whole.setFixedHeight(self.fontMetrics().lineSpacing() * 5 + 14)
        self._open, self._rule = QPushButton(), QPushButton("Make a rule…")
        self._open.clicked.connect(self._open_session)
        self._rule.clicked.connect(self._want_rule)
        table.activated.connect(self._open_session)
        table.selectionModel().currentChanged.connect(self.show_chosen)
        self.setFocusProxy(table)

        buttons = self.buttons = QVBoxLayout()
        buttons.addWidget(self._open)
        buttons.addWidget(self._rule)
        buttons.addStretch()
        self._foot = QWidget()
        foot = QHBoxLayout(self._foot)
        foot.setContentsMargins(0, 0, 0, 0)
        foot.addWidget(self.whole, 1)
        foot.addLayout(buttons)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(6)
        self.column.addWidget(table, 5)
        self.column.addWidget(self._foot, 4 if prose else 0)
        self._foot.hide()

    def chosen(self) -> Chosen | None:
        raise NotImplementedError

    def show_chosen(self) -> None:
        chosen = self.chosen()
        self._foot.setVisible(chosen is not None)
        if chosen is None:
            return
        whole = chosen.whole
        self.whole.show_pieces(
            cut(Piece(whole, whole, "plain", gap=6)) if isinstance(whole, str) else whole
        )
        listed = chosen.session in self._sessions
        self._open.setVisible(chosen.session is not None)
        self._open.setEnabled(listed)
        self._open.setText("Open session" if listed else "Session is gone")
        self._rule.setVisible(chosen.ask is not None)

    def showEvent(self, event: QShowEvent) -> None:
        self.show_chosen()

    def _open_session(self) -> None:
        self.show_chosen()
        if (chosen := self.chosen()) and chosen.session in self._sessions:
            self.session_chosen.emit(chosen.session)

    def _want_rule(self) -> None:
        if (chosen := self.chosen()) and chosen.ask:
            self.rule_wanted.emit(chosen.ask)
