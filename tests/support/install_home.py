"""A home of its own for a test that installs into agents."""

import os
from unittest import mock

import pytest

from unstick._runtimes.registry import all_installers
from unstick._store.paths import Paths


@pytest.fixture
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    environment = {"HOME": str(home), "UNSTICK_HOME": str(home / "u"), "PATH": os.environ["PATH"]}
    with mock.patch.dict(os.environ, environment, clear=True):
        yield home


def installer(target):
    return all_installers(Paths.from_environment())[target]
