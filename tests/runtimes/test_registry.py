from unstick._runtimes.registry import all_installers, manifests
from unstick._store.paths import Paths


def test_every_lack_names_an_installer_that_is_known(tmp_path):
    installers = all_installers(Paths.under(tmp_path))
    runtimes = (runtime for manifest in manifests() for runtime in manifest.runtimes)
    named = {lack.install for runtime in runtimes for lack in runtime.lacks.values()} - {None}
    with_a_switch = "claude-code --extendable-timers"

    assert with_a_switch not in installers
    assert all(installers[target].label for target in {*named, with_a_switch})
