"""What the supervisor needs from a runtime: a `Source` finds servers and opens `Connection`s.

The supervisor owns retries, backoff, polling, the journal and waiting for effects. A
connection does one thing once, and raises a `RuntimeFaultError` whose message names the cause
and never holds a password.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unstick._adapters.manifest import Manifest
from unstick._core.api.changes import Changes
from unstick._core.api.conversation import Conversation
from unstick._core.model.events import Event, Poll
from unstick._core.model.orders import Order, SessionRef
from unstick._platform.processes import Candidate as Candidate

Emit = Callable[[Event], None]

MAX_EVENT_BYTES = 32 * 2**20  # a larger event or answer is refused, not held in memory
TOO_LARGE = f"sent a message of more than {MAX_EVENT_BYTES // 2**20} MiB"


class RuntimeFaultError(Exception):
    """The server could not be reached or did not answer properly. Trying again may help."""


class UnauthorizedError(RuntimeFaultError):
    """The server wants a password, or a different one."""


class RefusedError(RuntimeFaultError):
    """The server understood and said no, or cannot do this. Trying again will not help."""

    def __init__(self, reason: str, install: str | None = None) -> None:
        super().__init__(reason)
        self.install = install  # as in `Unavailable`


def cannot(order: Order) -> RefusedError:
    """The refusal of an order that a runtime has no way to carry out."""
    return RefusedError(f"this runtime cannot carry out a {type(order).__name__} order")


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where a server is. The URL is its identity: the same URL is the same server."""

    url: str  # http(s)://host:port, or unix:/path, or any scheme of a source's own
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    pid: int | None = None  # known to be this user's process on this machine


@dataclass(frozen=True, slots=True)
class Unreachable:
    """An agent that is running but offers no way in."""

    label: str
    pid: int
    directory: str
    advice: str
    install: str | None = None


@dataclass(frozen=True, slots=True)
class Scope:
    """What the supervisor believes as it asks for a poll."""

    running: Mapping[str, SessionRef]  # tell how each of these ended, if it has
    lively: frozenset[str]  # the stream has just shown these working: they may go `unread`
    first: bool  # nothing was read yet on this connection: add recently finished sessions
    # These wait for their models, as a recent poll confirmed. They may go `unread` too, unless a
    # cheaper request shows a change.
    confirmed: frozenset[str] = frozenset()


class Connection(ABC):
    """One period of contact with one server."""

    @abstractmethod
    async def listen(self, emit: Emit) -> None:
        """Subscribe, emit `ServerSeen`, then emit events until contact is lost."""

    @abstractmethod
    async def read(self, scope: Scope) -> Poll:
        """Read the present. A list that failed is an error or `unread`, never an empty list."""

    async def aclose(self) -> None:  # noqa: B027 - not every connection holds something
        """Release what the connection holds."""

    async def perform(self, order: Order) -> bool:
        """Carry out one order. False if it came too late: the ask was no longer pending."""
        raise cannot(order)

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        """About `limit` messages: the newest, or those before a page whose `earlier` is `before`.

        None if the runtime has no way to read them. Slow reading belongs on a thread.
        """
        return None


class Source(ABC):
    """Finds and connects to the servers of one family of runtimes."""

    manifest: Manifest
    finds_without_discovery = False  # it looks at no process, so `--no-discover` leaves it on
    changed: Callable[[], None] = staticmethod(lambda: None)  # has `find` called now

    @abstractmethod
    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint | Unreachable]:
        """List what is running now. Called every two seconds, so it must be cheap.

        A server that is no longer listed leaves once its connection is lost.
        """

    @abstractmethod
    async def connect(self, endpoint: Endpoint) -> Connection:
        """Check what is at `endpoint` and return a connection to it."""

    @property
    def process_names(self) -> tuple[str, ...]:
        """The starts of the names of the processes that `wants` is asked about."""
        return self.manifest.process_names

    def wants(self, candidate: Candidate) -> bool:
        """Whether `find` is to be given it. A process that no source wants is seldom read again."""
        return True

    def recognizes(self, url: str) -> bool:
        """Whether a URL that a person named is surely this source's, if others share its scheme."""
        return False

    async def stored_conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        """As `Connection.conversation`, from what an agent that is out of reach left on disk."""
        return None

    def staged_changes(self, session: str, directory: str) -> Changes | None:
        """For agents that only pretend to work: their changes, with the `repo` for their rows."""
        return None

    async def receive(self, route: str, body: Any, pid: int | None) -> Any:
        """Answer the JSON that a plugin in process `pid` posted; the answer may be held back.

        Cancelled if the plugin hangs up first.
        """
        raise RefusedError(f"no route {route}")

    async def aclose(self) -> None:  # noqa: B027 - not every source holds something
        """Release what the source holds."""
