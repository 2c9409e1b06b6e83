"""What a person can ask for through `submit`. Over the socket, `action` names the class.

A session or ask is given by its id or a unique prefix of it. `turn`, `call` and `digest` bind a
request to what the person saw: they are copied from the row, and if the session or ask has moved
on since, the request is refused.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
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


@dataclass(frozen=True, slots=True)
class Action:
    """One kind of request."""

    request: type[Request]
    # Whether it lets an agent do what it otherwise could not, so that no agent may ask for it.
    grants: Callable[[Any], bool] = lambda request: False


def _always(request: Request) -> bool:
    return True


ACTIONS: dict[str, Action] = {
    "extend": Action(Extend),
    "cancel": Action(Cancel),
    "stop_command": Action(StopCommand, lambda request: bool(request.message.strip())),
    "end_wait": Action(EndWait),
    "retry": Action(RetrySession, lambda request: bool(request.message.strip())),
    "reply": Action(ReplyToAsk, lambda request: request.reply != "reject"),
    "answer": Action(AnswerAsk),
    "hand_back": Action(HandBack),
    "enforce": Action(SetEnforce, lambda request: not request.on),
    "policy": Action(SetPolicy, lambda request: request.policy is not Policy.DENY),
    "password": Action(SetPassword),
    "reload": Action(ReloadConfig),
    "show": Action(Show),
    "focus": Action(Focus),
    "snooze": Action(Snooze),
    "message": Action(SendMessage, _always),
    "goto": Action(GoTo),
    "dismiss": Action(Dismiss),
    "leave": Action(LeaveIt),
    "away": Action(GoAway, _always),
    "back": Action(ComeBack, _always),
    "add_rules": Action(AddRules, _always),
    "budget": Action(RaiseBudget, _always),
}
_NAMES = {action.request: name for name, action in ACTIONS.items()}


def name_of(request: Request) -> str:
    return _NAMES[type(request)]


def grants(request: Request) -> bool:
    return ACTIONS[name_of(request)].grants(request)


@dataclass(frozen=True, slots=True)
class Result:
    done: bool  # the effect was seen
    message: str
    install: str | None = None  # what to give `unstick install`, if that would make it possible
