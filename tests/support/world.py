"""The pure core on a scripted clock: events in, rows and commands out."""

from pathlib import Path

from unstick._core import to_rows
from unstick._core.commands import PromptSession
from unstick._core.decide import decide
from unstick._core.model import events as e
from unstick._core.model import facts as f
from unstick._core.model.abilities import Runtime, Unavailable
from unstick._core.model.asks import Ask
from unstick._core.model.saved_session import Stop
from unstick._core.model.state import Server, State
from unstick._core.timing import extend
from unstick._core.timing.deadlines import deadlines
from unstick._core.update import from_stream, from_supervisor
from unstick._core.update.from_poll import merge
from unstick._core.update.pauses_and_attempts import settle
from unstick._store.config_file import parse_config

RUNTIME = Runtime("scripted", "Scripted", resume_hint="pass task_id {id}")


class World:
    def __init__(self, config="", lacks=None):
        self.state = State(parse_config(config, Path("config.toml")))
        self.now = 0.0
        self.server = self.add_server("one", lacks)

    def add_server(self, name, lacks=None, family="", **seen):
        info = e.ServerSeen(RUNTIME, lacks=lacks or {}, **seen)
        server = Server(
            name, name, family, info=info, contact="connected", problem="", grace_from=-1e9
        )
        self.state.servers[name] = server
        return server

    def at(self, now):
        self.now = float(now)
        return self

    def send(self, *events, server=None):
        for event in events:
            from_stream.apply(self.state, server or self.server, event, self.now)
        self.trees()
        return self

    def read(self, replays, began=None, server=None, **fields):
        reading = e.Poll(replays, **fields)
        missed = merge(
            self.state,
            server or self.server,
            reading,
            self.now if began is None else began,
            self.now,
        )
        self.trees()
        return missed

    def start(self, session, parent=None, **facts):
        seen = e.SessionSeen(session, parent, title=session, **facts)
        return self.send(seen, e.TurnStarted(session, self.now), e.StepStarted(session, self.now))

    def spawn(self, parent, child, **call):
        self.call(parent, f"to-{child}", "task", e.CallKind.SUBAGENT, child=child, **call)
        return self.start(child, parent)

    def call(self, session, call, tool="tool", kind=e.CallKind.OTHER, **facts):
        return self.send(e.CallSeen(session, call, tool, kind, self.now, **facts))

    def ask(self, session, id, command="make", **facts):
        facts = {"permission": "bash", "patterns": (command,), "command": command} | facts
        return self.send(e.AskRaised(Ask(id, session, **facts)))

    def extend(self, session, seconds):
        plan = extend.plan_extension(self.state, self.state.sessions[session], seconds, self.now)
        if not isinstance(plan, Unavailable):
            self.apply(*(f.Extended(each.id, plan.extra) for each in plan.sessions))
        return plan

    def apply(self, *done):
        for fact in done:
            from_supervisor.apply(self.state, fact, self.now)
        return self

    def complete(self, command):
        """Carry out a command of `decide` as the supervisor would, on a runtime that obeys."""
        if isinstance(command, PromptSession):
            self.apply(f.Prompting(command.session, True, command.after_reset))
            return self.send(e.TurnStarted(command.session, self.now))
        tree = self.state.tree(self.state.sessions[command.session])
        stop = Stop(self.now, command.reason, command.then, None, command.actor, not tree[-1].turn)
        self.apply(f.Stopping(command.session, stop))
        self.send(*(e.TurnEnded(each.id, e.Outcome.CANCELLED) for each in tree))
        return self.apply(*(f.Spared(s, s == command.instead_of) for s in command.spare))

    def trees(self):
        state = self.state
        trees = [state.tree(s) for s in state.sessions.values() if state.parent(s) is None]
        for tree in trees:
            settle(state, tree, self.now)
        return trees

    def commands(self):
        return [command for tree in self.trees() for command in decide(self.state, tree, self.now)]

    def rows(self):
        rows = {}
        for tree in self.trees():
            own = to_rows.session_rows(self.state, tree, self.now)
            self.apply(f.Presented(own))
            rows |= own
        return rows

    def row(self, session):
        return self.rows()[session]

    def status(self, session):
        row = self.row(session)
        return row["state"], row["reason"]

    def deadlines(self, session):
        self.trees()
        return {
            d.name: d.at
            for d in reversed(deadlines(self.state, self.state.sessions[session], self.now))
        }
