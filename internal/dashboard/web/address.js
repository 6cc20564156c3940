// The address holds all that a page shows: its hub, namespace, search and filters. It thus means the same to a colleague.

/** @param {string} name */
export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * Returns the address of a page on the same hub and in the same namespace. Empty parameters are left out.
 * @param {string} path @param {Record<string, string | number>} parameters
 */
export function link(path, parameters = {}) {
  const entries = Object.entries({ hub: parameter("hub"), namespace: parameter("namespace"), ...parameters }).filter(([, value]) => value !== "");
  const query = new URLSearchParams(entries.map(([name, value]) => [name, String(value)])).toString();
  return query ? `${path}?${query}` : path;
}

/** Returns the address of this page, with some parameters changed. @param {Record<string, string | number>} changes */
export const here = (changes) => link(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });

/** Writes the hub and the namespace into the address, where it names none. @param {{hub: string, namespace: string}} place */
export function pin({ hub, namespace }) {
  if (parameter("hub") && parameter("namespace")) return;
  history.replaceState(null, "", here({ hub: parameter("hub") || hub, namespace }) + location.hash);
}

/** @param {string} name */
export const clusterLink = (name) => link(`/clusters/${name}`);

/** @param {string} name */
export const releaseLink = (name) => link(`/releases/${name}`);

/** Keeps the key that came with the page, and takes the one-time token out of the address. Only this origin can read the storage. */
export function keepKey() {
  const root = document.documentElement;
  if (root.dataset.key) localStorage.setItem("key", root.dataset.key);
  delete root.dataset.key;
  if (parameter("token")) history.replaceState(null, "", here({ token: "" }));
}

export const key = () => localStorage.getItem("key") ?? "";

/** The server does not know this browser. */
export class NotAdmitted extends Error {}

/**
 * Asks the server for a view. It throws if the server does not answer.
 * @template View
 * @param {string} address @param {string} method
 * @returns {Promise<Answer<View>>}
 */
export async function ask(address, method = "GET") {
  const response = await fetch(`/api${address}`, { method, headers: { Authorization: `Bearer ${key()}` } });
  if (response.status === 401) throw new NotAdmitted(await response.text());
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Error(await response.text());
  return response.json();
}
