// The list of releases, and the page of one.

import { ask, here, link, parameter, releaseLink } from "./address.js";
import { h } from "./dom.js";
import { badge, capitalized, card, causeList, counted, diff, message, muted, notice, progress, reasonBadge, searchField, table, time } from "./parts.js";
import { ramp } from "./ramp.js";
import { actionButton, lastingObstacles, requestList } from "./steer.js";

/** After a rollback, the clusters that lack the newest revision wait for nothing. @param {ReleaseRow} release */
function countsBar({ counts: c, rolledBack, stable }) {
  const waiting = rolledBack ? (stable ? `on the stable revision ${stable}` : "left by the rollback") : undefined;
  return progress(c.targeted, [["Applied", c.applied], ["Failed", c.failed], ["Held", c.held], ["Pending", c.pending], ["Offline", c.offline], ["Waiting", c.waiting, waiting]]);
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
    row.selects, row.revision ?? "–", reasonBadge(row.reason), countsBar(row),
  ]);
  return [
    h("div.title", {}, h("h1", {}, "Releases")),
    card("SyncedObjects", h("div.controls", { role: "search" }, searchField("Search", parameter("q"), "A name")),
      rows.length > 0 ? table(["Name", "Selects", "Revision", "Rollout", "Clusters"], rows, view.releases.map((row) => row.name)) : muted("None matches."),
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
    lastingObstacles(Object.values(view.actions)),
    view.ramp && card("Ramp", ramp(view.ramp, false)),
    card("Progress", view.message !== view.ramp?.message && view.message && h("p", {}, message(view.message)), countsBar(view),
      view.stages.length > 0 && h("ol.stages", {}, view.stages.filter((s) => s.name !== "rest" || s.clusters > 0).map(stage)), view.windows && windows(view.windows),
      view.waits.map((wait) => muted(h("b", {}, counted(wait.clusters, "cluster")), ": ", message(wait.message)))),
    view.causes.length > 0 && card("Needs attention", causeList(view.causes, view.name)),
    card("History", history(view)),
    parameter("diff") && await revisionDiff(view, parameter("diff")),
    view.requestsNotice ? card("Who steered", muted(view.requestsNotice)) : view.requests.length > 0 && card("Who steered", requestList(view.requests)),
  ];
}

/** @param {ReleaseView} view */
function actionButtons({ name, actions }) {
  return /** @type {Verb[]} */ (["approve", "promote", "abort", "undo"]).map((verb) => actionButton({ verb, kind: "releases", name }, actions[verb], capitalized(verb)));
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
    [h("b", {}, r.number), r.number === view.stable && [" ", badge("quiet", "stable")]],
    reasonBadge(r.outcome), r.running, r.author ?? "unknown", time(r.time), [r.cause, r.chart && muted(r.chart), r.source && muted(r.source)],
    h("div.actions", {}, h("a.button", { href: `${here({ diff: r.number, from: "" })}#changes`, "aria-label": `Diff of revision ${r.number}` }, "Diff"),
      !r.live && actionButton({ verb: "undo", kind: "releases", name: view.name, to: r.number }, view.actions.restore, "Restore")),
  ]), view.history.map((r) => r.number));
}

/** A diff is asked for again only if the revisions are no longer the same. @type {{key: string, view?: DiffView}} */
let lastDiff = { key: "" };

/** @param {ReleaseView} release @param {string} number */
async function revisionDiff(release, number) {
  const address = link(`/releases/${release.name}/diff/${encodeURIComponent(number)}`, { from: parameter("from") });
  const key = [address, release.uid, release.stable, release.history.map((r) => r.number)].join();
  /** @type {Partial<Answer<DiffView>>} */
  const { view, error } = lastDiff.key === key && lastDiff.view ? lastDiff : await ask(address);
  lastDiff = { key, view };
  const from = parameter("from") || String(view?.from || "");
  return card("Changes", h("div.stack", { id: "changes", tabindex: -1 },
    h("div.controls", {}, revisionMenu(release, "From", "from", from), revisionMenu(release, "To", "diff", number)),
    error && notice("bad", "The diff cannot be shown.", message(error)),
    view && diffOf(view, release.name, number)));
}

/** @param {ReleaseView} release @param {string} label @param {string} name @param {string} chosen */
function revisionMenu({ history: revisions, stable }, label, name, chosen) {
  const numbers = revisions.map((r) => String(r.number));
  return h("label", {}, h("span", {}, label), h("select", { name },
    !numbers.includes(chosen) && h("option", { value: chosen, selected: true }, "–"),
    numbers.map((value) => h("option", { value, selected: value === chosen }, `Revision ${value}`, value === String(stable) && " (stable)"))));
}

/** @param {DiffView} view @param {string} name @param {string} to @returns {Child} */
function diffOf({ from, diff: text, cut }, name, to) {
  const unknown = !from && to !== "1";
  const whole = unknown ? `The revisions before ${to} are no longer kept, so what it changed is not known. This is all that it has.` : "Revision 1 is the first, so all of it is new.";
  return [
    h("p", {}, from ? `From revision ${from} to revision ${to}${text ? ":" : ", nothing changes."}` : whole),
    text && diff(unknown ? text.replace(/^(--- |@@ ).*\n/gm, "").replace(/^\+(?!\+\+ b\/)/gm, " ") : text),
    muted("The values of Secrets are masked."),
    cut && muted("It is too long for this page. To see all of it, run ", h("code", {}, `tenderctl rollout diff ${name}${from ? ` ${from} ${to}` : ""}`), "."),
  ];
}
