// Words for the API's values, which need no browser.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { cloudOf } from "../../src/console/assets/lib/format.js";

test("every type but the random ones is shown in a cloud", async () => {
  const openapi = JSON.parse(await readFile(new URL("../../openapi/openapi.json", import.meta.url), "utf8"));
  const tokens = Object.keys(openapi.components.schemas.ResourceIn.discriminator.mapping);
  const cloudless = tokens.filter((token) => cloudOf(token) === "No cloud").map((token) => token.split(":")[0]);
  assert.deepEqual([...new Set(cloudless)], ["random"]);
});
