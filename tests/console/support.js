// A real `fleetplane dev`, and a browser to point at it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { request } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { chromium } from "playwright-core";

export const PATIENCE_MS = 120_000;

export const example = (name) => readFile(new URL(`../../examples/${name}`, import.meta.url), "utf8");

export const launchBrowser = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });

export async function startDev() {
  const folder = await mkdtemp(join(tmpdir(), "fleetplane-console-"));
  const file = join(folder, "data", "dev.json");
  const args = ["dev", "--data-dir", join(folder, "data"), "--listen", "127.0.0.1:0"];
  const child = spawn(process.env.FLEETPLANE_BIN, args, { stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(child, "exit");
  while (!existsSync(file)) {
    assert.equal(child.exitCode ?? child.signalCode, null, "`fleetplane dev` ended before it was ready");
    await delay(50);
  }
  async function stop() {
    child.kill();
    await exited;
    await rm(folder, { recursive: true });
  }
  return { ...(await clientOf(file)), stop };
}

export async function clientOf(devJson) {
  const { url, token, sandboxUrl, caFile } = JSON.parse(await readFile(devJson, "utf8"));
  const ca = await readFile(caFile);

  /** Text is sent as YAML, anything else as JSON. */
  async function api(method, path, body) {
    const isYaml = typeof body === "string";
    const reply = await fetch(`${url}/v1/projects/${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": isYaml ? "application/yaml" : "application/json" },
      body: isYaml ? body : JSON.stringify(body),
    });
    const text = await reply.text();
    assert.ok(reply.ok, `${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  async function sandbox(method, path, body) {
    const options = { method, ca, headers: { "content-type": "application/json" } };
    const [reply] = await once(
      request(`${sandboxUrl}/_sandbox/${path}`, options).end(JSON.stringify(body)),
      "response",
    );
    assert.ok(reply.statusCode < 300, `${method} ${path}: ${(await reply.toArray()).join("")}`);
    reply.resume();
  }

  const apply = (stack, document) => api("PUT", `default/stacks/${stack}?wait=${PATIENCE_MS / 1000}`, document);
  return { url, token, api, sandbox, apply };
}

export const group = (name, properties = {}) => ({
  type: "azure:core:ResourceGroup",
  properties: { name, location: "West Europe", ...properties },
});

/** 1,000 resources, three deep, that need no cloud. */
export function largeDocument() {
  const pet = (...dependsOn) => ({ type: "random:index:RandomPet", options: { dependsOn } });
  const resources = { root: pet() };
  for (let team = 0; team < 37; team += 1) {
    resources[`team-${team}`] = pet("root");
    for (let host = 0; host < 26; host += 1) resources[`host-${team}-${host}`] = pet(`team-${team}`);
  }
  return { resources };
}
