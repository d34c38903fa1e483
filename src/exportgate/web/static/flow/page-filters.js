/**
 * Reads the `filters` that a host's page gives.
 *
 * No filter means all rows. So whatever JSON would drop or turn into null, such as a Map or NaN,
 * is converted here or refused.
 */

import { text } from "../lib/words.js";

/**
 * @param {unknown} given
 * @returns {Record<string, unknown>} A copy, so that what the dialog shows is what it sends.
 */
export function readFilters(given) {
  if (given == null) throw new Error(text("console.button.filters_not_set"));
  const entries = entriesOf(given);
  if (!entries) throw new Error(text("console.button.filters_invalid", { kind: kindOf(given) }));
  return readEntries(entries);
}

/**
 * Such as "Map". Unlike `instanceof`, it also works for an object from another frame.
 * @param {unknown} value
 */
const kindOf = (value) => Object.prototype.toString.call(value).slice("[object ".length, -1);

/** @param {[string, unknown][]} entries */
const readEntries = (entries) =>
  Object.fromEntries(entries.map(([name, value]) => [name, readValue(name, value)]));

/**
 * @param {unknown} given
 * @returns {[string, unknown][] | null} Null if it is not a set of named values.
 */
function entriesOf(given) {
  switch (kindOf(given)) {
    case "URLSearchParams":
    case "FormData":
      return formEntries(/** @type {FormData} */ (given));
    case "Map":
      return [.../** @type {Map<string, unknown>} */ (given)];
    case "Object": {
      const object = /** @type {object} */ (given);
      return ownsItsValues(object) ? Object.entries(object) : null;
    }
    default:
      return null;
  }
}

/**
 * A name that is repeated gives a list.
 * @param {FormData | URLSearchParams} form
 * @returns {[string, unknown][]}
 */
function formEntries(form) {
  return [...new Set(form.keys())].map((name) => {
    const values = form.getAll(name);
    return [name, values.length === 1 ? values[0] : values];
  });
}

/**
 * False if `Object.entries` may miss some: inherited ones, or a class's getters or private fields.
 * @param {object} object
 */
function ownsItsValues(object) {
  let parent = Object.getPrototypeOf(object);
  // The last parent is `Object.prototype`.
  while (parent && Object.getPrototypeOf(parent)) {
    const members = Object.values(Object.getOwnPropertyDescriptors(parent));
    if (members.some((member) => typeof member.value !== "function")) return false;
    if (Object.keys(object).length === 0) return false;
    parent = Object.getPrototypeOf(parent);
  }
  return true;
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {unknown}
 */
function readValue(name, value) {
  if (value == null) return value;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (Number.isFinite(value)) return value;
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value) || kindOf(value) === "Set") {
    return [.../** @type {unknown[]} */ (value)].map((item) => readValue(name, item));
  }
  if (typeof value === "object" && "toJSON" in value && typeof value.toJSON === "function") {
    const json = value.toJSON(); // It is null for an invalid date.
    if (json != null) return readValue(name, json);
  } else {
    const entries = entriesOf(value);
    if (entries) return readEntries(entries);
  }
  throw new Error(text("console.button.filter_invalid", { name }));
}
