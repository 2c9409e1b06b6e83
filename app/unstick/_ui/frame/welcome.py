"""What the window shows while it has found no agent."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QVBoxLayout

from unstick._store.paths import resource
from unstick._ui import actions
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import styled

_HOW = (
    "Start a coding agent, and it appears here by itself.\n"
    "One that runs in a plain terminal may need its plugin.\n"
    "One on another machine needs its address."
)


def app_icon() -> QIcon:
    return QIcon(str(resource("icons", "unstick.svg")))


class Welcome(QFrame):
    invoked = Signal(object)  # an UiAction

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("empty")
        icon = QLabel()
        icon.setPixmap(app_icon().pixmap(56, 56))
        heading = plain_text.label("No agent found yet", "title")
        heading.setStyleSheet(f"font-size: {self.font().pointSizeF() * 1.5:.0f}pt")
        buttons = QHBoxLayout()
        buttons.addStretch()
        for action in (actions.CONNECT, actions.DEMO):
            button = styled(
                QPushButton(action.button), "primary" if action is actions.DEMO else None
            )
            button.clicked.connect(lambda _=False, action=action: self.invoked.emit(action))
            buttons.addWidget(button)
        buttons.addStretch()
        how = plain_text.label(_HOW)
        doctor = plain_text.label(
            "If yours is missing, run: unstick doctor", "muted", selectable=True
        )
        column = QVBoxLayout(self)
        column.setSpacing(14)
        column.addStretch(2)
        for label in (icon, heading, how):
            column.addWidget(label)
        column.addLayout(buttons)
        column.addWidget(doctor)
        column.addStretch(3)
        for label in (icon, heading, how, doctor):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
