"""A server of each dialect with the plugin installed, shared by the tests of a module."""

import pytest

from tests.live.bed.opencode import OpenCode1, OpenCode2
from tests.live.plugins.plugged import install_plugin


@pytest.fixture(scope="module", params=[OpenCode1, OpenCode2], ids=["v1", "v2"])
def shared_plugged(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("plugged"), prepare=install_plugin) as agent:
        yield agent


@pytest.fixture
def plugged(shared_plugged, bed_password):
    yield shared_plugged
    shared_plugged.reset()
