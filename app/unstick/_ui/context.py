"""What every control needs in order to act: the rows, the backend, and somewhere to report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtWidgets import QWidget

from unstick._core.api.requests import Request, Result
from unstick._core.api.rows import OffRow
from unstick._install.desktop import DesktopInstaller
from unstick._install.installer import Installer
from unstick._store.paths import Paths
from unstick._ui.actions import Perform
from unstick._ui.frame.notices import Notice, Notices
from unstick._ui.install_advice import Advice, advise
from unstick._ui.reconnecting_backend import ReconnectingBackend
from unstick._ui.reply_box import Drafts
from unstick._ui.tasks import Tasks, finished
from unstick._ui.view_model import ViewModel


@dataclass(frozen=True, slots=True)
class Context:
    window: QWidget
    view_model: ViewModel
    backend: ReconnectingBackend
    notices: Notices
    tasks: Tasks
    paths: Paths
    installers: Mapping[str, Installer]
    perform: Perform  # an action that concerns no one session or ask
    installed: set[str] = field(default_factory=set)  # targets installed from this window
    drafts: Drafts = field(default_factory=Drafts)

    @property
    def config_path(self) -> Path:
        """The file that the supervisor reads, which in the demo is a temporary one."""
        supervisor = self.view_model.supervisor
        return Path(supervisor["config_path"]) if supervisor else self.paths.config

    async def submit(
        self, request: Request, what: str, when_done: Callable[[], object] = lambda: None
    ) -> Result:
        """Submit a request. A failure stays on show, with its reason and a way to try again.

        Trying again sends the same request, so it is bound to what was shown the first time.
        """
        self.notices.withdraw(what)
        self.notices.flash(f"{what}…", until_replaced=True)
        result = await self.backend.submit(request)
        self.notices.flash(result.message if result.done else "")
        if result.done:
            when_done()
            return result
        advice = self.advise(result.message, result.install)
        text = f"{what} was not done: {advice.text}"

        def again() -> None:
            self.tasks.start(self.submit(request, what, when_done))

        async def install(target: str) -> None:
            await self.offer_install(target)
            if target in self.installed:
                self.notices.withdraw(what)

        if target := advice.install:
            self.notices.post(
                Notice(what, text, "error", "Install…", lambda: self.tasks.start(install(target)))
            )
        else:
            self.notices.post(Notice(what, text, "error", "Try again", again))
        return result

    def advise(self, text: str, target: str | None = None) -> Advice:
        """Unstick's own words about a lack, with what an Install button beside them installs."""
        return advise(text, target, self.installers, self.installed)

    def advise_on(self, off: OffRow) -> Advice:
        return self.advise(off["reason"], off["install"])

    async def open_settings(self) -> None:
        from unstick._ui.settings.dialog import SettingsDialog

        dialog = SettingsDialog(self.backend, self.config_path, self._set_autostart, self.window)
        if await finished(dialog):
            self.notices.flash("Saved.")
        dialog.deleteLater()

    async def ask_password(self, url: str) -> None:
        from unstick._ui.settings.servers import ask_password

        await ask_password(self.backend, url, self.config_path, self.window)

    async def offer_install(self, target: str) -> None:
        if self.view_model.demo:
            self.notices.flash("The demo installs nothing.")
            return
        from unstick._ui.settings.install import offer_install

        if await offer_install(target, self.installers[target], self.window):
            self.installed.add(target)

    def _set_autostart(self, on: bool) -> None:
        if isinstance(desktop := self.installers.get("desktop"), DesktopInstaller):
            desktop.set_autostart(on)
