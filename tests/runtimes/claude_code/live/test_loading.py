"""The plugin's own code on a stand-in host, for a race that Claude Code hits only now and then."""

import subprocess
from importlib.resources import files

import pytest

from tests.live.bed.agent import TOOLS

HOOKS = files("unstick") / "_resources" / "plugins" / "claude-code" / "hooks"
LOADED_WHILE_BUSY = """
const [hooks, status] = process.argv.slice(1);
const { Conversation } = await import(`${hooks}/conversation.js`);
const timers = [];
const startTurn = () => console.log("turn");
const conversation = new Conversation({
  host: {
    facts: { interactive: true },
    after: (_, act) => (timers.push(act), { cancel() {} }),
    state: async () => ({ status }),
  },
  record: { loops: new Map(), find: () => ({ turn: { ended: 1 } }), startTurn, enter() {} },
  asks: { dialogsChanged() {} },
  background: { running: () => [] },
});
conversation.state({ status: "busy" });
const later = Date.now() + 60_000;
Date.now = () => later;
while (timers.length) await timers.shift()();
"""


def on_stand_in_host(program, *arguments):
    """The words that it prints. Its first argument is the folder of the plugin's modules."""
    node = [TOOLS / "conda/bin/node", "--input-type=module", "--eval", program]
    return subprocess.check_output([*node, str(HOOKS), *arguments], text=True).split()


@pytest.mark.parametrize(("status", "turns"), [("idle", []), ("busy", ["turn"])])
def test_work_is_reported_only_if_claude_code_still_says_that_it_is_busy(status, turns):
    assert on_stand_in_host(LOADED_WHILE_BUSY, status) == turns
