"""What each agent's installer would do, and doing it. These calls read and write files."""

import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from unstick._install.installer import Installer, InstallError


@dataclass(frozen=True, slots=True)
class Setup:
    target: str
    label: str
    purpose: str
    state: Literal["offered", "done", "failed"]
    lines: tuple[str, ...] = ()  # the changes, or the reason for the failure
    question: str = ""  # ticking its box is the yes, so that starts unticked

    @property
    def next_step(self) -> str:
        """An installer's last line says how a running agent takes up the change."""
        return self.lines[-1] if self.lines else "Restart it to load what is installed."


def survey(installers: Mapping[str, Installer], wanted: Collection[str]) -> list[Setup]:
    """The targets that running agents want, and those whose agent is on this machine."""
    present = [name for name, each in installers.items() if any(map(shutil.which, each.programs))]
    targets = [name for name in installers if name in wanted or name in present]
    return [run(target, installers[target], dry_run=True) for target in targets]


def run(target: str, installer: Installer, *, dry_run: bool = False, agreed: bool = False) -> Setup:
    about = (target, installer.label, installer.purpose)
    question = installer.question()
    try:
        changes = installer.install_agreed() if agreed else installer.install(dry_run=dry_run)
    except InstallError as error:
        return Setup(*about, "failed", (str(error),), question)
    return Setup(*about, "offered" if dry_run and changes else "done", tuple(changes), question)
