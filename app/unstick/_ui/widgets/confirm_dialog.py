"""The one shape of dialog that asks before an action: what will happen, some fields, a verb."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from unstick._ui.tasks import finished
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import Role, styled

W = TypeVar("W", bound=QWidget)

WIDTH = 480


class Prompt(QDialog):
    def __init__(
        self,
        parent: QWidget,
        heading: str,
        verb: str = "",
        *,
        dangerous: bool = False,
        dismiss: str = "Back",
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Unstick")
        self.setAccessibleName(heading)
        self.setMinimumWidth(WIDTH)
        # Runs on accepting. A ValueError keeps the dialog open, with its message shown.
        self.check: Callable[[], object] = lambda: None
        self._problem = plain_text.label(role="error", wrap=True)
        self._problem.hide()
        buttons = QDialogButtonBox(self)  # or the dialog never learns of its default button
        buttons.addButton(dismiss, QDialogButtonBox.ButtonRole.RejectRole)
        self.go: QPushButton | None = None
        if verb:
            go = self.go = buttons.addButton(
                plain_text.caption(verb), QDialogButtonBox.ButtonRole.AcceptRole
            )
            styled(go, "danger" if dangerous else "primary").setDefault(True)
            go.setFocus()
        buttons.accepted.connect(self.press_go)
        buttons.rejected.connect(self.reject)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(20, 18, 20, 16)
        self._column.setSpacing(10)
        self._column.addWidget(plain_text.label(heading, "title", wrap=True))
        self._column.addWidget(self._problem)
        self._foot = QHBoxLayout()
        self._foot.addWidget(buttons)
        self._column.addLayout(self._foot)

    def add(self, widget: W, stretch: int = 0) -> W:
        self._column.insertWidget(self._column.indexOf(self._problem), widget, stretch)
        return widget

    def say(self, text: str, role: Role | None = None) -> QLabel:
        return self.add(plain_text.label(text, role, wrap=True, selectable=True))

    def field(self, name: str) -> QLineEdit:
        edit = self.add(QLineEdit())
        edit.setPlaceholderText(name)
        edit.setAccessibleName(name)
        edit.setFocus()
        return edit

    async def confirmed(self, width: int = WIDTH) -> bool:
        """Show it. Its fields can be read until the caller next awaits."""
        if not self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            self.resize(width, self._column.totalHeightForWidth(width))
        try:
            return await finished(self)
        finally:
            self.deleteLater()

    def event(self, event: QEvent) -> bool:
        """It grows with its content: wrapped text knows its height only once it has its width."""
        handled = super().event(event)
        if event.type() == QEvent.Type.LayoutRequest and self.isVisible():
            needed = self._column.totalMinimumHeightForWidth(self.width())
            if self.height() < (needed := min(needed, self.screen().availableSize().height())):
                self.resize(self.width(), needed)
        return handled

    def press_go(self) -> None:
        try:
            self.check()
        except ValueError as error:
            self._problem.setText(str(error))
            self._problem.show()
        else:
            self.accept()
