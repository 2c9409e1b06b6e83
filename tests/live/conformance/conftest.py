"""One suite for every runtime.

A test names what it needs with `@pytest.mark.needs(Can.…, Ability.…)`. It is deselected, not
skipped, for a bed that does not offer all of that.
"""

from contextlib import AsyncExitStack

import pytest

from tests.live.bed.agent import Can
from tests.live.conformance.beds import BEDS
from tests.live.conformance.stage import Stage


def pytest_collection_modifyitems(config, items):
    def applies(item):
        needs = [need for mark in item.iter_markers("needs") for need in mark.args]
        return all(item.callspec.params["bed"].offers(need) for need in needs)

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture(scope="module", params=BEDS, ids=lambda bed: bed.__name__)
def bed(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("bed")) as agent:
        yield agent


@pytest.fixture
async def stage(bed, bed_password):
    async with AsyncExitStack() as stack:
        stage = Stage(bed, stack)
        stack.push_async_callback(stage.call, bed.reset)
        if Can.LATE_ATTACH not in bed.can:
            await stage.watch()
        yield stage
