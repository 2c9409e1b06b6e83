"""Below the last card: that all is well, or why Unstick cannot tell."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from unstick._core.api import figures
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.state_icons import Mark
from unstick._ui.widgets.theme import styled

MAX_REASONS = 5


class Verdict(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: object = None
        self._mark = Mark("idle", 32)
        self._heading = plain_text.label(role="title", wrap=True)
        self._reasons = plain_text.label(role="muted", wrap=True)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(24, 10, 16, 14)
        self._column.addStretch()
        self._column.addWidget(self._mark, 0, Qt.AlignmentFlag.AlignHCenter)
        for label in (self._heading, self._reasons):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self._column.addWidget(label)
        self._column.addStretch(3)

    def set(self, needs: int, filtered_out: int, blind_spots: list[str]) -> None:
        if (shown := (needs > 0, filtered_out, blind_spots)) == self._shown:
            return
        self._shown = shown
        reasons = blind_spots[:MAX_REASONS]
        if more := len(blind_spots) - len(reasons):
            reasons.append(f"And {more:,} more.")
        if filtered_out:
            reasons.append(f"The filter hides {figures.counted(filtered_out, 'card')}.")
        if blind_spots:
            heading = (
                "There may be more than this" if needs else "Unstick cannot tell that all is well"
            )
        else:
            heading = "" if needs else "All is well"
        self._mark.set_kind("unknown" if blind_spots else "idle")
        self._mark.setVisible(not needs)
        styled(self._heading, "warning" if needs else "title").setText(heading)
        self._heading.setVisible(bool(heading))
        self._reasons.setText("\n".join(reasons) or ("" if needs else "Nothing needs you."))
        self._column.setStretch(0, 0 if needs else 2)
        self.setVisible(bool(heading or reasons))
