"""What the reading process finds. The supervisor loads this, so it imports no git library."""

from dataclasses import dataclass, field

from unstick._core.api.rows import RepoRow


class UnreadableError(Exception):
    """The repository cannot be read; the message says why."""


@dataclass(frozen=True, slots=True)
class Checkout:
    repo: RepoRow
    head_file: str  # it changes whenever the branch does


@dataclass(frozen=True, slots=True)
class Version:
    """One file at one moment."""

    id: str  # equal ids mean equal content
    mode: int
    content: bytes | None = None  # of a file that git does not hold, unless it was too large


@dataclass(frozen=True, slots=True)
class Start:
    """A checkout as it was when a run began."""

    at: float
    base: str | None  # None: there was no commit yet
    uncommitted: dict[str, Version | None] = field(default_factory=dict)  # None: deleted
    overtaken: bool = False  # a file had changed again before it could be read
