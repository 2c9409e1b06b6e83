"""Every real hang is named rightly, and no healthy look-alike raises a card."""

import pytest

from tests.platform.gallery.cases import HANGS, LOOK_ALIKES
from tests.platform.gallery.runner import run_gallery


@pytest.fixture(scope="module")
def found():
    return run_gallery()


def assert_named(case, record):
    cause = record["cause"] or {}
    assert cause.get("kind") == case.kind, record
    for name, text in case.facts.items():
        assert text in str(cause[name]), record


@pytest.mark.parametrize("name", HANGS)
def test_a_hang_is_named_and_gets_a_card(found, name):
    assert_named(HANGS[name], found[name])
    assert found[name]["card"], found[name]


@pytest.mark.parametrize("name", HANGS)
def test_only_what_cannot_get_on_is_held_to_the_plain_limit(found, name):
    assert ("× 6" in found[name]["limit"]) == HANGS[name].patient, found[name]


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_never_gets_a_card(found, name):
    assert not found[name]["card"], found[name]
    if LOOK_ALIKES[name].kind:
        assert_named(LOOK_ALIKES[name], found[name])


def test_a_secret_in_the_arguments_of_a_locks_holder_is_not_passed_on(found):
    holder = found["a lock that another session holds"]["cause"]["holder_command"]
    assert "API_TOKEN" in holder and "hunter2" not in holder
