"""What a runtime's folder declares about itself, as `MANIFEST` in its `manifest.py`.

Every command loads all manifests, so one must import next to nothing. Code is named as
`"module:attribute"`, relative to the folder, and loaded on use.
"""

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


@dataclass(frozen=True, slots=True)
class Manifest:
    package: str  # the folder's `__package__`
    name: str  # its install target, and the <name> of /v1/agents/<name>/… on the control socket
    runtimes: tuple[Runtime, ...]  # each with what it lacks when nothing is installed
    source: str  # a `Source`, made with the `Paths`
    installer: str = ""  # an `Installer`, made with the `Paths` and any switches
    rank: int = 100  # lower comes first in lists, and gets a URL that several sources could take
    tested: Mapping[str, str] = field(default_factory=dict)  # the version, by runtime name
    version_parts: int = 2  # how many leading numbers of a version must equal the tested one's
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

    def version_notice(self, runtime: Runtime, version: str) -> str:
        """A standing warning for a version that was not tested; otherwise empty."""
        tested, parts = self.tested.get(runtime.name), self.version_parts
        if not tested or version.split(".")[:parts] == tested.split(".")[:parts]:
            return ""
        return f"{runtime.label} {version or 'of unknown version'} is untested (tested: {tested})"
