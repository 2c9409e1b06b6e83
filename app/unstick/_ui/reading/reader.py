"""Pieces to read: selecting and copying across them, finding text, and following links."""

import re
from collections.abc import Callable, Iterable

from PySide6.QtCore import QPointF, QRectF, Qt, QUrl, Signal
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTextCursor,
)

from unstick._ui.reading.laid_out import LaidOut, Span
from unstick._ui.reading.markdown import OPENS
from unstick._ui.reading.pieces import Piece
from unstick._ui.reading.scroller import Scroller
from unstick._ui.widgets import theme

Point = tuple[int, int]  # a piece's place, and a position in its document
_PAST_THE_END = 2**30
_LINK = re.compile(r"https?://|mailto:|href=", re.IGNORECASE)


def holds(text: str, sought: str) -> bool:
    """Whether `sought` may be in the text as it is shown, without Markdown's marks."""
    for mark in "*`\\":
        text, sought = text.replace(mark, ""), sought.replace(mark, "")
    return sought.casefold() in text.casefold()


class Reader(Scroller):
    """Left and Right step through the links, and Enter follows one."""

    activated = Signal(str)  # the link of one of Unstick's own lines

    def __init__(self, name: str, *, margins: bool = False) -> None:
        super().__init__(margins=margins)
        self.placeholder = ""
        self.sought = ""
        self._ends: tuple[tuple[str, int], tuple[str, int]] | None = None  # by key and position
        self._pressed: QPointF | None = None  # until it becomes a drag
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(40)
        self.viewport().setMouseTracking(True)
        self.moved.connect(self._describe)

    def say(self, placeholder: str) -> None:
        """What is shown while there are no pieces."""
        self.placeholder = placeholder
        self._describe()
        self.viewport().update()

    def text_in_view(self) -> str:
        shown = (self.laid_out(place).document.toPlainText() for place, _ in self.in_view())
        return "\n".join(shown) or self.placeholder

    def _describe(self) -> None:
        self.setAccessibleDescription(self.text_in_view())

    def select(self, ends: tuple[Point, Point] | None) -> None:
        if ends is None:
            self._ends = None
        else:
            (first, start), (last, end) = ends
            self._ends = (self.pieces[first].key, start), (self.pieces[last].key, end)
        self.viewport().update()

    @property
    def selecting(self) -> bool:
        return self._pressed is not None or bool(self._selection())

    def _selection(self) -> list[Point]:
        """Its two ends in order, or none."""
        ends = [(self.places[key], at) for key, at in self._ends or () if key in self.places]
        return sorted(ends) if len(ends) == 2 and ends[0] != ends[1] else []

    def _selected_in(self, place: int) -> Span | None:
        if not (ends := self._selection()) or not ends[0][0] <= place <= ends[1][0]:
            return None
        (first, start), (last, end) = ends
        return start if place == first else 0, end if place == last else _PAST_THE_END

    def selected_text(self) -> str:
        """A piece that is selected from end to end gives its source."""
        ends = self._selection()
        parts: list[str] = []
        for place in range(ends[0][0], ends[1][0] + 1) if ends else ():
            piece, span = self.pieces[place], self._selected_in(place)
            if parts and piece.gap:
                parts.append("\n" if parts[-1].endswith("\n") else "\n\n")
            if span is None or span == (0, _PAST_THE_END):
                parts.append(piece.text)
            else:
                text = self.laid_out(place).cursor(span).selection().toPlainText()
                parts.append(f"{text}\n" if place < ends[1][0] else text)
        return "".join(parts)

    def copy(self) -> None:
        if text := self.selected_text():
            QGuiApplication.clipboard().setText(text)

    def find_next(self, *, backwards: bool, start: int | None = None) -> bool:
        """Select the next place that has `sought`, from the selection or else from the view."""
        return self._step(
            lambda piece: holds(piece.text, self.sought),
            lambda laid_out: laid_out.matches(self.sought),
            backwards,
            start,
        )

    def _step(
        self,
        may_have: Callable[[Piece], object],
        spans: Callable[[LaidOut], Iterable[Span]],
        backwards: bool,
        start: int | None = None,
    ) -> bool:
        shown, edge = [place for place, _ in self.in_view()], _PAST_THE_END if backwards else -1
        if not shown:
            return False
        if start is not None:
            here = start, edge
        elif ends := self._selection():
            here = ends[0]
        else:
            here = shown[-1 if backwards else 0], edge
        for place in range(here[0], -1, -1) if backwards else range(here[0], len(self.pieces)):
            if not may_have(self.pieces[place]):
                continue
            for span in sorted(spans(self.laid_out(place)), reverse=backwards):
                if (place, span[0]) < here if backwards else (place, span[0]) > here:
                    self.select(((place, span[0]), (place, span[1])))
                    self._reveal(place, span[0])
                    return True
        return False

    def _reveal(self, place: int, position: int) -> None:
        y, room = self.laid_out(place).y_of(position), self.viewport().height()
        top = dict(self.in_view()).get(place)
        if top is None or not 0 <= top + y <= room - 2 * self.fontMetrics().height():
            self.scroll_to(place, y - room // 3)

    def _under(self, at: QPointF) -> tuple[int, QPointF] | None:
        """The nearest piece, and the point as its document measures it."""
        shown = list(self.in_view())
        if not shown:
            return None
        place, top = next((each for each in reversed(shown) if each[1] <= at.y()), shown[0])
        return place, at - self.laid_out(place).origin(self.column()[0], top)

    def point_at(self, at: QPointF) -> Point | None:
        if not (under := self._under(at)):
            return None
        layout = self.laid_out(under[0]).document.documentLayout()
        return under[0], max(0, layout.hitTest(under[1], Qt.HitTestAccuracy.FuzzyHit))

    def link_at(self, at: QPointF) -> str:
        under = self._under(at)
        return self.laid_out(under[0]).document.documentLayout().anchorAt(under[1]) if under else ""

    def _follow(self, link: str) -> None:
        if OPENS.match(link):
            QDesktopServices.openUrl(QUrl(link))
        else:
            self.activated.emit(link)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if self._ends and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._extend_to(event.position())
        elif point := self.point_at(event.position()):
            self._pressed = event.position()
            self.select((point, point))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        link = self.link_at(event.position())
        if link and not OPENS.match(link):
            self.mousePressEvent(event)
        elif point := self.point_at(event.position()):
            cursor = self.laid_out(point[0]).cursor((point[1], point[1]))
            cursor.select(QTextCursor.SelectionType.WordUnderCursor)
            self.select(((point[0], cursor.selectionStart()), (point[0], cursor.selectionEnd())))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at, shapes = event.position(), Qt.CursorShape
        if not event.buttons() & Qt.MouseButton.LeftButton:
            hand = self.link_at(at)
            self.viewport().setCursor(shapes.PointingHandCursor if hand else shapes.IBeamCursor)
        elif self._pressed is None or (at - self._pressed).manhattanLength() > 3:
            self._pressed = None
            beyond = min(0, at.y()) + max(0, at.y() - self.viewport().height())
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + round(beyond))
            self._extend_to(at)

    def _extend_to(self, at: QPointF) -> None:
        if self._ends and (point := self.point_at(at)):
            self._ends = self._ends[0], (self.pieces[point[0]].key, point[1])
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed is not None and (link := self.link_at(event.position())):
            self._follow(link)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, keys = event.key(), Qt.Key
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll) and self.pieces:
            self.select(((0, 0), (len(self.pieces) - 1, _PAST_THE_END)))
        elif key == keys.Key_Home:
            self.scroll_to(0)
        elif key == keys.Key_End:
            self.select(None)
            self.scroll_to_end()
        elif key in (keys.Key_Left, keys.Key_Right):
            self._step(
                lambda piece: _LINK.search(piece.markup + piece.text),
                LaidOut.links,
                key == keys.Key_Left,
            )
        elif key in (keys.Key_Return, keys.Key_Enter) and (link := self._selected_link()):
            self._follow(link)
        else:
            super().keyPressEvent(event)

    def _selected_link(self) -> str:
        if not (ends := self._selection()) or ends[0][0] != ends[1][0]:
            return ""
        return self.laid_out(ends[0][0]).links().get((ends[0][1], ends[1][1]), "")

    def paintEvent(self, event: QPaintEvent) -> None:
        (left, width), colours, area = self.column(), theme.current(), self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(area, QColor(colours.surface))
            if not self.pieces:
                painter.setPen(QColor(colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(area.adjusted(20, 0, -20, 0), flags, self.placeholder)
            for place, top in self.in_view():
                laid_out = self.laid_out(place)
                box = QRectF(left, top, width, laid_out.height)
                laid_out.paint(painter, box, self._selected_in(place), self.sought)
            if self.hasFocus():
                painter.fillRect(0, 0, 2, area.height(), theme.tint(colours.accent, 0.6))
