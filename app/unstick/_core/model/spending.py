"""What was spent, on which model, and when. docs/spending.md states the rules.

A runtime reports each session's running totals, which mend themselves after a lost event. Each
rise in them becomes a `Charge`, and a run adds up its charges. A run stores them, so add fields
with defaults, and rename none.
"""

from dataclasses import dataclass, field
from operator import mul


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens of four kinds, which do not overlap."""

    input: int = 0  # neither read from a cache nor written to one
    output: int = 0  # reasoning included
    cache_read: int = 0
    cache_write: int = 0

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return self.input, self.output, self.cache_read, self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(self.counts, other.counts, strict=True)))

    def beyond(self, other: "Usage") -> "Usage":
        return Usage(*(max(0, a - b) for a, b in zip(self.counts, other.counts, strict=True)))

    def scaled_to(self, tokens: int) -> "Usage":
        """This many tokens in the same proportions. With none to go by, they count as input."""
        if not (total := sum(self.counts)):
            return Usage(tokens)
        return Usage(*(round(count * tokens / total) for count in self.counts))


@dataclass(frozen=True, slots=True)
class Price:
    """Dollars for a million tokens of each kind."""

    input: float = 0.0
    output: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0

    def of(self, usage: Usage) -> float:
        rates = self.input, self.output, self.cache_read, self.cache_write
        return float(sum(map(mul, rates, usage.counts))) / 1e6


# For a model whose price is not known. It keeps a budget, and never enters a total.
FALLBACK = Price(5.0, 25.0, 0.5, 6.25)


@dataclass(slots=True)
class Charge:
    at: float
    model: str
    cost: float = 0.0  # as the runtime reported it
    tokens: int = 0
    usage: Usage = Usage()  # those of its tokens that may need an estimate
    estimate: float = 0.0


@dataclass(slots=True)
class Rise:
    """A charge that no run has taken yet, and the totals to which it brought its session."""

    charge: Charge
    cost: float
    tokens: int


@dataclass(slots=True)
class Account:
    """One session's spending, without its subagents'."""

    cost: float = 0.0  # as the runtime reported it
    tokens: int = 0
    usage: Usage = Usage()
    costless: bool = False
    uncosted: dict[str, Usage] = field(default_factory=dict)  # by model, if that has no `cost`
    costed: set[str] = field(default_factory=set)  # the models for which a cost was reported
    rises: list[Rise] = field(default_factory=list)
    rose_at: float = 0.0
    recounts: bool = False  # its program ended, and the next may count its totals from zero
    # Of subagents that are no longer kept, and of programs that ran it before.
    forgotten_cost: float = 0.0
    forgotten_tokens: int = 0
    forgotten_estimate: bool = False  # `forgotten_cost` holds one

    @property
    def totals(self) -> tuple[float, int]:
        return self.cost, self.tokens
