"""The foot of the window: the agents, what Unstick does by itself, and today's spend."""

import time
from collections import Counter

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QSizePolicy

from unstick._core.api import figures
from unstick._core.api.awake import awake_words
from unstick._core.api.rows import CONNECTING, SpendRow
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.view_model import Tally, ViewModel
from unstick._ui.widgets import plain_text, state_icons
from unstick._ui.widgets.pane_heading import flat_button

CHECK_IS_LATE = 60.0


class Footer(QFrame):
    invoked = Signal(object)  # an UiAction

    def __init__(self, passing: QLabel) -> None:
        super().__init__()
        self.setObjectName("footer")
        self._mark: tuple[Tally, str] | None = None
        self._health = flat_button()
        self._health.setToolTip(actions.CONNECT.hint)
        self._health.clicked.connect(lambda: self.invoked.emit(actions.CONNECT))
        self._checked = plain_text.label(role="muted")
        self._today = plain_text.label(role="muted")
        self._modes = plain_text.label(role="warning")
        passing.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        passing.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        row = QHBoxLayout(self)
        row.setContentsMargins(2, 2, 6, 1)
        row.addWidget(self._health)
        row.addWidget(self._checked)
        row.addWidget(passing, 1)
        row.addWidget(self._modes)
        row.addWidget(self._today)
        self._pages: dict[UiAction, QPushButton] = {}
        for action in (actions.BACK, actions.REPORT, actions.HISTORY):
            self._pages[action] = flat_button(action.label)
        self._pages[actions.BACK].setText("Back to sessions")
        keys = flat_button("?", actions.KEYS.hint)
        for action, button in (*self._pages.items(), (actions.KEYS, keys)):
            button.clicked.connect(lambda _=False, action=action: self.invoked.emit(action))
            row.addWidget(button)
        self.set_page(None)

    def set_page(self, page: UiAction | None) -> None:
        """`page` opened what is shown in place of the sessions."""
        for action, button in self._pages.items():
            button.setVisible(page is not None if action is actions.BACK else action is not page)

    def sync(self, view_model: ViewModel, now: float) -> None:
        live = view_model.live(now)
        kind, text = _health(view_model) if live else ("unknown", "Agents unknown")
        self._health.setText(f" {text}")
        self._health.setAccessibleName(text)
        if (mark := (kind, state_icons.colour_of(kind).name())) != self._mark:
            self._mark = mark
            self._health.setIcon(state_icons.mark_icon(kind))
        checks = [s["checked_at"] for s in view_model.running_servers if s["health"] == "connected"]
        oldest = min(filter(None, checks), default=None) if live else None
        unchecked = now - (oldest or now)
        late = unchecked >= CHECK_IS_LATE
        self._checked.setText(f"checked {wording.age(unchecked)} ago" if late else "")
        if view_model.supervisor:
            text, whole = spent_today(view_model.supervisor["today"])
            self._today.setText(text)
            self._today.setToolTip(whole)
        self._modes.setText(_modes(view_model, now))
        away = view_model.supervisor["away"] if view_model.supervisor else None
        self._modes.setToolTip(awake_words(away) if away else "")


def spent_today(today: SpendRow) -> tuple[str, str]:
    """In short and in full. A cost that no agent reported is never shown as nothing."""
    runs, unknown = today["runs"], today["runs_without_cost"]
    if not runs:
        return "", ""
    tokens = figures.counted(today["tokens"], "token")
    whole = f"Since midnight: {figures.counted(runs, 'run')} and {tokens}."
    if today["cost_estimated"]:
        whole += " Part of the cost is estimated from tokens (~)."
    if unknown:
        whole += f" The cost of {figures.counted(unknown, 'run')} is not known."
    return figures.today(today), whole


def _health(view_model: ViewModel) -> tuple[Tally, str]:
    counts = Counter(
        CONNECTING if s["problem"] == CONNECTING else s["health"]
        for s in view_model.running_servers
    )
    if not counts:
        return "unknown", "No agent"
    if counts.keys() == {"connected"}:
        return "idle", f"{figures.counted(counts['connected'], 'agent')} connected"
    told = ", ".join(f"{n} {health}" for health, n in sorted(counts.items()))
    return "waiting" if counts.keys() <= {
        "connected",
        CONNECTING,
    } else "stalled", f"Agents: {told}"


def _modes(view_model: ViewModel, now: float) -> str:
    if not (supervisor := view_model.supervisor):
        return ""
    policy = supervisor["policy"]
    modes = [] if policy == "prompt" else [f"asks: {wording.POLICIES.get(policy, policy)}"]
    if (away := supervisor["away"]) and away["awake"]:
        modes.append("kept awake" if away["awake"] == "held" else "may sleep")
    if (until := supervisor["snoozed_until"] or 0) > now:
        modes.append(time.strftime("snoozed until %H:%M", time.localtime(until)))
    return " · ".join(modes)
