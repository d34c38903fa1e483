/** The Schedules page: a person's own schedules, those that they oversee, and the form. */

import { h } from "../lib/dom.js";
import { empty, paged, tabs } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { ScheduleCard } from "./schedule-card.js";
import { scheduleForm } from "./schedule-form.js";

/** @import { Shell } from "../console.js" */

/** @param {Shell} shell */
export function overseesSchedules({ me }) {
  const isOfficer = me.permissions.some(
    (permission) => permission === "exportgate:audit" || permission === "exportgate:respond",
  );
  return isOfficer || me.is_approver;
}

/**
 * @param {Shell} shell
 * @param {string} rest Empty, "overseen", "new", or a schedule's id.
 * @param {Record<string, string>} query
 */
export async function schedulesPage(shell, rest, query) {
  const canExport = shell.scenes.length > 0;
  if (rest === "new" && canExport) return scheduleForm(shell, await startOf(shell, query));
  if (!["", "overseen", "new"].includes(rest)) return oneSchedule(shell, rest, query.period);
  const isOwn = canExport && rest !== "overseen";
  const choices = tabs([
    [text("console.schedules.own"), "#/schedules", isOwn],
    [text("console.schedules.overseen"), "#/schedules/overseen", !isOwn],
  ]);
  const newLink = { class: "button primary", href: "#/schedules/new" };
  return [
    canExport && overseesSchedules(shell) && choices,
    isOwn && h("div", { class: "row" }, h("a", newLink, text("console.schedules.new"))),
    scheduleList(shell, isOwn ? "own" : "overseen"),
  ];
}

/**
 * @param {Shell} shell
 * @param {"own" | "overseen"} whose
 */
function scheduleList(shell, whose) {
  const none = whose === "own" ? "console.schedules.none" : "console.schedules.none_overseen";
  return paged(
    (cursor) => shell.api.get("export-schedules", { whose, cursor, limit: 10 }),
    ({ items }) => {
      if (items.length === 0) return empty(text(none));
      const cards = items.map((schedule) => new ScheduleCard(shell, schedule).element);
      return h("div", { class: "stack" }, cards);
    },
  );
}

/**
 * A mail's link leads here.
 * @param {Shell} shell
 * @param {string} id
 * @param {string} [period]
 */
async function oneSchedule(shell, id, period) {
  const schedule = await readSchedule(shell, id);
  const all = h("p", {}, h("a", { href: "#/schedules" }, text("console.schedules.all")));
  if (period && Number.isNaN(Date.parse(period))) {
    return [all, h("p", { class: "notice bad" }, text("console.schedules.bad_link"))];
  }
  return [all, new ScheduleCard(shell, schedule, period || undefined).element];
}

/**
 * @param {Shell} shell
 * @param {string} id From the address, so it may be anything.
 */
const readSchedule = ({ api }, id) => api.get(`export-schedules/${encodeURIComponent(id)}`);

/**
 * What the form starts with.
 * @param {Shell} shell
 * @param {Record<string, string>} query
 */
async function startOf(shell, { saved, again }) {
  if (again) return readSchedule(shell, again);
  if (!saved) return {};
  const { items } = await shell.api.get("export-saved");
  const found = items.find(({ id }) => id === saved);
  if (!found) throw new Error(text("console.schedule_form.saved_gone"));
  return found;
}
