"""Make a standing rule from an ask, pending or past."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QRadioButton, QWidget

from unstick._core.api import figures
from unstick._core.api.requests import AddRules, ReloadConfig
from unstick._core.api.rows import AskRow
from unstick._core.approval import drafts
from unstick._core.approval.subjects import Call, kind_of
from unstick._core.model.asks import AskKind
from unstick._core.model.config import Policy, Rule
from unstick._core.text import one_line, visible
from unstick._store.config_edit import add_rules
from unstick._store.config_file import ConfigError
from unstick._ui.context import Context
from unstick._ui.inbox.approval_prompt import ApprovalPrompt
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import mono_font

MAX_PATTERNS = 20
MAX_PATTERN = 2000


async def make_rule(context: Context, row: AskRow) -> bool:
    """Offer a rule for a pending ask. True if one was saved."""
    call = Call(
        kind_of(row["permission"], AskKind(row["subject"]), row["command"]),
        row["permission"],
        row["directory"],
        row["command"],
        tuple(row["patterns"]),
        tuple(row["paths"]),
        row["acts_in"],
        beyond_text=row["beyond_text"],
        truncated=row["truncated"],
        reserved=row["reserved"],
        repo=row["repo"],
    )
    return await _offer(context, call, context.window, row["host"])


async def make_rule_for(
    context: Context,
    permission: str,
    directory: str,
    *,
    command: str = "",
    patterns: Sequence[str] = (),
    host: str | None = None,
    parent: QWidget | None = None,
) -> bool:
    """Offer a rule for an ask that is over, from a session in `directory`."""
    kind = kind_of(permission, command=command)
    call = Call(kind, permission, directory, command, tuple(patterns))
    return await _offer(context, call, parent or context.window, host)


async def _offer(context: Context, call: Call, parent: QWidget, host: str | None) -> bool:
    prompt = _RulePrompt(parent, call)
    if host:
        prompt.say(f"It is saved on {host}, where it applies.", "muted")

    def save() -> None:
        if not (rules := prompt.rules()):
            raise ValueError("Give at least one pattern.")
        try:
            if not host:
                add_rules(context.config_path, rules)
        except ConfigError as error:
            raise ValueError(f"Not saved. {error}") from error

    prompt.check = save
    if not await prompt.confirmed():
        return False
    if host:
        return (await context.submit(AddRules(tuple(prompt.rules()), host), "Save the rule")).done
    await context.submit(ReloadConfig(), "Apply the new rule")
    return True


class _RulePrompt(ApprovalPrompt):
    def __init__(self, parent: QWidget, call: Call) -> None:
        self._call, self._permission = call, drafts.permission_for(call)
        heading = f"Make a rule for {one_line(self._permission, 60)} asks"
        super().__init__(parent, heading, "Save rule")
        # Each line of a script must not become a rule of its own, and none covers unseen text.
        self._offered = {
            visible(text[:MAX_PATTERN]).replace("\n", "⟨U+000A⟩").strip(): text[:MAX_PATTERN]
            for text in drafts.patterns_for(call)[:MAX_PATTERNS]
        }
        self.say(
            "One pattern a line, matched exactly. To widen one, type * for any text, "
            "or ? for one character.",
            "muted",
        )
        self._patterns = QPlainTextEdit(tabChangesFocus=True)
        self.must_show(self._patterns)
        self._patterns.setObjectName("field")
        self._patterns.setAccessibleName("Patterns")
        self._patterns.setFont(mono_font())
        self._patterns.setFixedHeight(self._patterns.fontMetrics().lineSpacing() * 4 + 14)
        self._patterns.setPlainText("\n".join(self._offered))
        self._wide = self.add(QCheckBox("Treat the ask's own * and ? as wildcards too"))
        self._wide.setChecked(drafts.has_no_text(call))
        self._wide.setVisible(not self._wide.isChecked() and any(map(_wildcards, self._offered)))
        self._allow = self.add(QRadioButton("Allow what matches, without asking"))
        self.add(QRadioButton("Reject what matches"))
        self._allow.setChecked(True)
        only_here = plain_text.caption(f"Only in {figures.project(call.project)}")
        self._here = self.add(QCheckBox(only_here))
        self._here.setToolTip(plain_text.tooltip(call.project))
        self._here.setChecked(bool(call.project))
        self._here.setEnabled(bool(call.project))
        name = one_line(call.repo["name"], 60) if call.repo else ""
        everywhere = plain_text.caption(f"And in the rest of {name}, with all its worktrees")
        self._repository = self.add(QCheckBox(everywhere))
        self._repository.setVisible(call.repo is not None)
        self._here.toggled.connect(self._repository.setEnabled)
        self._reach = self.add(plain_text.label(wrap=True, selectable=True))
        self.say("It goes last in the config, so it wins, and it applies to waiting asks.", "muted")
        self._patterns.textChanged.connect(self._show_reach)
        for choice in (self._wide, self._allow, self._here, self._repository):
            choice.toggled.connect(self._show_reach)
        self._show_reach()

    def rules(self) -> list[Rule]:
        action = Policy.ALLOW if self._allow.isChecked() else Policy.DENY
        directory = self._call.project if self._here.isChecked() else None
        repository = None
        if directory and self._call.repo and self._repository.isChecked():
            directory, repository = None, self._call.repo["root"]
        typed = (line.strip() for line in self._patterns.toPlainText().split("\n"))
        lines = list(dict.fromkeys(filter(None, typed)))
        replaced = [line for line in self._offered if line not in lines]
        widened = [line for line in lines if line not in self._offered and _widens(line, replaced)]
        return [
            Rule(
                self._permission,
                action,
                self._offered.get(line, line.replace("⟨U+000A⟩", "\n")),
                directory,
                exact=not (self._wide.isChecked() or line in widened),
                repository=repository,
            )
            for line in lines
        ]

    def _show_reach(self) -> None:
        self._reach.setText("\n".join(drafts.reach(self._call, self.rules())))


def _widens(line: str, replaced: list[str]) -> bool:
    """Correcting `rm *.pyc` does not widen it. Typing one more wildcard does."""
    words = set(line.split())
    origin = max(replaced, key=lambda old: len(words.intersection(old.split())), default="")
    return _wildcards(line) > _wildcards(origin)


def _wildcards(line: str) -> int:
    return line.count("*") + line.count("?")
