"""The azurerm and google providers manage the fleet types in the sandbox, and agree with what Fleetplane makes."""

import tempfile
import unittest
from pathlib import Path

from case import Case
from tofu import Tofu

HERE = Path(__file__).resolve().parent
RECORDED = HERE.parents[2] / "shared/recordings/vmss_rich"
OWNERSHIP_MARKS = (".tags.fleetplane-id", ".effective_annotations.fleetplane-id")


def files(configuration):
    return [HERE / "terraform/variables.tf", HERE / "terraform" / configuration / "main.tf"]


def import_id(resource):
    """An association has no ID in the cloud, so the provider imports it by the IDs of what it joins."""
    status = resource["status"]
    if resource["type"].endswith("NatGatewayPublicIpAssociation"):
        return "{natGatewayId}|{publicIpAddressId}".format(**status["inputs"])
    return status["inputs"]["subnetId"] if resource["type"].endswith("Association") else status["cloudId"]


class ProviderCase(Case):
    def tofu(self, provider, sources):
        return Tofu(self.dev, Path(self.enterContext(tempfile.TemporaryDirectory())), provider, sources)


class AgainstTheSandbox(ProviderCase):
    def round_trip(self, provider, configuration):
        """Creates, updates and destroys. Returns what the sandbox held after the update, by name."""
        name = f"provider-{configuration.replace('_', '-')}"
        tofu = self.tofu(provider, files(configuration))
        for size in (5, 6):
            tofu.set(name=name, size=size)
            tofu.run("apply", "-auto-approve")
        self.assertEqual(tofu.planned_changes(), [])
        held = self.dev.held(name)
        tofu.run("destroy", "-auto-approve", "-refresh=false")
        self.assertEqual(self.dev.held(name), [])
        return {(body.get("type", "").split("/")[-1], body["name"].split("/")[-1]): body for body in held}

    def test_scale_set(self):
        held = self.round_trip("azurerm", "scale_set")
        self.assertEqual(held["virtualMachineScaleSets", "builders"]["sku"]["capacity"], 6)

    def test_load_balancer_nat_gateway_and_security_group(self):
        held = self.round_trip("azurerm", "web_tier")
        [rule] = held["networkSecurityGroups", "web"]["properties"]["securityRules"]
        self.assertEqual(rule["properties"]["priority"], 106)

    def test_fabric_cluster(self):
        held = self.round_trip("azurerm", "fabric")
        self.assertEqual(held["nodeTypes", "workers"]["properties"]["vmInstanceCount"], 6)

    def test_gke_client_cluster_and_node_pool(self):
        held = self.round_trip("google", "gke")
        self.assertEqual(held["", "workers"]["autoscaling"], {"minNodeCount": 1, "maxNodeCount": 6})

    @unittest.skipUnless(RECORDED.is_dir(), "no recordings lie beside the checkout")
    def test_recorded_scale_set(self):
        tofu = self.tofu("azurerm", [RECORDED / "main.tf"])
        tofu.run("apply", "-auto-approve")
        self.assertEqual(tofu.planned_changes(), [])
        self.assertEqual(len(self.dev.held("demo-rg")), 4)
        tofu.run("destroy", "-auto-approve", "-refresh=false")
        self.assertEqual(self.dev.held("demo-rg"), [])


class ImportingWhatFleetplaneMade(ProviderCase):
    def changes_after_import(self, provider, configuration):
        """What the provider would change, ownership marks aside, in what Fleetplane made from the same files."""
        name = f"fleetplane-{configuration.replace('_', '-')}"
        made = self.dev.apply_terraform(name, files(configuration), {"name": name})
        tofu = self.tofu(provider, files(configuration))
        tofu.set(name=name)
        tofu.adopt({resource["name"]: import_id(resource) for resource in made})
        return [change for change in tofu.planned_changes() if not change.endswith(OWNERSHIP_MARKS)]

    def test_a_scale_set_differs_only_in_secrets(self):
        scale_set = "azurerm_orchestrated_virtual_machine_scale_set.main"
        secrets = [f"{scale_set}.extension.protected_settings", f"{scale_set}.os_profile.custom_data"]
        self.assertEqual(self.changes_after_import("azurerm", "scale_set"), secrets)

    def test_a_web_tier_does_not_differ(self):
        self.assertEqual(self.changes_after_import("azurerm", "web_tier"), [])

    def test_a_fabric_cluster_differs_only_in_its_password(self):
        password = "azurerm_service_fabric_managed_cluster.main.password"
        self.assertEqual(self.changes_after_import("azurerm", "fabric"), [password])

    def test_a_gke_cluster_does_not_differ(self):
        self.assertEqual(self.changes_after_import("google", "gke"), [])
