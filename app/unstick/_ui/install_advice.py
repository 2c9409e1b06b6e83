"""Advice to run `unstick install`: which button goes with it, and what to say once it is done."""

from collections.abc import Mapping
from dataclasses import dataclass

from unstick._install.installer import Installer


@dataclass(frozen=True, slots=True)
class Advice:
    text: str
    install: str | None  # the target for an Install button


def advise(
    text: str, target: str | None, installers: Mapping[str, Installer], done: set[str]
) -> Advice:
    """`target` is the `install` of a row or result, and `done` holds those just installed."""
    if target is None:
        return Advice(text, None)
    try:
        installer = installers[target]
    except KeyError:
        return Advice(text, None)
    if target in done:
        return Advice(f"{installer.label} is set up now. Restart the agent to load that.", None)
    return Advice(text, target)
