"""An editable table of text, with buttons to add, remove and reorder its rows."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from unstick._ui.widgets.plain_text import label

_PLACE = Qt.ItemDataRole.UserRole

# The place that a row had at first (None for a new one), and its cells.
GridRow = tuple[int | None, tuple[str, ...]]


class _Cells(QTableWidget):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Enter ends or begins an edit; it must not reach the dialog and save it half-typed.
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.state() != QAbstractItemView.State.EditingState and self.currentItem():
            self.edit(self.currentIndex())


class Grid(QWidget):
    def __init__(
        self,
        title: str,
        noun: str,
        headers: Sequence[str],
        rows: Sequence[tuple[str, ...]],
        blank: tuple[str, ...],
        *,
        wide: int = 0,
        ordered: bool = False,
    ) -> None:
        super().__init__()
        self._blank = blank
        self.cells = _Cells(0, len(headers))
        self.cells.setObjectName("table")
        self.cells.setAccessibleName(title)
        self.cells.setHorizontalHeaderLabels(list(headers))
        self.cells.setTabKeyNavigation(False)
        self.cells.setShowGrid(False)
        self.cells.setWordWrap(False)
        self.cells.setMinimumHeight(60)
        self.cells.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.cells.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.cells.verticalHeader().hide()
        self.cells.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        header = self.cells.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        digit = self.fontMetrics().horizontalAdvance("0")
        for column, text in enumerate(headers):
            header.resizeSection(column, digit * (max(len(text), 9 if ordered else 5) + 1))
        header.setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)
        for place, row in enumerate(rows):
            self._insert(place, row)
        self.original = self.rows()

        top = QHBoxLayout()
        top.setSpacing(4)
        top.addWidget(label(title, "title"), 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        layout.addLayout(top)

        def button(caption: str, name: str, act: Callable[[], None]) -> QPushButton:
            made = QPushButton(caption, autoDefault=False)
            made.setAccessibleName(name)
            made.clicked.connect(act)
            top.addWidget(made)
            return made

        button("Add", f"Add a {noun}", self._add)
        self._need_row = [button("Remove", f"Remove the {noun}", self._remove)]
        if ordered:
            self._need_row += [
                button("Up", f"Move the {noun} up", lambda: self._move(-1)),
                button("Down", f"Move the {noun} down", lambda: self._move(1)),
            ]
        layout.addWidget(self.cells)  # last, so that Tab reaches it after the buttons above it
        self.setFocusProxy(self.cells)
        self.cells.currentCellChanged.connect(self._enable_buttons)
        self._enable_buttons()

    def rows(self) -> list[GridRow]:
        """What the table holds, without the new rows that were left untouched."""
        found = []
        for row in range(self.cells.rowCount()):
            items = [self._item(row, column) for column in range(self.cells.columnCount())]
            found.append((items[0].data(_PLACE), tuple(item.text().strip() for item in items)))
        return [each for each in found if each != (None, self._blank)]

    def _item(self, row: int, column: int) -> QTableWidgetItem:
        item = self.cells.item(row, column)
        assert item is not None
        return item

    def _insert(self, place: int | None, texts: Sequence[str]) -> None:
        row = self.cells.rowCount()
        self.cells.insertRow(row)
        for column, text in enumerate(texts):
            self.cells.setItem(row, column, QTableWidgetItem(text))
        self._item(row, 0).setData(_PLACE, place)

    def _add(self) -> None:
        self._insert(None, self._blank)
        self.cells.setCurrentCell(self.cells.rowCount() - 1, 0)
        self.cells.setFocus()
        self.cells.edit(self.cells.currentIndex())

    def _remove(self) -> None:
        self.cells.removeRow(self.cells.currentRow())
        self._enable_buttons()

    def _move(self, by: int) -> None:
        row, column = self.cells.currentRow(), self.cells.currentColumn()
        if not 0 <= row + by < self.cells.rowCount():
            return
        for each in range(self.cells.columnCount()):
            mine, other = self.cells.takeItem(row, each), self.cells.takeItem(row + by, each)
            self.cells.setItem(row + by, each, mine)
            self.cells.setItem(row, each, other)
        self.cells.setCurrentCell(row + by, column)

    def _enable_buttons(self) -> None:
        for button in self._need_row:
            button.setEnabled(self.cells.currentRow() >= 0)
