"""How often the server may be asked, and how many messages it may be sent.

An ntfy server by default takes a burst of 60 requests and then one each 5 seconds. ntfy.sh also
stops at 250 messages a day, and closing or withdrawing a message counts as another, as does a
press of its button.
"""

from urllib.parse import urlsplit


class Allowance:
    """Starts full, and regains one each `every` seconds."""

    def __init__(self, most: int, every: float) -> None:
        self._most, self._every = most, every
        self._left, self._at = float(most), 0.0

    def has(self, now: float, *, keeping: float = 0) -> bool:
        """Whether there is one to spend, besides the fraction that is kept back."""
        self._left = min(self._most, self._left + max(0, now - self._at) / self._every)
        self._at = now
        return self._left >= 1 + keeping * self._most

    def spend(self, amount: float = 1) -> None:
        self._left -= amount


def for_requests() -> Allowance:
    """Leaves room for the listener, and for a phone behind the same address."""
    return Allowance(40, 8)


def for_messages(server: str) -> Allowance:
    """On ntfy.sh 40 + 80 in a day, which with their endings makes 240. A press is half one."""
    return Allowance(40, 86_400 / 80 if urlsplit(server).hostname == "ntfy.sh" else 20)


def quota_retry_at(now: float) -> float:
    """ntfy starts its day at midnight UTC, unless its operator has chosen another hour."""
    return (now // 3600 + 1) * 3600 + 60
