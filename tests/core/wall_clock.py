from dataclasses import replace

from tests.support.world import World


class WallClockWorld(World):
    """With `limits.renew = false`."""

    def __init__(self, config="", lacks=None):
        super().__init__(config, lacks)
        config = self.state.config
        self.state.config = replace(config, limits=replace(config.limits, renew=False))
