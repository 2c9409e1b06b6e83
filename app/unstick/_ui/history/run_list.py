"""The report's runs, two lines each. Only the rows on screen are ever worded or drawn."""

from collections.abc import Container, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from unstick._core.api import report_words
from unstick._core.api.figures import joined
from unstick._core.api.rows import Report, RunOutcome, RunRow
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.history.listing import Chosen, Listing
from unstick._ui.history.run_pieces import run_pieces, time_spent
from unstick._ui.history.time_axis import BAR_HEIGHT, Axis, Legend, paint_run
from unstick._ui.view_model import Tally
from unstick._ui.widgets import state_icons, theme
from unstick._ui.widgets.plain_text import tooltip
from unstick._ui.widgets.table import Index

RUN, TIME, OUTCOME = range(3)
_TITLES = ("Run", "Time and answer", "Outcome")
_MARKS: dict[RunOutcome, Tally] = {
    "finished": "idle",
    "cancelled": "cancelled",
    "failed": "failed",
    "interrupted": "unknown",
    "running": "working",
}
_PAD = 8
_ROOT = QModelIndex()


class _Runs(QAbstractTableModel):
    runs: Sequence[RunRow] = ()
    axis = Axis(0, 0)
    now = 0.0

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.runs)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(_TITLES)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return _TITLES[section] if across and role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if index.isValid() and role == Qt.ItemDataRole.DisplayRole:
            return "\n".join(_cell(self.runs[index.row()], index.column()))
        if index.isValid() and role == Qt.ItemDataRole.ToolTipRole:
            return tooltip("\n".join(_cell(self.runs[index.row()], index.column())))
        return None


def _cell(run: RunRow, column: int) -> tuple[str, str]:
    if column == RUN:
        return one_line(run["title"] or run["session_id"]), wording.origin(run)
    if column == TIME:
        answer = (run["answer"] or run["last_words"])[:600].replace("**", "")
        return time_spent(run), one_line(" ".join(answer.split()), 300)
    return report_words.ending(run), joined(report_words.work(run), report_words.cost(run))


def _mark(run: RunRow) -> state_icons.Kind:
    if run["outcome"] == "finished" and report_words.needs_a_look(run):
        return "partly"
    return _MARKS[run["outcome"]]


def _ticks(axis: Axis, area: QRectF) -> list[tuple[float, str]]:
    return [(axis.x(at, area), text) for at, text in axis.ticks(int(area.width() // 90))]


class _Header(QHeaderView):
    def __init__(self, runs: _Runs) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._runs = runs
        self.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)

    def paintSection(self, painter: QPainter, rect: QRect, logicalIndex: int) -> None:
        if logicalIndex != TIME:
            super().paintSection(painter, rect, logicalIndex)
            return
        painter.setPen(QColor(theme.current().border))
        painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        painter.setPen(QColor(theme.current().muted))
        for x, text in _ticks(self._runs.axis, QRectF(rect.adjusted(_PAD, 0, -_PAD, 0))):
            width = self.fontMetrics().horizontalAdvance(text) + 2
            box = QRectF(x - width / 2, rect.top(), width, rect.height())
            if rect.left() <= box.left() and box.right() <= rect.right():
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


class _Delegate(QStyledItemDelegate):
    def __init__(self, runs: _Runs) -> None:
        super().__init__(runs)
        self._runs = runs

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        run, colours, cell = self._runs.runs[index.row()], theme.current(), option.rect
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell, QColor(colours.selection))
        painter.setPen(theme.tint(colours.border, 0.6))
        painter.drawLine(cell.bottomLeft(), cell.bottomRight())
        upper = QRectF(cell.adjusted(_PAD, 4, -_PAD, -cell.height() // 2))
        lower = upper.translated(0, upper.height())
        first, second = _cell(run, index.column())
        if index.column() == TIME:
            for x, _ in _ticks(self._runs.axis, upper):
                painter.drawLine(round(x), cell.top(), round(x), round(upper.bottom()))
            top = round(upper.center().y() - BAR_HEIGHT / 2)
            bar, first = QRectF(upper.left(), top, upper.width(), BAR_HEIGHT), ""
            paint_run(painter, bar, self._runs.axis, run)
        elif index.column() == OUTCOME:
            mark = QRectF(upper.left(), upper.center().y() - 7, 14, 14)
            state_icons.paint_mark(painter, mark, _mark(run))
            upper.setLeft(mark.right() + 6)
            lower.setLeft(upper.left())
        for box, text, colour in ((upper, first, colours.text), (lower, second, colours.muted)):
            painter.setPen(QColor(colour))
            cut = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, cut)
        painter.restore()


class RunList(Listing[QTableView]):
    def __init__(self, sessions: Container[str]) -> None:
        table = QTableView()  # unlike a tree view, it lays out no row that is off screen
        runs = _Runs(table)
        table.setHorizontalHeader(header := _Header(runs))
        table.setModel(runs)
        table.setItemDelegate(_Delegate(runs))
        table.setObjectName("table")
        table.setAccessibleName("Runs")
        table.setShowGrid(False)
        table.setTabKeyNavigation(False)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() * 2 + 10)
        digit = table.fontMetrics().horizontalAdvance("0")
        header.resizeSection(RUN, digit * 36)
        header.resizeSection(OUTCOME, digit * 32)
        header.setSectionResizeMode(TIME, QHeaderView.ResizeMode.Stretch)
        super().__init__(table, sessions, prose=True)
        self._runs = runs
        self.column.insertWidget(1, Legend())
        self.source = QCheckBox(actions.SOURCE.button)
        self.source.setToolTip(actions.SOURCE.hint)
        self.source.toggled.connect(self.show_chosen)
        self.buttons.insertWidget(1, self.source)

    def show_report(self, report: Report) -> None:
        model, current, bar = self._runs, self._current(), self.table.verticalScrollBar()
        scrolled = bar.value()
        model.beginResetModel()
        model.runs, model.now = report_words.in_order(report["runs"]), report["until_at"]
        model.axis = Axis(*report_words.axis(report))
        model.endResetModel()
        same = (n for n, run in enumerate(model.runs) if current and run["id"] == current["id"])
        self.table.setCurrentIndex(model.index(next(same, 0), RUN))
        bar.setValue(scrolled)
        self.table.horizontalHeader().setVisible(bool(model.runs))
        self.show_chosen()

    def chosen(self) -> Chosen | None:
        if not (run := self._current()):
            return None
        pieces = run_pieces(run, self._runs.now, source=self.source.isChecked())
        return Chosen(pieces, run["session_id"])

    def _current(self) -> RunRow | None:
        index = self.table.currentIndex()
        return self._runs.runs[index.row()] if index.isValid() else None
