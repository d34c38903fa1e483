/** A page for one of the host's lists, with filters, paging, tick boxes and the export button. */

import { filtersInAddress, pushFilters } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { filledValues, filterFields, valuesOf } from "../lib/filters.js";
import { actions, button, empty, paged, table } from "../lib/parts.js";
import { Ticks } from "../lib/ticks.js";
import { onValidSubmit } from "../lib/validity.js";
import { rows, text } from "../lib/words.js";
import { exportButton } from "./exports.js";

/** @import { Shell } from "../console.js" */
/** @import { FormValues } from "../lib/filters.js" */
/** @import { ListColumn, Listing, ListValue, Scene } from "../lib/types.js" */

/** One line of a field of links: "<name>: <address>". */
const ATTACHMENT = /^(.*): \S*\/export-attachments\/([^/\s]+)$/;

/**
 * @param {Shell} shell
 * @param {Scene} scene
 */
export async function listPage(shell, scene) {
  const total = h("h2", {}, text("console.list.rows"));
  const results = h("div");
  const aboutTicks = h("span", { class: "muted small about-ticks", role: "status" });
  const ticks = new Ticks(showTicks);
  const exportShown = exportButton(shell, scene.scene, filtersToExport);
  const listPath = shell.session.config.lists[scene.scene].replace(/^\/|\/$/g, "");
  const inAddress = filtersInAddress();
  const form = searchForm(shell, scene, inAddress ?? {}, search);
  /**
   * The filters of the rows in the table, and what the form held when they were asked for.
   * @type {{filters: FormValues, typed: string} | null}
   */
  let searched = null;

  /** @param {FormValues} filters */
  function search(filters) {
    if (ticks.count > 0 && JSON.stringify(filters) !== JSON.stringify(searched?.filters)) {
      ticks.clear();
      fill(aboutTicks, text("console.list.unticked"));
    }
    if (JSON.stringify(filters) !== JSON.stringify(searched?.filters)) exportShown.forget();
    pushFilters(filters);
    showRows(filters);
  }

  /** @param {FormValues} filters */
  function showRows(filters) {
    const thisSearch = { filters, typed: JSON.stringify(filledValues(new FormData(form))) };
    searched = thisSearch;

    /** @param {string} cursor */
    async function fetchPage(cursor) {
      const answer = await shell.api.post(`${listPath}/search`, { filters, cursor });
      return /** @type {Listing} */ (answer);
    }

    /** @param {Listing} page */
    function showPage(page) {
      if (searched !== thisSearch) return null; // The answer came after a later search.
      fill(total, rows(page.total));
      return listTable(scene, page, ticks);
    }

    fill(total, text("console.list.rows"));
    fill(results, paged(fetchPage, showPage));
  }

  function showTicks() {
    const { count } = ticks;
    exportShown.forget();
    const untick = button(text("console.list.untick", { count }), () => ticks.clear());
    fill(aboutTicks, count > 0 && untick);
    fill(exportShown, count > 0 && text("console.list.export_selected", { count }));
  }

  /** The button exports what the table shows, so the form must not say anything else. */
  function filtersToExport() {
    const typed = JSON.stringify(valuesOf(form));
    if (searched?.typed !== typed) throw new Error(text("console.list.search_first"));
    return { ...searched.filters, ...ticks.filters };
  }

  if (inAddress) showRows(inAddress);
  else fill(results, h("p", { class: "notice warn" }, text("console.list.filters_lost")));
  const isUnfiltered = inAddress !== null && Object.keys(inAddress).length === 0;
  const isOpen = !isUnfiltered || matchMedia("(min-width: 800px)").matches;
  const summary = h("summary", {}, text("console.label.filters"));
  const header = h("header", {}, total, aboutTicks, exportShown);
  return [
    h("details", { class: "card", open: isOpen }, summary, form),
    h("section", { class: "card" }, header, results),
  ];
}

/**
 * @param {Shell} shell
 * @param {Scene} scene
 * @param {FormValues} values
 * @param {(filters: FormValues) => void} search
 */
function searchForm({ api }, scene, values, search) {
  const fields = h("div", {}, filterFields(scene, { api, values }));

  function clear() {
    fill(fields, filterFields(scene, { api }));
    search({});
  }

  const buttons = actions(
    button(text("console.list.clear"), clear),
    h("button", {}, text("console.search")),
  );
  const form = h("form", {}, fields, buttons);
  onValidSubmit(form, () => search(valuesOf(form)));
  return form;
}

/**
 * @param {Scene} scene
 * @param {Listing} page
 * @param {Ticks} ticks
 */
function listTable(scene, { columns, items, selection }, ticks) {
  if (items.length === 0) return empty(text("console.list.no_rows"));
  const headers = columns.map((column) => column.label);
  const cells = items.map((item) => columns.map((column) => cell(column, item[column.key])));
  if (!selection) return table(scene.label, headers, cells);
  const boxes = ticks.boxesFor(selection);
  const withBoxes = cells.map((row, index) => [boxes.cells[index], ...row]);
  return table(scene.label, [boxes.header, ...headers], withBoxes);
}

/**
 * @param {ListColumn} column
 * @param {ListValue} value
 */
function cell(column, value) {
  if (Array.isArray(value)) {
    return value.map((slot) => h("div", {}, Object.values(slot).filter(Boolean).join(" · ")));
  }
  // Only a field of links is searched for links. Anyone may have typed the text of other fields.
  if (column.links && value) return value.split("\n").map(attachmentLink);
  return value;
}

/**
 * The link always leads to this site's own landing page, whatever address the line has.
 * @param {string} line
 */
function attachmentLink(line) {
  const match = line.match(ATTACHMENT);
  if (!match) return h("div", {}, line);
  const [, name, ref] = match;
  const href = new URL(`../../export-attachments/${ref}`, import.meta.url).href;
  return h("div", {}, h("a", { href, target: "_blank" }, name));
}
