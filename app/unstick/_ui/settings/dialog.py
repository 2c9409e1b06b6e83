"""The settings dialog. It edits the config file, and writes only the keys that were changed."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)
from tomlkit import TOMLDocument

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.requests import ReloadConfig
from unstick._core.model.config import Config, Policy
from unstick._install.autostart import autostart_enabled
from unstick._install.installer import InstallError
from unstick._store.config_edit import edit_config, rules_in
from unstick._store.config_file import ConfigError, parse_config, read_text
from unstick._ui.away.policy_prompt import WIDTH, PolicyChange
from unstick._ui.settings.fields import Field, FieldError
from unstick._ui.settings.pages import (
    Page,
    away_page,
    budgets_page,
    limits_page,
    notifications_page,
    policy_choice,
    rules_page,
)
from unstick._ui.settings.phone_page import PhonePage
from unstick._ui.tasks import Tasks
from unstick._ui.widgets.plain_text import ElidedLabel, label
from unstick._ui.widgets.theme import styled

PageName = Literal["limits", "rules", "budgets", "away", "notifications"]


class SettingsDialog(QDialog):
    """Accepted once the changes are saved and in force."""

    def __init__(
        self,
        backend: Backend,
        config_path: Path,
        set_autostart: Callable[[bool], None],
        parent: QWidget | None = None,
        page: PageName = "limits",
    ) -> None:
        super().__init__(parent)
        self._backend, self._path = backend, config_path
        self._set_autostart = set_autostart
        self._tasks = Tasks(self)
        self.setWindowTitle("Unstick settings")
        self.setAccessibleName("Settings")
        self.resize(780, min(640, max(480, parent.height() - 20)) if parent else 480)

        unreadable = ""
        try:
            text = read_text(config_path)
            config = parse_config(text, config_path)
        except ConfigError as error:
            config, text, unreadable = Config(), "", f"Mend the config file first. {error}"

        self._started_at_login = autostart_enabled()
        self._at_login = QCheckBox("Start Unstick at login, in the tray")
        self._at_login.setChecked(self._started_at_login)
        self._at_login.setEnabled(False)  # until this is known not to be the demo
        self._policy = policy_choice("If no rule matches", "asks", config.asks.policy)
        self._away_policy = policy_choice("Asks that no rule matches", "away", config.away.policy)
        pages: dict[PageName, Page] = {
            "limits": limits_page(config),
            "rules": rules_page(config, rules_in(text), self._policy),
            "budgets": budgets_page(config),
            "away": away_page(config, self._away_policy),
            "notifications": notifications_page(
                config, self._at_login, PhonePage(backend, config, config_path)
            ),
        }
        self._fields = [field for each in pages.values() for field in each.fields]
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Settings pages")
        for name, widget in pages.items():
            scroll = QScrollArea(widgetResizable=True)
            scroll.setFrameShape(QFrame.Shape.NoFrame)
            scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            scroll.setWidget(widget)
            self.tabs.addTab(scroll, name.capitalize())
        self.tabs.setCurrentIndex(list(pages).index(page))

        self._problem = label(role="error", wrap=True, selectable=True)
        self._problem.setContentsMargins(18, 0, 18, 0)
        self._where = ElidedLabel(str(config_path), "muted", Qt.TextElideMode.ElideMiddle)
        buttons = QDialogButtonBox(self)
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self._save = buttons.addButton("Save", QDialogButtonBox.ButtonRole.AcceptRole)
        styled(self._save, "primary").setDefault(True)
        buttons.accepted.connect(lambda: self._tasks.start(self._save_and_close()))
        buttons.rejected.connect(self.reject)

        foot = QHBoxLayout()
        foot.setContentsMargins(18, 0, 18, 0)
        foot.addWidget(self._where, 1)
        foot.addWidget(buttons)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 6, 0, 14)
        column.setSpacing(8)
        column.addWidget(self.tabs, 1)
        column.addWidget(self._problem)
        column.addLayout(foot)
        self._complain(unreadable)
        self.tabs.setEnabled(not unreadable)
        self._save.setEnabled(not unreadable)
        self.tabs.setFocus()
        self._tasks.start(self._check_for_demo())

    async def _check_for_demo(self) -> None:
        try:
            demo = (await self._backend.snapshot())["supervisor"]["demo"]
        except BackendError as error:
            self._complain(str(error))
            return
        self._at_login.setEnabled(not demo)
        if demo:
            self._where.setText("These settings are the demo’s, and end with it.")

    async def _save_and_close(self) -> None:
        self._save.setFocus()  # ends the edit of a table's cell
        changed = [field for field in self._fields if field.changed()]

        def write(document: TOMLDocument) -> None:
            for field in changed:
                field.write(document)

        try:
            if not await self._policy_is_confirmed(changed):
                return
            if self._at_login.isChecked() != self._started_at_login:
                self._set_autostart(self._at_login.isChecked())
                self._started_at_login = self._at_login.isChecked()
            if changed:
                edit_config(self._path, write)
        except FieldError as error:
            self._complain(str(error))
            pages = (self.tabs.widget(number) for number in range(self.tabs.count()))
            self.tabs.setCurrentWidget(next(p for p in pages if p and p.isAncestorOf(error.widget)))
            error.widget.setFocus()
            return
        except (BackendError, ConfigError, InstallError) as error:
            self._complain(f"Not saved. {error}")
            return
        self._fields = []  # written: a second Save only asks for the reload again
        self.tabs.setEnabled(False)
        try:
            result = await self._backend.submit(ReloadConfig(), "window")
            problem = "" if result.done else result.message
        except BackendError as error:
            problem = str(error)
        if problem:
            self._complain(f"Saved, but not yet in force: {problem}")
        else:
            self.accept()

    async def _policy_is_confirmed(self, changed: list[Field]) -> bool:
        """Saving a policy answers the asks that are waiting, so they are shown first."""
        if self._policy not in changed and self._away_policy not in changed:
            return True
        snapshot = await self._backend.snapshot()
        in_force = self._away_policy if snapshot["supervisor"]["away"] else self._policy
        if in_force not in changed or in_force.value == Policy.PROMPT:
            return True
        return await PolicyChange(self, self._backend, snapshot, in_force.value).confirmed(WIDTH)

    def _complain(self, problem: str) -> None:
        self._problem.setText(problem)
        self._problem.setVisible(bool(problem))
