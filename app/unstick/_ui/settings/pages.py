"""The pages of the settings dialog that are forms over the config file."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from unstick._core.api import figures
from unstick._core.model.config import Config, Policy
from unstick._store.values import parse_dollars
from unstick._ui import wording
from unstick._ui.settings.fields import Amount, Choice, Duration, Field, Lines, Switch
from unstick._ui.settings.tables import ModelLimits, Rules, ToolLimits
from unstick._ui.widgets.plain_text import label

_DEFAULT = Config()
_LIMITS = {
    "step": ("Step", "one model request and its tool calls"),
    "subagent": ("Subagent", "a subagent that its parent waits for"),
    "turn": ("Turn", "from a prompt until the session is idle"),
    "stall": (
        "Stall",
        "silence before it needs you; a command at a prompt is then stopped, if enforced",
    ),
    "grace": ("Grace", "the least time left to work that was running when contact began"),
}
_COUNTED = {
    "tokens": "with those of its subagents",
    "subagents": "started in all, at any depth",
    "repeats": "rounds of one loop",
}


class Page(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.fields: list[Field] = []
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(18, 14, 18, 4)
        self.column.setSpacing(10)

    def note(self, text: str) -> None:
        self.column.addWidget(label(text, "muted", wrap=True))

    def form(self, *rows: tuple[Duration | Amount | Choice, str]) -> None:
        """Each field between its name and a hint."""
        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        grid.setVerticalSpacing(6)
        grid.setColumnStretch(2, 1)
        self.column.addLayout(grid)
        for number, (field, hint) in enumerate(rows):
            name = label(field.widget.accessibleName())
            name.setBuddy(field.widget)
            field.widget.setAccessibleDescription(hint)
            grid.addWidget(name, number, 0)
            grid.addWidget(field.widget, number, 1, 1, 1 if hint else 2)
            if hint:
                grid.addWidget(label(hint, "muted", wrap=True), number, 2)
            self.fields.append(field)

    def add(self, field: Switch | Lines | Rules, stretch: int = 0) -> None:
        self.column.addWidget(field.widget, stretch)
        self.fields.append(field)


def limits_page(config: Config) -> Page:
    page, limits = Page(), config.limits
    page.note("Write durations like 90s, 5m or 1h30m. 0 means no limit.")
    durations = [
        (Duration(name, ("limits", key), getattr(limits, key), getattr(_DEFAULT.limits, key)), hint)
        for key, (name, hint) in _LIMITS.items()
    ]
    attempts = Amount(
        "Attempts", ("retry", "attempts"), config.retry.attempts, _DEFAULT.retry.attempts
    )
    page.form(*durations, (attempts, "tries in all for a step that keeps running out of time"))
    renew = "Count Step and Subagent from the last progress, and not from their start"
    page.add(Switch(renew, ("limits", "renew"), limits.renew))
    tools, models = ToolLimits(limits.tools), ModelLimits(limits.models)
    side_by_side = QHBoxLayout()
    side_by_side.setSpacing(14)
    page.column.addLayout(side_by_side, 1)
    side_by_side.addWidget(tools.widget, 1)
    side_by_side.addWidget(models.widget, 2)
    page.fields += [tools, models]
    return page


def policy_choice(name: str, section: str, policy: Policy) -> Choice:
    captions = {value: figures.sentence(words) for value, words in wording.POLICIES.items()}
    return Choice(name, (section, "policy"), policy.value, captions)


def budgets_page(config: Config) -> Page:
    page, budget = Page(), config.budget
    page.note(
        "A budget is for one run: a session’s work from your prompt to its end, with its "
        "subagents and retries. Write amounts like $20 or 5M. 0 means no budget."
    )
    cost = Amount("Dollars", ("budget", "cost"), budget.cost, parse=parse_dollars)
    counts = [
        (Amount(key.capitalize(), ("budget", key), getattr(budget, key)), hint)
        for key, hint in _COUNTED.items()
    ]
    page.form((cost, "estimated from tokens where the agent reports no cost"), *counts)
    page.note("At 80% a run needs you. With enforcement on, it is stopped at its budget.")
    page.column.addSpacing(6)
    page.column.addWidget(label("A provider’s usage limit", "title"))
    go_on = "When it resets, prompt the session once to go on"
    page.add(Switch(go_on, ("retry", "after_reset"), config.retry.after_reset))
    page.column.addStretch()
    return page


def away_page(config: Config, policy: Choice) -> Page:
    page, away = Page(), config.away
    page.note("What Away turns on until you are back.")
    page.add(Switch("Enforce deadlines and budgets", ("away", "enforce"), away.enforce))
    wait = Duration(
        "Wait for my phone", ("away", "ask_wait"), away.ask_wait, _DEFAULT.away.ask_wait
    )
    repeats = Amount("Stop a loop after", ("away", "repeats"), away.repeats, _DEFAULT.away.repeats)
    page.form(
        (policy, ""),
        (wait, "before that choice applies, if the phone may allow asks"),
        (repeats, "rounds, unless a budget sets Repeats; it is told at half of that. 0 stops none"),
    )
    page.column.addStretch()
    return page


def rules_page(config: Config, rules: Sequence[Mapping[str, Any]], policy: Choice) -> Page:
    page = Page()
    page.add(Rules(rules, config.asks.rules), 1)
    page.note(
        "The last rule that matches wins. A chained command is allowed only if each of its parts "
        "is. Rules approve once, never always, and they answer no questions. In an exact "
        "pattern, * and ? are ordinary characters."
    )
    timeout = Duration("Reject if unanswered for", ("asks", "timeout"), config.asks.timeout, 0)
    page.form((policy, ""), (timeout, "0 waits for as long as it takes"))
    return page


def notifications_page(config: Config, start_at_login: QWidget, phone: Page) -> Page:
    page, notify = Page(), config.notify
    page.column.addWidget(label("On this desktop", "title"))
    desktop = Switch(
        "Notify me of asks, stalls, failures and deadlines about to end work",
        ("notify", "desktop"),
        notify.desktop,
    )
    finished = Switch("Also when a run finishes", ("notify", "finished"), notify.finished)
    finished.widget.setEnabled(notify.desktop)
    desktop.widget.toggled.connect(finished.widget.setEnabled)
    page.add(desktop)
    page.add(finished)
    page.column.addWidget(start_at_login)
    page.column.addSpacing(6)
    phone.column.setContentsMargins(0, 0, 0, 6)
    page.column.addWidget(phone)
    page.fields += phone.fields
    page.column.addWidget(label("Through other services", "title"))
    page.note(
        "An ask or stall that nobody handles goes to these Apprise URLs, one to a line. "
        "They are saved in the config file, with any token that they hold."
    )
    if find_spec("apprise") is None:
        missing = "This needs Apprise: install Unstick with its “away” extra."
        page.column.addWidget(label(missing, "warning", wrap=True))
    urls = Lines("Away URLs", ("notify", "urls"), notify.urls, "ntfys://ntfy.example.org/topic")
    urls.widget.setMaximumHeight(page.fontMetrics().height() * 5)
    page.add(urls)
    after = Duration("Send after", ("notify", "after"), notify.after, _DEFAULT.notify.after)
    page.form((after, "how long it goes unhandled first"))
    page.add(
        Switch(
            "Include commands, paths and session titles",
            ("notify", "include_commands"),
            notify.include_commands,
        )
    )
    return page
