/** Audit events: as a list in which each opens to its full record, and as an export's timeline. */

import { addressOf } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { card, chips, facts } from "../lib/parts.js";
import { rows, text } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { AuditEvent } from "../lib/types.js" */

/** @param {AuditEvent[]} events */
export function eventList(events) {
  const items = events.map((event) => h("li", { class: event.integrity }, eventRow(event)));
  return h("ol", { class: "events" }, items);
}

/** @param {AuditEvent} event */
function eventRow(event) {
  const { display } = event;
  const isUnchecked = event.integrity === "unknown_key";
  const summary = h(
    "summary",
    {},
    h("time", {}, display.time),
    h(
      "span",
      { class: "what" },
      h("strong", {}, display.title),
      display.scene && ` · ${display.scene}`,
      isUnchecked && h("span", { class: "badge unchecked" }, text("console.audit.unchecked")),
    ),
    h("span", { class: "who" }, display.actor, h("p", { class: "muted" }, event.ip)),
    h("span", { class: "gist" }, display.summary),
  );
  const record = facts([
    [text("console.audit.number"), String(event.seq)],
    [text("console.audit.integrity"), describeIntegrity(event)],
    ...display.details.map((one) => /** @type {[string, string]} */ ([one.label, one.value])),
  ]);
  return h("details", {}, summary, record, relatedLinks(event));
}

/** @param {AuditEvent} event */
function describeIntegrity({ integrity }) {
  if (integrity === "intact") return text("console.audit.event_intact");
  if (integrity === "tampered") return text("console.audit.event_tampered");
  return text("console.audit.event_unknown_key");
}

/** @param {AuditEvent} event */
function relatedLinks(event) {
  const links = h("p", { class: "links" });
  if (event.task_id) {
    const href = `#/audit/${encodeURIComponent(event.task_id)}`;
    links.append(h("a", { href }, text("console.label.timeline")));
  }
  if (event.type === "signal.raised") {
    links.append(h("a", { href: `#/signals/${event.seq}` }, text("console.audit.open_signal")));
  }
  if (event.account_id) {
    const href = addressOf("audit", { account: event.account_id });
    links.append(h("a", { href }, text("console.audit.events_of_account")));
  }
  return links;
}

/**
 * @param {Shell} shell
 * @param {AuditEvent[]} events
 */
export function timeline(shell, events) {
  const about = events.findLast((event) => event.integrity === "intact" && event.file_name);
  const steps = card(text("console.label.timeline"), eventList(events));
  return about ? [exportCard(shell, about), steps] : [steps];
}

/**
 * @param {Shell} shell
 * @param {AuditEvent} about
 */
function exportCard({ me }, about) {
  return card(
    about.file_name,
    facts([
      [text("console.label.scene"), `${about.display.scene} · ${rows(about.row_count)}`],
      [text("console.label.filters"), describeFilters(about.filters, me.scenes[about.scene])],
      [text("console.label.columns"), chips(about.columns)],
      ["SHA-256", about.sha256 && h("code", {}, about.sha256)],
      [text("console.label.trace_id"), h("code", {}, about.trace_id)],
    ]),
  );
}
