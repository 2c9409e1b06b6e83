"""What the scripted model does, in words that fit any agent.

A script is a list of moves, and each model request of its session takes the next one. So a
request that is retried, or made after a cancel, goes on to the following move. Past the end the
model says "done". A move may also be a function that returns one, called when its turn comes.
"""

import json
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.sax.saxutils import escape


@dataclass
class Say:
    text: str = "done"


@dataclass
class Stream:
    """Write a word every `every` seconds until `count` are written or `release` is set."""

    every: float = 0.2
    count: int | None = None
    word: str = "word "  # `{n}` in it counts up; one word for ever is a loop
    release: threading.Event = field(default_factory=threading.Event)


@dataclass
class Hang:
    """Say `after`, then send only keepalives. Once `release` is set, go on with `then`."""

    after: str = ""
    then: "Move" = field(default_factory=Say)
    keepalives: bool = True
    release: threading.Event = field(default_factory=threading.Event)


def thinking(seconds: float, then: "Move") -> Callable[[], Hang]:
    """A move that takes the model that long to begin."""

    def begin():
        hang = Hang(then=then)
        timer = threading.Timer(seconds, hang.release.set)
        timer.daemon = True
        timer.start()
        return hang

    return begin


@dataclass
class Empty:
    """A completion with no text and no call."""


@dataclass
class RateLimit:
    retry_after: int = 600


@dataclass
class HttpError:
    status: int = 400
    message: str = "the scripted provider refused"


@dataclass
class Tool:
    """Any tool, under the name and with the arguments that the agent itself uses."""

    name: str
    arguments: dict = field(default_factory=dict)
    namespace: str | None = None


@dataclass
class Shell:
    """Every bed asks before `touch` and `rm`, and runs other commands without asking."""

    command: str
    timeout: float | None = None  # seconds


@dataclass
class Read:
    path: str


@dataclass
class Write:
    """Every bed asks before it writes a file."""

    path: str
    content: str


@dataclass
class Question:
    text: str = "Which database?"
    options: tuple[str, ...] = ("SQLite", "Postgres")
    multiple: bool = False


class Subagent:
    """Start a subagent that plays `moves`, or `resume` the one with that id."""

    def __init__(self, *moves, title="helper", resume=None, background=False, arguments=None):
        self.script = Script(*moves)
        self.title = title
        self.resume = resume
        self.background = background
        self.arguments = arguments or {}  # added to the call as they are


class Together:
    """Several calls in one step."""

    def __init__(self, *calls):
        self.calls = calls


Call = Tool | Shell | Read | Write | Question | Subagent
Move = Say | Stream | Hang | Empty | RateLimit | HttpError | Call | Together


class Script:
    """The moves of one session, and the requests that its model received."""

    def __init__(self, *moves: Move | Callable[[], Move]):
        self.moves = list(moves)  # append to it to script a later turn
        self.prompt = f"Play script-{uuid.uuid4().hex[:12]}"
        self.requests: list[dict] = []
        self.hung_up = threading.Event()  # the agent closed a request before it was answered
        self.played = 0  # moves; a request that Codex repeats takes none
        self._lock = threading.Lock()

    def next_move(self, request: dict) -> Move:
        with self._lock:
            self.requests.append(request)
            if self.played == len(self.moves):
                return Say()
            move = self.moves[self.played]
            self.played += 1
        return move() if callable(move) else move

    @property
    def received(self) -> str:
        """All the text of the latest request's conversation, tool results included."""
        if not self.requests:
            return ""
        request = self.requests[-1]
        return "\n".join(strings_in(request.get("messages") or request.get("input")))

    def heard(self, text: str) -> bool:
        """Whether the latest request holds `text`, plainly or quoted inside JSON or XML."""
        received = self.received
        return any(form in received for form in (text, json.dumps(text)[1:-1], escape(text)))


def strings_in(value) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []
