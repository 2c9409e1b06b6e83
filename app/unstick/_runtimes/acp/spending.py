"""What one session has spent while it ran through a proxy.

An agent gives its cost as a total for the session's whole life, and only with new spending. So
after an editor reopens a session, the first total is its past and its new turn together. To take
them apart, the proxy keeps each session's figures in a small file. Where that cannot be trusted,
the first total is left out, and Unstick estimates that turn from its tokens.
"""

import json
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from unstick_client._record import Json

_KINDS = ("input", "output", "cache_read", "cache_write")
_FORGOTTEN_AFTER = 90 * 86_400


class Spending:
    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._cost: float | None = None
        self._usage = [0, 0, 0, 0]
        self._agents_cost: float | None = 0.0  # its latest total; None: not known
        self._agents_usage = [0, 0, 0, 0]  # likewise, of an agent that gives running totals

    @property
    def totals(self) -> Json:
        """As the reporting protocol takes them."""
        usage = dict(zip(_KINDS, self._usage, strict=True))
        tokens = {"tokens": sum(self._usage), "usage": usage} if any(self._usage) else {}
        return tokens | {"cost": self._cost}

    def reopen(self, last_prompt: str) -> None:
        """`last_prompt` is the one that the agent replayed. Any other was made elsewhere."""
        self._agents_cost = None
        with suppress(OSError, ValueError):
            match json.loads(self._file.read_bytes()) if self._file else None:
                case [
                    str(prompt),
                    float(theirs),
                    float(cost),
                    [int(), int(), int(), int()] as used,
                ]:
                    self._cost, self._usage = cost or None, list(used)
                    if last_prompt and prompt == _digest(last_prompt):
                        self._agents_cost = theirs

    def save(self, last_prompt: str) -> None:
        if not self._file or not (self._cost or any(self._usage)):
            return
        known = "" if self._agents_cost is None else _digest(last_prompt)
        figures = [known, self._agents_cost or 0.0, self._cost or 0.0, self._usage]
        with suppress(OSError):  # it costs no more than an estimate
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._file.exists():
                for old in self._file.parent.iterdir():
                    if time.time() - old.stat().st_mtime > _FORGOTTEN_AFTER:
                        old.unlink()
            self._file.write_text(json.dumps(figures))

    def count_cost(self, total: float) -> None:
        if (before := self._agents_cost) is not None:
            more = total - before if total >= before else total  # or it counts from 0 again
            self._cost = (self._cost or 0.0) + more
        self._agents_cost = float(total)

    def count_tokens(self, given: Json, *, running_total: bool) -> None:
        more = usage = _by_kind(given)
        if running_total:
            if sum(usage) >= sum(self._agents_usage):
                more = [max(0, a - b) for a, b in zip(usage, self._agents_usage, strict=True)]
            self._agents_usage = usage
        self._usage = [a + b for a, b in zip(self._usage, more, strict=True)]


def file_for(folder: Path, agent: str, session: str) -> Path:
    return folder / f"{_digest(f'{agent} {session}')}.json"


def _by_kind(given: Json) -> list[int]:
    """Agents differ on whether input includes cached tokens, and output thinking. The sum tells."""
    total, input, output, read, written = (
        count if isinstance(count := given.get(f"{name}Tokens"), int) and 0 < count < 2**40 else 0
        for name in ("total", "input", "output", "cachedRead", "cachedWrite")
    )
    if not (input or output):
        return [total, 0, 0, 0]
    if total < input + output + read + written:
        input = max(0, input - read - written)
    return [input, max(output, total - input - read - written), read, written]


def _digest(text: str) -> str:
    return sha256(text.strip().encode(errors="replace")).hexdigest()[:32]
