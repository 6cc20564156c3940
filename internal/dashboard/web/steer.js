// The buttons and the confirmation of approve, promote, abort and undo.

import { ask, link } from "./address.js";
import { byId, h, show } from "./dom.js";
import { capitalized, message, muted, notice, reasonBadge, time } from "./parts.js";

/**
 * A button that is disabled keeps its place for the Tab key, and says why when it is pressed.
 * @param {{verb: Verb, kind: "releases" | "ramps", name: string, to?: number}} action @param {Obstacle} obstacle @param {string} label
 */
export function actionButton({ verb, kind, name, to }, { why }, label) {
  return h(verb === "approve" && !why ? "button.primary" : "button", {
    id: [verb, kind, name, to].join("-"), "data-verb": verb, "data-kind": kind, "data-name": name, "data-to": to,
    "aria-disabled": Boolean(why) && "true", title: why && capitalized(why), "aria-label": to && `${label} revision ${to}`,
  }, label);
}

/** Says once each why buttons are disabled for good. @param {Obstacle[]} obstacles @returns {Child} */
export function lastingObstacles(obstacles) {
  const reasons = new Set(obstacles.filter(({ lasting }) => lasting).map(({ why }) => `${capitalized(why ?? "")}.`));
  return reasons.size > 0 && h("p.muted.obstacles", {}, [...reasons].join(" "));
}

/** Says who steered. @param {RequestRow[]} requests */
export function requestList(requests) {
  return h("ul.rows", {}, requests.map((r) => h("li", { "data-key": r.name },
    h("div.row-title", {}, h("b", {}, r.user), h("span", {}, `${r.action} ${r.revision ? `revision ${r.revision}` : "the ramp"}`),
      reasonBadge(r.outcome), h("span.muted.end", {}, time(r.time))),
    r.reason && muted(r.reason), r.message && h("p", {}, message(r.message)))));
}

/** @type {{path: string, title: string, why: string} | undefined} */
let refusal;

/** A refusal stays on its page until the next confirmation. @returns {Child} */
export const lastRefusal = () => refusal?.path === location.pathname && notice("bad", `${refusal.title}: it has failed.`, message(refusal.why));

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

// The second click of a double click would land on whichever button has appeared under the pointer.
dialog.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });

/** Counts the times that the dialog was opened, so that a late answer does not land in a later one. */
let openings = 0;

/** @param {HTMLElement} button It comes from actionButton. */
export async function steer(button) {
  const { verb = "", kind, name, to = "" } = button.dataset;
  const opening = ++openings;
  const action = to ? "Restore" : capitalized(verb);
  let title = kind === "ramps" ? `${action} the ramp of ${name}` : `${action} ${name}`;
  /** @param {Child} content @param {Element} [confirm] */
  const present = (content, confirm) => {
    if (opening !== openings) return;
    dialog.querySelector("#confirm")?.remove(); // It listens for an earlier confirmation.
    show(dialog, h("h2", { id: "dialog-title" }, title), h("div", { id: "outcome", role: "status", tabindex: -1 }, content),
      h("form.actions", { method: "dialog" }, h("button", { autofocus: true }, confirm ? "Cancel" : "Close"), confirm));
  };
  /** @param {string} confirm @returns {Promise<Partial<Answer<SteerView>>>} */
  const send = (confirm) => ask(link(`/${kind}/${name}/${verb}`, { to, confirm }), "POST").catch((/** @type {Error} */ error) => ({ error: error.message }));

  present(muted("Working out what this would do…"));
  dialog.showModal();
  const { view: preview, error } = button.ariaDisabled ? { view: undefined, error: button.title } : await send("");
  if (!preview) return present(notice("warn", "That is not possible.", message(error ?? "")));

  if (to || preview.revision) title = `${action} revision ${to || preview.revision} of ${name}`;
  const confirm = h(verb === "approve" ? "button.primary" : "button.danger", { type: "button", id: "confirm" }, action);
  present(effect(preview.effect), confirm);
  await new Promise((resolve) => confirm.addEventListener("click", resolve));
  const path = location.pathname;
  present(muted("Waiting for the hub…"));
  byId("outcome").focus(); // On a button, a second Enter would close the dialog.
  const result = await send(preview.confirm);
  refusal = result.view ? undefined : { path, title, why: result.error ?? "" };
  present(result.view ? [notice("good", "Done."), effect(result.view.effect || preview.effect)] : notice("bad", "It has failed.", message(result.error ?? "")));
}

/** @param {string} text A sentence, and any details on further lines. @returns {Child} */
function effect(text) {
  const [first, ...details] = text.split("\n");
  return [h("p", {}, message(first.replace(/\.?$/, "."))), details.join("").trim() && h("pre", { tabindex: 0 }, details.join("\n").trim())];
}
