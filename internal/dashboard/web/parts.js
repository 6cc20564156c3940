// The parts that several pages have.

import { clusterLink, link } from "./address.js";
import { h } from "./dom.js";

/** Each state has a word and a sign as well as a colour. @type {Record<State, {title: string, sign: string}>} */
export const states = {
  Applied: { title: "Applied", sign: "✓" },
  Waiting: { title: "Waiting", sign: "◔" },
  Pending: { title: "Pending", sign: "↓" },
  Removing: { title: "Removing", sign: "−" },
  NeverJoined: { title: "Never joined", sign: "+" },
  Offline: { title: "Offline", sign: "○" },
  NotReporting: { title: "Not reporting", sign: "?" },
  Held: { title: "Held", sign: "‖" },
  Failed: { title: "Failed", sign: "✕" },
  NotReady: { title: "Not ready", sign: "!" },
};

/** @param {State} state */
export const sign = (state) => h(`span.cell.${state}`, { "aria-hidden": "true" }, states[state].sign);

/** @param {State} state */
export const stateBadge = (state) => h("span.state", {}, sign(state), states[state].title);

/** @param {Tone} tone @param {string} text */
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

/** Returns the badge of a rollout's reason, or of a revision's outcome. @param {string} reason */
export function reasonBadge(reason) {
  /** @type {Record<string, Tone>} */
  const tones = {
    Complete: "good", Done: "good", Progressing: "busy", Pending: "busy", AwaitingWindow: "busy", NotAppliedYet: "busy", RampingUp: "busy",
    AwaitingApproval: "warn", Paused: "warn", Held: "warn", Superseded: "quiet", Deleting: "quiet",
  };
  return badge(tones[reason] ?? "bad", reason.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Starts a message of the hub's with a capital. @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Returns a message with its commands set as code, and its times as they are from now. @param {string} text @returns {Child} */
export function message(text) {
  return capitalized(text).split(/(`[^`]+`|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)/).map((part, i) => {
    if (i % 2 === 0) return part;
    return part.startsWith("`") ? h("code", {}, part.slice(1, -1)) : h("time", { datetime: part }, localTime(part));
  });
}

const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const relativeFormat = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

/** @param {string} moment */
const localTime = (moment) => (Number.isNaN(Date.parse(moment)) ? moment : timeFormat.format(Date.parse(moment)));

/** Returns a time such as "3 minutes ago". @param {string} moment */
export function time(moment) {
  const seconds = (Date.parse(moment) - Date.now()) / 1000;
  /** @type {[Intl.RelativeTimeFormatUnit, number][]} */
  const units = [["day", 86400], ["hour", 3600], ["minute", 60]];
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= 1.5 * length) ?? ["second", 1];
  return h("time", { datetime: moment, title: localTime(moment) }, relativeFormat.format(Math.round(seconds / length), unit));
}

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => h("section.card", { "data-key": title, "aria-label": title }, h("h2", {}, title), children);

/** @param {Child[]} children */
export const muted = (...children) => h("p.muted", {}, children);

/** @param {Tone} tone @param {string} title @param {Child[]} children */
export const notice = (tone, title, ...children) => h(`div.notice.${tone}`, {}, h("strong", {}, title), " ", children);

/**
 * On a narrow screen, each row is a block in which the cells carry their headings.
 * @param {string[]} headings @param {Child[][]} rows @param {(string | number)[]} [keys] One for each row, if rows have links or buttons.
 */
export function table(headings, rows, keys) {
  return h("div.scrolls", {}, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", {}, rows.map((cells, row) => h("tr", { "data-key": keys?.[row] },
      cells.map((cell, column) => h("td", { "data-heading": headings[column] }, h("div", {}, cell))))))));
}

/**
 * Returns a bar with a part for each state, and the counts in words.
 * @param {number} total @param {[state: State, count: number, words?: string][]} parts
 */
export function progress(total, parts) {
  const shown = parts.filter(([, count]) => count > 0);
  let start = 0;
  const rectangles = shown.map(([state, count]) => h(`rect.${state}`, { x: (start += count) - count, width: count, height: 1 }));
  const others = shown.filter(([state]) => state !== "Applied")
    .map(([state, count, words]) => `, ${count.toLocaleString("en")} ${words ?? states[state].title.toLowerCase()}`);
  return h("div.progress", {},
    h("svg", { viewBox: `0 0 ${Math.max(total, 1)} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, rectangles),
    h("span.muted", {}, parts[0][1], " of ", total, " applied", others));
}

/** @param {string} text A unified diff. */
export function diff(text) {
  /** @param {string} line */
  const kind = (line) => (/^(--- a|\+\+\+ b)\//.test(line) ? "file" : ({ "+": "added", "-": "removed", "@": "hunk" })[line[0]] ?? "same");
  return h("pre.diff", { tabindex: 0 }, text.replace(/\n$/, "").split("\n").map((line) => h(`span.${kind(line)}`, {}, line, "\n")));
}

/** Names the first clusters of several. @param {{clusters: string[], count: number}} group @param {string} [all] The address that shows them all. */
export function someClusters({ clusters, count }, all) {
  const more = count > clusters.length && `${(count - clusters.length).toLocaleString("en")} more`;
  return h("div.names", {}, clusters.map((name) => h("a", { "data-key": name, href: clusterLink(name) }, name)),
    more && (all ? h("a", { href: all }, more) : h("span", {}, more)));
}

/** @param {CauseRow[]} causes @param {string} of The SyncedObject whose causes they are, if they are not the fleet's. */
export function causeList(causes, of = "") {
  return h("ul.rows", {}, causes.map((cause) => {
    const onMap = link("/", { cause: cause.id, of });
    return h("li", { "data-key": cause.id },
      h("div.row-title", {}, stateBadge(cause.state), cause.release && h("span", {}, "release ", h("b", {}, cause.release)),
        h("a.end", { href: onMap, title: "Show only these on the map" }, counted(cause.count, "cluster"))),
      h("p", {}, message(cause.message)), someClusters(cause, onMap));
  }));
}

/** @param {string} label @param {string} value @param {string} placeholder */
export function searchField(label, value, placeholder) {
  return h("label.search", {}, h("span", {}, label), h("input", { type: "search", name: "q", id: "search", value, placeholder, autocomplete: "off" }));
}
