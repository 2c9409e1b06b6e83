"""One piece, laid out: its document, where it goes across the view, and how it is painted."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QFontMetrics,
    QPainter,
    QPalette,
    QTextCursor,
    QTextDocument,
    QTextOption,
)

from unstick._ui.reading.pieces import Piece, html_of
from unstick._ui.widgets import theme

PAD = 4  # between a piece's text and the edge of its background
Span = tuple[int, int]  # positions in a document


def style_sheet(font: QFont) -> str:
    colours, size = theme.current(), font.pointSizeF()
    mono = f"font-family: '{theme.mono_font().family()}', monospace; font-size: {size * 0.95:.1f}pt"

    def wash(colour: str, share: float) -> str:
        """Opaque, because Qt paints a line's background twice where it has text."""
        mixed = zip(bytes.fromhex(colour[1:]), bytes.fromhex(colours.surface[1:]), strict=True)
        return "#" + bytes(round(ink * share + paper * (1 - share)) for ink, paper in mixed).hex()

    return f"""
        p, li, div, td, th, span, code {{ white-space: pre-wrap; }}
        p, table {{ margin-top: 6px; margin-bottom: 7px; }}
        p, li {{ line-height: 115%; }}
        ul, ol {{ margin-top: 0; margin-bottom: 0; }}
        li {{ margin-bottom: 3px; }}
        h1, h2, h3, h4, h5, h6 {{ margin-top: 8px; margin-bottom: 4px; font-weight: 600; }}
        h1 {{ font-size: x-large; }} h2 {{ font-size: large; }}
        h3, h4, h5, h6 {{ font-size: medium; }}
        td.quote {{ border-left: 3px solid {colours.border}; padding: 2px 0 2px 9px; }}
        a {{ color: {colours.accent}; }}
        a.own {{ color: {colours.text}; text-decoration: none; }}
        code {{ {mono}; background-color: {wash(colours.muted, 0.14)}; }}
        .mono {{ {mono}; }}
        td.code {{ background-color: {colours.sunken}; padding: 6px 8px; }}
        table.grid {{ border-collapse: collapse; }}
        .cell {{ border: 1px solid {colours.border}; padding: 3px 8px; }}
        th.cell {{ background-color: {colours.sunken}; }}
        .small {{ color: {colours.muted}; font-size: {size * 0.85:.1f}pt; }}
        .strong {{ font-weight: 600; }}
        .muted {{ color: {colours.muted}; }}
        .accent {{ color: {colours.accent}; }}
        .good {{ color: {colours.good}; }}
        .warning {{ color: {colours.warning}; }}
        .danger {{ color: {colours.danger}; }}
        .added {{ background-color: {wash(colours.good, 0.17)}; }}
        .removed {{ background-color: {wash(colours.danger, 0.17)}; }}
        .hunk {{ background-color: {wash(colours.accent, 0.08)}; color: {colours.muted}; }}
    """


class LaidOut:
    def __init__(self, piece: Piece, font: QFont, sheet: str, width: float) -> None:
        self.piece = piece
        self.document = document = QTextDocument(undoRedoEnabled=False)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(QFontMetrics(theme.mono_font()).horizontalAdvance("    "))
        document.setDefaultTextOption(option)
        document.setDefaultFont(font)
        document.setDefaultStyleSheet(sheet)
        document.setDocumentMargin(0)
        document.setIndentWidth(QFontMetrics(font).horizontalAdvance("000."))
        document.setHtml(html_of(piece))
        document.setTextWidth(width - 2 * PAD)
        self._inset = PAD if piece.band else 2 if piece.form == "html" else 0
        self.height = piece.gap + round(document.size().height()) + 2 * self._inset

    @property
    def end(self) -> int:
        return self.document.characterCount() - 1

    def origin(self, left: float, top: float) -> QPointF:
        return QPointF(left + PAD, top + self.piece.gap + self._inset)

    def cursor(self, span: Span) -> QTextCursor:
        cursor = QTextCursor(self.document)
        cursor.setPosition(min(span[0], self.end))
        cursor.setPosition(min(span[1], self.end), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def y_of(self, position: int) -> int:
        block = self.document.findBlock(position)
        top = self.document.documentLayout().blockBoundingRect(block).top()
        text_line = block.layout().lineForTextPosition(position - block.position())
        return round(self.origin(0, 0).y() + top + (text_line.y() if text_line.isValid() else 0))

    def matches(self, text: str) -> Iterator[Span]:
        cursor = QTextCursor(self.document)
        while text and not (cursor := self.document.find(text, cursor)).isNull():
            yield cursor.selectionStart(), cursor.selectionEnd()

    def links(self) -> dict[Span, str]:
        found: dict[Span, str] = {}
        block = self.document.firstBlock()
        while block.isValid():
            for run in block.textFormats():
                if address := run.format.anchorHref():
                    start = block.position() + run.start
                    end, last = start + run.length, next(reversed(found), None)
                    if last and last[1] == start and found[last] == address:
                        start = found.popitem()[0][0]
                    found[start, end] = address
            block = block.next()
        return found

    def paint(self, painter: QPainter, box: QRectF, selected: Span | None, sought: str) -> None:
        """`box` is the text's column. The label goes to its left, and the time to its right."""
        piece, colours, view = self.piece, theme.current(), QRectF(painter.window())
        body = box.adjusted(0, piece.gap, 0, 0)
        if piece.band:
            tone = colours.accent if piece.band == "prompt" else colours.warning
            painter.fillRect(body, theme.tint(tone, 0.11))
        elif piece.form in ("code", "diff"):
            painter.fillRect(body, theme.tint(colours.muted, 0.07))
        origin = self.origin(box.left(), box.top())
        painter.setPen(QColor(colours.muted))
        margin = QRectF(0, origin.y(), box.left() - 8, box.height())
        painter.drawText(margin, Qt.AlignmentFlag.AlignRight, piece.label)
        if piece.at and view.right() - box.right() > PAD:
            margin = QRectF(box.right() + 8, origin.y(), 200, box.height())
            painter.drawText(margin, time.strftime("%H:%M", time.localtime(piece.at)))

        others = (span for span in self.matches(sought) if span != selected)
        marks = [(span, theme.tint(colours.warning, 0.3)) for span in others]
        if selected:
            marks.append((selected, theme.tint(colours.accent, 0.38)))
        context = QAbstractTextDocumentLayout.PaintContext()
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Text, QColor(colours.text))
        context.palette = palette
        context.selections = [self._marked(*mark) for mark in marks]
        context.clip = view.translated(-origin)
        painter.translate(origin)
        self.document.documentLayout().draw(painter, context)
        painter.translate(-origin)

    def _marked(self, span: Span, colour: QColor) -> QAbstractTextDocumentLayout.Selection:
        selection = QAbstractTextDocumentLayout.Selection()
        selection.cursor = self.cursor(span)
        look = selection.format
        look.setBackground(colour)
        selection.format = look
        return selection
