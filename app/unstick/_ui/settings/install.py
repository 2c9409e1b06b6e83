"""Offer to install a plugin, showing first what it would change."""

import asyncio

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from unstick._install.installer import Installer, InstallError
from unstick._ui.widgets.confirm_dialog import Prompt
from unstick._ui.widgets.theme import mono_font, styled


async def offer_install(target: str, installer: Installer, parent: QWidget) -> bool:
    """Whether it was installed. Success and failure are both told here."""
    try:
        changes = await asyncio.to_thread(installer.install, dry_run=True)
        offer = Prompt(parent, f"Install: {installer.label}", "Install", dismiss="Not now")
        offer.say(installer.purpose)
        offer.add(_listing("What it will change", changes), 1)
        if question := installer.question():
            offer.say(question)
        offer.say(f"To undo it, run: unstick uninstall {target}", "muted")
        if not await offer.confirmed():
            return False
        install = installer.install_agreed if question else installer.install
        changes = await asyncio.to_thread(install)
    except InstallError as error:
        failure = Prompt(parent, f"Not installed: {installer.label}", dismiss="Close")
        failure.say(str(error), "error")
        await failure.confirmed()
        return False
    done = Prompt(parent, f"Installed: {installer.label}", dismiss="Close")
    done.add(_listing("What was changed", changes), 1)
    await done.confirmed()
    return True


def _listing(name: str, changes: list[str]) -> QPlainTextEdit:
    text = "\n".join(changes) or "Nothing: it is up to date."
    box = styled(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "code")
    box.setPlainText(text)
    box.setAccessibleName(name)
    box.setFont(mono_font())
    box.setMaximumHeight(box.fontMetrics().lineSpacing() * 10)
    return box
