/** A page for one of the host's lists, with filters, paging and the export button. */

import { fill, h } from "../lib/dom.js";
import { filterFields, valuesOf } from "../lib/filters.js";
import { actions, empty, paged, table } from "../lib/parts.js";
import { rows, text } from "../lib/words.js";
import { exportButton } from "./exports.js";

/** @import { Shell } from "../console.js" */
/** @import { ListColumn, Listing, ListValue, Scene } from "../lib/types.js" */

/** One line of a field of links: "<name>: <address>". */
const ATTACHMENT = /^(.*): \S*\/export-attachments\/([^/\s]+)$/;

/**
 * @param {Shell} shell
 * @param {Scene} scene
 */
export async function listPage(shell, scene) {
  const total = h("h2");
  const results = h("div");
  const path = shell.session.config.lists[scene.scene].slice("/".length);
  // The button exports what the table shows. So it uses the last search, not the form's content.
  let searched = {};

  /** @param {string} cursor */
  async function fetchPage(cursor) {
    return /** @type {Listing} */ (await shell.api.get(path, { ...searched, cursor }));
  }

  /** @param {Listing} page */
  function showPage(page) {
    fill(total, rows(page.total));
    return listTable(scene, page);
  }

  /** @param {Record<string, unknown>} filters */
  function search(filters) {
    searched = filters;
    fill(total, text("console.list.rows"));
    fill(results, paged(fetchPage, showPage));
  }

  search({});
  const exportShown = exportButton(shell, scene.scene, () => searched);
  return [
    searchCard(scene, search),
    h("section", { class: "card" }, h("header", {}, total, exportShown), results),
  ];
}

/**
 * @param {Scene} scene
 * @param {(filters: Record<string, unknown>) => void} search
 */
function searchCard(scene, search) {
  const buttons = actions(
    h("button", { type: "reset" }, text("console.list.clear")),
    h("button", {}, text("console.search")),
  );
  const form = h("form", {}, filterFields(scene), buttons);
  form.addEventListener("reset", () => search({}));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search(valuesOf(form));
  });
  const isWideScreen = matchMedia("(min-width: 800px)").matches;
  const summary = h("summary", {}, text("console.label.filters"));
  return h("details", { class: "card", open: isWideScreen }, summary, form);
}

/**
 * @param {Scene} scene
 * @param {Listing} page
 */
function listTable(scene, { columns, items }) {
  if (items.length === 0) return empty(text("console.list.no_rows"));
  const headers = columns.map((column) => column.label);
  const cells = items.map((item) => columns.map((column) => cell(column, item[column.key])));
  return table(scene.label, headers, cells);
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
