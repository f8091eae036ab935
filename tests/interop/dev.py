"""A `fleetplane dev` of the suite's own, with its API and its sandbox."""

import json
import os
import ssl
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

Found = TypeVar("Found")
BOUNDARY = "interop-boundary"


def until(condition: Callable[[], Found], what: str) -> Found:
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


class Dev:
    def __init__(self, ready: dict[str, Any]) -> None:
        self.url: str = ready["url"].rstrip("/")
        self.token: str = ready["token"]
        self.sandbox_url: str = ready["sandboxUrl"]
        self.sandbox_host = self.sandbox_url.removeprefix("https://")
        self.ca_file: str = ready["caFile"]
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.ca_file))
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)

    def send(self, method: str, url: str, body: bytes | None, headers: dict[str, str]) -> Any:
        try:
            with self.opener.open(urllib.request.Request(url, body, headers, method=method), timeout=300) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as refusal:
            raise AssertionError(f"{method} {url}: {refusal.code} {refusal.read().decode()}") from None

    def api(self, method: str, path: str, body: bytes | None = None, media_type: str = "application/json") -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": media_type}
        return self.send(method, f"{self.url}/v1/projects/default/{path}", body, headers)

    def sandbox(self, method: str, path: str, body: object = None) -> Any:
        encoded = None if body is None else json.dumps(body).encode()
        return self.send(method, f"{self.sandbox_url}/_sandbox/{path}", encoded, {})

    def held(self, name: str) -> list[Any]:
        """The bodies in the sandbox that have `name` as a segment of their ID."""
        return [one["body"] for one in self.sandbox("GET", "resources") if name in one["id"].split("/")]

    def apply(self, stack: str, document: bytes, media_type: str) -> Any:
        """Returns the stack's resources."""
        operation = self.api("PUT", f"stacks/{stack}?wait=240", document, media_type)
        assert operation["state"] == "succeeded", operation
        return self.api("GET", f"stacks/{stack}/resources?limit=100")["items"]

    def apply_terraform(self, stack: str, files: list[Path], variables: dict[str, object]) -> Any:
        parts = [(f'name="file"; filename="{file.name}"', file.read_text()) for file in files]
        parts.append(('name="variables"', json.dumps(variables)))
        body = "".join(
            f"--{BOUNDARY}\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in parts
        )
        return self.apply(stack, f"{body}--{BOUNDARY}--\r\n".encode(), f"multipart/form-data; boundary={BOUNDARY}")


@contextmanager
def running() -> Iterator[Dev]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ready, log = folder / "data/dev.json", folder / "log"
        command = [os.environ["FLEETPLANE_BIN"], "dev", "--data-dir", str(ready.parent), "--listen", "127.0.0.1:0"]
        with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
            try:
                until(lambda: ready.exists() or process.poll() is not None, "fleetplane dev")
                assert ready.exists(), log.read_text()
                dev = Dev(json.loads(ready.read_text()))
                dev.sandbox("PATCH", "settings", {"operationSeconds": 0.3})
                yield dev
            finally:
                process.terminate()
