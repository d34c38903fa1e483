/** The labels of the keys that can be granted. */

import { text } from "./words.js";

const PLAIN_SUFFIX = ".full";

/**
 * The API labels plain access by its bare key if the field has no label of its own.
 * @param {{key: string, label: string}} field
 */
export function grantLabel({ key, label }) {
  if (label !== key || !isPlainKey(key)) return label;
  return text("console.roles.plain", { label: key.slice(0, -PLAIN_SUFFIX.length) });
}

/** @param {string} key */
export const isPlainKey = (key) => key.endsWith(PLAIN_SUFFIX);
