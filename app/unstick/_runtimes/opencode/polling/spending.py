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


def itemised(replay: Sequence[SessionEvent], requests: Sequence[Spent]) -> list[SessionEvent]:
    """`replay`, with the totals that its session had before its turn and after each request."""
    match replay:
        case [SessionSeen(usage=Usage() as usage) as seen, TurnStarted() as turn, *rest] if turn.at:
            began, cost = turn.at, seen.cost or 0.0
        case _:
            return list(replay)

    def totals(at: float, model: str | None) -> SessionSeen:
        return replace(
            seen, model=model, cost=cost, tokens=sum(usage.counts), usage=usage, spent_at=at
        )

    later = []
    for request in reversed([each for each in requests if each.at >= began]):
        later.append(totals(request.at, request.model))
        cost, usage = max(0.0, cost - request.cost), usage.beyond(request.usage)
    turn = replace(turn, spent_before=(cost, sum(usage.counts)))
    return [totals(began, seen.model), *reversed(later), seen, turn, *rest]
