// The fleet at a glance.

import { clusterLink, here, link, parameter, releaseLink } from "./address.js";
import { h } from "./dom.js";
import { card, causeList, counted, message, muted, reasonBadge, searchField, sign, someClusters, states, time } from "./parts.js";
import { ramp } from "./ramp.js";

/** @param {FleetView} view @param {Answer<FleetView>} answer @returns {Child} */
export function fleetPage(view, answer) {
  if (view.total === 0) return emptyFleet(view, answer);
  return [
    h("div.title", {}, h("h1", {}, counted(view.total, "cluster")),
      view.matched < view.total && h("span.muted", { role: "status" }, view.matched === 0 ? "None matches the search." : ["The search finds ", view.matched, "."]),
      view.simulated > 0 && h("span.badge.quiet", {}, view.simulated, " simulated")),
    view.matched > 0 && h("nav.tiles", { "aria-label": "Clusters by state" }, view.states.toReversed().map(tile)),
    h("div.columns.fleet", { "data-key": "columns" },
      h("div", {}, card("Map", controls(view), map(view)),
        view.attention.length + view.ramps.length > 0 && card("Rollouts", h("ul.rows", {}, view.ramps.map(rampRow), view.attention.map(rolloutRow))),
        view.drift.length > 0 && card("Drift in the last day", h("ul.rows", {}, view.drift.map(driftRow)))),
      h("div", {}, view.matched > 0 && card("Needs attention", view.causes.length > 0 ? causeList(view.causes) : muted("No cluster does."),
        view.moreCauses > 0 && muted(`There are ${view.moreCauses} more causes. Search, or run `, h("code", {}, "tenderctl status --summary -o wide"), ".")))),
  ];
}

/** @param {FleetView} view @param {Answer<FleetView>} answer */
function emptyFleet(view, { namespace, notices = [] }) {
  if (notices.some((text) => text.includes(" Clusters "))) return h("div.empty", {}, h("h1", {}, "The clusters cannot be shown"));
  return h("div.empty", {}, h("h1", {}, `There are no clusters in the namespace ${namespace}`),
    view.otherNamespaces && h("p", {}, "These namespaces have some: ", h("span.names", {}, view.otherNamespaces.map((other) => h("a", { href: link("/", { namespace: other }) }, other)))),
    h("p", {}, "Register some from a spreadsheet that has a column called name. They appear here at once."),
    h("pre", {}, `tenderctl cluster import -n ${namespace} shops.csv`));
}

/** @param {{state: State, count: number}} counts */
function tile({ state, count }) {
  const chosen = parameter("state") === state;
  if (state === "Removing" && count === 0 && !chosen) return false;
  return h(count > 0 ? "a.tile" : "a.tile.zero", { "data-key": state, href: here({ state: chosen ? "" : state, cause: "", of: "" }), "aria-current": chosen && "true" },
    h("span.number", {}, count), h("span.state", {}, sign(state), states[state].title));
}

/** @param {FleetView} view */
function controls(view) {
  /** @param {string} label @param {string} name @param {string} none @param {string[]} values @param {string} prefix */
  const select = (label, name, none, values, prefix) => h("label", {}, h("span", {}, label), h("select", { name },
    [...new Set(["", ...values, parameter(name)])].map((value) => h("option", { value, selected: value === parameter(name) }, value ? prefix + value : none))));
  return h("div.controls", { role: "search" },
    searchField("Search", parameter("q"), "A name, a label, a value, or region=emea"),
    select("Group by", "group", "Nothing", view.labelKeys, ""),
    select("Colour by", "release", "State", view.releases, "Revision of "));
}

/** @param {FleetView} view @returns {Child} */
function map(view) {
  const looks = view.legend.map(look);
  const size = view.shown > 1500 ? "small" : view.shown > 40 ? "medium" : "named";
  const cells = view.groups.map((group, g) => h("div.group", { "data-key": `group ${group.title}` },
    group.title && h("h3", {}, group.title, " ", h("span.muted", {}, group.names.length)),
    h("div.cells", {}, group.names.map((name, i) => {
      const { classes, text, title } = looks[group.shades[i]];
      // The map is one stop for the Tab key, and the arrow keys move within it.
      const anchor = { id: `cluster-${name}`, href: clusterLink(name), "aria-label": `${name}: ${title}`, tabindex: g + i === 0 ? 0 : -1 };
      const tip = { title: `${name}: ${title}` };
      return size === "named" ? h("a", anchor, h(`span.cell.${classes}`, tip, text), name) : h(`a.cell.${classes}`, { ...anchor, ...tip }, text);
    }))));
  return [
    h(`div.map.${size}`, { "data-key": "map", role: "group", "aria-label": "A cell for each cluster. The arrow keys move between them." }, cells),
    view.shown === 0 && muted("No cluster matches."),
    h("div.legend", { "data-key": "legend" },
      looks.map(({ classes, text, title }, i) => h("span.state", {}, h(`span.cell.${classes}`, { "aria-hidden": "true" }, text), title, h("span.muted", {}, view.legend[i].count))),
      view.shown < view.total && h("a.end", { href: here({ q: "", state: "", cause: "", of: "" }) }, `Show all ${view.total.toLocaleString("en")}`)),
  ];
}

/** A cell of a revision has that revision's number in it. @param {Shade} shade @param {number} position */
function look({ state, revision, title }, position) {
  if (state) return { classes: state, text: states[state].sign, title: states[state].title };
  if (revision) return { classes: `revision-${Math.min(position, 4)}`, text: String(revision % 100), title };
  return title.startsWith("No revision") ? { classes: "Offline", text: "○", title } : { classes: "absent", text: "", title };
}

/** Moves the focus within the map. @param {KeyboardEvent} event */
export function moveInMap(event) {
  const from = event.target;
  if (!(from instanceof HTMLElement) || !from.matches(".map a")) return;
  const cells = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".map a")]);
  const at = cells.indexOf(from);
  /** Returns the nearest cell in the first row that differs. @param {HTMLElement[]} candidates */
  const nextRow = (candidates) => {
    const top = candidates.find((cell) => cell.offsetTop !== from.offsetTop)?.offsetTop;
    const distance = (/** @type {HTMLElement} */ cell) => Math.abs(cell.offsetLeft - from.offsetLeft);
    return candidates.filter((cell) => cell.offsetTop === top).sort((a, b) => distance(a) - distance(b))[0];
  };
  /** @type {Record<string, () => HTMLElement | undefined>} */
  const moves = {
    ArrowLeft: () => cells[at - 1], ArrowRight: () => cells[at + 1], Home: () => cells[0], End: () => cells.at(-1),
    ArrowUp: () => nextRow(cells.slice(0, at).reverse()), ArrowDown: () => nextRow(cells.slice(at + 1)),
  };
  if (event.key in moves && !event.altKey) {
    event.preventDefault();
    moves[event.key]()?.focus();
  }
}

/** @param {FleetView["attention"][number]} rollout */
function rolloutRow({ syncedObject, revision, reason, message: text }) {
  return h("li", { "data-key": syncedObject },
    h("div.row-title", {}, h("a", { href: releaseLink(syncedObject) }, h("b", {}, syncedObject)), revision && h("span.muted", {}, `revision ${revision}`), h("span.end", {}, reasonBadge(reason))),
    h("p", {}, message(text)));
}

/** @param {RampRow} row */
function rampRow(row) {
  const name = h("b", {}, row.release);
  return h("li", { "data-key": `ramp ${row.release}` }, ramp(row, row.syncedObject ? h("a", { href: releaseLink(row.syncedObject) }, name) : name));
}

/** @param {FleetView["drift"][number]} drift */
function driftRow(drift) {
  return h("li", { "data-key": `${drift.release} ${drift.objects.join()}` },
    h("div.row-title", {}, h("b", {}, drift.release), h("span.muted.end", {}, time(drift.last))),
    h("p", {}, "Flux repaired ", drift.objects.join(", "), " on ", counted(drift.count, "cluster"), "."), someClusters(drift));
}
