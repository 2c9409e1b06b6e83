"""Tell what a turn that Unstick did not watch has spent, request by request."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from unstick._core.model.events import SessionEvent, SessionSeen, TurnStarted
from unstick._core.model.spending import Usage


class Spent(NamedTuple):
    """By one model request."""

    at: float
    model: str | None
    cost: float
    usage: Usage


def totals_since(seen: SessionSeen, began: float, requests: Sequence[Spent]) -> list[SessionSeen]:
    """The totals that the session had at `began`, and then after each later request."""
    cost, usage = seen.cost or 0.0, seen.usage or Usage()

    def totals(at: float, model: str | None) -> SessionSeen:
        tokens = sum(usage.counts)
        return replace(seen, model=model, cost=cost, tokens=tokens, usage=usage, spent_at=at)

    later = []
    for request in reversed([each for each in requests if each.at >= began]):
        later.append(totals(request.at, request.model))
        cost, usage = max(0.0, cost - request.cost), usage.beyond(request.usage)
    return [totals(began, seen.model), *reversed(later)]


def itemised(replay: Sequence[SessionEvent], requests: Sequence[Spent]) -> list[SessionEvent]:
    """`replay`, with what its turn has spent told apart from what came before."""
    match replay:
        case [SessionSeen(usage=Usage()) as seen, TurnStarted(at=float(began)) as turn, *rest]:
            totals = totals_since(seen, began, requests)
            before = totals[0].cost or 0.0, totals[0].tokens or 0
            return [*totals, seen, replace(turn, spent_before=before), *rest]
    return list(replay)
