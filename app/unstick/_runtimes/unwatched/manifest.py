"""It has no runtime: it finds no server, only agents that cannot be reached."""

from unstick._adapters.manifest import Manifest

MANIFEST = Manifest(__package__, "unwatched", (), source="source:UnwatchedSource", rank=200)
