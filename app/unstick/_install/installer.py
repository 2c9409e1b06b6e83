"""What every install target offers the command line, the window and `doctor`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, ValidationError, convert

from unstick._platform.this_program import own_command as own_command


class InstallError(Exception):
    """The message names the cause and the fix. The person's files are as they were."""


@dataclass(frozen=True, slots=True)
class Status:
    state: Literal["installed", "outdated", "missing"]
    detail: str = ""
    blocked: str = ""  # a setting of the agent keeps it from working; installing will not help


@dataclass(frozen=True, slots=True)
class Origin:
    """How an installed plugin starts the wait tool, which tells the Unstick that installed it."""

    command: Annotated[list[str], Meta(min_length=2)]
    environment: dict[str, str]


def origin_from(command: object, environment: object) -> Origin | None:
    """None if the values, read from a file that a person may have edited, are not one."""
    try:
        return convert({"command": command, "environment": environment}, Origin)
    except ValidationError:
        return None


class Installer(ABC):
    """Both directions are repeatable. Each returns a line per change, for the person to read."""

    label: str
    purpose: str  # one sentence: what installing gives
    reload: str = ""  # one sentence: how a running agent comes by an update
    programs: tuple[str, ...] = ()  # the agent's commands; one on the PATH means that it is here

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def install(self, *, dry_run: bool = False) -> list[str]: ...

    @abstractmethod
    def uninstall(self) -> list[str]: ...

    def update(self) -> list[str]:
        """Bring what is installed up to date, and add nothing that a person should choose."""
        return self.install()

    def question(self) -> str:
        """What to ask the person first, if anything. Only `install_agreed` does that part."""
        return ""

    def install_agreed(self) -> list[str]:
        """Install, after a yes to the `question`."""
        return self.install()

    def origin(self) -> Origin | None:
        """None if it does not say who installed it. It is then never updated unasked."""
        return None
