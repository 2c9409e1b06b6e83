"""What ten other machines cost the window. They run here, so there is no round trip."""

import time
from contextlib import ExitStack, closing
from statistics import quantiles

from tests.benchmarks.lab import UNSTICK
from tests.benchmarks.responsiveness import Card
from tests.benchmarks.screen import moment_when
from tests.benchmarks.table import Row, milliseconds, of_a_core
from tests.hosts.far import hosts_config
from tests.support.loopback import wait_for
from unstick_client import Ask, Reporter

HOSTS, SESSIONS, SECONDS, ASKS = 10, 30, 30, 40


def hosts(lab):
    with ExitStack() as stack:
        commands = {}
        for number in range(HOSTS):
            home = lab.folder()
            (home / "config.toml").write_text('[limits]\nstall = "1h"\nstep = "2h"')
            far = lab.run(UNSTICK, "watch", "--no-discover", UNSTICK_HOME=str(home))
            wait_for(stack.enter_context(far).snapshot, what="a far supervisor")
            reporter = stack.enter_context(closing(Reporter("Loop", home=home)))
            runs = [stack.enter_context(reporter.run(title=f"Job {n}")) for n in range(SESSIONS)]
            commands[f"box{number}"] = ["env", f"UNSTICK_HOME={home}", str(UNSTICK), "relay"]
        home = lab.folder()
        (home / "config.toml").write_text(hosts_config(**commands))
        window = stack.enter_context(lab.window(UNSTICK, UNSTICK_HOME=str(home)))
        window.shows(running=HOSTS * SESSIONS)
        lab.screen.xdotool("mousemove", 0, 0)
        before = window.cpu()
        time.sleep(SECONDS)
        share = (window.cpu() - before) / SECONDS
        measure = f"CPU, window on {HOSTS} hosts with {SESSIONS} sessions each"
        yield Row(measure, of_a_core(share), "none", share * 100, "≤", 3, "%")

        def raise_ask():
            with reporter._link.lock:
                reporter._raise_ask(runs[0]._record, reporter._new_id("ask"), Ask.shell("make"))

        def answer():
            reporter._settle(next(iter(reporter._asks)), None)

        card, delays = Card(lab.screen, raise_ask, answer), []
        for _ in range(ASKS):
            sent = time.monotonic()
            raise_ask()
            delays.append(moment_when(card.is_painted, "the card", 20) - sent)
            answer()
            moment_when(lambda: not card.is_painted(), "the card to go", 20)
            time.sleep(0.2)
        p95 = quantiles(delays, n=20)[-1]
        yield Row(
            "A host's ask to card painted, p95",
            milliseconds(p95),
            "none",
            p95 * 1000,
            "≤",
            100,
            " ms",
        )
