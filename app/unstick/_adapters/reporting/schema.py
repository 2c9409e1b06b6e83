"""The protocol's JSON Schema. Run this module to rewrite the copy in resources/."""

import json

import msgspec

from unstick._adapters.reporting.orders import AnyOrder
from unstick._adapters.reporting.reports import NEWEST, Caller, Receipt, Report
from unstick._store.paths import resource

FILE = resource("protocol", f"reporting-{NEWEST}.schema.json")


def schema_text() -> str:
    (report, _, _, orders), definitions = msgspec.json.schema_components(
        [Report, Receipt, Caller, list[AnyOrder]], ref_template="#/$defs/{name}"
    )
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Unstick's reporting protocol, version {NEWEST}",
        "description": "A Report gets a Receipt. A Caller gets Orders.",
        **report,
        "$defs": definitions | {"Orders": orders},
    }
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    FILE.write_text(schema_text(), encoding="utf-8")
