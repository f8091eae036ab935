"""The Helm chart, as a real Kubernetes API server reads it."""

import base64
import json
import secrets
import tomllib
import urllib.parse
from typing import Any

from stage import KEY, PASSWORD, ROOT, Container, Stage, fetch, free_port

CHART = str(ROOT / "deploy/chart")
IMAGE = "--set=image.repository=registry.example.com/fleetplane"
DATABASE_URL = f"postgres://fleet:{urllib.parse.quote(PASSWORD, safe='')}@database:5432/fleet"
OWN_SECRET = [IMAGE, f"--set-literal=databaseUrl={DATABASE_URL}", f"--set-literal=key={KEY}"]
EVERY_OPTION = {
    "existingSecret": "mine",
    "image": {"tag": "1", "pullSecrets": [{"name": "registry"}]},
    "env": {"FLEETPLANE_MAX_IN_FLIGHT": 1000000, "FLEETPLANE_LOG_FORMAT": "text"},
    "ingress": {"host": "fleet.example.com", "className": "nginx", "tlsSecret": "tls", "annotations": {"a": "b"}},
    "metrics": {"enabled": False},
    "serviceAccount": {"annotations": {"azure.workload.identity/client-id": "id"}},
    "podLabels": {"azure.workload.identity/use": True},
    "podAnnotations": {"a": 1},
    "nodeSelector": {"pool": "system"},
    "tolerations": [{"key": "system", "operator": "Exists"}],
}


class Chart(Stage):
    def test_it_lints_and_has_the_packages_version(self) -> None:
        self.output("helm", "lint", "--strict", CHART, *OWN_SECRET)
        version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
        self.assertIn(f"appVersion: {version}\n", self.output("helm", "show", "chart", CHART))

    def test_no_secret_has_a_default(self) -> None:
        for flags in [OWN_SECRET[:1], OWN_SECRET[:2], [*OWN_SECRET, "--set=existingSecret=mine"]]:
            refused = self.attempt("helm", "template", CHART, *flags)
            self.assertNotEqual(refused.returncode, 0)
            self.assertIn("existingSecret", refused.stderr)

    def test_the_pod_monitor_finds_every_servers_metrics(self) -> None:
        def rendered(template: str, *flags: str) -> str:
            return self.output("helm", "template", CHART, *OWN_SECRET, f"--show-only=templates/{template}", *flags)

        self.assertNotIn("PodMonitor", self.output("helm", "template", CHART, *OWN_SECRET))
        monitor, servers = rendered("podmonitor.yaml", "--set=metrics.podMonitor=true"), rendered("servers.yaml")
        selector, _, endpoints = monitor.partition("matchLabels:")[2].partition("podMetricsEndpoints:")
        self.assertEqual(endpoints.split(), ["-", "port:", "metrics"])
        pods = [server.partition("template:")[2] for server in servers.split("kind: Deployment")[1:]]
        self.assertEqual(len(pods), 2)
        for wanted in ["name: metrics", *selector.strip().splitlines()]:
            self.assertTrue(all(wanted.strip() in pod for pod in pods), wanted)

    def test_kubernetes_accepts_it_and_its_commands_apply_a_document(self) -> None:
        kubectl = self.start_kubernetes()

        def dry_run(release: str, *flags: str) -> list[Any]:
            rendered = self.output("helm", "template", release, CHART, *flags)
            apply = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-o", "json", "-f", "-"]
            return json.loads(self.output(*kubectl, *apply, stdin=rendered))["items"]

        optional = dry_run("a" * 53, IMAGE, f"--set-json={json.dumps(EVERY_OPTION)}")
        self.assertEqual({item["kind"] for item in optional} & {"Ingress", "Secret"}, {"Ingress"})
        self.assertIn('{"name": "FLEETPLANE_MAX_IN_FLIGHT", "value": "1000000"}', json.dumps(optional))

        objects = {(item["kind"], item["metadata"]["name"]): item for item in dry_run("fleetplane", *OWN_SECRET)}
        address = self.start_postgres("fleet", PASSWORD, "fleet")

        def value(variable: dict[str, Any]) -> str:
            if "value" in variable:
                return variable["value"]
            source = variable["valueFrom"]["secretKeyRef"]
            return base64.b64decode(objects["Secret", source["name"]]["data"][source["key"]]).decode()

        def start(role: str) -> Container:
            pod = objects["Deployment", f"fleetplane-{role}"]["spec"]["template"]
            selector = objects["Service", "fleetplane"]["spec"]["selector"]
            self.assertEqual(selector.items() <= pod["metadata"]["labels"].items(), role == "api")
            [spec] = pod["spec"]["containers"]
            env = {variable["name"]: value(variable) for variable in spec["env"]}
            container = self.start_container(role, spec["args"], env, {"database:5432": address})
            ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
            probes = [spec[f"{kind}Probe"]["httpGet"] for kind in ["startup", "liveness", "readiness"]]
            self.until(
                role, lambda: all(fetch(container.url(ports[probe["port"]]) + probe["path"]) for probe in probes)
            )
            return container

        sandbox = self.start_container("sandbox", ["sandbox", "--listen", "0.0.0.0:8443"], {}, {})
        self.apply_through(start("api"), start("worker"), sandbox)

    def start_kubernetes(self) -> list[str]:
        """Returns a kubectl command for a namespace that warns of whatever the `restricted` policy forbids."""
        etcd, peer = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self.spawn(
            "etcd",
            [
                "etcd",
                f"--listen-client-urls={etcd}",
                f"--advertise-client-urls={etcd}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
            ],
        )
        port, token = free_port(), secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},test,1,system:masters\n")
        self.output("openssl", "genrsa", "-out", "accounts.key", "2048")
        self.spawn(
            "kube-apiserver",
            [
                "kube-apiserver",
                f"--etcd-servers={etcd}",
                f"--secure-port={port}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--cert-dir=.",
                "--token-auth-file=../tokens.csv",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.0.0.0/24",
                "--service-account-key-file=../accounts.key",
                "--service-account-signing-key-file=../accounts.key",
                f"--service-account-issuer=https://127.0.0.1:{port}",
            ],
        )
        authority = "--certificate-authority=kube-apiserver/apiserver.crt"
        kubectl = ["kubectl", f"--server=https://127.0.0.1:{port}", f"--token={token}", authority, "--namespace=fleet"]
        self.until("kube-apiserver", lambda: self.attempt(*kubectl, "get", "--raw=/readyz").returncode == 0)
        self.output(*kubectl, "create", "namespace", "fleet")
        self.output(*kubectl, "label", "namespace", "fleet", "pod-security.kubernetes.io/warn=restricted")
        return kubectl
