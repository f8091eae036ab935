// Desired against delivered capacity, by cloud and by fleet.

/** @import { Resource } from "../api/types.js" */
/** @import { Context } from "../lib/context.js" */
/** @import { Column } from "../ui/table.js" */
import { declaredRange, rangeText } from "../lib/capacity.js";
import { h, patch } from "../lib/dom.js";
import { byName, cloudOf, number, plural, shortType } from "../lib/format.js";
import { healthOf, toneOf } from "../lib/health.js";
import { live } from "../ui/live.js";
import { empty } from "../ui/notices.js";
import { link, muted, pageHeader, tile } from "../ui/page.js";
import { bar, capacityOf, stateLabel } from "../ui/status.js";
import { longList, table } from "../ui/table.js";

/** @type {(fleet: Resource) => number} */
const shortfall = ({ status: { capacity } }) => (capacity ? Math.max(0, capacity.desired - capacity.actual) : 0);

/** @type {<Item>(items: Item[], part: (item: Item) => number) => number} */
const sum = (items, part) => items.reduce((total, item) => total + part(item), 0);

/** @type {(label: string, fleets: Resource[]) => HTMLElement} Only what a cloud has counted is called delivered. */
function total(label, fleets) {
  const counted = fleets.flatMap(({ status }) => status.capacity ?? []);
  if (!counted.length) return uncountedTotal(label, fleets);
  const desired = sum(counted, ({ desired }) => desired);
  // One fleet's surplus does not make up for what another lacks.
  const short = sum(fleets, shortfall);
  const uncounted = fleets.length - counted.length;
  return tile(
    label,
    [number(sum(counted, ({ actual }) => actual)), h("small", {}, ` of ${number(desired)}`)],
    bar([[short ? "warn" : "good", desired - short]], desired),
    muted(
      plural(fleets.length, "fleet"),
      short > 0 && ` · ${number(short)} short`,
      uncounted > 0 && ` · ${number(uncounted)} not counted`,
    ),
  );
}

/** @type {(label: string, fleets: Resource[]) => HTMLElement} */
function uncountedTotal(label, fleets) {
  const ranges = fleets.flatMap((fleet) => declaredRange(fleet) ?? []);
  const range = { least: sum(ranges, ({ least }) => least), most: sum(ranges, ({ most }) => most) };
  return tile(
    label,
    ranges.length ? [rangeText(range), h("small", {}, " declared")] : "–",
    bar([], 0),
    muted(plural(fleets.length, "fleet"), " · no count reported"),
  );
}

/** @type {(fleet: Resource) => HTMLElement} */
const delivered = (fleet) => capacityOf(fleet) ?? muted(fleet.status.cloudId ? "No count reported" : "Not created");

/** @type {(context: Context) => HTMLElement[]} */
export function capacityPage(context) {
  const { api, to } = context;
  /** @type {Column<Resource>[]} */
  const columns = [
    { title: "Fleet", cell: ({ stack, name }) => link(to("stacks", stack, "resources", name), name), class: "name" },
    { title: "Stack", cell: ({ stack }) => link(to("stacks", stack), stack), class: "minor" },
    { title: "Cloud", cell: ({ type }) => cloudOf(type), class: "minor" },
    { title: "Type", cell: ({ type }) => muted(shortType(type)), class: "minor" },
    { title: "State", cell: (fleet) => stateLabel(healthOf(fleet)), class: "minor" },
    { title: "Delivered", cell: delivered },
    { title: "Short", cell: (fleet) => (shortfall(fleet) ? number(shortfall(fleet)) : muted("–")), class: "number" },
  ];
  const none = () =>
    empty("No fleets yet", "Scale sets, Service Fabric clusters, node pools and provisioning groups appear here.");
  const totals = h("div", { class: "tiles" });
  const list = longList((/** @type {Resource[]} */ rows) => (rows.length ? table(columns, rows) : none()));

  /** @param {Resource[]} fleets */
  function show(fleets) {
    const clouds = [...Map.groupBy(fleets, ({ type }) => cloudOf(type))].sort(([a], [b]) => a.localeCompare(b));
    patch(
      totals,
      fleets.length > 0 && total("All clouds", fleets),
      clouds.map(([cloud, fleets]) => total(cloud, fleets)),
    );
    list.show(fleets.sort((a, b) => shortfall(b) - shortfall(a) || byName(a.stack, b.stack) || byName(a.name, b.name)));
  }

  return [
    pageHeader({ title: "Capacity", summary: "What each cloud has delivered, against what was asked of it." }),
    live(
      context,
      { load: api.fleets, show, isBusy: (all) => all.some(({ status }) => toneOf(status.state) === "busy") },
      totals,
      h("div", { class: "card" }, list.node),
    ),
  ];
}
