// A scale set's life through the generated types.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];

const dev: { url: string; token: string } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const api = createClient<paths>({ baseUrl: dev.url, headers: { Authorization: `Bearer ${dev.token}` } });
const stack = { project: "default", stack: "typescript" };
const RESOURCE = "/v1/projects/{project}/stacks/{stack}/resources/{name}";
const web = { params: { path: { ...stack, name: "web" } } };

async function succeeds(write: Promise<{ data?: Schemas["Operation"]; error?: Schemas["Problem"] }>): Promise<void> {
  const { data: accepted, error } = await write;
  assert.ok(accepted, JSON.stringify(error));
  const params = { path: { project: stack.project, id: accepted.id }, query: { wait: 120 } };
  const { data: ended } = await api.GET("/v1/projects/{project}/operations/{id}", { params });
  assert.equal(ended?.state, "succeeded", JSON.stringify(ended));
}

const group: Schemas["ResourceIn"] = {
  type: "azure:core:ResourceGroup",
  properties: { name: "typescript-rg", location: "West Europe" },
};
const scaleSet: Schemas["ResourceIn"] = {
  type: "azure:compute:OrchestratedVirtualMachineScaleSet",
  properties: {
    name: { "fn::join": ["-", ["typescript", "web"]] },
    resourceGroupName: "${group.name}",
    location: "${group.location}",
    platformFaultDomainCount: 1,
    tags: { team: "shop" },
  },
};
// @ts-expect-error The type decides the properties, and a group has no instances.
({ type: "azure:core:ResourceGroup", properties: { location: "x", instances: 1 } }) satisfies Schemas["ResourceIn"];

await succeeds(api.PUT("/v1/projects/{project}/stacks/{stack}", { params: { path: stack }, body: { resources: { group } } }));
await succeeds(api.PUT(RESOURCE, { ...web, body: scaleSet }));

const { data: resource } = await api.GET(RESOURCE, web);
assert.equal(resource?.status.state, "ready");
assert.match(resource.status.cloudId ?? "", /\/resourceGroups\/typescript-rg\/.*\/typescript-web$/);

await succeeds(api.DELETE(RESOURCE, web));
assert.equal((await api.GET(RESOURCE, web)).error?.code, "NotFound");
console.log("TypeScript: created, read and deleted a scale set");
