/** What a schedule's approval covers. Its owner and its approvers read the same lines. */

import { optionsInWords } from "../flow/options.js";
import { h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { shortened } from "../lib/long-text.js";
import { chips } from "../lib/parts.js";
import { timetableInWords } from "../lib/timetable.js";
import { rows, text, time } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { NameSource } from "../lib/options.js" */
/** @import { Schedule, Task } from "../lib/types.js" */
/** @typedef {[name: string, value: Child | Child[]][]} Facts */

/**
 * When it runs, where its files go, and its limits.
 * @param {Schedule} schedule
 * @returns {Facts}
 */
export function termFacts({ cron, timezone, destination, max_rows, ends_at, requester }) {
  /** @type {Child | Child[]} */
  let place = text("console.schedules.link_to", { name: requester.name });
  if (destination) {
    const address = h("div", { class: "muted" }, shortened(destination.address));
    place = [h("div", {}, destination.label), address];
  }
  return [
    [text("console.schedules.when"), timetableInWords(cron, timezone)],
    [text("console.schedules.destination"), place],
    [text("console.schedules.ceiling"), rows(max_rows)],
    [text("console.schedules.until"), time(ends_at)],
  ];
}

/**
 * What each file holds.
 * @param {Shell} shell
 * @param {Schedule | Task} request
 * @param {NameSource} [names]
 * @returns {Facts}
 */
export function fileFacts({ me }, request, names) {
  const { scene, format, filters, columns, encrypted } = request;
  const { encrypt: _, ...options } = request.options; // It has a line of its own.
  return [
    [text("console.label.filters"), describeFilters(filters, me.scenes[scene], names)],
    [text("console.label.columns"), columns.length > 0 && chips(columns)],
    [text("console.approvals.encrypted"), text(encrypted ? "console.yes" : "console.no")],
    [text("console.choices.format"), chips([format.toUpperCase(), ...optionsInWords(options)])],
  ];
}

/**
 * The deployment's zone is named if the timetable has another one.
 * @param {Shell} shell
 * @param {Schedule} schedule
 * @param {string} instant
 */
export function runTime({ session }, schedule, instant) {
  const zone = session.config.timezone;
  if (zone === schedule.timezone) return time(instant);
  return text("console.timetable.in_zone", { timetable: time(instant), zone });
}
