/** What a changelist of Django's admin has selected, as an export's filters and in words. */

import { text } from "../lib/words.js";

/** The parameters for order, paging and display. They do not narrow the rows. */
const NOT_FILTERS = ["o", "p", "all", "e", "_facets", "_popup", "_to_field"];

/** The page's filters, search and order. With ticked rows, only those. */
export function changelistFilters() {
  const ids = tickedIds();
  // An export has all pages. The page's number would only mislead the approver.
  const query = location.search.slice(1).split("&");
  const changelist = query.filter((part) => !part.startsWith("p=")).join("&");
  return {
    changelist: changelist ? `?${changelist}` : undefined,
    ids: ids.length > 0 ? ids : undefined,
  };
}

export function changelistWords() {
  const parameters = new URLSearchParams(location.search);
  const search = parameters.get("q")?.trim();
  const words = search ? [item(text("console.search"), search)] : [];
  const described = new Set([...NOT_FILTERS, "q"]);
  for (const filter of document.querySelectorAll("#changelist-filter [data-filter-title]")) {
    const chosen = [...filter.querySelectorAll("li.selected:not(:first-child)")];
    if (chosen.length === 0) continue;
    const names = chosen.map((choice) => choice.textContent?.trim());
    words.push(item(filter.getAttribute("data-filter-title") ?? "", names.join(", ")));
    for (const name of parametersOf(filter, parameters)) described.add(name);
  }
  // The date hierarchy, a filter with its own template, or a link from another page.
  for (const [name, value] of parameters) {
    if (!described.has(name)) words.push(item(name.replace(/_+/g, " "), value));
  }
  const count = tickedIds().length;
  if (count > 0) words.push(text("console.summary.ticked_rows", { count }));
  return words;
}

/** None once "Select all" has been clicked, since that means the rows of all pages. */
function tickedIds() {
  if (document.querySelector("input.select-across[value='1']")) return [];
  const ticked = [...document.querySelectorAll("input.action-select:checked")];
  return ticked.map((box) => box.getAttribute("value"));
}

/**
 * A filter's first choice is "All". Its link has all the parameters but the filter's own.
 * @param {Element} filter
 * @param {URLSearchParams} parameters
 */
function parametersOf(filter, parameters) {
  const others = new URLSearchParams(filter.querySelector("a")?.search ?? parameters);
  return [...parameters.keys()].filter((name) => others.get(name) !== parameters.get(name));
}

/**
 * @param {string} label
 * @param {string} value
 */
const item = (label, value) => text("console.filters.item", { label, value });
