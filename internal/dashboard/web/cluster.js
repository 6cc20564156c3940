// The page of one cluster.

import { releaseLink } from "./address.js";
import { h } from "./dom.js";
import { badge, card, message, muted, stateBadge, table, time } from "./parts.js";

/** @param {ClusterView} view @returns {Child} */
export function clusterPage(view) {
  const drifted = view.releases.flatMap(({ name, lastDrift }) => (lastDrift ? [[h("b", {}, name), time(lastDrift.time), lastDrift.objects.join(", ")]] : []));
  return [
    h("div.title", {}, h("h1", {}, view.name), stateBadge(view.state), view.deleting && badge("warn", "Being deleted"), view.simulated && badge("quiet", "simulated")),
    muted(`Type ${view.type} · time zone ${view.timeZone ?? "UTC"}`, view.lastSeen && [" · last seen ", time(view.lastSeen)]),
    h("div.columns", {},
      h("div", {},
        card("Releases", view.releases.length === 0 ? muted("It gets none.") :
          table(["Release", "State", "Runs", "Is offered", "Details"], view.releases.map(releaseRow), view.releases.map((r) => r.name))),
        drifted.length > 0 && card("Drift", table(["Release", "Last repair", "Objects"], drifted)),
        view.others.length > 0 && card("What it does not get", table(["SyncedObject", "Why"], view.others.map((other) => [
          h("a", { href: releaseLink(other.syncedObject) }, other.syncedObject), [message(other.selection), other.message && muted(message(other.message))],
        ]), view.others.map((other) => other.syncedObject))),
        card("History", view.history.length === 0 ? muted("Nothing has changed yet.") : table(["When", "Release", "Revision", "State"],
          view.history.map((change) => [
            time(change.time), change.release, [change.number ?? "–", change.input && muted(`Changed input: ${change.input}`)], change.left ?? stateBadge(change.state),
          ])))),
      h("div", {},
        card("Conditions", conditions(view.conditions)),
        card("Labels", pairs(view.labels)),
        card("Values", pairs(view.values)))),
  ];
}

/** @param {ClusterRelease} r @returns {Child[]} */
function releaseRow(r) {
  return [
    [r.generated ? h("b", {}, r.name) : h("a", { href: releaseLink(r.syncedObject) }, h("b", {}, r.name)), !r.generated && r.syncedObject !== r.name && muted(`from ${r.syncedObject}`)],
    stateBadge(r.state),
    [r.running ?? "–", r.runningFrom && ` of ${r.runningFrom}`, r.appliedAt && muted(time(r.appliedAt))],
    r.offered ?? "–",
    [r.message && message(r.message), r.selection && muted(message(r.selection))],
  ];
}

/** The hub needs no way to reach an edge cluster. @param {ClusterView["conditions"][number]} condition */
const isUsual = ({ reason }) => reason === "NoEndpoint";

/** Those that need a cure come first, and their message has it. @param {ClusterView["conditions"]} all */
function conditions(all) {
  if (all.length === 0) return muted("The hub has not acted on this Cluster yet.");
  const unwell = all.filter((c) => !c.well).sort((a, b) => Number(isUsual(a)) - Number(isUsual(b)));
  return [
    h("ul.rows", {}, unwell.map((c) => h("li", { "data-key": c.type },
      h("div.row-title", {}, h("b", {}, `${c.type}: ${c.status}`), badge(isUsual(c) ? "quiet" : "warn", c.reason), h("span.muted.end", {}, time(c.lastTransitionTime))),
      h("p", {}, message(c.message))))),
    h("div.names", {}, all.filter((c) => c.well).map((c) => h("span.badge.good", { title: c.message }, c.status === "True" ? `✓ ${c.type}` : `✓ Not ${c.type.toLowerCase()}`))),
  ];
}

/** @param {Record<string, string>} [entries] */
function pairs(entries = {}) {
  const rows = Object.entries(entries).map(([key, value]) => h("div", {}, h("dt", {}, key), h("dd", {}, value)));
  return rows.length > 0 ? h("dl", {}, rows) : muted("It has none.");
}
