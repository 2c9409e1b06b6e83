"""What has been on the screen, which is all that an approval may cover."""

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QPlainTextEdit


class Covered:
    """The stretches of a length that were shown, in any order."""

    def __init__(self) -> None:
        self._stretches: set[tuple[int, int]] = set()
        self.up_to = 0  # where the first gap starts

    def add(self, start: int, end: int) -> None:
        ahead = sorted({*self._stretches, (start, end)})
        for each_start, each_end in ahead:
            if each_start <= self.up_to:
                self.up_to = max(self.up_to, each_end)
        self._stretches = {each for each in ahead if each[1] > self.up_to}


class Reading(QObject):
    """Follows which lines of a text box were painted whole. A jump to the end leaves a gap."""

    advanced = Signal()

    def __init__(self, box: QPlainTextEdit) -> None:
        super().__init__(box)
        self._box, self._covered = box, Covered()
        box.viewport().installEventFilter(self)
        box.textChanged.connect(self._start_over)

    @property
    def lines_left(self) -> int:
        """From the first that has not been shown to the end."""
        document = self._box.document()
        if self._covered.up_to >= document.characterCount():
            return 0
        return document.blockCount() - document.findBlock(self._covered.up_to).blockNumber()

    def show_next(self) -> None:
        """Scroll so that the first line that has not been shown is at the top."""
        box, cursor = self._box, QTextCursor(self._box.document())
        cursor.setPosition(min(self._covered.up_to, box.document().characterCount() - 1))
        block = cursor.block()
        box.blockBoundingRect(block)  # lays it out
        line = block.layout().lineForTextPosition(cursor.positionInBlock())
        box.verticalScrollBar().setValue(block.firstLineNumber() + line.lineNumber())

    def _start_over(self) -> None:
        self._covered = Covered()
        self._box.viewport().update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            before = self._covered.up_to
            if lines := self._lines_in_view():
                self._covered.add(lines[0][0], lines[-1][1])
            if self._covered.up_to != before:
                self.advanced.emit()
        return False

    def _lines_in_view(self) -> list[tuple[int, int]]:
        """Where each starts and ends in the text."""
        box = self._box
        view, block = box.viewport().visibleRegion().boundingRect(), box.firstVisibleBlock()
        found = []
        while block.isValid():
            top = box.blockBoundingGeometry(block).translated(box.contentOffset()).top()
            if top > view.bottom():
                break
            layout = block.layout()
            for number in range(layout.lineCount()):
                line = layout.lineAt(number)
                head, foot = top + line.y(), top + line.y() + line.ascent()
                if view.top() - 2 <= head and foot <= view.bottom():
                    start, last = block.position() + line.textStart(), layout.lineCount() - 1
                    end = block.position() + block.length()
                    found.append((start, end if number == last else start + line.textLength()))
            block = block.next()
        return found
