"""Qt guesses whether text is markup. An agent's text never is, so it goes through here."""

import html
from collections.abc import Iterable

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from unstick._core.text import clip, visible
from unstick._ui.widgets.theme import Role, styled

MAX_TOOLTIP = 1500


def label(
    text: str = "", role: Role | None = None, *, wrap: bool = False, selectable: bool = False
) -> QLabel:
    """A label that shows whatever it is given, now or later, literally."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    if wrap:
        made.setMinimumWidth(1)  # or one long word would widen the window
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return styled(made, role)


def tooltip(text: str) -> str:
    """Markup for `setToolTip` or a model's tooltip role that displays as `text`."""
    if not text:
        return ""
    return f'<p style="white-space:pre-wrap">{html.escape(visible(clip(text, MAX_TOOLTIP)))}</p>'


def bullets(sentences: Iterable[str]) -> str:
    """Markup for a list in which each displays as it is."""
    rows = (f"<tr><td>•&nbsp;&nbsp;<td>{html.escape(each, quote=False)}" for each in sentences)
    return f'<table cellspacing="2">{"".join(rows)}</table>'


def caption(text: str) -> str:
    """Text for a button, tab or menu item, where `&` would mark a mnemonic."""
    return text.replace("&", "&&")


class ElidedLabel(QLabel):
    """One literal line that gives way with an ellipsis, and has the whole as its tooltip."""

    def __init__(
        self,
        text: str = "",
        role: Role | None = None,
        elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self._elide = elide
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setText(text)
        styled(self, role)

    def setText(self, text: str) -> None:
        if text != self.text():
            super().setText(text)
            self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), self._elide, area.width() + 1)
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(area, self.alignment(), text)


class TickingLabel(ElidedLabel):
    """It takes the width that it is given, so new text is repainted and lays nothing out."""

    _text = ""

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self.setAccessibleDescription(text)
            self.update()


class Paragraph(QLabel):
    """Literal wrapped text that may change each second: only a new height lays anything out.

    A word that is wider than a line is broken, so nothing is ever cut off.
    """

    def __init__(self, text: str = "", role: Role | None = None) -> None:
        super().__init__()
        self._text = ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setText(text)
        styled(self, role)

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self.setAccessibleName(text)
            if self.heightForWidth(self.width()) != self.height():
                self.updateGeometry()
            self.update()

    def _flags(self, width: int) -> int:
        advance = self.fontMetrics().horizontalAdvance
        long_word = advance(max(self._text.split(), key=len, default="")) > width
        return (Qt.TextFlag.TextWrapAnywhere if long_word else Qt.TextFlag.TextWordWrap).value

    def heightForWidth(self, width: int) -> int:
        room = QRect(0, 0, width, 100_000)
        return self.fontMetrics().boundingRect(room, self._flags(width), self._text).height()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(self.rect(), self._flags(self.width()), self._text)
