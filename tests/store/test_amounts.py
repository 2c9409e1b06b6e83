import pytest

from unstick._store.values import parse_count, parse_dollars


@pytest.mark.parametrize(
    ("typed", "dollars"),
    [(20, 20), (0.5, 0.5), ("$20", 20), (" $ 2.50 ", 2.5), ("20$", 20), ("20 USD", 20),
     ("$1,500.50", 1500.5), (".5", 0.5), ("$2k", 2000), ("0", 0)],
)  # fmt: skip
def test_dollars_as_people_type_them(typed, dollars):
    assert parse_dollars(typed) == dollars


@pytest.mark.parametrize("typed", ["", "$", "-5", "nan", "inf", "€20", "2,50", "0,500", True])
def test_what_may_not_be_dollars_is_refused(typed):
    with pytest.raises(ValueError, match="US dollars"):
        parse_dollars(typed)


@pytest.mark.parametrize(
    "typed", [5_000_000, 5e6, "5M", "5m", "5 M", "5000k", "5,000,000", "5_000_000", "5 000 000"]
)
def test_a_count_as_people_type_it(typed):
    assert parse_count(typed) == 5_000_000


@pytest.mark.parametrize("typed", ["1.5", "5.000", "5.000.000", "1,5M", "5MB", "-1", "9" * 400])
def test_what_may_not_be_a_count_is_refused(typed):
    with pytest.raises(ValueError, match="whole number"):
        parse_count(typed)
