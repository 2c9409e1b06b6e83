"""Codex asks a silent model again after five minutes. That is no progress."""

import pytest

from tests.support.world import World
from unstick._core.model import events as e


def retry(world, at, wait=0):
    return world.at(at).send(e.RetryScheduled("s", 1, at + wait, "idle timeout", at))


def looked_at(world, at):
    world.at(at).rows()
    return world


def ends(world):
    return world.row("s")["deadline"]["at"]


def test_asking_a_silent_model_again_renews_no_limit():
    world = World().start("s")
    assert ends(retry(retry(world, 300), 600)) == 600


@pytest.mark.parametrize(
    ("history", "end"),
    [
        (lambda world: retry(retry(world, 300), 310), 910),
        (lambda world: retry(world, 300, wait=900).at(1200), 1800),
        (lambda world: retry(world, 300).at(400).send(e.Progressed("s", "Hello")), 1000),
        (lambda world: retry(looked_at(retry(world, 5, wait=900), 905), 1205), 1505),
    ],
    ids=["refused", "rate limit", "a token", "silent after a rate limit"],
)
def test_an_answer_from_the_provider_does(history, end):
    assert ends(history(World().start("s"))) == end
