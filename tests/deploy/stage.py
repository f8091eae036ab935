"""Stands in for a container engine: runs what a manifest names as plain processes on loopback."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["FLEETPLANE_BIN"]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
# With characters that a URL would need escaped.
PASSWORD = "p@ss/w:rd#1"
KEY = "a-root-key-that-only-the-deploy-test-uses"


def instruction(name: str) -> str:
    """The argument of the Dockerfile's last instruction of this kind."""
    return re.findall(rf"^{name} (.*)$", DOCKERFILE, re.MULTILINE)[-1]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as reply:
        return reply.read().decode()


class Stage(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "bin").mkdir()
        (self.folder / "bin/fleetplane").symlink_to(BINARY)
        # Nothing else is inherited, so no tool finds the developer's cluster or server.
        self.env = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "HOME": str(self.folder)}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def attempt(
        self, *command: str, env: dict[str, str] | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        env = self.env | (env or {})
        return subprocess.run(
            command, cwd=self.folder, env=env, input=stdin, text=True, capture_output=True, timeout=120, check=False
        )

    def output(self, *command: str, env: dict[str, str] | None = None, stdin: str = "") -> str:
        done = self.attempt(*command, env=env, stdin=stdin)
        self.assertEqual(done.returncode, 0, f"{command[:3]}: {done.stdout}{done.stderr}")
        return done.stdout

    def spawn(self, name: str, command: list[str], env: dict[str, str] | None = None) -> None:
        """Starts a process in an empty folder of its own. It ends with the test."""
        (self.folder / name).mkdir()
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command, cwd=self.folder / name, env=self.env | (env or {}), stdout=log, stderr=log
            )
        self.processes[name] = process
        self.addCleanup(process.wait)
        self.addCleanup(process.kill if name.startswith("kube") else process.terminate)

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def until(self, name: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 120
        while True:
            try:
                if condition():
                    return
            except OSError:
                pass
            self.assertIsNone(self.processes[name].poll(), self.log(name))
            self.assertLess(time.monotonic(), deadline, self.log(name))
            time.sleep(0.1)

    def start_postgres(self, user: str, password: str, database: str) -> str:
        """An empty database, owned by a user with no other rights. Returns its address."""
        self.spawn("dev", ["fleetplane", "dev", "--role", "api", "--listen", "127.0.0.1:0"])
        info = self.folder / "dev/.fleetplane/dev.json"
        self.until("dev", info.exists)
        url = json.loads(info.read_text())["env"]["DATABASE_URL"]
        # `dev` has a user of the usual name already, and this one takes it over.
        self.output("psql", url, "-c", "create user setup superuser password 'setup'")
        address = urllib.parse.urlsplit(url).netloc.rpartition("@")[2]
        script = """
            alter user fleetplane rename to dev;
            create user :"user" password :'password';
            create database :"database" owner :"user";"""
        settings = {"ON_ERROR_STOP": "1", "user": user, "password": password, "database": database}
        flags = [f"--set={name}={value}" for name, value in settings.items()]
        self.output("psql", f"postgres://setup:setup@{address}/postgres", *flags, stdin=script)
        return address

    def start_container(
        self, name: str, arguments: list[str], env: dict[str, str], hosts: dict[str, str]
    ) -> "Container":
        container = Container(arguments, env, hosts | {instruction("WORKDIR"): str(self.folder / name)})
        self.spawn(name, container.command, container.env)
        return container

    def apply_through(self, api: "Container", worker: "Container", sandbox: "Container") -> None:
        """Follows docs/operations.md from the first token to a scale set, and stops the servers."""
        token = self.output("fleetplane", "token", env=api.env).strip()
        url = api.url(8080)
        put = ["curl", "-fsS", "-X", "PUT", "-H", f"Authorization: Bearer {token}", "--json", "@-"]
        self.output(*put, f"{url}/v1/projects/default", stdin="{}")
        self.until("sandbox", lambda: "connections" in self.log("sandbox"))
        announced = next(line for line in self.log("sandbox").splitlines() if line.startswith("{"))
        # The servers know the sandbox by a name, not by the address that it announces.
        by_name = announced.replace(sandbox.address(8443), sandbox.address(8443).replace("127.0.0.1", "localhost"))
        for name, connection in json.loads(by_name)["connections"].items():
            self.output(*put, f"{url}/v1/projects/default/connections/{name}", stdin=json.dumps(connection))

        client = {"FLEETPLANE_URL": url, "FLEETPLANE_TOKEN": token}
        applied = self.output("fleetplane", "apply", str(ROOT / "examples/scale-set.yaml"), "--json", env=client)
        self.assertIn("virtualMachineScaleSets", json.loads(applied)["outputs"]["scaleSet"])
        self.assertIn("fleetplane_http_request_duration_seconds", fetch(f"{api.url(9090)}/metrics"))
        self.assertNotIn("fleetplane_steps_total", fetch(f"{api.url(9090)}/metrics"))
        self.assertIn("fleetplane_steps_total", fetch(f"{worker.url(9090)}/metrics"))

        for name in ["api", "worker"]:
            self.processes[name].terminate()
            self.assertEqual(self.processes[name].wait(10), 0, self.log(name))
            self.assertIn("listening", [json.loads(line)["message"] for line in self.log(name).splitlines()])
            self.assertEqual(list((self.folder / name).iterdir()), [], "the root file system is read-only")


class Container:
    """The image's entry point and environment, with a manifest's. Only addresses and paths are changed."""

    def __init__(self, arguments: list[str], env: dict[str, str], places: dict[str, str]) -> None:
        self.places = places
        self.ports: dict[int, int] = {}
        variable, _, value = instruction("ENV").partition("=")
        self.env = {name: self.localized(text) for name, text in ({variable: value} | env).items()}
        self.command = [self.localized(word) for word in json.loads(instruction("ENTRYPOINT")) + arguments]

    def localized(self, text: str) -> str:
        def listen(match: re.Match[str]) -> str:
            return f"127.0.0.1:{self.ports.setdefault(int(match[1]), free_port())}"

        # Other containers reach only what listens on every interface, so only such a port is mapped.
        text = re.sub(r"0\.0\.0\.0:(\d+)", listen, text)
        for named, local in self.places.items():
            text = text.replace(named, local)
        return text

    def address(self, port: int) -> str:
        return f"127.0.0.1:{self.ports[port]}"

    def url(self, port: int) -> str:
        return f"http://{self.address(port)}"
