"""The pytest side of a shard: keep one tier's tests, then run the groups that it can claim."""

import math
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.runtimes.folders import folder_of
from tests.shards.queue import Queue, Result, recorded_durations
from unstick._runtimes.registry import manifests


def pytest_addoption(parser):
    parser.addoption("--tier", choices=["quick", "live"], required=True)
    parser.addoption("--runtime", choices=[manifest.name for manifest in manifests()])
    parser.addoption("--queue", type=Path)


def _in_tier(path, config):
    return ("live" in path.relative_to(config.rootpath).parts) == (config.option.tier == "live")


def pytest_ignore_collect(collection_path, config):
    """Spare the import of the other tier's modules."""
    return (collection_path.is_file() and not _in_tier(collection_path, config)) or None


def _bed_of(item):
    return item.callspec.params.get("bed") if hasattr(item, "callspec") else None


def pytest_collection_modifyitems(config, items):
    manifest = next((each for each in manifests() if each.name == config.option.runtime), None)

    def wanted(item):
        if not _in_tier(item.path, config):
            return False
        if manifest is None or item.path.is_relative_to(folder_of(manifest)):
            return True
        return getattr(_bed_of(item), "runtime", None) in manifest.runtimes

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


def _groups(items):
    """Tests that share fixtures, longest first. One that was never timed may be long."""
    groups = defaultdict(list)
    for item in items:
        bed = _bed_of(item)
        groups[item.nodeid.split("::")[0] + (f"[{bed.__name__}]" if bed else "")].append(item)
    durations = recorded_durations()
    return sorted(groups.items(), key=lambda g: (-durations.get(g[0], math.inf), -len(g[1])))


def _outcomes(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    return Counter({word: len(reports) for word, reports in stats.items() if word})


def _failures(config, items):
    """Told at once, since a run that is cut off never gets to pytest's own report."""
    stats, ids = (
        config.pluginmanager.get_plugin("terminalreporter").stats,
        {i.nodeid for i in items},
    )
    failed = (r for word in ("failed", "error") for r in stats.get(word, ()) if r.nodeid in ids)
    return [f"{r.nodeid}: {getattr(r.longrepr, 'reprcrash', r.longrepr)}"[:2000] for r in failed]


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    config = session.config
    if not config.option.queue or config.option.collectonly or session.testsfailed:
        return None  # pytest's own loop, which also reports errors in collecting
    queue = Queue(config.option.queue)
    for group, items in _groups(session.items):
        if session.shouldfail or session.shouldstop:
            break
        if not queue.claim(group):
            continue
        began, before = time.monotonic(), _outcomes(config)
        # With the session as its "next item", the last test ends all but the session's fixtures.
        for item, following in zip(items, [*items[1:], session], strict=True):
            config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.shouldfail or session.shouldstop:
                break
        outcomes = dict(_outcomes(config) - before)
        queue.finish(Result(group, time.monotonic() - began, outcomes, _failures(config, items)))
    return True
