"""A newer OpenCode is blamed only once it sends something that cannot be read."""

from tests.runtimes.opencode.test_hostile_server import ANSWERS, server  # noqa: F401 - a fixture
from tests.support.monitor import Containing, monitor
from unstick._supervisor.timings import Timings


async def test_a_newer_version_is_named_after_a_malformed_event(server, tmp_path):  # noqa: F811
    route, identity = next(iter(ANSWERS[server.dialect].items()))
    version = f"{identity['version'][0]}.999.0"
    server.answers = server.answers | {route: identity | {"version": version}}
    async with monitor(tmp_path, servers=[server.url], timings=Timings(poll=3600)) as m:
        await m.server(health="connected", version=version, problem="")

        await server.send("{not json")

        await m.server(problem=Containing(f"{version} is newer than the tested"))
