"""The long storm: `tests/isolate python -m tests.live.faults RUNTIME`.

See docs/contributing/faults.md.
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path

from tests.live.faults.rigs import RIGS
from tests.live.faults.storm import Storm
from tests.runtimes.opencode.harness import PASSWORD

ASKS, DEADLINES, MOST_ROUNDS = 1000, 200, 60
BEDS = {bed.runtime.name: bed for bed in RIGS}


async def main(rig, seed, chosen):
    async with Storm(rig, seed) as storm:
        kinds = (*rig.faults, *rig.long_faults)
        faults = [f for _ in range(MOST_ROUNDS) for f in storm.dice.sample(kinds, len(kinds))]
        for fault in chosen or faults[:MOST_ROUNDS]:
            await storm.round(fault, askers=4, asks_each=9, hung=rig.most_hung)
            counts = await storm.counts()
            print(f"{fault}: {counts['reply']} asks, {counts['cancel']} deadlines", flush=True)
            if counts["reply"] >= ASKS and counts["cancel"] >= DEADLINES:
                break
        for (action, outcome), count in sorted((await storm.check_journal()).items()):
            print(f"{count:5} {action}: {outcome}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.live.faults")
    parser.add_argument("runtime", choices=BEDS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fault", action="append", help="a round of this, and none at random")
    options = parser.parse_args()
    os.environ["OPENCODE_PASSWORD"] = PASSWORD
    bed = BEDS[options.runtime]
    with tempfile.TemporaryDirectory() as top, bed(Path(top)) as agent, RIGS[bed](agent) as rig:
        asyncio.run(main(rig, options.seed, options.fault))
