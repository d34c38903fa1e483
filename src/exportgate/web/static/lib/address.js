/** A page's state lives in its address. So it survives Back and a reload, and can be sent on. */

import { withQuery } from "./api.js";
import { filledValues } from "./filters.js";
import { onValidSubmit } from "./validity.js";

/** @import { FormValues } from "./filters.js" */

/**
 * @param {string} path
 * @param {Record<string, unknown>} query Empty values are left out.
 */
export const addressOf = (path, query = {}) => `#/${withQuery(path, query)}`;

/** The parts of `#/<path>/<rest>?<query>`. */
export function currentAddress() {
  const [, path, rest = "", query = ""] =
    location.hash.match(/^(?:#\/?)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s) ?? [];
  return { path, rest, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Build the current page again. */
export const refresh = () => window.dispatchEvent(new HashChangeEvent("hashchange"));

/** @param {string} address */
export function goTo(address) {
  if (location.hash === address) refresh();
  else location.hash = address;
}

/**
 * Fill a form from the address, and make it put its values there.
 * @param {HTMLFormElement} form
 * @param {string} path
 * @param {Record<string, string>} query
 */
export function keepInAddress(form, path, query) {
  for (const [name, value] of Object.entries(query)) {
    const control = form.elements.namedItem(name);
    if (control instanceof HTMLInputElement || control instanceof HTMLSelectElement) {
      control.value = value;
    }
  }
  onValidSubmit(form, () => goTo(addressOf(path, Object.fromEntries(new FormData(form)))));
  return form;
}

/** A host's login page gets the address in its query, and nginx refuses a line of over 8 KiB. */
const MAX_QUERY_CHARACTERS = 1500;

/**
 * Put a list's filters in a new entry of the history, without building the page again.
 * Long filters are kept in the entry itself, and the address only marks that there are some.
 * @param {FormValues} filters
 */
export function pushFilters(filters) {
  const query = asQuery(filters);
  const current = filtersInAddress();
  if (current && asQuery(current) === query) return;
  const page = `#/${currentAddress().path}`;
  if (query.length <= MAX_QUERY_CHARACTERS) {
    history.pushState(null, "", query ? `${page}?${query}` : page);
    return;
  }
  // Back builds the page again only if the two entries' addresses differ.
  const [mark] = crypto.getRandomValues(new Uint32Array(1));
  history.pushState({ query }, "", `${page}/search-${mark}`);
}

/**
 * The filters that `pushFilters` put there. Null if they were long, and this is another tab.
 * @returns {FormValues | null}
 */
export function filtersInAddress() {
  const isInEntry = currentAddress().rest !== "";
  const query = isInEntry ? history.state?.query : location.hash.replace(/^[^?]*\??/, "");
  if (typeof query !== "string") return null;
  return filledValues(new URLSearchParams(query));
}

/** @param {FormValues} filters */
function asQuery(filters) {
  const parameters = new URLSearchParams();
  for (const [name, values] of Object.entries(filters)) {
    for (const value of [values].flat()) parameters.append(name, value);
  }
  return parameters.toString();
}
