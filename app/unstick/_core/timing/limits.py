"""Which configured limit applies to a model or a call."""

from dataclasses import dataclass, replace

from unstick._core.approval.wildcards import last_match
from unstick._core.model.config import Limits
from unstick._core.model.events import CallKind
from unstick._core.model.state import Call


@dataclass(frozen=True, slots=True)
class Limit:
    seconds: float  # 0: none
    source: str  # the config key, or the argument, that set it


GIVEN = "the call's timeout argument"


def for_model(limits: Limits, model: str) -> Limits:
    if limits.models and (found := last_match(limits.models, [model])):
        return replace(limits, **found[1])  # type: ignore[arg-type]
    return limits


def named(limits: Limits, model: str, name: str) -> Limit:
    """The step, subagent or turn limit for this model."""
    if limits.models and (found := last_match(limits.models, [model])) and name in found[1]:
        return Limit(found[1][name], f'limits.models."{found[0]}".{name}')
    return Limit(getattr(limits, name), f"limits.{name}")


def stretched(limit: Limit, times: int, attempt: int = 1) -> Limit:
    """Each further attempt gets twice the time, so that a slow model gets through in the end."""
    times *= 2 ** min(attempt - 1, 10)
    return Limit(limit.seconds * times, f"{limit.source} × {times}") if times > 1 else limit


def for_tool(limits: Limits, call: Call) -> Limit | None:
    """The entry of `limits.tools` for a call, which its own timeout argument overrides."""
    if not limits.tools or has_own_timeout(call):
        return None
    aliases = {CallKind.SHELL: ["bash"], CallKind.SUBAGENT: ["task", "subagent"]}
    found = last_match(limits.tools, [call.tool, *aliases.get(call.kind, [])])
    return Limit(found[1], f"limits.tools.{found[0]}") if found else None


def for_subagent(limits: Limits, model: str, call: Call | None) -> Limit:
    if call and call.timeout is not None:
        return Limit(call.timeout, GIVEN)
    return (call and for_tool(limits, call)) or named(limits, model, "subagent")


def has_own_timeout(call: Call) -> bool:
    # A plugin that holds the timer may have rewritten the argument; its word counts.
    return call.timer.given if call.timer and call.timer.movable else call.timeout is not None


def is_timed(call: Call, limits: Limits) -> bool:
    return (
        call.kind in (CallKind.SUBAGENT, CallKind.WAIT)
        or (call.timer, call.timeout, call.default_timeout) != (None, None, None)
        or for_tool(limits, call) is not None
    )
