"""One suite for every runtime.

A test names what it needs with `@pytest.mark.needs(Can.…, Ability.…)`. It is deselected, not
skipped, for a bed whose `left_out.toml` lists any of that. A need that is neither offered nor
listed fails the test, so a bed cannot lose tests by declaring too little. A bed that is a variant
of another takes only the tests that its `repeats_only` names.
"""

from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from tests.live.bed.agent import Can
from tests.live.conformance.beds import BEDS, left_out
from tests.live.conformance.stage import Stage


def needs_of(item):
    return {need for mark in item.iter_markers("needs") for need in mark.args}


def pytest_collection_modifyitems(config, items):
    def applies(item):
        if not item.path.is_relative_to(Path(__file__).parent) or "bed" not in item.fixturenames:
            return True
        bed, needs = item.callspec.params["bed"], needs_of(item)
        can_differ = bed.repeats_only is None or bed.repeats_only & {item.path.stem, *needs}
        return can_differ and not needs & left_out(bed)

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture(scope="module", params=BEDS, ids=lambda bed: bed.__name__)
def bed(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("bed")) as agent:
        yield agent


def forget_runs(home):
    """Or the next test on this bed would find this one's sessions brought back as failures."""
    for file in home.glob("journal.sqlite3*"):
        file.unlink()


@pytest.fixture
async def stage(request, bed, bed_password):
    lacking = [need for need in needs_of(request.node) if not bed.offers(need)]
    assert not lacking, f"offer {lacking} in the bed, or list it in left_out.toml"
    async with AsyncExitStack() as stack:
        stack.callback(forget_runs, bed.unstick_home)
        stage = Stage(bed, stack)
        stack.push_async_callback(stage.call, bed.reset)
        if Can.LATE_ATTACH not in bed.can:
            await stage.watch()
        yield stage
