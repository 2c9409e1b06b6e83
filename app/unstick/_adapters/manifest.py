"""What a runtime's folder declares about itself, as `MANIFEST` in its `manifest.py`.

Every command loads all manifests, so one must import next to nothing. Code is named as
`"module:attribute"`, relative to the folder, and loaded on use.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from unstick._core.model.abilities import Ability, Runtime


@dataclass(frozen=True, slots=True)
class WaitKeys:
    """Where in an MCP call's `_meta` the agent names the calling session and call."""

    session: str = ""
    call: str = ""
    sandbox: str = ""  # code that turns `_meta` into the command that enters the agent's sandbox


@dataclass(frozen=True, slots=True)
class InstallSwitch:
    """A `--name/--no-name` option of `unstick install`; the installer takes it as `keyword`."""

    name: str
    keyword: str
    help: str
    gains: frozenset[Ability] = frozenset()

    def arguments(self, target: str) -> str:
        """Those of `unstick install` that turn it on, as a lack's `install` gives them."""
        return f"{target} --{self.name}"


@dataclass(frozen=True, slots=True)
class Manifest:
    package: str  # the folder's `__package__`
    name: str  # its install target, and the <name> of /v1/agents/<name>/… on the control socket
    runtimes: tuple[Runtime, ...]  # each with what it lacks when nothing is installed
    source: str  # a `Source`, made with the `Paths`
    installer: str = ""  # an `Installer`, made with the `Paths` and any switches
    rank: int = 100  # lower comes first in lists, and gets a URL that several sources could take
    tested: Mapping[str, str] = field(default_factory=dict)  # the version, by runtime name
    oldest: Mapping[str, str] = field(default_factory=dict)  # seen to work; else the tested one
    program: str = ""  # the agent's command, which `doctor` runs with --version
    process_names: tuple[str, ...] = ()  # the starts of the process names that `find` wants
    schemes: tuple[str, ...] = ()  # the URL schemes that a person may name for it
    password_variables: tuple[str, ...] = ()
    folder_variables: tuple[str, ...] = ()  # those that move the agent's files
    wait_keys: WaitKeys = WaitKeys()
    switches: tuple[InstallSwitch, ...] = ()
    commands: Mapping[str, str] = field(default_factory=dict)  # click commands, by name

    def load(self, reference: str) -> Any:
        module, _, attribute = reference.partition(":")
        return getattr(import_module(f"{self.package}.{module}"), attribute)

    def too_old(self, runtime: Runtime, version: str) -> str:
        """Empty unless the version is before the oldest that was seen to work."""
        oldest = self.oldest.get(runtime.name) or self.tested.get(runtime.name, "")
        if not _is_before(version, oldest):
            return ""
        return (
            f"{runtime.label} {version} is too old: the oldest that Unstick is known to work with "
            f"is {oldest}. Update {runtime.label}, and restart it"
        )

    def version_notice(self, runtime: Runtime, version: str, *, puzzled: bool = False) -> str:
        """A standing warning, or empty. `puzzled`: the agent did something not understood."""
        tested = self.tested.get(runtime.name, "")
        if puzzled and _is_before(tested, version):
            return (
                f"{runtime.label} {version} is newer than the tested {tested}, and Unstick does "
                "not understand all that it does: update Unstick"
            )
        return self.too_old(runtime, version)

    def runtime_at(self, version: str) -> Runtime:
        """The runtime whose tested version has the same first number; otherwise the first."""
        major = _numbers(version)[:1]
        same = (r for r in self.runtimes if _numbers(self.tested.get(r.name, ""))[:1] == major)
        return next(same, self.runtimes[0])


def _numbers(version: str) -> list[int]:
    """Empty if it is not known. Builds from source call themselves 0.0.0."""
    found = re.match(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version)
    numbers = [int(part) for part in found.groups()] if found else []
    return numbers if any(numbers) else []


def _is_before(one: str, other: str) -> bool:
    return [] < _numbers(one) < _numbers(other)
