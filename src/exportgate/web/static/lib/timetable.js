/** When a schedule runs: a cron expression as a form, and in words. */

import { h } from "./dom.js";
import { field, select } from "./parts.js";
import { language, text } from "./words.js";

/**
 * @typedef {object} Timetable
 * @property {string} repeat One of the choices in `timetableFields`.
 * @property {string} time Such as "06:30".
 * @property {string} minute
 * @property {string} weekday 0 is Sunday.
 * @property {string} monthDay "L" is the last day.
 */

/** Every month has this many days. A schedule for a later day would skip some months. */
const DAYS_IN_ANY_MONTH = 28;
const WEEKDAYS = ["1", "2", "3", "4", "5", "6", "0"];
const MONTH_DAYS = Array.from({ length: DAYS_IN_ANY_MONTH }, (_, index) => String(index + 1));

/**
 * Whatever the form's choices cannot say has the repeat "cron".
 * @param {string} cron
 * @returns {Timetable}
 */
function readCron(cron) {
  const other = { repeat: "cron", time: "08:00", minute: "0", weekday: "1", monthDay: "1" };
  const [minute, hour, monthDay, month, weekday] = cron.split(" ");
  if (!/^\d\d?$/.test(minute) || month !== "*") return other;
  const isEveryDay = monthDay === "*" && weekday === "*";
  if (hour === "*" && isEveryDay) return { ...other, repeat: "hourly", minute };
  if (!/^\d\d?$/.test(hour)) return other;
  const timed = { ...other, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
  if (isEveryDay) return { ...timed, repeat: "daily" };
  if (monthDay === "*" && weekday === "1-5") return { ...timed, repeat: "working_days" };
  if (monthDay === "*" && WEEKDAYS.includes(weekday)) {
    return { ...timed, repeat: "weekly", weekday };
  }
  if (weekday === "*" && [...MONTH_DAYS, "L"].includes(monthDay)) {
    return { ...timed, repeat: "monthly", monthDay };
  }
  return other;
}

/** @param {Timetable} timetable */
function writeCron({ repeat, time, minute, weekday, monthDay }) {
  if (repeat === "hourly") return `${Number(minute)} * * * *`;
  const [hours, minutes] = time.split(":").map(Number);
  if (repeat === "working_days") return `${minutes} ${hours} * * 1-5`;
  if (repeat === "weekly") return `${minutes} ${hours} * * ${weekday}`;
  if (repeat === "monthly") return `${minutes} ${hours} ${monthDay} * *`;
  return `${minutes} ${hours} * * *`;
}

/** @param {string} weekday */
function weekdayName(weekday) {
  const sunday = 4; // Of January 1970.
  const date = new Date(Date.UTC(1970, 0, sunday + Number(weekday)));
  return date.toLocaleDateString(language(), { weekday: "long", timeZone: "UTC" });
}

/**
 * @param {string} cron
 * @param {string} zone
 */
export function timetableInWords(cron, zone) {
  return text("console.timetable.in_zone", { timetable: cronInWords(cron), zone });
}

/** @param {string} cron */
function cronInWords(cron) {
  const { repeat, time, minute, weekday, monthDay } = readCron(cron);
  switch (repeat) {
    case "hourly":
      return text("console.timetable.hourly_at", { minute: minute.padStart(2, "0") });
    case "daily":
      return text("console.timetable.daily_at", { time });
    case "working_days":
      return text("console.timetable.working_days_at", { time });
    case "weekly":
      return text("console.timetable.weekly_at", { day: weekdayName(weekday), time });
    case "monthly":
      if (monthDay === "L") return text("console.timetable.last_day_at", { time });
      return text("console.timetable.monthly_at", { day: monthDay, time });
    default:
      return text("console.timetable.by_cron", { cron });
  }
}

/**
 * @param {string} start The cron expression that the boxes start with.
 * @returns {{fields: HTMLElement[], cron: () => string}}
 */
export function timetableFields(start = "0 8 * * *") {
  const given = readCron(start);
  const repeat = select(
    [
      ["daily", text("console.timetable.daily")],
      ["working_days", text("console.timetable.working_days")],
      ["weekly", text("console.timetable.weekly")],
      ["monthly", text("console.timetable.monthly")],
      ["hourly", text("console.timetable.hourly")],
      ["cron", text("console.timetable.advanced")],
    ],
    { change: showBoxes },
  );
  const weekday = select(WEEKDAYS.map((day) => [day, weekdayName(day)]));
  const monthDay = select(MONTH_DAYS.map((day) => [day, day]));
  monthDay.append(h("option", { value: "L" }, text("console.timetable.last_day")));
  const time = h("input", { type: "time", required: true, value: given.time });
  const minute = h("input", { type: "number", min: 0, max: 59, required: true });
  const typed = h("input", { required: true, maxlength: 200, value: start, spellcheck: "false" });
  repeat.value = given.repeat;
  weekday.value = given.weekday;
  monthDay.value = given.monthDay;
  minute.value = given.minute;

  const timedRepeats = ["daily", "working_days", "weekly", "monthly"];
  const parts = [
    { label: text("console.timetable.weekday"), box: weekday, repeats: ["weekly"] },
    { label: text("console.timetable.month_day"), box: monthDay, repeats: ["monthly"] },
    { label: text("console.timetable.time"), box: time, repeats: timedRepeats },
    { label: text("console.timetable.minute"), box: minute, repeats: ["hourly"] },
    { label: text("console.timetable.cron"), box: typed, repeats: ["cron"] },
  ];
  const fields = parts.map(({ label, box }) => field(label, box));

  function showBoxes() {
    for (const [index, { box, repeats }] of parts.entries()) {
      box.disabled = !repeats.includes(repeat.value);
      fields[index].hidden = box.disabled;
    }
  }

  function cron() {
    if (repeat.value === "cron") return typed.value.trim().replace(/\s+/g, " ");
    return writeCron({
      repeat: repeat.value,
      time: time.value,
      minute: minute.value,
      weekday: weekday.value,
      monthDay: monthDay.value,
    });
  }

  showBoxes();
  return { fields: [field(text("console.timetable.repeat"), repeat), ...fields], cron };
}
