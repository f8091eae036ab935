// Desired against delivered capacity, by cloud and by fleet.

/** @import { Capacity, Resource } from "../api/types.js" */
/** @import { Context } from "../lib/context.js" */
/** @import { Column } from "../ui/table.js" */
import { h, patch } from "../lib/dom.js";
import { cloudOf, number, plural, shortType } from "../lib/format.js";
import { healthOf, toneOf } from "../lib/health.js";
import { live } from "../ui/live.js";
import { empty } from "../ui/notices.js";
import { link, muted, pageHeader, tile } from "../ui/page.js";
import { bar, capacityMeter, stateLabel } from "../ui/status.js";
import { longList, table } from "../ui/table.js";

/** @typedef {Resource & Capacity} Fleet */

/** @type {(fleet: Fleet) => number} */
const shortfall = ({ desired, actual }) => Math.max(0, desired - actual);

/** @type {(label: string, fleets: Fleet[]) => HTMLElement} */
function total(label, fleets) {
  /** @type {(part: (fleet: Fleet) => number) => number} */
  const sum = (part) => fleets.reduce((sum, fleet) => sum + part(fleet), 0);
  const desired = sum((fleet) => fleet.desired);
  // One fleet's surplus does not make up for what another lacks.
  const short = sum(shortfall);
  return tile(
    label,
    [number(sum((fleet) => fleet.actual)), h("small", {}, ` of ${number(desired)}`)],
    bar([[short ? "warn" : "good", desired - short]], desired),
    muted(plural(fleets.length, "fleet"), short > 0 && ` · ${number(short)} short`),
  );
}

/** @type {(context: Context) => HTMLElement[]} */
export function capacityPage(context) {
  const { api, to } = context;
  /** @type {Column<Fleet>[]} */
  const columns = [
    { title: "Fleet", cell: ({ stack, name }) => link(to("stacks", stack, "resources", name), name), class: "name" },
    { title: "Stack", cell: ({ stack }) => link(to("stacks", stack), stack), class: "minor" },
    { title: "Cloud", cell: ({ type }) => cloudOf(type), class: "minor" },
    { title: "Type", cell: ({ type }) => muted(shortType(type)), class: "minor" },
    { title: "State", cell: (fleet) => stateLabel(healthOf(fleet)), class: "minor" },
    { title: "Delivered", cell: capacityMeter },
    { title: "Short", cell: (fleet) => (shortfall(fleet) ? number(shortfall(fleet)) : muted("–")), class: "number" },
  ];
  const none = () =>
    empty("No fleets yet", "Scale sets, Service Fabric clusters and provisioning groups appear here once they exist.");
  const totals = h("div", { class: "tiles" });
  const list = longList((/** @type {Fleet[]} */ rows) => (rows.length ? table(columns, rows) : none()));

  /** @param {Resource[]} resources */
  function show(resources) {
    const fleets = resources.flatMap((resource) =>
      resource.status.capacity ? [{ ...resource, ...resource.status.capacity }] : [],
    );
    const clouds = [...Map.groupBy(fleets, ({ type }) => cloudOf(type))].sort(([a], [b]) => a.localeCompare(b));
    patch(
      totals,
      fleets.length > 0 && total("All clouds", fleets),
      clouds.map(([cloud, fleets]) => total(cloud, fleets)),
    );
    list.show(fleets.sort((a, b) => shortfall(b) - shortfall(a)));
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
