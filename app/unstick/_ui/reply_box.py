"""Where a person writes to a session. The draft belongs to the session, and outlives any box."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QPushButton, QWidget

from unstick._core.api.rows import SessionRow
from unstick._core.text import one_line
from unstick._ui import actions
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import styled

MAX_LINES = 6


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    turn: str | None  # the one that was shown when the person began to write


class Drafts(QObject):
    changed = Signal(str)  # a session's id

    def __init__(self) -> None:
        super().__init__()
        self._drafts: dict[str, Draft] = {}
        self.sending: set[str] = set()

    def get(self, session: str) -> Draft | None:
        return self._drafts.get(session)

    def put(self, session: str, draft: Draft) -> None:
        if draft.text:
            self._drafts[session] = draft
        else:
            self._drafts.pop(session, None)
        self.changed.emit(session)

    def sent(self, session: str, text: str) -> None:
        """Drop what was sent, but not what has been typed since."""
        if draft := self.get(session):
            self.put(session, Draft(draft.text.removeprefix(text), draft.turn))


class ReplyBox(QWidget):
    send = Signal(object)  # the session's row

    def __init__(self, drafts: Drafts) -> None:
        super().__init__()
        self._drafts = drafts
        self._row: SessionRow | None = None
        self._obstacle: str | None = None
        self.editor = Editor("Reply")
        self.editor.textChanged.connect(self._edited)
        self.editor.submitted.connect(self._submit)
        self._button = styled(QPushButton(actions.SEND.label), "primary")
        self._button.setToolTip("Enter sends. Shift+Enter starts a new line.")
        self._button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._button.clicked.connect(self._submit)
        self._button.hide()
        line = QHBoxLayout(self)
        line.setContentsMargins(0, 0, 0, 0)
        line.setSpacing(6)
        line.addWidget(self.editor, 1)
        line.addWidget(self._button, 0, Qt.AlignmentFlag.AlignBottom)
        self.setFocusProxy(self.editor)
        drafts.changed.connect(self._draft_changed)

    @property
    def session(self) -> str | None:
        return self._row["id"] if self._row else None

    def show_row(self, row: SessionRow) -> None:
        other, self._row = self.session != row["id"], row
        if other:
            self._draft_changed(row["id"])
        off = row["off"].get("message")
        obstacle = f"No reply is possible: {one_line(off['reason'])}" if off else ""
        if obstacle != self._obstacle:
            self._obstacle = obstacle
            self.editor.set_hint(obstacle or "Reply…")
            self.editor.setToolTip(plain_text.tooltip(obstacle))

    def _edited(self) -> None:
        text = self.editor.text()
        self._button.setVisible(bool(text))
        if self._row:
            begun = self._drafts.get(self._row["id"]) or Draft("", self._row["turn"])
            if text != begun.text:
                self._drafts.put(self._row["id"], Draft(text, begun.turn))

    def _draft_changed(self, session: str) -> None:
        if session == self.session:
            draft = self._drafts.get(session)
            if (text := draft.text if draft else "") != self.editor.text():
                self.editor.blockSignals(True)
                self.editor.setPlainText(text)
                self.editor.blockSignals(False)
                self.editor.moveCursor(QTextCursor.MoveOperation.End)
                self.editor.fit()
                self._button.setVisible(bool(text))

    def _submit(self) -> None:
        if self._row and self.editor.text().strip():
            self.send.emit(self._row)


class Editor(QPlainTextEdit):
    """As tall as its text, up to a few lines."""

    submitted = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(tabChangesFocus=True)
        self._hint = ""
        self.setObjectName("field")
        self.setAccessibleName(name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(5)
        self.textChanged.connect(self.fit)
        self.fit()

    def set_hint(self, hint: str) -> None:
        self._hint, room = hint, self.viewport().width() - 14
        shown = self.fontMetrics().elidedText(hint, Qt.TextElideMode.ElideRight, room)
        if shown != self.placeholderText():
            self.setPlaceholderText(shown)
            self.viewport().update()  # Qt repaints only when one appears or goes

    def text(self) -> str:
        """`toPlainText` would turn a no-break space into a plain one."""
        return self.document().toRawText().replace("\u2029", "\n")

    def fit(self) -> None:
        lines, block = 0, self.document().firstBlock()
        while block.isValid() and lines <= MAX_LINES:
            self.blockBoundingRect(block)  # lays it out
            lines += max(1, block.lineCount())
            block = block.next()
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if lines > MAX_LINES else policy.ScrollBarAlwaysOff
        )
        self.setFixedHeight(min(lines, MAX_LINES) * (self.fontMetrics().height() + 1) + 11)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.set_hint(self._hint)
        self.fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")  # Qt's own would be U+2028
            self.ensureCursorVisible()
        elif not event.isAutoRepeat():
            self.submitted.emit()
