"""OpenTofu with the real providers, pointed at the sandbox and nowhere else."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dev import Dev

TOOLS = Path(os.environ["FLEETPLANE_INTEROP_TOOLS"])


def provider_settings(dev: Dev) -> dict[str, dict[str, object]]:
    azurerm: dict[str, object] = {
        "features": {},
        "metadata_host": dev.sandbox_host,
        "subscription_id": "00000000-0000-4000-8000-000000000001",
        "tenant_id": "11111111-1111-4111-8111-111111111111",
        "client_id": "22222222-2222-4222-8222-222222222222",
        "client_secret": "not-a-secret",
        "resource_provider_registrations": "none",
        "use_cli": False,
    }
    google: dict[str, object] = {
        "project": "demo-project",
        "access_token": "not-a-token",
        "container_azure_custom_endpoint": f"{dev.sandbox_url}/v1/",
        # In its default universe the provider asks Google whose token this is.
        "universe_domain": "sandbox.invalid",
    }
    return {"azurerm": azurerm, "google": google}


def differences(before: Any, after: Any, path: str) -> Iterator[str]:
    """The paths at which two values differ, with no list indices. Null, false and empty are all the same."""
    if isinstance(before, dict) or isinstance(after, dict):
        before, after = before or {}, after or {}
        for key in before.keys() | after.keys():
            yield from differences(before.get(key), after.get(key), f"{path}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for pair in zip(before, after):
            yield from differences(pair[0], pair[1], path)
    elif (before or None) != (after or None):
        yield path


class Tofu:
    def __init__(self, dev: Dev, folder: Path, provider: str, files: list[Path]) -> None:
        self.folder = folder
        for file in files:
            shutil.copy(file, folder)
        setup = {
            "terraform": {"required_providers": {provider: {"source": f"local.test/hashicorp/{provider}"}}},
            "provider": {provider: provider_settings(dev)[provider]},
        }
        (folder / "provider.tf.json").write_text(json.dumps(setup))
        mirror = json.dumps(str(TOOLS / "mirror"))
        (folder / "tofurc").write_text(f"provider_installation {{\n  filesystem_mirror {{ path = {mirror} }}\n}}\n")
        # Nothing is inherited, so no real credentials can reach a provider.
        self.environment = {
            "HOME": str(folder),
            "SSL_CERT_FILE": dev.ca_file,
            "TF_CLI_CONFIG_FILE": str(folder / "tofurc"),
            "TF_CLI_ARGS": "-no-color",
            "TF_INPUT": "0",
            "CHECKPOINT_DISABLE": "1",
        }
        self.run("init")

    def set(self, **variables: object) -> None:
        self.environment |= {f"TF_VAR_{name}": str(value) for name, value in variables.items()}

    def run(self, *arguments: str) -> str:
        command = [str(TOOLS / "conda/bin/tofu"), *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=900, check=False
        )
        assert done.returncode == 0, f"tofu {arguments[0]} failed:\n{done.stdout[-3000:]}{done.stderr}"
        return done.stdout

    def adopt(self, ids: dict[str, str]) -> None:
        """Makes the next plan import each resource."""
        blocks = [{"to": address, "id": cloud_id} for address, cloud_id in ids.items()]
        (self.folder / "import.tf.json").write_text(json.dumps({"import": blocks}))

    def planned_changes(self) -> list[str]:
        """What a plan would change: the paths of updated arguments, and any other action."""
        self.run("plan", "-out=plan")
        changes = []
        for resource in json.loads(self.run("show", "-json", "plan"))["resource_changes"]:
            address, change = resource["address"], resource["change"]
            if change["actions"] == ["update"]:
                changes += list(differences(change["before"], change["after"], address)) or [f"{address}: update"]
            elif change["actions"] != ["no-op"]:
                changes.append(f"{address}: {'/'.join(change['actions'])} {change.get('replace_paths', '')}")
        return sorted(changes)
