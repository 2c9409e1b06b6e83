"""At start, update the plugins that an earlier Unstick installed, and say what to reload."""

import asyncio
from collections.abc import Callable

from unstick._adapters.manifest import Manifest
from unstick._install.installer import Installer, InstallError
from unstick._install.refresh import refresh
from unstick._platform.processes import Scanner, has_ended
from unstick._runtimes.registry import manifests
from unstick._store.paths import Paths

SHOWN_FOR = 600  # seconds; an agent can reload a plugin without ending, and Unstick cannot tell


async def refresh_plugins(
    paths: Paths, note: Callable[[str], None], show: Callable[[str, str], None], *, discover: bool
) -> None:
    """`note` journals a change. `show` puts up a standing notice by name, or takes it down."""

    async def one(manifest: Manifest) -> None:
        name = f"the plugin for {manifest.name}"
        installer: Installer = manifest.load(manifest.installer)(paths)
        try:
            if not await asyncio.to_thread(refresh, installer, paths):
                return
        except InstallError as error:
            show(name, f"The {installer.label} is outdated, and could not be updated: {error}")
            return
        news = f"Updated the {installer.label}. {installer.reload}"
        note(news)
        running = await asyncio.to_thread(Scanner(manifest.process_names).scan) if discover else []
        for _ in range(SHOWN_FOR // 2):
            if not (running := [each for each in running if not has_ended(each.pid)]):
                break
            pids = ", ".join(str(each.pid) for each in running)
            show(name, f"{news} These began before the update: pid {pids}.")
            await asyncio.sleep(2)
        show(name, "")

    await asyncio.gather(*(one(each) for each in manifests() if each.installer))
