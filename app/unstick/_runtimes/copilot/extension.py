"""Add what the extension sees to what the log says, and the orders that only it knows. Pure."""

from msgspec.structs import replace

from unstick._adapters.reporting import reports as r
from unstick._adapters.reporting.orders import BaseOrder
from unstick._core.model.abilities import Ability, Unavailable
from unstick._runtimes.copilot.log import Json
from unstick._runtimes.copilot.manifest import NEVER
from unstick._runtimes.copilot.story import Actor, State

_UNSEEN = "waiting for its model"
_NO_CONSENT = Unavailable(
    "Copilot was not told to let Unstick's extension handle permission requests: "
    "restart it, and say Yes when it asks"
)
_ONE_SHOT = Unavailable("`copilot -p` exits when its turn ends")
_NO_STREAM = Unavailable("Copilot's streaming is off, so a slow answer looks like a hung one")


class Respond(BaseOrder, tag="respond"):
    """Settle a permission request, or else the dialog of a call."""

    id_of_ask: str
    permission: bool
    response: Json
    note: str = ""  # for the model, where the response has no place for it


class Note(BaseOrder, tag="note"):
    """Put this before the next prompt that Unstick sends."""

    session: str
    text: str


class Aside(BaseOrder, tag="aside"):
    """A message that waits until it would move nobody's command to the background."""

    session: str
    text: str


def lacks(head: r.Head, *, one_shot: bool, streams: bool) -> dict[Ability, Unavailable]:
    found = dict(NEVER)
    if Ability.REPLY not in head.abilities:
        found |= dict.fromkeys((Ability.REPLY, Ability.REPLY_ALWAYS), _NO_CONSENT)
    if one_shot:
        found[Ability.RETRY] = _ONE_SHOT
    if not streams:  # or Away would cancel healthy work
        found[Ability.SEE_PROGRESS] = _NO_STREAM
    return found


def merged(actor: Actor, live: r.Session | None, *, seen: bool) -> State:
    """`live` is the extension's report of this agent. `seen`: it can hear the model write."""
    state = actor.snapshot()
    state.asks = list(live.asks) if live else []
    if not (state.running and state.turn):
        state.phase = None
        return state
    step = state.steps[-1].started if state.steps else state.turn.started
    if live:
        outputs = {call.id: call.output for call in live.calls}
        state.calls = [replace(call, output=outputs.get(call.id)) for call in state.calls]
        if live.progressed and live.progressed >= max(step, state.progressed or 0):
            state.progressed, state.thinking = live.progressed, live.thinking
        if live.retry and live.retry.at >= step:
            state.retry = live.retry
    if holdup := next(iter(actor.hooks.values()), actor.compacting):
        state.phase = holdup
    elif actor.writing:
        # Just after the step's start, which would end it.
        since = max(step + 0.001, state.phase.at if state.phase else 0)
        state.phase = r.Phase("", since) if seen else r.Phase(_UNSEEN, since, visible=False)
    return state
