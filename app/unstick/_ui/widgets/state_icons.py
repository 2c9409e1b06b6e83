"""A shape for each state, so that colour is never the only signal. Drawn, to be sharp anywhere."""

from typing import Literal

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from unstick._core.api.rows import StateName
from unstick._ui.view_model import Tally
from unstick._ui.widgets import theme

Kind = Tally | Literal["partly"]  # a run that finished without all that it wanted
SIZE = 16  # shapes are designed on a grid of this many units


_COLOURED_AS: dict[str, StateName] = {
    "ask": "asking",
    "deadline": "stalled",
    "overdue": "stalled",
    "budget": "looping",
    "partly": "looping",
    "unreachable": "looping",
    "your_turn": "waiting",
}


def colour_of(kind: Kind) -> QColor:
    return theme.current().state(_COLOURED_AS.get(kind, kind))


def round_pen(colour: QColor | str, width: float) -> QPen:
    pen = QPen(QColor(colour), width)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    return pen


def points(*pairs: tuple[float, float]) -> list[QPointF]:
    return [QPointF(*pair) for pair in pairs]


def paint_mark(painter: QPainter, box: QRectF, kind: Kind) -> None:
    colour = colour_of(kind)
    ink, cut_out = round_pen(colour, 1.6), round_pen(theme.current().surface, 1.6)
    ring = QRectF(2, 2, 12, 12)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(box.topLeft())
    painter.scale(box.width() / SIZE, box.height() / SIZE)
    painter.setPen(ink)
    solid = kind in ("ask", "asking", "stalled", "failed", "working", "overdue", "deadline")
    painter.setBrush(colour if solid else Qt.BrushStyle.NoBrush)
    match kind:
        case "ask" | "asking":
            painter.drawEllipse(ring.adjusted(-0.5, -0.5, 0.5, 0.5))
            painter.setPen(cut_out)
            painter.drawArc(QRectF(5.9, 4, 4.2, 4.2), 170 * 16, -250 * 16)
            painter.drawLine(QLineF(8.2, 8.2, 8, 9))
            painter.drawPoint(QPointF(8, 11.7))
        case "stalled":
            painter.drawPolygon(points((8, 2), (14.6, 13.5), (1.4, 13.5)))
            painter.setPen(cut_out)
            painter.drawLine(QLineF(8, 6, 8, 9.2))
            painter.drawPoint(QPointF(8, 11.8))
        case "failed":
            painter.drawRoundedRect(ring, 2, 2)
            painter.setPen(cut_out)
            painter.drawLines([QLineF(5.5, 5.5, 10.5, 10.5), QLineF(10.5, 5.5, 5.5, 10.5)])
        case "looping":
            painter.drawArc(QRectF(2.5, 2.5, 11, 11), 30 * 16, 305 * 16)
            painter.drawPolyline(points((13.4, 2), (13.2, 5.6), (9.7, 5.4)))
        case "retrying" | "overdue" | "deadline":
            painter.drawEllipse(ring)
            painter.setPen(cut_out if solid else ink)
            painter.drawPolyline(points((8, 4.8), (8, 8.2), (10.3, 9.6)))
        case "working":
            painter.drawPolygon(points((4.8, 3.6), (12.4, 8), (4.8, 12.4)))
        case "waiting":
            painter.drawPolygon(points((4, 2.6), (12, 2.6), (4, 13.4), (12, 13.4)))
        case "idle":
            painter.drawPolyline(points((3.5, 8.5), (6.6, 11.5), (12.5, 4.8)))
        case "partly":
            painter.drawEllipse(ring)
            painter.drawLine(QLineF(8, 4.8, 8, 8.4))
            painter.drawPoint(QPointF(8, 11.1))
        case "cancelled":
            painter.drawEllipse(ring.adjusted(0.5, 0.5, -0.5, -0.5))
            painter.drawLine(QLineF(4.3, 11.7, 11.7, 4.3))
        case "your_turn":
            painter.setBrush(colour)
            painter.drawRoundedRect(QRectF(2, 3, 12, 8), 2, 2)
            painter.drawPolygon(points((4.6, 11), (4.6, 14), (8, 11)))
        case "budget":
            painter.drawEllipse(ring)
            painter.setBrush(colour)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.drawPie(ring.adjusted(1.8, 1.8, -1.8, -1.8), 90 * 16, -290 * 16)
        case "unknown" | "unreachable":
            ink.setDashPattern([0.9, 2.045])
            painter.setPen(ink)
            painter.drawEllipse(ring)
    painter.restore()


def mark_icon(kind: Tally) -> QIcon:
    icon = QIcon()
    for side in (SIZE, 2 * SIZE, 3 * SIZE):
        pixmap = QPixmap(side, side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            paint_mark(painter, QRectF(pixmap.rect()), kind)
        icon.addPixmap(pixmap)
    return icon


class Mark(QWidget):
    def __init__(self, kind: Tally, side: int = SIZE) -> None:
        super().__init__()
        self._kind = kind
        self.setFixedSize(side, side)

    def set_kind(self, kind: Tally) -> None:
        self._kind = kind
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_mark(painter, QRectF(self.rect()), self._kind)
