"""Draws the tree's rows, buttons included: a widget per row would not scale to thousands."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTreeWidget

from unstick._core.api import figures
from unstick._core.text import one_line
from unstick._ui import actions
from unstick._ui.actions import UiAction
from unstick._ui.sessions.items import DirectoryItem, Item, SessionItem
from unstick._ui.sessions.row_text import BAR_STEPS, Gauge, Look
from unstick._ui.widgets import state_icons, theme

MARGIN = 10
INDENT = 16
MAX_INDENTS = 6
GAP = 8
MIN_TITLE = 180
# The widths from which a row has room for the reason, the cost and the cost per minute.
REASON_FROM, COST_FROM, RATE_FROM = 460, 540, 660

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_CENTRE = Qt.AlignmentFlag.AlignCenter


class Cells(NamedTuple):
    """A session's row, left to right."""

    name: QRect  # the chevron, mark, title and state
    reason: QRect
    spend: QRect
    clock: QRect


class RowDelegate(QStyledItemDelegate):
    def __init__(self, tree: QTreeWidget, dress: Callable[[SessionItem], Look]) -> None:
        super().__init__(tree)
        self._tree = tree
        self._dress = dress
        self.pointer: QPoint | None = None
        self.followed: str | None = None  # the session of the marked card
        self._font = QFont(tree.font())
        self._font.setFeature(QFont.Tag("tnum"), 1)  # digits of one width keep a countdown still
        self._bold = QFont(tree.font())
        self._bold.setWeight(QFont.Weight.DemiBold)
        self._metrics, self._bold_metrics = QFontMetrics(self._font), QFontMetrics(self._bold)
        advance = self._metrics.horizontalAdvance
        self._state_width = self._bold_metrics.horizontalAdvance("your turn") + GAP + 3
        self._clock_width = advance("0:00 fixed") + GAP
        self._cost_width = max(BAR_STEPS, advance("$00.00")) + GAP
        self._rate_width = advance("$0.00/min") + GAP
        self.session_height = self._metrics.height() + 12
        self.directory_height = self._metrics.height() + 14

    def chevron(self, item: Item, row: QRect) -> QRect:
        left = MARGIN - 6 + INDENT * min(max(item.depth - 1, 0), MAX_INDENTS)
        return QRect(left, row.top(), INDENT, row.height())

    def cells(self, item: SessionItem, row: QRect) -> Cells:
        def between(left: int, right: int) -> QRect:
            return QRect(left, row.top(), max(0, right - left), row.height())

        width, end = row.width(), row.right() - MARGIN
        wide = self._bold_metrics.horizontalAdvance(item.clock.text) + GAP if item.clock else 0
        long = item.clock is not None and len(item.clock.text) > len("0:00 fixed")
        clock = end - (wide if long else self._clock_width)
        spend = clock
        if item.spend and (width >= COST_FROM or item.spend.tone != "still"):
            spend -= self._cost_width
            spend -= self._rate_width if item.spend.aside and width >= RATE_FROM else 0
        reason = spend
        if width >= REASON_FROM:
            reason = min(max(MIN_TITLE, width * 36 // 100) + self._state_width, spend)
        return Cells(
            between(0, reason), between(reason, spend), between(spend, clock), between(clock, end)
        )

    def buttons(self, item: SessionItem, row: QRect) -> dict[UiAction, QRect]:
        """Where the row's buttons are while it is pointed at."""
        placed: dict[UiAction, QRect] = {}
        look, cells = self._dress(item), self.cells(item, row)
        right, limit = cells.clock.left() - 1, MIN_TITLE - 20
        for action in reversed(look.buttons):
            width = self._metrics.horizontalAdvance(action.button) + 14
            width = {actions.EXTEND_MENU: 18, actions.SESSION_MENU: 24}.get(action, width)
            if right - width < limit and action is not actions.SESSION_MENU:
                placed.pop(actions.EXTEND_MENU if action is actions.EXTEND_5M else action, None)
                break
            placed[action] = QRect(right - width + 1, row.top() + 3, width, row.height() - 6)
            right -= width + (-1 if action is actions.EXTEND_MENU else 4)
        return placed

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        item, row, colours = self._tree.itemFromIndex(index), option.rect, theme.current()
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        pointed = self.pointer is not None and row.contains(self.pointer)
        lit = selected or (isinstance(item, SessionItem) and item.key == self.followed)
        painter.save()
        painter.setClipRect(row)
        painter.fillRect(row, QColor(colours.selection if lit else colours.surface))
        if pointed and not lit:
            painter.fillRect(row, theme.tint(colours.muted, 0.07))
        if selected and self._tree.hasFocus():
            painter.fillRect(QRect(0, row.top(), 3, row.height()), QColor(colours.accent))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if isinstance(item, DirectoryItem):
            self._directory(painter, item, row, colours)
        elif isinstance(item, SessionItem):
            self._session(painter, item, row, colours, pointed=pointed)
        painter.restore()

    def _directory(
        self, painter: QPainter, item: DirectoryItem, row: QRect, colours: theme.Theme
    ) -> None:
        if self._tree.indexOfTopLevelItem(item):
            painter.fillRect(QRect(0, row.top(), row.width(), 1), theme.tint(colours.border, 0.6))
        chevron = self.chevron(item, row).adjusted(0, 2, 0, 0)
        _chevron(painter, chevron, colours.muted, down=item.isExpanded())
        line = QRect(chevron.topRight(), QPoint(row.right() - MARGIN - 1, chevron.bottom()))
        line.setLeft(line.left() + 3)
        self._write(painter, line, figures.project(item.path), colours.text, bold=True)
        if item.trouble and not item.isExpanded():
            self._write(painter, line, item.trouble, colours.danger, bold=True)
        self._write(painter, line, item.runtimes, colours.muted, right=True)
        if line.width() > 60:
            path = self._metrics.elidedText(
                one_line(item.path, 400), Qt.TextElideMode.ElideLeft, line.width()
            )
            self._write(painter, line, path, theme.tint(colours.muted, 0.85))

    def _session(
        self,
        painter: QPainter,
        item: SessionItem,
        row: QRect,
        colours: theme.Theme,
        *,
        pointed: bool,
    ) -> None:
        look = self._dress(item)
        cells = self.cells(item, row)
        if item.clock:
            self._gauge(painter, cells.clock, item.clock, colours)
        if pointed:
            end = row.right()
            for action, box in self.buttons(item, row).items():
                self._button(painter, box, action, colours, off=action.control in look.off)
                end = box.left() - GAP
            cells.reason.setRight(end)
            painter.setClipRect(QRect(0, row.top(), end, row.height()))
        elif item.spend and cells.spend.width():
            self._gauge(painter, cells.spend, item.spend, colours)
        self._name(painter, item, look, cells.name, colours)
        if cells.reason.width() > 40:
            ink = colours.text if look.troubled or look.mark == "your_turn" else colours.muted
            self._write(painter, cells.reason, look.reason, ink)

    def _name(
        self, painter: QPainter, item: SessionItem, look: Look, cell: QRect, colours: theme.Theme
    ) -> None:
        chevron, side = self.chevron(item, cell), state_icons.SIZE - 1
        if item.childCount():
            _chevron(painter, chevron, colours.muted, down=item.isExpanded())
        top = QRectF(cell).center().y() - side / 2
        state_icons.paint_mark(painter, QRectF(chevron.right() + 2, top, side, side), look.mark)
        state = QRect(cell)
        state.setLeft(cell.right() - self._state_width)
        calm = look.mark in ("working", "waiting", "idle", "cancelled", "unknown")
        self._write(painter, state, look.word, state_icons.colour_of(look.mark), bold=not calm)
        line = QRect(cell)
        line.setLeft(chevron.right() + side + GAP)
        line.setRight(cell.right() - self._state_width - GAP - 4)
        branch = QRect(line)
        spare = line.width() - self._metrics.horizontalAdvance(look.title) - GAP
        branch.setLeft(line.right() - max(spare, line.width() * 2 // 5))
        self._write(painter, branch, item.branch, theme.tint(colours.muted, 0.85), right=True)
        line.setRight(branch.right() - (side + 2 if look.badge else 0))
        ended = look.mark in ("idle", "cancelled", "unknown")
        self._write(painter, line, look.title, colours.muted if ended else colours.text)
        if look.badge:
            state_icons.paint_mark(painter, QRectF(line.left() - 3, top + 1.5, 12, 12), look.badge)

    def _gauge(self, painter: QPainter, cell: QRect, gauge: Gauge, colours: theme.Theme) -> None:
        tone = {"soon": colours.warning, "over": colours.danger}.get(gauge.tone)
        plain = colours.muted if gauge.tone == "still" else colours.text
        line = QRect(cell)
        self._write(painter, line, gauge.text, tone or plain, right=True, bold=gauge.tone == "over")
        line.setRight(min(line.right(), cell.right() - self._cost_width))
        if line.width() >= self._rate_width - GAP:
            self._write(painter, line, gauge.aside, theme.tint(colours.muted, 0.85), right=True)
        if gauge.filled is None:
            return
        left, top = cell.right() + 1 - BAR_STEPS, cell.bottom() - 4
        fill = QColor(tone or (colours.muted if gauge.tone == "still" else colours.accent))
        painter.fillRect(left, top, BAR_STEPS, 2, theme.tint(colours.muted, 0.22))
        painter.fillRect(left, top, gauge.filled, 2, fill)

    def _button(
        self, painter: QPainter, box: QRect, action: UiAction, colours: theme.Theme, *, off: bool
    ) -> None:
        pointed = self.pointer is not None and box.contains(self.pointer)
        ink = QColor(colours.danger if action.dangerous else colours.text)
        if off:
            ink = theme.tint(colours.muted, 0.6)
        painter.save()
        frame = QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5)
        if action in (actions.EXTEND_5M, actions.EXTEND_MENU):  # two halves of one button
            painter.setClipRect(box)
            frame.adjust(*((0, 0, 8, 0) if action is actions.EXTEND_5M else (-8, 0, 0, 0)))
        painter.setPen(QColor(colours.muted if pointed and not off else colours.border))
        painter.setBrush(QColor(colours.surface))
        painter.drawRoundedRect(frame, 5, 5)
        if action is actions.EXTEND_MENU:
            _chevron(painter, box, ink, down=True)
        elif action is actions.SESSION_MENU:
            painter.setPen(state_icons.round_pen(ink, 2.2))
            x, y = frame.center().x(), frame.center().y()
            painter.drawPoints(state_icons.points((x - 5, y), (x, y), (x + 5, y)))
        else:
            if action is actions.EXTEND_5M:
                painter.fillRect(box.right(), box.top(), 1, box.height(), QColor(colours.border))
            painter.setFont(self._font)
            painter.setPen(ink)
            painter.drawText(box, _CENTRE, action.button)
        painter.restore()

    def _write(
        self,
        painter: QPainter,
        line: QRect,
        text: str,
        colour: QColor | str,
        *,
        bold: bool = False,
        right: bool = False,
    ) -> None:
        """Write at one end of `line`, and take the room used out of it."""
        if not text or line.width() <= 0:
            return
        metrics = self._bold_metrics if bold else self._metrics
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, line.width())
        painter.setFont(self._bold if bold else self._font)
        painter.setPen(QColor(colour))
        painter.drawText(line, _RIGHT if right else _LEFT, text)
        used = metrics.horizontalAdvance(text) + GAP
        line.adjust(0 if right else used, 0, -used if right else 0, 0)


def _chevron(painter: QPainter, box: QRect, colour: QColor | str, *, down: bool) -> None:
    x, y = QRectF(box).center().x(), QRectF(box).center().y()
    painter.setPen(state_icons.round_pen(colour, 1.4))
    if down:
        painter.drawPolyline(state_icons.points((x - 3.5, y - 1.5), (x, y + 2), (x + 3.5, y - 1.5)))
    else:
        painter.drawPolyline(state_icons.points((x - 1.5, y - 3.5), (x + 2, y), (x - 1.5, y + 3.5)))
