"""What the rules make of an ask."""

from typing import NamedTuple

from unstick._core.api.rows import RepoRow
from unstick._core.model.asks import Ask
from unstick._core.model.config import Rule


class Ruling(NamedTuple):
    rule: Rule | None  # the one that decides; None leaves the call to the policy
    why_none: str = ""
    policy_may_allow: bool = True


class Grounds(NamedTuple):
    """All that a ruling follows from. It stands for as long as these are equal."""

    ask: Ask
    directory: str
    repo: RepoRow | None
    rules: tuple[Rule, ...]
