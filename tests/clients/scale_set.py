"""A scale set's life through the generated client, with its webhook checked by the Standard Webhooks library."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from fleetplane_client import AuthenticatedClient, models
from fleetplane_client.api.operations import get_operation
from fleetplane_client.api.resources import get_resource, list_resources, put_resource
from fleetplane_client.api.stacks import delete_stack
from fleetplane_client.api.webhooks import delete_webhook, put_webhook
from standardwebhooks import Webhook

PROJECT, STACK = "default", "python"
deliveries: list[tuple[bytes, dict[str, str]]] = []


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        deliveries.append((body, dict(self.headers)))
        self.send_response(204)
        self.end_headers()

    def log_request(self, *_: object) -> None:
        pass


def succeeded(client: AuthenticatedClient, accepted: object) -> models.Operation:
    assert isinstance(accepted, models.Operation), accepted
    ended = get_operation.sync(PROJECT, accepted.id, client=client, wait=120)
    assert isinstance(ended, models.Operation), ended
    assert ended.state == models.OperationState.SUCCEEDED, ended
    return ended


def create(client: AuthenticatedClient) -> None:
    group = models.AzureCoreResourceGroup(
        properties=models.AzureCoreResourceGroupInputs(name="python-rg", location="West Europe")
    )
    scale_set = models.AzureComputeOrchestratedVirtualMachineScaleSet(
        properties=models.AzureComputeOrchestratedVirtualMachineScaleSetInputs(
            name=models.FunctionCall.from_dict({"fn::join": ["-", ["python", "web"]]}),
            resource_group_name="${group.name}",
            location="${group.location}",
            platform_fault_domain_count=1,
            zones=["1", "2"],
            tags=models.TextMap.from_dict({"team": "shop"}),
        ),
        options=models.ResourceOptions(depends_on=["${group}"]),
    )
    succeeded(client, put_resource.sync(PROJECT, STACK, "group", client=client, body=group))
    succeeded(client, put_resource.sync(PROJECT, STACK, "web", client=client, body=scale_set))


def read(client: AuthenticatedClient) -> None:
    web = get_resource.sync(PROJECT, STACK, "web", client=client)
    assert isinstance(web, models.Resource), web
    assert web.status.state == models.ResourceState.READY
    assert "/resourceGroups/python-rg/" in str(web.status.cloud_id)
    assert str(web.status.cloud_id).endswith("/python-web")
    page = list_resources.sync(PROJECT, STACK, client=client)
    assert isinstance(page, models.PageResource), page
    assert web in page.items


def delete_and_hear_of_it(client: AuthenticatedClient) -> None:
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        wanted = models.WebhookIn(url=f"http://127.0.0.1:{server.server_port}/", events=["operation.succeeded"])
        webhook = put_webhook.sync(PROJECT, "portal", client=client, body=wanted)
        assert isinstance(webhook, models.Webhook), webhook
        assert isinstance(webhook.secret, str)
        deletion = succeeded(client, delete_stack.sync(PROJECT, STACK, client=client))
        server.timeout = 60
        server.handle_request()
    delete_webhook.sync(PROJECT, "portal", client=client)

    event = models.OperationEvent.from_dict(Webhook(webhook.secret).verify(*deliveries[0]))
    assert event.data.id == deletion.id
    gone = get_resource.sync(PROJECT, STACK, "web", client=client)
    assert isinstance(gone, models.Problem), gone
    assert gone.code == models.ProblemCode.NOTFOUND


def main() -> None:
    dev = json.loads(Path(sys.argv[1]).read_text())
    with AuthenticatedClient(base_url=dev["url"], token=dev["token"], httpx_args={"trust_env": False}) as client:
        create(client)
        read(client)
        delete_and_hear_of_it(client)
    print("Python: created, read and deleted a scale set, and verified its webhook")


if __name__ == "__main__":
    main()
