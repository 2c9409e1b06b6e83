"""What the operating system shows of a quiet command, and of an agent's own process.

The process sampler finds these, and only for a command whose whole tree of processes is quiet.
Where a signal is hidden a field is empty, or there is no `Blocker` at all: nothing is guessed.
docs/causes.md says how each is recognised.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Input:
    """It waits for someone to type. Its prompt, if any, is the end of the command's output."""

    program: str  # "vim"
    what: Literal["", "editor", "pager", "password"] = ""


@dataclass(frozen=True, slots=True)
class Lock:
    """It waits for a file lock that another process holds."""

    program: str
    file: str = ""
    holder_pid: int | None = None
    holder_command: str = ""
    holder_session: str | None = None  # if the holder belongs to a command of a watched session
    served: bool = False  # the holder is at work


@dataclass(frozen=True, slots=True)
class Network:
    program: str
    address: str  # "127.0.0.1:5432"
    connecting: bool = False  # otherwise it is connected, and waits for an answer
    unheard: bool = False  # the other end has not taken the connection, or what was sent on it
    served: bool = False  # the other end is a process on this machine, and is at work


@dataclass(frozen=True, slots=True)
class Serving:
    """It listens, and nobody is asking it anything."""

    program: str
    port: int
    alone: bool = True  # otherwise the command also runs something that may end, as after `&`


@dataclass(frozen=True, slots=True)
class Watching:
    """It waits for files to change."""

    program: str
    alone: bool = True  # as for `Serving`


@dataclass(frozen=True, slots=True)
class Sleeping:
    until: float | None = None  # when it wakes, if that can be told


@dataclass(frozen=True, slots=True)
class Polling:
    """It sleeps, looks at something briefly, and sleeps again."""


@dataclass(frozen=True, slots=True)
class MaybeTimer:
    """It looks the same whether it waits on a timer or for ever, as a test that listens does."""


Blocker = Input | Lock | Network | Serving | Watching | Sleeping | Polling | MaybeTimer


@dataclass(frozen=True, slots=True)
class Halt:
    """An agent's own process is stopped, as by Ctrl+Z, or one of its threads never rests.

    A spinning agent is frozen only if it has also answered nothing meanwhile.
    """

    how: Literal["stopped", "spinning"]
    pid: int
    since: float
