"""When each cause is named, when it needs a person, and what enforcement does about it."""

import pytest

from tests.core.wall_clock import WallClockWorld
from tests.support.world import World
from unstick._core.api import cause_words
from unstick._core.commands import CancelSession, EndCommand, TellModel
from unstick._core.model import blocked
from unstick._core.model import events as e
from unstick._core.model import facts as f
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.run import Absence
from unstick._core.model.saved_session import AfterStop, Stop

ON = "enforce = true\n"
VIM = blocked.Input("vim", "editor")
PROMPT = blocked.Input("python")
CURL = blocked.Network("curl", "127.0.0.1:5432", unheard=True)
SERVER = blocked.Serving("node", 3000)
LOCK = blocked.Lock("flock", "/shop/.lock", 41, "cargo build", "other")


def see(world, blocker, session="s", call="c"):
    return world.send(e.ProcessesSampled(session, call, (e.Process(1, 0),), blocker=blocker))


def running(blocker, command="git commit", world=None, session="s", **call):
    world = world or World(ON).start("s")
    world.call(session, "c", "bash", e.CallKind.SHELL, summary=command, **call)
    return see(world.at(8), blocker, session)


def left_running(blocker, meant=None):
    world = running(blocker).at(100).send(e.CallSeen("s", "c", detached=True, background=meant))
    return world.send(e.TurnEnded("s"))


def standing(world, session="s"):
    row = world.row(session)
    return row["state"], row["cause"] and row["cause"]["kind"], row["needs_you"]


def test_an_editor_is_listed_at_once_and_stopped_alone_after_the_stall_limit():
    world = running(VIM, output="~\n~\n", default_timeout=600)
    assert standing(world) == ("stalled", "input", "stalled")
    assert world.row("s")["reason"] == "`git commit` opened vim and waits for a keyboard"
    assert world.at(119).commands() == [] and standing(world)[2] == "stalled"
    (command,) = world.at(120).commands()
    assert (type(command), command.call) == (EndCommand, "c")
    assert command.advice.startswith(
        "`git commit` opened vim and waits for a keyboard. Nobody can type there. Pass `-m`"
    )


@pytest.mark.parametrize(
    ("blocker", "kind", "words"),
    [
        (LOCK, "lock", "for a lock on /shop/.lock, which `cargo build` (pid 41) holds"),
        (CURL, "network", "for an answer from 127.0.0.1:5432"),
        (SERVER, "server", "is a server on port 3000"),
        (blocked.Watching("tsc"), "watching", "watches for changes"),
        (None, "unknown", "no output and no CPU"),
    ],
)
def test_other_hangs_are_listed_at_the_stall_limit_and_stopped_in_the_end(blocker, kind, words):
    world = running(blocker, "x")
    assert standing(world) == ("working", blocker and kind, None)
    assert standing(world.at(120)) == ("stalled", kind, "stalled")
    assert words in world.row("s")["reason"]
    limit = 3600 if kind in ("lock", "unknown") else 600
    assert world.at(limit - 1).commands() == []
    (command,) = world.at(limit).commands()
    assert isinstance(command, EndCommand) and words in command.advice.replace("No ", "no ")


@pytest.mark.parametrize(
    ("blocker", "kind"), [(blocked.Sleeping(9000), "sleep"), (blocked.Polling(), "polling")]
)
def test_a_sleep_or_poll_is_listed_only_after_an_hour_and_never_stopped(blocker, kind):
    world = running(blocker)
    assert standing(see(world.at(3599), blocker)) == ("working", kind, None)
    assert standing(see(world.at(3600), blocker)) == ("stalled", kind, "stalled")
    assert world.at(8000).commands() == []


def test_a_sleep_that_has_ended_was_no_silence():
    world = see(running(blocked.Sleeping()).at(1000), blocked.Sleeping())
    assert standing(see(world.at(1006), None)) == ("working", None, None)
    assert world.at(4599).commands() == [] and world.at(4600).commands()


def test_output_ends_a_cause():
    world = running(VIM).send(e.CallSeen("s", "c", output="[main 1a2b3c] Tax\n"))
    assert standing(world) == ("working", None, None)


def test_a_command_at_a_keyboard_is_found_beside_one_that_works():
    world = World(ON).start("s").call("s", "build", "bash", e.CallKind.SHELL, summary="make")
    running(VIM, world=world).at(120).send(e.ProcessesSampled("s", "build", (), active=True))
    assert world.row("s")["command"] == "git commit"
    assert [command.call for command in world.commands()] == ["c"]


def test_a_prompt_that_the_model_can_answer_is_no_hang_until_it_declines():
    world = running(PROMPT, "python", interactive=True)
    assert standing(world) == ("working", "input", None) and world.at(300).commands() == []
    world.send(e.Progressed("s", "thinking"), e.CallSeen("s", "c", interactive=False))
    assert standing(world) == ("stalled", "input", "stalled")
    assert world.at(419).commands() == [] and world.at(420).commands()


def test_the_time_that_an_ask_waited_does_not_count_against_its_command():
    world = World(ON).start("s").call("s", "c", "bash", e.CallKind.SHELL).ask("s", "a", call="c")
    see(world.at(500).send(e.AskClosed("a")).at(508), VIM)
    assert world.at(619).commands() == [] and world.at(620).commands()


def test_a_hang_in_a_subagent_costs_only_its_command():
    world = World(ON + "[limits]\nsubagent = 300").start("s").spawn("s", "child")
    (command,) = running(CURL, world=world, session="child").at(300).commands()
    assert (type(command), command.session) == (EndCommand, "child")
    assert world.send(e.CallEnded("child", "c")).at(599).commands() == []


def test_where_a_command_cannot_be_stopped_its_turn_is_retried_with_the_cause():
    world = World(ON, {Ability.STOP_COMMAND: Unavailable("no")}).start("s")
    (command,) = running(VIM, world=world).at(120).commands()
    assert (type(command), command.then) == (CancelSession, AfterStop.RETRY)
    assert "opened vim" in command.advice


def test_a_command_that_will_not_stop_costs_its_turn():
    world = running(CURL).at(600).apply(*[f.ActionEnded("s", "failed")] * 2)
    assert [type(command) for command in world.at(610).commands()] == [CancelSession]


def test_a_wall_clock_step_still_ends_the_turn():
    world = running(CURL, world=WallClockWorld(ON).start("s"))
    assert [type(command) for command in world.at(600).commands()] == [CancelSession]


@pytest.mark.parametrize(
    ("call", "due"), [({"default_timeout": 5000}, True), ({"timeout": 5000}, False)]
)
def test_only_a_timeout_that_the_model_gave_keeps_a_blocked_command(call, due):
    assert bool(running(CURL, **call).at(700).commands()) is due


@pytest.mark.parametrize(
    ("blocker", "timer", "lacks", "done"),
    [
        (SERVER, e.Timer(0, 120), {}, [EndCommand]),
        (SERVER, e.Timer(0, 120), {Ability.STOP_COMMAND: Unavailable("no")}, [TellModel]),
        (SERVER, e.Timer(100, 120), {}, []),
        (SERVER, e.Timer(0, 120, detaches=True), {}, []),
        (blocked.Sleeping(), e.Timer(0, 120), {}, []),
        (None, e.Timer(0, 120), {}, []),
    ],
)
def test_a_model_hears_the_cause_before_a_timeout_hides_it(blocker, timer, lacks, done):
    world = running(blocker, world=World(ON, lacks).start("s"), timer=timer)
    assert world.at(115).commands() == []
    assert [type(command) for command in world.at(116).commands()] == done
    assert all("is a server" in command.advice for command in world.commands())


def test_a_stop_can_be_worded_without_the_configs_keys():
    world = World(ON + "[retry]\nattempts = 1").start("s").at(600)
    (cancel,) = world.commands()
    world.apply(f.Stopping("s", Stop(600, cancel.reason, cancel.then, settings=cancel.settings)))
    cause = world.send(e.TurnEnded("s", e.Outcome.CANCELLED)).row("s")["cause"]
    assert cause_words.reason(cause, 600, keys=False) == (
        "step 1 made no progress for 10m; gave up after 1 attempt"
    )


def test_a_timeout_that_only_moves_a_command_to_the_background_raises_no_card():
    assert standing(running(None, timer=e.Timer(0, 100)).at(90))[2] == "deadline"
    assert standing(running(None, timer=e.Timer(0, 100, detaches=True)).at(90))[2] is None


def test_in_the_background_silence_counts_from_the_last_sign_of_life():
    world = left_running(CURL)
    assert standing(world.at(119)) == ("waiting", "network", None)
    assert standing(world.at(120)) == ("stalled", "network", "stalled")
    assert world.at(599).commands() == []
    assert [type(command) for command in world.at(600).commands()] == [EndCommand]


@pytest.mark.parametrize("blocker", [SERVER, CURL, PROMPT, None])
def test_what_was_put_in_the_background_on_purpose_is_left_alone(blocker):
    world = left_running(blocker, meant=True).at(9000)
    assert standing(world) == ("waiting", None, "your_turn") and world.commands() == []


def test_a_background_command_whose_processes_cannot_be_seen_is_not_stopped():
    world = left_running(None).at(3600)
    assert world.commands()
    assert world.send(e.ProcessesSampled("s", "c", ())).commands() == []


def test_a_wait_in_the_background_is_no_hang_until_it_is_over():
    world = left_running(None).send(e.CallSeen("s", "c", wait=e.WaitProgress("CI"))).at(5000)
    assert standing(world)[0] == "waiting" and world.commands() == []
    assert world.send(e.CallSeen("s", "c", wait=e.WaitProgress(""))).at(8600).commands()


def test_a_model_that_keeps_starting_a_hung_command_is_not_woken_for_ever():
    world, stops = left_running(CURL), 0
    while stops < 10 and world.at(world.now + 600).commands():
        stops += 1
        world.apply(f.Prompting("s", own=False, same_run=True))
        world.send(e.CallEnded("s", "c"), e.TurnStarted("s"))
        see(world.send(e.CallSeen("s", "c", "bash", e.CallKind.SHELL, detached=True)), CURL)
        world.send(e.TurnEnded("s"))
    assert stops == 3 and standing(world)[2] == "stalled"


def test_an_editor_in_the_background_is_never_meant():
    assert [command.call for command in left_running(VIM, meant=True).at(120).commands()] == ["c"]


@pytest.mark.parametrize("blocker", [SERVER, CURL, PROMPT])
def test_a_background_command_is_left_alone_while_its_model_works(blocker):
    world = running(blocker).send(e.CallSeen("s", "c", background=True))
    world.at(5000).send(e.Progressed("s", "text"))
    assert standing(world) == ("working", None, None) and world.commands() == []


@pytest.mark.parametrize(
    "fact", [f.Dismissed("s"), f.Stopping("s", Stop(100, "spent", actor="budget", at_rest=True))]
)
def test_a_background_command_does_not_wake_a_session_that_was_put_to_rest(fact):
    world = left_running(CURL).at(200)
    world.rows()
    assert world.apply(fact).at(9000).commands() == []


def test_a_suspended_agent_stays_listed_and_loses_no_time():
    world = World(ON).start("s").spawn("s", "child").start("done").send(e.TurnEnded("done"))
    world.at(100).apply(f.AgentSampled("one", blocked.Halt("stopped", 7, 100)))
    for contact in ("connected", "lost"):
        world.at(world.now + 2500).apply(f.ContactChanged("one", contact))
        assert standing(world) == ("stalled", "suspended", "stalled") and world.commands() == []
        assert standing(world, "child") == ("waiting", "suspended", None)
        assert standing(world, "done") == ("idle", "suspended", "your_turn")
        assert world.row("s")["off"]["cancel"]["reason"] == "its program is suspended"
    world.apply(f.AgentSampled("one", None), f.ContactChanged("one", "connected"))
    assert world.deadlines("child")["step"] == 5600 and standing(world, "child")[0] == "working"


def test_a_spinning_agent_is_frozen_only_after_a_minute_without_a_word():
    world = running(None).apply(f.AgentSampled("one", blocked.Halt("spinning", 7, 8)))
    world.at(50).send(e.Progressed("s", "alive"))
    assert standing(see(world.at(109), None))[0] == "working"
    assert standing(world.at(110)) == ("stalled", "frozen", "stalled")


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (
            e.PhaseChanged("s", "starting", waits_for="hook", subject="SessionStart"),
            "the hook `SessionStart`",
        ),
        (e.PhaseChanged("s", "starting", waits_for="mcp", subject="jira"), "the MCP server `jira`"),
        (e.CallSeen("s", "c", "search", mcp="jira"), "the MCP server `jira`"),
    ],
)
def test_a_hook_or_mcp_server_is_named(event, reason):
    world = World().start("s").send(event)
    assert standing(world.at(10))[1] in ("hook", "mcp")
    assert world.at(120).status("s") == ("stalled", f"no result from {reason} for 2m")


def test_an_agent_that_will_wake_itself_is_waiting():
    world = World().start("s").send(e.TurnEnded("s", wakes=e.Wake("check CI", 300)))
    assert world.at(60).status("s") == ("waiting", "wakes itself in 4m: check CI")
    assert standing(world)[2] is None


def test_a_full_context_offers_no_retry_that_would_fail_again():
    world = World().start("s").send(e.TurnEnded("s", e.Outcome.FAILED, "400", context_full=True))
    assert standing(world) == ("failed", "context_full", "failed")
    assert "compact it" in world.row("s")["off"]["retry"]["reason"]


def loop_until_stopped(world, rounds=40, *, distracted=False):
    done = []
    for n in range(1, rounds):
        sought = "something else" if done and done[-1][0] == n - 1 and distracted else "x"
        world.at(n).send(e.StepStarted("s")).call("s", f"c{n}", "grep", arguments={"q": sought})
        for command in world.send(e.CallEnded("s", f"c{n}", "no match")).commands():
            done.append((n, type(command)))
            if isinstance(command, CancelSession):
                return done
            world.apply(f.Advised("s", command.matter))
    return done


@pytest.mark.parametrize(
    ("config", "away", "done"),
    [
        ("", True, [(10, TellModel), (20, CancelSession)]),
        ("[budget]\nrepeats = 30", True, [(15, TellModel), (30, CancelSession)]),
        ("[away]\nrepeats = 0", True, []),
        ("", False, []),
    ],
)
def test_away_tells_a_loop_once_and_then_stops_it(config, away, done):
    world = World(ON + config)
    world.apply(f.ConfigChanged(world.state.config, Absence(0) if away else None))
    world.state.budget_from = -1e9
    assert loop_until_stopped(world.start("s")) == done


def test_a_loop_that_each_telling_would_interrupt_is_still_stopped():
    world = World(ON + "[budget]\nrepeats = 8")
    world.state.budget_from = -1e9
    done = loop_until_stopped(world.start("s"), distracted=True)
    assert done == [(4, TellModel), (13, CancelSession)]
