"""Answer asks by rule and policy. docs/asks.md states the rules."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from unstick._core.api.short_approval import fits_a_message
from unstick._core.approval.rulebook import consult, describe
from unstick._core.approval.subjects import call_of
from unstick._core.availability import ask_obstacle
from unstick._core.model.asks import AGENT, Ask, AskKind, Decision, Reply
from unstick._core.model.config import Policy, Rule
from unstick._core.model.ruling import Grounds, Ruling
from unstick._core.model.state import PendingAsk, Session, State
from unstick._core.text import span

SIBLINGS_WITHIN = 0.5  # the asks of parallel calls arrive a moment apart
BEFORE_HAND_BACK = 5.0  # time enough to deliver a decision

_GO_ON = "Do not try it again or work around it. Go on without it, and say so in your answer."
_NOBODY = "Nobody is there to answer. Use your best judgement, say what you assumed, and go on."
_NO_PLAN = "Nobody is there to approve the plan. Do not start on it. Give it as your answer."


class Verdict(NamedTuple):
    action: Policy
    rule: Rule | None  # None: the policy decided


def verdict(ask: Ask, directory: str, rules: tuple[Rule, ...], policy: Policy) -> Verdict:
    """What the rules, and failing them the policy, make of an ask from a session in `directory`."""
    return _verdict(ask, _rule_on(Grounds(ask, directory, None, rules)), policy)


def ruled(state: State, session: Session, pending: PendingAsk) -> tuple[Grounds, Ruling]:
    """The ruling that is kept on the ask, or a new one if its grounds have changed."""
    grounds = Grounds(pending.ask, session.directory, session.repo, state.config.asks.rules)
    if pending.ruled and pending.ruled[0] == grounds:
        return grounds, pending.ruled[1]
    return grounds, _rule_on(grounds)


def _rule_on(grounds: Grounds) -> Ruling:
    return consult(call_of(grounds.ask, grounds.directory, grounds.repo), grounds.rules).ruling


def _verdict(ask: Ask, ruling: Ruling, policy: Policy) -> Verdict:
    if call_of(ask, "").kind is AskKind.DIALOG:
        return Verdict(Policy.PROMPT, None)
    return with_policy(ruling, policy)


def _awaits_its_repository(state: State, session: Session) -> bool:
    """For a moment after a session appears, a rule for its repository cannot be seen to hold."""
    unknown = session.repo_of != session.directory
    return unknown and any(rule.repository for rule in state.config.asks.rules)


def with_policy(ruling: Ruling, policy: Policy) -> Verdict:
    if ruling.rule:
        return Verdict(ruling.rule.action, ruling.rule)
    held_back = policy is Policy.ALLOW and not ruling.policy_may_allow
    return Verdict(Policy.PROMPT if held_back else policy, None)


def covered_by_always(ask: Ask, always_patterns: Iterable[str]) -> bool:
    """Whether an *always* for these patterns, given to an ask of the same permission, covers it."""
    call = call_of(ask, "")._replace(paths=())  # the patterns name files as the runtime does
    if call.beyond_text or call.kind is AskKind.PLAN:
        return False
    rules = [Rule(ask.permission, Policy.ALLOW, pattern) for pattern in always_patterns]
    return consult(call, rules).ruling.rule is not None


def policy_for(state: State, session: Session) -> Policy:
    return _tree_policy(state, session) or state.config.asks.policy


def _tree_policy(state: State, session: Session) -> Policy | None:
    chain = (state.own_policy(each) for each in (session, *state.ancestors(session)))
    return next(filter(None, chain), None)


def follows_policy(state: State, session: Session, ask: Ask) -> bool:
    """Whether `asks.policy` decides the ask, so that a change to deny would reject it."""
    if _tree_policy(state, session) or ask_obstacle(state, session, ask):
        return False
    denying = _verdict(ask, ruled(state, session, state.asks[ask.id])[1], Policy.DENY)
    return denying.action is Policy.DENY and denying.rule is None


def automatic(state: State, session: Session, pending: PendingAsk, now: float) -> Decision | None:
    """What the rules, the policy or `asks.timeout` make of an ask; None leaves it to the person."""
    ask, config, server = pending.ask, state.config, state.servers[session.server]
    if (
        pending.refused
        or ask_obstacle(state, session, ask)
        or _awaits_its_repository(state, session)
    ):
        return None
    action, rule = _verdict(ask, ruled(state, session, pending)[1], policy_for(state, session))
    since = pending.at + session.unobserved_since(pending.at)  # the machine's sleep is no wait
    may_wait = not (ask.at_once or ask.rules_only) and ask.id not in state.beyond_phone
    if rule is None and may_wait and now < _policy_due(ask, since, config.asks.wait):
        # A phone can always reject, but approves only what one message shows whole.
        approvable = config.phone.allow and fits_a_message(ask, session.directory)
        if action is Policy.ALLOW or approvable:
            action = Policy.PROMPT
    actor = "rule" if rule else "policy"
    why = describe(rule) if rule else f"policy {action}"
    if action is Policy.ALLOW:
        return Decision(Reply.ONCE, actor, why=why)
    if action is Policy.DENY:
        message = _refusal(ask, f"The user's standing {actor} denies this.")
        return Decision(Reply.REJECT, actor, message, why=why)
    if ask.at_once:
        return Decision(Reply.REJECT, AGENT, why="no rule allows it, and the run waits for nobody")
    timeout = config.asks.timeout
    graced = pending.at <= server.grace_from and now < server.grace_from + config.limits.grace
    if timeout and now >= since + timeout and not graced:
        message = _refusal(ask, "Nobody is there to approve this.")
        return Decision(
            Reply.REJECT, "deadline", message, why=f"unanswered for {span(timeout)} (asks.timeout)"
        )
    return None


def goes_back(state: State, session: Session, ask: Ask) -> bool:
    """Whether an ask that `automatic` does not decide is now to be handed back."""
    return ask.rules_only and not _awaits_its_repository(state, session)


def _refusal(ask: Ask, cause: str) -> str:
    if ask.questions:
        return _NOBODY
    return _NO_PLAN if ask.kind is AskKind.PLAN else f"{cause} {_GO_ON}"


def _policy_due(ask: Ask, since: float, wait: float) -> float:
    """When the policy may decide: after `asks.wait`, but while the ask can still be answered."""
    if not wait:
        return -inf
    hand_back_at = ask.hand_back_at or inf
    return min(since + wait, hand_back_at - BEFORE_HAND_BACK)


def taken_by_reject(session: Session, ask: Ask) -> list[PendingAsk]:
    if not ask.rejects_siblings or ask.questions:
        return []
    return [p for p in session.asks.values() if p.ask.id != ask.id and not p.ask.questions]


def hold_on_reject(state: State, session: Session, pending: PendingAsk, now: float) -> str:
    """Why an automatic reject must not go out yet; empty if it may."""
    taken = {each.ask.id for each in taken_by_reject(session, pending.ask)}
    for other in session.asks.values():
        decision = state.decisions.get(other.ask.id) or automatic(state, session, other, now)
        if decision is None and other.ask.id in taken:
            return "its reject would take with it an ask that is left for you"
        if decision and decision.reply in (Reply.ONCE, Reply.ALWAYS):
            return "its reject waits for an approval in the same session"
    parallel = session.turn and len(session.turn.calls) > len(session.asks)
    if pending.ask.rejects_siblings and parallel and now < pending.seen_at + SIBLINGS_WITHIN:
        return "its reject waits a moment for the asks of parallel calls"
    return ""
