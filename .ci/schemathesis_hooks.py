"""Storing an Alibaba connection asks its endpoint whose key it is, so every generated one names the sandbox."""

import json
from pathlib import Path
from typing import Any

import schemathesis

DEV: dict[str, Any] = json.loads(Path("data/dev.json").read_text())


@schemathesis.hook
def before_call(context: schemathesis.HookContext, case: schemathesis.Case, kwargs: dict[str, Any]) -> None:
    if isinstance(case.body, dict) and str(case.body.get("cloud")).lower() == "alicloud":
        case.body["endpoints"] = dict.fromkeys(["ecs", "vpc", "sts"], DEV["sandboxUrl"])
        case.body["caCertificate"] = Path(DEV["caFile"]).read_text()
