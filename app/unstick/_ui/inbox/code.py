"""A command, a diff or a plan, literal and whole."""

import re
from collections.abc import Collection
from itertools import accumulate

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QGuiApplication,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextCursor,
    QTextOption,
)
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from unstick._core.text import visible
from unstick._ui.widgets import theme

# Qt wraps a whole line before it draws any of it, which takes seconds for a minified file.
_LONG_LINE = re.compile(r"[^\n]{4000}(?=[^\n])")
_GOES_ON = "⟨the line goes on⟩"


def lines_that_fit(window: QWidget) -> int:
    """In the box of a dialog that is no taller than the window."""
    return max(6, (window.height() - 200) // QFontMetrics(theme.mono_font()).lineSpacing())


class CodeBox(QPlainTextEdit):
    """With `max_lines` it is as tall as its text, up to that; then it scrolls."""

    overflow_changed = Signal(bool)

    def __init__(
        self,
        name: str,
        text: str,
        *,
        diff: bool = False,
        prose: bool = False,
        muted: Collection[int] = (),
        max_lines: int = 0,
    ) -> None:
        """`muted` are the numbers of lines that are Unstick's own words, and not an agent's."""
        super().__init__(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        self._diff, self._max_lines = diff, max_lines
        self.overflows = False
        theme.styled(self, "code")
        self.setAccessibleName(name)
        if not prose:
            self.setFont(theme.mono_font())
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        shown = visible(text.replace("\r\n", "\n") if diff or prose else text).removesuffix("\n")
        lines = shown.split("\n")
        if any(len(line) > 4000 for line in lines):
            lines = [_LONG_LINE.sub(rf"\g<0>{_GOES_ON}\n", line) for line in lines]
        self.setPlainText("\n".join(lines))
        look = QTextCharFormat()
        if prose:
            look.setFontWeight(QFont.Weight.DemiBold)
            self._restyle(lines, [n for n, s in enumerate(lines[:500]) if s.startswith("#")], look)
        elif muted:
            look.setForeground(QColor(theme.current().muted))
            look.setFontFamilies([QGuiApplication.font().family()])
            self._restyle(lines, muted, look)
        self._fit()

    def _restyle(self, lines: list[str], numbers: Collection[int], look: QTextCharFormat) -> None:
        blocks = list(accumulate((line.count("\n") + 1 for line in lines), initial=0))
        for number in numbers:
            cursor = QTextCursor(self.document().findBlockByNumber(blocks[number]))
            cursor.movePosition(cursor.MoveOperation.EndOfBlock, cursor.MoveMode.KeepAnchor)
            cursor.mergeCharFormat(look)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if not self._max_lines:
            return
        lines, block = 0, self.document().firstBlock()
        while block.isValid() and lines <= self._max_lines:
            self.blockBoundingRect(block)  # lays it out
            lines += max(1, block.lineCount())
            block = block.next()
        overflows, policy = lines > self._max_lines, Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if overflows else policy.ScrollBarAlwaysOff
        )
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if overflows else Qt.FocusPolicy.ClickFocus)
        line = self.document().firstBlock().layout().lineAt(0).height()
        self.setFixedHeight(round(min(lines, self._max_lines) * line) + 12)
        if overflows != self.overflows:
            self.overflows = overflows
            self.overflow_changed.emit(overflows)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._diff:
            self._colour_lines_in_view()
        super().paintEvent(event)

    def _colour_lines_in_view(self) -> None:
        """A syntax highlighter would call Python for every line of the diff, seen or not."""
        colours = theme.current()
        tones = {"+": colours.good, "-": colours.danger, "@": colours.accent, "▸": colours.muted}
        block = self.firstVisibleBlock()
        with QPainter(self.viewport()) as painter:
            while block.isValid():
                box = self.blockBoundingGeometry(block).translated(self.contentOffset())
                if box.top() > self.viewport().height():
                    break
                text = block.text()
                if tone := tones.get(text[:1]):
                    height = block.layout().boundingRect().height()
                    band = QRectF(0, box.top(), self.viewport().width(), height)
                    painter.fillRect(band, theme.tint(tone, 0.08 if text[0] == "@" else 0.17))
                block = block.next()
