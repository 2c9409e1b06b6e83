import time
from dataclasses import replace

from msgspec import convert

from unstick._runtimes.codex.pairing import Pairing, Root, Showing, TerminalProgram
from unstick._runtimes.codex.terminals import Terminals
from unstick._runtimes.codex.translation.translator import Translator


def terminal(started, directory="/p", **more):
    """Its pid is its starting time."""
    return TerminalProgram(started, started, "/home", directory, **more)


def clients(roots, *terminals):
    found = Pairing().update(roots, terminals, 100)
    return {name: showing.clients for name, showing in found.items()}


def test_terminals_that_started_one_after_another_are_told_apart():
    roots = {"a": Root(11, "/p"), "b": Root(21, "/p"), "c": Root(22, "/q"), "d": Root(5, "/r")}
    found = clients(roots, terminal(10), terminal(20), terminal(15, "/q"))
    assert found == {"a": (10,), "b": (20,), "c": (15,), "d": ()}


def test_where_it_cannot_be_told_every_candidate_is_given():
    together = {"a": Root(21, "/p"), "b": Root(22, "/p")}
    assert clients(together, terminal(10), terminal(20)) == {"a": (10, 20), "b": (10, 20)}
    by_new = {"a": Root(11, "/p"), "b": Root(21, "/p"), "c": Root(30, "/p")}
    assert clients(by_new, terminal(10), terminal(20))["c"] == (10, 20)


def test_a_resumed_thread_is_found_by_its_id_or_else_by_its_directory():
    roots = {"a": Root(1, "/p"), "b": Root(2, "/q")}
    named = terminal(10, "/elsewhere", browses=True, named=frozenset({"resume", "a"}))
    assert clients(roots, named, terminal(20, "/q", browses=True)) == {"a": (10,), "b": (20,)}


def test_only_a_terminal_that_never_had_a_thread_is_threadless():
    pairing, first, second = Pairing(), terminal(10), terminal(20)
    pairing.update({"old": Root(1, "/p"), "a": Root(11, "/p")}, [first, second], 30)
    assert pairing.threadless == [second]
    pairing.update({}, [first, second], 40)
    assert pairing.threadless == [second]


def test_a_thread_is_closed_from_its_terminals_end_until_it_is_prompted_again():
    pairing, first, second = Pairing(), terminal(10), terminal(20)
    roots = {"a": Root(11, "/p", "turn 1"), "b": Root(21, "/p"), "app": Root(5, "/q")}
    pairing.update(roots, [first, second], 30)
    closed = pairing.update(roots, [second], 40)
    assert closed == {"a": Showing((), True), "b": Showing((20,), False), "app": Showing((), False)}
    roots["a"] = replace(roots["a"], prompt="turn 2")
    assert pairing.update(roots, [second], 50)["a"] == Showing((), False)


def test_another_clients_thread_in_a_terminals_directory_is_not_that_terminals():
    roots = {"older": Root(5, "/p"), "own": Root(11, "/p"), "app": Root(12, "/p", foreign=True)}
    assert clients(roots, terminal(10)) == {"older": (), "own": (10,), "app": ()}


async def test_a_terminal_with_no_known_dialog_is_listed_only_once_it_is_overdue():
    class Daemon:
        async def call(self, method, params, shape):
            return convert({"config": {"projects": {"/p": {}}}, "data": []}, shape)

    now = int(time.time())
    running = [terminal(now - 4), terminal(now - 600), terminal(now - 700, browses=True)]
    terminals = Terminals(Daemon(), Translator(), lambda event: None, lambda: running)
    terminals.home = "/home"
    await terminals.look()
    ((seen, ask),) = terminals.waiting.values()
    assert (seen.clients, ask.title) == ((now - 600,), "Is Codex showing a dialog?")
