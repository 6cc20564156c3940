// Shows the page that the address names, and keeps it up to date.

import { ask, here, keepKey, key, link, NotAdmitted, parameter, pin } from "./address.js";
import { clusterPage } from "./cluster.js";
import { configurationPage } from "./configuration.js";
import { byId, h, show } from "./dom.js";
import { fleetPage, moveInMap } from "./fleet.js";
import { badge, message, muted, notice, time } from "./parts.js";
import { releasePage, releasesPage } from "./releases.js";
import { lastRefusal, steer } from "./steer.js";

keepKey();

/**
 * Returns nothing if the user has gone elsewhere meanwhile.
 * @template View
 * @param {string} route @param {(view: View, answer: Answer<View>) => Child | Promise<Child>} draw
 */
async function load(route, draw) {
  const address = location.href;
  /** @type {Answer<View>} */
  const answer = await ask(route + location.search);
  if (address !== location.href) return undefined;
  pin(answer);
  const pinned = location.href;
  const instead = answer.loading ? muted("Reading from the hub…") : h("h1", {}, answer.error);
  const content = answer.view ? await draw(answer.view, answer) : h("div.empty", {}, instead);
  return pinned === location.href ? { answer, content } : undefined;
}

function loadPage() {
  const path = location.pathname;
  if (path === "/releases") return load(path, releasesPage);
  if (path === "/configuration") return load(path, configurationPage);
  if (path.startsWith("/releases/")) return load(path, releasePage);
  if (path.startsWith("/clusters/")) return load(path, clusterPage);
  return load("/fleet", fleetPage);
}

/** The page is live only if a manager is known to keep the statuses up to date. @param {Freshness | undefined} freshness */
function liveness(freshness) {
  if (freshness?.stale) return badge("bad", "○ Stale");
  return !freshness || freshness.unchecked ? badge("warn", "? Not checked") : badge("good", "● Live");
}

/** @param {Freshness | undefined} freshness @returns {Child} */
function freshnessNotices(freshness) {
  return [
    freshness?.stale?.map(({ since, message: why }) =>
      notice("bad", "The status is stale.", since && ["It was last kept up to date ", time(since), ". "], message(`${why}.`))),
    freshness?.unchecked && notice("warn", "It is not known whether the status is current.", message(`${freshness.unchecked}.`)),
  ];
}

/** @param {Outage} outage */
function outageNotice({ kind, error }) {
  if (kind === "CatchingUp") return notice("warn", "The hub is back, and the page is catching up.", "Until then, this is what the hub said before.");
  if (kind === "LoggedOut") {
    return notice("bad", "Log in again.", "Your credentials for the hub no longer work, so this is what it last said. If logging in changes your kubeconfig, run ",
      h("code", {}, "tenderctl dashboard"), " again. ", muted(error));
  }
  return notice("bad", "The hub does not answer.", "This is what it last said, and the page catches up when it is back. ", muted(error));
}

/** @param {string} hub */
function otherHubNotice(hub) {
  return parameter("hub") !== hub && notice("warn", "This link was made for another hub.", `It is for ${parameter("hub")}, and this page shows ${hub}. `,
    h("a", { href: here({ hub }) }, "Stay on this hub"));
}

const notLive = () => badge("bad", "○ Not live");

/** @param {{hub: string, namespace: string}} place @param {Child} state @returns {Child} */
function header({ hub, namespace }, state) {
  const section = location.pathname.startsWith("/clusters") ? "/" : `/${location.pathname.split("/")[1]}`;
  return [
    h("a.brand", { href: link("/") }, h("img", { src: "/icon.svg", alt: "", width: 22, height: 22 }), "Tender"),
    h("nav", { "aria-label": "Pages" }, [["/", "Fleet"], ["/releases", "Releases"], ["/configuration", "Configuration"]].map(
      ([path, title]) => h("a", { href: link(path), "aria-current": path === section && "page" }, title))),
    h("span.muted.end", {}, h("b", {}, namespace), hub && ` on ${hub}`),
    state,
    h("button", { id: "theme" }, isDark() ? "Light theme" : "Dark theme"),
  ];
}

let place = { hub: "", namespace: "" };

async function draw() {
  try {
    const loaded = await loadPage();
    if (!loaded) return;
    const { answer, content } = loaded;
    const behind = answer.outage && (answer.outage.kind === "CatchingUp" ? badge("warn", "◔ Catching up") : notLive());
    show(byId("header"), header((place = answer), behind ?? liveness(answer.freshness)));
    show(byId("notices"), answer.outage ? outageNotice(answer.outage) : freshnessNotices(answer.freshness),
      otherHubNotice(answer.hub), lastRefusal(),
      answer.notices?.map((text) => notice("warn", "Something cannot be read.", text)));
    show(byId("page"), h("div", { "data-key": location.pathname }, content));
    document.title = `${document.querySelector("h1")?.textContent ?? answer.namespace} · Tender`;
  } catch (error) {
    show(byId("header"), header(place, notLive()));
    if (error instanceof NotAdmitted) return show(byId("notices"), notice("bad", "This browser has not been let in.", message(error.message), " This page then loads by itself."));
    show(byId("notices"), notice("bad", "The dashboard has stopped.", "Run ", h("code", {}, "tenderctl dashboard"), " again, and open the address that it prints. ", muted(String(error))));
  }
}

/** @type {Promise<void> | undefined} */
let drawing;
let outdated = false;

/** Draws the page again. There is one request at a time, so a busy fleet cannot pile them up. */
function refresh() {
  outdated = true;
  drawing ??= (async () => {
    while (outdated) {
      outdated = false;
      await draw();
    }
    drawing = undefined;
  })();
  return drawing;
}

/** @param {string} address */
async function navigate(address) {
  const before = location.pathname;
  history.pushState(null, "", address);
  await draw();
  if (location.hash) {
    document.getElementById(location.hash.slice(1))?.focus();
  } else if (location.pathname !== before) {
    byId("page").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

const root = document.documentElement;
const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
root.dataset.theme = localStorage.getItem("theme") ?? "";

document.addEventListener("click", (event) => {
  const target = event.target instanceof Element && event.target.closest("a:not(.skip), button");
  if (target instanceof HTMLAnchorElement && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    void navigate(target.href);
  } else if (target instanceof HTMLButtonElement && target.dataset.verb) {
    void steer(target).then(refresh);
  } else if (target && target.id === "theme") {
    localStorage.setItem("theme", (root.dataset.theme = isDark() ? "light" : "dark"));
    void refresh();
  }
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    history.replaceState(null, "", here({ [target.name]: target.value }));
    void refresh();
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
  moveInMap(event);
});

addEventListener("popstate", refresh);

// A browser allows few connections to one host, so a tab that is hidden gives its own up.
/** @type {EventSource | undefined} */
let changes;
function followWhileVisible() {
  changes?.close();
  if (!document.hidden) {
    changes = new EventSource(`/api/changes?key=${key()}`);
    changes.onmessage = changes.onerror = refresh;
  }
}
document.addEventListener("visibilitychange", followWhileVisible);
addEventListener("storage", followWhileVisible); // Another tab has been let in.
followWhileVisible();
void refresh();

// Times such as "2 minutes ago" change although the hub does not.
setInterval(() => document.hidden || refresh(), 5000);
