"""Whether time alone will change a tree soon, found by asking the rules about a later moment.

No rule is predicted here, so a new one needs nothing. What time makes true must stay true for
`AHEAD` seconds, though, or else until one of the session's deadlines.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from unstick._core import to_rows
from unstick._core.api.rows import SessionRow
from unstick._core.decide import decide
from unstick._core.model.state import Session, State
from unstick._core.timing.deadlines import deadlines

AHEAD = 25.0
AGAIN_AFTER = 5.0  # a tree that is not steady may soon be, as when a silence has been named
_ROUNDING = 0.15  # rows give seconds to one decimal


@dataclass(frozen=True, slots=True)
class Outlook:
    """It holds only while nothing happens to the tree."""

    made_at: float
    rows: Mapping[str, SessionRow]
    steady: bool  # nothing falls due, and the rows change only by their running clocks

    def holds(self, tree: list[Session], now: float) -> bool:
        lasts = AHEAD if self.steady else AGAIN_AFTER
        return 0 <= now - self.made_at <= lasts and [s.id for s in tree] == list(self.rows)

    def rows_at(self, now: float) -> dict[str, SessionRow]:
        return {key: _aged(row, now - self.made_at, now) for key, row in self.rows.items()}


def look_ahead(
    state: State, tree: list[Session], rows: Mapping[str, SessionRow], now: float
) -> Outlook:
    """`tree` is settled, `rows` are its present ones, and no command is due now."""
    then = now + AHEAD
    if not all(_is_left_alone(state, session, now, then) for session in tree):
        return Outlook(now, rows, steady=False)
    later = to_rows.session_rows(state, tree, then)
    alike = all(_agree(_aged(rows[key], AHEAD, then), row) for key, row in later.items())
    return Outlook(now, rows, steady=alike and not decide(state, tree, then))


def _is_left_alone(state: State, session: Session, now: float, then: float) -> bool:
    server = state.servers[session.server]
    if server.halt or not server.in_contact or session.saved.stop:
        return False
    if any(each.at <= then and not each.paused for each in deadlines(state, session, now)):
        return False
    return all(
        to_rows.ask_row(state, session, pending, now)
        == to_rows.ask_row(state, session, pending, then)
        for pending in session.asks.values()
    )


def _aged(row: SessionRow, seconds: float, now: float) -> SessionRow:
    row = row.copy()
    if row["quiet_s"]:
        row["quiet_s"] = round(row["quiet_s"] + seconds, 1)
    if deadline := row["deadline"]:
        at = deadline["at"] + seconds if deadline["paused"] else deadline["at"]
        row["deadline"] = {**deadline, "at": at, "remaining_s": round(at - now, 1)}
    return row


def _agree(expected: object, found: object, key: str = "") -> bool:
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        return all(_agree(value, found[key], key) for key, value in expected.items())
    is_clock = key in ("quiet_s", "remaining_s", "at")
    if is_clock and isinstance(expected, float) and isinstance(found, float):
        return abs(expected - found) < _ROUNDING
    return expected == found
