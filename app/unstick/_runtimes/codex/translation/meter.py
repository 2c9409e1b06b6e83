"""Add up what one thread has spent, from the running totals that Codex gives after each step.

Those totals are not the thread's own spending. A fork's begin with its parent's. And when the
context is full, Codex 0.177 sets each kind to 0 and their sum to the size of the context.
"""

from bisect import bisect_right

from unstick._core.model.events import SessionSeen
from unstick._core.model.spending import Usage
from unstick._runtimes.codex.schema import Tokens, TokenUsage


class Meter:
    def __init__(self) -> None:
        self._totals: list[tuple[float | None, Usage]] = [(None, Usage())]  # after each step
        self._given: Usage | None = None  # Codex's latest total

    def count(self, news: TokenUsage, at: float) -> None:
        given = _usage(news.total)
        if self._given is None:
            more = list(_usage(news.last).counts)
        else:
            more = [a - b for a, b in zip(given.counts, self._given.counts, strict=True)]
        if min(more) >= 0 or given == Usage():  # otherwise it is old news
            self._given = given
        if min(more) >= 0 and any(more):
            sums = map(sum, zip(self._totals[-1][1].counts, more, strict=True))
            self._totals.append((at, Usage(*sums)))

    def until(self, session: str, moment: float) -> SessionSeen:
        after = bisect_right(self._totals, moment, key=lambda total: total[0] or 0)
        at, usage = self._totals[after - 1]
        return SessionSeen(session, tokens=sum(usage.counts), usage=usage, spent_at=at)


def _usage(tokens: Tokens) -> Usage:
    read, written = tokens.cached_input_tokens, tokens.cache_write_input_tokens
    return Usage(max(0, tokens.input_tokens - read - written), tokens.output_tokens, read, written)
