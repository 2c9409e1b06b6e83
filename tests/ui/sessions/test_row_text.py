import time

from tests.support.causes import cause_row
from tests.support.rows import session_row
from unstick._ui.sessions.row_text import look_of, spend_of


def test_a_long_command_leaves_room_for_its_cause():
    command = "git add --all && git -c user.name=Ada commit --verbose --signoff"
    row = session_row(state="stalled", cause=cause_row("input", command=command))
    assert "opened vim" in look_of(row, time.time(), live=True).reason[:40]
    assert row["cause"]["command"] == command


def test_a_small_cost_fits_its_column():
    assert spend_of(session_row(cost=0.001, cost_known=True)).text == "<$0.01"
