"""Tell work that goes round in circles from work that only looks alike.

A turn keeps one `Trail`, and `update` tells it what the model does. A loop is a cycle of up to
six calls that comes round with the same arguments and the same results, or text that repeats
itself. A changed result, another call in between or a pause between checks is no loop.
docs/causes.md states the rules for users.
"""

import json
import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from unstick._core.model.events import CallKind
from unstick._core.text import unstyled

NAMED_AT = 5  # rounds
LONGEST_CYCLE = 6  # calls
PAUSE = 1.0  # seconds of deliberate waiting that make a round a check, and not a repeat
TEXT_ROUND = 500  # characters; a shorter phrase must fill this many to count as one round
LONGEST_PASSAGE = 4_000  # characters
_COMPARED = 4_000  # characters at each end of a result
_NO_ARGUMENTS = 1  # the fingerprint of a call that was given none

# What a model may vary in a shell call without changing what runs.
_ASIDES = frozenset({"description", "justification", "timeout", "timeout_ms", "yield_time_ms"})
_SLEEPS = re.compile(r"\bsleep[ (]+(?:0*[1-9]|0?\.[5-9])")  # for half a second or more
_WAITING_COMMAND = re.compile(r"\b(?:sleep|wait|watch|setTimeout)\b|\btail -\w*f")
_WAITING_TOOL = re.compile(r"sleep|wait|poll|output|stdin", re.IGNORECASE)
_NOISE = re.compile(
    r"""
      \b\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d[\d:.,]*Z?                  # a timestamp
    | \b\d+:\d\d[:.][\d:.,]+                                     # a time of day, or a stopwatch
    | \b(?:\d+[hm]\ ?){0,2}\d+(?:[.,]\d+)?\ ?(?:[nµum]?s|secs?|(?:milli)?seconds?)\b  # a duration
    | \b(?:duration|elapsed|time|took)(?:_ms)?["':=\ ]+[\d.]+
    | \b\d+\.\d+\ \w+/s\b                                       # a rate
    | \b0x[0-9a-f]{6,}                                           # a memory address
    | \b(?:pid|process|seed|chunk\ id)["':=\ ]+[0-9a-f]+\b | \(node:\d+\) | ==\d+==
    | \(\d+\)\ panicked                                         # Rust's thread id
    | /tmp\.?\w{6,} | /pytest-\d+ | /go-build\d+                 # a temporary name
    """,
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Loop:
    what: Literal["calls", "hook", "text"]  # hook: a Stop hook sends each answer back
    labels: tuple[str, ...]  # the calls of one round, the hook's reason, or the repeated text
    rounds: int
    since: float  # when it first repeated itself; nothing after that was progress


class _Act(NamedTuple):
    call: int
    result: int
    label: str
    paused: bool = False
    hook: bool = False


def fingerprint(tool: str, kind: CallKind, arguments: Mapping[str, object]) -> int:
    """Equal for calls that do the same."""
    if kind is CallKind.SHELL:
        arguments = {name: value for name, value in arguments.items() if name not in _ASIDES}
    if not arguments:
        return _NO_ARGUMENTS
    return hash((tool, json.dumps(arguments, sort_keys=True, default=str)))


class Trail:
    """What a turn has lately done."""

    __slots__ = ("_acts", "_ended", "_step", "_streaks", "_text", "novelties")

    def __init__(self) -> None:
        self.novelties = 0  # calls that differed from the one before
        self._acts: deque[_Act] = deque(maxlen=LONGEST_CYCLE)
        # By length of cycle: how many acts running equalled the one a cycle before, and since when.
        self._streaks: dict[int, tuple[int, float]] = {}
        self._text = _Text()
        self._step, self._ended = 0, 0.0

    @property
    def latest(self) -> int:
        """Equal for trails whose last call and result are."""
        return hash(self._acts[-1][:2]) if self._acts else 0

    def called(
        self,
        fingerprint: int,
        kind: CallKind,
        label: str,
        result: str,
        *,
        step: int,
        started: float,
        ended: float,
        slept: bool = False,
    ) -> None:
        """A call has returned. Its `fingerprint` is 0 if its arguments are not known.

        `slept` says that its processes were seen to sleep or poll.
        """
        # With no model request since the last call, the gap was the program's own pause.
        rested = step == self._step and started - self._ended >= PAUSE
        paused = rested or slept or _waits(kind, label, ended - started)
        self._step, self._ended = step, ended
        if not fingerprint or (fingerprint == _NO_ARGUMENTS and not result.strip()):
            self._acts.clear()  # nothing shows that it was the same as any other
        self._add(_Act(fingerprint, _gist(result), label, paused), ended)

    def sent_back(self, reason: str, at: float) -> None:
        """A Stop hook refused to let the turn end."""
        self._add(_Act(0, _gist(reason), reason, hook=True), at)

    def wrote(self, text: str, at: float) -> None:
        self._text.add(text, at)

    def loop(self, running: Iterable[int] = ()) -> Loop | None:
        """What it repeats, from the second round on. `running` are its calls' fingerprints."""
        running = set(running)
        found = [] if running else [self._text.loop()]
        found += (self._cycle(length, running) for length in self._streaks)
        return max(filter(None, found), key=lambda loop: loop.rounds, default=None)

    def _add(self, act: _Act, at: float) -> None:
        before, self._streaks = self._streaks, {}
        for length, earlier in enumerate(reversed(self._acts), 1):
            if earlier[:2] == act[:2] and (act.call != _NO_ARGUMENTS or earlier.label == act.label):
                count, since = before.get(length, (0, at))
                self._streaks[length] = count + 1, since
        self.novelties += 1 not in self._streaks
        if act.paused:
            self._streaks = {}
        self._acts.append(act)
        self._text = _Text()

    def _cycle(self, length: int, running: set[int]) -> Loop | None:
        count, since = self._streaks[length]
        acts = list(self._acts)[-length:]
        if count < length or running - {0, *(act.call for act in acts)}:  # it has moved on
            return None
        turned = count % length  # so that a cycle is told in one order all the way round
        acts = acts[-turned:] + acts[:-turned] if turned else acts
        if hooks := tuple(act.label for act in acts if act.hook):
            return Loop("hook", hooks[:1], count // length + 1, since)
        return Loop("calls", tuple(act.label for act in acts), count // length + 1, since)


class _Text:
    """How far back the text since the last call has been one passage, over and over."""

    __slots__ = ("_fresh", "_passage", "_run", "_since", "_tail")

    def __init__(self) -> None:
        self._fresh = self._tail = self._passage = ""
        self._run, self._since = 0, 0.0

    def add(self, text: str, at: float) -> None:
        self._fresh += text
        if len(self._fresh) >= TEXT_ROUND:
            whole = len(self._fresh) - len(self._fresh) % TEXT_ROUND
            for start in range(0, whole, TEXT_ROUND):
                self._compare(self._fresh[start : start + TEXT_ROUND], at)
            self._fresh = self._fresh[whole:]

    def _compare(self, block: str, at: float) -> None:
        text = self._tail + block
        earlier = text.rfind(block, 0, len(text) - 1)
        period = len(self._tail) - earlier if earlier >= 0 else 0
        if period and period == len(self._passage):
            self._run += TEXT_ROUND
        else:
            self._passage = text[-period:] if period else ""
            self._run, self._since = TEXT_ROUND + max(period, TEXT_ROUND), at
        self._tail = text[-LONGEST_PASSAGE:]

    def loop(self) -> Loop | None:
        rounds = self._run // max(len(self._passage), TEXT_ROUND)
        # Rows of zeros, rules and padding are data, which may well be this regular.
        if rounds < 2 or not any(map(str.isalpha, self._passage)):
            return None
        return Loop("text", (self._passage.strip(),), rounds, self._since)


def _waits(kind: CallKind, label: str, lasted: float) -> bool:
    """Whether a call was a pause. A slow test is none, though it takes as long."""
    if kind is CallKind.SHELL:
        return bool(_SLEEPS.search(label) or (lasted >= PAUSE and _WAITING_COMMAND.search(label)))
    if kind is CallKind.OTHER:
        return lasted >= PAUSE and bool(_WAITING_TOOL.search(label.partition(" ")[0]))
    return kind is CallKind.WAIT and lasted >= PAUSE


def _gist(result: str) -> int:
    """A hash of a result without what varies and means nothing. Other numbers may be progress."""
    if len(result) <= 2 * _COMPARED:
        gist = _NOISE.sub("", unstyled(result))
        # Where nothing else is left, as with `date` or `mktemp`, that was the answer itself.
        return hash(gist if any(map(str.isalnum, gist.replace("/tmp", ""))) else result)
    # Cleaning megabytes would hold up the supervisor, so the middle must match as it is.
    head = result.rfind("\n", 0, _COMPARED) + 1
    tail = max(result.find("\n", -_COMPARED), len(result) - _COMPARED)
    return hash((_gist(result[:head] + result[tail:]), result[head:tail]))
