"""The top of the window: the counts, the filter, the enforcement switch and Away."""

from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QPushButton, QSizePolicy, QWidget

from unstick._ui import actions, wording
from unstick._ui.view_model import PRESSING, Tally, ViewModel
from unstick._ui.widgets import plain_text, state_icons
from unstick._ui.widgets.pane_heading import flat_button
from unstick._ui.widgets.theme import styled


class Header(QWidget):
    invoked = Signal(object)  # an UiAction

    def __init__(self) -> None:
        super().__init__()
        self._demo = plain_text.label("Demo")
        self._demo.setObjectName("badge")
        self._demo.setToolTip("These agents are simulated. Nothing here touches your own.")
        self._demo.hide()
        self.summary = Summary()
        self.filter = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter sessions and cards")
        self.filter.setToolTip(actions.FILTER.hint)
        self.filter.setFixedWidth(self.fontMetrics().averageCharWidth() * 16)
        self.enforce = _Switch("Enforce")
        self.enforce.setObjectName("switch")
        self.enforce.setAccessibleName(actions.ENFORCE.label)
        self.enforce.setToolTip(
            f"End what passes its deadline or budget ({actions.ENFORCE.shortcut})"
        )
        self.enforce.clicked.connect(lambda: self.invoked.emit(actions.ENFORCE))
        self._away_action = actions.AWAY
        self.away = QPushButton(actions.AWAY.label)
        self.away.setToolTip(actions.AWAY.hint)
        self.away.clicked.connect(lambda: self.invoked.emit(self._away_action))
        self.menu = flat_button("☰", actions.MAIN_MENU.label)
        self.menu.clicked.connect(lambda: self.invoked.emit(actions.MAIN_MENU))
        row = QHBoxLayout(self)
        row.setContentsMargins(8, 6, 4, 4)
        row.setSpacing(8)
        for widget in (self._demo, self.summary, self.filter, self.enforce, self.away, self.menu):
            row.addWidget(widget)

    def sync(self, view_model: ViewModel, counts: dict[Tally, int], now: float) -> None:
        live, supervisor = view_model.live(now), view_model.supervisor
        self._demo.setVisible(view_model.demo)
        self.enforce.setEnabled(live)
        self.enforce.setChecked(bool(supervisor and supervisor["enforce"]))
        away = supervisor["away"] if supervisor else None
        self._away_action = actions.COME_BACK if away else actions.AWAY
        text = f"{wording.away(away)} · {actions.COME_BACK.label}" if away else actions.AWAY.label
        styled(self.away, "primary" if away else None).setText(text)
        self.away.setEnabled(live)
        if live:
            self.summary.set(counts, wording.summary(counts))
        else:
            self.summary.set({}, "Starting…" if view_model.starting else "Not supervising")


class _Switch(QCheckBox):
    def nextCheckState(self) -> None:
        """It shows what the supervisor does, so a click alone does not flip it."""


class Summary(QWidget):
    """The counts, most urgent first. Those that do not fit lose their words, then go."""

    picked = Signal(str)  # a Tally

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[Tally, int] = {}
        self._buttons: dict[Tally, QPushButton] = {}
        self._otherwise = plain_text.label(role="muted")
        self._otherwise.setParent(self)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def set(self, counts: dict[Tally, int], text: str) -> None:
        if text != self.accessibleName():
            self._counts = counts
            self.setAccessibleName(text)
            self._otherwise.setText("" if counts else text)
            self._arrange()

    def _button(self, kind: Tally) -> QPushButton:
        if kind not in self._buttons:
            button = self._buttons[kind] = flat_button()
            button.setObjectName("count")
            button.setProperty("pressing", kind in PRESSING)
            button.setParent(self)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setIcon(state_icons.mark_icon(kind))
            button.clicked.connect(partial(self._clicked, kind))
        return self._buttons[kind]

    def _clicked(self, kind: Tally, _checked: bool = False) -> None:
        self.picked.emit(kind)

    def _arrange(self) -> None:
        self._otherwise.setGeometry(self.rect().adjusted(4, 0, 0, 0))
        self._otherwise.setVisible(not self._counts)
        shown = {kind: self._button(kind) for kind in self._counts}
        for kind, button in shown.items():
            words = wording.tallied(kind, self._counts[kind])
            button.setText(f" {words}")  # a style sheet has no gap between an icon and its text
            button.setAccessibleName(words)
            button.setToolTip(f"{words}: click to go there")
        for kind in reversed(shown):
            if sum(button.sizeHint().width() for button in shown.values()) > self.width():
                shown[kind].setText(f" {self._counts[kind]:,}")
        left = 0
        for button in shown.values():
            button.setGeometry(left, 0, button.sizeHint().width(), self.height())
            left += button.width()
            button.setVisible(left <= self.width())
        for kind in self._buttons.keys() - shown.keys():
            self._buttons[kind].hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange):
            for kind, button in self._buttons.items():
                button.setIcon(state_icons.mark_icon(kind))
