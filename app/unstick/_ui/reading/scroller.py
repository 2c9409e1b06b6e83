"""A scrolling column of pieces, of which only those in view are laid out.

The place is kept as a piece and an offset into it, so pieces that come, go or get their true
height elsewhere move nothing. The scroll bar goes by estimates.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from unstick._ui.reading.laid_out import LaidOut, style_sheet
from unstick._ui.reading.pieces import Piece

KEPT = 80  # pieces that stay laid out
EDGE = 10
TIMES_FROM = 600  # pixels of width
LINE_LENGTH = 125  # characters, beyond which prose is hard to read


class Scroller(QAbstractScrollArea):
    moved = Signal()

    def __init__(self, *, margins: bool) -> None:
        """With `margins` there is room for each piece's label and time."""
        super().__init__()
        self.pieces: Sequence[Piece] = ()
        self.places: dict[str, int] = {}  # of pieces, by key
        self.at_end = False
        self._margins = margins
        self._first, self._offset = 0, 0
        self._laid_out: dict[str, LaidOut] = {}
        self._heights: list[int] = []
        self._sheet = ""
        self._bar_was = 0
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setObjectName("quiet")
        self.verticalScrollBar().setSingleStep(self.fontMetrics().height() + 4)
        self.verticalScrollBar().valueChanged.connect(self._bar_moved)

    def show_pieces(self, pieces: Sequence[Piece], *, follow: bool = False) -> None:
        """What is in view stays there. With `follow`, a view that was at the end stays at it."""
        if pieces == self.pieces:
            return
        shown = [(self.pieces[place].key, top) for place, top in self.in_view()]
        self.pieces, self.places = pieces, {piece.key: n for n, piece in enumerate(pieces)}
        self._estimate()
        # The first in view may be a notice that stays at the top while pages arrive under it.
        kept = [(self.places[key], top) for key, top in shown if key in self.places]
        place, top = next((each for each in kept if each[0]), kept[0] if kept else (0, 0))
        if follow and self.at_end:
            self.scroll_to_end()
        else:
            self.scroll_to(place, -top)

    def scroll_to_end(self) -> None:
        self.scroll_to(len(self.pieces), 0)

    def scroll_to(self, place: int, offset: int = 0) -> None:
        """Put the view's top `offset` pixels below that piece's, as far as the ends allow."""
        room, count = self.viewport().height() - EDGE, len(self.pieces)
        while offset < 0 < place:
            place -= 1
            offset += self.laid_out(place).height
        offset = max(0, offset)
        while place < count and offset >= self.laid_out(place).height:
            offset -= self.laid_out(place).height
            place += 1
        bottom, last = -offset, place
        while last < count and bottom <= room:
            bottom += self.laid_out(last).height
            last += 1
        self.at_end = last == count and bottom <= room
        if self.at_end:
            offset -= room - bottom
            while offset < 0 < place:
                place -= 1
                offset += self.laid_out(place).height
        self._first, self._offset = place, max(0, offset)
        self._set_bar()
        self.viewport().update()
        self.moved.emit()

    def in_view(self) -> Iterator[tuple[int, int]]:
        """The place of each piece, and the height in the view at which it begins."""
        place, top = self._first, -self._offset
        while place < len(self.pieces) and top < self.viewport().height():
            yield place, top
            top += self.laid_out(place).height
            place += 1

    def laid_out(self, place: int) -> LaidOut:
        piece = self.pieces[place]
        made = self._laid_out.pop(piece.key, None)
        if made is None or made.piece != piece:
            self._sheet = self._sheet or style_sheet(self.font())
            made = LaidOut(piece, self.font(), self._sheet, self.column()[1])
        self._laid_out[piece.key], self._heights[place] = made, made.height
        if len(self._laid_out) > KEPT:
            del self._laid_out[next(iter(self._laid_out))]
        return made

    def column(self) -> tuple[int, int]:
        """The left edge and the width of the text."""
        metrics, whole = self.fontMetrics(), self.viewport().width()
        if not self._margins:
            return EDGE, max(60, whole - EDGE - 2)
        left = metrics.horizontalAdvance("Unstick") + 16
        right = metrics.horizontalAdvance("00:00") + EDGE if whole >= TIMES_FROM else 0
        width = min(whole - left - right, metrics.averageCharWidth() * LINE_LENGTH)
        return max(left, (whole - width) // 2), max(60, width)

    def _estimate(self) -> None:
        metrics = self.fontMetrics()
        height, across = metrics.lineSpacing(), self.column()[1] // metrics.averageCharWidth()
        self._heights = [
            piece.gap + height * max(1, piece.text.count("\n"), len(piece.text) // across)
            for piece in self.pieces
        ]

    def _set_bar(self) -> None:
        bar, room = self.verticalScrollBar(), self.viewport().height()
        value = sum(self._heights[: self._first]) + self._offset
        most = value if self.at_end else max(value + 1, sum(self._heights) + EDGE - room)
        with QSignalBlocker(bar):
            bar.setRange(0, most)
            bar.setPageStep(max(1, room - bar.singleStep()))
            bar.setValue(value)
        bar.setEnabled(most > 0)
        self._bar_was = value

    def _bar_moved(self, value: int) -> None:
        """A step or a page goes by true heights, so that it skips nothing."""
        bar, by = self.verticalScrollBar(), value - self._bar_was
        dragged_to_an_end = bar.isSliderDown() and value in (0, bar.maximum())
        if abs(by) <= 2 * self.viewport().height() and not dragged_to_an_end:
            self.scroll_to(self._first, self._offset + by)
        elif value == bar.maximum():
            self.scroll_to_end()
        else:
            ends = list(accumulate(self._heights))
            place = min(bisect(ends, value), len(ends) - 1)
            self.scroll_to(place, value - ends[place] + self._heights[place])

    def _lay_out_again(self, *, anew: bool) -> None:
        if anew:
            self._laid_out.clear()
            self._estimate()
        if self.at_end and (self._first or self._offset):
            self.scroll_to_end()
        else:
            self.scroll_to(self._first, self._offset)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out_again(anew=event.size().width() != event.oldSize().width())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self._sheet = ""
            self._lay_out_again(anew=True)
