// The console as a user meets it. Each test has a tab and stacks of its own.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { PATIENCE_MS, example, group, largeDocument, launchBrowser, startDev } from "./support.js";

let dev, browser;

before(async () => {
  dev = await startDev();
  browser = await launchBrowser();
  await dev.sandbox("PATCH", "settings", { operationSeconds: 0.1, retryAfterSeconds: 0, throttle: false });
});

after(async () => {
  await browser?.close();
  await dev?.stop();
});

/** A test in a signed-in tab. It also fails on a script error, a breach of the policy, or a request to elsewhere. */
function inTab(name, body) {
  test(name, async () => {
    const page = await browser.newPage();
    page.setDefaultTimeout(PATIENCE_MS / 2);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(dev.url) || faults.push(request.url()));
    try {
      await page.goto(`${dev.url}/#token=${dev.token}`);
      await heading(page, "Stacks");
      await body(page);
    } catch (error) {
      console.log(faults, await page.locator("body").innerText());
      throw error;
    } finally {
      await page.close();
    }
    assert.deepEqual(faults, []);
  });
}

const open = (page, path) => page.goto(`${dev.url}/#/default/${path}`);
const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const link = (page, name) => page.getByRole("link", { name, exact: true });
const shows = (within, text) => within.getByText(text).first().waitFor();
const badge = (page, state) => page.locator(".badge", { hasText: state }).waitFor();
const region = (page, name) => page.getByRole("region", { name });
const editor = (page) => page.getByRole("textbox", { name: "Document" });

async function plan(page, stack, text) {
  await open(page, "apply");
  await page.getByRole("textbox", { name: "Stack" }).fill(stack);
  await editor(page).fill(typeof text === "string" ? text : JSON.stringify(text, null, 2));
  await button(page, "Plan").click();
}

async function signIn(page, token) {
  await page.getByLabel("Access token").fill(token);
  await page.keyboard.press("Enter");
}

test("files come with a strict policy, and are not sent twice", async () => {
  const { headers } = await fetch(dev.url);
  assert.match(
    headers.get("content-security-policy"),
    /^default-src 'none'; script-src 'self';.*trusted-types 'none'$/,
  );
  assert.equal((await fetch(dev.url, { headers: { "if-none-match": headers.get("etag") } })).status, 304);
  assert.equal((await fetch(`${dev.url}/console/missing.js`)).status, 404);
});

inTab("a link signs in and leaves the address bar, and signing out forgets the token", async (page) => {
  assert.equal(page.url(), `${dev.url}/#/default/stacks`);
  await page.reload();
  await button(page, "Sign out").click();
  await heading(page, "Sign in");
  assert.equal(await page.evaluate(() => sessionStorage.length + localStorage.length), 0);
  await signIn(page, "wrong");
  await shows(page, "The token was refused");
  await signIn(page, ` Bearer ${dev.token} `);
  await heading(page, "Stacks");
});

inTab("a token that stops working leads to sign-in, and then back to the unsent document", async (page) => {
  const { id, token } = await dev.api("POST", "default/tokens", { role: "operator", name: "brief" });
  await button(page, "Sign out").click();
  await signIn(page, token);
  await heading(page, "Stacks");
  await plan(page, "unsent", "resources: {}");
  await heading(page, "No changes");
  await dev.api("DELETE", `default/tokens/${id}`);
  await heading(page, "Sign in");
  await signIn(page, dev.token);
  assert.equal(await editor(page).inputValue(), "resources: {}");
});

inTab("another project is empty, and what is missing says so", async (page) => {
  await dev.api("PUT", "other", {});
  await page.reload();
  await page.getByLabel("Project").selectOption("other");
  await page.waitForURL(/other/);
  await heading(page, "No stacks yet");
  await link(page, "Capacity").click();
  await heading(page, "No fleets yet");
  await open(page, "stacks/absent");
  await heading(page, "Not found");
  await page.goto(`${dev.url}/#/absent/stacks`);
  await heading(page, "No such project");
  await link(page, "Go to default").click();
  await heading(page, "Stacks");
});

inTab("a stack that is destroyed in view leaves no state and no buttons behind", async (page) => {
  await dev.apply("brief", { resources: { a: group("brief") } });
  await open(page, "stacks/brief");
  await badge(page, "Ready");
  await dev.api("DELETE", "default/stacks/brief");
  await heading(page, "Not found");
  assert.deepEqual(await page.locator("main :is(.badge, .button, .tabs):visible").allInnerTexts(), []);
});

inTab("a viewer is offered nothing that would be refused", async (page) => {
  await dev.sandbox("POST", "faults", { method: "PUT", contains: "watched", effect: "status", times: 1000 });
  const { id } = await dev.api("PUT", "default/stacks/watched", { resources: { a: group("watched") } });
  const { token } = await dev.api("POST", "default/tokens", { role: "viewer", name: "onlooker" });
  await page.goto(`${dev.url}/#token=${token}`);
  await shows(page, "Read only");
  const pages = { stacks: "watched", "stacks/watched": "1 resource", [`operations/${id}`]: "Running for" };
  for (const [path, text] of Object.entries(pages)) {
    await open(page, path);
    await shows(page.locator("main"), text);
    assert.deepEqual(await page.locator("main .button:visible").allInnerTexts(), []);
  }
  assert.equal(await link(page, "Apply").count(), 0);
  await open(page, "apply");
  await heading(page, "Read only");
  await dev.api("POST", `default/operations/${id}/cancel`);
});

inTab("a document is planned, consented to and applied by keyboard alone", async (page) => {
  await dev.apply("typed", { resources: { a: group("typed") } });
  const tabTo = async (target) => {
    await target.waitFor();
    for (let left = 30; !(await target.evaluate((node) => node === document.activeElement)); left -= 1) {
      assert.ok(left > 0, `Tab does not reach ${target}`);
      await page.keyboard.press("Tab");
    }
  };
  const steps = [
    [link(page, "Apply"), "\n"],
    [page.getByRole("textbox", { name: "Stack" }), "typed"],
    [editor(page), "resources: {}"],
    [button(page, "Plan"), "\n"],
    [page.getByLabel("Delete a"), " "],
    [button(page, "Apply"), "\n"],
  ];
  for (const [target, keys] of steps) {
    await tabTo(target);
    await page.keyboard.type(keys);
  }
  await badge(page, "Succeeded");
});

inTab("a page that cannot load says so, and recovers by itself", async (page) => {
  await page.route("**/operations?*", (route) => route.abort());
  await link(page, "Operations").click();
  await shows(page, "The server did not answer");
  await page.unrouteAll();
  await page.getByRole("alert").waitFor({ state: "detached" });
});

inTab("a pasted document is planned, applied, and then seen as a graph and as capacity", async (page) => {
  await plan(page, "shop", await example("three-clouds.yaml"));
  await shows(region(page, "Plan"), "12 to create");
  await button(page, "Apply").click();
  await badge(page, "Succeeded");
  assert.equal(await page.locator(".timeline .track .good").count(), 12);

  await link(page, "shop").click();
  await shows(page, "12 ready");
  await page.locator('.lines [data-from="subnet"][data-to="web"]').waitFor({ state: "attached" });
  await link(page, "web, ready").press("Enter");
  await region(page, "Instances").locator("tbody tr").nth(2).waitFor();
  await shows(region(page, "Properties"), "${group.location}");
  await page.getByRole("radio", { name: "Applied" }).check();
  await shows(region(page, "Properties"), /^west ?us ?2$/i);

  await link(page, "shop").click();
  await link(page, "Outputs").click();
  await shows(page, "virtualMachineScaleSets/shop-web");
  await link(page, "Revisions").click();
  await link(page, "Revision 1").click();
  await shows(page, '"skuName": "Standard_D2s_v5"');
  await link(page, "Capacity").click();
  await shows(page.locator(".tile", { hasText: "Azure" }), "3 of 3");
  await shows(page.locator(".tile", { hasText: "Alibaba Cloud" }), "4 of 4");
  await shows(page.locator(".tile", { hasText: "Google Cloud" }), "2–6 declared");
  await shows(page.locator(".tile", { hasText: "All clouds" }), "7 of 7");
  await shows(page.getByRole("row", { name: "pool" }), "no count reported");

  await page.setViewportSize({ width: 360, height: 700 });
  for (const path of ["stacks", "stacks/shop", "stacks/shop/resources/web", "capacity", "operations", "apply"]) {
    await open(page, path);
    await page.locator("main .card:visible").first().waitFor();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${path} overflows`);
  }
});

inTab("each format's example is a document that plans", async (page) => {
  await open(page, "apply");
  await page.getByRole("textbox", { name: "Stack" }).fill("example");
  for (const format of ["YAML", "JSON", "Terraform"]) {
    await page.getByRole("radio", { name: format }).check();
    await editor(page).fill(await editor(page).getAttribute("placeholder"));
    await button(page, "Plan").click();
    await shows(region(page, "Plan"), "1 to create");
  }
});

inTab("a fault leads to its line", async (page) => {
  await plan(
    page,
    "faulty",
    "resources:\n  a:\n    type: azure:core:ResourceGroup\n    properties:\n      locatoin: x",
  );
  await button(page, "Line 5").first().click();
  assert.match(await editor(page).evaluate((area) => area.value.slice(area.selectionStart)), /^(locatoin: )?x$/);
});

inTab("Terraform is recognised, and takes variables", async (page) => {
  await plan(
    page,
    "tf",
    'variable "name" {}\nresource "azurerm_resource_group" "a" {\n name = var.name\n location = "westeurope"\n}',
  );
  await page.locator(".faults").waitFor();
  await page.getByText("Variables, as JSON").click();
  await page.getByRole("textbox", { name: "Variables" }).fill('{"name": "from-a-variable"}');
  await button(page, "Plan").click();
  await shows(region(page, "Plan"), "from-a-variable");
  await button(page, "Apply").click();
  await badge(page, "Succeeded");
  await open(page, "apply/tf");
  await shows(page, "made from Terraform files");
});

inTab("each destructive change needs consent, and a plan that is out of date applies nothing", async (page) => {
  await dev.apply("risky", { resources: { moved: group("moved"), dropped: group("dropped") } });
  await plan(page, "risky", { resources: { moved: group("moved", { location: "North Europe" }) } });
  await shows(page, "Forces replacement");
  await page.getByLabel("Destroy and recreate moved").check();
  assert.ok(await button(page, "Apply").isDisabled());
  await page.getByLabel("Delete dropped").check();

  await dev.apply("risky/resources/late", group("late"));
  await button(page, "Apply").click();
  await shows(page, "Nothing was applied");
  assert.equal((await dev.api("GET", "default/stacks/risky")).revision, 2);
  assert.ok(await button(page, "Apply").isDisabled());
  for (const label of ["Destroy and recreate moved", "Delete dropped", "Delete late"])
    await page.getByLabel(label).check();
  await button(page, "Apply").click();
  await badge(page, "Succeeded");
  assert.equal((await dev.api("GET", "default/stacks/risky")).resourceCount, 1);
});

inTab("a stack's own document plans no change, and an edit withdraws the plan", async (page) => {
  await dev.apply("same", { resources: { a: group("same", { tags: { key: { "fn::secret": "hidden" } } }) } });
  await open(page, "stacks/same");
  await link(page, "Change").click();
  await page.waitForFunction(() => document.querySelector("textarea")?.value.includes("[secret]"));
  assert.deepEqual(Object.keys(JSON.parse(await editor(page).inputValue()).resources.a).slice(0, 2), [
    "type",
    "properties",
  ]);
  await button(page, "Plan").click();
  await heading(page, "No changes");
  await editor(page).press("Space");
  await heading(page, "No plan yet");
});

inTab("others' changes appear live, the keyboard keeps its place, and a refresh finds drift", async (page) => {
  await dev.apply("drifting", { resources: { a: group("drifting", { tags: { team: "ours" } }) } });
  await open(page, "stacks/drifting");
  await link(page, "a, ready").focus();
  await dev.apply("drifting/resources/b", group("drifting-b"));
  await link(page, "b, ready").waitFor();
  assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "a, ready");

  const { status } = await dev.api("GET", "default/stacks/drifting/resources/a");
  await dev.sandbox("PATCH", `resources?id=${encodeURIComponent(status.cloudId)}`, { tags: { team: "theirs" } });
  await button(page, "Refresh").click();
  await link(page, "a, drifted").click();
  await shows(region(page, "Drift"), "theirs");
  assert.deepEqual(await page.locator(".badge").allInnerTexts(), ["Drifted"]);
});

inTab("cancelling asks first, and then stops the steps that have not started", async (page) => {
  const fault = { method: "PUT", contains: "stalled", effect: "status", status: 500, times: 1000 };
  await dev.sandbox("POST", "faults", fault);
  const resources = { first: group("stalled"), second: { ...group("never"), options: { dependsOn: ["first"] } } };
  const { id } = await dev.api("PUT", "default/stacks/stalled", { resources });
  await open(page, `operations/${id}`);
  await shows(page, "Retrying after");
  await button(page, "Cancel").click();
  await button(page, "Keep running").click();
  assert.equal((await dev.api("GET", `default/operations/${id}`)).counts.cancelled, 0);
  await button(page, "Cancel").click();
  await button(page, "Cancel operation").click();
  await shows(page.locator(".timeline li", { hasText: "second" }), "Cancelled");
});

inTab("markup in a name, a property or a cloud's error stays text", async (page) => {
  const [name, property, code, message] = ["name", "property", "code", "message"].map((id) => `<img id=${id} src=x>`);
  const isText = async (...texts) => {
    for (const text of texts) await shows(page.locator("main"), text);
    assert.equal(await page.locator("main img").count(), 0);
  };
  const fault = { method: "PUT", contains: "marked-up", effect: "status", status: 400, times: 1, code, message };
  await dev.sandbox("POST", "faults", fault);
  const resources = { [name]: group("marked-up", { tags: { note: property } }) };
  await plan(page, "markup", { resources, outputs: { note: property } });
  await isText(name, property);
  await button(page, "Apply").click();
  await badge(page, "Failed");
  await isText(name, code, message);
  await link(page, "markup").click();
  await link(page, `${name}, failed`).click();
  await heading(page, name);
  await isText(property, code, message);
  await open(page, "stacks/markup/outputs");
  await isText(property, message);
});

inTab("1,000 resources fold into a few boxes, and one of them can be found", async (page) => {
  await dev.apply("large", largeDocument());
  await open(page, "stacks/large");
  await shows(page, "1,000 ready");
  assert.equal(await page.locator(".box").count(), 3);
  await page.getByRole("searchbox").fill("host-36-25");
  assert.deepEqual(await page.locator(".box strong").allInnerTexts(), ["root", "team-36", "host-36-25"]);
  await page.getByRole("searchbox").fill("");
  await page.getByRole("radio", { name: "Table" }).check();
  await button(page, "Show more").click();
  assert.equal(await page.locator("tbody tr").count(), 200);
});

inTab("consent to hundreds of deletes fits in a URL", async (page) => {
  const names = Array.from({ length: 300 }, (_, index) => `a-group-among-many-${index}`);
  await dev.apply("many", { resources: Object.fromEntries(names.map((name) => [name, group(name)])) });
  await plan(page, "many", "resources: {}");
  await page.getByLabel("Allow all 300").check();
  const sent = page.waitForRequest((request) => request.method() === "PUT");
  await button(page, "Apply").click();
  assert.deepEqual(new URL((await sent).url()).searchParams.getAll("allowDestroy"), ["*"]);
  await badge(page, "Succeeded");
});

inTab("an operation's page names it, and shows a late failure ahead of a hundred successes", async (page) => {
  await dev.sandbox("POST", "faults", { method: "PUT", contains: "too-late", effect: "status", status: 400, times: 1 });
  const pets = Array.from({ length: 110 }, (_, index) => `pet-${index}`);
  const resources = Object.fromEntries(pets.map((name) => [name, { type: "random:index:RandomPet" }]));
  resources.straggler = { ...group("too-late"), options: { dependsOn: pets } };
  const { id } = await dev.api("PUT", "default/stacks/long?wait=60", { resources });
  await open(page, `operations/${id}`);
  await heading(page, "Apply revision 1 of long");
  assert.equal(await page.title(), "Apply revision 1 of long · default · Fleetplane");
  await shows(page.locator(".timeline li").first(), "straggler");
});

inTab("a plan shows a rename", async (page) => {
  await dev.apply("renamed", { resources: { former: group("renamed") } });
  await plan(page, "renamed", { resources: { latter: { ...group("renamed"), options: { aliases: ["former"] } } } });
  await shows(region(page, "Plan"), "was former");
  await shows(region(page, "Plan"), "1 to rename");
});
