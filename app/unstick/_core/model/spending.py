"""What was spent: tokens by kind, what they cost, and when. A run stores its `Charge`s."""

from dataclasses import dataclass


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
