/** Audit events in words: as a table, and as one export's timeline. */

import { h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { chips, facts, table } from "../lib/parts.js";
import { nameOf, namesOf, rows, text, time } from "../lib/words.js";

/** @typedef {Record<string, any>} AuditEvent @typedef {import("../console.js").Shell} Shell */

export const eventNames = () => namesOf("console.event");

/** @param {AuditEvent} event */
const titleOf = (event) =>
  event.code === "step_up_required"
    ? text("console.audit.step_up_required")
    : nameOf("console.event", event.type);

/** @param {AuditEvent} event */
const who = (event) =>
  event.account_id
    ? `${event.account_name} (${event.account_id})`
    : text("console.audit.not_logged_in");

/** @param {AuditEvent} event @returns {string} */
function gist(event) {
  if (event.text) return event.text;
  if (event.verdict) return nameOf("console.verdict", event.verdict);
  if (event.method) return nameOf("console.method", event.method);
  if (event.type === "denials.summed")
    return text("console.audit.refusals", { count: event.count });
  if (event.role_name) {
    const [before, after] = [event.before, event.after].map((side) =>
      Array.isArray(side) ? text("console.audit.fields", { count: side.length }) : (side ?? "∞"),
    );
    return `${event.role_name}: ${before} → ${after}`;
  }
  const counted = event.row_count != null && rows(event.row_count);
  return event.comment || event.reason || counted || "";
}

/**
 * Two guards can have the same reason, which is shown once.
 * @param {{guards?: {text?: string}[]}} event
 */
const guardTexts = ({ guards = [] }) => [...new Set(guards.map((guard) => guard.text))];

/** @param {Shell} shell @param {AuditEvent[]} events */
export function eventTable({ me }, events) {
  const headers = [
    text("console.audit.time"),
    text("console.audit.event"),
    text("console.audit.account"),
    text("console.label.scene"),
    text("console.audit.detail"),
    "IP",
  ];
  const cells = events.map((event) => [
    time(event.at),
    event.task_id || /^(export|step_up)\./.test(event.type)
      ? h(
          "a",
          { href: `#/audit/${encodeURIComponent(event.task_id ?? event.trace_id)}` },
          titleOf(event),
        )
      : titleOf(event),
    who(event),
    me.scenes[event.scene]?.label ?? event.scene,
    gist(event),
    event.ip,
  ]);
  return table(text("console.audit.events"), headers, cells);
}

/** @param {Shell} shell @param {AuditEvent[]} events */
export function timeline({ me }, events) {
  const about = events.findLast((event) => event.file_name);
  const steps = events.map((event) =>
    h(
      "li",
      { class: event.signal || (event.code && event.code !== "step_up_required") ? "bad" : "" },
      h("strong", {}, titleOf(event)),
      h("p", {}, gist(event)),
      event.type === "export.requested" && guardTexts(event).map((line) => h("p", {}, line)),
      h(
        "p",
        { class: "muted small" },
        [time(event.at), who(event), event.ip].filter(Boolean).join(" · "),
      ),
    ),
  );
  return [
    about &&
      h(
        "section",
        { class: "card" },
        h("h2", {}, about.file_name),
        facts([
          [
            text("console.label.scene"),
            `${me.scenes[about.scene]?.label ?? about.scene} · ${rows(about.row_count)}`,
          ],
          [text("console.label.filters"), describeFilters(about.filters, me.scenes[about.scene])],
          [text("console.label.columns"), chips(about.columns)],
          ["SHA-256", about.sha256 && h("code", {}, about.sha256)],
          [text("console.label.trace_id"), h("code", {}, about.trace_id)],
        ]),
      ),
    h(
      "section",
      { class: "card" },
      h("h2", {}, text("console.label.timeline")),
      h("ol", { class: "timeline" }, steps),
    ),
  ];
}
