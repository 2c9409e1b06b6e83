import pytest

from unstick._runtimes.opencode.clock import ServerClock

NOW = 1_798_000_000.0


def ask_id(seconds):
    return f"per_{round(seconds * 1000) % 2**36:09x}001abcdefghijklmn"


@pytest.mark.parametrize(("off_by", "ahead"), [(0, 0), (1, 0), (-2, 0), (3600, 3600), (-90, -90)])
def test_the_offset_moves_only_when_a_date_proves_it_wrong(off_by, ahead):
    clock = ServerClock()

    clock.compare(NOW + off_by, sent=NOW + 0.4, received=NOW + 0.6)

    assert clock.ahead == pytest.approx(ahead)
    assert clock.at((NOW + ahead) * 1000) == pytest.approx(NOW, abs=0.001)


def test_a_slow_answer_proves_nothing():
    clock = ServerClock()

    clock.compare(NOW + 15, sent=NOW, received=NOW + 18)

    assert clock.ahead == 0


def test_an_asks_age_is_read_from_its_id_even_across_a_wrap():
    wrap = 27 * 2**36 / 1000

    assert ServerClock().made_at(ask_id(NOW - 42), NOW) == NOW - 42
    assert ServerClock().made_at(ask_id(wrap - 5), wrap + 5) == wrap - 5


@pytest.mark.parametrize("identifier", ["per_unstamped", ask_id(NOW + 600)])
def test_an_id_that_holds_no_likely_time_gives_none(identifier):
    assert ServerClock().made_at(identifier, NOW) is None
