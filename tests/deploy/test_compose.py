"""docker-compose.yml and the Dockerfile."""

import json
import os
from typing import Any

from stage import KEY, PASSWORD, ROOT, Container, Stage, instruction

CONFIG = ["docker-compose", "--file", str(ROOT / "docker-compose.yml"), "--env-file", "/dev/null"]
SECRETS = {"POSTGRES_PASSWORD": PASSWORD, "FLEETPLANE_KEY": KEY}


class Compose(Stage):
    def services(self, *flags: str) -> dict[str, Any]:
        return json.loads(self.output(*CONFIG, *flags, "config", "--format", "json", env=SECRETS))["services"]

    def test_no_secret_has_a_default(self) -> None:
        for name in SECRETS:
            refused = self.attempt(*CONFIG, "config", env={other: SECRETS[other] for other in SECRETS if other != name})
            self.assertNotEqual(refused.returncode, 0)
            self.assertIn(name, refused.stderr)

    def test_only_the_api_is_published_and_nothing_of_ours_is_root(self) -> None:
        self.assertEqual(set(self.services()), {"postgres", "api", "worker"})
        services = self.services("--profile", "sandbox")
        published = {
            name: [port["host_ip"] for port in each["ports"]] for name, each in services.items() if "ports" in each
        }
        self.assertEqual(published, {"api": ["127.0.0.1"]})
        self.assertGreater(int(instruction("USER").partition(":")[0]), 0)
        self.assertEqual([name for name, service in services.items() if "user" in service], [])

    def test_the_build_context_holds_every_target_that_cargo_looks_for(self) -> None:
        kept = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
        for name in kept:
            (self.folder / name).symlink_to(ROOT / name)
        metadata = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
        targets = json.loads(self.output(*metadata, env=dict(os.environ)))["packages"][0]["targets"]
        self.assertLessEqual({"bin", "custom-build"}, {kind for target in targets for kind in target["kind"]})

    def test_its_commands_apply_a_document(self) -> None:
        services = self.services("--profile", "sandbox")
        postgres = services["postgres"]["environment"]
        address = self.start_postgres(postgres["POSTGRES_USER"], postgres["POSTGRES_PASSWORD"], postgres["POSTGRES_DB"])

        def start(name: str) -> Container:
            service = services[name]
            return self.start_container(
                name, service["command"], service.get("environment", {}), {"postgres:5432": address}
            )

        def wait_for_health(name: str, container: Container) -> None:
            check = [
                word.replace("127.0.0.1:8080", container.address(8080))
                for word in services[name]["healthcheck"]["test"]
            ]
            self.until(name, lambda: self.attempt(*check[1:]).returncode == 0)

        api, worker, sandbox = start("api"), start("worker"), start("sandbox")
        wait_for_health("api", api)
        wait_for_health("worker", worker)
        self.assertIn(services["api"]["ports"][0]["target"], api.ports)
        self.apply_through(api, worker, sandbox)
