"""What the real servers sent, as `record.py` saved it, put through the pure translators."""

import json
import re

from tests.runtimes.opencode.record import FOLDER
from tests.support.world import World
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.schema import parse
from unstick._runtimes.opencode.v1 import schema as v1
from unstick._runtimes.opencode.v1 import stored_turn as v1_replay
from unstick._runtimes.opencode.v1.asks import V1Asks
from unstick._runtimes.opencode.v1.stream import V1Stream
from unstick._runtimes.opencode.v2 import schema as v2
from unstick._runtimes.opencode.v2 import stored_turn as v2_replay
from unstick._runtimes.opencode.v2.poll import listed
from unstick._runtimes.opencode.v2.stream import V2Stream

STREAMS = {
    "v1": lambda clock: V1Stream(clock, V1Asks(clock, is_local=False), lambda _: False),
    "v2": V2Stream,
}


def _latest_time(text):
    return max(map(int, re.findall(r": ?(\d{13})\b", text)), default=0) / 1000


class Recording:
    def __init__(self, dialect, scene):
        text = (FOLDER / f"{dialect}-{scene}.jsonl").read_text()
        self.dialect = dialect
        self.stored, *self.events = map(json.loads, text.splitlines())
        self.root = self.stored["info"]["id"]
        self.now = _latest_time(text)

    def translator(self):
        return STREAMS[self.dialect](ServerClock())

    def streamed(self):
        take = self.translator().take
        lines = (json.dumps(event, separators=(",", ":")) for event in self.events)
        return [told for line in lines for told in take(line, self.now)]

    def world(self, start=0):
        """The core of a listener who joins at that event and hears each one as it happens."""
        world, translate = World(), self.translator().translate
        for index, event in enumerate(self.events):
            world.at(max(world.now, _latest_time(json.dumps(event))))
            if index >= start:
                world.send(*translate(event, world.now))
        return world

    def read(self):
        """What a poll tells of the root session once it is idle."""
        info, messages = self.stored["info"], self.stored["messages"]
        if self.dialect == "v1":
            return v1_replay.replay(
                self.root, parse(messages, list[v1.Message]), None, ServerClock()
            )
        session, messages = listed(parse(info, v2.Session)), parse(messages, list[v2.Message])
        return v2_replay.replay(session, messages, ServerClock(), running=False)
