/** Rows exported in a period. The charts are lists of links, so a screen reader reads them too. */

import { addressOf, keepInAddress } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { card, empty, load, periodFields, submitButton } from "../lib/parts.js";
import { number, rows, text } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { Sum, Sums } from "../lib/types.js" */

/** The rest are summed in one line, which opens to show them. */
const BARS_SHOWN = 10;

/**
 * @param {Shell} shell
 * @param {Record<string, string>} query
 */
export async function volumePage({ api }, query) {
  const form = h("form", { class: "row" }, periodFields(), submitButton(text("console.show")));
  const content = load(h("div", { class: "stack" }), async () =>
    charts(await api.get("export-audit/volume", query)),
  );
  return [h("section", { class: "card" }, keepInAddress(form, "volume", query)), content];
}

/** @param {Record<string, unknown>} query */
const eventsOf = (query) => addressOf("audit", { type: "export.completed", ...query });

/** @param {Sums} sums */
function charts({ total, days, accounts, scenes }) {
  const period = { from: days[0].first_day, to: days[days.length - 1].last_day };
  const title = text("console.charts.total", {
    rows: rows(total),
    from: period.from,
    to: period.to,
  });
  if (scenes.length === 0) return card(title, empty(text("console.charts.no_exports")));
  const byAccount = ranking(accounts, (account) => eventsOf({ ...period, account }));
  const byScene = ranking(scenes, (scene) => eventsOf({ ...period, scene }));
  return [
    card(title, overTime(days)),
    h(
      "div",
      { class: "charts" },
      card(text("console.charts.by_account"), byAccount),
      card(text("console.charts.by_scene"), byScene),
    ),
  ];
}

/**
 * @param {number} value
 * @param {number} largest
 */
function bar(value, largest) {
  const element = h("i");
  element.style.setProperty("--share", `${(100 * value) / Math.max(1, largest)}%`);
  return element;
}

/** @param {Sums["days"]} days */
function overTime(days) {
  const largest = Math.max(...days.map((day) => day.rows));
  const columns = days.map((day) => {
    const title = `${day.label}: ${rows(day.rows)}`;
    const content = [bar(day.rows, largest), h("span", { class: "unseen" }, title)];
    const href = eventsOf({ from: day.first_day, to: day.last_day });
    return h("li", { title }, day.rows > 0 ? h("a", { href }, content) : content[1]);
  });
  const peak = text("console.charts.peak", { rows: rows(largest) });
  const axis = [days[0].label, peak, days[days.length - 1].label];
  const labels = axis.map((label) => h("span", {}, label));
  return h(
    "div",
    {},
    h("ol", { class: "columns" }, columns),
    h("p", { class: "axis muted small" }, labels),
  );
}

/**
 * @param {Sum[]} sums Largest first.
 * @param {(key: string) => string} addressFor
 */
function ranking(sums, addressFor) {
  /** @param {Sum} sum */
  function line(sum) {
    const link = h("a", { href: addressFor(sum.key) }, sum.label);
    return h("li", {}, link, h("b", {}, number(sum.rows)), bar(sum.rows, sums[0].rows));
  }

  const list = h("ol", { class: "bars" }, sums.slice(0, BARS_SHOWN).map(line));
  const rest = sums.slice(BARS_SHOWN);
  if (rest.length === 0) return list;
  const restRows = rows(rest.reduce((total, sum) => total + sum.rows, 0));
  const summary = text("console.charts.others", { count: rest.length, rows: restRows });
  const restList = h("ol", { class: "bars" }, rest.map(line));
  return [list, h("details", {}, h("summary", {}, summary), restList)];
}
