// The ramp of a change that has no revision.

import { clusterLink } from "./address.js";
import { h } from "./dom.js";
import { message, muted, reasonBadge } from "./parts.js";
import { actionButton, lastingObstacles, requestList } from "./steer.js";

/** @param {RampRow} row @param {Child} title @returns {Child} */
export function ramp(row, title) {
  return [
    h("div.row-title", {}, title, reasonBadge(row.stopped ? "RampStopped" : "RampingUp"),
      row.stopped && h("span.end", {}, actionButton({ verb: "approve", kind: "ramps", name: row.release }, row.approve, "Approve the ramp"))),
    h("p", {}, message(row.message)),
    // The message has the first failure.
    row.failures.length > 0 && h("div.names", {},
      row.failures.map(({ cluster, message: why }) => h("a", { "data-key": cluster, href: clusterLink(cluster), title: why }, cluster)),
      row.failed > row.failures.length && h("span", {}, row.failed - row.failures.length, " more")),
    row.stopped && muted("It goes on when the failures heal, the input changes again, or a person approves."),
    lastingObstacles([row.approve]),
    row.requests && requestList(row.requests),
  ];
}
