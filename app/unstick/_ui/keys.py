"""The list of keyboard shortcuts."""

from PySide6.QtWidgets import QGridLayout, QWidget

from unstick._ui import actions
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.confirm_dialog import Prompt

_COLUMNS: tuple[dict[str, tuple[actions.UiAction, ...]], ...] = (
    {"On the marked ask": (*actions.ON_AN_ASK, actions.SELECT), "In the details": actions.READING},
    {"On a marked card or selected row": actions.ON_A_SESSION},
    {"Moving about": actions.MOVING, "Anywhere": actions.GENERAL},
)


async def show_keys(parent: QWidget) -> None:
    prompt = Prompt(parent, actions.KEYS.label, dismiss="Close")
    grid = QGridLayout(prompt.add(QWidget()))
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(3)
    grid.setHorizontalSpacing(8)
    for column, groups in enumerate(_COLUMNS):
        row = 0
        for heading, group in groups.items():
            grid.addWidget(plain_text.label(heading, "heading"), row, 2 * column, 1, 2)
            for action in group:
                row += 1
                grid.addWidget(plain_text.label(action.shortcut, "title"), row, 2 * column)
                grid.addWidget(
                    plain_text.label(action.label.rstrip("…") + "  "), row, 2 * column + 1
                )
            row += 2
    prompt.say(
        "Tab and the arrow keys reach all else. Enter begins and sends a reply.",
        "muted",
    )
    prompt.resize(prompt.sizeHint())
    await prompt.confirmed()
