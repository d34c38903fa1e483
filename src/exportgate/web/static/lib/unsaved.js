/** Asks before edits that are not saved are dropped. */

import { text } from "./words.js";

const MARK = "data-unsaved";

/**
 * While a marked element is on the page, leaving the page asks first.
 * @param {Element} element
 * @param {boolean} isUnsaved
 */
export const markUnsaved = (element, isUnsaved) => element.toggleAttribute(MARK, isUnsaved);

/** Call it before anything that replaces the page. It asks only if edits would be lost. */
export function mayLeave() {
  const unsaved = document.querySelectorAll(`[${MARK}]`);
  if (unsaved.length > 0 && !confirm(text("console.unsaved.question"))) return false;
  // Otherwise a reload that follows would ask again.
  for (const element of unsaved) markUnsaved(element, false);
  return true;
}

// This module loads before the console sets its own listener, so this one runs first.
window.addEventListener("hashchange", (event) => {
  if (mayLeave()) return;
  event.stopImmediatePropagation();
  if (event.oldURL) history.pushState(null, "", event.oldURL);
});

window.addEventListener("beforeunload", (event) => {
  if (document.querySelector(`[${MARK}]`)) event.preventDefault();
});
