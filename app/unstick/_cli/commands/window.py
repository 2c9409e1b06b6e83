"""Open the window: on real agents, or on the demo's simulated ones."""

import os
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import click

from unstick._cli.exits import BadInputError, NotDoneError
from unstick._cli.flags import options_from
from unstick._control.lock import BusyError, held
from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.requests import Show
from unstick._core.api.rows import Snapshot
from unstick._platform.cocoa import no_app_nap
from unstick._store.config_file import ConfigError, load_config
from unstick._store.paths import Paths
from unstick._supervisor.options import Options


def open_window(flags: Mapping[str, Any], *, hidden: bool) -> None:
    paths, options = Paths.from_environment(), options_from(flags)
    try:
        load_config(paths.config)
    except ConfigError as error:
        raise BadInputError(str(error)) from None
    with ExitStack() as stack:
        try:
            stack.enter_context(held(paths, "window"))
        except BusyError:
            return _raise_the_open_window(options)
        except BackendError as error:
            raise NotDoneError(str(error)) from None
        return _run(lambda: _supervise_or_attach(paths, options), paths, hidden=hidden)


@click.command()
def demo() -> None:
    """Open the window on simulated agents. Needs no agent, key or network."""
    from unstick._runtimes.demo.scenes import TOUR_CONFIG

    real = Paths.from_environment()
    with ExitStack() as stack:
        paths = Paths.under(
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unstick-")))
        )
        paths.config.write_text(TOUR_CONFIG)
        try:
            with held(real, "supervisor"):
                stack.enter_context(held(real, "window"))
            socket_paths = real
        except BackendError:
            socket_paths = paths
        _run(lambda: _simulate(paths, socket_paths), paths)


def _run(
    open_backend: Callable[[], AbstractAsyncContextManager[Backend]],
    paths: Paths,
    *,
    hidden: bool = False,
) -> None:
    from unstick._ui.display_check import display_problem

    if problem := display_problem():
        raise NotDoneError(problem)
    from unstick._runtimes.registry import all_installers
    from unstick._ui.app import run_window

    with no_app_nap():
        run_window(open_backend, paths, all_installers(paths), hidden=hidden)


def _raise_the_open_window(options: Options) -> None:
    from unstick._cli.client import with_supervisor

    async def show(backend: Backend) -> Snapshot:
        # A launcher gives this, and Wayland raises no window without one.
        token = os.environ.get("XDG_ACTIVATION_TOKEN", "")
        await backend.submit(Show(token=token), "command line")
        return await backend.snapshot()

    snapshot = with_supervisor(show)
    if snapshot["supervisor"]["demo"]:
        raise NotDoneError("the demo is open; quit it to watch real agents")
    unwatched = set(options.servers) - {server["url"] for server in snapshot["servers"]}
    if unwatched or (options.enforce and not snapshot["supervisor"]["enforce"]):
        raise NotDoneError("Unstick is already open, so these flags have no effect; quit it first")
    click.echo("Unstick is already open.")


@asynccontextmanager
async def _supervise_or_attach(paths: Paths, options: Options) -> AsyncIterator[Backend]:
    from unstick._cli.start_supervisor import supervising
    from unstick._control.client import RemoteBackend
    from unstick._runtimes.registry import all_sources

    async with AsyncExitStack() as stack:
        backend: Backend
        try:
            backend = await stack.enter_async_context(
                supervising(paths, options, all_sources(paths))
            )
        except BusyError:
            if options != Options():
                click.echo("Attached to `unstick watch`; its flags apply, not these.", err=True)
            backend = await stack.enter_async_context(RemoteBackend(paths))
        except ConfigError as error:
            raise BackendError(str(error)) from error
        yield backend


def _simulate(paths: Paths, socket_paths: Paths) -> AbstractAsyncContextManager[Backend]:
    from unstick._cli.start_supervisor import supervising
    from unstick._runtimes.demo.scenes import TOUR
    from unstick._runtimes.demo.source import DemoSource

    return supervising(paths, Options(demo=True), [DemoSource(TOUR)], socket_paths)
