/** Risk signals: the open and the closed ones, the events behind each, and what to do about it. */

import { addressOf, refresh } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { card, empty, facts, noteForm, paged, tabs } from "../lib/parts.js";
import { text, time } from "../lib/words.js";
import { eventList } from "./events.js";
import { suspendCard, suspensionsCard } from "./suspensions.js";

/** @import { Shell } from "../console.js" */
/** @import { Signal } from "../lib/types.js" */

/**
 * @param {Shell} shell
 * @param {string} signalId
 * @param {Record<string, string>} query
 */
export async function signalsPage(shell, signalId, query) {
  if (signalId) return signalPage(shell, signalId);
  const status = query.status === "closed" ? "closed" : "open";
  const none =
    status === "open" ? text("console.signals.none_open") : text("console.signals.none_closed");
  const list = paged(
    (cursor) => shell.api.get("export-signals", { status, cursor, limit: 20 }),
    ({ items }) => (items.length ? h("ul", { class: "list" }, items.map(signalRow)) : empty(none)),
  );
  const choice = tabs([
    [text("console.signals.open"), addressOf("signals"), status === "open"],
    [text("console.signals.closed"), addressOf("signals", { status: "closed" }), status !== "open"],
  ]);
  const { items: suspensions } = await shell.api.get("export-suspensions");
  return [
    suspensions.length > 0 && suspensionsCard(shell, suspensions),
    h("section", { class: "card" }, choice, list),
  ];
}

/** @param {Signal} signal */
function signalRow({ id, kind, event, closed }) {
  const { display } = event;
  const link = h("a", { href: `#/signals/${id}` }, h("strong", {}, kind));
  const who = h("p", { class: "muted small" }, `${display.time} · ${display.actor}`);
  const note = closed && h("p", { class: "muted small" }, `${closed.by}: ${closed.note}`);
  return h(
    "li",
    { class: "signal" },
    h("div", { class: "about" }, link, who),
    h("div", { class: "state" }, h("p", {}, display.summary), note),
  );
}

/**
 * @param {Shell} shell
 * @param {string} signalId
 */
async function signalPage(shell, signalId) {
  const { api, me } = shell;
  const signal = await api.get(`export-signals/${encodeURIComponent(signalId)}`);
  const { items: suspensions } = await api.get("export-suspensions");
  const { display } = signal.event;
  const { closed, account_id } = signal;
  const about = facts([
    [text("console.audit.time"), display.time],
    [text("console.audit.account"), display.actor],
    [text("console.label.scene"), display.scene],
    [text("console.signals.closed"), closed && `${closed.by} · ${time(closed.at)}\n${closed.note}`],
  ]);
  const events = signal.events.length
    ? eventList(signal.events)
    : empty(text("console.signals.no_events"));
  const mayRespond = me.permissions.includes("exportgate:respond") && account_id !== me.id;
  const own = suspensions.filter((one) => one.account_id === account_id);
  const maySuspend = mayRespond && account_id !== null && own.length === 0;
  return [
    h("p", {}, h("a", { href: "#/signals" }, text("console.signals.all"))),
    card(signal.kind, h("p", {}, display.summary), about),
    own.length > 0 && suspensionsCard(shell, own),
    h(
      "div",
      { class: "charts" },
      mayRespond && !closed && closeCard(shell, signal),
      maySuspend && suspendCard(shell, account_id, display.actor),
    ),
    card(text("console.signals.events"), events),
  ];
}

/**
 * @param {Shell} shell
 * @param {Signal} signal
 */
function closeCard({ api }, signal) {
  const form = noteForm(text("console.signals.finding"), text("console.signals.close"), (note) =>
    api.post(`export-signals/${signal.id}/close`, { note }).then(refresh),
  );
  return card(text("console.signals.close_title"), form);
}
