"""Run one tier of the tests in shards: pytest processes that each have their own isolation."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.shards.queue import Queue, record_durations

ROOT = Path(__file__).parents[2]
SHARDS = 3  # tests wait much of the time, so three fit on two cores


def parse(arguments):
    parser = argparse.ArgumentParser(
        "packaging/setup test", epilog="Other arguments go to pytest.", allow_abbrev=False
    )
    parser.add_argument("--live", nargs="?", const="", metavar="RUNTIME", help="use real agents")
    parser.add_argument("--shards", type=int, metavar="N", help="with 1, pytest gets the terminal")
    parser.add_argument("--record", action="store_true", help="save how long each module took")
    options, rest = parser.parse_known_args(arguments)
    if options.shards is not None and options.shards < 1:
        parser.error("--shards must be at least 1")
    options.shards = options.shards or SHARDS
    if options.live is None:
        return options, ["--tier=quick", *rest]
    if options.live and not Path(options.live.split("::")[0]).exists():
        return options, ["--tier=live", f"--runtime={options.live}", *rest]
    return options, ["--tier=live", *filter(None, [options.live]), *rest]


def in_words(outcomes):
    return ", ".join(f"{count} {word}" for word, count in sorted(outcomes.items()))


def follow(shards, queue):
    """Print each group's result as it comes, until every shard has ended."""
    told, running = set(), True
    while running:
        time.sleep(0.2)
        running = any(shard.poll() is None for shard in shards)
        for result in queue.results():
            if result.group not in told:
                told.add(result.group)
                line = f"{result.seconds:6.1f}s  {result.group}: {in_words(result.outcomes)}"
                print(line, *result.failures, sep="\n    ! ", flush=True)


def run(pytest, count, queue):
    """Returns each shard's exit status."""
    logs = [queue.folder / f"{number}.log" for number in range(1, count + 1)]
    shards = []
    try:
        for log in logs:
            with log.open("wb") as output:
                command = [*pytest, "-q", f"--queue={queue.folder}"]
                shards.append(
                    subprocess.Popen(
                        command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
                    )
                )
        follow(shards, queue)
    finally:
        for shard in shards:
            shard.kill()
            shard.wait()
        for shard, log in zip(shards, logs, strict=False):
            print(f"\n== shard {log.stem} of {count}, exit status {shard.returncode}")
            print(log.read_text(errors="replace"), flush=True)
    return [shard.returncode for shard in shards]


def main(arguments):
    options, rest = parse(arguments)
    pytest = [ROOT / "tests" / "isolate", "pytest", "-p", "tests.shards.plugin", *rest]
    if options.shards == 1 and not options.record:
        return subprocess.call(pytest)
    began = time.monotonic()
    (ROOT / "build").mkdir(exist_ok=True)  # not in /tmp, of which each shard has its own
    with tempfile.TemporaryDirectory(prefix="shards-", dir=ROOT / "build") as folder:
        queue = Queue(Path(folder))
        statuses = run(pytest, options.shards, queue)
        results = queue.results()
    if options.record:
        record_durations(results)
    outcomes = sum((Counter(result.outcomes) for result in results), Counter())
    # A shard that crashed, or could not collect, has no failed test to show for it.
    outcomes += Counter(error=sum(status not in (0, 1, 5) for status in statuses))
    print(f"===== {in_words(outcomes) or 'no tests ran'} in {time.monotonic() - began:.2f}s =====")
    return next((status for status in statuses if status), 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
