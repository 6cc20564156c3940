// The list of releases, and the page of one.

import { ask, here, link, parameter, releaseLink } from "./address.js";
import { h } from "./dom.js";
import { capitalized, card, causeList, counted, diff, message, muted, notice, progress, reasonBadge, searchField, table, time } from "./parts.js";

/** @param {Counts} c */
function countsBar(c) {
  return progress(c.targeted, [["Applied", c.applied], ["Failed", c.failed], ["Held", c.held], ["Pending", c.pending], ["Offline", c.offline], ["Waiting", c.waiting]]);
}

/** @param {ReleasesView} view @param {Answer<ReleasesView>} answer @returns {Child} */
export function releasesPage(view, { namespace, notices = [] }) {
  if (view.releases.length === 0 && !parameter("q")) {
    if (notices.some((text) => text.includes(" SyncedObjects "))) return h("div.empty", {}, h("h1", {}, "The releases cannot be shown"));
    return h("div.empty", {}, h("h1", {}, `There are no releases in the namespace ${namespace}`),
      h("p", {}, "Deliver some manifests, a kustomization or a Helm chart."), h("pre", {}, `tenderctl sync -n ${namespace} NAME -f FILE --all`));
  }
  const rows = view.releases.map((row) => [
    [h("a", { href: releaseLink(row.name) }, h("b", {}, row.name)), row.release !== row.name && muted(`release ${row.release}`), row.chart && muted(row.chart)],
    row.selects, row.revision ?? "–", reasonBadge(row.reason), countsBar(row.counts),
  ]);
  return [
    h("div.title", {}, h("h1", {}, "Releases")),
    card("SyncedObjects", h("div.controls", { role: "search" }, searchField("Search", parameter("q"), "A name")),
      rows.length > 0 ? table(["Name", "Selects", "Revision", "Rollout", "Clusters"], rows) : muted("None matches."),
      view.more > 0 && muted(`There are ${view.more} more. Search for them by name.`)),
  ];
}

/** @param {ReleaseView} view @returns {Promise<Child>} */
export async function releasePage(view) {
  const facts = [
    view.revision && `Revision ${view.revision}`, view.stable && view.stable !== view.revision && `stable revision ${view.stable}`,
    view.chart && `chart ${view.chart}`, `selects ${view.selects}`, view.strategy && `strategy ${view.strategy}`,
  ];
  return [
    h("div.title", {}, h("h1", {}, view.name), reasonBadge(view.reason), h("div.actions.end", {}, actionButtons(view))),
    muted(capitalized(facts.filter(Boolean).join(" · ")), " · ", h("a", { href: link("/", { release: view.release }) }, "show on the map")),
    card("Progress", view.message && h("p", {}, message(view.message)), countsBar(view.counts),
      view.stages.length > 0 && h("ol.stages", {}, view.stages.filter((s) => s.name !== "rest" || s.clusters > 0).map(stage)), view.windows && windows(view.windows),
      view.waits.map((wait) => muted(h("b", {}, counted(wait.clusters, "cluster")), ": ", message(wait.message)))),
    view.causes.length > 0 && card("Needs attention", causeList(view.causes)),
    card("History", history(view)),
    parameter("diff") && await revisionDiff(view, parameter("diff")),
  ];
}

/** @param {ReleaseView} view */
function actionButtons({ name, actions }) {
  return /** @type {Verb[]} */ (["approve", "promote", "abort", "undo"]).map((verb) => h(verb === "approve" && !actions[verb] ? "button.primary" : "button",
    { "data-verb": verb, "data-name": name, "aria-disabled": Boolean(actions[verb]) && "true", title: capitalized(actions[verb]) }, capitalized(verb)));
}

/** @param {StageRow} s */
function stage(s) {
  const soak = s.soak?.replace(/(?<=[hm])0s$/, "").replace(/(?<=h)0m$/, "");
  return h(s.current ? "li.current" : "li", { "data-key": s.name, "aria-current": s.current && "step" },
    h("h3", {}, s.passedAt && "✓ ", s.name),
    progress(s.clusters, [["Applied", s.applied], ["Failed", s.failed], ["Offline", s.offline]]),
    h("p", {}, message(s.state)),
    soak && muted(`Soak of ${soak}`, s.soakEnds && [", which ends ", time(s.soakEnds)]));
}

/** @param {NonNullable<ReleaseView["windows"]>} w */
function windows({ open, closed, next }) {
  return h("p", {}, h("b", {}, "Windows: "), counted(open, "cluster"), " may change now", closed > 0 && [", and ", closed, " may not"], ".",
    next && [" The next window opens ", time(next), "."]);
}

/** @param {ReleaseView} view */
function history(view) {
  if (view.history.length === 0) return muted("There are no revisions to show.");
  return table(["Revision", "Outcome", "Clusters", "Author", "When", "Why", "Actions"], view.history.map((r) => [
    h("b", {}, r.number), reasonBadge(r.outcome), r.running, r.author ?? "unknown", time(r.time), [r.cause, r.chart && muted(r.chart)],
    h("div.actions", {}, h("a.button", { href: `${here({ diff: r.number })}#changes`, "aria-label": `Diff of revision ${r.number}` }, "Diff"),
      !r.live && h("button", { "data-verb": "undo", "data-name": view.name, "data-to": r.number, "aria-label": `Restore revision ${r.number}` }, "Restore")),
  ]));
}

/** A revision never changes, so its diff is asked for once. @type {{address: string, view?: DiffView}} */
let lastDiff = { address: "" };

/** @param {ReleaseView} release @param {string} number */
async function revisionDiff(release, number) {
  const address = link(`/releases/${release.name}/diff/${encodeURIComponent(number)}`);
  /** @type {Partial<Answer<DiffView>>} */
  const { view, error } = lastDiff.address === address && lastDiff.view ? lastDiff : await ask(address);
  lastDiff = { address, view };
  return card(`What revision ${number} changed`, h("div", { id: "changes", tabindex: -1 },
    error && notice("bad", "The diff cannot be shown.", message(error)),
    view && [view.diff ? diff(view.diff) : muted("Nothing."), muted("The values of Secrets are masked.")],
    view?.cut && muted("It is too long for this page. To see all of it, run ", h("code", {}, `tenderctl rollout diff ${release.name}`), ".")));
}
