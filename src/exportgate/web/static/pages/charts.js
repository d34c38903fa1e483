/** Rows exported. The charts are lists, so a screen reader reads their numbers. */

import { h } from "../lib/dom.js";
import { empty } from "../lib/parts.js";
import { number, rows, text } from "../lib/words.js";

/** @import { Sum, Sums } from "../lib/types.js" */

/** @param {Sum} sum @param {Sum[]} among */
function bar(sum, among) {
  const element = h("i");
  element.style.setProperty(
    "--share",
    `${(100 * sum.rows) / Math.max(1, ...among.map((one) => one.rows))}%`,
  );
  return element;
}

/** @param {Sum[]} days */
function overTime(days) {
  const columns = days.map((day) =>
    h(
      "li",
      { title: `${day.label}: ${rows(day.rows)}` },
      bar(day, days),
      h("span", { class: "unseen" }, `${day.label}: ${rows(day.rows)}`),
    ),
  );
  const most = Math.max(...days.map((day) => day.rows));
  const axis = [
    days[0].label,
    text("console.charts.daily_peak", { rows: most }),
    days[days.length - 1].label,
  ];
  return [
    h("ol", { class: "columns" }, columns),
    h(
      "p",
      { class: "axis muted small" },
      axis.map((label) => h("span", {}, label)),
    ),
  ];
}

/** @param {Sum[]} sums */
const ranked = (sums) =>
  h(
    "ol",
    { class: "bars" },
    sums.map((sum) =>
      h("li", {}, h("span", {}, sum.label), h("b", {}, number(sum.rows)), bar(sum, sums)),
    ),
  );

/** @param {Sums} volume */
export function charts({ days, accounts, scenes }) {
  if (!scenes.length) return empty(text("console.charts.no_exports"));
  return h(
    "div",
    { class: "charts" },
    h("div", {}, h("h3", {}, text("console.charts.by_day")), overTime(days)),
    h("div", {}, h("h3", {}, text("console.charts.by_account")), ranked(accounts)),
    h("div", {}, h("h3", {}, text("console.charts.by_scene")), ranked(scenes)),
  );
}
