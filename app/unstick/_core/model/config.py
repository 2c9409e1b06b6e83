"""The settings as values. `unstick._store.config_file` reads them from the file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Policy(StrEnum):
    PROMPT = "prompt"
    ALLOW = "allow"
    DENY = "deny"


IN_DOUBT = 6  # times its limit, for a silence that may be healthy: an hour at the defaults


@dataclass(frozen=True, slots=True)
class Limits:
    """Durations in seconds; 0 means no limit."""

    step: float = 600
    subagent: float = 600
    turn: float = 0
    stall: float = 120
    grace: float = 60
    renew: bool = True  # step and subagent count from the last progress, and not from their start
    tools: Mapping[str, float] = field(default_factory=dict)  # by tool wildcard
    # By model wildcard: replacements for step, subagent, turn, stall and grace.
    models: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Retry:
    attempts: int = 3
    after_reset: bool = False  # prompt a session to go on when its usage limit has reset
    first_wait: float = 5  # before the second attempt; not a key of the file


@dataclass(frozen=True, slots=True)
class Budget:
    """For each run, over its whole tree; 0 means none."""

    cost: float = 0  # US dollars
    tokens: int = 0
    subagents: int = 0  # started in all, at any depth
    repeats: int = 0  # of one call with one result, or of one answer


@dataclass(frozen=True, slots=True)
class Away:
    """What `unstick away` turns on until it ends."""

    enforce: bool = True
    policy: Policy = Policy.DENY
    ask_wait: float = 600  # with a phone set up, an ask waits this long for an answer first
    repeats: int = 20  # in place of `budget.repeats` while that is 0


@dataclass(frozen=True, slots=True)
class Phone:
    server: str = ""  # an ntfy server
    topic: str = field(default="", repr=False)  # a secret: whoever reads it can press its buttons
    after: float = 60  # how long something goes unhandled at the desk
    allow: bool = False  # show commands, and offer Allow once

    @property
    def set_up(self) -> bool:
        return bool(self.server and self.topic)


@dataclass(frozen=True, slots=True)
class Rule:
    permission: str
    action: Policy
    pattern: str = "*"
    directory: str | None = None
    exact: bool = False  # * and ? in the pattern are ordinary characters
    repository: str | None = None  # its main checkout; in place of `directory`


@dataclass(frozen=True, slots=True)
class Asks:
    policy: Policy = Policy.PROMPT
    timeout: float = 0
    rules: tuple[Rule, ...] = ()
    wait: float = 0  # before the policy decides, so that a phone can answer; set by Away alone


HOST_NAME = re.compile(r"\w[\w.@-]{0,63}")  # no colon, which ends it in an id; and no option of ssh


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    command: tuple[str, ...]  # runs `unstick relay` there

    @classmethod
    def by_ssh(cls, name: str) -> "Host":
        return cls(name, ("ssh", name, "unstick", "relay"))


@dataclass(frozen=True, slots=True)
class ServerEntry:
    url: str
    username: str | None = None
    allow_plain_http: bool = False  # consent to send a password unencrypted off this machine


@dataclass(frozen=True, slots=True)
class Notify:
    desktop: bool = True
    finished: bool = False
    urls: tuple[str, ...] = ()
    after: float = 300  # how long an ask or stall goes unhandled before `urls` hear of it
    include_commands: bool = False


@dataclass(frozen=True, slots=True)
class Config:
    enforce: bool = False
    limits: Limits = field(default_factory=Limits)
    retry: Retry = field(default_factory=Retry)
    asks: Asks = field(default_factory=Asks)
    servers: tuple[ServerEntry, ...] = ()
    hosts: tuple[Host, ...] = ()
    notify: Notify = field(default_factory=Notify)
    budget: Budget = field(default_factory=Budget)
    away: Away = field(default_factory=Away)
    phone: Phone = field(default_factory=Phone)
    ignore: tuple[str, ...] = ()  # kinds of agent that are not listed while they cannot be reached

    def ignores(self, label: str) -> bool:
        """A kind is named by its label, or by the first word of that."""
        names = (label.casefold(), label.casefold().partition(" ")[0])
        return any(" ".join(re.split(r"[-\s]+", each.casefold())) in names for each in self.ignore)
