"""Some providers send a tool call, its arguments and the answer's end all in one chunk."""

import json
from asyncio import to_thread

from tests.live.bed.model import ChatCompletions
from tests.live.bed.script import Shell
from tests.runtimes.opencode.harness import OpenCode1
from tests.runtimes.opencode.live.plugin.plugged import install_plugin, plugin_in_touch, result_of
from tests.runtimes.opencode.live.test_true_states import caused
from tests.support.monitor import monitor


class _InOneChunk(ChatCompletions):
    def call(self, call_id, tool):
        self.calls = 1
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        return self._chunk({"role": "assistant", "tool_calls": [call]}, "tool_calls")

    def end(self):
        return b"data: [DONE]\n\n" if self.calls else super().end()


class _Bed(OpenCode1):
    wire = _InOneChunk


async def test_such_a_command_runs_and_can_stall(tmp_path):
    with _Bed(tmp_path, prepare=install_plugin) as agent:
        result_of(agent.start(Shell("true")).script)  # OpenCode loads plugins at first use
        async with monitor(agent.unstick_home, '[limits]\nstall = "1s"', [agent.url]) as m:
            await plugin_in_touch(m)
            (agent.project / "dev.log").touch()
            hang = Shell("tail -f dev.log", timeout=600)
            for run in [await to_thread(agent.start, hang) for _ in range(3)]:
                row = await caused(m, run.id, "watching", state="stalled")
                assert row["cause"]["command"] == hang.command
