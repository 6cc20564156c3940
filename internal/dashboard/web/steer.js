// The confirmation of approve, promote, abort and undo.

import { ask, link } from "./address.js";
import { byId, h, show } from "./dom.js";
import { capitalized, message, muted, notice } from "./parts.js";

/** Counts the times that the dialog was opened, so that a late answer does not land in a later one. */
let openings = 0;

/** @param {HTMLElement} button It has the verb, the SyncedObject's name and, for a restore, the revision. */
export async function steer(button) {
  const { verb = "", name, to = "" } = button.dataset;
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  const opening = ++openings;
  const action = to ? "Restore" : capitalized(verb);
  /** @param {Child} content @param {Element} [confirm] */
  const present = (content, confirm) => {
    if (opening !== openings) return;
    show(dialog, h("h2", { id: "dialog-title" }, to ? `Restore revision ${to} of ${name}` : `${action} ${name}`), h("div", { role: "status" }, content),
      h("form.actions", { method: "dialog" }, h("button", { autofocus: true }, confirm ? "Cancel" : "Close"), confirm));
  };
  /** @param {string} confirm @returns {Promise<Partial<Answer<SteerView>>>} */
  const send = (confirm) => ask(link(`/releases/${name}/${verb}`, { to, confirm }), "POST").catch((/** @type {Error} */ error) => ({ error: error.message }));

  present(muted("Working out what this would do…"));
  dialog.showModal();
  const { view: preview, error } = await send("");
  if (!preview) return present(notice("warn", "That is not possible.", message(error ?? "")));

  const confirm = h(verb === "approve" ? "button.primary" : "button.danger", { type: "button", id: "confirm" }, action);
  present(effect(preview.effect), confirm);
  await new Promise((resolve) => confirm.addEventListener("click", resolve));
  present(muted("Waiting for the hub…"));
  const result = await send(preview.confirm);
  present(result.view ? [notice("good", "Done."), effect(result.view.effect)] : notice("bad", "It has failed.", message(result.error ?? "")));
  if (opening === openings) dialog.querySelector("button")?.focus();
}

/** @param {string} text A sentence, and any details on further lines. @returns {Child} */
function effect(text) {
  const [first, ...details] = text.split("\n");
  return [h("p", {}, message(first.replace(/\.?$/, "."))), details.join("").trim() && h("pre", { tabindex: 0 }, details.join("\n").trim())];
}
