"""`unstick wait` and `unstick mcp`: the same wait, for a shell and for an agent."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import click

from unstick._core.text import clip, span
from unstick._store.paths import Paths
from unstick._wait.arguments import ArgumentError, parse_arguments, schema
from unstick._wait.tool import MAX_SECONDS

if TYPE_CHECKING:
    from unstick._wait.run import Wait

_EXIT_STATUS = {"met": 0, "timed_out": 1, "soft_cancelled": 4, "ended_by_person": 5}
_FILES = {"until_file", "until_text", "cancel_if_file"}
_BAR_STEPS = 1000
_ANSWER_MARGIN = 5  # seconds kept back from the agent's limit, so that the result is in time


def _as_flags(text: str) -> str:
    """Name the arguments in `text` as the command line spells them."""
    words = text.split(" ")
    for at, word in enumerate(words):
        name = word.rstrip(".:,")
        if name in schema()["properties"] and (at == 0 or "_" in name):
            words[at] = "--" + word.replace("_", "-")
    return " ".join(words)


def _with_arguments(command: Callable[..., None]) -> Callable[..., None]:
    for name, described in reversed(schema()["properties"].items()):
        notes = ["required"] if name in schema()["required"] else []
        if "minimum" in described and described["maximum"] < 2**31 - 1:
            notes.append(f"{described['minimum']} to {described['maximum']}")
        if "default" in described:
            notes.append(f"default: {described['default']}")
        command = click.option(
            _as_flags(name),
            type=click.Path(readable=False) if name in _FILES else str,
            metavar=None if described["type"] == "string" else "N",
            help=_as_flags(described["description"]) + (f"  [{'; '.join(notes)}]" if notes else ""),
        )(command)
    return command


@click.command()
@_with_arguments
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def wait(as_json: bool, **given: str | None) -> None:
    """Wait for a file, a URL, a process or a line in a log.

    With no condition it is a fixed delay. Exit status: 0 met, 1 timed out, 2 wrong usage,
    4 soft-cancelled, 5 ended by a person.
    """
    import asyncio

    from unstick._wait.messages import Caller
    from unstick._wait.run import Wait
    from unstick._wait.supervisor_client import keep_in_touch

    async def run() -> None:
        link = partial(keep_in_touch, Paths.from_environment().socket, Caller())
        result = await Wait(parse_arguments(given), MAX_SECONDS).run(link, _draw_progress)
        click.echo(json.dumps(asdict(result)) if as_json else str(result))
        _leave(_EXIT_STATUS[result.outcome])

    for name, value in given.items():
        # An unset shell variable must not turn a condition into a delay.
        if value == "" and name.startswith("until_"):
            raise click.UsageError(_as_flags(f"{name} is empty"))
    try:
        asyncio.run(run())
    except ArgumentError as error:
        raise click.UsageError(_as_flags(str(error))) from None
    except KeyboardInterrupt:
        sys.exit(130)


@click.command()
@click.option(
    "--limit",
    type=click.FloatRange(2 * _ANSWER_MARGIN, 30 * 86_400),
    default=MAX_SECONDS + _ANSWER_MARGIN,
    envvar="UNSTICK_MCP_LIMIT",
    show_envvar=True,
    metavar="SECONDS",
    help="The agent's own timeout for an MCP call. No wait runs or is extended past it.",
)
@click.option("--worker", is_flag=True, hidden=True)
def mcp(limit: float, worker: bool) -> None:
    """Offer the wait tool to an agent, as an MCP server on stdio."""
    if not worker:
        from unstick._wait.mcp_server import serve

        return serve("--limit", str(limit))

    import asyncio

    from unstick._install.wait_tool import GATE_VARIABLE
    from unstick._runtimes.registry import manifests
    from unstick._wait.gate import Gate
    from unstick._wait.mcp_worker import Worker

    keys = [manifest.wait_keys for manifest in manifests()]
    sandboxes = [
        each.load(each.wait_keys.sandbox) for each in manifests() if each.wait_keys.sandbox
    ]

    async def run() -> None:
        await Worker(
            Paths.from_environment().socket,
            limit - _ANSWER_MARGIN,
            Gate(os.environ.get(GATE_VARIABLE, ""), sandboxes),
            session_keys=[each.session for each in keys if each.session],
            call_keys=[each.call for each in keys if each.call],
        ).serve()
        _leave(0)

    return asyncio.run(run())


async def _draw_progress(running: "Wait") -> None:
    import asyncio

    if not sys.stderr.isatty():
        return

    def caption(_: object) -> str:
        left = span(max(1, running.cap - running.elapsed))
        text = " · ".join(filter(None, [f"{left} left", running.reason, running.seen.detail]))
        return clip(text, max(10, shutil.get_terminal_size().columns - 26))

    with click.progressbar(
        length=_BAR_STEPS,
        width=20,
        bar_template="[%(bar)s] %(info)s",
        show_eta=False,
        show_percent=False,
        item_show_func=caption,
        file=sys.stderr,
    ) as bar:
        while True:
            done = running.seen.fraction
            bar.pos = int(_BAR_STEPS * (running.elapsed / running.cap if done is None else done))
            bar.render_progress()
            await asyncio.sleep(0.2)


def _leave(status: int) -> NoReturn:
    """Exit without joining threads: an abandoned look may be stuck in DNS or on a dead mount."""
    sys.stdout.flush()
    os._exit(status)
