"""Seeded properties of the core, over random but well-formed histories of a tree of sessions."""

import random

import pytest

from tests.support.world import World
from unstick._core.model import events as e
from unstick._core.model.asks import Ask, Reply

CONFIG = "[limits]\nstep = 90\nsubagent = 200\nturn = 700\n[limits.tools]\ntimed = 130"
SEEDS = range(150)


def history(seed):
    """(time, event) pairs, as a server would send them."""
    dice, now, events = random.Random(seed), 0.0, []
    running, calls, asks = {"root": None}, {}, {}

    def say(*new):
        events.extend((now, event) for event in new)

    def begin(session, parent):
        running[session] = parent
        say(
            e.SessionSeen(session, parent, title=session),
            e.TurnStarted(session, now),
            e.StepStarted(session, now),
        )

    begin("root", None)
    for n in range(dice.randrange(5, 60)):
        now += dice.uniform(3, 40)
        session, move = dice.choice(list(running)), dice.randrange(7)
        own = [call for call, owner in calls.items() if owner == session]
        tools = [call for call in own if call.startswith("c") and call not in asks]
        if move == 0 and not own:
            say(e.StepStarted(session, now))
        elif move == 1:
            calls[f"c{n}"] = session
            say(
                e.CallSeen(
                    session, f"c{n}", dice.choice(["timed", "plain"]), at=now, arguments={"n": n}
                )
            )
        elif move == 2 and tools:
            del calls[tools[0]]
            say(e.CallEnded(session, tools[0], "ok", now))
        elif move == 3:
            calls[f"s{n}"] = session
            say(e.CallSeen(session, f"s{n}", "task", e.CallKind.SUBAGENT, now, child=f"s{n}"))
            begin(f"s{n}", session)
        elif move == 4 and running[session] and not own:
            del calls[session]
            say(e.TurnEnded(session, at=now), e.CallEnded(running.pop(session), session, "ok", now))
        elif move == 5 and tools:
            asks[tools[0]] = Ask(f"a{n}", session, "bash", ("make",), call=tools[0], at=now)
            say(e.AskRaised(asks[tools[0]]))
        elif move == 6 and asks:
            say(e.AskClosed(asks.popitem()[1].id, Reply.ONCE))
    return events, list(asks.values())


def followed(events):
    world = World(CONFIG)
    for at, event in events:
        world.at(at).send(event)
    return world.at(world.now + 5)


def replays(events):
    told = {}
    for _, event in events:
        if isinstance(event, e.SessionEvent):
            told.setdefault(event.session, []).append(event)
    return told


def shape(world):
    def of(turn):
        return turn and (turn.started, turn.step.started, sorted(turn.calls), turn.timed_return)

    return {s.id: (s.parent, of(s.turn), sorted(s.asks)) for s in world.state.sessions.values()}


@pytest.mark.parametrize("seed", SEEDS)
def test_an_extension_never_shortens_a_deadline(seed):
    dice, world = random.Random(seed), followed(history(seed)[0])
    for _ in range(6):
        world.at(world.now + dice.uniform(0, 100))
        before = {session: world.deadlines(session) for session in world.state.sessions}
        target, seconds = dice.choice(list(before)), dice.choice([1, 60, 300, 300, None])
        world.extend(target, seconds)
        for session, old in before.items():
            assert all(at >= old[name] for name, at in world.deadlines(session).items())
        if before[target] and seconds:
            wanted = max(world.now, min(before[target].values())) + seconds
            assert min(world.deadlines(target).values()) == pytest.approx(wanted)


@pytest.mark.parametrize("seed", SEEDS)
def test_repeated_and_unknown_events_do_no_harm(seed):
    dice, (events, _) = random.Random(seed), history(seed)
    noisy = []
    for n, (at, event) in enumerate(events):
        old = dice.choice(events[: n + 1])[1]
        noise = [
            old,
            e.EventSkipped("new.kind"),
            e.CallEnded("root", "unheard"),
            e.AskClosed("none"),
        ]
        noisy += [(at, each) for each in (event, event, *noise)]
    assert followed(noisy).rows() == followed(events).rows()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_late_reading_agrees_with_the_live_stream(seed):
    events, asks = history(seed)
    live = followed(events)
    late = World(CONFIG).at(live.now)
    late.read(replays(events), asks=asks)
    assert shape(late) == shape(live)
    before = live.rows()
    assert not live.read(replays(events), asks=asks)
    assert live.rows() == before


@pytest.mark.parametrize("seed", SEEDS)
def test_one_reading_repairs_a_stream_that_dropped_events(seed):
    dice, (events, asks) = random.Random(seed), history(seed)
    whole = followed(events)
    lossy = followed([pair for pair in events if dice.random() > 0.2]).at(whole.now)
    lossy.read(replays(events), asks=asks)
    assert shape(lossy) == shape(whole)
