"""Start the supervisor in this process, with its log file, notifications and phone."""

import gc
import logging
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from logging.handlers import RotatingFileHandler

from unstick._adapters.interface import Source
from unstick._cli.refresh_plugins import refresh_plugins
from unstick._core.secrets import mask
from unstick._store.paths import Paths
from unstick._supervisor.options import Options
from unstick._supervisor.supervisor import Supervisor


@asynccontextmanager
async def supervising(
    paths: Paths, options: Options, sources: Sequence[Source], socket_paths: Paths | None = None
) -> AsyncIterator[Supervisor]:
    async with AsyncExitStack() as stack:
        stack.enter_context(_logging_to(paths))
        supervisor = await stack.enter_async_context(
            Supervisor(paths, options, sources, socket_paths=socket_paths)
        )

        async def notify(report: Callable[[str], None]) -> None:
            from unstick._notify.notifier import run_notifier

            await run_notifier(supervisor, lambda: supervisor.config, report)

        async def reach_phone(report: Callable[[str], None]) -> None:
            if supervisor.config.phone.set_up:  # or this is tried again in a moment
                from unstick._phone.follower import run_phone

                await run_phone(
                    supervisor,
                    lambda: supervisor.config,
                    report,
                    paths.phone_messages,
                    beyond=supervisor.note_beyond_phone,
                )

        if not options.demo:
            supervisor.run_once(
                "install", partial(refresh_plugins, paths, discover=options.discover)
            )
            supervisor.keep_running("notifications", notify)
            supervisor.keep_running("the phone", reach_phone)
        gc.freeze()  # or each full collection walks every loaded library: a pause of 75 ms
        yield supervisor


class _LogFile(RotatingFileHandler):
    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk loses log lines. It must not print a traceback for each."""
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)


@contextmanager
def _logging_to(paths: Paths) -> Iterator[None]:
    handler = _LogFile(
        paths.log, maxBytes=2**20, backupCount=1, encoding="utf-8", errors="replace", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.getLogger("unstick").setLevel(logging.INFO)
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        with suppress(OSError):
            handler.close()
