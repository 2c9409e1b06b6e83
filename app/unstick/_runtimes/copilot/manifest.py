"""What Unstick can do with Copilot CLI: with no extension, only watch."""

import os
from pathlib import Path

from unstick._adapters.manifest import InstallSwitch, Manifest
from unstick._core.model.abilities import Ability, Runtime, Unavailable

NEVER = {
    Ability.SUBAGENT_TIMEOUT: Unavailable("Copilot's subagents take no timeout"),
    Ability.EXTEND_COMMAND: Unavailable("Copilot moves a slow command to the background"),
}
NOT_INSTALLED = Unavailable("the extension would allow it (unstick install copilot)", "copilot")


def lacks_without_extension(why: Unavailable) -> dict[Ability, Unavailable]:
    return {each: why for each in Ability if each is not Ability.SEE_PROGRESS} | NEVER


COPILOT = Runtime("copilot", "Copilot CLI", lacks_without_extension(NOT_INSTALLED))

MANIFEST = Manifest(
    __package__,
    "copilot",
    (COPILOT,),
    source="source:CopilotSource",
    installer="install:CopilotInstaller",
    rank=65,
    tested={COPILOT.name: "1.0.102"},
    program="copilot",
    folder_variables=("COPILOT_HOME",),
    switches=(
        InstallSwitch(
            "experimental",
            "experimental",
            "turn on Copilot's experimental setting, which its extensions need, without asking.",
        ),
    ),
)


def config_folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser().absolute()


def extension_folder(config: Path) -> Path:
    return config / "extensions" / "unstick"
