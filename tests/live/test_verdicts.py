"""One agent gives the table's verdicts whether it is connected directly or over ACP."""

import asyncio
import json

import pytest

from tests.adapters.verdicts import ALLOW, CASES, DENY, NO_RULE, lay_out
from tests.live.bed.script import Tool
from tests.runtimes.acp.harness import OpenCode2ByAcp
from tests.runtimes.opencode.harness import OpenCode2
from tests.support.monitor import monitor
from tests.support.waiting import eventually

VERDICTS = {("rule", "once"): ALLOW, ("rule", "reject"): DENY, ("policy", "reject"): NO_RULE}


@pytest.mark.parametrize("bed", [OpenCode2, OpenCode2ByAcp])
async def test_every_call_gets_its_verdict(bed, tmp_path, bed_password):
    effects = dict.fromkeys(("read", "edit", "shell", "grep", "glob"), "ask")
    effects["external_directory"] = "allow"
    permissions = [{"action": a, "resource": "*", "effect": e} for a, e in effects.items()]
    with bed(tmp_path) as agent:
        project = tmp_path / "shop"
        config = lay_out(project, agent.home) + "[retry]\nattempts = 1\n"
        (project / "opencode.json").write_text(json.dumps({"permissions": permissions}))
        found = {}
        async with monitor(agent.unstick_home, config, **agent.monitor_options()) as m:
            for case in CASES:
                call = Tool(case.tool, case.arguments)
                await asyncio.to_thread(agent.start, call, directory=project)

                async def decided():
                    replies = [e for e in await m.backend.history() if e["action"] == "reply"]
                    return replies[len(found) :]

                [entry] = await eventually(decided, 60, lambda case=case: str(case))
                found[str(case)] = VERDICTS[entry["actor"], entry["reply"]]
        assert found == {str(case): case.verdict for case in CASES}
        assert sorted(each.name for each in (agent.home / "out").iterdir()) == [
            "keep.txt",
            "notes.txt",
        ]
