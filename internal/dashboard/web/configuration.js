// The manager's configuration: what is in force on each replica, and its history.

import { h } from "./dom.js";
import { badge, card, diff, message, muted, notice, time } from "./parts.js";

/** @param {ConfigurationView} view @param {Answer<ConfigurationView>} answer @returns {Child} */
export function configurationPage(view, answer) {
  const down = answer.freshness?.stale?.some((stale) => stale.reason === "ManagerDown" && stale.manager === view.namespace);
  const unreadable = view.notices.length > 0;
  return [
    h("div.title", {}, h("h1", {}, "Configuration")),
    muted(`Of the manager in the namespace ${view.namespace}. To preview a change, run `, h("code", {}, "tenderctl config plan"), "."),
    view.notices.map((text) => notice("warn", "A right is missing.", text)),
    view.missing && notice("bad", "The ConfigMap tender-config does not exist.",
      "Run ", h("code", {}, "tenderctl init"), ", which installs Tender or restores its last good configuration."),
    view.warnings?.map((text) => notice("warn", "Warning:", message(text))),
    view.logLevels?.map((text) => notice("busy", "A log level is raised for a while.", message(text))),
    card("Replicas", view.replicas.length > 0 ? h("ul.rows", {}, view.replicas.map((r) => replica(down ? { ...r, state: "Unknown" } : r))) : muted(unreadable ? "They cannot be shown." :
      "No replica runs there. If Tender is in another namespace, start the dashboard with --manager-namespace.")),
    view.unapplied && card("In the ConfigMap, and not in force", diff(view.unapplied)),
    card("History", view.history.length > 0 ? h("ul.rows", {}, view.history.map(revision)) : muted(unreadable ? "It cannot be shown." : "There is none yet.")),
  ];
}

/** @param {ReplicaRow} r */
function replica(r) {
  const probation = r.probation?.verdict === "Pending" && r.probation;
  const undone = r.probation?.verdict === "Undone";
  return h("li", { "data-key": r.name },
    h("div.row-title", {}, h("b", {}, r.name), h("span.muted", {}, `${r.leader ? "leader" : "standby"} · ${r.release} · in force: ${r.hash}`),
      h("span.actions.end", {}, r.stale && badge("busy", "Edit pending"), probation && badge("warn", "On probation"), r.pending && badge("warn", "Restart pending"),
        badge(r.state === "Applied" ? "good" : r.state === "Starting" ? "busy" : "bad", undone ? "Undone" : r.state))),
    r.rejection && notice("bad", undone ? "The edit harmed the fleet, and was undone." : "The edit was rejected, and the last good configuration is in force.", h("pre", {}, r.rejection)),
    probation && notice("warn", "An edit is on probation.", `It changes ${probation.changed?.join(", ") ?? "no field"}, and can pass `, time(probation.deadline), "."),
    r.probation?.verdict === "Passed" && !r.stale && muted("The edit has passed its probation."),
    r.pending && notice("warn", "These fields wait for a restart:", r.pending.join(", ")),
    r.behind && notice("warn", "It does not follow the ConfigMap.", r.behind),
    r.warnings?.map((warning) => notice("warn", "Warning:", warning)),
    r.inForce && h("details", { "data-key": "in force" }, h("summary", {}, "The configuration in force"), h("pre", { tabindex: 0 }, r.inForce)));
}

/** @param {ConfigRevision} r */
function revision(r) {
  return h("li", { "data-key": r.number },
    h("div.row-title", {}, h("b", {}, `Revision ${r.number}`),
      h("span.muted", {}, r.author ?? r.fieldManager ?? "unknown author", " · ", time(r.time), r.restores && ` · restores revision ${r.restores}`),
      h("span.actions.end", {}, r.onProbation && badge("warn", "On probation"), r.undone && badge("bad", "Undone"), r.inForce && badge("good", "In force"))),
    r.changes?.map((change) => h("p", {}, h("code", {}, change.path), ` ${change.old || "unset"} → ${change.new || "unset"}`)),
    r.undone && muted(r.undone),
    r.diff && h("details", { "data-key": "diff" }, h("summary", {}, "Diff"), diff(r.diff)));
}
