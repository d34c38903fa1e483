/** Relative days, such as "last month". scenes/relative_days.py reads them on the server. */

import { h } from "./dom.js";
import { field, select } from "./parts.js";
import { text } from "./words.js";

/** @import { Filter } from "./types.js" */

/** Those that a form offers, by the value that the API takes. */
const offered = () =>
  new Map([
    ["today", text("console.days.today")],
    ["yesterday", text("console.days.yesterday")],
    ["last 7 days", text("console.days.last_days", { count: 7 })],
    ["last 30 days", text("console.days.last_days", { count: 30 })],
    ["this week", text("console.days.this_week")],
    ["last week", text("console.days.last_week")],
    ["this month", text("console.days.this_month")],
    ["last month", text("console.days.last_month")],
    ["this quarter", text("console.days.this_quarter")],
    ["last quarter", text("console.days.last_quarter")],
    ["this year", text("console.days.this_year")],
    ["last year", text("console.days.last_year")],
  ]);

/** @param {Filter | undefined} filter */
export const takesDay = (filter) => filter?.type === "date" || filter?.type === "time";

/**
 * Null if the value is not a relative day.
 * @param {unknown} value
 */
export function relativeDayInWords(value) {
  const plain = String(value)
    .toLowerCase()
    .replace(/[_\s]+/g, " ")
    .trim();
  const [, side, rest] = plain.match(/^(?:(start|end) of )?(.*)$/) ?? [];
  const span = spanInWords(rest);
  if (!span || !side) return span;
  if (side === "start") return text("console.days.start_of", { span });
  return text("console.days.end_of", { span });
}

/** @param {string} span */
function spanInWords(span) {
  const lastDays = span.match(/^last (\d+) days?$/);
  if (lastDays) return text("console.days.last_days", { count: Number(lastDays[1]) });
  const daysAgo = span.match(/^(\d+) days? ago$/);
  if (daysAgo) return text("console.days.days_ago", { count: Number(daysAgo[1]) });
  return offered().get(span) ?? null;
}

/**
 * A box for a fixed day or time, with a list of relative days. The form gets only one of them.
 * @param {Filter} filter
 * @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} box
 * @param {string} relative The relative day to start with, or "".
 */
export function dayField(filter, box, relative) {
  const days = offered();
  if (relative) days.set(relative, relativeDayInWords(relative) ?? relative);
  const choice = select([["", text("console.days.fixed")], ...days], {
    "aria-label": text("console.days.choice", { label: filter.label }),
    change: showChoice,
  });

  function showChoice() {
    const isRelative = choice.value !== "";
    box.hidden = isRelative;
    box.disabled = isRelative;
    if (!isRelative) return choice.removeAttribute("name");
    choice.name = filter.name;
    box.value = "";
    box.dispatchEvent(new Event("change")); // This takes away a message about its input.
  }

  choice.value = relative;
  showChoice();
  return h("div", { class: "day-filter" }, field(filter.label, box), choice);
}
