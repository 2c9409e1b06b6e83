"""Take what programs post to /v1/agents/custom."""

from unstick._adapters.reporting.source import ReportingSource
from unstick._runtimes.custom.manifest import MANIFEST


class CustomSource(ReportingSource):
    manifest = MANIFEST
