"""The quick storm: every fault once. `python -m tests.live.faults` is the long one."""

import pytest

from tests.live.bed.relay import Relay
from tests.live.faults.storm import FAULTS, Storm


@pytest.mark.timeout(900)
async def test_no_fault_loses_an_ask_decides_twice_or_cancels_healthy_work(opencode, tmp_path):
    with Relay(opencode.url) as relay:
        async with Storm(opencode, relay, tmp_path, seed=1) as storm:
            for fault in FAULTS:
                await storm.round(fault, askers=1, asks_each=6, hung=1)
            outcomes = await storm.check_journal()
    assert outcomes["reply", "done"] >= 50
    assert outcomes["cancel", "done"] >= 10
