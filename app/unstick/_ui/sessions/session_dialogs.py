"""The dialogs that ask before an action on a session. Each gives a request, or None.

A request is bound to `row`, which is the session as it was shown when the person began.
"""

import math
import time

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFormLayout, QLineEdit, QRadioButton, QWidget

from unstick._core.api import cause_words, need_text
from unstick._core.api.requests import (
    Cancel,
    Extend,
    RaiseBudget,
    RetrySession,
    SendMessage,
    SetPolicy,
    StopCommand,
)
from unstick._core.api.rows import BudgetName, SessionRow
from unstick._core.model import causes
from unstick._core.model.config import Policy
from unstick._core.text import one_line
from unstick._ui import wording
from unstick._ui.inbox.code import CodeBox
from unstick._ui.reply_box import Editor
from unstick._ui.sessions.row_text import NEARLY_SPENT
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.confirm_dialog import Prompt

_POLICIES = {
    None: "As the settings say",
    Policy.PROMPT: "Ask me",
    Policy.ALLOW: "Allow each one, once",
    Policy.DENY: "Reject them",
}
_UNITS: dict[BudgetName, str] = {
    "cost": "Dollars",
    "tokens": "Tokens",
    "subagents": "Subagents",
    "repeats": "Repeats",
}


def _name(row: SessionRow) -> str:
    return f"“{wording.title(row, 80)}”"


def _prompt(
    window: QWidget, row: SessionRow, heading: str, verb: str, *, dangerous: bool = False
) -> Prompt:
    prompt = Prompt(window, heading, verb, dangerous=dangerous)
    prompt.say(wording.origin(row), "muted")
    return prompt


async def _with_words(prompt: Prompt, field: str) -> str | None:
    text = prompt.field(f"{field} for the model (optional)")
    return text.text().strip() if await prompt.confirmed() else None


async def cancel(window: QWidget, row: SessionRow) -> Cancel | None:
    verb = f"Cancel {'subagent' if row['parent_id'] else 'turn'}"
    prompt = _prompt(window, row, f"Cancel {_name(row)}?", verb, dangerous=True)
    prompt.say(
        "It stops, with any subagents of its own. Its parent is told and goes on."
        if row["parent_id"]
        else "Its turn stops, with any subagents. The conversation is kept."
    )
    reason = await _with_words(prompt, "Reason")
    return None if reason is None else Cancel(row["id"], reason, row["turn"])


async def _with_written_words(prompt: Prompt, written: str) -> str | None:
    """They are written already, and can be changed."""
    prompt.say("What the model is told:", "muted")
    editor = prompt.add(Editor("What the model is told"))
    editor.setPlainText(written)
    editor.moveCursor(QTextCursor.MoveOperation.End)
    editor.submitted.connect(prompt.press_go)
    editor.setFocus()

    def check() -> None:
        if not editor.text().strip():
            raise ValueError("Write what the model should be told.")

    prompt.check = check
    return editor.text().strip() if await prompt.confirmed() else None


async def stop_command(window: QWidget, row: SessionRow) -> StopCommand | None:
    cause = row["cause"]
    blocked = cause if causes.is_command(cause) and row["state"] == "stalled" else None
    verb = "Stop and tell it" if blocked else "Stop command"
    prompt = _prompt(window, row, f"Stop command in {_name(row)}?", verb, dangerous=True)
    if command := blocked["command"] if blocked else row["command"]:
        prompt.add(CodeBox("The command", command, max_lines=6))
    prompt.say(
        "Only the command stops. The model gets its output so far and goes on."
        if row["running"]
        else "The command has outlived its turn. Only it stops."
    )
    if blocked:
        words = await _with_written_words(prompt, cause_words.for_model(blocked, time.time()))
        return StopCommand(row["id"], call=blocked["call"], message=words) if words else None
    reason = await _with_words(prompt, "Reason")
    return None if reason is None else StopCommand(row["id"], reason, row["call"])


async def tell(window: QWidget, row: SessionRow) -> SendMessage | None:
    prompt = _prompt(window, row, f"Tell {_name(row)} that it is in a loop?", "Tell it")
    prompt.say("Nothing is cancelled.")
    written = cause_words.for_model(row["cause"], time.time()) if row["cause"] else ""
    words = await _with_written_words(prompt, written)
    return SendMessage(row["id"], words, row["turn"]) if words else None


def retry_effect(row: SessionRow) -> str:
    if row["cause"] and row["cause"]["kind"] == "context_full":
        return "Its context is compacted, and it is prompted to go on."
    if not row["running"] and row["state"] == "stalled" and causes.is_command(row["cause"]):
        return "The command that hangs in the background is stopped, and it is prompted to go on."
    if not row["running"]:
        return "Nothing is cancelled. It is prompted to go on."
    if row["parent_id"] and not row["background"]:
        return "This subagent is cancelled, and its parent is told to try it again."
    return "What it is doing now is cancelled, and it is prompted to go on."


async def retry(window: QWidget, row: SessionRow) -> RetrySession | None:
    prompt = _prompt(window, row, f"Retry {_name(row)}?", "Retry")
    prompt.say(retry_effect(row))
    message = await _with_words(prompt, "Message")
    if message is None:
        return None
    return RetrySession(row["id"], message, row["turn"], row["running"])


async def extend_by(window: QWidget, row: SessionRow) -> Extend | None:
    from unstick._store.config_file import parse_duration

    def seconds() -> float:
        if (parsed := parse_duration(text.text())) <= 0:
            raise ValueError("Give a duration longer than zero, such as 10m.")
        return parsed

    prompt = _prompt(window, row, f"Extend {_name(row)}", "Extend")
    if row["deadline"]:
        prompt.say(need_text.limit_words(row["deadline"]), "muted")
    text = prompt.field("By how long? For example 90s, 10m or 1h30m")
    prompt.check = seconds
    return Extend(row["id"], seconds(), row["turn"]) if await prompt.confirmed() else None


async def set_policy(window: QWidget, row: SessionRow) -> SetPolicy | None:
    prompt = _prompt(window, row, f"Asks from {_name(row)} and its subagents", "Set policy")
    prompt.say("For asks that no rule matches, including those waiting now.", "muted")
    choices = {policy: prompt.add(QRadioButton(text)) for policy, text in _POLICIES.items()}
    now = choices[Policy(row["policy"]) if row["policy"] else None]
    now.setChecked(True)
    now.setFocus()
    if not await prompt.confirmed():
        return None
    return SetPolicy(row["id"], next(p for p, radio in choices.items() if radio.isChecked()))


async def raise_budget(window: QWidget, row: SessionRow) -> RaiseBudget | None:
    prompt = _prompt(window, row, f"Raise the budget of {_name(row)}", "Raise")
    prompt.say("New totals, for this run only. 0 lifts a budget.", "muted")
    form = QFormLayout(prompt.add(QWidget()))
    form.setContentsMargins(0, 0, 0, 0)
    fields: dict[BudgetName, QLineEdit] = {}
    for budget in row["budgets"]:
        name, limit = budget["name"], budget["limit"]
        if budget is row["budgets"][0] or wording.used(budget) >= NEARLY_SPENT:
            limit = 2 * max(limit, budget["used"])
        field = fields[name] = QLineEdit(f"{limit:.2f}" if name == "cost" else f"{limit:.0f}")
        field.setAccessibleName(_UNITS[name])
        form.addRow(_UNITS[name], field)
        form.addRow("", plain_text.label(need_text.budget_use(budget), "muted", wrap=True))
    first = next(iter(fields.values()))
    first.setFocus()
    first.selectAll()

    def request() -> RaiseBudget:
        edited = {name: _total(name, field.text()) for name, field in fields.items()}
        for budget in row["budgets"]:
            if edited[budget["name"]] == budget["limit"]:
                del edited[budget["name"]]
            elif 0 < edited[budget["name"]] <= budget["used"]:
                raise ValueError(f"{_UNITS[budget['name']]}: that much is used already.")
        if not edited:
            raise ValueError("Change at least one total.")
        whole = {name: int(total) for name, total in edited.items()}
        counts = whole.get("tokens"), whole.get("subagents"), whole.get("repeats")
        return RaiseBudget(row["id"], edited.get("cost"), *counts, row["turn"])

    prompt.check = request
    return request() if await prompt.confirmed() else None


def _total(name: BudgetName, text: str) -> float:
    try:
        total = float(text.strip().removeprefix("$")) if name == "cost" else int(text)
    except ValueError:
        total = -1
    if not 0 <= total < math.inf:
        example = "12.50" if name == "cost" else "20"
        raise ValueError(f"{_UNITS[name]}: “{one_line(text, 40)}” is not a number like {example}.")
    return total
