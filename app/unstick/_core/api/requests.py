"""What a person can ask for through `submit`. Over the socket, `action` names the class.

A session or ask is given by its id or a unique prefix of it. `turn`, `call` and `digest` bind a
request to what the person saw: they are copied from the row, and if the session or ask has moved
on since, the request is refused.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, get_args

from unstick._core.model.config import Budget, Policy, Rule

Actor = Literal["window", "command line", "notification", "phone"]


def is_person(actor: str) -> bool:
    """Otherwise it is a rule, a policy, a deadline or a budget."""
    return actor in get_args(Actor)


@dataclass(frozen=True, slots=True)
class Caller:
    """Who asks. The transport vouches for `peer`; `actor` is only a label for the journal."""

    actor: Actor
    peer: int | Literal["in process"] | None  # a pid, or None if the transport could not tell
    relayed: bool = False  # from another machine, so it is not passed on to this one's hosts


@dataclass(frozen=True, slots=True)
class Extend:
    session: str
    seconds: float | None  # None: no limit
    turn: str | None = None


@dataclass(frozen=True, slots=True)
class Cancel:
    session: str
    reason: str = ""
    turn: str | None = None


@dataclass(frozen=True, slots=True)
class StopCommand:
    session: str
    reason: str = ""
    call: str | None = None
    message: str = ""  # all that its model is told, in place of Unstick's words for the cause


@dataclass(frozen=True, slots=True)
class EndWait:
    session: str
    turn: str | None = None


@dataclass(frozen=True, slots=True)
class RetrySession:
    session: str
    message: str = ""
    turn: str | None = None
    running: bool = False  # as it was seen; if it has finished since, nothing is left to retry
    same_run: bool = False  # it goes on with what is left of its budget, and gets no fresh one


@dataclass(frozen=True, slots=True)
class ReplyToAsk:
    ask: str
    reply: Literal["once", "always", "reject"]
    message: str = ""
    digest: str | None = None
    choice: str = ""  # with `once`: the label of one of the ask's `choices`; by default the first


@dataclass(frozen=True, slots=True)
class AnswerAsk:
    ask: str
    answers: tuple[tuple[str, ...], ...]  # per question: the chosen labels or free text
    digest: str | None = None


@dataclass(frozen=True, slots=True)
class HandBack:
    """Return an ask to the agent's own terminal, undecided."""

    ask: str


@dataclass(frozen=True, slots=True)
class SetEnforce:
    """Flip the switch and save it. The result says what is already overdue."""

    on: bool


@dataclass(frozen=True, slots=True)
class SetPolicy:
    session: str
    policy: Policy | None  # for it and its descendants; None returns them to `asks.policy`


@dataclass(frozen=True, slots=True)
class SetPassword:
    """Store a server's password in the keyring (with none, in memory) and connect again."""

    url: str
    password: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class ReloadConfig:
    """Read the config file now, without waiting for the change to be noticed."""


@dataclass(frozen=True, slots=True)
class Show:
    """Raise the window, on a session or ask if one is given. Not done if no window is open."""

    target: str = ""
    token: str = ""  # the desktop's activation token, which Wayland wants before it raises one


@dataclass(frozen=True, slots=True)
class Focus:
    """The window gained or lost the keyboard focus."""

    on: bool


@dataclass(frozen=True, slots=True)
class Snooze:
    seconds: float  # silence notifications for this long; 0 ends a snooze


@dataclass(frozen=True, slots=True)
class SendMessage:
    """Prompt an idle session, or reach a running one without cancelling it."""

    session: str
    text: str
    turn: str | None = None


BY_PID = "pid="  # and a number: what `GoTo` takes for an agent that has no session here


@dataclass(frozen=True, slots=True)
class GoTo:
    """Bring the session's terminal forward. Where that cannot be done, the result says where."""

    session: str


@dataclass(frozen=True, slots=True)
class Dismiss:
    """Take a session that failed, or whose turn it is, off the list of what needs a person."""

    session: str
    turn: str | None = None


@dataclass(frozen=True, slots=True)
class LeaveIt:
    """Take anything but an ask off the list of what needs a person, until its cause changes."""

    session: str
    turn: str | None = None


@dataclass(frozen=True, slots=True)
class GoAway:
    """Turn on what `[away]` says, without editing the config."""

    until: float | None = None  # None: until `ComeBack`
    budget: Budget | None = None  # in place of `[budget]` meanwhile


@dataclass(frozen=True, slots=True)
class AddRules:
    """Append rules to the config of this machine or of a host, and apply them."""

    rules: tuple[Rule, ...]
    host: str | None = None


@dataclass(frozen=True, slots=True)
class ComeBack:
    """End what `GoAway` began."""


@dataclass(frozen=True, slots=True)
class RaiseBudget:
    """Give the session's current run new totals. None leaves one as it is, and 0 lifts it."""

    session: str
    cost: float | None = None
    tokens: int | None = None
    subagents: int | None = None
    repeats: int | None = None
    turn: str | None = None


Request = (
    Extend
    | Cancel
    | StopCommand
    | EndWait
    | RetrySession
    | ReplyToAsk
    | AnswerAsk
    | HandBack
    | SetEnforce
    | SetPolicy
    | SetPassword
    | ReloadConfig
    | Show
    | Focus
    | Snooze
    | SendMessage
    | GoTo
    | Dismiss
    | LeaveIt
    | GoAway
    | ComeBack
    | RaiseBudget
    | AddRules
)


class Trust(Enum):
    """How much of it a request needs."""

    ANYONE = 0  # it only ends, tightens or shows, so an agent may ask for it too
    PERSON = 1  # it gives time, hides trouble, or speaks to a model as its user
    GRANTOR = 2  # it lets an agent do what it otherwise could not


@dataclass(frozen=True, slots=True)
class Action:
    """One kind of request. Unless it says otherwise, it needs the most trust."""

    request: type[Request]
    needs: Callable[[Any], Trust] = lambda request: Trust.GRANTOR


def _anyone(request: Request) -> Trust:
    return Trust.ANYONE


def _person(request: Request) -> Trust:
    return Trust.PERSON


def _to_stop(request: StopCommand) -> Trust:
    if request.message.strip():
        return Trust.GRANTOR
    return Trust.PERSON if request.reason.strip() else Trust.ANYONE


def _to_reply(request: ReplyToAsk) -> Trust:
    if request.reply != "reject":
        return Trust.GRANTOR
    return Trust.PERSON if request.message.strip() else Trust.ANYONE


ACTIONS: dict[str, Action] = {
    "extend": Action(Extend, _person),
    "cancel": Action(Cancel, lambda it: Trust.PERSON if it.reason.strip() else Trust.ANYONE),
    "stop_command": Action(StopCommand, _to_stop),
    "end_wait": Action(EndWait, _anyone),
    "retry": Action(RetrySession, lambda it: Trust.GRANTOR if it.message.strip() else Trust.PERSON),
    "reply": Action(ReplyToAsk, _to_reply),
    "answer": Action(AnswerAsk),
    "hand_back": Action(HandBack, _person),
    "enforce": Action(SetEnforce, lambda it: Trust.ANYONE if it.on else Trust.GRANTOR),
    "policy": Action(
        SetPolicy, lambda it: Trust.ANYONE if it.policy is Policy.DENY else Trust.GRANTOR
    ),
    "password": Action(SetPassword, _person),
    "reload": Action(ReloadConfig, _anyone),
    "show": Action(Show, _anyone),
    "focus": Action(Focus, lambda it: Trust.PERSON if it.on else Trust.ANYONE),
    "snooze": Action(Snooze, lambda it: Trust.PERSON if it.seconds else Trust.ANYONE),
    "message": Action(SendMessage),
    "goto": Action(GoTo, _anyone),
    "dismiss": Action(Dismiss, _person),
    "leave": Action(LeaveIt, _person),
    "away": Action(GoAway),
    "back": Action(ComeBack),
    "add_rules": Action(AddRules),
    "budget": Action(RaiseBudget),
}
_NAMES = {action.request: name for name, action in ACTIONS.items()}


def name_of(request: Request) -> str:
    return _NAMES[type(request)]


def grants(request: Request) -> bool:
    return ACTIONS[name_of(request)].needs(request) is Trust.GRANTOR


def needs_a_person(request: Request) -> bool:
    return ACTIONS[name_of(request)].needs(request) is not Trust.ANYONE


@dataclass(frozen=True, slots=True)
class Result:
    done: bool  # the effect was seen
    message: str
    install: str | None = None  # what to give `unstick install`, if that would make it possible
