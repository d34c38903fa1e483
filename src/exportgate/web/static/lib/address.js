/** A page's state lives in its address. So it survives Back and a reload, and can be sent on. */

import { withQuery } from "./api.js";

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
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    goTo(addressOf(path, Object.fromEntries(new FormData(form))));
  });
  return form;
}
