"""Quitting ends supervision, so a person who relies on it is asked first."""

import os

from PySide6.QtWidgets import QWidget

from unstick._ui.view_model import ViewModel
from unstick._ui.widgets.confirm_dialog import Prompt


def what_would_lapse(view_model: ViewModel) -> str:
    """Empty if nothing would, as when the window is attached to `unstick watch`."""
    supervisor = view_model.supervisor
    if not supervisor or supervisor["pid"] != os.getpid() or supervisor["demo"]:
        return ""
    if supervisor["away"]:
        return "Away is on. If you quit, no ask is answered and nothing that hangs is stopped."
    automatic = supervisor["enforce"] or supervisor["policy"] != "prompt"
    if automatic and any(row["running"] for row in view_model.sessions.values()):
        return "Agents are at work. If you quit, no deadline or policy will apply to them."
    return ""


async def confirm_quit(parent: QWidget, lapse: str) -> bool:
    prompt = Prompt(parent, "Quit Unstick?", "Quit", dangerous=True, dismiss="Stay")
    prompt.say(lapse)
    prompt.say("To supervise without a window, run: unstick watch", "muted")
    return await prompt.confirmed()
