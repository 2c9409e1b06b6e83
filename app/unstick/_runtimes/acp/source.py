"""Take what the proxies post to /v1/agents/acp."""

from unstick._adapters.reporting.source import ReportingSource
from unstick._runtimes.acp.manifest import MANIFEST


class AcpSource(ReportingSource):
    manifest = MANIFEST
    second_hand = True
